//! A constant takes no switch, so its mutants are seeded where it is read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use selftest_base::ty::Ty;
use syn::Expr;

use super::scan::{Scan, range_of};
use super::{SwitchId, quoted};

/// Of a longer table, only a sample is changed. A test for each of 256 would not be read, so one goes through them all.
pub const MOST_ENTRIES: usize = 16;
const SAMPLED_ENTRIES: usize = 8;

#[derive(Default)]
pub struct Constants {
    /// Whether each number is a float, by its name.
    pub numbers: BTreeMap<String, bool>,
    pub tables: BTreeMap<String, Table>,
}

pub struct Table {
    pub file: PathBuf,
    pub length: usize,
    /// The entries that get the value of a later one: the position, the line and the change.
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
            let is_unique = || all().filter(|(_, other)| other.0 == *name).count() == 1;
            if ty.is_integer() || ty.is_float() {
                constants.numbers.insert(name.clone(), ty.is_float());
            } else if let Some(table) = table(scan, name, ty, value).filter(|_| is_unique()) {
                constants.tables.insert(name.clone(), table);
            }
        }
        constants
    }
}

/// The code and the place of each entry, if the table is written out.
fn written(scan: &Scan, value: &Expr) -> Option<Vec<(String, usize)>> {
    match value {
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => written(scan, expr),
        Expr::Array(array) => {
            let entry = |item| (scan.code(item).to_owned(), range_of(item).start);
            Some(array.elems.iter().map(entry).collect())
        }
        Expr::Lit(syn::ExprLit {
            lit: syn::Lit::ByteStr(text),
            ..
        }) => {
            let entry = |byte: u8| (format!("b'{}'", byte.escape_ascii()), range_of(text).start);
            Some(text.value().into_iter().map(entry).collect())
        }
        _ => None,
    }
}

/// An entry of a table of scalars gets the next value that is another, and any other entry that of its neighbour.
fn table(scan: &Scan, name: &str, ty: &Ty, value: &Expr) -> Option<Table> {
    let is_of_scalars = ty.peeled().element().is_some_and(Ty::is_scalar);
    let (length, changes) = match (written(scan, value), ty.peeled()) {
        (Some(items), _) => {
            // What a call makes may be a cell or a lock, which must not be copied.
            (!items.iter().any(|(code, _)| code.contains("::new("))).then_some(())?;
            let change = |(at, (old, place)): (usize, &(String, usize))| {
                let mut later = items.iter().cycle().skip(at + 1).take(if is_of_scalars {
                    items.len()
                } else {
                    1
                });
                let (new, _) = later.find(|(new, _)| new != old)?;
                Some((
                    at,
                    *place,
                    format!("`{name}[{at}]` becomes {}", quoted(new)),
                ))
            };
            (
                items.len(),
                Vec::from_iter(items.iter().enumerate().filter_map(change)),
            )
        }
        // A macro or a `const fn` fills it.
        (None, Ty::Array(_, length)) if is_of_scalars && !matches!(value, Expr::Repeat(_)) => {
            let length = length.to_string().parse().ok()?;
            let change = |at| {
                (
                    at,
                    range_of(value).start,
                    format!("`{name}[{at}]` has the value of a later entry"),
                )
            };
            (length, (0..length).map(change).collect())
        }
        _ => return None,
    };
    let entries = sample(changes.len()).map(|position| {
        let (at, place, change) = &changes[position];
        (*at, scan.line_of(*place), change.clone())
    });
    Some(Table {
        file: scan.path.to_owned(),
        length,
        entries: entries.collect(),
        switch: None,
    })
}
