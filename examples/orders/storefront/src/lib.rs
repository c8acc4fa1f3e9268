use std::io;

use rumqttc::{Client, Event, MqttOptions, Packet, QoS};
use serde::Serialize;

const MOST_ITEMS: u32 = 100;

#[derive(Debug, Serialize)]
pub struct OrderPlaced {
    pub items: u32,
    pub items_per_box: u32,
}

pub struct Broker {
    pub port: u16,
}

#[selftest::external(provider = "packer")]
impl Broker {
    #[selftest::external(operation = "orders/placed", one_way)]
    pub fn announce(&self, order: &OrderPlaced) -> io::Result<()> {
        let (client, mut connection) =
            Client::new(MqttOptions::new("storefront", "127.0.0.1", self.port), 1);
        let payload = serde_json::to_vec(order)?;
        let queued = client.publish("orders/placed", QoS::AtLeastOnce, false, payload);
        queued.map_err(io::Error::other)?;
        for event in connection.iter() {
            if let Event::Incoming(Packet::PubAck(_)) = event.map_err(io::Error::other)? {
                break;
            }
        }
        Ok(())
    }
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Placed,
    WrongAmount,
    Offline,
}

#[selftest::service]
pub fn place_order(broker: &Broker, items: u32, items_per_box: u32) -> Outcome {
    if items == 0 || items > MOST_ITEMS {
        return Outcome::WrongAmount;
    }
    match broker.announce(&OrderPlaced {
        items,
        items_per_box,
    }) {
        Ok(()) => Outcome::Placed,
        Err(_) => Outcome::Offline,
    }
}
