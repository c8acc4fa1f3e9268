//! Inverse matching: the same phases, each aligned by itself, and then values within tolerances.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use super::tolerance::Tolerance;
use crate::testlet::channel::{Kind, rounded};
use crate::testlet::execute::Violation;
use crate::testlet::run::Run;

/// What a channel was allowed at each instant of the run. It is NaN where that is not a range.
pub struct Band {
    pub key: u64,
    pub limits: Vec<(f64, f64)>,
}

/// An instant of the run that is tested, and what is wrong there.
type Mismatch = (u64, String);

/// The values that one side has near an instant of the other, with their counts.
struct Nearby<'a> {
    values: &'a [Option<u64>],
    kind: Kind,
    range: Range<usize>,
    counts: BTreeMap<Option<(i64, u64)>, usize>,
}

impl Nearby<'_> {
    /// They sort as their numbers do.
    fn key(&self, value: Option<u64>) -> Option<(i64, u64)> {
        let order = |bits| {
            let signed = self.kind.number(bits).to_bits() as i64;
            signed ^ ((signed >> 63) as u64 >> 1) as i64
        };
        value.map(|bits| (order(bits), bits))
    }

    /// Neither end ever moves back.
    fn move_to(&mut self, range: Range<usize>) {
        for at in self.range.end..range.end {
            *self.counts.entry(self.key(self.values[at])).or_default() += 1;
        }
        for at in self.range.start..range.start {
            match self.counts.entry(self.key(self.values[at])) {
                Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
                Entry::Occupied(last) => _ = last.remove(),
                Entry::Vacant(_) => {}
            }
        }
        self.range = self.range.start.max(range.start)..self.range.end.max(range.end);
    }

    fn extremes(&self) -> Option<(u64, u64)> {
        let mut defined = self.counts.keys().flatten().map(|key| key.1);
        let least = defined.next()?;
        Some((least, defined.next_back().unwrap_or(least)))
    }
}

/// Holds each value of the `tested` run against the `reference`, or the other way round if `is_reference`.
/// It is done both ways, or else a run could leave out a peak or an event of the reference.
fn first_mismatch(
    tolerance: &Tolerance,
    [tested, reference]: [&Run; 2],
    is_reference: bool,
    limits: &mut [(f64, f64)],
) -> Option<Mismatch> {
    let (own, other) = match is_reference {
        true => (reference, tested),
        false => (tested, reference),
    };
    let (column, rate) = (&tolerance.column, own.rate);
    let (values, kind) = (own.course(column.key)?, column.kind);
    let mut nearby = Nearby {
        values: other.course(column.key)?,
        kind,
        range: 0..0,
        counts: BTreeMap::new(),
    };
    let slack = rate.instants_within(tolerance.time).min(other.length) as usize;
    let is_range = kind.is_continuous()
        || kind != Kind::Label && tolerance.absolute + tolerance.relative > 0.0;
    let mut first = None;
    for (((phase, here), (_, there)), span) in
        own.stretches().zip(other.stretches()).zip(&tested.spans)
    {
        for at in tolerance.selected(phase, &here, rate) {
            let offset = at - here.start;
            // Where a condition came later on one side, the extra time may have passed anywhere in the phase.
            let by_start = (there.start + offset).min(there.end - 1);
            let by_end = if span.ends_by_a_condition {
                there.end.saturating_sub(here.end - at).max(there.start)
            } else {
                by_start
            };
            nearby.move_to(
                by_start.min(by_end).saturating_sub(slack)
                    ..nearby.values.len().min(by_start.max(by_end) + slack + 1),
            );
            let (number, extremes) = (values[at].map(|bits| kind.number(bits)), nearby.extremes());
            let widened = |bits, side: f64| {
                let reference = number.filter(|_| is_reference).unwrap_or(kind.number(bits));
                let size = if reference.is_finite() {
                    reference.abs()
                } else {
                    0.0
                };
                kind.number(bits) + side * (tolerance.absolute + tolerance.relative * size)
            };
            let band =
                extremes.map(|(least, greatest)| (widened(least, -1.0), widened(greatest, 1.0)));
            if let (Some(band), Some(limit)) = (band, limits.get_mut(at)) {
                *limit = band;
            }
            let is_inside = is_range
                && number
                    .zip(band)
                    .is_some_and(|(number, (low, high))| (low..=high).contains(&number));
            if first.is_some() || is_inside || nearby.counts.contains_key(&nearby.key(values[at])) {
                continue;
            }
            let others = match (band, extremes) {
                (Some((low, high)), _)
                    if is_range && !is_reference && rounded(low) != rounded(high) =>
                {
                    format!("{} to {}", rounded(low), rounded(high))
                }
                (_, Some((least, greatest))) if least != greatest => format!(
                    "{} to {}",
                    column.shown(Some(least)),
                    column.shown(Some(greatest))
                ),
                (_, extremes) => column.shown(extremes.map(|(only, _)| only)),
            };
            let (name, value) = (&column.name, column.shown(values[at]));
            first = Some(match is_reference {
                true => (
                    by_start as u64,
                    format!("`{name}` is {others}, and never comes to the reference's {value}"),
                ),
                false => (
                    at as u64,
                    format!("`{name}` is {value}, and the reference allows {others}"),
                ),
            });
        }
    }
    first
}

/// What makes a run unfit to be compared, or to become a reference.
pub fn defect(run: &Run, tolerances: &[Tolerance]) -> Option<Violation> {
    tolerances.iter().find_map(|tolerance @ Tolerance { column, .. }| {
let mut wanted = run.stretches().filter(|(phase, _)| tolerance.is_for(phase)).peekable();
if wanted.peek().is_some() && wanted.all(|(phase, stretch)| tolerance.selected(phase, &stretch, run.rate).is_empty()) {
    return Some(run.violation(run.length - 1, format!("the window of `{}` has no instant; its times count from the start of the phase", column.name)));
}
        let values = run.course(column.key).unwrap_or_default();
        let is_nan =
            |value: &Option<u64>| value.is_some_and(|bits| column.kind.number(bits).is_nan());
        match values.iter().position(is_nan) {
            Some(at) => Some(run.violation(at as u64, format!("`{}` is NaN", column.name))),
            None if !column.is_event && values.iter().all(Option::is_none) => Some(run.violation(
                run.length - 1,
                format!(
                    "the channel `{}` is missing: it is compared, and nothing sets it",
                    column.name
                ),
            )),
            None => None,
        }
    })
}

fn other_phases(run: &Run, reference: &Run) -> Option<Mismatch> {
    let count = run.spans.len().max(reference.spans.len());
    let [ours, theirs] =
        [run, reference].map(|run| move |at: usize| run.spans.get(at).map(|span| &span.phase));
    let at = (0..count).find(|&at| ours(at) != theirs(at))?;
    let instant = run.spans.get(at).map_or(run.length - 1, |span| span.start);
    let cause = match (ours(at), theirs(at)) {
        (None, Some(theirs)) => {
            format!("the run ends early: the reference goes on to the phase `{theirs}`")
        }
        (_, Some(theirs)) => format!("the phases differ: here the reference enters `{theirs}`"),
        (_, None) => "the phases differ: the reference has ended before this one".to_owned(),
    };
    Some((instant, cause))
}

/// Only a phase that a condition ends may be cut short.
fn early_end(run: &Run, reference: &Run, slack: f64) -> Option<Mismatch> {
    let last = |run: &Run| {
        run.stretches()
            .last()
            .map_or(0, |(_, stretch)| stretch.len() as u64)
    };
    let lacking = last(reference)
        .saturating_sub(last(run))
        .min(reference.length.saturating_sub(run.length));
    let is_early =
        !run.spans.last()?.ends_by_a_condition && lacking > run.rate.instants_within(slack);
    let seconds = rounded(run.rate.seconds(lacking));
    let cause = format!("the run ends early: the reference goes on for {seconds} s");
    is_early.then_some((run.length - 1, cause))
}

/// Within a tolerance in time, one event would stand in for several.
fn other_count(tolerance: &Tolerance, run: &Run, reference: &Run) -> Option<Mismatch> {
    let column = &tolerance.column;
    let [ours, theirs] = [run, reference].map(|run| {
        let course = run.course(column.key).filter(|_| column.is_event)?;
        let instants = run
            .stretches()
            .flat_map(|(phase, stretch)| tolerance.selected(phase, &stretch, run.rate));
        Some(instants.filter(|&at| course[at].is_some()).count())
    });
    let (ours, theirs) = (ours?, theirs?);
    (ours != theirs).then(|| {
        (
            run.length - 1,
            format!(
                "the count of `{}` is {ours}, and in the reference {theirs}",
                column.name
            ),
        )
    })
}

/// The earliest mismatch, and the bands for its plot.
pub fn mismatch(
    run: &Run,
    reference: &Run,
    tolerances: &[Tolerance],
) -> (Option<Violation>, Vec<Band>) {
    let slack = tolerances
        .iter()
        .map(|tolerance| tolerance.time)
        .fold(f64::INFINITY, f64::min);
    if let Some((instant, cause)) =
        other_phases(run, reference).or_else(|| early_end(run, reference, slack))
    {
        return (Some(run.violation(instant, cause)), Vec::new());
    }
    let (mut found, mut bands) = (Vec::new(), Vec::new());
    for tolerance in tolerances {
        let mut limits = vec![(f64::NAN, f64::NAN); run.length as usize];
        let forth = first_mismatch(tolerance, [run, reference], false, &mut limits);
        found.extend(forth.or_else(|| first_mismatch(tolerance, [run, reference], true, &mut [])));
        found.extend(other_count(tolerance, run, reference).filter(|_| found.is_empty()));
        bands.push(Band {
            key: tolerance.column.key,
            limits,
        });
    }
    (
        found
            .into_iter()
            .min()
            .map(|(instant, cause)| run.violation(instant, cause)),
        bands,
    )
}
