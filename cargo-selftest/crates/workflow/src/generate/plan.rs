//! What one package's suite is to cover, and how large it may be.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use selftest_base::criteria::{Criteria, Criterion};
use selftest_base::exit::{Error, Result};
use selftest_cases::feature::Feature;
use selftest_cases::suite::rename;
use selftest_synthesis::search::Budget;

use super::Options;
use crate::project::{Audit, Project};

/// How many calls in the probe the exploration of a package may make, unless it is given a time.
const STEPS: usize = 750_000;
/// How many the hunt for the survivors may make for each seeded fault, and at least and at most.
const HUNT_STEPS: usize = 400;
const LEAST_HUNT_STEPS: usize = 200_000;
const MOST_HUNT_STEPS: usize = 1_500_000;
/// The hunt's share of a `--budget`.
const HUNT_SHARE: f64 = 0.3;

pub struct Plan {
    pub criteria: Criteria,
    /// `usize::MAX`, unless someone asked for a limit.
    pub most_tests: usize,
    pub explores: bool,
    /// How long each package may be explored, if `--budget` says.
    time: Option<Duration>,
}

fn share_of(project: &Project, position: usize) -> f64 {
    let services = project.crates[position].subject.services().count();
    services as f64 / project.service_count().max(1) as f64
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
        let share = share_of(project, position);
        let left = 1.0
            - if self.criteria.has(Criterion::Fault) {
                HUNT_SHARE
            } else {
                0.0
            };
        self.budget((STEPS as f64 * share).ceil() as usize, share * left)
    }

    /// The same for the hunt among so many seeded faults.
    pub fn hunt_budget_for(
        &self,
        project: &Project,
        position: usize,
        faults: usize,
    ) -> Option<Budget> {
        let steps = (faults * HUNT_STEPS).clamp(LEAST_HUNT_STEPS, MOST_HUNT_STEPS);
        self.budget(steps, share_of(project, position) * HUNT_SHARE)
    }

    fn budget(&self, steps: usize, share_of_time: f64) -> Option<Budget> {
        self.explores.then(|| Budget {
            steps,
            deadline: self
                .time
                .map(|time| Instant::now() + time.mul_f64(share_of_time)),
            solver: Some(&selftest_symbolic::PathSolver),
            awaits_panic_in: None,
        })
    }

    /// Whether a test is kept for this feature. The faults at a comparison ask more than its boundaries do.
    pub fn wants(&self, feature: Feature) -> bool {
        match feature {
            Feature::Edge(_) => self.criteria.has(Criterion::Branch),
            Feature::Boundary(..) => {
                self.criteria.has(Criterion::Branch) && !self.criteria.has(Criterion::Fault)
            }
            _ => feature.is_required(),
        }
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
