//! Names, e-mail addresses, IP addresses and phone numbers: how they are found, and what takes their place.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use super::find::{Found, Kind, end_of_run, place, runs};
use super::names::Verdict;

const FEWEST_PHONE_DIGITS: usize = 7;
const DOMAIN: &str = "example.com";
/// The second is how a URL or a form has it.
const AT_SIGNS: [&str; 2] = ["@", "%40"];
/// Dates and protocols capitalise these, and other crates' parsers look for them.
const NOBODYS: &str = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec January February March April June \
    July August September October November December Mon Tue Wed Thu Fri Sat Sun Monday Tuesday \
    Wednesday Thursday Friday Saturday Sunday Basic Bearer Digest";

/// Adds each run of capitalised words in a sentence, since it may be a name or an address.
pub(super) fn add_names(text: &str, found: &mut Found) {
    let is_in_word =
        |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-/:=@".contains(&byte);
    let is_in_sentence = |word: &Range<usize>| {
        let before = text[..word.start].strip_suffix(' ');
        let after = text[word.end..].trim_start_matches(',').strip_prefix(' ');
        before
            .is_some_and(|rest| rest.ends_with(|c: char| c.is_alphanumeric() || ",.!?".contains(c)))
            || after.is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
    };
    let mut names: Vec<Range<usize>> = Vec::new();
    for word in runs(text.as_bytes(), is_in_word) {
        let written = &text[word.clone()];
        let is_name = is_capitalised(written)
            && written.contains(char::is_lowercase)
            && !NOBODYS.split(' ').any(|known| known == written);
        match names.last_mut() {
            _ if !is_name || !is_in_sentence(&word) => {}
            Some(last) if text[last.end..word.start] == *" " => last.end = word.end,
            _ => names.push(word),
        }
    }
    found.extend(names.into_iter().map(|range| (range, Kind::Name)));
}

fn is_capitalised(word: &str) -> bool {
    let mut rest = word.chars();
    rest.next()
        .is_some_and(|first| first.is_alphabetic() && !first.is_lowercase())
        && rest.all(|c| c.is_alphabetic() || "'’-".contains(c))
}

pub(super) fn add(text: &str, found: &mut Found) {
    let bytes = text.as_bytes();
    for sign in AT_SIGNS
        .iter()
        .filter(|sign| text.contains(sign.as_bytes()[0] as char))
    {
        let emails = text
            .match_indices(sign)
            .filter_map(|(at, _)| email(bytes, at..at + sign.len()));
        found.extend(emails.map(|range| (range, Kind::Email)));
    }
    let words = runs(bytes, |byte| {
        byte.is_ascii_alphanumeric() || b".:".contains(&byte)
    });
    for word in words.filter(|word| word.len() >= "1.1.1.1".len()) {
        let whole = text[word.clone()].trim_end_matches('.');
        // A label may come before an IPv4 address, and a port after it.
        let address = [whole]
            .into_iter()
            .chain(whole.split(':'))
            .find(|part| is_ip(part));
        found.extend(address.map(|address| (place(text, address), Kind::Ip)));
    }
    let mut at = 0;
    while at < bytes.len() {
        // After a dot or a dash, it is the end of an address, a version or an id.
        let starts = matches!(bytes[at], b'+' | b'(' | b'0'..=b'9')
            && !matches!(bytes[..at], [.., before] if before.is_ascii_alphanumeric() || b"_.-".contains(&before));
        let length = starts.then(|| phone_length(&bytes[at..])).flatten();
        found.extend(length.map(|length| (at..at + length, Kind::Phone)));
        at += length.unwrap_or(1);
    }
}

/// What a whole text is, under a name with this verdict. `None` leaves it to its shapes.
pub(super) fn kind_of(text: &str, verdict: Verdict) -> Option<Kind> {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    if verdict == Verdict::Phone {
        return (digits >= FEWEST_PHONE_DIGITS).then_some(Kind::Phone);
    } else if verdict == Verdict::Personal && digits == text.len() {
        return Some(Kind::Number);
    }
    let is_prose = text
        .chars()
        .all(|c| c.is_alphanumeric() || c.is_whitespace() || ",.'’-/#()".contains(c));
    let is_personal = match verdict {
        Verdict::Person => {
            is_prose
                && text.contains(char::is_alphabetic)
                && (text.contains(' ') || is_capitalised(text))
        }
        _ => true,
    };
    let is_email = || {
        AT_SIGNS.iter().any(|sign| {
            text.find(sign)
                .and_then(|at| address(text.as_bytes(), at..at + sign.len()))
                == Some(0..text.len())
        })
    };
    (is_personal && !is_email()).then_some(Kind::Personal)
}

/// The address around a sign, unless it is one of our own.
fn email(text: &[u8], sign: Range<usize>) -> Option<Range<usize>> {
    let range = address(text, sign.clone())?;
    let number = text[range.start..sign.start].strip_prefix(b"person");
    let is_ours = number.is_some_and(|number| number.iter().all(u8::is_ascii_digit))
        && text[sign.end..range.end] == *DOMAIN.as_bytes();
    (!is_ours).then_some(range)
}

fn address(text: &[u8], sign: Range<usize>) -> Option<Range<usize>> {
    fn is_in_domain(byte: u8) -> bool {
        byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-.".contains(&byte)
    }
    let before = text[..sign.start].iter().rev();
    let local = before
        .take_while(|byte| is_in_domain(**byte) || b"%+".contains(byte))
        .count();
    let domain = str::from_utf8(&text[sign.end..end_of_run(text, sign.end, is_in_domain)]).ok()?;
    let domain = domain.trim_end_matches(|c: char| !c.is_alphanumeric());
    let (host, top) = domain.rsplit_once('.')?;
    let is_domain = !host.is_empty() && top.len() >= 2 && top.chars().all(char::is_alphabetic);
    (local > 0 && is_domain).then_some(sign.start - local..sign.end + domain.len())
}

/// Whether it is the address of one machine, as opposed to a loopback, a mask or a path of modules.
fn is_ip(word: &str) -> bool {
    match word.parse() {
        Ok(IpAddr::V4(ip)) => !matches!(ip.octets(), [0 | 127 | 224.., ..] | [198, 18 | 19, ..]),
        Ok(IpAddr::V6(ip)) => {
            word.contains(|c: char| c.is_ascii_digit())
                && matches!(ip.segments()[0], 0x2000..0xff00)
        }
        Err(_) => false,
    }
}

/// International, or in the groups of a North American or a trunk-prefixed number. Dates and bare
/// digits are not taken for one.
fn phone_length(text: &[u8]) -> Option<usize> {
    const MOST_DIGITS: usize = 15;
    let (mut groups, mut digits, mut longest) = (Vec::new(), 0, None);
    let mut at = usize::from(!text[0].is_ascii_digit());
    while text.get(at).is_some_and(u8::is_ascii_digit) && digits < MOST_DIGITS {
        let end = end_of_run(text, at, |byte| byte.is_ascii_digit());
        groups.push(end - at);
        digits += end - at;
        let is_phone = match (text[0], &groups[..]) {
            (b'+', _) => (8..=MOST_DIGITS).contains(&digits),
            (_, [3, 3, 4]) | (b'0', [2..=5, 6..=9] | [2..=5, 3..=4, 3..=5]) => true,
            _ => false,
        };
        if is_phone && !text.get(end).is_some_and(u8::is_ascii_alphabetic) {
            longest = Some(end);
        }
        at = end_of_run(text, end, |byte| b" ().-/".contains(&byte)).min(end + 2);
        // A decimal point is followed by one group only.
        if text[0] != b'+' && text.starts_with(b"0.") {
            break;
        }
    }
    longest
}

/// The look-alike with this number, for the kinds that have a form of their own.
pub(super) fn look_alike(original: &str, kind: Kind, number: u64) -> Option<String> {
    let number = number + 1;
    match kind {
        Kind::Email => {
            let sign = AT_SIGNS.iter().find(|sign| original.contains(*sign))?;
            Some(format!("person{number}{sign}{DOMAIN}"))
        }
        Kind::Phone => Some(phone(original, number)),
        Kind::Ip => Some(ip(original.parse().ok()?, number).to_string()),
        _ => None,
    }
}

/// Keeps the layout and the first two digits, and ends like the numbers that are reserved for fiction.
fn phone(original: &str, number: u64) -> String {
    let count = original.bytes().filter(u8::is_ascii_digit).count();
    let ending = format!("{:5>count$}", format!("{:04}", 100 + number));
    let mut replacements = ending[ending.len() - count..].chars().enumerate();
    let swap = |c: char| match c.is_ascii_digit().then(|| replacements.next()).flatten() {
        Some((position, digit)) if position >= 2 => digit,
        _ => c,
    };
    original.chars().map(swap).collect()
}

/// A private address stays in its range, and a public one moves to a range that is not routed.
fn ip(original: IpAddr, number: u64) -> IpAddr {
    let [.., third, high, low] = number.to_be_bytes();
    match original {
        IpAddr::V4(ip) => match ip.octets() {
            [10, ..] => Ipv4Addr::new(10, third, high, low),
            [first, second, ..] if ip.is_private() || ip.is_link_local() => {
                Ipv4Addr::new(first, second, high, low)
            }
            _ => Ipv4Addr::new(198, 18 + third % 2, high, low),
        }
        .into(),
        IpAddr::V6(ip) => {
            let is_local = ip.is_unique_local() || ip.is_unicast_link_local();
            let network = if is_local {
                ip.to_bits() >> 120 << 120 | (u128::from(ip.is_unicast_link_local()) << 119)
            } else {
                0x2001_0db8 << 96
            };
            Ipv6Addr::from_bits(network | u128::from(number)).into()
        }
    }
}
