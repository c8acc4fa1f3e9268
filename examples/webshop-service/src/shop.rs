use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;

use crate::catalogue::Catalogue;

const SCHEMA: &str = "
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS lines (customer TEXT, item INTEGER, qty INTEGER, PRIMARY KEY (customer, item));
    CREATE TABLE IF NOT EXISTS orders (id TEXT PRIMARY KEY, customer TEXT, cents INTEGER);";

#[derive(Clone)]
pub struct Shop {
    database: Arc<Mutex<Connection>>,
    pub catalogue: Catalogue,
}

impl Shop {
    pub fn new(database: Connection) -> rusqlite::Result<Shop> {
        database.execute_batch(SCHEMA)?;
        Ok(Shop {
            database: Arc::new(Mutex::new(database)),
            catalogue: Catalogue::at(std::env::var("CATALOGUE").unwrap_or_default()),
        })
    }

    pub fn database(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What the tests compare before and after each request.
    #[allow(dead_code)]
    pub fn tables(&self) -> Tables {
        let rows = |query| {
            let database = self.database();
            let mut query = database.prepare(query).unwrap();
            query
                .query_map([], |row| row.get(0))
                .unwrap()
                .flatten()
                .collect()
        };
        Tables {
            lines: rows("SELECT customer || ': ' || qty || ' of ' || item FROM lines ORDER BY 1"),
            orders: rows("SELECT customer || ': ' || cents FROM orders ORDER BY 1"),
        }
    }
}

#[derive(Debug)]
#[allow(dead_code)]
pub struct Tables {
    lines: Vec<String>,
    orders: Vec<String>,
}

/// Each case gets a database of its own, and never sees the real one.
#[selftest::fixture(disposable)]
pub fn empty_shop() -> Shop {
    Shop::new(Connection::open_in_memory().unwrap()).unwrap()
}
