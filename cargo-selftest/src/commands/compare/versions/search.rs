//! Searches one crate for differences, in stages that cost ever more. It stops once each edit has a difference of its own.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use itertools::Itertools;
use selftest_base::criteria::Criteria;
use selftest_base::exit::Result;
use selftest_base::{files, parallel};
use selftest_cases::case::Case;
use selftest_cases::executor::{Executor, SiteId};
use selftest_cases::history::edits::{Edit, Grain, NEW, OLD};
use selftest_source::index::Survey;
use selftest_symbolic::{PathSolver, Request, differing};
use selftest_synthesis::differ::{Differ, Severity, Sites, Version};
use selftest_synthesis::rebuild::Candidate;
use selftest_synthesis::search::hunt::Hunt;
use selftest_synthesis::search::{Budget, Search};
use selftest_synthesis::select::{Pool, Scorer};
use selftest_synthesis::values::dictionary::Dictionary;
use selftest_workflow::project::{Prover, Replay};
use selftest_workflow::recorder::Recorder;

use super::changes::{Changes, Lines};
use super::focus::Side;
use super::groups;

/// The steps of one search and of one hunt.
const SEARCH_STEPS: usize = 60_000;
const HUNT_STEPS: usize = 60_000;
/// A search has so many more for each service.
const STEPS_PER_SERVICE: usize = 300;
const MOST_RETRIES: usize = 4;
/// The solver is asked about so many services, with so many steps for each.
const MOST_SOLVED: usize = 12;
const SOLVER_STEPS: usize = 60_000;

type Stage<'s, S> = &'s dyn Fn(&mut S) -> Result<()>;

/// The services that get the later rounds of a search.
#[derive(Clone, Copy, PartialEq)]
enum Spread {
    /// Those that have been seen to enter a changed function.
    Entering,
    /// A service that enters none may still be the only one to show what such a function has done.
    All,
}

pub struct Searcher<'s, 'o, 'n> {
    pub provers: (&'s mut Prover<'o>, &'s mut Prover<'n>),
    /// The crate's position in each version.
    pub positions: [usize; 2],
    pub sides: [Side<'s>; 2],
    pub changes: &'s Changes,
    pub survey: &'s Survey,
    pub focus: &'s BTreeSet<String>,
    /// The edits that are to be reached. The others are in code that only one version has.
    pub due: &'s BTreeSet<usize>,
    pub differ: Differ<'s>,
    /// The best cases so far, which later stages build on.
    pub known: Vec<Candidate>,
    /// Those that came from a recording.
    pub recorded: Vec<Case>,
    pub seed: u64,
    /// The lines of each block of the focus.
    pub blocks: [HashMap<SiteId, (PathBuf, Vec<usize>)>; 2],
}

impl<'s> Searcher<'s, '_, '_> {
    pub fn with_versions<T>(
        &mut self,
        work: impl FnOnce(&mut Differ<'s>, &mut [Version; 2]) -> Result<T>,
    ) -> Result<T> {
        let old = Version {
            subject: self.sides[OLD].subject,
            executor: &mut self.provers.0.probes[self.positions[OLD]],
        };
        let new = Version {
            subject: self.sides[NEW].subject,
            executor: &mut self.provers.1.probes[self.positions[NEW]],
        };
        let result = work(&mut self.differ, &mut [old, new])?;
        // Each build has the instances of generic functions that its cases need.
        for side in [OLD, NEW] {
            let (functions, focus) = (&self.sides[side].subject.index.functions, self.focus);
            let is_wanted = &|at: usize| focus.contains(&functions[at].id);
            let blocks = match side {
                OLD => self.provers.0.probes[self.positions[OLD]].blocks_of(is_wanted),
                _ => self.provers.1.probes[self.positions[NEW]].blocks_of(is_wanted),
            };
            let file_of = |at: usize| self.sides[side].file_of(&functions[at]);
            self.blocks[side].extend(
                blocks
                    .into_iter()
                    .map(|it| (it.site, (file_of(it.function), it.lines))),
            );
        }
        Ok(result)
    }

    fn executor(&mut self, side: usize) -> &mut dyn Executor {
        match side {
            OLD => &mut self.provers.0.probes[self.positions[OLD]],
            _ => &mut self.provers.1.probes[self.positions[NEW]],
        }
    }

    /// The edits that a case with these edges gets to.
    pub fn edits_of<'a>(&self, all: impl IntoIterator<Item = &'a Sites>) -> Vec<BTreeSet<usize>> {
        let lines = |blocks: &mut dyn Iterator<Item = &(PathBuf, Vec<usize>)>| {
            blocks
                .flat_map(|(file, lines)| lines.iter().map(|line| (file.clone(), *line)))
                .collect()
        };
        let measured: Lines = self
            .blocks
            .each_ref()
            .map(|blocks| lines(&mut blocks.values()));
        let ran = |sites: &Sites| {
            [OLD, NEW].map(|side| {
                lines(
                    &mut sites[side]
                        .iter()
                        .filter_map(|site| self.blocks[side].get(site)),
                )
            })
        };
        all.into_iter()
            .map(|sites| self.changes.on_the_way(&ran(sites), &measured))
            .collect()
    }

    /// The edits that each difference gets to.
    pub fn causes(&self) -> Vec<BTreeSet<usize>> {
        // A result is printed while no edge is counted.
        let prints = |edit: &Edit| {
            let functions = self.sides[NEW].functions_in(&edit.around[NEW]);
            functions.iter().any(|it| it.trait_name() == Some("Debug"))
        };
        let mut all = self.edits_of(self.differ.differences.iter().map(|it| &it.sites));
        for edits in all.iter_mut().filter(|it| it.is_empty()) {
            edits.extend(self.changes.edits.iter().positions(prints));
        }
        all
    }

    pub fn reached(&self) -> BTreeSet<usize> {
        self.edits_of([&self.differ.reached]).remove(0)
    }

    fn is_done(&self) -> bool {
        let all = self.causes().into_iter().zip(&self.differ.differences);
        let causes = Vec::from_iter(
            all.filter(|(_, it)| it.severity != Severity::Rounds)
                .map(|(edits, _)| edits),
        );
        let explained = groups::explained(self.changes, &causes);
        !causes.is_empty()
            && !self.due.is_empty()
            && self.due.is_subset(&explained)
            && !self.changes.are_anywhere()
    }

    fn compare(&mut self, cases: &[Case]) -> Result<()> {
        let reporter = self.provers.1.project.cargo.reporter;
        reporter.progress("Comparing", None, |_| {
            self.with_versions(|differ, versions| {
                differ
                    .sift(versions, cases)
                    .and_then(|()| differ.confirm(versions))
            })
        })
    }

    /// `wanted` are the services to call. With `time`, it goes on for that long whatever it has found.
    pub fn run(
        &mut self,
        wanted: &BTreeSet<String>,
        selected: &BTreeSet<String>,
        time: Option<Duration>,
    ) -> Result<()> {
        let deadline = time.map(|time| Instant::now() + time);
        let mut dictionary = Dictionary::default();
        for file in self.sides.iter().flat_map(|side| &side.subject.index.files) {
            dictionary.read(file, &files::read(file)?);
        }
        // The package's tests tell what its input looks like.
        let package = self.provers.1.project.cargo.original().package;
        for target in package
            .targets
            .iter()
            .filter(|it| it.is_test() && it.name != "selftest")
        {
            dictionary.read(
                target.src_path.as_ref(),
                &files::read(target.src_path.as_ref()).unwrap_or_default(),
            );
        }
        if self.changes.are_anywhere() {
            dictionary.add_odd_characters();
        }
        let dictionary = &dictionary;
        self.search(NEW, wanted, Spread::Entering, dictionary)?;
        let stages: [Stage<Self>; 9] = [
            &|this| this.solve(),
            &|this| this.search(OLD, wanted, Spread::Entering, dictionary),
            &|this| this.look_closer(),
            &|this| this.widen(wanted, selected, dictionary),
            &|this| this.insist(wanted, dictionary),
            &|this| this.search(OLD, wanted, Spread::All, dictionary),
            &|this| this.hunt(OLD, dictionary),
            &|this| this.hunt(NEW, dictionary),
            &|this| this.look_closer(),
        ];
        for stage in stages {
            if !self.is_done() || deadline.is_some() {
                stage(self)?;
            }
        }
        for side in [NEW, OLD]
            .into_iter()
            .cycle()
            .take_while(|_| deadline.is_some_and(|it| Instant::now() < it))
        {
            self.search(side, selected, Spread::Entering, dictionary)?;
            self.hunt(side, dictionary)?;
            self.look_closer()?;
        }
        Ok(())
    }

    fn next_seed(&mut self) -> u64 {
        self.seed = self.seed.wrapping_add(1);
        self.seed
    }

    /// Is guided by the edges of one version, and compares each case that it tries.
    fn search(
        &mut self,
        side: usize,
        wanted: &BTreeSet<String>,
        spread: Spread,
        dictionary: &Dictionary,
    ) -> Result<()> {
        let (subject, survey, seed, known) = (
            self.sides[side].subject,
            self.survey,
            self.next_seed(),
            std::mem::take(&mut self.known),
        );
        let (reporter, anywhere) = (self.provers.1.project.cargo.reporter, BTreeSet::new());
        let focus = if self.changes.are_anywhere() || spread == Spread::All {
            &anywhere
        } else {
            self.focus
        };
        let models = &mut selftest_models::learn::Models::new(
            subject,
            &survey.policy.literals,
            std::iter::empty(),
        );
        let scorer = Scorer {
            executor: self.executor(side),
            models,
            counts_branches: true,
            judge: None,
        };
        let budget = Budget {
            steps: SEARCH_STEPS + STEPS_PER_SERVICE * wanted.len(),
            deadline: None,
            solver: Some(&PathSolver),
            awaits_panic_in: None,
        };
        let search = Search::new(
            subject,
            scorer,
            dictionary,
            &Vec::from_iter(&known),
            seed,
            &|it| wanted.contains(&it.id),
        );
        let found = reporter.progress("Exploring", None, |_| {
            search.focused_on(focus).run(budget, &|_| {})
        })?;
        let all = found.candidates.into_iter().chain(known);
        self.known = all.unique_by(|it| it.case.fingerprint()).collect();
        self.compare(&found.tried)
    }

    fn solve(&mut self) -> Result<()> {
        let (subjects, reporter) = (
            self.sides.map(|side| side.subject),
            self.provers.1.project.cargo.reporter,
        );
        let entering = self
            .differ
            .entering
            .iter()
            .sorted_by_key(|service| !self.focus.contains(*service));
        let request = &Request {
            steps: SOLVER_STEPS,
            seed: self.seed,
            keeps_every_way: true,
            ..Request::default()
        };
        let cases = reporter.progress("Solving", None, |_| {
            parallel::map(entering.take(MOST_SOLVED), |service| {
                differing::cases(subjects, service, request)
            })
        });
        self.compare(&cases.concat())
    }

    fn look_closer(&mut self) -> Result<()> {
        let reporter = self.provers.1.project.cargo.reporter;
        reporter.progress("Observing", None, |_| {
            self.with_versions(|differ, versions| differ.look_closer(versions))
        })
    }

    /// For an edit that no case has reached: the other services, and then the calls of the package's own tests.
    fn widen(
        &mut self,
        wanted: &BTreeSet<String>,
        selected: &BTreeSet<String>,
        dictionary: &Dictionary,
    ) -> Result<()> {
        if self.due.is_subset(&self.reached()) && !self.changes.are_anywhere() {
            return Ok(());
        }
        let (prover, position, survey) = (&mut *self.provers.1, self.positions[NEW], self.survey);
        let (project, mut pool) = (prover.project, Pool::default());
        let recorder = Recorder::new(project.cargo.workspace, survey, String::new())?;
        // A test that does not build or pass is no reason to stop a comparison.
        if let Ok(recordings) = recorder.available(std::slice::from_ref(project)) {
            let (models, criteria) = (
                &mut project.crates[position].models(survey, &[]),
                &Criteria::chosen(&[], &[]),
            );
            Replay {
                prover,
                position,
                survey,
                models,
                criteria,
            }
            .screen(
                &Vec::from_iter(&recordings),
                &|id| selected.contains(id),
                &mut pool,
            )?;
        }
        let recorded = Vec::from_iter(pool.best().iter().map(|it| it.candidate.clone()));
        if recorded.is_empty() && wanted == selected {
            return Ok(());
        }
        let cases = Vec::from_iter(recorded.iter().map(|it| it.case.clone()));
        self.compare(&cases)?;
        self.recorded.extend(cases);
        self.known.extend(recorded);
        self.search(NEW, selected, Spread::Entering, dictionary)
    }

    /// An edit that is not reached leaves the question open, so it is worth more searches. Each builds on the last.
    fn insist(&mut self, wanted: &BTreeSet<String>, dictionary: &Dictionary) -> Result<()> {
        for side in [OLD, NEW].into_iter().cycle().take(MOST_RETRIES) {
            if !self.due.is_subset(&self.reached()) {
                self.search(side, wanted, Spread::Entering, dictionary)?;
            }
        }
        Ok(())
    }

    /// An input that shows a fault in a changed function is likely to show the change too.
    fn hunt(&mut self, side: usize, dictionary: &Dictionary) -> Result<()> {
        let (subject, reporter, seed) = (
            self.sides[side].subject,
            self.provers.1.project.cargo.reporter,
            self.next_seed(),
        );
        let edits = self
            .due
            .iter()
            .map(|at| &self.changes.edits[*at])
            .filter(|edit| edit.grain != Grain::Wide);
        let functions = self.sides[side].functions_in(
            &edits
                .flat_map(|edit| edit.around[side].clone())
                .collect_vec(),
        );
        let functions = BTreeSet::from_iter(functions.iter().map(|it| subject.by_id[&it.id]));
        if functions.is_empty() || self.differ.compared == 0 {
            return Ok(());
        }
        match side {
            OLD => self.provers.0.probes[self.positions[OLD]].seeds_only = Some(functions),
            _ => self.provers.1.probes[self.positions[NEW]].seeds_only = Some(functions),
        }
        let mut known = self.known.clone();
        let executor = self.executor(side);
        executor.prepare(&mut known.iter().map(|it| &it.case))?;
        known.retain(|it| executor.compile_error(&it.case).is_none());
        executor.prepare_mutants()?;
        if known.is_empty() || executor.mutants().iter().all(|it| it.is_withdrawn) {
            return Ok(());
        }
        let budget = Budget {
            steps: HUNT_STEPS,
            deadline: None,
            solver: Some(&PathSolver),
            awaits_panic_in: None,
        };
        let hunt = Hunt::new(subject, executor, dictionary, known, seed).keeping_tried();
        let hunted = reporter.progress("Trying", None, |_| hunt.run(Some(budget), &|_| {}))?;
        self.known
            .extend(hunted.found.into_iter().map(|(candidate, _)| candidate));
        let sweeps = hunted.sweeps.into_iter().map(|(case, _)| case);
        self.compare(&hunted.tried.into_iter().chain(sweeps).collect_vec())
    }
}
