//! The methods that change a slice, a `Vec`, a `VecDeque` or a `BinaryHeap`.

use std::cell::RefCell;
use std::cmp::Ordering;

use selftest_source::erased::Type;
use selftest_source::index::listed;
use selftest_source::term::Term;

use super::{Call, functions, iterators, slices};
use crate::machine::{Flow, Machine, compare, misfit};
use crate::value::{Cell, List, Val};

const CHANGES: &str = "push push_back push_front pop pop_back pop_front insert remove swap_remove clear truncate resize extend \
    extend_from_slice append drain split_off retain retain_mut dedup swap reverse fill copy_from_slice clone_from_slice rotate_left \
    rotate_right sort sort_unstable sort_by sort_unstable_by sort_by_key sort_unstable_by_key into_sorted_vec";

pub fn list_method(machine: &mut Machine, call: &Call, list: &RefCell<List>) -> Flow<Option<Val>> {
    match (call.name, &call.args[..]) {
        ("reserve" | "reserve_exact", [more]) => {
            return functions::reserve(machine, more).map(Some);
        }
        ("shrink_to_fit", []) => return Ok(Some(Val::unit())),
        (name, _) if !listed(CHANGES, name) => return slices::slice_method(machine, call, list),
        _ => {}
    }
    let length = list.borrow().len();
    let item_type = machine.types.type_of(&call.value).arg(0);
    let is_heap = &*list.borrow().kind == "BinaryHeap";
    machine.log.pin(&length)?;
    list.borrow_mut().length = None;
    let mut items = std::mem::take(&mut list.borrow_mut().items);
    let result = change(machine, call, &mut items, &item_type).and_then(|result| {
        // A heap is kept sorted, so that its greatest item is its last.
        if is_heap {
            sort(machine, call, &items)?;
        }
        Ok(result)
    });
    list.borrow_mut().items = items;
    result
}

fn admit(machine: &mut Machine, item: Val, ty: &Type) -> Flow<Cell> {
    machine.types.ascribe(&item, ty)?;
    Ok(item.cell())
}

fn position(machine: &mut Machine, at: &Val, limit: usize, message: &str) -> Flow<usize> {
    let at = machine.size(at)?;
    machine.log.check(&at.lt(&Term::size(limit)), message)?;
    machine.log.pin(&at)
}

fn change(
    machine: &mut Machine,
    call: &Call,
    items: &mut Vec<Cell>,
    ty: &Type,
) -> Flow<Option<Val>> {
    let count = items.len();
    let is_deque = machine.types.type_of(&call.value).name() == "VecDeque";
    if !matches!(
        call.name,
        "push" | "push_back" | "pop" | "pop_back" | "swap"
    ) {
        machine.log.charge(count / 8)?;
    }
    match (call.name, &call.args[..]) {
        ("push" | "push_back", [item]) => items.push(admit(machine, item.clone(), ty)?),
        ("push_front", [item]) => items.insert(0, admit(machine, item.clone(), ty)?),
        ("insert", [at, item]) => items.insert(
            position(machine, at, count + 1, "insertion index should be <= len")?,
            admit(machine, item.clone(), ty)?,
        ),
        ("remove", [at]) if is_deque => {
            let at = machine.count(at)?;
            return Ok(Some(Val::option(
                (at < count).then(|| items.remove(at).get()),
            )));
        }
        ("clear", []) => items.clear(),
        ("truncate", [length]) => {
            let length = machine.size(length)?;
            if machine.log.test(&length.lt(&Term::size(count)))? {
                items.truncate(machine.log.pin(&length)?);
            }
        }
        ("resize", [length, item]) => {
            let length = machine.count(length)?;
            machine.types.ascribe(item, ty)?;
            items.truncate(length);
            items.extend(machine.repeated(item, &Val::size(length.saturating_sub(count)))?);
        }
        ("extend" | "extend_from_slice" | "append", [more]) => {
            extend_items(machine, call, items, more, ty)?
        }
        ("retain" | "retain_mut", [keeps]) => {
            for item in std::mem::take(items) {
                if machine.satisfies(keeps, item.reference())? {
                    items.push(item);
                }
            }
        }
        ("dedup", []) => {
            for item in std::mem::take(items) {
                if !items.last().map_or(Ok(false), |last| {
                    compare::is_equal(machine, &item.get(), &last.get())
                })? {
                    items.push(item);
                }
            }
        }
        ("into_sorted_vec", []) => return Ok(Some(Val::list("Vec", items.clone()))),
        _ => return take_out(machine, call, items),
    }
    Ok(Some(Val::unit()))
}

/// Models the methods that remove items and return them.
fn take_out(machine: &mut Machine, call: &Call, items: &mut Vec<Cell>) -> Flow<Option<Val>> {
    let count = items.len();
    Ok(Some(match (call.name, &call.args[..]) {
        ("pop" | "pop_back", []) => Val::option(items.pop().map(|item| item.get())),
        ("pop_front", []) => Val::option((count > 0).then(|| items.remove(0).get())),
        ("remove", [at]) => {
            let at = position(machine, at, count, "removal index should be < len")?;
            items.remove(at).get()
        }
        ("swap_remove", [at]) => {
            let at = position(machine, at, count, "swap_remove index should be < len")?;
            items.swap_remove(at).get()
        }
        ("drain", [range]) => {
            let (start, end) = slices::bounds(machine, range, &Term::size(count))?;
            let taken = items
                .drain(machine.log.pin(&start)?..machine.log.pin(&end)?)
                .collect();
            iterators::iterate(machine, Val::list("Vec", taken))?
        }
        ("split_off", [at]) => {
            let at = position(machine, at, count + 1, "`at` split index should be <= len")?;
            Val::list("Vec", items.split_off(at))
        }
        _ => return rearrange(machine, call, items),
    }))
}

fn extend_items(
    machine: &mut Machine,
    call: &Call,
    items: &mut Vec<Cell>,
    more: &Val,
    ty: &Type,
) -> Flow<()> {
    // `Vec<T>` is also extended by `&T`, which copies.
    let copies = call.name != "extend"
        || !matches!(ty.name(), "&") && *ty != Type::Any && !matches!(ty, Type::Hole(_));
    for item in iterators::drain(machine, more.clone())? {
        let item = match item {
            Val::Ref(target) if copies && *ty != Type::Text || call.name != "extend" => {
                compare::duplicate(machine, &target.get())?
            }
            other => other,
        };
        items.push(admit(machine, item, ty)?);
    }
    if call.name == "append" {
        machine.call_method("clear", more.clone(), [])?;
    }
    Ok(())
}

/// These move values between the cells, which a slice shares with what it is a part of.
fn rearrange(machine: &mut Machine, call: &Call, items: &[Cell]) -> Flow<Option<Val>> {
    let count = items.len();
    if let ("swap", [one, other]) = (call.name, &call.args[..]) {
        let one = position(machine, one, count, "index out of bounds")?;
        let other = position(machine, other, count, "index out of bounds")?;
        items[one].set(items[other].set(items[one].get()));
        return Ok(Some(Val::unit()));
    }
    let mut values: Vec<Val> = items.iter().map(Cell::get).collect();
    match (call.name, &call.args[..]) {
        ("reverse", []) => values.reverse(),
        ("rotate_left", [by]) => values.rotate_left(position(
            machine,
            by,
            count + 1,
            "assertion failed: mid <= self.len()",
        )?),
        ("rotate_right", [by]) => values.rotate_right(position(
            machine,
            by,
            count + 1,
            "assertion failed: k <= self.len()",
        )?),
        ("fill", [item]) => {
            values
                .first()
                .map_or(Ok(()), |first| machine.types.agree(first, item))?;
            values = machine
                .repeated(item, &Val::size(count))?
                .iter()
                .map(Cell::get)
                .collect();
        }
        ("copy_from_slice" | "clone_from_slice", [source]) => {
            let Val::List(list) = source.peeled() else {
                return misfit(source);
            };
            let list = list.borrow().clone();
            machine
                .types
                .agree(&Val::list("Slice", items.to_vec()), source)?;
            machine.log.check(
                &list.len().eq(&Term::size(count)),
                "source slice length does not match destination slice length",
            )?;
            values = list
                .items
                .iter()
                .map(|item| compare::duplicate(machine, &item.get()))
                .collect::<Flow<_>>()?;
        }
        _ => {
            sort(machine, call, items)?;
            return Ok(Some(Val::unit()));
        }
    }
    items
        .iter()
        .zip(values)
        .for_each(|(item, value)| _ = item.set(value));
    Ok(Some(Val::unit()))
}

/// The order that the call means: by a key, by a comparison, or the items' own.
pub fn order_by(machine: &mut Machine, call: &Call, one: &Val, other: &Val) -> Flow<Ordering> {
    let (one, other) = (one.clone().borrowed(), other.clone().borrowed());
    match &call.args[..] {
        [key] if call.name.ends_with("_by_key") => {
            let one = machine.call(key, vec![one])?;
            let other = machine.call(key, vec![other])?;
            compare::total_order(machine, &one, &other)
        }
        [compare] if call.name.ends_with("_by") => machine
            .call(compare, vec![one, other])
            .and_then(|order| compare::as_ordering(machine, &order)),
        _ => compare::total_order(machine, &one, &other),
    }
}

fn sort(machine: &mut Machine, call: &Call, items: &[Cell]) -> Flow<()> {
    for mut at in 1..items.len() {
        while at > 0 && order_by(machine, call, &items[at].get(), &items[at - 1].get())?.is_lt() {
            items[at].set(items[at - 1].set(items[at].get()));
            at -= 1;
        }
    }
    Ok(())
}
