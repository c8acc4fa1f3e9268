//! Runs cases on two versions of a crate, and finds those on which they differ.
//!
//! Every case that a search tries gets one quick run on each. The smallest of those that seem to
//! differ are then run many times, in several surroundings, and shrunk.

mod confirm;
mod contrast;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::hash::hash;
use selftest_base::parallel;
use selftest_cases::case::Case;
use selftest_cases::executor::{Executor, Fault, Request, Run, Runner, SiteId, side_by_side};
use selftest_cases::history::edits::{NEW, OLD};
use selftest_cases::internals::Internals;
use selftest_cases::subject::Subject;

pub use confirm::cut;
pub use contrast::Severity;

use crate::mutation::{self, Judge};
use crate::search::leaves;
use contrast::{Clue, contrast, is_comparable, is_stuck};

const AT_ONCE: usize = 32;
const LARGEST_WAVE: usize = 4_096;
/// A hang or a crash takes a new process, so a service is left alone after so many.
const MOST_STUCK: usize = 4;
/// So many cases are confirmed at a time, and so many of those may be of one service.
const MOST_SUSPECTS: usize = 96;
const MOST_OF_SERVICE: usize = 24;

pub struct Version<'v> {
    pub subject: &'v Subject,
    pub executor: &'v mut dyn Executor,
}

/// The edges of the focus that a case takes in each version.
pub type Sites = [BTreeSet<SiteId>; 2];

/// A case whose last step ends otherwise in the two versions, in every run.
pub struct Difference {
    pub case: Case,
    pub before: String,
    pub after: String,
    pub severity: Severity,
    pub sites: Sites,
}

/// What a suspect is kept for: its clue, and a hash of an edge that it takes or of its service.
type Key = (Clue, u64);

pub struct Differ<'d> {
    internals: Internals,
    /// The ids of the functions that have changed.
    focus: &'d BTreeSet<String>,
    /// A change may also be outside them.
    is_anywhere: bool,
    seen: HashSet<u64>,
    stuck: HashMap<String, usize>,
    /// The smallest case for each key, with its size.
    suspects: BTreeMap<Key, (usize, Case)>,
    /// The keys that have led to a difference.
    settled: BTreeSet<Key>,
    /// What all the cases take that run on both versions.
    pub reached: Sites,
    /// How many of those entered the focus.
    pub compared: usize,
    /// The services of those.
    pub entering: BTreeSet<String>,
    pub differences: Vec<Difference>,
}

/// A run of each case. Once one is stuck, those after it that are of its service get none.
fn quick_runs(runner: &mut dyn Runner, cases: &[&Case]) -> Result<Vec<Run>> {
    if let Some(runs) = runner.run_together(cases, Request::Compare)? {
        return Ok(runs);
    }
    let mut stuck = Vec::new();
    let one = |case: &&Case| {
        if stuck.contains(&case.service) {
            return Ok(Fault::Misfit.into());
        }
        let run = runner.run(case, Request::Compare)?;
        stuck.extend(is_stuck(&run).then(|| case.service.clone()));
        Ok(run)
    };
    cases.iter().map(one).collect()
}

impl<'d> Differ<'d> {
    pub fn new(
        subjects: [&Subject; 2],
        focus: &'d BTreeSet<String>,
        is_anywhere: bool,
    ) -> Differ<'d> {
        Differ {
            internals: Internals::of_both(subjects),
            focus,
            is_anywhere,
            seen: HashSet::new(),
            stuck: HashMap::new(),
            suspects: BTreeMap::new(),
            settled: BTreeSet::new(),
            reached: Sites::default(),
            compared: 0,
            entering: BTreeSet::new(),
            differences: Vec::new(),
        }
    }

    /// One run of each case, with the edges of the focus that it takes.
    fn glance(
        &self,
        version: &mut Version,
        cases: &[&Case],
    ) -> Result<Vec<(Run, BTreeSet<SiteId>)>> {
        let batches = side_by_side(version.executor, cases.chunks(AT_ONCE), |runner, cases| {
            let runs = quick_runs(runner, cases)?;
            let with_sites = |mut run: Run| {
                let is_in_focus = |site: &SiteId| {
                    runner
                        .function_at(*site)
                        .is_some_and(|id| self.focus.contains(id))
                };
                let sites = run.sites().filter(is_in_focus).collect();
                run.steps.iter_mut().for_each(|seen| seen.hits = Vec::new());
                (run, sites)
            };
            Ok(Vec::from_iter(runs.into_iter().map(with_sites)))
        })?;
        Ok(batches.into_iter().flatten().collect())
    }

    /// The edges of the focus that each case takes. The executors must be prepared for them.
    pub fn sites(&mut self, [old, new]: &mut [Version; 2], cases: &[&Case]) -> Result<Vec<Sites>> {
        let both = self
            .glance(old, cases)?
            .into_iter()
            .zip(self.glance(new, cases)?);
        Ok(both.map(|((_, old), (_, new))| [old, new]).collect())
    }

    /// Runs the cases on both versions, and keeps the smallest that seem to differ.
    pub fn sift(&mut self, versions: &mut [Version; 2], cases: &[Case]) -> Result<()> {
        let judge = Judge::new(versions[NEW].subject);
        let watched = parallel::map(cases.chunks(LARGEST_WAVE / 8), |cases| {
            Vec::from_iter(
                cases
                    .iter()
                    .map(|case| (case.fingerprint(), leaves::size(case), judge.watched(case))),
            )
        });
        let mut all = Vec::from_iter(
            watched
                .into_iter()
                .flatten()
                .filter(|(fingerprint, ..)| self.seen.insert(*fingerprint)),
        );
        // Cases beside the crate and inside it run in different programs.
        all.sort_by_key(|(.., case)| case.scope.is_some());
        for version in versions.iter_mut() {
            version
                .executor
                .prepare(&mut all.iter().map(|(.., case)| case))?;
        }
        for wave in mutation::waves(all.len().div_ceil(AT_ONCE), LARGEST_WAVE / AT_ONCE) {
            let wave = all[wave.start * AT_ONCE..all.len().min(wave.end * AT_ONCE)].iter();
            let wave = Vec::from_iter(
                wave.filter(|(.., case)| self.stuck.get(&case.service) < Some(&MOST_STUCK)),
            );
            let cases = Vec::from_iter(wave.iter().map(|(.., case)| case));
            let olds = self.glance(&mut versions[OLD], &cases)?;
            let news = self.glance(&mut versions[NEW], &cases)?;
            for ((_, size, case), (old, old_sites), (new, new_sites)) in
                itertools::izip!(wave, olds, news)
            {
                self.weigh((*size, case), [&old, &new], [old_sites, new_sites]);
            }
        }
        Ok(())
    }

    fn weigh(&mut self, (size, case): (usize, &Case), runs: [&Run; 2], sites: Sites) {
        if runs.into_iter().any(is_stuck) {
            *self.stuck.entry(case.service.clone()).or_default() += 1;
        }
        let enters = self.is_anywhere || sites.iter().any(|it| !it.is_empty());
        let (clue, _) = contrast(&self.internals, case, runs);
        // What a type derives takes no edge of a function.
        if !runs.into_iter().all(is_comparable) || !(enters || matches!(clue, Clue::Plain(_))) {
            return;
        }
        self.compared += 1;
        if !self.entering.contains(&case.service) {
            self.entering.insert(case.service.clone());
        }
        let edges = sites
            .iter()
            .enumerate()
            .flat_map(|(side, sites)| sites.iter().map(move |site| hash((side, site))));
        for key in edges.chain([hash(&case.service)]).map(|key| (clue, key)) {
            if !self.settled.contains(&key)
                && self
                    .suspects
                    .get(&key)
                    .is_none_or(|(least, _)| size < *least)
            {
                self.suspects.insert(key, (size, case.clone()));
            }
        }
        std::iter::zip(&mut self.reached, sites).for_each(|(reached, sites)| reached.extend(sites));
    }

    /// Takes out the suspects with these clues, and returns the likeliest with their keys. The services take turns.
    fn take_suspects(&mut self, is_wanted: impl Fn(Clue) -> bool) -> Vec<(Case, Vec<Key>)> {
        let (taken, left): (BTreeMap<_, _>, _) = std::mem::take(&mut self.suspects)
            .into_iter()
            .partition(|((clue, _), _)| is_wanted(*clue));
        self.suspects = left;
        let mut by_case: BTreeMap<(Clue, usize, u64), (Case, Vec<Key>)> = BTreeMap::new();
        for (key, (size, case)) in taken {
            by_case
                .entry((key.0, size, case.fingerprint()))
                .or_insert((case, Vec::new()))
                .1
                .push(key);
        }
        let mut turns: HashMap<(Clue, String), usize> = HashMap::new();
        let ranked = by_case.into_iter().filter_map(|((clue, ..), suspect)| {
            let turn = turns.entry((clue, suspect.0.service.clone())).or_default();
            *turn += 1;
            (*turn <= MOST_OF_SERVICE).then_some(((clue == Clue::None, *turn), suspect))
        });
        ranked
            .sorted_by_key(|(rank, _)| *rank)
            .take(MOST_SUSPECTS)
            .map(|(_, suspect)| suspect)
            .collect()
    }
}
