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

use selftest_source::program::ir::Operator;
use selftest_source::program::term::{Op, Sort};
use selftest_source::program::types::Type;

pub use numbers::standard_constant;

use super::machine::{Flow, METHODS, Machine};
use super::value::{Cell, Val};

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
    fn receiver(&self) -> Val {
        if self.is_borrowed {
            self.place.reference()
        } else {
            self.place.take()
        }
    }
}

impl Machine<'_> {
    pub fn library_method(&mut self, call: &Call) -> Flow<Option<Val>> {
        let found = match &call.value {
            Val::Scalar(_) | Val::Open(..) => match self.scalar(&call.value)? {
                term if term.sort.is_float() => self.float_method(call, &term)?,
                term if term.sort == Sort::Bool => self.bool_method(call, &term)?,
                term => match self.char_method(call, &term)? {
                    None if term.sort.is_integer() => self.integer_method(call, &term)?,
                    found => found,
                },
            },
            Val::Text(text) => self.text_method(call, text)?,
            Val::List(list) if list.borrow().is_keyed() => self.map_method(call, list)?,
            Val::List(list) => self.list_method(call, list)?,
            Val::Record(record) if record.shape.is_standard => self.variant_method(call, record)?,
            Val::Unknown(_) | Val::Pending(_) => return Ok(None),
            _ => None,
        };
        match found {
            None if self.is_iterator(&call.place) => self
                .iterator_method(call)?
                .map_or_else(|| self.common_method(call), |found| Ok(Some(found))),
            None => self.common_method(call),
            found => Ok(found),
        }
    }

    /// The methods of the traits that most types have.
    fn common_method(&mut self, call: &Call) -> Flow<Option<Val>> {
        let value = &call.value;
        let mut compare = |operator, other: &Val| {
            self.binary(operator, value.clone(), other.clone())
                .map(Some)
        };
        Ok(Some(match (call.name, &call.args[..]) {
            ("eq", [other]) => return compare(Operator::Eq, other),
            ("ne", [other]) => return compare(Operator::Ne, other),
            ("lt", [other]) => return compare(Operator::Lt, other),
            ("le", [other]) => return compare(Operator::Le, other),
            ("gt", [other]) => return compare(Operator::Gt, other),
            ("ge", [other]) => return compare(Operator::Ge, other),
            ("cmp", [other]) => self
                .total_order(value, other)
                .map(|order| self.ordering(order))?,
            ("partial_cmp", [other]) => self
                .order(value, other)
                .map(|order| self.option(order.map(|order| self.ordering(order))))?,
            ("min" | "max", [other]) => {
                let is_greater = self.total_order(value, other)?.is_gt();
                if is_greater == (call.name == "max") {
                    call.receiver()
                } else {
                    other.clone()
                }
            }
            ("clone" | "to_owned" | "into_owned", []) => self.duplicate(value)?,
            ("clone_from", [other]) => {
                call.place.set(self.duplicate(&other.peeled())?);
                self.unit()
            }
            ("as_ref" | "as_mut" | "borrow" | "borrow_mut" | "deref" | "deref_mut", []) => {
                call.place.reference()
            }
            ("into", []) => {
                let ty = self.wanted(None);
                self.convert(call.receiver(), &ty)?
            }
            ("try_into", []) => {
                let ty = self.wanted(None);
                self.try_convert(call.receiver(), &ty)?
            }
            ("into_iter", []) => self.iterate(call.receiver())?,
            ("to_string", []) => self.formatted(value, &Default::default())?.into(),
            ("fmt", [formatter]) => self.format_into(value, formatter)?,
            // What a hasher makes of it is an unknown value already.
            ("hash", [_]) => self.unit(),
            ("into_response", []) => call.receiver(),
            (name, args) => match (
                METHODS.iter().find(|(_, known)| *known == name),
                args,
                value,
            ) {
                (Some((op @ (Op::Neg | Op::Not), _)), [], Val::Scalar(_) | Val::Open(..)) => {
                    self.unary(*op, value.clone())?
                }
                (Some((op, _)), [other], Val::Scalar(_) | Val::Open(..))
                    if !matches!(other.peeled(), Val::Record(_)) =>
                {
                    self.arithmetic(*op, value.clone(), other.clone())?
                }
                _ => return Ok(None),
            },
        }))
    }
}
