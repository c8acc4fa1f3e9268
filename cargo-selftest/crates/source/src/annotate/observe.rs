//! Which types at a crate's boundary the recorder could not show without `#[derive(Observe)]`.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::ty::{Ty, last_segment};
use syn::{Item, Visibility};

use crate::index::cfg::Presence;
use crate::index::lower::Resolver;
use crate::index::parse::{fields_of, generics_of, last_name};
use crate::index::tree::Entry;

#[derive(Default)]
pub struct Needs<'a> {
    pub derive: Vec<&'a Entry>,
    pub serde_json: bool,
}

pub fn needs<'a>(
    resolver: &'a Resolver<'a>,
    boundary: &[Ty],
    unsafe_to_format: &BTreeSet<String>,
) -> Needs<'a> {
    // A type has several definitions if each is under its own `cfg`.
    let mut definitions: BTreeMap<String, Vec<&Entry>> = BTreeMap::new();
    let mut impls: BTreeMap<(String, String), Vec<&Entry>> = BTreeMap::new();
    let tree = resolver.names.tree;
    for entry in tree.own_entries().filter(|entry| entry.presence.is_built()) {
        let context = resolver.context(entry);
        let Some(path) = context.self_ty.as_ref().and_then(Ty::path) else {
            continue;
        };
        match (&entry.item, &context.trait_ref) {
            (Item::Struct(_) | Item::Enum(_), _) => {
                definitions.entry(path.to_owned()).or_default().push(entry)
            }
            (Item::Impl(_), Some(bound)) => impls
                .entry((path.to_owned(), bound.name().to_owned()))
                .or_default()
                .push(entry),
            _ => {}
        }
    }

    let mut needs = Needs::default();
    let mut unvisited = boundary.to_vec();
    while let Some(ty) = unvisited.pop() {
        unvisited.extend(ty.parts().into_iter().cloned());
        let Some((path, entries)) = ty.path().and_then(|path| definitions.remove_entry(path))
        else {
            continue;
        };
        for entry in entries {
            let impls_of = |name: &str| {
                let found = impls.get(&(path.clone(), name.to_owned()));
                found.into_iter().flatten()
            };
            let derives = |name: &str| {
                let mut derives = entry.attrs.derives();
                derives.find_map(|(path, always)| (last_name(&path) == name).then_some(always))
            };
            let always = |name| {
                derives(name) == Some(true)
                    || impls_of(name).any(|block| is_built_with(block, entry))
            };
            let fields = fields_of(&entry.item);
            let is_private = |field: &&syn::Field| !matches!(field.vis, Visibility::Public(_));
            needs.serde_json |= always("Deserialize")
                && matches!(entry.item, Item::Struct(_))
                && fields.iter().any(is_private);

            let is_observed = derives("Observe").is_some() || impls_of("Observe").next().is_some();
            let is_generic = generics_of(&entry.item)
                .is_some_and(|generics| generics.type_params().next().is_some());
            let name = resolver
                .def(&path)
                .and_then(|def| def.path.last())
                .map_or(last_segment(&path), String::as_str);
            // A hand-written `Debug` may round `Size(1536)` to "1.5 KiB". One that hides text may hide a secret.
            let context = resolver.context(entry);
            let is_open_numbers = matches!(entry.item, Item::Struct(_))
                && !fields.is_empty()
                && fields
                    .iter()
                    .all(|field| !is_private(field) && context.ty(&field.ty).is_scalar());
            let is_shown = (always("Debug") || always("Serialize"))
                && !is_generic
                && !(derives("Debug").is_none() && is_open_numbers)
                && !unsafe_to_format.contains(name);
            if !is_observed && is_shown {
                continue;
            }
            if !is_observed {
                needs.derive.push(entry);
            }
            // Only `Observe` looks at the fields one by one.
            unvisited.extend(fields.iter().map(|field| context.ty(&field.ty)));
        }
    }
    needs
}

/// Whether the impl is compiled whenever the type is.
fn is_built_with(block: &Entry, definition: &Entry) -> bool {
    block.presence == Presence::Certain
        || (block.module == definition.module && !block.attrs.has("cfg"))
}
