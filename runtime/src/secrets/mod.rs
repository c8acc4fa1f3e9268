//! Finds secrets and personal data, and replaces them with stand-ins.
//!
//! They are first learned, from a value's name, its shape or its origin. Every value is then
//! scrubbed of all that were learned, wherever in it they turn up.
#![cfg_attr(
    not(feature = "instrumented"),
    expect(dead_code, reason = "the rest serves the recorder")
)]

mod checksums;
mod environment;
mod filter;
pub(crate) mod find;
mod learn;
pub(crate) mod names;
mod pairs;
mod personal;
mod scrub;
mod scrubber;
mod shapes;
mod spellings;
mod stand_in;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use self::environment::Environment;
use self::filter::Filter;
use self::find::Scope;
#[cfg(feature = "instrumented")]
pub(crate) use self::names::Rules;
pub use self::scrubber::{Scrubber, is_personal_name, is_secret_name};
use self::table::Table;

/// Whether a text is in the package's own files, and so no secret.
type IsPublic<'p> = dyn Fn(&str) -> bool + Send + Sync + 'p;

pub(crate) type Secrets = Known<'static>;

/// The secrets that have been learned.
pub(crate) struct Known<'p> {
    scope: Scope,
    is_public: Box<IsPublic<'p>>,
    /// `None` if its values are not looked for.
    environment: Option<Mutex<Environment>>,
    table: RwLock<Table>,
    /// The table's own, so that most values need not lock it.
    filter: Arc<Filter>,
    /// Some secret is an integer whose encoding is too short to be searched for.
    has_small_numbers: AtomicBool,
    /// One was learned that the file has not been checked for.
    news: AtomicBool,
    overflowed: AtomicBool,
}

impl Secrets {
    /// Finds secrets for messages, where the source's literals are not at hand.
    pub fn for_messages() -> Secrets {
        Secrets::sparing([].iter(), Scope::Secrets).with_environment()
    }

    pub fn sparing<'l>(literals: impl Iterator<Item = &'l String>, scope: Scope) -> Secrets {
        // They are joined by a character that is in none.
        let literals = String::from_iter(literals.flat_map(|literal| [literal, "\u{ffff}"]));
        Known::new(scope, Box::new(move |text| literals.contains(text)))
    }
}

impl<'p> Known<'p> {
    fn new(scope: Scope, is_public: Box<IsPublic<'p>>) -> Known<'p> {
        let table = Table::default();
        Known {
            scope,
            environment: None,
            is_public,
            filter: Arc::clone(&table.filter),
            table: RwLock::new(table),
            has_small_numbers: AtomicBool::new(false),
            news: AtomicBool::new(false),
            overflowed: AtomicBool::new(false),
        }
    }

    /// What the environment supplies is secret too.
    pub fn with_environment(mut self) -> Known<'p> {
        self.environment = Some(Mutex::default());
        self.learn_from_environment();
        self
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it is time for [`Known::forget_old`].
    pub fn are_many(&self) -> bool {
        self.table().is_young_full()
    }

    /// Makes room, for a process that meets new secrets for ever.
    pub fn forget_old(&self) {
        let forgotten = self.table_mut().age();
        // Freeing them takes a while, so the lock is not held for it.
        drop(forgotten);
    }

    pub fn has_news(&self) -> bool {
        self.news.load(SeqCst)
    }

    pub fn take_news(&self) -> bool {
        self.news.swap(false, SeqCst)
    }

    /// A secret could not be kept, so nothing more may be written.
    pub fn overflowed(&self) -> bool {
        self.overflowed.load(SeqCst)
    }
}
