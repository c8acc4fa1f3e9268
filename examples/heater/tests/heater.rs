use heater::{Heater, Mode};
use selftest::testlet::*;

channels! {
    WANTED: f64,
    WATER: f64,
    /// In litres a second, of cold water that replaces hot.
    DRAWN: f64,
    POWER: f64,
    MODE: Mode = [Mode::Heating, Mode::Idle, Mode::Stopped],
}
events! { BUTTON: () }
selftest::testlets!(emergency, regulation);

/// A litre of water in a cold room.
fn boiler(celsius: &mut f64, io: &Io) {
    let lost = (8.0 + 4200.0 * io.try_get(DRAWN).unwrap_or(0.0)) * (*celsius - 20.0);
    *celsius += (io.try_get(POWER).unwrap_or(0.0) - lost) / 4200.0 * io.dt();
    io.set(WATER, *celsius);
}

fn bench(testlet: Testlet) -> Bench {
    let step = |heater: &mut Heater, io: &Io| {
        let is_pressed = io.try_get(BUTTON).is_some();
        io.set(
            POWER,
            heater.step(io.get(WANTED), io.get(WATER), is_pressed),
        );
        io.set(MODE, heater.mode());
    };
    let testlet = testlet.never(
        "a power out of range",
        POWER.below(0.0) | POWER.above(2000.0),
    );
    testlet
        .against(10.0, Heater::default, step)
        .plant(|| 20.0, boiler)
        .read_only()
}

fn emergency() -> Bench {
    let heating = phase("heating", set(WANTED, 80.0))
        .on(when(WATER.above(60.0)).set(BUTTON, ()))
        .on(after(120.0).fail("the water is not at 60 °C after two minutes"));
    let is_off = POWER.is(0.0) & MODE.is(Mode::Stopped);
    let testlet = phases([heating, phase("cooling", idle().lasting(60.0))])
        .holds_for(60.0, "the heater is off", BUTTON.occurs(), is_off)
        .never("scalding", WATER.above(60.1));
    bench(testlet)
}

fn regulation() -> Bench {
    let is_settled = (WATER - WANTED).map(f64::abs).below(0.5).for_at_least(10.0);
    let events = [
        ("tap", set(DRAWN, steps([(0.0, 0.005), (20.0, 0.0)]))),
        ("night", set(WANTED, ramp(50.0, 45.0, 5.0))),
    ];
    let testlet = phases([
        phase("warm_up", set(WANTED, 50.0).until(is_settled)),
        phase("disturbed", variants("event", events).lasting(40.0)),
    ]);
    bench(testlet.never("an overshoot", WATER.above(52.0))).matching([
        compare(WATER).absolute(0.05),
        compare(POWER).absolute(5.0).relative(0.02).time(0.2),
        compare(MODE).time(0.5),
    ])
}
