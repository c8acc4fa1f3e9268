//! The standard library, as far as it is modelled. Each family gives `None` for a name that it lacks.

pub(super) mod chars;
mod consumers;
pub(super) mod format;
pub(super) mod functions;
mod integers;
pub(super) mod iterators;
mod lists;
mod maps;
pub(super) mod numbers;
mod search_text;
pub(super) mod slices;
pub(super) mod text;
mod variants;
pub mod web;

use selftest_source::erased::Type;
use selftest_source::index::body::Operator;
use selftest_source::term::{Op, Sort};

use super::{Flow, Machine, compare, convert, operators};
use crate::value::{Cell, Val};

/// One call of a method.
pub struct Call<'c> {
    pub name: &'c str,
    pub generics: &'c [Type],
    /// The receiver behind its references, and what is in it.
    pub place: Cell,
    pub value: Val,
    /// The receiver was written as a reference.
    pub is_borrowed: bool,
    pub args: Vec<Val>,
}

impl Call<'_> {
    /// The receiver as it was written.
    pub fn receiver(&self) -> Val {
        self.place.passed(self.is_borrowed)
    }
}

pub fn method(machine: &mut Machine, call: &Call) -> Flow<Option<Val>> {
    let mut found = match &call.value {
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
    if found.is_none() && iterators::is_iterator(machine, &call.place) {
        found = consumers::iterator_method(machine, call)?;
    }
    found.map_or_else(|| common_method(machine, call), |found| Ok(Some(found)))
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
        ("cmp", [other]) => Val::ordering(compare::total_order(machine, value, other)?),
        ("partial_cmp", [other]) => {
            Val::option(compare::order(machine, value, other)?.map(Val::ordering))
        }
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
            Val::unit()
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
        ("hash", [_]) => Val::unit(),
        ("into_response", []) => call.receiver(),
        (name, args) => match (Op::of_method(name), args, value) {
            (Some(op @ (Op::Neg | Op::Not)), [], Val::Scalar(_) | Val::Open(..)) => {
                operators::unary(machine, op, value.clone())?
            }
            (Some(op), [other], Val::Scalar(_) | Val::Open(..))
                if !matches!(other.peeled(), Val::Record(_)) =>
            {
                operators::arithmetic(machine, op, value.clone(), other.clone())?
            }
            _ => return Ok(None),
        },
    }))
}
