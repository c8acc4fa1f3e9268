//! Plain values on the wire: little-endian, with a `u32` before anything of variable length.

pub struct Input<'a>(pub &'a [u8]);

#[derive(Default)]
pub struct Output(pub Vec<u8>);

impl Output {
    pub fn byte(&mut self, byte: u8) {
        self.0.push(byte);
    }

    pub fn number(&mut self, number: usize) {
        self.0.extend((number as u32).to_le_bytes());
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len());
        self.0.extend(bytes);
    }
}

/// A type whose values are fed to the probe, rather than compiled into it.
pub trait Data: Sized {
    fn read(input: &mut Input<'_>) -> Self;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Data for $integer {
            fn read(input: &mut Input<'_>) -> Self {
                let (bytes, rest) = input.0.split_first_chunk().expect("requests are whole");
                input.0 = rest;
                Self::from_le_bytes(*bytes)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! converted {
    ($($(<$element:ident>)? for $target:ty, from $source:ty, by $convert:expr;)*) => {$(
        impl$(<$element: Data + 'static>)? Data for $target {
            fn read(input: &mut Input<'_>) -> Self {
                $convert(<$source>::read(input))
            }
        }
    )*};
}

// Borrowed data is leaked, as a literal would be, since results may keep pointing into it.
converted! {
    for bool, from u8, by |byte| byte != 0;
    for f32, from u32, by f32::from_bits;
    for f64, from u64, by f64::from_bits;
    for char, from u32, by |code| char::from_u32(code).expect("it was a char");
    for String, from Vec<u8>, by |bytes| String::from_utf8(bytes).expect("it was text");
    for &'static str, from String, by |text: String| &*text.leak();
    <T> for &'static [T], from Vec<T>, by |items: Vec<T>| &*items.leak();
    <T> for &'static T, from T, by |value| &*Box::leak(Box::new(value));
}

impl<T: Data> Data for Vec<T> {
    /// The vector gets no spare capacity, like one from `vec![…]`.
    fn read(input: &mut Input<'_>) -> Self {
        let items: Box<[T]> = (0..u32::read(input)).map(|_| T::read(input)).collect();
        items.into_vec()
    }
}

impl<T: Data, const N: usize> Data for [T; N] {
    fn read(input: &mut Input<'_>) -> Self {
        std::array::from_fn(|_| T::read(input))
    }
}

impl<T: Data> Data for Option<T> {
    fn read(input: &mut Input<'_>) -> Self {
        bool::read(input).then(|| T::read(input))
    }
}

macro_rules! tuples {
    ($(($($part:ident)*))*) => {$(
        impl<$($part: Data),*> Data for ($($part,)*) {
            fn read(input: &mut Input<'_>) -> Self {
                ($($part::read(input),)*)
            }
        }
    )*};
}

impl Data for () {
    fn read(_: &mut Input<'_>) {}
}

tuples!((A) (A B) (A B C) (A B C D));
