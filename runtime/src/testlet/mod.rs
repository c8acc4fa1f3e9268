//! Tests over time, for control loops, filters and timers.
//!
//! A [`Testlet`] is a set of named variants, each of which gives signals and a time to stop. A
//! [`Bench`] runs them against a step function, in virtual time, and [`testlets!`](crate::testlets)
//! makes each a case of its own.
//!
//! ```
//! use selftest::testlet::*;
//!
//! channels! { INPUT: f64, OUTPUT: f64 }
//!
//! let jump = |height| set(INPUT, steps([(0.0, 0.0), (1.0, height)])).lasting(5.0);
//! let jumps = vary("jump", [("low", 1.0), ("high", 9.0)], jump)
//!     .never("it overshoots", (OUTPUT - INPUT).above(0.0))
//!     .within(2.0, "it follows", INPUT.above(0.0), (INPUT - OUTPUT).below(0.1));
//! let bench = jumps.against(100.0, f64::default, |level, io| {
//!     *level += 0.05 * (io.get(INPUT) - *level);
//!     io.set(OUTPUT, *level);
//! });
//! assert_eq!(bench.cases()?, ["jump=low", "jump=high"]);
//! bench.check("jump=high")?;
//! # Ok::<(), Failure>(())
//! ```

mod bench;
mod channel;
mod define;
mod execute;
#[doc(hidden)]
pub mod harness;
mod judge;
mod plot;
mod run;
mod sheet;

pub use self::bench::{Bench, Failure};
pub use self::channel::{Channel, Sample};
pub use self::define::Testlet;
pub use self::define::combination::Combination;
pub use self::define::measured::{Measurement, measured};
pub use self::define::phases::{Phase, Transition, after, at_end, phase, phases, when};
pub use self::define::shapes::{gaussian_noise, instants, noise, points, ramp, sine, steps};
pub use self::define::signal::{Expression, Signal, expr, partial};
pub use self::define::tree::{tree, variants, vary};
pub use self::define::{idle, set};
pub use self::execute::view::{Io, Now};
pub use self::judge::tolerance::{Tolerance, compare};
pub use self::run::Run;
#[doc(inline)]
pub use crate::{__channels as channels, __events as events};

/// A name as it stands in cases, file names and CSV: letters, digits, `_` and an inner `-` or `.`.
fn plain(name: &str) -> String {
    let is_kept = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
    let words = name
        .split(|letter| !is_kept(letter))
        .filter(|word| !word.is_empty());
    let joined = Vec::from_iter(words).join("_");
    match joined.strip_prefix('-') {
        Some(rest) => format!("minus_{rest}"),
        None => joined,
    }
}

/// `` `a`, `b` ``
fn listed(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    Vec::from_iter(names.into_iter().map(|name| format!("`{name}`"))).join(", ")
}
