//! What `explore` says. The JSON form of these is a public interface.

use std::collections::BTreeMap;

use selftest::value::Value;
use selftest_cases::case::json::json;
use serde::{Serialize, Serializer};

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Explored {
    Path(Box<PathReport>),
    /// A value that a traced run bound or assigned, or with an empty name a decision that it made.
    Step {
        place: String,
        name: String,
        value: String,
    },
    /// How often a traced run executed a line.
    Line {
        place: String,
        count: usize,
    },
    /// A function that the interpreter does not understand whole.
    Gap {
        function: String,
        place: String,
        reason: String,
        /// The place is in a function that it calls.
        in_callee: bool,
    },
    /// A recorded call that the interpreter gives another result.
    Disagreement {
        function: String,
        inputs: String,
        interpreted: String,
        recorded: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PathOutcome {
    Returns,
    Panics,
    Infeasible,
    Undecided,
}

#[derive(Debug, Serialize)]
pub struct PathReport {
    pub service: String,
    pub decisions: String,
    pub condition: String,
    /// The name and the `Debug` text of each input.
    #[serde(serialize_with = "in_order")]
    pub inputs: Vec<(String, String)>,
    pub outcome: PathOutcome,
    /// Whether the compiled code had this outcome with these inputs.
    pub confirmed: bool,
    /// What it returned, or the panic's message.
    pub result: Option<String>,
    /// Where it panics, or what leaves it undecided.
    pub place: Option<String>,
    pub reason: Option<String>,
    /// The statements of the case that was run, where the inputs alone do not tell them.
    pub calls: Vec<String>,
    #[serde(skip)]
    pub case: Option<selftest_cases::case::Case>,
}

impl PathReport {
    /// Whether the path was neither confirmed by a run nor ruled out.
    pub fn is_open(&self) -> bool {
        !self.confirmed && self.outcome != PathOutcome::Infeasible
    }
}

/// Numbers, booleans, texts and lists of them are JSON's own. Anything else stays its `Debug` text.
pub fn as_json<S: Serializer>(
    texts: &BTreeMap<String, String>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    in_order(&Vec::from_iter(texts.clone()), serializer)
}

fn in_order<S: Serializer>(texts: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    let value = |text: &str| json(&Value::from_debug(text)).unwrap_or_else(|| text.into());
    serializer.collect_map(texts.iter().map(|(name, text)| (name, value(text))))
}
