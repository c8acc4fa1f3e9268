//! What is chosen by the type that it is to give: `From`, `TryFrom`, `Default` and `FromIterator`.

use std::slice;

use selftest_base::ty::{Ty, last_segment};
use selftest_source::erased::{REFERENCE, TUPLE, Type};
use selftest_source::index::body::Item;
use selftest_source::term::{Op, Sort, Term};

use super::library::{chars, iterators};
use super::{Flow, Machine, compare, misfit, unmodelled};
use crate::value::{Cell, List, Text, Val};
use crate::world::{interior, is_collection};

pub fn convert(machine: &mut Machine, value: Val, ty: &Type) -> Flow<Val> {
    let ty = machine.types.known(ty);
    if let Some(own) = machine.call_own(&ty, Some("From"), "from", slice::from_ref(&value))? {
        return Ok(own);
    }
    Ok(match (&ty, value.peeled()) {
        (Type::Hole(hole), _) => machine.postpone(*hole),
        (Type::Any, _) => value,
        (Type::Scalar(sort), _) => machine.types.scalar(&value)?.cast(*sort).into(),
        (Type::Text, Val::Scalar(character)) => chars::encoded(machine, &character)?.into(),
        (Type::Text, _) => Val::Text(machine.text(&value)?),
        (Type::Named(name, _), Val::Record(record)) if record.is(name) => value,
        _ if ty.name() == "Option" => Val::option(Some(value)),
        _ if ty.name() == "Rc" => Val::Shared(value.cell()),
        _ if ty.name() == REFERENCE => value,
        (_, inner) if interior(&ty).is_some() => Val::guarded(&ty, inner),
        (Type::Named(name, _), Val::Text(_)) if is_collection(name) => {
            machine.call_method("into_bytes", value, [])?
        }
        (Type::Named(name, _), inner @ Val::List(_)) if is_collection(name) => {
            let copy = compare::duplicate(machine, &inner)?;
            collect(machine, copy, &ty)?
        }
        (_, unknown @ (Val::Unknown(_) | Val::Pending(_))) => return misfit(&unknown),
        _ => {
            return unmodelled(format_args!(
                "the conversion to `{}`",
                last_segment(ty.name())
            ));
        }
    })
}

pub fn try_convert(machine: &mut Machine, value: Val, ty: &Type) -> Flow<Val> {
    let ty = machine.types.known(ty);
    if let Some(own) =
        machine.call_own(&ty, Some("TryFrom"), "try_from", slice::from_ref(&value))?
    {
        return Ok(own);
    }
    Ok(match (&ty, value.peeled()) {
        (Type::Scalar(sort), _) if !sort.is_float() => {
            let term = machine.types.scalar(&value)?;
            match machine.log.test(&is_representable(&term, *sort))? {
                true => Val::ok(term.cast(*sort).into()),
                false if term.sort.is_integer() && sort.is_integer() => {
                    Val::err(Val::standard("TryFromIntError", 0, [Val::unit()]))
                }
                false => Val::failure(),
            }
        }
        (Type::Named(..), Val::List(list)) if ty.peeled().name() == "Array" => {
            let wanted = length_of(machine, &ty.peeled().arg(1))?;
            let list = list.borrow().clone();
            match machine.log.test(&list.len().eq(&Term::size(wanted)))? {
                true => Val::ok(Val::list("Array", list.items).cell().take()),
                false => Val::failure(),
            }
        }
        _ => Val::ok(convert(machine, value, &ty)?),
    })
}

/// The length of an array, from the type that stands for it.
pub fn length_of(machine: &mut Machine, ty: &Type) -> Flow<usize> {
    match machine.types.known(ty) {
        Type::Length(length) => Ok(length),
        other => {
            match machine.constant(&Item::Constant(other.name().to_owned(), Ty::unknown()))? {
                Some(constant) => machine.count(&constant.get()),
                None => unmodelled("the length of this array"),
            }
        }
    }
}

pub fn default_of(machine: &mut Machine, ty: &Type) -> Flow<Val> {
    machine.log.charge(1)?;
    let ty = machine.types.known(ty);
    if let Some(own) = machine.call_own(&ty, Some("Default"), "default", &[])? {
        return Ok(own);
    }
    let value = match (&ty, ty.name()) {
        (Type::Hole(hole), _) => machine.postpone(*hole),
        (Type::Scalar(sort), _) => Term::constant(*sort, 0).into(),
        (Type::Text, _) => Text::of("").into(),
        (_, REFERENCE) => default_of(machine, &ty.arg(0))?.borrowed(),
        (_, "Rc") => Val::Shared(default_of(machine, &ty.arg(0))?.cell()),
        (_, TUPLE) => {
            let parts = ty.args().iter().map(|part| default_of(machine, part));
            Val::tuple(parts.collect::<Flow<Vec<_>>>()?)
        }
        (_, "Array") => {
            let item = default_of(machine, &ty.arg(0))?;
            let length = length_of(machine, &ty.arg(1))?;
            Val::list("Array", machine.repeated(&item, &Val::size(length))?)
        }
        (_, name) if is_collection(name) => List::new(name, ty.args(), Vec::new(), None).into(),
        (_, name) => match (interior(&ty), machine.world.shapes.get(name)) {
            (Some(inner), _) => Val::guarded(&ty, default_of(machine, &inner)?),
            (_, Some(shape)) => {
                let variant = machine
                    .world
                    .program
                    .defaults
                    .get(name)
                    .and_then(|variant| shape.position(variant))
                    .unwrap_or(0);
                let args: Vec<Type> = (0..shape.generics.len())
                    .map(|at| argument_or_hole(machine, &ty, at))
                    .collect();
                let fields = shape
                    .field_types(variant, &args)
                    .iter()
                    .map(|field| default_of(machine, field))
                    .collect::<Flow<_>>()?;
                machine.construct(&Type::named(name, args), shape, variant, fields)?
            }
            _ => return unmodelled("the default of this type"),
        },
    };
    Ok(value)
}

/// Models `mem::take`.
pub fn take(machine: &mut Machine, place: &Cell) -> Flow<Val> {
    let ty = machine.types.type_of(&place.get());
    Ok(place.set(default_of(machine, &ty)?))
}

pub fn argument_or_hole(machine: &mut Machine, ty: &Type, at: usize) -> Type {
    match ty.arg(at) {
        Type::Any => Type::Hole(machine.hole(2 + at as u64)),
        given => given,
    }
}

pub fn collect(machine: &mut Machine, items: Val, ty: &Type) -> Flow<Val> {
    let ty = machine.types.known(ty);
    if let Some(own) = machine.call_own(&ty, None, "from_iter", slice::from_ref(&items))? {
        return Ok(own);
    }
    match (&ty, ty.name()) {
        (Type::Hole(hole), _) => Ok(machine.postpone(*hole)),
        (_, "Option" | "Result") => {
            let (iterator, mut payloads) = (iterators::iterate(machine, items)?.cell(), Vec::new());
            while let Some(item) = iterators::next(machine, &iterator)? {
                match machine.log.payload(&item)? {
                    Some(payload) => payloads.push(payload.cell()),
                    None => return Ok(item),
                }
            }
            let inner = argument_or_hole(machine, &ty, 0);
            let inner = collect(machine, Val::list("Vec", payloads), &inner)?;
            Ok(if ty.name() == "Option" {
                Val::option(Some(inner))
            } else {
                Val::ok(inner)
            })
        }
        (_, TUPLE) if ty.args().is_empty() => iterators::drain(machine, items).map(|_| Val::unit()),
        (_, "Array") => unmodelled("collecting an array"),
        _ => {
            let collection = default_of(machine, &ty)?.cell();
            machine.call_method("extend", collection.reference(), [items])?;
            Ok(collection.get())
        }
    }
}

/// Whether a cast to the sort keeps the term's value.
pub fn is_representable(term: &Term, sort: Sort) -> Term {
    if sort == Sort::Char {
        let code = term.cast(Sort::U32);
        return code
            .with(Op::Le, char::MAX as i128)
            .and(&code.within(0xd800, 0xdfff).not());
    }
    let bound = |bits: u128| Term::constant(sort, bits).cast(term.sort);
    let above =
        match term.sort.is_signed() && (!sort.is_signed() || sort.width() < term.sort.width()) {
            true => bound(sort.min()).le(term),
            false => Term::bool(true),
        };
    if sort.max() < term.sort.max() {
        above.and(&term.le(&bound(sort.max())))
    } else {
        above
    }
}
