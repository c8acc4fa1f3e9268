//! Seeds faults in a crate's source, all of them in one copy.
//!
//! Each fault, or mutant, sits behind a switch that the probe sets at run time. The original code is
//! the first arm of a `match`, and each mutant is another. Nothing here knows types, so rustc refuses
//! some mutants, and those are withdrawn.

mod calls;
mod constants;
mod finder;
mod literals;
mod operators;
mod patterns;
mod render;
mod results;
mod scan;
#[cfg(test)]
mod tests;
mod undo;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use crate::index::Index;
use crate::index::parse::code_of;

pub use patterns::UNMATCHED;
pub use render::Complaint;
pub use undo::Undo;

/// A position in [`Schemata::mutants`].
pub type MutantId = u32;
/// The number by which the probe knows a switch.
pub type SwitchId = u32;

/// How the sides of a comparison stand. `guest/probe/switches.rs` has the same bits.
pub const LESS: u8 = 1;
pub const EQUAL: u8 = 2;
pub const GREATER: u8 = 4;
pub const ANY_ORDER: u8 = LESS | EQUAL | GREATER;

#[derive(Clone, Debug)]
pub struct Mutant {
    pub file: PathBuf,
    pub line: usize,
    /// The position in the index of the function that it is in. For an entry of a table, that is the
    /// first one that reads the table.
    pub function: usize,
    /// Completes "Fails if …".
    pub change: String,
    pub switch: SwitchId,
    /// The setting of the switch that turns it on. 0 is the original code.
    pub setting: u32,
    /// It can change a result only where the comparison at its switch has come out in one of these ways.
    pub shows_on: u8,
    /// The length of its table, if it is one of a sample of that table's entries.
    pub sampled_from: Option<usize>,
    pub is_withdrawn: bool,
    /// What takes the place of the original code.
    code: String,
}

/// A piece of a file that is put behind a switch.
struct Site {
    range: Range<usize>,
    switch: SwitchId,
    kind: Kind,
    is_withdrawn: bool,
}

#[derive(Clone, PartialEq)]
enum Kind {
    Expression,
    /// An expression whose value is dropped. Its range is empty at the start of a function.
    Statement,
    /// The pattern of an arm, which gets a guard. `binds` if a mutant needs the matched value.
    Pattern {
        binds: bool,
    },
    /// The start of a loop's body. It has no mutant, and only counts, so that an endless loop is soon stopped.
    Round,
    /// A use of a constant table. All its uses have one switch, whose setting names an entry.
    Table,
    /// A comparison that tells the probe its sides. It shares the switch of the expression around it.
    Comparison {
        operator: Range<usize>,
    },
}

struct File {
    text: String,
    sites: Vec<Site>,
    /// The bodies of its functions.
    bodies: Vec<Range<usize>>,
}

/// A crate with its mutants.
#[derive(Default)]
pub struct Schemata {
    pub mutants: Vec<Mutant>,
    /// Whether what it prints is a result, as that of a command is.
    pub is_command: bool,
    /// The mutants of each switch.
    switches: Vec<Vec<MutantId>>,
    files: BTreeMap<PathBuf, File>,
}

/// One way to get a piece of code wrong.
struct Change {
    code: String,
    /// Completes "Fails if …".
    words: String,
    /// Where in the file it is.
    at: usize,
    shows_on: u8,
}

impl Change {
    fn new(code: impl Into<String>, words: String, at: usize) -> Change {
        Change {
            code: code.into(),
            words,
            at,
            shows_on: ANY_ORDER,
        }
    }

    /// For a change that is told by what it replaces and what it puts there.
    fn of(code: impl Into<String>, (old, new): (&str, &str), at: usize) -> Change {
        Change::new(code, format!("{} becomes {}", quoted(old), quoted(new)), at)
    }

    fn without(code: impl Into<String>, part: &str, at: usize) -> Change {
        Change::new(code, format!("{} is left out", quoted(part)), at)
    }
}

/// The code on one short line, between backticks.
fn quoted(code: &str) -> String {
    const LONGEST: usize = 44;
    let lines = code.lines().map(str::trim);
    let joined = itertools::join(lines.filter(|line| !line.starts_with("//")), " ");
    let joined = joined.replace(" .", ".").replace("( ", "(");
    let mut short: String = joined.chars().take(LONGEST).collect();
    short.extend((short.len() < joined.len()).then_some('…'));
    match short.contains('`') {
        true => format!("`` {} ``", short.replace("``", "` `")),
        false => format!("`{short}`"),
    }
}

impl Schemata {
    /// `sources` has the text of each of the crate's modules.
    pub fn new(index: &Index, sources: &BTreeMap<PathBuf, String>) -> Schemata {
        let mut schemata = Schemata::default();
        schemata.add_crate(index, sources);
        schemata
    }

    /// Seeds one more crate of the same program.
    pub fn add_crate(&mut self, index: &Index, sources: &BTreeMap<PathBuf, String>) {
        let texts = sources.iter().map(|(path, text)| (&**path, code_of(text)));
        let scans = Vec::from_iter(texts.map(|(path, text)| scan::Scan::new(index, path, text)));
        let mut constants = constants::Constants::new(&scans);
        for scan in &scans {
            // A file that two crates share has its faults already.
            if self.files.contains_key(scan.path) {
                continue;
            }
            let file = File {
                sites: finder::sites(index, scan, &mut constants, self),
                text: scan.text.to_owned(),
                bodies: scan.bodies.iter().map(|body| body.range.clone()).collect(),
            };
            self.files.insert(scan.path.to_owned(), file);
        }
    }

    /// The mutants that are not withdrawn.
    pub fn seeded(&self) -> impl Iterator<Item = (MutantId, &Mutant)> {
        (0..).zip(&self.mutants).filter(|(_, it)| !it.is_withdrawn)
    }

    /// The seeded mutants of a switch. A probe that has gone wrong may name any number.
    pub fn behind(&self, switch: SwitchId) -> impl Iterator<Item = (MutantId, &Mutant)> + Clone {
        let ids = self.switches.get(switch as usize).into_iter().flatten();
        ids.map(|&id| (id, &self.mutants[id as usize]))
            .filter(|(_, mutant)| !mutant.is_withdrawn)
    }

    fn new_switch(&mut self) -> SwitchId {
        self.switches.push(Vec::new());
        self.switches.len() as SwitchId - 1
    }

    fn add(&mut self, mutant: Mutant) {
        self.switches[mutant.switch as usize].push(self.mutants.len() as MutantId);
        self.mutants.push(mutant);
    }
}
