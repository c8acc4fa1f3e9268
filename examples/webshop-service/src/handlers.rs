use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use crate::shop::Shop;

const HEAVY_GRAMS: u32 = 1_000;

pub fn router(shop: Shop) -> Router {
    Router::new()
        .route("/carts/{customer}", get(view_cart).post(add_item))
        .route("/carts/{customer}/checkout", post(check_out))
        .route("/orders/{id}", get(view_order))
        .with_state(shop)
}

#[derive(Debug)]
enum Refusal {
    NotFound,
    Invalid(&'static str),
    Broken,
}

impl<E: std::error::Error> From<E> for Refusal {
    fn from(_: E) -> Refusal {
        Refusal::Broken
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        match self {
            Refusal::NotFound => StatusCode::NOT_FOUND.into_response(),
            Refusal::Invalid(why) => (StatusCode::UNPROCESSABLE_ENTITY, why).into_response(),
            Refusal::Broken => StatusCode::BAD_GATEWAY.into_response(),
        }
    }
}

#[derive(Debug, Deserialize)]
struct NewLine {
    item: u32,
    qty: u32,
}

#[derive(Debug, Default, Serialize)]
struct Page {
    lines: Vec<String>,
    pictures: Vec<(String, u32)>,
    shipping_cents: u32,
    total_cents: u32,
}

#[derive(Debug, Serialize)]
struct Order {
    id: String,
    cents: u32,
}

fn plus(sum: u32, qty: u32, each: u32) -> Result<u32, Refusal> {
    let sum = u64::from(sum) + u64::from(qty) * u64::from(each);
    u32::try_from(sum).map_err(|_| Refusal::Invalid("the cart is too large"))
}

fn lines_of(shop: &Shop, customer: &str) -> rusqlite::Result<Vec<(u32, u32)>> {
    let database = shop.database();
    let mut query =
        database.prepare("SELECT item, qty FROM lines WHERE customer = ?1 ORDER BY item")?;
    query.query_map([customer], |row| row.try_into())?.collect()
}

#[selftest::service(state = Shop::tables)]
async fn add_item(
    State(shop): State<Shop>,
    Path(customer): Path<String>,
    Json(line): Json<NewLine>,
) -> Result<StatusCode, Refusal> {
    if line.qty == 0 {
        return Err(Refusal::Invalid("add at least one"));
    }
    shop.catalogue
        .item(line.item)
        .await?
        .ok_or(Refusal::NotFound)?;
    shop.database().execute(
        "INSERT INTO lines VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET qty = qty + ?3",
        (customer, line.item, line.qty),
    )?;
    Ok(StatusCode::CREATED)
}

#[selftest::service(state = Shop::tables)]
async fn view_cart(
    State(shop): State<Shop>,
    Path(customer): Path<String>,
) -> Result<Json<Page>, Refusal> {
    let (mut page, mut grams) = (Page::default(), 0);
    for (id, qty) in lines_of(&shop, &customer)? {
        let item = shop.catalogue.item(id).await?.ok_or(Refusal::NotFound)?;
        if let Some(picture) = &item.picture {
            let image = shop.catalogue.image(picture).await?;
            page.pictures
                .extend(image.map(|image| (image.url, image.width)));
        }
        page.lines.push(format!("{qty} x {}", item.name));
        page.total_cents = plus(page.total_cents, qty, item.cents)?;
        grams = plus(grams, qty, item.grams)?;
    }
    page.shipping_cents = match grams {
        0 => 0,
        HEAVY_GRAMS.. => 900,
        _ => 400,
    };
    page.total_cents = plus(page.total_cents, 1, page.shipping_cents)?;
    Ok(Json(page))
}

#[selftest::service(state = Shop::tables)]
async fn check_out(
    State(shop): State<Shop>,
    Path(customer): Path<String>,
) -> Result<Json<Order>, Refusal> {
    let mut cents = 0;
    for (id, qty) in lines_of(&shop, &customer)? {
        let item = shop.catalogue.item(id).await?.ok_or(Refusal::NotFound)?;
        cents = plus(cents, qty, item.cents)?;
        if !shop.catalogue.reserve(id, qty).await? {
            return Err(Refusal::Invalid("out of stock"));
        }
    }
    if cents == 0 {
        return Err(Refusal::Invalid("the cart is empty"));
    }
    let (id, database) = (selftest::source::id(), shop.database());
    database.execute(
        "INSERT INTO orders VALUES (?1, ?2, ?3)",
        (&id, &customer, cents),
    )?;
    database.execute("DELETE FROM lines WHERE customer = ?1", [customer])?;
    Ok(Json(Order { id, cents }))
}

#[selftest::service(state = Shop::tables)]
async fn view_order(State(shop): State<Shop>, Path(id): Path<String>) -> impl IntoResponse {
    let cents = shop
        .database()
        .query_row("SELECT cents FROM orders WHERE id = ?1", [&id], |row| {
            row.get(0)
        });
    cents
        .map(|cents| Json(Order { id, cents }))
        .map_err(|_| Refusal::NotFound)
}
