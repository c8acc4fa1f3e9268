use std::collections::BTreeSet;

use crate::*;

fn aspect(name: &str, count: usize) -> Testlet {
    variants(
        name,
        ["0", "1", "2", "3"]
            .into_iter()
            .take(count)
            .map(|class| (class, idle())),
    )
}

fn noise_and_overflow(combination: Combination) -> Testlet {
    let yes = variants("level", [("low", idle()), ("high", idle())]);
    tree(
        [
            variants("noise", [("no", idle()), ("yes", yes)]),
            aspect("overflow", 2),
        ],
        combination,
    )
}

#[test]
fn a_table_marks_classes_at_any_depth() {
    assert_eq!(cases(noise_and_overflow(Combination::all())).len(), 6);
    let table = Combination::table(["noise=no, overflow=0", "noise=yes,overflow=1", "level=low"]);
    assert_eq!(
        cases(noise_and_overflow(table)),
        [
            "noise=no,overflow=0",
            "noise=yes,level=low,overflow=0",
            "noise=yes,level=low,overflow=1",
            "noise=yes,level=high,overflow=1"
        ]
    );
    assert_eq!(
        cases(noise_and_overflow(
            Combination::all().excluding("noise=yes,overflow=0")
        ))
        .len(),
        4
    );
    assert_eq!(
        cases(noise_and_overflow(Combination::each_class())).len(),
        3
    );
}

fn pairs(names: &[String]) -> BTreeSet<(&str, &str)> {
    let of = |name| {
        str::split(name, ',')
            .flat_map(move |one| str::split(name, ',').map(move |other| (one, other)))
    };
    names.iter().flat_map(|name| of(name)).collect()
}

#[test]
fn pairwise_has_every_pair_that_the_exclusions_leave() {
    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let sizes: Vec<usize> = (0..rng.usize(1..=4)).map(|_| rng.usize(2..=4)).collect();
        let mut mark = |at: usize| format!("a{at}={}", rng.usize(..sizes[at]));
        let excluded: Vec<String> = (1..sizes.len())
            .map(|at| format!("{},{}", mark(at - 1), mark(at)))
            .collect();
        let rows = |rule: Combination| {
            let aspects = sizes
                .iter()
                .enumerate()
                .map(|(at, &size)| aspect(&format!("a{at}"), size));
            cases(tree(
                aspects,
                excluded
                    .iter()
                    .fold(rule, |rule, marks| rule.excluding(marks)),
            ))
        };
        let (all, pairwise, each) = (
            rows(Combination::all()),
            rows(Combination::pairwise()),
            rows(Combination::each_class()),
        );
        assert!(
            pairwise.iter().chain(&each).all(|row| all.contains(row)),
            "seed {seed}"
        );
        assert_eq!(pairs(&pairwise), pairs(&all), "seed {seed}");
        let classes = |rows| {
            pairs(rows)
                .into_iter()
                .filter(|(one, other)| one == other)
                .count()
        };
        assert_eq!(classes(&each), classes(&all), "seed {seed}");
    }
}

#[test]
fn pairwise_is_small_where_all_would_be_millions() {
    let aspects = || (0..12).map(|at| aspect(&format!("a{at}"), 4));
    let rows = cases(tree(aspects(), Combination::pairwise()));
    assert_eq!(pairs(&rows).len(), 12 * 4 + 12 * 11 * 16);
    assert!(rows.len() <= 42, "{}", rows.len());
    assert_fails(
        tree(aspects(), Combination::all()),
        "Combination::pairwise()",
    );
}

#[test]
fn a_local_channel_is_each_trees_own() {
    let doubled = |value, output| set(C, value).set(output, C * 2.0).local(C);
    let both = doubled(1.0, A).and(doubled(5.0, B)).lasting(0.1);
    assert!(
        run(both.clone())
            .csv()
            .starts_with("time [s],test phase,a,b,echo\n0,,2.0,10.0,2.0\n")
    );
    assert_fails(
        both.never("a leak", C.above(0.0)),
        "the channel `c` is undefined",
    );
}

#[test]
fn a_class_may_be_phases_with_variants_and_the_earliest_stop_wins() {
    let stepped = phases([phase(
        "first",
        vary("height", [("low", 1.0), ("high", 2.0)], |height| {
            set(A, height).lasting(0.5)
        }),
    )]);
    let lengths = vary("length", [("short", 0.2), ("long", 2.0)], |seconds| {
        idle().lasting(seconds)
    });
    let bench = bench(variants("shape", [("stepped", stepped)]).and(lengths));
    let duration = |case| bench.run(case).unwrap().duration();
    assert_eq!(duration("shape=stepped,height=high,length=short"), 0.2);
    assert_eq!(duration("shape=stepped,height=low,length=long"), 0.5);
}

#[test]
fn each_mistake_is_named() {
    assert_fails(
        noise_and_overflow(Combination::all().excluding("noise=loud")),
        "no class `noise=loud`; it has `level=high`",
    );
    assert_fails(
        noise_and_overflow(Combination::table(["noise=no,level=low"])),
        "no combination that is allowed has `noise=no`, `level=low`",
    );
    assert_fails(
        tree([aspect("a", 1)], Combination::pairwise().excluding("a=0")),
        "no combination",
    );
    assert_fails(
        variants("twins", [("a b", idle()), ("a_b", idle())]),
        "a name of its own",
    );
    assert_fails(aspect("empty", 0), "`empty` has no class");
}
