//! Interaction models: the orders in which a service calls other services.

mod automaton;
mod coverage;
mod parse_tree;
mod paths;
mod pattern;
mod rewrite;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use selftest::model::{Gram, Grams};

pub use automaton::Automaton;
pub use coverage::{Classifier, gram_text};
pub use pattern::Pattern;

/// The id of a service.
pub type Symbol = Arc<str>;

/// A language of calls, in both of its forms.
#[derive(Clone, Debug)]
pub struct Language {
    pub automaton: Automaton,
    /// `None` if no short one was found.
    pub pattern: Option<Pattern>,
}

impl Language {
    /// `None` if the automaton accepts nothing.
    pub fn new(automaton: Automaton) -> Option<Language> {
        automaton.states.first()?;
        let pattern = rewrite::pattern_of(&automaton);
        Some(Language { automaton, pattern })
    }

    /// Grams make a loop of anything that comes twice. The source, where it can be trusted, says
    /// which of those are loops.
    pub fn learned(grams: &Grams<Symbol>, source: Option<&Automaton>) -> Option<Language> {
        let general = Automaton::of_grams(grams);
        Language::new(
            source
                .and_then(|source| general.intersection(source))
                .unwrap_or(general),
        )
    }

    /// The grams of this language that `other` lacks.
    pub fn beyond(&self, other: &Grams<Symbol>) -> Vec<Gram<Symbol>> {
        self.automaton
            .grams()
            .0
            .difference(&other.0)
            .cloned()
            .collect()
    }
}
