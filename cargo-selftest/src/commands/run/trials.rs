//! Runs single cases, and holds the call digests of one that fails against those of its last pass.

use std::net::SocketAddr;
use std::time::Duration;

use selftest::arbiter::Evidence;
use selftest::report::CaseReport;
use selftest::verdict::{Mode, Verdict};
use selftest_base::exit::Result;
use selftest_workflow::project::{Harness, Tried};

use super::Found;

/// A case that takes longer is not run a second time for its call digests.
const WORTH_REPEATING: Duration = Duration::from_secs(5);

pub struct Trials<'a> {
    pub cases: &'a [Found<'a>],
    /// For each case that is confined, the throwaway servers that it may use.
    pub servers: Vec<Option<Vec<SocketAddr>>>,
    pub mode: Mode,
    pub timeout: Duration,
    /// The recorder's policy. A live run has none, since its values differ anyway and may be secret.
    pub policy: Option<Vec<u8>>,
}

impl Trials<'_> {
    fn once(&self, case: usize) -> Result<Tried> {
        let found = &self.cases[case];
        let harness = Harness::unconfined(&found.program, found.package, self.timeout);
        let (policy, servers) = (self.policy.as_deref(), self.servers[case].as_deref());
        harness.try_case(&found.name, self.mode, policy, servers)
    }

    pub fn run(&self, case: usize) -> Result<Evidence> {
        let tried = self.once(case)?;
        _ = (self.cases[case].left).set((tried.call_digests, tried.attempt));
        Ok(tried.evidence)
    }

    /// Marks the visits of a failed case.
    pub fn examine(&self, case: usize, report: &mut CaseReport, earlier: &[u16]) {
        if let Some((call_digests, _)) = self.cases[case].left.get()
            && report.verdict() == Some(Verdict::Fail)
            && report.duration < WORTH_REPEATING
            && !call_digests
                .clues(earlier, &call_digests.digests())
                .is_empty()
            && let Ok(again) = self.once(case)
        {
            for (visit, clue) in call_digests.clues(earlier, &again.call_digests.digests()) {
                if let Some(visit) = report.evidence.visits.get_mut(visit) {
                    visit.clue = visit.clue.max(Some(clue));
                }
            }
        }
    }
}
