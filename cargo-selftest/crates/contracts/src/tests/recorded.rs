//! What a contract keeps of recorded calls.

use selftest::value::Value;

use super::{consumer, contract_with};
use crate::contract::text::paragraphs;
use crate::talk::RecordedCall;

/// The calls that are published, if `send` was recorded with this argument.
fn published(ty: &str, body: &str, argument: Value) -> Vec<String> {
    let source = consumer(
        &format!("pub fn send(&self, it: {ty});"),
        &format!("it: {ty}"),
        body,
    );
    let call = RecordedCall {
        outgoing: 0,
        args: vec![Value::Opaque, argument],
        answer: Value::Tuple(Vec::new()),
    };
    let all = paragraphs(&contract_with(&source, &[call])).into_iter();
    all.filter(|lines| lines.contains(&"as it was recorded".to_owned()))
        .map(|lines| lines[1].clone())
        .collect()
}

fn text(text: &str) -> Value {
    Value::Str(text.to_owned())
}

#[test]
fn a_value_that_is_in_no_file_is_made_up() {
    let sent = "c.send(it)";
    assert_eq!(
        published("&str", sent, text("Mira Voss")),
        [r#"calls send(it: "Pear Plum")"#]
    );
    assert_eq!(
        published("&str", "c.send(it); \"Mira Voss\"", text("Mira Voss")),
        [r#"calls send(it: "Mira Voss")"#]
    );
    assert_eq!(
        published("u64", sent, Value::Int(4539_8761)),
        ["calls send(it: 11201201)"]
    );
    assert_eq!(
        published("u64", "c.send(it); 45_398_761", Value::Int(4539_8761)),
        ["calls send(it: 45398761)"]
    );
    let bytes = published("Vec<u8>", sent, Value::Bytes(b"zzzz".to_vec()));
    assert!(bytes.len() == 1 && !bytes[0].contains("122"), "{bytes:?}");
}

#[test]
fn a_call_that_cannot_be_reduced_is_not_published() {
    let none = [""; 0];
    assert_eq!(
        published(
            "Vec<u8>",
            "c.send(it)",
            Value::Bytes(vec![0xff, 7, 9, 0xfe])
        ),
        none
    );
    let guarded = |guard: &str| {
        published(
            "&str",
            &format!("if {guard} {{ c.send(it) }}"),
            text("Mira Voss"),
        )
    };
    assert_eq!(guarded("it.len() > 3").len(), 1);
    assert_eq!(guarded("it.starts_with('M')"), none);
    assert_eq!(guarded("other::is_valid(it)"), none);
    assert_eq!(
        published("u32", "c.send(it.max(5000))", Value::Int(7654)),
        none
    );
}
