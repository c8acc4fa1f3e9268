//! What a search knows of one service.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::explorer::Shared;
use fastrand::Rng;
use selftest_base::exit::Result;
use selftest_base::ty::Ty;
use selftest_cases::case::Case;
use selftest_cases::emit::instance::Instance;
use selftest_cases::executor::Runner;
use selftest_cases::executor::{Fault, Hit, Run};
use selftest_cases::feature::Feature;
use selftest_cases::subject::{Reject, Subject};
use selftest_source::index::Function;

use super::corpus::Corpus;
use super::panics::{self, Panics, Verdict};
use super::{Found, seeds, splice};
use crate::rebuild::{Candidate, MOST_SETUP_CALLS, waiting};
use crate::values::dictionary::Constants;
use crate::values::leaves;

/// A service is left alone after `MOST_FRUITLESS * (1 + features / FEATURES_PER_EXTENSION)` steps
/// that cover nothing new.
const MOST_FRUITLESS: usize = 600;
const FEATURES_PER_EXTENSION: usize = 8;
/// A hang costs seconds and a crash a new process. After the first, only modest numbers are tried.
const MOST_CRASHES: usize = 8;
const CRASHES_PER_HANG: usize = 4;
/// So many edges take about as long as a step.
const EDGES_PER_STEP: usize = 3_000;
/// A case that costs more steps would slow the suite down.
const HEAVIEST: usize = 100;
/// A larger case is built on only for a new edge, since all that is made from it is slow.
const LARGEST_FOR_VARIETY: usize = 200;
const FIXTURE_STEPS: usize = 20;
/// The steps charged for a deadlock, which takes a while to detect and then needs a new process.
const DEADLOCK_STEPS: usize = 1_600;
/// How many shapes one service may add in a round.
const SHAPES_PER_ROUND: usize = 6;
/// How many of its cases that wait for ever are tried again, with the target polled by hand.
const MOST_POLLED: usize = 3;

pub struct Target<'s> {
    subject: &'s Subject,
    function: &'s Function,
    pub instance: Instance,
    pub constants: Constants,
    /// Whether its cases are traced, to see which goals they meet.
    pub has_goals: bool,
    pub rng: Rng,
    /// How many steps and cases it has run.
    pub steps: usize,
    pub runs: usize,
    pub corpus: Corpus,
    /// Cases that failed before their target or in it, to start from while none has passed.
    pub hopefuls: Corpus,
    /// Cases that covered something new, whose comparisons are still to be looked at.
    pub newcomers: Vec<Case>,
    pub enters_focus: bool,
    pub tried: Vec<Case>,
    /// Cases that need the next build.
    pub waiting: Vec<Case>,
    /// Its recorded cases, and the fingerprints of those that other services have supplied.
    recorded: Vec<Case>,
    supplied: BTreeSet<u64>,
    has_run: bool,
    polled: usize,
    new_shapes: usize,
    pub fruitless: usize,
    pub crashes: usize,
    /// Its own tests expect some panic.
    is_panic_expected: bool,
    /// Some case of its corpus panics.
    may_panic: bool,
    panics: Panics,
    reject: Option<Reject>,
}

impl<'s> Target<'s> {
    pub fn new(
        subject: &'s Subject,
        instance: Rc<Instance>,
        constants: Constants,
        recorded: &[&Candidate],
        seed: u64,
    ) -> Target<'s> {
        let function = &subject.index.functions[instance.function];
        let own = || recorded.iter();
        let short = own()
            .map(|candidate| &candidate.case)
            .filter(|case| case.calls().count() <= MOST_SETUP_CALLS);
        let (mut waiting, mut reject) = (Vec::from_iter(short.cloned()), None);
        let passing = own().filter(|candidate| !candidate.may_panic);
        let recorded = Vec::from_iter(passing.map(|candidate| candidate.case.clone()));
        let others = instance.with_other_types(subject).into_iter().map(Rc::new);
        let others = others.flat_map(|other| seeds::made_up(subject, &other).into_iter().take(4));
        for seed in seeds::made_up(subject, &instance).into_iter().chain(others) {
            match seed {
                Ok(case) if waiting.contains(&case) => {}
                Ok(case) => waiting.push(case),
                Err(why) => reject = reject.or(Some(why)),
            }
        }
        let simplest = waiting.iter().min_by_key(|case| case.steps.len());
        let others = simplest.map(|case| splice::with_other_variants(subject, case));
        let overlapping = Vec::from_iter(waiting.iter().flat_map(waiting::overlapping));
        waiting.extend(others.into_iter().flatten().chain(overlapping));
        Target {
            subject,
            function,
            instance: Rc::unwrap_or_clone(instance),
            constants,
            has_goals: false,
            rng: Rng::with_seed(selftest_base::hash::hash((seed, &function.id))),
            steps: 0,
            runs: 0,
            corpus: Corpus::default(),
            hopefuls: Corpus::default(),
            newcomers: Vec::new(),
            enters_focus: false,
            tried: Vec::new(),
            waiting,
            recorded,
            supplied: BTreeSet::new(),
            has_run: false,
            polled: 0,
            new_shapes: 0,
            fruitless: 0,
            crashes: 0,
            is_panic_expected: own().any(|candidate| candidate.may_panic),
            may_panic: false,
            panics: Panics::default(),
            reject,
        }
    }

    pub fn is_given_up(&self) -> bool {
        self.crashes
            >= if self.corpus.feature_count() == 0 {
                CRASHES_PER_HANG
            } else {
                MOST_CRASHES
            }
    }

    /// The cases whose results another service may take.
    pub fn donors(&self) -> impl Iterator<Item = &Case> {
        self.recorded.iter().chain(self.corpus.cases())
    }

    /// Whether it has no case, or takes an object that is always empty when it is made up, as a view of another is.
    pub fn wants_supply(&self) -> bool {
        let is_view = |ty: &Ty| {
            let ty = ty.pointee();
            self.subject.index.type_def(ty).is_some()
                && (ty.may_borrow() || self.subject.implements(ty, "Iterator"))
        };
        let has_none =
            self.corpus.feature_count() == 0 && (self.waiting.is_empty() || self.has_run);
        let lacks_view = self.supplied.is_empty()
            && self.recorded.is_empty()
            && self.function.param_types().any(is_view);
        let is_bare = |case: &Case| {
            case.steps[..case.target()]
                .iter()
                .all(|step| step.literals().next().is_none())
        };
        let lacks_data =
            self.supplied.is_empty() && self.has_run && self.corpus.cases().all(is_bare);
        !self.is_given_up() && (has_none || lacks_view || lacks_data)
    }

    pub fn take_supply(&mut self, mut cases: Vec<Case>) {
        cases.retain(|case| self.supplied.insert(case.fingerprint()));
        self.waiting.extend(cases);
    }

    pub fn has_panicked(&self) -> bool {
        !self.panics.is_empty()
    }

    pub fn is_lively(&self, is_tireless: bool) -> bool {
        let features = self.corpus.feature_count() + self.hopefuls.feature_count();
        let is_patient = is_tireless
            || self.fruitless < MOST_FRUITLESS * (1 + features / FEATURES_PER_EXTENSION);
        features > 0 && is_patient && !self.is_given_up()
    }

    /// Returns the cases that waited.
    pub fn begin_round(&mut self) -> Vec<Case> {
        (self.new_shapes, self.fruitless) = (0, self.fruitless / 2);
        self.has_run = true;
        std::mem::take(&mut self.waiting)
    }

    pub fn postpone(&mut self, case: Case, shapes: usize) {
        if self.new_shapes + shapes <= SHAPES_PER_ROUND {
            self.new_shapes += shapes;
            self.waiting.push(case);
        }
    }

    /// Takes in a run.
    pub fn weigh(
        &mut self,
        shared: &Shared,
        runner: &mut dyn Runner,
        case: Case,
        run: Run,
    ) -> Result<()> {
        let hits = run.steps.iter().flat_map(|seen| &seen.hits);
        let edges: usize = hits
            .map(|hit| match hit {
                Hit::Edge { count, .. } => *count as usize,
                Hit::Comparison { .. } => 0,
            })
            .sum();
        let steps = case.steps.len()
            + edges / EDGES_PER_STEP
            + usize::from(case.on_tokio || case.is_integration()) * FIXTURE_STEPS;
        let delay = usize::from(matches!(run.fault, Some(Fault::Deadlocked))) * DEADLOCK_STEPS;
        self.fruitless += steps + delay / 8;
        self.crashes += match run.fault {
            Some(Fault::Hung) => CRASHES_PER_HANG,
            Some(Fault::Crashed | Fault::Attempt(_)) => 1,
            _ => usize::from(steps > HEAVIEST),
        };
        let panic = panics::of_target(self.subject, &case, &run, self.is_panic_expected);
        let is_intended = matches!(panic, Some((_, Verdict::Intended)));
        self.may_panic |= is_intended;
        match crate::select::scorer::judge(shared.counts_branches, &case, is_intended, run) {
            Ok(_) if steps > HEAVIEST => {}
            Ok(mut features) => {
                if leaves::size(&case) > LARGEST_FOR_VARIETY {
                    features.retain(|feature| {
                        matches!(feature, Feature::Service(_) | Feature::Edge(_))
                    });
                }
                if self.has_goals {
                    features.extend(shared.goals(runner, &case)?);
                }
                if self.corpus.offer(&case, &features) {
                    self.fruitless = 0;
                    self.newcomers.push(case);
                }
            }
            Err(run) => {
                if self.reject.is_none() {
                    self.reject = run.reject(&case);
                }
                if matches!(run.fault, Some(Fault::Blocked))
                    && run.steps.len() == case.target()
                    && self.polled < MOST_POLLED
                {
                    self.polled += 1;
                    self.waiting.extend(waiting::polled(&case));
                }
                if matches!(
                    run.fault,
                    Some(Fault::Panicked { .. } | Fault::Blocked | Fault::Deadlocked)
                ) {
                    self.hopefuls
                        .offer(&case, &[Feature::Variety(case.steps.len() as u64)]);
                }
                if let Some((panic, Verdict::Finding)) = panic {
                    self.panics.note(panic);
                }
            }
        }
        (self.steps, self.runs) = (self.steps + steps + delay, self.runs + 1);
        Ok(())
    }

    pub fn conclude(self, runner: &mut dyn Runner) -> Result<Found> {
        let candidate = |case: &Case| Candidate {
            is_shortlisted: true,
            ..Candidate::made_up(case.clone(), self.may_panic)
        };
        let reject = self
            .reject
            .clone()
            .filter(|_| self.corpus.feature_count() == 0);
        Ok(Found {
            candidates: self.corpus.cases().map(candidate).collect(),
            rejects: reject
                .map(|reject| (self.function.id.clone(), reject))
                .into_iter()
                .collect(),
            panics: self.panics.confirmed(self.subject, runner)?,
            runs: self.runs,
            tried: self.tried,
        })
    }
}
