use std::fmt;

use crate::{Catalog, Image, ImageUtility, ItemId};

const THUMBNAIL_WIDTH: u32 = 48;
const SHIPPING_CENTS: u32 = 495;
const FREE_SHIPPING_FROM_CENTS: u32 = 5_000;

#[derive(Debug, Default)]
pub struct Cart {
    quantities: Vec<(ItemId, u32)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum CartError {
    UnknownItem,
    ZeroQuantity,
    OutOfStock { available: u32 },
}

/// What the customer sees of a cart.
#[derive(Debug, PartialEq, Eq)]
pub struct Page {
    pub lines: Vec<Line>,
    pub shipping_cents: u32,
    pub total_cents: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    pub name: String,
    pub cents: u32,
    pub thumbnail: Option<Image>,
}

#[selftest::component]
impl Cart {
    pub fn new() -> Cart {
        Cart::default()
    }

    /// Returns how many of the item the cart then holds.
    pub fn add_item(&mut self, catalog: &Catalog, id: ItemId, qty: u32) -> Result<u32, CartError> {
        if qty == 0 {
            return Err(CartError::ZeroQuantity);
        }
        let item = catalog.item_detail(id).ok_or(CartError::UnknownItem)?;
        let position = self.quantities.iter().position(|(held, _)| *held == id);
        let held = position.map_or(0, |position| self.quantities[position].1);
        let available = item.stock.saturating_sub(held);
        if qty > available {
            return Err(CartError::OutOfStock { available });
        }
        match position {
            Some(position) => self.quantities[position].1 += qty,
            None => self.quantities.push((id, qty)),
        }
        Ok(held + qty)
    }

    /// Returns whether the item was there.
    pub fn remove_item(&mut self, id: ItemId) -> bool {
        let before = self.quantities.len();
        self.quantities.retain(|(held, _)| *held != id);
        self.quantities.len() < before
    }

    /// # Panics
    ///
    /// If there are more than a `u32` holds.
    pub fn item_count(&self) -> u32 {
        self.quantities.iter().map(|(_, qty)| qty).sum()
    }

    /// # Panics
    ///
    /// If the total is more than a `u32` holds.
    pub fn view_cart(&self, catalog: &Catalog, images: &ImageUtility) -> Page {
        let mut lines = Vec::new();
        for &(id, qty) in &self.quantities {
            let Some(item) = catalog.item_detail(id) else {
                continue;
            };
            let thumbnail = item
                .picture
                .as_ref()
                .map(|picture| images.load_image(picture, THUMBNAIL_WIDTH));
            lines.push(Line {
                name: item.name.clone(),
                cents: item.cents * qty,
                thumbnail,
            });
        }
        let goods: u32 = lines.iter().map(|line| line.cents).sum();
        let shipping_cents = if goods == 0 || goods >= FREE_SHIPPING_FROM_CENTS {
            0
        } else {
            SHIPPING_CENTS
        };
        Page {
            lines,
            shipping_cents,
            total_cents: goods + shipping_cents,
        }
    }
}

#[selftest::component]
impl fmt::Display for CartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CartError::UnknownItem => f.write_str("we do not sell that"),
            CartError::ZeroQuantity => f.write_str("add at least one"),
            CartError::OutOfStock { available } => write!(f, "only {available} left"),
        }
    }
}
