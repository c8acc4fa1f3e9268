//! What the workbench can ask for. Each is one of the commands, or a part of one.

use selftest_base::exit::{Error, Result, Status};
use selftest_cases::decision::Decision;
use selftest_cases::operation::edit::Origin;
use selftest_cases::operation::{Mistake, Operation};
use selftest_events::{Event, Reporter, Transcript};
use selftest_host::workspace::{CargoFlags, Workspace};
use selftest_workflow::decide::Order;
use selftest_workflow::project::{self, Project, Prover};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cli::{self, Review};
use crate::commands::report::{Wanted, gather, steps};
use crate::commands::review::settle;
use crate::commands::{compare, explore, run};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
enum Action {
    Load {
        models: bool,
    },
    Decide {
        test: String,
        seen: String,
        decision: Decision,
    },
    Drop {
        test: String,
    },
    Save {
        operation: Box<Operation>,
    },
    Run {
        select: Vec<String>,
    },
    Compare {
        select: Vec<String>,
    },
    Explore {
        service: String,
        path: String,
    },
    Step {
        test: String,
    },
}

#[derive(Deserialize)]
struct Asked {
    /// Without it, all that were selected.
    package: Option<String>,
    request: Action,
}

#[derive(Serialize)]
struct Answer {
    /// As the command would exit.
    status: u8,
    #[serde(flatten)]
    transcript: Transcript,
    value: Value,
}

fn usage(error: impl ToString) -> Error {
    Error::new(
        error
            .to_string()
            .trim_start_matches("error: ")
            .lines()
            .next()
            .unwrap_or_default(),
        "correct it",
    )
    .with_status(Status::Usage)
}

pub fn answer(body: &[u8], flags: &CargoFlags) -> String {
    let reporter = Reporter::silent();
    let attempt = || {
        let Asked { package, request } = serde_json::from_slice(body).map_err(usage)?;
        let mut workspace = Workspace::load(flags)?;
        package
            .iter()
            .try_for_each(|name| workspace.keep_only(name))?;
        perform(request, &workspace, &reporter)
    };
    let (status, value) = attempt().unwrap_or_else(|error: Error| {
        reporter.emit(Event::Error {
            message: error.cause,
            help: error.help,
        });
        (error.status, Value::Null)
    });
    serde_json::to_string(&Answer {
        status: status as u8,
        transcript: reporter.into_transcript(),
        value,
    })
    .expect("it is plain data")
}

fn flags<T: clap::Args>(words: impl IntoIterator<Item = String>) -> Result<T> {
    cli::parsed(words.into_iter().map(Into::into)).map_err(usage)
}

fn perform(action: Action, workspace: &Workspace, reporter: &Reporter) -> Result<(Status, Value)> {
    let after_flags = |names: Vec<String>| ["--".to_owned()].into_iter().chain(names);
    let status = match action {
        Action::Load { models } => {
            return Ok((
                Status::Success,
                json!(gather(
                    workspace,
                    reporter,
                    Wanted {
                        models,
                        operations: true
                    }
                )?),
            ));
        }
        Action::Save { operation } => {
            return Ok((
                Status::Success,
                json!(save(*operation, workspace, reporter)?),
            ));
        }
        Action::Step { test } => return Ok((Status::Success, step(&test, workspace, reporter)?)),
        Action::Decide {
            test,
            seen,
            decision,
        } => settle(
            &Review::default(),
            vec![Order {
                name: test,
                decision,
                seen: Some(seen),
            }],
            workspace,
            reporter,
        ),
        Action::Drop { test } => settle(
            &Review {
                drop: Some(vec![test]),
                ..Review::default()
            },
            Vec::new(),
            workspace,
            reporter,
        ),
        Action::Run { select } => run::run(
            &flags(select.iter().map(|name| format!("--select={name}")))?,
            workspace,
            reporter,
        ),
        Action::Compare { select } => {
            compare::run(&flags(after_flags(select))?, workspace, reporter)
        }
        Action::Explore { service, path } => {
            let path = (!path.trim().is_empty()).then(|| format!("--path={}", path.trim()));
            let words = path
                .into_iter()
                .chain(["--trace".to_owned()])
                .chain(after_flags(vec![service]));
            explore::run(&flags(words)?, workspace, reporter)
        }
    };
    Ok((status?, Value::Null))
}

/// Returns the id of its test.
fn save(
    operation: Operation,
    workspace: &Workspace,
    reporter: &Reporter,
) -> Result<Option<String>> {
    let _lock = project::lock(workspace, reporter)?;
    let project: Project = project::only_package(workspace, reporter)?.with_mounts()?;
    let explain = |Mistake { cause, help, .. }| Error::new(cause, help).with_status(Status::Usage);
    let (spec, origin) = (
        project.load_spec()?,
        Origin {
            file: None,
            overwrites: false,
        },
    );
    project.take_in(std::slice::from_ref(&operation), &spec, origin, &explain)?;
    reporter.status("Saved", operation.name.clone());
    let mut tests = project.load_suite()?.tests.into_iter();
    Ok(operation.id.or_else(|| {
        Some(
            tests
                .find(|test| test.filing.title.as_ref() == Some(&operation.name))?
                .id,
        )
    }))
}

fn step(id: &str, workspace: &Workspace, reporter: &Reporter) -> Result<Value> {
    let _lock = project::lock(workspace, reporter)?;
    let project = project::only_package(workspace, reporter)?;
    let test = project
        .load_suite()?
        .tests
        .into_iter()
        .find(|test| test.id == id);
    let test =
        test.ok_or_else(|| Error::new("the suite no longer has this test", "refresh the page"))?;
    let probe_context = project::probe_context(
        workspace,
        reporter,
        &selftest_host::load::survey(workspace)?,
    )?;
    Ok(json!(steps::moments(
        &mut Prover::new(&project, &probe_context, 0),
        &test
    )?))
}
