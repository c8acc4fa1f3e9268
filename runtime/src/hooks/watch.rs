//! Lets a test assert which other services a call made.

use std::sync::{Arc, Mutex};

use super::thread;
use crate::lock;

/// Watches the calls that services make, on this thread, to some components.
///
/// ```
/// # struct Catalog;
/// # #[selftest::component]
/// # impl Catalog { pub fn price(&self) -> u32 { 3 } }
/// # #[selftest::service]
/// # fn total(catalog: &Catalog) -> u32 { catalog.price() }
/// let calls = selftest::Calls::to(&["Catalog"]);
/// total(&Catalog);
/// assert_eq!(calls.made(), ["Catalog::price"]);
/// ```
///
/// It works whether or not anything is being recorded. Watching ends when it is dropped, or when
/// the thread makes a newer one.
#[derive(Debug)]
#[must_use = "watching ends when this is dropped"]
pub struct Calls(Arc<Watch>);

#[derive(Debug)]
pub(super) struct Watch {
    components: Vec<String>,
    made: Mutex<Vec<String>>,
}

impl Calls {
    /// A component is named by the last segment of its type, or else of its module.
    pub fn to(components: &[&str]) -> Calls {
        let watch = Arc::new(Watch {
            components: components.iter().map(|&name| name.to_owned()).collect(),
            made: Mutex::default(),
        });
        thread::with(|thread| thread.watch.set(Some(Arc::downgrade(&watch))));
        crate::listeners::listener_came();
        Calls(watch)
    }

    /// The calls so far, in order, as `Component::function`. It leaves out those that the test made
    /// itself, and those made inside a call that it lists.
    pub fn made(&self) -> Vec<String> {
        lock(&self.0.made).clone()
    }
}

impl Drop for Calls {
    fn drop(&mut self) {
        crate::listeners::listener_left();
    }
}

impl Watch {
    /// Lists the call if its component is watched, and says whether it did.
    pub fn list(&self, component: &str, function: &str) -> bool {
        let watched = self.components.iter().any(|name| name == component);
        if watched {
            lock(&self.made).push(format!("{component}::{function}"));
        }
        watched
    }
}
