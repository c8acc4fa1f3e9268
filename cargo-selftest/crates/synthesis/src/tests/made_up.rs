use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;
use selftest_source::index::cfg::Cfg;
use selftest_source::index::dependencies::Dependencies;
use selftest_source::testing::tree_of;

use super::shown;
use crate::rebuild::supplied::{extractions, supplied};
use crate::search::made_up_cases;

/// The first case that is made up for the last function of the source.
#[track_caller]
fn check(source: &str, expected: &str) {
    let subject = Subject::of_source(source);
    let cases = made_up_cases(&subject, subject.index.functions.len() - 1);
    assert_eq!(shown(cases.first()), [expected]);
}

#[test]
fn a_parameter_gets_a_type_that_meets_all_its_bounds() {
    check("pub fn f<T: Ord + AsRef<str>>(a: T) {}", r#"f("apple");"#);
    check("pub fn f<T: std::ops::Neg + Into<f64>>(a: T) {}", "f(3.5);");
    check(
        "pub fn f<I: Iterator>(a: I) where I::Item: AsRef<str> {}",
        r#"f(vec!["maple", "pear", ""].into_iter());"#,
    );
    check("pub fn f<const N: usize>() {}", "f::<3>();");
    check(
        "pub fn f<K: std::borrow::Borrow<Q> + Into<char>, Q>(a: K, b: Q) {}",
        "f('d', 'b');",
    );
}

#[test]
fn a_trait_of_the_crate_is_met_by_one_of_its_impls_with_that_impls_own_types() {
    let source = "pub trait Array { type Item; }
        impl<T> Array for [T; 0] { type Item = T; }
        impl<T: std::ops::Neg + Copy> Array for [T; 4] { type Item = T; }
        pub fn f<A: Array>(item: A::Item) where A::Item: Ord {}";
    check(source, "f::<[i32; 4]>(3);");
}

#[test]
fn a_trait_of_the_crate_is_named_where_a_foreign_type_may_hide_its_method() {
    let source =
        "pub trait Size { fn pow(self) -> u8; } impl Size for u8 { fn pow(self) -> u8 { 1 } }";
    check(source, "Size::pow(3_u8);");
}

#[test]
fn a_type_of_std_without_a_literal_is_made_up() {
    check(
        "pub fn f(a: std::io::SeekFrom) {}",
        "f(SeekFrom::Start(1_u64));",
    );
    check(
        "pub fn f(a: &core::net::Ipv6Addr) {}",
        "f(&Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1_u16));",
    );
    check(
        "pub fn f(a: std::ops::Bound<u8>) {}",
        "f(Bound::Included(1_u8));",
    );
}

#[test]
fn a_method_that_an_iterator_has_too_is_written_in_full() {
    let iterator = "pub struct Up; impl Iterator for Up { type Item = u8; fn next(&mut self) -> Option<u8> { None } }";
    check(
        &format!("{iterator} impl Ord for Up {{ fn max(self, other: Up) -> Up {{ other }} }}"),
        "<Up as Ord>::max(Up, Up);",
    );
    check(
        &format!("{iterator} impl Up {{ pub fn last(&self) {{}} }}"),
        "let up = Up; Up::last(&up);",
    );
}

#[test]
fn an_argument_is_taken_out_of_the_result_of_another_call() {
    let subject = Subject::of_source(
        "pub struct Busy(u8);
        pub enum Why { Busy(Busy), Gone }
        pub fn open(door: u8) -> Result<(), Why> { todo!() }
        pub fn wait(busy: &Busy) {}",
    );
    let donor = &made_up_cases(&subject, 0)[0];
    let found = extractions(&subject, &None, &donor.steps[0].ty);
    assert_eq!(
        Vec::from_iter(found.iter().map(|found| found.ty.to_string())),
        ["crate::Why", "crate::Busy"]
    );
    let (case, _) = supplied(&subject, (1, &found[1].ty), (donor, &found[1]), 0).unwrap();
    assert_eq!(
        shown([&case]),
        [
            r#"let busy = match open(3).unwrap_err() { Why::Busy(inner) => inner, _ => panic!("it is not `Busy`") }; wait(&busy);"#
        ]
    );
}

#[test]
fn a_semver_version_is_made_up() {
    check(
        "pub fn f(a: semver::Version) {}",
        r#"f("1.2.3".parse::<Version>().unwrap());"#,
    );
    check(
        "pub fn f(a: &semver::Version) {}",
        r#"f(&"1.2.3".parse::<Version>().unwrap());"#,
    );
}

#[test]
fn a_version_of_another_crate_is_not_taken_for_semvers() {
    let subject = Subject::of_source("pub fn f(a: http::Version) {}");
    let cases = shown(&made_up_cases(&subject, 0));
    assert!(!cases.concat().contains("1.2."), "{cases:?}");
}

#[test]
fn what_serde_reads_is_also_a_sample_where_the_derives_are_at_hand() {
    let mut subject = Subject::of_source("pub fn f<T: serde::Serialize>(a: &T) {}");
    let cases = |subject: &Subject| {
        let others = Instance::invent(subject, 0, None).with_other_types(subject);
        let types = others.iter().map(|instance| instance.params[0].to_string());
        Vec::from_iter(types.filter(|ty| ty.contains("serde_samples")))
    };
    assert_eq!(cases(&subject), [""; 0]);
    subject.add_samples("serde");
    assert_eq!(cases(&subject)[0], "&serde_samples::Named");
    let printed = subject.canonical("shop::cart::selftest_cart::serde_samples::Pair");
    assert!(subject.can_name(&printed, &None) && subject.derives(&printed, "PartialEq"));
}

/// All the different cases that are made up for the last function, at its first types.
fn all(source: &str) -> Vec<String> {
    let subject = Subject::of_source(source);
    let cases = made_up_cases(&subject, subject.index.functions.len() - 1);
    itertools::Itertools::unique(shown(&cases).into_iter()).collect()
}

#[test]
fn a_closure_depends_on_its_inputs_where_it_can() {
    let first_two = |bound: &str| all(&format!("pub fn f(g: impl {bound}) {{}}"))[..2].to_vec();
    assert_eq!(
        first_two("Fn(&u8, &str, &u8, &str) -> std::cmp::Ordering"),
        ["f(|x, _, y, _| x.cmp(y));", "f(|x, _, y, _| y.cmp(x));"]
    );
    assert_eq!(first_two("Fn(&u8) -> i64")[0], "f(|x| *x as i64);");
    assert_eq!(first_two("Fn(&mut u8)"), ["f(|x| *x = 7);", "f(|_| ());"]);
}

#[test]
fn a_type_with_a_default_is_also_one_of_its_constants() {
    let cases = all("#[derive(Default)] pub struct Level(u8);
        impl Level { pub const HIGH: Level = Level(9); }
        pub fn f(level: Level) {}");
    assert_eq!(cases, ["f(Level::default());", "f(Level::HIGH);"]);
}

#[test]
fn a_range_is_of_each_kind() {
    let subject = Subject::of_source("pub fn f<R: std::ops::RangeBounds<u8>>(range: R) {}");
    let others = Instance::invent(&subject, 0, None).with_other_types(&subject);
    let types = others
        .iter()
        .map(|it| it.params[0].to_string().replace("std::ops::", ""));
    assert_eq!(
        Vec::from_iter(types),
        ["RangeInclusive<u8>", "RangeFull", "(Bound<u8>, Bound<u8>)"]
    );
}

/// A crate whose last function takes types of the registry crate `money`.
fn with_money(source: &str) -> Subject {
    const MONEY: &str = "
        mod shapes {
            pub struct Point<T = f64> { pub x: T, pub y: T }
            #[derive(Clone, Copy)] pub struct Span { low: u8, high: u8, cached: u8 }
            impl Span {
                pub fn now() -> Span { todo!() }
                #[deprecated] pub fn from_old(low: u8) -> Span { todo!() }
                pub fn try_new(low: u8, high: impl_u8::Byte) -> Option<Self> { todo!() }
                pub fn low(self) -> u8 { self.low }
                pub fn high(&mut self) -> u8 { self.high }
            }
            mod impl_u8 { pub type Byte = u8; }
        }
        pub use shapes::{Point, Span};
        pub type Pixel = Point<u8>;
        pub enum Side { Left, Off(i8) }
        pub struct Account { pub file: std::fs::File }
        impl Account { pub fn new(name: &str) -> Account { todo!() } }";
    let root = tree_of("", Cfg::Any).unwrap().roots.remove(0);
    Subject {
        dependencies: ["money".to_owned()].into(),
        registry: Dependencies::new([("money".to_owned(), root)], |_| Ok(MONEY.to_owned())),
        ..Subject::of_source(source)
    }
}

#[test]
fn plain_data_of_a_registry_crate_is_made_as_its_source_offers() {
    let first = |ty: &str| {
        let subject = with_money(&format!("pub fn f(a: money::{ty}) {{}}"));
        shown(made_up_cases(&subject, 0).first()).concat()
    };
    assert_eq!(
        ["Point", "Point<i8>", "Pixel", "Span", "Side", "Account"].map(first),
        [
            "f(Point { x: 1.5, y: 4.5 });",
            "f(Point { x: 1, y: 4 });",
            "f(Point { x: 1, y: 4 });",
            "f(Span::try_new(1, 4).unwrap());",
            "f(Side::Left);",
            ""
        ]
    );
}

#[test]
fn a_struct_of_a_registry_crate_shows_its_public_fields_and_their_getters() {
    let subject = with_money("pub fn f(a: money::Pixel, b: money::Span) {}");
    assert_eq!(
        subject.foreign_parts(&Ty::plain("money::Pixel")),
        ["x", "y"]
    );
    assert_eq!(subject.foreign_parts(&Ty::plain("money::Span")), ["low()"]);
}

#[test]
fn a_recorded_value_of_a_registry_crate_keeps_the_numbers_that_its_debug_text_has() {
    let subject = with_money("pub fn f(a: money::Point) {}");
    let (instance, seen) = (
        Instance::invent(&subject, 0, None),
        Value::Text("POINT2(-120.5 35.0)".to_owned()),
    );
    let case = crate::rebuild::invented(&subject, instance.into(), vec![seen], 0).unwrap();
    assert_eq!(shown([&case]), ["f(Point { x: -120.5, y: 35.0 });"]);
}

#[test]
fn a_call_that_is_given_a_future_also_begins_while_another_waits_for_its_own() {
    let subject =
        Subject::of_source("pub async fn f(g: impl std::future::Future<Output = u8>) -> u8 {}");
    let cases = shown(&crate::rebuild::waiting::overlapping(
        &made_up_cases(&subject, 0)[0],
    ));
    let [_, ended, cancelled] = &cases[..] else {
        panic!("{cases:?}")
    };
    assert!(
        ended.contains("f(after_a_pause(3") && ended.matches("poll_once").count() == 4,
        "{ended}"
    );
    assert!(cancelled.contains("drop(waiting"), "{cancelled}");
}
