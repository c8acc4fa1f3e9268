//! The standard library, as far as it is modelled. Each family gives `None` for a name that it lacks.

mod chars;
mod consumers;
mod format;
mod functions;
mod integers;
mod iterators;
mod lists;
mod maps;
mod numbers;
mod search_text;
mod slices;
mod text;
mod variants;
pub mod web;

use selftest_source::erased::Type;
use selftest_source::index::body::{Operator, Piece, Style};
use selftest_source::term::{Op, Sort, Term};

use super::machine::{Flow, Machine};
use super::value::{Cell, Text, Val};
use crate::machine::compare;
use crate::machine::convert;
use crate::machine::library::{Call, Library};
use crate::machine::operators;

pub struct Standard;

impl Library for Standard {
    fn method(&self, machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
        library_method(machine, call)
    }

    fn function(
        &self,
        machine: &mut Machine,
        path: &str,
        generics: &[Type],
        args: Vec<Val>,
    ) -> Flow<Val> {
        functions::library_function(machine, path, generics, args)
    }

    fn member(
        &self,
        machine: &mut Machine,
        owner: &Type,
        name: &str,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        functions::library_member(machine, owner, name, args)
    }

    fn status_named(&self, machine: &Machine, owner: &Type, name: &str) -> Option<Val> {
        web::status_named(machine, owner, name)
    }

    fn concatenated(&self, machine: &mut Machine, start: &Text, end: &Text) -> Flow<Text> {
        text::concatenated(machine, start, end)
    }

    fn iterate(&self, machine: &mut Machine, value: Val) -> Flow<Val> {
        iterators::iterate(machine, value)
    }

    fn next(&self, machine: &mut Machine, iterator: &Cell) -> Flow<Option<Val>> {
        iterators::next(machine, iterator)
    }

    fn drain(&self, machine: &mut Machine, value: Val) -> Flow<Vec<Val>> {
        iterators::drain(machine, value)
    }

    fn format(&self, machine: &mut Machine, args: &[Val], pieces: &[Piece]) -> Flow<Text> {
        format::format(machine, args, pieces)
    }

    fn formatter(&self, machine: &mut Machine, style: &Style) -> Val {
        format::formatter(machine, style)
    }

    fn index(&self, machine: &mut Machine, base: &Cell, index: Val) -> Flow<Cell> {
        slices::index(machine, base, index)
    }

    fn encoded(&self, machine: &mut Machine, character: &Term) -> Flow<Text> {
        chars::encoded(machine, character)
    }

    fn constant(&self, owner: &Type, name: &str) -> Option<Term> {
        numbers::standard_constant(owner, name)
    }
}

fn library_method(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let found = match &call.value {
        Val::Scalar(_) | Val::Open(..) => match machine.types.scalar(&call.value)? {
            term if term.sort.is_float() => numbers::float_method(machine, call, &term)?,
            term if term.sort == Sort::Bool => numbers::bool_method(machine, call, &term)?,
            term => match chars::char_method(machine, call, &term)? {
                None if term.sort.is_integer() => integers::integer_method(machine, call, &term)?,
                found => found,
            },
        },
        Val::Text(text) => text::text_method(machine, call, text)?,
        Val::List(list) if list.borrow().is_keyed() => maps::map_method(machine, call, list)?,
        Val::List(list) => lists::list_method(machine, call, list)?,
        Val::Record(record) if record.shape.is_standard => {
            variants::variant_method(machine, call, record)?
        }
        Val::Unknown(_) | Val::Pending(_) => return Ok(None),
        _ => None,
    };
    match found {
        None if iterators::is_iterator(machine, &call.place) => {
            consumers::iterator_method(machine, call)?
                .map_or_else(|| common_method(machine, call), |found| Ok(Some(found)))
        }
        None => common_method(machine, call),
        found => Ok(found),
    }
}

/// The methods of the traits that most types have.
fn common_method(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let value = &call.value;
    let mut compare = |operator, other: &Val| {
        operators::binary(machine, operator, value.clone(), other.clone()).map(Some)
    };
    Ok(Some(match (call.name, &call.args[..]) {
        ("eq", [other]) => return compare(Operator::Eq, other),
        ("ne", [other]) => return compare(Operator::Ne, other),
        ("lt", [other]) => return compare(Operator::Lt, other),
        ("le", [other]) => return compare(Operator::Le, other),
        ("gt", [other]) => return compare(Operator::Gt, other),
        ("ge", [other]) => return compare(Operator::Ge, other),
        ("cmp", [other]) => compare::total_order(machine, value, other)
            .map(|order| machine.values.ordering(order))?,
        ("partial_cmp", [other]) => compare::order(machine, value, other).map(|order| {
            machine
                .values
                .option(order.map(|order| machine.values.ordering(order)))
        })?,
        ("min" | "max", [other]) => {
            let is_greater = compare::total_order(machine, value, other)?.is_gt();
            if is_greater == (call.name == "max") {
                call.receiver()
            } else {
                other.clone()
            }
        }
        ("clone" | "to_owned" | "into_owned", []) => compare::duplicate(machine, value)?,
        ("clone_from", [other]) => {
            call.place
                .set(compare::duplicate(machine, &other.peeled())?);
            machine.values.unit()
        }
        ("as_ref" | "as_mut" | "borrow" | "borrow_mut" | "deref" | "deref_mut", []) => {
            call.place.reference()
        }
        ("into", []) => {
            let ty = machine.wanted(None);
            convert::convert(machine, call.receiver(), &ty)?
        }
        ("try_into", []) => {
            let ty = machine.wanted(None);
            convert::try_convert(machine, call.receiver(), &ty)?
        }
        ("into_iter", []) => iterators::iterate(machine, call.receiver())?,
        ("to_string", []) => format::formatted(machine, value, &Default::default())?.into(),
        ("fmt", [formatter]) => format::format_into(machine, value, formatter)?,
        // What a hasher makes of it is an unknown value already.
        ("hash", [_]) => machine.values.unit(),
        ("into_response", []) => call.receiver(),
        (name, args) => match (
            Op::METHODS.iter().find(|(_, known)| *known == name),
            args,
            value,
        ) {
            (Some((op @ (Op::Neg | Op::Not), _)), [], Val::Scalar(_) | Val::Open(..)) => {
                operators::unary(machine, *op, value.clone())?
            }
            (Some((op, _)), [other], Val::Scalar(_) | Val::Open(..))
                if !matches!(other.peeled(), Val::Record(_)) =>
            {
                operators::arithmetic(machine, *op, value.clone(), other.clone())?
            }
            _ => return Ok(None),
        },
    }))
}
