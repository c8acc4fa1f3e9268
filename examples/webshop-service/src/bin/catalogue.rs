//! Another team's service. With `--faulty` it gives weights in kilograms, and images without a width.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let is_faulty = std::env::args().any(|arg| arg == "--faulty");
    let weight = move |grams: u32| if is_faulty { grams / 1_000 } else { grams };
    let item = move |Path(id): Path<u32>| async move {
        match id {
            1 => Ok(Json(
                json!({"name": "Teapot", "cents": 2500, "grams": weight(1200), "picture": "teapot.png"}),
            )),
            2 => Ok(Json(
                json!({"name": "Green tea", "cents": 450, "grams": weight(100), "picture": null}),
            )),
            _ => Err(StatusCode::NOT_FOUND),
        }
    };
    let image = move |Path(name): Path<String>| async move {
        let url = format!("/static/{name}");
        Json(if is_faulty {
            json!({"url": url})
        } else {
            json!({"url": url, "width": 64})
        })
    };
    let reserve = |Path((id, qty)): Path<(u32, u32)>| async move {
        println!("reserved {qty} of {id}");
        Json(qty <= 4)
    };
    let router = Router::new()
        .route("/items/{id}", get(item))
        .route("/images/{name}", get(image))
        .route("/items/{id}/reserve/{qty}", post(reserve));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    axum::serve(listener, router).await
}
