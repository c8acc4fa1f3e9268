//! The crate under test, and what a test of it can name.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use selftest::recording::{Signature, Site};
use selftest_base::exit::{Error, Status};
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_base::ty::{Bindings, Bound, Ty, last_segment, public_std_path};
use selftest_source::analysis;
use selftest_source::index::cfg::Cfg;
use selftest_source::index::dependencies::Dependencies;
use selftest_source::index::tree::Tree;
use selftest_source::index::{Function, Index, Reach, Role, TypeDef, Variant, foreign};
use selftest_source::testing::tree_of;

use crate::case::{Access, Case, Scope, Step, VarId};
use crate::samples;

pub struct Subject {
    pub index: Index,
    /// A test crate can depend on it.
    pub linkable: bool,
    pub edition: u16,
    /// The crates that its tests can name.
    pub dependencies: BTreeSet<String>,
    /// How to make the types of those that come from a registry.
    pub registry: Dependencies,
    /// Its tests can start a tokio runtime.
    pub has_tokio: bool,
    /// Its probe is built with the `hooks` feature.
    pub has_hooks: bool,
    /// Its tests cannot use the runtime, since only the mirror depends on that.
    pub is_plain: bool,
    /// The crate with serde's derive macros, if its tests can use the [`samples`].
    pub serde_derives: Option<&'static str>,
    /// The user's own ways to build a type from text, by the type's path.
    pub constructors: BTreeMap<String, String>,
    pub has_fixtures: bool,
    pub by_id: HashMap<String, usize>,
    pub makers: HashMap<String, Vec<usize>>,
}

/// Why something has no test, and what would give it one.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Reject {
    pub reason: String,
    pub help: String,
}

impl Reject {
    pub fn new(reason: impl Into<String>, help: impl Into<String>) -> Reject {
        Reject {
            reason: reason.into(),
            help: help.into(),
        }
    }
}

impl Subject {
    /// A library of the latest edition, with hooks and no dependencies. It adopts the items of `libraries`.
    pub fn new(tree: &Tree, libraries: impl IntoIterator<Item = Index>) -> Subject {
        let mut index = analysis::index(tree);
        libraries
            .into_iter()
            .for_each(|library| index.adopt(library));
        let ids = index.functions.iter().map(|function| function.id.clone());
        let made = index
            .functions
            .iter()
            .zip(0..)
            .filter_map(|(function, position)| {
                let made = function
                    .result
                    .inside(&[OPTION, RESULT])
                    .unwrap_or(&function.result);
                Some((last_segment(made.path()?).to_owned(), position))
            });
        let has_fixtures = index.functions_with(Role::Fixture).next().is_some();
        Subject {
            has_fixtures,
            by_id: ids.zip(0..).collect(),
            makers: made.into_group_map(),
            index,
            linkable: true,
            edition: 2024,
            dependencies: BTreeSet::new(),
            registry: Dependencies::default(),
            has_tokio: false,
            has_hooks: true,
            is_plain: false,
            serde_derives: None,
            constructors: BTreeMap::new(),
        }
    }

    /// Lets its cases use the [`samples`], with the derive macros of this crate.
    pub fn add_samples(&mut self, derives: &'static str) {
        self.serde_derives = Some(derives);
        self.dependencies.insert(samples::MODULE.to_owned());
        self.index.adopt_with_types(samples::index());
    }

    /// For tests: the crate that [`tree_of`] makes of the text.
    pub fn of_source(source: &str) -> Subject {
        let cfg = Cfg::Build {
            set: BTreeSet::new(),
            has_build_script: false,
        };
        Subject::new(&tree_of(source, cfg).expect("the source is valid"), [])
    }

    pub fn function(&self, id: &str) -> Option<&Function> {
        self.by_id
            .get(id)
            .map(|&position| &self.index.functions[position])
    }

    /// The positions of the functions that return a type of this name, perhaps in an `Option` or a `Result`.
    pub fn makers(&self, name: &str) -> &[usize] {
        self.makers.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn services(&self) -> impl Iterator<Item = &Function> {
        self.index.functions.iter().filter(|function| {
            matches!(function.role, Role::Service | Role::Unwrapped(_))
                && function.foreign_crate.is_none()
        })
    }

    /// The position of the function that a recorded call belongs to.
    pub fn locate(&self, signature: &Signature) -> Option<usize> {
        // All that a macro writes from one piece of its body have one place, and differ in their types.
        self.find(&signature.site, |function| {
            let own = function.self_ty.iter().zip(&signature.self_type);
            let params = signature.params.iter().map(|(_, ty)| ty);
            let others = function
                .signature_types()
                .zip(params.chain([&signature.result]));
            let pairs = own.chain(others).filter(|_| function.is_expanded);
            pairs
                .filter(|(declared, ty)| !declared.may_be(&self.canonical(ty)))
                .count()
        })
    }

    /// Like [`Subject::locate`], for a call whose types are not known.
    pub fn locate_site(&self, site: &Site) -> Option<usize> {
        self.find(site, |_| 0)
    }

    fn find(&self, site: &Site, misfits: impl Fn(&Function) -> usize) -> Option<usize> {
        fn unraw(name: &str) -> &str {
            name.trim_start_matches("r#")
        }
        let mut module = site.module.split("::").map(unraw);
        let crate_name = module.next()?;
        let file_name = std::path::Path::new(&site.file).file_name();
        let functions = self.index.functions.iter().enumerate();
        let functions = functions.filter(|(_, function)| {
            unraw(&function.name) == unraw(&site.function)
                && module
                    .clone()
                    .eq(function.module.iter().map(|name| unraw(name)))
                && (function.is_expanded || function.file.file_name() == file_name)
                && (site.trait_name.is_none() || function.trait_ref.is_some())
                && crate_name == self.crate_of(function)
        });
        let is_recorded =
            |function: &Function| matches!(function.role, Role::Service | Role::External);
        let distance = |function: &Function| {
            let owner = function.self_ty.as_ref().and_then(|ty| ty.peeled().path());
            let is_elsewhere = (
                owner.map(last_segment) != site.owner.as_deref(),
                function.trait_name() != site.trait_name.as_deref(),
            );
            // The line is exact unless the source was edited since the recording.
            let lines = function.line.abs_diff(site.line as usize);
            let is_inexact = lines > 0 || function.is_expanded;
            (
                is_inexact,
                misfits(function),
                is_elsewhere,
                !is_recorded(function),
                lines,
            )
        };
        let (position, function) = functions.min_by_key(|(_, function)| distance(function))?;
        is_recorded(function).then_some(position)
    }

    fn crate_of<'a>(&'a self, function: &'a Function) -> &'a str {
        let own = &self.index.crate_name;
        function.foreign_crate.as_ref().unwrap_or(own)
    }

    /// Where the cases for a service are compiled.
    pub fn scope_of(&self, function: &Function) -> Scope {
        (!self.linkable || function.reach != Reach::Public).then(|| function.module.clone())
    }

    /// The type that `type_name` printed like this.
    pub fn canonical(&self, type_name: &str) -> Ty {
        self.canonical_paths(&Ty::parse(type_name))
    }

    fn canonical_paths(&self, ty: &Ty) -> Ty {
        ty.rewrite(&|part| {
            let inner = |args: &[Ty]| args.iter().map(|arg| self.canonical_paths(arg)).collect();
            let renamed = match part {
                Ty::Path { path, args } => self.canonical_path(path).map(|path| Ty::Path {
                    path,
                    args: inner(args),
                }),
                Ty::Dyn(bounds) => {
                    let bound = |bound: &Bound| {
                        let associated = bound
                            .associated
                            .iter()
                            .map(|(name, ty)| (name.clone(), self.canonical_paths(ty)));
                        let (path, args) = (self.canonical_path(&bound.path)?, inner(&bound.args));
                        Some(Bound {
                            path,
                            args,
                            associated: associated.collect(),
                            callable: None,
                        })
                    };
                    bounds.iter().map(bound).collect::<Option<_>>().map(Ty::Dyn)
                }
                _ => return None,
            };
            Some(renamed.unwrap_or_else(|| Ty::Other(part.to_string())))
        })
    }

    fn canonical_path(&self, path: &str) -> Option<String> {
        let Some((root, _)) = path.split_once("::") else {
            return Some(path.to_owned());
        };
        public_std_path(path)
            .or_else(|| self.serde_derives.and_then(|_| samples::canonical(path)))
            .or_else(|| self.index.canonical.get(path).cloned())
            .or_else(|| {
                selftest_source::axum::public_path(path)
                    .filter(|_| self.dependencies.contains("axum"))
            })
            .or_else(|| foreign::public_path(&self.index.written, path).cloned())
            .or_else(|| {
                // We have no index of a registry crate. Most export their types at the root.
                let is_foreign = root != self.index.crate_name && self.dependencies.contains(root);
                is_foreign.then(|| format!("{root}::{}", last_segment(path)))
            })
    }

    /// Whether the path leads into a crate that we have no index of.
    pub fn is_foreign(&self, path: &str) -> bool {
        self.index.is_foreign(path)
    }

    /// What follows the dot to get at each part of a registry crate's struct.
    pub fn foreign_parts(&self, ty: &Ty) -> &[String] {
        self.registry.parts(ty, &self.index.written)
    }

    /// Whether a test in `scope` can write the type.
    pub fn can_name(&self, ty: &Ty, scope: &Scope) -> bool {
        !ty.any(&|part| match part {
            Ty::Path { path, .. } => !self.can_name_path(path, scope),
            Ty::Dyn(bounds) => bounds
                .iter()
                .any(|bound| !self.can_name_path(&bound.path, scope)),
            Ty::Param(_) | Ty::Impl(_) | Ty::Other(_) => true,
            _ => false,
        })
    }

    pub fn can_name_path(&self, path: &str, scope: &Scope) -> bool {
        let of_type = self.index.types.get(path).map(|found| &found.reach);
        let reach = of_type.or(self.index.traits.get(path));
        match path.split_once("::") {
            Some(("crate", _)) => reach.is_some_and(|reach| reach.includes(scope.as_deref())),
            Some((root, _)) => root == "std" || self.dependencies.contains(root),
            None => true,
        }
    }

    /// Whether a test in `scope` may call the function.
    pub fn can_call(&self, function: &Function, scope: &Scope) -> bool {
        let is_inquiry = || {
            self.services()
                .any(|service| service.options.state.as_ref() == Some(&function.id))
        };
        let is_meant_for_it = match function.role {
            Role::Service | Role::Fixture => true,
            Role::Skipped => is_inquiry(),
            Role::Plain if function.effects.may_do_io => is_inquiry(),
            Role::Plain => !function.is_doc_hidden && !function.is_deprecated,
            Role::External | Role::Unwrapped(_) => false,
        };
        is_meant_for_it && !function.is_unsafe && function.reach.includes(scope.as_deref())
    }

    /// The functions that make a struct with private fields, and so may uphold something that a literal does not.
    pub fn guards(&self, path: &str) -> impl Iterator<Item = &Function> {
        let is_closed =
            |found: &TypeDef| !found.is_enum && found.fields().any(|field| !field.is_pub);
        let functions = match self.index.types.get(path) {
            Some(found) if is_closed(found) => &self.index.functions[..],
            _ => &[],
        };
        functions.iter().filter(move |function| {
            function.success_type().path() == Some(path)
                && function
                    .param_types()
                    .all(|ty| ty.pointee().path() != Some(path))
                && function.role != Role::Fixture
        })
    }

    fn has_literal(&self, case: &Case, is_passed_by: impl Fn(&Function) -> bool) -> bool {
        // Only a test inside the crate can write a private field.
        let mut literals = case.forms().filter(|form| form.calls.is_none());
        case.scope.is_some()
            && literals.any(|form| self.guards(&form.path().join("::")).any(&is_passed_by))
    }

    /// Whether the case writes a value's private fields, past its constructors.
    pub fn is_forged(&self, case: &Case) -> bool {
        self.has_literal(case, |_| true)
    }

    /// Whether the case writes private fields where it could have called a constructor.
    pub fn avoids_a_constructor(&self, case: &Case) -> bool {
        self.has_literal(case, |function| self.is_usable_guard(function, &case.scope))
    }

    /// Whether it is its type's own constructor, and a test can call it with plain data.
    pub fn is_usable_guard(&self, function: &Function, scope: &Scope) -> bool {
        let owner = function.self_ty.as_ref().and_then(Ty::path);
        owner.is_some()
            && function.result.any(&|part| part.path() == owner)
            && self.can_call(function, scope)
            && !function.effects.may_do_io
            && function
                .param_types()
                .all(|ty| ty.peeled().is_data() || ty.peeled().is("str"))
    }

    pub fn derives(&self, ty: &Ty, trait_name: &str) -> bool {
        self.index
            .trait_impl(ty, trait_name)
            .is_some_and(|found| found.derived)
    }

    pub fn implements(&self, ty: &Ty, trait_name: &str) -> bool {
        self.index.trait_impl(ty, trait_name).is_some()
    }

    /// The variables that the step may change, a borrower before its lender.
    pub fn changed_by(&self, case: &Case, step: &Step) -> Vec<Step> {
        let mut changed: Vec<Step> = Vec::new();
        let mut uses: Vec<(VarId, Access)> = step.expr.vars().collect();
        while let Some((var, access)) = uses.pop() {
            let Some(used) = case
                .step(var)
                .filter(|_| changed.iter().all(|known| known.id != var))
            else {
                continue;
            };
            let is_future = used.ty.any(&|part| matches!(part, Ty::Dyn(bounds) if bounds.iter().any(|bound| bound.name() == "Future")));
            if !is_future
                && (access == Access::Write
                    || (access == Access::Read && self.is_shared_mutable(&used.ty)))
            {
                changed.push(used.clone());
            }
            if used.ty.may_borrow() && (access != Access::Read || is_future) {
                uses.extend(used.expr.vars());
            }
        }
        changed.sort_by_key(|step| std::cmp::Reverse(case.position(step.id)));
        changed
    }

    /// What the `disposable` fixture for this type returns, if there is one.
    pub fn disposable(&self, ty: &Ty) -> Option<&Ty> {
        let name = last_segment(ty.pointee().path()?);
        let functions = self.index.functions.iter();
        let fixtures = functions.filter(|function| function.options.is_disposable);
        let mut made =
            fixtures.map(|fixture| fixture.result.inside(&[RESULT]).unwrap_or(&fixture.result));
        made.find(|made| made.pointee().path().map(last_segment) == Some(name))
    }

    /// Whether it is the client of a provider, and a fixture makes one. The recorded one knew an address that is gone.
    pub fn is_client(&self, ty: &Ty) -> bool {
        let path = ty.pointee().path();
        let with_role = |role| self.index.functions_with(role);
        path.is_some()
            && self.has_fixtures
            && with_role(Role::External)
                .any(|call| call.self_ty.as_ref().and_then(Ty::path) == path)
            && with_role(Role::Fixture).any(|maker| maker.result.any(&|part| part.path() == path))
    }

    pub fn is_shared_mutable(&self, ty: &Ty) -> bool {
        self.index
            .type_def(ty.pointee())
            .is_some_and(|definition| definition.shared_mutable)
    }

    /// The type of a field of `ty`, which is in that variant if one is named.
    pub fn field_type(&self, ty: &Ty, variant: Option<&str>, field: &str) -> Option<Ty> {
        let definition = self.index.type_def(ty)?;
        let variants = definition
            .variants
            .iter()
            .filter(|found| variant.is_none_or(|name| found.name == name));
        let field = variants
            .flat_map(|variant| &variant.fields)
            .find(|found| found.name == field)?;
        Some(field.ty.substitute(&type_bindings(definition, ty)))
    }

    /// The fields of a variant of `ty` that a test in `scope` can see, with their types.
    pub fn visible_fields<'a>(
        &self,
        ty: &Ty,
        variant: &'a Variant,
        scope: &Scope,
    ) -> Vec<(&'a str, Ty)> {
        let bindings = self
            .index
            .type_def(ty)
            .map(|definition| type_bindings(definition, ty))
            .unwrap_or_default();
        let visible = variant
            .fields
            .iter()
            .filter(|field| field.reach.includes(scope.as_deref()));
        visible
            .map(|field| (field.name.as_str(), field.ty.substitute(&bindings)))
            .collect()
    }
}

pub fn type_bindings(definition: &TypeDef, ty: &Ty) -> Bindings {
    let params = definition.generics.iter().filter_map(|param| match param {
        Ty::Param(name) => Some(name.clone()),
        _ => None,
    });
    params.zip(ty.type_args().into_iter().cloned()).collect()
}

/// The error for a name that is none of these services' own.
pub fn unknown_service<'f>(name: &str, services: impl Iterator<Item = &'f Function>) -> Error {
    let part = last_segment(name).to_lowercase();
    let similar = services.filter(|function| {
        function.id.to_lowercase().contains(&part) || part.contains(&function.name)
    });
    let ids = similar.map(|function| format!("`{}`", function.id));
    let help = match ids.take(5).join(", ") {
        none if none.is_empty() => "run `cargo selftest show` to see them all".to_owned(),
        similar => format!("these are similar: {similar}"),
    };
    Error::new(format!("no service or component is called `{name}`"), help)
        .with_status(Status::Usage)
}
