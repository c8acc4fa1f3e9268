//! The last stage of `generate`.

use std::collections::BTreeSet;

use selftest_base::exit::Result;
use selftest_cases::suite::Test;

use super::generator::Findings;
use crate::project::{Audit, Prover};

/// Writes the suite and runs it. A new test that has failed even once, then or before, is left out.
pub fn suite(
    prover: &Prover,
    audit: &mut Audit,
    committed: &BTreeSet<String>,
    findings: &mut [Findings],
) -> Result<()> {
    let project = prover.project;
    let mut withdraw = |audit: &mut Audit| {
        let failed = prover.failed.borrow();
        let is_lost = |test: &&Test| failed.contains_key(&test.id) && !committed.contains(&test.id);
        let lost = Vec::from_iter(audit.tests.iter().filter(is_lost).cloned());
        for test in &lost {
            audit.remove(&test.id);
            let rejects = &mut findings[project.crate_of(test).unwrap_or(0)]
                .replayed
                .rejects;
            rejects.insert(test.case.service.clone(), failed[&test.id].clone());
        }
        !lost.is_empty()
    };
    withdraw(audit);
    loop {
        project.apply(project.updates(audit)?)?;
        let ran = prover.run_written(&audit.rendered());
        if !withdraw(audit) {
            ran?;
            break;
        }
    }
    for test in &audit.tests {
        if prover.failed.borrow().contains_key(&test.id) {
            let (full_name, name) = (test.full_name(), &test.name);
            project.cargo.reporter.warn(
                format!(
                    "the committed test `{full_name}` failed once, and passed when it was run again"
                ),
                format!("remove it with `cargo selftest review --drop {name}`"),
            );
        }
    }
    Ok(())
}
