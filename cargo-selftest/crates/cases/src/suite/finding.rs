//! A finding of a contract's check, as the descriptor of its test and the store keep it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A witness has the first of these kinds that fits it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Signature,
    Unreachable,
    Panics,
    Refused,
    Unhandled,
    Drift,
}

/// One way in which a consumer would be hurt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    /// It stays the same when lines move, and for each version of the consumer.
    pub id: String,
    pub kind: Kind,
    pub operation: String,
    /// The provider's service, or the operation if it has none.
    pub service: String,
    pub message: String,
    /// The condition on the consumer's side.
    pub condition: String,
    /// The fixture's parameters, and the arguments of the call that goes wrong.
    pub witness: Map<String, Value>,
    /// Each call up to that one, as it goes over the wire.
    pub requests: Vec<Value>,
    pub place: Option<String>,
    /// The provider's reason to let it stand.
    pub accepted: Option<String>,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
