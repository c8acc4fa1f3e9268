//! A test's name, which says what it does, and its comment, which says why it is there.

use std::collections::BTreeMap;

use heck::ToSnakeCase;
use itertools::Itertools;
use selftest::value::Value;
use selftest_base::ty::last_segment;

use super::Test;
use crate::case::{Access, Case, Expect, Expr, Kind, Part, Step, helpers, print};
use crate::feature::{Feature, Features};

const LONGEST_PHRASE: usize = 24;

/// The word for a service in a name: `add` for `Cart::add`, `display` for `<Cart as Display>::fmt`.
fn verb(service: &str) -> String {
    let name = last_segment(service).trim_start_matches("r#");
    match service.split_once(" as ").filter(|_| name == "fmt") {
        Some((_, bound)) => {
            last_segment(bound.split(['<', '>']).next().unwrap_or(bound)).to_snake_case()
        }
        None => name.to_snake_case(),
    }
}

fn words(value: &Value) -> String {
    let is_random =
        |text: &str| text.len() >= 24 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let phrase = match value {
        Value::Str(text) if is_random(text) => "an_id".to_owned(),
        Value::Str(text) => spelled(text),
        Value::Char(c) => spelled(&c.to_string()),
        Value::Int(_) | Value::Float(_) => value
            .to_string()
            .trim_end_matches(".0")
            .replace('-', "minus_")
            .replace('.', "_")
            .to_lowercase(),
        Value::Record { name, fields } if fields.len() == 1 && name == "Some" => {
            words(&fields[0].1)
        }
        Value::Record { name, .. } => name.to_snake_case(),
        Value::Bool(flag) => flag.to_string(),
        other => match print::items(other).map(|items| items.len()) {
            Some(0) => "no_items".to_owned(),
            Some(count) => format!("{count}_item{}", if count == 1 { "" } else { "s" }),
            None => String::new(),
        },
    };
    let mut kept = String::new();
    for word in phrase
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if kept.is_empty() || kept.len() + word.len() < LONGEST_PHRASE {
            kept += &format!(
                "{}{}",
                if kept.is_empty() { "" } else { "_" },
                &word[..word.len().min(LONGEST_PHRASE)]
            );
        }
    }
    kept
}

fn spelled(text: &str) -> String {
    const SYMBOLS: [(&str, &str); 10] = [
        (">=", "ge"),
        ("<=", "le"),
        (">", "gt"),
        ("<", "lt"),
        ("=", "eq"),
        ("^", "caret"),
        ("~", "tilde"),
        ("*", "star"),
        ("+", "plus"),
        ("\0", "nul"),
    ];
    let spelled = SYMBOLS
        .iter()
        .fold(text.to_lowercase(), |text, (symbol, word)| {
            text.replace(symbol, &format!(" {word} "))
        });
    match text {
        "" => "empty".to_owned(),
        _ if spelled.contains(|c: char| c.is_ascii_alphanumeric()) => spelled,
        _ if text.trim().is_empty() => "blank".to_owned(),
        _ if text.is_ascii() => "punctuation".to_owned(),
        _ => "non_ascii".to_owned(),
    }
}

fn inputs<'a>(steps: impl Iterator<Item = &'a Step>) -> String {
    fn phrases(expr: &Expr) -> Vec<String> {
        match expr {
            Expr::Data { value, .. } => vec![words(value)],
            Expr::Var(..) => Vec::new(),
            Expr::Form(form)
                if form.rust == helpers::FIELD
                    || form.path().iter().any(|name| name == "HeaderMap") =>
            {
                Vec::new()
            }
            Expr::Form(form) => {
                // Of `crate::Shape::Circle { … }`, the variant says most.
                let path = Vec::from_iter(form.path().into_iter().rev().take(2));
                let is_variant = form.calls.is_none()
                    && path.len() == 2
                    && path
                        .iter()
                        .all(|segment| segment.starts_with(char::is_uppercase));
                if is_variant {
                    vec![path[0].to_snake_case()]
                } else {
                    form.args.iter().flat_map(phrases).collect()
                }
            }
        }
    }
    let all = steps.flat_map(|step| phrases(&step.expr));
    all.filter(|phrase| !phrase.is_empty() && phrase.is_ascii())
        .take(2)
        .collect::<Vec<_>>()
        .join("_and_")
}

/// The short things that the case asserts after its target's result: `len_3`.
fn observed(case: &Case) -> impl Iterator<Item = String> {
    case.steps[case.target() + 1..].iter().filter_map(|step| {
        let Some(Expect::Equals {
            value: value @ (Value::Int(_) | Value::Float(_)),
            ..
        }) = &step.expect
        else {
            return None;
        };
        let member = step.expr.forms().rev().find_map(|form| match form.kind() {
            Kind::Method(name) | Kind::Field(name) => Some((name, form.args.len())),
            _ => None,
        });
        let (member, _) = member.filter(|(_, args)| *args == 1)?;
        (member.chars().all(|c| c.is_ascii_lowercase() || c == '_') && words(value).len() < 8)
            .then(|| format!("{member}_{}", words(value)))
    })
}

fn status(case: &Case) -> Option<String> {
    let Some(Expect::Equals { value, .. }) = &case.steps.get(case.target() + 1)?.expect else {
        return None;
    };
    Some(format!("gives_{}", words(value)))
}

fn outcome(case: &Case) -> String {
    let target = &case.steps[case.target()];
    if let Some(status) = status(case).filter(|_| target.is_reply()) {
        return status;
    }
    let unwrapped = case.steps[case.target()..]
        .iter()
        .take(3)
        .filter(|step| step.id == target.id || step.expr.vars().any(|(var, _)| var == target.id));
    let applies = |methods: &[&str]| {
        (unwrapped.clone())
            .any(|step| matches!(&step.expr, Expr::Form(form) if form.applies(methods)))
    };
    match &target.expect {
        _ if case.steps.iter().any(|step| step.is_rejected) => "is_not_as_rejected".to_owned(),
        Some(Expect::Panics(_)) => "panics".to_owned(),
        Some(Expect::Equals {
            value: Value::Record { name, fields },
            ..
        }) if name == "Err" => match fields.first() {
            Some((_, error @ Value::Record { .. })) => format!("fails_with_{}", words(error)),
            _ => "fails".to_owned(),
        },
        Some(Expect::Equals {
            value: Value::Record { name, fields },
            ..
        }) if name == "Ok" => match fields.first() {
            Some((_, value @ (Value::Int(_) | Value::Bool(_)))) => format!("is_{}", words(value)),
            _ => "succeeds".to_owned(),
        },
        Some(Expect::Equals {
            value: Value::Record { name, fields },
            ..
        }) if fields.is_empty() || name == "Some" => format!("is_{}", name.to_snake_case()),
        Some(Expect::Equals {
            value: value @ (Value::Int(_) | Value::Bool(_)),
            ..
        }) => format!("is_{}", words(value)),
        Some(Expect::Equals {
            value: value @ Value::Float(_),
            ..
        }) if words(value).len() < 8 => format!("is_{}", words(value)),
        Some(Expect::Shows(Value::Record { name, .. })) if name == "Err" => "fails".to_owned(),
        _ if applies(&["is_err", "unwrap_err", "err"]) => "fails".to_owned(),
        _ if applies(&["is_none"]) => "is_none".to_owned(),
        _ if target.ty.is(selftest_base::ty::shape::RESULT) => "succeeds".to_owned(),
        _ => String::new(),
    }
}

/// For a function that expects an outgoing call: `expect_item_1`.
pub fn expectation(step: &Step) -> String {
    let (call, arguments) = step.expected_call().unwrap_or_default();
    let arguments = arguments
        .into_iter()
        .take(2)
        .map(|text| words(&Value::from_debug(text)));
    let parts = ["expect".to_owned(), verb(call)]
        .into_iter()
        .chain(arguments);
    parts.filter(|part| !part.is_empty()).join("_")
}

/// Not yet unique: see [`make_unique`].
pub fn name(case: &Case) -> String {
    let target = case.target();
    let setup = || {
        case.steps[..target]
            .iter()
            .filter(|step| step.part == Part::Setup)
    };
    let receiver = case.steps[target].expr.vars().next().map(|(var, _)| var);
    let changes = setup().filter(|step| {
        step.expr
            .vars()
            .next()
            .is_some_and(|(var, access)| Some(var) == receiver && access != Access::Move)
    });
    let last_change = changes
        .filter_map(|step| step.expr.calls().next_back())
        .next_back();
    let has_text = |step: &Step| {
        step.expr.nodes().iter().any(|node| {
            matches!(
                node,
                Expr::Data {
                    value: Value::Str(_),
                    ..
                }
            )
        })
    };
    let own = inputs(case.steps[target..=target].iter());
    let context = match (last_change, inputs(setup().chain([&case.steps[target]]))) {
        (Some(change), _) if own.is_empty() => format!("after_{}", verb(change)),
        (Some(change), _) => format!("{own}_after_{}", verb(change)),
        _ if own.contains("_and_") || (!own.is_empty() && !setup().any(has_text)) => {
            format!("of_{own}")
        }
        (_, all) if all.is_empty() => setup()
            .find_map(|step| step.expr.calls().next_back())
            .map_or(String::new(), |call| format!("after_{}", verb(call))),
        (_, all) => format!("of_{all}"),
    };
    let rest = [context, outcome(case)]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("_");
    let fallback = || {
        observed(case)
            .next()
            .map_or("works".to_owned(), |observed| format!("gives_{observed}"))
    };
    format!(
        "{}_{}",
        verb(&case.service),
        if rest.is_empty() { fallback() } else { rest }
    )
    .replace("_of_of_", "_of_")
}

/// Tells apart the later of the tests that share a name in a unit: by what they assert, or else by a number.
pub fn make_unique(tests: &mut [Test]) {
    let mut taken = BTreeMap::new();
    for (position, test) in tests.iter().enumerate() {
        taken.entry(test.full_name()).or_insert(position);
    }
    for position in 0..tests.len() {
        let first = taken[&tests[position].full_name()];
        if first == position {
            continue;
        }
        let (base, shared): (_, Vec<String>) = (
            tests[position].name.clone(),
            observed(&tests[first].case).collect(),
        );
        let telling: Vec<String> = observed(&tests[position].case)
            .filter(|own| !shared.contains(own))
            .map(|own| format!("{base}_with_{own}"))
            .collect();
        for name in telling
            .into_iter()
            .chain((2..).map(|number| format!("{base}_case_{number}")))
        {
            tests[position].name = name;
            if *taken.entry(tests[position].full_name()).or_insert(position) == position {
                break;
            }
        }
    }
}

/// It names no line and no count, since those change without the test changing.
pub fn purpose<'a>(
    service: &str,
    gain: &Features,
    function_at: &dyn Fn(u32) -> Option<&'a str>,
) -> String {
    let places = |site_of: &dyn Fn(&Feature) -> Option<u32>| {
        let mut names: Vec<&str> = gain
            .iter()
            .filter_map(|feature| function_at(site_of(feature)?))
            .collect();
        names.sort_by_key(|name| (*name != service, *name));
        names.dedup();
        match names.as_slice() {
            [] => None,
            [only] => Some(format!("`{only}`")),
            [one, two] => Some(format!("`{one}` and `{two}`")),
            [one, two, ..] => Some(format!("`{one}`, `{two}` and others")),
        }
    };
    let edges = places(&|feature| {
        if let Feature::Edge(site) = feature {
            Some(*site)
        } else {
            None
        }
    });
    let boundaries = places(&|feature| {
        if let Feature::Boundary(site, _) = feature {
            Some(*site)
        } else {
            None
        }
    });
    let repeats = places(&|feature| {
        if let Feature::Repeated(site, _) = feature {
            Some(*site)
        } else {
            None
        }
    });
    match (edges, boundaries, repeats) {
        _ if gain.contains(&Feature::service(service)) => format!("Covers `{service}`."),
        _ if gain
            .iter()
            .any(|feature| matches!(feature, Feature::Status(_))) =>
        {
            format!("Another status of `{service}`.")
        }
        (Some(places), ..) => format!("Takes another branch in {places}."),
        (_, Some(places), _) => format!("Meets the boundary of a comparison in {places}."),
        _ if gain.iter().any(|feature| matches!(feature, Feature::Drawn)) => {
            format!("A call of `{service}`, drawn at random.")
        }
        _ if gain
            .iter()
            .any(|feature| matches!(feature, Feature::Goal { .. })) =>
        {
            format!("Another behaviour of `{service}`.")
        }
        _ if gain.iter().any(|feature| feature.is_required()) => {
            format!("Takes another path through `{service}`.")
        }
        _ if gain
            .iter()
            .any(|feature| matches!(feature, Feature::Influence(_))) =>
        {
            format!("Shows how `{service}` depends on the calls before it.")
        }
        (.., Some(places)) => format!("Repeats a part of {places}."),
        _ => format!("Another kind of input or result for `{service}`."),
    }
}
