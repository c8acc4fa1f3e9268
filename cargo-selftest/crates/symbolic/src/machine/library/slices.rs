//! Indexing, and the methods that only read a slice.

use selftest_source::term::{Op, Term};

use super::{Call, iterators, search_text, text};
use crate::machine::{Flow, Machine, Stop, compare, misfit};
use crate::value::{Adapter, Cell, List, Text, Val};

const OUT_OF_BOUNDS: &str = "index out of bounds";

fn slice(items: &[Cell]) -> Val {
    Val::list("Slice", items.to_vec()).borrowed()
}

impl List {
    /// From an offset that is the same on the whole path, to one that need not be.
    fn between(&self, start: usize, end: &Term) -> Val {
        let items = self.items[start..end.bits as usize].to_vec();
        let length = end.with(Op::Sub, start as i128);
        List::new("Slice", &self.args, items, Some(length)).into()
    }
}

pub fn index(machine: &mut Machine, base: &Cell, index: Val) -> Flow<Cell> {
    let place = base.innermost();
    match (place.get(), index.peeled()) {
        (Val::Text(text), _) => Ok(Val::from(text::substring(machine, &text, &index)?).cell()),
        (Val::List(list), _) if list.borrow().is_map() => {
            let found = machine.call_method("get", place.reference(), [index])?;
            machine
                .log
                .payload(&found)?
                .map(Val::pointee)
                .ok_or(Stop::Panic("no entry found for key".to_owned()))
        }
        (Val::List(list), Val::Record(_)) => {
            let list = list.borrow().clone();
            let (start, end) = bounds(machine, &index, &list.len())?;
            machine.log.charge(list.items.len() / 8)?;
            Ok(list.between(machine.log.pin(&start)?, &end).cell())
        }
        (Val::List(list), _) => {
            let (at, length) = (machine.size(&index)?, list.borrow().len());
            machine.log.check(&at.lt(&length), OUT_OF_BOUNDS)?;
            let at = machine.log.pin(&at)?;
            Ok(list.borrow().items[at].clone())
        }
        (Val::Record(_), _)
            if machine
                .own_method("index", &place, std::slice::from_ref(&index))
                .is_some() =>
        {
            machine
                .call_method("index", place.reference(), [index])
                .map(Val::pointee)
        }
        (other, _) => match machine.own_deref(&place)? {
            Some(target) => self::index(machine, &target, index),
            None => misfit(&other),
        },
    }
}

/// The start and the end of a range, checked against a length.
pub fn bounds(machine: &mut Machine, range: &Val, length: &Term) -> Flow<(Term, Term)> {
    let Val::Record(record) = range.peeled() else {
        return misfit(range);
    };
    let mut bound = |name: &str| {
        record
            .field(name)
            .map(|end| machine.size(&end.get()))
            .transpose()
    };
    let (start, end) = (bound("start")?.unwrap_or(Term::size(0)), bound("end")?);
    const PAST_THE_END: &str = "range end index is out of range";
    let end = match end {
        Some(last) if record.name().ends_with("Inclusive") => {
            machine.log.check(&last.lt(length), PAST_THE_END)?;
            last.with(Op::Add, 1)
        }
        Some(end) => machine
            .log
            .check(&end.le(length), PAST_THE_END)
            .map(|()| end)?,
        None => length.clone(),
    };
    machine
        .log
        .check(&start.le(&end), "range starts after its end")?;
    Ok((start, end))
}

pub fn slice_method(
    machine: &mut Machine,
    call: &Call,
    shared: &std::cell::RefCell<List>,
) -> Flow<Option<Val>> {
    let length = shared.borrow().len();
    let name = call.name.trim_end_matches("_mut");
    Ok(Some(match (name, &call.args[..]) {
        ("len", []) => length.into(),
        ("is_empty", []) => length.with(Op::Eq, 0).into(),
        ("as_slice" | "as_mut_slice" | "make_contiguous", []) => call.place.reference(),
        ("iter", []) => iterators::through(Adapter::References, call.place.reference()),
        ("get", [index]) => match self::index(machine, &call.place, index.clone()) {
            Err(Stop::Panic(_)) => Val::option(None),
            found => Val::option(Some(found?.reference())),
        },
        ("get_unchecked", [index]) => self::index(machine, &call.place, index.clone())?.reference(),
        ("first" | "front", []) => {
            machine.log.has(&length, 0)?;
            Val::option(shared.borrow().items.first().map(Cell::reference))
        }
        ("last" | "back" | "peek", []) => {
            machine.log.pin(&length)?;
            Val::option(shared.borrow().items.last().map(Cell::reference))
        }
        _ => {
            let list = shared.borrow().clone();
            machine.log.charge(list.items.len() / 8)?;
            return whole_slice_method(machine, call, &list);
        }
    }))
}

fn whole_slice_method(machine: &mut Machine, call: &Call, list: &List) -> Flow<Option<Val>> {
    let name = call.name.trim_end_matches("_mut");
    let (length, items) = (list.len(), &list.items[..]);
    Ok(Some(match (name, &call.args[..]) {
        ("to_vec" | "to_owned" | "into_vec" | "into_boxed_slice", []) => {
            let vec = List::new("Vec", &list.args, items.to_vec(), list.length.clone());
            compare::duplicate(machine, &vec.into())?
        }
        ("split_first", []) => {
            let parts = machine
                .log
                .has(&length, 0)?
                .then(|| Val::tuple([items[0].reference(), list.between(1, &length).borrowed()]));
            Val::option(parts)
        }
        ("split_last", []) => {
            machine.log.pin(&length)?;
            Val::option(
                items
                    .split_last()
                    .map(|(last, rest)| Val::tuple([last.reference(), slice(rest)])),
            )
        }
        ("split_at", [at]) => {
            let at = machine.size(at)?;
            machine.log.check(&at.le(&length), "mid > len")?;
            let at = machine.log.pin(&at)?;
            Val::tuple([slice(&items[..at]), list.between(at, &length).borrowed()])
        }
        ("contains", [wanted]) => {
            machine.log.pin(&length)?;
            items
                .iter()
                .try_fold(Term::bool(false), |any, item| {
                    Ok(any.or(&compare::equal(machine, &item.get(), wanted)?))
                })?
                .into()
        }
        ("starts_with" | "ends_with" | "strip_prefix", [other]) => {
            match_affix(machine, name, list, other)?
        }
        ("windows" | "chunks" | "chunks_exact", [size]) => subslices(machine, name, list, size)?,
        ("join" | "concat", [] | [_])
            if !items
                .iter()
                .any(|item| matches!(item.get().peeled(), Val::List(_))) =>
        {
            machine.log.pin(&length)?;
            let glue = call
                .args
                .first()
                .map_or(Ok(Text::of("").into()), |glue| machine.text(glue))?;
            let pieces = items
                .iter()
                .map(|item| Ok(Text::clone(&*machine.text(&item.get())?)))
                .collect::<Flow<Vec<_>>>()?;
            search_text::joined(machine, &pieces, &glue)?.into()
        }
        ("map", [change]) => Val::list(
            "Array",
            items
                .iter()
                .map(|item| Ok(machine.call(change, vec![item.take()])?.cell()))
                .collect::<Flow<_>>()?,
        ),
        ("binary_search", [wanted]) => binary_search(machine, list, wanted)?,
        _ => return Ok(None),
    }))
}

/// Models `starts_with`, `ends_with` and `strip_prefix`.
fn match_affix(machine: &mut Machine, name: &str, list: &List, other: &Val) -> Flow<Val> {
    let (length, items) = (list.len(), &list.items[..]);
    let other: Vec<Cell> = iterators::drain(machine, other.clone())?
        .into_iter()
        .map(Val::cell)
        .collect();
    let fits = machine.log.test(&Term::size(other.len()).le(&length))?;
    let from = if fits && name == "ends_with" {
        machine.log.pin(&length)? - other.len()
    } else {
        0
    };
    let same = if fits {
        compare::all_equal(machine, &items[from..], &other)?
    } else {
        Term::bool(false)
    };
    if name != "strip_prefix" {
        return Ok(same.into());
    }
    let rest = machine
        .log
        .test(&same)?
        .then(|| list.between(other.len(), &length).borrowed());
    Ok(Val::option(rest))
}

/// Models `windows`, `chunks` and `chunks_exact`.
fn subslices(machine: &mut Machine, name: &str, list: &List, size: &Val) -> Flow<Val> {
    let (length, items) = (list.len(), &list.items[..]);
    let size = machine.size(size)?;
    machine.log.check(
        &size.is_nonzero(),
        if name == "windows" {
            "window size must be non-zero"
        } else {
            "chunk size must be non-zero"
        },
    )?;
    let (count, size) = (machine.log.pin(&length)?, machine.log.pin(&size)?);
    machine
        .log
        .charge(count.saturating_mul(size.min(count)) / 8)?;
    let parts: Vec<&[Cell]> = match name {
        "windows" => items.windows(size).collect(),
        "chunks" => items.chunks(size).collect(),
        _ => items.chunks_exact(size).collect(),
    };
    iterators::over(machine, parts.into_iter().map(slice))
}

/// Takes the same steps as the standard library, since they decide the result on an unsorted
/// slice.
fn binary_search(machine: &mut Machine, list: &List, wanted: &Val) -> Flow<Val> {
    let (length, items) = (list.len(), &list.items[..]);
    let (mut size, mut base) = (machine.log.pin(&length)?, 0);
    while size > 1 {
        let middle = base + size / 2;
        base = if compare::total_order(machine, &items[middle].get(), wanted)?.is_gt() {
            base
        } else {
            middle
        };
        size -= size / 2;
    }
    let order = items
        .get(base)
        .map(|item| compare::total_order(machine, &item.get(), wanted))
        .transpose()?;
    let at = Val::size(base + usize::from(order.is_some_and(|order| order.is_lt())));
    Ok(match order.is_some_and(|order| order.is_eq()) {
        true => Val::ok(at),
        false => Val::err(at),
    })
}
