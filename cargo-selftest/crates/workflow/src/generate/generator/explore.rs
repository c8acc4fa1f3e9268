//! Searches beyond the recordings.

use std::rc::Rc;

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::text::plural;
use selftest_cases::executor::Executor;
use selftest_synthesis::search::{Budget, Search};
use selftest_synthesis::select::{Pool, Scored};
use selftest_synthesis::values::dictionary::Dictionary;

use super::{Generator, needed_cases};
use crate::project::IN_FLIGHT;

/// The length of the progress bar.
const WHOLE: usize = 100;

impl<'g, 'a: 'g> Generator<'g, 'a> {
    /// Searches from the recorded cases, and returns the best of the cases that it finds.
    pub(super) fn explore(
        &mut self,
        recorded: &[Rc<Scored>],
        spares: &[Rc<Scored>],
        budget: Budget,
    ) -> Result<Vec<Rc<Scored>>> {
        let (subject, reporter, seed) = (self.subject, self.reporter, self.prover.seed);
        let dictionary = Dictionary::of(subject, files::read)?;
        let seeds = Vec::from_iter(recorded.iter().map(|scored| &scored.candidate));
        let wanted = self.services_to_search();
        let search = Search::new(subject, self.scorer(), &dictionary, &seeds, seed, &|it| {
            wanted.contains(&*it.id)
        });
        let found = reporter.progress("Exploring", Some(WHOLE), |bar| {
            search.run(budget, &|share| {
                bar.set_position((share * WHOLE as f64) as u64)
            })
        })?;
        let calls = plural(found.runs, "more call");
        reporter.status(
            "Explored",
            format!("{calls} to {}", subject.index.crate_name),
        );
        reporter.count("explored", found.runs);
        for (service, reject) in found.rejects {
            let rejects = &mut self.findings.replayed.rejects;
            rejects.entry(service).or_insert(reject);
        }
        self.findings.panics = found.panics;
        let mut pool = Pool::default();
        for batch in found.candidates.chunks(IN_FLIGHT) {
            pool.offer(&mut self.scorer(), batch.to_vec(), subject.has_tokio)?;
        }
        let best = pool.best();
        let needed = needed_cases(best.iter().chain(recorded).chain(spares), self.audit);
        let probe = &mut self.prover.probes[self.position];
        probe.keep_only(&needed);
        probe.prepare(&mut needed.into_iter())?;
        Ok(best)
    }
}
