//! The standard types that hold other values.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::io::Cursor;
use std::num::{Saturating, Wrapping};
use std::ops::{Bound, Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;

use super::{Observe, Observer, Show, observed};
use crate::value::Value;

/// A container of up to four kinds of part. Those that it does not have are `()`.
pub trait Shape {
    type A: ?Sized;
    type B: ?Sized;
    type C: ?Sized;
    type D: ?Sized;

    fn show(&self, observer: &mut Observer, parts: Parts<Self>) -> Value;
}

/// How to observe each kind of part.
pub struct Parts<S: Shape + ?Sized> {
    pub(super) a: Show<S::A>,
    pub(super) b: Show<S::B>,
    pub(super) c: Show<S::C>,
    pub(super) d: Show<S::D>,
}

/// This covers a container behind an alias, whose parts the attributes cannot see.
impl<S: Shape<A: Observe, B: Observe, C: Observe, D: Observe> + ?Sized> Observe for S {
    fn selftest_view(&self, observer: &mut Observer) -> Value {
        self.show(
            observer,
            Parts {
                a: observed,
                b: observed,
                c: observed,
                d: observed,
            },
        )
    }

    fn selftest_is_built_in(&self) -> bool {
        true
    }
}

/// Each entry is `[generics] Type => (parts) |value, observer, parts| view;`.
macro_rules! shapes {
    (@parts $a:ty) => { shapes!(@parts $a, ()); };
    (@parts $a:ty, $b:ty) => { shapes!(@parts $a, $b, ()); };
    (@parts $a:ty, $b:ty, $c:ty) => { shapes!(@parts $a, $b, $c, ()); };
    (@parts $a:ty, $b:ty, $c:ty, $d:ty) => { type A = $a; type B = $b; type C = $c; type D = $d; };
    ($([$($generics:tt)*] $ty:ty => ($($part:ty),+) |$value:ident, $observer:ident, $parts:ident| $view:expr;)*) => {$(
        impl<$($generics)*> Shape for $ty {
            shapes!(@parts $($part),+);

            fn show(&self, $observer: &mut Observer, $parts: Parts<Self>) -> Value {
                let $value = self;
                $view
            }
        }
    )*};
}

shapes! {
    [T: ?Sized] &T => (T) |v, o, p| reference(o, *v, p.a);
    [T: ?Sized] &mut T => (T) |v, o, p| reference(o, &**v, p.a);
    [T: ?Sized] Box<T> => (T) |v, o, p| (p.a)(o, v);
    [T: ?Sized] Rc<T> => (T) |v, o, p| (p.a)(o, v);
    [T: ?Sized] Arc<T> => (T) |v, o, p| (p.a)(o, v);
    [T: ?Sized + ToOwned] Cow<'_, T> => (T) |v, o, p| (p.a)(o, v);
    // SAFETY: `Pin` is transparent, and nothing can be moved out through a shared reference.
    [T] Pin<T> => (T) |v, o, p| (p.a)(o, unsafe { &*(v as *const Self).cast::<T>() });
    [T] Wrapping<T> => (T) |v, o, p| (p.a)(o, &v.0);
    [T] Saturating<T> => (T) |v, o, p| (p.a)(o, &v.0);

    [T] Option<T> => (T) |v, o, p| match v {
        Some(value) => variant("Some", (p.a)(o, value)),
        None => unit("None"),
    };
    [T, E] Result<T, E> => (T, E) |v, o, p| match v {
        Ok(value) => variant("Ok", (p.a)(o, value)),
        Err(error) => variant("Err", (p.b)(o, error)),
    };
    [T] Poll<T> => (T) |v, o, p| match v {
        Poll::Ready(value) => variant("Ready", (p.a)(o, value)),
        Poll::Pending => unit("Pending"),
    };
    [T] Bound<T> => (T) |v, o, p| match v {
        Bound::Included(value) => variant("Included", (p.a)(o, value)),
        Bound::Excluded(value) => variant("Excluded", (p.a)(o, value)),
        Bound::Unbounded => unit("Unbounded"),
    };

    [T] (T,) => (T) |v, o, p| Value::Tuple(vec![(p.a)(o, &v.0)]);
    [T, U] (T, U) => (T, U) |v, o, p| Value::Tuple(vec![(p.a)(o, &v.0), (p.b)(o, &v.1)]);
    [T, U, V] (T, U, V) => (T, U, V) |v, o, p| {
        Value::Tuple(vec![(p.a)(o, &v.0), (p.b)(o, &v.1), (p.c)(o, &v.2)])
    };
    [T, U, V, W] (T, U, V, W) => (T, U, V, W) |v, o, p| {
        Value::Tuple(vec![(p.a)(o, &v.0), (p.b)(o, &v.1), (p.c)(o, &v.2), (p.d)(o, &v.3)])
    };

    [T] [T] => (T) |v, o, p| o.slice(v, p.a);
    [T, const N: usize] [T; N] => (T) |v, o, p| o.slice(v, p.a);
    [T] Vec<T> => (T) |v, o, p| o.slice(v, p.a);
    [T] VecDeque<T> => (T) |v, o, p| Value::Seq(o.each(v.iter(), p.a));
    [T] LinkedList<T> => (T) |v, o, p| Value::Seq(o.each(v.iter(), p.a));
    [T] std::slice::Iter<'_, T> => (T) |v, o, p| Value::Seq(o.each(v.as_slice().iter(), p.a));
    [T] std::vec::IntoIter<T> => (T) |v, o, p| Value::Seq(o.each(v.as_slice().iter(), p.a));
    [T] BTreeSet<T> => (T) |v, o, p| set(o.each(v.iter(), p.a));
    [T, S] HashSet<T, S> => (T) |v, o, p| set(o.each(v.iter(), p.a));
    [K, V] BTreeMap<K, V> => (K, V) |v, o, p| map(o, &mut v.iter(), p.a, p.b);
    [K, V, S] HashMap<K, V, S> => (K, V) |v, o, p| map(o, &mut v.iter(), p.a, p.b);

    [T] Range<T> => (T) |v, o, p| Value::range(Some((p.a)(o, &v.start)), Some((p.a)(o, &v.end)), false);
    [T] RangeInclusive<T> => (T) |v, o, p| Value::range(Some((p.a)(o, v.start())), Some((p.a)(o, v.end())), true);
    [T] RangeFrom<T> => (T) |v, o, p| Value::range(Some((p.a)(o, &v.start)), None, false);
    [T] RangeTo<T> => (T) |v, o, p| Value::range(None, Some((p.a)(o, &v.end)), false);
    [T] RangeToInclusive<T> => (T) |v, o, p| Value::range(None, Some((p.a)(o, &v.end)), true);

    [T] Cursor<T> => (T) |v, o, p| cursor((p.a)(o, v.get_ref()), v.position());
}

// These are not generic, so that they are compiled once and not in every annotated crate.

fn variant(name: &str, field: Value) -> Value {
    Value::Record {
        name: name.to_owned(),
        fields: vec![("0".to_owned(), field)],
    }
}

fn unit(name: &str) -> Value {
    Value::variant(name, [])
}

fn cursor(inner: Value, position: u64) -> Value {
    Value::record(
        "Cursor",
        [("inner", inner), ("pos", Value::Int(position.into()))],
    )
}

fn set(members: Vec<Value>) -> Value {
    Value::Set(members).sorted()
}

fn map_of(pairs: Vec<Value>) -> Value {
    let entries = pairs.into_iter().map(|pair| match pair {
        Value::Map(mut one) => one.remove(0),
        _ => (Value::Capped, Value::Capped),
    });
    Value::Map(entries.collect()).sorted()
}

fn map<'m, K: 'm, V: 'm>(
    observer: &mut Observer,
    entries: &mut dyn Iterator<Item = (&'m K, &'m V)>,
    show_key: Show<K>,
    show_value: Show<V>,
) -> Value {
    map_of(observer.items(&mut |observer| {
        let (key, value) = entries.next()?;
        Some(Value::Map(vec![(
            show_key(observer, key),
            show_value(observer, value),
        )]))
    }))
}

fn reference<T: ?Sized>(observer: &mut Observer, target: &T, show: Show<T>) -> Value {
    let value = show(observer, target);
    observer.reference(target as *const T as *const u8, value)
}
