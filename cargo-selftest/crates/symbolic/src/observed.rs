//! The interpreter's values as the recorder would show them, and whether the two agree.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::case::print::items;
use selftest_cases::subject::Subject;
use selftest_source::erased::TUPLE;
use selftest_source::term::Term;

use super::value::{Cell, Val};

/// Shared pointers can form a circle, or a tree that is larger than memory.
const DEEPEST: usize = 64;
const MOST_PARTS: usize = 50_000;

pub fn observe(value: &Val) -> Value {
    observe_within(value, DEEPEST, &mut { MOST_PARTS })
}

fn observe_within(value: &Val, depth: usize, parts: &mut usize) -> Value {
    if depth == 0 || *parts == 0 {
        return Value::Capped;
    }
    *parts -= 1;
    let mut all = |cells: &[Cell]| {
        cells
            .iter()
            .map(|cell| observe_within(&cell.get(), depth - 1, parts))
            .collect::<Vec<_>>()
    };
    match value {
        Val::Scalar(term) | Val::Open(_, term) => term.sort.value(term.bits),
        Val::Text(text) => Value::Str(text.now()),
        Val::Ref(target) | Val::Shared(target) => all(std::slice::from_ref(target)).remove(0),
        Val::List(list) => {
            let list = list.borrow();
            let items = all(&list.items);
            let pair = |entry: &Value| entry.children().cloned().next_tuple();
            let mut value = match () {
                () if list.is_map() => Value::Map(items.iter().filter_map(pair).collect()),
                () if list.is_keyed() => Value::Set(items),
                () => Value::Seq(items),
            };
            value.sort();
            value
        }
        Val::Record(record) if record.is(TUPLE) => Value::Tuple(all(&record.fields)),
        Val::Record(record) if record.is("Interior") => all(&record.fields).remove(0),
        Val::Record(record)
            if record.shape.is_standard
                && matches!(
                    record.name(),
                    "OtherError" | "Formatter" | "Entry" | "PhantomData"
                ) =>
        {
            Value::Opaque
        }
        Val::Record(record) => {
            let names = record.shape.variants[record.variant]
                .fields
                .iter()
                .map(|(name, _)| name.as_str());
            Value::record(record.name(), names.zip(all(&record.fields)))
        }
        Val::Pending(_) | Val::Iter(..) | Val::Callable(_) | Val::Unknown(_) => Value::Opaque,
    }
}

/// Adds the terms that the value is made of, as far as a query has room for them.
pub fn gather_terms(value: &Val, terms: &mut Vec<Term>) {
    const MOST_VISITS: usize = 256;
    let mut pending = vec![value.clone()];
    for _ in 0..MOST_VISITS {
        match pending.pop() {
            Some(Val::Scalar(term) | Val::Open(_, term)) => terms.push(term),
            Some(Val::Text(text)) => terms.extend(text.bytes.iter().take(MOST_VISITS).cloned()),
            Some(Val::Ref(target) | Val::Shared(target)) => pending.push(target.get()),
            Some(Val::List(list)) => pending.extend(list.borrow().items.iter().map(Cell::get)),
            Some(Val::Record(record)) => pending.extend(record.fields.iter().map(Cell::get)),
            Some(_) => {}
            None => break,
        }
    }
}

/// Compares what the interpreter gave with what was seen of the compiled code.
pub struct Judge {
    /// The structs and variants whose `Debug` is not derived, and so need not show their fields.
    disguised: BTreeSet<String>,
}

impl Judge {
    pub fn new(subject: &Subject) -> Judge {
        let types = subject
            .index
            .types
            .iter()
            .filter(|(path, _)| !subject.derives(&Ty::plain(path), "Debug"));
        Judge {
            disguised: types
                .flat_map(|(_, found)| &found.variants)
                .map(|variant| variant.name.clone())
                .collect(),
        }
    }

    /// What either side could not see is passed over.
    pub fn agrees(&self, ours: &Value, theirs: &Value) -> bool {
        let pairwise = |ours: &[Value], theirs: &[Value]| {
            let is_cut = theirs.last() == Some(&Value::Capped);
            (is_cut || ours.len() == theirs.len())
                && ours
                    .iter()
                    .zip(theirs)
                    .all(|(ours, theirs)| self.agrees(ours, theirs))
        };
        match (ours, theirs.content()) {
            (Value::Opaque | Value::Capped, _)
            | (_, Value::Opaque | Value::Capped | Value::Text(_)) => true,
            (Value::Record { name, .. }, _) if self.disguised.contains(name) => true,
            (
                Value::Record { name, fields },
                Value::Record {
                    name: other,
                    fields: others,
                },
            ) => {
                name == last_segment(other)
                    && fields.len() == others.len()
                    && fields
                        .iter()
                        .zip(others)
                        .all(|(ours, theirs)| self.agrees(&ours.1, &theirs.1))
            }
            // A lock, a cell or a foreign error, of which the interpreter keeps only the content.
            (_, Value::Record { .. }) => true,
            (Value::Float(ours), Value::Float(theirs)) => {
                let (ours, theirs) = (f64::from_bits(*ours), f64::from_bits(*theirs));
                // `Debug` prints the shortest text that reads back as the same `f32`.
                ours == theirs
                    || (ours.is_nan() && theirs.is_nan())
                    || f64::from(theirs as f32) == ours
            }
            (Value::Tuple(ours), Value::Tuple(theirs)) => pairwise(ours, theirs),
            (Value::Set(ours), Value::Map(theirs)) => ours.is_empty() && theirs.is_empty(),
            (Value::Map(ours), Value::Set(theirs)) => ours.is_empty() && theirs.is_empty(),
            (Value::Map(_) | Value::Set(_), theirs) => pairwise(
                &Vec::from_iter(ours.children().cloned()),
                &Vec::from_iter(theirs.children().cloned()),
            ),
            (Value::Seq(ours), theirs) => {
                items(theirs).is_some_and(|theirs| pairwise(ours, &theirs))
            }
            (ours, theirs) => ours == theirs,
        }
    }
}
