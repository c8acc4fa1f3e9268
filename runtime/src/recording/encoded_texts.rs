//! Finds the texts that encoded values hold as numbers, without decoding the values.

use super::decode::Input;
use super::encode::Output;
use super::format::tag;
use crate::value::Value;

/// Whether a list of bytes or characters, or the digits of an integer, pass the test. Each byte
/// that could be a tag is tried, so it may also see some that are not there.
pub(crate) fn any(encoded: &[u8], with_integers: bool, test: &dyn Fn(&[u8]) -> bool) -> bool {
    encoded.iter().enumerate().any(|(at, byte)| {
        let input = &mut Input(&encoded[at + 1..]);
        match *byte {
            tag::SEQ | tag::TUPLE => list(input).is_some_and(|text| test(&text)),
            tag::UNSIGNED if with_integers => (input.number())
                .is_some_and(|number| number > 999 && test(number.to_string().as_bytes())),
            _ => false,
        }
    })
}

/// The encoding of the integer that has these digits.
pub(crate) fn integer(digits: &[u8]) -> Option<Vec<u8>> {
    let mut out = Output::default();
    out.integer(str::from_utf8(digits).ok()?.parse().ok()?);
    Some(out.0)
}

fn list(input: &mut Input<'_>) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    for _ in 0..input.count()? {
        match input.byte()? {
            tag::CAPPED => break,
            tag @ (tag::UNSIGNED | tag::CHAR) => match input.scalar(tag)? {
                Value::Int(number) => text.push(number.try_into().ok()?),
                Value::Char(c) => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
                _ => return None,
            },
            _ => return None,
        }
    }
    Some(text)
}
