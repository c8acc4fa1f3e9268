//! Tells `1,5` from `1,500`, by what the rest of the file shows.

use super::Row;

/// Which of `.` and `,` is the decimal mark. The other can only group thousands.
pub(super) struct Decimal {
    mark: char,
    /// Some cell shows it. Else it is only the custom with the file's delimiter.
    is_certain: bool,
}

fn other(mark: char) -> char {
    if mark == ',' { '.' } else { ',' }
}

/// The number as Rust writes it, if it is one with this decimal mark.
fn read(cell: &str, mark: char) -> Option<String> {
    let cell = cell.replace('−', "-");
    let (whole, fraction) = cell.split_at(cell.find([mark, 'e', 'E']).unwrap_or(cell.len()));
    let groups: Vec<&str> = whole
        .split([other(mark), '\'', '’', ' ', '\u{a0}', '\u{202f}'])
        .collect();
    let lead = groups[0].trim_start_matches(['+', '-']);
    let is_grouped = (1..=3).contains(&lead.len())
        && !lead.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    let plain = groups.concat() + &fraction.replacen(mark, ".", 1);
    ((groups.len() == 1 || is_grouped) && plain.parse::<f64>().is_ok_and(f64::is_finite))
        .then_some(plain)
}

/// Whether the cell is a number with either decimal mark, or a time on a clock.
pub(super) fn is_numeric(cell: &str) -> bool {
    cell.split(':')
        .all(|part| read(part, '.').or_else(|| read(part, ',')).is_some())
}

impl Decimal {
    pub fn of(rows: &[Row], has_semicolons: bool) -> Result<Decimal, String> {
        let proof = |mark: char| {
            let shows_it = |cell: &&String| {
                let last = cell.rsplit(':').next().unwrap_or_default();
                last.contains(['.', ',']) && is_numeric(cell) && read(last, other(mark)).is_none()
            };
            rows.iter()
                .find_map(|row| Some((row, row.cells.iter().find(shows_it)?)))
        };
        let (mark, is_certain) = match (proof('.'), proof(',')) {
            (Some((one, point)), Some((row, comma))) => {
                return Err(row.fault(format!("`{comma}` has a decimal comma, and `{point}` in line {} a decimal point; use one of them", one.line)));
            }
            (Some(_), None) => ('.', true),
            (None, Some(_)) => (',', true),
            (None, None) => (if has_semicolons { ',' } else { '.' }, false),
        };
        Ok(Decimal { mark, is_certain })
    }

    /// What is no number stays as it is.
    pub fn plain(&self, cell: &str, row: &Row) -> Result<String, String> {
        match read(cell, self.mark) {
            Some(plain) if !self.is_certain && cell.contains(other(self.mark)) => Err(row.fault(format!(
                "`{cell}` could mean {plain} or {}; save the numbers with no thousands separator, or with other than three decimals",
                cell.replace(',', ".")
            ))),
            plain => Ok(plain.unwrap_or_else(|| cell.to_owned())),
        }
    }
}
