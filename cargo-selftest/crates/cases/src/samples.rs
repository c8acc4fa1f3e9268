//! Types that derive serde's traits, for a service that reads or writes any such type.
//!
//! No type of `std` is a struct with optional fields, or asks a format what comes next. So a test file
//! declares the few of these that it uses. Stored cases name them, so none may change.

use itertools::Itertools;
use selftest_source::index::Index;

use crate::subject::Subject;

/// The module that holds them.
pub const MODULE: &str = "serde_samples";

/// The names are single letters, which a search soon hits on in a text that is read.
const TYPES: [(&str, &str); 7] = [
    (
        "Any",
        "#[serde(untagged)] pub enum Any { Flag(bool), Unsigned(u64), Signed(i64), Float(f64), Text(String) }",
    ),
    (
        "Choice",
        "#[serde(rename_all = \"lowercase\")] pub enum Choice { A, B(u8), C(u8, u8), D { a: u8 } }",
    ),
    (
        "Named",
        "pub struct Named { pub a: Option<String>, pub b: Option<i32>, pub c: Option<bool> }",
    ),
    ("Nested", "pub struct Nested { pub a: u8, pub b: Vec<u16> }"),
    ("Newtype", "pub struct Newtype(pub u32);"),
    ("Pair", "pub struct Pair(pub i16, pub String);"),
    ("Unit", "pub struct Unit;"),
];

/// What a generic parameter is made, beside the types of `std`.
pub const STAND_INS: [&str; 8] = [
    "serde_samples::Named",
    "std::vec::Vec<serde_samples::Any>",
    "serde_samples::Choice",
    "serde_samples::Nested",
    "serde_samples::Newtype",
    "serde_samples::Pair",
    "(serde_samples::Unit, serde_samples::Named)",
    "std::collections::BTreeMap<std::string::String, serde_samples::Any>",
];

/// `derives` is the crate that has the derive macros.
fn declarations(derives: &str, is_wanted: impl Fn(&str) -> bool) -> String {
    let attribute =
        format!("#[derive(Debug, PartialEq, {derives}::Serialize, {derives}::Deserialize)]");
    let wanted = TYPES.iter().filter(|(name, _)| is_wanted(name));
    wanted
        .map(|(_, item)| format!("{attribute} {item}"))
        .join("\n\n")
}

/// The module with the types that `code` names, if it names any.
pub fn module_for(code: &str, derives: &str) -> Option<String> {
    let items = declarations(derives, |name| code.contains(&format!("{MODULE}::{name}")));
    (!items.is_empty()).then(|| format!("mod {MODULE} {{\n{items}\n}}\n"))
}

/// The source of a crate with all of them.
pub fn all(derives: &str) -> String {
    declarations(derives, |_| true)
}

/// All of them, as a crate of the module's name.
pub fn index() -> Index {
    Index {
        crate_name: MODULE.to_owned(),
        ..Subject::of_source(&all("serde")).index
    }
}

/// The path by which cases know a sample, from the one that `type_name` gives it in some test program.
pub fn canonical(path: &str) -> Option<String> {
    let (_, name) = path.split_once(MODULE)?;
    (name.rfind("::") == Some(0)).then(|| format!("{MODULE}{name}"))
}
