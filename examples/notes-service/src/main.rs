//! Serves private notes. `DATABASE_URL` names a database that `migrations/` has prepared.

mod accounts;
mod notes;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio_postgres::{Client, NoTls};

type Database = Arc<Client>;

fn broken(error: tokio_postgres::Error) -> StatusCode {
    eprintln!("{error}");
    StatusCode::INTERNAL_SERVER_ERROR
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (client, connection) =
        tokio_postgres::connect(&std::env::var("DATABASE_URL")?, NoTls).await?;
    tokio::spawn(connection);
    let database = Arc::new(client);
    let signed_in = middleware::from_fn_with_state(database.clone(), accounts::require_session);
    let app = Router::new()
        .route("/notes", get(notes::list).post(notes::write))
        .route("/notes/{id}", get(notes::read).delete(notes::remove))
        .route_layer(signed_in)
        .route("/users", post(accounts::sign_up))
        .route("/sessions", post(accounts::sign_in))
        .with_state(database);
    let port = std::env::var("PORT").map_or(Ok(3000), |port| port.parse())?;
    let listener = tokio::net::TcpListener::bind(("127.0.0.1", port)).await?;
    Ok(axum::serve(listener, app).await?)
}
