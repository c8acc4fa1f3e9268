//! Values over time, and the operators that make one from others.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};
use std::rc::Rc;

use crate::testlet::execute::give_up;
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

/// Like [`expr`], but the signal is undefined wherever `value` gives `None`.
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

    /// NaN fails the case, since neither answer would be true.
    fn above(self, other: impl Into<Signal<T>>) -> Signal<bool>
    where
        T: PartialOrd,
    {
        self.zip(other, |own, other: T| match own.partial_cmp(&other) {
            Some(order) => order.is_gt(),
            None => give_up("a condition compares a value that is NaN".to_owned()),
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
        partial(move |now| streak(now).map(|instants| instants > now.rate().instants(seconds)))
    }

    /// True at the first instant of each stretch in which this is true, within the phase.
    fn rises(self) -> Signal<bool>
    where
        T: Into<bool>,
    {
        let streak = streak(self.map(Into::into));
        partial(move |now| streak(now).map(|instants| instants == 1))
    }
}

impl<T: Copy + 'static> Expression<T> for Signal<T> {}
impl<T: Copy> Expression<T> for Channel<T> {}

/// For how many instants the condition has been true, this one included.
fn streak(condition: Signal<bool>) -> impl Fn(&Now) -> Option<u64> {
    // For each use of a clone: its last instant, and the streaks before that one and with it.
    let uses = RefCell::new(Vec::<(_, u64, u64, u64)>::new());
    move |now| {
        let (value, instant, mut uses) = (condition.at(now), now.instants(), uses.borrow_mut());
        let own @ (run, start, _) = now.standpoint();
        let known = uses.iter().position(|(other, ..)| *other == own);
        let before = match known.map(|at| uses.swap_remove(at)) {
            Some((_, last, before, _)) if last == instant => before,
            Some((_, last, _, streak)) if last + 1 == instant => streak,
            _ => 0,
        };
        let streak = if value == Some(true) { before + 1 } else { 0 };
        uses.retain(|&((other_run, other_start, _), last, ..)| {
            other_run == run && other_start + last + 1 >= start + instant
        });
        uses.push((own, instant, before, streak));
        value.map(|_| streak)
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
