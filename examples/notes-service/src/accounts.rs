use axum::Json;
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Database, broken};

#[derive(Deserialize)]
pub struct Credentials {
    name: String,
    password: String,
}

/// Who is signed in.
#[derive(Clone)]
pub struct User(pub String);

pub async fn sign_up(
    State(database): State<Database>,
    Json(new): Json<Credentials>,
) -> Result<StatusCode, StatusCode> {
    if new.password.len() < 8 {
        return Err(StatusCode::UNPROCESSABLE_ENTITY);
    }
    let sql = "INSERT INTO users VALUES ($1, crypt($2, gen_salt('bf'))) ON CONFLICT DO NOTHING";
    match database
        .execute(sql, &[&new.name, &new.password])
        .await
        .map_err(broken)?
    {
        0 => Err(StatusCode::CONFLICT),
        _ => Ok(StatusCode::CREATED),
    }
}

pub async fn sign_in(
    State(database): State<Database>,
    Json(given): Json<Credentials>,
) -> Result<Json<Value>, StatusCode> {
    let sql = "INSERT INTO sessions (name)
        SELECT name FROM users WHERE name = $1 AND password_hash = crypt($2, password_hash)
        RETURNING token";
    let row = database
        .query_opt(sql, &[&given.name, &given.password])
        .await;
    let token: String = row.map_err(broken)?.ok_or(StatusCode::UNAUTHORIZED)?.get(0);
    Ok(Json(json!({ "token": token })))
}

pub async fn require_session(
    State(database): State<Database>,
    mut request: Request,
    next: Next,
) -> Result<Response, StatusCode> {
    let header = request.headers().get(header::AUTHORIZATION);
    let token = header.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let sql = "SELECT name FROM sessions WHERE token = $1";
    let row = database.query_opt(sql, &[&token]).await.map_err(broken)?;
    let user = User(row.ok_or(StatusCode::UNAUTHORIZED)?.get(0));
    request.extensions_mut().insert(user);
    Ok(next.run(request).await)
}
