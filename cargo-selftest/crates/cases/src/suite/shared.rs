//! Gives a name to what the tests of a unit repeat, so that they stay short.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use heck::ToSnakeCase;
use itertools::Itertools;
use selftest_base::ty::{Ty, last_segment};

use super::{Test, naming};
use crate::case::{Expr, Part, print};

/// rustfmt spreads an expectation that is longer than this over several lines.
const LONGEST_INLINE: usize = 100;
const OFTEN: usize = 3;

/// Returns the functions that the tests now call.
pub fn hoist(tests: &mut [Test]) -> Vec<String> {
    [expectations(tests), parsers(tests)].concat()
}

fn each_expr(tests: &mut [Test], visit: &mut impl FnMut(&mut Expr)) {
    tests
        .iter_mut()
        .for_each(|test| test.case.visit_all_mut(&mut *visit));
}

/// A function for each type that is often written as a parsed text.
fn parsers(tests: &mut [Test]) -> Vec<String> {
    let parsed_type = |expr: &Expr| match expr {
        Expr::Form(form) if matches!(&form.args[..], [Expr::Data { ty, .. }] if *ty == Ty::text()) =>
        {
            let ty = form
                .rust
                .strip_prefix("$0.parse::<")?
                .strip_suffix(">().unwrap()")?;
            (!ty.contains('<')).then(|| ty.to_owned())
        }
        _ => None,
    };
    let mut types = Vec::new();
    each_expr(tests, &mut |expr| types.extend(parsed_type(expr)));
    let (mut functions, mut names) = (BTreeMap::new(), BTreeMap::new());
    for (_, ty) in types
        .iter()
        .sorted()
        .dedup_with_count()
        .filter(|(count, _)| *count >= OFTEN)
    {
        let name = format!("parsed_{}", last_segment(ty).to_snake_case());
        if let Entry::Vacant(free) = functions.entry(name.clone()) {
            free.insert(format!(
                "fn {name}(text: &str) -> {ty} {{ text.parse().unwrap() }}\n"
            ));
            names.insert(ty.clone(), name);
        }
    }
    each_expr(tests, &mut |expr| {
        if let (Some(name), Expr::Form(form)) =
            (parsed_type(expr).and_then(|ty| names.get(&ty)), expr)
        {
            form.rust = format!("{name}($0)");
        }
    });
    functions.into_values().collect()
}

/// A function for each long expectation of an outgoing call that is repeated.
fn expectations(tests: &mut [Test]) -> Vec<String> {
    let code_of = |expr: &Expr| print::expression(expr, &mut |_, _| String::new());
    let mut repeats: BTreeMap<String, (usize, String)> = BTreeMap::new();
    let steps = tests.iter().flat_map(|test| &test.case.steps);
    for step in steps.filter(|step| step.part == Part::Outside) {
        repeats
            .entry(code_of(&step.expr))
            .or_insert_with(|| (0, naming::expectation(step)))
            .0 += 1;
    }
    repeats.retain(|code, (count, _)| *count > 1 && code.len() > LONGEST_INLINE);
    let (mut functions, mut calls) = (BTreeMap::new(), BTreeMap::new());
    for (code, (_, base)) in repeats {
        let numbered = |number| format!("{base}_case_{number}");
        let name = naming::unused(&base, numbered, |name| functions.contains_key(name));
        calls.insert(code.clone(), format!("{name}()"));
        functions.insert(name.clone(), format!("fn {name}() {{\n    {code};\n}}\n"));
    }
    for step in tests.iter_mut().flat_map(|test| &mut test.case.steps) {
        if let Some(call) = calls.get(&code_of(&step.expr)) {
            step.expr = Expr::form(call, []);
        }
    }
    functions.into_values().collect()
}
