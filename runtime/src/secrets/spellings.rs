//! The ways in which a program may write a secret again.

use std::fmt::Write;

use crate::recording::encoded_texts;

/// An encoding of fewer bytes would be found by chance.
const MIN_ENCODED_BYTES: usize = 8;

/// As it is, as `{:?}` writes it inside a string and inside a list of bytes, and as a recording has
/// it if it is an integer.
pub(super) fn printed(secret: &[u8]) -> Vec<Vec<u8>> {
    let unwrapped = |delimited: String| delimited.as_bytes()[1..delimited.len() - 1].to_vec();
    let escaped = match str::from_utf8(secret) {
        Ok(text) => unwrapped(format!("{text:?}")),
        Err(_) => secret.escape_ascii().collect(),
    };
    let listed = unwrapped(format!("{secret:?}"));
    [secret.to_vec(), escaped, listed]
        .into_iter()
        .chain(encoded_texts::integer(secret))
        .collect()
}

/// In hexadecimal, in a URL, and in base64 wherever in a longer text it starts.
pub(super) fn encoded(secret: &[u8]) -> Vec<Vec<u8>> {
    if secret.len() < MIN_ENCODED_BYTES {
        return Vec::new();
    }
    let (mut hex, mut in_url) = (String::new(), String::new());
    for byte in secret {
        _ = write!(hex, "{byte:02x}");
        _ = match byte.is_ascii_alphanumeric() || b"-_.~".contains(byte) {
            true => in_url.write_char(char::from(*byte)),
            false => write!(in_url, "%{byte:02X}"),
        };
    }
    let shifted = (0..3).map(|start| base64(&secret[start..]));
    [hex.into_bytes(), in_url.into_bytes()]
        .into_iter()
        .chain(shifted)
        .collect()
}

/// Only of the whole groups, since the rest depends on what follows.
fn base64(bytes: &[u8]) -> Vec<u8> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let groups = bytes.as_chunks().0.iter();
    groups
        .flat_map(|&[first, second, third]| {
            let bits = u32::from_be_bytes([0, first, second, third]) as usize;
            [18, 12, 6, 0].map(|shift| DIGITS[bits >> shift & 63])
        })
        .collect()
}
