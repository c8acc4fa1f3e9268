//! Checks the committed tests against today's code.

use super::plan::Plan;
use selftest_base::criteria::Criterion;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_cases::check::health::Health;
use selftest_events::Reporter;
use selftest_host::probe::ProbeContext;
use selftest_synthesis::reduce::committed;

use super::{Options, summary, untested};
use crate::causes::Causes;
use crate::decide;
use crate::gate;
use crate::project::{Audit, Project, Prover};
use crate::standing;

pub fn committed<'a>(
    project: &'a Project,
    probe_context: &'a ProbeContext,
    (options, plan): (&Options, &Plan),
) -> Result<(Prover<'a>, Audit)> {
    let mut prover = Prover::new(project, probe_context, options.seed);
    // Only goals need the calls to be traced.
    let has_goals = plan
        .criteria
        .0
        .iter()
        .any(|it| ![Criterion::Fault, Criterion::Branch].contains(it));
    prover
        .probes
        .iter_mut()
        .for_each(|probe| probe.has_hooks = has_goals || !project.is_plain());
    let suite = project.load_suite()?;
    if !suite.tests.is_empty() {
        let count = plural(suite.tests.len(), "committed test");
        project
            .cargo
            .reporter
            .status("Checking", format!("{count} of {}", project.name()));
    }
    let mut audit = prover.audit(suite)?;
    if options.check {
        return Ok((prover, audit));
    }
    for (test, health) in audit.tests.iter().zip(&mut audit.health) {
        // The probe hides what the environment supplies, so such a test differs. It is about to be cleaned.
        if matches!(health, Health::Changed { .. })
            && test.filing.title.is_none()
            && committed::holds_any(test, &probe_context.supplied.texts)
        {
            *health = Health::Holds;
        }
    }
    if audit.is_clean() {
        decide::compute_unknown(&mut prover, &mut audit)?;
    }
    Ok((prover, audit))
}

/// Nothing is added while a committed test is in doubt. Stale ones leave the Rust files, so that the rest compiles.
pub fn conclude(
    audits: &mut [(Prover, Audit)],
    options: &Options,
    reporter: &Reporter,
) -> Result<Status> {
    let mut outdated = Vec::new();
    for (prover, audit) in &mut *audits {
        let project = prover.project;
        let mut updates = project.updates(audit)?;
        updates.extend(gate::stale_files(project)?);
        if options.check {
            for (path, _) in &updates {
                outdated.push(format!("`{}`", project.shown(path)));
            }
        } else {
            project.apply(updates)?;
        }
        Causes::find(prover, audit)?.report(audit, reporter);
        if options.check {
            untested::name(project, audit)?;
        }
        summary::count(project, audit, &[], reporter);
    }
    let help = "run `cargo selftest generate` and commit what it writes";
    let failure = |cause: String| Err(Error::failed(cause, help));
    let tests = audits.iter().flat_map(|(_, audit)| &audit.tests);
    let is_confirmed = standing::demand(tests, options.require, reporter);
    if !is_confirmed || audits.iter().any(|(_, audit)| !audit.is_clean()) {
        Ok(Status::Failed)
    } else if audits.iter().all(|(_, audit)| audit.tests.is_empty()) {
        failure("there is no committed suite to check".to_owned())
    } else if !outdated.is_empty() {
        failure(format!(
            "the committed files are stale: {}",
            outdated.join(", ")
        ))
    } else {
        reporter.status("Finished", "the committed suite is up to date");
        Ok(Status::Success)
    }
}
