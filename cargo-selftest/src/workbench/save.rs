//! Takes an operation from the editor into the suite, or says which field is wrong.

use std::cell::RefCell;

use selftest_base::exit::{Error, Result, Status};
use selftest_cases::operation::edit::Origin;
use selftest_cases::operation::{Arg, Line, Mistake, Operation};
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::project;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Saved {
    /// The id of its test.
    Test(Option<String>),
    Mistake {
        /// The position of the call, then `argument` and its position, or `expected`. It is empty for the whole.
        field: String,
        cause: String,
        help: String,
    },
}

/// A form has no lines, so each field gets a number in their place. Returns the fields by those.
fn number_fields(operation: &mut Operation) -> Vec<String> {
    fn set(arg: &mut Arg, line: Line) {
        arg.line = line;
        arg.code
            .iter_mut()
            .flat_map(|it| &mut it.args)
            .for_each(|it| set(it, line));
    }
    let mut fields = vec![String::new()];
    let mut add = |field: String| {
        fields.push(field);
        Line(fields.len() - 1)
    };
    for (at, call) in operation.calls.iter_mut().enumerate() {
        call.line = add(at.to_string());
        let args = call.code.as_mut().map_or(&mut call.args, |it| &mut it.args);
        for (position, arg) in args.iter_mut().enumerate() {
            set(arg, add(format!("{at} argument {position}")));
        }
        if let Some(expected) = &mut call.result.expected {
            expected.line = add(format!("{at} expected"));
        }
    }
    fields
}

pub fn save(
    mut operation: Operation,
    workspace: &Workspace,
    reporter: &Reporter,
) -> Result<(Status, Saved)> {
    let _lock = project::lock(workspace, reporter)?;
    let project = project::only_package(workspace, reporter)?.with_mounts()?;
    let (fields, mistake) = (number_fields(&mut operation), RefCell::new(None));
    let explain = |Mistake { line, cause, help }| {
        let (error, field) = (Error::usage(&cause, &help), fields[line.0].clone());
        mistake.replace(Some(Saved::Mistake { field, cause, help }));
        error
    };
    let origin = Origin {
        file: None,
        overwrites: false,
    };
    let operations = std::slice::from_ref(&operation);
    if let Err(error) = project.take_in(operations, &project.load_spec()?, origin, &explain) {
        return mistake.take().map(|it| (Status::Usage, it)).ok_or(error);
    }
    reporter.status("Saved", operation.name.clone());
    let mut tests = project.load_suite()?.tests.into_iter();
    let saved = tests.find(|test| test.filing.title.as_ref() == Some(&operation.name));
    Ok((
        Status::Success,
        Saved::Test(operation.id.or(saved.map(|test| test.id))),
    ))
}
