//! Runs single cases, and holds the call digests of one that fails against those of its last pass.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use selftest::arbiter::Evidence;
use selftest::call_digests::CallDigests;
use selftest::report::CaseReport;
use selftest::verdict::{Mode, Verdict};
use selftest_base::exit::Result;
use selftest_workflow::project::{Harness, Tried};

/// A case that takes longer is not run a second time for its call digests.
const WORTH_REPEATING: Duration = Duration::from_secs(5);

/// Where a case is, and how far it may reach.
pub struct Place<'a> {
    pub program: &'a Path,
    pub directory: &'a Path,
    pub name: &'a str,
    /// The throwaway servers that it may use, if it is confined.
    pub servers: Option<Vec<SocketAddr>>,
}

pub struct Trials<'a> {
    pub places: Vec<Place<'a>>,
    pub mode: Mode,
    pub timeout: Duration,
    /// The recorder's. A live run has none, since its values differ anyway and may be secret.
    pub policy: Option<Vec<u8>>,
    /// The call digests of each case that has run, and what it was refused.
    pub left: Mutex<BTreeMap<usize, (CallDigests, Option<String>)>>,
}

impl Trials<'_> {
    fn once(&self, case: usize) -> Result<Tried> {
        let place = &self.places[case];
        let harness = Harness {
            program: place.program.to_owned(),
            sandbox: None,
            directory: place.directory,
            timeout: self.timeout,
        };
        let (policy, servers) = (self.policy.as_deref(), place.servers.as_deref());
        harness.try_case(place.name, self.mode, policy, servers)
    }

    pub fn run(&self, case: usize) -> Result<Evidence> {
        let tried = self.once(case)?;
        let mut left = self.left.lock().unwrap_or_else(PoisonError::into_inner);
        left.insert(case, (tried.call_digests, tried.attempt));
        Ok(tried.evidence)
    }

    /// Marks the visits of a failed case. Returns the digests of its calls, and what it was refused.
    pub fn examine(
        &self,
        case: usize,
        report: &mut CaseReport,
        earlier: &[u16],
    ) -> (Vec<u16>, Option<String>) {
        let left = (self.left.lock().unwrap_or_else(PoisonError::into_inner)).remove(&case);
        let (call_digests, attempt) = left.unwrap_or_default();
        let digests = call_digests.digests();
        if report.verdict() == Some(Verdict::Fail)
            && report.duration < WORTH_REPEATING
            && !call_digests.clues(earlier, &digests).is_empty()
            && let Ok(again) = self.once(case)
        {
            for (visit, clue) in call_digests.clues(earlier, &again.call_digests.digests()) {
                if let Some(visit) = report.evidence.visits.get_mut(visit) {
                    visit.clue = visit.clue.max(Some(clue));
                }
            }
        }
        (digests, attempt)
    }
}
