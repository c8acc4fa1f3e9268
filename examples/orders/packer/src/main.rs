//! `packer PORT` prints a line once it listens, and then one for each order.

use rumqttc::{Client, Event, MqttOptions, Packet, QoS};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let port = std::env::args().nth(1).ok_or("give the broker's port")?;
    let (client, mut connection) =
        Client::new(MqttOptions::new("packer", "127.0.0.1", port.parse()?), 1);
    client.subscribe("orders/placed", QoS::AtLeastOnce)?;
    for event in connection.iter() {
        match event? {
            Event::Incoming(Packet::SubAck(_)) => println!("listening"),
            Event::Incoming(Packet::Publish(message)) => {
                println!("{:?}", packer::pack(&message.payload))
            }
            _ => {}
        }
    }
    Ok(())
}
