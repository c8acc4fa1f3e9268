//! Fifty customers at once, against the two real processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(command: &mut Command) -> Server {
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut address = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut address)
            .unwrap();
        Server {
            process,
            address: address.trim().to_owned(),
        }
    }

    fn ask(&self, request: &str, body: &str) -> String {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        let headers = format!(
            "Content-Type: application/json\r\nContent-Length: {}",
            body.len()
        );
        write!(socket, "{request} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        let mut response = String::new();
        socket.read_to_string(&mut response).unwrap();
        response
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn shop_as(shop: &Server, customer: u32) {
    let cart = format!("/carts/customer-{customer}");
    for visit in 0..customer % 4 {
        let (item, qty) = (1 + (customer / 4 + visit) % 3, (customer / 3 + visit) % 6);
        shop.ask(
            &format!("POST {cart}"),
            &format!(r#"{{"item": {item}, "qty": {qty}}}"#),
        );
    }
    assert!(shop.ask(&format!("GET {cart}"), "").contains("total_cents"));
    let receipt = shop.ask(&format!("POST {cart}/checkout"), "");
    let id = receipt.split('"').nth(3);
    let order = shop.ask(&format!("GET /orders/{}", id.unwrap_or("none")), "");
    assert_eq!(order.contains("200 OK"), id.is_some());
}

#[test]
fn every_order_can_be_looked_up() {
    let database = std::env::temp_dir().join(format!("webshop-{}.db", std::process::id()));
    let catalogue = Server::start(&mut Command::new(env!("CARGO_BIN_EXE_catalogue")));
    let mut command = Command::new(env!("CARGO_BIN_EXE_webshop-service"));
    let shop = &Server::start(
        command
            .env("DATABASE", &database)
            .env("CATALOGUE", &catalogue.address),
    );
    std::thread::scope(|scope| {
        (0..50).for_each(|customer| drop(scope.spawn(move || shop_as(shop, customer))))
    });
    std::fs::remove_file(database).unwrap();
}
