//! What the page shows. `scripts/types.d.ts` says the same to its scripts.

use std::collections::BTreeMap;

use selftest_cases::case::Standing;
use selftest_cases::check::reading::Check;
use selftest_cases::history::results::{Change, Suspicion, Totals};
use selftest_cases::operation::{Offer, Operation};
use selftest_cases::suite::spec::Spec;
use selftest_events::Fact;
use selftest_events::diff::Line;
use serde::Serialize;

#[derive(Serialize)]
pub struct Data {
    pub date: String,
    pub packages: Vec<Package>,
}

#[derive(Serialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub spec: Spec,
    /// It changes with the source.
    pub stamp: String,
    pub tests: Vec<TestRow>,
    pub groups: Vec<GroupRow>,
    pub sources: Vec<Source>,
    /// `None` if the source or the suite has changed since the last `generate`.
    pub survivors: Option<Vec<selftest_events::Survivor>>,
    pub findings: Vec<Finding>,
    pub suspects: Vec<Suspicion>,
    pub plots: Vec<Plot>,
    pub history: Vec<Version>,
    pub services: Vec<Service>,
    /// For the workbench.
    pub offers: Vec<Offer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Holds,
    Fails,
    /// It no longer fits the API.
    Stale,
    /// Its features are off, or it is written in Rust and has not been run.
    NotRun,
}

#[derive(Serialize)]
pub struct TestRow {
    pub id: String,
    pub title: String,
    pub set: String,
    pub group: Option<String>,
    pub state: State,
    /// Why it is stale, or what it printed.
    pub output: Option<String>,
    /// A test that is written in Rust has none.
    pub described: Option<Described>,
}

#[derive(Serialize)]
pub struct Described {
    pub service: String,
    pub purpose: String,
    pub standing: Standing,
    pub is_waiting: bool,
    pub rejected: Option<String>,
    pub pre: Vec<String>,
    pub specification: Option<String>,
    pub implementation: Option<String>,
    pub statements: Vec<String>,
    pub checks: Vec<CheckRow>,
    /// The name of the check that a decision is most likely about.
    pub main_check: Option<String>,
    /// A person has ruled on the result that differs, so it is not accepted along with others.
    pub is_firm: bool,
    /// A digest of what is shown. A decision repeats it, so that it applies only to that.
    pub seen: String,
    /// For the workbench.
    pub operation: Option<Operation>,
}

#[derive(Serialize)]
pub struct CheckRow {
    #[serde(flatten)]
    pub check: Check,
    pub diff: Vec<Line>,
}

/// Changed tests with one cause.
#[derive(Serialize)]
pub struct GroupRow {
    pub name: String,
    pub title: String,
    /// The changed lines of the source, each with its sign.
    pub lines: Vec<(char, String)>,
    /// The groups whose changes its results show as well.
    pub with: Vec<String>,
    pub tests: Vec<String>,
}

#[derive(Serialize)]
pub struct ChangeRow {
    #[serde(flatten)]
    pub change: Change,
    /// One for each of its results.
    pub diffs: Vec<Vec<Line>>,
}

#[derive(Serialize)]
pub struct Source {
    pub path: String,
    pub text: String,
    /// How often each line ran, for the lines that have code.
    pub counts: BTreeMap<usize, u64>,
}

#[derive(Serialize)]
pub struct Finding {
    pub kind: String,
    pub service: String,
    pub message: String,
    pub is_accepted: bool,
}

#[derive(Serialize)]
pub struct Plot {
    pub name: String,
    pub image: String,
}

#[derive(Serialize)]
pub struct Version {
    #[serde(flatten)]
    pub totals: Totals,
    /// What changed since the version before it.
    pub changes: Vec<ChangeRow>,
    /// The names of the operations that did not pass.
    pub failures: Vec<String>,
    /// It is the latest of an implementation other than the one that the committed tests call.
    pub is_rival: bool,
}

#[derive(Serialize)]
pub struct Service {
    pub id: String,
    pub component: String,
    pub path: String,
    pub line: usize,
    pub last_line: usize,
    /// How many tests call it, directly or not.
    pub tests: usize,
    /// Whether each state of its automaton ends a call.
    pub states: Vec<bool>,
    pub edges: Vec<Edge>,
    pub facts: Vec<Fact>,
}

#[derive(Serialize)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub call: String,
    /// The callee's component, or its provider if it has one.
    pub component: String,
    pub is_external: bool,
    pub is_recorded: bool,
    pub is_covered: bool,
}

/// A case after one of its steps.
#[derive(Serialize)]
pub struct Moment {
    pub statement: String,
    /// What it gave, or what became of it.
    pub value: String,
    /// What is expected, if it is not that.
    pub expected: Option<String>,
    /// The results that it used, as they are afterwards.
    pub variables: Vec<(String, String)>,
    pub functions: Vec<Ran>,
}

#[derive(Serialize)]
pub struct Ran {
    pub path: String,
    pub line: usize,
    pub last_line: usize,
    pub counts: BTreeMap<usize, u64>,
}
