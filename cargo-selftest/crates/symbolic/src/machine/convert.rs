//! What is chosen by the type that it is to give: `From`, `TryFrom`, `Default` and `FromIterator`.

use selftest_base::ty::Ty;
use selftest_source::erased::{REFERENCE, TUPLE, Type};
use selftest_source::index::body::Item;
use selftest_source::term::{Op, Sort, Term};

use super::{Flow, Machine, misfit, unmodelled};
use crate::value::{List, Text, Val};
use crate::world::{interior, is_collection};

impl Machine<'_> {
    pub fn convert(&mut self, value: Val, ty: &Type) -> Flow<Val> {
        let ty = self.holes.known(ty);
        if let Some(function) =
            self.own_function(&ty, Some("From"), "from", std::slice::from_ref(&value))
        {
            return self.call_function(function, &ty, &[], vec![value]);
        }
        Ok(match (&ty, value.peeled()) {
            (Type::Hole(hole), _) => self.postpone(*hole),
            (Type::Any, _) => value,
            (Type::Scalar(sort), _) => self.scalar(&value)?.cast(*sort).into(),
            (Type::Text, Val::Scalar(character)) => self.library.encoded(self, &character)?.into(),
            (Type::Text, _) => Val::Text(self.text(&value)?),
            (Type::Named(name, _), Val::Record(record)) if record.is(name) => value,
            (Type::Named(name, _), _) if &**name == "Option" => self.option(Some(value)),
            (Type::Named(name, _), _) if &**name == "Rc" => Val::Shared(value.cell()),
            (Type::Named(name, _), _) if &**name == REFERENCE => value,
            (_, inner) if interior(&ty).is_some() => self.guarded(&ty, inner),
            (Type::Named(name, _), Val::Text(_)) if is_collection(name) => {
                self.call_method("into_bytes", value, [])?
            }
            (Type::Named(name, _), inner @ Val::List(_)) if is_collection(name) => {
                let copy = self.duplicate(&inner)?;
                self.collect(copy, &ty)?
            }
            (_, unknown @ (Val::Unknown(_) | Val::Pending(_))) => return misfit(&unknown),
            _ => {
                return unmodelled(format_args!(
                    "the conversion to `{}`",
                    selftest_base::ty::last_segment(ty.name())
                ));
            }
        })
    }

    pub fn try_convert(&mut self, value: Val, ty: &Type) -> Flow<Val> {
        let ty = self.holes.known(ty);
        if let Some(function) = self.own_function(
            &ty,
            Some("TryFrom"),
            "try_from",
            std::slice::from_ref(&value),
        ) {
            return self.call_function(function, &ty, &[], vec![value]);
        }
        let result = match (&ty, value.peeled()) {
            (Type::Scalar(sort), _) if !sort.is_float() => {
                let term = self.scalar(&value)?;
                match self.test(&is_representable(&term, *sort))? {
                    true => Ok(term.cast(*sort).into()),
                    false if term.sort.is_integer() && sort.is_integer() => {
                        Err(self.standard("TryFromIntError", 0, [self.unit()]))
                    }
                    false => Err(self.standard("OtherError", 0, [])),
                }
            }
            (Type::Named(..), Val::List(list)) if ty.peeled().name() == "Array" => {
                let (wanted, list) = (self.length_of(&ty.peeled().arg(1))?, list.borrow().clone());
                match self.test(&list.len().eq(&Term::size(wanted)))? {
                    true => Ok(Val::list("Array", list.items).cell().take()),
                    false => Err(self.standard("OtherError", 0, [])),
                }
            }
            _ => Ok(self.convert(value, &ty)?),
        };
        Ok(self.result(result))
    }

    /// Of an array.
    pub fn length_of(&mut self, ty: &Type) -> Flow<usize> {
        match self.holes.known(ty) {
            Type::Length(length) => Ok(length),
            other => {
                match self.constant(&Item::Constant(other.name().to_owned(), Ty::unknown()))? {
                    Some(constant) => self.count(&constant.get()),
                    None => unmodelled("the length of this array"),
                }
            }
        }
    }

    pub fn default_of(&mut self, ty: &Type) -> Flow<Val> {
        self.charge(1)?;
        let ty = self.holes.known(ty);
        if let Some(function) = self.own_function(&ty, Some("Default"), "default", &[]) {
            return self.call_function(function, &ty, &[], Vec::new());
        }
        let value = match (&ty, ty.name()) {
            (Type::Hole(hole), _) => self.postpone(*hole),
            (Type::Scalar(sort), _) => Term::constant(*sort, 0).into(),
            (Type::Text, _) => Text::of("").into(),
            (_, REFERENCE) => self.default_of(&ty.arg(0))?.borrowed(),
            (_, "Rc") => Val::Shared(self.default_of(&ty.arg(0))?.cell()),
            (_, TUPLE) => {
                let parts = ty
                    .args()
                    .iter()
                    .map(|part| self.default_of(part))
                    .collect::<Flow<Vec<_>>>()?;
                self.tuple(parts)
            }
            (_, "Array") => {
                let (item, length) = (self.default_of(&ty.arg(0))?, self.length_of(&ty.arg(1))?);
                Val::list("Array", self.repeated(&item, &Val::size(length))?)
            }
            (Type::Named(kind, args), name) if is_collection(name) => List {
                kind: kind.clone(),
                items: Vec::new(),
                length: None,
                args: args.clone(),
            }
            .into(),
            (_, name) => match (interior(&ty), self.world.shapes.get(name)) {
                (Some(inner), _) => {
                    let inner = self.default_of(&inner)?;
                    self.guarded(&ty, inner)
                }
                (_, Some(shape)) => {
                    let variant = self
                        .world
                        .program
                        .defaults
                        .get(name)
                        .and_then(|variant| shape.position(variant))
                        .unwrap_or(0);
                    let args: Vec<Type> = (0..shape.generics.len())
                        .map(|at| self.argument_or_hole(&ty, at))
                        .collect();
                    let fields = shape
                        .field_types(variant, &args)
                        .iter()
                        .map(|field| self.default_of(field))
                        .collect::<Flow<_>>()?;
                    self.construct(&Type::named(name, args), shape, variant, fields)?
                }
                _ => return unmodelled("the default of this type"),
            },
        };
        Ok(value)
    }

    pub fn argument_or_hole(&mut self, ty: &Type, at: usize) -> Type {
        match ty.arg(at) {
            Type::Any => Type::Hole(self.hole(2 + at as u64)),
            given => given,
        }
    }

    pub fn collect(&mut self, items: Val, ty: &Type) -> Flow<Val> {
        let ty = self.holes.known(ty);
        if let Some(function) =
            self.own_function(&ty, None, "from_iter", std::slice::from_ref(&items))
        {
            return self.call_function(function, &ty, &[], vec![items]);
        }
        match (&ty, ty.name()) {
            (Type::Hole(hole), _) => Ok(self.postpone(*hole)),
            (_, "Option" | "Result") => {
                let (iterator, mut payloads) =
                    (self.library.iterate(self, items)?.cell(), Vec::new());
                while let Some(item) = self.library.next(self, &iterator)? {
                    match self.payload(&item)? {
                        Some(payload) => payloads.push(payload.cell()),
                        None => return Ok(item),
                    }
                }
                let inner = self.argument_or_hole(&ty, 0);
                let inner = self.collect(Val::list("Vec", payloads), &inner)?;
                Ok(if ty.name() == "Option" {
                    self.option(Some(inner))
                } else {
                    self.result(Ok(inner))
                })
            }
            (_, TUPLE) if ty.args().is_empty() => {
                self.library.drain(self, items).map(|_| self.unit())
            }
            (_, "Array") => unmodelled("collecting an array"),
            _ => {
                let collection = self.default_of(&ty)?.cell();
                self.call_method("extend", collection.reference(), [items])?;
                Ok(collection.get())
            }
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
