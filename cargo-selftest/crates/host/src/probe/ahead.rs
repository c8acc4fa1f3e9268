//! Builds the crate for the probe, plain and seeded, while the command records and learns.
//!
//! None of these builds needs a case, and the work beside them leaves a core idle.

use std::sync::mpsc::{self, Receiver};
use std::thread::Scope;

use selftest_base::exit::Result;
use selftest_events::Reporter;
use selftest_source::index::effects::Reading;
use selftest_source::mutants::Schemata;

use super::batches::Batches;
use super::{OTHER_BUILD, Probe, ProbeContext, SEEDED};
use crate::build::Cargo;

/// What is being built. Nothing comes of a build that fails, so the probe repeats it and reports why.
#[derive(Default)]
pub struct Ahead {
    plain: Option<Receiver<Option<Batches>>>,
    seeded: Option<Receiver<(Schemata, [Option<Batches>; 2])>>,
}

/// Another build that will be needed, if there is time for it.
pub type SpareWork = fn(Cargo, &ProbeContext) -> Result<()>;

impl<'a> Probe<'a> {
    pub fn build_ahead<'s>(
        &mut self,
        scope: &'s Scope<'s, '_>,
        seeds: bool,
        spare_work: Option<SpareWork>,
    ) where
        'a: 's,
    {
        let (
            Cargo {
                workspace, package, ..
            },
            target,
            has_hooks,
        ) = (self.cargo, self.target, self.has_hooks);
        let (subject, context) = (self.programs.subject, self.programs.probe_context);
        let (plain, seeded) = (mpsc::channel(), mpsc::channel());
        let wants_plain = self.programs.all[0].batches.is_none();
        self.ahead = Ahead {
            plain: wants_plain.then_some(plain.1),
            seeded: seeds.then_some(seeded.1),
        };
        scope.spawn(move || -> Result<()> {
            let reporter = Reporter::silent();
            let mut probe = Probe::new(
                Cargo::new(workspace, package, &reporter),
                subject,
                target,
                context,
            );
            probe.has_hooks = has_hooks;
            if wants_plain {
                probe.build(0)?;
                _ = plain.0.send(probe.programs.all[0].batches.take());
            }
            if seeds {
                probe.seed_side(0)?;
                if let Some(work) = spare_work {
                    if subject
                        .services()
                        .any(|it| it.effects.readings.contains(&Reading::BuildFact))
                    {
                        probe.build(OTHER_BUILD)?;
                    }
                    work(probe.cargo, context)?;
                }
                if probe.programs.schemata.seeded().next().is_some() {
                    let batches =
                        [OTHER_BUILD, SEEDED].map(|at| probe.programs.all[at].batches.take());
                    _ = seeded.0.send((probe.programs.schemata, batches));
                }
            }
            Ok(())
        });
    }

    pub fn build_crate(&mut self) -> Result<()> {
        self.await_plain();
        if self.programs.all[0].batches.is_some() {
            Ok(())
        } else {
            self.build(0)
        }
    }

    pub(super) fn await_plain(&mut self) {
        if let Some(batches) = self
            .ahead
            .plain
            .take()
            .and_then(|built| self.awaited(&built))
        {
            self.programs.all[0].batches = batches;
        }
    }

    pub(super) fn await_seeded(&mut self) {
        if let Some((schemata, batches)) = self
            .ahead
            .seeded
            .take()
            .and_then(|built| self.awaited(&built))
        {
            (self.programs.schemata, self.is_seeded) = (schemata, true);
            for (at, batches) in [OTHER_BUILD, SEEDED]
                .into_iter()
                .zip(batches)
                .filter(|(_, it)| it.is_some())
            {
                self.programs.all[at].batches = batches;
            }
        }
    }

    fn awaited<T>(&self, built: &Receiver<T>) -> Option<T> {
        self.cargo
            .reporter
            .progress("Building", None, |_| built.recv().ok())
    }
}
