//! Turns the chosen scenarios into tests, and notes the findings.

use std::collections::BTreeMap;

use itertools::Itertools;
use selftest_cases::suite::scenario::{self};
use selftest_cases::suite::{self, Model, Standing, Test, naming};
use selftest_events::{Endpoint, Event, Survivor};
use selftest_scenarios::generate::{self, Chosen, Finding, Generated};
use selftest_source::mutants::MutantId;

use crate::generate::faults::Fate;
use crate::project::{Audit, Project, names_checkout};

use super::{Summary, USUAL_MIGRATIONS};

pub(super) struct Adopter<'a> {
    pub project: &'a Project<'a>,
    pub position: usize,
    pub binary: &'a str,
    pub faults: BTreeMap<MutantId, Survivor>,
}

impl Adopter<'_> {
    fn test_of(
        &self,
        Chosen {
            service,
            twist,
            expected,
            is_made_up,
            caught,
        }: &Chosen,
    ) -> Test {
        let case = expected.scenario.to_case(service);
        let fault = caught
            .iter()
            .filter_map(|id| self.faults.get(id))
            .min_by_key(|it| it.change.len());
        let purpose = fault.map(|it| format!("Fails if {} in `{}`.", it.change, it.function));
        let required = &self.project.crates[self.position].target.required_features;
        Test {
            id: suite::id_for(&case, Some(self.binary)),
            name: expected.scenario.name(service, twist),
            unit: scenario::unit_of(self.binary),
            binary: Some(self.binary.to_owned()),
            purpose: purpose.unwrap_or_else(|| {
                format!("{}.", format!("Covers `{service}` {twist}").trim_end())
            }),
            standing: if *is_made_up {
                Standing::Pending
            } else {
                Standing::WeakAccept
            },
            features: required
                .iter()
                .cloned()
                .chain(self.project.extra_features())
                .unique()
                .collect(),
            masked: expected.masked.clone(),
            case,
            ..Test::default()
        }
    }

    /// A finding is new until the model of its service lists it. Returns how many were new.
    fn note_findings(&self, findings: Vec<Finding>, models: &mut Vec<Model>) -> usize {
        let unit = scenario::unit_of(self.binary);
        let old = Vec::from_iter(
            models.extract_if(.., |model| model.unit == unit && model.answers.is_empty()),
        );
        let mut count = 0;
        for (service, findings) in findings
            .into_iter()
            .into_group_map_by(|it| it.service.clone())
            .into_iter()
            .sorted_by_key(|it| it.0.clone())
        {
            let mut model = Model::new(&service, unit.clone(), Some(self.binary));
            for Finding {
                message, scenario, ..
            } in findings
            {
                let new = !old
                    .iter()
                    .any(|it| it.service == service && it.panics.contains(&message));
                count += usize::from(new);
                model.panics.insert(message.clone());
                self.project.cargo.reporter.count("findings", 1);
                self.project.cargo.reporter.emit(Event::Finding {
                    kind: if message.starts_with("panics") {
                        "panics"
                    } else {
                        "server_error"
                    },
                    consumer: None,
                    service: service.clone(),
                    services: vec![service.clone()],
                    witness: BTreeMap::new(),
                    message,
                    calls: scenario::render::statements(&scenario.to_case(&service))
                        .iter()
                        .map(|it| it.lines().map(str::trim).join(""))
                        .collect(),
                    new,
                });
            }
            models.push(model);
        }
        count
    }

    pub(super) fn adopt(
        &self,
        generated: Generated,
        audit: &mut Audit,
        most_tests: usize,
    ) -> Summary {
        let (mut all, mut caught) = (audit.tests.clone(), generated.caught);
        for chosen in &generated.chosen {
            let test = self.test_of(chosen);
            if all.len() >= most_tests || names_checkout(self.project.cargo.workspace, &test) {
                caught.retain(|id| !chosen.caught.contains(id));
            } else if all.iter().all(|known| known.id != test.id) {
                all.push(test);
            }
        }
        naming::make_unique(&mut all);
        audit.add_holding(all.split_off(audit.tests.len()));
        if generated.needs_migrations {
            let note = format!(
                "`{}` does not prepare its database itself, so each scenario applies `{USUAL_MIGRATIONS}/` first",
                self.binary
            );
            self.project.cargo.reporter.note(note);
        }
        let fate = |(id, fault): (&MutantId, &Survivor)| Fate {
            fault: Survivor {
                reached: generated.reached.contains(id),
                ..fault.clone()
            },
            is_run: generated.run.contains(id),
            is_caught: caught.contains(id),
        };
        let endpoint = |(service, statuses): (&String, &generate::Statuses)| {
            let (method, path) = service
                .split_once(' ')
                .map(|(method, path)| (method.to_owned(), path.to_owned()))
                .unzip();
            let statuses_recorded = statuses
                .recorded
                .iter()
                .flat_map(|it| it.parse())
                .sorted()
                .collect();
            Endpoint {
                program: self.binary.to_owned(),
                method,
                path,
                statuses_recorded,
                statuses_tested: Vec::new(),
            }
        };
        Summary {
            endpoints: generated
                .services
                .iter()
                .map(endpoint)
                .sorted_by_key(|it| it.path.clone())
                .collect(),
            fates: self.faults.iter().map(fate).collect(),
            failures: generated
                .failures
                .into_iter()
                .map(|((service, status), why)| (service, status, why))
                .collect(),
            new_findings: self.note_findings(generated.findings, &mut audit.models),
            ..Summary::default()
        }
    }
}
