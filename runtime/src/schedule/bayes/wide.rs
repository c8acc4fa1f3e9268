//! A weight that cannot underflow, however many verdicts are multiplied into it.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign};

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

const UP: f64 = power_of_two(512);
const DOWN: f64 = power_of_two(-512);
const LARGEST: f64 = power_of_two(256);
const SMALLEST: f64 = power_of_two(-256);

/// `digits · 2^(512 · scale)`, never negative. Unlike a logarithm, it adds at the price of a float.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    digits: f64,
    scale: i32,
}

impl Wide {
    pub const ZERO: Wide = Wide {
        digits: 0.0,
        scale: i32::MIN / 4,
    };
    pub const ONE: Wide = Wide {
        digits: 1.0,
        scale: 0,
    };

    #[inline]
    fn new(digits: f64, scale: i32) -> Wide {
        if (SMALLEST..LARGEST).contains(&digits) {
            Wide { digits, scale }
        } else {
            Wide::rescaled(digits, scale)
        }
    }

    #[cold]
    #[inline(never)]
    fn rescaled(mut digits: f64, mut scale: i32) -> Wide {
        while digits < SMALLEST {
            if digits <= 0.0 {
                return Wide::ZERO;
            }
            (digits, scale) = (digits * UP, scale - 1);
        }
        if digits >= LARGEST {
            (digits, scale) = (digits * DOWN, scale + 1);
        }
        Wide { digits, scale }
    }

    /// Gives `self / total`.
    pub fn of(self, total: Wide) -> f64 {
        let share = self / total;
        match share.scale {
            0 => share.digits,
            ..-2 => 0.0,
            scale => share.digits * UP.powi(scale),
        }
    }

    pub fn log2(self) -> f64 {
        self.digits.log2() + 512.0 * f64::from(self.scale)
    }
}

impl From<f64> for Wide {
    #[inline]
    fn from(number: f64) -> Wide {
        Wide::new(number, 0)
    }
}

impl Mul for Wide {
    type Output = Wide;

    #[inline]
    fn mul(self, other: Wide) -> Wide {
        Wide::new(self.digits * other.digits, self.scale + other.scale)
    }
}

impl Div for Wide {
    type Output = Wide;

    #[inline]
    fn div(self, other: Wide) -> Wide {
        Wide::new(self.digits / other.digits, self.scale - other.scale)
    }
}

impl Add for Wide {
    type Output = Wide;

    #[inline]
    fn add(self, other: Wide) -> Wide {
        match self.scale - other.scale {
            0 => Wide::new(self.digits + other.digits, self.scale),
            1 => Wide::new(self.digits + other.digits * DOWN, self.scale),
            -1 => Wide::new(self.digits * DOWN + other.digits, other.scale),
            2.. => self,
            _ => other,
        }
    }
}

impl AddAssign for Wide {
    #[inline]
    fn add_assign(&mut self, other: Wide) {
        *self = *self + other;
    }
}

impl MulAssign for Wide {
    #[inline]
    fn mul_assign(&mut self, other: Wide) {
        *self = *self * other;
    }
}
