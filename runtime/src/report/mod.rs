//! The outcome of a run, as both `cargo selftest run` and a deployed binary give it.

pub(crate) mod json;
mod junit;
mod suspect;

use std::cmp::Reverse;
use std::fmt;
use std::time::Duration;

#[cfg(feature = "testlets")]
pub(crate) use self::junit::escaped;
pub use self::suspect::{NotRun, Stop, Suspect};
use crate::arbiter::Evidence;
use crate::sort::sort_by;
use crate::verdict::{Kind, Side, Verdict};

/// The terminal names no more of the cases that were not run.
const NAMED_NOT_RUN: usize = 3;

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// In the order in which they ended.
    pub cases: Vec<CaseReport>,
    pub not_run: Vec<NotRun>,
    /// The likeliest first.
    pub suspects: Vec<Suspect>,
}

#[derive(Clone, Debug)]
pub struct CaseReport {
    pub name: String,
    pub evidence: Evidence,
    pub duration: Duration,
}

/// One party that local verdicts found at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blame {
    pub side: Side,
    pub party: String,
    pub kinds: Vec<Kind>,
    pub cases: usize,
}

/// Each verdict, with its total's name in JSON and on the terminal.
const TOTALS: [(Option<Verdict>, &str, &str); 5] = [
    (Some(Verdict::Pass), "passed", "passed"),
    (Some(Verdict::Fail), "failed", "failed"),
    (Some(Verdict::Inconclusive), "inconclusive", "inconclusive"),
    (Some(Verdict::Error), "errors", "in error"),
    (None, "held_back", "held back"),
];

impl CaseReport {
    /// `None` if it was held back.
    pub fn verdict(&self) -> Option<Verdict> {
        self.evidence.verdict()
    }

    pub fn label(&self) -> &'static str {
        match self.verdict() {
            Some(Verdict::Pass) => "PASS",
            Some(Verdict::Fail) => "FAIL",
            Some(Verdict::Inconclusive) => "UNDECIDED",
            Some(Verdict::Error) => "ERROR",
            None => "HELD BACK",
        }
    }
}

/// What follows the label, which is 12 columns wide.
impl fmt::Display for CaseReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        let explanation = self.evidence.explanation();
        explanation
            .trim()
            .lines()
            .try_for_each(|line| write!(f, "\n{:13}{line}", ""))
    }
}

impl Report {
    /// `None` counts the cases that were held back.
    pub fn count(&self, verdict: Option<Verdict>) -> usize {
        self.cases
            .iter()
            .filter(|case| case.verdict() == verdict)
            .count()
    }

    /// Whether every case that ran passed.
    pub fn is_success(&self) -> bool {
        self.exit_status() == 0
    }

    /// 1 after a `fail` or an `error`, else 4 after an `inconclusive`, else 0.
    pub fn exit_status(&self) -> u8 {
        match self.cases.iter().filter_map(CaseReport::verdict).max() {
            Some(Verdict::Fail | Verdict::Error) => 1,
            Some(Verdict::Inconclusive) => 4,
            Some(Verdict::Pass) | None => 0,
        }
    }

    /// The totals of the `summary` event. `tests` are those that have a verdict.
    pub fn totals(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let each = TOTALS.map(|(verdict, name, _)| (name, self.count(verdict)));
        [("tests", self.cases.len() - self.count(None))]
            .into_iter()
            .chain(each)
            .chain([("not_run", self.not_run.len())])
    }

    /// `3 passed, 0 failed, 1 held back`.
    pub fn summary(&self) -> String {
        let mut totals = Vec::from(TOTALS.map(|(verdict, _, words)| (self.count(verdict), words)));
        totals.push((self.not_run.len(), "not run"));
        let locals = || self.cases.iter().flat_map(|case| &case.evidence.locals);
        let calls = [
            (Kind::Confirmed, "confirmed"),
            (Kind::HeldBack, "held back"),
        ]
        .map(|(kind, words)| (locals().filter(|local| local.kind == kind).count(), words));
        let list = |parts: &[(usize, &str)], always: usize| {
            let shown = parts
                .iter()
                .enumerate()
                .filter(|(at, (count, _))| *at < always || *count > 0);
            shown
                .map(|(_, (count, words))| format!("{count} {words}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match (list(&totals, 2), list(&calls, 0)) {
            (cases, calls) if calls.is_empty() => cases,
            (cases, calls) => format!("{cases}; live calls: {calls}"),
        }
    }

    /// Why it stopped early, and some of the cases that it left.
    pub fn stopped(&self) -> Option<String> {
        let (named, others) = self.not_run.split_at(self.not_run.len().min(NAMED_NOT_RUN));
        let names: Vec<&str> = named.iter().map(|case| &*case.name).collect();
        let more = match others.len() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        Some(format!(
            "by `{}`, before {}{more}",
            named.first()?.stop.flag(),
            names.join(", ")
        ))
    }

    /// What to say beside the suspects, if their probabilities are not exact.
    pub fn caveat(&self) -> Option<&'static str> {
        let is_approximate = self.suspects.iter().any(|suspect| suspect.is_approximate);
        is_approximate.then_some("these probabilities are approximate: the failures overlap too much for an exact circuit")
    }

    /// Those at fault in the most cases come first.
    pub fn blamed(&self) -> Vec<Blame> {
        fn rank(blame: &Blame) -> impl Ord {
            (Reverse(blame.cases), blame.side.name(), &blame.party)
        }
        // Searching will do for so few, and adds less to a deployed binary than a tree.
        let mut blamed: Vec<Blame> = Vec::new();
        for case in &self.cases {
            let mut counted = Vec::new();
            let locals = case.evidence.locals.iter();
            for local in locals.filter(|local| local.verdict >= Verdict::Error) {
                let is_it = |blame: &Blame| blame.side == local.side && blame.party == local.party;
                let position = blamed.iter().position(is_it).unwrap_or_else(|| {
                    blamed.push(Blame {
                        side: local.side,
                        party: local.party.clone(),
                        kinds: Vec::new(),
                        cases: 0,
                    });
                    blamed.len() - 1
                });
                let blame = &mut blamed[position];
                push_new(&mut blame.kinds, local.kind);
                blame.cases += usize::from(push_new(&mut counted, position));
            }
        }
        sort_by(&mut blamed, |one, other| rank(one).cmp(&rank(other)));
        blamed
    }
}

/// Adds the item unless it is there, and returns whether it was new. A set would add to a deployed binary.
pub(crate) fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) -> bool {
    let is_new = !items.contains(&item);
    items.extend(is_new.then_some(item));
    is_new
}

/// `1 case`, `2 cases`.
pub(crate) fn cases(count: usize) -> String {
    format!("{count} case{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Blame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (side, party, cases) = (self.side, &self.party, cases(self.cases));
        let kinds = Vec::from_iter(self.kinds.iter().map(|kind| kind.name())).join(", ");
        write!(f, "{side} {party}: {kinds}, in {cases}")
    }
}

/// The cases that did not pass, the totals, and who is blamed.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in self
            .cases
            .iter()
            .filter(|case| case.verdict() != Some(Verdict::Pass))
        {
            writeln!(f, "{:>12} {case}", case.label())?;
        }
        f.write_str(&self.conclusion())
    }
}

impl Report {
    /// The terminal's lines after the last case.
    pub(crate) fn conclusion(&self) -> String {
        let line = |label: &str, text: &dyn fmt::Display| format!("{label:>12} {text}");
        let mut lines = Vec::from_iter(self.stopped().map(|text| line("Stopped", &text)));
        lines.push(line("Finished", &self.summary()));
        lines.extend(self.blamed().iter().map(|blame| line("Blamed", blame)));
        let notable = self.suspects.iter().filter(|suspect| suspect.is_notable());
        lines.extend(notable.map(|suspect| line("Suspect", suspect)));
        lines.extend(self.caveat().map(|caveat| format!("note: {caveat}")));
        lines.join("\n")
    }
}
