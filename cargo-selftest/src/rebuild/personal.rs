//! Replaces e-mail addresses and phone numbers in recorded traffic with valid look-alikes.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use selftest::value::Value;

static EMAIL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\w.%+-]+@[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}").expect("the pattern is valid")
});

/// International, or in the groups of a North American or a trunk-prefixed number. Dates and bare
/// digit strings do not match.
static PHONE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\B\+[0-9](?:[ ().-]{0,2}[0-9]){7,14}\b|(?:\([0-9]{3}\) ?|\b[0-9]{3}[ .-])[0-9]{3}[ .-][0-9]{4}\b|\b0[0-9]{1,4}[ /-][0-9]{3,4} ?[0-9]{3,5}\b")
        .expect("the pattern is valid")
});

/// Gives equal originals equal look-alikes, by the order in which they were first met.
pub struct Disguiser<'a> {
    literals: &'a BTreeSet<String>,
    known: RefCell<HashMap<String, Option<usize>>>,
}

impl<'a> Disguiser<'a> {
    /// What stands in one of `literals` is the package's own test data, and stays.
    pub fn new(literals: &'a BTreeSet<String>) -> Disguiser<'a> {
        Disguiser {
            literals,
            known: RefCell::default(),
        }
    }

    /// `name` is that of the parameter or field that holds the value.
    pub fn disguise(&self, name: &str, value: &mut Value) {
        match value {
            Value::Str(text) | Value::Text(text) => self.in_text(name, text),
            Value::Bytes(bytes) => {
                if let Ok(mut text) = String::from_utf8(bytes.clone()) {
                    self.in_text(name, &mut text);
                    *bytes = text.into_bytes();
                }
            }
            Value::Record { fields, .. } => {
                fields.iter_mut().for_each(|(field, value)| {
                    self.disguise(if field == "0" { name } else { field }, value)
                });
            }
            other => other
                .children_mut()
                .for_each(|child| self.disguise(name, child)),
        }
    }

    fn in_text(&self, name: &str, text: &mut String) {
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        let is_named_phone = digits >= 7
            && ["phone", "mobile", "msisdn", "fax"]
                .iter()
                .any(|word| name.to_lowercase().contains(word));
        if is_named_phone {
            *text = self.replace(text, phone);
        } else if digits >= 7 {
            // After a dot or a dash, it is the end of an address, a version or an id.
            let is_a_tail =
                |found: &Captures| text[..found.get_match().start()].ends_with(['.', '-']);
            let replace = |found: &Captures| {
                if is_a_tail(found) {
                    found[0].to_owned()
                } else {
                    self.replace(&found[0], phone)
                }
            };
            *text = PHONE.replace_all(text, replace).into_owned();
        }
        if text.contains('@') {
            *text = EMAIL
                .replace_all(text, |found: &Captures| self.replace(&found[0], email))
                .into_owned();
        }
    }

    fn replace(&self, original: &str, look_alike: fn(&str, usize) -> String) -> String {
        let mut known = self.known.borrow_mut();
        let next = known.len() + 1;
        let is_literal = || {
            self.literals
                .iter()
                .any(|literal| literal.contains(original))
        };
        let number = *known
            .entry(original.to_owned())
            .or_insert_with(|| (!is_literal()).then_some(next));
        number.map_or_else(
            || original.to_owned(),
            |number| look_alike(original, number),
        )
    }
}

fn email(_: &str, number: usize) -> String {
    format!("person{number}@example.com")
}

/// Keeps the layout and the first two digits, and ends like the numbers that are reserved for fiction.
fn phone(original: &str, number: usize) -> String {
    let count = original.bytes().filter(u8::is_ascii_digit).count();
    let ending = format!("{:5>count$}", format!("{:04}", 100 + number));
    let mut replacements = ending[ending.len() - count..].chars().enumerate();
    let swap = |c: char| match c.is_ascii_digit().then(|| replacements.next()).flatten() {
        Some((position, digit)) if position >= 2 => digit,
        _ => c,
    };
    original.chars().map(swap).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(name: &str, text: &str) -> String {
        let literals = BTreeSet::from(["write to help@shop.test".to_owned()]);
        let mut value = Value::Str(text.to_owned());
        Disguiser::new(&literals).disguise(name, &mut value);
        let Value::Str(text) = value else {
            unreachable!()
        };
        text
    }

    #[test]
    fn equal_addresses_get_equal_look_alikes() {
        let disguised = check(
            "note",
            "a.b@mail.org, c@mail.org, a.b@mail.org, help@shop.test",
        );
        assert_eq!(
            disguised,
            "person1@example.com, person2@example.com, person1@example.com, help@shop.test"
        );
    }

    #[test]
    fn phone_numbers_keep_their_layout() {
        assert_eq!(
            check("note", "call +44 20 7946 0958"),
            "call +44 55 5555 0101"
        );
        assert_eq!(check("note", "(212) 867-5309"), "(215) 555-0101");
        assert_eq!(check("phone", "2128675309"), "2155550101");
    }

    #[test]
    fn dates_versions_and_ids_stay() {
        for text in [
            "2024-03-01 12:30:45",
            "1.2.3+20130313144700",
            "4012888888881881",
            "192.168.100.2001",
        ] {
            assert_eq!(check("text", text), text);
        }
    }
}
