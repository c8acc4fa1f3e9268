//! The literals of `Debug` output. Each function takes one from the front of a text, and returns
//! it with the text that follows.

use super::Value;

pub(super) fn any(text: &str) -> Option<(Value, &str)> {
    string(text)
        .or_else(|| byte_string(text))
        .or_else(|| character(text))
        .or_else(|| number(text))
}

pub(super) fn string(text: &str) -> Option<(Value, &str)> {
    let (content, rest) = quoted(text, '"')?;
    // `OsStr` and `CStr` write the bytes that are not UTF-8 as `\xFF`.
    let value = String::from_utf8(content)
        .map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Str);
    Some((value, rest))
}

fn byte_string(text: &str) -> Option<(Value, &str)> {
    let (content, rest) = quoted(text.strip_prefix('b')?, '"')?;
    Some((Value::Bytes(content), rest))
}

pub(super) fn character(text: &str) -> Option<(Value, &str)> {
    let mut content = Vec::new();
    let rest = unescape_one(text.strip_prefix('\'')?, &mut content)?.strip_prefix('\'')?;
    let character = str::from_utf8(&content).ok()?.chars().next()?;
    Some((Value::Char(character), rest))
}

fn quoted(text: &str, quote: char) -> Option<(Vec<u8>, &str)> {
    let mut rest = text.strip_prefix(quote)?;
    let mut content = Vec::new();
    loop {
        match rest.strip_prefix(quote) {
            Some(after) => return Some((content, after)),
            None => rest = unescape_one(rest, &mut content)?,
        }
    }
}

fn unescape_one<'t>(text: &'t str, content: &mut Vec<u8>) -> Option<&'t str> {
    let mut chars = text.chars();
    let character = match chars.next()? {
        '\\' => match chars.next()? {
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            '0' => '\0',
            same @ ('\\' | '\'' | '"') => same,
            'x' => {
                let (digits, rest) = chars.as_str().split_at_checked(2)?;
                content.push(u8::from_str_radix(digits, 16).ok()?);
                return Some(rest);
            }
            'u' => {
                let (digits, rest) = chars.as_str().strip_prefix('{')?.split_once('}')?;
                chars = rest.chars();
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            _ => return None,
        },
        plain => plain,
    };
    content.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(chars.as_str())
}

/// Only a number that `{:?}` would write just so: `007` and `1.10` say more than their value.
pub(super) fn number(text: &str) -> Option<(Value, &str)> {
    let bytes = text.as_bytes();
    if !matches!(bytes.first()?, b'0'..=b'9' | b'-' | b'N' | b'i') {
        return None;
    }
    let mut length = 0;
    while let Some(&byte) = bytes.get(length) {
        let point = byte == b'.' && bytes.get(length + 1) != Some(&b'.');
        if !(point || byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')) {
            break;
        }
        length += 1;
    }
    let (token, rest) = text.split_at(length);
    let padded = token != "0" && token.trim_start_matches('-').starts_with('0');
    let value = if let Ok(number) = token.parse() {
        (!padded).then_some(Value::Int(number))?
    } else if let Ok(number) = token.parse() {
        (!padded).then_some(Value::BigInt(number))?
    } else {
        let number: f64 = token.parse().ok()?;
        (format!("{number:?}") == token).then_some(Value::Float(number.to_bits()))?
    };
    Some((value, rest))
}
