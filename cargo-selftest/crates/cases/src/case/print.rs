//! Expressions as Rust source. The probe and the tests print the same text around different leaves.

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, STRING, VEC};

use super::{Access, Expr, VarId};

/// Prints data as literals, and each variable as `var` spells it.
pub fn expression(expr: &Expr, var: &mut dyn FnMut(VarId, Access) -> String) -> String {
    with_leaves(expr, &mut |leaf| match leaf {
        Expr::Var(id, access) => var(*id, *access),
        Expr::Data { value, ty, typed } => data(ty, value, *typed),
        Expr::Form(_) => unreachable!("a form is not a leaf"),
    })
}

/// `leaf` is asked for each leaf once, in the order of [`Expr::nodes`].
pub fn with_leaves(expr: &Expr, leaf: &mut dyn FnMut(&Expr) -> String) -> String {
    let Expr::Form(form) = expr else {
        return leaf(expr);
    };
    let args: Vec<String> = form.args.iter().map(|arg| with_leaves(arg, leaf)).collect();
    let mut pieces = form.rust.split('$');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = piece[..piece.len() - rest.len()].parse::<usize>();
        let Some(position) = number.ok().filter(|&position| position < args.len()) else {
            text += &format!("${piece}");
            continue;
        };
        let is_receiver =
            (rest.starts_with('.') && !rest.starts_with("..")) || rest.starts_with('[');
        let is_operand =
            || text.ends_with(['&', '!', '-', '*']) || text.ends_with("&mut ") || form.is_infix();
        let has_prefix = args[position].starts_with(['&', '-', '!', '*']);
        let is_loose = matches!(&form.args[position], Expr::Form(inner) if inner.is_infix());
        if (is_receiver && has_prefix) || (is_loose && (is_receiver || is_operand())) {
            text += &format!("({})", args[position]);
        } else {
            text += &args[position];
        }
        text += rest;
    }
    text
}

/// Whether `test` holds for any float in the value.
pub fn has_float(value: &Value, test: &dyn Fn(f64) -> bool) -> bool {
    matches!(value, Value::Float(bits) if test(f64::from_bits(*bits)))
        || value.children().any(|child| has_float(child, test))
}

/// The integers of a byte string, or the items of a sequence.
pub fn items(value: &Value) -> Option<Vec<Value>> {
    match value {
        Value::Seq(items) | Value::Set(items) => Some(items.clone()),
        Value::Bytes(bytes) => Some(bytes.iter().map(|&byte| Value::Int(byte.into())).collect()),
        _ => None,
    }
}

/// A literal for a value of a data type. A `typed` one needs no context to have that type.
pub fn data(ty: &Ty, value: &Value, typed: bool) -> String {
    let suffix = |default: &str| {
        if typed && !ty.is(default) {
            format!("_{ty}")
        } else {
            String::new()
        }
    };
    match (ty, value) {
        (Ty::Ref { target, .. }, Value::Str(text)) if target.is("str") => format!("{text:?}"),
        (Ty::Ref { target, .. }, _) => {
            let Some(element) = target.element() else {
                return format!("&{}", data(target, value, typed));
            };
            let array = byte_string(element, value)
                .unwrap_or_else(|| format!("&{}", array(element, value, typed)));
            if typed && matches!(**target, Ty::Slice(_)) {
                format!("{}.as_slice()", array.trim_start_matches('&'))
            } else {
                array
            }
        }
        (_, Value::Str(text)) if ty.is(STRING) && text.is_empty() => "String::new()".to_owned(),
        (_, Value::Str(text)) => format!("{text:?}.to_string()"),
        (_, Value::Int(number)) => integer(ty, *number, &suffix("i32")),
        (_, Value::BigInt(u128::MAX)) => "u128::MAX".to_owned(),
        (_, Value::BigInt(number)) => format!("{number}{}", suffix("i32")),
        (_, Value::Float(bits)) => float(ty, f64::from_bits(*bits), &suffix("f64")),
        (_, Value::Char(c)) => format!("{c:?}"),
        (Ty::Tuple(types), Value::Tuple(parts)) => {
            let mut parts = std::iter::zip(types, parts).map(|(ty, part)| data(ty, part, typed));
            let comma = if types.len() == 1 { "," } else { "" };
            format!("({}{comma})", parts.join(", "))
        }
        (Ty::Array(element, _), _) => array(element, value, typed),
        _ => match (ty.inside(&[VEC]), ty.inside(&[OPTION]), value) {
            (Some(element), ..) => match byte_string(element, value) {
                Some(bytes) => format!("{bytes}.to_vec()"),
                None if typed && items(value).is_none_or(|items| items.is_empty()) => {
                    format!("Vec::<{element}>::new()")
                }
                None => format!("vec!{}", array(element, value, typed)),
            },
            (_, Some(inner), Value::Record { fields, .. }) => match fields.first() {
                Some((_, payload)) => format!("Some({})", data(inner, payload, typed)),
                None if typed => format!("None::<{inner}>"),
                None => "None".to_owned(),
            },
            _ => value.to_string(),
        },
    }
}

/// Whether a slice is borrowed inside the type. `==` coerces nothing there, so its literal must be typed.
pub fn holds_slice(ty: &Ty) -> bool {
    let is_slice = |part: &Ty| part.is_ref() && matches!(part.peeled(), Ty::Slice(_));
    ty.peeled()
        .parts()
        .into_iter()
        .any(|part| part.any(&is_slice))
}

fn array(element: &Ty, value: &Value, typed: bool) -> String {
    let items = items(value).unwrap_or_default();
    match items.as_slice() {
        [] if typed && element.is_integer() => format!("[0_{element}; 0]"),
        [] if typed && element.is_scalar() => format!("[{element}::default(); 0]"),
        [] if typed => format!("<[{element}; 0]>::default()"),
        [first, rest @ ..]
            if rest.len() > 3 && element.is_scalar() && rest.iter().all(|item| item == first) =>
        {
            format!("[{}; {}]", data(element, first, typed), items.len())
        }
        _ => {
            // The first says the type of all.
            let all = items
                .iter()
                .enumerate()
                .map(|(at, item)| data(element, item, typed && at == 0));
            format!("[{}]", itertools::join(all, ", "))
        }
    }
}

/// The bytes of a sequence of `u8`.
pub fn bytes(element: &Ty, value: &Value) -> Option<Vec<u8>> {
    items(value)
        .filter(|_| element.is("u8"))?
        .iter()
        .map(as_byte)
        .collect()
}

/// The byte that an item of a sequence is, if it is a number that fits one.
pub fn as_byte(item: &Value) -> Option<u8> {
    match item {
        Value::Int(number) => u8::try_from(*number).ok(),
        _ => None,
    }
}

/// `b"…"`, for bytes that are mostly text.
pub fn byte_string(element: &Ty, value: &Value) -> Option<String> {
    let bytes = bytes(element, value)?;
    let readable = bytes
        .iter()
        .filter(|byte| byte.is_ascii_graphic() || b" \r\n".contains(byte))
        .count();
    (!bytes.is_empty() && readable * 4 >= bytes.len() * 3)
        .then(|| format!("b\"{}\"", bytes.escape_ascii()).replace("\\'", "'"))
}

fn integer(ty: &Ty, number: i128, suffix: &str) -> String {
    let (least, most) = integer_range(ty);
    match number {
        _ if number == most && most > 0xFFFF && !ty.is("u128") => format!("{ty}::MAX"),
        _ if number == least && least < -0xFFFF => format!("{ty}::MIN"),
        -99_999..=99_999 => format!("{number}{suffix}"),
        _ => {
            let digits = number.unsigned_abs().to_string();
            let groups = digits.as_bytes().rchunks(3).rev();
            let groups = groups.map(String::from_utf8_lossy).join("_");
            let sign = if number < 0 { "-" } else { "" };
            format!("{sign}{groups}{suffix}")
        }
    }
}

pub fn integer_bits(ty: &Ty) -> u32 {
    ty.path()
        .and_then(|path| path.get(1..)?.parse().ok())
        .unwrap_or(usize::BITS)
}

/// The least and greatest value of an integer type, as far as `i128` goes.
pub fn integer_range(ty: &Ty) -> (i128, i128) {
    let spare = 128 - integer_bits(ty).min(128);
    if ty.path().is_some_and(|path| path.starts_with('i')) {
        (i128::MIN >> spare, i128::MAX >> spare)
    } else {
        (0, i128::MAX >> spare.saturating_sub(1))
    }
}

fn float(ty: &Ty, number: f64, suffix: &str) -> String {
    let (text, most) = if ty.is("f32") {
        (format!("{:?}", number as f32), format!("{:?}", f32::MAX))
    } else {
        (format!("{number:?}"), format!("{:?}", f64::MAX))
    };
    match text.as_str() {
        "NaN" => format!("{ty}::NAN"),
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        _ if text == most => format!("{ty}::MAX"),
        _ if text.strip_prefix('-') == Some(&most) => format!("{ty}::MIN"),
        _ => text + suffix,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(ty: &str, value: &str, loose: &str, typed: &str) {
        let (ty, value) = (Ty::parse(ty), Value::from_debug(value));
        assert_eq!(
            (
                data(&ty, &value, false).as_str(),
                data(&ty, &value, true).as_str()
            ),
            (loose, typed)
        );
    }

    #[test]
    fn numbers_keep_their_type_and_edge_cases() {
        check("i32", "-7", "-7", "-7");
        check("u64", "1234567", "1_234_567", "1_234_567_u64");
        check("u64", "18446744073709551615", "u64::MAX", "u64::MAX");
        check("u128", &u128::MAX.to_string(), "u128::MAX", "u128::MAX");
        check("f32", "0.1", "0.1", "0.1_f32");
        check("f64", "-0.0", "-0.0", "-0.0");
        check("f64", "NaN", "f64::NAN", "f64::NAN");
    }

    #[test]
    fn text_stays_text() {
        check(
            "&str",
            r#""\"); panic!(\"$0\r\n""#,
            r#""\"); panic!(\"$0\r\n""#,
            r#""\"); panic!(\"$0\r\n""#,
        );
        check(
            "&[u8]",
            "[104, 105, 34, 255]",
            r#"b"hi\"\xff""#,
            r#"b"hi\"\xff".as_slice()"#,
        );
    }

    #[test]
    fn empty_containers_say_their_type_only_when_asked() {
        check("std::vec::Vec<u8>", "[]", "vec![]", "Vec::<u8>::new()");
        check("std::option::Option<char>", "None", "None", "None::<char>");
    }

    #[test]
    fn loose_expressions_get_parentheses() {
        let number = |n| Expr::Data {
            value: Value::Int(n),
            ty: Ty::plain("i8"),
            typed: true,
        };
        let print = |expr: Expr| expression(&expr, &mut |_, _| unreachable!());
        assert_eq!(print(number(-1).wrapped("$0.abs()")), "(-1_i8).abs()");
        assert_eq!(
            print(Expr::form("$0..$1", [number(-1), number(2)]).borrowed(false)),
            "&(-1_i8..2_i8)"
        );
    }
}
