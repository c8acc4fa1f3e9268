//! The kind of an answer, which is what a replay on a fresh state can be expected to repeat.

use itertools::Itertools;
use selftest_runner::json::Json;
use selftest_runner::{Look, Outcome};

fn of_json(json: &Json) -> String {
    match json {
        Json::Atom(atom) if ["true", "false", "null", "0", "\"\""].contains(&&**atom) => {
            atom.clone()
        }
        Json::Atom(atom) => if atom.starts_with('"') {
            "text"
        } else {
            "number"
        }
        .to_owned(),
        Json::List(items) => format!(
            "[{}]",
            items.iter().map(of_json).sorted().dedup().take(2).join(",")
        ),
        Json::Object(entries) => format!(
            "{{{}}}",
            entries
                .iter()
                .map(|(_, value)| of_json(value))
                .sorted()
                .join(",")
        ),
    }
}

/// It has no key and no value of the answer.
pub fn shape(answer: &Outcome) -> String {
    let body = answer
        .get(&Look::Body)
        .or(answer.get(&Look::Stdout))
        .unwrap_or_default();
    match Json::parse(body).filter(|_| answer.is_json) {
        Some(json) => format!("{:016x}", selftest_base::hash::hash(of_json(&json))),
        None => if body.is_empty() { "empty" } else { "text" }.to_owned(),
    }
}
