//! The stored form of a unit's tests.

use selftest_base::exit::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Fault, Filing, Model, Standing, Suite, Test, conflict, is_default};
use crate::case::{Case, Expect, Expr, Part, Step};
use crate::emit::literal::conform;

/// Version 2 adds models, outgoing calls and states, 3 the tests of findings, 4 operations and
/// the decisions of a review, and 5 scenarios, the inputs of known panics and the rules that tests were screened under.
pub const VERSION: u32 = 5;

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// It has no counts and no index, and its cases are sorted by id, so that branches merge.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Descriptor<S> {
    version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    binary: Option<String>,
    /// The module that the cases are compiled in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inside: Option<Vec<String>>,
    cases: Vec<StoredCase<S>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    models: Vec<Model>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredCase<S> {
    id: String,
    name: String,
    service: String,
    purpose: String,
    /// With spaces between them, which takes one line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    parameters: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    covers: Vec<String>,
    standing: Standing,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    on_tokio: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    features: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    allow: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    masked: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    fault: Option<Box<Fault>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rejected: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    filing: Filing,
    steps: Vec<S>,
}

impl StoredCase<Box<RawValue>> {
    fn of(test: Test) -> Self {
        StoredCase {
            id: test.id,
            name: test.name,
            service: test.case.service,
            purpose: test.purpose,
            parameters: test.parameters.join(" "),
            covers: test.covers,
            standing: test.standing,
            on_tokio: test.case.on_tokio,
            features: test.features,
            allow: test.allow,
            masked: test.masked,
            fault: test.fault,
            rejected: test.rejected,
            filing: test.filing,
            steps: test.case.steps.iter().map(on_one_line).collect(),
        }
    }
}

pub fn on_one_line(step: &Step) -> Box<RawValue> {
    serde_json::value::to_raw_value(step).expect("a step is plain data")
}

/// `tests` and `models` are those of one unit.
pub fn write(tests: &[&Test], mut models: Vec<Model>) -> String {
    let mut cases = Vec::from_iter(tests.iter().copied().cloned().map(StoredCase::of));
    cases.sort_by(|one, other| one.id.cmp(&other.id));
    let (binary, inside) = tests
        .first()
        .map(|test| (test.binary.clone(), test.case.scope.clone()))
        .unwrap_or_else(|| (models.first().and_then(|model| model.binary.clone()), None));
    models.sort_by(|one, other| one.service.cmp(&other.service));
    let versions = tests
        .iter()
        .copied()
        .map(version_for)
        .chain(models.iter().map(version_for_model));
    serde_json::to_string_pretty(&Descriptor {
        // The lowest version that can hold the content, so that reading and writing changes no byte.
        version: versions.fold(1, u32::max),
        binary,
        inside,
        cases,
        models,
    })
    .expect("a descriptor is plain data")
        + "\n"
}

fn version_for_model(model: &Model) -> u32 {
    let is_old = model.findings.is_empty() && model.answers.is_empty() && model.screened.is_none();
    if is_old { 2 } else { 5 }
}

fn version_for(test: &Test) -> u32 {
    let is_new = |step: &Step| {
        step.standing.is_some() || step.is_rejected || matches!(step.expect, Some(Expect::Shows(_)))
    };
    if test.case.is_scenario() || !test.parameters.is_empty() {
        5
    } else if test.is_decided() || !is_default(&test.filing) || test.case.steps.iter().any(is_new) {
        4
    } else if test.fault.is_some() {
        3
    } else {
        1
    }
}

/// The tests of both sides, if a merge left conflicts. An id then comes twice if the sides disagree on it.
pub fn read(unit: &str, shown_path: &str, text: &str) -> Result<Suite> {
    let damaged = |detail: String| {
        Error::new(
            format!("`{shown_path}` is not a valid descriptor: {detail}"),
            format!(
                "restore it with `git checkout -- {shown_path}`, or delete it to lose its cases"
            ),
        )
    };
    let (mut tests, mut models) = (Vec::new(), Vec::<Model>::new());
    for side in conflict::sides(text.trim_start_matches('\u{feff}')) {
        let Versioned { version } =
            serde_json::from_str(&side).map_err(|error| damaged(error.to_string()))?;
        if version > VERSION {
            return Err(Error::newer_format(shown_path, version, VERSION));
        }
        let descriptor: Descriptor<Step> =
            serde_json::from_str(&side).map_err(|error| damaged(error.to_string()))?;
        for stored in descriptor.cases {
            let case = Case {
                service: stored.service,
                scope: descriptor.inside.clone(),
                on_tokio: stored.on_tokio,
                steps: stored.steps,
            };
            let test = Test {
                id: stored.id,
                name: stored.name,
                unit: unit.to_owned(),
                binary: descriptor.binary.clone(),
                purpose: stored.purpose,
                parameters: stored
                    .parameters
                    .split_whitespace()
                    .map(str::to_owned)
                    .collect(),
                covers: stored.covers,
                standing: stored.standing,
                features: stored.features,
                allow: stored.allow,
                masked: stored.masked,
                fault: stored.fault,
                rejected: stored.rejected,
                filing: stored.filing,
                case,
            };
            if let Some(flaw) = flaw(&test) {
                return Err(damaged(format!(
                    "case `{}` {flaw}",
                    test.name.escape_debug()
                )));
            }
            if !tests.contains(&test) {
                tests.push(test);
            }
        }
        for mut model in descriptor.models {
            if let Some(flaw) = model.flaw() {
                return Err(Error::new(
                    format!(
                        "in `{shown_path}`, the model of `{}` {flaw}",
                        model.service.escape_debug()
                    ),
                    "correct that line or delete it; `cargo selftest show` prints invariants as they are written",
                ));
            }
            (model.unit, model.binary) = (unit.to_owned(), descriptor.binary.clone());
            match models
                .iter_mut()
                .find(|known| known.service == model.service)
            {
                Some(known) => known.merge(&model),
                None => models.push(model),
            }
        }
    }
    Ok(Suite { tests, models })
}

pub fn flaw(test: &Test) -> Option<&'static str> {
    let is_word = |text: &String, marks: &str| {
        let is_allowed = |c: char| c.is_alphanumeric() || marks.contains(c);
        !text.is_empty() && text.chars().all(is_allowed)
    };
    let is_misfit = |node: &Expr| matches!(node, Expr::Data { value, ty, .. } if !ty.is_data() || conform(ty, value).is_none());
    let steps = &test.case.steps;
    if !is_word(&test.name, "_") || syn::parse_str::<syn::Ident>(&test.name).is_err() {
        Some("has a name that a function cannot have")
    } else if !test
        .parameters
        .iter()
        .all(|name| syn::parse_str::<syn::Ident>(name).is_ok())
    {
        Some("has a parameter with a name that a variable cannot have")
    } else if !test.allow.iter().all(|lint| is_word(lint, "_:")) {
        Some("allows something that is not a lint")
    } else if !steps.iter().any(|step| step.part == Part::Target)
        || (test.fault.is_none() && !steps.iter().any(Step::asserts))
    {
        Some("has no target, or expects nothing")
    } else if steps
        .iter()
        .any(|step| step.expr.nodes().into_iter().any(is_misfit))
    {
        Some("has data that does not fit its type")
    } else if test.filing.inherited > steps.len() {
        Some("inherits more steps than it has")
    } else if test.case.drops().is_none() {
        Some("uses a result that it does not have at that point")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::render::{self, Setting};

    const VERSION_1: &str = include_str!("samples/version-1.json");

    #[test]
    fn version_1_opens_whole_and_renders_as_it_did() {
        let Suite { tests, models } = read("sample", "sample.json", VERSION_1).unwrap();
        let tests: Vec<&Test> = tests.iter().collect();
        assert_eq!(write(&tests, models), VERSION_1);
        let rendered = render::unit(
            &Setting {
                crate_name: "sample",
                no_std: false,
                edition: 2024,
                serde_derives: None,
                dev_only: Default::default(),
                unshipped: Default::default(),
                is_compact: false,
            },
            &tests,
        );
        assert_eq!(rendered.source, include_str!("samples/version-1.txt"));
    }

    #[test]
    fn a_case_that_needs_a_dev_dependency_is_for_test_builds_only() {
        let Suite { tests, .. } = read("sample", "sample.json", VERSION_1).unwrap();
        let setting = Setting {
            crate_name: "sample",
            no_std: false,
            edition: 2024,
            serde_derives: None,
            dev_only: ["tokio".to_owned()].into(),
            unshipped: Default::default(),
            is_compact: false,
        };
        let source = render::unit(&setting, &Vec::from_iter(&tests)).source;
        assert_eq!(source.matches("#[cfg(test)]").count(), 1);
        assert_eq!(source.matches("use sample::delayed;").count(), 1);
        assert!(source.contains("#[cfg(test)]\n#[selftest::case(tokio)]"));
    }

    #[test]
    fn a_case_that_could_not_be_a_test_is_refused() {
        for (old, new, flaw) in [
            (
                r#""data":"1000","type":"usize""#,
                r#""data":"-1","type":"usize""#,
                "data that does not fit its type",
            ),
            (
                r#"[0,"write"]"#,
                r#"[99,"write"]"#,
                "a result that it does not have",
            ),
            (r#""part":"target""#, r#""part":"setup""#, "has no target"),
        ] {
            let error = read("sample", "sample.json", &VERSION_1.replace(old, new)).unwrap_err();
            assert!(error.cause.contains(flaw), "{}", error.cause);
        }
    }
}
