//! Runs single cases, and holds the course of one that fails against that of its last pass.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use selftest::arbiter::Evidence;
use selftest::course::Course;
use selftest::report::CaseReport;
use selftest::verdict::{Mode, Verdict};

use crate::commands::project::Harness;
use crate::exit::Result;

/// A case that takes longer is not run a second time for its course.
const WORTH_REPEATING: Duration = Duration::from_secs(5);

pub struct Trials<'a> {
    /// Each case's program, directory and name.
    pub places: Vec<(&'a Path, &'a Path, &'a str)>,
    pub mode: Mode,
    pub patience: Duration,
    /// The recorder's. A live run has none, since its values differ anyway and may be secret.
    pub policy: Option<Vec<u8>>,
    pub courses: Mutex<BTreeMap<usize, Course>>,
}

impl Trials<'_> {
    fn once(&self, case: usize) -> Result<(Evidence, Course)> {
        let (program, directory, name) = self.places[case];
        let harness = Harness {
            program: program.to_owned(),
            sandbox: None,
            directory,
            patience: self.patience,
        };
        harness.try_case(name, self.mode, self.policy.as_deref())
    }

    pub fn run(&self, case: usize) -> Result<Evidence> {
        let (evidence, course) = self.once(case)?;
        let courses = self.courses.lock();
        courses
            .unwrap_or_else(PoisonError::into_inner)
            .insert(case, course);
        Ok(evidence)
    }

    /// Marks the visits of a failed case, and returns the course that it took.
    pub fn examine(&self, case: usize, report: &mut CaseReport, earlier: &[u16]) -> Vec<u16> {
        let course = (self.courses.lock().unwrap_or_else(PoisonError::into_inner)).remove(&case);
        let course = course.unwrap_or_default();
        let digests = course.digests();
        if report.verdict() == Some(Verdict::Fail)
            && report.duration < WORTH_REPEATING
            && !course.clues(earlier, &digests).is_empty()
            && let Ok((_, again)) = self.once(case)
        {
            for (visit, clue) in course.clues(earlier, &again.digests()) {
                if let Some(visit) = report.evidence.visits.get_mut(visit) {
                    visit.clue = visit.clue.max(Some(clue));
                }
            }
        }
        digests
    }
}
