//! The cases and suites of every linked crate, which enter themselves before `main` starts.

use std::sync::Mutex;

use crate::arbiter::Ending;
use crate::lock;
use crate::sort::sort_by;

/// The module in which `embed!` mounts a library's public suite.
const PUBLIC_SUITE: &str = "::selftest_suite::";

#[derive(Clone, Copy)]
pub struct EmbeddedCase {
    pub function: &'static str,
    /// The names of the functions that its body calls, with a space between.
    pub mentions: &'static str,
    pub setting: &'static Setting,
    pub(super) body: Body,
}

#[derive(Clone, Copy)]
pub(super) enum Body {
    Function(fn() -> Ending),
    #[cfg(feature = "testlets")]
    Testlet(&'static crate::testlet::harness::Case),
}

impl Body {
    pub fn run(self) -> Ending {
        match self {
            Body::Function(function) => function(),
            #[cfg(feature = "testlets")]
            Body::Testlet(case) => case.run(),
        }
    }
}

/// What most cases of a module have in common, so that the compiler keeps one copy.
pub struct Setting {
    pub module: &'static str,
    pub categories: &'static [&'static str],
    pub should_panic: Option<&'static str>,
    /// The reason, which may be empty.
    pub ignore: Option<&'static str>,
    pub read_only: bool,
}

/// The cases in `module` are generated, and test `component`.
pub struct Suite {
    pub module: &'static str,
    pub component: &'static str,
    pub calls: &'static [&'static str],
    /// Each of the component's services, followed by those that it may call. A service is its
    /// id, after `const ` if it has no hooks, or after its provider and `: ` if it is external.
    pub services: &'static [&'static [&'static str]],
}

/// A link of a list, so that nothing is allocated before `main`. It starts as zeros, which take no
/// room in the binary.
pub struct Node<T: 'static>(Mutex<Option<(T, List<T>)>>);

pub(super) type List<T> = Option<&'static Node<T>>;

static CASES: Mutex<List<EmbeddedCase>> = Mutex::new(None);
static SUITES: Mutex<List<&'static Suite>> = Mutex::new(None);

impl<T: Copy> Node<T> {
    pub const fn empty() -> Node<T> {
        Node(Mutex::new(None))
    }

    pub(super) fn enter(&'static self, list: &Mutex<List<T>>, item: T) {
        lock(&self.0).get_or_insert_with(|| (item, lock(list).replace(self)));
    }

    pub(super) fn items(list: &Mutex<List<T>>) -> Vec<T> {
        let read = |node: List<T>| *lock(&node?.0);
        let links = std::iter::successors(read(*lock(list)), |(_, next)| read(*next));
        links.map(|(item, _)| item).collect()
    }
}

/// It cannot unwind, so each case enters with a jump and needs no landing pad.
#[allow(improper_ctypes_definitions)]
#[inline(never)]
pub extern "C" fn enter_case(
    node: &'static Node<EmbeddedCase>,
    names: &'static str,
    setting: &'static Setting,
    body: fn() -> Ending,
) {
    // One text, since a second would not fit the registers.
    let (function, mentions) = names.split_once(' ').unwrap_or((names, ""));
    node.enter(
        &CASES,
        EmbeddedCase {
            function,
            mentions,
            setting,
            body: Body::Function(body),
        },
    );
}

pub fn enter_suite(node: &'static Node<&'static Suite>, suite: &'static Suite) {
    node.enter(&SUITES, suite);
}

pub(super) struct Registry {
    /// By name. A worker is the same program, so it has them in the same order.
    pub cases: Vec<EmbeddedCase>,
    pub suites: Vec<&'static Suite>,
}

impl Registry {
    pub fn linked() -> Registry {
        let (cases, suites) = (Node::items(&CASES), Node::items(&SUITES));
        #[cfg(feature = "testlets")]
        let cases = Vec::from_iter(cases.into_iter().chain(super::testlets::cases()));
        let mut by_name = Vec::from_iter(cases.into_iter().map(|case| (case.name(), case)));
        sort_by(&mut by_name, |one, other| one.0.cmp(&other.0));
        let cases = by_name.into_iter().map(|(_, case)| case).collect();
        Registry { cases, suites }
    }

    pub fn is_generated(&self, case: &EmbeddedCase) -> bool {
        self.components_of(case).next().is_some()
    }

    /// None if the case is written by hand.
    pub fn components_of(&self, case: &EmbeddedCase) -> impl Iterator<Item = &'static str> {
        let own = self
            .suites
            .iter()
            .filter(|suite| suite.module == case.setting.module);
        own.map(|suite| suite.component)
    }
}

impl EmbeddedCase {
    /// The crate's name, followed by the name that `cargo test` gives the case.
    pub(super) fn name(&self) -> String {
        format!("{}::{}", self.setting.module, self.function).replacen(PUBLIC_SUITE, "::", 1)
    }
}

#[macro_export]
#[doc(hidden)]
macro_rules! __register {
    ($kind:ty, $enter:ident, $($argument:expr),*) => {
        $crate::__before_main! {
            static NODE: $crate::__private::Node<$kind> = $crate::__private::Node::empty();
            $crate::__private::$enter(&NODE, $($argument),*);
        }
    };
}
