//! Runs each path's input on the compiled code, which has the last word.

use std::rc::Rc;

use selftest_base::exit::Result;
use selftest_cases::case::{Case, Part, Step};
use selftest_cases::emit::instance::Instance;
use selftest_cases::executor::{Executor, Fault, Request};
use selftest_cases::suite;
use selftest_events::explored::{PathOutcome, PathReport};
use selftest_symbolic::{Judge, Outcome, Path};

use super::Printer;

pub fn confirm(
    printer: &Printer,
    probe: &mut dyn Executor,
    instance: &Rc<Instance>,
    paths: &[Path],
) -> Result<Vec<PathReport>> {
    let cases: Vec<_> = paths
        .iter()
        .map(|path| selftest_symbolic::case_for(printer.subject, instance.clone(), path))
        .collect();
    probe.prepare(&mut cases.iter().flatten())?;
    let judge = Judge::new(printer.subject);
    let mut reports = Vec::new();
    for (path, case) in paths.iter().zip(&cases) {
        let mut report = expected(printer, instance, path);
        match case {
            _ if path.inputs.is_none() => {}
            Ok(case) => try_out(probe, &judge, path, case, &mut report)?,
            Err(reject) => {
                _ = report
                    .reason
                    .get_or_insert(format!("{}; {}", reject.reason, reject.help))
            }
        }
        reports.push(report);
    }
    Ok(reports)
}

/// What the interpreter says, as yet unconfirmed.
fn expected(printer: &Printer, instance: &Instance, path: &Path) -> PathReport {
    let functions = &printer.subject.index.functions;
    let function = &functions[instance.function];
    let (mut result, mut reason) = (None, None);
    let (outcome, place) = match &path.outcome {
        Outcome::Returns(value) => {
            result = Some(value.to_string());
            (PathOutcome::Returns, None)
        }
        Outcome::Panics(message, place) => {
            result = Some(message.clone());
            (PathOutcome::Panics, Some(printer.at(*place)))
        }
        Outcome::Infeasible(line) => {
            let place = line.map(|line| printer.place(instance.function, line));
            (PathOutcome::Infeasible, place)
        }
        Outcome::Undecided(doubt) => {
            reason = Some(doubt.reason.clone());
            (PathOutcome::Undecided, Some(printer.at(doubt.place)))
        }
    };
    let arguments = function
        .params
        .iter()
        .zip(path.inputs.iter().flatten())
        .map(|(param, value)| (param.name.clone(), value.to_string()));
    let answers = path.answers.iter().enumerate().map(|(at, answer)| {
        let number = 1 + path.answers[..at]
            .iter()
            .filter(|earlier| earlier.function == answer.function)
            .count();
        (
            selftest_symbolic::answer_name(&functions[answer.function].id, number),
            answer.value.to_string(),
        )
    });
    PathReport {
        service: function.id.clone(),
        decisions: path.decisions.clone(),
        condition: path.condition.clone(),
        inputs: arguments.chain(answers).collect(),
        outcome,
        result,
        place,
        reason,
        confirmed: false,
        calls: Vec::new(),
        case: None,
    }
}

fn try_out(
    probe: &mut dyn Executor,
    judge: &Judge,
    path: &Path,
    case: &Case,
    report: &mut PathReport,
) -> Result<()> {
    let run = probe.run(case, Request::Observe { environment: 0 })?;
    report.case = Some(case.clone());
    let is_setup_call =
        |step: &Step| step.part == Part::Setup && step.expr.calls().next().is_some();
    if case.steps.iter().any(is_setup_call) {
        let steps = (0..case.steps.len()).filter(|&at| case.steps[at].part != Part::Outside);
        report.calls = steps.map(|at| suite::shown_step(case, at)).collect();
    }
    let seen = run.steps.get(case.target()).map(|seen| seen.value.as_ref());
    match (&run.fault, &path.outcome) {
        (Some(Fault::Panicked { message, .. }), outcome) if run.steps.len() == case.target() => {
            if !matches!(outcome, Outcome::Panics(..)) {
                report.place = None;
            }
            report.outcome = PathOutcome::Panics;
            report.confirmed = true;
            report.result = Some(message.clone());
            report.reason = None;
        }
        (Some(_), _) => {
            let fault = run
                .reject(case)
                .map(|reject| reject.reason)
                .unwrap_or_default();
            report.reason = Some(match &report.reason {
                Some(reason) => format!("{reason}; {fault}"),
                None => fault,
            });
        }
        (None, outcome) => {
            let theirs = seen.flatten();
            report.confirmed = matches!(outcome, Outcome::Returns(ours) if theirs.is_none_or(|theirs| judge.agrees(ours, theirs)));
            if !report.confirmed && report.outcome != PathOutcome::Undecided {
                report.reason = Some(format!(
                    "the compiled code differs from the interpreter, which gave {}",
                    report.result.take().unwrap_or_default()
                ));
                report.outcome = PathOutcome::Undecided;
            }
            report.result = theirs.map(ToString::to_string).or(report.result.take());
        }
    }
    Ok(())
}
