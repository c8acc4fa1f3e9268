//! Brings a crate's committed models up to date.

use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_cases::suite::{self, Model};
use selftest_events::Event;
use selftest_models::learn::{Update, Violation};
use selftest_source::index::Function;

use super::Generator;
use crate::archive;

impl<'g, 'a: 'g> Generator<'g, 'a> {
    /// Updates the stored models with what was learned. The tests after the first `committed` are new.
    pub(super) fn commit_models(&mut self, committed: usize) -> Result<()> {
        let (project, subject) = (self.prover.project, self.subject);
        let binary = self.binary;
        let confirmed = self.confirmed_violations()?;
        let in_traffic = &self.findings.replayed.in_traffic;
        self.models
            .drop_varying(&self.audit.running(project, self.position));
        let stored = &mut self.audit.models;
        stored.retain(|model| !project.crates[self.position].has_lost(model));
        for (function, service) in &self.models.services {
            let id = &service.function.id;
            let known = stored
                .iter()
                .position(|model| model.binary.as_deref() == binary && model.service == *id);
            let has_new_test = self.audit.tests[committed..]
                .iter()
                .any(|test| test.case.service == *id);
            let update = Update {
                confirmed: &confirmed,
                has_news: known.is_none() || has_new_test || in_traffic.contains(function),
            };
            let new = || {
                let unit = suite::unit_of(subject, service.function)?;
                Some(Model::new(id, unit, binary))
            };
            if let Some(mut model) = known.map(|at| stored.remove(at)).or_else(new) {
                service.update(&mut model, &update);
                stored.push(model);
            }
        }
        let explored: Vec<&Function> = self.audit.tests[committed..]
            .iter()
            .filter_map(|test| subject.function(&test.case.service))
            .collect();
        for function in explored {
            self.model_of(function);
        }
        let count = confirmed.len();
        self.reporter.count("violations", count);
        self.reporter
            .emit_all(confirmed.into_iter().map(Event::Violation));
        if count > 0 {
            self.reporter.status(
                "Widened",
                format!(
                    "the models in {}; the diff of `{}/` shows them",
                    plural(count, "way"),
                    suite::DIRECTORY
                ),
            );
        }
        Ok(())
    }

    /// The function's committed model. An empty one is added if it has none.
    pub(super) fn model_of(&mut self, function: &Function) -> Option<&mut Model> {
        let (models, binary) = (&mut self.audit.models, self.binary);
        let is_its =
            |model: &Model| model.binary.as_deref() == binary && model.service == function.id;
        if !models.iter().any(is_its) {
            let unit = suite::unit_of(self.subject, function)?;
            models.push(Model::new(&function.id, unit, binary));
        }
        models.iter_mut().find(|model| is_its(model))
    }

    /// The violations that a second recording of the tests shows too, or that a recorded command shows.
    fn confirmed_violations(&self) -> Result<Vec<Violation>> {
        let mut violations = self.models.violations();
        if !violations.is_empty() {
            let project = self.prover.project;
            let mut again =
                project.crates[self.position].models(self.inputs.survey, &self.audit.models);
            let recordings = self.inputs.second.recordings()?;
            again.check(&archive::passes(project.cargo, &recordings))?;
            let again = again.violations();
            violations.retain(|violation| again.iter().any(|other| other.is_like(violation)));
        }
        Ok(violations)
    }
}
