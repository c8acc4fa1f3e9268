//! Floats and `bool`, the constants and constructors of scalars, and parsing.

use selftest_source::program::term::{Op, Sort, Term};
use selftest_source::program::types::Type;

use super::Call;
use super::integers::from_bytes;
use crate::machine::{Flow, Machine, is_representable, overflowing, unmodelled};
use crate::value::{Text, Val};

pub fn standard_constant(owner: &Type, name: &str) -> Option<Term> {
    use std::f64::consts;
    let Type::Scalar(sort) = *owner else {
        return None;
    };
    let by_width = |narrow: f32, wide: f64| {
        if sort.width() == 32 {
            narrow.into()
        } else {
            wide
        }
    };
    let float = match (sort, name) {
        (Sort::Float(_), "MAX") => by_width(f32::MAX, f64::MAX),
        (Sort::Float(_), "MIN") => by_width(f32::MIN, f64::MIN),
        (_, "EPSILON") => by_width(f32::EPSILON, f64::EPSILON),
        (_, "MIN_POSITIVE") => by_width(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        (_, "INFINITY") => f64::INFINITY,
        (_, "NEG_INFINITY") => f64::NEG_INFINITY,
        (_, "NAN") => f64::NAN,
        (_, "PI") => consts::PI,
        (_, "TAU") => consts::TAU,
        (_, "E") => consts::E,
        (_, "SQRT_2") => consts::SQRT_2,
        (_, "LN_2") => consts::LN_2,
        (Sort::Char, "MAX") => return Some(Term::constant(sort, char::MAX.into())),
        (_, "MAX") => return Some(Term::constant(sort, sort.max())),
        (_, "MIN") => return Some(Term::constant(sort, sort.min())),
        (_, "BITS") => return Some(Term::constant(Sort::U32, sort.width().into())),
        _ => return None,
    };
    Some(Term::constant(sort, sort.float_bits(float)))
}

/// A result that no term states. It is exact only if all that it depends on is constant.
pub fn worked_out(sort: Sort, bits: u128, from: &[&Term]) -> Term {
    if from.iter().all(|term| term.is_constant()) {
        Term::constant(sort, bits)
    } else {
        Term::sampled(sort, bits)
    }
}

/// The same expression for `f32` and `f64`, which round differently.
macro_rules! transcendental {
    ($float:ty, $name:expr, $a:expr, $b:expr) => {{
        let (a, b) = ($a as $float, $b as $float);
        f64::from(match $name {
            "powf" => a.powf(b),
            "powi" => a.powi($b as i32),
            "hypot" => a.hypot(b),
            "atan2" => a.atan2(b),
            "log" => a.log(b),
            "rem_euclid" => a.rem_euclid(b),
            "ln" => a.ln(),
            "log2" => a.log2(),
            "log10" => a.log10(),
            "exp" => a.exp(),
            "sin" => a.sin(),
            "cos" => a.cos(),
            "tan" => a.tan(),
            "cbrt" => a.cbrt(),
            "to_radians" => a.to_radians(),
            "to_degrees" => a.to_degrees(),
            _ => return Ok(None),
        })
    }};
}

impl Machine<'_> {
    pub(super) fn bool_method(&mut self, call: &Call, term: &Term) -> Flow<Option<Val>> {
        let value = match (call.name, &call.args[..]) {
            ("then" | "then_some", [_]) if !self.test(term)? => None,
            ("then", [make]) => Some(self.call(make, Vec::new())?),
            ("then_some", [value]) => Some(value.clone()),
            _ => return Ok(None),
        };
        Ok(Some(self.option(value)))
    }

    pub(super) fn float_method(&mut self, call: &Call, a: &Term) -> Flow<Option<Val>> {
        let sort = a.sort;
        let is_nan = |term: &Term| term.eq(term).not();
        let infinity = Term::constant(sort, sort.float_bits(f64::INFINITY));
        let term = match (call.name, &call.args[..]) {
            ("abs", []) => a.unary(Op::Abs),
            ("sqrt", []) => a.unary(Op::Sqrt),
            ("floor", []) => a.unary(Op::Floor),
            ("ceil", []) => a.unary(Op::Ceil),
            ("round", []) => a.unary(Op::Round),
            ("trunc", []) => a.unary(Op::Trunc),
            ("fract", []) => a.binary(Op::Sub, &a.unary(Op::Trunc)),
            ("recip", []) => a.like(1).binary(Op::Div, a),
            ("is_nan", []) => is_nan(a),
            ("is_zero", []) => a.with(Op::Eq, 0),
            ("is_infinite", []) => a.unary(Op::Abs).eq(&infinity),
            ("is_finite", []) => a.unary(Op::Abs).lt(&infinity),
            ("is_sign_negative", []) => a.unary(Op::IsSignNegative),
            ("is_sign_positive", []) => a.unary(Op::IsSignNegative).not(),
            ("signum", []) => is_nan(a).choose(
                a,
                &a.unary(Op::IsSignNegative).choose(&a.like(-1), &a.like(1)),
            ),
            ("to_bits", []) => worked_out(Sort::Unsigned(sort.width()), a.bits, &[a]),
            ("min" | "max", [other]) => {
                let (a, b) = self.scalars(&call.value, other)?;
                let prefers_other = if call.name == "min" {
                    b.lt(&a)
                } else {
                    a.lt(&b)
                };
                prefers_other.or(&is_nan(&a)).choose(&b, &a)
            }
            ("clamp", [least, most]) => {
                let (least, most) = (self.scalar_of(least, sort)?, self.scalar_of(most, sort)?);
                self.check(&least.le(&most), "min > max, or either was NaN")?;
                a.lt(&least).choose(&least, &most.lt(a).choose(&most, a))
            }
            (name, [] | [_]) if !matches!(name, "fmt" | "hash") => {
                let b = match call.args.first() {
                    Some(other) => {
                        self.scalar_of(other, if name == "powi" { Sort::I32 } else { sort })?
                    }
                    None => a.clone(),
                };
                let (x, y) = (sort.float(a.bits), Sort::F64.float(b.cast(Sort::F64).bits));
                let result = if sort.width() == 32 {
                    transcendental!(f32, name, x, y)
                } else {
                    transcendental!(f64, name, x, y)
                };
                worked_out(sort, sort.float_bits(result), &[a, &b])
            }
            _ => return Ok(None),
        };
        Ok(Some(if term.sort == sort {
            self.typed_like(&call.value, term)
        } else {
            term.into()
        }))
    }

    pub(super) fn scalar_function(
        &mut self,
        sort: Sort,
        name: &str,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let constant = |name: &str| Ok(standard_constant(&Type::Scalar(sort), name).map(Val::from));
        Ok(Some(match (name, args) {
            ("zero" | "one", []) => Term::constant(sort, 0).like((name == "one").into()).into(),
            ("max_value", []) => return constant("MAX"),
            ("min_value", []) => return constant("MIN"),
            ("from_le_bytes" | "from_be_bytes", [bytes]) if sort.is_integer() => {
                self.ascribe(
                    bytes,
                    &Type::named(
                        "Array",
                        [
                            Type::Scalar(Sort::U8),
                            Type::Length(sort.width() as usize / 8),
                        ],
                    ),
                )?;
                let mut bytes = self
                    .drain(bytes.clone())?
                    .iter()
                    .map(|byte| self.scalar_of(byte, Sort::U8))
                    .collect::<Flow<Vec<_>>>()?;
                if name == "from_be_bytes" {
                    bytes.reverse();
                }
                from_bytes(bytes.into_iter(), sort).into()
            }
            ("from_str_radix", [text, radix]) => {
                let (text, radix) = (self.text(text)?, self.radix(radix)?);
                self.parse_integer(&text, sort, radix)?
            }
            ("from_u32", [code]) if sort == Sort::Char => {
                let code = self.scalar_of(code, Sort::U32)?;
                let is_valid = self.test(&is_representable(&code, sort))?;
                self.option(is_valid.then(|| code.cast(sort).into()))
            }
            ("from_digit", [digit, radix]) => {
                let (digit, radix) = (self.scalar_of(digit, Sort::U32)?, self.radix(radix)?);
                let is_valid = self.test(&digit.with(Op::Lt, radix))?;
                let code = digit.binary(
                    Op::Add,
                    &digit
                        .with(Op::Lt, 10)
                        .choose(&digit.like(b'0'.into()), &digit.like((b'a' - 10).into())),
                );
                self.option(is_valid.then(|| code.cast(sort).into()))
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn radix(&mut self, radix: &Val) -> Flow<i128> {
        let radix = self.scalar_of(radix, Sort::U32)?;
        self.check(
            &radix.within(2, 36),
            "radix must lie in the range `[2, 36]`",
        )?;
        Ok(self.pin(&radix)? as i128)
    }

    pub(super) fn parse(&mut self, value: &Val, ty: &Type) -> Flow<Val> {
        let (text, ty) = (self.text(value)?, self.holes.known(ty));
        let argument = vec![Val::Text(text.clone()).borrowed()];
        if let Some(function) = self.own_function(&ty, None, "from_str", &argument) {
            return self.call_function(function, &ty, &[], argument);
        }
        let parsed = match ty {
            Type::Hole(hole) => Some(self.postpone(hole)),
            Type::Text => Some(Val::Text(text)),
            Type::Scalar(sort) if sort.is_integer() => return self.parse_integer(&text, sort, 10),
            Type::Scalar(Sort::Bool) if self.is_equal(value, &Text::of("true").into())? => {
                Some(Val::bool(true))
            }
            Type::Scalar(Sort::Bool) => self
                .is_equal(value, &Text::of("false").into())?
                .then(|| Val::bool(false)),
            Type::Scalar(sort @ Sort::Float(width)) => {
                if !text.is_constant() {
                    self.approximate("parsing a float is not solved for");
                    // Branching on the first byte leads the search to a text that parses.
                    _ = self.has(&text.length, 0)?
                        && self.test(&text.bytes[0].within(b'0'.into(), b'9'.into()))?;
                }
                let number = if width == 32 {
                    text.now().parse::<f32>().map(f64::from)
                } else {
                    text.now().parse()
                };
                number
                    .ok()
                    .map(|number| worked_out(sort, sort.float_bits(number), &[&text.length]).into())
            }
            _ => return unmodelled("parsing this type"),
        };
        Ok(self.result(parsed.ok_or_else(|| self.standard("OtherError", 0, []))))
    }

    fn parse_integer(&mut self, text: &Text, sort: Sort, radix: i128) -> Flow<Val> {
        let failure = |this: &Self, kind: &str| {
            let kinds = &this.world.shapes["IntErrorKind"];
            let kind = this.record(kinds, kinds.position(kind).unwrap_or(0), []);
            Ok(this.result(Err(this.standard("ParseIntError", 0, [kind]))))
        };
        if !self.has(&text.length, 0)? {
            return failure(self, "Empty");
        }
        let is_negative =
            sort.is_signed() && self.test(&text.bytes[0].with(Op::Eq, b'-'.into()))?;
        let mut at =
            usize::from(is_negative || self.test(&text.bytes[0].with(Op::Eq, b'+'.into()))?);
        if !self.has(&text.length, at)? {
            return failure(self, "InvalidDigit");
        }
        let mut number = Term::constant(sort, 0);
        while self.has(&text.length, at)? {
            let Some(digit) = self.digit(&text.bytes[at], radix)? else {
                return failure(self, "InvalidDigit");
            };
            let (shifted, too_large) = overflowing(Op::Mul, &number, &number.like(radix));
            let (sum, carries) = overflowing(
                if is_negative { Op::Sub } else { Op::Add },
                &shifted,
                &digit.cast(sort),
            );
            if self.test(&too_large.or(&carries))? {
                return failure(
                    self,
                    if is_negative {
                        "NegOverflow"
                    } else {
                        "PosOverflow"
                    },
                );
            }
            (number, at) = (sum, at + 1);
        }
        if let Some(name) = &text.name {
            number = number.labelled(format!("{name}.parse::<{sort}>().unwrap()"), None);
        }
        Ok(self.result(Ok(number.into())))
    }
}
