//! What a case needs of a state before it starts, and what a call may do to that state.
//!
//! A state is anything with `Debug`. An expected one is its `Debug` text, in which `_` stands for
//! any value. Sets and maps compare without order.
//!
//! ```no_run
//! # #[derive(Debug)] struct Stock { teapots: u32, sold: u32 }
//! # let mut stock = Stock { teapots: 3, sold: 0 };
//! # fn sell(stock: &mut Stock) -> bool { true }
//! selftest::state::require("stock", &stock, "Stock { teapots: 3, sold: _ }");
//! let before = selftest::state::before("sell", &stock);
//! assert!(sell(&mut stock));
//! before.expect_after(&stock, "Stock { teapots: 2, sold: _ }");
//! ```

mod difference;
mod snapshot;

use std::fmt::Debug;

use self::difference::differences;
pub use self::snapshot::{Installed, Restore, install};
use crate::hooks::{Scope, stop};
use crate::value::Value;
use crate::verdict::{Kind, Local, Mode};

fn tree(state: &dyn Debug) -> Value {
    Value::from_debug(&format!("{state:?}"))
}

/// Outside a case there is no arbiter, so all that is left is to panic.
#[track_caller]
fn report(kind: Kind, party: &str, message: String) {
    let local = Local::new(kind, party, message);
    match Scope::current() {
        Some(scope) => scope.report(local),
        None if std::thread::panicking() => eprintln!("{local}"),
        None => panic!("{local}"),
    }
}

#[track_caller]
fn unfit(what: &str, message: String) -> ! {
    report(Kind::UnfitState, what, message);
    stop()
}

/// Ends the case as `inconclusive` unless the condition, which `what` describes, holds.
#[track_caller]
pub fn assume(what: &str, holds: bool) {
    if !holds {
        unfit(what, "it does not hold".to_owned());
    }
}

/// Ends the case as `inconclusive` unless the state, which `what` names, is the expected one.
#[track_caller]
pub fn require(what: &str, state: &dyn Debug, expected: &str) {
    let found = differences(None, &Value::from_debug(expected), &tree(state));
    if !found.is_empty() {
        let messages = found.into_iter().map(|difference| difference.message);
        unfit(what, Vec::from_iter(messages).join("; "));
    }
}

/// The state as it was before a call of a service.
#[derive(Debug)]
#[must_use = "it checks nothing until `expect_after` or `expect_unchanged`"]
pub struct Before {
    service: String,
    state: Value,
}

/// Notes the state that `service` is about to be called in.
pub fn before(service: &str, state: &dyn Debug) -> Before {
    Before {
        service: service.to_owned(),
        state: tree(state),
    }
}

impl Before {
    /// Ends the case as `inconclusive` unless that state was the expected one.
    #[track_caller]
    pub fn require(self, expected: &str) -> Before {
        require(&self.service, &format_args!("{}", self.state), expected);
        self
    }

    /// Fails the case for each field that is not as expected: as a *hidden side effect* if it
    /// should have stayed as it was, and as a *hidden failure* if it should have changed.
    #[track_caller]
    pub fn expect_after(self, state: &dyn Debug, expected: &str) {
        self.check(&Value::from_debug(expected), &tree(state));
    }

    /// Fails the case with a *hidden side effect* for each field that changed.
    #[track_caller]
    pub fn expect_unchanged(self, state: &dyn Debug) {
        self.check(&self.state, &tree(state));
    }

    #[track_caller]
    fn check(&self, expected: &Value, actual: &Value) {
        for difference in differences(Some(&self.state), expected, actual) {
            let kind = if difference.should_stay {
                Kind::HiddenSideEffect
            } else {
                Kind::HiddenFailure
            };
            report(kind, &self.service, difference.message);
            if Mode::get().stop_at_first {
                stop();
            }
        }
    }
}
