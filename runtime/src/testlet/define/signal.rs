//! Values over time, and the operators that make one from others.

use std::cell::Cell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};
use std::rc::Rc;

use crate::testlet::{Channel, Now};

type Course<T> = dyn Fn(&Now) -> Option<T>;

/// A value at each instant, or none. A constant and a [`Channel`] convert into one.
///
/// It sees only [`Now`], which has no way to name a later time.
#[derive(Clone)]
pub struct Signal<T>(Rc<Course<T>>);

/// A signal from the present and the past. It may be asked more than once at one instant.
pub fn expr<T>(value: impl Fn(&Now) -> T + 'static) -> Signal<T> {
    partial(move |now| Some(value(now)))
}

/// The same, but undefined wherever it gives `None`.
pub fn partial<T>(value: impl Fn(&Now) -> Option<T> + 'static) -> Signal<T> {
    Signal(Rc::new(value))
}

impl<T> Signal<T> {
    #[inline]
    pub(in crate::testlet) fn at(&self, now: &Now) -> Option<T> {
        (self.0)(now)
    }
}

impl<T: Copy + 'static> From<T> for Signal<T> {
    fn from(constant: T) -> Signal<T> {
        expr(move |_| constant)
    }
}

impl<T: Copy> From<Channel<T>> for Signal<T> {
    fn from(channel: Channel<T>) -> Signal<T> {
        partial(move |now| now.need(channel))
    }
}

/// What channels and signals can do. The result is undefined wherever an operand is.
pub trait Expression<T: Copy + 'static>: Into<Signal<T>> {
    fn map<U>(self, convert: impl Fn(T) -> U + 'static) -> Signal<U> {
        let own = self.into();
        partial(move |now| own.at(now).map(&convert))
    }

    /// Both are always evaluated, since either may be counting time.
    fn zip<U: 'static, V>(
        self,
        other: impl Into<Signal<U>>,
        join: impl Fn(T, U) -> V + 'static,
    ) -> Signal<V> {
        let (own, other) = (self.into(), other.into());
        partial(move |now| {
            own.at(now)
                .zip(other.at(now))
                .map(|(one, other)| join(one, other))
        })
    }

    fn is(self, other: impl Into<Signal<T>>) -> Signal<bool>
    where
        T: PartialEq,
    {
        self.zip(other, |own, other: T| own == other)
    }

    /// It is undefined if either is NaN, so that no watchdog takes that for an answer.
    fn above(self, other: impl Into<Signal<T>>) -> Signal<bool>
    where
        T: PartialOrd,
    {
        let (own, other) = (self.into(), other.into());
        partial(move |now| {
            own.at(now)
                .zip(other.at(now))
                .and_then(|(own, other)| Some(own.partial_cmp(&other)?.is_gt()))
        })
    }

    fn below(self, other: impl Into<Signal<T>>) -> Signal<bool>
    where
        T: PartialOrd,
    {
        other.into().above(self)
    }

    /// Where this is undefined, the other.
    fn or(self, other: impl Into<Signal<T>>) -> Signal<T> {
        let (own, other) = (self.into(), other.into());
        partial(move |now| own.at(now).or(other.at(now)))
    }

    /// True at the instants of an event, or wherever any other signal is defined.
    fn occurs(self) -> Signal<bool> {
        self.map(|_| true).or(false)
    }

    /// True once this has been true for that long without a break, within the phase.
    fn for_at_least(self, seconds: f64) -> Signal<bool>
    where
        T: Into<bool>,
    {
        let streak = streak(self.map(Into::into));
        expr(move |now| {
            streak(now).is_some_and(|instants| instants >= now.rate().instants(seconds))
        })
    }

    /// True at the first instant of each stretch in which this is true.
    fn rises(self) -> Signal<bool>
    where
        T: Into<bool>,
    {
        let streak = streak(self.map(Into::into));
        expr(move |now| streak(now) == Some(0))
    }
}

impl<T: Copy + 'static> Expression<T> for Signal<T> {}
impl<T: Copy> Expression<T> for Channel<T> {}

/// For how many instants before this one the condition has been true, if it is true now.
fn streak(condition: Signal<bool>) -> impl Fn(&Now) -> Option<u64> {
    // The run, and the first and the last instant.
    let known: Cell<Option<(u64, u64, u64)>> = Cell::new(None);
    move |now| {
        let (run, instant) = now.moment();
        if condition.at(now) != Some(true) {
            // An earlier look at this same instant may have seen something else.
            known.set(
                known
                    .get()
                    .map(|(run, first, last)| (run, first, last.min(instant.saturating_sub(1))))
                    .filter(|known| known.1 < instant),
            );
            return None;
        }
        let unbroken = known
            .get()
            .filter(|known| known.0 == run && known.2 + 1 >= instant);
        let first = unbroken.map_or(instant, |known| known.1);
        known.set(Some((run, first, instant)));
        Some(instant - first)
    }
}

macro_rules! operators {
    ($($own:ident)*) => {$(
        operators!($own: Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor);

        impl<T: Copy + Neg<Output = T> + 'static> Neg for $own<T> {
            type Output = Signal<T>;

            fn neg(self) -> Signal<T> {
                self.map(T::neg)
            }
        }

        impl<T: Copy + Not<Output = T> + 'static> Not for $own<T> {
            type Output = Signal<T>;

            fn not(self) -> Signal<T> {
                self.map(T::not)
            }
        }
    )*};
    ($own:ident: $($operator:ident $method:ident),*) => {$(
        impl<T: Copy + $operator<Output = T> + 'static, Other: Into<Signal<T>>> $operator<Other> for $own<T> {
            type Output = Signal<T>;

            fn $method(self, other: Other) -> Signal<T> {
                self.zip(other, T::$method)
            }
        }
    )*};
}

operators!(Signal Channel);
