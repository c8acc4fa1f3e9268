//! Searches beyond the recordings, adds what that covers to the suite, and reports the panics that it meets.

use std::rc::Rc;

use super::Grower;
use crate::commands::project;
use crate::exit::Result;
use crate::probe::Executor;
use crate::report::{Event, plural};
use crate::search::panics::{self, Panic};
use crate::search::{Budget, Search};
use crate::select::{Pool, Scored};
use crate::suite;

/// The length of the progress bar.
const WHOLE: usize = 100;
/// How many candidates are sent to the probe at once.
const IN_FLIGHT: usize = 64;

impl<'g, 'a: 'g> Grower<'g, 'a> {
    /// Returns the best of the cases that it found.
    pub(super) fn explore(
        &mut self,
        recorded: &[Rc<Scored>],
        budget: Budget,
    ) -> Result<Vec<Rc<Scored>>> {
        let (subject, reporter, seed) = (self.subject, self.reporter, self.bench.seed);
        let dictionary = project::dictionary(subject)?;
        let seeds = Vec::from_iter(recorded.iter().map(|scored| &scored.candidate));
        let search = Search::new(subject, self.gauge(), &dictionary, &seeds, seed, &|_| true);
        let found = reporter.progress("Exploring", Some(WHOLE), |bar| {
            search.run(budget, &|share| {
                bar.set_position((share * WHOLE as f64) as u64)
            })
        })?;
        reporter.status(
            "Explored",
            format!(
                "{} to {}",
                plural(found.runs, "more call"),
                subject.index.crate_name
            ),
        );
        reporter.count("explored", found.runs);
        for (service, reject) in found.rejects {
            self.findings
                .replayed
                .rejects
                .entry(service)
                .or_insert(reject);
        }
        self.findings.panics = found.panics;
        let mut pool = Pool::default();
        for batch in found.candidates.chunks(IN_FLIGHT) {
            pool.offer(&mut self.gauge(), batch.to_vec(), subject.has_tokio)?;
        }
        let champions = pool.champions();
        let needed = champions
            .iter()
            .chain(recorded)
            .map(|scored| &scored.candidate.case);
        let needed = Vec::from_iter(needed.chain(self.audit.tests.iter().map(|test| &test.case)));
        let probe = &mut self.bench.probes[self.position];
        probe.keep_only(&needed);
        probe.prepare(&mut needed.into_iter())?;
        Ok(champions)
    }

    /// A panic is new until its service's model lists it.
    pub(super) fn report_panics(&mut self) {
        for found in std::mem::take(&mut self.findings.panics) {
            let Panic { case, message } = &found;
            let Some(function) = self.subject.function(&case.service) else {
                continue;
            };
            let is_new = self
                .model_of(function)
                .is_some_and(|model| model.panics.insert(panics::kind(message)));
            self.findings.new_panics += usize::from(is_new);
            self.reporter.count("findings", 1);
            self.reporter.emit(Event::Finding {
                kind: "panics",
                consumer: None,
                service: case.service.clone(),
                witness: found.witness(function),
                message: format!("panics with {message:?}"),
                calls: suite::shown_calls(case),
                new: is_new,
            });
        }
    }
}
