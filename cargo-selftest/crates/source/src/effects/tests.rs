use super::{Analysis, Step};
use crate::index::cfg::Cfg;
use crate::testing::tree_of;

/// Each line that is to be listed ends in `//~`, the call and the step.
#[track_caller]
fn check(source: &str) {
    let index = crate::analysis::index(&tree_of(source, Cfg::Any).unwrap());
    let found: Vec<(usize, String)> = (Analysis::of(&index).places(&[]).into_iter())
        .map(|place| {
            let step = match place.step {
                Step::MarkExternal => "external".to_owned(),
                Step::AddFixture => "fixture".to_owned(),
                Step::UseSource(_) => "source".to_owned(),
                Step::Nothing(fixture) => format!("has {fixture}"),
            };
            let (kind, call) = place.call;
            (place.function.line, format!("{kind:?} {call} {step}"))
        })
        .collect();
    let marked =
        |(number, line): (usize, &str)| Some((number, line.split_once("//~ ")?.1.to_owned()));
    assert_eq!(
        found,
        Vec::from_iter((1..).zip(source.lines()).filter_map(marked))
    );
}

#[test]
fn finds_the_io_of_the_standard_library_and_tokio() {
    check(
        r#"use std::{fs::{self, File}, io::{BufWriter, Write}, net::TcpStream, path::Path, process::Command};
pub struct Log { file: std::sync::Mutex<BufWriter<File>>, socket: Option<tokio::net::TcpStream> }
impl Log {
    pub fn line(&self) { writeln!(self.file.lock().unwrap(), "a").ok(); } //~ Files write! external
    pub async fn ping(&mut self) { if let Some(s) = &mut self.socket { s.write_all(b"").await; } } //~ Network .write_all() external
    pub fn peer(&self) { self.socket.as_ref().map(|socket| socket.peer_addr()); }
    pub fn indirect(&self) { self.line() }
}
pub fn load(path: &str) { fs::read_to_string(path); } //~ Files fs::read_to_string external
pub fn passed_on(paths: &[&str]) { paths.iter().map(File::open); } //~ Files File::open external
pub async fn save() { tokio::fs::write("a", "b").await; } //~ Files fs::write external
pub fn has(dir: &Path) -> bool { dir.join("a").exists() } //~ Files .exists() external
pub fn dial() { TcpStream::connect("a:1"); } //~ Network TcpStream::connect external
pub fn reply(s: TcpStream) { let mut w = BufWriter::new(s); w.flush(); } //~ Network .flush() external
pub fn parse(file: File) { serde_json::from_reader(file); } //~ Files serde_json::from_reader external
pub fn git() { Command::new("git").arg("log").output(); } //~ Processes .output() external
pub fn command() -> Command { Command::new("git") }
pub fn local() { use std::time::SystemTime; SystemTime::now(); } //~ Clock SystemTime::now source
"#,
    );
}

#[test]
fn finds_clients_behind_fields_parameters_and_extractors() {
    check(
        r#"use axum::extract::State;
use std::sync::Arc;
pub struct App { http: reqwest::Client, cache: redis::aio::ConnectionManager, rpc: pb::ShopClient<tonic::transport::Channel> }
pub async fn a(State(app): State<Arc<App>>) { app.http.get("u").send().await; } //~ Network .send() external
pub fn request(app: &App) -> reqwest::RequestBuilder { app.http.get("u") }
pub async fn b(app: State<App>) { app.0.cache.clone().get("k").await; } //~ Network .get() external
pub async fn c(App { rpc, .. }: App) { rpc.price(1).await; } //~ Network .price() external
pub fn copy(app: &App) { app.rpc.clone(); }
pub async fn d() { pb::ShopClient::connect("u").await; } //~ Network ShopClient::connect external
pub async fn e() { reqwest::get("u").await; } //~ Network reqwest::get external
pub fn f() { ureq::get("u").call(); } //~ Network .call() external
pub async fn g(c: &hyper_util::client::legacy::Client<A, B>) { c.request(r).await; } //~ Network .request() external
pub fn h(c: &mut redis::Connection) { redis::cmd("GET").query(c); } //~ Network .query() external
"#,
    );
}

#[test]
fn sql_needs_a_fixture_unless_it_has_one_or_opens_its_own_database() {
    check(
        r#"use rusqlite::Connection;
pub struct Shop { db: std::sync::Mutex<Connection> }
impl Shop {
    fn db(&self) -> std::sync::MutexGuard<Connection> { self.db.lock().unwrap() }
    pub fn count(&self) { self.db().query_row("", [], f); } //~ Database .query_row() has empty
    pub fn order(&self) { self.db().execute("", [uuid::Uuid::new_v4()]); } //~ Id Uuid::new_v4 source
}
#[selftest::fixture(disposable)]
fn empty() -> Shop { Connection::open("a") }
pub fn own() { Connection::open("a").unwrap().execute("", []); } //~ Database Connection::open external
pub async fn a(pool: &sqlx::PgPool) { sqlx::query("").bind(1).fetch_one(pool).await; } //~ Database .fetch_one() fixture
pub async fn b<E: sqlx::PgExecutor>(on: E) { sqlx::query!("").execute(on).await; } //~ Database .execute() fixture
pub fn c(c: &mut diesel::PgConnection) { users.limit(1).load::<User>(c); } //~ Database .load() fixture
pub async fn d(c: &tokio_postgres::Client) { c.query_one("", &[]).await; } //~ Database .query_one() fixture
"#,
    );
}

#[test]
fn finds_clocks_and_chance_but_no_seeded_generator() {
    check(
        r#"pub fn a() { chrono::Utc::now(); } //~ Clock Utc::now source
pub fn b() { time::OffsetDateTime::now_utc(); } //~ Clock OffsetDateTime::now_utc source
pub fn c() { jiff::Timestamp::now(); } //~ Clock Timestamp::now source
pub fn d(since: std::time::SystemTime) { since.elapsed(); } //~ Clock .elapsed() source
pub fn e() { rand::rng().random_range(0..6); } //~ Random rand::rng source
pub fn seeded(rng: &mut impl rand::Rng) { rand::rngs::StdRng::seed_from_u64(1).random(); rng.random(); }
pub fn recorded() { selftest::source::now(); uuid::Uuid::parse_str("a"); }
"#,
    );
}

#[test]
fn is_silent_on_memory_and_on_look_alikes() {
    check(
        r#"use std::io::{Cursor, Read, Write};
pub struct File(Vec<u8>);
impl File { pub fn open() -> File { File(vec![]) } pub fn exists(&self) {} }
mod fs { pub fn read() {} }
pub fn own() { File::open().exists(); fs::read(); }
pub fn generic<W: Write>(mut sink: W, source: &mut dyn Read) { sink.write_all(b""); std::io::copy(source, &mut sink); }
pub fn memory(f: &mut std::fmt::Formatter) { Cursor::new(vec![]).write_all(b""); write!(f, "a"); println!("a"); }
pub fn address(path: &std::path::Path) { std::net::Ipv4Addr::new(1, 2, 3, 4); path.extension(); }
pub fn shadowed(file: std::fs::File) { let file = Cursor::new(vec![]); file.flush(); }
pub fn locked(file: &std::sync::RwLock<std::fs::File>) { file.write(); }
"#,
    );
}

#[test]
fn leaves_out_what_no_case_will_run() {
    check(
        r#"pub struct Disk;
#[selftest::external]
impl Disk {
    pub fn get(&self) { self.read(); shared(); std::fs::read("a"); }
    fn read(&self) { std::fs::read("a"); }
}
fn shared() { std::fs::read("a"); } //~ Files fs::read external
pub fn service() { shared() }
fn main() { std::fs::read("a"); }
#[cfg(test)]
fn helper() { std::fs::read("a"); }
"#,
    );
}

/// Each function that can do harm ends in `//~` and what it reaches.
#[track_caller]
fn check_harm(source: &str) {
    let cfg = Cfg::Build {
        set: ["debug_assertions".to_owned()].into(),
        has_build_script: false,
    };
    let index = crate::analysis::index(&tree_of(source, cfg).unwrap());
    let lines = Vec::from_iter(source.lines().filter(|line| *line != "//- lib.rs"));
    for function in &index.functions {
        let found = function.effects.harms.first();
        assert_eq!(
            found.and_then(|harm| harm.description.split('`').nth(1)),
            lines[function.line - 1]
                .split_once("//~ ")
                .map(|(_, call)| call),
            "{}",
            function.id
        );
    }
}

#[test]
fn harm_is_reached_through_drops_operators_macros_statics_and_other_builds() {
    check_harm(
        r#"//- lib.rs
use std::{fs, process::Command};
pub struct Scratch(String);
impl Drop for Scratch { fn drop(&mut self) { fs::remove_dir_all(&self.0); } } //~ fs::remove_dir_all
pub struct Job { scratch: Option<Scratch> }
pub fn job() -> u8 { let _job = Job { scratch: None }; 1 } //~ fs::remove_dir_all
pub struct Log(u8);
impl std::ops::AddAssign<u8> for Log { fn add_assign(&mut self, n: u8) { fs::write("a", [n]); } } //~ fs::write
impl std::fmt::Display for Log { fn fmt(&self, f: &mut Formatter) -> Result { fs::File::create("a") } } //~ File::create
pub fn count(log: &mut Log) { *log += 1; } //~ fs::write
pub fn show(log: &Log) -> String { format!("{log}") } //~ File::create
pub fn peek(log: &Log, mut n: u8) -> String { n += log.0; format!("{n}") }
macro_rules! run { ($name:expr) => { Command::new($name).status() }; }
macro_rules! wipe { () => { $crate::job() }; }
pub fn build() { run!("make"); } //~ .status()
pub fn clean() { wipe!(); } //~ fs::remove_dir_all
lazy_static! { static ref AUDIT: bool = fs::OpenOptions::new().append(true).open("a").is_ok(); }
pub fn audited() -> bool { *AUDIT } //~ .append()
pub fn in_release() { #[cfg(not(debug_assertions))] fs::remove_file("a"); } //~ fs::remove_file
#[cfg(debug_assertions)] pub fn purge() {} //~ fs::rename
#[cfg(not(debug_assertions))] pub fn purge() { fs::rename("a", "b"); }
pub fn pay() { money::transfer() } //~ TcpStream::connect
//- money.rs
pub fn transfer() { std::net::TcpStream::connect("bank:1"); }
"#,
    );
}

#[test]
fn reading_look_alikes_and_opaque_calls_are_no_harm() {
    check_harm(
        r#"use std::collections::HashMap;
pub trait Sink { fn put(&self, n: u8); }
pub struct Disk { names: HashMap<u8, String>, parts: Vec<Disk> }
impl Sink for Disk { fn put(&self, n: u8) { std::fs::write("a", [n]); } } //~ fs::write
impl Disk {
    pub fn get(&self, n: u8) { std::fs::create_dir("a"); } //~ fs::create_dir
    pub fn name(&self) { self.names.get(&1); self.parts.get(0); let mut m = HashMap::new(); m.get(&1); }
    pub fn first(&self) { for part in self.parts.iter().rev() { part.get(1) } } //~ fs::create_dir
    pub fn load(&self) { std::fs::read("a"); std::fs::File::open("a"); }
}
pub fn through(sink: &dyn Sink, other: impl Sink) { sink.put(1); other.put(2); }
#[selftest::external]
pub fn send() { std::net::TcpStream::connect("a:1"); }
pub fn notify() { send() }
"#,
    );
}

#[test]
fn a_random_number_is_followed_to_the_branch_that_it_decides() {
    let source = r#"use std::hash::{BuildHasher, Hasher, RandomState};
fn draw() -> u64 { RandomState::new().build_hasher().finish() }
fn roll(sides: u64) -> u64 { draw() % sides }
fn is_low(n: u64) -> bool { n < 3 }
pub fn compared() -> bool { let n = roll(1_000_000) as u32; n == 0 } //~
pub fn passed_on() -> bool { is_low(draw()) } //~
pub fn matched() -> u8 { match roll(9) { 0 => 1, _ => 2 } } //~
pub fn float(rate: f64) -> bool { rand::random::<f64>() < rate } //~
pub fn weighted() -> u8 { let mut rng = rand::rng(); if rng.random_bool(1e-9) { 1 } else { 2 } } //~
pub struct User { id: u64, age: u8 }
pub fn adult(age: u8) -> bool { let user = User { id: draw(), age }; user.age > 17 }
pub fn short() -> bool { draw().to_string().len() < 30 }
pub fn checked() -> u64 { match getrandom::u64() { Ok(n) => n, Err(_) => 0 } }
pub fn fixed() -> bool { draw(); is_low(2) }
"#;
    let index = crate::analysis::index(&tree_of(source, Cfg::Any).unwrap());
    for function in &index.functions {
        let own = crate::index::effects::Reading::BranchOnChance(function.name.clone());
        let is_marked = source
            .lines()
            .nth(function.line - 1)
            .unwrap()
            .ends_with("//~");
        assert_eq!(
            function.effects.readings.contains(&own),
            is_marked,
            "{}",
            function.id
        );
    }
}
