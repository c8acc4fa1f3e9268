//! How values of each kind are seen.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fmt::{self, Debug, Display};
use std::io::Cursor;
use std::num::{NonZero, Wrapping};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use selftest::recording::Policy;
use selftest::value::Value;
use serde::Serialize;

use crate::harness::{object, policy, record, record_with, result};

/// Calls a new service that takes one value of the type.
macro_rules! pass {
    ($($ty:ty = $value:expr;)*) => {{$({
        #[selftest::service]
        fn take(_value: $ty) {}
        take($value);
    })*}};
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Item {
    id: u8,
}

#[test]
fn standard_types_have_built_in_shapes() {
    type Grid = Vec<Vec<i8>>;
    let recording = record_with(None, || {
        pass! {
            (u128, f32, f64) = (u128::MAX, 0.5, -0.0);
            &[u8] = b"\xff";
            Cow<'_, str> = "a".into();
            &Path = Path::new("/b");
            &std::ffi::CStr = c"c";
            HashSet<char> = ['z', 'y', 'x'].into();
            HashMap<&str, Option<bool>> = [("b", None), ("a", Some(true))].into();
            Grid = vec![vec![-1], vec![]];
            std::ops::RangeInclusive<u8> = 1..=2;
            (NonZero<u8>, Wrapping<u8>) = (NonZero::<u8>::MIN, Wrapping(2));
            Duration = Duration::from_millis(1500);
            SystemTime = SystemTime::UNIX_EPOCH - Duration::from_nanos(1);
            Cursor<&str> = Cursor::new("d");
        }
    });
    assert_eq!(
        recording.first_args(),
        [
            "(340282366920938463463374607431768211455, 0.5, -0.0)",
            r#"b"\xff""#,
            r#""a""#,
            r#""/b""#,
            r#""c""#,
            "{'x', 'y', 'z'}",
            r#"{"a": Some(true), "b": None}"#,
            "[[-1], []]",
            "1..=2",
            "(1, 2)",
            "Duration { secs: 1, nanos: 500000000 }",
            "SystemTime { secs: -1, nanos: 999999999 }",
            r#"Cursor { inner: "d", pos: 0 }"#,
        ]
    );
}

#[test]
fn objects_are_found_inside_containers() {
    type LookupResult<T> = Result<T, Item>;
    #[selftest::service]
    fn find(items: Vec<Item>, shared: Arc<Item>) -> LookupResult<usize> {
        assert!(!items.contains(&shared));
        Err(Item {
            id: (Arc::as_ptr(&shared).addr() % 251) as u8,
        })
    }
    let recording = record(|| _ = find(vec![Item { id: 1 }], Arc::new(Item { id: 2 })));
    let call = &recording.calls[0];
    assert!(matches!(&call.args[0], Value::Seq(items) if matches!(items[..], [Value::Object(_)])));
    assert!(matches!(result(call), Value::Record { name, .. } if name == "Err"));
    let Value::Object(shared) = &call.args[1] else {
        panic!("an `Arc` is transparent");
    };
    assert_eq!(
        object(result(call)).view.to_string(),
        format!("Item {{ id: {} }}", shared.address % 251)
    );
}

#[test]
fn a_users_own_container_is_an_object() {
    #[derive(Debug)]
    struct Vec<T>(T);
    let recording = record(|| pass!(Vec<(u8, &str)> = Vec((1, "a"));));
    assert_eq!(
        object(&recording.calls[0].args[0]).view.to_string(),
        r#"Vec((1, "a"))"#
    );
}

#[test]
fn the_view_is_by_the_best_trait_that_the_type_has() {
    #[derive(Serialize)]
    enum Event {
        Started,
        Moved {
            to: (u8, char),
            tags: BTreeMap<u8, Option<f32>>,
        },
    }
    struct Label;
    impl Display for Label {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a label")
        }
    }
    struct Plain;
    let recording = record(|| {
        pass! {
            Item = Item { id: 1 };
            Event = Event::Started;
            Event = Event::Moved { to: (1, 'a'), tags: [(2, None)].into() };
            Label = Label;
            Plain = Plain;
        }
    });
    let moved = r#"{"Moved": {"tags": {"2": None}, "to": [1, "a"]}}"#;
    assert_eq!(
        recording.first_args(),
        ["Item { id: 1 }", r#""Started""#, moved, "a label", "_"]
    );
    let serialized = |at: usize| {
        object(&recording.calls[at].args[0])
            .serialized
            .as_ref()
            .map(Value::to_string)
    };
    assert_eq!(
        (serialized(0), serialized(3)),
        (Some(r#"{"id": 1}"#.into()), None)
    );
}

#[selftest::component]
impl Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.id, f)
    }
}

#[test]
fn the_format_spec_is_an_argument_of_display() {
    let recording = record(|| _ = format!("{:*^+7}", Item { id: 1 }));
    let spec = r#"fill: '*', align: "^", sign: "+", alternate: false, zero: false, width: Some(7), precision: None"#;
    assert_eq!(
        recording.lines(),
        [format!(
            "fmt(Item {{ id: 1 }}, Formatter {{ {spec} }}) -> Ok(())"
        )]
    );
}

#[test]
fn generic_code_recognises_standard_types() {
    #[selftest::service]
    fn any<T>(_value: T) {}
    let recording = record_with(None, || {
        any(-3_i64);
        any::<&&str>(&"a");
        any(String::from("b"));
        any(PathBuf::from("c"));
        any([[1_u16, 2]; 2]);
        any::<&[u8; 40]>(&[b'd'; 40]);
        any(&["e", "f"][..]);
        any(Box::new(vec![1.5]));
        any((Some(1), 'g').1..'h');
        any((7_u8, String::from("i")));
        any(Some("j"));
        any("kl".chars());
        any([1, 2].iter().copied());
        any(Item { id: 1 });
    });
    assert_eq!(
        recording.first_args().join(" "),
        format!(
            r#"-3 "a" "b" "c" [[1, 2], [1, 2]] b"{}" ["e", "f"] [1.5] 'g'..'h' (7, "i") Some("j") ['k', 'l'] [1, 2] _"#,
            "d".repeat(40)
        )
    );
}

#[test]
fn iterables_show_their_remaining_items_and_keep_them() {
    #[selftest::service]
    fn ids(items: impl IntoIterator<Item = Item>) -> Vec<u16> {
        items.into_iter().map(|item| item.id.into()).collect()
    }
    #[selftest::service]
    fn pairs<T, I>(pairs: I) -> usize
    where
        I: IntoIterator<Item = (usize, T)>,
    {
        pairs.into_iter().count()
    }
    let recording = record(|| {
        let items = [1, 2].map(|id| Item { id });
        let mut started = items.clone().into_iter();
        started.next();
        ids(started);
        ids(items.iter().cloned());
        ids(VecDeque::from(items.clone()));
        ids(items.into_iter().filter(|item| item.id > 1));
        pairs(vec![(1, String::from("a"))]);
        pairs(vec![String::from("b")].into_iter().enumerate().rev());
    });
    assert_eq!(
        recording.lines(),
        [
            "ids([Item { id: 2 }]) -> [2]",
            "ids([Item { id: 1 }, Item { id: 2 }]) -> [1, 2]",
            "ids([Item { id: 1 }, Item { id: 2 }]) -> [1, 2]",
            "ids(_) -> [2]",
            r#"pairs([(1, "a")]) -> 1"#,
            r#"pairs([(0, "b")]) -> 1"#,
        ]
    );
}

#[test]
fn only_what_the_policy_allows_is_formatted() {
    #[derive(Debug, Serialize)]
    struct Risky(u8);
    let policy = Policy {
        unsafe_to_format: ["Risky".to_owned()].into(),
        unsafe_to_serialize: ["Risky".to_owned(), "Item".to_owned()].into(),
        ..policy()
    };
    let recording = record_with(Some(policy), || {
        let locked = Mutex::new(1);
        let _held = locked.lock().unwrap();
        pass! {
            Item = Item { id: 1 };
            &Mutex<u8> = &locked;
            Risky = Risky(1);
            std::cell::RefCell<Risky> = Risky(1).into();
            &dyn Debug = &1;
            fastrand::Rng = fastrand::Rng::with_seed(1);
            fmt::Arguments<'_> = format_args!("once");
        }
    });
    let views = recording.first_args();
    assert_eq!(views[0], "Item { id: 1 }");
    assert!(views[1].starts_with("Mutex {"));
    assert_eq!(views[2..], ["_"; 5]);
    assert!(
        recording
            .calls
            .iter()
            .all(|call| object(&call.args[0]).serialized.is_none())
    );
}

#[test]
fn without_a_policy_nothing_is_formatted() {
    let recording = record_with(
        None,
        || pass!(Item = Item { id: 1 }; std::cmp::Ordering = 1.cmp(&2);),
    );
    assert_eq!(recording.first_args(), ["_", "_"]);
}

#[test]
fn a_debug_that_panics_or_calls_a_service_leaves_no_trace() {
    #[selftest::service]
    fn helper() {}
    struct Awkward;
    impl Debug for Awkward {
        fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
            helper();
            panic!("not printable")
        }
    }
    let recording = record(|| pass!(Awkward = Awkward;));
    assert_eq!(recording.lines(), ["take(_) -> ()"]);
    assert_eq!(recording.stderr(), "");
}
