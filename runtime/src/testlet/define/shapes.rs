//! The usual signals. Times are in seconds, from the start of the phase.

use std::cell::Cell;
use std::f64::consts::TAU;

use super::signal::{Signal, expr, partial};
use crate::mix::mix;
use crate::testlet::Now;
use crate::testlet::execute::give_up;

/// `value` gets the points, and how many of them have been reached.
fn along<T: 'static, U>(
    shape: &'static str,
    points: impl IntoIterator<Item = (f64, T)>,
    value: impl Fn(&Now, &[(f64, T)], usize) -> Option<U> + 'static,
) -> Signal<U> {
    let (points, reached) = (Vec::from_iter(points), Cell::new(0));
    let is_sound =
        points.is_sorted_by_key(|point| point.0) && points.iter().all(|point| point.0.is_finite());
    partial(move |now| {
        if !is_sound {
            give_up(format!(
                "`{shape}` takes its points in the order of their times"
            ));
        }
        let is_right = |count: usize| {
            points[..count]
                .last()
                .is_none_or(|last| now.has_reached(last.0))
                && points
                    .get(count)
                    .is_none_or(|next| !now.has_reached(next.0))
        };
        if !is_right(reached.get()) {
            reached.set(points.partition_point(|point| now.has_reached(point.0)));
        }
        value(now, &points, reached.get())
    })
}

/// Jumps to each value at its time. Before the first it is undefined.
pub fn steps<T: Copy + 'static>(points: impl IntoIterator<Item = (f64, T)>) -> Signal<T> {
    along("steps", points, |_, points, reached| {
        Some(points[reached.checked_sub(1)?].1)
    })
}

/// Defined only at the first instant on or after each time, as an event is.
pub fn instants<T: Copy + 'static>(points: impl IntoIterator<Item = (f64, T)>) -> Signal<T> {
    along("instants", points, |now, points, reached| {
        let (time, value) = points[reached.checked_sub(1)?];
        if reached > 1 && now.is_first_at(points[reached - 2].0) {
            give_up(format!(
                "two of the `instants` fall on the one at {time} s; raise the rate"
            ));
        }
        now.is_first_at(time).then_some(value)
    })
}

/// Straight lines from point to point. It is level before the first and after the last.
pub fn points(points: impl IntoIterator<Item = (f64, f64)>) -> Signal<f64> {
    lines(points.into_iter().map(|(time, value)| (time, Some(value))))
}

/// It is undefined from a point that has no value up to the next that has.
pub(super) fn lines(points: impl IntoIterator<Item = (f64, Option<f64>)>) -> Signal<f64> {
    along("points", points, |now, points, reached| {
        let (start, from) = *points.get(reached.saturating_sub(1))?;
        match points.get(reached) {
            Some(&(end, Some(to))) if reached > 0 && now.time() > start => {
                from.map(|from| from + (to - from) * (now.time() - start) / (end - start))
            }
            _ => from,
        }
    })
}

/// Goes from one value to the other in so many seconds, and then stays level.
pub fn ramp(from: f64, to: f64, seconds: f64) -> Signal<f64> {
    expr(move |now| match now.has_reached(seconds) {
        true => to,
        false => from + (to - from) * now.time() / seconds,
    })
}

/// It starts at 0, rising.
pub fn sine(amplitude: f64, hertz: f64) -> Signal<f64> {
    expr(move |now| amplitude * (TAU * hertz * now.time()).sin())
}

/// From 0 to just under 1. It depends on nothing but its arguments, so every run has the same.
#[inline]
fn uniform(seed: u64, draw: u64) -> f64 {
    (mix(seed.wrapping_add(draw.wrapping_mul(0x9e37_79b9_7f4a_7c15))) >> 11) as f64
        / (1_u64 << 53) as f64
}

/// A new value at each instant, evenly spread within `amplitude` of 0.
pub fn noise(amplitude: f64, seed: u64) -> Signal<f64> {
    let seed = mix(!seed);
    expr(move |now| amplitude * (2.0 * uniform(seed, now.instants()) - 1.0))
}

/// Like [`noise`], with a normal distribution.
pub fn gaussian_noise(deviation: f64, seed: u64) -> Signal<f64> {
    let seed = mix(!seed);
    expr(move |now| {
        let [radius, angle] = [0, 1].map(|which| uniform(seed, 2 * now.instants() + which));
        deviation * (-2.0 * (1.0 - radius).ln()).sqrt() * (TAU * angle).cos()
    })
}
