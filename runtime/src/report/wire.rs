//! What passes between a runner and the process that runs a case.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::arbiter::{Ending, Evidence};
use crate::verdict::{Kind, Local, Mode, Side, Verdict};

/// Starts the line by which a plain `cargo test` tells of an inconclusive case.
pub const INCONCLUSIVE_MARK: &str = "selftest: INCONCLUSIVE";

const TICKET: &str = "selftest-ticket-1:";

/// Tells a test program its mode, and the file for its evidence.
///
/// It is an argument and no variable, so that nothing can inherit it or have it by accident.
#[derive(Debug, PartialEq, Eq)]
pub struct Ticket {
    pub mode: Mode,
    pub path: PathBuf,
}

impl Ticket {
    pub fn argument(&self) -> String {
        format!("{TICKET}{}:{}", self.mode.encode(), self.path.display())
    }

    pub fn parse(argument: &OsStr) -> Option<Ticket> {
        let (mode, path) = argument.to_str()?.strip_prefix(TICKET)?.split_once(':')?;
        Some(Ticket {
            mode: Mode::decode(mode)?,
            path: path.into(),
        })
    }
}

impl Mode {
    pub(crate) fn encode(self) -> String {
        format!("{},{},{}", self.live, self.exclusive, self.stop_at_first)
    }

    pub(crate) fn decode(text: &str) -> Option<Mode> {
        let mut flags = text.split(',').map(|flag| flag.parse().ok());
        Some(Mode {
            live: flags.next()??,
            exclusive: flags.next()??,
            stop_at_first: flags.next()??,
        })
    }
}

impl Evidence {
    /// One line, of fields that tabs part.
    #[doc(hidden)]
    pub fn encode(&self) -> String {
        let mut fields = Vec::from(match &self.ending {
            Ending::Completed => ["completed", ""],
            Ending::Failed(why) => ["failed", why],
            Ending::Stopped => ["stopped", ""],
            Ending::Aborted(why) => ["aborted", why],
            Ending::TimedOut => ["timed out", ""],
            Ending::Ignored => ["ignored", ""],
            Ending::HeldBack(why) => ["held back", why],
        });
        for local in &self.locals {
            fields.extend([local.verdict.name(), local.side.name(), local.kind.name()]);
            fields.extend([&*local.party, &*local.message]);
        }
        let escape = |field: &str| {
            field
                .replace('%', "%p")
                .replace('\t', "%t")
                .replace('\n', "%n")
        };
        fields
            .into_iter()
            .map(escape)
            .collect::<Vec<_>>()
            .join("\t")
            + "\n"
    }

    /// `None` unless it is a whole line.
    #[doc(hidden)]
    pub fn decode(line: &str) -> Option<Evidence> {
        let unescape = |field: &str| {
            field
                .replace("%n", "\n")
                .replace("%t", "\t")
                .replace("%p", "%")
        };
        let fields: Vec<String> = line.strip_suffix('\n')?.split('\t').map(unescape).collect();
        let [ending, why, locals @ ..] = fields.as_slice() else {
            return None;
        };
        let ending = match ending.as_str() {
            "completed" => Ending::Completed,
            "failed" => Ending::Failed(why.clone()),
            "stopped" => Ending::Stopped,
            "aborted" => Ending::Aborted(why.clone()),
            "timed out" => Ending::TimedOut,
            "ignored" => Ending::Ignored,
            "held back" => Ending::HeldBack(why.clone()),
            _ => return None,
        };
        let local = |fields: &[String]| match fields {
            [verdict, side, kind, party, message] => Some(Local {
                verdict: Verdict::named(verdict)?,
                side: Side::named(side)?,
                kind: Kind::named(kind)?,
                party: party.clone(),
                message: message.clone(),
            }),
            _ => None,
        };
        let locals = locals.chunks(5).map(local).collect::<Option<_>>()?;
        Some(Evidence { ending, locals })
    }
}
