//! A unit's tests as a Rust file, before rustfmt.

use std::collections::{BTreeMap, BTreeSet};

use crate::suite::scenario;
use heck::ToUpperCamelCase;
use itertools::Itertools;
use selftest_source::annotate::{SUITE_HEADER, SUITE_ROOT_HEADER};

use super::imports::{Shortened, from_outside, shorten, with_raw_texts};
use super::statements::statements;
use super::{FAULT_CATEGORY, STD_IN_NO_STD, Test, expected, panics, shared, table};
use crate::case::{Expect, Form, Step, helpers, print};
use crate::samples;

/// What rendering needs to know of the crate.
pub struct Setting<'a> {
    pub crate_name: &'a str,
    pub no_std: bool,
    pub edition: u16,
    /// The crate with serde's derive macros.
    pub serde_derives: Option<&'a str>,
    /// The crates that only a test build has, so that a case which names one cannot be embedded.
    pub dev_only: BTreeSet<String>,
    /// The fixtures that use a throwaway server, and so cannot be embedded either. In a deployment,
    /// its address may be another's.
    pub unshipped: BTreeSet<String>,
    /// Whether to use tables and files of expected texts. Without, each line belongs to one test,
    /// which an error can then be put down to.
    pub is_compact: bool,
}

pub struct Rendered {
    pub source: String,
    /// The crates that it names.
    pub crates: BTreeSet<String>,
    /// The files that it includes, by their paths in the suite's directory.
    pub files: BTreeMap<String, String>,
}

/// The first digits of the constants that clippy will not see written out.
const FAMOUS_NUMBERS: [&str; 19] = [
    "3.14", "6.28", "2.718", "1.414", "0.707", "0.318", "0.636", "1.128", "1.570", "1.047",
    "0.785", "0.523", "0.392", "0.693", "2.302", "3.321", "1.442", "0.434", "0.301",
];

fn condition<'c>(features: &[String], others: impl IntoIterator<Item = &'c str>) -> Option<String> {
    let each = features
        .iter()
        .map(|feature| format!("feature = {feature:?}"));
    match &Vec::from_iter(each.chain(others.into_iter().map(str::to_owned)))[..] {
        [] => None,
        [only] => Some(only.clone()),
        all => Some(format!("all({})", all.join(", "))),
    }
}

/// `tests` are those of one unit that still fit the API.
pub fn unit(setting: &Setting, tests: &[&Test]) -> Rendered {
    let mut pinned = Vec::from_iter(tests.iter().copied().map(panics::pinned));
    let files = match setting.is_compact {
        true => expected::move_to_files(&mut pinned),
        false => BTreeMap::new(),
    };
    let mut tests = Vec::from_iter(&pinned);
    tests.sort_by_key(|test| (&test.case.service, &test.name));
    let is_inside = tests.iter().any(|test| test.case.scope.is_some());
    let root = if is_inside {
        "crate"
    } else {
        setting.crate_name
    };
    let mut shared = tests
        .first()
        .map(|first| first.features.clone())
        .unwrap_or_default();
    shared.retain(|feature| tests.iter().all(|test| test.features.contains(feature)));
    let mut source = format!("{SUITE_HEADER}\n");
    source.extend(condition(&shared, []).map(|condition| format!("#![cfg({condition})]\n")));
    if tests.iter().any(|test| test.case.is_scenario()) {
        let (start, bodies) =
            scenario::render::bodies(&Vec::from_iter(tests.iter().map(|test| &test.case)));
        let functions = tests.iter().zip(bodies).map(|(test, body)| {
            let is_gated = test.features.len() > shared.len();
            function(
                test,
                condition(&test.features, []).filter(|_| is_gated),
                &body,
            )
        });
        let source = format!("{source}\n{start}\n{}", functions.format("\n"));
        return Rendered {
            source,
            crates: [scenario::RUNNER.to_owned()].into(),
            files,
        };
    }
    let shortened = |code: &str, tests: &[&Test]| {
        let traits = forms(tests)
            .filter_map(|form| Some(from_outside(form.uses.as_ref()?, root)))
            .collect();
        shorten(&from_outside(code, root), &traits, root)
    };
    let is_test_only = |test: &Test| {
        let mut named = shortened(&body(test), &[test]).crates;
        named.extend(test.case.on_tokio.then(|| "tokio".to_owned()));
        !named.is_disjoint(&setting.dev_only)
            || test
                .case
                .calls()
                .any(|call| setting.unshipped.contains(call))
    };
    let needs = |test: &Test| {
        let unwinding = panics::needs_unwinding(test).then_some("panic = \"unwind\"");
        let test_only = is_test_only(test).then_some("test");
        Vec::from_iter(itertools::chain(test_only, unwinding))
    };
    // What a test with a `cfg` of its own names may not exist otherwise, so it has its own imports.
    let (plain, gated): (Vec<&Test>, Vec<&Test>) = tests
        .iter()
        .partition(|test| test.features.len() == shared.len() && needs(test).is_empty());
    let mut items = Vec::new();
    for (call, source) in helpers::ALL {
        let is_called = |tests: &[&Test]| {
            forms(tests).any(|form| {
                form.rust == call || helpers::ALSO_CALLED_BY.contains(&(call, &form.rust))
            })
        };
        let allow = if is_called(&plain) {
            ""
        } else {
            "#[allow(dead_code)]\n"
        };
        items.extend(is_called(&tests).then(|| format!("{allow}{source}\n")));
    }
    let samples = samples_of(setting, &tests).unwrap_or_default();
    let mut short: Vec<Test> = plain.iter().copied().cloned().collect();
    let hoisted = shared::hoist(&mut short);
    items.extend(hoisted.iter().map(|function| with_raw_texts(function)));
    items.extend(functions_and_tables(&short, setting.is_compact));
    let Shortened {
        mut uses,
        mut code,
        mut crates,
    } = shortened(&items.join("\n"), &plain);
    for test in gated {
        let own = shortened(&body(test), &[test]);
        let condition = condition(&test.features, needs(test));
        let body = format!("{}\n{}", own.uses, own.code);
        code += &format!("\n{}", function(test, condition, &body));
        crates.extend(own.crates);
    }
    if tests.iter().any(|test| test.fault.is_some()) {
        uses += "use selftest::category;\n";
    }
    if is_inside && setting.no_std {
        source += &format!("\n{STD_IN_NO_STD}\n");
    }
    Rendered {
        source: format!("{source}\n{uses}\n{samples}{code}"),
        crates,
        files,
    }
}

/// The file that answers a binary's `external` calls. Unless it `is_compact`, answer 0 is on line 3, and each has one line.
pub fn answers(steps: &[Step], is_compact: bool) -> String {
    let statement = |step: &Step| {
        print::expression(&step.expr, &mut |_, _| String::new()).replace('\n', " ") + ";\n"
    };
    let code = format!(
        "pub fn answers() {{\n{}}}\n",
        String::from_iter(steps.iter().map(statement))
    );
    if !is_compact {
        return format!("\n{code}");
    }
    let Shortened { uses, code, .. } = shorten(&with_raw_texts(&code), &BTreeSet::new(), "crate");
    let comment =
        "/// In a scenario, each `external` call gets the answer to the nearest of these requests.";
    format!("{SUITE_HEADER}\n\n{uses}\n{comment}\n{code}")
}

fn samples_of(setting: &Setting, tests: &[&Test]) -> Option<String> {
    let derives = setting.serde_derives?;
    let code = tests.iter().map(|test| body(test)).join("\n");
    let module = samples::module_for(&code, derives)?;
    let gate = setting
        .dev_only
        .contains(samples::MODULE)
        .then_some("#[cfg(test)]\n");
    Some(format!("{}{module}\n", gate.unwrap_or_default()))
}

/// The tests in their order. A table stands where its first row would.
fn functions_and_tables(tests: &[Test], has_tables: bool) -> Vec<String> {
    let tables = table::tables(tests.iter().filter(|_| has_tables));
    let rows = tables
        .iter()
        .flat_map(|table| table.rows.iter().map(move |(test, _)| (&test.name, table)));
    let table_of = BTreeMap::from_iter(rows);
    let items = tests
        .iter()
        .filter_map(|test| match table_of.get(&test.name) {
            Some(table) => (table.rows[0].0.name == test.name)
                .then(|| table.source(|row, code| [comment(row), attributes(row, code)].concat())),
            None => Some(function(test, None, &body(test))),
        });
    let definition = (!tables.is_empty()).then(|| table::DEFINITION.to_owned());
    definition.into_iter().chain(items).collect()
}

fn forms<'a>(tests: &[&'a Test]) -> impl Iterator<Item = &'a Form> {
    tests.iter().flat_map(|test| test.case.forms())
}

fn body(test: &Test) -> String {
    let body = statements(&test.case).join("\n    ");
    if test.case.is_integration() {
        with_raw_texts(&body)
    } else {
        body
    }
}

fn comment(test: &Test) -> Vec<String> {
    let one_line = |text: &str| text.replace(selftest_base::text::is_unprintable, " ");
    let mut lines = vec![format!("/// {}", one_line(&test.purpose))];
    if let Some(reason) = &test.rejected {
        let reason = if reason.is_empty() {
            "no reason was given"
        } else {
            reason.trim_end_matches('.')
        };
        lines.push(format!(
            "/// Fails until the code is fixed, since its result was rejected: {}.",
            one_line(reason)
        ));
    }
    if !test.masked.is_empty() {
        lines.push(format!(
            "/// Not asserted, because it varies: {}.",
            one_line(&test.masked.join(", "))
        ));
    }
    for goal in &test.covers {
        lines.push(format!("/// - {}", one_line(goal)));
    }
    lines
}

/// The attributes that follow `case`.
fn attributes(test: &Test, body: &str) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(fault) = &test.fault {
        lines.push(format!("#[category({FAULT_CATEGORY})]"));
        if let Some(reason) = &fault.ignored {
            lines.push(format!("#[ignore = {reason:?}]"));
        }
    }
    // So that a deployed binary can run a set or a group, too.
    let filed = [&test.filing.set, &test.filing.group].into_iter().flatten();
    let categories: BTreeSet<String> = filed
        .map(|name| super::stem(name).to_upper_camel_case())
        .collect();
    lines.extend(
        (!categories.is_empty())
            .then(|| format!("#[selftest::category({})]", categories.iter().join(", "))),
    );
    let is_famous = |number: &&str| {
        body.match_indices(number)
            .any(|(at, _)| !body[..at].ends_with(|c: char| c.is_ascii_digit()))
    };
    let mut allowed = test.allow.clone();
    if FAMOUS_NUMBERS.iter().any(is_famous) {
        allowed.push("clippy::approx_constant".to_owned());
    }
    let allowed = allowed.join(", ");
    lines.extend((!allowed.is_empty()).then(|| format!("#[allow({allowed})]")));
    lines.extend(test.case.steps.iter().find_map(|step| match &step.expect {
        _ if step.is_rejected => None,
        Some(Expect::Panics(message)) if message.is_empty() => Some("#[should_panic]".to_owned()),
        Some(Expect::Panics(message)) => Some(format!("#[should_panic(expected = {message:?})]")),
        _ => None,
    }));
    lines
}

fn function(test: &Test, condition: Option<String>, body: &str) -> String {
    let mut lines = comment(test);
    lines.extend(condition.map(|condition| format!("#[cfg({condition})]")));
    let runtime = if test.case.on_tokio { "(tokio)" } else { "" };
    lines.push(format!("#[selftest::case{runtime}]"));
    lines.extend(attributes(test, body));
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
    let mut source = format!("{SUITE_ROOT_HEADER}\n");
    // Before 2018, a `use` starts at the crate root, so other crates must be declared there.
    let declared: Vec<&String> = crates
        .iter()
        .filter(|name| setting.edition < 2018 && !["std", "selftest"].contains(&name.as_str()))
        .collect();
    source.extend(
        declared
            .iter()
            .map(|name| format!("\nextern crate {name};")),
    );
    source += "\n";
    for unit in units {
        let module = if declared.contains(&unit) {
            format!("{unit}_cases")
        } else {
            unit.clone()
        };
        let path = format!("{directory}{unit}.rs");
        source += &format!("\n#[path = {path:?}]\nmod {module};");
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
        let line = line.strip_prefix("async ").unwrap_or(line);
        line.strip_prefix("fn ")?.split('(').next()
    })
}
