mod corpus;
mod differential;
mod idioms;

use itertools::Itertools;
use selftest::value::Value;
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;
use selftest_source::index::cfg::Cfg;
use selftest_source::term::{Domain, Op, Sort, Term};
use selftest_source::testing::tree_of;

use super::solver::{Answer, Solver};
use super::{Outcome, Path, Request, paths};

fn subject_with(source: &str, has_build_script: bool) -> Subject {
    let cfg = Cfg::Build {
        set: Default::default(),
        has_build_script,
    };
    Subject::new(&tree_of(source, cfg).unwrap(), [])
}

fn explored(subject: &Subject, function: usize, request: &Request) -> Vec<Path> {
    paths(subject, &Instance::invent(subject, function, None), request)
}

/// The classes of the source's last function. Inputs are left out, since they depend on z3's version.
#[track_caller]
fn check(source: &str, request: Request, expected: &[&str]) {
    let subject = Subject::of_source(source);
    let line = |path: &Path| {
        let outcome = match &path.outcome {
            Outcome::Returns(_) => "returns".to_owned(),
            Outcome::Panics(message, place) => format!("panics in line {}: {message}", place.line),
            Outcome::Infeasible(_) => "infeasible".to_owned(),
            Outcome::Undecided(doubt) => {
                format!("undecided in line {}: {}", doubt.place.line, doubt.reason)
            }
        };
        format!("{} [{}] {outcome}", path.decisions, path.condition)
    };
    let mut lines: Vec<String> = explored(&subject, subject.index.functions.len() - 1, &request)
        .iter()
        .map(line)
        .collect();
    lines.sort();
    lines.dedup();
    assert_eq!(lines, expected);
}

fn following(decisions: &str) -> Request {
    Request {
        decisions: Some(decisions.to_owned()),
        ..Request::default()
    }
}

const LOOP: &str = "pub fn f(n: u8) { let mut at = 0u32; while at < u32::from(n) { at += 2; } }";

#[test]
fn given_decisions_are_followed() {
    check(
        LOOP,
        following("TTTF"),
        &["TTTF [n >= 5 && n <= 6] returns"],
    );
    check(LOOP, following("FT"), &["FT [] infeasible"]);
}

#[test]
fn a_branch_that_no_input_takes_is_infeasible() {
    check(
        "pub fn f(x: i32) -> i32 { if x > 5 { if x * 2 < 3 { return 1 } } 0 }",
        Request::default(),
        &[
            "F [x <= 5] returns",
            "T [x >= 6 && x.checked_mul(2).is_none()] panics in line 1: attempt to multiply with overflow",
            "TF [x >= 6 && x.checked_mul(2).is_some() && x * 2 >= 3] returns",
            "TT [] infeasible",
        ],
    );
}

#[test]
fn what_a_build_script_may_set_makes_nothing_infeasible() {
    for source in [
        "pub fn f(n: u8) -> u8 { if !cfg!(fast) { return 0 } n }",
        "pub fn f(n: u8) -> u8 { #[cfg(fast)] let n = 0; if n > 3 { 1 } else { 2 } }",
        "pub fn f(n: u8) -> u8 { match n { #[cfg(fast)] _ => 0, 1 => 1, _ => 2 } }",
        "#[cfg(fast)] const MOST: u8 = 255; #[cfg(not(fast))] const MOST: u8 = 9; pub fn f(n: u8) { if n > MOST {} }",
        "#[cfg(fast)] fn on() -> bool { true } #[cfg(not(fast))] fn on() -> bool { false } pub fn f() { if on() {} }",
    ] {
        let subject = subject_with(source, true);
        let paths = explored(
            &subject,
            subject.index.functions.len() - 1,
            &Request::default(),
        );
        let has = |is_it: fn(&Outcome) -> bool| paths.iter().any(|path| is_it(&path.outcome));
        assert!(
            has(|outcome| matches!(outcome, Outcome::Undecided(_))),
            "{source}"
        );
        assert!(
            !has(|outcome| matches!(outcome, Outcome::Infeasible(_))),
            "{source}"
        );
    }
}

#[test]
fn an_unknown_value_leaves_the_other_paths_intact_and_nothing_infeasible() {
    check(
        "pub fn f(x: u8) -> u8 {\n if x > 9 { return if x < 3 { 1 } else { 2 } }\n if other::is_odd(x) { 3 } else { 4 } }",
        Request::default(),
        &[
            "FF [x <= 9] undecided in line 3: `other::is_odd` is not modelled",
            "FT [x <= 9] undecided in line 3: `other::is_odd` is not modelled",
            "TF [x >= 10] returns",
        ],
    );
}

#[test]
fn endless_loops_recursion_and_allocation_are_undecided() {
    let bounded = |source: &str, reason: &str| {
        let subject = Subject::of_source(source);
        let found = explored(&subject, 0, &Request::default());
        assert!(found.iter().any(|path| matches!(&path.outcome, Outcome::Undecided(doubt) if doubt.reason.contains(reason))), "{source}");
    };
    bounded("pub fn f() { loop {} }", "more than 30000 steps");
    bounded("pub fn f(n: u8) -> u8 { f(n) }", "nest more than 256");
    bounded("pub fn f() -> usize { vec![0u8; 1 << 40].len() }", "steps");
    bounded(
        "pub fn f(n: u64) { let mut at = 0; while at < n { at += 1 } }",
        "the budget ran out",
    );
    bounded(
        "pub fn f(text: &str) { assert!(text.len() < 5000) }",
        "longer than 2048",
    );
    bounded(
        "pub fn f(a: u64, b: u64) { assert!(a < 2 || b < 2 || u128::from(a) * u128::from(b) != 0xffff_ffff_ffff_ffc5 * 0x7fff_ffff_ffff_ffe7) }",
        "the solver reached its limit",
    );
}

#[test]
fn a_condition_has_one_factor_for_each_decision() {
    check(
        "pub fn f(a: u8, b: u8, c: char) -> u8 {
            let first = if a > 1 && b > 2 { 1 } else { 0 };
            if c.is_whitespace() || c == 'x' { first } else { 2 } }",
        Request::default(),
        &[
            "FF [(a <= 1 || b <= 2) && !c.is_whitespace() && c != 'x'] returns",
            "FT [(a <= 1 || b <= 2) && (c.is_whitespace() || c == 'x')] returns",
            "TF [a >= 2 && b >= 3 && !c.is_whitespace() && c != 'x'] returns",
            "TT [a >= 2 && b >= 3 && (c.is_whitespace() || c == 'x')] returns",
        ],
    );
}

#[test]
fn an_external_answer_is_an_input() {
    check(
        "#[selftest::external] pub async fn stock(item: u32) -> Option<u8> { None }
         pub async fn f() -> u8 { stock(7).await.map_or(0, |left| left - 1) }",
        Request::default(),
        &[
            " [stock().is_none() || stock().unwrap() >= 1] returns",
            " [stock().is_some() && stock().unwrap() == 0] panics in line 2: attempt to subtract with overflow",
        ],
    );
}

#[test]
fn a_fixed_parameter_keeps_its_seed() {
    let seeds = vec![vec![Value::Int(40), Value::Opaque]];
    check(
        "pub fn f(limit: u8, x: u8) -> bool { if x > limit { true } else { false } }",
        Request {
            seeds,
            fixed: vec![true, false],
            ..Request::default()
        },
        &["F [x <= 40] returns", "T [x >= 41] returns"],
    );
}

#[test]
fn comparisons_are_met_at_both_edges() {
    let subject = Subject::of_source("pub fn f(x: u32) -> u8 { if x < 1000 { 1 } else { 2 } }");
    let inputs = explored(&subject, 0, &Request::default())
        .into_iter()
        .flat_map(|path| path.inputs)
        .flatten();
    assert_eq!(
        itertools::join(std::collections::BTreeSet::from_iter(inputs), " "),
        "0 999 1000"
    );
}

#[test]
fn a_predicate_is_shown_with_both_results() {
    let subject = Subject::of_source("pub fn f(x: u32) -> bool { x ^ 5 == 1_000 }");
    let found = explored(&subject, 0, &Request::default());
    let inputs = found
        .iter()
        .map(|path| format!("{} [{}]", path.inputs.as_ref().unwrap()[0], path.condition));
    assert_eq!(itertools::join(inputs, ", "), "0 [true], 1005 [true]");
}

#[test]
fn a_function_that_works_on_a_foreign_value_is_not_understood() {
    let subject = Subject::of_source(
        "fn make() -> other::Queue { other::Queue::new() }
    pub fn f() -> usize { make().len() }",
    );
    let gap = super::gap(&super::World::new(&subject), 1).unwrap();
    assert_eq!(
        (gap.place.function, &*gap.reason),
        (1, "`Queue::new` is not modelled")
    );
}

#[test]
fn a_panic_comes_with_a_small_input() {
    let subject = Subject::of_source(
        "pub fn f(text: &str, count: u32) { assert!(count < 70_000 || !text.contains('+')) }",
    );
    let seeds = vec![vec![
        Value::Str("one + two".to_owned()),
        Value::Int(4_000_000),
    ]];
    let found = explored(
        &subject,
        0,
        &Request {
            seeds,
            steps: 600_000,
            ..Request::default()
        },
    );
    let panics = found
        .into_iter()
        .filter(|path| matches!(path.outcome, Outcome::Panics(..)));
    let inputs = panics.map(|path| itertools::join(path.inputs.unwrap(), " "));
    assert_eq!(inputs.min_by_key(String::len).unwrap(), r#""+" 70000"#);
}

#[test]
fn needles_panic_and_safe_functions_do_not() {
    let subject = Subject::of_source(include_str!("needles.rs"));
    let request = Request {
        steps: 600_000,
        ..Request::default()
    };
    let functions = subject
        .index
        .functions
        .iter()
        .enumerate()
        .filter(|(_, function)| {
            function.name.starts_with("needle_") || function.name.starts_with("safe_")
        });
    let wrong = functions.filter(|(position, function)| {
        explored(&subject, *position, &request)
            .iter()
            .any(|path| matches!(path.outcome, Outcome::Panics(..)))
            != function.name.starts_with("needle_")
    });
    assert_eq!(wrong.map(|(_, function)| &function.name).join(" "), "");
}

/// Were they to differ, a path could be called infeasible that is not.
#[test]
fn z3_and_the_interpreter_agree_on_each_operation() {
    use Op::*;
    let (mut rng, mut solver) = (fastrand::Rng::with_seed(1), Solver::new(0, 2_000_000, None));
    let sorts = [
        Sort::Signed(8),
        Sort::Unsigned(8),
        Sort::Signed(64),
        Sort::Unsigned(128),
        Sort::Float(32),
    ];
    for sort in sorts.into_iter().cycle().take(40) {
        let mut variable = |name: &str| {
            let bits = match sort {
                Sort::Float(_) => {
                    sort.float_bits([f64::NAN, -2.5, 300.7, -1e30, 0.5][rng.usize(..5)])
                }
                _ => [0, 3, sort.min(), sort.max(), sort.mask(), rng.u128(..)][rng.usize(..6)],
            };
            Term::variable(name.into(), sort, Domain::Any, bits)
        };
        let (a, b) = (variable("a"), variable("b"));
        let (binary, unary): (&[Op], &[Op]) = match sort {
            Sort::Float(_) => (
                &[Add, Sub, Mul, Div, Eq, Lt, Le],
                &[Neg, Abs, Sqrt, Floor, Ceil, Round, Trunc],
            ),
            _ => (
                &[
                    Add,
                    Sub,
                    Mul,
                    Div,
                    Rem,
                    And,
                    Or,
                    Xor,
                    Shl,
                    Shr,
                    Eq,
                    Lt,
                    Le,
                    AddOverflows,
                    SubOverflows,
                    MulOverflows,
                ],
                &[Neg, Not],
            ),
        };
        let results = binary
            .iter()
            .map(|&op| a.binary(op, &b))
            .chain(unary.iter().map(|&op| a.unary(op)))
            .chain(sorts.map(|to| a.cast(to)));
        let keeps_value = |term: &Term| match Term::constant(term.sort, term.bits) {
            now if now.eq(&now).holds() => term.eq(&now),
            _ => term.eq(term).not(),
        };
        let all_kept = results.fold(Term::bool(true), |all, result| {
            all.and(&keeps_value(&result))
        });
        let answer = solver.solve(&[keeps_value(&a), keeps_value(&b)], &all_kept.not());
        assert!(
            matches!(answer, Answer::Impossible),
            "{sort}: {:x}, {:x}",
            a.bits,
            b.bits
        );
    }
}
