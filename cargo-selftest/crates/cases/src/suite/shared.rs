//! Gives a name to each long expectation of an outgoing call that a unit repeats, so that its tests stay short.

use std::collections::BTreeMap;

use super::{Test, naming};
use crate::case::{Expr, Part, print};

/// rustfmt spreads an expectation that is longer than this over several lines.
const LONGEST_INLINE: usize = 100;

/// Returns the functions that the tests now call.
pub fn hoist(tests: &mut [Test]) -> Vec<String> {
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
