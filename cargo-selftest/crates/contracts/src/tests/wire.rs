//! Two sides that share no type.

use super::{check, consumer, provider};

/// The consumer reads an `Answer`, and the provider writes this value of its own `Answer`.
#[track_caller]
fn check_answer(read: &str, written: &str, value: &str, expected: &[&str]) {
    let consumer = consumer(
        "pub fn get(&self) -> std::io::Result<Answer>;",
        "",
        "c.get().ok()",
    ) + read;
    check(
        &consumer,
        &(provider(
            "flag: bool",
            &format!("pub fn get(&self) -> Answer {{ {value} }}"),
        ) + written),
        expected,
    );
}

#[test]
fn fields_meet_by_their_names_on_the_wire() {
    let read = "#[serde(rename_all = \"camelCase\")] pub struct Answer { pub due_day: u32, #[serde(default)] pub fee: u8, pub note: Option<String> }";
    check_answer(
        read,
        "pub struct Answer { extra: bool, #[serde(rename = \"dueDay\")] due: u16 }",
        "Answer { extra: true, due: 1 }",
        &[],
    );
    check_answer(
        read,
        "pub struct Answer { due_day: u32 }",
        "Answer { due_day: 1 }",
        &["signature: needs `dueDay`"],
    );
    check_answer(
        read,
        "pub struct Answer { dueDay: u64 }",
        "Answer { dueDay: 1 }",
        &["signature: `u64`"],
    );
    check_answer(
        read,
        "pub struct Answer { dueDay: Option<u32> }",
        "Answer { dueDay: None }",
        &["signature: Option"],
    );
    check_answer(
        read,
        "pub struct Day(u32); pub struct In { dueDay: Day } pub struct Answer { #[serde(flatten)] all: In }",
        "Answer { all: In { dueDay: Day(1) } }",
        &[],
    );
    check_answer(
        "#[serde(deny_unknown_fields)] pub struct Answer { pub a: u8 }",
        "pub struct Answer { a: u8, b: u8 }",
        "Answer { a: 1, b: 2 }",
        &["signature: denies"],
    );
}

#[test]
fn a_new_variant_breaks_only_a_reader_that_can_get_it() {
    let (read, written) = (
        "pub enum Answer { Yes, No }",
        "pub enum Answer { No, Maybe, Yes }",
    );
    check_answer(
        read,
        written,
        "if self.flag { Answer::Yes } else { Answer::No }",
        &[],
    );
    check_answer(
        read,
        written,
        "if self.flag { Answer::Maybe } else { Answer::No }",
        &[r#"signature: "Maybe"…"flag":true"#],
    );
    check_answer(
        "pub enum Answer { Yes, #[serde(other)] Other }",
        written,
        "Answer::Maybe",
        &[],
    );
    check_answer("pub type Answer = String;", written, "Answer::Maybe", &[]);
    let tagged = "#[serde(tag = \"type\")] pub enum Answer { Yes { day: u8 }, No }";
    check_answer(tagged, tagged, "Answer::Yes { day: 1 }", &[]);
    check_answer(
        tagged,
        &tagged.replace("\"type\"", "\"kind\""),
        "Answer::No",
        &["signature"],
    );
}

#[test]
fn a_direct_call_needs_its_operation_and_its_arguments() {
    let consumer = consumer(
        "pub fn put(&self, id: u32, name: &str) -> u8;",
        "id: u32",
        "if id < 1000 { c.put(id, \"x\"); }",
    );
    let with = |function: &str| provider("", &format!("pub fn {function} {{ 0 }}"));
    check(
        &consumer,
        &with("put(&self, name: String, id: u16) -> u8"),
        &[],
    );
    check(
        &consumer,
        &with("put(&self, key: u64, text: &str) -> u8"),
        &[],
    );
    check(
        &consumer,
        &with("put(&self, id: u8, name: &str) -> u8"),
        &["signature: cannot read 256"],
    );
    check(
        &consumer,
        &with("put(&self, id: String, name: &str) -> u8"),
        &["signature: `id` as `u32`"],
    );
    check(
        &consumer,
        &with("put(&self, id: u32, name: &str, more: bool) -> u8"),
        &["signature: takes 3"],
    );
    check(
        &consumer,
        &with("store(&self, id: u32, name: &str) -> u8"),
        &["signature: gone…`store`"],
    );
    check(
        &consumer,
        &provider(
            "",
            "pub fn put(&self, id: u32, name: &str) -> Option<u8> { None }",
        ),
        &["signature"],
    );
}

#[test]
fn a_client_may_have_an_error_of_its_own() {
    let client = |error: &str| {
        consumer(
            "pub fn take(&self) -> Result<u8, Trouble>;",
            "",
            "c.take().ok()",
        ) + error
    };
    let store = provider(
        "left: u8",
        "pub fn take(&self) -> Result<u8, u16> { self.left.checked_sub(1).ok_or(409) }",
    );
    check(
        &client("pub enum Trouble { Offline, Refused }"),
        &store,
        &[],
    );
    check(&client("pub type Trouble = String;"), &store, &[]);
    check(
        &client("#[derive(serde::Deserialize)] pub enum Trouble { Refused }"),
        &store,
        &["signature"],
    );
}

const CLIENT: &str = r#"
    #[serde(rename_all = "camelCase")] struct Body { user_id: u32, book_count: usize }
    pub struct Balance { cents: i64 }
    pub struct Loan { pub id: u64 }
    pub struct C { http: reqwest::Client }
    #[selftest::external(provider = "p")]
    impl C {
        pub fn new() -> C { C { http: reqwest::Client::new() } }
        #[selftest::external(operation = "GET /users/{user}/balance", response = Balance)]
        pub async fn balance(&self, user: u32) -> reqwest::Result<i64> {
            let response = self.http.get(format!("/users/{user}/balance")).send().await?;
            if !response.status().is_success() { return Ok(0); }
            Ok(response.json::<Balance>().await?.cents)
        }
        #[selftest::external(operation = "POST /loans", request = Body)]
        pub async fn lend(&self, who: u32, books: &[String]) -> reqwest::Result<Option<Loan>> {
            self.http.post("/loans").json(&Body { user_id: who, book_count: books.len() }).send().await?.json().await
        }
    }
    #[selftest::service]
    pub async fn run(c: &C, user: u32, books: Vec<String>) -> reqwest::Result<bool> {
        Ok(books.len() <= 3 && c.balance(user).await? <= 50 && c.lend(user, &books).await?.is_some())
    }"#;

const SERVER: &str = r#"
    use axum::{Json, extract::{Path, State}, http::StatusCode, response::{IntoResponse, Response}, routing::{get, post}};
    use std::sync::Arc;
    pub struct Db { owed: i64 }
    type App = Arc<tokio::sync::Mutex<Db>>;
    #[selftest::fixture] pub fn owing(owed: i64) -> Db { Db { owed } }
    pub fn router() { axum::Router::new().route("/users/{id}/balance", get(owed)).route("/loans", post(create)); }
    #[serde(rename_all = "camelCase")] pub struct New { user_id: u64, book_count: u8 }
    pub struct Owed { cents: i64 }
    pub struct Made { id: u32, due: String }
    pub enum Problem { Owes, TooMany }
    impl IntoResponse for Problem {
        fn into_response(self) -> Response {
            let status = match self { Problem::Owes => StatusCode::FORBIDDEN, Problem::TooMany => StatusCode::UNPROCESSABLE_ENTITY };
            (status, Json(serde_json::json!({ "error": true }))).into_response()
        }
    }
    #[selftest::service(provides = "p")]
    pub async fn owed(State(app): State<App>, Path(_): Path<u32>) -> Json<Owed> { Json(Owed { cents: app.lock().await.owed }) }
    #[selftest::service(operation = "POST /loans")]
    pub async fn create(State(app): State<App>, Json(new): Json<New>) -> Result<impl IntoResponse, Problem> {
        if new.book_count > 3 { return Err(Problem::TooMany); }
        if app.lock().await.owed > 50 { return Err(Problem::Owes); }
        Ok((StatusCode::CREATED, Json(Made { id: 1, due: String::new() })))
    }"#;

#[test]
fn a_client_meets_a_handler_on_the_wire() {
    let changed = |old: &str, new: &str, expected: &[&str]| {
        assert!(SERVER.contains(old));
        check(CLIENT, &SERVER.replace(old, new), expected);
    };
    check(CLIENT, SERVER, &[]);
    changed(
        "owed > 50",
        "owed >= 50",
        &[
            r#"refused: "owed":50…Arc::new(Mutex::new(…field(&response.1, "cents")…{\"bookCount\":0,\"userId\":0}…status < 400"#,
        ],
    );
    changed(
        "book_count > 3",
        "book_count > 4",
        &[r#"drift: "bookCount":4…status >= 400"#],
    );
    changed(
        "route(\"/loans\"",
        "route(\"/v2/loans\"",
        &["signature: gone"],
    );
    changed(
        "post(create)",
        "axum::routing::put(create)",
        &["signature: gone"],
    );
    changed("user_id: u64", "user: u64", &["signature: needs `user`"]);
    changed("Owed { cents", "Owed { sum", &["signature: needs `cents`"]);
    changed(
        "Made { id",
        "Made { key",
        &["signature: the consumer cannot read"],
    );
    changed("Path<u32>", "Path<String>", &[]);
    changed("Path<u32>", "Path<u16>", &["signature: cannot read 65536"]);
}

#[test]
fn a_handler_may_read_its_own_payload() {
    let order = "pub struct Order { pub qty: u32 }";
    let sender = consumer(
        "#[selftest::external(operation = \"orders\")] pub fn send(&self, order: &Order);",
        "order: Order",
        "if order.qty < 10 { c.send(&order) }",
    ) + order;
    let handler = |most: u32| {
        provider("", &format!("#[selftest::service(operation = \"orders\", request = Order)]
        pub fn on(&self, payload: &[u8]) -> Result<(), String> {{ let order: Order = serde_json::from_slice(payload).map_err(|error| error.to_string())?;
        if order.qty > {most} {{ return Err(String::new()) }} Ok(()) }}")) + order
    };
    check(&sender, &handler(9), &[]);
    check(&sender, &handler(8), &[r#"refused: on(b"{\"qty\":9}")"#]);
}

#[test]
fn an_enum_may_be_written_as_numbers() {
    let numbered = |variants: &str| {
        format!("#[derive(Serialize_repr, Deserialize_repr)] pub enum Answer {{ {variants} }}")
    };
    let (read, high) = (numbered("Low = 1, High"), "Answer::High");
    check_answer(&read, &numbered("High = 2, Low = 1"), high, &[]);
    check_answer(
        &read,
        &numbered("High = 1, Low"),
        high,
        &["signature: `High`…as 1…as 2"],
    );
    check_answer(&read, &numbered("Low = 1, High, Top"), high, &[]);
    check_answer(
        &read,
        &numbered("Low = 1, High, Top"),
        "Answer::Top",
        &["signature: read 3"],
    );
    check_answer(&read, "pub enum Answer { Low, High }", high, &["signature"]);
    check_answer(
        &read,
        &numbered("Low = 1, High = 1 + 2"),
        high,
        &["unverified"],
    );
    check_answer(&read, "pub type Answer = u8;", "2", &[]);
    check_answer(&read, "pub type Answer = u8;", "0", &["signature: read 0"]);
}

#[test]
fn what_the_source_does_not_show_of_a_type_is_unverified() {
    for own in [
        "#[derive(SerializeDisplay, DeserializeFromStr)] pub struct Answer(u8);",
        "pub struct Answer(u8); impl serde::Serialize for Answer {} impl serde::Deserialize for Answer {}",
    ] {
        check_answer(own, own, "Answer(1)", &["unverified: cannot be compared"]);
    }
}

#[test]
fn a_consumer_reads_only_what_its_type_can_hold() {
    let read = "pub type Answer = std::num::NonZeroU8;";
    check_answer(read, "pub type Answer = u8;", "1", &[]);
    check_answer(
        read,
        "pub type Answer = u8;",
        "self.flag as u8",
        &["signature: read 0"],
    );
    let (read, written) = ("pub type Answer = [u8; 2];", "pub type Answer = Vec<u8>;");
    check_answer(read, written, "vec![1, 2]", &[]);
    check_answer(read, written, "vec![1]", &["signature: read [1]"]);
    check_answer("pub type Answer = (u8, u8);", written, "vec![1, 2]", &[]);
    let read = "pub type Answer = std::collections::HashMap<String, u8>;";
    check_answer(
        read,
        "pub struct Answer { a: bool }",
        "Answer { a: true }",
        &["signature"],
    );
}
