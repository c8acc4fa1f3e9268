use crate::*;

fn against(reference: Testlet, current: Testlet, tolerance: Tolerance) -> Result<(), Failure> {
    let [reference, current] =
        [reference, current].map(|testlet| bench(testlet).matching([tolerance.clone()]));
    current.check_against("", reference.reference("")?.as_bytes())
}

fn of(signal: impl Into<Signal<f64>>) -> Testlet {
    set(A, signal).lasting(3.0)
}

fn jump(at: f64) -> Testlet {
    of(steps([(0.0, 0.0), (at, 10.0)]))
}

fn started_in(seconds: f64, work: Testlet) -> Testlet {
    let init = set(A, 0.0)
        .set(FLAG, steps([(0.0, false), (seconds, true)]))
        .until(FLAG);
    phases([phase("init", init), phase("work", work)])
}

#[test]
fn a_slower_start_up_matches_where_sample_by_sample_it_would_not() {
    let (usual, slow) = (
        started_in(5.0, of(sine(1.0, 0.3))),
        started_in(7.0, of(sine(1.0, 0.3))),
    );
    let [one, other] = [&usual, &slow].map(|testlet| course(&run(testlet.clone()), ECHO));
    assert!(
        one.iter()
            .zip(&other)
            .any(|(one, other)| (one - other).abs() > 0.9)
    );
    against(usual.clone(), slow.clone(), compare(ECHO)).unwrap();
    against(slow, usual.clone(), compare(ECHO)).unwrap();
    assert_says(
        against(usual, started_in(7.0, of(sine(1.1, 0.3))), compare(ECHO)),
        "at 7.1 s, in phase `work`",
    );
}

#[test]
fn the_three_tolerances_are_separate() {
    against(jump(1.0), jump(1.2), compare(A).time(0.2)).unwrap();
    assert_says(
        against(jump(1.0), jump(1.3), compare(A).time(0.2).absolute(1.0)),
        "`a` is 0, and the reference allows 9 to 11\n  at 1.2 s",
    );
    assert_says(against(jump(1.0), jump(0.9), compare(A)), "at 0.9 s");
    against(of(100.0), of(101.0), compare(A).relative(0.01)).unwrap();
    against(of(100.0), of(99.0), compare(A).relative(0.01)).unwrap();
    assert_says(
        against(of(100.0), of(101.1), compare(A).relative(0.01).time(9.0)),
        "`a` is 101.1",
    );
    assert_says(
        against(of(0.0), of(0.001), compare(A).relative(0.5)),
        "`a` is 0.001",
    );
    against(of(0.0), of(0.001), compare(A).absolute(0.001)).unwrap();
    against(of(0.0), of(1.3e-16), compare(A)).unwrap();
}

#[test]
fn a_peak_or_an_event_may_move_but_not_go_missing() {
    let peak = |at: f64| of(steps([(0.0, 0.0), (at, 5.0), (at + 0.1, 0.0)]));
    against(peak(1.0), peak(1.2), compare(A).time(0.2)).unwrap();
    assert_says(
        against(peak(1.0), of(0.0), compare(A).time(0.2)),
        "never comes to the reference's 5\n  at 1 s",
    );
    let ping = |at, value| of(0.0).set(PING, instants([(at, value)]));
    against(ping(1.0, 1), ping(1.1, 1), compare(PING).time(0.1)).unwrap();
    assert_says(
        against(ping(1.0, 1), ping(1.0, 2), compare(PING).time(0.1)),
        "`ping` is 2",
    );
    assert_says(
        against(ping(1.0, 1), of(0.0), compare(PING).time(0.1)),
        "never comes to",
    );
}

#[test]
fn a_window_includes_both_its_edges() {
    let odd_at = |at: f64| started_in(1.0, of(steps([(0.0, 0.0), (at, 5.0), (at + 0.1, 0.0)])));
    for (at, is_seen) in [(0.2, false), (0.3, true), (0.7, true), (0.8, false)] {
        let result = against(
            started_in(1.0, of(0.0)),
            odd_at(at),
            compare(A).during("work").window(0.3..=0.7),
        );
        assert_eq!(result.is_err(), is_seen, "{at}");
    }
    against(
        started_in(1.0, of(0.0)),
        odd_at(0.5),
        compare(A).during("init"),
    )
    .unwrap();
    assert_says(
        against(odd_at(0.5), odd_at(0.5), compare(A).during("wrok")),
        "no such phase",
    );
}

#[test]
fn nan_a_missing_channel_an_early_end_and_other_phases_all_fail() {
    let wide = || compare(A).absolute(1e9);
    assert_says(
        against(of(1.0), of(steps([(0.0, 1.0), (2.0, f64::NAN)])), wide()),
        "`a` is NaN\n  at 2 s",
    );
    assert_says(against(of(f64::NAN), of(1.0), wide()), "`a` is NaN");
    assert_says(
        against(of(1.0), idle().lasting(3.0), wide()),
        "the channel `a` is missing",
    );
    assert_says(
        against(of(1.0), of(steps([(0.5, 1.0)])), wide()),
        "`a` is undefined",
    );
    assert_says(
        against(of(1.0), of(1.0).lasting(2.0), wide()),
        "ends early: the reference goes on for 1 s",
    );
    assert_says(
        against(
            started_in(1.0, of(1.0)),
            started_in(9.0, of(1.0)).lasting(5.0),
            wide(),
        ),
        "ends early: the reference goes on to the phase `work`",
    );
    let other = phases([phase("init", of(0.0)), phase("rest", of(1.0))]);
    assert_says(
        against(started_in(1.0, of(1.0)), other, wide()),
        "the phases differ: here the reference enters `work`\n  at 3 s, in phase `rest`",
    );
}

const VERSION_1: &str = "selftest reference,version 1,10 Hz\ntime [s],test phase,a,ping\n0,init,0.0,\n0.5,work,0.0,\n1.5,,10.5,7\n1.6,,10.5,\n3.5,,10.5,\n";

#[test]
fn version_1_is_written_and_read_however_it_was_saved() {
    let work = of(steps([(0.0, 0.0), (1.0, 10.5)])).set(PING, instants([(1.0, 7)]));
    let bench = bench(started_in(0.5, work)).matching([compare(A), compare(PING)]);
    assert_eq!(bench.reference("").unwrap(), VERSION_1);
    let by_a_spreadsheet = format!(
        "\u{feff}{}",
        VERSION_1
            .replace(',', ";")
            .replace('.', ",")
            .replace('\n', "\r\n")
    );
    for text in [VERSION_1, &by_a_spreadsheet] {
        bench.check_against("", text.as_bytes()).unwrap();
    }
    for (old, new, said) in [
        (
            "version 1",
            "version 2",
            "format version 2, and this selftest reads up to version 1",
        ),
        ("10 Hz", "20 Hz", "run at 20 Hz"),
        (",ping", ",pong", "line 2: there is no column `ping`"),
        ("1.6,,10.5", "1.6,,ten", "line 6: `a` is `ten`"),
        ("3.5,", "3e18,", "a thousand times"),
        ("selftest", "", "does not start with"),
    ] {
        assert_says(
            bench.check_against("", VERSION_1.replace(old, new).as_bytes()),
            said,
        );
    }
}

#[test]
fn nothing_passes_for_want_of_a_comparison() {
    let late = || started_in(10.0, of(1.0));
    assert_says(
        against(
            late(),
            late(),
            compare(A).during("work").window(10.0..=13.0),
        ),
        "has no instant",
    );
    let pings = |times: &[f64]| {
        of(0.0).set(
            PING,
            instants(Vec::from_iter(times.iter().map(|&at| (at, 1)))),
        )
    };
    assert_says(
        against(pings(&[1.0, 1.1]), pings(&[1.0]), compare(PING).time(0.2)),
        "the count of `ping` is 1, and in the reference 2",
    );
    let spike = of(steps([(0.0, 0.0), (1.0, f64::INFINITY), (1.1, 0.0)]));
    assert_says(
        against(spike, of(0.0), compare(A).time(0.2)),
        "never comes to",
    );
    let moved = set(A, steps([(0.0, 0.0), (2.0, 10.0)])).lasting(9.0);
    assert_says(against(jump(1.0), moved, compare(A)), "at 1 s");
    let unsettled = of(0.0).within(9.0, "an answer", true, false);
    assert_says(
        against(unsettled, of(0.0), compare(A)),
        "stopped before it could tell",
    );
}

#[test]
fn a_channel_may_be_called_phase_or_time() {
    channels! { PHASE: f64, TIME: f64 }
    let both = || started_in(0.2, set(PHASE, 1.0).set(TIME, 2.0).lasting(1.0));
    against(both(), both(), compare(PHASE)).unwrap();
    against(both(), both(), compare(TIME)).unwrap();
}
