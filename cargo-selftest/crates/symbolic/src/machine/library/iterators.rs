//! Steps an iterator. Adapters are lazy, so closures run in the order in which they really do.

use selftest_source::term::{Op, Sort, Term};

use super::{chars, maps, variants};
use crate::machine::{Flow, Machine, compare, misfit, operators, unmodelled};
use crate::value::{Adapter, Cell, Record, Val};

/// A counter that an iterator keeps.
fn number(cell: &Cell) -> usize {
    match cell.get() {
        Val::Scalar(term) => term.bits as usize,
        _ => 0,
    }
}

fn bump(cell: &Cell, by: usize) -> usize {
    let old = number(cell);
    cell.set(Val::size(old + by));
    old
}

pub fn is_iterator(machine: &Machine, place: &Cell) -> bool {
    match place.get().peeled() {
        Val::Iter(..) => true,
        Val::Record(record) if record.shape.is_standard => record.field("start").is_some(),
        Val::Record(_) => machine.own_method("next", place, &[]).is_some(),
        _ => false,
    }
}

/// Models `into_iter`.
pub fn iterate(machine: &mut Machine, value: Val) -> Flow<Val> {
    let (place, is_borrowed) = (value.clone().cell(), matches!(value, Val::Ref(_)));
    if is_iterator(machine, &place) {
        return Ok(value);
    }
    if let Some(function) = machine.own_method("into_iter", &place, &[]) {
        return machine.call_on(function, &[], &place, Vec::new());
    }
    let items = match value.peeled() {
        Val::List(list) if list.borrow().is_keyed() && is_borrowed => {
            return machine.call_method("iter", value, []);
        }
        Val::List(list) if list.borrow().is_keyed() => {
            maps::entries(machine, &list).map(|_| value)?
        }
        Val::List(_) => value,
        Val::Record(record) if record.is("Option") || record.is("Result") => {
            let count = usize::from(machine.log.payload(&value)?.is_some());
            Val::list("Vec", record.fields[..count].to_vec())
        }
        other => {
            return match machine.own_deref(&other.cell())? {
                Some(target) => iterate(machine, target.reference()),
                None => misfit(&value),
            };
        }
    };
    Ok(match is_borrowed {
        true => through(Adapter::References, items),
        false => through(Adapter::Items, items),
    })
}

/// An iterator through a list or a text, from which nothing was taken yet.
pub fn through(adapter: Adapter, source: Val) -> Val {
    Val::iter(adapter, [source, Val::size(0), Val::size(0)])
}

/// An iterator over these items.
pub fn over(machine: &mut Machine, items: impl IntoIterator<Item = Val>) -> Flow<Val> {
    iterate(machine, Val::vec(items))
}

/// Every item of what can be iterated, as a byte.
pub fn bytes(machine: &mut Machine, value: &Val) -> Flow<Vec<Term>> {
    drain(machine, value.clone())?
        .iter()
        .map(|byte| machine.types.scalar_of(byte, Sort::U8))
        .collect()
}

/// Every item of what can be iterated.
pub fn drain(machine: &mut Machine, value: Val) -> Flow<Vec<Val>> {
    let (iterator, mut items) = (iterate(machine, value)?.cell(), Vec::new());
    while let Some(item) = self::next(machine, &iterator)? {
        items.push(item);
    }
    Ok(items)
}

pub fn next(machine: &mut Machine, iterator: &Cell) -> Flow<Option<Val>> {
    advance(machine, iterator, false)
}

pub fn advance(machine: &mut Machine, iterator: &Cell, from_back: bool) -> Flow<Option<Val>> {
    machine.log.charge(1)?;
    let place = iterator.innermost();
    match place.get() {
        Val::Iter(adapter, state) => adapt(machine, adapter, &state, from_back),
        Val::Record(range) if range.shape.is_standard && range.field("start").is_some() => {
            step_range(machine, &range, from_back)
        }
        Val::Record(_) => {
            match machine.own_method(if from_back { "next_back" } else { "next" }, &place, &[]) {
                Some(function) => machine
                    .call_on(function, &[], &place, Vec::new())
                    .and_then(|item| machine.log.payload(&item)),
                None => unmodelled("this iterator"),
            }
        }
        other => misfit(&other),
    }
}

fn step_range(machine: &mut Machine, range: &Record, from_back: bool) -> Flow<Option<Val>> {
    let first = range.fields[0].get();
    let Some(end) = range.fields.get(1) else {
        let start = machine.types.scalar(&first)?;
        let next = operators::checked(machine, Op::Add, &start, &start.like(1))?;
        return Ok(Some(
            range.fields[0].set(machine.types.typed_like(&first, next)),
        ));
    };
    let (start, last) = machine.types.scalars(&first, &end.get())?;
    let is_inclusive = range.is("RangeInclusive");
    if !machine.log.test(&if is_inclusive {
        start.le(&last)
    } else {
        start.lt(&last)
    })? {
        return Ok(None);
    }
    let (item, rest) = match (from_back, is_inclusive) {
        // Stepping past the last item could wrap.
        (_, true) if machine.log.test(&start.eq(&last))? => {
            (start.clone(), (start.like(1), start.like(0)))
        }
        (true, true) => (last.clone(), (start, last.with(Op::Sub, 1))),
        (true, false) => (last.with(Op::Sub, 1), (start, last.with(Op::Sub, 1))),
        (false, _) => (start.clone(), (start.with(Op::Add, 1), last)),
    };
    range.fields[0].set(machine.types.typed_like(&first, rest.0));
    end.set(machine.types.typed_like(&first, rest.1));
    Ok(Some(machine.types.typed_like(&first, item)))
}

/// Models `count`.
pub fn count_items(machine: &mut Machine, iterator: &Cell) -> Flow<Val> {
    if let Val::Iter(Adapter::Chars | Adapter::CharIndices, state) = iterator.get()
        && number(&state[1]) + number(&state[2]) == 0
        && let Val::Text(text) = state[0].get().peeled()
        && let Some(count) = text.characters()
    {
        return Ok(count.into());
    }
    Ok(Val::size(drain(machine, iterator.reference())?.len()))
}

/// How many items are left, if that is known without running a closure.
pub fn remaining(machine: &mut Machine, iterator: &Cell) -> Flow<Option<Term>> {
    let least = |one: Term, other: Term| one.lt(&other).choose(&one, &other);
    Ok(match iterator.get().peeled() {
        Val::Iter(adapter, state) => match (adapter, state[0].get().peeled()) {
            (Adapter::Items | Adapter::References, Val::List(list)) => Some(
                list.borrow()
                    .len()
                    .with(Op::Sub, (number(&state[1]) + number(&state[2])) as i128),
            ),
            (Adapter::Map | Adapter::Copied | Adapter::Enumerate | Adapter::Rev, _) => {
                remaining(machine, &state[0])?
            }
            (Adapter::Zip, _) => remaining(machine, &state[0])?
                .zip(remaining(machine, &state[1])?)
                .map(|(one, other)| least(one, other)),
            (Adapter::Take | Adapter::Skip, _) => {
                let count = machine
                    .size(&state[1].get())?
                    .with(Op::Sub, number(&state[2]) as i128);
                remaining(machine, &state[0])?.map(|left| {
                    if adapter == Adapter::Take {
                        least(left, count)
                    } else {
                        left.binary(Op::Sub, &least(left.clone(), count))
                    }
                })
            }
            _ => None,
        },
        Val::Record(range) if range.is("Range") || range.is("RangeInclusive") => {
            let (start, end) = machine
                .types
                .scalars(&range.fields[0].get(), &range.fields[1].get())?;
            let distance = end
                .binary(Op::Sub, &start)
                .cast(Sort::Unsigned(start.sort.width()))
                .cast(Sort::USIZE);
            Some(start.le(&end).choose(
                &distance.with(Op::Add, range.is("RangeInclusive").into()),
                &Term::size(0),
            ))
        }
        _ => None,
    })
}

fn adapt(
    machine: &mut Machine,
    adapter: Adapter,
    state: &[Cell],
    from_back: bool,
) -> Flow<Option<Val>> {
    use Adapter::*;
    let (source, second) = (&state[0], state.get(1).map_or(Val::UNKNOWN, Cell::get));
    match adapter {
        Items | References | Chars | CharIndices => step_source(machine, adapter, state, from_back),
        Rev => advance(machine, source, !from_back),
        Map => advance(machine, source, from_back)?
            .map(|item| machine.call(&second, vec![item]))
            .transpose(),
        Copied => advance(machine, source, from_back)?
            .map(|item| variants::behind(machine, &item))
            .transpose(),
        Filter | FilterMap => {
            while let Some(item) = advance(machine, source, from_back)? {
                let kept = match adapter {
                    Filter => machine
                        .satisfies(&second, item.clone().borrowed())?
                        .then_some(item),
                    _ => machine.call_for_payload(&second, vec![item])?,
                };
                if kept.is_some() {
                    return Ok(kept);
                }
            }
            Ok(None)
        }
        Chain => advance(machine, &state[usize::from(from_back)], from_back)?.map_or_else(
            || advance(machine, &state[usize::from(!from_back)], from_back),
            |item| Ok(Some(item)),
        ),
        Enumerate => {
            let Some(item) = advance(machine, source, from_back)? else {
                return Ok(None);
            };
            let at = match from_back {
                true => remaining(machine, source)?
                    .map_or_else(|| unmodelled("this `enumerate` from its back"), Ok)?
                    .with(Op::Add, number(&state[1]) as i128),
                false => Term::size(bump(&state[1], 1)),
            };
            Ok(Some(Val::tuple([at.into(), item])))
        }
        _ if from_back => {
            // What is left is worked out in order, and then read from its back.
            let rest = drain(machine, Val::Iter(adapter, state.into()))?;
            let mut rest: Vec<Cell> = rest.into_iter().map(Val::cell).collect();
            let last = rest.pop().map(|item| item.get());
            refill(machine, adapter, state, rest).map(|()| last)
        }
        _ => adapt_forwards(machine, adapter, state),
    }
}

/// Makes a spent adapter give these items.
fn refill(machine: &mut Machine, adapter: Adapter, state: &[Cell], items: Vec<Cell>) -> Flow<()> {
    let count = items.len();
    let (first, second) = match adapter {
        Adapter::Take => (items, Val::size(count)),
        Adapter::Skip => (items, Val::size(0)),
        Adapter::StepBy => (items, Val::size(1)),
        Adapter::Zip => {
            let half = |at: usize| {
                items
                    .iter()
                    .filter_map(|pair| match pair.get() {
                        Val::Record(pair) => pair.fields.get(at).cloned(),
                        _ => None,
                    })
                    .collect()
            };
            (half(0), iterate(machine, Val::list("Vec", half(1)))?)
        }
        _ => return unmodelled("reading this iterator from its back"),
    };
    state[0].set(iterate(machine, Val::list("Vec", first))?);
    state[1].set(second);
    state.get(2).map(|counter| counter.set(Val::size(0)));
    Ok(())
}

/// The cells are the list or the text, and how much was taken from its front and from its back.
fn step_source(
    machine: &mut Machine,
    adapter: Adapter,
    state: &[Cell],
    from_back: bool,
) -> Flow<Option<Val>> {
    let (front, back) = (number(&state[1]), number(&state[2]));
    let source = state[0].get().peeled();
    let length = match &source {
        Val::List(list) => list.borrow().len(),
        Val::Text(text) => text.length.clone(),
        other => return misfit(other),
    };
    if !machine.log.has(&length, front + back)? {
        return Ok(None);
    }
    let end = if from_back {
        machine.log.pin(&length)? - back
    } else {
        0
    };
    let (item, width) = match &source {
        Val::Text(text) => {
            let (character, width) = if from_back {
                chars::character_before(machine, text, end)?
            } else {
                chars::character_at(machine, text, front)?
            };
            let at = Val::size(if from_back { end - width } else { front });
            match adapter {
                Adapter::Chars => (character.into(), width),
                _ => (Val::tuple([at, character.into()]), width),
            }
        }
        Val::List(list) => {
            let item = &list.borrow().items[if from_back { end - 1 } else { front }];
            (item.passed(adapter == Adapter::References), 1)
        }
        other => return misfit(other),
    };
    bump(&state[1 + usize::from(from_back)], width);
    Ok(Some(item))
}

/// After the source come the adapter's arguments, and then a counter.
fn adapt_forwards(machine: &mut Machine, adapter: Adapter, state: &[Cell]) -> Flow<Option<Val>> {
    use Adapter::*;
    let (source, counter) = (&state[0], &state[state.len() - 1]);
    let second = state.get(1).map_or(Val::UNKNOWN, Cell::get);
    let has_more = |machine: &mut Machine| {
        let count = machine.size(&second)?;
        machine.log.has(&count, number(counter))
    };
    match adapter {
        Repeat => compare::duplicate(machine, &source.get()).map(Some),
        FromFn => machine.call_for_payload(&source.get(), Vec::new()),
        Successors => {
            let Some(item) = machine.log.payload(&source.get())? else {
                return Ok(None);
            };
            source.set(machine.call(&second, vec![item.clone().borrowed()])?);
            Ok(Some(item))
        }
        Zip => {
            let Some(one) = self::next(machine, source)? else {
                return Ok(None);
            };
            Ok(self::next(machine, &state[1])?.map(|other| Val::tuple([one, other])))
        }
        Take if has_more(machine)? => {
            bump(counter, 1);
            self::next(machine, source)
        }
        Skip => {
            while has_more(machine)? && self::next(machine, source)?.is_some() {
                bump(counter, 1);
            }
            self::next(machine, source)
        }
        StepBy => {
            let skipped = if bump(counter, 1) == 0 {
                0
            } else {
                machine.count(&second)? - 1
            };
            nth(machine, source, skipped)
        }
        TakeWhile | MapWhile | Scan if number(counter) == 0 => {
            let kept = match (self::next(machine, source)?, adapter) {
                (None, _) => None,
                (Some(item), TakeWhile) => machine
                    .satisfies(&second, item.clone().borrowed())?
                    .then_some(item),
                (Some(item), MapWhile) => machine.call_for_payload(&second, vec![item])?,
                (Some(item), _) => {
                    machine.call_for_payload(&state[2].get(), vec![state[1].reference(), item])?
                }
            };
            bump(counter, kept.is_none().into());
            Ok(kept)
        }
        SkipWhile => {
            while let Some(item) = self::next(machine, source)? {
                if number(counter) > 0 || !machine.satisfies(&second, item.clone().borrowed())? {
                    bump(counter, 1);
                    return Ok(Some(item));
                }
            }
            Ok(None)
        }
        Peekable => match machine.log.payload(&state[1].set(Val::option(None)))? {
            Some(peeked) => machine.log.payload(&peeked),
            None => self::next(machine, source),
        },
        Flatten => loop {
            if let Some(item) = self::next(machine, &state[1])? {
                return Ok(Some(item));
            }
            let Some(inner) = self::next(machine, source)? else {
                return Ok(None);
            };
            state[1].set(iterate(machine, inner)?);
        },
        Cycle => self::next(machine, &state[1])?.map_or_else(
            || {
                state[1].set(compare::duplicate(machine, &source.get())?);
                self::next(machine, &state[1])
            },
            |item| Ok(Some(item)),
        ),
        _ => Ok(None),
    }
}

pub fn nth(machine: &mut Machine, iterator: &Cell, skipped: usize) -> Flow<Option<Val>> {
    for _ in 0..skipped {
        if self::next(machine, iterator)?.is_none() {
            return Ok(None);
        }
    }
    self::next(machine, iterator)
}
