//! What one package's suite is to cover, and how large it may be.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use selftest_base::criteria::{Criteria, Criterion};
use selftest_base::exit::{Error, Result};
use selftest_cases::suite::rename;
use selftest_synthesis::search::Budget;

use super::Options;
use crate::project::{Audit, Project};

/// How many calls in the probe the exploration of a package may make, unless it is given a time.
const STEPS: usize = 750_000;

pub struct Plan {
    pub criteria: Criteria,
    /// `usize::MAX`, unless someone asked for a limit.
    pub most_tests: usize,
    pub explores: bool,
    /// How long each package may be explored, if `--budget` says.
    time: Option<Duration>,
}

impl Plan {
    pub fn new(options: &Options, project: &Project) -> Result<Plan> {
        let settings = project.settings()?;
        let functions = || {
            project
                .subjects()
                .flat_map(|subject| &subject.index.functions)
        };
        let is_unknown =
            |name: &&String| !functions().any(|function| rename::names(name, function));
        // The workspace's table is for all its packages.
        let has_own_table = project.cargo.package.metadata.get("selftest").is_some();
        for name in settings
            .skip
            .iter()
            .filter(is_unknown)
            .filter(|_| has_own_table)
        {
            project.cargo.reporter.warn(
                format!(
                    "the setting `skip` names `{name}`, which this build of `{}` does not have",
                    project.name()
                ),
                "`cargo selftest show` lists the services",
            );
        }
        let criteria = Criteria::chosen(options.criteria, &settings.criteria);
        let limit = options.max_tests.or(settings.max_tests);
        if criteria.has(Criterion::Random) && (criteria.0.len() > 1 || limit.is_none()) {
            return Err(Error::usage(
                "`random` draws a given number of tests, and combines with no criterion",
                "run `cargo selftest generate --criteria random --max-tests N`",
            ));
        }
        Ok(Plan {
            explores: options.explores && !criteria.has(Criterion::Random),
            time: options.budget,
            criteria,
            most_tests: limit.map_or(usize::MAX, NonZeroUsize::get),
        })
    }

    /// The crate's share of the exploration, which starts now.
    pub fn budget_for(&self, project: &Project, position: usize) -> Option<Budget> {
        let services = project.crates[position].subject.services().count();
        let share = services as f64 / project.service_count().max(1) as f64;
        self.explores.then(|| Budget {
            steps: (STEPS as f64 * share).ceil() as usize,
            deadline: self.time.map(|time| Instant::now() + time.mul_f64(share)),
            solver: Some(&selftest_symbolic::PathSolver),
            awaits_panic_in: None,
        })
    }

    /// How many tests the package may have once the crate at `position` is done. Under a limit,
    /// each later crate is left a share that goes by its number of services.
    pub fn limit_after(&self, project: &Project, audit: &Audit, position: usize) -> usize {
        let later = (position + 1..project.crates.len()).filter(|_| self.most_tests < usize::MAX);
        later.fold(self.most_tests, |limit, other| {
            let services = project.crates[other].subject.services().count();
            let share = self.most_tests.saturating_mul(services) / project.service_count().max(1);
            (limit - share).saturating_add(audit.running(project, other).len())
        })
    }
}
