//! How close a channel must stay to its reference.

use std::ops::{Range, RangeInclusive};

use crate::testlet::channel::{Channel, Column};
use crate::testlet::execute::view::Rate;
use crate::testlet::plain;

/// What the last digits of a float may differ by between machines, absolutely and relatively.
const ROUNDING: f64 = 1e-9;

/// A value matches if it is within `absolute + relative · |r|` of the range of reference values `r`
/// that lie within `time` of it.
#[derive(Clone, Debug)]
pub struct Tolerance {
    pub(in crate::testlet) column: Column,
    pub(super) time: f64,
    pub(super) absolute: f64,
    pub(super) relative: f64,
    pub(super) phase: Option<String>,
    pub(super) window: RangeInclusive<f64>,
}

/// The channel must match at every instant: a float to nine digits, and any other type exactly.
pub fn compare<T: Copy>(channel: Channel<T>) -> Tolerance {
    let column = channel.column();
    let rounding = if column.kind.is_continuous() {
        ROUNDING
    } else {
        0.0
    };
    Tolerance {
        column,
        time: 0.0,
        absolute: rounding,
        relative: rounding,
        phase: None,
        window: 0.0..=f64::INFINITY,
    }
}

impl Tolerance {
    /// It may come this many seconds early or late.
    pub fn time(self, time: f64) -> Tolerance {
        Tolerance { time, ..self }
    }

    pub fn absolute(self, absolute: f64) -> Tolerance {
        Tolerance { absolute, ..self }
    }

    /// Allows this share of the reference value.
    pub fn relative(self, relative: f64) -> Tolerance {
        Tolerance { relative, ..self }
    }

    /// Compares only in this phase.
    pub fn during(self, phase: &str) -> Tolerance {
        Tolerance {
            phase: Some(plain(phase)),
            ..self
        }
    }

    /// Compares only at these times, counted from the start of each phase.
    pub fn window(self, window: RangeInclusive<f64>) -> Tolerance {
        Tolerance { window, ..self }
    }

    pub(super) fn is_for(&self, phase: &str) -> bool {
        self.phase
            .iter()
            .all(|wanted| phase.split(['/', '+']).any(|name| name == wanted))
    }

    /// The instants that are compared, of one stay in a phase.
    pub(super) fn selected(&self, phase: &str, stretch: &Range<usize>, rate: Rate) -> Range<usize> {
        let length = if self.is_for(phase) {
            stretch.len() as u64
        } else {
            0
        };
        let [first, end] = [
            rate.instants(*self.window.start()),
            rate.instants_within(*self.window.end()).saturating_add(1),
        ]
        .map(|offset| stretch.start + offset.min(length) as usize);
        first..end
    }

    /// `phases` has all that the testlet declares.
    pub(in crate::testlet) fn check(&self, phases: &[String]) -> Result<(), String> {
        let name = &self.column.name;
        if ![self.time, self.absolute, self.relative]
            .iter()
            .all(|part| (0.0..f64::INFINITY).contains(part))
        {
            return Err(format!(
                "each tolerance of `{name}` must be a number, 0 or more"
            ));
        }
        match &self.phase {
            _ if self.window.is_empty() => Err(format!("the window of `{name}` is empty")),
            Some(phase) if !phases.contains(phase) => Err(format!(
                "`{name}` is compared during `{phase}`, and there is no such phase"
            )),
            _ => Ok(()),
        }
    }
}
