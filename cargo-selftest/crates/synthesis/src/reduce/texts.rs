//! The texts in a case that may have come from a run.

use selftest::value::Value;
use selftest_cases::case::print::as_byte;
use selftest_cases::case::{Case, Expr, Part, Step};

pub fn rewrite(case: &Case, change: &dyn Fn(&str) -> String) -> Case {
    rewrite_values(case, &|value| in_value(value, change))
}

pub fn rewrite_values(case: &Case, change: &dyn Fn(&mut Value)) -> Case {
    let mut changed = case.clone();
    changed
        .steps
        .iter_mut()
        .for_each(|step| in_step(step, change));
    changed
}

/// Makes a stub of each outgoing call that differs from the recorded one, since no provider saw it
/// so. An id from `selftest::source` is new to the provider either way.
pub fn with_stubs(mut case: Case, recorded: &Case) -> Case {
    let is_source = |step: &Step| {
        step.expected_call()
            .is_some_and(|(call, _)| call.contains("source::"))
    };
    let pairs = recorded
        .steps
        .iter()
        .zip(&case.steps)
        .filter(|(old, _)| is_source(old));
    let ids = Vec::from_iter(
        pairs.flat_map(|(old, new)| of(&alone(old)).into_iter().zip(of(&alone(new)))),
    );
    let with_new_ids = |text: &str| {
        ids.iter()
            .fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
    };
    for (step, old) in case.steps.iter_mut().zip(&recorded.steps) {
        if rewrite(&alone(old), &with_new_ids) != alone(step) {
            step.make_stub();
        }
    }
    case
}

pub fn of(case: &Case) -> Vec<String> {
    let found = std::cell::RefCell::new(Vec::new());
    rewrite(case, &|text| {
        found.borrow_mut().push(text.to_owned());
        text.to_owned()
    });
    found.into_inner()
}

fn in_step(step: &mut Step, change: &dyn Fn(&mut Value)) {
    step.rename_expected(&str::to_owned, change);
    let inputs = match (&mut step.expr, step.part) {
        // The first two are the function and its request.
        (Expr::Form(form), Part::Outside) => form.args.get_mut(2..).unwrap_or_default(),
        (expr, _) => std::slice::from_mut(expr),
    };
    for input in inputs {
        input.visit_mut(&mut |expr| {
            if let Expr::Data { value, .. } = expr {
                change(value);
            }
        });
    }
}

pub fn in_value(value: &mut Value, change: &dyn Fn(&str) -> String) {
    match value {
        Value::Str(text) | Value::Text(text) => *text = change(text),
        Value::Bytes(bytes) => *bytes = in_bytes(bytes, change),
        Value::Seq(items) if items.iter().all(|item| as_byte(item).is_some()) => {
            let bytes = in_bytes(&Vec::from_iter(items.iter().filter_map(as_byte)), change);
            *items = bytes
                .into_iter()
                .map(|byte| Value::Int(byte.into()))
                .collect();
        }
        other => other.children_mut().for_each(|part| in_value(part, change)),
    }
}

/// Bytes are text wherever enough letters and digits follow one another.
fn in_bytes(bytes: &[u8], change: &dyn Fn(&str) -> String) -> Vec<u8> {
    let chunks = bytes.utf8_chunks().flat_map(|chunk| {
        let text = chunk.valid();
        let is_text = text
            .split(|c: char| !c.is_alphanumeric())
            .any(|word| word.len() >= 4);
        let valid = if is_text {
            change(text)
        } else {
            text.to_owned()
        };
        valid
            .into_bytes()
            .into_iter()
            .chain(chunk.invalid().iter().copied())
    });
    chunks.collect()
}

/// A case that has only this step.
pub fn alone(step: &Step) -> Case {
    Case {
        steps: vec![step.clone()],
        ..Case::default()
    }
}
