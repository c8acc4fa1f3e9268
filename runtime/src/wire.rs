//! What passes between a runner and the process that runs a case.

use std::ffi::OsStr;
use std::path::PathBuf;

use crate::arbiter::{Ending, Evidence};
use crate::recording::Site;
use crate::verdict::{Kind, Local, Mode, Side, Verdict};
use crate::visit::Visit;

/// Starts the line by which a plain `cargo test` tells of an inconclusive case.
pub const INCONCLUSIVE_MARK: &str = "selftest: INCONCLUSIVE";

/// Every case of `testlets!` is in it.
pub const TESTLET_CATEGORY: &str = "Testlet";

/// What a testlet that has a reference leaves in a directory for `cargo selftest review`.
pub mod review {
    /// Starts the argument that names the directory. Like a ticket, it poses as a name to skip.
    pub const MARK: &str = "selftest-review-1:";
    /// The path of its reference, from the package's directory.
    pub const NAME: &str = "name";
    /// Why it failed.
    pub const COMPLAINT: &str = "complaint";
    /// Its run, if that differs from the reference and is fit to replace it.
    pub const PROPOSAL: &str = "proposal";
}

/// Stands where the next local verdict would, before the visits.
const VISITS: &str = "visits";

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
        let visits: Vec<[String; VISIT_FIELDS]> = self.visits.iter().map(Visit::fields).collect();
        fields.extend((!visits.is_empty()).then_some(VISITS));
        fields.extend(visits.iter().flatten().map(String::as_str));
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
        let [ending, why, rest @ ..] = fields.as_slice() else {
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
        let mut starts = (0..rest.len()).step_by(5);
        let (locals, visits) = match starts.find(|&at| rest[at] == VISITS) {
            Some(at) => (&rest[..at], &rest[at + 1..]),
            None => (rest, &[][..]),
        };
        Some(Evidence {
            ending,
            locals: locals.chunks(5).map(local).collect::<Option<_>>()?,
            visits: visits
                .chunks(VISIT_FIELDS)
                .map(Visit::from_fields)
                .collect::<Option<_>>()?,
        })
    }
}

const VISIT_FIELDS: usize = 14;

impl Visit {
    /// What is absent is empty.
    fn fields(&self) -> [String; VISIT_FIELDS] {
        let site = self.site.clone();
        [
            site.package,
            site.module,
            site.file,
            site.line.to_string(),
            site.owner.unwrap_or_default(),
            site.trait_name.unwrap_or_default(),
            site.function,
            site.is_external.to_string(),
            self.component.clone(),
            self.provider.clone().unwrap_or_default(),
            self.callers
                .iter()
                .map(|caller| caller.map_or("case ".to_owned(), |at| format!("{at} ")))
                .collect(),
            self.is_last.to_string(),
            self.panicked.to_string(),
            self.answer.map_or("", Verdict::name).to_owned(),
        ]
    }

    fn from_fields(fields: &[String]) -> Option<Visit> {
        let mut fields = fields.iter().cloned();
        let mut next = || fields.next();
        let present = |field: String| (!field.is_empty()).then_some(field);
        Some(Visit {
            site: Site {
                package: next()?,
                module: next()?,
                file: next()?,
                line: next()?.parse().ok()?,
                owner: present(next()?),
                trait_name: present(next()?),
                function: next()?,
                is_external: next()?.parse().ok()?,
            },
            component: next()?,
            provider: present(next()?),
            callers: next()?
                .split_whitespace()
                .map(|caller| caller.parse().ok())
                .collect(),
            is_last: next()?.parse().ok()?,
            panicked: next()?.parse().ok()?,
            answer: Verdict::named(&next()?),
            clue: None,
        })
    }
}
