//! A constant takes no switch, so its mutants are seeded where it is read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use selftest_base::ty::Ty;
use syn::Expr;

use super::scan::{Scan, range_of};
use super::{SwitchId, quoted};

/// Of a longer table, so many entries are changed. A test for each of 256 would not be read.
const MOST_ENTRIES: usize = 16;
const SAMPLED_ENTRIES: usize = 8;

#[derive(Default)]
pub struct Constants {
    /// Whether each number is a float, by its name.
    pub numbers: BTreeMap<String, bool>,
    pub tables: BTreeMap<String, Table>,
}

pub struct Table {
    pub file: PathBuf,
    /// The entries that get the value of the next one: the position, the line and the change.
    pub entries: Vec<(usize, usize, String)>,
    /// It has one once a use of it is found.
    pub switch: Option<SwitchId>,
}

/// The positions that are changed in a list of this length.
pub fn sample(length: usize) -> impl Iterator<Item = usize> {
    let stride = match length {
        ..=MOST_ENTRIES => 1,
        _ => length.div_ceil(SAMPLED_ENTRIES),
    };
    (stride / 2..length).step_by(stride)
}

impl Constants {
    pub fn new(scans: &[Scan]) -> Constants {
        let all =
            || (scans.iter()).flat_map(|scan| scan.constants.iter().map(move |it| (scan, it)));
        let mut constants = Constants::default();
        for (scan, (name, ty, value)) in all() {
            let ty = Ty::plain(ty);
            let is_unique = || all().filter(|(_, other)| other.0 == *name).count() == 1;
            if ty.is_integer() || ty.is_float() {
                constants.numbers.insert(name.clone(), ty.is_float());
            } else if let Some(table) = table(scan, name, value).filter(|_| is_unique()) {
                constants.tables.insert(name.clone(), table);
            }
        }
        constants
    }
}

fn table(scan: &Scan, name: &str, value: &Expr) -> Option<Table> {
    let items = match value {
        Expr::Reference(reference) => return table(scan, name, &reference.expr),
        Expr::Array(array) => Vec::from_iter(&array.elems),
        _ => return None,
    };
    // What a call makes may be a cell or a lock, which must not be copied.
    let is_made = |item: &&Expr| scan.code(*item).contains("::new(");
    (!items.iter().any(is_made)).then_some(())?;
    let pairs = (0..items.len()).map(|at| (at, items[at], items[(at + 1) % items.len()]));
    let pairs = Vec::from_iter(pairs.filter(|(_, old, new)| scan.code(*old) != scan.code(*new)));
    let entries = sample(pairs.len()).map(|position| {
        let (at, old, new) = pairs[position];
        let change = format!("`{name}[{at}]` becomes {}", quoted(scan.code(new)));
        (at, scan.line_of(range_of(old).start), change)
    });
    Some(Table {
        file: scan.path.to_owned(),
        entries: entries.collect(),
        switch: None,
    })
}
