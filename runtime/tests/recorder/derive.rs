//! `#[derive(selftest::Observe)]`.
#![deny(warnings)]

use selftest::Observe;
use selftest::value::Value;

use crate::harness::{object, record, record_with};

#[derive(Observe)]
struct Store<'a, T> {
    entries: Vec<Entry<T>>,
    r#type: &'a str,
    #[observe(skip)]
    _cache: u8,
    #[observe(redact)]
    code: String,
    #[cfg(any())]
    absent: Missing,
    #[expect(dead_code)]
    unread: u8,
}

#[derive(Observe)]
enum Entry<T> {
    Vacant,
    Occupied(T, Packed),
}

#[derive(Observe)]
#[repr(C, packed)]
struct Packed(u8, String);

#[derive(Observe)]
#[deprecated]
#[expect(dead_code)]
enum Never {}

#[selftest::service]
fn size<T>(store: &Store<'_, T>) -> usize {
    store.entries.len()
}

#[test]
fn shows_every_field_with_no_bounds_and_no_policy() {
    struct NoTraits;
    fn store<T>(item: T) -> Store<'static, T> {
        Store {
            entries: vec![Entry::Vacant, Entry::Occupied(item, Packed(1, "p".into()))],
            r#type: "t",
            _cache: 0,
            code: "zzzzzz".into(),
            unread: 0,
        }
    }
    let recording = record_with(None, || _ = (size(&store(5)), size(&store(NoTraits))));
    let Value::Record { fields, .. } = &object(&recording.calls[0].args[0]).view else {
        panic!("a derived view is a record");
    };
    let code = &fields[3].1;
    assert!(matches!(code, Value::Str(code) if code.len() == 6 && code != "zzzzzz"));
    assert_eq!(fields[1].1, Value::Str("t".into()));
    let view = |item| {
        format!(
            r#"Store {{ entries: [Vacant, Occupied({item}, Packed(1, "p"))], type: "t", _cache: _, code: {code}, unread: _ }}"#
        )
    };
    assert_eq!(recording.first_args(), [view("5"), view("_")]);
}

#[test]
fn debug_shows_the_generic_fields_that_are_not_withheld() {
    #[derive(Debug, Observe)]
    struct Envelope<T> {
        data: Option<T>,
        counts: std::collections::BTreeMap<u8, T>,
        #[observe(skip)]
        _skipped: T,
        #[observe(redact)]
        redacted: T,
    }
    #[derive(Debug)]
    struct Order(#[expect(dead_code)] u8);
    #[selftest::service]
    fn place(_order: Envelope<Order>) {}

    let recording = record(|| {
        place(Envelope {
            data: Some(Order(1)),
            counts: [(7, Order(2))].into(),
            _skipped: Order(3),
            redacted: Order(4),
        })
    });
    assert_eq!(
        recording.first_args(),
        ["Envelope { data: Some(Order(1)), counts: {7: Order(2)}, _skipped: _, redacted: _ }"]
    );
}
