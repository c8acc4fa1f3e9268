//! Turns picked cases into tests of the suite, and takes out those that `--max-tests` has no room for.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::exit::Result;
use selftest_cases::executor::Runner;
use selftest_cases::feature::Features;
use selftest_cases::suite::{self, Standing, Test, naming};
use selftest_source::mutants::MutantId;
use selftest_synthesis::oracle::{self, Order};
use selftest_synthesis::select::{self, Draft, Pick};

use super::Generator;

/// How many goals a test's comment lists.
const MOST_LISTED: usize = 6;

impl<'g, 'a: 'g> Generator<'g, 'a> {
    /// Finds what the committed tests cover. If a limit was asked for, the least valuable beyond it go.
    pub(super) fn weigh_committed(&mut self, limit: usize) -> Result<()> {
        let running = self.audit.running(self.prover.project, self.position);
        let tests: Vec<Test> = running.into_iter().cloned().collect();
        let coverage = self
            .scorer()
            .each(&tests, |meter, test| meter.coverage(&test.case))?;
        let (all, checked): (Vec<Features>, Vec<Features>) = coverage.into_iter().unzip();
        let excess = self.audit.tests.len().saturating_sub(limit);
        let mut dropped = BTreeSet::new();
        if excess > 0 {
            let least_first = select::by_value(&checked).into_iter().rev();
            dropped.extend(
                least_first
                    .filter(|&at| !tests[at].is_decided())
                    .take(excess),
            );
        }
        for (position, (test, features)) in tests.iter().zip(all).enumerate() {
            if !dropped.contains(&position) {
                self.note_if_affected(&test.case, &features);
                self.covered.extend(features);
            } else {
                self.audit.remove(&test.id);
                let (name, most) = (test.full_name(), self.inputs.plan.most_tests);
                self.reporter
                    .status("Dropped", format!("{name}, to keep {most}"));
                self.reporter.count("dropped", 1);
            }
        }
        Ok(())
    }

    /// A test that is kept for the calls that its service makes asserts them. Beside `fault` or `branch` it does
    /// not, since a call to a neighbouring function is no more a promise than a branch is.
    fn watched(&self, pick: &Pick) -> BTreeSet<String> {
        let is_for_calls = pick
            .gain
            .iter()
            .filter_map(|feature| self.models.goal(*feature))
            .any(|goal| goal.criterion.is_of_calls());
        let service = self
            .models
            .service(&pick.candidate.case.service)
            .filter(|_| is_for_calls && !self.inputs.plan.criteria.are_of_code());
        let language = service.and_then(|(_, service)| service.calls.learned.as_ref());
        let callees = language
            .into_iter()
            .flat_map(|language| language.automaton.edges());
        callees
            .filter_map(|(_, callee, _)| {
                oracle::watched_name(self.subject, self.subject.function(callee)?)
            })
            .collect()
    }

    /// Gives the picks their expected results, and keeps those that then add to the suite.
    pub(super) fn complete(&mut self, picks: Vec<Pick>) -> Result<Vec<Draft>> {
        let orders: Vec<Order> = picks
            .iter()
            .map(|pick| Order {
                case: pick.candidate.case.clone(),
                may_panic: pick.candidate.may_panic,
                watched: self.watched(pick),
            })
            .collect();
        let probe = &mut self.prover.probes[self.position];
        let outcomes = self.reporter.progress("Observing", None, |_| {
            oracle::complete(self.subject, probe, orders.into_iter())
        })?;
        let mut drafts = Vec::new();
        for (pick, outcome) in picks.into_iter().zip(outcomes) {
            match outcome {
                Ok(completed) => drafts.push(Draft {
                    masked: completed.masked,
                    further: completed.further,
                    ..Draft::new(pick, completed.case)
                }),
                Err(reject) => self.reject(pick.candidate.case.service, reject),
            }
        }
        let (subject, covered, reporter) = (self.subject, self.covered.clone(), self.reporter);
        reporter.progress("Trimming", None, |_| {
            select::trim(&mut self.scorer(), drafts, &covered, subject)
        })
    }

    /// Makes a test of a draft. `listed` and `told` have the goals and the faults that earlier comments name.
    fn test_of(
        &self,
        draft: &Draft,
        listed: &mut Features,
        told: &mut BTreeSet<MutantId>,
    ) -> Option<Test> {
        let Draft {
            pick,
            case,
            masked,
            catches,
            ..
        } = draft;
        let purpose = pick.purpose.clone();
        let purpose =
            purpose.or_else(|| self.telling_fault(&case.service, &pick.gain, catches, told));
        let new_goals = draft
            .features
            .iter()
            .filter(|feature| listed.insert(**feature))
            .filter_map(|feature| self.models.goal(*feature));
        let mut covers: Vec<String> = new_goals
            .map(|goal| format!("{}: {}", goal.criterion, goal.text))
            .collect();
        if covers.len() > MOST_LISTED {
            covers.splice(
                MOST_LISTED - 1..,
                ["and more, which `cargo selftest show` lists".to_owned()],
            );
        }
        Some(Test {
            id: (self.prover.project).free_id(
                suite::id_for(&pick.candidate.case, self.binary),
                &self.audit.tests,
            ),
            name: naming::name(case),
            unit: suite::unit_of(self.subject, self.subject.function(&case.service)?)?,
            binary: self.binary.map(str::to_owned),
            purpose: purpose.unwrap_or_else(|| {
                naming::purpose(&case.service, &pick.gain, &|site| {
                    self.prover.probes[self.position].function_at(site)
                })
            }),
            parameters: naming::parameters(self.subject.function(&case.service)?),
            covers,
            standing: if pick.candidate.invented {
                Standing::Pending
            } else {
                Standing::WeakAccept
            },

            masked: masked.clone(),
            case: case.clone(),
            ..Test::default()
        })
    }

    /// Adds the drafts that are proved to the suite.
    pub(super) fn adopt(&mut self, drafts: Vec<Draft>) -> Result<()> {
        let (mut all, committed) = (self.audit.tests.clone(), self.audit.tests.len());
        let (mut coverage, mut listed) = (BTreeMap::new(), self.covered.clone());
        let mut told = BTreeSet::new();
        for draft in drafts {
            if let Some(test) = self
                .test_of(&draft, &mut listed, &mut told)
                .filter(|test| all.iter().all(|known| known.id != test.id))
            {
                coverage.insert(test.id.clone(), draft);
                all.push(test);
            }
        }
        naming::make_unique(&mut all);
        let mut new = all.split_off(committed);
        if new.is_empty() {
            return Ok(());
        }
        for (id, reject) in self.prover.prove(&self.audit.rendered(), &mut new)? {
            if let Some(draft) = coverage.remove(&id) {
                self.reject(draft.case.service, reject);
            }
        }
        self.audit.add_holding(new);
        for (id, draft) in coverage {
            self.covered.extend(draft.features);
            self.findings.faults.catches.insert(id, draft.catches);
        }
        Ok(())
    }
}
