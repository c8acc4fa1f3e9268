//! The shape of a type on the wire, after serde's options.

use std::fmt;

use itertools::Itertools;
use selftest_source::term::Sort;
use serde::{Deserialize, Serialize};

/// What the name of an opaque type starts with, if its own crate decides how it is written.
pub const OWN: &str = "its own ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Form {
    Unit,
    Scalar(Sort),
    Text,
    Option(Box<Form>),
    List(Box<Form>),
    /// A map, with the pair that each entry is.
    Map(Box<Form>),
    /// A struct or a tuple.
    Struct(Record),
    Enum(Choice),
    /// The source does not show how it is written.
    Opaque(String),
    /// The reader takes only some values of it.
    Limited(Box<Form>, Limit),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    NonZero,
    Length(usize),
}

/// A struct, or one variant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Record {
    pub name: String,
    /// Of a variant: what it is written as, and then its aliases.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    pub layout: Layout,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Member>,
    /// `deny_unknown_fields`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_strict: bool,
    /// It stands for every variant that is not known.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_other: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    #[default]
    Named,
    Tuple,
    /// It is written as its one field that is not skipped.
    Newtype,
    Unit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    pub name: String,
    /// The key that it is written as, and then its aliases. A skipped field has none.
    pub keys: Vec<String>,
    pub form: Form,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absence: Option<Absence>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_flat: bool,
}

/// Why a field need not be on the wire.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Absence {
    /// The writer leaves it out at times.
    Omitted,
    /// The reader takes its type's default.
    Default,
    /// The reader calls this function, or with no name the `Default` of the struct.
    Computed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub name: String,
    pub tagging: Tagging,
    pub variants: Vec<Record>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tagging {
    External,
    Internal(String),
    Adjacent(String, String),
    Untagged,
    /// Each variant is its key as a number.
    Number,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Written,
    Read,
}

impl Member {
    pub fn new(name: impl Into<String>, form: Form) -> Member {
        let name = name.into();
        Member {
            keys: vec![name.clone()],
            name,
            form,
            absence: None,
            is_flat: false,
        }
    }
}

impl Record {
    /// What a newtype is written as.
    pub fn only(&self) -> Option<&Member> {
        let written = self.fields.iter().find(|field| !field.keys.is_empty());
        written.or(self.fields.first())
    }

    /// Its fields on the wire, with those of flattened structs in their place.
    pub fn members(&self) -> Vec<&Member> {
        let written = self.fields.iter().filter(|field| !field.keys.is_empty());
        written
            .flat_map(|field| match field.form.bare() {
                Form::Struct(inner) if field.is_flat => inner.members(),
                _ => vec![field],
            })
            .collect()
    }
}

impl Choice {
    /// The variant that reads this key.
    pub fn reader_of(&self, key: &str) -> Option<usize> {
        let named = self
            .variants
            .iter()
            .position(|variant| variant.keys.iter().any(|known| known == key));
        named.or_else(|| self.variants.iter().position(|variant| variant.is_other))
    }
}

impl Form {
    /// The form inside any newtypes and limits.
    pub fn bare(&self) -> &Form {
        match self {
            Form::Struct(record) if record.layout == Layout::Newtype => {
                record.only().map_or(self, |field| field.form.bare())
            }
            Form::Limited(inner, _) => inner.bare(),
            other => other,
        }
    }

    pub fn is_object(&self) -> bool {
        match self.bare() {
            Form::Struct(record) => record.layout == Layout::Named,
            Form::Enum(choice) => {
                choice.variants.len() == 1 && matches!(choice.tagging, Tagging::Internal(_))
            }
            _ => false,
        }
    }

    /// The forms of `Ok` and `Err`.
    pub fn as_result(&self) -> Option<(&Form, &Form)> {
        match self {
            Form::Enum(Choice { name, variants, .. })
                if name == "Result" && variants.len() == 2 =>
            {
                Some((
                    &variants[0].fields.first()?.form,
                    &variants[1].fields.first()?.form,
                ))
            }
            _ => None,
        }
    }

    /// The form of the `Ok` inside all outer `Result`s.
    pub fn success(&self) -> &Form {
        self.as_result().map_or(self, |(ok, _)| ok.success())
    }
}

impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = self.members();
        match self.layout {
            Layout::Unit => Ok(()),
            Layout::Named => {
                let shown = |member: &&Member| format!("{}: {}", member.keys[0], member.form);
                write!(f, "{{ {} }}", members.iter().map(shown).join(", "))
            }
            _ => write!(
                f,
                "({})",
                members.iter().map(|member| &member.form).join(", ")
            ),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((ok, error)) = self.as_result() {
            return write!(f, "Result<{ok}, {error}>");
        }
        match self {
            Form::Limited(inner, Limit::NonZero) => return write!(f, "NonZero<{inner}>"),
            Form::Limited(list, Limit::Length(length)) => return write!(f, "{list} of {length}"),
            _ => {}
        }
        match self.bare() {
            Form::Unit
            | Form::Struct(Record {
                layout: Layout::Unit,
                ..
            }) => f.write_str("()"),
            Form::Scalar(sort) => write!(f, "{sort}"),
            Form::Text => f.write_str("String"),
            Form::Option(inner) => write!(f, "Option<{inner}>"),
            Form::List(item) => write!(f, "[{item}]"),
            Form::Map(entry) => write!(f, "Map{entry}"),
            Form::Struct(record) => write!(f, "{record}"),
            Form::Enum(choice) => {
                let shown = |variant: &Record| Some(format!("{}{variant}", variant.keys.first()?));
                f.write_str(&choice.variants.iter().filter_map(shown).join(" | "))
            }
            Form::Opaque(name) => f.write_str(name),
            Form::Limited(inner, _) => inner.fmt(f),
        }
    }
}
