//! Finds the table in a CSV file, among titles, units and empty rows.

mod numbers;

use self::numbers::Decimal;
use super::channel::{Column, Kind};
use super::listed;

const DELIMITERS: [u8; 4] = *b";\t,|";
/// How many of each make a second.
const TIME_UNITS: [(&str, f64); 7] = [
    ("s sec secs second seconds hh:mm:ss", 1.0),
    ("ms msec millisecond milliseconds", 1e3),
    ("us µs μs usec microsecond microseconds", 1e6),
    ("ns nanosecond nanoseconds", 1e9),
    ("min minute minutes mm:ss", 1.0 / 60.0),
    ("h hr hour hours hh:mm", 1.0 / 3600.0),
    ("d day days", 1.0 / 86_400.0),
];

#[derive(Clone)]
pub(super) struct Row {
    pub line: u64,
    pub cells: Vec<String>,
}

pub(super) struct Sheet {
    header: Row,
    /// Between the header and the data.
    units: Vec<Row>,
    /// There is at least one.
    pub rows: Vec<Row>,
    time: usize,
    decimal: Decimal,
}

fn per_second(unit: &str) -> Option<f64> {
    let is_it = |names: &str| names.split(' ').any(|name| name == unit.to_lowercase());
    TIME_UNITS
        .iter()
        .find(|(names, _)| is_it(names))
        .map(|known| known.1)
}

/// `Time [ms]`, `Time (ms)`, `Time / ms`, `time_ms` and `TimeMs` have a name and a unit.
fn name_and_unit(cell: &str) -> (&str, &str) {
    let suffixed = || {
        let capital = cell
            .rfind(char::is_uppercase)
            .filter(|&at| cell[..at].ends_with(char::is_lowercase));
        cell.rsplit_once(['_', ' '])
            .or(capital.map(|at| cell.split_at(at)))
            .filter(|(_, unit)| per_second(unit).is_some())
    };
    let (name, unit) = cell
        .split_once(['[', '(', '/'])
        .or_else(suffixed)
        .unwrap_or((cell, ""));
    (
        name.trim_start_matches('#').trim(),
        unit.trim_matches([' ', ']', ')']),
    )
}

impl Row {
    /// The cells that are just this, or else those that are this with a unit. Case does not count.
    fn columns(&self, name: &str) -> Vec<usize> {
        let find = |part: fn(&str) -> &str| {
            let is_it = |at: &usize| part(&self.cells[*at]).to_lowercase() == name.to_lowercase();
            Vec::from_iter((0..self.cells.len()).filter(is_it))
        };
        Some(find(|cell| cell))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| find(|cell| name_and_unit(cell).0))
    }

    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn is_header_of(&self, column: &str) -> bool {
        self.filled().count() > 1 && !self.columns(column).is_empty()
    }

    fn only(&self, name: &str) -> Result<usize, String> {
        match self.columns(name)[..] {
            [only] => Ok(only),
            [] => Err(self.fault(format!(
                "there is no column `{name}`; there are {}",
                listed(self.filled())
            ))),
            _ => Err(self.fault(format!(
                "several columns are called `{name}`; give the whole heading, or rename one"
            ))),
        }
    }

    fn cell(&self, at: usize) -> &str {
        self.cells.get(at).map_or("", String::as_str)
    }

    pub fn fault(&self, cause: impl std::fmt::Display) -> String {
        format!("line {}: {cause}", self.line)
    }
}

/// Reads the rows that are not empty.
fn rows(text: &str, delimiter: u8) -> Vec<Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true);
    let row = |record: csv::StringRecord| {
        let position = record.position()?;
        // The reader counts the empty lines before a record as part of it.
        let empty = text.as_bytes()[position.byte() as usize..]
            .iter()
            .take_while(|&&byte| byte == b'\n');
        let cells = record
            .iter()
            .map(|cell| cell.trim().trim_matches('"').to_owned())
            .collect();
        Some(Row {
            line: position.line() + empty.count() as u64,
            cells,
        })
    };
    let all = builder
        .from_reader(text.as_bytes())
        .into_records()
        .flatten()
        .filter_map(row);
    all.filter(|row| row.filled().next().is_some()).collect()
}

fn missing(text: &str, column: &str) -> String {
    let words = |row: &Row| {
        row.filled()
            .filter(|cell| !numbers::is_numeric(cell))
            .count()
    };
    let all = DELIMITERS
        .into_iter()
        .flat_map(|delimiter| rows(text, delimiter).into_iter().take(50));
    let cause = match all
        .filter(|row| words(row) > 1)
        .min_by_key(|row| std::cmp::Reverse(words(row)))
    {
        Some(likeliest) => likeliest.only(column).err().unwrap_or_default(),
        None => format!("no row names a column `{column}` beside a column of times; add a header"),
    };
    match text.contains(['\u{fffd}', '\0']) {
        true => format!("{cause}; the file is not UTF-8, so save it as that"),
        false => cause,
    }
}

impl Sheet {
    /// The delimiter is the one that makes `column` a cell of a header.
    pub fn read(bytes: &[u8], column: &str, time: Option<&str>) -> Result<Sheet, String> {
        let text = encoding_rs::UTF_8
            .decode(bytes)
            .0
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let (delimiter, mut all, mut header) = (DELIMITERS.into_iter())
            .find_map(|delimiter| {
                let all = rows(&text, delimiter);
                let header = all.iter().position(|row| row.is_header_of(column))?;
                Some((delimiter, all, header))
            })
            .ok_or_else(|| missing(&text, column))?;
        let time_in = |header: &Row| {
            // A capital `T` is a temperature.
            let short = || {
                header
                    .cells
                    .iter()
                    .position(|cell| name_and_unit(cell).0 == "t")
            };
            match time.or((!header.columns("time").is_empty()).then_some("time")) {
                Some(name) => header.only(name),
                None => Ok(short()
                    .or(header.cells.iter().position(|cell| !cell.is_empty()))
                    .unwrap_or(0)),
            }
        };
        let mut first = header + 1;
        // An instrument's preamble may name the column before the header does.
        while let Some(row) = all
            .get(first)
            .filter(|row| !numbers::is_numeric(row.cell(time_in(&all[header]).unwrap_or(0))))
        {
            header = if row.is_header_of(column) {
                first
            } else {
                header
            };
            first += 1;
        }
        let (rows, units) = (all.split_off(first), all.split_off(header + 1));
        let header = all.remove(header);
        let time = time_in(&header)?;
        if let Some(row) = units
            .iter()
            .find(|row| row.cells.iter().any(|cell| numbers::is_numeric(cell)))
        {
            return Err(not_a_time(row, time));
        }
        if rows.is_empty() {
            return Err(header.fault("there is no row of numbers below the header"));
        }
        let named = header
            .cells
            .iter()
            .rposition(|cell| !cell.is_empty())
            .map_or(0, |last| last + 1);
        if let Some(row) = rows
            .iter()
            .find(|row| row.cells.iter().skip(named).any(|cell| !cell.is_empty()))
        {
            return Err(row.fault("it has more cells than the header; if the numbers have decimal commas, separate the cells with semicolons"));
        }
        let decimal = Decimal::of(&rows, delimiter == b';')?;
        Ok(Sheet {
            header,
            units,
            rows,
            time,
            decimal,
        })
    }

    /// The time of each row in seconds. None is before the one above it.
    pub fn times(&self) -> Result<Vec<f64>, String> {
        let own = (&self.header, name_and_unit(self.header.cell(self.time)).1);
        let below = self
            .units
            .iter()
            .map(|row| (row, row.cell(self.time).trim_matches(['[', ']', '(', ')'])));
        let mut scale = 1.0;
        for (row, unit) in [own]
            .into_iter()
            .chain(below)
            .filter(|(_, unit)| !["", "-"].contains(unit))
        {
            scale = per_second(unit).ok_or_else(|| row.fault(format!("`{unit}` is no unit of time; use s, ms, us, ns, min or h, or name the column of times with `timed_by`")))?;
        }
        let has_fractions = self
            .rows
            .iter()
            .any(|row| row.cell(self.time).contains(['.', ',']));
        let mut times: Vec<f64> = Vec::new();
        for row in &self.rows {
            let cell = row.cell(self.time);
            let (sign, digits) = cell
                .strip_prefix(['-', '−'])
                .map_or((1.0, cell), |rest| (-1.0, rest));
            let mut time = 0.0;
            for part in digits.split(':') {
                let part = self
                    .decimal
                    .plain(part, row)?
                    .parse()
                    .ok()
                    .filter(|part: &f64| part.is_finite());
                time = time * 60.0 + part.ok_or_else(|| not_a_time(row, self.time))?;
            }
            let time = sign * match digits.matches(':').count() {
    0 => time / scale,
    1 if scale < 1.0 => time / (60.0 * scale),
    // Only seconds have a fraction.
    1 if !has_fractions => return Err(row.fault(format!("`{cell}` could be hours and minutes, or minutes and seconds; head the column `time [h]` or `time [min]`"))),
    _ => time,
};
            if times.last().is_some_and(|&last| time < last) {
                return Err(row.fault(format!(
                    "the time `{cell}` is before the one above it; sort the rows by time"
                )));
            }
            times.push(time);
        }
        Ok(times)
    }

    /// The cell of each row.
    pub fn texts(&self, name: &str) -> Result<Vec<&str>, String> {
        let at = self.header.only(name)?;
        match self.rows.iter().find(|row| row.cells.len() <= at) {
            Some(row) => Err(row.fault(format!("it ends before the column `{name}`"))),
            None => Ok(self.rows.iter().map(|row| row.cell(at)).collect()),
        }
    }

    /// An empty cell is undefined. `fits` says whether the channel's own type has such a value.
    pub fn values(
        &self,
        name: &str,
        column: &Column,
        fits: &dyn Fn(u64) -> bool,
    ) -> Result<Vec<Option<u64>>, String> {
        if self.header.only(name)? == self.time {
            return Err(self.header.fault(format!(
                "`{name}` is the column of times; name another with `timed_by`"
            )));
        }
        let wanted = match column.kind {
            Kind::Double | Kind::Single => "a number".to_owned(),
            Kind::Signed | Kind::Unsigned => "a whole number in its range".to_owned(),
            Kind::Label => format!("one of {}", listed(&column.labels)),
        };
        let value = |(row, cell): (&Row, &str)| {
            if cell.is_empty() {
                return Ok(None);
            }
            let plain = self.decimal.plain(cell, row)?;
            let whole = plain
                .split_once('.')
                .filter(|(_, rest)| rest.bytes().all(|digit| digit == b'0'))
                .map_or(&*plain, |(whole, _)| whole);
            let bits = match column.kind {
                Kind::Double => plain.parse().ok().map(f64::to_bits),
                Kind::Single => plain.parse::<f32>().ok().map(f64::from).map(f64::to_bits),
                Kind::Signed => whole.parse::<i64>().ok().map(|number| number as u64),
                Kind::Unsigned => whole.parse().ok(),
                Kind::Label => {
                    let labels = &column.labels;
                    let at = labels.iter().position(|label| label == whole).or(labels
                        .iter()
                        .position(|label| label.eq_ignore_ascii_case(cell)));
                    let as_digit = ["0", "1"]
                        .iter()
                        .position(|digit| *digit == whole)
                        .filter(|_| labels[..] == ["false", "true"]);
                    at.or(as_digit).map(|at| at as u64)
                }
            };
            let cause = || {
                row.fault(format!(
                    "`{name}` is `{cell}`, and the channel `{}` takes {wanted}",
                    column.name
                ))
            };
            bits.filter(|&bits| fits(bits)).map(Some).ok_or_else(cause)
        };
        self.rows.iter().zip(self.texts(name)?).map(value).collect()
    }
}

fn not_a_time(row: &Row, at: usize) -> String {
    row.fault(format!("`{}` is not a time, such as 1.5 or 00:01:30; correct or delete the row, or name the column of times with `timed_by`", row.cell(at)))
}
