//! Every value of a run.

use std::ops::Range;

use super::channel::{Channel, Column};
use super::execute::Violation;
use super::execute::board::Board;
use super::execute::view::Rate;

/// The first two headings of a table. No channel can have such a name.
pub(super) const TIME: &str = "time [s]";
pub(super) const PHASE: &str = "test phase";

/// The channels and phases of one case, instant by instant.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) rate: Rate,
    /// How many instants it lasted.
    pub(super) length: u64,
    /// The first starts at 0. Its name is empty if there are no phases.
    pub(super) spans: Vec<Span>,
    pub(super) courses: Vec<(Column, Vec<Option<u64>>)>,
    /// The slot of each course, and how many of the board's entries have been looked at.
    slots: (Vec<usize>, usize),
}

/// One stay in a phase.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub phase: String,
    pub start: u64,
    /// So it may be longer in one run than in another. A reference does not say.
    pub ends_by_a_condition: bool,
}

impl Run {
    pub(super) fn new(rate: Rate) -> Run {
        Run {
            rate,
            length: 0,
            spans: Vec::new(),
            courses: Vec::new(),

            slots: (Vec::new(), 0),
        }
    }

    pub(super) fn record(&mut self, board: &Board) {
        let (entries, (slots, known)) = (board.entries(), &mut self.slots);
        for entry in entries[*known..].iter().filter(|entry| !entry.is_local) {
            self.courses
                .push((entry.column.clone(), vec![None; board.instant as usize]));
            slots.push(entry.slot);
        }
        *known = entries.len();
        for ((_, course), &slot) in self.courses.iter_mut().zip(&*slots) {
            course.push(board.slot(slot).value.get());
        }
    }

    /// Adds the channel, so that an event that never occurred is in the run too.
    pub(super) fn include(&mut self, column: &Column) {
        if self.course(column.key).is_none() {
            self.courses
                .push((column.clone(), vec![None; self.length as usize]));
        }
    }

    pub(super) fn course(&self, key: u64) -> Option<&[Option<u64>]> {
        self.courses
            .iter()
            .find(|(column, _)| column.key == key)
            .map(|(_, course)| &course[..])
    }

    /// Each stay in a phase, with its instants.
    pub(super) fn stretches(&self) -> impl Iterator<Item = (&str, Range<usize>)> {
        let ends = self
            .spans
            .iter()
            .skip(1)
            .map(|span| span.start)
            .chain([self.length]);
        self.spans
            .iter()
            .zip(ends)
            .map(|(span, end)| (&*span.phase, span.start as usize..end as usize))
    }

    pub(super) fn phase_at(&self, instant: u64) -> &str {
        self.spans
            .iter()
            .rfind(|span| span.start <= instant)
            .map_or("", |span| &span.phase)
    }

    pub(super) fn violation(&self, instant: u64, cause: String) -> Violation {
        let shown = |(column, course): &(Column, Vec<Option<u64>>)| {
            column.statement(course[instant as usize])
        };
        Violation {
            instant: Some(instant),
            cause,
            values: self.courses.iter().filter_map(shown).collect(),
        }
    }

    /// How many seconds it lasted.
    pub fn duration(&self) -> f64 {
        self.rate.seconds(self.length - 1)
    }

    /// Each phase that was entered, with the time at which it was.
    pub fn phases(&self) -> Vec<(f64, &str)> {
        let named = self.spans.iter().filter(|span| !span.phase.is_empty());
        named
            .map(|span| (self.rate.seconds(span.start), &*span.phase))
            .collect()
    }

    /// The times at which the channel is defined, with its values.
    pub fn values<T: Copy>(&self, channel: Channel<T>) -> Vec<(f64, T)> {
        let course = self.course(channel.key).unwrap_or_default().iter().zip(0..);
        course
            .filter_map(|(value, instant)| {
                Some((self.rate.seconds(instant), channel.decode((*value)?)))
            })
            .collect()
    }

    /// A row for each instant. An undefined value is an empty cell.
    pub fn csv(&self) -> String {
        self.table(
            &Vec::from_iter(self.courses.iter().map(|(column, _)| column)),
            false,
        )
    }

    /// If it `is_sparse`, it has only the rows in which something changes, and names a phase where it begins.
    /// No cell needs quotes, since all names are plain.
    pub(super) fn table(&self, columns: &[&Column], is_sparse: bool) -> String {
        let courses: Vec<_> = columns
            .iter()
            .filter_map(|column| Some((column, self.course(column.key)?)))
            .collect();
        let mut text = format!("{TIME},{PHASE}");
        text.extend(
            courses
                .iter()
                .map(|(column, _)| format!(",{}", column.name)),
        );
        for (phase, stretch) in self.stretches() {
            for at in stretch.clone() {
                let is_first = at == stretch.start;
                let is_needed = || {
                    is_first
                        || at as u64 + 1 == self.length
                        || courses
                            .iter()
                            .any(|(_, course)| course[at] != course[at - 1])
                };
                if is_sparse && !is_needed() {
                    continue;
                }
                text += &format!(
                    "\n{},{}",
                    self.rate.seconds(at as u64),
                    if is_first || !is_sparse { phase } else { "" }
                );
                text.extend(courses.iter().map(|(column, course)| {
                    format!(
                        ",{}",
                        course[at].map(|bits| column.text(bits)).unwrap_or_default()
                    )
                }));
            }
        }
        text + "\n"
    }
}
