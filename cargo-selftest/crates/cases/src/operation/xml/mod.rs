//! The test descriptor in XML. `component.xsd` is its schema.

mod element;
mod read;
mod write;

use serde::de::IntoDeserializer;
use serde::de::value::Error;
use serde::{Deserialize, Serialize};

pub use self::read::read;
pub use self::write::write;

use super::Operation;
use crate::history::results::Run;
use crate::suite::spec::Spec;

pub const SCHEMA: &str = include_str!("component.xsd");
/// What a document calls the schema beside it.
pub const SCHEMA_FILE: &str = "selftest-component.xsd";
/// The version of the format, which a document has as `FormatVersion`.
const VERSION: u32 = 1;

#[derive(Debug, Default, PartialEq)]
pub struct Document {
    pub spec: Spec,
    pub operations: Vec<Operation>,
    pub runs: Vec<Run>,
}

/// The variant of an enum, as a descriptor spells it.
fn word(variant: &impl Serialize) -> String {
    let json = serde_json::to_value(variant).expect("it is a plain variant");
    json.as_str().unwrap_or_default().to_owned()
}

fn variant<T: for<'de> Deserialize<'de>>(word: &str) -> Result<T, Error> {
    T::deserialize(word.into_deserializer())
}
