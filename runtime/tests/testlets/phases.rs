use crate::*;

fn level(value: f64, seconds: f64) -> Testlet {
    set(A, value).lasting(seconds)
}

fn levels(aspect: &str, count: usize) -> Testlet {
    vary(
        aspect,
        ["x", "y", "z"].into_iter().zip([1.0, 2.0, 3.0]).take(count),
        |value| level(value, 0.2),
    )
}

#[test]
fn a_phase_ends_by_its_time_or_a_condition_and_has_a_clock_of_its_own() {
    let run = run(phases([
        phase("rise", set(A, ramp(0.0, 10.0, 1.0))).on(when(ECHO.above(1.5)).set(PING, 9)),
        phase("fall", set(A, ramp(2.0, 0.0, 0.2)).lasting(0.2)),
        phase("rest", idle().lasting(0.1)),
    ]));
    assert_eq!(run.phases(), [(0.0, "rise"), (0.3, "fall"), (0.5, "rest")]);
    assert_eq!(course(&run, A), [0.0, 1.0, 2.0, 2.0, 1.0, 0.0, 0.0]);
    assert_eq!(run.values(PING), [(0.3, 9)]);
}

#[test]
fn a_sole_transition_also_fires_at_the_end_and_the_last_one_still_acts() {
    let run = run(phases([
        phase("only", level(1.0, 0.2)).on(when(false).set(PING, 1))
    ]));
    assert_eq!((run.values(PING), run.duration()), (vec![(0.2, 1)], 0.2));
}

#[test]
fn a_multi_transition_loops_until_its_other_way_is_due() {
    let again = phase("again", set(A, ramp(0.0, 3.0, 0.3)))
        .on(when(FLAG))
        .on(after(0.3).to("again"));
    let run =
        run(phases([again, phase("done", idle().lasting(0.1))]).set(FLAG, steps([(0.7, true)])));
    assert_eq!(
        run.phases(),
        [
            (0.0, "again"),
            (0.3, "again"),
            (0.6, "again"),
            (0.7, "done")
        ]
    );
    assert_eq!(course(&run, A)[3], 0.0);
}

#[test]
fn each_path_has_the_combinations_of_the_phases_on_it() {
    let machine = phases([
        phase("start", levels("first", 2))
            .path("short", [at_end().to("end")])
            .path("long", [at_end()]),
        phase("middle", levels("second", 3)),
        phase("end", level(0.0, 0.1)),
    ]);
    let names = cases(machine.clone());
    assert_eq!(names.len(), 2 + 2 * 3);
    assert_eq!(
        [&names[0], &names[7]],
        ["first=x,start=short", "first=y,start=long,second=z"]
    );
    let bench = bench(machine);
    assert_eq!(
        bench.run(&names[0]).unwrap().phases(),
        [(0.0, "start"), (0.2, "end")]
    );
    assert_eq!(
        course(&bench.run(&names[7]).unwrap(), A),
        [2.0, 2.0, 3.0, 3.0, 0.0, 0.0]
    );
}

#[test]
fn machines_nest_and_run_side_by_side() {
    let inner = phases([phase("one", level(1.0, 0.1)), phase("two", level(2.0, 0.2))]);
    let outer = phases([
        phase("both", inner),
        phase("after", level(3.0, 9.0)).on(at_end().set(PING, 1)),
    ]);
    let sender = phases([
        phase("quiet", idle().lasting(0.4)).on(at_end().set(FLAG, true)),
        phase("sent", idle()),
    ]);
    let listener = phases([
        phase("deaf", idle().until(FLAG)),
        phase("told", idle().lasting(0.1)),
    ]);
    let run = run(listener.and(outer).and(sender));
    let expected = [
        (0.0, "deaf+both/one+quiet"),
        (0.1, "deaf+both/two+quiet"),
        (0.3, "deaf+after+quiet"),
        (0.4, "told+after+sent"),
    ];
    assert_eq!((run.phases(), run.duration()), (expected.to_vec(), 0.5));
}

#[test]
fn an_error_transition_gives_the_time_the_phase_and_the_values() {
    let waiting =
        phase("waiting", set(A, 4.0).until(ECHO.above(5.0))).on(after(2.0).fail("no answer"));
    assert_fails(
        phases([waiting]),
        "an error transition fired: no answer\n  at 2 s, in phase `waiting`: a = 4, echo = 4",
    );
}

#[test]
fn each_mistake_is_named() {
    let one = || phase("one", level(1.0, 1.0));
    assert_fails(
        phases([one().on(at_end().to("tow"))]),
        "`one` leads to `tow`, and the phases are `one`",
    );
    assert_fails(phases([one(), one()]), "a name of its own");
    assert_fails(
        phases([one().on(at_end().finish()), phase("lost", idle())]),
        "no transition leads to the phase `lost`",
    );
    assert_fails(phases([]), "one phase or more");
    let spinning = phases([one().on(when(true).to("one"))]);
    assert_says(bench(spinning).limit(1000.0).check(""), "never stops");
}

#[test]
fn an_error_transition_sees_an_event_at_any_instant() {
    let guarded = |name| {
        phase(name, idle())
            .on(after(0.3))
            .on(when(PING.occurs()).fail("a ping"))
    };
    let machine = || phases([guarded("one"), guarded("two")]);
    for at in (0..=6).map(|instant| f64::from(instant) / 10.0) {
        let system = move |(): &mut (), io: &Io| io.set(PING, (io.time() == at).then_some(1));
        assert_says(machine().against(10.0, || (), system).check(""), "a ping");
        assert_fails(machine().set(PING, instants([(at, 1)])), "a ping");
    }
}

#[test]
fn an_event_at_the_start_of_a_phase_counts_unless_it_led_there() {
    let waiting = |name| phase(name, idle().until(PING.occurs()));
    let run = run(phases([
        phase("one", idle().lasting(0.2)),
        waiting("two"),
        waiting("three"),
        waiting("four"),
    ])
    .set(PING, instants([(0.2, 1), (0.5, 1), (0.8, 1)])));
    assert_eq!(
        run.phases(),
        [(0.0, "one"), (0.2, "two"), (0.3, "three"), (0.5, "four")]
    );
    assert_eq!(run.duration(), 0.8);
}

#[test]
fn an_action_survives_another_transition_at_its_instant() {
    let two = |first: Transition| {
        phases([
            phase("one", idle()).on(first),
            phase("two", idle().lasting(0.1)),
        ])
    };
    let run = run(two(after(0.1).set(A, 9.0))
        .and(two(after(0.1)))
        .set(A, 0.0)
        .set(B, A));
    assert_eq!(course(&run, B), [0.0, 9.0, 0.0]);
}
