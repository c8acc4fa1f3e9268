//! Follows random numbers to the comparisons that they decide.

use selftest_base::ty::Ty;

use super::Walker;
use crate::index::body::{Expr, Fields, Kind, Operator, Pattern};
use crate::index::effects::Sources;
use crate::index::listed;

/// Methods that give no number, or one that says nothing of what was drawn.
const FORGETTING: &str = "collect count is_empty is_err is_none is_ok is_some len to_string";

impl Walker<'_, '_> {
    /// Notes that a value made from these is compared, or decides a branch.
    pub(super) fn compare(&mut self, sources: Sources) {
        let compared = &mut self.effects.chance.compared;
        *compared = compared.and(sources);
    }

    /// Follows random numbers into and out of a call of one of the crate's functions.
    pub(super) fn pass_chance(&mut self, callee: usize, args: &[Sources]) {
        let known = self.chances[callee];
        self.compare(known.compared.at_call(args));
        let result = &self.index.functions[callee].result;
        if known.is_returned {
            self.sources = self.sources.and(Sources::CHANCE);
        } else if !result.is_integer() && !result.is_float() {
            self.sources = self.sources.without(Sources::CHANCE);
        }
    }

    /// Notes whether a method of another crate makes a random number, or loses one.
    pub(super) fn chance_in_method(&mut self, name: &str) {
        // The standard library's one source of chance is the key of a new hasher.
        let has_new_key =
            || (self.function.body.iter()).any(|body| body.names.contains("RandomState"));
        if listed("finish hash_one", name) && has_new_key() {
            self.sources = self.sources.and(Sources::CHANCE);
        } else if listed(FORGETTING, name) {
            self.sources = self.sources.without(Sources::CHANCE);
        }
    }

    /// Once `expr` is evaluated. A number that goes into a larger value is followed no further.
    pub(super) fn settle_chance(&mut self, expr: &Expr) {
        match &expr.kind {
            Kind::Binary(Operator::Arithmetic(_), ..) => {}
            Kind::Binary(..) => self.compare(self.sources),
            // A range is asked whether it contains a number.
            Kind::Struct(item, ..) if item.data().is_some_and(|(ty, _)| is_range(ty)) => {}
            Kind::Assign(None, ..)
            | Kind::Format(..)
            | Kind::Index(..)
            | Kind::Let(..)
            | Kind::List(..)
            | Kind::Matches(..)
            | Kind::Repeat(..)
            | Kind::Struct(..)
            | Kind::Tuple(_)
            | Kind::Write(..) => self.sources = self.sources.without(Sources::CHANCE),
            _ => {}
        }
    }
}

fn is_range(ty: &Ty) -> bool {
    ty.path()
        .is_some_and(|path| path.starts_with("std::ops::Range"))
}

/// Whether arms with these patterns tell numbers apart, and not the variants of a `Result`.
pub(super) fn are_of_numbers<'p>(mut patterns: impl Iterator<Item = &'p Pattern>) -> bool {
    patterns.all(|pattern| match pattern {
        Pattern::Record(_, _, Fields::Named(fields)) => fields.is_empty(),
        other => !matches!(other, Pattern::Record(..)),
    })
}
