//! From a path in a body to what it names.

use std::sync::Arc;

use quote::quote;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_base::ty::{Ty, last_segment};

use super::{Item, Kind, Lowering, Name, Written};
use crate::erased::Type;
use crate::index::known::is_primitive;
use crate::index::names::{Def, Kind as Defined, Namespace};
use crate::index::parse::{Imported, name_of, segments};

/// A variant of a standard type, or with an empty name the struct itself.
pub fn standard(owner: Ty, name: &str) -> Item {
    let erased = Type::named(owner.path().map_or("", last_segment), []);
    member(Written { ty: owner, erased }, name, Vec::new())
}

fn member(owner: Written, name: &str, generics: Vec<Written>) -> Item {
    Item::Member {
        owner,
        via: None,
        name: name.to_owned(),
        generics,
    }
}

pub fn is_capitalized(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

impl Lowering<'_, '_> {
    fn named(&self, name: &str) -> Option<&Name> {
        self.names
            .iter()
            .rfind(|(known, _)| known == name)
            .map(|(_, found)| found)
    }

    pub fn path(&self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Kind {
        match path
            .get_ident()
            .filter(|_| qself.is_none())
            .and_then(|name| self.named(&name_of(name)))
        {
            Some(Name::Local(slot)) => Kind::Local(*slot),
            Some(Name::Item(item)) => Kind::Item(Arc::clone(item)),
            _ => Kind::Item(Arc::new(self.item(qself, path))),
        }
    }

    pub fn generics(&self, list: Option<&syn::AngleBracketedGenericArguments>) -> Vec<Written> {
        let generic = |argument: &syn::GenericArgument| match argument {
            syn::GenericArgument::Lifetime(_) => None,
            syn::GenericArgument::Type(ty) => Some(self.ty(ty)),
            other => Some(Ty::Const(quote!(#other).to_string()).into()),
        };
        list.into_iter()
            .flat_map(|list| &list.args)
            .filter_map(generic)
            .collect()
    }

    pub fn item(&self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Item {
        let path = self.in_full(path).unwrap_or_else(|| path.clone());
        let parts: Vec<&syn::PathSegment> = path.segments.iter().collect();
        let (last, parents) = (parts[parts.len() - 1], &parts[..parts.len() - 1]);
        let (name, root) = (name_of(&last.ident), path.leading_colon);
        let generics = match &last.arguments {
            syn::PathArguments::AngleBracketed(list) => self.generics(Some(list)),
            _ => Vec::new(),
        };
        let (owner, via) = match (qself, parents.last().map(|parent| name_of(&parent.ident))) {
            (Some(qself), via) => (self.ty(&qself.ty), via),
            (None, Some(parent)) if is_primitive(&parent) => (Ty::plain(&parent).into(), None),
            (None, Some(parent)) if is_capitalized(&parent) => {
                let ty = self.written_type(quote!(#root #(#parents)::*));
                let via = matches!(ty, Ty::Dyn(_)).then_some(parent);
                let erased = match ty.is("std::boxed::Box") || ty.is("std::borrow::Cow") {
                    true => Type::named("Box", []),
                    false => Type::of(&ty),
                };
                (Written { ty, erased }, via)
            }
            (None, _) => return self.free(&path, name, generics),
        };
        Item::Member {
            owner,
            via,
            name,
            generics,
        }
    }

    fn written_type(&self, tokens: proc_macro2::TokenStream) -> Ty {
        syn::parse2(tokens).map_or(Ty::unknown(), |ty| self.context.ty(&ty))
    }

    /// For a path that does not go through a type. As in Rust, what a glob of the body brings in
    /// hides the module's items, and those hide what the module's globs bring in.
    fn free(&self, path: &syn::Path, name: String, generics: Vec<Written>) -> Item {
        let (resolver, written) = (self.shared.resolver, segments(path));
        let resolve = |path: &[String]| {
            resolver
                .names
                .resolve(&self.entry.module, path, Namespace::Value)
        };
        for glob in self.own_globs().filter(|_| path.leading_colon.is_none()) {
            if let (Some(owner), [_]) = (self.enum_with(glob, &name), &written[..]) {
                return variant(owner, &name, generics);
            }
            if let Some(def) =
                resolve(&[glob, &written].concat()).filter(|def| def.kind == Defined::Value)
            {
                return self.value(&def, generics);
            }
        }
        let def = resolve(&written);
        if let Some(def) = def.as_ref().filter(|def| def.kind == Defined::Value) {
            return self.value(def, generics);
        }
        let canonical = def.map(|def| resolver.routes.canonical(&def));
        if !is_capitalized(&name) {
            return Item::Function(canonical.unwrap_or_else(|| written.join("::")), generics);
        }
        let ty = self.written_type(quote!(#path));
        let declared = ty.path().and_then(|path| self.shared.types.get(path));
        let is_struct = declared.is_some_and(|found| !found.is_enum);
        let is_shouted = name.len() > 1 && !name.contains(char::is_lowercase);
        match (ty, self.variant_in_scope(&name)) {
            (ty, _) if is_struct => member(ty.into(), "", generics),
            (Ty::Param(name), _) => Item::ConstParam(name.into()),
            (_, Some(owner)) => variant(owner, &name, generics),
            _ if is_shouted => Item::Constant(canonical.unwrap_or(name), Ty::unknown()),
            (ty, None) => member(ty.into(), "", generics),
        }
    }

    /// One of the crate's functions, constants or statics.
    fn value(&self, def: &Def, generics: Vec<Written>) -> Item {
        let resolver = self.shared.resolver;
        let path = resolver.routes.canonical(def);
        if let Some(entry) = resolver.names.definitions.get(def)
            && let syn::Item::Const(syn::ItemConst { ty, .. })
            | syn::Item::Static(syn::ItemStatic { ty, .. }) = &entry.item
        {
            return Item::Constant(path, resolver.context(entry).ty(ty));
        }
        Item::Function(path, generics)
    }

    /// The enum that the glob imports from, if it has this variant.
    fn enum_with(&self, glob: &[String], variant: &str) -> Option<&str> {
        let name = glob.last().filter(|last| is_capitalized(last))?;
        let owner = match name.as_str() {
            "Self" => last_segment(self.context.self_ty.as_ref()?.path()?),
            _ => name,
        };
        let mut types = self.shared.types.iter();
        let found = types.find(|(path, found)| {
            found.is_enum
                && last_segment(path) == owner
                && found.variants.iter().any(|known| known.name == variant)
        });
        found.map(|(path, _)| path.as_str())
    }

    /// The enum whose variant of this name the module's globs or the prelude bring in.
    fn variant_in_scope(&self, variant: &str) -> Option<&str> {
        let mut globs = self.module_imports().filter(|leaf| leaf.name.is_none());
        let own = globs.find_map(|glob| self.enum_with(&glob.path, variant));
        own.or(match variant {
            "Some" | "None" => Some(OPTION),
            "Ok" | "Err" => Some(RESULT),
            "Less" | "Equal" | "Greater" => Some("std::cmp::Ordering"),
            _ => None,
        })
    }

    fn module_imports(&self) -> impl Iterator<Item = &Imported> {
        self.shared
            .imports
            .get(&self.entry.module[..])
            .into_iter()
            .flatten()
    }

    /// The globs that the body imports, innermost first.
    fn own_globs(&self) -> impl Iterator<Item = &[String]> {
        self.names
            .iter()
            .rev()
            .filter_map(|(name, found)| match found {
                Name::Import(path) if name == "*" => Some(&path[..]),
                _ => None,
            })
    }

    /// The path in full, if it starts with a name that the body imports, or is an imported variant.
    fn in_full(&self, path: &syn::Path) -> Option<syn::Path> {
        let first = path.segments.first()?;
        let name = name_of(&first.ident);
        let start = match self.named(&name) {
            Some(Name::Import(start)) => start.clone(),
            _ if path.segments.len() == 1 && is_capitalized(&name) => {
                let leaf = self
                    .module_imports()
                    .find(|leaf| leaf.name.as_ref() == Some(&name))?;
                leaf.path
                    .iter()
                    .rev()
                    .nth(1)
                    .is_some_and(|parent| is_capitalized(parent))
                    .then(|| leaf.path.clone())?
            }
            _ => return None,
        };
        let mut full: syn::Path = syn::parse_str(&start.join("::")).ok()?;
        full.segments.last_mut()?.arguments = first.arguments.clone();
        full.segments.extend(path.segments.iter().skip(1).cloned());
        Some(full)
    }
}

/// A variant that is written without its enum, whose arguments its turbofish gives.
fn variant(owner: &str, name: &str, generics: Vec<Written>) -> Item {
    let ty = Ty::named(owner, generics.into_iter().map(|generic| generic.ty));
    member(ty.into(), name, Vec::new())
}
