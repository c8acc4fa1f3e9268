use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};
use tokio_postgres::Row;

use crate::accounts::User;
use crate::{Database, broken};

const COLUMNS: &str = "id, text, written_at::text, owner";

#[derive(Deserialize)]
pub struct NewNote {
    text: String,
}

#[derive(Serialize)]
pub struct Note {
    id: String,
    text: String,
    written_at: String,
}

fn note(row: &Row) -> Note {
    Note {
        id: row.get(0),
        text: row.get(1),
        written_at: row.get(2),
    }
}

pub async fn write(
    State(database): State<Database>,
    Extension(User(name)): Extension<User>,
    Json(new): Json<NewNote>,
) -> Result<(StatusCode, Json<Note>), StatusCode> {
    if new.text.trim().is_empty() {
        return Err(StatusCode::UNPROCESSABLE_ENTITY);
    }
    let sql = format!("INSERT INTO notes (owner, text) VALUES ($1, $2) RETURNING {COLUMNS}");
    let row = database.query_one(&sql, &[&name, &new.text]).await;
    Ok((StatusCode::CREATED, Json(note(&row.map_err(broken)?))))
}

pub async fn list(
    State(database): State<Database>,
    Extension(User(name)): Extension<User>,
) -> Result<Json<Vec<Note>>, StatusCode> {
    let sql = format!("SELECT {COLUMNS} FROM notes WHERE owner = $1 ORDER BY notes.written_at");
    let rows = database.query(&sql, &[&name]).await.map_err(broken)?;
    Ok(Json(rows.iter().map(note).collect()))
}

async fn own_note(database: &Database, User(name): &User, id: &str) -> Result<Note, StatusCode> {
    let sql = format!("SELECT {COLUMNS} FROM notes WHERE id = $1");
    match database.query_opt(&sql, &[&id]).await.map_err(broken)? {
        Some(row) if row.get::<_, &str>(3) == name => Ok(note(&row)),
        Some(_) => Err(StatusCode::FORBIDDEN),
        None => Err(StatusCode::NOT_FOUND),
    }
}

pub async fn read(
    State(database): State<Database>,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
) -> Result<Json<Note>, StatusCode> {
    own_note(&database, &user, &id).await.map(Json)
}

pub async fn remove(
    State(database): State<Database>,
    Extension(user): Extension<User>,
    Path(id): Path<String>,
) -> Result<StatusCode, StatusCode> {
    own_note(&database, &user, &id).await?;
    let deleted = database
        .execute("DELETE FROM notes WHERE id = $1", &[&id])
        .await;
    deleted.map(|_| StatusCode::NO_CONTENT).map_err(broken)
}
