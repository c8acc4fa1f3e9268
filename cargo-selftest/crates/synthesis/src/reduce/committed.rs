//! Finds what the rules of today would have kept out of a committed test.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest::value::Value;
use selftest_cases::case::{Case, Expr, Standing};
use selftest_cases::subject::Subject;
use selftest_cases::suite::Test;
use selftest_source::index::{Function, TypeDef};

use super::{Known, Substitution, texts};

/// Raise it when a rule changes, and each committed test is screened again.
const RULES: u32 = 1;
/// What the search and earlier releases make up.
const MADE_UP: [&str; 6] = ["apple", "maple", "pear", "plum", "person", "example"];

/// The rules that a service's tests were screened under: their number, and what is marked `redact`.
pub fn stamp<'t>(subject: &Subject, tests: impl Iterator<Item = &'t Test>) -> String {
    let called = tests.flat_map(|test| called_by(subject, &test.case));
    let names =
        BTreeSet::from_iter(called.flat_map(|function| function.options.redact.iter().cloned()));
    [RULES.to_string()].into_iter().chain(names).join(" ")
}

pub fn has_todays_rules(stamp: &str) -> bool {
    stamp.split(' ').next() == Some(&RULES.to_string())
}

/// Whether it is the name of a secret or of personal data.
pub fn is_private(name: &str) -> bool {
    selftest::secrets::is_secret_name(name) || selftest::secrets::is_personal_name(name)
}

pub fn has_private_name(subject: &Subject, case: &Case) -> bool {
    !hidden_values(subject, case, &|_, name| is_private(name)).is_empty()
}

fn called_by<'s>(subject: &'s Subject, case: &Case) -> Vec<&'s Function> {
    let expected = case
        .expected_calls()
        .filter_map(|name| external(subject, name));
    case.calls()
        .filter_map(|call| subject.function(call))
        .chain(expected)
        .collect()
}

fn external<'s>(subject: &'s Subject, name: &str) -> Option<&'s Function> {
    let mut functions = subject.index.functions.iter();
    functions.find(|function| selftest_cases::suite::rename::is_called(&function.id, name))
}

/// The foreign words of a test that was not screened, if any of them may have come from a run.
pub fn telling_words(test: &Test, known: &Known) -> Vec<String> {
    // The search keeps its texts short, and one of its own tells nothing.
    let shortest = if test.standing == Standing::Pending {
        8
    } else {
        4
    };
    let words = super::foreign_words(&test.case.skeleton(), known);
    let is_telling = |word: &String| {
        let rest = MADE_UP
            .iter()
            .fold(word.to_lowercase(), |rest, part| rest.replace(part, ""));
        rest.len() >= shortest
            && BTreeSet::from_iter(rest.chars()).len() > 3
            && !known.contains(word)
    };
    if words.iter().any(is_telling) {
        words
    } else {
        Vec::new()
    }
}

/// The texts and numbers that the case gives for a parameter that `is_hidden`, by its function and its name.
pub fn hidden_values(
    subject: &Subject,
    case: &Case,
    is_hidden: &dyn Fn(&Function, &str) -> bool,
) -> BTreeSet<Value> {
    let mut found = BTreeSet::new();
    for form in case.forms() {
        let Some(function) = form.calls.as_ref().and_then(|call| subject.function(call)) else {
            continue;
        };
        for (param, arg) in function.params.iter().zip(&form.args) {
            let fields = selftest_source::effects::held_by(&subject.index, &param.ty)
                .into_iter()
                .filter_map(|ty| subject.index.type_def(ty));
            let mut fields = fields.flat_map(TypeDef::fields);
            let is_marked = |name: &str| is_hidden(function, name);
            if is_marked(&param.name) || fields.any(|field| is_marked(&field.name)) {
                gather(case, arg, &mut found);
            }
        }
    }
    for step in &case.steps {
        let Some(function) = step
            .expected_call()
            .and_then(|(name, _)| external(subject, name))
        else {
            continue;
        };
        let mut parts = function
            .params
            .iter()
            .map(|param| &*param.name)
            .chain(["result", &function.name]);
        if parts.any(|name| is_hidden(function, name)) {
            let only = texts::alone(step);
            let values = std::cell::RefCell::new(&mut found);
            texts::rewrite_values(&only, &|value| leaves(value, &mut values.borrow_mut()));
        }
    }
    found
}

/// Whether a path of `redact`, such as `user.pin`, has this name in it.
pub fn names(path: &str, name: &str) -> bool {
    path.split('.').any(|part| part == name)
}

fn gather(case: &Case, expr: &Expr, found: &mut BTreeSet<Value>) {
    for node in expr.nodes() {
        match node {
            Expr::Data { value, .. } => leaves(value, found),
            Expr::Var(id, _) => case
                .step(*id)
                .into_iter()
                .for_each(|step| gather(case, &step.expr, found)),
            Expr::Form(_) => {}
        }
    }
}

fn leaves(value: &Value, found: &mut BTreeSet<Value>) {
    match value {
        Value::Int(100..) | Value::Bytes(_) => _ = found.insert(value.clone()),
        Value::Str(text) if !text.is_empty() => _ = found.insert(value.clone()),
        Value::Seq(items) if matches!(items.first(), Some(Value::Int(_))) => {
            _ = found.insert(value.clone())
        }
        _ => value.children().for_each(|part| leaves(part, found)),
    }
}

/// The case with a made-up value in place of each hidden one, wherever it stands.
pub fn without(case: &Case, hidden: &BTreeSet<Value>) -> Case {
    fn replace(
        value: &mut Value,
        hidden: &BTreeSet<Value>,
        substitution: &std::cell::RefCell<Substitution>,
    ) {
        let reduce = |text: &str| substitution.borrow_mut().reduce(text, &Known::default());
        match value {
            _ if !hidden.contains(value) => value
                .children_mut()
                .for_each(|part| replace(part, hidden, substitution)),
            Value::Int(number) => *number = 10_i128.pow(number.ilog10()) + 1,
            Value::Seq(items) => items
                .iter_mut()
                .zip(b"apple".iter().cycle())
                .for_each(|(item, byte)| *item = Value::Int((*byte).into())),
            other => texts::in_value(other, &reduce),
        }
    }
    let substitution = Default::default();
    if hidden.is_empty() {
        return case.clone();
    }
    let changed = texts::rewrite_values(case, &|value| replace(value, hidden, &substitution));
    texts::with_stubs(changed, case)
}

/// Whether one of these texts stands anywhere in the test, its expected results included.
pub fn holds_any(test: &Test, texts: &[String]) -> bool {
    let steps = || serde_json::to_value(&test.case.steps).unwrap_or_default();
    fn search(json: &serde_json::Value, text: &str) -> bool {
        match json {
            serde_json::Value::String(found) => found.contains(text),
            serde_json::Value::Array(items) => items.iter().any(|item| search(item, text)),
            serde_json::Value::Object(fields) => fields.iter().any(|(key, field)| {
                key != "rust" && key != "type" && key != "calls" && search(field, text)
            }),
            _ => false,
        }
    }
    !texts.is_empty() && texts.iter().any(|text| search(&steps(), text))
}
