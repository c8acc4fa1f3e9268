//! A long expected text is kept in a file beside its test, where it reads and diffs as text.

use std::collections::BTreeMap;

use selftest::value::Value;

use super::Test;
use crate::case::{Expect, Expr};

/// In the suite's directory.
pub const DIRECTORY: &str = "expected";
/// Keeps git from changing the line endings of the files.
pub const ATTRIBUTES: (&str, &str) = ("expected/.gitattributes", "*.txt -text\n");

const LONGEST_INLINE: usize = 200;
/// A scenario is read for its answers, and lays them out line by line.
const LONGEST_IN_SCENARIO: usize = 2_000;

/// Has the tests include their long texts, and returns those by their paths in the suite's directory.
pub fn move_to_files(tests: &mut [Test]) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for test in tests {
        let mut numbers = 1..;
        let longest = if test.case.is_scenario() {
            LONGEST_IN_SCENARIO
        } else {
            LONGEST_INLINE
        };
        for step in &mut test.case.steps {
            if let Some(Expect::Equals {
                value: Value::Str(text),
                literal,
            }) = &mut step.expect
                && text.len() > longest
                && literal
                    .as_ref()
                    .is_none_or(|literal| matches!(literal, Expr::Data { .. }))
            {
                let number = numbers.next().filter(|number| *number > 1);
                let number = number.map_or(String::new(), |number| format!(".{number}"));
                let path = format!("{DIRECTORY}/{}.{}{number}.txt", test.unit, test.name);
                *literal = Some(Expr::form(format!("include_str!({path:?})"), []));
                files.insert(path, text.clone());
            }
        }
    }
    files
}

/// The files that a generated file includes, and [`ATTRIBUTES`] if there are any.
pub fn included_by(source: &str) -> Vec<&str> {
    let is_ours = |text: &&str| {
        let name = text
            .strip_prefix(DIRECTORY)
            .and_then(|rest| rest.strip_prefix('/'));
        name.is_some_and(|name| name.ends_with(".txt") && !name.contains(['/', '\\']))
    };
    let calls = source.split("include_str!(").skip(1);
    let mut paths = Vec::from_iter(
        calls
            .filter_map(|rest| rest.split('"').nth(1))
            .filter(is_ours),
    );
    paths.extend((!paths.is_empty()).then_some(ATTRIBUTES.0));
    paths
}
