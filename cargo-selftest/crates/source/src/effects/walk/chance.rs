//! Follows random numbers to the comparisons that they decide.

use super::Walker;
use crate::index::body::{Expr, Pattern};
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

    /// For a call of one of the crate's functions.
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

    /// For a method of another crate.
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
        match expr {
            Expr::Operator(name, _) if listed("eq ge gt le lt ne", name) => {
                self.compare(self.sources)
            }
            Expr::Array(_)
            | Expr::Assign(..)
            | Expr::Format(_)
            | Expr::Index(..)
            | Expr::Let(..)
            | Expr::Struct(..)
            | Expr::Tuple(_)
            | Expr::Vector { .. } => self.sources = self.sources.without(Sources::CHANCE),
            _ => {}
        }
    }
}

/// Whether arms with these patterns tell numbers apart, and not the variants of a `Result`.
pub(super) fn are_of_numbers<'p>(mut patterns: impl Iterator<Item = &'p Pattern>) -> bool {
    patterns.all(|pattern| !matches!(pattern, Pattern::Fields { .. }))
}
