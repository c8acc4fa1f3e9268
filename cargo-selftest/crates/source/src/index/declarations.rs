//! The index's types, traits, impls, constants and modules.

use selftest_base::ty::{Bound, Ty};
use syn::Item;

use super::lower::{Context, Resolver, parameter};
use super::names::{Def, Kind, definition, narrowest};
use super::parse::{functions_of, generics_of, name_of};
use super::routes::exported;
use super::serde_names::Serde;
use super::tree::{OWN, Tree};
use super::{Constant, Field, Index, Style, TraitImpl, TypeDef, Variant};

pub fn collect(resolver: &Resolver, index: &mut Index) {
    let tree = resolver.names.tree;
    for entry in tree.built_entries() {
        let context = resolver.context(entry);
        if let Item::Impl(block) = &entry.item {
            collect_impl(block, &context, index);
        }
        let Some((def, _)) = definition(entry) else {
            continue;
        };
        let is_own = def.path[0] == OWN;
        let is_first = std::ptr::eq(resolver.names.definitions[&def], entry);
        if !is_first || !(is_own || resolver.routes.is_public(&def)) {
            continue;
        }
        let path = resolver.routes.canonical(&def);
        let reach = exported(resolver.reach(&def));
        if matches!(def.kind, Kind::Type | Kind::Trait) {
            index
                .canonical
                .entry(printed_path(tree, &def))
                .or_insert(path.clone());
        }
        match &entry.item {
            Item::Trait(_) => _ = index.traits.insert(path, reach),
            Item::Const(item) if is_own && item.ident != "_" => {
                index.constants.push(Constant {
                    path,
                    ty: context.ty(&item.ty),
                    reach,
                });
            }
            Item::Struct(_) | Item::Enum(_) | Item::Union(_) => {
                let params = generics_of(&entry.item)
                    .into_iter()
                    .flat_map(|generics| &generics.params);
                let definition = TypeDef {
                    reach,
                    generics: params.map(parameter).collect(),
                    is_enum: matches!(entry.item, Item::Enum(_)),
                    serde: Serde::of(&entry.attrs),
                    variants: variants(&context),
                    shared_mutable: false,
                };
                index.types.insert(path, definition);
                if let Some(self_ty) = &context.self_ty {
                    let impls = entry.attrs.derives().map(|(derived, _)| {
                        let trait_ref = derived_trait(&context, &derived);
                        let params = self_ty.type_args().into_iter().cloned();
                        TraitImpl {
                            self_ty: self_ty.clone(),
                            bounds: params.map(|param| (param, trait_ref.clone())).collect(),
                            trait_ref,
                            associated: Vec::new(),
                            derived: true,
                        }
                    });
                    index.impls.extend(impls);
                }
            }
            _ => {}
        }
    }
}

/// The path that `type_name` prints.
fn printed_path(tree: &Tree, def: &Def) -> String {
    let krate = &tree.root(&def.path).crate_name;
    format!("{krate}::{}", def.path[1..].join("::")).replace("r#", "")
}

/// A derive has a namespace of its own, so `#[macro_use]` can supply one that no `use` names.
fn derived_trait(context: &Context, path: &syn::Path) -> Bound {
    let mut bound = context.bound(path);
    if matches!(bound.name(), "Serialize" | "Deserialize") {
        bound.path = format!("serde::{}", bound.name());
    }
    bound
}

fn collect_impl(block: &syn::ItemImpl, context: &Context, index: &mut Index) {
    let (resolver, entry) = (context.resolver, context.entry);
    let Some(self_ty) = context.self_ty.clone() else {
        return;
    };
    if let Some(trait_ref) = context.trait_ref.clone() {
        // The expansion gives each function a block of its own, after one for the impl.
        let is_repeated = entry.expanded.is_some() && !functions_of(&entry.item).is_empty();
        if block.modifiers.polarity.is_none() && !is_repeated {
            let associated = block.items.iter().filter_map(|member| match member {
                syn::ImplItem::Type(given) => {
                    Some((given.ident.to_string(), context.ty(&given.ty)))
                }
                _ => None,
            });
            index.impls.push(TraitImpl {
                self_ty,
                trait_ref,
                bounds: context.predicates(&block.generics),
                associated: associated.collect(),
                derived: false,
            });
        }
    } else if let (Ty::Path { path, .. }, OWN) = (&self_ty, entry.module[0].as_str()) {
        let cfg = &resolver.names.tree.root(&entry.module).cfg;
        for member in &block.items {
            if let syn::ImplItem::Const(member) = member
                && cfg.keeps(&member.attrs)
            {
                let visible = resolver.names.visibility(&member.vis, entry);
                index.constants.push(Constant {
                    path: format!("{path}::{}", member.ident),
                    ty: context.ty(&member.ty),
                    reach: exported(narrowest(visible, context.block_reach())),
                });
            }
        }
    }
}

fn variants(context: &Context) -> Vec<Variant> {
    let (names, entry) = (&context.resolver.names, context.entry);
    let cfg = &names.tree.root(&entry.module).cfg;
    let field = |(position, field): (usize, &syn::Field), container: &Serde| {
        let name = field.ident.as_ref().map_or(position.to_string(), name_of);
        let attrs = cfg.expand(&field.attrs);
        let serde = Serde::of(&attrs);
        Field {
            serde_key: serde.plain_key(&name, container),
            name,
            serde,
            ty: context.ty(&field.ty),
            is_redacted: attrs.lists("observe", "redact"),
            is_pub: !matches!(field.vis, syn::Visibility::Inherited),
            reach: exported(match entry.item {
                Item::Enum(_) => names.widest(entry),
                _ => names.visibility(&field.vis, entry),
            }),
        }
    };
    let variant = |ident, attributes: &[syn::Attribute], fields: &syn::Fields| {
        let attrs = cfg.expand(attributes);
        let serde = Serde::of(&attrs);
        let kept = fields.iter().filter(|field| cfg.keeps(&field.attrs));
        Variant {
            name: name_of(ident),
            serde_key: serde.plain_key(&name_of(ident), &Serde::of(&entry.attrs)),
            style: match fields {
                syn::Fields::Named(_) => Style::Named,
                syn::Fields::Unnamed(_) => Style::Tuple,
                syn::Fields::Unit => Style::Unit,
            },
            fields: kept.enumerate().map(|each| field(each, &serde)).collect(),
            serde,
            non_exhaustive: attrs.has("non_exhaustive"),
        }
    };
    match &entry.item {
        Item::Struct(item) => vec![variant(&item.ident, &item.attrs, &item.fields)],
        Item::Enum(item) => (item.variants.iter().filter(|each| cfg.keeps(&each.attrs)))
            .map(|each| variant(&each.ident, &each.attrs, &each.fields))
            .collect(),
        _ => Vec::new(),
    }
}

/// The modules that are built, and those under `cfg(test)` that lead to a fixture.
pub fn collect_modules(tree: &Tree, index: &mut Index) {
    for (path, (module, presence)) in tree.modules.iter().filter(|(path, _)| path[0] == OWN) {
        let path = &path[1..];
        let mut functions = index.functions.iter();
        if presence.is_built() || functions.any(|function| function.module.starts_with(path)) {
            index.modules.insert(path.to_vec(), module.clone());
        }
    }
}
