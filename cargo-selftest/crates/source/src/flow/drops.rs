//! The calls that `Drop` impls make. Moves are not tracked, so a value may be dropped at any
//! point after it is first held.

use std::collections::BTreeSet;
use std::sync::Arc;

use selftest_base::ty::{Bound, Ty};

use super::data::{Access, nested};
use super::lookup::Program;
use super::types::{bounds, is_vague, name};
use super::walker::{Scope, Walker};
use crate::index::body::{Code, Expr, Kind};
use crate::index::listed;

/// What does not drop the type that it is written with.
const NON_OWNING: &str = "Iter IterMut ManuallyDrop MaybeUninit MutexGuard NonNull PhantomData \
    Ref RefMut RwLockReadGuard RwLockWriteGuard Weak";

impl<'a> Walker<'a> {
    /// Evaluates something that is not passed on, and so is dropped here if it is made here.
    pub fn temporary(&mut self, expr: &'a Expr, expected: &Ty, access: Access) -> Ty {
        let value = self.place(expr, expected, access);
        let is_place = match &expr.kind {
            Kind::Item(item) => item.data().is_none(),
            kind => matches!(
                kind,
                Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(..)
            ),
        };
        if !is_place {
            self.may_drop(&value);
        }
        value
    }

    pub fn may_drop(&mut self, value: &Ty) {
        let program = self.program;
        for function in program.droppers(value) {
            let services = if program.is_service(function) {
                [function].into()
            } else if let Some(unfollowed) = &mut self.unfollowed {
                unfollowed.insert(function);
                continue;
            } else {
                program.reach(function).services.clone()
            };
            if !services.is_empty() {
                let owner = program.function(function).self_ty.as_ref().map_or("", name);
                self.doubt(format!(
                    "it is not known when a value of `{owner}` is dropped"
                ));
                self.graph.linger(services);
            }
        }
    }

    /// The index has no types that a body declares, so their methods may run at any point.
    pub fn local_impl(&mut self, methods: &'a [Arc<Code>]) -> Ty {
        let doubt = "it is not known when the methods of a type that it declares run";
        self.guessing(doubt.to_owned(), |walker| {
            let scope = Scope {
                variables: Default::default(),
                ..walker.scope.clone()
            };
            for method in methods {
                let (services, _) = walker.aside(|walker| {
                    walker.run_closure(method, &scope, &[], "impl", &Ty::unknown())
                });
                walker.graph.linger(services);
            }
        });
        Ty::UNIT
    }
}

impl Program<'_> {
    /// The `drop` functions that dropping a value may call.
    fn droppers(&self, value: &Ty) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        if self.named("drop").next().is_none() {
            return found;
        }
        nested(self.index, value, |ty| {
            let is_declared = self.index.type_def(ty).is_some();
            if is_declared {
                found.extend(self.find(ty, "drop", Some("Drop")).functions);
            }
            found.extend(
                bounds(ty)
                    .iter()
                    .flat_map(|bound| self.droppers_within(bound)),
            );
            is_declared || !(ty.is_ref() || is_vague(ty) || listed(NON_OWNING, name(ty)))
        });
        found
    }

    /// Those of the crate's types that a caller would likely choose for a bound. One such as
    /// `Clone` is met by too many to mean any.
    fn droppers_within(&self, bound: &Bound) -> Vec<usize> {
        let trait_name = match bound.name() {
            "Iterator" | "IntoIterator" => "Iterator",
            own if self.index.traits.contains_key(&bound.path) => own,
            _ => return Vec::new(),
        };
        let mut targets = self.find(&Ty::unknown(), "drop", Some("Drop"));
        self.keep(&mut targets, |function| {
            let owner = function.self_ty.as_ref();
            owner.is_some_and(|ty| self.index.trait_impl(ty, trait_name).is_some())
        });
        targets.functions
    }
}
