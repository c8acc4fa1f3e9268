//! Runs single cases, and holds the course of one that fails against that of its last pass.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use selftest::arbiter::Evidence;
use selftest::course::Course;
use selftest::report::CaseReport;
use selftest::verdict::{Mode, Verdict};
use selftest_base::exit::Result;
use selftest_workflow::project::{Harness, Tried};

/// A case that takes longer is not run a second time for its course.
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
    pub patience: Duration,
    /// The recorder's. A live run has none, since its values differ anyway and may be secret.
    pub policy: Option<Vec<u8>>,
    /// The course of each case that has run, and what it was refused.
    pub left: Mutex<BTreeMap<usize, (Course, Option<String>)>>,
}

impl Trials<'_> {
    fn once(&self, case: usize) -> Result<Tried> {
        let place = &self.places[case];
        let harness = Harness {
            program: place.program.to_owned(),
            sandbox: None,
            directory: place.directory,
            patience: self.patience,
        };
        let (policy, servers) = (self.policy.as_deref(), place.servers.as_deref());
        harness.try_case(place.name, self.mode, policy, servers)
    }

    pub fn run(&self, case: usize) -> Result<Evidence> {
        let tried = self.once(case)?;
        let mut left = self.left.lock().unwrap_or_else(PoisonError::into_inner);
        left.insert(case, (tried.course, tried.attempt));
        Ok(tried.evidence)
    }

    /// Marks the visits of a failed case. Returns the course that it took, and what it was refused.
    pub fn examine(
        &self,
        case: usize,
        report: &mut CaseReport,
        earlier: &[u16],
    ) -> (Vec<u16>, Option<String>) {
        let left = (self.left.lock().unwrap_or_else(PoisonError::into_inner)).remove(&case);
        let (course, attempt) = left.unwrap_or_default();
        let digests = course.digests();
        if report.verdict() == Some(Verdict::Fail)
            && report.duration < WORTH_REPEATING
            && !course.clues(earlier, &digests).is_empty()
            && let Ok(again) = self.once(case)
        {
            for (visit, clue) in course.clues(earlier, &again.course.digests()) {
                if let Some(visit) = report.evidence.visits.get_mut(visit) {
                    visit.clue = visit.clue.max(Some(clue));
                }
            }
        }
        (digests, attempt)
    }
}
