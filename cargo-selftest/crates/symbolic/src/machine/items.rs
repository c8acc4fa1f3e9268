//! What a path means at run time: a constant, a variant or a function.

use std::rc::Rc;
use std::sync::Arc;

use selftest_base::hash::hash;
use selftest_base::ty::last_segment;
use selftest_source::erased::Type;
use selftest_source::index::body::{Code, Item, Written, constant_key};
use selftest_source::term::{Sort, Term, mix};

use super::library::{functions, numbers, web};
use super::{Flow, Machine, client, convert, unmodelled};
use crate::value::{Callable, Cell, Frame, Val};
use crate::world::Shape;

impl<'m> Machine<'m> {
    fn empty_frame(&self) -> Frame {
        let frame = &self.frame;
        Frame::new(frame.function, frame.bindings.clone(), frame.context)
    }

    /// The place of a constant or a static of the crate.
    pub fn constant(&mut self, item: &Item) -> Flow<Option<Cell>> {
        let program = self.world.program;
        let (code, owner) = match item {
            Item::Constant(path, _) => (program.constants.get(path), Type::Any),
            Item::NestedConstant(site) => (program.nested.get(site), Type::Any),
            Item::Member { owner, name, .. }
                if name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase) =>
            {
                let owner = self.resolve(&owner.erased);
                (self.associated_constant(&owner, name), owner)
            }
            _ => return Ok(None),
        };
        let Some(code) = code else { return Ok(None) };
        let key = mix(code.body.site.into(), hash(owner.name()));
        if let Some(known) = self.constants.get(&key) {
            return Ok(Some(known.clone()));
        }
        let mut frame = self.empty_frame();
        frame.bindings = [("Self".into(), owner)]
            .into_iter()
            .chain(frame.bindings.iter().cloned())
            .collect();
        let (target, here, known) = (self.target.take(), self.log.at, self.log.doubts.len());
        let value = self.run(code, frame, Vec::new());
        self.target = target;
        // The constant may be in another file than the function that uses it.
        let new = self.log.doubts[known..].iter_mut();
        new.filter(|doubt| doubt.place.function == here.function)
            .for_each(|doubt| doubt.place = here);
        let value = value?;
        if matches!(&value, Val::Record(record) if record.is("Interior")) {
            return unmodelled("a static that can change");
        }
        Ok(Some(
            self.constants.entry(key).or_insert(value.cell()).clone(),
        ))
    }

    fn associated_constant(&self, owner: &Type, name: &str) -> Option<&'m Arc<Code>> {
        let constants = &self.world.program.constants;
        let impls = self
            .world
            .subject
            .index
            .impls
            .iter()
            .filter(|found| found.self_ty.is(owner.name()));
        let mut defaults =
            impls.filter_map(|found| constants.get(&format!("{}::{name}", found.trait_ref.path)));
        constants
            .get(&constant_key(owner, name))
            .or_else(|| defaults.next())
    }

    pub fn variant_named(&self, owner: &Type, name: &str) -> Option<(Rc<Shape>, usize)> {
        let shape = self.world.shapes.get(owner.name())?;
        Some((shape.clone(), shape.position(name)?))
    }

    pub fn item(&mut self, item: &Arc<Item>) -> Flow<Val> {
        let (owner, name) = match &**item {
            Item::ConstParam(name) => {
                return match self.resolve(&Type::Param(name.clone())) {
                    Type::Length(length) => {
                        Ok(self.number(&Term::constant(Sort::I128, length as u128)))
                    }
                    _ => unmodelled(format_args!("the value of `{name}`")),
                };
            }
            Item::Member { owner, name, .. } => (self.resolve(&owner.erased), name.as_str()),
            Item::Function(path, _) | Item::Constant(path, _) => {
                let sort = path.split("::").find_map(Sort::named);
                (sort.map_or(Type::Any, Type::Scalar), last_segment(path))
            }
            Item::NestedFunction(_) | Item::NestedConstant(_) => (Type::Any, "nested"),
        };
        match self.variant_named(&owner, name) {
            Some((shape, variant)) if shape.variants[variant].is_unit => {
                self.construct(&owner, &shape, variant, Vec::new())
            }
            None if !name.starts_with(|first: char| first.is_lowercase() || first == '_') => {
                let constant = numbers::standard_constant(&owner, name).map(Val::from);
                let shown = if name.is_empty() { owner.name() } else { name };
                constant
                    .or_else(|| web::status_named(&owner, name))
                    .map_or_else(|| unmodelled(format_args!("`{shown}`")), Ok)
            }
            _ => Ok(Val::Callable(Rc::new(Callable::Item(
                item.clone(),
                self.empty_frame(),
            )))),
        }
    }

    pub fn construct(
        &mut self,
        owner: &Type,
        shape: &Rc<Shape>,
        variant: usize,
        fields: Vec<Val>,
    ) -> Flow<Val> {
        if shape.is_standard {
            fields
                .windows(2)
                .try_for_each(|pair| self.types.agree(&pair[0], &pair[1]))?;
            let value = Val::record(shape, variant, fields);
            return self.types.ascribe(&value, owner).map(|()| value);
        }
        if self.world.methods_of(&shape.name, "drop").next().is_some() {
            self.log.doubt(format!(
                "the destructor of `{}` is not modelled",
                last_segment(&shape.name)
            ));
        }
        let arg = |at: usize| convert::argument_or_hole(self, owner, at);
        let args: Arc<[Type]> = (0..shape.generics.len()).map(arg).collect();
        fields
            .iter()
            .zip(shape.field_types(variant, &args))
            .try_for_each(|(field, ty)| self.types.ascribe(field, &ty))?;
        let value = Val::tagged(shape, args, variant, None, fields);
        client::note_built(self, &value);
        Ok(value)
    }

    pub fn call_item(
        &mut self,
        item: &Item,
        bindings: &[(Arc<str>, Type)],
        args: Vec<Val>,
    ) -> Flow<Val> {
        let resolved = |types: &[Written]| {
            Vec::from_iter(types.iter().map(|ty| ty.erased.substitute(bindings)))
        };
        match item {
            Item::NestedFunction(site) => {
                let frame = Frame::new(self.frame.function, Rc::new([]), self.frame.context);
                self.run(&self.world.program.nested[site], frame, args)
            }
            Item::Function(path, generics) => match self
                .world
                .called(path)
                .iter()
                .find(|&&function| self.world.function(function).path.is_some())
            {
                Some(&function) => {
                    self.call_function(function, &Type::Any, &resolved(generics), args)
                }
                None => functions::library_function(self, path, &resolved(generics), args),
            },
            Item::Member {
                owner,
                via,
                name,
                generics,
            } => {
                let owner = self.types.known(&owner.erased.substitute(bindings));
                self.call_member(&owner, via.as_deref(), name, &resolved(generics), args)
            }
            Item::Constant(..) | Item::NestedConstant(_) | Item::ConstParam(_) => {
                unmodelled("this call")
            }
        }
    }

    /// `via` is the trait that the path names.
    pub fn call_member(
        &mut self,
        owner: &Type,
        via: Option<&str>,
        name: &str,
        generics: &[Type],
        mut args: Vec<Val>,
    ) -> Flow<Val> {
        if let Some((shape, variant)) = self.variant_named(owner, name) {
            return self.construct(owner, &shape, variant, args);
        }
        if let Some(function) = self.own_function(owner, via, name, &args) {
            return self.call_function(function, owner, generics, args);
        }
        if let Some(result) = functions::library_member(self, owner, name, &args)? {
            return Ok(result);
        }
        let is_foreign =
            owner.name().contains("::") && !self.world.shapes.contains_key(owner.name());
        if args.is_empty() || (is_foreign && !matches!(args[0].peeled(), Val::Record(_))) {
            let owner = last_segment(owner.name());
            return self.foreign(format_args!("`{owner}::{name}`"), &args);
        }
        let receiver = args.remove(0);
        self.types.ascribe(&receiver, owner)?;
        self.method(name, generics, receiver.cell(), args)
    }

    /// Calls the crate's own associated function of the type, if it has one for these arguments.
    pub fn call_own(
        &mut self,
        owner: &Type,
        via: Option<&str>,
        name: &str,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        self.own_function(owner, via, name, args)
            .map(|function| self.call_function(function, owner, &[], args.to_vec()))
            .transpose()
    }

    fn own_function(
        &self,
        owner: &Type,
        via: Option<&str>,
        name: &str,
        args: &[Val],
    ) -> Option<usize> {
        let is_known = !matches!(owner, Type::Any | Type::Hole(_));
        let candidates = self.world.called(name).iter().copied().filter(|&position| {
            let function = self.world.function(position);
            is_known
                && function.params.len() == args.len()
                && via.is_none_or(|via| function.trait_name() == Some(via))
                && self.is_method_of(position, owner.peeled(), false)
        });
        let misfits = |position: usize| self.misfits(&self.world.signature(position).params, args);
        // The standard library may have the conversion that fits.
        candidates
            .filter(|&position| {
                misfits(position) < 100
                    || !name.ends_with("from")
                    || self.world.function(position).trait_ref.is_none()
            })
            .min_by_key(|&position| misfits(position))
    }
}
