//! Which of the crate's functions a call may mean.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use itertools::Itertools;
use selftest_base::ty::Ty;

use super::graph::Services;
use super::summary::Summary;
use super::types::{bounds, fits, is_unknown, is_vague};
use crate::index::{Function, Index, Reach, Role};

pub struct Program<'a> {
    pub index: &'a Index,
    by_name: HashMap<&'a str, Vec<usize>>,
    /// These three keep what `summary` has worked out.
    pub summaries: RefCell<BTreeMap<usize, Rc<Summary>>>,
    pub reaches: RefCell<BTreeMap<usize, Rc<Summary>>>,
    pub lazily_called: RefCell<Option<Services>>,
}

#[derive(Default)]
pub struct Targets {
    pub functions: Vec<usize>,
    /// The call may also mean something that the crate does not declare.
    pub is_open: bool,
}

impl<'a> Program<'a> {
    pub fn new(index: &'a Index) -> Program<'a> {
        let name = |&at: &usize| &*index.functions[at].name;
        Program {
            index,
            by_name: (0..index.functions.len()).into_group_map_by(name),
            summaries: RefCell::default(),
            reaches: RefCell::default(),
            lazily_called: RefCell::default(),
        }
    }

    pub fn function(&self, position: usize) -> &'a Function {
        &self.index.functions[position]
    }

    pub fn is_service(&self, position: usize) -> bool {
        let function = self.function(position);
        matches!(function.role, Role::Service | Role::External) && !function.is_silent()
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.by_name.get(name).into_iter().flatten().copied()
    }

    /// The functions of this name that belong to the type, which references do not change.
    pub fn find(&self, owner: &Ty, name: &str, trait_name: Option<&str>) -> Targets {
        let ty = owner.peeled();
        let mut targets = Targets {
            functions: self.named(name).collect(),
            is_open: is_unknown(ty),
        };
        self.keep(&mut targets, |function| {
            trait_name.is_none_or(|_| function.trait_name() == trait_name)
                && self.belongs(function, ty)
        });
        if is_unknown(ty) {
            return targets;
        }
        if is_vague(ty) {
            let is_named = |name| bounds(ty).iter().any(|bound| Some(bound.name()) == name);
            self.prefer(&mut targets, |function| is_named(function.trait_name()));
            targets.is_open = self.any(&targets, |function| !self.is_sealed(function));
            return targets;
        }
        self.prefer(&mut targets, |function| function.trait_ref.is_none());
        self.prefer(&mut targets, |function| !is_for_any_type(function));
        targets.is_open = self.any(&targets, |function| {
            // The bounds of a blanket impl are not checked.
            let is_blanket = is_for_any_type(function) && !is_provided(function);
            let is_generic = function
                .trait_ref
                .as_ref()
                .is_some_and(|by| !by.args.is_empty());
            is_blanket && (is_generic || self.index.type_def(ty).is_none())
        });
        targets
    }

    fn belongs(&self, function: &Function, ty: &Ty) -> bool {
        let Some(own) = function.self_ty.as_ref().map(Ty::peeled) else {
            return false;
        };
        match &function.trait_ref {
            _ if is_unknown(ty) => true,
            None if matches!(own, Ty::Dyn(_)) => matches!(ty, Ty::Dyn(_)),
            None => !is_vague(ty) && fits(own, ty),
            Some(declared) if is_provided(function) && !is_vague(ty) => {
                let mut impls = self.index.impls.iter();
                impls.any(|found| found.trait_ref.path == declared.path && fits(&found.self_ty, ty))
            }
            Some(_) => fits(own, ty),
        }
    }

    /// Whether all implementations of its trait are in this crate.
    fn is_sealed(&self, function: &Function) -> bool {
        function.trait_ref.as_ref().is_none_or(|declared| {
            matches!(
                self.index.traits.get(&declared.path),
                Some(Reach::Within(_))
            )
        })
    }

    /// Chooses among the impls of a trait by the arguments, the receiver first.
    pub fn narrow(&self, targets: &mut Targets, args: &[Ty]) {
        let pairs = |function: &'a Function| {
            let params = function.params.iter().map(|param| &param.ty);
            params.zip(args).skip(usize::from(function.has_receiver()))
        };
        let is_overloaded = |function: &Function| {
            let declared = function.trait_ref.as_ref();
            declared.is_some_and(|by| !by.args.is_empty() || by.path.starts_with("std::"))
        };
        self.keep(targets, |function| {
            !is_overloaded(function) || pairs(function).all(|(param, arg)| fits(param, arg))
        });
        if args.iter().any(|arg| is_vague(arg.peeled())) {
            // The standard library has impls for its own types too.
            targets.is_open |= self.any(targets, |function| {
                let owner = function.self_ty.as_ref().map(Ty::peeled);
                is_overloaded(function) && owner.is_some_and(|ty| self.index.type_def(ty).is_none())
            });
            return;
        }
        let borrowing = |ty: &Ty| match ty {
            Ty::Ref { mutable, .. } => Some(*mutable),
            _ => None,
        };
        self.prefer(targets, |function| {
            let owner = function
                .self_ty
                .as_ref()
                .filter(|_| function.has_receiver());
            owner.is_none_or(|owner| args.first().map(borrowing) == Some(borrowing(owner)))
        });
        self.prefer(targets, |function| {
            pairs(function).all(|(param, arg)| param.is_ref() == arg.is_ref())
        });
    }

    pub fn keep(&self, targets: &mut Targets, test: impl Fn(&'a Function) -> bool) {
        targets
            .functions
            .retain(|&found| test(self.function(found)));
    }

    fn prefer(&self, targets: &mut Targets, test: impl Fn(&'a Function) -> bool) {
        if self.any(targets, &test) {
            self.keep(targets, test);
        }
    }

    pub fn any(&self, targets: &Targets, test: impl Fn(&'a Function) -> bool) -> bool {
        targets
            .functions
            .iter()
            .any(|&found| test(self.function(found)))
    }

    /// Whether the crate writes this method of a trait for exactly this type.
    pub fn implements(&self, ty: &Ty, trait_name: &str, method: &str) -> bool {
        let targets = self.find(ty, method, Some(trait_name));
        !is_vague(ty.peeled()) && self.any(&targets, |function| !is_for_any_type(function))
    }

    pub fn derives(&self, ty: &Ty, trait_name: &str) -> bool {
        let mut derived = self.index.impls.iter().filter(|found| found.derived);
        derived
            .any(|found| found.self_ty.path() == ty.path() && found.trait_ref.name() == trait_name)
    }
}

/// A method with a body in its trait.
fn is_provided(function: &Function) -> bool {
    matches!(&function.self_ty, Some(Ty::Param(name)) if name == "Self")
}

fn is_for_any_type(function: &Function) -> bool {
    let owner = function.self_ty.as_ref();
    owner.is_some_and(|owner| matches!(owner.peeled(), Ty::Param(_)))
}
