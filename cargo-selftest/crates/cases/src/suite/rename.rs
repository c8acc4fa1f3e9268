//! Follows a function or a type to its new name.

use std::collections::BTreeSet;

use heck::ToSnakeCase;
use regex::{Captures, NoExpand, Regex};
use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::{Ty, last_segment};
use selftest_source::index::Function;

use super::Test;
use super::imports::with_path_renamed;
use super::tokens::{rewrite_paths, up_to_type};
use crate::case::{Expect, Expr, Kind};
use crate::subject::Subject;

/// Whether `name` is the id, or the end of it, or the id after the crate's name and modules.
pub fn is_called(id: &str, name: &str) -> bool {
    let short = match id
        .strip_prefix('<')
        .and_then(|rest| rest.split_once(" as "))
    {
        Some((owner, _)) => format!("{owner}::{}", last_segment(id)),
        None => id.to_owned(),
    };
    id == name
        || format!("::{short}").ends_with(&format!("::{name}"))
        || name.ends_with(&format!("::{short}"))
}

fn whole_word(word: &str) -> Regex {
    Regex::new(&format!(r"\b{}\b", regex::escape(word))).expect("the word is escaped")
}

/// Returns whether the test called it.
pub fn function(test: &mut Test, old: &str, new: &Function) -> bool {
    let before = test.clone();
    let (old_name, new_name) = (last_segment(old), identifier(&new.name));
    let call = Regex::new(&format!(
        r"([.:])(?:r#)?{}(\(|::<)",
        regex::escape(old_name)
    ))
    .expect("the name is escaped");
    test.case.visit_all_mut(|expr| {
        let Expr::Form(form) = expr else { return };
        if form.calls.as_deref() != Some(old) {
            return;
        }
        form.calls = Some(new.id.clone());
        form.rust = match (&new.path, form.kind()) {
            (Some(path), Kind::Call(_, end)) => format!("{path}{}", &form.rust[end..]),
            _ => call
                .replace(&form.rust, format!("${{1}}{new_name}${{2}}"))
                .into_owned(),
        };
    });
    // The function is also named in the lists that `selftest::Calls` is expected to report.
    let listed = format!("::{old_name}");
    rewrite_calls_made(test, &|text| {
        let is_it = text.ends_with(&listed) && is_called(old, text);
        is_it.then(|| text.replace(&listed, &format!("::{}", new.name)))
    });
    for step in &mut test.case.steps {
        let renamed = |call: &str| match call.strip_suffix(old_name).filter(|_| call == old) {
            Some(owner) => format!("{owner}{}", new.name),
            None => call.to_owned(),
        };
        step.rename_expected(&renamed, &|_| {});
    }
    if test.case.service == old {
        test.case.service = new.id.clone();
        if let Some(rest) = test.name.strip_prefix(&old_name.to_snake_case()) {
            test.name = format!("{}{rest}", new.name.to_snake_case());
        }
    }
    test.purpose = test
        .purpose
        .replace(&format!("`{old}`"), &format!("`{}`", new.id));
    let named = Regex::new(&format!(r"([`( ]){}([`) *+?])", regex::escape(old)))
        .expect("the id is escaped");
    for goal in &mut test.covers {
        // Two calls in a row share the space between them.
        for _ in 0..2 {
            *goal = named
                .replace_all(goal, |found: &Captures| {
                    format!("{}{}{}", &found[1], new.id, &found[2])
                })
                .into_owned();
        }
    }
    *test != before
}

/// The crate's types that the tests name.
pub fn types_in(tests: &[Test]) -> BTreeSet<String> {
    let steps = tests.iter().flat_map(|test| &test.case.steps);
    // Expected calls and states name types without their paths.
    let name = Regex::new(r"\b[A-Z]\w*").expect("the pattern is valid");
    let mut texts = Vec::new();
    for step in steps {
        texts.extend(step.expr.forms().map(|form| form.rust.clone()));
        texts.push(step.ty.to_string());
        if let Some(Expect::Equals { literal, .. }) = &step.expect {
            let forms = literal.iter().flat_map(Expr::forms);
            texts.extend(forms.map(|form| form.rust.clone()));
        }
        let spelled = match (step.expected_call(), &step.expect) {
            (Some((call, arguments)), _) => format!("{call} {}", arguments.join(" ")),
            (_, Some(Expect::Before(state) | Expect::After(state))) => state.to_string(),
            _ => continue,
        };
        texts.extend(
            name.find_iter(&spelled)
                .map(|found| format!("crate::{}", found.as_str())),
        );
    }
    let mut types = BTreeSet::new();
    for text in texts {
        rewrite_paths(&text, |path| {
            if path.starts_with("crate::") {
                types.extend(up_to_type(path).map(str::to_owned));
            }
            String::new()
        });
    }
    types
}

/// The id that a function has after a type is renamed.
pub fn id_after(id: &str, old_type: &str, new_type: &str, subject: &Subject) -> String {
    match subject.function(id) {
        Some(_) => id.to_owned(),
        None => whole_word(last_segment(old_type))
            .replace_all(id, NoExpand(last_segment(new_type)))
            .into_owned(),
    }
}

/// `old` and `new` are canonical paths. Returns whether the test named the type.
pub fn ty(test: &mut Test, old: &str, new: &str, subject: &Subject) -> bool {
    let before = test.clone();
    let (old_name, new_name) = (last_segment(old), last_segment(new));
    let word = whole_word(old_name);
    let renamed_word = |text: &str| word.replace_all(text, NoExpand(new_name)).into_owned();
    let renamed_id = |id: &str| id_after(id, old, new, subject);
    test.case.visit_all_mut(|expr| {
        if let Expr::Form(form) = expr {
            form.rust = with_path_renamed(&form.rust, old, new);
            if form.watches_calls() {
                form.rust = renamed_word(&form.rust);
            }
            if let Some(path) = &mut form.uses {
                *path = with_path_renamed(path, old, new);
            }
            form.calls = form.calls.as_deref().map(renamed_id);
        }
    });
    for step in &mut test.case.steps {
        step.rename_expected(&renamed_word, &|value| {
            rename_records(value, old_name, new_name)
        });
        if step.ty.any(&|part| part.is(old)) {
            step.ty = Ty::parse(&with_path_renamed(&step.ty.to_string(), old, new));
        }
        if let Some(
            Expect::Equals { value, .. }
            | Expect::Shows(value)
            | Expect::Before(value)
            | Expect::After(value),
        ) = &mut step.expect
        {
            rename_records(value, old_name, new_name);
        }
    }
    rewrite_calls_made(test, &|text| {
        let method = text.strip_prefix(old_name)?.strip_prefix("::")?;
        Some(format!("{new_name}::{method}"))
    });
    test.case.service = renamed_id(&test.case.service);
    for text in test.covers.iter_mut().chain([&mut test.purpose]) {
        *text = renamed_word(text);
    }
    *test != before
}

fn rename_records(value: &mut Value, old: &str, new: &str) {
    if let Value::Record { name, .. } = value
        && name == old
    {
        *name = new.to_owned();
    }
    value
        .children_mut()
        .for_each(|child| rename_records(child, old, new));
}

/// Rewrites the names in the expected list of outgoing calls.
fn rewrite_calls_made(test: &mut Test, rewrite: &dyn Fn(&str) -> Option<String>) {
    for step in &mut test.case.steps {
        if let Some(Expect::Equals { value, .. }) = &mut step.expect
            && let Value::Seq(calls) = value
            && step.expr.is(crate::case::helpers::MADE)
        {
            for call in calls {
                if let Value::Str(text) = call {
                    *text = rewrite(text).unwrap_or_else(|| text.clone());
                }
            }
        }
    }
}

/// Whether `name` is that of the function, or of its component.
pub fn names(name: &str, function: &selftest_source::index::Function) -> bool {
    is_called(&function.id, name) || function.component == name
}
