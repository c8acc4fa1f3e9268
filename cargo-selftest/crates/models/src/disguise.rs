//! Replaces e-mail addresses and phone numbers in recorded traffic with valid look-alikes.

use std::collections::BTreeSet;

use selftest::secrets::Scrubber;
use selftest::value::Value;

/// Gives equal originals equal look-alikes, by the order in which they were first met.
pub struct Disguiser<'a>(Scrubber<'a>);

impl<'a> Disguiser<'a> {
    /// What stands in one of `literals` is the package's own test data, and stays.
    pub fn new(literals: &'a BTreeSet<String>) -> Disguiser<'a> {
        Disguiser(Scrubber::of_contacts(|text| {
            literals.iter().any(|literal| literal.contains(text))
        }))
    }

    /// `name` is that of the parameter or field that holds the value.
    pub fn disguise(&self, name: &str, value: &mut Value) {
        self.0.scrub(name, value);
    }
}
