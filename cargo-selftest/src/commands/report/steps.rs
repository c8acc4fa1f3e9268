//! One case, step by step: what each gives, what it changes, and the lines that it runs.

use selftest_base::exit::{Error, Result};
use selftest_base::ty::Ty;
use selftest_cases::case::{Access, Case, Expr, Part, Step, print};
use selftest_cases::check::reading::Reading;
use selftest_cases::executor::Executor;
use selftest_cases::executor::{Request, Runner};
use selftest_cases::suite::{self, Test};
use selftest_host::probe::lines::{Counts, hits_of};
use selftest_workflow::project::Prover;

use crate::page::data::{Moment, Ran};

/// The case with a look at each result that a step has used, right after that step.
fn with_looks(case: &Case) -> Case {
    let mut looking = case.clone();
    for step in &case.steps {
        let used = step.expr.vars();
        for (used, _) in used.filter(|(_, access)| *access != Access::Move) {
            let mut longer = looking.clone();
            let read = Expr::Var(used, Access::Read).borrowed(false);
            let look = Step::new(longer.unused_id(), Part::Observer, read, Ty::unknown());
            let after = looking.position(step.id).unwrap_or(0) + 1;
            longer.steps.insert(after, look);
            // The step's result may still borrow it.
            if longer.drops().is_some() {
                looking = longer;
            }
        }
    }
    looking
}

pub fn moments(prover: &mut Prover, test: &Test) -> Result<Vec<Moment>> {
    let project = prover.project;
    let position = project.crate_of(test).filter(|_| prover.can_run(test));
    let position = position.ok_or_else(|| {
        Error::new(
            format!("`{}` cannot run in this build", test.title()),
            "pass its features, or mend it first",
        )
    })?;
    let subject = &project.crates[position].subject;
    let probe = &mut prover.probes[position];
    let case = with_looks(&test.case);
    probe.prepare(&mut [&case].into_iter())?;
    let run = probe.run(&case, Request::Measure)?;
    let reading = Reading::of(&case, &run);
    let blocks = probe.blocks();
    let names = suite::variable_names(&test.case);
    let checks = reading.checks(test);
    let shown = |id| match reading.values.get(&id)? {
        Some(value) => Some(value.to_string()),
        None => Some("(cannot be shown)".to_owned()),
    };
    let stop = reading
        .stop
        .as_ref()
        .map(|stop| format!("it {}", stop.phrase));
    let mut moments: Vec<Moment> = Vec::new();
    for (at, step) in case.steps.iter().enumerate().take(run.steps.len() + 1) {
        let Some(own) = test.case.position(step.id) else {
            let looked = step
                .expr
                .vars()
                .find_map(|(id, _)| Some((names.get(&id)?.clone(), shown(step.id)?)));
            if let Some(moment) = moments.last_mut() {
                moment.variables.extend(looked);
            }
            continue;
        };
        let mut counts = Counts::default();
        counts.add(hits_of(&run, at));
        let ran = counts
            .lines(subject, &blocks)
            .into_iter()
            .filter(|(_, lines)| lines.values().any(|count| *count > 0));
        let mut functions = Vec::from_iter(
            ran.map(|(function, counts)| (&subject.index.functions[function], counts)),
        );
        functions.sort_by_key(|(function, _)| step.expr.calls().all(|id| id != function.id));
        let code = suite::shortened(&print::expression(&step.expr, &mut |id, _| {
            names.get(&id).cloned().unwrap_or_default()
        }));
        moments.push(Moment {
            statement: names
                .get(&step.id)
                .map_or(code.clone(), |name| format!("let {name} = {code}")),
            value: shown(step.id).or(stop.clone()).unwrap_or_default(),
            expected: checks
                .iter()
                .find(|check| check.position == own && check.differs)
                .map(|check| check.expected.clone()),
            variables: Vec::new(),
            functions: (functions.into_iter())
                .map(|(function, counts)| Ran {
                    path: project.shown(&function.file),
                    line: function.line,
                    last_line: function.last_line,
                    counts,
                })
                .collect(),
        });
    }
    Ok(moments)
}
