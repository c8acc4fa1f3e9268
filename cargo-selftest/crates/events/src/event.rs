//! Everything that a command has to say. The JSON form of these is a public interface.

use std::collections::{BTreeMap, BTreeSet};

use selftest::report::{Blame, CaseReport, NotRun, Suspect};
use selftest_base::criteria::Criterion;
use selftest_models::learn::Violation;
use selftest_source::effects::catalogue::Kind;
use serde::{Deserialize, Serialize};

use super::Fact;

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Status {
        verb: &'static str,
        message: String,
    },
    Note {
        message: String,
    },
    Warning {
        message: String,
        help: String,
    },
    Error {
        message: String,
        help: String,
    },
    Io(IoPlace),
    /// A fixture that `init` inserted.
    Scaffold {
        #[serde(rename = "for")]
        type_name: String,
        file: String,
        line: usize,
        /// Whether the fixture works as it is. If not, it is commented out for the user to fill in.
        ready: bool,
    },
    /// A service that has no test.
    Untested {
        service: String,
        recorded: bool,
        reason: String,
        help: String,
    },
    Survivor(Survivor),
    Endpoint(Endpoint),
    /// A part of a result that varies, and that the test therefore leaves out.
    Masked {
        test: String,
        expression: String,
    },
    /// A committed expectation that no longer holds.
    Changed {
        test: String,
        expression: String,
        expected: String,
        actual: String,
        standing: selftest_cases::case::Standing,
        /// Why, if a person has found this result wrong.
        rejected: Option<String>,
        /// The name of the group that it is in.
        group: Option<String>,
    },
    /// A testlet's run that is not as its reference, or that has none.
    Reference {
        test: String,
        #[serde(rename = "new")]
        is_new: bool,
        /// Whether the run broke no watchdog, and so may become the reference.
        can_be_accepted: bool,
        message: String,
    },
    /// A committed case that no longer fits the API.
    Stale {
        test: String,
        reason: String,
    },
    /// Recorded behaviour that breaks a committed model.
    Violation(Violation),
    /// A criterion that has more goals for a service than it is given.
    Capped {
        service: String,
        criterion: Criterion,
        most: usize,
    },
    /// A fault, with an input that shows it on the compiled code.
    Finding {
        kind: &'static str,
        consumer: Option<String>,
        service: String,
        /// All the services that reach the fault.
        services: Vec<String>,
        /// The `Debug` text of each input, by its name.
        #[serde(serialize_with = "super::explored::as_json")]
        witness: BTreeMap<String, String>,
        message: String,
        /// The statements that lead to it, where the witness alone does not tell them.
        calls: Vec<String>,
        /// Whether the committed suite does not list the finding yet.
        new: bool,
    },
    /// The services whose code is not as it was.
    Edited {
        since: String,
        services: Vec<String>,
    },
    /// The runtime writes the JSON of these four, as it does in a deployed binary.
    #[serde(skip)]
    Case(CaseReport),
    #[serde(skip)]
    Blame(Blame),
    #[serde(skip)]
    Suspect(Suspect),
    #[serde(skip)]
    NotRun(NotRun),
    /// Always the last event.
    Summary {
        command: &'static str,
        status: u8,
        #[serde(flatten)]
        counts: Counts,
    },
    /// A part of what `show` says, which has a `type` of its own.
    #[serde(untagged)]
    Shown(Fact),
    /// An event of `explore`, which has a `type` of its own.
    #[serde(untagged)]
    Explored(super::explored::Explored),
    /// An event of `review`, `compare` or `history`, which has a `type` of its own.
    #[serde(untagged)]
    Reviewed(super::reviewed::Reviewed),
    /// An event about contracts, which has a `type` of its own.
    #[serde(untagged)]
    Contracted(super::contracts::Contracted),
}

/// What was asked of a server by one method and route, or of a command.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    pub program: String,
    /// A command has neither this nor a path, and its statuses are those that it exits with.
    pub method: Option<String>,
    pub path: Option<String>,
    pub statuses_recorded: Vec<i32>,
    pub statuses_tested: Vec<i32>,
}

/// A seeded fault that no test catches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Survivor {
    pub file: String,
    pub line: usize,
    pub function: String,
    pub change: String,
    /// Whether any input that was tried runs its code.
    pub reached: bool,
}

/// A function that does I/O itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct IoPlace {
    pub file: String,
    pub line: usize,
    pub function: String,
    /// The kind of I/O that `call` does, which `help` is about.
    pub kind: Kind,
    pub call: String,
    /// Every kind of I/O that the function does.
    pub kinds: BTreeSet<Kind>,
    pub help: String,
}

/// A command's totals, by name.
pub type Counts = std::collections::BTreeMap<&'static str, usize>;
