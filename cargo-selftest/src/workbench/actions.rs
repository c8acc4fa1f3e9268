//! What the workbench can ask for. Each is one of the commands, or a part of one.

use selftest_base::exit::{Error, Result, Status};
use selftest_cases::decision::Decision;
use selftest_cases::operation::Operation;
use selftest_events::{Reporter, Transcript};
use selftest_host::workspace::{CargoFlags, Workspace};
use selftest_workflow::decide::Order;
use selftest_workflow::project::{self, Prover};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{save, solved};
use crate::cli::{self, Review};
use crate::commands::report::{Use, gather, steps};
use crate::commands::review::{Rest, settle};
use crate::commands::{compare, run};

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
enum Action {
    Load {},
    Decide {
        /// The id of each, and the digest of what was shown of it.
        tests: Vec<(String, String)>,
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
    /// The package to work on. Without it, the request is for all that were selected.
    package: Option<String>,
    request: Action,
}

#[derive(Serialize)]
struct Answer {
    /// The status that the command would exit with.
    status: u8,
    #[serde(flatten)]
    transcript: Transcript,
    value: Value,
}

fn usage(error: impl ToString) -> Error {
    let text = error.to_string();
    let first_line = text.trim_start_matches("error: ").lines().next();
    Error::usage(first_line.unwrap_or_default(), "correct it")
}

pub fn answer(body: &[u8], flags: &CargoFlags) -> String {
    let reporter = Reporter::silent();
    let attempt = || {
        let Asked { package, request } = serde_json::from_slice(body).map_err(usage)?;
        let mut workspace = crate::opener(flags, &reporter).open()?;
        if let Some(name) = package {
            workspace.keep_only(&name)?;
        }
        perform(request, &workspace, &reporter)
    };
    let (status, value) = attempt().unwrap_or_else(|error: Error| {
        reporter.error(error.cause, error.help);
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
    let answer = |value| Ok((Status::Success, value));
    let status = match action {
        Action::Load {} => return answer(json!(gather(workspace, reporter, Use::Workbench)?)),
        Action::Save { operation } => {
            let (status, saved) = save::save(*operation, workspace, reporter)?;
            return Ok((status, json!(saved)));
        }
        Action::Step { test } => return answer(step(&test, workspace, reporter)?),
        Action::Decide { tests, decision } => {
            let orders = tests.into_iter().map(|(name, seen)| Order {
                name,
                decision: decision.clone(),
                seen: Some(seen),
            });
            settle(
                &Review::default(),
                orders.collect(),
                Rest::Ignored,
                workspace,
                reporter,
            )
        }
        Action::Drop { test } => {
            let args = Review {
                drop: Some(vec![test]),
                ..Review::default()
            };
            settle(&args, Vec::new(), Rest::Ignored, workspace, reporter)
        }
        Action::Run { select } => {
            let words = select.iter().map(|name| format!("--select={name}"));
            run::run(&flags(words)?, workspace, reporter)
        }
        Action::Compare { select } => {
            compare::run(&flags(after_flags(select))?, workspace, reporter)
        }
        Action::Explore { service, path } => {
            let path = (!path.trim().is_empty()).then(|| format!("--path={}", path.trim()));
            let words = path
                .into_iter()
                .chain(["--trace".to_owned()])
                .chain(after_flags(vec![service]));
            let (status, paths) = solved::paths(&flags(words)?, workspace, reporter)?;
            return Ok((status, json!(paths)));
        }
    };
    Ok((status?, Value::Null))
}

fn step(id: &str, workspace: &Workspace, reporter: &Reporter) -> Result<Value> {
    let _lock = project::lock(workspace, reporter)?;
    let project = project::only_package(workspace, reporter)?;
    let tests = project.load_suite()?.tests;
    let test = tests.iter().find(|test| test.id == id);
    let test =
        test.ok_or_else(|| Error::new("the suite no longer has this test", "refresh the page"))?;
    let probe_context = project.probe_context()?;
    let mut prover = Prover::new(&project, &probe_context, 0);
    Ok(json!(steps::moments(&mut prover, test)?))
}
