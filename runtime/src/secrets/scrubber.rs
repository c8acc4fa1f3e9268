//! The recorder's nets, for tools that write values down.

use super::Known;
use super::find::Scope;
use super::names::verdict;
use crate::value::Value;

/// Whether a parameter, field, key or function of this name holds or gives a secret.
pub fn is_secret_name(name: &str) -> bool {
    verdict(name).is_secret()
}

/// The same for personal data. Some of these names, such as `name`, often hold other things.
pub fn is_personal_name(name: &str) -> bool {
    verdict(name).is_personal()
}

/// Replaces secrets and personal data with stand-ins.
///
/// Equal originals get equal stand-ins, and the same values in the same order give the same result.
/// The first 16 stand-ins of each form are known as such, and another scrubber leaves them alone.
pub struct Scrubber<'p>(Known<'p>);

impl<'p> Scrubber<'p> {
    /// Finds them by name, by shape, and in this process's environment. A text for which
    /// `is_public` holds is in the package's own files, and stays.
    pub fn new(is_public: impl Fn(&str) -> bool + Send + Sync + 'p) -> Scrubber<'p> {
        Scrubber(Known::new(Scope::All, Box::new(is_public)).with_environment())
    }

    /// Finds only e-mail addresses, phone numbers and other personal numbers.
    pub fn of_contacts(is_public: impl Fn(&str) -> bool + Send + Sync + 'p) -> Scrubber<'p> {
        Scrubber(Known::new(Scope::Contacts, Box::new(is_public)))
    }

    /// Replaces what this value has, and what earlier ones had. `name` is that of the parameter or
    /// field that holds it, or of the function that returned it.
    pub fn scrub(&self, name: &str, value: &mut Value) {
        self.0.learn_named(value, verdict(name));
        self.0.scrub_value(value);
    }

    /// The same for a value that `redact` names, all of which is secret.
    pub fn redact(&self, value: &mut Value) {
        self.0.redact(value);
        self.0.scrub_value(value);
    }
}
