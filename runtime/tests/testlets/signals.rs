use std::time::Duration;

use crate::*;

fn of(signal: Signal<f64>, seconds: f64) -> Vec<f64> {
    course(&run(set(A, signal).lasting(seconds)), A)
}

#[test]
fn each_shape_has_its_values() {
    assert_eq!(of(2.0.into(), 0.2), [2.0; 3]);
    assert_eq!(
        of(steps([(0.1, 1.0), (0.1 + 0.2, 5.0)]), 0.4),
        [1.0, 1.0, 5.0, 5.0]
    );
    assert_eq!(of(ramp(0.0, 4.0, 0.2), 0.3), [0.0, 2.0, 4.0, 4.0]);
    assert_eq!(
        of(points([(0.1, 1.0), (0.1, 3.0), (0.2, 2.0)]), 0.2),
        [1.0, 3.0, 2.0]
    );
    let wave = of(sine(2.0, 2.5), 0.3);
    assert_eq!(
        Vec::from_iter(wave.iter().map(|value| value.round())),
        [0.0, 2.0, 0.0, -2.0]
    );
    let pings = run(set(PING, instants([(0.05, 1), (0.3, 2)])).lasting(1.0));
    assert_eq!(pings.values(PING), [(0.1, 1), (0.3, 2)]);
    assert_fails(
        set(A, steps([(1.0, 0.0), (0.0, 1.0)])).lasting(1.0),
        "in the order of their times",
    );
    assert_fails(
        set(PING, instants([(0.01, 1), (0.02, 2)])).lasting(1.0),
        "raise the rate",
    );
}

#[test]
fn noise_depends_on_its_seed_alone_and_has_its_spread() {
    assert_eq!(of(noise(1.0, 7), 5.0), of(noise(1.0, 7), 5.0));
    assert_ne!(of(noise(1.0, 7), 5.0), of(noise(1.0, 8), 5.0));
    for (signal, variance) in [(noise(3.0, 0), 3.0), (gaussian_noise(3.0, 0), 9.0)] {
        let values = of(signal, 2000.0);
        let mean =
            |power| values.iter().map(|value| value.powi(power)).sum::<f64>() / values.len() as f64;
        assert!(mean(1).abs() < 0.1 && (mean(2) / variance - 1.0).abs() < 0.05);
    }
}

#[test]
fn time_does_not_drift() {
    let late = set(PING, instants([(9_999.9, 1)])).lasting(10_000.0);
    let run = run(late);
    assert_eq!(
        (run.values(PING), run.duration()),
        (vec![(9_999.9, 1)], 10_000.0)
    );
}

#[test]
fn an_expression_sees_the_present_in_any_order_and_the_past() {
    let delayed = partial(|now| now.ago(B, Duration::from_millis(200)));
    let run = run(set(A, B * 2.0 + 1.0)
        .set(B, ramp(0.0, 4.0, 0.4))
        .set(C, delayed)
        .remembering(B, 0.2)
        .lasting(0.2)
        .and(idle().lasting(9.0)));
    assert_eq!(course(&run, A), [1.0, 3.0, 5.0]);
    assert_eq!(run.values(C), [(0.2, 0.0)]);
    let count = expr(|now| now.previous(A).unwrap_or(0.0) + 1.0);
    assert_eq!(
        course(
            &crate::run(set(A, count.clone()).remembering(A, 0.0).lasting(0.2)),
            A
        ),
        [1.0, 2.0, 3.0]
    );
    assert_fails(set(A, count).lasting(1.0), ".remembering(A, SECONDS)");
}

#[test]
fn the_testlet_sees_the_plant_at_once_and_the_system_an_instant_later() {
    let testlet = set(A, C).set(B, ECHO).lasting(0.2);
    let plant = |level: &mut f64, io: &Io| {
        *level += 1.0 + io.try_get(ECHO).unwrap_or(0.0);
        io.set(C, *level);
    };
    let run = bench(testlet).plant(|| 0.0, plant).run("").unwrap();
    assert_eq!(course(&run, A), [1.0, 3.0, 7.0]);
    assert_eq!(run.values(B), [(0.1, 1.0), (0.2, 3.0)]);
}

#[test]
fn an_event_of_the_system_reaches_the_testlet_once() {
    let system = |(): &mut (), io: &Io| {
        if io.time() == 0.1 {
            io.set(PING, 7);
        }
    };
    let run = set(FLAG, PING.occurs())
        .lasting(0.3)
        .against(10.0, || (), system)
        .run("")
        .unwrap();
    assert_eq!(run.values(PING), [(0.1, 7)]);
    assert_eq!(course(&run, FLAG), [false, false, true, false]);
}

#[test]
fn every_type_keeps_its_exact_value_also_in_csv() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Gear {
        Park,
        Drive(u8),
    }
    channels! { BIG: u64, LOW: i8, SINGLE: f32, GEAR: Gear = [Gear::Park, Gear::Drive(1)] }
    let all = set(BIG, u64::MAX - 1)
        .set(LOW, -3)
        .set(SINGLE, 0.1)
        .set(GEAR, Gear::Drive(1));
    let run = run(phases([phase("=one, two", all.lasting(0.1))]));
    assert_eq!(
        (course(&run, BIG)[0], course(&run, GEAR)[0]),
        (u64::MAX - 1, Gear::Drive(1))
    );
    let row = "one_two,18446744073709551614,-3,0.1,Drive_1,,";
    assert_eq!(
        run.csv(),
        format!("time [s],test phase,big,low,single,gear,a,echo\n0,{row}\n0.1,{row}\n")
    );
    assert_fails(set(GEAR, Gear::Drive(2)).lasting(1.0), "does not list");
}

#[test]
fn each_mistake_is_named() {
    let second = |testlet: Testlet| testlet.lasting(1.0);
    assert_fails(
        second(set(A, B + 1.0).set(B, C).set(C, A)),
        "a cycle: `a` depends on its own present value, while these wait for it: `b`, `c`",
    );
    assert_fails(
        second(set(A, expr(|now| now.get(B)))),
        "the channel `b` is undefined",
    );
    assert_fails(second(set(A, B)), "`b` is read, and nothing ever sets it");
    assert_fails(
        second(set(A, 1.0).set(A, 2.0)),
        "two testlets define `a` at once",
    );
    assert_fails(
        second(set(ECHO, 1.0)),
        "both the testlet and the system set `echo`",
    );
    assert_fails(
        second(set(A, 1.0).set(Channel::new("a"), true)),
        "two channels of different types are called `a`",
    );
    assert_fails(
        set(A, 1.0),
        "the test never stops; give its testlet `.lasting",
    );
    assert_fails(
        idle().lasting(f64::NAN),
        "`lasting` takes 0 seconds or more",
    );
    assert_says(
        second(idle()).against(0.0, || (), |(), _| {}).check(""),
        "the rate must be",
    );
    let waiting = bench(phases([
        phase("first", second(idle())),
        phase("second", idle().until(FLAG)),
    ]));
    assert_says(
        waiting.limit(5.0).check(""),
        "never stops: it has been here since 1 s, and reads `flag`, which nothing sets",
    );
    assert_fails(set(FLAG, false).until(FLAG), "at 100000 s");
}

#[test]
fn a_panic_of_the_system_gets_its_time() {
    let bench =
        idle()
            .lasting(1.0)
            .against(10.0, || (), |(), io| assert!(io.time() < 0.25, "worn out"));
    assert_says(bench.check(""), "it panicked: worn out\n  at 0.3 s");
}
