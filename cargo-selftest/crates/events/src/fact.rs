//! What `show` has to say. The JSON form of these is a public interface.

use selftest_base::criteria::Criterion;
use serde::Serialize;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Fact {
    /// Comes before the other facts about the service.
    Service {
        service: String,
        calls: usize,
        inputs: usize,
    },
    Interaction(Interaction),
    Invariant(Invariant),
    /// An invariant that held in the calls that it was learned from, and is not stated.
    Dropped {
        service: String,
        caller: Option<String>,
        condition: String,
        reason: &'static str,
    },
    Coverage(Coverage),
    /// Requests that the service made to another process.
    ServedBy(Remote),
    /// Requests from another process that the service answered.
    CalledFrom(Remote),
}

/// The requests from one external call to one service of another process.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Remote {
    pub consumer: Party,
    /// The external call.
    pub call: String,
    pub provider: Party,
    pub requests: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Party {
    /// `None` for a consumer if no service made the external call.
    pub service: Option<String>,
    pub program: String,
    pub package: String,
}

#[derive(Debug, Serialize)]
pub struct Interaction {
    pub service: String,
    /// `None` if no call ran to its end, or the expression would be too long.
    pub learned: Option<String>,
    /// How many states the minimal automaton of the learned calls has.
    pub states: usize,
    pub source: Option<String>,
    pub same_language: bool,
    /// What the source allows and no call did.
    pub unseen: Vec<String>,
    /// Why `source` may be off.
    pub doubts: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Invariant {
    pub service: String,
    pub caller: Option<String>,
    pub text: String,
    /// The recorded calls that it applied to, and about how many distinct inputs those had.
    pub calls: usize,
    pub inputs: usize,
    pub committed: bool,
}

#[derive(Debug, Serialize)]
pub struct Coverage {
    pub service: String,
    pub criterion: Criterion,
    pub capped: bool,
    /// The goals that a test meets.
    pub covered: Vec<String>,
    /// The goals that a recorded call meets, and no test does.
    pub untested: Vec<String>,
    /// The goals that neither a test nor a recorded call meets.
    pub unreached: Vec<String>,
}

impl Coverage {
    pub fn new(service: &str, criterion: Criterion) -> Coverage {
        Coverage {
            service: service.to_owned(),
            criterion,
            capped: false,
            covered: Vec::new(),
            untested: Vec::new(),
            unreached: Vec::new(),
        }
    }

    pub fn add(&mut self, goal: String, is_covered: bool, is_reached: bool) {
        match (is_covered, is_reached) {
            (true, _) => self.covered.push(goal),
            (_, true) => self.untested.push(goal),
            _ => self.unreached.push(goal),
        }
    }
}
