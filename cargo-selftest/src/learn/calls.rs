//! What is known of the calls that one service makes.

use std::collections::{BTreeMap, BTreeSet};

use selftest::model::{Gram, Grams, frequencies};

use super::Traced;
use super::monitor::{Breach, Describe, Offence};
use crate::flow;
use crate::index::Index;
use crate::interaction::{Automaton, Language, Symbol};

/// How many distinct traces are kept as examples, the shortest first.
const MOST_TRACES: usize = 256;
/// How many ways to leave the committed order are told apart.
const MOST_BREACHES: usize = 8;

/// The orders of calls that the service's source allows.
pub struct Source {
    /// `None` if it is too large, or the service never returns.
    pub language: Option<Language>,
    pub doubts: Vec<String>,
    /// The shortest recorded trace that it lacks. If there is one, it does not narrow what is learned.
    pub miss: Option<Vec<Symbol>>,
}

#[derive(Default)]
pub struct Calls {
    pub grams: Grams<Symbol>,
    /// Each with its length, so that the shortest come first.
    pub traces: BTreeSet<(usize, Vec<Symbol>)>,
    /// For each frequency, one trace that has it.
    pub by_frequency: BTreeMap<(Gram<Symbol>, usize), Vec<Symbol>>,
    pub source: Option<Source>,
    pub committed: Option<Automaton>,
    /// From the recordings and the committed model together.
    pub learned: Option<Language>,
    /// By the gram at which a trace left the committed model.
    pub(super) breaches: BTreeMap<Gram<Symbol>, Breach>,
}

impl Source {
    pub fn of(index: &Index, function: usize) -> Source {
        let flow::Flow { edges, doubts } = flow::derive(index, function);
        let moves: Vec<_> = edges
            .into_iter()
            .map(|(from, call, to)| (from, call.map(Symbol::from), to))
            .collect();
        Source {
            language: Automaton::of_moves(&moves).and_then(Language::new),
            doubts,
            miss: None,
        }
    }
}

impl Calls {
    pub(super) fn gather(
        &mut self,
        Traced {
            trace, is_whole, ..
        }: &Traced,
        derive: impl FnOnce() -> Source,
    ) {
        let source = self.source.get_or_insert_with(derive);
        let entry = (trace.len(), trace.clone());
        if self.traces.contains(&entry) {
            return;
        }
        self.grams.add(trace, *is_whole);
        if !is_whole {
            return;
        }
        let is_allowed = source
            .language
            .as_ref()
            .is_none_or(|language| language.automaton.accepts(trace));
        if !is_allowed
            && source
                .miss
                .as_ref()
                .is_none_or(|miss| (trace.len(), trace) < (miss.len(), miss))
        {
            source.miss = Some(trace.clone());
        }
        for frequency in frequencies(trace, true) {
            self.by_frequency
                .entry(frequency)
                .or_insert_with(|| trace.clone());
        }
        self.traces.insert(entry);
        if self.traces.len() > MOST_TRACES {
            self.traces.pop_last();
        }
    }

    pub(super) fn conclude(&mut self) {
        let mut grams = self.grams.clone();
        grams.0.extend(
            self.committed
                .iter()
                .flat_map(|committed| committed.grams().0),
        );
        let source = self.source.as_ref().filter(|source| source.miss.is_none());
        let source = source.and_then(|source| source.language.as_ref());
        self.learned = Language::learned(&grams, source.map(|language| &language.automaton));
    }

    pub(super) fn check(
        &mut self,
        Traced {
            trace, is_whole, ..
        }: &Traced,
        describe: Describe,
    ) {
        let Some(committed) = self
            .committed
            .as_ref()
            .filter(|committed| *is_whole && !committed.accepts(trace))
        else {
            return;
        };
        let followed = committed.walk(trace).count().saturating_sub(1);
        let gram = (
            trace[..followed].last().cloned(),
            trace.get(followed).cloned(),
        );
        if self.breaches.len() < MOST_BREACHES || self.breaches.contains_key(&gram) {
            self.breaches
                .entry(gram)
                .or_default()
                .note(|| describe(Offence::Calls(trace)));
        }
    }
}
