//! The engines are compiled from their own files, so that the search sees their branches. They cannot
//! carry the attributes there, since the runtime is what those call.
#![allow(dead_code)]

#[path = "../../../cargo-selftest/crates/cases/src/suite/conflict.rs"]
mod conflict;
#[path = "../../../runtime/src/recording/secret_names.rs"]
mod secret_names;
#[path = "../../../runtime/src/recorder/production/settings.rs"]
mod settings;
#[path = "../../../runtime/src/sort.rs"]
mod sort;
#[path = "../../../runtime/src/value/mod.rs"]
mod value;

/// `Debug` text, as it is after it has been parsed and printed.
#[selftest::service]
pub fn canonical(text: &str) -> String {
    value::Value::from_debug(text).to_string()
}

#[selftest::service]
pub fn is_hidden(name: &str) -> bool {
    secret_names::verdict(name) != secret_names::Verdict::Plain
}

#[selftest::service]
pub fn hides_its_argument(function: &str) -> bool {
    secret_names::takes_secret(function)
}

#[selftest::service]
pub fn production(text: &str) -> Result<String, String> {
    text.parse::<settings::Settings>()
        .map(|settings| format!("{settings:?}"))
}

#[selftest::service]
pub fn sides_of_merge(text: &str) -> Vec<String> {
    conflict::sides(text)
}
