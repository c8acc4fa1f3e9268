//! Which parts of a case's set-up its result depends on.
//!
//! A value that is stored and used later takes no edge of its own. A test shows a fault on its way
//! only if the result would be another without it.

use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_base::hash::hash;
use selftest_cases::case::{Case, Expr, Part, Step};
use selftest_cases::emit::literal::conform;
use selftest_cases::executor::{Executor, Request, Run};
use selftest_cases::feature::Feature;

use super::pool::is_too_long;

const MOST_VARIANTS: usize = 24;

/// The call of a step, if it is all that the step does.
fn own_arguments(step: &mut Step) -> Option<(String, &mut Vec<Expr>)> {
    match &mut step.expr {
        Expr::Form(form) if step.part == Part::Setup => Some((form.calls.clone()?, &mut form.args)),
        _ => None,
    }
}

fn nudge(argument: &mut Expr) -> Option<()> {
    let Expr::Data { value, ty, .. } = argument else {
        return None;
    };
    let other = match value {
        Value::Int(number) => Value::Int(number.checked_add(1)?),
        Value::Float(bits) => Value::Float((f64::from_bits(*bits) + 0.125).to_bits()),
        Value::Bool(flag) => Value::Bool(!*flag),
        _ => return None,
    };
    conform(ty, &other).map(|other| *value = other)
}

/// The case without one of its calls, or with one of their numbers a little larger.
fn variants(case: &Case) -> Vec<(Feature, Case)> {
    let mut found = Vec::new();
    for (position, step) in case.steps.iter().enumerate().rev() {
        let Some((call, count)) =
            own_arguments(&mut step.clone()).map(|(call, args)| (call, args.len()))
        else {
            continue;
        };
        if !case.is_used(step.id) {
            found.push((Feature::Influence(hash(&call)), case.without([step.id])));
        }
        for at in 0..count {
            let mut varied = case.clone();
            if own_arguments(&mut varied.steps[position])
                .and_then(|(_, args)| nudge(&mut args[at]))
                .is_some()
            {
                found.push((Feature::Influence(hash((&call, at))), varied));
            }
        }
    }
    found.truncate(MOST_VARIANTS);
    found
}

/// The influences that the case shows, and the number of calls that it took to find them.
pub fn influences(executor: &mut dyn Executor, case: &Case) -> Result<(Vec<Feature>, usize)> {
    let is_costly =
        is_too_long(case) || case.is_integration() || executor.has_crashed(&case.service);
    let case = case.skeleton();
    let variants = if is_costly {
        Vec::new()
    } else {
        variants(&case)
    };
    if variants.is_empty() {
        return Ok(Default::default());
    }
    let cases = Vec::from_iter(
        [&case]
            .into_iter()
            .chain(variants.iter().map(|(_, varied)| varied)),
    );
    let Some(runs) = executor.run_together(&cases, Request::Screen)? else {
        // Alone, the one that is to blame marks the service as one that crashes.
        for varied in &cases {
            if !executor.has_crashed(&case.service) {
                executor.run(varied, Request::Screen)?;
            }
        }
        return Ok(Default::default());
    };
    let result = |run: &'_ Run| {
        run.steps
            .last()
            .filter(|_| run.fault.is_none())?
            .value
            .clone()
    };
    let own = result(&runs[0]);
    let differs = |run: &Run| own.is_some() && result(run).is_some_and(|other| Some(other) != own);
    let found = variants
        .iter()
        .zip(&runs[1..])
        .filter(|(_, run)| differs(run));
    Ok((
        found.map(|((feature, _), _)| *feature).collect(),
        cases.len() * case.steps.len(),
    ))
}
