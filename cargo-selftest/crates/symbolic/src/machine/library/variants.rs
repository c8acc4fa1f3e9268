//! `Option`, `Result`, `Ordering`, ranges, and the types that change behind `&self`.

use selftest_source::index::body::Operator;
use selftest_source::term::{Op, Term};

use super::{Call, format, iterators, maps};
use crate::machine::{Flow, Machine, Stop, compare, convert, operators};
use crate::observed::observe;
use crate::value::{Cell, Record, Val};

/// The payload of an `Option` or a `Result`, or else the error if the type has one.
type Found = Result<Val, Option<Val>>;

pub fn variant_method(machine: &mut Machine, call: &Call, record: &Record) -> Flow<Option<Val>> {
    match &*record.shape.name {
        "Option" | "Result" => outcome_method(machine, call, record),
        "Ordering" => ordering_method(machine, call),
        // An asynchronous lock cannot be poisoned.
        "Interior" if record.variant == 1 && matches!(call.name, "lock" | "read" | "write") => {
            Ok(Some(record.fields[0].reference()))
        }
        "Interior" => interior_method(machine, call, &record.fields[0]),
        "Entry" => maps::entry_method(machine, call, record),
        "Formatter" => format::formatter_method(machine, call, record),
        "DebugBuilder" => format::builder_method(machine, call, record),
        "ParseIntError" if call.name == "kind" => Ok(Some(record.fields[0].reference())),
        name if name.starts_with("Range") => range_method(machine, call, record),
        _ => Ok(None),
    }
}

fn outcome_method(machine: &mut Machine, call: &Call, record: &Record) -> Flow<Option<Val>> {
    let is_option = record.is("Option");
    let is_success = record.is_variant(is_option.into());
    let rewrapped = |field: &dyn Fn(&Cell) -> Val| {
        let (fields, tag) = (record.fields.iter().map(field), record.tag.clone());
        Val::tagged(&record.shape, [].into(), record.variant, tag, fields)
    };
    Ok(Some(match (call.name, &call.args[..]) {
        ("is_some" | "is_ok", []) => is_success.into(),
        ("is_none" | "is_err", []) => is_success.not().into(),
        ("as_ref" | "as_mut", []) => rewrapped(&Cell::reference),
        ("as_deref" | "as_deref_mut", []) => rewrapped(&|cell| cell.innermost().reference()),
        ("take", []) => call.place.set(Val::option(None)),
        ("replace", [value]) => call.place.set(Val::option(Some(value.clone()))),
        ("clone" | "eq" | "ne" | "into", _) => return Ok(None),
        _ => {
            let is_success = machine.log.test(&is_success)?;
            let inner = record.fields.first();
            let found = if is_success {
                Ok(inner.map_or(Val::UNKNOWN, Cell::take))
            } else {
                Err(inner.map(Cell::take))
            };
            return decided_method(machine, call, record, found);
        }
    }))
}

fn decided_method(
    machine: &mut Machine,
    call: &Call,
    record: &Record,
    found: Found,
) -> Flow<Option<Val>> {
    if call.name.starts_with("unwrap") || call.name.starts_with("expect") {
        return unwrap_method(machine, call, found);
    }
    let is_option = record.is("Option");
    let success = |value| match is_option {
        true => Val::option(Some(value)),
        false => Val::ok(value),
    };
    Ok(Some(match (call.name, &call.args[..], found) {
        ("map_or" | "or", [other, ..], Err(_)) | ("and", [other], Ok(_)) => other.clone(),
        ("map_or_else" | "or_else", [make, ..], Err(error)) => {
            machine.call(make, Vec::from_iter(error))?
        }
        ("map", [change], Ok(value)) => success(machine.call(change, vec![value])?),
        ("map_or", [other, change], Ok(value)) => machine
            .call(change, vec![value])
            .and_then(|value| machine.types.agree(other, &value).map(|()| value))?,
        (
            "and_then" | "map_or_else" | "is_some_and" | "is_ok_and" | "is_none_or",
            [.., change],
            Ok(value),
        ) => machine.call(change, vec![value])?,
        ("is_some_and" | "is_ok_and" | "is_none_or", _, Err(_)) => {
            Val::bool(call.name == "is_none_or")
        }
        ("map_err", [change], Err(Some(error))) => Val::err(machine.call(change, vec![error])?),
        ("filter", [keeps], Ok(value)) => machine
            .satisfies(keeps, value.clone().borrowed())
            .map(|keeps| Val::option(keeps.then_some(value)))?,
        ("copied" | "cloned", [], Ok(value)) => success(behind(machine, &value)?),
        ("flatten", [], Ok(value)) => value,
        ("zip", [other], Ok(value)) => Val::option(
            machine
                .log
                .payload(other)?
                .map(|other| Val::tuple([value, other])),
        ),
        (
            "map" | "and_then" | "and" | "filter" | "copied" | "cloned" | "flatten" | "zip",
            _,
            Err(error),
        ) => error.map_or_else(|| Val::option(None), Val::err),
        ("or" | "or_else" | "map_err", _, Ok(value)) => success(value),
        ("ok", [], found) => Val::option(found.ok()),
        ("err", [], found) => Val::option(found.err().flatten()),
        ("ok_or" | "ok_or_else" | "context" | "with_context", _, Ok(value)) => Val::ok(value),
        ("ok_or" | "context", [error], Err(_)) => Val::err(error.clone()),
        ("ok_or_else" | "with_context", [make], Err(_)) => {
            Val::err(machine.call(make, Vec::new())?)
        }
        ("transpose", [], Ok(inner)) if is_option => match machine.log.payload(&inner)? {
            Some(value) => Val::ok(Val::option(Some(value))),
            None => inner,
        },
        ("transpose", [], Err(None)) => Val::ok(Val::option(None)),
        ("get_or_insert" | "get_or_insert_with", _, Ok(_)) => record.fields[0].reference(),
        ("get_or_insert" | "get_or_insert_with" | "insert", [given], _) => {
            let value = if call.name.ends_with("with") {
                machine.call(given, Vec::new())?
            } else {
                given.clone()
            };
            machine
                .types
                .ascribe(&value, &machine.types.type_of(&call.value).arg(0))?;
            call.place.set(Val::option(Some(value)));
            machine
                .call_method("as_mut", call.place.reference(), [])
                .and_then(|held| machine.call_method("unwrap", held, []))?
        }
        ("iter" | "iter_mut", [], _) => iterators::iterate(machine, call.place.reference())?,
        _ => return Ok(None),
    }))
}

/// Models `unwrap`, `expect` and their relatives.
fn unwrap_method(machine: &mut Machine, call: &Call, found: Found) -> Flow<Option<Val>> {
    let panic = |start: &str, held: Option<Val>| {
        Err(Stop::Panic(match held {
            Some(held) => format!("{start}: {}", observe(&held)),
            None => start.to_owned(),
        }))
    };
    Ok(Some(match (call.name, &call.args[..], found) {
        ("unwrap" | "expect" | "unwrap_or_else" | "unwrap_or_default", _, Ok(value)) => value,
        ("unwrap_or", [other], Ok(value)) => machine.types.agree(other, &value).map(|()| value)?,
        ("unwrap", [], Err(None)) => {
            return panic("called `Option::unwrap()` on a `None` value", None);
        }
        ("unwrap", [], Err(error)) => {
            return panic("called `Result::unwrap()` on an `Err` value", error);
        }
        ("expect", [message], Err(error)) => return panic(&machine.text(message)?.now(), error),
        ("unwrap_err" | "expect_err", _, Err(Some(error))) => error,
        ("unwrap_err" | "expect_err", _, Ok(value)) => {
            return panic(
                "called `Result::unwrap_err()` on an `Ok` value",
                Some(value),
            );
        }
        ("unwrap_or", [other], Err(_)) => machine
            .types
            .ascribe(other, &machine.types.type_of(&call.value).arg(0))
            .map(|()| other.clone())?,
        ("unwrap_or_else", [make, ..], Err(error)) => machine.call(make, Vec::from_iter(error))?,
        ("unwrap_or_default", [], Err(_)) => {
            let ty = machine.wanted(Some(&machine.types.type_of(&call.value).arg(0)));
            convert::default_of(machine, &ty)?
        }
        _ => return Ok(None),
    }))
}

/// A clone of what a reference points to.
pub fn behind(machine: &mut Machine, reference: &Val) -> Flow<Val> {
    match reference {
        Val::Ref(target) => compare::duplicate(machine, &target.get()),
        other => Ok(other.clone()),
    }
}

fn ordering_method(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let order = compare::as_ordering(machine, &call.value)?;
    Ok(Some(match (call.name, &call.args[..]) {
        ("reverse", []) => Val::ordering(order.reverse()),
        ("then" | "then_with", [_]) if order.is_ne() => Val::ordering(order),
        ("then", [other]) => other.clone(),
        ("then_with", [make]) => machine.call(make, Vec::new())?,
        ("is_eq", []) => Val::bool(order.is_eq()),
        ("is_ne", []) => Val::bool(order.is_ne()),
        ("is_lt", []) => Val::bool(order.is_lt()),
        ("is_le", []) => Val::bool(order.is_le()),
        ("is_gt", []) => Val::bool(order.is_gt()),
        ("is_ge", []) => Val::bool(order.is_ge()),
        _ => return Ok(None),
    }))
}

fn range_method(machine: &mut Machine, call: &Call, range: &Record) -> Flow<Option<Val>> {
    let (start, end) = (range.field("start"), range.field("end"));
    let below = if range.name().ends_with("Inclusive") {
        Operator::Le
    } else {
        Operator::Lt
    };
    let mut holds = |operator, left: Option<Val>, right: Option<Val>| match left.zip(right) {
        Some((left, right)) => operators::binary(machine, operator, left, right)
            .and_then(|result| machine.types.scalar(&result)),
        None => Ok(Term::bool(true)),
    };
    Ok(match (call.name, &call.args[..]) {
        ("start", []) => start.map(Cell::reference),
        ("end", []) => end.map(Cell::reference),
        ("contains", [item]) => {
            let is_after_start = holds(Operator::Le, start.map(Cell::get), Some(item.clone()))?;
            Some(
                is_after_start
                    .and(&holds(below, Some(item.clone()), end.map(Cell::get))?)
                    .into(),
            )
        }
        ("is_empty", []) => Some(
            holds(below, start.map(Cell::get), end.map(Cell::get))?
                .not()
                .into(),
        ),
        _ => None,
    })
}

/// One thread runs, so no lock is ever held by another.
fn interior_method(machine: &mut Machine, call: &Call, inner: &Cell) -> Flow<Option<Val>> {
    let mut replace = |value: &Val| {
        machine
            .types
            .agree(&inner.get(), value)
            .map(|()| inner.set(value.clone()))
    };
    Ok(Some(match (call.name, &call.args[..]) {
        ("replace" | "swap", [value, ..]) => replace(value)?,
        ("set" | "store", [value, ..]) => replace(value).map(|_| Val::unit())?,
        ("get" | "load" | "into_inner", _) => inner.take(),
        ("borrow" | "borrow_mut" | "get_mut", []) => inner.reference(),
        ("lock" | "read" | "write", []) => Val::ok(inner.reference()),
        ("take", []) => convert::take(machine, inner)?,
        ("fetch_add" | "fetch_sub", [amount, _]) => {
            let (old, amount) = machine.types.scalars(&inner.get(), amount)?;
            let op = if call.name == "fetch_add" {
                Op::Add
            } else {
                Op::Sub
            };
            inner.set(old.binary(op, &amount).into())
        }
        _ => return Ok(None),
    }))
}
