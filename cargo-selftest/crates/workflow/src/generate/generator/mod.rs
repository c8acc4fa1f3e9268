//! Adds to a crate's suite what the recordings cover and the suite does not.

mod adopt;
mod changed;
mod explore;
mod models;
mod mutants;
mod panics;
mod screening;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use selftest_base::criteria::Criterion;
use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_cases::case::Case;
use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::{Reject, Subject};
use selftest_events::{Event, Reporter, Survivor};
use selftest_models::learn::{MOST_GOALS, Models};
use selftest_source::index::Function;
use selftest_source::index::Survey;
use selftest_source::mutants::MutantId;
use selftest_synthesis::mutation::Judge;
use selftest_synthesis::reduce::{self, Known};
use selftest_synthesis::search::panics::Panic;
use selftest_synthesis::select::Draft;
use selftest_synthesis::select::{Pick, Pool, Scored, Scorer, Selector};

pub use self::mutants::Faults;
use super::plan::Plan;
use super::second::Second;
use crate::archive::{self, Recording};
use crate::project::{Audit, Prover, Replay, Replayed};

/// How often another candidate is tried for what a refused one would have covered.
const RETRIES: usize = 4;
const MOST_PASSES: usize = 4;
/// How many cases of one pass may be picked for a mutant that their assertions then miss.
const MOST_MISSES: usize = 2;
/// About so many recorded calls are tried on the mutants, beside those that cover most.
const SPARES: usize = 2_500;

/// What became of one crate's recordings.
#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Findings {
    pub replayed: Replayed,
    /// For each criterion, how much the replayed calls cover, and how much of that the suite does.
    pub coverage: BTreeMap<Criterion, (usize, usize)>,
    #[serde(skip)]
    pub faults: Faults,
    pub scenarios: super::scenarios::Summary,
    /// The handlers that get no new test of their own.
    pub left_to_scenarios: BTreeSet<String>,
    #[serde(skip)]
    pub panics: Vec<Panic>,
    pub panics_reported: Vec<panics::Reported>,
    pub new_panics: usize,
}

/// What the crates of a package share.
#[derive(Clone, Copy)]
pub struct Inputs<'g> {
    pub plan: &'g Plan,
    pub survey: &'g Survey,
    pub known: &'g Known,
    pub recordings: &'g [&'g Recording],
    pub traces: &'g [selftest_scenarios::trace::Trace],
    pub second: &'g Second<'g>,
    /// What the last run left, if it was one like this.
    pub survivors: &'g [Survivor],
    /// Scenarios test the handlers, through their routes and middleware.
    pub leaves_handlers: bool,
    /// What has changed, if nothing else is to be searched.
    pub scope: Option<&'g super::scope::Scope>,
}

impl Inputs<'_> {
    pub fn wants(&self, service: &Function) -> bool {
        !(self.leaves_handlers && service.is_handler())
    }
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
    judge: Option<Judge<'a>>,
    /// The committed cases that enter a function of the scope.
    affected: Vec<Case>,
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
            judge: None,
            affected: Vec::new(),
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
        Scorer {
            executor: &mut self.prover.probes[self.position],
            models: &mut self.models,
            counts_branches: self.inputs.plan.criteria.are_of_code(),
            judge: self.judge.as_ref(),
        }
    }

    /// Lets the package's suite grow to `limit` tests at most.
    pub fn grow(mut self, limit: usize) -> Result<Findings> {
        self.announce_fixtures()?;
        let mut pinned = self.clean_committed()?;
        self.weigh_committed(limit)?;
        let committed = self.audit.tests.len();
        pinned.extend(self.fixed_panics()?);
        let drafts = self.complete(pinned)?;
        self.adopt(drafts)?;
        let [recorded, spares] = match self.inputs.scope {
            Some(_) => [self.affected_candidates()?, Vec::new()],
            None => self.screen()?,
        };
        let recorded = self.reduce_all(recorded)?;
        let plan = self.inputs.plan;
        let explored = match plan.budget_for(self.prover.project, self.position) {
            Some(budget) => self.explore(&recorded, &spares, self.narrowed(budget))?,
            None => Vec::new(),
        };
        let [recorded, explored] = match plan.criteria.has(Criterion::Fault) {
            true => self.hunt([recorded, explored], spares, limit)?,
            false => [recorded, explored],
        };
        let best = [&recorded[..], &explored].concat();
        // The last pass is what a second `generate` would do, and adds nothing.
        for _ in 0..MOST_PASSES {
            let before = self.audit.tests.len();
            self.pass([&recorded, &explored], limit)?;
            if self.audit.tests.len() == before {
                break;
            }
        }
        if plan.explores {
            self.cover_unseen(&best, limit)?;
        }
        let reachable: Features = best
            .iter()
            .flat_map(|scored| &scored.features)
            .copied()
            .filter(|feature| plan.wants(*feature))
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

    /// A fixture on a server leaves there what it does not remove.
    fn announce_fixtures(&self) -> Result<()> {
        let servers = itertools::join(self.prover.project.settings()?.disposable.servers, ", ");
        let fixtures = self
            .subject
            .index
            .functions
            .iter()
            .filter(|it| it.options.is_disposable);
        let fixtures = itertools::join(fixtures.map(|it| format!("`{}`", it.id)), ", ");
        if !servers.is_empty() && !fixtures.is_empty() {
            self.reporter.note(format!("each call that is tried runs {fixtures} on {servers}, which may be thousands of times; `selftest::tear_down` removes what a run has made, and `--no-explore` makes far fewer"));
        }
        Ok(())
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
        let left = reachable.difference(&self.covered).count();
        if self.audit.tests.len() >= limit && left > 0 {
            self.reporter.warn(
                format!("the limit of {} leaves {left} of the services, faults, branches and goals of `{name}` without a test", plural(plan.most_tests, "test")),
                "raise `--max-tests` or the setting `max-tests`, or leave it out",
            );
        }
    }

    /// The recorded calls that cover most, and a sample of the others.
    fn screen(&mut self) -> Result<[Vec<Rc<Scored>>; 2]> {
        let Inputs {
            plan, recordings, ..
        } = self.inputs;
        // Some of those that are drawn will turn out to assert nothing.
        let lottery = plan
            .criteria
            .has(Criterion::Random)
            .then_some((self.prover.seed, plan.most_tests.saturating_mul(3)));
        let mut pool = Pool::new(lottery);
        if plan.criteria.has(Criterion::Fault) {
            pool.spares_wanted = (SPARES / self.subject.services().count()).clamp(4, 60);
        }
        let (inputs, subject) = (self.inputs, self.subject);
        let is_wanted = |id: &str| subject.function(id).is_some_and(|it| inputs.wants(it));
        self.findings.replayed = self.replay().screen(recordings, &is_wanted, &mut pool)?;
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
        let chosen = BTreeSet::from_iter(best.iter().map(|scored| scored.fingerprint));
        let is_spare = |scored: &&Rc<Scored>| {
            !chosen.contains(&scored.fingerprint)
                && reduce::foreign_words(&scored.candidate.case, self.inputs.known).is_empty()
        };
        let mut spares = Vec::from_iter(pool.spares().filter(is_spare).cloned());
        spares.sort_by_key(|scored| scored.fingerprint);
        spares.dedup_by_key(|scored| scored.fingerprint);
        let still_needed = needed_cases(best.iter().chain(&spares), self.audit);
        self.prover.probes[self.position].keep_only(&still_needed);
        Ok([best, spares])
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

    /// A proof builds the whole suite, so the drafts of all the retries share one.
    fn pass(&mut self, best: [&[Rc<Scored>]; 2], limit: usize) -> Result<()> {
        let (mut tried, mut misses) = (BTreeSet::new(), BTreeMap::new());
        for _ in 0..RETRIES {
            let (proved, mut drafts) = (self.covered.clone(), Vec::new());
            for _ in 0..RETRIES {
                let picks = self.select(best, &mut tried, limit - drafts.len(), &misses)?;
                if picks.is_empty() {
                    break;
                }
                for mutant in picks
                    .iter()
                    .flat_map(|pick| &pick.gain)
                    .filter_map(|it| it.mutant())
                {
                    *misses.entry(mutant).or_default() += 1;
                }
                let new = self.complete(picks)?;
                let new = self.without_luck(new, best[1])?;
                self.covered
                    .extend(new.iter().flat_map(|draft| &draft.features));
                drafts.extend(new);
            }
            self.covered = proved;
            let hoped = self.audit.tests.len() + drafts.len();
            self.adopt(drafts)?;
            if self.audit.tests.len() == hoped {
                break;
            }
        }
        Ok(())
    }

    /// Leaves out the drafts that [may be luck](may_be_luck), unless a second recording has them too.
    fn without_luck(
        &mut self,
        mut drafts: Vec<Draft>,
        explored: &[Rc<Scored>],
    ) -> Result<Vec<Draft>> {
        let old_survivors = self.old_survivors();
        let tested = self.tested.clone();
        let may_be_luck = |pick: &Pick| may_be_luck(pick, &tested, &old_survivors);
        let is_explored = |pick: &Pick| explored.iter().any(|one| one.fingerprint == pick.origin);
        drafts.retain(|draft| !(may_be_luck(&draft.pick) && is_explored(&draft.pick)));
        drafts.retain(|draft| self.inputs.scope.is_none() || !may_be_luck(&draft.pick));
        if self.repeatable.is_none() && drafts.iter().any(|draft| may_be_luck(&draft.pick)) {
            self.repeatable = Some(self.fingerprints_of_second()?);
        }
        if let Some(repeatable) = &self.repeatable {
            drafts.retain(|draft| {
                !may_be_luck(&draft.pick) || repeatable.contains(&draft.pick.origin)
            });
        }
        Ok(drafts)
    }

    /// Picks the next cases. Recorded ones come before those that the search made up.
    fn select(
        &mut self,
        [recorded, explored]: [&[Rc<Scored>]; 2],
        tried: &mut BTreeSet<u64>,
        limit: usize,
        misses: &BTreeMap<MutantId, usize>,
    ) -> Result<Vec<Pick>> {
        let (plan, reporter) = (self.inputs.plan, self.reporter);
        let is_missed = |id| misses.get(&id).is_some_and(|count| *count >= MOST_MISSES);
        let is_random = self.inputs.plan.criteria.has(Criterion::Random);
        let mut selector = Selector {
            covered: self.covered.clone(),
            room: limit.saturating_sub(self.audit.tests.len()),
            is_explored: false,
            wants: &|feature| plan.wants(feature) && !feature.mutant().is_some_and(is_missed),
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
}

/// Whether the pick gains only boundaries, goals or old survivors, for a service that already has tests.
/// A test with random data meets those now and then, and would add to the suite each time.
/// So such a case must be in a second recording too.
fn may_be_luck(pick: &Pick, tested: &BTreeSet<String>, old_survivors: &Features) -> bool {
    tested.contains(&pick.candidate.case.service)
        && pick.gain.iter().all(|feature| match feature {
            Feature::Edge(_) | Feature::Service(_) | Feature::Drawn => false,
            Feature::Mutant(_) => old_survivors.contains(feature),
            _ => true,
        })
}

/// The cases that the probe must still be able to run: the best candidates and the committed tests.
fn needed_cases<'c>(best: impl Iterator<Item = &'c Rc<Scored>>, audit: &'c Audit) -> Vec<&'c Case> {
    let candidates = best.map(|scored| &scored.candidate.case);
    let committed = audit.tests.iter().map(|test| &test.case);
    candidates.chain(committed).collect()
}
