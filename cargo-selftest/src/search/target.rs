//! What a search knows of one service.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::corpus::Corpus;
use super::dictionary::Constants;
use super::panics::{self, Panic};
use super::{Found, leaves, seeds};
use crate::case::Case;
use crate::exit::Result;
use crate::index::Function;
use crate::probe::{Executor, Fault, Hit, Run};
use crate::rebuild::instance::Instance;
use crate::rebuild::{Candidate, MOST_SETUP_CALLS};
use crate::select::{Feature, Gauge};
use crate::subject::{Reject, Subject};

/// A service rests after this many steps without news, and as many again for each few things that it covers.
const PATIENCE: usize = 600;
const FEATURES_PER_PATIENCE: usize = 8;
/// A hang costs seconds and a crash a new process. After the first, only modest numbers are tried.
const MOST_TROUBLES: usize = 8;
const HANG_TROUBLES: usize = 4;
/// So many edges take about as long as a step.
const EDGES_PER_STEP: usize = 3_000;
/// A case that costs more steps would slow the suite down.
const HEAVIEST: usize = 100;
const FIXTURE_STEPS: usize = 20;
/// It takes a moment to be sure of, and then a new process.
const DEADLOCK_STEPS: usize = 1_600;
/// Influences take many runs to see, so only one case in so many is tried for them.
const INFLUENCE_SAMPLE: usize = 12;
const MOST_PANICS: usize = 3;

pub struct Target<'s> {
    function: &'s Function,
    pub instance: Rc<Instance>,
    pub constants: Constants,
    pub corpus: Corpus,
    /// Cases that failed before their target or in it, to start from while none has passed.
    pub hopefuls: Corpus,
    /// Cases that covered something new, whose comparisons are still to be looked at.
    pub newcomers: Vec<Case>,
    /// Cases that need the next build.
    pub waiting: Vec<Case>,
    new_shapes: usize,
    passed: usize,
    pub fruitless: usize,
    pub troubles: usize,
    /// Its contract or its own tests expect some panic.
    may_panic: bool,
    panics: BTreeMap<String, Panic>,
    reject: Option<Reject>,
}

impl<'s> Target<'s> {
    pub fn new(
        subject: &'s Subject,
        instance: Rc<Instance>,
        constants: Constants,
        recorded: &[&Candidate],
    ) -> Target<'s> {
        let function = &subject.index.functions[instance.function];
        let own = || {
            recorded
                .iter()
                .filter(|candidate| candidate.case.service == function.id)
        };
        let short = own()
            .map(|candidate| &candidate.case)
            .filter(|case| case.calls().count() <= MOST_SETUP_CALLS);
        let (mut waiting, mut reject) = (Vec::from_iter(short.cloned()), None);
        for seed in seeds::made_up(subject, &instance) {
            match seed {
                Ok(case) if waiting.contains(&case) => {}
                Ok(case) => waiting.push(case),
                Err(why) => reject = reject.or(Some(why)),
            }
        }
        Target {
            function,
            instance,
            constants,
            corpus: Corpus::default(),
            hopefuls: Corpus::default(),
            newcomers: Vec::new(),
            waiting,
            new_shapes: 0,
            passed: 0,
            fruitless: 0,
            troubles: 0,
            may_panic: panics::is_documented(function)
                || own().any(|candidate| candidate.may_panic),
            panics: BTreeMap::new(),
            reject,
        }
    }

    pub fn is_given_up(&self) -> bool {
        self.troubles
            >= if self.corpus.feature_count() == 0 {
                HANG_TROUBLES
            } else {
                MOST_TROUBLES
            }
    }

    pub fn has_panicked(&self) -> bool {
        !self.panics.is_empty()
    }

    pub fn is_lively(&self, is_tireless: bool) -> bool {
        let features = self.corpus.feature_count() + self.hopefuls.feature_count();
        let is_patient =
            is_tireless || self.fruitless < PATIENCE * (1 + features / FEATURES_PER_PATIENCE);
        features > 0 && is_patient && !self.is_given_up()
    }

    /// Returns the cases that waited.
    pub fn begin_round(&mut self) -> Vec<Case> {
        (self.new_shapes, self.fruitless) = (0, self.fruitless / 2);
        std::mem::take(&mut self.waiting)
    }

    pub fn postpone(&mut self, case: Case, shapes: usize, most_shapes: usize) {
        if self.new_shapes + shapes <= most_shapes {
            self.new_shapes += shapes;
            self.waiting.push(case);
        }
    }

    /// Takes in a run, and returns how many steps it counts for.
    pub fn weigh(
        &mut self,
        gauge: &mut Gauge,
        case: Case,
        run: Run,
        debug_asserters: &BTreeSet<&str>,
    ) -> Result<usize> {
        let hits = run.steps.iter().flat_map(|seen| &seen.hits);
        let edges: usize = hits
            .map(|hit| {
                if let Hit::Edge { count, .. } = hit {
                    *count as usize
                } else {
                    0
                }
            })
            .sum();
        let mut steps = case.steps.len()
            + edges / EDGES_PER_STEP
            + usize::from(case.on_tokio || case.is_integration()) * FIXTURE_STEPS;
        let delay = usize::from(matches!(run.fault, Some(Fault::Deadlocked))) * DEADLOCK_STEPS;
        self.fruitless += steps + delay / 8;
        self.troubles += match run.fault {
            Some(Fault::Hung) => HANG_TROUBLES,
            Some(Fault::Crashed | Fault::Attempt(_)) => 1,
            _ => usize::from(steps > HEAVIEST),
        };
        let mut message = panics::of_target(gauge.executor, &case, &run).map(str::to_owned);
        // It is then neither a finding nor a test.
        message.take_if(|message| {
            self.may_panic
                && (debug_asserters.contains(&*case.service)
                    || panics::needs_debug_build(gauge.executor, &run, message, debug_asserters))
        });
        match gauge.judge(&case, self.may_panic && message.is_some(), run) {
            Ok(_) if steps > HEAVIEST => {}
            Ok(mut features) => {
                features.extend(gauge.goals(&case)?.0);
                self.passed += 1;
                if self.passed.is_multiple_of(INFLUENCE_SAMPLE) {
                    let (influences, calls) = gauge.influences(&case)?;
                    features.extend(influences);
                    steps += calls;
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
                if matches!(
                    run.fault,
                    Some(Fault::Panicked { .. } | Fault::Blocked | Fault::Deadlocked)
                ) {
                    self.hopefuls
                        .offer(&case, &[Feature::Variety(case.steps.len() as u64)]);
                }
                message
                    .into_iter()
                    .for_each(|message| self.note_panic(&case, message));
            }
        }
        Ok(steps + delay)
    }

    fn note_panic(&mut self, case: &Case, message: String) {
        let kind = panics::kind(&message);
        let is_better = match self.panics.get(&kind) {
            Some(known) => leaves::size(case) < leaves::size(&known.case),
            None => self.panics.len() < MOST_PANICS,
        };
        if is_better {
            self.panics.insert(
                kind,
                Panic {
                    case: case.clone(),
                    message,
                },
            );
        }
    }

    pub fn conclude(self, executor: &mut dyn Executor, found: &mut Found) -> Result<()> {
        found
            .candidates
            .extend(self.corpus.cases().map(|case| Candidate {
                case: case.clone(),
                may_panic: self.may_panic,
                invented: true,
                is_shortlisted: true,
            }));
        let reject = self.reject.filter(|_| self.corpus.feature_count() == 0);
        found
            .rejects
            .extend(reject.map(|reject| (self.function.id.clone(), reject)));
        for panic in self.panics.into_values() {
            found.panics.extend(panic.confirmed(executor)?);
        }
        Ok(())
    }
}
