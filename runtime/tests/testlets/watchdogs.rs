use crate::*;

/// `PING` occurs at 1 s, and `FLAG` is true for this stretch.
fn flag(from: f64, to: f64) -> Testlet {
    set(PING, instants([(1.0, 1)])).set(FLAG, steps([(0.0, false), (from, true), (to, false)]))
}

#[test]
fn always_and_never_give_the_first_instant() {
    let rising = || set(A, ramp(0.0, 10.0, 1.0)).lasting(1.0);
    run(rising()
        .always("low", ECHO.below(10.5))
        .never("negative", ECHO.below(0.0)));
    assert_fails(
        rising().always("low", ECHO.below(9.5)),
        "always \"low\" is violated\n  at 1 s: a = 10, echo = 10",
    );
    assert_fails(
        rising().never("high", ECHO.above(2.5)),
        "never \"high\" is violated\n  at 0.3 s",
    );
}

#[test]
fn what_is_undefined_or_nan_satisfies_none() {
    assert_fails(
        set(A, f64::NAN).lasting(1.0).never("high", A.above(1.0)),
        "a value that is NaN",
    );
    assert_fails(
        set(A, steps([(0.5, 0.0)]))
            .lasting(1.0)
            .never("high", A.above(1.0)),
        "since the channel `a` is undefined",
    );
    assert_fails(
        idle().lasting(1.0).within(0.1, "an answer", FLAG, true),
        "`flag` is read, and nothing ever sets it",
    );
}

#[test]
fn within_includes_its_deadline() {
    let answering = |at| {
        flag(at, 9.0)
            .lasting(3.0)
            .within(0.3, "an answer", PING.occurs(), FLAG)
    };
    run(answering(1.0));
    run(answering(1.3));
    assert_fails(
        answering(1.4),
        "\"an answer\" within 0.3 s of 1 s is violated\n  at 1.3 s",
    );
}

#[test]
fn holds_for_includes_both_its_ends() {
    let holding = |from, to| {
        flag(from, to)
            .lasting(3.0)
            .holds_for(0.5, "steady", PING.occurs(), FLAG)
    };
    run(holding(1.0, 1.6));
    assert_fails(holding(1.1, 1.6), "at 1 s");
    assert_fails(
        holding(1.0, 1.5),
        "\"steady\" for 0.5 s from 1 s is violated\n  at 1.5 s",
    );
}

#[test]
fn a_watchdog_is_for_its_phase_but_what_it_waits_for_outlives_that() {
    let with = |first: Testlet| {
        phases([
            phase("first", first.lasting(1.2)),
            phase("second", idle().lasting(2.0)),
        ])
        .and(flag(2.0, 9.0))
    };
    run(with(idle().never("a flag", FLAG)));
    run(with(idle().within(1.0, "an answer", PING.occurs(), FLAG)));
    assert_fails(
        with(idle().within(0.9, "an answer", PING.occurs(), FLAG)),
        "at 1.9 s, in phase `second`",
    );
}

#[test]
fn a_run_that_stops_before_a_deadline_has_not_passed() {
    assert_fails(
        flag(5.0, 9.0)
            .lasting(2.0)
            .within(3.0, "an answer", PING.occurs(), FLAG),
        "stopped before it could tell \"an answer\"",
    );
}

#[test]
fn a_streak_is_counted_from_its_last_break_and_anew_in_each_run() {
    channels! { LONG: bool, EDGE: bool }
    let broken = steps([(0.0, true), (0.2, false), (0.3, true)]);
    let bench = bench(
        set(FLAG, broken)
            .set(LONG, FLAG.for_at_least(0.2))
            .set(EDGE, FLAG.rises())
            .lasting(0.6),
    );
    for _ in 0..2 {
        let run = bench.run("").unwrap();
        let when = |channel| {
            Vec::from_iter(
                run.values(channel)
                    .into_iter()
                    .filter(|(_, is)| *is)
                    .map(|(time, _)| time),
            )
        };
        assert_eq!((when(LONG), when(EDGE)), (vec![0.5, 0.6], vec![0.0, 0.3]));
    }
}

#[test]
fn nan_gets_past_no_counter_and_no_trigger() {
    let nan = || set(A, f64::NAN).lasting(1.0);
    assert_fails(nan().never("high", A.above(1.0).for_at_least(0.5)), "NaN");
    assert_fails(nan().within(0.1, "a trip", A.above(1.0), false), "NaN");
    assert_fails(
        set(FLAG, steps([(0.5, false)]))
            .lasting(1.0)
            .never("an edge", FLAG.rises()),
        "`flag` is undefined",
    );
}

#[test]
fn a_clone_counts_for_itself_and_within_its_phase() {
    let edge = ECHO.above(0.5).rises();
    let watched = set(A, steps([(0.0, 0.0), (0.5, 1.0)])).lasting(1.0).within(
        0.1,
        "anything",
        edge.clone(),
        true,
    );
    assert_fails(
        phases([phase("only", watched).on(when(edge).fail("it rose"))]),
        "it rose\n  at 0.6 s",
    );
    let again = phase("again", idle()).on(when(FLAG.for_at_least(0.3)).to("again"));
    assert_eq!(
        run(phases([again]).set(FLAG, true).lasting(0.7)).phases(),
        [(0.0, "again"), (0.3, "again"), (0.6, "again")]
    );
}
