//! What the source index knows about one crate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use selftest::recording::Policy;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_base::ty::{Bound, Ty, last_segment};

use super::body::{Body, Program};
use super::cfg::Cfg;
use super::effects::Effects;
use super::known::{ITERATOR_TRAITS, STANDARD_ITERATORS, listed};
use super::panics::Assertion;
use super::serde_names::Serde;

/// One crate (a library or a binary), as built with the chosen features and without `cfg(test)`.
#[derive(Debug, Default)]
pub struct Index {
    /// As `module_path!` gives it.
    pub crate_name: String,
    pub no_std: bool,
    pub cfg: Cfg,
    /// The files that have its items, included ones too.
    pub files: BTreeSet<PathBuf>,
    /// Free functions, methods and trait methods with a body, annotated or not, in source order.
    pub functions: Vec<Function>,
    /// By canonical path. Also holds the public types of path dependencies, under their crate's name.
    pub types: BTreeMap<String, TypeDef>,
    /// Where each of the crate's traits can be named, by canonical path.
    pub traits: BTreeMap<String, Reach>,
    /// From the path that `type_name` prints (`shop::cart::Cart`) to the canonical one, for types and traits.
    pub canonical: BTreeMap<String, String>,
    /// The paths of other crates' types, as this one writes them in signatures and fields.
    pub written: BTreeSet<String>,
    /// Every trait impl, derived ones too.
    pub impls: Vec<TraitImpl>,
    /// Free and associated constants.
    pub constants: Vec<Constant>,
    /// By path from the crate root, which is empty for the root itself.
    pub modules: BTreeMap<Vec<String>, Module>,
    /// Annotated functions that `cfg` leaves out of this build: the service's id and the condition.
    pub not_built: Vec<(String, String)>,
    /// The names of the functions in its `extern` blocks.
    pub extern_functions: BTreeSet<String>,
    /// The names of its statics that can change, and whether each is set only once.
    pub changing_statics: BTreeMap<String, bool>,
    pub program: Program,
}

/// Where an item can be named by its canonical path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    /// From other crates. Nothing in a binary is.
    Public,
    /// In this module and those below it.
    Within(Vec<String>),
}

#[derive(Clone, Debug)]
pub struct Module {
    pub file: PathBuf,
    /// For an inline module, the line of its closing brace.
    pub closing_line: Option<usize>,
    /// The names in its `selftest::mount!` lines.
    pub mounts: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Function {
    /// Unique in the crate: `checksum`, `Cart::add`, `<Cart as Display>::fmt`, `<&Cart as Add<u8>>::add`.
    /// Modules and generic arguments are added only where two would clash: `fast::Queue::push`.
    pub id: String,
    /// The owner's name as in `id`, the module of a free function (the crate at the root), or `name = "…"`.
    pub component: String,
    pub name: String,
    pub role: Role,
    /// The dependency that it was adopted from, whose name is then before its id.
    pub foreign_crate: Option<String>,
    /// The module that defines it.
    pub module: Vec<String>,
    pub file: PathBuf,
    /// The line of its name.
    pub line: usize,
    pub last_line: usize,
    /// For a free function, its canonical path.
    pub path: Option<String>,
    /// For a method, the narrowest of its own, its type's and its trait's.
    pub reach: Reach,
    /// The type of the `impl` block; `Param("Self")` in a trait.
    pub self_ty: Option<Ty>,
    /// The trait that the block implements, or that declares the method.
    pub trait_ref: Option<Bound>,
    /// The function's own type and const parameters, in order.
    pub generics: Vec<String>,
    /// The const parameters of the function and its block, each with its type.
    pub constants: Vec<(String, Ty)>,
    /// The bounds of the function and its block, inline and from `where`, without `?Sized` and lifetimes.
    pub bounds: Vec<(Ty, Bound)>,
    /// The receiver comes first and is named `self`. `Self`, aliases and the block's associated types are expanded.
    pub params: Vec<Param>,
    /// Lifetimes that the source elides in a path are there as `Ty::Lifetime`.
    pub result: Ty,
    pub is_async: bool,
    pub is_const: bool,
    pub is_unsafe: bool,
    pub is_deprecated: bool,
    pub is_doc_hidden: bool,
    /// A macro or a build script writes it. Its place is in the macro, or at the call.
    pub is_expanded: bool,
    /// It is a service though no attribute is on it.
    pub is_unmarked: bool,
    /// Its own body starts a task or a thread.
    pub spawns: bool,
    /// Its docs say that it can panic.
    pub documents_panics: bool,
    pub assertions: Vec<Assertion>,
    /// What it and the functions that it calls can do, in any build.
    pub effects: Effects,
    pub options: Options,
    /// `None` if it was adopted.
    pub body: Option<Arc<Body>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Role {
    Service,
    /// Annotated, but the attribute leaves it as written, for this reason. A `const fn` is a `Service`.
    Unwrapped(String),
    /// Its calls leave the process, and a case answers them from the recording.
    External,
    Fixture,

    /// `#[selftest::skip]`: never called by a generated test.
    Skipped,
    #[default]
    Plain,
}

#[derive(Clone, Debug)]
pub struct Param {
    /// `argN` for a pattern.
    pub name: String,
    pub ty: Ty,
}

/// The options of a function's attribute, on top of those of its component.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The component has `name` or `provides`.
    pub named: bool,
    pub ignore: Vec<String>,
    pub redact: Vec<String>,
    /// It is a fixture whose resource cases may really use.
    pub is_disposable: bool,
    pub tolerance: Option<f64>,
    /// What an external function calls its provider.
    pub provider: Option<String>,
    /// The provider that a service is part of.
    pub provides: Option<String>,
    /// What the other side calls it, and the types that go over the wire.
    pub operation: Option<String>,
    pub request: Option<Ty>,
    pub response: Option<Ty>,
    pub is_one_way: bool,
    /// The id of the function that `state = …` names.
    pub state: Option<String>,
}

#[derive(Clone, Debug)]
pub struct TypeDef {
    pub reach: Reach,
    /// Its parameters in order: `Ty::Lifetime` or `Ty::Param`.
    pub generics: Vec<Ty>,
    pub is_enum: bool,
    pub serde: Serde,
    /// A struct has one, with its own name. A union has none.
    pub variants: Vec<Variant>,
    /// It can change behind `&self`: it holds a cell, lock, atomic, channel, trait
    /// object or a foreign type that is not plain data, at any depth.
    pub shared_mutable: bool,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub name: String,
    /// What a derived `Deserialize` calls it, if it reads it in the usual shape.
    pub serde_key: Option<String>,
    pub serde: Serde,
    pub style: Style,
    pub fields: Vec<Field>,
    pub non_exhaustive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Unit,
    Tuple,
    Named,
}

#[derive(Clone, Debug)]
pub struct Field {
    /// `0`, `1`, … if positional. Without `r#`.
    pub name: String,
    /// What a derived `Deserialize` calls it, if it reads it in the usual shape.
    pub serde_key: Option<String>,
    pub serde: Serde,
    pub ty: Ty,
    pub reach: Reach,
    /// It is written with some `pub`.
    pub is_pub: bool,
    /// It has `#[observe(redact)]`.
    pub is_redacted: bool,
}

#[derive(Clone, Debug)]
pub struct TraitImpl {
    pub self_ty: Ty,
    pub trait_ref: Bound,
    /// What the impl asks of its parameters.
    pub bounds: Vec<(Ty, Bound)>,
    /// Its associated types.
    pub associated: Vec<(String, Ty)>,
    pub derived: bool,
}

#[derive(Clone, Debug)]
pub struct Constant {
    /// Canonical: `crate::MAX`, `crate::Limit::NONE`.
    pub path: String,
    pub ty: Ty,
    pub reach: Reach,
}

/// What the recorder must know about all the source that a recording may run: the workspace's
/// packages and path dependencies, with their tests, examples and doc comments.
#[derive(Debug, Default)]
pub struct Survey {
    /// It trusts the crates that were surveyed, the standard ones and plain-data ones. Its literals
    /// include those inside macros and doc comments, but none of a generated suite.
    pub policy: Policy,
    /// Names of annotated `const fn`s that nothing seems to use at compile time.
    pub needlessly_const: BTreeSet<String>,
}

impl Reach {
    /// Whether code in `module` of the crate can name the item. `None` is another crate.
    pub fn includes(&self, module: Option<&[String]>) -> bool {
        match self {
            Reach::Public => true,
            Reach::Within(home) => module.is_some_and(|module| module.starts_with(home)),
        }
    }
}

impl Function {
    pub fn has_receiver(&self) -> bool {
        self.params
            .first()
            .is_some_and(|param| param.name == "self")
    }

    pub fn param_types(&self) -> impl Iterator<Item = &Ty> + Clone {
        self.params.iter().map(|param| &param.ty)
    }

    /// The types of its parameters, and then that of its result.
    pub fn signature_types(&self) -> impl Iterator<Item = &Ty> {
        self.param_types().chain([&self.result])
    }

    /// What it returns inside a `Result` or an `Option`, or else all that it returns.
    pub fn success_type(&self) -> &Ty {
        self.result
            .inside(&[RESULT, OPTION])
            .unwrap_or(&self.result)
    }

    /// The path of the type that its block is for, behind any references and owning pointers.
    pub fn owner_pointee(&self) -> Option<&str> {
        self.self_ty.as_ref()?.pointee().path()
    }

    /// Whether axum can route requests to it.
    pub fn is_handler(&self) -> bool {
        let params = self.param_types();
        self.is_async && !self.has_receiver() && crate::axum::is_handler(params, &self.result)
    }

    /// Its calls leave no trace, since it has no hooks.
    pub fn is_silent(&self) -> bool {
        self.is_const || self.is_unmarked || matches!(self.role, Role::Unwrapped(_))
    }

    pub fn trait_name(&self) -> Option<&str> {
        self.trait_ref.as_ref().map(Bound::name)
    }
}

impl TypeDef {
    /// The fields of all its variants.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }
}

impl Index {
    pub fn functions_with(&self, role: Role) -> impl Iterator<Item = &Function> {
        self.functions
            .iter()
            .filter(move |found| found.role == role)
    }

    /// Whether the path leads into a crate that we have no index of.
    pub fn is_foreign(&self, path: &str) -> bool {
        path.contains("::") && !path.starts_with("std::") && !self.types.contains_key(path)
    }

    /// The declaration of the type, if the index has it.
    pub fn type_def(&self, ty: &Ty) -> Option<&TypeDef> {
        self.types.get(ty.path()?)
    }

    /// The impl of the trait with this last segment for `ty`, whatever the generic arguments.
    pub fn trait_impl(&self, ty: &Ty, trait_name: &str) -> Option<&TraitImpl> {
        let path = ty.path()?;
        self.impls.iter().find(|found| {
            found.self_ty.path() == Some(path) && found.trait_ref.name() == trait_name
        })
    }

    pub fn is_iterator(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Impl(bounds) | Ty::Dyn(bounds) => {
                bounds.iter().any(|it| listed(ITERATOR_TRAITS, it.name()))
            }
            _ if self.type_def(ty).is_some() => self.trait_impl(ty, "Iterator").is_some(),
            _ => ty.path().is_some_and(|path| {
                path.starts_with("std::iter::") || listed(STANDARD_ITERATORS, last_segment(path))
            }),
        }
    }
}
