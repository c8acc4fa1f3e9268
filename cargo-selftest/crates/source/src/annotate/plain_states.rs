//! Turns a generated check of a state into two plain assertions, where `Debug` text says the same.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use selftest::value::Value;

static CHECK: LazyLock<Regex> = LazyLock::new(|| {
    let text = r#"r\#"[^\n]*?"\#|"(?:[^"\\]|\\.)*""#;
    let pattern = format!(
        r#"(?sx)let\ before\ =\s*selftest::state::before\(\s*"[^"]*",\s*&(?<inquiry>[^;]*?),?\s*\)
        \s*\.require\(\s*(?<old>{text}),?\s*\);(?<call>.*?)
        before\s*\.(?:expect_unchanged\([^;]*|expect_after\([^;]*?,\s*(?<new>{text}),?\s*\));"#
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether `{:?}` gives this very text: nothing is masked, and nothing was put in order.
fn is_verbatim(value: &Value) -> bool {
    !matches!(value, Value::Opaque | Value::Set(_) | Value::Map(_))
        && value.children().all(is_verbatim)
}

pub fn as_assertions(source: &str) -> String {
    let convert = |check: &Captures| {
        let (inquiry, old) = (&check["inquiry"], &check["old"]);
        let new = check.name("new").map_or(old, |new| new.as_str());
        let is_plain = |literal: &str| {
            syn::parse_str::<syn::LitStr>(literal)
                .is_ok_and(|text| is_verbatim(&Value::from_debug(&text.value())))
        };
        let assertion =
            |state: &str| format!("assert_eq!(format!(\"{{:?}}\", {inquiry}), {state});");
        match is_plain(old) && is_plain(new) {
            true => format!("{}{}{}", assertion(old), &check["call"], assertion(new)),
            false => check[0].to_owned(),
        }
    };
    CHECK.replace_all(source, convert).into_owned()
}

#[cfg(test)]
mod tests {
    use super::as_assertions;

    #[test]
    fn only_a_state_without_masks_and_maps_becomes_text() {
        let check = |after: &str| {
            format!(
                "let before = selftest::state::before(\"add\", &sum(&jar, 1))\n.require(\"0\"); add(); before.{after};"
            )
        };
        let plain = |after: &str| {
            format!(
                r#"assert_eq!(format!("{{:?}}", sum(&jar, 1)), "0"); add(); assert_eq!(format!("{{:?}}", sum(&jar, 1)), {after});"#
            )
        };
        assert_eq!(
            as_assertions(&check("expect_unchanged(&sum(&jar, 1))")),
            plain("\"0\"")
        );
        assert_eq!(
            as_assertions(&check("expect_after(\n&sum(&jar, 1),\nr#\"[\"a\"]\"#,\n)")),
            plain("r#\"[\"a\"]\"#")
        );
        for state in ["(1, _)", "{1, 2}"] {
            let kept = check(&format!("expect_after(&sum(&jar, 1), {state:?})"));
            assert_eq!(as_assertions(&kept), kept);
        }
    }
}
