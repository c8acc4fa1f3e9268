//! Finds the fields that vary in a JSON text, such as a response with a new id, so that the rest can be asserted.

use std::collections::BTreeSet;

use serde_json::Value;

/// `None` unless the texts are JSON that differs only in plain fields. `ignored` ones count as varying.
pub fn varying_keys(texts: &[&str], ignored: &[&str]) -> Option<BTreeSet<String>> {
    let parsed = texts.iter().map(|text| serde_json::from_str(text).ok());
    let parsed: Vec<Value> = parsed.collect::<Option<_>>()?;
    let mut keys = BTreeSet::new();
    for other in &parsed {
        compare(None, (&parsed[0], other), ignored, &mut keys)?;
    }
    (!keys.is_empty()).then_some(keys)
}

fn compare(
    key: Option<&str>,
    pair: (&Value, &Value),
    ignored: &[&str],
    keys: &mut BTreeSet<String>,
) -> Option<()> {
    let is_plain = |value: &Value| !value.is_object() && !value.is_array();
    match pair {
        (Value::Object(one), Value::Object(other)) if one.keys().eq(other.keys()) => one
            .iter()
            .try_for_each(|(key, part)| compare(Some(key), (part, &other[key]), ignored, keys)),
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => one
            .iter()
            .zip(other)
            .try_for_each(|pair| compare(None, pair, ignored, keys)),
        (one, other) if one == other && key.is_none_or(|key| !ignored.contains(&key)) => Some(()),
        (one, other) => key
            .filter(|_| is_plain(one) && is_plain(other))
            .map(|key| _ = keys.insert(key.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::varying_keys;

    #[test]
    fn a_plain_field_may_vary_and_the_shape_may_not() {
        let orders = [
            r#"[{"id":"a","qty":1,"by":"x"}]"#,
            r#"[{"id":"b","qty":1,"by":"x"}]"#,
        ];
        assert_eq!(
            Vec::from_iter(varying_keys(&orders, &["by"]).unwrap()),
            ["by", "id"]
        );
        assert_eq!(
            varying_keys(&[r#"{"ids":[1]}"#, r#"{"ids":[2]}"#], &[]),
            None
        );
        assert_eq!(varying_keys(&["order 1", "order 2"], &[]), None);
    }
}
