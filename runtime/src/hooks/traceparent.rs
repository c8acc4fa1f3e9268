//! The format of `traceparent`, as W3C Trace Context gives it.

use std::io::Write;

use crate::trace_header::{Header, LENGTH};
use crate::value::Value;

/// One request of one transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Parent {
    pub trace: u128,
    pub span: u64,
    /// The only flag that may be handed on.
    pub is_sampled: bool,
}

/// Unlike `from_str_radix`, it takes no sign and no upper case.
fn hex(field: &[u8], digits: usize) -> Option<u128> {
    (field.len() == digits).then_some(())?;
    field.iter().try_fold(0, |number, digit| {
        let digit = char::from(*digit)
            .to_digit(16)
            .filter(|_| !digit.is_ascii_uppercase())?;
        Some(number << 4 | u128::from(digit))
    })
}

impl Parent {
    pub fn parse(header: &[u8]) -> Option<Parent> {
        let mut fields = header.trim_ascii().splitn(5, |byte| *byte == b'-');
        let mut next = |digits| hex(fields.next()?, digits);
        let (version, trace, span, flags) = (next(2)?, next(32)?, next(16)?, next(2)?);
        // A later version may add fields.
        let is_whole = version > 0 || fields.next().is_none();
        (is_whole && version != 0xff && trace != 0 && span != 0).then_some(Parent {
            trace,
            span: span as u64,
            is_sampled: flags & 1 == 1,
        })
    }

    /// From the view of an `http::HeaderMap`. Of two headers, neither can be trusted.
    pub fn among(headers: &Value) -> Option<Parent> {
        let Value::Map(entries) = headers.content() else {
            return None;
        };
        let mut named = entries.iter().filter(
            |(name, _)| matches!(name, Value::Str(name) if name == crate::trace_header::NAME),
        );
        match (named.next(), named.next()) {
            (Some((_, Value::Str(header))), None) => Parent::parse(header.as_bytes()),
            _ => None,
        }
    }

    pub fn header(self) -> Header {
        let (mut bytes, flags) = ([0; LENGTH], u8::from(self.is_sampled));
        _ = write!(
            &mut bytes[..],
            "00-{:032x}-{:016x}-{flags:02x}",
            self.trace,
            self.span
        );
        Header(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::Parent;

    const VALID: &str = "00-0123456789abcdef0123456789abcdef-00000000000000a7-01";

    fn handed_on(header: &str) -> Option<String> {
        Parent::parse(header.as_bytes()).map(|parent| parent.header().to_string())
    }

    #[test]
    fn a_later_version_is_read_as_far_as_it_is_known_and_unknown_flags_are_cleared() {
        let later = format!("cc{}", &VALID[2..]);
        let flags = VALID.replace("-01", "-09").replace("00-09", "00-01");
        for header in [
            VALID,
            &format!(" {VALID}\t"),
            &later,
            &format!("{later}-more-to-come"),
            &flags,
        ] {
            assert_eq!(handed_on(header).as_deref(), Some(VALID), "{header}");
        }
        let unsampled = format!("{}0", &VALID[..54]);
        assert_eq!(handed_on(&unsampled), Some(unsampled));
    }

    #[test]
    fn what_the_standard_forbids_is_ignored() {
        let invalid = [
            format!("ff{}", &VALID[2..]),
            format!("{VALID}-more"),
            format!("cc{}.more", &VALID[2..]),
            VALID.to_uppercase(),
            VALID.replace("a7", "00"),
            VALID.replace("0123456789abcdef", &"0".repeat(16)),
            VALID.replace("-0000", "-+000"),
            VALID.replace("a7", "é"),
            VALID.replace('-', "_"),
            format!("{VALID},{VALID}"),
        ];
        let cut_off = (0..VALID.len()).map(|length| VALID[..length].to_owned());
        for header in invalid.into_iter().chain(cut_off) {
            assert_eq!(handed_on(&header), None, "{header}");
        }
        assert_eq!(Parent::parse(&[0xff; 55]), None);
    }
}
