//! Maps and sets, as lists of entries. A lookup branches on each key.

use std::cell::RefCell;

use selftest_source::erased::{TUPLE, Type};

use super::{Call, functions, iterators};
use crate::machine::{Flow, Machine, compare, convert, misfit};
use crate::value::{Cell, List, Record, Val};

/// The key of an entry, and its value. In a set they are the same.
fn halves(list: &List, entry: &Cell) -> (Cell, Cell) {
    match entry.get() {
        Val::Record(pair) if list.is_map() => (pair.fields[0].clone(), pair.fields[1].clone()),
        _ => (entry.clone(), entry.clone()),
    }
}

/// Where the key is, or else where it belongs.
fn look_up(machine: &mut Machine, list: &RefCell<List>, key: &Val) -> Flow<Result<usize, usize>> {
    let list = list.borrow().clone();
    if let (Some(declared), Val::Open(..)) = (list.args.first(), key.peeled()) {
        machine.types.ascribe(key, declared)?;
    }
    for (at, entry) in list.items.iter().enumerate() {
        let known = halves(&list, entry).0.get();
        if compare::is_equal(machine, key, &known)? {
            return Ok(Ok(at));
        }
        if list.kind.starts_with("BTree") && compare::total_order(machine, key, &known)?.is_lt() {
            return Ok(Err(at));
        }
    }
    Ok(Err(list.items.len()))
}

fn value_at(list: &RefCell<List>, at: usize) -> Cell {
    let list = list.borrow();
    halves(&list, &list.items[at]).1
}

/// `entry` is a pair for a map. Gives the value that it replaced.
pub fn put(machine: &mut Machine, list: &RefCell<List>, entry: Val) -> Flow<Option<Val>> {
    let model = List {
        items: list.borrow().items.first().cloned().into_iter().collect(),
        ..list.borrow().clone()
    };
    if model.is_map() && !matches!(entry, Val::Record(_)) {
        return misfit(&entry);
    }
    let declared = if model.is_map() {
        Type::named(TUPLE, model.args.iter().cloned())
    } else {
        model.args.first().cloned().unwrap_or(Type::Any)
    };
    machine.types.ascribe(&entry, &declared)?;
    model
        .items
        .iter()
        .try_for_each(|first| machine.types.agree(&first.get(), &entry))?;
    let entry = entry.cell();
    let (key, value) = halves(&model, &entry);
    Ok(match look_up(machine, list, &key.get())? {
        Ok(at) => Some(value_at(list, at).set(value.get())),
        Err(at) => {
            list.borrow_mut().items.insert(at, entry);
            None
        }
    })
}

/// The entries of a map or a set, for a method whose result depends on their order.
pub fn entries(machine: &mut Machine, list: &RefCell<List>) -> Flow<Vec<(Cell, Cell)>> {
    let list = list.borrow().clone();
    if list.kind.starts_with("Hash") && list.items.len() > 1 {
        machine.log.is_unordered = true;
        machine
            .log
            .approximate("a hash table may have another order");
    }
    machine.log.charge(list.items.len())?;
    Ok(list
        .items
        .iter()
        .map(|entry| halves(&list, entry))
        .collect())
}

pub fn map_method(machine: &mut Machine, call: &Call, list: &RefCell<List>) -> Flow<Option<Val>> {
    let (count, is_map) = (list.borrow().items.len(), list.borrow().is_map());
    let both = |(key, value): &(Cell, Cell)| {
        if is_map {
            Val::tuple([key.reference(), value.reference()])
        } else {
            key.reference()
        }
    };
    Ok(Some(
        match (call.name.trim_end_matches("_mut"), &call.args[..]) {
            ("len", []) => Val::size(count),
            ("is_empty", []) => Val::bool(count == 0),
            ("reserve", [more]) => functions::reserve(machine, more)?,
            ("clear", []) => {
                list.borrow_mut().items.clear();
                Val::unit()
            }
            ("insert", [item]) => Val::bool(put(machine, list, item.clone())?.is_none()),
            ("insert", [_, _]) => Val::option(put(machine, list, Val::tuple(call.args.clone()))?),
            ("extend", [more]) => iterators::drain(machine, more.clone())?
                .into_iter()
                .try_for_each(|entry| put(machine, list, entry).map(drop))
                .map(|()| Val::unit())?,
            ("contains" | "contains_key", [key]) => Val::bool(look_up(machine, list, key)?.is_ok()),
            ("get", [key]) => {
                let at = look_up(machine, list, key)?.ok();
                Val::option(at.map(|at| value_at(list, at).reference()))
            }
            ("remove", [key]) => {
                let at = look_up(machine, list, key)?.ok();
                let old =
                    at.map(|at| (value_at(list, at).get(), list.borrow_mut().items.remove(at)).0);
                if is_map {
                    Val::option(old)
                } else {
                    Val::bool(old.is_some())
                }
            }
            ("entry", [key]) => Val::standard("Entry", 0, [call.place.reference(), key.clone()]),
            (name @ ("first" | "first_key_value" | "last" | "last_key_value"), []) => {
                let entries = self::entries(machine, list)?;
                let entry = if name.starts_with("first") {
                    entries.first()
                } else {
                    entries.last()
                };
                Val::option(entry.map(both))
            }
            ("pop_first", []) => {
                Val::option((count > 0).then(|| list.borrow_mut().items.remove(0).get()))
            }
            ("pop_last", []) => Val::option(list.borrow_mut().items.pop().map(|entry| entry.get())),
            ("retain", [keeps]) => retain_entries(machine, list, keeps)?,
            (name @ ("iter" | "keys" | "values" | "into_keys" | "into_values"), []) => {
                let entries = self::entries(machine, list)?;
                let items = entries.iter().map(|entry| match name {
                    "iter" => both(entry),
                    "keys" => entry.0.reference(),
                    "values" => entry.1.reference(),
                    "into_keys" => entry.0.get(),
                    _ => entry.1.get(),
                });
                iterators::over(machine, items)?
            }
            (name @ ("intersection" | "difference" | "is_subset" | "is_disjoint"), [other]) => {
                compare_sets(machine, name, list, other)?
            }
            _ => return Ok(None),
        },
    ))
}

fn retain_entries(machine: &mut Machine, list: &RefCell<List>, keeps: &Val) -> Flow<Val> {
    let is_map = list.borrow().is_map();
    for (at, (key, value)) in self::entries(machine, list)?.into_iter().enumerate().rev() {
        let args = [key.reference()]
            .into_iter()
            .chain(is_map.then(|| value.reference()))
            .collect();
        if !machine
            .call(keeps, args)
            .and_then(|result| machine.truth(&result))?
        {
            list.borrow_mut().items.remove(at);
        }
    }
    Ok(Val::unit())
}

/// Models `intersection`, `difference`, `is_subset` and `is_disjoint`.
fn compare_sets(machine: &mut Machine, name: &str, list: &RefCell<List>, other: &Val) -> Flow<Val> {
    let mut kept = Vec::new();
    for (key, _) in self::entries(machine, list)? {
        let is_shared = machine.call_method("contains", other.clone(), [key.reference()])?;
        if machine.truth(&is_shared)? == matches!(name, "intersection" | "is_disjoint") {
            kept.push(key.reference());
        }
    }
    if name.starts_with("is_") {
        Ok(Val::bool(kept.is_empty()))
    } else {
        iterators::over(machine, kept)
    }
}

pub fn entry_method(machine: &mut Machine, call: &Call, entry: &Record) -> Flow<Option<Val>> {
    let (map, key) = (entry.fields[0].get().peeled(), entry.fields[1].get());
    let Val::List(list) = &map else {
        return Ok(None);
    };
    let value = match (call.name, &call.args[..], look_up(machine, list, &key)?) {
        ("and_modify", [change], found) => {
            if let Ok(at) = found {
                machine.call(change, vec![value_at(list, at).reference()])?;
            }
            return Ok(Some(call.value.clone()));
        }
        ("or_insert", [value], Ok(at)) => {
            machine.types.agree(value, &value_at(list, at).get())?;
            return Ok(Some(value_at(list, at).reference()));
        }
        ("or_insert_with" | "or_default", _, Ok(at)) => {
            return Ok(Some(value_at(list, at).reference()));
        }
        ("or_insert", [value], _) => value.clone(),
        ("or_insert_with", [make], _) => machine.call(make, Vec::new())?,
        ("or_default", [], _) => {
            let ty = machine.wanted(Some(&machine.types.type_of(&map).arg(1)));
            convert::default_of(machine, &ty)?
        }
        _ => return Ok(None),
    };
    let pair = Val::tuple([key, value]);
    put(machine, list, pair.clone())?;
    Ok(Some(halves(&list.borrow(), &pair.cell()).1.reference()))
}
