//! The paths of a service, each with an operation that takes it.

use selftest_base::exit::{Result, Status};
use selftest_cases::case::{Case, Expect, Part, Standing};
use selftest_cases::operation::{Operation, view};
use selftest_cases::subject::Subject;
use selftest_cases::suite::spec::Spec;
use selftest_cases::suite::{self, Filing, Test, naming};
use selftest_events::Reporter;
use selftest_events::explored::{PathOutcome, PathReport};
use selftest_host::workspace::Workspace;
use serde::Serialize;

use crate::cli;
use crate::commands::explore;

#[derive(Serialize)]
pub struct Solved {
    decisions: String,
    condition: String,
    outcome: PathOutcome,
    result: Option<String>,
    /// Why it is not confirmed.
    reason: Option<String>,
    /// The statements that take the path, or the values that would if no calls lead to them.
    input: Vec<String>,
    operation: Option<Operation>,
}

/// Its result is still to be computed, unless it is a panic.
fn operation(subject: &Subject, case: &Case, path: &PathReport) -> Operation {
    let (mut case, target) = (case.clone(), case.target());
    case.steps.retain(|step| step.part != Part::Observer);
    let title = naming::name(&case).replace('_', " ");
    let step = &mut case.steps[target];
    step.expect = (path.result.clone())
        .filter(|_| path.outcome == PathOutcome::Panics)
        .map(Expect::Panics);
    step.standing = Some(if step.expect.is_some() {
        Standing::Pending
    } else {
        Standing::Unknown
    });
    let test = Test {
        filing: Filing {
            title: Some(title),
            ..Filing::default()
        },
        standing: Standing::Pending,
        case,
        ..Test::default()
    };
    Operation {
        id: None,
        revision: None,
        purpose: None,
        ..view(subject, &Spec::default(), &test)
    }
}

pub fn paths(
    args: &cli::Explore,
    workspace: &Workspace,
    reporter: &Reporter,
) -> Result<(Status, Vec<Solved>)> {
    let mut all = Vec::new();
    let status = explore::each_path(args, workspace, reporter, &mut |subject, path| {
        let case = path.case.as_ref().filter(|_| path.confirmed);
        let values = path
            .inputs
            .iter()
            .map(|(name, value)| format!("{name} = {value}"));
        all.push(Solved {
            decisions: path.decisions.clone(),
            condition: path.condition.clone(),
            outcome: path.outcome,
            result: path.result.clone(),
            reason: path.reason.clone().filter(|_| !path.confirmed),
            input: case.map_or_else(|| values.collect(), suite::shown_calls),
            operation: case.map(|case| operation(subject, case, path)),
        });
    })?;
    Ok((status, all))
}
