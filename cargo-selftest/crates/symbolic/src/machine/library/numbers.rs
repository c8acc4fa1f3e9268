//! Floats and `bool`, the constants and constructors of scalars, and parsing.

use selftest_source::erased::Type;
use selftest_source::term::{Op, Sort, Term};

use super::integers::from_bytes;
use super::{Call, chars, iterators};
use crate::machine::{Flow, Machine, compare, is_representable, overflowing, unmodelled};
use crate::value::{Text, Val};

/// An associated constant, such as `u8::MAX`.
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
        (_, "MAX") => return Some(Term::greatest(sort)),
        (_, "MIN") => return Some(Term::least(sort)),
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

pub fn bool_method(machine: &mut Machine, call: &Call, term: &Term) -> Flow<Option<Val>> {
    let value = match (call.name, &call.args[..]) {
        ("then" | "then_some", [_]) if !machine.log.test(term)? => None,
        ("then", [make]) => Some(machine.call(make, Vec::new())?),
        ("then_some", [value]) => Some(value.clone()),
        _ => return Ok(None),
    };
    Ok(Some(Val::option(value)))
}

pub fn float_method(machine: &mut Machine, call: &Call, a: &Term) -> Flow<Option<Val>> {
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
            let (a, b) = machine.types.scalars(&call.value, other)?;
            let prefers_other = if call.name == "min" {
                b.lt(&a)
            } else {
                a.lt(&b)
            };
            prefers_other.or(&is_nan(&a)).choose(&b, &a)
        }
        ("clamp", [least, most]) => clamp(machine, a, least, most)?,
        (name, [] | [_]) if !matches!(name, "fmt" | "hash") => {
            let b = match call.args.first() {
                Some(other) => machine
                    .types
                    .scalar_of(other, if name == "powi" { Sort::I32 } else { sort })?,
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
        machine.types.typed_like(&call.value, term)
    } else {
        term.into()
    }))
}

/// Models `clamp`, which panics unless `least <= most`.
pub fn clamp(machine: &mut Machine, a: &Term, least: &Val, most: &Val) -> Flow<Term> {
    let message = match a.sort {
        Sort::Float(_) => "min > max, or either was NaN",
        _ => "assertion failed: min <= max",
    };
    let least = machine.types.scalar_of(least, a.sort)?;
    let most = machine.types.scalar_of(most, a.sort)?;
    machine.log.check(&least.le(&most), message)?;
    Ok(a.lt(&least).choose(&least, &most.lt(a).choose(&most, a)))
}

pub fn scalar_function(
    machine: &mut Machine,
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
            let length = Type::Length(sort.width() as usize / 8);
            let array = Type::named("Array", [Type::Scalar(Sort::U8), length]);
            machine.types.ascribe(bytes, &array)?;
            let mut bytes = iterators::bytes(machine, bytes)?;
            if name == "from_be_bytes" {
                bytes.reverse();
            }
            from_bytes(bytes.into_iter(), sort).into()
        }
        ("from_str_radix", [text, radix]) => {
            let (text, radix) = (machine.text(text)?, self::radix(machine, radix)?);
            parse_integer(machine, &text, sort, radix)?
        }
        ("from_u32", [code]) if sort == Sort::Char => {
            let code = machine.types.scalar_of(code, Sort::U32)?;
            let is_valid = machine.log.test(&is_representable(&code, sort))?;
            Val::option(is_valid.then(|| code.cast(sort).into()))
        }
        ("from_digit", [digit, radix]) => {
            let digit = machine.types.scalar_of(digit, Sort::U32)?;
            let radix = self::radix(machine, radix)?;
            let is_valid = machine.log.test(&digit.with(Op::Lt, radix))?;
            let code = digit.binary(
                Op::Add,
                &digit
                    .with(Op::Lt, 10)
                    .choose(&digit.like(b'0'.into()), &digit.like((b'a' - 10).into())),
            );
            Val::option(is_valid.then(|| code.cast(sort).into()))
        }
        _ => return Ok(None),
    }))
}

pub fn radix(machine: &mut Machine, radix: &Val) -> Flow<i128> {
    let radix = machine.types.scalar_of(radix, Sort::U32)?;
    machine.log.check(
        &radix.within(2, 36),
        "radix must lie in the range `[2, 36]`",
    )?;
    Ok(machine.log.pin(&radix)? as i128)
}

pub fn parse(machine: &mut Machine, value: &Val, ty: &Type) -> Flow<Val> {
    let (text, ty) = (machine.text(value)?, machine.types.known(ty));
    let argument = [Val::Text(text.clone()).borrowed()];
    if let Some(own) = machine.call_own(&ty, None, "from_str", &argument)? {
        return Ok(own);
    }
    let parsed = match ty {
        Type::Hole(hole) => Some(machine.postpone(hole)),
        Type::Text => Some(Val::Text(text)),
        Type::Scalar(sort) if sort.is_integer() => return parse_integer(machine, &text, sort, 10),
        Type::Scalar(Sort::Bool)
            if compare::is_equal(machine, value, &Text::of("true").into())? =>
        {
            Some(Val::bool(true))
        }
        Type::Scalar(Sort::Bool) => {
            compare::is_equal(machine, value, &Text::of("false").into())?.then(|| Val::bool(false))
        }
        Type::Scalar(sort @ Sort::Float(width)) => {
            if !text.is_constant() {
                machine.log.approximate("parsing a float is not solved for");
                // Branching on the first byte leads the search to a text that parses.
                _ = machine.log.has(&text.length, 0)?
                    && machine
                        .log
                        .test(&text.bytes[0].within(b'0'.into(), b'9'.into()))?;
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
    Ok(parsed.map_or_else(Val::failure, Val::ok))
}

fn parse_integer(machine: &mut Machine, text: &Text, sort: Sort, radix: i128) -> Flow<Val> {
    let kinds = &machine.world.shapes["IntErrorKind"];
    let failure = |kind: &str| {
        let kind = Val::record(kinds, kinds.position(kind).unwrap_or(0), []);
        Ok(Val::err(Val::standard("ParseIntError", 0, [kind])))
    };
    if !machine.log.has(&text.length, 0)? {
        return failure("Empty");
    }
    let is_negative =
        sort.is_signed() && machine.log.test(&text.bytes[0].with(Op::Eq, b'-'.into()))?;
    let mut at =
        usize::from(is_negative || machine.log.test(&text.bytes[0].with(Op::Eq, b'+'.into()))?);
    if !machine.log.has(&text.length, at)? {
        return failure("InvalidDigit");
    }
    let mut number = Term::constant(sort, 0);
    while machine.log.has(&text.length, at)? {
        let Some(digit) = chars::digit(machine, &text.bytes[at], radix)? else {
            return failure("InvalidDigit");
        };
        let (shifted, too_large) = overflowing(Op::Mul, &number, &number.like(radix));
        let (sum, carries) = overflowing(
            if is_negative { Op::Sub } else { Op::Add },
            &shifted,
            &digit.cast(sort),
        );
        if machine.log.test(&too_large.or(&carries))? {
            return failure(if is_negative {
                "NegOverflow"
            } else {
                "PosOverflow"
            });
        }
        (number, at) = (sum, at + 1);
    }
    if let Some(name) = &text.name {
        number = number.labelled(format!("{name}.parse::<{sort}>().unwrap()"), None);
    }
    Ok(Val::ok(number.into()))
}
