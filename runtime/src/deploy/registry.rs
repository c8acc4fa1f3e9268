//! The cases and suites of every linked crate, which enter themselves before `main` starts.

use std::sync::{Mutex, OnceLock};

use crate::arbiter::Ending;
use crate::lock;

/// The module in which `embed!` mounts a library's public suite.
const PUBLIC_SUITE: &str = "::selftest_suite::";

pub struct EmbeddedCase {
    pub module: &'static str,
    pub function: &'static str,
    pub categories: &'static [&'static str],
    pub should_panic: Option<&'static str>,
    /// The reason, which may be empty.
    pub ignore: Option<&'static str>,
    pub read_only: bool,
    pub body: fn() -> Ending,
}

/// The cases in `module` are generated, and test `component`.
pub struct Suite {
    pub module: &'static str,
    pub component: &'static str,
    pub calls: &'static [&'static str],
}

pub enum Item {
    Case(EmbeddedCase),
    Suite(Suite),
}

/// A link of a list, so that nothing is allocated before `main`.
pub struct Node {
    item: Item,
    next: OnceLock<Option<&'static Node>>,
}

static HEAD: Mutex<Option<&'static Node>> = Mutex::new(None);

impl Node {
    pub const fn new(item: Item) -> Node {
        Node {
            item,
            next: OnceLock::new(),
        }
    }

    pub fn enter(&'static self) {
        self.next.get_or_init(|| lock(&HEAD).replace(self));
    }
}

/// `inventory` and `linkme` do the same, but put an `allow` into the user's crate, which a `forbid`
/// refuses. `unsafe_code` does not look into another crate's macro.
#[macro_export]
#[doc(hidden)]
macro_rules! __register {
    ($item:expr) => {
        const _: () = {
            static NODE: $crate::__private::Node = $crate::__private::Node::new($item);

            extern "C" fn enter() {
                NODE.enter();
            }

            #[used]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
            static ENTER: extern "C" fn() = enter;
        };
    };
}

pub(super) struct Registry {
    /// By name. A worker is the same program, so it has them in the same order.
    pub cases: Vec<&'static EmbeddedCase>,
    pub suites: Vec<&'static Suite>,
}

impl Registry {
    pub fn linked() -> Registry {
        let (mut cases, mut suites) = (Vec::new(), Vec::new());
        let head = *lock(&HEAD);
        for node in std::iter::successors(head, |node| *node.next.get()?) {
            match &node.item {
                Item::Case(case) => cases.push(case),
                Item::Suite(suite) => suites.push(suite),
            }
        }
        cases.sort_by_cached_key(|case| case.name());
        Registry { cases, suites }
    }

    /// None if the case is written by hand.
    pub fn components_of(&self, case: &EmbeddedCase) -> impl Iterator<Item = &'static str> {
        let own = self
            .suites
            .iter()
            .filter(|suite| suite.module == case.module);
        own.map(|suite| suite.component)
    }
}

impl EmbeddedCase {
    /// As `cargo test` names it, after its crate.
    pub(super) fn name(&self) -> String {
        format!("{}::{}", self.module, self.function).replacen(PUBLIC_SUITE, "::", 1)
    }
}
