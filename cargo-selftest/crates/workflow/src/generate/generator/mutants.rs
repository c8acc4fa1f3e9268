//! Tries the candidates and the committed tests on the seeded faults, and hunts those that survive.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::text::plural;
use selftest_cases::case::Case;
use selftest_cases::executor::Executor;
use selftest_cases::executor::Runner;
use selftest_cases::feature::{Feature, Features};
use selftest_events::Survivor;
use selftest_source::mutants::{Mutant, MutantId};
use selftest_synthesis::mutation::Effect;
use selftest_synthesis::mutation::{self, Catches};
use selftest_synthesis::search::hunt::Hunt;
use selftest_synthesis::select::Pick;
use selftest_synthesis::select::Scored;
use selftest_synthesis::values::dictionary::Dictionary;

use super::Generator;

/// The length of the progress bar.
const WHOLE: usize = 100;
/// How often the committed tests are tried again on a mutant that only a candidate has shown.
const SECOND_CHANCES: usize = 3;

/// The seeded faults of a crate, and what its tests do with them.
#[derive(Default)]
pub struct Faults {
    pub withdrawn: usize,
    /// Each as it is reported if it survives.
    pub seeded: BTreeMap<MutantId, Survivor>,
    /// Those that are told in the same words as another in their function.
    pub ambiguous: BTreeSet<MutantId>,
    /// By the id of each test.
    pub catches: BTreeMap<String, Catches>,
}

/// The recorded candidates, and those that a search made up.
pub type Candidates = [Vec<Rc<Scored>>; 2];

impl<'g, 'a: 'g> Generator<'g, 'a> {
    /// Adds to each candidate the mutants that it is likely to catch, and to the candidates what
    /// the hunt finds. Of the `spares`, only those that catch any are kept.
    pub(super) fn hunt(
        &mut self,
        candidates: Candidates,
        spares: Vec<Rc<Scored>>,
        limit: usize,
    ) -> Result<Candidates> {
        let (project, subject, reporter) = (self.prover.project, self.subject, self.reporter);
        let (seed, probe) = (self.prover.seed, &mut self.prover.probes[self.position]);
        probe.prepare_mutants()?;
        let count = probe.mutants().iter().filter(|it| !it.is_withdrawn).count();
        self.findings.faults.withdrawn = probe.mutants().len() - count;
        if count == 0 {
            return Ok(candidates);
        }
        reporter.status(
            "Seeded",
            format!("{} in {}", plural(count, "fault"), subject.index.crate_name),
        );
        let [recorded, explored] = &candidates;
        let known = Vec::from_iter(itertools::chain!(recorded, &spares, explored));
        let cases = known
            .iter()
            .map(|scored| scored.candidate.clone())
            .collect();
        let dictionary = Dictionary::of(subject, files::read)?;
        let budget = self
            .inputs
            .plan
            .hunt_budget_for(project, self.position, count);
        let in_scope = Vec::from_iter(
            subject
                .index
                .functions
                .iter()
                .map(|it| self.inputs.scope.is_none_or(|scope| scope.has(it))),
        );
        let is_left = Vec::from_iter(probe.mutants().iter().map(|it| !in_scope[it.function]));
        let hunted = reporter.progress("Trying", Some(WHOLE), |bar| {
            let progress = |share: f64| bar.set_position((share * WHOLE as f64) as u64);
            Hunt::new(subject, probe, &dictionary, cases, seed)
                .without(|id| is_left[id as usize])
                .run(budget, &progress)
        })?;
        self.findings.panics.extend(hunted.panics);
        let of_spares = recorded.len()..recorded.len() + spares.len();
        let mut all = Candidates::default();
        for (position, (scored, mut features)) in known.into_iter().zip(hunted.known).enumerate() {
            if !(features.is_empty() && of_spares.contains(&position)) {
                features.extend(&scored.features);
                let candidate = scored.candidate.clone();
                let scored = Scored {
                    candidate,
                    features,
                    ..**scored
                };
                all[usize::from(position >= of_spares.end)].push(Rc::new(scored));
            }
        }
        // The seeded build is not watched for harm or I/O as closely as this one is.
        let found = self
            .scorer()
            .each(hunted.found, |meter, (candidate, mut features)| {
                let screened = meter.screen(&candidate.case, candidate.may_panic, true)?;
                Ok(screened.ok().map(|covered| {
                    features.extend(covered);
                    Scored {
                        features,
                        ..Scored::new(candidate)
                    }
                }))
            })?;
        all[1].extend(found.into_iter().flatten().map(Rc::new));
        self.judge = Some(hunted.judge);
        self.list_faults();
        self.try_committed()?;
        self.adopt_sweeps(hunted.sweeps, limit)?;
        Ok(all)
    }

    /// A sweep is kept before any case is picked for a single entry of its table.
    fn adopt_sweeps(&mut self, sweeps: Vec<(Case, Features)>, limit: usize) -> Result<()> {
        let (mut covered, mut picks) = (self.covered.clone(), Vec::new());
        for (case, shown) in sweeps {
            let new = Vec::from_iter(shown.difference(&covered).filter_map(|it| it.mutant()));
            if let [first, _, ..] = new[..]
                && self
                    .scorer()
                    .once(|meter| meter.screen(&case, false, false))?
                    .is_ok()
            {
                let change = &self.findings.faults.seeded[&first].change;
                let table = change.split('[').next().unwrap_or_default();
                picks.push(Pick::pinned(
                    case,
                    false,
                    true,
                    format!("Fails if an entry of {table}` changes."),
                ));
                covered.extend(shown);
            }
        }
        picks.truncate(limit.saturating_sub(self.audit.tests.len()));
        let drafts = self.complete(picks)?;
        self.adopt(drafts)
    }

    fn list_faults(&mut self) {
        let (project, functions) = (self.prover.project, &self.subject.index.functions);
        let judge = &self.judge;
        let is_reached = |id| judge.iter().any(|judge| judge.furthest.contains_key(&id));
        let listed = |(id, mutant): (MutantId, &Mutant)| {
            let survivor = Survivor {
                file: project.shown(&mutant.file),
                line: mutant.line,
                function: functions[mutant.function].id.clone(),
                change: mutant.change.clone(),
                reached: is_reached(id),
            };
            (!mutant.is_withdrawn).then_some((id, survivor))
        };
        let mutants = (0..).zip(self.prover.probes[self.position].mutants());
        let faults = &mut self.findings.faults;
        faults.seeded = mutants.filter_map(listed).collect();
        let alike = faults
            .seeded
            .iter()
            .map(|(id, it)| ((&it.function, &it.change), *id))
            .into_group_map();
        faults.ambiguous = alike
            .into_values()
            .filter(|ids| ids.len() > 1)
            .flatten()
            .collect();
    }

    /// Finds what the tests catch that the suite has already.
    fn try_committed(&mut self) -> Result<()> {
        let (project, probe) = (self.prover.project, &mut self.prover.probes[self.position]);
        let tests = self.audit.running(project, self.position);
        let cases = Vec::from_iter(tests.iter().map(|test| &test.case));
        let mut all = mutation::catches(probe, &cases, &|_, _, reached| {
            reached
                .filter(|(_, count)| *count == 0)
                .map(|(id, _)| id)
                .collect()
        })?;
        // A mutant's result may vary, as an order of hashes does. One miss is no reason for a new test.
        let effects = self.judge.iter().flat_map(|judge| &judge.furthest);
        let mut missed = BTreeSet::from_iter(
            effects
                .filter(|(_, effect)| **effect == Effect::Shown)
                .map(|(id, _)| *id),
        );
        for _ in 0..SECOND_CHANCES {
            all.iter()
                .flat_map(|it| it.failing.keys())
                .for_each(|id| _ = missed.remove(id));
            let near = Vec::from_iter(
                all.iter()
                    .positions(|it| it.reached.iter().any(|id| missed.contains(id))),
            );
            let cases = Vec::from_iter(near.iter().map(|at| cases[*at]));
            let again = mutation::catches(probe, &cases, &|_, _, reached| {
                reached
                    .map(|(id, _)| id)
                    .filter(|id| missed.contains(id))
                    .collect()
            })?;
            near.into_iter()
                .zip(again)
                .for_each(|(at, more)| all[at].failing.extend(more.failing));
        }
        for (test, catches) in tests.iter().zip(all) {
            self.covered
                .extend(catches.failing.keys().map(|id| Feature::Mutant(*id)));
            self.findings
                .faults
                .catches
                .insert(test.id.clone(), catches);
        }
        Ok(())
    }

    /// The mutants that the last run left, if it had the same source, suite and search.
    pub(super) fn old_survivors(&self) -> Features {
        let old = BTreeSet::from_iter(
            self.inputs
                .survivors
                .iter()
                .map(|it| (&it.file, it.line, &it.change)),
        );
        let seeded = self.findings.faults.seeded.iter();
        let again = seeded.filter(|(_, it)| old.contains(&(&it.file, it.line, &it.change)));
        again.map(|(id, _)| Feature::Mutant(*id)).collect()
    }

    /// What the comment of a test says that it would catch. A fault that no other test catches comes
    /// first, then one that is not yet `told`, then one in its own service, then one that is
    /// plain to find, and short.
    pub(super) fn telling_fault(
        &self,
        service: &str,
        gain: &Features,
        catches: &Catches,
        told: &mut BTreeSet<MutantId>,
    ) -> Option<String> {
        let seeded = &self.findings.faults.seeded;
        let caught = catches
            .failing
            .keys()
            .filter_map(|id| Some((id, seeded.get(id)?)));
        let (id, fault) = caught.min_by_key(|(id, fault)| {
            (
                !gain.contains(&Feature::Mutant(**id)),
                told.contains(id),
                fault.function != service,
                self.findings.faults.ambiguous.contains(id),
                fault.change.len(),
            )
        })?;
        told.insert(*id);
        Some(format!(
            "Fails if {} in `{}`.",
            fault.change, fault.function
        ))
    }
}
