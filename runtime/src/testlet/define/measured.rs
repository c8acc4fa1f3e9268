//! Signals from a CSV file.

use std::borrow::Cow;
use std::path::Path;

use super::signal::Expression;
use super::{Testlet, set, shapes};
use crate::testlet::Channel;
use crate::testlet::sheet::Sheet;

/// A CSV file with a column of times, as an instrument or a spreadsheet saves it.
#[derive(Clone)]
pub struct Measurement {
    name: String,
    bytes: Result<Cow<'static, [u8]>, String>,
    time: Option<String>,
}

/// Reads the file. Under `cargo test`, a relative path starts at the package.
pub fn measured(path: impl AsRef<Path>) -> Measurement {
    let bytes = std::fs::read(&path).map(Cow::Owned);
    Measurement {
        name: path.as_ref().display().to_string(),
        bytes: bytes.map_err(|error| format!("it could not be read: {error}")),
        time: None,
    }
}

/// A Unix time has few digits left for its fraction, and what they get wrong is rounded away.
fn from_the_first(times: &[f64]) -> Vec<f64> {
    let steps = 10_f64.powi((-(4.0 * f64::EPSILON * times[0].abs()).log10()).min(12.0) as i32);
    times
        .iter()
        .map(|time| {
            if times[0] == 0.0 {
                *time
            } else {
                ((time - times[0]) * steps).round() / steps
            }
        })
        .collect()
}

impl Measurement {
    /// For `include_bytes!`, which takes the file along into a deployed binary. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Measurement {
        Measurement {
            name: name.to_owned(),
            bytes: Ok(bytes.into()),
            time: None,
        }
    }

    /// Names the column of times. By default it is `time` or `t`, or else the first.
    pub fn timed_by(self, column: &str) -> Measurement {
        Measurement {
            time: Some(column.to_owned()),
            ..self
        }
    }

    /// Plays a column from its first row, and stops at its last.
    ///
    /// A float goes in straight lines from row to row, and any other type in steps.
    pub fn play<T: Copy>(&self, column: &str, channel: Channel<T>) -> Testlet {
        let play = || {
            let (sheet, own) = (
                Sheet::read(self.bytes.as_ref()?, column, self.time.as_deref())?,
                channel.column(),
            );
            let fits =
                |bits| own.kind.is_continuous() || channel.encode(channel.decode(bits)) == bits;
            let (times, values) = (
                from_the_first(&sheet.times()?),
                sheet.values(column, &own, &fits)?,
            );
            let length = times[times.len() - 1];
            let rows = times.into_iter().zip(values);
            let bits = if own.is_event {
                shapes::instants(Vec::from_iter(
                    rows.filter_map(|(time, bits)| Some((time, bits?))),
                ))
            } else if own.kind.is_continuous() {
                shapes::lines(rows.map(|(time, bits)| (time, bits.map(f64::from_bits))))
                    .map(f64::to_bits)
            } else {
                let steps = shapes::steps(rows);
                super::signal::partial(move |now| steps.at(now)?)
            };
            set(channel, bits.map(move |bits| channel.decode(bits)))
                .lasting(length)
                .0
        };
        Testlet(play().map_err(|why: String| format!("`{}`: {why}", self.name)))
    }
}
