//! From types as they are written to their canonical form.

use std::collections::BTreeMap;

use selftest_base::ty::{Bindings, Bound, Callable, Ty};
use syn::{Expr, GenericArgument, GenericParam, Item, PathArguments, Type, TypeParamBound};

use super::Reach;
use super::known::{foreign_type, is_object_trait, is_primitive};
use super::names::{Def, Kind, Names, Namespace, definition, narrowest};
use super::parse::{generics_of, segments, source_text};
use super::routes::Routes;
use super::tree::{Entry, OWN, Tree};

/// Aliases nest no deeper, unless they form a cycle.
const MAX_EXPANSIONS: usize = 16;

pub struct Resolver<'a> {
    pub names: Names<'a>,
    pub routes: Routes,
    /// The types and traits of the tree, by canonical path.
    by_path: BTreeMap<String, Def>,
    /// The impls that give an associated type, by its name.
    associated: BTreeMap<String, Vec<(&'a Entry, &'a Type)>>,
}

/// What the names in one signature or definition mean.
#[derive(Clone)]
pub struct Context<'a> {
    pub resolver: &'a Resolver<'a>,
    pub entry: &'a Entry,
    params: Bindings,
    pub self_ty: Option<Ty>,
    /// The trait that the block implements or declares.
    pub trait_ref: Option<Bound>,
    expansions: usize,
}

impl<'a> Resolver<'a> {
    pub fn new(tree: &'a Tree) -> Resolver<'a> {
        let names = Names::new(tree);
        let routes = Routes::new(&names);
        let types = names
            .definitions
            .keys()
            .filter(|def| matches!(def.kind, Kind::Type | Kind::Trait));
        let by_path = types
            .map(|def| (routes.canonical(def), def.clone()))
            .collect();
        let mut associated: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for entry in tree.built_entries() {
            let Item::Impl(block) = &entry.item else {
                continue;
            };
            for member in &block.items {
                if let syn::ImplItem::Type(member) = member
                    && tree.root(&entry.module).cfg.keeps(&member.attrs)
                {
                    associated
                        .entry(member.ident.to_string())
                        .or_default()
                        .push((entry, &member.ty));
                }
            }
        }
        Resolver {
            names,
            routes,
            by_path,
            associated,
        }
    }

    pub fn context(&'a self, entry: &'a Entry) -> Context<'a> {
        self.nested_context(entry, 0)
    }

    fn nested_context(&'a self, entry: &'a Entry, expansions: usize) -> Context<'a> {
        let mut context = Context {
            resolver: self,
            entry,
            params: Bindings::new(),
            self_ty: None,
            trait_ref: None,
            expansions,
        };
        let Some(generics) = generics_of(&entry.item) else {
            return context;
        };
        context = context.with_generics(generics);
        let args = generics.params.iter().map(parameter).collect();
        let own_path = || definition(entry).map(|(def, _)| self.routes.canonical(&def));
        match &entry.item {
            Item::Impl(block) => {
                context.self_ty = Some(context.ty(&block.self_ty));
                context.trait_ref = block.trait_.as_ref().map(|(path, _)| context.bound(path));
            }
            Item::Trait(_) => {
                context.self_ty = Some(Ty::Param("Self".to_owned()));
                context.trait_ref = own_path().map(|path| Bound {
                    path,
                    args,
                    associated: Vec::new(),
                    callable: None,
                });
            }
            Item::Struct(_) | Item::Enum(_) | Item::Union(_) => {
                context.self_ty = own_path().map(|path| Ty::Path { path, args });
            }
            _ => {}
        }
        context
    }

    /// The type or trait of the tree with this canonical path.
    pub fn def(&self, path: &str) -> Option<&Def> {
        self.by_path.get(path)
    }

    pub fn reach(&self, def: &Def) -> Reach {
        self.routes.reach(&self.names, def)
    }

    fn reach_of_path(&self, path: &str) -> Reach {
        match self.def(path) {
            Some(def) => self.reach(def),
            // A macro declares it, and nothing exports it.
            None if path.starts_with("crate::") && !self.routes.leads_somewhere(path) => {
                Reach::Within(vec![OWN.to_owned()])
            }
            None => Reach::Public,
        }
    }

    /// Where every part of the type can be named.
    fn reach_of_type(&self, ty: &Ty) -> Reach {
        let own = match ty {
            Ty::Dyn(bounds) => bounds.iter().map(|bound| bound.path.as_str()).collect(),
            _ => Vec::from_iter(ty.path()),
        };
        let parts = ty.parts().into_iter().map(|part| self.reach_of_type(part));
        own.into_iter()
            .map(|path| self.reach_of_path(path))
            .chain(parts)
            .fold(Reach::Public, narrowest)
    }
}

/// A generic parameter, as an argument.
pub fn parameter(param: &GenericParam) -> Ty {
    match param {
        GenericParam::Lifetime(_) => Ty::Lifetime,
        GenericParam::Type(param) => Ty::Param(param.ident.to_string()),
        GenericParam::Const(param) => Ty::Param(param.ident.to_string()),
    }
}

pub fn parameter_names(generics: &syn::Generics) -> impl Iterator<Item = String> {
    let params = generics.params.iter().map(parameter);
    params
        .filter(|param| *param != Ty::Lifetime)
        .map(|param| param.to_string())
}

impl<'a> Context<'a> {
    pub fn with_generics(&self, generics: &syn::Generics) -> Context<'a> {
        let mut context = self.clone();
        context
            .params
            .extend(parameter_names(generics).map(|name| (name.clone(), Ty::Param(name))));
        context
    }

    /// Where both the type and the trait of the block can be named.
    pub fn block_reach(&self) -> Reach {
        let of_trait = self
            .trait_ref
            .iter()
            .map(|bound| Ty::Dyn(vec![bound.clone()]));
        let reaches = of_trait
            .chain(self.self_ty.clone())
            .map(|ty| self.resolver.reach_of_type(&ty));
        reaches.fold(self.resolver.names.widest(self.entry), narrowest)
    }

    pub fn ty(&self, ty: &Type) -> Ty {
        let boxed = |ty| Box::new(self.ty(ty));
        match ty {
            Type::Path(path) => self
                .path_type(path)
                .unwrap_or_else(|| Ty::Other(source_text(ty))),
            Type::Reference(ty) => self.ty(&ty.elem).borrowed(ty.mutability.is_some()),
            Type::Slice(ty) => Ty::Slice(boxed(&ty.elem)),
            Type::Array(ty) => Ty::Array(boxed(&ty.elem), Box::new(self.constant(&ty.len))),
            Type::Tuple(ty) => Ty::Tuple(ty.elems.iter().map(|ty| self.ty(ty)).collect()),
            Type::Paren(ty) => self.ty(&ty.elem),
            Type::Group(ty) => self.ty(&ty.elem),
            Type::ImplTrait(ty) => Ty::Impl(self.bounds(&ty.bounds)),
            Type::TraitObject(ty) => Ty::Dyn(self.bounds(&ty.bounds)),
            Type::FnPtr(ty) if ty.unsafety.is_none() && ty.abi.is_none() => {
                Ty::FnPointer(Box::new(self.callable(&ty.inputs, &ty.output)))
            }
            _ => Ty::Other(source_text(ty)),
        }
    }

    pub fn result(&self, output: &syn::ReturnType) -> Ty {
        match output {
            syn::ReturnType::Default => Ty::UNIT,
            syn::ReturnType::Type(_, ty) => self.ty(ty),
        }
    }

    fn callable<'s>(
        &self,
        inputs: impl IntoIterator<Item = &'s syn::NamedArg>,
        output: &syn::ReturnType,
    ) -> Callable {
        Callable {
            inputs: inputs.into_iter().map(|input| self.ty(&input.ty)).collect(),
            output: self.result(output),
        }
    }

    /// An array's length or a const argument. A constant that is just a literal becomes that.
    fn constant(&self, expr: &Expr) -> Ty {
        match expr {
            Expr::Path(expr) => self.named_constant(&expr.path),
            Expr::Lit(syn::ExprLit {
                lit: syn::Lit::Int(number),
                ..
            }) => Some(Ty::Const(number.base10_digits().to_owned())),
            _ => None,
        }
        .unwrap_or_else(|| Ty::Const(source_text(expr)))
    }

    fn named_constant(&self, path: &syn::Path) -> Option<Ty> {
        let path = segments(path);
        if let [name] = path.as_slice()
            && let Some(param) = self.params.get(name)
        {
            return Some(param.clone());
        }
        let Resolver { names, routes, .. } = self.resolver;
        let def = names.resolve(&self.entry.module, &path, Namespace::Value)?;
        let Item::Const(item) = &names.definitions.get(&def)?.item else {
            return None;
        };
        Some(match &*item.expr {
            literal @ Expr::Lit(_) => self.constant(literal),
            _ => Ty::Const(routes.canonical(&def)),
        })
    }

    fn path_type(&self, ty: &syn::TypePath) -> Option<Ty> {
        let path = segments(&ty.path);
        let last = ty.path.segments.last()?;
        if let Some(qself) = &ty.qself {
            return self.associated_type(&self.ty(&qself.ty), &last.ident.to_string());
        }
        let head = if path[0] == "Self" {
            self.self_ty.as_ref()
        } else {
            self.params.get(&path[0])
        };
        match (head, &path[1..]) {
            (Some(head), []) => return Some(head.clone()),
            (Some(head), [name]) => return self.associated_type(head, name),
            (Some(_), _) => return None,
            (None, _) => {}
        }
        let Resolver { names, routes, .. } = self.resolver;
        let declared = names.resolve(&self.entry.module, &path, Namespace::Type);
        // `use std::str` does not hide the primitive.
        if is_primitive(&path[0])
            && path.len() == 1
            && declared
                .as_ref()
                .is_none_or(|def| matches!(def.kind, Kind::Module | Kind::Foreign))
        {
            return Some(Ty::plain(&path[0]));
        }
        if declared.is_none()
            && let Some(constant) = self.named_constant(&ty.path)
        {
            return Some(constant);
        }
        let def = names.resolve_type(&self.entry.module, &path)?;
        let canonical = routes.canonical(&def);
        let args = self.arguments(&last.arguments);
        Some(match def.kind {
            _ if def.kind == Kind::Trait || is_object_trait(&canonical) => {
                Ty::Dyn(vec![self.bound(&ty.path)])
            }
            Kind::Foreign => foreign_type(&canonical, args),
            Kind::Alias => {
                let (context, _) = self.instantiate(&def, args)?;
                let Item::Type(alias) = &context.entry.item else {
                    return None;
                };
                context.ty(&alias.ty)
            }
            _ => Ty::Path {
                path: canonical,
                args: self.completed(&def, args),
            },
        })
    }

    /// The arguments, with elided lifetimes and default parameters filled in.
    fn completed(&self, def: &Def, args: Vec<Ty>) -> Vec<Ty> {
        self.instantiate(def, args.clone())
            .map_or(args, |(_, args)| args)
    }

    /// The context inside a definition whose parameters stand for `given`, and all of its arguments.
    fn instantiate(&self, def: &Def, given: Vec<Ty>) -> Option<(Context<'a>, Vec<Ty>)> {
        let entry = self.resolver.names.definitions.get(def);
        let entry = *entry.filter(|_| self.expansions < MAX_EXPANSIONS)?;
        let mut context = Context {
            entry,
            params: Bindings::new(),
            expansions: self.expansions + 1,
            ..self.clone()
        };
        let mut given = given.into_iter().filter(|arg| *arg != Ty::Lifetime);
        let mut args = Vec::new();
        for param in &generics_of(&entry.item)?.params {
            let arg = match param {
                GenericParam::Lifetime(_) => Some(Ty::Lifetime),
                GenericParam::Type(param) => given
                    .next()
                    .or_else(|| Some(context.ty(&param.default.as_ref()?.1))),
                GenericParam::Const(param) => given
                    .next()
                    .or_else(|| Some(context.constant(&param.default.as_ref()?.1))),
            }?;
            context
                .params
                .insert(parameter(param).to_string(), arg.clone());
            args.push(arg);
        }
        Some((context, args))
    }

    /// Looks in this block first, then in the owner's other impls, as `Self::Item` needs in a
    /// `DoubleEndedIterator`.
    fn associated_type(&self, owner: &Ty, name: &str) -> Option<Ty> {
        if self.expansions >= MAX_EXPANSIONS {
            return None;
        }
        let candidates = self.resolver.associated.get(name)?;
        if self.self_ty.as_ref() == Some(owner)
            && let Some((_, ty)) = candidates
                .iter()
                .find(|(entry, _)| std::ptr::eq(*entry, self.entry))
        {
            let mut inner = self.clone();
            inner.expansions += 1;
            return Some(inner.ty(ty));
        }
        if matches!(owner, Ty::Param(_)) {
            return None;
        }
        let trait_args =
            |context: &Context| Some(Ty::Tuple(context.trait_ref.as_ref()?.args.clone()));
        let matching = candidates.iter().filter_map(|(entry, ty)| {
            // A header that itself names an associated type must not start this search again.
            let mut other = self
                .resolver
                .nested_context(entry, self.expansions.max(MAX_EXPANSIONS - 4) + 2);
            let mut bindings = Bindings::new();
            if !other.self_ty.as_ref()?.unify(owner, &mut bindings) {
                return None;
            }
            let same_args = trait_args(&other)
                .zip(trait_args(self))
                .is_some_and(|(pattern, ty)| pattern.unify(&ty, &mut bindings));
            other.expansions = self.expansions + 4;
            Some((!same_args, other.ty(ty).substitute(&bindings)))
        });
        matching
            .min_by_key(|(differs, _)| *differs)
            .map(|(_, ty)| ty)
    }

    fn arguments(&self, arguments: &PathArguments) -> Vec<Ty> {
        let argument = |argument: &GenericArgument| match argument {
            GenericArgument::Lifetime(_) => Some(Ty::Lifetime),
            GenericArgument::Type(ty) => Some(self.ty(ty)),
            GenericArgument::Const(expr) => Some(self.constant(expr)),
            _ => None,
        };
        match arguments {
            PathArguments::AngleBracketed(list) => list.args.iter().filter_map(argument).collect(),
            _ => Vec::new(),
        }
    }

    pub fn bound(&self, path: &syn::Path) -> Bound {
        let written = segments(path);
        let Resolver { names, routes, .. } = self.resolver;
        let def = names.resolve_type(&self.entry.module, &written);
        let def = def.unwrap_or(Def::foreign(written));
        let arguments = path
            .segments
            .last()
            .map_or(&PathArguments::None, |last| &last.arguments);
        let mut bound = Bound {
            path: routes.canonical(&def),
            args: self.completed(&def, self.arguments(arguments)),
            associated: Vec::new(),
            callable: None,
        };
        match arguments {
            PathArguments::Parenthesized(call) => {
                bound.callable = Some(self.callable(&call.inputs, &call.output))
            }
            PathArguments::AngleBracketed(list) => {
                for argument in &list.args {
                    if let GenericArgument::AssocType(given) = argument {
                        bound
                            .associated
                            .push((given.ident.to_string(), self.ty(&given.ty)));
                    }
                }
            }
            PathArguments::None => {}
        }
        bound
    }

    fn bounds<'s>(&self, bounds: impl IntoIterator<Item = &'s TypeParamBound>) -> Vec<Bound> {
        let of_trait = |bound: &TypeParamBound| match bound {
            TypeParamBound::Trait(bound) if bound.maybe.is_none() => Some(self.bound(&bound.path)),
            _ => None,
        };
        bounds.into_iter().filter_map(of_trait).collect()
    }

    /// The bounds that are written inline and in `where`.
    pub fn predicates(&self, generics: &syn::Generics) -> Vec<(Ty, Bound)> {
        let inline = generics
            .type_params()
            .map(|param| (Ty::Param(param.ident.to_string()), &param.bounds));
        let clauses = generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates);
        let trailing = clauses.filter_map(|predicate| match predicate {
            syn::WherePredicate::Type(predicate) => {
                Some((self.ty(&predicate.bounded_ty), &predicate.bounds))
            }
            _ => None,
        });
        let mut predicates = Vec::new();
        for (ty, bounds) in inline.chain(trailing) {
            predicates.extend(std::iter::repeat(ty).zip(self.bounds(bounds)));
        }
        predicates
    }
}
