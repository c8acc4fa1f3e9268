//! The types of values, and what values teach about holes.

use std::sync::Arc;

use selftest_source::erased::{REFERENCE, TUPLE, Type};
use selftest_source::term::{Sort, Term};

use super::inference::Inference;
use super::{Flow, Stop, misfit};
use crate::value::Val;
use crate::world::{interior, is_collection};

/// Types are followed no deeper into a value.
const DEEPEST: usize = 6;

impl Inference {
    pub fn scalar(&mut self, value: &Val) -> Flow<Term> {
        match value {
            Val::Scalar(term) => Ok(term.clone()),
            Val::Open(hole, term) => Ok(match self.known(&Type::Hole(*hole)) {
                Type::Scalar(sort) => term.cast(sort),
                _ => term.clone(),
            }),
            Val::Ref(target) | Val::Shared(target) => self.scalar(&target.get()),
            _ => misfit(value),
        }
    }

    pub fn scalar_of(&mut self, value: &Val, sort: Sort) -> Flow<Term> {
        self.ascribe(value, &Type::Scalar(sort))?;
        Ok(self.scalar(value)?.cast(sort))
    }

    pub fn type_of(&self, value: &Val) -> Type {
        self.type_within(value, DEEPEST)
    }

    fn type_within(&self, value: &Val, room: usize) -> Type {
        let inner = |cell: &crate::value::Cell| {
            room.checked_sub(1)
                .map_or(Type::Any, |room| self.type_within(&cell.get(), room))
        };
        match value {
            Val::Scalar(term) => Type::Scalar(term.sort),
            Val::Open(hole, _) | Val::Pending(hole) => self.known(&Type::Hole(*hole)),
            Val::Text(_) => Type::Text,
            Val::Ref(target) => Type::named(REFERENCE, [inner(target)]),
            Val::Shared(target) => Type::named("Rc", [inner(target)]),
            Val::List(list) => {
                let list = list.borrow();
                let args = match list.items.first().map(inner) {
                    Some(pair) if list.is_map() => pair.args().into(),
                    Some(item) if &*list.kind == "Array" => {
                        [item, Type::Length(list.items.len())].into()
                    }
                    Some(item)
                        if list
                            .args
                            .first()
                            .is_none_or(|declared| *declared == Type::Any) =>
                    {
                        [item].into()
                    }
                    _ => list.args.clone(),
                };
                Type::Named(list.kind.clone(), args)
            }
            Val::Record(record) => {
                let (shape, declared) = (&record.shape, record.args.borrow());
                let arg = |param: &Arc<str>| {
                    let mut fields = shape.variants[record.variant]
                        .fields
                        .iter()
                        .zip(&record.fields);
                    fields
                        .find(|((_, ty), _)| matches!(ty, Type::Param(name) if name == param))
                        .map_or(Type::Any, |(_, cell)| inner(cell))
                };
                let args = if record.is(TUPLE) {
                    record.fields.iter().map(inner).collect()
                } else if shape.is_standard && declared.is_empty() {
                    shape.generics.iter().map(arg).collect()
                } else {
                    declared.clone()
                };
                Type::Named(shape.name.clone(), args)
            }
            Val::Iter(..) | Val::Callable(_) | Val::Unknown(_) => Type::Any,
        }
    }

    /// Learns from two values having the same type.
    pub fn agree(&mut self, one: &Val, other: &Val) -> Flow<()> {
        if matches!((one, other), (Val::Scalar(_), Val::Scalar(_))) {
            return Ok(());
        }
        self.ascribe(one, &self.type_of(&other.peeled()))?;
        self.ascribe(other, &self.type_of(&one.peeled()))
    }

    /// Learns from a value having this type.
    pub fn ascribe(&mut self, value: &Val, ty: &Type) -> Flow<()> {
        self.ascribe_within(value, ty, DEEPEST)
    }

    fn ascribe_within(&mut self, value: &Val, ty: &Type, room: usize) -> Flow<()> {
        let (ty, Some(room)) = (self.known(ty), room.checked_sub(1)) else {
            return Ok(());
        };
        match (value, &ty) {
            (_, Type::Any) => {}
            (Val::Pending(hole), _) => {
                self.unify(&Type::Hole(*hole), &ty);
                if self.has_learned && !matches!(ty, Type::Hole(_)) {
                    return Err(Stop::Restart);
                }
            }
            (_, Type::Hole(_)) => {
                let own = self.type_of(value);
                self.unify(&ty, &own);
            }
            (Val::Ref(target), _) if ty.name() == REFERENCE => {
                self.ascribe_within(&target.get(), &ty.arg(0), room + 1)?
            }
            (Val::Shared(target), _) if ty.name() == "Rc" => {
                self.ascribe_within(&target.get(), &ty.arg(0), room)?
            }
            (Val::Ref(target) | Val::Shared(target), _) => {
                self.ascribe_within(&target.get(), &ty, room + 1)?
            }
            (_, Type::Named(name, _)) if &**name == REFERENCE => {
                self.ascribe_within(value, &ty.arg(0), room)?
            }
            (Val::Open(hole, term), Type::Scalar(sort))
                if sort.is_integer() == term.sort.is_integer() =>
            {
                self.unify(&Type::Hole(*hole), &ty)
            }
            (Val::List(list), Type::Named(name, args)) if is_collection(name) => {
                let (ends, is_map, length) = {
                    let mut list = list.borrow_mut();
                    list.args = self.merged(&list.args, args);
                    (
                        [list.items.first().cloned(), list.items.last().cloned()],
                        list.is_map(),
                        list.items.len(),
                    )
                };
                let item = if is_map {
                    Type::named(TUPLE, args.iter().cloned())
                } else {
                    ty.arg(0)
                };
                ends.iter()
                    .flatten()
                    .try_for_each(|end| self.ascribe_within(&end.get(), &item, room))?;
                if &**name == "Array" {
                    self.unify(&ty.arg(1), &Type::Length(length));
                }
            }
            (Val::Record(record), Type::Named(name, args))
                if record.is(name) && (!args.is_empty()) =>
            {
                let types = if record.is(TUPLE) {
                    args.to_vec()
                } else {
                    record.shape.field_types(record.variant, args)
                };
                let own = record.args.borrow().clone();
                record.args.replace(self.merged(&own, args));
                if record.shape.is_standard {
                    record
                        .fields
                        .iter()
                        .zip(&types)
                        .try_for_each(|(field, ty)| self.ascribe_within(&field.get(), ty, room))?;
                }
            }
            (Val::Record(record), _) if record.is("Interior") => {
                self.ascribe_within(
                    &record.fields[0].get(),
                    &interior(&ty).unwrap_or(Type::Any),
                    room,
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The arguments of a type, from two accounts of them.
    fn merged(&mut self, own: &Arc<[Type]>, given: &Arc<[Type]>) -> Arc<[Type]> {
        if own.is_empty() {
            return given.clone();
        }
        own.iter()
            .zip(given.iter())
            .for_each(|(own, given)| self.unify(own, given));
        let better = |(at, own): (usize, &Type)| {
            given
                .get(at)
                .filter(|_| *own == Type::Any)
                .unwrap_or(own)
                .clone()
        };
        own.iter().enumerate().map(better).collect()
    }

    /// Whether a value of type `actual` can be meant where `declared` is written.
    pub fn fits(&self, declared: &Type, actual: &Type) -> bool {
        match (self.known(declared), self.known(actual)) {
            (Type::Any | Type::Param(_) | Type::Hole(_), _)
            | (_, Type::Any | Type::Param(_) | Type::Hole(_)) => true,
            (Type::Named(name, args), Type::Named(other, others))
                if name == other || (&*name == "Slice" && matches!(&*other, "Vec" | "Array")) =>
            {
                args.iter()
                    .zip(others.iter())
                    .all(|(one, other)| self.fits(one, other))
            }
            (one, other) => one == other,
        }
    }

    /// The term, still open if the value is.
    pub fn typed_like(&self, value: &Val, term: Term) -> Val {
        match self.type_of(&value.peeled()) {
            Type::Hole(hole) => Val::Open(hole, term),
            _ => term.into(),
        }
    }

    /// The terms of two numbers, both cast to the wider of their sorts.
    pub fn scalars(&mut self, left: &Val, right: &Val) -> Flow<(Term, Term)> {
        self.agree(left, right)?;
        let (left, right) = (self.scalar(left)?, self.scalar(right)?);
        let sort = std::cmp::max_by_key(right.sort, left.sort, |sort| sort.width());
        Ok((left.cast(sort), right.cast(sort)))
    }
}
