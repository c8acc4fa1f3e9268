//! Arguments, outcomes, state and callers.

use std::num::ParseIntError;
use std::panic::{Location, catch_unwind};
use std::thread;

use selftest::recording::{DIR_VAR, Site};
use selftest::value::Value;

use crate::harness::{object, record, record_with, result, spawn};

#[derive(Debug, Default)]
struct Cart {
    items: Vec<u32>,
}

const CART_NEW_LINE: u32 = line!() + 3;
#[selftest::component(name = "Basket", read_only, tolerance = 1e-9, ignore("result.id"))]
impl Cart {
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn add(&mut self, price: &str) -> Result<usize, ParseIntError> {
        self.items.push(self.checked(parse(price)?));
        Ok(self.count())
    }

    pub fn last(&mut self) -> Option<&mut u32> {
        self.items.last_mut()
    }

    #[selftest::service(state = Cart::count)]
    fn checked(&self, price: u32) -> u32 {
        assert!(price > 0, "{price} is no price");
        price
    }

    fn count(&self) -> usize {
        self.items.len()
    }

    #[selftest::skip]
    pub fn clear(&mut self) {
        self.items.clear();
    }

    #[selftest::fixture(disposable)]
    pub fn sample() -> Self {
        Cart { items: vec![1] }
    }
}

#[selftest::service]
fn parse(text: &str) -> Result<u32, ParseIntError> {
    if text.is_empty() {
        return Ok(0);
    }
    text.parse()
}

#[test]
fn calls_have_arguments_results_and_callers() {
    let recording = record(|| {
        let mut cart = Cart::sample();
        cart.clear();
        cart.add("7").unwrap();
        cart.add("x").unwrap_err();
    });
    assert_eq!(
        recording.lines(),
        [
            r#"add(Cart { items: [] }, "7") -> Ok(1)"#,
            r#"add > parse("7") -> Ok(7)"#,
            "add > checked(Cart { items: [] }, 7) -> 7",
            r#"add(Cart { items: [7] }, "x") -> Err(ParseIntError { kind: InvalidDigit })"#,
            r#"add > parse("x") -> Err(ParseIntError { kind: InvalidDigit })"#,
        ]
    );
    assert!(recording.calls.is_sorted_by_key(|call| call.end));
    assert_eq!(
        recording.calls[1].signature.site.owner.as_deref(),
        Some("Cart")
    );
}

#[test]
fn a_signature_names_the_site_and_its_types() {
    #[selftest::service]
    fn repeat<T: Copy, const N: usize>((item, _): (T, u8), _: bool) -> [T; N] {
        [item; N]
    }
    let recording = record(|| {
        Cart::new();
        repeat::<_, 2>(('a', 1), true);
        repeat::<_, 1>((1.5, 2), false);
    });
    let [new, chars, floats] = [0, 1, 2].map(|at| &recording.calls[at].signature);
    let site = Site {
        package: "selftest".into(),
        module: module_path!().into(),
        file: file!().into(),
        line: CART_NEW_LINE,
        owner: Some("Cart".into()),
        trait_name: None,
        is_external: false,
        function: "new".into(),
    };
    assert_eq!(new.site, site);
    assert_eq!(new.self_type.as_deref(), Some("recorder::calls::Cart"));
    assert_eq!(
        format!("{:?}", chars.generics),
        r#"[("T", "char"), ("N", "2")]"#
    );
    assert_eq!(
        format!("{:?}", floats.params),
        r#"[("arg0", "(f64, u8)"), ("arg1", "bool")]"#
    );
    assert_eq!(floats.result, "[f64; 1]");
    assert_eq!(recording.lines()[1], "repeat(('a', 1), true) -> ['a', 'a']");
}

#[test]
fn a_panic_is_recorded_for_each_call_that_it_unwinds() {
    let recording = record(|| {
        catch_unwind(|| Cart::default().add("")).unwrap_err();
    });
    let lines = recording.lines();
    assert_eq!(
        lines[0],
        r#"add(Cart { items: [] }, "") -> Panicked("0 is no price")"#
    );
    assert_eq!(
        lines[2],
        r#"add > checked(Cart { items: [] }, 0) -> Panicked("0 is no price")"#
    );
    assert!(recording.stderr().contains("0 is no price"));
}

#[test]
fn mutable_arguments_are_seen_again_unless_they_may_be_in_use() {
    #[selftest::service]
    fn moved(_count: u8, out: &mut String) {
        let elsewhere = out;
        elsewhere.push('!');
    }
    #[selftest::service]
    fn kept<'a>(into: &mut Vec<&'a mut u8>, item: &'a mut u8) {
        into.push(item);
    }
    let recording = record(|| {
        let mut cart = Cart::sample();
        cart.add("2").unwrap();
        cart.last();
        moved(0, &mut String::new());
        kept(&mut Vec::new(), &mut 3);
    });
    let top_level = recording.calls.iter().filter(|call| call.parent.is_none());
    let after: Vec<Vec<String>> = top_level
        .map(|call| {
            call.after
                .iter()
                .map(|(at, value)| format!("{at}: {value}"))
                .collect()
        })
        .collect();
    assert_eq!(
        after,
        [
            &["0: Cart { items: [1, 2] }"][..],
            &[],
            &[r#"1: "!""#],
            &["0: [3]"]
        ]
    );
}

#[test]
fn an_object_can_be_followed_from_call_to_call() {
    let recording = record(|| {
        let mut moved = Box::new(Cart::new());
        moved.last();
        moved.items.push(1);
        moved.last();
    });
    let made = object(result(&recording.calls[0]));
    let [first, second] = [1, 2].map(|at| object(&recording.calls[at].args[0]));
    assert_eq!(made.type_name, "recorder::calls::Cart");
    assert_ne!(made.address, first.address);
    assert_eq!(first.address, second.address);
    assert!(
        matches!(recording.calls[1].args[0], Value::Ref { address, .. } if address == first.address)
    );
    if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        assert_eq!((made.print.len(), &made.print), (3, &first.print));
        assert_ne!(first.print, second.print);
    }
}

#[test]
fn each_thread_has_its_own_callers() {
    #[selftest::service]
    fn fan_out() {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| (0..50).for_each(|_| _ = parse("1")));
            }
        });
    }
    let recording = record(fan_out);
    let mut threads: Vec<u64> = recording.calls.iter().map(|call| call.thread).collect();
    threads.sort_unstable();
    threads.dedup();
    assert_eq!((recording.calls.len(), threads.len()), (201, 5));
    assert!(recording.calls.iter().all(|call| call.parent.is_none()));
}

#[test]
fn an_abort_loses_no_finished_call() {
    let recording = record_with(None, || {
        _ = parse("1");
        std::process::abort();
    });
    assert!(!recording.output.status.success());
    assert_eq!(recording.lines(), [r#"parse("1") -> Ok(1)"#]);
}

#[test]
fn an_abort_loses_nothing_of_a_long_recording() {
    let recording = record_with(None, || {
        (0..3000).for_each(|number| _ = parse(&format!("{number:0800}")));
        std::process::abort();
    });
    assert!(!recording.output.status.success());
    assert_eq!(recording.calls.len(), 3000);
}

#[test]
fn a_directory_that_cannot_be_written_gives_one_warning() {
    let scenario = || assert_eq!((parse("1"), parse("2")), (Ok(1), Ok(2)));
    let a_file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let output = spawn(scenario, |child| _ = child.env(DIR_VAR, a_file));
    assert!(output.status.success());
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!(
        stderr
            .matches("warning: selftest: cannot record into")
            .count(),
        1
    );
}

#[test]
fn callers_are_tracked_as_without_hooks() {
    struct Located(u32);
    impl From<()> for Located {
        #[track_caller]
        fn from((): ()) -> Self {
            Located(Location::caller().line())
        }
    }
    #[selftest::service]
    #[track_caller]
    fn line_of_call() -> u32 {
        Location::caller().line()
    }
    let line_of_question_mark = line!() + 3;
    #[selftest::service]
    fn fails() -> Result<u8, Located> {
        Ok(Err::<u8, ()>(())? + 1)
    }
    assert_eq!(line_of_call(), line!());
    assert_eq!(fails().err().unwrap().0, line_of_question_mark);
}

#[test]
fn nothing_is_recorded_while_a_case_runs() {
    let recording = record(|| {
        a_case();
        _ = parse("2");
    });
    assert_eq!(recording.lines(), [r#"parse("2") -> Ok(2)"#]);
}

#[selftest::case]
fn a_case() {
    assert_eq!(parse("1"), Ok(1));
}
