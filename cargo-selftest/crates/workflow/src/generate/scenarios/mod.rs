//! Adds to a binary's suite the scenarios that its recorded traffic gives.

mod adopt;
mod answers;
mod summary;

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::criteria::Criterion;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::text::plural;
use selftest_cases::suite::Test;
use selftest_cases::suite::scenario::{How, Player, Scenario};
use selftest_events::Survivor;
use selftest_host::probe::{Code, Probe, executable};
use selftest_scenarios::Routes;
use selftest_scenarios::generate::differences::{self, Compared};
use selftest_scenarios::generate::{self};
use selftest_scenarios::trace::Trace;
use selftest_source::index::Survey;
use selftest_source::mutants::Mutant;

use crate::archive;
use crate::changes::Changes;
use crate::generate::generator::Inputs;
use crate::generate::progress;
use crate::project::{Audit, Project, Prover, suite_target};

use self::adopt::Adopter;
pub use self::summary::Summary;
use self::summary::summary_path;

/// Where applications keep their SQL, unless the settings say.
const USUAL_MIGRATIONS: &str = "migrations";

fn scenarios_of<'a>(
    audit: &'a Audit,
    binary: &'a str,
) -> impl Iterator<Item = (&'a Test, Scenario)> {
    let own = audit
        .tests
        .iter()
        .filter(move |test| test.binary.as_deref() == Some(binary));
    own.filter_map(|test| Some((test, Scenario::of_case(&test.case)?)))
}

/// The binary's traces, with what the settings add to them.
fn traces_of(project: &Project, all: &[Trace], binary: &str) -> Result<Vec<Trace>> {
    let settings = project.settings()?;
    let mut traces = Vec::from_iter(
        all.iter()
            .filter(|it| {
                it.program == binary
                    && !it.is_empty()
                    && !settings.scenarios.skip.contains(&it.program)
            })
            .cloned(),
    );
    for Trace { launch, .. } in &mut traces {
        let env = launch.env.drain(..).chain(settings.scenarios.env.clone());
        launch.env = BTreeMap::from_iter(env).into_iter().collect();
        launch.migrations.clone_from(&settings.scenarios.migrations);
        launch
            .postgres_from
            .clone_from(&settings.scenarios.postgres);
        launch.servers = settings
            .disposable
            .servers
            .iter()
            .map(ToString::to_string)
            .collect();
        selftest_scenarios::trace::forget_drawn_ports(launch);
    }
    Ok(traces)
}

/// The paths that only the tests have are no routes.
fn routes_of(survey: &Survey, code: &Code) -> Routes {
    Routes::new(
        survey
            .policy
            .literals
            .iter()
            .filter(|it| code.text.contains(&format!("\"{it}\""))),
    )
}

/// Plays what was recorded of a binary, its committed scenarios and variants of both on the `old` one too.
/// Returns the places in its source that the result names, or `None` if nothing of it was recorded.
pub fn compare(
    (project, binary): (&Project, &str),
    (old, new): (&mut Probe, &mut Probe),
    (survey, tests): (&Survey, &[Test]),
    is_changed: &(dyn Fn(&Mutant) -> bool + Sync),
) -> Result<Option<(Compared, Vec<Mutant>)>> {
    let workspace = project.cargo.workspace;
    let traces = &traces_of(
        project,
        &crate::traffic::load(workspace, &archive::root(workspace))?,
        binary,
    )?;
    let own = tests
        .iter()
        .filter(|test| test.binary.as_deref() == Some(binary));
    let committed = &Vec::from_iter(
        own.filter_map(|test| Some((test.case.service.clone(), Scenario::of_case(&test.case)?))),
    );
    if traces.is_empty() && committed.is_empty() {
        return Ok(None);
    }
    let is_command = traces.iter().any(|it| it.status.is_some())
        || committed.iter().any(|(_, it)| it.is_command());
    let code = new.read_program(true, is_command)?;
    let (old, player) = (&*old.executable()?, &*new.executable()?);
    let (routes, constants, mutants) = (
        &routes_of(survey, &code),
        &code.dictionary.all(),
        &player.mutants,
    );
    let changed = Vec::from_iter(mutants.iter().map(is_changed));
    let migrations = project
        .dir()
        .join(USUAL_MIGRATIONS)
        .is_dir()
        .then_some(USUAL_MIGRATIONS);
    let compared = progress::shown(project.cargo.reporter, |progress| {
        let inputs = generate::Inputs {
            player,
            progress,
            traces,
            committed,
            routes,
            constants,
            mutants,
            migrations,
            explores: true,
            seed: 0,
        };
        differences::compare(inputs, old, &|id| changed[id as usize])
    });
    Ok(Some((compared, mutants.clone())))
}

pub fn extend(
    prover: &mut Prover,
    audit: &mut Audit,
    inputs: Inputs,
    position: usize,
) -> Result<Summary> {
    let (project, seed, plan) = (prover.project, prover.seed, inputs.plan);
    let Some(binary) = project.crates[position].binary() else {
        return Ok(Summary::default());
    };
    let mut traces = traces_of(project, inputs.traces, binary)?;
    if traces.is_empty() {
        return Ok(Summary::default());
    }
    let seeds = plan.criteria.has(Criterion::Fault);
    let options = (seed, seeds, plan.explores, plan.most_tests);
    let digest = selftest_base::hash::hash((format!("{traces:?}"), options));
    let tests = BTreeSet::from_iter(scenarios_of(audit, binary).map(|(test, _)| test.id.clone()));
    let known: Option<Summary> = files::read_cached(&summary_path(project, binary));
    if let Some(known) = known.filter(|known| {
        known.inputs == digest
            && known.tests == tests
            && known.stamp == archive::stamp(project.cargo)
    }) {
        return Ok(known);
    }
    let original = project.cargo.original();
    match project.is_plain() {
        true => drop(suite_target::add_entry(
            original.workspace,
            original.package,
            &mut Changes::default(),
        )?),
        false => suite_target::ensure_entry(original.workspace, original.package)?,
    }
    let is_answered = answers::prepare(prover, audit, inputs, position)?;
    traces
        .iter_mut()
        .for_each(|trace| trace.launch.is_answered = is_answered);
    let (traces, first, probe) = (&traces, &traces[0], &mut prover.probes[position]);
    let trial = probe.executable()?.play(
        &first.scenario(&(0..first.exchanges.len().min(1)).collect()),
        How::Plain { environment: 0 },
    );
    trial
        .problem
        .as_ref()
        .and_then(executable::lack)
        .map_or(Ok(()), Err)?;
    let code = probe.read_program(seeds, traces.iter().any(|it| it.status.is_some()))?;
    let player = &*probe.executable()?;
    let faults = player
        .mutants
        .iter()
        .zip(&code.functions)
        .map(|(mutant, function)| {
            let (file, change) = (project.shown(&mutant.file), mutant.change.clone());
            (!mutant.is_withdrawn).then(|| Survivor {
                file,
                line: mutant.line,
                function: function.clone(),
                change,
                reached: false,
            })
        });
    let faults = BTreeMap::from_iter(
        (0..)
            .zip(faults)
            .filter_map(|(id, fault)| Some((id, fault?))),
    );
    if !faults.is_empty() {
        project.cargo.reporter.status(
            "Seeded",
            format!("{} in {binary}", plural(faults.len(), "fault")),
        );
    }
    let committed = &Vec::from_iter(
        scenarios_of(audit, binary).map(|(test, it)| (test.case.service.clone(), it)),
    );
    let (routes, constants) = (&routes_of(inputs.survey, &code), &code.dictionary.all());
    let may_migrate =
        first.launch.migrations.is_none() && project.dir().join(USUAL_MIGRATIONS).is_dir();
    let (migrations, explores) = (may_migrate.then_some(USUAL_MIGRATIONS), plan.explores);
    let generated = progress::shown(project.cargo.reporter, |progress| {
        let mutants = &player.mutants;
        generate::generate(generate::Inputs {
            player,
            progress,
            traces,
            committed,
            routes,
            constants,
            mutants,
            migrations,
            explores,
            seed,
        })
    });
    let adopter = Adopter {
        project,
        position,
        binary,
        faults,
    };
    let summary = adopter.adopt(generated, audit, plan.most_tests);
    // Answers with new ids differ in each recording, and are not to change a suite that has gained nothing.
    if scenarios_of(audit, binary).count() > tests.len() {
        answers::commit(probe.answers(), binary, &mut audit.models);
    }
    Ok(Summary {
        inputs: digest,
        ..summary
    })
}
