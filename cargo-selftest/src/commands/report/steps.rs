//! One case, step by step: what each gives, what it changes, and the lines that it runs.

use selftest::value::Value;
use selftest_base::exit::{Error, Result};
use selftest_base::ty::Ty;
use selftest_cases::case::{Access, Case, Expr, Part, Step, print};
use selftest_cases::check::reading::Reading;
use selftest_cases::executor::{Executor, Request};
use selftest_cases::suite::{self, Test};
use selftest_host::probe::lines::{Counts, hits_of};
use selftest_workflow::project::Prover;

use crate::page::data::{Moment, Ran};

/// The case with a look at each result that a step has used, right after that step.
fn with_looks(case: &Case) -> Case {
    let mut looking = case.clone();
    for step in &case.steps {
        for (used, _) in step
            .expr
            .vars()
            .filter(|(_, access)| *access != Access::Move)
        {
            let mut longer = looking.clone();
            let look = Step::new(
                longer.unused_id(),
                Part::Observer,
                Expr::Var(used, Access::Read).borrowed(false),
                Ty::unknown(),
            );
            longer
                .steps
                .insert(looking.position(step.id).unwrap_or(0) + 1, look);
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
    let (subject, probe, case) = (
        &project.crates[position].subject,
        &mut prover.probes[position],
        with_looks(&test.case),
    );
    probe.prepare(&mut [&case].into_iter())?;
    let run = probe.run(&case, Request::Measure)?;
    let (reading, blocks, names) = (
        Reading::of(&case, &run),
        probe.blocks(),
        suite::variable_names(&test.case),
    );
    let checks = reading.checks(test);
    let shown = |id| {
        reading.values.get(&id).map(|value: &Option<Value>| {
            value
                .as_ref()
                .map_or("(cannot be shown)".to_owned(), Value::to_string)
        })
    };
    let mut moments: Vec<Moment> = Vec::new();
    for (at, step) in case.steps.iter().enumerate().take(run.steps.len() + 1) {
        let Some(own) = test.case.position(step.id) else {
            let looked = step
                .expr
                .vars()
                .find_map(|(id, _)| Some((names.get(&id)?.clone(), shown(step.id)?)));
            moments
                .last_mut()
                .into_iter()
                .for_each(|moment| moment.variables.extend(looked.clone()));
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
            value: shown(step.id)
                .or(reading
                    .stop
                    .as_ref()
                    .map(|stop| format!("it {}", stop.phrase)))
                .unwrap_or_default(),
            expected: checks
                .iter()
                .find(|check| check.position == own && check.differs)
                .map(|check| check.expected.clone()),
            variables: Vec::new(),
            functions: (functions.into_iter())
                .map(|(function, counts)| Ran {
                    path: project.cargo.workspace.shown(&function.file),
                    line: function.line,
                    last_line: function.last_line,
                    counts,
                })
                .collect(),
        });
    }
    Ok(moments)
}
