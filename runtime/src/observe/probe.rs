//! Asks which traits a type has, without requiring any.
//!
//! Each method exists on [`Probe`] only if the type has the trait. Otherwise method resolution goes
//! on to [`Lacking`]. The names are prefixed because a user's blanket trait would be found first.

use std::fmt::{Debug, Display};
use std::ops::Deref;

use serde::Serialize;

use super::serialize::ToValue;
use super::shapes::{Parts, Shape};
use super::{Observe, Observer, Show, Subject, iterators};
use crate::value::Value;

pub struct Probe<'v, T: ?Sized>(pub &'v T);

impl<T: ?Sized> Probe<'_, T> {
    pub fn selftest_subject(&self) -> Subject {
        Subject::of(self.0)
    }
}

impl<T: Observe + ?Sized> Probe<'_, T> {
    pub fn selftest_observe(&self) -> Option<&dyn Observe> {
        Some(self)
    }
}

impl<T: Debug + ?Sized> Probe<'_, T> {
    pub fn selftest_debug(&self) -> Option<&dyn Debug> {
        Some(&self.0)
    }
}

impl<T: Serialize + ?Sized> Probe<'_, T> {
    pub fn selftest_serialize(&self) -> Option<&dyn ToValue> {
        Some(&self.0)
    }
}

impl<T: Display + ?Sized> Probe<'_, T> {
    pub fn selftest_display(&self) -> Option<&dyn Display> {
        Some(&self.0)
    }
}

impl<T: Shape + ?Sized> Probe<'_, T> {
    pub fn selftest_parts(
        &self,
        observer: &mut Observer,
        a: Show<T::A>,
        b: Show<T::B>,
        c: Show<T::C>,
        d: Show<T::D>,
    ) -> Option<Value> {
        Some(observer.node(&mut |observer| self.0.show(observer, Parts { a, b, c, d })))
    }
}

impl<T: Deref> Probe<'_, T> {
    /// Only for axum's types, since another's `Deref` may do anything.
    pub fn selftest_extracted(
        &self,
        observer: &mut Observer,
        show: Show<T::Target>,
    ) -> Option<Value> {
        let path = std::any::type_name::<T>()
            .strip_prefix("axum::")?
            .split('<')
            .next()?;
        let name = path.rsplit("::").next()?;
        Some(observer.node(&mut |observer| Value::variant(name, [show(observer, self.0)])))
    }
}

impl<T: IntoIterator> Probe<'_, T> {
    pub fn selftest_items(&self, observer: &mut Observer, item: Show<T::Item>) -> Option<Value> {
        iterators::remaining(observer, self.0, item)
    }
}

/// Lets an unsized type be passed as `&dyn Observe`.
impl<T: Observe + ?Sized> Observe for Probe<'_, T> {
    fn selftest_view(&self, observer: &mut Observer) -> Value {
        self.0.selftest_view(observer)
    }

    fn selftest_is_built_in(&self) -> bool {
        self.0.selftest_is_built_in()
    }
}

impl<T: ?Sized> Deref for Probe<'_, T> {
    type Target = Lacking;

    fn deref(&self) -> &Lacking {
        &Lacking
    }
}

/// The answers for a type that lacks the trait.
pub struct Lacking;

impl Lacking {
    pub fn selftest_observe(&self) -> Option<&dyn Observe> {
        None
    }

    pub fn selftest_debug(&self) -> Option<&dyn Debug> {
        None
    }

    pub fn selftest_serialize(&self) -> Option<&dyn ToValue> {
        None
    }

    pub fn selftest_display(&self) -> Option<&dyn Display> {
        None
    }

    pub fn selftest_parts(
        &self,
        _: &mut Observer,
        _: Show<()>,
        _: Show<()>,
        _: Show<()>,
        _: Show<()>,
    ) -> Option<Value> {
        None
    }

    pub fn selftest_extracted(&self, _: &mut Observer, _: Show<()>) -> Option<Value> {
        None
    }

    pub fn selftest_items(&self, _: &mut Observer, _: Show<()>) -> Option<Value> {
        None
    }
}
