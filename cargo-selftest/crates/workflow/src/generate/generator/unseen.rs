//! A service that shows nothing itself, such as a builder's setter, is called on the way to one that does.

use std::rc::Rc;

use selftest_base::exit::Result;
use selftest_cases::executor::Executor;
use selftest_synthesis::oracle::NOTHING_TO_SEE;
use selftest_synthesis::search::sequels;
use selftest_synthesis::select::{Pick, Scored};

use super::Generator;

/// So many cases of the service are continued, and so many of their sequels are tried.
const MOST_FIRSTS: usize = 3;
const MOST_SEQUELS: usize = 8;

impl<'g, 'a: 'g> Generator<'g, 'a> {
    /// Only those that no test calls by now are left to do, and no fault of theirs was caught.
    pub(super) fn cover_unseen(&mut self, candidates: &[Rc<Scored>], limit: usize) -> Result<()> {
        let tested = self.audit.tested_services(self.binary);
        let rejects = self.findings.replayed.rejects.iter();
        let unseen = rejects.filter(|(service, reject)| {
            reject.reason == NOTHING_TO_SEE && !tested.contains(service.as_str())
        });
        let tests = self.audit.running(self.prover.project, self.position);
        let mut others = Vec::from_iter(tests.iter().map(|test| test.case.skeleton()));
        others.sort_by_cached_key(|case| case.fingerprint());
        let of_service = |(service, _): (&String, _)| {
            let own = candidates
                .iter()
                .filter(|it| it.candidate.case.service == *service);
            let mut own = Vec::from_iter(own.filter(|it| !it.candidate.may_panic));
            own.sort_by_key(|it| (it.cost, it.fingerprint));
            let firsts = Vec::from_iter(own.iter().take(MOST_FIRSTS).map(|it| &it.candidate.case));
            let mut cases = sequels(self.subject, &firsts, &others, self.prover.seed);
            cases.truncate(MOST_SEQUELS);
            (service.clone(), cases)
        };
        let all = Vec::from_iter(unseen.map(of_service));
        self.prover.probes[self.position].prepare(&mut all.iter().flat_map(|(_, cases)| cases))?;
        let mut picks = Vec::new();
        for (service, cases) in all {
            for case in cases {
                if self
                    .scorer()
                    .once(|meter| meter.screen(&case, false, false))?
                    .is_ok()
                {
                    let purpose = format!("Fails if `{service}` spoils what comes after it.");
                    picks.push(Pick::pinned(case, false, true, purpose));
                    break;
                }
            }
        }
        picks.truncate(limit.saturating_sub(self.audit.tests.len()));
        let drafts = self.complete(picks)?;
        self.adopt(drafts)
    }
}
