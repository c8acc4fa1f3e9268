use selftest::testlet::*;
use threshold_monitor::Monitor;

channels! { POWER: bool, SIG: f64, RAW: f64, NOISE: f64, READY: bool, WARNING: bool }
selftest::testlets!(direct, phased, noisy);

fn overflows(sig: Channel<f64>) -> Testlet {
    let pulse = |long| set(sig, steps([(0.0, 3.0), (1.0, 7.0), (1.0 + long, 3.0)])).lasting(6.0);
    let high = |seconds| sig.above(5.0).for_at_least(seconds);
    let lengths = [("no", 0.0), ("short", 2.9), ("long", 4.0)];
    vary("overflow", lengths, pulse)
        .never("an early warning", WARNING.rises() & !high(3.0))
        .within(0.1, "a warning", high(3.0), WARNING)
        .within(0.1, "a reset", sig.below(5.0), !WARNING)
}

fn bench(testlet: Testlet) -> Bench {
    testlet.against(100.0, Monitor::default, |monitor, io| {
        monitor.step(io.get(POWER), io.get(SIG));
        io.set(READY, monitor.indicator());
        io.set(WARNING, monitor.warning());
    })
}

fn powered(sig_test: Testlet) -> Bench {
    let init = phase("init", set(POWER, true).set(SIG, 3.0).until(READY));
    let off = |level| set(POWER, false).set(SIG, level).until(!READY);
    let off = vary("shut_down", [("quiet", 0.0), ("at_limit", 5.0)], off);
    let all = phases([init, phase("sig_test", sig_test), phase("shut_down", off)]);
    let is_hasty = READY.rises() & !POWER.for_at_least(5.0);
    bench(all.never("a start-up under 5 s", is_hasty)).limit(21.0)
}

fn direct() -> Bench {
    bench(overflows(SIG).set(POWER, true))
}

fn phased() -> Bench {
    powered(overflows(SIG)).matching([compare(READY), compare(WARNING)])
}

fn noisy() -> Bench {
    let levels = [("no", 0.0), ("low", 0.5), ("normal", 1.5), ("high", 2.5)];
    let noises = vary("noise", levels, |level| set(NOISE, noise(level, 1)));
    powered(noises.and(overflows(RAW)).set(SIG, RAW + NOISE))
}
