//! Reports each panic once, remembers its input, and makes a test of that when the panic is fixed.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::Runner;
use selftest_cases::executor::{Executor, Fault, Request};
use selftest_cases::suite::{self, KnownPanic, Model};
use selftest_events::Event;
use selftest_events::Reporter;
use selftest_synthesis::search::panics::{self, Panic, Verdict};
use selftest_synthesis::select::Pick;

use super::Generator;

impl<'g, 'a: 'g> Generator<'g, 'a> {
    fn own_models(&mut self) -> impl Iterator<Item = &mut Model> {
        let binary = self.binary;
        (self.audit.models.iter_mut()).filter(move |model| model.binary.as_deref() == binary)
    }

    /// Forgets the known panics that are gone, and returns their inputs as tests.
    pub(super) fn fixed_panics(&mut self) -> Result<Vec<Pick>> {
        let (subject, mut stored, mut picks) = (self.subject, Vec::new(), Vec::new());
        for model in self.own_models() {
            let Some(function) = subject.function(&model.service) else {
                continue;
            };
            stored.extend(model.findings.iter().map(|known| {
                let case = Case {
                    service: model.service.clone(),
                    scope: subject.scope_of(function),
                    on_tokio: known.on_tokio,
                    steps: known.steps.clone(),
                };
                (known.clone(), case)
            }));
        }
        self.prover.probes[self.position].prepare(&mut stored.iter().map(|(_, case)| case))?;
        for (known, case) in stored {
            let run = self.prover.probes[self.position].run(&case, Request::Screen)?;
            let verdict =
                panics::of_target(subject, &case, &run, false).map(|(_, verdict)| verdict);
            if verdict == Some(Verdict::Finding)
                || matches!(run.fault, Some(Fault::Hung | Fault::Crashed))
            {
                continue;
            }
            for model in self
                .own_models()
                .filter(|model| known.services.contains(&model.service))
            {
                model.findings.retain(|other| *other != known);
                model.panics.remove(&known.message);
            }
            let is_intended = verdict == Some(Verdict::Intended);
            if run.fault.is_none() || is_intended {
                let purpose = format!(
                    "`{}` once panicked on this input, with {:?}.",
                    known.function, known.message
                );
                picks.push(Pick::pinned(case, is_intended, true, purpose));
            }
        }
        Ok(picks)
    }

    /// A panic is new until the model of a service that reaches it lists it.
    pub(super) fn report_panics(&mut self) {
        let mut groups: BTreeMap<_, Vec<Panic>> = BTreeMap::new();
        for found in std::mem::take(&mut self.findings.panics) {
            groups.entry(found.key()).or_default().push(found);
        }
        for (key, group) in groups {
            let services =
                BTreeSet::from_iter(group.iter().map(|found| found.case.service.clone()));
            let witness = group
                .iter()
                .min_by_key(|found| (found.case.service != found.function, found.size()));
            let Some((witness, function)) = witness
                .and_then(|found| Some((found, self.subject.function(&found.case.service)?)))
            else {
                continue;
            };
            let is_stored = self
                .own_models()
                .flat_map(|model| &model.findings)
                .any(|known| known.key() == key);
            let mut is_new = !is_stored;
            for service in services
                .iter()
                .filter_map(|service| self.subject.function(service))
            {
                is_new &= self.model_of(service).is_some_and(|model| {
                    model.panics.insert(key.1.clone()) || !model.findings.is_empty()
                });
            }
            if let Some(model) = self.model_of(function).filter(|_| !is_stored) {
                let mut case = witness.case.clone();
                case.renumber();
                model.findings.push(KnownPanic {
                    function: key.0,
                    message: key.1,
                    services: services.clone(),
                    on_tokio: case.on_tokio,
                    steps: case.steps,
                });
            }
            let place = match witness.function == function.id {
                true => String::new(),
                false => format!(" in `{}`", witness.function),
            };
            self.findings.new_panics += usize::from(is_new);
            let reported = Reported {
                service: function.id.clone(),
                services: services.into_iter().collect(),
                witness: witness.witness(function),
                message: format!("panics{place} with {:?}", witness.message),
                calls: suite::shown_calls(&witness.case),
            };
            reported.report(is_new, self.reporter);
            self.findings.panics_reported.push(reported);
        }
    }
}

/// A panic as it is shown.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Reported {
    service: String,
    services: Vec<String>,
    witness: BTreeMap<String, String>,
    message: String,
    calls: Vec<String>,
}

impl Reported {
    pub fn report(&self, new: bool, reporter: &Reporter) {
        let Reported {
            service,
            services,
            witness,
            message,
            calls,
        } = self.clone();
        reporter.count("findings", 1);
        reporter.emit(Event::Finding {
            kind: "panics",
            consumer: None,
            service,
            services,
            witness,
            message,
            calls,
            new,
        });
    }
}
