//! Replaces personal data in recorded traffic with valid look-alikes.

use std::collections::BTreeSet;

use selftest::secrets::Scrubber;
use selftest::value::Value;

/// Gives equal originals equal look-alikes, by the order in which they were first met.
pub struct Disguiser<'a>(Scrubber<'a>);

impl<'a> Disguiser<'a> {
    /// For values that are shown or exported as they are. What stands in one of `literals` is the package's own test data, and stays.
    pub fn new(literals: &'a BTreeSet<String>) -> Disguiser<'a> {
        Disguiser(Scrubber::new(is_in(literals)))
    }

    /// For values that become cases, whose other texts are reduced later.
    pub fn of_contacts(literals: &'a BTreeSet<String>) -> Disguiser<'a> {
        Disguiser(Scrubber::of_contacts(is_in(literals)))
    }

    /// `name` is that of the parameter or field that holds the value.
    pub fn disguise(&self, name: &str, value: &mut Value) {
        self.0.scrub(name, value);
    }
}

fn is_in(literals: &BTreeSet<String>) -> impl Fn(&str) -> bool {
    |text| literals.iter().any(|literal| literal.contains(text))
}

#[test]
fn a_name_is_not_shown_unless_the_source_has_it() {
    let literals = ["Ann Lee".to_owned()].into();
    for (name, stays) in [("Ann Lee", true), ("Mira Voss", false)] {
        let mut value = Value::Str(name.to_owned());
        Disguiser::new(&literals).disguise("who", &mut value);
        assert_eq!(value == Value::Str(name.to_owned()), stays);
    }
}
