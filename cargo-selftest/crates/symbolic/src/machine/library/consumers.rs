//! The methods of `Iterator`: those that make an adapter, and those that consume one.

use selftest_source::erased::Type;
use selftest_source::term::{Op, Sort, Term};

use super::{Call, iterators, lists, slices};
use crate::machine::{Flow, Machine, compare, convert, operators};
use crate::value::{Adapter, Cell, Val};

pub fn iterator_method(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let with_second = |adapter, second| Ok(Some(Val::iter(adapter, [call.receiver(), second])));
    let adapter = match (call.name, &call.args[..]) {
        ("by_ref", []) => return Ok(Some(call.place.reference())),
        ("fuse", []) => return Ok(Some(call.receiver())),
        ("zip" | "chain", [other]) => {
            let parts = [call.receiver(), iterators::iterate(machine, other.clone())?];
            return Ok(Some(match call.name {
                "zip" => Val::iter(Adapter::Zip, parts),
                _ => Val::iter(Adapter::Chain, parts),
            }));
        }
        ("peekable", []) => return with_second(Adapter::Peekable, Val::option(None)),
        ("cycle", []) => return with_second(Adapter::Cycle, iterators::over(machine, [])?),
        ("flatten", []) => return with_second(Adapter::Flatten, iterators::over(machine, [])?),
        ("flat_map", [change]) => {
            let mapped = Val::iter(Adapter::Map, [call.receiver(), change.clone()]);
            let state = [mapped, iterators::over(machine, [])?];
            return Ok(Some(Val::iter(Adapter::Flatten, state)));
        }
        ("step_by", [step]) => {
            let step = machine.size(step)?;
            machine
                .log
                .check(&step.is_nonzero(), "assertion failed: step != 0")
                .map(|()| Adapter::StepBy)?
        }
        ("map", [_]) => Adapter::Map,
        ("filter", [_]) => Adapter::Filter,
        ("filter_map", [_]) => Adapter::FilterMap,
        ("take_while", [_]) => Adapter::TakeWhile,
        ("map_while", [_]) => Adapter::MapWhile,
        ("skip_while", [_]) => Adapter::SkipWhile,
        ("scan", [_, _]) => Adapter::Scan,
        ("take", [_]) => Adapter::Take,
        ("skip", [_]) => Adapter::Skip,
        ("copied" | "cloned", []) => Adapter::Copied,
        ("enumerate", []) => Adapter::Enumerate,
        ("rev", []) => Adapter::Rev,
        _ => return consume(machine, call),
    };
    let state = [call.receiver()]
        .into_iter()
        .chain(call.args.iter().cloned())
        .chain([Val::size(0)]);
    Ok(Some(Val::iter(adapter, state)))
}

fn consume(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let place = &call.place;
    let item = match (call.name, &call.args[..], &call.value) {
        ("next" | "next_back", [], _) => {
            iterators::advance(machine, place, call.name == "next_back")?
        }
        ("nth", [at], _) => machine
            .count(at)
            .and_then(|at| iterators::nth(machine, place, at))?,
        ("last", [], _) => iterators::drain(machine, place.reference())?.pop(),
        ("peek" | "next_if" | "next_if_eq", _, Val::Iter(Adapter::Peekable, state)) => {
            let item = iterators::next(machine, place)?;
            let is_taken = match (&item, call.args.first()) {
                (Some(item), Some(test)) if call.name == "next_if" => {
                    machine.satisfies(test, item.clone().borrowed())?
                }
                (Some(item), Some(wanted)) => compare::is_equal(machine, item, wanted)?,
                _ => false,
            };
            if !is_taken {
                state[1].set(Val::option(Some(Val::option(item.clone()))));
            }
            if call.name == "peek" {
                item.map(Val::borrowed)
            } else {
                item.filter(|_| is_taken)
            }
        }
        ("as_str", [], Val::Iter(Adapter::Chars, state)) => {
            let rest = Val::standard("RangeFrom", 0, [state[1].get()]);
            return if machine.count(&state[2].get())? == 0 {
                Ok(Some(slices::index(machine, &state[0], rest)?.reference()))
            } else {
                Ok(None)
            };
        }
        ("len" | "size_hint", [], _) => {
            let left = iterators::remaining(machine, place)?.map(Val::from);
            return Ok(left.map(|left| {
                if call.name == "len" {
                    left
                } else {
                    Val::tuple([left.clone(), Val::option(Some(left))])
                }
            }));
        }
        ("find" | "rfind" | "find_map" | "position" | "any" | "all", [closure], _) => {
            return seek(machine, call.name, place, closure).map(Some);
        }
        ("reduce", [combine], _) => iterators::next(machine, place)?
            .map(|first| fold(machine, place, first, combine))
            .transpose()?,
        ("min" | "max", [], _) | ("min_by" | "max_by" | "min_by_key" | "max_by_key", [_], _) => {
            let mut best = iterators::next(machine, place)?;
            while let Some(item) = iterators::next(machine, place)? {
                let is_less = match &best {
                    Some(best) => lists::order_by(machine, call, best, &item)?.is_gt(),
                    None => false,
                };
                if is_less == call.name.starts_with("min") {
                    best = Some(item);
                }
            }
            best
        }
        _ => return gather(machine, call),
    };
    Ok(Some(Val::option(item)))
}

fn seek(machine: &mut Machine, name: &str, iterator: &Cell, closure: &Val) -> Flow<Val> {
    let mut at = 0;
    while let Some(item) = iterators::advance(machine, iterator, name == "rfind")? {
        let found = match name {
            "find" | "rfind" => machine
                .satisfies(closure, item.clone().borrowed())?
                .then(|| Val::option(Some(item))),
            "find_map" => machine
                .call(closure, vec![item])
                .and_then(|result| Ok(machine.log.payload(&result)?.map(|_| result)))?,
            "position" => machine
                .satisfies(closure, item)?
                .then(|| Val::option(Some(Val::size(at)))),
            _ => (machine.satisfies(closure, item)? == (name == "any"))
                .then(|| Val::bool(name == "any")),
        };
        if let Some(found) = found {
            return Ok(found);
        }
        at += 1;
    }
    Ok(if matches!(name, "any" | "all") {
        Val::bool(name == "all")
    } else {
        Val::option(None)
    })
}

fn fold(machine: &mut Machine, iterator: &Cell, mut sum: Val, combine: &Val) -> Flow<Val> {
    while let Some(item) = iterators::next(machine, iterator)? {
        let next = machine.call(combine, vec![sum.clone(), item])?;
        machine.types.agree(&sum, &next)?;
        sum = next;
    }
    Ok(sum)
}

fn gather(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let place = &call.place;
    Ok(Some(match (call.name, &call.args[..]) {
        ("count", []) => iterators::count_items(machine, place)?,
        ("fold", [first, combine]) => fold(machine, place, first.clone(), combine)?,
        ("collect", []) => {
            let ty = machine.wanted(call.generics.first());
            convert::collect(machine, call.receiver(), &ty)?
        }
        ("sum" | "product", []) => return sum_or_product(machine, call),
        ("for_each", [action]) => {
            while let Some(item) = iterators::next(machine, place)? {
                machine.call(action, vec![item])?;
            }
            Val::unit()
        }
        ("try_fold", [first, step]) => try_fold(machine, place, Some(first.clone()), step)?,
        ("try_for_each", [step]) => try_fold(machine, place, None, step)?,
        ("partition", [_]) | ("unzip", []) => return collect_halves(machine, call),
        ("eq", [other]) if !matches!(call.value, Val::Record(_)) => {
            let one = Val::vec(iterators::drain(machine, place.reference())?);
            let other = Val::vec(iterators::drain(machine, other.clone())?);
            compare::equal(machine, &one, &other)?.into()
        }
        _ => return Ok(None),
    }))
}

fn sum_or_product(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let (op, start) = if call.name == "sum" {
        (Op::Add, 0)
    } else {
        (Op::Mul, 1)
    };
    let ty = machine.wanted(call.generics.first());
    let mut sum = match ty {
        // The sum of no floats is negative zero.
        Type::Scalar(sort @ Sort::Float(_)) if start == 0 => {
            Term::constant(sort, sort.float_bits(-0.0)).into()
        }
        Type::Scalar(sort) => Term::constant(sort, 0).like(start).into(),
        Type::Hole(hole) => machine.postpone(hole),
        _ => {
            return machine.call_own(&ty, None, call.name, &[call.receiver()]);
        }
    };
    while let Some(item) = iterators::next(machine, &call.place)? {
        machine.types.agree(&sum, &item)?;
        if let (Val::Pending(hole), Val::Open(_, term)) = (&sum, item.peeled()) {
            machine.pending.pop();
            sum = Val::Open(*hole, term.like(start));
        }
        sum = operators::arithmetic(machine, op, sum, item)?;
    }
    Ok(Some(sum))
}

/// Without a `sum` to start from, this is `try_for_each`.
fn try_fold(machine: &mut Machine, place: &Cell, mut sum: Option<Val>, step: &Val) -> Flow<Val> {
    let ty = machine.wanted(None);
    let mut last = None;
    while let Some(item) = iterators::next(machine, place)? {
        let result = machine.call(step, sum.iter().cloned().chain([item]).collect())?;
        machine.types.ascribe(&result, &ty)?;
        let Some(next) = machine.log.payload(&result)? else {
            return Ok(result);
        };
        sum.iter()
            .try_for_each(|sum| machine.types.agree(sum, &next))?;
        (sum, last) = (sum.map(|_| next), Some(result));
    }
    let sum = sum.unwrap_or_else(Val::unit);
    Ok(match (last, &ty, ty.name()) {
        (Some(last), ..) => last,
        (_, Type::Hole(hole), _) => machine.postpone(*hole),
        (_, _, "Option") => Val::option(Some(sum)),
        _ => Val::ok(sum),
    })
}

/// Models `partition` and `unzip`.
fn collect_halves(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let (ty, mut halves) = (machine.wanted(None), [Vec::new(), Vec::new()]);
    if let Type::Hole(_) = ty {
        let pair = [machine.hole(2), machine.hole(3)].map(Type::Hole);
        machine
            .types
            .unify(&ty, &Type::named(selftest_source::erased::TUPLE, pair));
    }
    let ty = machine.types.known(&ty);
    while let Some(item) = iterators::next(machine, &call.place)? {
        match (call.args.first(), &item) {
            (Some(test), _) => halves
                [usize::from(!machine.satisfies(test, item.clone().borrowed())?)]
            .push(item.cell()),
            (None, Val::Record(pair)) => halves
                .iter_mut()
                .zip(&pair.fields)
                .for_each(|(half, part)| half.push(part.clone())),
            _ => return Ok(None),
        }
    }
    let [first, second] = halves.map(|half| Val::list("Vec", half));
    let halves = [
        convert::collect(machine, first, &ty.arg(0))?,
        convert::collect(machine, second, &ty.arg(1))?,
    ];
    Ok(Some(Val::tuple(halves)))
}
