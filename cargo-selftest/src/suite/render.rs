//! A unit's tests as a Rust file, before rustfmt.

use std::collections::BTreeSet;

use super::imports::{from_outside, shorten};
use super::statements::statements;
use super::{STD_IN_NO_STD, Test};
use crate::annotate::SUITE_HEADER;
use crate::case::{Expect, helpers};

use crate::ty::joined;

/// What rendering needs to know of the crate.
pub struct Setting<'a> {
    pub crate_name: &'a str,
    pub no_std: bool,
    pub edition: u16,
}

pub struct Rendered {
    pub source: String,
    /// The crates that it names.
    pub crates: BTreeSet<String>,
}

/// The first digits of the constants that clippy will not see written out.
const FAMOUS_NUMBERS: [&str; 19] = [
    "3.14", "6.28", "2.718", "1.414", "0.707", "0.318", "0.636", "1.128", "1.570", "1.047",
    "0.785", "0.523", "0.392", "0.693", "2.302", "3.321", "1.442", "0.434", "0.301",
];

fn condition(features: &[String]) -> Option<String> {
    let each = features
        .iter()
        .map(|feature| format!("feature = {feature:?}"));
    match features.len() {
        0 => None,
        1 => Some(joined(each, "")),
        _ => Some(format!("all({})", joined(each, ", "))),
    }
}

/// `tests` are those of one unit that still fit the API.
pub fn unit(setting: &Setting, tests: &[&Test]) -> Rendered {
    let mut tests = tests.to_vec();
    tests.sort_by_key(|test| (&test.case.service, &test.name));
    let is_inside = tests.iter().any(|test| test.case.scope.is_some());
    let shared = tests
        .first()
        .map(|first| &first.features)
        .filter(|first| tests.iter().all(|test| test.features == **first));
    let forms = || {
        tests
            .iter()
            .flat_map(|test| &test.case.steps)
            .flat_map(|step| step.expr.forms())
    };
    let needed = helpers::ALL
        .iter()
        .filter(|(call, _)| forms().any(|form| form.rust == *call));
    let helpers: String = needed.map(|(_, source)| format!("{source}\n\n")).collect();
    let functions = joined(
        tests.iter().map(|test| function(test, shared.is_none())),
        "\n",
    );
    let root = if is_inside {
        "crate"
    } else {
        setting.crate_name
    };
    let traits = forms()
        .filter_map(|form| Some(from_outside(form.uses.as_ref()?, root)))
        .collect();
    let shortened = shorten(&from_outside(&(helpers + &functions), root), &traits, root);
    let mut source = format!("{SUITE_HEADER}\n");
    match shared {
        Some(features) => {
            source.extend(condition(features).map(|condition| format!("#![cfg({condition})]\n")))
        }
        None if tests.is_empty() => {}
        None => source += "#![allow(unused_imports, dead_code)]\n",
    }
    if is_inside && setting.no_std {
        source += &format!("\n{STD_IN_NO_STD}\n");
    }
    Rendered {
        source: format!("{source}\n{}\n{}", shortened.uses, shortened.code),
        crates: shortened.crates,
    }
}

fn function(test: &Test, says_features: bool) -> String {
    let body = statements(&test.case).join("\n    ");
    let one_line = |text: &str| text.replace(char::is_control, " ");
    let mut lines = vec![format!("/// {}", one_line(&test.purpose))];
    if !test.masked.is_empty() {
        lines.push(format!(
            "/// Not asserted, because it varies: {}.",
            one_line(&test.masked.join(", "))
        ));
    }
    lines.extend(
        condition(&test.features)
            .filter(|_| says_features)
            .map(|condition| format!("#[cfg({condition})]")),
    );
    lines.push(format!(
        "#[selftest::case{}]",
        if test.case.on_tokio { "(tokio)" } else { "" }
    ));
    let is_famous = |number: &&str| {
        body.match_indices(number)
            .any(|(at, _)| !body[..at].ends_with(|c: char| c.is_ascii_digit()))
    };
    let clippy = FAMOUS_NUMBERS
        .iter()
        .any(is_famous)
        .then_some("clippy::approx_constant");
    let allowed = joined(test.allow.iter().map(String::as_str).chain(clippy), ", ");
    lines.extend((!allowed.is_empty()).then(|| format!("#[allow({allowed})]")));
    lines.extend(test.case.steps.iter().find_map(|step| match &step.expect {
        Some(Expect::Panics(message)) if message.is_empty() => Some("#[should_panic]".to_owned()),
        Some(Expect::Panics(message)) => Some(format!("#[should_panic(expected = {message:?})]")),
        _ => None,
    }));
    let is_async = test.case.on_tokio || test.case.steps.iter().any(|step| step.expr.awaits());
    format!(
        "{}\n{}fn {}() {{\n    {body}\n}}\n",
        lines.join("\n"),
        if is_async { "async " } else { "" },
        test.name
    )
}

/// The file that mounts `units`, which lie in `directory` as seen from that file.
pub fn root(
    setting: &Setting,
    directory: &str,
    units: &BTreeSet<String>,
    crates: &BTreeSet<String>,
) -> String {
    let mut source = format!("{SUITE_HEADER}\n");
    // Before 2018, a `use` starts at the crate root, so other crates must be declared there.
    let declared: Vec<&String> = crates
        .iter()
        .filter(|name| setting.edition < 2018 && !["std", "selftest"].contains(&name.as_str()))
        .collect();
    source += &joined(
        declared
            .iter()
            .map(|name| format!("\nextern crate {name};")),
        "",
    );
    source += "\n";
    for unit in units {
        let module = if declared.contains(&unit) {
            format!("{unit}_cases")
        } else {
            unit.clone()
        };
        source += &format!(
            "\n#[path = {:?}]\nmod {module};",
            format!("{directory}{unit}.rs")
        );
    }
    source.trim_end().to_owned() + "\n"
}

/// The name of the test function that a line of a rendered file belongs to.
pub fn test_on_line(source: &str, line: usize) -> Option<&str> {
    let lines: Vec<&str> = source.lines().collect();
    let start = lines[..line.min(lines.len())]
        .iter()
        .rposition(|line| line.starts_with("/// "))?;
    lines[start..].iter().find_map(|line| {
        line.strip_prefix("async ")
            .unwrap_or(line)
            .strip_prefix("fn ")?
            .split('(')
            .next()
    })
}
