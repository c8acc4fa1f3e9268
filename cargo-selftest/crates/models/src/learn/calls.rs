//! What is known of the calls that one service makes.

use std::collections::{BTreeMap, BTreeSet};

use selftest::model::{Gram, Grams, frequencies};
use selftest_cases::interaction::{Automaton, Language, Symbol};
use selftest_source::flow;
use selftest_source::index::Index;

use super::Traced;
use super::monitor::{Breach, Describe, Offence};

/// How many distinct traces are kept as examples, the shortest first.
const MOST_TRACES: usize = 256;
/// How many ways to leave the committed order are told apart.
const MOST_BREACHES: usize = 8;

/// The orders of calls that the service's source allows.
#[derive(Clone)]
pub struct Source {
    /// `None` if it is too large, or the service never returns.
    pub language: Option<Language>,
    pub doubts: Vec<String>,
    /// The shortest recorded trace that it lacks. If there is one, it does not narrow what is learned.
    pub miss: Option<Vec<Symbol>>,
}

#[derive(Clone, Default)]
pub struct Calls {
    pub grams: Grams<Symbol>,
    /// The distinct traces, each after its length so that the shortest come first.
    pub traces: BTreeSet<(usize, Vec<Symbol>)>,
    /// For each frequency, one trace that has it.
    pub by_frequency: BTreeMap<(Gram<Symbol>, usize), Vec<Symbol>>,
    pub source: Option<Source>,
    pub committed: Option<Automaton>,
    /// The language of the recordings and the committed model together.
    pub learned: Option<Language>,
    /// The traces that left the committed model, by the gram at which they did.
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

    fn note_miss(&mut self, trace: &[Symbol]) {
        let known = self.miss.as_ref();
        if known.is_none_or(|miss| (trace.len(), trace) < (miss.len(), miss)) {
            self.miss = Some(trace.to_vec());
        }
    }
}

impl Calls {
    /// Takes in what a later shard has gathered.
    pub(super) fn merge_traces(&mut self, mut other: Calls) {
        self.grams.0.append(&mut other.grams.0);
        other.by_frequency.append(&mut self.by_frequency);
        self.by_frequency = other.by_frequency;
        self.traces.append(&mut other.traces);
        while self.traces.len() > MOST_TRACES {
            self.traces.pop_last();
        }
    }

    /// Takes in what a later shard has found against the source and the committed model.
    pub(super) fn merge_breaches(&mut self, other: Calls) {
        if let Some(source) = &mut self.source
            && let Some(miss) = other.source.and_then(|source| source.miss)
        {
            source.note_miss(&miss);
        }
        for (gram, breach) in other.breaches {
            if let Some(own) = self.breach(gram) {
                own.merge(breach);
            }
        }
    }

    fn breach(&mut self, gram: Gram<Symbol>) -> Option<&mut Breach> {
        let has_room = self.breaches.len() < MOST_BREACHES || self.breaches.contains_key(&gram);
        has_room.then(|| self.breaches.entry(gram).or_default())
    }

    pub(super) fn gather(&mut self, traced: &Traced) {
        let trace = &traced.trace;
        let entry = (trace.len(), trace.clone());
        if self.traces.contains(&entry) {
            return;
        }
        self.grams.add(trace, traced.is_whole);
        if !traced.is_whole {
            return;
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
        if let Some(committed) = &self.committed {
            grams.0.extend(committed.grams().0);
        }
        let source = self.source.as_ref().filter(|source| source.miss.is_none());
        let source = source.and_then(|source| source.language.as_ref());
        self.learned = Language::learned(&grams, source.map(|language| &language.automaton));
    }

    /// Holds the trace of a call that ran to its end against the source and the committed model.
    pub(super) fn check(&mut self, trace: &[Symbol], describe: Describe) {
        if let Some(source) = &mut self.source
            && let Some(language) = &source.language
            && !language.automaton.accepts(trace)
        {
            source.note_miss(trace);
        }
        let Some(committed) = self
            .committed
            .as_ref()
            .filter(|model| !model.accepts(trace))
        else {
            return;
        };
        let followed = committed.walk(trace).count().saturating_sub(1);
        let gram = (
            trace[..followed].last().cloned(),
            trace.get(followed).cloned(),
        );
        if let Some(breach) = self.breach(gram) {
            breach.note(|| describe(Offence::Calls(trace)));
        }
    }
}
