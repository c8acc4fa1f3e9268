//! The fields in which a state is not the expected one.

use crate::secrets::Secrets;
use crate::sort::sort_by;
use crate::value::Value;

/// A list that lost its first item differs everywhere, and a few places tell enough.
const MOST: usize = 10;

pub(super) struct Difference {
    pub message: String,
    /// Before the call it was as expected.
    pub should_stay: bool,
}

impl Difference {
    fn new(path: &str, actual: &str, expected: &str, should_stay: bool) -> Difference {
        let verb = if should_stay { "have stayed" } else { "be" };
        Difference {
            message: format!("`{path}` is {actual}, and should {verb} {expected}"),
            should_stay,
        }
    }
}

/// `before` is the state before the call, if there was one. Messages end up in logs, so their
/// secrets get stand-ins as in a recording.
pub(super) fn differences(
    before: Option<&Value>,
    expected: &Value,
    actual: &Value,
) -> Vec<Difference> {
    let real = as_they_are(before, expected, actual);
    let Some(first) = real.first() else {
        return real;
    };
    let (mut before, mut expected, mut actual) =
        (before.cloned(), expected.clone(), actual.clone());
    let secrets = Secrets::for_messages();
    secrets.scrub_together(before.iter_mut().chain([&mut expected, &mut actual]));
    let shown = as_they_are(before.as_ref(), &expected, &actual);
    // Two short secrets can get the same stand-in.
    if shown.is_empty() || secrets.overflowed() {
        let secret = Difference::new("state", "one with a secret", "another", first.should_stay);
        return vec![secret];
    }
    shown
}

fn as_they_are(before: Option<&Value>, expected: &Value, actual: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(
        "state",
        before.map(Some),
        Some(expected),
        Some(actual),
        &mut found,
    );
    found
}

/// A part that a state does not have is `None`.
type Part<'a> = Option<&'a Value>;

fn compare(
    path: &str,
    before: Option<Part>,
    expected: Part,
    actual: Part,
    found: &mut Vec<Difference>,
) {
    if expected == actual
        || found.len() == MOST
        || (expected == Some(&Value::Opaque) && actual.is_some())
    {
        return;
    }
    if let (Some((shape, wanted)), Some((same, had))) = (parts(expected), parts(actual))
        && shape == same
    {
        let earlier = before.map(|before| parts(before).filter(|(old, _)| *old == shape));
        let mut steps = [&wanted[..], &had].concat();
        sort_by(&mut steps, |one, other| one.0.cmp(&other.0));
        steps.dedup_by(|one, other| one.0 == other.0);
        for (step, _) in &steps {
            let before = (earlier.as_ref()).map(|earlier| part_at(&earlier.as_ref()?.1, step));
            let (expected, actual) = (part_at(&wanted, step), part_at(&had, step));
            compare(&format!("{path}{step}"), before, expected, actual, found);
        }
        return;
    }
    let shown = |part: Part| part.map_or("absent".to_owned(), Value::to_string);
    let is_as_expected = |before| {
        let mut found = Vec::new();
        compare(path, None, expected, before, &mut found);
        found.is_empty()
    };
    let should_stay = before.is_some_and(is_as_expected);
    let difference = Difference::new(path, &shown(actual), &shown(expected), should_stay);
    found.push(difference);
}

/// A name for the value's shape, and its parts by the step that leads to each.
fn parts(value: Part<'_>) -> Option<(&str, Vec<(String, &Value)>)> {
    let (shape, mut parts): (&str, Vec<_>) = match value? {
        Value::Record { name, fields } => (
            name,
            fields
                .iter()
                .map(|(key, field)| (format!(".{key}"), field))
                .collect(),
        ),
        Value::Tuple(items) => (
            "()",
            items
                .iter()
                .enumerate()
                .map(|(at, item)| (format!(".{at}"), item))
                .collect(),
        ),
        Value::Seq(items) => (
            "[]",
            items
                .iter()
                .enumerate()
                .map(|(at, item)| (format!("[{at}]"), item))
                .collect(),
        ),
        // Empty, these two look alike.
        Value::Set(items) => (
            "{}",
            items
                .iter()
                .map(|item| (format!("[{item}]"), item))
                .collect(),
        ),
        Value::Map(entries) => (
            "{}",
            entries
                .iter()
                .map(|(key, item)| (format!("[{key}]"), item))
                .collect(),
        ),
        _ => return None,
    };
    sort_by(&mut parts, |one, other| one.0.cmp(&other.0));
    Some((shape, parts))
}

fn part_at<'v>(parts: &[(String, &'v Value)], step: &str) -> Part<'v> {
    let found = parts.binary_search_by(|part| part.0.as_str().cmp(step));
    found.ok().map(|at| parts[at].1)
}
