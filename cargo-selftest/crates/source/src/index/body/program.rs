//! What the crate's code holds besides the bodies of its functions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use syn::{ImplItem, Item, TraitItem};

use super::{Code, Lowering, Site};
use crate::axum::Route;
use crate::erased::Type;
use crate::index::names::definition;
use crate::index::parse::name_of;

#[derive(Debug, Default)]
pub struct Program {
    /// The functions, constants and statics that are declared inside a body.
    pub nested: BTreeMap<Site, Arc<Code>>,
    /// Constants and statics by canonical path. An associated one is under its type's or trait's name.
    pub constants: BTreeMap<String, Arc<Code>>,
    /// The discriminants that are written out, by type and variant.
    pub discriminants: BTreeMap<(String, String), Arc<Code>>,
    /// Each enum's `#[default]` variant.
    pub defaults: BTreeMap<String, String>,
    /// The names of the fields that something assigns to. Any other is a setting.
    pub changed_fields: BTreeSet<String>,
    pub routes: Vec<Route>,
    /// A router is nested in another, so a route may be only the end of its path.
    pub has_nested_routes: bool,
}

/// Where [`Program::constants`] has a type's constant.
pub fn constant_key(owner: &Type, name: &str) -> String {
    match owner {
        Type::Scalar(sort) => format!("{sort}::{name}"),
        _ => format!("{}::{name}", owner.name()),
    }
}

impl Lowering<'_, '_> {
    /// Adds those that the entry declares to the program.
    pub(super) fn constants(&mut self) {
        let resolver = self.shared.resolver;
        let path = definition(self.entry).map(|(def, _)| resolver.routes.canonical(&def));
        let (path, mut found) = (path.unwrap_or_default(), Vec::new());
        match &self.entry.item {
            Item::Const(item) => found.push((path, &*item.ty, &*item.expr)),
            Item::Static(item) if item.mutability == syn::StaticMutability::None => {
                found.push((path, &item.ty, &item.expr))
            }
            Item::Impl(block) => {
                let owner = self.ty(&block.self_ty).erased;
                found.extend(block.items.iter().filter_map(|member| match member {
                    ImplItem::Const(item) if self.cfg.keeps(&item.attrs) => Some((
                        constant_key(&owner, &name_of(&item.ident)),
                        &item.ty,
                        &item.expr,
                    )),
                    _ => None,
                }));
            }
            Item::Trait(block) => {
                found.extend(block.items.iter().filter_map(|member| match member {
                    TraitItem::Const(item) => Some((
                        format!("{path}::{}", item.ident),
                        &item.ty,
                        &item.default.as_ref()?.1,
                    )),
                    _ => None,
                }))
            }
            Item::Enum(item) => self.variants(&path, item),
            _ => {}
        }
        for (path, ty, value) in found {
            let code = self.constant(Some(ty), value);
            self.shared.program.constants.entry(path).or_insert(code);
        }
    }

    fn variants(&mut self, path: &str, item: &syn::ItemEnum) {
        for variant in &item.variants {
            let key = (path.to_owned(), name_of(&variant.ident));
            if self.cfg.expand(&variant.attrs).has("default") {
                self.shared.program.defaults.extend([key.clone()]);
            }
            if let Some((_, value)) = &variant.discriminant {
                let code = self.constant(None, value);
                self.shared.program.discriminants.insert(key, code);
            }
        }
    }
}
