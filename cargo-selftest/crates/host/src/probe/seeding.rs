//! Builds the probe with the seeded faults.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::diagnostic::Diagnostic;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_source::mutants::{Complaint, Schemata};

use super::copy::SourceCopy;
use super::{Probe, SEEDED};
use crate::build::wrapper::Plan;
use crate::build::{Built, Cargo};

/// After so many failed builds, an error takes all the mutants of its function along.
const MOST_NARROW_BUILDS: usize = 8;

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

impl Probe<'_> {
    pub(super) fn build_seeded(&mut self) -> Result<()> {
        self.await_seeded();
        self.find_faults()?;
        for side in 0..2 {
            let (plain, seeded) = self.programs.all.split_at_mut(SEEDED);
            seeded[side].driver.follow(&plain[side].driver);
            if seeded[side].driver.needs_build() {
                self.seed_side(side)?;
            }
        }
        Ok(())
    }

    pub(super) fn module_texts(&self) -> Result<BTreeMap<PathBuf, String>> {
        let files = self
            .programs
            .subject
            .index
            .modules
            .values()
            .map(|it| &it.file);
        files
            .map(|file| Ok((file.clone(), files::read(&self.compiled_from(file))?)))
            .collect()
    }

    fn find_faults(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.is_seeded, true) {
            let index = &self.programs.subject.index;
            self.programs.schemata = Schemata::new(index, &self.module_texts()?);
            for mutant in &mut self.programs.schemata.mutants {
                mutant.is_withdrawn |= self
                    .seeds_only
                    .as_ref()
                    .is_some_and(|it| !it.contains(&mutant.function));
            }
        }
        Ok(())
    }

    /// Builds the seeded program beside the crate, or the one inside it.
    pub(super) fn seed_side(&mut self, side: usize) -> Result<()> {
        self.find_faults()?;
        let copy = SourceCopy::new(
            &self.programs.subject.index,
            self.target,
            self.cargo.workspace,
            "seeded",
        );
        let plan = Plan {
            roots: vec![copy.roots()],
            is_seeded: true,
            ..self.plan("seeded-probes")
        };
        let mut schemata = std::mem::take(&mut self.programs.schemata);
        seed(
            self.cargo,
            &mut schemata,
            (std::slice::from_ref(&copy), 0),
            &mut || self.build_by(SEEDED + side, &plan),
        )?;
        self.programs.schemata = schemata;
        Ok(())
    }
}
