//! Adds to a binary's suite the scenarios that its recorded traffic gives.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;
use selftest_base::criteria::Criterion;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::text::plural;
use selftest_cases::suite::scenario::{self, How, Player, Scenario};
use selftest_cases::suite::{self, Model, Standing, Test, naming};
use selftest_events::{Endpoint, Event, Survivor};
use selftest_host::probe::executable;
use selftest_scenarios::Routes;
use selftest_scenarios::generate::{self, Chosen, Finding, Generated};
use selftest_scenarios::trace::Trace;
use selftest_source::mutants::MutantId;
use serde::{Deserialize, Serialize};

use super::faults::Fate;
use super::generator::Inputs;
use super::progress;
use crate::archive;
use crate::changes::Changes;
use crate::project::{Audit, Project, Prover, names_checkout, suite_target};

/// Where applications keep their SQL, unless the settings say.
const USUAL_MIGRATIONS: &str = "migrations";

/// What became of a binary's traffic. It is kept, since the same work on the same code gives no more.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// Of the traces and the options.
    inputs: u64,
    /// Of the workspace's files, once the suite was written.
    stamp: String,
    /// The ids of the scenarios that the suite then had.
    tests: BTreeSet<String>,
    pub endpoints: Vec<Endpoint>,
    pub fates: Vec<Fate>,
    /// Each service with a recorded status that has no test, and the reason.
    failures: Vec<(String, String, String)>,
    #[serde(skip)]
    pub new_findings: usize,
}

fn summary_path(project: &Project, binary: &str) -> PathBuf {
    let scratch = project.cargo.workspace.scratch();
    scratch.join("scenarios").join(format!("{binary}.json"))
}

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
    }
    Ok(traces)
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
    let traces = &traces_of(project, inputs.traces, binary)?;
    let Some(first) = traces.first() else {
        return Ok(Summary::default());
    };
    let (workspace, seeds) = (project.cargo.workspace, plan.criteria.has(Criterion::Fault));
    let options = (seed, seeds, plan.explores, plan.most_tests);
    let digest = selftest_base::hash::hash((format!("{traces:?}"), options));
    let tests = BTreeSet::from_iter(scenarios_of(audit, binary).map(|(test, _)| test.id.clone()));
    let known: Option<Summary> = files::read_cached(&summary_path(project, binary));
    if let Some(known) = known.filter(|known| {
        known.inputs == digest && known.tests == tests && known.stamp == archive::stamp(workspace)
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
    let probe = &mut prover.probes[position];
    let trial = probe.executable()?.play(
        &first.scenario(&(0..first.exchanges.len().min(1)).collect()),
        How::Plain { environment: 0 },
    );
    trial
        .problem
        .as_ref()
        .and_then(executable::lack)
        .map_or(Ok(()), Err)?;
    let code = probe.read_program(seeds)?;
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
    // The paths that only the tests have are no routes.
    let literals = inputs
        .survey
        .policy
        .literals
        .iter()
        .filter(|it| code.text.contains(&format!("\"{it}\"")));
    let (routes, constants) = (&Routes::new(literals), &code.dictionary.all());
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
    Ok(Summary {
        inputs: digest,
        ..adopter.adopt(generated, audit, plan.most_tests)
    })
}

struct Adopter<'a> {
    project: &'a Project<'a>,
    position: usize,
    binary: &'a str,
    faults: BTreeMap<MutantId, Survivor>,
}

impl Adopter<'_> {
    fn test_of(
        &self,
        Chosen {
            service,
            twist,
            expected,
            is_made_up,
            caught,
        }: &Chosen,
    ) -> Test {
        let case = expected.scenario.to_case(service);
        let fault = caught
            .iter()
            .filter_map(|id| self.faults.get(id))
            .min_by_key(|it| it.change.len());
        let purpose = fault.map(|it| format!("Fails if {} in `{}`.", it.change, it.function));
        let required = &self.project.crates[self.position].target.required_features;
        Test {
            id: suite::id_for(&case, Some(self.binary)),
            name: expected.scenario.name(service, twist),
            unit: scenario::unit_of(self.binary),
            binary: Some(self.binary.to_owned()),
            purpose: purpose.unwrap_or_else(|| {
                format!("{}.", format!("Covers `{service}` {twist}").trim_end())
            }),
            standing: if *is_made_up {
                Standing::Pending
            } else {
                Standing::WeakAccept
            },
            features: required
                .iter()
                .cloned()
                .chain(self.project.extra_features())
                .unique()
                .collect(),
            masked: expected.masked.clone(),
            case,
            ..Test::default()
        }
    }

    /// A finding is new until the model of its service lists it. Returns how many were new.
    fn note_findings(&self, findings: Vec<Finding>, models: &mut Vec<Model>) -> usize {
        let unit = scenario::unit_of(self.binary);
        let old = Vec::from_iter(models.extract_if(.., |model| model.unit == unit));
        let mut count = 0;
        for (service, findings) in findings
            .into_iter()
            .into_group_map_by(|it| it.service.clone())
            .into_iter()
            .sorted_by_key(|it| it.0.clone())
        {
            let mut model = Model::new(&service, unit.clone(), Some(self.binary));
            for Finding {
                message, scenario, ..
            } in findings
            {
                let new = !old
                    .iter()
                    .any(|it| it.service == service && it.panics.contains(&message));
                count += usize::from(new);
                model.panics.insert(message.clone());
                self.project.cargo.reporter.count("findings", 1);
                self.project.cargo.reporter.emit(Event::Finding {
                    kind: if message.starts_with("panics") {
                        "panics"
                    } else {
                        "server_error"
                    },
                    consumer: None,
                    service: service.clone(),
                    services: vec![service.clone()],
                    witness: BTreeMap::new(),
                    message,
                    calls: scenario::render::statements(&scenario.to_case(&service))
                        .iter()
                        .map(|it| it.lines().map(str::trim).join(""))
                        .collect(),
                    new,
                });
            }
            models.push(model);
        }
        count
    }

    fn adopt(&self, generated: Generated, audit: &mut Audit, most_tests: usize) -> Summary {
        let (mut all, mut caught) = (audit.tests.clone(), generated.caught);
        for chosen in &generated.chosen {
            let test = self.test_of(chosen);
            if all.len() >= most_tests || names_checkout(self.project.cargo.workspace, &test) {
                caught.retain(|id| !chosen.caught.contains(id));
            } else if all.iter().all(|known| known.id != test.id) {
                all.push(test);
            }
        }
        naming::make_unique(&mut all);
        audit.add_holding(all.split_off(audit.tests.len()));
        if generated.needs_migrations {
            let note = format!(
                "`{}` does not prepare its database itself, so each scenario applies `{USUAL_MIGRATIONS}/` first",
                self.binary
            );
            self.project.cargo.reporter.note(note);
        }
        let fate = |(id, fault): (&MutantId, &Survivor)| Fate {
            fault: Survivor {
                reached: generated.reached.contains(id),
                ..fault.clone()
            },
            is_run: generated.run.contains(id),
            is_caught: caught.contains(id),
        };
        let endpoint = |(service, statuses): (&String, &generate::Statuses)| {
            let (method, path) = service
                .split_once(' ')
                .map(|(method, path)| (method.to_owned(), path.to_owned()))
                .unzip();
            let statuses_recorded = statuses
                .recorded
                .iter()
                .flat_map(|it| it.parse())
                .sorted()
                .collect();
            Endpoint {
                program: self.binary.to_owned(),
                method,
                path,
                statuses_recorded,
                statuses_tested: Vec::new(),
            }
        };
        Summary {
            endpoints: generated
                .services
                .iter()
                .map(endpoint)
                .sorted_by_key(|it| it.path.clone())
                .collect(),
            fates: self.faults.iter().map(fate).collect(),
            failures: generated
                .failures
                .into_iter()
                .map(|((service, status), why)| (service, status, why))
                .collect(),
            new_findings: self.note_findings(generated.findings, &mut audit.models),
            ..Summary::default()
        }
    }
}

/// The settings that would mend what the program complained of, or else what the user can do.
fn advice(why: &str) -> String {
    let address = why
        .split_once("connects to ")
        .and_then(|(_, rest)| rest.split([',', '\n']).next());
    match address.filter(|it| it.parse::<std::net::SocketAddr>().is_ok()) {
        Some(address) => format!("if that server is a throwaway one, add `disposable.servers = [\"{address}\"]` to `[package.metadata.selftest]`; else give the program its address by a variable or an argument, and record again"),
        None if why.contains("on a fresh state") => "record the requests that set it up in the same run; a token that the client signs itself cannot be repeated; name the SQL that does with `scenarios.migrations` in `[package.metadata.selftest]`".to_owned(),
        None if why.contains("from run to run") => "test that part by hand, in a file of your own in `selftest/`".to_owned(),
        None => "a scenario's program has only its own directory; set what it lacks with `scenarios.env = { NAME = \"value\" }` in `[package.metadata.selftest]`".to_owned(),
    }
}

impl Summary {
    /// Shows each endpoint with what the written suite tests of it, and keeps that for the next run.
    pub fn report(&mut self, project: &Project, audit: &Audit, position: usize) -> Result<()> {
        let Some(binary) = project.crates[position]
            .binary()
            .filter(|_| !self.endpoints.is_empty())
        else {
            return Ok(());
        };
        let (reporter, scenarios) = (
            project.cargo.reporter,
            Vec::from_iter(scenarios_of(audit, binary)),
        );
        for endpoint in &mut self.endpoints {
            let name = endpoint.method.iter().chain(&endpoint.path).join(" ");
            let own = scenarios.iter().filter(|(test, it)| {
                test.case.service == name || it.is_command() && name.is_empty()
            });
            let statuses = own.filter_map(|(_, it)| it.turns[it.target].status()?.parse().ok());
            endpoint.statuses_tested = statuses.sorted().dedup().collect();
            reporter.emit(Event::Endpoint(endpoint.clone()));
        }
        for (why, own) in self
            .failures
            .iter()
            .into_group_map_by(|it| &it.2)
            .into_iter()
            .sorted()
        {
            let named = own
                .iter()
                .take(3)
                .map(|(service, status, _)| format!("`{service}` with {status}"))
                .join(", ");
            let more = if own.len() > 3 {
                format!(" and {} more", own.len() - 3)
            } else {
                String::new()
            };
            reporter.warn(
                format!("no scenario repeats {named}{more}: the program {why}"),
                advice(why),
            );
        }
        reporter.count("scenarios", scenarios.len());
        if !scenarios.is_empty() {
            project.mount_scenarios(position)?;
        }
        self.stamp = archive::stamp(project.cargo.workspace);
        self.tests = scenarios.iter().map(|(test, _)| test.id.clone()).collect();
        files::write_json(&summary_path(project, binary), self)
    }
}
