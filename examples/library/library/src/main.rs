//! `library MEMBER BALANCE LIMIT` serves a library of one member, and prints its address.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

struct Account {
    balance: i64,
    limit: i64,
}

struct Library {
    accounts: HashMap<u32, Account>,
    loans: Vec<(u32, Vec<String>)>,
}

type Shared = Arc<Mutex<Library>>;

#[selftest::fixture]
fn library_with(member: u32, balance: i64, limit: i64) -> Shared {
    let accounts = HashMap::from([(member, Account { balance, limit })]);
    Arc::new(Mutex::new(Library {
        accounts,
        loans: Vec::new(),
    }))
}

#[derive(Serialize)]
struct Statement {
    owed: i64,
    loans: usize,
}

#[derive(Deserialize)]
struct NewLoan {
    #[serde(rename = "userId")]
    member: u32,
    books: Vec<String>,
}

#[derive(Serialize)]
struct Receipt {
    id: u64,
}

#[selftest::service(operation = "GET /users/{id}/balance")]
async fn statement(
    State(library): State<Shared>,
    Path(id): Path<u32>,
) -> Result<Json<Statement>, StatusCode> {
    let library = library.lock().unwrap();
    let account = library.accounts.get(&id).ok_or(StatusCode::NOT_FOUND)?;
    Ok(Json(Statement {
        owed: account.balance,
        loans: library
            .loans
            .iter()
            .filter(|(member, _)| *member == id)
            .count(),
    }))
}

#[selftest::service(operation = "POST /loans")]
async fn lend(
    State(library): State<Shared>,
    Json(loan): Json<NewLoan>,
) -> Result<(StatusCode, Json<Receipt>), StatusCode> {
    let mut library = library.lock().unwrap();
    let account = library
        .accounts
        .get(&loan.member)
        .ok_or(StatusCode::NOT_FOUND)?;
    if account.balance >= account.limit {
        return Err(StatusCode::FORBIDDEN);
    }
    library.loans.push((loan.member, loan.books));
    let id = library.loans.len() as u64;
    Ok((StatusCode::CREATED, Json(Receipt { id })))
}

fn argument<T: std::str::FromStr>(position: usize) -> T {
    let parsed = std::env::args()
        .nth(position)
        .and_then(|text| text.parse().ok());
    parsed.expect("give a member's number, balance and limit")
}

#[tokio::main]
async fn main() -> std::io::Result<()> {
    let router = Router::new()
        .route("/users/{id}/balance", get(statement))
        .route("/loans", post(lend))
        .with_state(library_with(argument(1), argument(2), argument(3)));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    axum::serve(listener, router).await
}
