//! The probe's seeded build, and runs of it with one mutant on.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use crate::build::{Built, Cargo};
use cargo_metadata::diagnostic::Diagnostic;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::case::Case;
use selftest_cases::executor::{Fault, Reach, Reached, Request, Run, Trials};
use selftest_source::mutants::{ANY_ORDER, Complaint, MutantId, Schemata, SwitchId};

use super::copy::SourceCopy;
use super::sites::Locator;
use super::wire::{self, Order, Reply};
use super::worker::Worker;
use super::{Probe, Process, SEEDED, program_of};
use crate::build::wrapper::Plan;

/// After so many failed builds, an error takes all the mutants of its function along.
const MOST_NARROW_BUILDS: usize = 8;
const MOST_AT_ONCE: usize = 128;

#[derive(Default)]
pub struct Seeding {
    pub schemata: Schemata,
    is_seeded: bool,
    /// The switches that a case has passed in two runs in a row.
    repeated: HashSet<SwitchId>,
    /// Those that only the first case of a process passes, as in what fills a lazy static, with the
    /// services that have led to each.
    once: BTreeMap<SwitchId, BTreeSet<String>>,
    /// The mutants that have hung, crashed or left something behind.
    spoiling: HashSet<MutantId>,
}

impl Seeding {
    fn runs_once(&self, mutant: MutantId) -> bool {
        self.once
            .contains_key(&self.schemata.mutants[mutant as usize].switch)
    }

    pub fn is_costly(&self, mutant: MutantId) -> bool {
        self.spoiling.contains(&mutant) || self.runs_once(mutant)
    }
}

/// The places in the seeded files that an error and its notes point to.
fn complaint(error: &Diagnostic, copies: &[SourceCopy]) -> Complaint {
    let (primary, others): (Vec<_>, Vec<_>) = error.spans.iter().partition(|span| span.is_primary);
    let notes = error.children.iter().flat_map(|child| &child.spans);
    let spans = primary.into_iter().chain(others).chain(notes);
    let places = spans.flat_map(crate::build::outwards).filter_map(|span| {
        let bytes = span.byte_start as usize..span.byte_end as usize;
        let mut originals = copies
            .iter()
            .filter_map(|copy| copy.original_of(Path::new(&span.file_name)));
        Some((originals.next()?, bytes))
    });
    places.collect()
}

/// Withdraws all the faults, after a build whose errors point to none.
fn give_up(cargo: Cargo, schemata: &mut Schemata, built: &Built) {
    schemata
        .mutants
        .iter_mut()
        .for_each(|it| it.is_withdrawn = true);
    cargo.reporter.warn(
        format!(
            "no faults could be seeded in `{}`, so its tests are chosen without them\n{}",
            cargo.package.name,
            built.detail()
        ),
        "that is a fault of `cargo selftest`, so please report it",
    );
}

/// Writes the seeded copies and withdraws mutants, until `build` gives no failure. So many `more`
/// builds may fail before errors take whole functions along.
pub(super) fn seed(
    cargo: Cargo,
    schemata: &mut Schemata,
    (copies, more): (&[SourceCopy], usize),
    build: &mut dyn FnMut() -> Result<Option<Built>>,
) -> Result<()> {
    for failures in 0.. {
        if schemata.seeded().next().is_none() {
            break;
        }
        let sources = schemata.sources();
        copies
            .iter()
            .try_for_each(|copy| copy.write(&mut |path| Ok(sources[path].text.clone())))?;
        let Some(built) = build()? else { break };
        let complaints = Vec::from_iter(built.errors().map(|error| complaint(error, copies)));
        if !schemata.withdraw(&sources, &complaints, failures >= MOST_NARROW_BUILDS + more) {
            give_up(cargo, schemata, &built);
        }
    }
    Ok(())
}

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

impl Probe<'_> {
    pub(super) fn build_seeded(&mut self) -> Result<()> {
        let copy = SourceCopy::new(
            &self.subject.index,
            self.target,
            self.cargo.workspace,
            "seeded",
        );
        if !std::mem::replace(&mut self.seeding.is_seeded, true) {
            let sources = copy
                .sources
                .iter()
                .map(|path| Ok((path.to_path_buf(), files::read(path)?)));
            self.seeding.schemata =
                Schemata::new(&self.subject.index, &sources.collect::<Result<_>>()?);
        }
        let plan = Plan {
            roots: vec![copy.roots()],
            is_seeded: true,
            ..self.plan("seeded-probes")
        };
        for side in 0..2 {
            let (plain, seeded) = self.programs.split_at_mut(SEEDED);
            seeded[side].driver.follow(&plain[side].driver);
            if self.programs[SEEDED + side].driver.needs_build() {
                let mut schemata = std::mem::take(&mut self.seeding.schemata);
                seed(
                    self.cargo,
                    &mut schemata,
                    (std::slice::from_ref(&copy), 0),
                    &mut || self.build_by(SEEDED + side, &plan),
                )?;
                self.seeding.schemata = schemata;
            }
        }
        Ok(())
    }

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
                (run, std::mem::take(&mut locator.sites.passed))
            })
        };
        let (run, (work, passed)) = reach(self)?;
        let Seeding { repeated, once, .. } = &self.seeding;
        let is_known = |switch| repeated.contains(switch) || once.contains_key(switch);
        if !passed.iter().all(|it| is_known(&it.switch)) {
            let (_, (_, again)) = reach(self)?;
            self.seeding
                .repeated
                .extend(again.iter().map(|it| it.switch));
        }
        let Seeding {
            schemata,
            repeated,
            once,
            ..
        } = &mut self.seeding;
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
                self.seeding.schemata.mutants.get(*id as usize),
            );
            (*id, request)
        };
        let (first_only, others): (Vec<_>, Vec<_>) =
            (mutants.iter().map(request_for)).partition(|(id, _)| self.seeding.runs_once(*id));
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
                    self.seeding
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
