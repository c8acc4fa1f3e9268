use serde::Deserialize;

/// What fits on a pallet.
const MOST_ITEMS: u32 = 96;

#[derive(Deserialize)]
struct Order {
    items: u32,
    #[serde(rename = "items_per_box")]
    box_size: u32,
}

#[derive(Debug, PartialEq)]
pub enum Rejection {
    Unreadable,
    WrongAmount,
}

/// Returns how many boxes the order takes.
#[selftest::service(operation = "orders/placed", request = Order)]
pub fn pack(payload: &[u8]) -> Result<u32, Rejection> {
    let order: Order = serde_json::from_slice(payload).map_err(|_| Rejection::Unreadable)?;
    if order.items == 0 || order.items > MOST_ITEMS {
        return Err(Rejection::WrongAmount);
    }
    Ok(order.items.div_ceil(order.box_size))
}
