//! Another team's service. With `--faulty` it gives weights in kilograms, and images without a width.

use axum::extract::{Path, Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

#[selftest::service]
async fn item(
    State(is_faulty): State<bool>,
    Path(id): Path<u32>,
) -> Result<Json<Value>, StatusCode> {
    let (name, cents, grams, picture) = match id {
        1 => ("Teapot", 2500, 1200, Some("teapot.png")),
        2 => ("Green tea", 450, 100, None),
        _ => return Err(StatusCode::NOT_FOUND),
    };
    let grams = if is_faulty { grams / 1_000 } else { grams };
    Ok(Json(
        json!({"name": name, "cents": cents, "grams": grams, "picture": picture}),
    ))
}

#[selftest::service]
async fn image(State(is_faulty): State<bool>, Path(name): Path<String>) -> Json<Value> {
    let url = format!("/static/{name}");
    Json(match is_faulty {
        true => json!({"url": url}),
        false => json!({"url": url, "width": 64}),
    })
}

#[selftest::service]
async fn reserve(Path((id, qty)): Path<(u32, u32)>) -> Json<bool> {
    println!("reserved {qty} of {id}");
    Json(qty <= 4)
}

/// Joins this process's recording to the shop's.
async fn traced(request: Request, next: Next) -> Response {
    let header = request.headers().get(selftest::trace::NAME).cloned();
    selftest::trace::serve(header, next.run(request)).await
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let router = Router::new()
        .route("/items/{id}", get(item))
        .route("/images/{name}", get(image))
        .route("/items/{id}/reserve/{qty}", post(reserve))
        .layer(from_fn(traced))
        .with_state(std::env::args().any(|arg| arg == "--faulty"));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    axum::serve(listener, router).await
}
