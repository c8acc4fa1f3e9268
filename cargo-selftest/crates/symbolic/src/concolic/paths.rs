//! Sorts runs into paths, keeps those worth showing, and says what was left open.

use std::collections::BTreeMap;
use std::rc::Rc;

use fnv::FnvHashSet;
use itertools::Itertools;
use selftest_base::hash::hash;
use selftest_source::term::mix;
use selftest_synthesis::rebuild::Argument;

use super::alternatives::Alternatives;
use crate::machine::Doubt;
use crate::run::{Ending, Run};
use crate::{Exploration, Outcome, Path};

/// Beyond this many, a path is kept only if it covers something new.
const PLENTY: usize = 16;

/// The decisions, and the panic or the bound that ended them.
type Class = (String, u64);

#[derive(Default)]
pub struct Paths {
    wanted: Option<String>,
    pub features: FnvHashSet<u64>,
    /// The runs that are shown, each with the number of paths that were left out in its favour.
    kept: Vec<(Rc<Run>, usize)>,
    classes: FnvHashSet<u64>,
    alternatives: BTreeMap<Class, Alternatives>,
    /// Why some paths were not explored, each with the decisions that led there.
    open: Vec<(Doubt, String)>,
    /// The first doubt in each function.
    doubts: Vec<Doubt>,
    /// The ways that fail a check, of those that some input takes.
    failures: FnvHashSet<u64>,
    /// For each way of each of the target's decisions, its line and how to get to it, unless a run took it.
    ways: BTreeMap<(u32, bool), Option<(u32, String)>>,
}

pub fn class_of(run: &Run) -> Class {
    let ending = match &run.ending {
        Ending::Panicked(message, place) => mix(
            place.site.into(),
            hash(
                message
                    .split(|c: char| c == ':' || c.is_ascii_digit())
                    .next(),
            ),
        ),
        Ending::Cut(_) => return (String::new(), 1),
        _ => 0,
    };
    (run.log.decisions.clone(), ending)
}

impl Paths {
    pub fn new(wanted: Option<String>) -> Paths {
        Paths {
            wanted,
            ..Paths::default()
        }
    }

    pub fn has_wanted(&self) -> bool {
        self.wanted.is_some()
            && self.kept.iter().any(|(run, _)| {
                Some(&run.log.decisions) == self.wanted.as_ref()
                    && matches!(run.ending, Ending::Returned(_))
            })
    }

    pub fn leave_open(&mut self, doubt: Doubt, run: &Run, decided: usize) {
        if self
            .open
            .iter()
            .all(|(known, _)| known.reason != doubt.reason)
        {
            self.open
                .push((doubt, run.log.decisions[..decided].to_owned()));
        }
    }

    pub fn add(&mut self, run: &Rc<Run>) {
        let log = &run.log;
        for doubt in &log.doubts {
            doubt.clone().add_to(&mut self.doubts);
        }
        log.approximation
            .iter()
            .for_each(|doubt| self.leave_open(doubt.clone(), run, 0));
        let is_wanted = self
            .wanted
            .as_ref()
            .is_none_or(|wanted| log.decisions.starts_with(wanted));
        match &run.ending {
            Ending::Cut(doubt) if run.call.is_none() || !is_wanted => {
                return self.leave_open(doubt.clone(), run, 0);
            }
            Ending::Refused => return,
            Ending::Panicked(..) => self.failures.extend(
                log.branches
                    .last()
                    .filter(|last| last.is_check)
                    .map(|last| last.taken),
            ),
            _ => {}
        }
        for ((at, way), place) in log.decisions.char_indices().zip(&log.deciders) {
            let opposite = if way == 'T' { 'F' } else { 'T' };
            let way_there = || Some((place.line, format!("{}{opposite}", &log.decisions[..at])));
            self.ways.insert((place.site, way == 'T'), None);
            self.ways
                .entry((place.site, way != 'T'))
                .or_insert_with(way_there);
        }
        if !is_wanted {
            return;
        }
        let (class, before) = (class_of(run), self.features.len());
        self.features.extend(log.features.iter().chain([&class.1]));
        let is_new = self.classes.insert(hash(&class));
        if self.features.len() > before
            || (is_new && (self.kept.len() < PLENTY || self.wanted.as_ref() == Some(&class.0)))
        {
            self.kept.push((run.clone(), 0));
            self.alternatives.entry(class.clone()).or_default();
        } else if is_new && self.wanted.is_none() {
            let shared = |other: &Run| {
                other
                    .log
                    .decisions
                    .bytes()
                    .zip(log.decisions.bytes())
                    .take_while(|(one, other)| one == other)
                    .count()
            };
            self.kept
                .iter_mut()
                .max_by_key(|(other, _)| shared(other))
                .into_iter()
                .for_each(|(_, omitted)| *omitted += 1);
        }
        if let Some(known) = self.alternatives.get_mut(&class) {
            known.add(run);
        }
    }

    /// One run for each place that panics.
    pub fn first_panics(&self) -> Vec<Rc<Run>> {
        let runs = self.kept.iter().map(|(run, _)| Rc::clone(run));
        let panics = runs.filter(|run| matches!(run.ending, Ending::Panicked(..)));
        panics.unique_by(|run| class_of(run).1).collect()
    }

    /// `new` ends as `old` does. If it takes another path there, both are kept.
    pub fn replace(&mut self, old: &Rc<Run>, new: Rc<Run>) {
        self.alternatives
            .entry(class_of(&new))
            .or_default()
            .add(&new);
        match self
            .kept
            .iter_mut()
            .find(|(run, _)| Rc::ptr_eq(run, old) && class_of(run) == class_of(&new))
        {
            Some((run, _)) => *run = new,
            None => self.kept.push((new, 0)),
        }
    }

    /// A check that no input was found to fail is left out.
    fn condition(&self, run: &Run) -> String {
        self.alternatives[&class_of(run)].condition(&|branch| {
            !branch.is_check
                || self.failures.contains(&branch.other)
                || self.failures.contains(&branch.taken)
        })
    }

    fn path(&self, (run, omitted): &(Rc<Run>, usize)) -> Path {
        let outcome = match (run.log.doubts.first(), &run.ending) {
            (_, Ending::Cut(doubt)) | (Some(doubt), _) => Outcome::Undecided(doubt.clone()),
            (_, Ending::Panicked(message, place)) => Outcome::Panics(message.clone(), *place),
            (_, Ending::Returned(value)) => Outcome::Returns(value.clone()),
            (_, Ending::Refused) => unreachable!("a refused run is not kept"),
        };
        Path {
            decisions: run.log.decisions.clone(),
            condition: self.condition(run),
            inputs: run
                .call
                .as_ref()
                .map(|call| call.args.iter().map(Argument::view).cloned().collect()),
            answers: run
                .call
                .iter()
                .flat_map(|call| call.answers.clone())
                .collect(),
            outcome,
            omitted: *omitted,
            call: run.call.clone(),
            source: run.source.clone(),
        }
    }

    pub(crate) fn finish(mut self) -> Exploration {
        if let Some(wanted) = &self.wanted {
            let best = self.kept.iter().min_by_key(|(run, _)| {
                (
                    run.log.decisions.len() - wanted.len(),
                    !matches!(run.ending, Ending::Returned(_)),
                )
            });
            self.kept = Vec::from_iter(best.cloned());
        }
        self.kept
            .sort_by_key(|(run, _)| (run.log.decisions.len(), run.log.decisions.clone()));
        let mut paths: Vec<Path> = self.kept.iter().map(|kept| self.path(kept)).collect();
        let is_cut = self.alternatives.contains_key(&(String::new(), 1));
        let is_complete = self.open.is_empty() && self.doubts.is_empty() && !is_cut;
        let is_undecided = |path: &Path| matches!(path.outcome, Outcome::Undecided(_));
        if self.open.is_empty() && !paths.iter().any(is_undecided) {
            let first = self.doubts.first().cloned();
            self.open.extend(first.map(|doubt| (doubt, String::new())));
        }
        let mut open = self
            .open
            .into_iter()
            .map(|(doubt, decisions)| Path::without_input(decisions, Outcome::Undecided(doubt)));
        match self.wanted {
            Some(_) if !paths.is_empty() => {}
            Some(wanted) => {
                let outcome = open
                    .next()
                    .map_or(Outcome::Infeasible(None), |path| path.outcome);
                paths.push(Path::without_input(wanted, outcome));
            }
            None if is_complete => {
                let never = self.ways.into_values().flatten();
                paths.extend(never.map(|(line, decisions)| {
                    Path::without_input(decisions, Outcome::Infeasible(Some(line)))
                }));
            }
            None => paths.extend(open),
        }
        Exploration {
            paths,
            doubts: self.doubts,
        }
    }
}
