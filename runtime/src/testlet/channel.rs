//! Typed channels, and their values with the type taken away.

use std::any::Any;
use std::fmt::Debug;

use super::plain;

/// Declares a constant for each channel. `MODE: Mode = [Mode::Off, Mode::On]` lists an enum's values.
#[macro_export]
#[doc(hidden)]
macro_rules! __channels {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident: $type:ty $(= $values:expr)?),* $(,)?) => {
        $($(#[$attribute])* $visibility const $name: $crate::testlet::Channel<$type> = $crate::__channel!($name $(, $values)?);)*
    };
}

/// As [`channels!`](crate::testlet::channels), for values that exist only at the instant of being set.
#[macro_export]
#[doc(hidden)]
macro_rules! __events {
    ($($(#[$attribute:meta])* $visibility:vis $name:ident: $type:ty $(= $values:expr)?),* $(,)?) => {
        $($(#[$attribute])* $visibility const $name: $crate::testlet::Channel<$type> = $crate::__channel!($name $(, $values)?).event();)*
    };
}

#[macro_export]
#[doc(hidden)]
macro_rules! __channel {
    ($name:ident) => {
        $crate::testlet::Channel::new(::core::stringify!($name))
    };
    ($name:ident, $values:expr) => {
        $crate::testlet::Channel::one_of(::core::stringify!($name), &$values)
    };
}

/// What a value's 64 bits mean.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Double,
    /// Widened to a double.
    Single,
    Signed,
    Unsigned,
    /// A position among the labels.
    Label,
}

/// A number, `bool` or `()`. For any other type there is [`Channel::one_of`].
pub trait Sample: Copy + 'static {
    #[doc(hidden)]
    const KIND: Kind;
    #[doc(hidden)]
    const LABELS: &'static [&'static str] = &[];
    #[doc(hidden)]
    fn encode(self) -> u64;
    #[doc(hidden)]
    fn decode(bits: u64) -> Self;
}

macro_rules! samples {
    ($($($type:ty)+: $kind:ident $labels:expr, $encode:expr, $decode:expr;)*) => {$($(
        impl Sample for $type {
            const KIND: Kind = Kind::$kind;
            const LABELS: &'static [&'static str] = &$labels;
            #[inline]
            fn encode(self) -> u64 {
                $encode(self)
            }
            #[inline]
            fn decode(bits: u64) -> Self {
                $decode(bits)
            }
        }
    )+)*};
}

samples! {
    f64: Double [], f64::to_bits, f64::from_bits;
    f32: Single [], |value| f64::from(value).to_bits(), |bits| f64::from_bits(bits) as f32;
    i8 i16 i32 i64 isize: Signed [], |value| value as u64, |bits| bits as Self;
    u8 u16 u32 usize: Unsigned [], |value| value as u64, |bits| bits as Self;
    u64: Unsigned [], u64::from, u64::from;
    bool: Label ["false", "true"], u64::from, |bits| bits != 0;
    (): Label ["1"], |()| 0, |_| ();
}

/// A value over time. It is undefined until something sets it, and then keeps its value.
#[derive(Clone, Copy)]
pub struct Channel<T: 'static> {
    name: &'static str,
    /// A hash of the name and the type. It is never 0.
    pub(super) key: u64,
    pub(super) kind: Kind,
    pub(super) is_event: bool,
    values: &'static [T],
    encode: fn(&[T], T) -> Option<u64>,
    decode: fn(&[T], u64) -> T,
    labels: fn(&[T]) -> Vec<String>,
}

const fn hash(name: &str, kind: Kind, size: usize) -> u64 {
    let (mut hash, mut at) = ((size as u64) << 8 | kind as u64, 0);
    while at < name.len() {
        hash = crate::mix::mix(hash ^ (name.as_bytes()[at].to_ascii_lowercase() as u64) << 32);
        at += 1;
    }
    hash | 1 << 63
}

impl<T: Sample> Channel<T> {
    pub const fn new(name: &'static str) -> Channel<T> {
        Channel {
            name,
            key: hash(name, T::KIND, size_of::<T>()),
            kind: T::KIND,
            is_event: false,
            values: &[],
            encode: |_, value| Some(value.encode()),
            decode: |_, bits| T::decode(bits),
            labels: |_| T::LABELS.iter().map(|&label| label.to_owned()).collect(),
        }
    }
}

impl<T: Copy + PartialEq + Debug> Channel<T> {
    /// For a type with few values, such as an enum. They are stored by their `Debug` text.
    pub const fn one_of(name: &'static str, values: &'static [T]) -> Channel<T> {
        Channel {
            name,
            key: hash(name, Kind::Label, values.len() << 8),
            kind: Kind::Label,
            is_event: false,
            values,
            encode: |values, value| {
                values
                    .iter()
                    .position(|one| *one == value)
                    .map(|at| at as u64)
            },
            decode: |values, bits| values[bits as usize],
            labels: |values| {
                values
                    .iter()
                    .map(|value| plain(&format!("{value:?}")))
                    .collect()
            },
        }
    }
}

impl<T: Copy> Channel<T> {
    /// Its values exist only at the instant at which they are set.
    pub const fn event(mut self) -> Channel<T> {
        self.is_event = true;
        self
    }

    #[inline(always)]
    pub(super) fn encode(self, value: T) -> u64 {
        // The compiler settles this, also where it does not know the channel.
        if let (Some(number), Kind::Double) =
            ((&value as &dyn Any).downcast_ref::<f64>(), self.kind)
        {
            return number.to_bits();
        }
        match (self.encode)(self.values, value) {
            Some(bits) => bits,
            None => unlisted(self.name),
        }
    }

    #[inline(always)]
    pub(super) fn decode(self, bits: u64) -> T {
        (self.decode)(self.values, bits)
    }

    pub(super) fn column(self) -> Column {
        self.apart(|column| column())
    }

    /// Hands over a way to make the column. The fields go one by one, since as a whole they would be
    /// copied at each step, whether this is reached or not.
    #[inline(always)]
    pub(super) fn apart<R>(self, then: impl FnOnce(&dyn Fn() -> Column) -> R) -> R {
        #[cold]
        #[inline(never)]
        fn out_of_line<T, R>(
            name: &str,
            key: u64,
            (kind, is_event): (Kind, bool),
            values: &[T],
            labels: fn(&[T]) -> Vec<String>,
            then: impl FnOnce(&dyn Fn() -> Column) -> R,
        ) -> R {
            then(&|| Column {
                name: plain(name).to_lowercase(),
                key,
                kind,
                is_event,
                labels: labels(values),
            })
        }
        out_of_line(
            self.name,
            self.key,
            (self.kind, self.is_event),
            self.values,
            self.labels,
            then,
        )
    }
}

#[cold]
fn unlisted(name: &str) -> ! {
    super::execute::give_up(format!(
        "`{name}` was given a value that its declaration does not list; add it there"
    ))
}

/// A channel of any type.
#[derive(Clone, Debug)]
pub(super) struct Column {
    pub name: String,
    pub key: u64,
    pub kind: Kind,
    pub is_event: bool,
    pub labels: Vec<String>,
}

impl Kind {
    #[inline(always)]
    pub(super) fn number(self, bits: u64) -> f64 {
        match self {
            Kind::Double | Kind::Single => f64::from_bits(bits),
            Kind::Signed => bits as i64 as f64,
            Kind::Unsigned | Kind::Label => bits as f64,
        }
    }

    pub(super) fn is_continuous(self) -> bool {
        matches!(self, Kind::Double | Kind::Single)
    }
}

impl Column {
    /// It reads back as the same bits.
    pub fn text(&self, bits: u64) -> String {
        match self.kind {
            Kind::Double => format!("{:?}", f64::from_bits(bits)),
            Kind::Single => format!("{:?}", f64::from_bits(bits) as f32),
            Kind::Signed => (bits as i64).to_string(),
            Kind::Unsigned => bits.to_string(),
            Kind::Label => self.labels[bits as usize].clone(),
        }
    }

    /// `speed = 3.5`, or nothing for an event that does not occur.
    pub fn statement(&self, value: Option<u64>) -> Option<String> {
        (value.is_some() || !self.is_event)
            .then(|| format!("{} = {}", self.name, self.shown(value)))
    }

    /// The value as a message shows it.
    pub fn shown(&self, value: Option<u64>) -> String {
        match value {
            None => "undefined".to_owned(),
            Some(bits) if self.kind.is_continuous() => rounded(f64::from_bits(bits)),
            Some(bits) => self.text(bits),
        }
    }
}

/// Writes the number to seven digits.
pub(super) fn rounded(number: f64) -> String {
    let short: f64 = format!("{number:.6e}").parse().unwrap_or(number);
    format!("{short:?}").trim_end_matches(".0").to_owned()
}
