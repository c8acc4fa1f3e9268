//! Turns how a case ended, and its local verdicts, into its one verdict.

use crate::verdict::{Kind, Local, Verdict};
use crate::visit::Visit;

/// How the body of a case ended. The texts say why, for people.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// As it should: it returned, or panicked as `#[should_panic]` asks.
    Completed,
    /// An assertion failed, it returned an error, or it did not panic as it should.
    Failed(String),
    /// A check of its context ended it early, and left a local verdict.
    Stopped,
    /// Its process died.
    Aborted(String),
    TimedOut,
    /// The standard harness skipped it.
    Ignored,
    /// The runner did not start it.
    HeldBack(String),
}

/// All that is known of one run of a case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub ending: Ending,
    pub locals: Vec<Local>,
    /// In the order of their first calls. There is none without hooks.
    pub visits: Vec<Visit>,
}

impl From<Ending> for Evidence {
    fn from(ending: Ending) -> Evidence {
        Evidence {
            ending,
            locals: Vec::new(),
            visits: Vec::new(),
        }
    }
}

impl Evidence {
    /// `None` if the case was held back.
    pub fn verdict(&self) -> Option<Verdict> {
        let worst = self.locals.iter().map(|local| local.verdict).max();
        let worst = worst.unwrap_or(Verdict::Pass);
        let needs_exclusive = |local: &Local| local.kind == Kind::NeedsExclusive;
        Some(match self.ending {
            Ending::Aborted(_) | Ending::TimedOut => worst.max(Verdict::Error),
            _ if worst >= Verdict::Error => worst,
            Ending::HeldBack(_) => return None,
            _ if self.locals.iter().any(needs_exclusive) => return None,
            Ending::Completed => worst,
            Ending::Failed(_) if worst == Verdict::Pass => Verdict::Fail,
            // An assertion shows nothing in a context that is not the one it was written for.
            Ending::Failed(_) | Ending::Stopped | Ending::Ignored => Verdict::Inconclusive,
        })
    }

    /// One line or more for each thing that was wrong or held back.
    pub fn explanation(&self) -> String {
        let ending = match &self.ending {
            Ending::Completed | Ending::Stopped => None,
            Ending::TimedOut => Some("it did not end in time"),
            Ending::Ignored => Some("it is ignored"),
            Ending::Failed(why) | Ending::Aborted(why) | Ending::HeldBack(why) => Some(&**why),
        };
        let notable = self
            .locals
            .iter()
            .filter(|local| local.kind != Kind::Confirmed);
        let mut lines: Vec<String> = notable.map(Local::to_string).collect();
        lines.dedup();
        lines.extend(ending.map(str::to_owned));
        lines.join("\n")
    }
}
