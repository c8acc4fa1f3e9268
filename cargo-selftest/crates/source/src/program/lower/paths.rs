//! From a path in a body to what it names.

use std::rc::Rc;

use quote::quote;
use selftest_base::ty::{Ty, last_segment};

use super::{Lowering, Name};
use crate::index::names::{Kind as Defined, Namespace};
use crate::index::parse::{imports_of, name_of, segments};
use crate::program::ir::{Item, Kind};
use crate::program::term::Sort;
use crate::program::types::Type;

pub fn member_of(owner: &str, name: &str) -> Item {
    Item::Member {
        owner: Type::named(owner, []),
        via: None,
        name: name.to_owned(),
        generics: Vec::new(),
    }
}

pub fn is_capitalized(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

impl Lowering<'_> {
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
            Some(Name::Item(item)) => Kind::Item(Rc::clone(item)),
            _ => Kind::Item(Rc::new(self.item(qself, path))),
        }
    }

    pub fn generics(&self, list: Option<&syn::AngleBracketedGenericArguments>) -> Vec<Type> {
        let generic = |argument: &syn::GenericArgument| match argument {
            syn::GenericArgument::Lifetime(_) => None,
            syn::GenericArgument::Type(ty) => Some(self.ty(ty)),
            other => Some(Type::of(&Ty::Const(quote!(#other).to_string()))),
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
            (None, Some(parent)) if is_capitalized(&parent) || parent == "str" => {
                match self.written_type(quote!(#root #(#parents)::*)) {
                    Ty::Dyn(_) => (Type::Any, Some(parent)),
                    ty if ty.is("std::boxed::Box") || ty.is("std::borrow::Cow") => {
                        (Type::named("Box", []), None)
                    }
                    ty => (Type::of(&ty), None),
                }
            }
            (None, parent) => match parent.and_then(|parent| Sort::named(&parent)) {
                Some(sort) => (Type::Scalar(sort), None),
                None => return self.free(&path, name, generics),
            },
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

    fn free(&self, path: &syn::Path, name: String, generics: Vec<Type>) -> Item {
        let (names, module, written) = (&self.resolver.names, &self.entry.module, segments(path));
        let globbed = self.globs().into_iter().filter_map(|glob| {
            names.resolve(module, &[glob, written.clone()].concat(), Namespace::Value)
        });
        let def = globbed
            .into_iter()
            .find(|def| def.kind == Defined::Value && written.len() == 1);
        let def = names.resolve(module, &written, Namespace::Value).or(def);
        let is_value = def.as_ref().is_some_and(|def| def.kind == Defined::Value);
        let is_shouted = name.len() > 1 && !name.contains(char::is_lowercase);
        let canonical = def.map(|def| self.resolver.routes.canonical(&def));
        if is_value || !is_capitalized(&name) {
            return Item::Free(canonical.unwrap_or_else(|| written.join("::")), generics);
        }
        let owner = match (name.as_str(), self.written_type(quote!(#path))) {
            (_, ty) if self.index.type_def(&ty).is_some_and(|found| !found.is_enum) => {
                Type::of(&ty)
            }
            (_, Ty::Param(name)) => return Item::ConstParam(name.into()),
            (_, ty) => match self.enum_with(&name) {
                Some(owner) => {
                    return Item::Member {
                        owner: Type::named(&owner, generics),
                        via: None,
                        name,
                        generics: Vec::new(),
                    };
                }
                None if is_shouted => return Item::Free(canonical.unwrap_or(name), generics),
                None => Type::of(&ty),
            },
        };
        Item::Member {
            owner,
            via: None,
            name: String::new(),
            generics,
        }
    }

    /// The enum whose variant of this name is in scope.
    fn enum_with(&self, variant: &str) -> Option<String> {
        let globs = self.globs();
        let is_imported = |path: &str| {
            globs
                .iter()
                .any(|glob| glob.last().is_some_and(|last| last == last_segment(path)))
        };
        let mut enums = self
            .index
            .types
            .iter()
            .filter(|(path, found)| found.is_enum && is_imported(path));
        let own = enums.find(|(_, found)| found.variants.iter().any(|known| known.name == variant));
        Some(match (own, variant) {
            (Some((path, _)), _) => path.clone(),
            (_, "Some" | "None") => "Option".to_owned(),
            (_, "Ok" | "Err") => "Result".to_owned(),
            (_, "Less" | "Equal" | "Greater") => "Ordering".to_owned(),
            _ => return None,
        })
    }

    fn module_imports(&self) -> impl Iterator<Item = crate::index::parse::Imported> {
        let siblings = self
            .resolver
            .names
            .tree
            .entries
            .iter()
            .filter(|entry| entry.module == self.entry.module);
        siblings.flat_map(|entry| match &entry.item {
            syn::Item::Use(item) if entry.presence.is_built() => imports_of(item),
            _ => Vec::new(),
        })
    }

    fn globs(&self) -> Vec<Vec<String>> {
        let own = self.names.iter().filter_map(|(name, found)| match found {
            Name::Import(path) if name == "*" => Some(path.clone()),
            _ => None,
        });
        own.chain(
            self.module_imports()
                .filter(|leaf| leaf.name.is_none())
                .map(|leaf| leaf.path),
        )
        .collect()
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
                    .then_some(leaf.path)?
            }
            _ => return None,
        };
        let mut full: syn::Path = syn::parse_str(&start.join("::")).ok()?;
        full.segments.last_mut()?.arguments = first.arguments.clone();
        full.segments.extend(path.segments.iter().skip(1).cloned());
        Some(full)
    }
}
