//! Warns when a noisy signal has been above a threshold for three seconds.

const THRESHOLD: f64 = 5.0;
/// These three are in steps.
const PATIENCE: u32 = 300;
const START_UP: u32 = 500;
const SHUT_DOWN: u32 = 400;
/// How many samples the filter averages.
const WINDOW: usize = 8;

/// It is stepped a hundred times a second.
#[derive(Default)]
pub struct Monitor {
    /// How long the power switch has disagreed with the indicator.
    switching: u32,
    is_ready: bool,
    samples: [f64; WINDOW],
    too_high_for: u32,
}

impl Monitor {
    pub fn step(&mut self, power: bool, signal: f64) {
        self.switching = if power == self.is_ready {
            0
        } else {
            self.switching + 1
        };
        if self.switching > if power { START_UP } else { SHUT_DOWN } {
            (self.is_ready, self.switching) = (power, 0);
        }
        self.samples.rotate_right(1);
        self.samples[0] = signal;
        let mean = self.samples.iter().sum::<f64>() / WINDOW as f64;
        self.too_high_for = if mean > THRESHOLD {
            self.too_high_for + 1
        } else {
            0
        };
    }

    /// On from the end of the start-up to the end of the shut-down.
    pub fn indicator(&self) -> bool {
        self.is_ready
    }

    pub fn warning(&self) -> bool {
        self.too_high_for > PATIENCE
    }
}
