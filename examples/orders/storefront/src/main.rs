//! `storefront PORT ITEMS ITEMS_PER_BOX`

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, port, items, per_box] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give the broker's port, the items, and the items per box".into());
    };
    let broker = storefront::Broker {
        port: port.parse()?,
    };
    println!(
        "{:?}",
        storefront::place_order(&broker, items.parse()?, per_box.parse()?)
    );
    Ok(())
}
