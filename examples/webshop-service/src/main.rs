//! Serves carts and orders. `DATABASE` names its SQLite file, and `CATALOGUE` the catalogue's address.

mod catalogue;
mod handlers;
mod shop;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    selftest::deploy_hook();
    let database = rusqlite::Connection::open(std::env::var("DATABASE")?)?;
    let shop = shop::Shop::new(database)?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    Ok(axum::serve(listener, handlers::router(shop)).await?)
}
