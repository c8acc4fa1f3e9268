//! What a trace covers under each criterion. A goal is known by the words that describe it.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest::model::{EXACT_COUNTS, Gram, Grams, frequencies};
use selftest_base::criteria::Criterion;

use super::parse_tree::{self, Reader};
use super::{Language, Symbol, paths};

#[derive(Clone)]
pub struct Classifier {
    language: Language,
    reader: Option<Reader>,
    ways_in: Vec<Vec<Symbol>>,
}

fn quoted(trace: &[Symbol]) -> String {
    format!("`{}`", trace.join(" "))
}

fn calls(trace: &[Symbol]) -> String {
    if trace.is_empty() {
        "no call".to_owned()
    } else {
        quoted(trace)
    }
}

fn call_text(symbol: &Symbol) -> String {
    format!("a call of `{symbol}`")
}

pub fn gram_text(gram: &Gram<Symbol>) -> String {
    match gram {
        (None, None) => "no call at all".to_owned(),
        (None, Some(first)) => format!("`{first}` first"),
        (Some(last), None) => format!("`{last}` last"),
        (Some(one), Some(next)) => format!("`{next}` right after `{one}`"),
    }
}

fn frequency_text(gram: &Gram<Symbol>, count: usize) -> String {
    match count {
        1 => gram_text(gram),
        ..=EXACT_COUNTS => format!("{}, {count} times", gram_text(gram)),
        _ => format!("{}, {} to {count} times", gram_text(gram), count / 2 + 1),
    }
}

impl Classifier {
    pub fn new(language: Language) -> Classifier {
        Classifier {
            reader: language.pattern.as_ref().map(Reader::new),
            ways_in: language.automaton.ways_in(),
            language,
        }
    }

    fn node(&self, state: usize) -> String {
        match state {
            0 => "the start".to_owned(),
            _ => format!("the state after {}", quoted(&self.ways_in[state])),
        }
    }

    fn edge(&self, from: usize, symbol: &Symbol) -> String {
        match from {
            0 => format!("`{symbol}` from the start"),
            _ => format!("`{symbol}` after {}", quoted(&self.ways_in[from])),
        }
    }

    fn paths(&self, trace: &[Symbol]) -> BTreeSet<String> {
        let (path, loops) = paths::take_apart(&self.language.automaton, trace);
        let with_loop = |(state, round): &paths::Loop| {
            let at = match state {
                0 => "at the start".to_owned(),
                _ => format!("after {}", quoted(&self.ways_in[*state])),
            };
            let besides = if path.is_empty() {
                "alone".to_owned()
            } else {
                format!("on the path {}", quoted(&path))
            };
            format!("the loop {} {at}, {besides}", quoted(round))
        };
        loops
            .iter()
            .map(with_loop)
            .chain(loops.is_empty().then(|| calls(&path)))
            .collect()
    }

    /// The goals that the trace meets. A trace that is not in the language meets none.
    pub fn goals_of(&self, criterion: Criterion, trace: &[Symbol]) -> BTreeSet<String> {
        let automaton = &self.language.automaton;
        let reading = || self.reader.as_ref()?.read(trace);
        match criterion {
            _ if !automaton.accepts(trace) => BTreeSet::new(),
            Criterion::Alphabet => trace.iter().map(call_text).collect(),
            Criterion::Operator => {
                // Without an operator, there is one sentence, which a suite still needs.
                let uses = reading().map(|reading| match reading.uses.is_empty() {
                    true => vec![calls(trace)],
                    false => reading.uses.into_iter().map(str::to_owned).collect(),
                });
                uses.into_iter().flatten().collect()
            }
            Criterion::Expression => reading()
                .iter()
                .map(|reading| calls(&reading.sentence))
                .collect(),
            Criterion::Node => automaton
                .walk(trace)
                .map(|state| self.node(state))
                .collect(),
            Criterion::Edge => automaton
                .walk(trace)
                .zip(trace)
                .map(|(from, symbol)| self.edge(from, symbol))
                .collect(),
            Criterion::Path => self.paths(trace),
            Criterion::InteractionChange => {
                let mut grams = Grams::default();
                grams.add(trace, true);
                grams.0.iter().map(gram_text).collect()
            }
            Criterion::InteractionFrequency => {
                // Whatever came several times also came once.
                let counted = frequencies(trace, true).into_iter();
                counted
                    .flat_map(|(gram, count)| [gram_text(&gram), frequency_text(&gram, count)])
                    .collect()
            }
            _ => BTreeSet::new(),
        }
    }

    /// All that the criterion asks of the language, the simplest first, and whether that is really
    /// all. Where there would be more than `most`, it stops soon after.
    pub fn all_goals(&self, criterion: Criterion, most: usize) -> (Vec<String>, bool) {
        let Language { automaton, pattern } = &self.language;
        let of_examples = |examples: Vec<Vec<Symbol>>| {
            let goals = examples.iter().map(|trace| self.goals_of(criterion, trace));
            goals.flatten().collect()
        };
        let (edges, states) = (automaton.edges(), 0..automaton.states.len());
        let mut is_all = true;
        let goals: Vec<String> = match (criterion, pattern) {
            (Criterion::Alphabet, _) => edges.map(|(_, symbol, _)| call_text(symbol)).collect(),
            (Criterion::Node, _) => states.map(|state| self.node(state)).collect(),
            (Criterion::Edge, _) => edges.map(|(from, call, _)| self.edge(from, call)).collect(),
            (Criterion::Path, _) => {
                let examples;
                (examples, is_all) = paths::examples(automaton, most + 1);
                of_examples(examples)
            }
            (Criterion::Operator, Some(pattern)) => {
                of_examples(parse_tree::uses_of_operators(pattern))
            }
            (Criterion::Expression, Some(pattern)) => {
                let sentences = parse_tree::sentences(pattern, most + 1);
                is_all = sentences.len() <= most;
                of_examples(sentences)
            }
            (Criterion::Operator | Criterion::Expression, None) => return (Vec::new(), false),
            (Criterion::InteractionChange | Criterion::InteractionFrequency, _) => {
                automaton.grams().0.iter().map(gram_text).collect()
            }
            _ => Vec::new(),
        };
        (goals.into_iter().unique().collect(), is_all)
    }
}
