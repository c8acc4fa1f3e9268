//! An hour at 1 kHz with ten channels, as a testlet and as a loop written by hand.

use std::f64::consts::TAU;
use std::hint::black_box;
use std::time::Instant;

use selftest::testlet::*;

const HERTZ: f64 = 1000.0;
const HOUR: f64 = 3600.0;
const ROUNDS: usize = 7;

channels! {
    WANTED: f64, HUM: f64, NOISE: f64, SENSED: f64, LOAD: f64, ENABLED: bool,
    SPEED: f64, FILTERED: f64, TORQUE: f64, SATURATED: bool,
}

#[derive(Default)]
struct Controller {
    filtered: f64,
    integral: f64,
}

impl Controller {
    fn step(&mut self, is_enabled: bool, wanted: f64, sensed: f64) -> f64 {
        self.filtered += 0.2 * (sensed - self.filtered);
        let error = if is_enabled {
            wanted - self.filtered
        } else {
            0.0
        };
        self.integral = (self.integral + 0.002 * error).clamp(-50.0, 50.0);
        (2.0 * error + self.integral).clamp(-100.0, 100.0)
    }
}

fn motor(speed: f64, torque: f64, load: f64) -> f64 {
    speed + (torque - load - 0.1 * speed) / HERTZ
}

fn as_testlet(seconds: f64) {
    let signals = set(WANTED, ramp(0.0, 80.0, HOUR))
        .set(HUM, sine(0.3, 50.0))
        .set(NOISE, noise(0.2, 1))
        .set(
            SENSED,
            expr(|now| now.get(SPEED) + now.get(HUM) + now.get(NOISE)),
        )
        .set(LOAD, steps([(0.0, 1.0), (1200.0, 5.0), (2400.0, 2.0)]))
        .set(ENABLED, true)
        .always(
            "it follows",
            expr(|now| (now.get(SPEED) - now.get(WANTED)).abs() < 5.0),
        )
        .never("it saturates", SATURATED);
    let control = |controller: &mut Controller, io: &Io| {
        let torque = controller.step(io.get(ENABLED), io.get(WANTED), io.get(SENSED));
        io.set(TORQUE, torque);
        io.set(FILTERED, controller.filtered);
        io.set(SATURATED, torque.abs() >= 100.0);
    };
    let plant = |speed: &mut f64, io: &Io| {
        *speed = motor(
            *speed,
            io.try_get(TORQUE).unwrap_or(0.0),
            io.try_get(LOAD).unwrap_or(0.0),
        );
        io.set(SPEED, *speed);
    };
    let bench = signals
        .lasting(seconds)
        .against(HERTZ, Controller::default, control);
    bench
        .plant(f64::default, plant)
        .check("")
        .expect("the controller is sound");
}

fn by_hand(seconds: f64) {
    let (mut controller, mut random) = (Controller::default(), fastrand::Rng::with_seed(1));
    let (mut speed, mut torque, mut load) = (0.0, 0.0, 0.0);
    for instant in 0..=(seconds * HERTZ) as i64 {
        let time = instant as f64 / HERTZ;
        speed = motor(speed, torque, load);
        let wanted = 80.0 * time / HOUR;
        let sensed = speed + 0.3 * (TAU * 50.0 * time).sin() + 0.2 * (2.0 * random.f64() - 1.0);
        load = if time < 1200.0 {
            1.0
        } else if time < 2400.0 {
            5.0
        } else {
            2.0
        };
        torque = controller.step(true, wanted, sensed);
        assert!((speed - wanted).abs() < 5.0 && torque.abs() < 100.0);
    }
}

fn seconds_for_an_hour(run: fn(f64)) -> f64 {
    let start = Instant::now();
    run(black_box(HOUR));
    start.elapsed().as_secs_f64()
}

fn peak_after(seconds: f64) -> String {
    as_testlet(seconds);
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.unwrap_or("unknown").trim().to_owned()
}

fn main() {
    let [minute, hour, ten_hours] = [60.0, HOUR, 10.0 * HOUR].map(peak_after);
    println!("Peak memory: {minute} after a minute, {hour} after an hour, {ten_hours} after ten");
    let rounds = (0..ROUNDS).map(|_| [as_testlet, by_hand].map(seconds_for_an_hour));
    let [ours, theirs] = rounds.fold([f64::INFINITY; 2], |best, round| {
        [best[0].min(round[0]), best[1].min(round[1])]
    });
    println!(
        "An hour: {ours:.3} s as a testlet, {theirs:.3} s by hand, {:.1} times as long",
        ours / theirs
    );
}
