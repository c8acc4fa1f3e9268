//! Runs of the seeded build, with one mutant on.

use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::{Fault, Reach, Reached, Request, Run, Trials};
use selftest_source::mutants::{ANY_ORDER, MutantId};

use super::lane::{Lane, Process};
use super::lessons::Lessons;
use super::locator::Locator;
use super::program_of;
use super::wire::{self, Order, Reply};
use super::worker::Worker;

const MOST_AT_ONCE: usize = 128;

fn read(reply: &[u8], orders: &[Order], locator: &mut Locator) -> Run {
    let run = Reply(reply).whole_run(orders, locator);
    run.unwrap_or_else(|| Fault::Crashed.into())
}

fn ask(worker: &mut Worker, locator: &mut Locator, request: &[u8], orders: &[Order]) -> Run {
    match worker.replies(&[request.to_vec()], orders) {
        (_, Some(fault)) => fault.into(),
        (replies, None) => read(&replies[0], orders, locator),
    }
}

/// What became of some mutants that were sent at once.
enum Batch {
    /// So many were tried, and the last one may have spoiled the worker.
    Tried { count: usize, is_spoiled: bool },
    /// One of them left the process changed, so the others' results mean nothing.
    InDoubt,
}

impl Lane<'_> {
    fn with_seeded_worker<T>(
        &mut self,
        case: &Case,
        is_alone: bool,
        work: impl FnOnce(&mut Worker, &mut Locator) -> T,
    ) -> Result<T> {
        let position = program_of(case, Request::Seeded);
        self.with_worker(position, (Process::Environment(0), is_alone), work)
    }

    pub(super) fn reach_seeded(&mut self, case: &Case) -> Result<Reach> {
        let (orders, broken) = self.orders(case, Request::Seeded);
        if let Some(fault) = broken {
            return Ok(Reach {
                run: fault.into(),
                ..Reach::default()
            });
        }
        let mut request = wire::framed(&wire::request(case, &orders, false, 0));
        wire::ask_for_switches(&mut request);
        let reach = |probe: &mut Self| {
            probe.with_seeded_worker(case, false, |worker, locator| {
                let run = ask(worker, locator, &request, &orders);
                (run, std::mem::take(&mut locator.passed))
            })
        };
        let (run, (work, passed)) = reach(self)?;
        let Lessons { repeated, once, .. } = &self.state.lessons;
        let is_known = |switch| repeated.contains(switch) || once.contains_key(switch);
        if !passed.iter().all(|it| is_known(&it.switch)) {
            let (_, (_, again)) = reach(self)?;
            self.state
                .lessons
                .repeated
                .extend(again.iter().map(|it| it.switch));
        }
        let (schemata, Lessons { repeated, once, .. }) =
            (&self.programs.schemata, &mut self.state.lessons);
        let mut mutants = Vec::new();
        for passed in passed {
            if !repeated.contains(&passed.switch) {
                once.entry(passed.switch)
                    .or_default()
                    .insert(case.service.clone());
                continue;
            }
            let is_of_numbers = ![0, ANY_ORDER].contains(&passed.orders);
            mutants.extend(schemata.behind(passed.switch).map(|(id, mutant)| Reached {
                mutant: id,
                may_differ: passed.orders == 0 || passed.orders & mutant.shows_on != 0,
                sides: is_of_numbers.then_some(passed.sides),
            }));
        }
        once.retain(|switch, _| !repeated.contains(switch));
        let first_only = once
            .iter()
            .filter(|(_, services)| services.contains(&case.service));
        let first_only = first_only.flat_map(|(switch, _)| schemata.behind(*switch));
        mutants.extend(first_only.map(|(mutant, _)| Reached {
            mutant,
            may_differ: true,
            sides: None,
        }));
        mutants.sort_by_key(|reached| reached.mutant);
        Ok(Reach { run, mutants, work })
    }

    pub(super) fn try_seeded(&mut self, case: &Case, mutants: &[MutantId]) -> Result<Trials> {
        let mut trials = Trials::default();
        let (orders, None) = self.orders(case, Request::Seeded) else {
            return Ok(trials);
        };
        let plain = wire::framed(&wire::request(case, &orders, false, 0));
        let request_for = |id: &MutantId| {
            let mut request = plain.clone();
            wire::set_mutant(
                &mut request,
                self.programs.schemata.mutants.get(*id as usize),
            );
            (*id, request)
        };
        let (first_only, others): (Vec<_>, Vec<_>) = (mutants.iter().map(request_for))
            .partition(|(id, _)| self.state.lessons.runs_once(&self.programs.schemata, *id));
        for (id, request) in first_only {
            let run = self.with_seeded_worker(case, true, |worker, locator| {
                ask(worker, locator, &request, &orders)
            })?;
            trials.differing.push((id, run));
        }
        let mut most = Worker::room_for(&plain)
            .saturating_sub(2)
            .clamp(1, MOST_AT_ONCE);
        let mut rest = &others[..];
        while !rest.is_empty() {
            let sent = &rest[..rest.len().min(most)];
            let batch = self.with_seeded_worker(case, false, |worker, locator| {
                try_batch(worker, locator, (&plain, &orders), sent, &mut trials)
            })?;
            match batch {
                Batch::InDoubt => most = 1,
                Batch::Tried { count: 0, .. } => break,
                Batch::Tried { count, is_spoiled } => {
                    self.state
                        .lessons
                        .spoiling
                        .extend(is_spoiled.then_some(sent[count - 1].0));
                    rest = &rest[count..];
                }
            }
        }
        Ok(trials)
    }
}

/// Runs the mutants between two runs without one. The first is what they are compared with, and the
/// last shows whether the process is still as it was.
fn try_batch(
    worker: &mut Worker,
    locator: &mut Locator,
    (plain, orders): (&Vec<u8>, &[Order]),
    mutants: &[(MutantId, Vec<u8>)],
    trials: &mut Trials,
) -> Batch {
    let mutated = mutants.iter().map(|(_, request)| request);
    let requests = Vec::from_iter(itertools::chain!([plain], mutated, [plain]).cloned());
    let (replies, fault) = worker.replies(&requests, orders);
    let Some((before, later)) = replies.split_first() else {
        return Batch::Tried {
            count: 0,
            is_spoiled: false,
        };
    };
    let mut is_spoiled = fault.is_some();
    if let Some(after) = later.get(mutants.len()).filter(|after| *after != before) {
        let (again, _) = worker.replies(std::slice::from_ref(plain), orders);
        is_spoiled = again.first() == Some(after) && trials.unsteady.is_empty();
        match is_spoiled {
            true => worker.spoil(),
            false => trials
                .unsteady
                .extend([before, after].map(|it| read(it, orders, locator))),
        }
    }
    // A crash may be due to memory that an earlier mutant has damaged, but a hang is too slow to repeat.
    let is_late = later.len() >= mutants.len();
    if is_spoiled && mutants.len() > 1 && is_late {
        return Batch::InDoubt;
    }
    let answered = mutants
        .iter()
        .zip(later)
        .filter(|(_, reply)| *reply != before);
    (trials.differing).extend(answered.map(|((id, _), reply)| (*id, read(reply, orders, locator))));
    match fault.filter(|_| !is_late) {
        Some(Fault::Crashed) if !later.is_empty() => Batch::Tried {
            count: later.len(),
            is_spoiled: false,
        },
        Some(fault) => {
            trials
                .differing
                .push((mutants[later.len()].0, fault.into()));
            Batch::Tried {
                count: later.len() + 1,
                is_spoiled,
            }
        }
        None => Batch::Tried {
            count: mutants.len(),
            is_spoiled,
        },
    }
}
