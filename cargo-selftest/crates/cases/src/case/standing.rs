//! How far an expected result has been confirmed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The variants are in order, from the weakest to the strongest.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It is to be checked, and has not been computed yet
    Unknown,
    /// A later call needs it, and it is not checked
    Intermediate,
    /// The code gave it, and nobody has looked
    #[default]
    Pending,
    /// The code gave it for recorded inputs, or someone found it plausible
    #[serde(alias = "weak-accept")]
    #[value(alias = "weak_accept", alias = "weak")]
    WeakAccept,
    /// Someone has verified it
    #[serde(alias = "strong-accept")]
    #[value(alias = "strong_accept", alias = "strong")]
    StrongAccept,
    /// Someone has stated it, and no tool changes it
    Specified,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Standing::Unknown => "unknown",
            Standing::Intermediate => "intermediate",
            Standing::Pending => "pending",
            Standing::WeakAccept => "weak accept",
            Standing::StrongAccept => "strong accept",
            Standing::Specified => "specified",
        })
    }
}
