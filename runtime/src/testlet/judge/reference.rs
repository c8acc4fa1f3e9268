//! A reference run as a file: CSV under a title, with a row only where something changes.

use crate::testlet::channel::Column;
use crate::testlet::execute::view::Rate;
use crate::testlet::run::{PHASE, Run, Span, TIME};
use crate::testlet::sheet::Sheet;

const TITLE: &str = "selftest reference";
const VERSION: u32 = 1;

pub fn write(run: &Run, columns: &[&Column]) -> String {
    format!(
        "{TITLE},version {VERSION},{} Hz\n{}",
        run.rate.0,
        run.table(columns, true)
    )
}

/// `run` is the one that it will be compared with.
pub fn read(bytes: &[u8], columns: &[&Column], run: &Run) -> Result<Run, Unreadable> {
    // A later version may have any layout, but not another first line.
    let first = encoding_rs::UTF_8
        .decode(bytes)
        .0
        .lines()
        .find(|line| line.contains(TITLE))
        .map(str::to_owned);
    let title = first.ok_or_else(|| format!("it does not start with `{TITLE}`"))?;
    let words: Vec<&str> = title.split([' ', ',', ';', '\t', '"']).collect();
    let beside = |word: &str, side: usize| {
        words
            .windows(2)
            .find(|pair| pair[1 - side] == word)
            .map(|pair| pair[side])
    };
    match beside("version", 1).and_then(|version| version.parse::<u32>().ok()) {
        Some(VERSION) => {}
        Some(version @ 2..) => {
            return Err(Unreadable::Newer(format!(
                "it has format version {version}, and this selftest reads up to version {VERSION}"
            )));
        }
        _ => return Err("its title has no format version".into()),
    }
    let rate = Rate(
        beside("Hz", 0)
            .and_then(|rate| rate.parse().ok())
            .ok_or("its title has no rate")?,
    );
    if rate != run.rate {
        return Err(format!(
            "it was run at {} Hz, and this one at {} Hz",
            rate.0, run.rate.0
        )
        .into());
    }
    let sheet = Sheet::read(bytes, PHASE, Some(TIME))?;
    let instants: Vec<u64> = sheet
        .times()?
        .iter()
        .map(|time| (time * rate.0).round() as u64)
        .collect();
    let mut reference = Run::new(rate);
    reference.length = instants[instants.len() - 1].saturating_add(1);
    if instants[0] != 0 || !instants.is_sorted_by(|one, next| one < next) {
        return Err("its rows are not at different instants, from 0 on".into());
    }
    if reference.length / 1000 > run.length.max(10_000) {
        return Err("it is over a thousand times as long as this run".into());
    }
    let entered = sheet
        .texts(PHASE)?
        .into_iter()
        .zip(&instants)
        .filter(|(phase, start)| !phase.is_empty() || **start == 0);
    reference.spans = entered
        .map(|(phase, &start)| Span {
            phase: phase.to_owned(),
            start,
            ends_by_a_condition: false,
        })
        .collect();
    for &column in columns {
        let mut course = Vec::new();
        for (value, &instant) in sheet
            .values(&column.name, column, &|_| true)?
            .into_iter()
            .zip(&instants)
        {
            course.resize(instant as usize, course.last().copied().flatten());
            course.push(value);
        }
        reference.courses.push((column.clone(), course));
    }
    Ok(reference)
}

pub enum Unreadable {
    /// It must not be replaced.
    Newer(String),
    Unfit(String),
}

impl<T: Into<String>> From<T> for Unreadable {
    fn from(cause: T) -> Unreadable {
        Unreadable::Unfit(cause.into())
    }
}
