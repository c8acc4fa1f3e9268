//! Changes the plain data in a case, to explore with it or to make it simpler.

pub mod dictionary;
pub mod leaves;
pub mod mutate;
pub mod simplify;

use selftest::value::Value;
use selftest_cases::case::Expr;

/// The value of an expression that is plain data.
pub(crate) fn data_of(expr: &Expr) -> Option<&Value> {
    match expr {
        Expr::Data { value, .. } => Some(value),
        _ => None,
    }
}

/// The byte that an item of a sequence is, if it is a number that fits one.
pub fn as_byte(item: &Value) -> Option<u8> {
    match item {
        Value::Int(number) => u8::try_from(*number).ok(),
        _ => None,
    }
}
