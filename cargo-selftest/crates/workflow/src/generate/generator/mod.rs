//! Adds to a crate's suite what the recordings cover and the suite does not.

mod adopt;
mod explore;
mod models;
mod panics;
mod screening;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use selftest_base::criteria::Criterion;
use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_cases::case::Case;
use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::{Reject, Subject};
use selftest_events::{Event, Reporter};
use selftest_models::learn::{MOST_GOALS, Models};
use selftest_source::index::Survey;
use selftest_synthesis::oracle::PrivateFields;
use selftest_synthesis::reduce::Known;
use selftest_synthesis::search::panics::Panic;
use selftest_synthesis::select::{Pick, Pool, Scored, Scorer, Selector};

use super::plan::Plan;
use super::second::Second;
use crate::archive::{self, Recording};
use crate::project::{Audit, Prover, Replay, Replayed};

/// How often another candidate is tried for what a refused one would have covered.
const RETRIES: usize = 4;
const MOST_PASSES: usize = 4;

/// What became of one crate's recordings.
#[derive(Default)]
pub struct Findings {
    pub replayed: Replayed,
    /// For each criterion, how much the replayed calls cover, and how much of that the suite does.
    pub coverage: BTreeMap<Criterion, (usize, usize)>,
    panics: Vec<Panic>,
    pub new_panics: usize,
}

/// What the crates of a package share.
#[derive(Clone, Copy)]
pub struct Inputs<'g> {
    pub plan: &'g Plan,
    pub survey: &'g Survey,
    pub known: &'g Known,
    pub recordings: &'g [&'g Recording],
    pub second: &'g Second<'g>,
}

/// Works on one crate.
pub struct Generator<'g, 'a> {
    prover: &'g mut Prover<'a>,
    audit: &'g mut Audit,
    inputs: Inputs<'g>,
    position: usize,
    subject: &'a Subject,
    /// The name of the crate's binary, or `None` for the library.
    binary: Option<&'a str>,
    reporter: &'a Reporter,
    models: Models<'g>,
    findings: Findings,
    /// The services that had tests before this run.
    tested: BTreeSet<String>,
    covered: Features,
    /// The fingerprints of the second recording's candidates, once they are needed.
    repeatable: Option<BTreeSet<u64>>,
}

impl<'g, 'a: 'g> Generator<'g, 'a> {
    /// Learns the crate's models.
    pub fn new(
        prover: &'g mut Prover<'a>,
        audit: &'g mut Audit,
        inputs: Inputs<'g>,
        position: usize,
    ) -> Result<Self> {
        let project = prover.project;
        let (found, reporter) = (&project.crates[position], project.cargo.reporter);
        let mut models = found.models(inputs.survey, &audit.models);
        reporter.progress("Learning", None, |_| {
            models.learn(
                &archive::passes(project.cargo, inputs.recordings),
                &audit.running(project, position),
            )?;
            models.set_goals(&inputs.plan.criteria);
            Ok(())
        })?;
        for service in models.services.values() {
            for &criterion in &service.goals.capped {
                reporter.emit(Event::Capped {
                    service: service.function.id.clone(),
                    criterion,
                    most: MOST_GOALS,
                });
            }
        }
        Ok(Generator {
            tested: audit
                .tested_services(found.binary())
                .into_iter()
                .map(str::to_owned)
                .collect(),
            prover,
            audit,
            inputs,
            position,
            subject: &found.subject,
            binary: found.binary(),
            reporter,
            models,
            findings: Findings::default(),
            covered: Features::new(),
            repeatable: None,
        })
    }

    /// Notes why a service has no test, in place of any earlier reason.
    fn reject(&mut self, service: String, reject: Reject) {
        self.findings.replayed.rejects.insert(service, reject);
    }

    fn replay(&mut self) -> Replay<'_, 'a, 'g> {
        Replay {
            prover: self.prover,
            position: self.position,
            survey: self.inputs.survey,
            models: &mut self.models,
            criteria: &self.inputs.plan.criteria,
        }
    }

    fn scorer(&mut self) -> Scorer<'_, 'g> {
        let plan = self.inputs.plan;
        Scorer {
            counts_influences: plan.explores && plan.criteria.has(Criterion::Branch),
            ..self.replay().into_scorer()
        }
    }

    /// Lets the package's suite grow to `limit` tests at most.
    pub fn grow(mut self, limit: usize) -> Result<Findings> {
        let mut pinned = self.clean_committed()?;
        self.weigh_committed(limit)?;
        let committed = self.audit.tests.len();
        pinned.extend(self.fixed_panics()?);
        let drafts = self.complete(pinned, PrivateFields::Allowed)?;
        self.adopt(drafts)?;
        let recorded = self.screen()?;
        let recorded = self.reduce_all(recorded)?;
        let plan = self.inputs.plan;
        let explored = match plan.budget_for(self.prover.project, self.position) {
            Some(budget) => self.explore(&recorded, budget)?,
            None => Vec::new(),
        };
        let best = [&recorded[..], &explored].concat();
        // The last pass is what a second `generate` would do, and adds nothing.
        for pass in 0..MOST_PASSES {
            let before = self.audit.tests.len();
            self.pass([&recorded, &explored], limit, pass == 0)?;
            if pass > 0 && self.audit.tests.len() == before {
                break;
            }
        }
        let reachable: Features = best
            .iter()
            .flat_map(|scored| &scored.features)
            .copied()
            .collect();
        self.warn_of_gaps(&reachable, limit);
        for feature in reachable {
            if let Some(criterion) = self.criterion_of(feature) {
                let (reachable, covered) = self.findings.coverage.entry(criterion).or_default();
                *reachable += 1;
                *covered += usize::from(self.covered.contains(&feature));
            }
        }
        self.commit_models(committed)?;
        self.stamp_models(committed);
        self.report_panics();
        Ok(self.findings)
    }

    /// Says why the suite is weaker than the calls that were tried.
    fn warn_of_gaps(&self, reachable: &Features, limit: usize) {
        let (plan, name) = (self.inputs.plan, &self.subject.index.crate_name);
        let has_edges = reachable
            .iter()
            .any(|feature| matches!(feature, Feature::Edge(_)));
        if plan.criteria.has(Criterion::Branch) && !reachable.is_empty() && !has_edges {
            self.reporter.warn(
                format!("no coverage of `{name}` could be measured, so its tests were not chosen by the branches that they take"),
                "look for flags or attributes that take its debug info away, or inline all of its functions",
            );
        }
        let left = reachable
            .difference(&self.covered)
            .filter(|feature| feature.is_required())
            .count();
        if self.audit.tests.len() >= limit && left > 0 {
            self.reporter.warn(
                format!("the limit of {} leaves {left} of the services, branches and goals of `{name}` without a test", plural(plan.most_tests, "test")),
                "raise `--max-tests` or the setting `max-tests`, or leave it out",
            );
        }
    }

    fn screen(&mut self) -> Result<Vec<Rc<Scored>>> {
        let Inputs {
            plan, recordings, ..
        } = self.inputs;
        // Some of those that are drawn will turn out to assert nothing.
        let lottery = plan
            .criteria
            .has(Criterion::Random)
            .then_some((self.prover.seed, plan.most_tests.saturating_mul(3)));
        let mut pool = Pool::new(lottery);
        self.findings.replayed = self.replay().screen(recordings, &|_| true, &mut pool)?;
        let Replayed {
            behaviours,
            recorded,
            ..
        } = &self.findings.replayed;
        if *behaviours > 0 {
            let calls = plural(*behaviours, "call");
            let services = plural(recorded.len(), "service");
            self.reporter.status(
                "Replayed",
                format!("{calls} to {services} of {}", self.subject.index.crate_name),
            );
        }
        let best = pool.best();
        let still_needed = needed_cases(best.iter(), self.audit);
        self.prover.probes[self.position].keep_only(&still_needed);
        Ok(best)
    }

    fn fingerprints_of_second(&mut self) -> Result<BTreeSet<u64>> {
        let (mut fingerprints, recordings) = (BTreeSet::new(), self.inputs.second.recordings()?);
        self.replay().rebuild(&recordings, &mut |_, candidates| {
            let mut services = BTreeSet::new();
            for candidate in candidates {
                fingerprints.insert(candidate.case.fingerprint());
                services.insert(candidate.case.service);
            }
            Ok(services)
        })?;
        Ok(fingerprints)
    }

    /// The criterion whose figures of coverage count this feature.
    fn criterion_of(&self, feature: Feature) -> Option<Criterion> {
        match feature {
            Feature::Edge(site) | Feature::Boundary(site, _) => self.prover.probes[self.position]
                .is_written(site)
                .then_some(Criterion::Branch),
            _ => Some(self.models.goal(feature)?.criterion),
        }
    }

    fn pass(&mut self, best: [&[Rc<Scored>]; 2], limit: usize, is_first: bool) -> Result<()> {
        let mut tried = BTreeSet::new();
        for retry in 0..RETRIES {
            let picks = self.select(best, &mut tried, limit, is_first && retry == 0)?;
            if picks.is_empty() {
                break;
            }
            let private_fields = if is_first {
                PrivateFields::Avoided
            } else {
                PrivateFields::Allowed
            };
            let mut drafts = self.complete(picks, private_fields)?;
            let is_explored =
                |pick: &Pick| best[1].iter().any(|one| one.fingerprint == pick.origin);
            drafts.retain(|draft| !(self.may_be_luck(&draft.pick) && is_explored(&draft.pick)));
            if self.repeatable.is_none() && drafts.iter().any(|draft| self.may_be_luck(&draft.pick))
            {
                self.repeatable = Some(self.fingerprints_of_second()?);
            }
            if let Some(repeatable) = &self.repeatable {
                drafts.retain(|draft| {
                    !self.may_be_luck(&draft.pick) || repeatable.contains(&draft.pick.origin)
                });
            }
            self.adopt(drafts)?;
        }
        Ok(())
    }

    /// Picks the next cases. Recorded ones come before those that the search made up.
    fn select(
        &mut self,
        [recorded, explored]: [&[Rc<Scored>]; 2],
        tried: &mut BTreeSet<u64>,
        limit: usize,
        with_variety: bool,
    ) -> Result<Vec<Pick>> {
        let (tested, reporter) = (self.tested.clone(), self.reporter);
        let is_random = self.inputs.plan.criteria.has(Criterion::Random);
        let mut selector = Selector {
            covered: self.covered.clone(),
            room: limit.saturating_sub(self.audit.tests.len()),
            is_explored: false,
            wants_variety: &|service| with_variety && !tested.contains(service),
            scorer: self.scorer(),
        };
        if is_random {
            return Ok(selector.draw(recorded, tried));
        }
        reporter.progress("Selecting", None, |_| {
            let mut picks = selector.select(recorded, tried)?;
            selector.room -= picks.len();
            selector.is_explored = true;
            picks.extend(selector.select(explored, tried)?);
            Ok(picks)
        })
    }

    /// Whether the pick gains only boundaries or goals, for a service that already has tests.
    /// A test with random data meets those now and then, and would add to the suite each time.
    /// So such a case must be in a second recording too.
    fn may_be_luck(&self, pick: &Pick) -> bool {
        self.tested.contains(&pick.candidate.case.service)
            && pick.gain.iter().all(|feature| {
                !matches!(
                    feature,
                    Feature::Edge(_) | Feature::Service(_) | Feature::Drawn
                )
            })
    }
}

/// The cases that the probe must still be able to run: the best candidates and the committed tests.
fn needed_cases<'c>(best: impl Iterator<Item = &'c Rc<Scored>>, audit: &'c Audit) -> Vec<&'c Case> {
    let candidates = best.map(|scored| &scored.candidate.case);
    let committed = audit.tests.iter().map(|test| &test.case);
    candidates.chain(committed).collect()
}
