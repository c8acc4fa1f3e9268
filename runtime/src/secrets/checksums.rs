//! The check digits of card numbers and IBANs. Spaces and dashes in either do not count.

pub(super) fn is_number(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| matches!(byte, b'0'..=b'9' | b' ' | b'-'))
}

pub(super) fn passes_luhn(number: &[u8]) -> bool {
    let digits = number.iter().rev().filter(|byte| byte.is_ascii_digit());
    let weighted = digits
        .enumerate()
        .map(|(at, digit)| usize::from(digit - b'0') << (at % 2));
    weighted.map(|term| term / 10 + term % 10).sum::<usize>() % 10 == 0
}

/// It has an issuer's first digits and length, and the right check digit.
pub(super) fn is_card(text: &[u8]) -> bool {
    let digits = || text.iter().filter(|byte| byte.is_ascii_digit()).count();
    let has_issuer = || {
        matches!(
            (text, digits()),
            ([b'4', ..], 13 | 16 | 19)
                | (
                    [b'5' | b'6', ..] | [b'2', b'2'..=b'7', ..] | [b'3', b'5', ..],
                    16
                )
                | ([b'3', b'4' | b'7', ..], 15)
                | ([b'3', b'0' | b'6' | b'8', ..], 14)
        )
    };
    text.len() >= 13 && is_number(text) && has_issuer() && passes_luhn(text)
}

pub(super) fn is_iban(text: &[u8]) -> bool {
    let length = || text.iter().filter(|byte| **byte != b' ').count();
    matches!(
        text,
        [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..]
    ) && text
        .iter()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'Z' | b' '))
        && (15..=34).contains(&length())
        && iban_remainder(text) == 1
}

/// Sets the two digits after the country.
pub(super) fn mend_iban(iban: &mut [u8]) {
    iban[2..4].fill(b'0');
    let check = (98 - iban_remainder(iban)) as u8;
    iban[2..4].copy_from_slice(&[b'0' + check / 10, b'0' + check % 10]);
}

fn iban_remainder(iban: &[u8]) -> u32 {
    let (start, account) = iban.split_at(4);
    let values = (account.iter().chain(start)).filter_map(|byte| char::from(*byte).to_digit(36));
    values.fold(0, |rest, value| {
        (rest * if value < 10 { 10 } else { 100 } + value) % 97
    })
}
