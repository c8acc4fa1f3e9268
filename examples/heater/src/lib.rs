//! Keeps a boiler at its set temperature, and stops for good when the emergency button is pressed.

use pid::Pid;

/// It is stepped ten times a second.
const PERIOD: f64 = 0.1;
/// In watts, watts a kelvin, and watts a kelvin and second.
const MOST_POWER: f64 = 2000.0;
const PROPORTIONAL: f64 = 300.0;
const INTEGRAL: f64 = 8.0;
/// No more than it takes to hold a temperature, so that a long warm-up does not overshoot.
const MOST_INTEGRAL: f64 = 800.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Heating,
    Idle,
    Stopped,
}

pub struct Heater {
    pid: Pid<f64>,
    power: f64,
    is_stopped: bool,
}

impl Default for Heater {
    fn default() -> Heater {
        let mut pid = Pid::new(0.0, MOST_POWER);
        pid.p(PROPORTIONAL, MOST_POWER)
            .i(INTEGRAL * PERIOD, MOST_INTEGRAL);
        Heater {
            pid,
            power: 0.0,
            is_stopped: false,
        }
    }
}

impl Heater {
    /// Returns the power, in watts.
    pub fn step(&mut self, wanted: f64, measured: f64, is_pressed: bool) -> f64 {
        self.is_stopped |= is_pressed;
        let output = self
            .pid
            .setpoint(wanted)
            .next_control_output(measured)
            .output;
        self.power = if self.is_stopped {
            0.0
        } else {
            output.max(0.0)
        };
        self.power
    }

    pub fn mode(&self) -> Mode {
        match self.is_stopped {
            true => Mode::Stopped,
            false if self.power > 0.0 => Mode::Heating,
            false => Mode::Idle,
        }
    }
}
