//! From a path in a body to the [`Item`] that it names.

use quote::quote;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};

use super::Item;
use super::expressions::Lowering;
use crate::index::known::is_primitive;
use crate::index::names::{Kind, Namespace};
use crate::index::parse::{last_name, name_of, segments};

impl Lowering<'_> {
    pub fn item(&self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Item {
        let path = self.imported(path).unwrap_or_else(|| path.clone());
        let parts: Vec<&syn::PathSegment> = path.segments.iter().collect();
        let Some((last, parents)) = parts.split_last() else {
            return Item::Constant(Ty::unknown());
        };
        let name = name_of(&last.ident);
        let generics = match &last.arguments {
            syn::PathArguments::AngleBracketed(list) => self.turbofish(Some(list)),
            _ => Vec::new(),
        };
        let parent = parents.last().map(|parent| name_of(&parent.ident));
        let root = path.leading_colon;
        let (owner, trait_name) = match (qself, parent) {
            (Some(qself), parent) => (self.context.ty(&qself.ty), parent),
            (None, Some(parent)) if is_capitalized(&parent) || is_primitive(&parent) => {
                (self.type_from(quote!(#root #(#parents)::*)), None)
            }
            _ => return self.free_item(&path, generics),
        };
        if is_capitalized(&name) {
            return Item::Data(owner, name);
        }
        Item::Associated {
            owner,
            trait_name,
            name,
            generics,
        }
    }

    fn free_item(&self, path: &syn::Path, generics: Vec<Ty>) -> Item {
        let (names, module) = (&self.resolver.names, &self.entry.module);
        let written = segments(path);
        let name = last_name(path);
        let through_globs = self.globs.iter().map(|glob| [&glob[..], &written].concat());
        let def = through_globs
            .filter_map(|path| names.resolve(module, &path, Namespace::Value))
            .find(|def| def.kind == Kind::Value)
            .or_else(|| names.resolve(module, &written, Namespace::Value));
        if let Some(entry) = def.as_ref().and_then(|def| names.definitions.get(def))
            && let syn::Item::Const(syn::ItemConst { ty, .. })
            | syn::Item::Static(syn::ItemStatic { ty, .. }) = &entry.item
        {
            return Item::Constant(self.resolver.context(entry).ty(ty));
        }
        let owner = match name.as_str() {
            "Some" | "None" => Ty::plain(OPTION),
            "Ok" | "Err" => Ty::plain(RESULT),
            _ if !is_capitalized(&name) => {
                let canonical = def.map(|def| self.resolver.routes.canonical(&def));
                return Item::Function(canonical.unwrap_or_else(|| written.join("::")), generics);
            }
            _ => self.type_from(quote!(#path)),
        };
        Item::Data(owner, name)
    }

    fn type_from(&self, tokens: proc_macro2::TokenStream) -> Ty {
        syn::parse2(tokens).map_or(Ty::unknown(), |ty| self.context.ty(&ty))
    }

    /// The path in full, if it starts with a name that the body imports.
    fn imported(&self, path: &syn::Path) -> Option<syn::Path> {
        let first = path.segments.first()?;
        let start = self.imports.get(&first.ident.to_string())?;
        let mut full: syn::Path = syn::parse_str(&start.join("::")).ok()?;
        full.segments.last_mut()?.arguments = first.arguments.clone();
        full.segments.extend(path.segments.iter().skip(1).cloned());
        Some(full)
    }

    pub fn turbofish(&self, list: Option<&syn::AngleBracketedGenericArguments>) -> Vec<Ty> {
        let arguments = list.into_iter().flat_map(|list| &list.args);
        arguments
            .filter_map(|argument| match argument {
                syn::GenericArgument::Lifetime(_) => None,
                syn::GenericArgument::Type(ty) => Some(self.context.ty(ty)),
                _ => Some(Ty::unknown()),
            })
            .collect()
    }
}

fn is_capitalized(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}
