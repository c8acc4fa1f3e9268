//! Free and associated functions of the standard library.

use selftest_base::ty::last_segment;
use selftest_source::erased::Type;
use selftest_source::term::{Op, Sort, Term};

use super::{iterators, numbers, web};
use crate::machine::{Flow, Machine, Stop, convert, unmodelled};
use crate::value::{Adapter, Text, Val};
use crate::world::{interior, is_collection};

pub fn library_function(
    machine: &mut Machine,
    path: &str,
    generics: &[Type],
    args: Vec<Val>,
) -> Flow<Val> {
    let is_standard = path.starts_with("std::") || !path.contains("::");
    let name = if is_standard { last_segment(path) } else { "" };
    Ok(match (name, &args[..]) {
        ("min" | "max", [left, right]) => {
            machine.call_method(name, left.clone(), [right.clone()])?
        }
        ("swap", [Val::Ref(left), Val::Ref(right)]) => {
            machine.types.agree(&left.get(), &right.get())?;
            left.set(right.set(left.get()));
            Val::unit()
        }
        ("replace", [Val::Ref(place), value]) => {
            machine.types.agree(&place.get(), value)?;
            place.set(value.clone())
        }
        ("take", [Val::Ref(place)]) => convert::take(machine, place)?,
        ("drop" | "forget", [_]) => Val::unit(),
        ("identity" | "black_box" | "ready", [value]) => value.clone(),
        ("size_of", []) => match generics.first().map(|ty| machine.types.known(ty)) {
            Some(Type::Scalar(sort)) => Val::size(sort.width().div_ceil(8) as usize),
            Some(pointer)
                if pointer.name() == "NonNull" && matches!(pointer.arg(0), Type::Scalar(_)) =>
            {
                Val::size(size_of::<usize>())
            }
            _ => return unmodelled("the size of this type"),
        },
        ("once", [item]) => iterators::over(machine, [item.clone()])?,
        ("empty", []) if path.contains("iter") => iterators::over(machine, [])?,
        ("repeat", [item]) if path.contains("iter") => Val::iter(Adapter::Repeat, [item.clone()]),
        ("repeat_n", [item, count]) => {
            let endless = Val::iter(Adapter::Repeat, [item.clone()]);
            Val::iter(Adapter::Take, [endless, count.clone(), Val::size(0)])
        }
        ("from_fn", [next]) if path.contains("iter") => Val::iter(Adapter::FromFn, [next.clone()]),
        ("successors", [_, _]) => Val::iter(Adapter::Successors, args),
        ("zip", [left, right]) => {
            let left = iterators::iterate(machine, left.clone())?;
            let right = iterators::iterate(machine, right.clone())?;
            Val::iter(Adapter::Zip, [left, right])
        }
        ("from_utf8", [bytes]) => decoded(machine, bytes)?,
        ("from_u32" | "from_digit", _) => {
            machine.call_member(&Type::Scalar(Sort::Char), None, name, &[], args)?
        }
        _ => {
            return match web::web_function(machine, path, &args)? {
                Some(result) => Ok(result),
                None => machine.foreign(format_args!("`{path}`"), &args),
            };
        }
    })
}

pub fn library_member(
    machine: &mut Machine,
    owner: &Type,
    name: &str,
    args: &[Val],
) -> Flow<Option<Val>> {
    let is_trait = matches!(
        owner.name(),
        "Default" | "From" | "TryFrom" | "FromStr" | "FromIterator"
    );
    let owner = &if is_trait || *owner == Type::Any {
        machine.wanted(None)
    } else {
        owner.clone()
    };
    let is_container = *owner == Type::Text || is_collection(owner.name());
    Ok(Some(match (owner.name(), name, args) {
        ("Box", "new" | "pin" | "from" | "Owned" | "Borrowed", [value]) => value.clone(),
        ("NonZero", "new", [value]) => {
            machine.types.ascribe(value, &owner.arg(0))?;
            let number = machine.types.scalar(value)?;
            let is_zero = machine.log.test(&number.with(Op::Eq, 0))?;
            Val::option((!is_zero).then(|| value.clone()))
        }
        ("Rc", "new", [value]) => Val::Shared(value.clone().cell()),
        ("LazyLock" | "LazyCell" | "once_cell::sync::Lazy", "new", [make]) => {
            machine.call(make, Vec::new())?
        }
        (_, "new", [value]) if interior(owner).is_some() => {
            machine
                .types
                .ascribe(value, &interior(owner).unwrap_or(Type::Any))?;
            Val::guarded(owner, value.clone())
        }
        (_, "new", []) if is_container => convert::default_of(machine, owner)?,
        (_, "with_capacity", [capacity]) if is_container => {
            reserve(machine, capacity).and_then(|_| convert::default_of(machine, owner))?
        }
        (_, "default", []) => convert::default_of(machine, owner)?,
        (_, "from", [value]) => convert::convert(machine, value.clone(), owner)?,
        (_, "try_from", [value]) => convert::try_convert(machine, value.clone(), owner)?,
        (_, "from_iter", [items]) => convert::collect(machine, items.clone(), owner)?,
        (_, "from_str", [text]) => numbers::parse(machine, text, owner)?,
        (_, "from_utf8", [bytes]) if *owner == Type::Text => decoded(machine, bytes)?,
        _ => {
            return match owner {
                Type::Scalar(sort) => numbers::scalar_function(machine, *sort, name, args),
                Type::Hole(hole) if args.is_empty() => Ok(Some(machine.postpone(*hole))),
                _ => Ok(None),
            };
        }
    }))
}

/// No value depends on a capacity, but too large a one panics or aborts.
pub fn reserve(machine: &mut Machine, capacity: &Val) -> Flow<Val> {
    let capacity = machine.size(capacity)?;
    let is_modest = capacity.le(&Term::size(1 << 24));
    // The length of what is in memory already is no danger.
    if capacity.domain == selftest_source::term::Domain::Length || machine.log.test(&is_modest)? {
        return Ok(Val::unit());
    }
    machine.log.check(
        &capacity.le(&Term::size(isize::MAX as usize)),
        "capacity overflow",
    )?;
    Err(Stop::Bound(
        "it allocates more than 16 million items".to_owned(),
    ))
}

fn decoded(machine: &mut Machine, bytes: &Val) -> Flow<Val> {
    let bytes = iterators::bytes(machine, bytes)?;
    let mut is_ascii = true;
    for byte in &bytes {
        is_ascii &= machine.log.test(&byte.within(0, 0x7f))?;
    }
    if !is_ascii && !bytes.iter().all(Term::is_constant) {
        machine
            .log
            .approximate("whether bytes outside ASCII are UTF-8 is not solved for");
    }
    let is_valid =
        str::from_utf8(&bytes.iter().map(|byte| byte.bits as u8).collect::<Vec<_>>()).is_ok();
    Ok(match is_valid {
        true => Val::ok(Text::from_bytes(bytes).into()),
        false => Val::failure(),
    })
}
