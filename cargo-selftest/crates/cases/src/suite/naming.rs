//! A test's name, which says what it does, and its comment, which says why it is there.

use std::collections::BTreeMap;

use crate::case::Form;
use crate::executor::SiteId;
use crate::suite::scenario::Scenario;
use heck::ToSnakeCase;
use itertools::Itertools;
use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::{Ty, last_segment};
use selftest_source::index::Function;

use super::Test;
use crate::case::{Access, Case, Expect, Expr, Part, Step, helpers, print};
use crate::feature::{Feature, Features};

const LONGEST_PHRASE: usize = 24;

/// The names of the function's parameters. There are none unless each can be the name of a column.
pub fn parameters(function: &Function) -> Vec<String> {
    let own = function.params.iter().skip(function.has_receiver().into());
    let names = Vec::from_iter(own.map(|it| identifier(it.name.trim_start_matches('_'))));
    let is_fit = |name: &String| {
        let is_pattern = name
            .strip_prefix("arg")
            .is_some_and(|at| at.parse::<usize>().is_ok());
        !is_pattern && *name == name.to_lowercase() && syn::parse_str::<syn::Ident>(name).is_ok()
    };
    if names.iter().all(is_fit) {
        names
    } else {
        Vec::new()
    }
}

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
    let words = phrase.split(|c: char| !c.is_ascii_alphanumeric());
    for word in words.filter(|word| !word.is_empty()) {
        if kept.is_empty() {
            kept += &word[..word.len().min(LONGEST_PHRASE)];
        } else if kept.len() + word.len() < LONGEST_PHRASE {
            kept += &format!("_{word}");
        }
    }
    kept
}

/// Bytes that a test spells as text are named as that text.
fn named_as_text(ty: &Ty, value: &Value) -> Option<Value> {
    let literal = print::byte_string(ty.peeled().element()?, value)?;
    Some(Value::Str(literal[1..].replace("\\n", " ")))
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
            Expr::Data { value, ty, .. } => {
                vec![words(&named_as_text(ty, value).unwrap_or(value.clone()))]
            }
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
        .join("_and_")
}

/// The short things that the case asserts after its target's result: `len_3`.
fn observed(case: &Case) -> impl Iterator<Item = String> {
    case.steps[case.target() + 1..].iter().filter_map(|step| {
        let member = step.expr.forms().rev().find_map(Form::member);
        let member = member.filter(|name| name.chars().all(|c| c.is_ascii_lowercase() || c == '_'));
        let value = expected(step)?;
        let phrase = match (member, value) {
            (Some(member), Value::Bool(flag)) => {
                format!(
                    "{}{}",
                    if *flag { "" } else { "not_" },
                    member.trim_start_matches("is_")
                )
            }
            (Some(member), Value::Int(_) | Value::Float(_)) if words(value).len() < 8 => {
                format!("{member}_{}", words(value))
            }
            (_, Value::Int(_) | Value::Float(_) | Value::Bool(_)) => return None,
            _ => words(value),
        };
        (!phrase.is_empty()).then_some(phrase)
    })
}

/// What a case gives, in the fewest words: its result, and then what is seen of that.
fn results(case: &Case) -> impl Iterator<Item = String> {
    let own = expected(&case.steps[case.target()]).map(words).into_iter();
    own.chain(observed(case))
        .filter(|phrase| !phrase.is_empty())
}

/// All the phrases by which a case may differ from another of its name, the most telling first.
fn traits(case: &Case) -> Vec<String> {
    if let Some(scenario) = Scenario::of_case(case) {
        return scenario.traits();
    }
    let steps = || case.steps[..=case.target()].iter().rev();
    let data = Vec::from_iter(steps().flat_map(Step::literals));
    let calls = || steps().skip(1).flat_map(|step| step.expr.calls()).map(verb);
    let counted = calls().counts();
    let calls = calls().map(|call| match counted[&call] {
        1 => format!("after_{call}"),
        count => format!("after_{count}_{call}"),
    });
    let length = |word: &str, value: &Value| match value {
        Value::Str(text) => Some(format!("{word}_{}_bytes", text.len())),
        _ => None,
    };
    let given = case.steps[case.target()..].iter().filter_map(expected);
    let lengths = (data.iter().filter_map(|value| length("with", value)))
        .chain(given.filter_map(|value| length("giving", value)));
    let parts = data.iter().flat_map(|value| value.children().take(4));
    let with = |value: &Value| format!("with_{}", words(value));
    let all = itertools::chain!(
        data.iter().copied().map(with),
        results(case).map(|phrase| format!("giving_{phrase}")),
        calls,
        parts.map(with),
        lengths,
    );
    all.filter(|phrase| !phrase.ends_with('_')).collect()
}

/// The value that the step's result must equal.
fn expected(step: &Step) -> Option<&Value> {
    match &step.expect {
        Some(Expect::Equals { value, .. }) => Some(value),
        _ => None,
    }
}

/// The end of a name, for a target whose expected value is simple enough to tell.
fn outcome_of(value: &Value) -> Option<String> {
    Some(match value {
        Value::Record { name, fields } => match (name.as_str(), fields.first()) {
            ("Err", Some((_, error @ Value::Record { .. }))) => {
                format!("fails_with_{}", words(error))
            }
            ("Err", _) => "fails".to_owned(),
            ("Ok", Some((_, value @ (Value::Int(_) | Value::Bool(_))))) => {
                format!("is_{}", words(value))
            }
            ("Ok", _) => "succeeds".to_owned(),
            ("Some", _) | (_, None) => format!("is_{}", name.to_snake_case()),
            _ => return None,
        },
        Value::Int(_) | Value::Bool(_) => format!("is_{}", words(value)),
        Value::Float(_) if words(value).len() < 8 => format!("is_{}", words(value)),
        _ => return None,
    })
}

fn outcome(case: &Case) -> String {
    let target = &case.steps[case.target()];
    if target.is_reply()
        && let Some(status) = case.steps.get(case.target() + 1).and_then(expected)
    {
        return format!("gives_{}", words(status));
    }
    if case.has_rejected() {
        return "is_not_as_rejected".to_owned();
    }
    if let Some(outcome) = expected(target).and_then(outcome_of) {
        return outcome;
    }
    let unwrapped = case.steps[case.target()..]
        .iter()
        .take(3)
        .filter(|step| step.id == target.id || step.expr.has_var(target.id));
    let applies = |methods: &[&str]| {
        (unwrapped.clone())
            .any(|step| matches!(&step.expr, Expr::Form(form) if form.applies(methods)))
    };
    match &target.expect {
        Some(Expect::Panics(_)) => "panics".to_owned(),
        Some(Expect::Shows(Value::Record { name, .. })) if name == "Err" => "fails".to_owned(),
        _ if applies(&["is_err", "unwrap_err", "err"]) => "fails".to_owned(),
        _ if applies(&["is_none"]) => "is_none".to_owned(),
        _ if target.ty.is(selftest_base::ty::shape::RESULT) => "succeeds".to_owned(),
        _ => String::new(),
    }
}

/// The name of a function that expects an outgoing call: `expect_item_1`.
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

/// A name for the case's test. It is not yet unique: see [`make_unique`].
pub fn name(case: &Case) -> String {
    if let Some(scenario) = Scenario::of_case(case) {
        return scenario.name(&case.service, "");
    }
    let target = case.target();
    if case.steps[target].expr.is(helpers::SWEEP) {
        return format!("{}_for_each_entry", verb(&case.service));
    }
    let setup = || {
        case.steps[..target]
            .iter()
            .filter(|step| step.part == Part::Setup)
    };
    let receiver = case.steps[target].expr.first_var();
    let changes = setup().filter(|step| {
        step.expr
            .vars()
            .next()
            .is_some_and(|(var, access)| Some(var) == receiver && access != Access::Move)
    });
    let last_change = changes.filter_map(|step| step.expr.last_call()).next_back();
    let has_text = |step: &Step| step.literals().any(|value| matches!(value, Value::Str(_)));
    let own = inputs(case.steps[target..=target].iter());
    let context = match (last_change, inputs(setup().chain([&case.steps[target]]))) {
        (Some(change), _) if own.is_empty() => format!("after_{}", verb(change)),
        (Some(change), _) => format!("{own}_after_{}", verb(change)),
        _ if own.contains("_and_") || (!own.is_empty() && !setup().any(has_text)) => {
            format!("of_{own}")
        }
        (_, all) if all.is_empty() => setup()
            .find_map(|step| step.expr.last_call())
            .map_or(String::new(), |call| format!("after_{}", verb(call))),
        (_, all) => format!("of_{all}"),
    };
    let rest = [context, outcome(case)]
        .into_iter()
        .filter(|part| !part.is_empty())
        .join("_");
    let ty = case.steps[target].ty.pointee().path();
    let rest = match results(case)
        .next()
        .or(ty.map(|path| last_segment(path).to_snake_case()))
    {
        _ if !rest.is_empty() => rest,
        Some(result) => format!("gives_{result}"),
        None => "returns".to_owned(),
    };
    format!("{}_{rest}", verb(&case.service)).replace("_of_of_", "_of_")
}

/// `base`, or if that is taken, the first of `numbered(2)`, `numbered(3)`, … that is not.
pub fn unused(
    base: &str,
    numbered: impl Fn(usize) -> String,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let mut names = [base.to_owned()].into_iter().chain((2..).map(numbered));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// Tells apart the later of the tests that share a name in a unit: by what it alone has, or else by its id.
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
        let base = tests[position].name.clone();
        let (shared, own) = (traits(&tests[first].case), traits(&tests[position].case));
        let (telling, common): (Vec<_>, Vec<_>) = own.iter().partition(|it| !shared.contains(it));
        let is_new =
            |phrase: &&String| !base.contains(phrase.split_once('_').unwrap_or_default().1);
        let phrases = telling.into_iter().chain(common).filter(is_new).cloned();
        let id = &tests[position].id;
        let ids = (1..=id.len()).skip(3).map(|length| id[..length].to_owned());
        let ends = Vec::from_iter(phrases.chain(ids));
        let ends = ends
            .into_iter()
            .chain((2..).map(|number| number.to_string()));
        for name in ends.map(|end| format!("{base}_{end}")) {
            tests[position].name = name;
            if *taken.entry(tests[position].full_name()).or_insert(position) == position {
                break;
            }
        }
    }
}

/// The comment of a test that catches no seeded fault. It names no line and no count, since those change without the test changing.
pub fn purpose<'a>(
    service: &str,
    gain: &Features,
    function_at: &dyn Fn(SiteId) -> Option<&'a str>,
) -> String {
    let (mut edges, mut boundaries) = (Vec::new(), Vec::new());
    for &feature in gain {
        match feature {
            Feature::Edge(site) => edges.push(site),
            Feature::Boundary(site, _) => boundaries.push(site),
            _ => {}
        }
    }
    let places = |sites: Vec<SiteId>| {
        let mut names: Vec<&str> = sites.into_iter().filter_map(function_at).collect();
        names.sort_by_key(|name| (*name != service, *name));
        names.dedup();
        match names.as_slice() {
            [] => None,
            [only] => Some(format!("`{only}`")),
            [one, two] => Some(format!("`{one}` and `{two}`")),
            [one, two, ..] => Some(format!("`{one}`, `{two}` and others")),
        }
    };
    let gains = |is_it: fn(&Feature) -> bool| gain.iter().any(is_it);
    match (places(edges), places(boundaries)) {
        _ if gain.contains(&Feature::service(service)) => format!("Covers `{service}`."),
        _ if gains(|feature| matches!(feature, Feature::Status(_))) => {
            format!("Another status of `{service}`.")
        }
        (Some(places), _) => format!("Takes another branch in {places}."),
        (_, Some(places)) => format!("Meets the boundary of a comparison in {places}."),
        _ if gain.contains(&Feature::Drawn) => {
            format!("A call of `{service}`, drawn at random.")
        }
        _ if gains(|feature| matches!(feature, Feature::Goal { .. })) => {
            format!("Another behaviour of `{service}`.")
        }
        _ => format!("Takes another path through `{service}`."),
    }
}
