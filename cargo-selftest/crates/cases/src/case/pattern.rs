//! Values in which `_` stands for any part.

use selftest::value::Value;

/// A key that two values share if their parts correspond one to one.
fn shape(value: &Value) -> Option<(&str, Vec<String>)> {
    let numbered = |items: &[Value]| (0..items.len()).map(|at| at.to_string()).collect();
    Some(match value {
        Value::Record { name, fields } => {
            (name, fields.iter().map(|(key, _)| key.clone()).collect())
        }
        Value::Seq(items) => ("[]", numbered(items)),
        Value::Tuple(items) => ("()", numbered(items)),
        Value::Map(entries) => (
            "{}",
            entries.iter().map(|(key, _)| key.to_string()).collect(),
        ),
        _ => return None,
    })
}

fn parts(value: &Value) -> Vec<&Value> {
    match value {
        Value::Map(entries) => entries.iter().map(|(_, part)| part).collect(),
        other => other.children().collect(),
    }
}

/// The parts of a value, each with its path. As in the `ignore` option, only the names of fields
/// count.
fn parts_mut<'v>(value: &'v mut Value, path: &str) -> Vec<(String, &'v mut Value)> {
    let unnamed = |part| (path.to_owned(), part);
    match value {
        Value::Record { name, fields } => {
            let is_wrapper = matches!(&**name, "Ok" | "Err" | "Some");
            let named = fields.iter_mut().map(|(key, part)| match is_wrapper {
                true => unnamed(part),
                false => (format!("{path}.{key}"), part),
            });
            named.collect()
        }
        Value::Map(entries) => entries.iter_mut().map(|(_, part)| unnamed(part)).collect(),
        other => other.children_mut().map(unnamed).collect(),
    }
}

pub fn fits(pattern: &Value, value: &Value) -> bool {
    let is_alike = || shape(pattern).is_some() && shape(pattern) == shape(value);
    *pattern == Value::Opaque
        || pattern == value
        || (is_alike()
            && std::iter::zip(parts(pattern), parts(value))
                .all(|(pattern, part)| fits(pattern, part)))
}

/// Puts `_` wherever the `seen` values differ from one another, and returns the paths of those places.
pub fn mask(pattern: &mut Value, seen: &[&Value], path: &str) -> Vec<String> {
    if seen.iter().all(|value| *value == seen[0]) {
        return Vec::new();
    }
    if shape(pattern).is_none() || seen.iter().any(|value| shape(value) != shape(pattern)) {
        *pattern = Value::Opaque;
        return vec![path.to_owned()];
    }
    let seen: Vec<Vec<&Value>> = seen.iter().map(|value| parts(value)).collect();
    let mut masked = Vec::new();
    for (at, (path, part)) in parts_mut(pattern, path).into_iter().enumerate() {
        let seen = Vec::from_iter(seen.iter().map(|parts| parts[at]));
        masked.extend(mask(part, &seen, &path));
    }
    masked
}

pub fn ignore(pattern: &mut Value, ignored: &[String], path: &str) {
    if ignored.iter().any(|ignored| ignored == path) {
        *pattern = Value::Opaque;
    } else if shape(pattern).is_some() {
        for (path, part) in parts_mut(pattern, path) {
            ignore(part, ignored, &path);
        }
    }
}

pub fn is_exact(pattern: &Value) -> bool {
    *pattern != Value::Opaque && pattern.children().all(is_exact)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_varies_or_is_ignored_stands_for_anything() {
        let state = |qty, at, note| {
            Value::from_debug(&format!(
                r#"Ok(Shop {{ rows: {{"a": Row {{ qty: {qty}, at: {at} }}}}, note: {note} }})"#
            ))
        };
        let mut pattern = state(1, 10, 5);
        assert_eq!(
            mask(&mut pattern, &[&state(1, 10, 5), &state(1, 20, 5)], "state"),
            ["state.rows.at"]
        );
        assert!(
            fits(&pattern, &state(1, 30, 5))
                && !fits(&pattern, &state(2, 10, 5))
                && !fits(&pattern, &state(1, 10, 6))
        );
        ignore(&mut pattern, &["state.note".to_owned()], "state");
        assert_eq!(
            pattern.to_string(),
            r#"Ok(Shop { rows: {"a": Row { qty: 1, at: _ }}, note: _ })"#
        );
    }
}
