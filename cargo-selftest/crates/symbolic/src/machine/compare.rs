//! `PartialEq`, `PartialOrd` and `Clone`: the crate's own, or else as they are derived.

use std::cmp::Ordering;

use selftest_source::term::{Op, Sort, Term};

use super::{Flow, Machine, misfit, unmodelled};
use crate::value::{Cell, List, Record, Text, Val};

/// Calls the crate's own impl of a standard trait's method, if the value's type has one.
fn overridden(machine: &mut Machine, name: &str, value: &Val, args: &[Val]) -> Flow<Option<Val>> {
    let place = value.clone().cell();
    let args: Vec<Val> = args.iter().map(|arg| arg.peeled().borrowed()).collect();
    let is_own = matches!(value, Val::Record(record) if !record.shape.is_standard);
    let found = is_own
        .then(|| machine.own_method(name, &place, &args))
        .flatten();
    let found = found.filter(|&function| machine.world.function(function).trait_ref.is_some());
    found
        .map(|function| machine.call_on(function, &[], &place, args))
        .transpose()
}

pub fn equal(machine: &mut Machine, left: &Val, right: &Val) -> Flow<Term> {
    machine.log.charge(1)?;
    let (left, right) = (left.peeled(), right.peeled());
    if let Some(result) = overridden(machine, "eq", &left, std::slice::from_ref(&right))? {
        return machine.types.scalar(&result);
    }
    machine.types.agree(&left, &right)?;
    match (&left, &right) {
        (Val::Text(left), Val::Text(right)) => equal_texts(machine, left, right),
        (Val::List(left), Val::List(right)) => {
            let (left, right) = (left.borrow().clone(), right.borrow().clone());
            if !equal_lengths(machine, &left.len(), &right.len())? {
                return Ok(Term::bool(false));
            }
            if left.kind.starts_with("Hash") && left.items.len() > 1 {
                return unmodelled("comparing hash tables");
            }
            all_equal(machine, &left.items, &right.items)
        }
        (Val::Record(left), Val::Record(right)) => {
            let same = left.tag_term().eq(&right.tag_term());
            if left
                .shape
                .variants
                .iter()
                .all(|variant| variant.fields.is_empty())
                && left.shape.is_enum
            {
                return Ok(same);
            }
            if !machine.log.test(&same)? {
                return Ok(Term::bool(false));
            }
            machine.log.variant(left)?;
            all_equal(machine, &left.fields, &right.fields)
        }
        (Val::Scalar(_) | Val::Open(..), _) => machine
            .types
            .scalars(&left, &right)
            .map(|(left, right)| left.eq(&right)),
        (Val::Unknown(_) | Val::Pending(_), _) => misfit(&left),
        _ => misfit(&right),
    }
}

pub fn is_equal(machine: &mut Machine, left: &Val, right: &Val) -> Flow<bool> {
    let term = equal(machine, left, right)?;
    machine.log.test(&term)
}

fn equal_lengths(machine: &mut Machine, left: &Term, right: &Term) -> Flow<bool> {
    let is_same = machine.log.test(&left.eq(right))?;
    if is_same && !left.is_constant() && !right.is_constant() {
        machine.log.pin(left)?;
    }
    Ok(is_same)
}

fn equal_texts(machine: &mut Machine, left: &Text, right: &Text) -> Flow<Term> {
    if !equal_lengths(machine, &left.length, &right.length)? {
        return Ok(Term::bool(false));
    }
    machine.log.charge(left.bytes.len())?;
    let same = same_bytes(&left.bytes, &right.bytes);
    Ok(match (&left.name, &right.name) {
        (Some(name), _) if right.is_constant() => {
            same.labelled(format!("({name} == {:?})", right.now()), None)
        }
        (_, Some(name)) if left.is_constant() => {
            same.labelled(format!("({name} == {:?})", left.now()), None)
        }
        _ => same,
    })
}

/// The condition that the bytes are equal, as far as both go.
pub fn same_bytes(left: &[Term], right: &[Term]) -> Term {
    all(left.iter().zip(right).map(|(one, other)| one.eq(other)))
}

pub fn all_equal(machine: &mut Machine, left: &[Cell], right: &[Cell]) -> Flow<Term> {
    let mut parts = Vec::new();
    for (one, other) in left.iter().zip(right) {
        let same = equal(machine, &one.get(), &other.get())?;
        if same.is_constant() && !same.holds() {
            return Ok(same);
        }
        parts.push(same);
    }
    Ok(all(parts))
}

pub fn order(machine: &mut Machine, left: &Val, right: &Val) -> Flow<Option<Ordering>> {
    machine.log.charge(1)?;
    let (left, right) = (left.peeled(), right.peeled());
    let others = std::slice::from_ref(&right);
    if let Some(result) = overridden(machine, "partial_cmp", &left, others)? {
        return machine
            .log
            .payload(&result)?
            .map(|order| as_ordering(machine, &order))
            .transpose();
    }

    match (&left, &right) {
        (Val::Text(left), Val::Text(right)) => {
            order_items(machine, &left.as_list("Slice"), &right.as_list("Slice"))
        }
        (Val::List(left), Val::List(right)) => {
            let (left, right) = (left.borrow().clone(), right.borrow().clone());
            order_items(machine, &left, &right)
        }
        (Val::Record(left), Val::Record(right)) if left.is("Reverse") => {
            order(machine, &right.fields[0].get(), &left.fields[0].get())
        }
        (Val::Record(left), Val::Record(right)) => {
            if machine.log.variant(left)? != machine.log.variant(right)? {
                let (left, right) = (discriminant(machine, left)?, discriminant(machine, right)?);
                return order(machine, &left.into(), &right.into());
            }
            let fields = |record: &Record| List::new("Slice", &[], record.fields.clone(), None);
            order_items(machine, &fields(left), &fields(right))
        }
        _ => {
            let (left, right) = machine.types.scalars(&left, &right)?;
            Ok(match () {
                () if machine.log.test(&left.lt(&right))? => Some(Ordering::Less),
                () if machine.log.test(&left.eq(&right))? => Some(Ordering::Equal),
                () => (!left.sort.is_float() || machine.log.test(&right.lt(&left))?)
                    .then_some(Ordering::Greater),
            })
        }
    }
}

fn order_items(machine: &mut Machine, left: &List, right: &List) -> Flow<Option<Ordering>> {
    let mut at = 0;
    loop {
        let mut has_item = |list: &List| machine.log.has(&list.len(), at);
        let order = match (has_item(left)?, has_item(right)?) {
            (true, true) => order(machine, &left.items[at].get(), &right.items[at].get())?,
            (left, right) => return Ok(Some(left.cmp(&right))),
        };
        if order != Some(Ordering::Equal) {
            return Ok(order);
        }
        at += 1;
    }
}

/// Compares two values as `Ord::cmp` would.
pub fn total_order(machine: &mut Machine, left: &Val, right: &Val) -> Flow<Ordering> {
    match overridden(machine, "cmp", &left.peeled(), std::slice::from_ref(right))? {
        Some(order) => as_ordering(machine, &order),
        None => Ok(order(machine, left, right)?.unwrap_or(Ordering::Equal)),
    }
}

pub fn as_ordering(machine: &mut Machine, value: &Val) -> Flow<Ordering> {
    match value.peeled() {
        Val::Record(record) if record.is("Ordering") => Ok(machine.log.variant(&record)?.cmp(&1)),
        _ => misfit(value),
    }
}

/// What `as` makes of an enum, as an `i128`.
pub fn discriminant(machine: &mut Machine, record: &Record) -> Flow<Term> {
    let mut next = Term::constant(
        Sort::I128,
        if record.is("Ordering") { u128::MAX } else { 0 },
    );
    let (tag, mut result) = (record.tag_term(), next.clone());
    for (position, variant) in record.shape.variants.iter().enumerate() {
        if let Some(code) = machine
            .world
            .program
            .discriminants
            .get(&(record.shape.name.to_string(), variant.name.clone()))
        {
            let written = machine.run(code, machine.frame.clone(), Vec::new())?;
            next = machine.types.scalar(&written)?.cast(Sort::I128);
        }
        result = tag.with(Op::Eq, position as i128).choose(&next, &result);
        next = next.with(Op::Add, 1);
    }
    Ok(result)
}

/// Copies a value as `Clone::clone` would.
pub fn duplicate(machine: &mut Machine, value: &Val) -> Flow<Val> {
    machine.log.charge(1)?;
    if let Some(own) = overridden(machine, "clone", value, &[])? {
        return Ok(own);
    }
    let mut all = |cells: &[Cell]| {
        let copy = |cell: &Cell| {
            Ok(stacker::maybe_grow(256 << 10, 4 << 20, || duplicate(machine, &cell.get()))?.cell())
        };
        cells.iter().map(copy).collect::<Flow<Vec<_>>>()
    };
    Ok(match value {
        Val::List(list) => {
            let list = list.borrow().clone();
            List {
                items: all(&list.items)?,
                ..list
            }
            .into()
        }
        Val::Record(record) => record.with_fields(all(&record.fields)?),
        Val::Iter(adapter, state) => Val::Iter(*adapter, all(state)?.into()),
        other => other.clone(),
    })
}

/// The conjunction of the terms, as a balanced tree so that it stays shallow.
pub fn all(terms: impl IntoIterator<Item = Term>) -> Term {
    let mut terms = Vec::from_iter(terms);
    while terms.len() > 1 {
        terms = terms
            .chunks(2)
            .map(|pair| {
                pair.get(1)
                    .map_or(pair[0].clone(), |second| pair[0].and(second))
            })
            .collect();
    }
    terms.pop().unwrap_or(Term::bool(true))
}
