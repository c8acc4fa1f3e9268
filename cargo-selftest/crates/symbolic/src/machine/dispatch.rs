//! Chooses the method that a call means, by the types that its values have.

use selftest_base::ty::Ty;
use selftest_source::axum;
use selftest_source::erased::{REFERENCE, Type};

use super::library::{self, Call};
use super::{Flow, Machine, client, listener, misfit};
use crate::value::{Cell, Val};

impl Machine<'_> {
    pub fn call_method(
        &mut self,
        name: &str,
        receiver: Val,
        args: impl IntoIterator<Item = Val>,
    ) -> Flow<Val> {
        self.method(name, &[], receiver.cell(), args.into_iter().collect())
    }

    pub fn method(
        &mut self,
        name: &str,
        generics: &[Type],
        receiver: Cell,
        args: Vec<Val>,
    ) -> Flow<Val> {
        let (place, is_borrowed) = (receiver.innermost(), matches!(receiver.get(), Val::Ref(_)));
        if let Some(pointer) = shared_pointer(&receiver).filter(|_| name == "clone") {
            return Ok(pointer);
        }
        if let Some(function) = self.own_method(name, &receiver, &args) {
            return self.call_on(function, generics, &receiver, args);
        }
        let call = Call {
            name,
            generics,
            value: place.get(),
            place,
            is_borrowed,
            args,
        };
        if let Some(result) = library::method(self, &call)? {
            return Ok(result);
        }
        match (self.own_deref(&call.place)?, &call.value) {
            (Some(target), _) => self.method(name, generics, target.reference().cell(), call.args),
            (None, value) => {
                if name.ends_with("json")
                    && call.args.is_empty()
                    && let Some(body) = client::response_body(self)
                {
                    return Ok(body);
                }
                listener::escape(self, call.args.iter().chain([value]));
                if matches!(name, "unwrap" | "expect") {
                    listener::note_blind_spot(
                        self,
                        "it unwraps the result of a function that is not modelled",
                    );
                }
                match value {
                    Val::Unknown(_) | Val::Pending(_) => misfit(value),
                    _ => super::unmodelled(format_args!("`.{name}()`")),
                }
            }
        }
    }

    /// The crate's method of this name for the receiver, if it has one.
    pub fn own_method(&self, name: &str, receiver: &Cell, args: &[Val]) -> Option<usize> {
        let candidates = self.world.called(name);
        let value = receiver.get();
        let inner = value.peeled();
        if candidates.is_empty() {
            return None;
        }
        let is_vague = matches!(
            inner,
            Val::Unknown(_) | Val::Pending(_) | Val::Iter(..) | Val::Callable(_)
        );
        let (actual, is_borrowed) = (self.types.type_of(&inner), matches!(value, Val::Ref(_)));
        let candidates = candidates.iter().copied().filter(|&position| {
            let function = self.world.function(position);
            function.has_receiver()
                && function.params.len() == args.len() + 1
                && !is_vague
                && self.is_method_of(position, &actual, matches!(inner, Val::Open(..)))
        });
        candidates.min_by_key(|&position| {
            let signature = self.world.signature(position);
            let is_for_reference = signature
                .self_ty
                .as_ref()
                .is_some_and(|ty| ty.name() == REFERENCE);
            let is_general = matches!(signature.self_ty, Some(Type::Param(_)));
            (
                self.misfits(&signature.params[1..], args),
                is_general,
                self.world.function(position).trait_ref.is_some(),
                is_for_reference != is_borrowed,
            )
        })
    }

    /// How badly the arguments suit the parameters.
    pub fn misfits(&self, params: &[Type], args: &[Val]) -> usize {
        let misfit = |(param, arg): (&Type, &Val)| {
            let is_number = matches!(arg.peeled(), Val::Open(..));
            let fits = self
                .types
                .fits(param.peeled(), &self.types.type_of(&arg.peeled()))
                && !(is_number && matches!(param.peeled(), Type::Named(..) | Type::Text));
            usize::from((param.name() == REFERENCE) != matches!(arg, Val::Ref(_)))
                + if fits { 0 } else { 100 }
        };
        params.iter().zip(args).map(misfit).sum()
    }

    pub fn is_method_of(&self, position: usize, actual: &Type, is_number: bool) -> bool {
        let function = self.world.function(position);
        let implements = |trait_path: &str| {
            let mut impls = self
                .world
                .subject
                .index
                .impls
                .iter()
                .filter(|found| found.trait_ref.path == trait_path);
            impls.any(|found| self.types.fits(Type::of(&found.self_ty).peeled(), actual))
        };
        match self.world.signature(position).self_ty.as_ref().map(Type::peeled) {
            Some(Type::Param(name)) if &**name == "Self" => function.trait_ref.as_ref().is_some_and(|bound| implements(&bound.path)),
            Some(Type::Param(name)) => {
                let mut own_bounds = function.bounds.iter().filter(|(ty, bound)| *ty == Ty::Param(name.to_string()) && bound.path.starts_with("crate::"));
                own_bounds.all(|(_, bound)| implements(&bound.path))
            }
            Some(Type::Any) => function.self_ty.iter().any(|ty| matches!(ty.pointee(), Ty::Dyn(bounds) if bounds.iter().any(|bound| implements(&bound.path)))),
            Some(declared) => self.types.fits(declared, actual) && (!is_number || matches!(declared, Type::Scalar(_))),
            None => false,
        }
    }

    /// Borrows or moves the receiver, as the method takes it.
    pub fn call_on(
        &mut self,
        function: usize,
        generics: &[Type],
        receiver: &Cell,
        mut args: Vec<Val>,
    ) -> Flow<Val> {
        let place = receiver.innermost();
        let own = match self.world.signature(function).params[0].name() {
            REFERENCE => place.reference(),
            "Rc" => shared_pointer(receiver).unwrap_or_else(|| place.reference()),
            _ => place.take(),
        };
        args.insert(0, own);
        self.call_function(function, &self.types.type_of(&place.get()), generics, args)
    }

    /// What the crate's own `Deref` makes of the place.
    pub fn own_deref(&mut self, place: &Cell) -> Flow<Option<Cell>> {
        if let Val::Record(wrapper) = place.get()
            && axum::has_path(&wrapper.shape.name)
        {
            return Ok(Some(wrapper.fields[0].clone()));
        }
        let is_own = matches!(place.get(), Val::Record(record) if !record.shape.is_standard);
        let Some(function) = is_own
            .then(|| self.own_method("deref", place, &[]))
            .flatten()
        else {
            return Ok(None);
        };
        let target = self.call_on(function, &[], place, Vec::new())?;
        Ok(Some(target.pointee()))
    }
}

fn shared_pointer(place: &Cell) -> Option<Val> {
    match place.get() {
        Val::Ref(target) => shared_pointer(&target),
        pointer @ Val::Shared(_) => Some(pointer),
        _ => None,
    }
}
