//! Variables, patterns, fields and the making of values.

use selftest_base::ty::shape::{OPTION, RESULT, VEC};
use selftest_base::ty::{Bindings, Ty};

use super::implicit;
use super::latent::Latent;
use super::types::{
    argument, borrowed_like, exceeds, infer, instantiated, is_unknown, is_vague, nth, option,
    referent, result,
};
use super::walker::{Scope, Walker};
use crate::index::body::{Expr, Item, Kind, Pattern};
use crate::index::{Index, Style, TypeDef, Variant};

/// No real chain of `Deref` impls is longer, and a cycle must end.
pub const MAX_DEREFS: usize = 8;

/// How a place is used, which decides between `deref` and `deref_mut`, or `index` and `index_mut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Either,
}

impl Access {
    pub fn of(is_written: bool) -> Access {
        if is_written {
            Access::Write
        } else {
            Access::Read
        }
    }
}

impl<'a> Walker<'a> {
    pub fn named(&mut self, item: &'a Item) -> Ty {
        let (index, body) = (self.program.index, self.scope.body);
        let nested = |site| body.and_then(|body| body.nested.get(site));
        match (item, item.data()) {
            (Item::Constant(_, ty), _) => self.written(ty),
            (Item::ConstParam(_), _) => Ty::unknown(),
            (Item::NestedConstant(site), _) => {
                nested(site).map_or_else(Ty::unknown, |code| self.written(&code.result.ty))
            }
            (Item::NestedFunction(site), _) => nested(site).map_or_else(Ty::unknown, |code| {
                let scope = Scope {
                    body,
                    ..Scope::default()
                };
                self.latents.add(Latent::Closure(code, scope))
            }),
            (_, Some((owner, name))) => {
                let owner = self.written(owner);
                let style = variant(index, &owner, name).map(|(_, variant)| variant.style);
                match (style, name) {
                    (Some(Style::Tuple), _) | (None, "Some" | "Ok" | "Err") => {
                        self.latents.add(Latent::Function(item, self.scope.clone()))
                    }
                    (Some(_), _) | (None, "None" | "Less" | "Equal" | "Greater") => owner,
                    (None, "MAX" | "MIN") if owner.is_scalar() => owner,
                    _ => {
                        let path = format!("{}::{name}", owner.path().unwrap_or_default());
                        let found = index.constants.iter().find(|found| found.path == path);
                        found.map_or_else(Ty::unknown, |found| {
                            instantiated(&found.ty, &Bindings::new())
                        })
                    }
                }
            }
            _ => self.latents.add(Latent::Function(item, self.scope.clone())),
        }
    }

    pub fn bind(&mut self, pattern: &'a Pattern, value: &Ty) {
        match pattern {
            Pattern::Ignore | Pattern::Equals(_) | Pattern::Range { .. } => {}
            Pattern::Bind {
                slot,
                by_ref,
                inner,
                ..
            } => {
                let ty = value.clone();
                let ty = if *by_ref { ty.borrowed(false) } else { ty };
                self.scope.variables.insert(*slot, ty);
                self.bind(inner, value);
            }
            Pattern::Typed(inner, written) => self.bind(
                inner,
                &self.latents.refined(&self.written(&written.ty), value),
            ),
            Pattern::Deref(inner) => self.bind(inner, referent(value)),
            Pattern::Record(owner, variant, fields) => {
                let owner = self.latents.refined(value.peeled(), &self.written(owner));
                for (name, inner) in fields.named() {
                    let ty = field_type(self.program.index, &owner, variant, &name);
                    self.bind(inner, &borrowed_like(value, ty.unwrap_or_else(Ty::unknown)));
                }
            }
            Pattern::Slice(before, rest, after) => {
                let element = value.peeled().element().cloned();
                let element = borrowed_like(value, element.unwrap_or_else(Ty::unknown));
                before
                    .iter()
                    .chain(after)
                    .for_each(|inner| self.bind(inner, &element));
                rest.iter().for_each(|rest| self.bind(rest, value));
            }
            Pattern::Either(cases) => cases.iter().for_each(|case| self.bind(case, value)),
        }
    }

    pub fn assign(&mut self, place: &'a Expr, value: &'a Expr) -> Ty {
        // The value is evaluated first, but takes its type from the place.
        let (_, old) = self.aside(|walker| walker.place(place, &Ty::unknown(), Access::Write));
        let new = self.coerced(value, &old);
        self.place(place, &Ty::unknown(), Access::Write);
        self.may_drop(&old);
        if let Kind::Local(slot) = place.kind {
            let either = self.latents.merged(vec![old, new]);
            self.scope.variables.insert(slot, either);
        } else {
            self.latents.escape(&[new]);
        }
        Ty::UNIT
    }

    pub fn field(&mut self, base: &'a Expr, name: &str, access: Access) -> Ty {
        let mut owner = self.temporary(base, &Ty::unknown(), access);
        for _ in 0..MAX_DEREFS {
            if let Some(ty) = field_type(self.program.index, owner.peeled(), "", name) {
                return ty;
            }
            match self.deref(owner.peeled(), access) {
                Some(target) if !is_vague(&target) => owner = target,
                _ => break,
            }
        }
        Ty::unknown()
    }

    pub fn tuple(&mut self, parts: &'a [Expr], expected: &Ty) -> Ty {
        let hints = match expected {
            Ty::Tuple(hints) => &hints[..],
            _ => &[],
        };
        let parts = parts.iter().enumerate();
        let parts = parts.map(|(position, part)| self.eval(part, &nth(hints, position)));
        Ty::Tuple(parts.collect())
    }

    /// An array or a vector. With a count, it is made of clones.
    pub fn list(
        &mut self,
        elements: &'a [Expr],
        count: Option<&'a Expr>,
        is_vector: bool,
        expected: &Ty,
    ) -> Ty {
        let hint = expected.element().cloned().unwrap_or_else(Ty::unknown);
        let types = Vec::from_iter(elements.iter().map(|element| self.eval(element, &hint)));
        let element = if types.is_empty() {
            hint
        } else {
            self.latents.merged(types)
        };
        if !is_vector {
            return Ty::Array(element.into(), Ty::unknown().into());
        }
        if let Some(count) = count {
            self.value(count);
            implicit::delegate(self, &element, "Clone");
        }
        Ty::named(VEC, [element])
    }

    pub fn struct_literal(
        &mut self,
        item: &Item,
        fields: &'a [(String, Expr)],
        base: Option<&'a Expr>,
        expected: &Ty,
    ) -> Ty {
        let (owner, name) = match item.data() {
            Some((owner, name)) => (self.hinted(owner, expected), name),
            None => (Ty::unknown(), ""),
        };
        let mut values = Vec::new();
        for (field, value) in fields {
            let hint = field_type(self.program.index, &owner, name, field);
            values.push((
                field.clone(),
                self.coerced(value, &hint.unwrap_or_else(Ty::unknown)),
            ));
        }
        values.extend(base.map(|base| (String::new(), self.coerced(base, &owner))));
        self.construct(&owner, name, values)
    }

    /// The written type, with the arguments that it leaves to its context.
    pub fn hinted(&self, written: &Ty, expected: &Ty) -> Ty {
        match self.written(written) {
            ty if is_unknown(&ty) => ty,
            ty => self.latents.refined(&ty, expected),
        }
    }

    pub fn construct(&mut self, owner: &Ty, name: &str, fields: Vec<(String, Ty)>) -> Ty {
        let values: Vec<Ty> = fields.iter().map(|(_, ty)| ty.clone()).collect();
        let made = match (variant(self.program.index, owner, name), name) {
            (Some((definition, variant)), _) => {
                let mut bindings = Bindings::new();
                for (name, value) in &fields {
                    if let Some(field) = variant.fields.iter().find(|field| field.name == *name) {
                        infer(&field.ty, value, &mut bindings);
                    }
                }
                instantiated(&generic_form(definition, owner), &bindings)
            }
            (None, "Some") => option(nth(&values, 0)),
            (None, "Ok") => result(nth(&values, 0), Ty::unknown()),
            (None, "Err") => result(Ty::unknown(), nth(&values, 0)),
            _ => Ty::named(owner.path().unwrap_or_default(), values.clone()),
        };
        if !made.is(OPTION) && !made.is(RESULT) {
            self.latents.escape(&values);
        }
        match is_unknown(owner) {
            true => self.latents.refined(owner, &Ty::unknown()),
            false => self.latents.refined(owner, &made),
        }
    }
}

fn generic_form(definition: &TypeDef, ty: &Ty) -> Ty {
    Ty::named(ty.path().unwrap_or_default(), definition.generics.clone())
}

/// A struct is its own variant under any name, but that of a constant.
fn variant<'i>(index: &'i Index, ty: &Ty, name: &str) -> Option<(&'i TypeDef, &'i Variant)> {
    let definition = index.type_def(ty)?;
    let is_constant = !name.is_empty() && !name.contains(char::is_lowercase);
    let is_meant =
        |variant: &&Variant| variant.name == name || !(definition.is_enum || is_constant);
    Some((definition, definition.variants.iter().find(is_meant)?))
}

pub fn field_type(index: &Index, owner: &Ty, variant_name: &str, name: &str) -> Option<Ty> {
    match (owner, variant_name) {
        (Ty::Tuple(parts), _) => return parts.get(name.parse::<usize>().ok()?).cloned(),
        (_, "Some" | "Ok") if owner.is(OPTION) || owner.is(RESULT) => {
            return Some(argument(owner, 0));
        }
        (_, "Err") if owner.is(RESULT) => return Some(argument(owner, 1)),
        _ => {}
    }
    let (definition, variant) = variant(index, owner, variant_name)?;
    let field = variant.fields.iter().find(|field| field.name == name)?;
    let mut bindings = Bindings::new();
    infer(&generic_form(definition, owner), owner, &mut bindings);
    Some(instantiated(&field.ty, &bindings))
}

/// The types of the fields of all its variants, or else the types that it is written with.
fn contents(index: &Index, ty: &Ty) -> Vec<Ty> {
    let Some(definition) = index.type_def(ty) else {
        return match ty.element() {
            Some(element) => vec![element.clone()],
            None => ty.parts().into_iter().cloned().collect(),
        };
    };
    let fields = definition.variants.iter().flat_map(|variant| {
        let fields = variant.fields.iter();
        fields.filter_map(|field| field_type(index, ty, &variant.name, &field.name))
    });
    fields.collect()
}

/// The types at any depth in `ty` that `visit` lets through to, itself first.
pub fn nested(index: &Index, ty: &Ty, mut visit: impl FnMut(&Ty) -> bool) {
    /// A type that holds itself with ever larger arguments has no end.
    const MAX_VISITS: usize = 64;
    let (mut seen, mut pending) = (Vec::new(), vec![ty.clone()]);
    while let Some(ty) = pending.pop().filter(|_| seen.len() < MAX_VISITS) {
        if !ty.is_scalar() && !seen.contains(&ty) && !exceeds(&ty, MAX_VISITS) {
            if visit(&ty) {
                pending.extend(contents(index, &ty));
            }
            seen.push(ty);
        }
    }
}
