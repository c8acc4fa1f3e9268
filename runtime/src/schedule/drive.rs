//! The cycle: choose a case, run it, take in its verdicts, and choose again.

use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::{Outcome, Scheduler};
use crate::arbiter::{Ending, Evidence};
use crate::lock;
use crate::report::{CaseReport, NotRun, Report, Stop};
use crate::verdict::Verdict;
use crate::visit::Visit;

/// When a run starts no more cases. Those in flight still end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// No case starts after the first `fail` or `error`.
    pub fail_fast: bool,
    pub max_tests: Option<NonZeroUsize>,
    pub budget: Option<Duration>,
    /// How many cases may be in flight.
    pub jobs: NonZeroUsize,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            fail_fast: false,
            max_tests: None,
            budget: None,
            jobs: NonZeroUsize::MIN,
        }
    }
}

/// Reads `1.5`.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    (duration.filter(|duration| !duration.is_zero()))
        .ok_or_else(|| format!("it must be a number of seconds above 0, and not `{text}`"))
}

/// The parts of a runner that stay on the thread that drives.
pub trait Runner {
    /// The position of the visit's service, which it adds if the plan did not have it.
    fn locate(&mut self, visit: &Visit, scheduler: &mut Scheduler) -> usize;

    /// May add clues to the evidence of a case that has just ended.
    fn examine(&mut self, _case: usize, _report: &mut CaseReport) {}

    /// Hears of each case as it ends.
    fn ended(&mut self, case: usize, report: &CaseReport, outcome: &Outcome);
}

/// `run` is given a position in the plan. After an error of its own, nothing more is started.
pub fn drive<E: Send>(
    mut scheduler: Scheduler,
    limits: Limits,
    runner: &mut dyn Runner,
    run: &(dyn Fn(usize) -> Result<Evidence, E> + Sync),
) -> Result<Report, E> {
    let (mut report, begun) = (Report::default(), Instant::now());
    let (mut started, mut in_flight, mut has_failed) = (0, 0, false);
    // A channel would add 50 kB to a deployed binary.
    let (ended, bell) = (Mutex::new(Vec::new()), Condvar::new());
    let hand_in = |result| {
        lock(&ended).push(result);
        bell.notify_one();
    };
    let try_case = |case| {
        let start = Instant::now();
        hand_in((case, run(case), start.elapsed()));
    };
    let stop = thread::scope(|scope| {
        loop {
            let next = match limits
                .budget
                .map(|budget| budget.saturating_sub(begun.elapsed()))
            {
                _ if limits.fail_fast && has_failed => Err(Stop::FailFast),
                _ if limits.max_tests.is_some_and(|most| started >= most.get()) => {
                    Err(Stop::MaxTests)
                }
                _ if in_flight == limits.jobs.get() => Ok(None),
                // A run that tried nothing would look green, so the first case starts in any event.
                left if started == 0 => {
                    Ok(scheduler.choose(left).or_else(|| scheduler.choose(None)))
                }
                Some(Duration::ZERO) => Err(Stop::Budget),
                left => scheduler.choose(left).map(Some).ok_or(Stop::Budget),
            };
            if let Ok(Some(case)) = next {
                scheduler.start(case);
                (started, in_flight) = (started + 1, in_flight + 1);
                // With no other thread to be had, it runs on this one.
                let spawn = || thread::Builder::new().spawn_scoped(scope, move || try_case(case));
                if limits.jobs.get() == 1 || spawn().is_err() {
                    try_case(case);
                }
                continue;
            }
            let results =
                bell.wait_while(lock(&ended), |results| results.is_empty() && in_flight > 0);
            let Some((case, evidence, duration)) =
                results.unwrap_or_else(PoisonError::into_inner).pop()
            else {
                return Ok(next.err());
            };
            in_flight -= 1;
            let mut done = CaseReport {
                name: scheduler.case(case).name.clone(),
                evidence: evidence?,
                duration,
            };
            runner.examine(case, &mut done);
            has_failed |= done.verdict() >= Some(Verdict::Error);
            // An ignored case takes no place from another.
            started -= usize::from(done.evidence.ending == Ending::Ignored);
            let outcome =
                Outcome::read(&done.evidence, |visit| runner.locate(visit, &mut scheduler));
            runner.ended(case, &done, &outcome);
            scheduler.finish(case, outcome);
            report.cases.push(done);
        }
    })?;
    let names = scheduler
        .pending()
        .iter()
        .map(|&case| scheduler.case(case).name.clone());
    report.not_run = stop
        .into_iter()
        .flat_map(|stop| names.clone().map(move |name| NotRun { name, stop }))
        .collect();
    report.suspects = scheduler.suspects();
    Ok(report)
}
