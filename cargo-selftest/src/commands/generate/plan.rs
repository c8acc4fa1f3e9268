//! What one package's suite is to cover, and how large it may be.

use std::num::NonZeroUsize;

use crate::cli::Generate;
use crate::commands::project::{Audit, Project};
use crate::criteria::{Criteria, Criterion};
use crate::exit::{Error, Result, Status};
use crate::select::MOST_TESTS;

pub struct Plan {
    pub criteria: Criteria,
    pub most_tests: usize,
    /// Only a limit that someone asked for drops committed tests.
    pub is_limit_chosen: bool,
}

impl Plan {
    pub fn new(args: &Generate, project: &Project) -> Result<Plan> {
        let settings = project.cargo.workspace.settings(project.cargo.package)?;
        let (criteria, limit) = (
            Criteria::chosen(&args.criteria, &settings.criteria),
            args.max_tests.or(settings.max_tests),
        );
        if criteria.has(Criterion::Random) && (criteria.0.len() > 1 || limit.is_none()) {
            let error = Error::new(
                "`random` draws a given number of tests, and combines with no criterion",
                "run `cargo selftest generate --criteria random --max-tests N`",
            );
            return Err(error.with_status(Status::Usage));
        }
        Ok(Plan {
            criteria,
            most_tests: limit.map_or(MOST_TESTS, NonZeroUsize::get),
            is_limit_chosen: limit.is_some(),
        })
    }

    /// How many tests the package may have once the crate at `position` is done. Under a chosen limit,
    /// each later crate is left a share that goes by its number of services.
    pub fn limit_after(&self, project: &Project, audit: &Audit, position: usize) -> usize {
        let later = (position + 1..project.crates.len()).filter(|_| self.is_limit_chosen);
        later.fold(self.most_tests, |limit, other| {
            let services = project.crates[other].subject.services().count();
            let share = self.most_tests.saturating_mul(services) / project.service_count().max(1);
            (limit - share).saturating_add(audit.running(project, other).len())
        })
    }
}
