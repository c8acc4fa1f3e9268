//! A small webshop of three components: to show a cart, the cart asks the catalogue about each
//! item, and the image service for each picture.

mod cart;
mod catalog;
mod images;

pub use cart::{Cart, CartError, Line, Page};
pub use catalog::{Catalog, Item, ItemId};
pub use images::{Image, ImageUtility};
