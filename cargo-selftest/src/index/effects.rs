//! Which types can change behind `&self`, and which functions may do I/O. Both err towards yes.

use std::collections::{BTreeMap, BTreeSet};

use syn::{ForeignItem, Item};

use super::known::{is_cell, is_plain_data_crate, listed};
use super::lower::Resolver;
use super::mentions::{Mention, Usage};
use super::names::Namespace;
use super::tree::{Entry, OWN};
use super::{Function, Role, TypeDef};
use crate::ty::{Ty, last_segment, public_std_path};

const IO_MODULES: &str = "fs net os process";
/// What those modules hold that is only data.
const DATA_IN_IO_MODULES: &str = "AddrParseError ExitCode ExitStatus IpAddr Ipv4Addr Ipv6Addr SocketAddr SocketAddrV4 SocketAddrV6 raw";
/// Methods of `Path` and of addresses that ask the system.
const IO_METHODS: &str = "canonicalize exists is_dir is_file is_symlink metadata read_dir read_link symlink_metadata to_socket_addrs try_exists";
/// Crates, besides the plain-data ones, that stay inside the process but for their I/O modules.
const IN_PROCESS_CRATES: &str = "async_trait crossbeam crossbeam_channel crossbeam_queue crossbeam_utils dashmap futures futures_core futures_util itertools lazy_static log once_cell parking_lot selftest tokio tracing";

pub fn mark_shared_mutable(types: &mut BTreeMap<String, TypeDef>) {
    let changing = holders(types, |ty| match ty {
        Ty::Dyn(_) => true,
        // A pointer to bytes or to `T` is owned storage. One to a node of the crate's may be shared.
        Ty::Other(text) => {
            text.starts_with('*')
                && text.rsplit(' ').next().is_some_and(|pointee| {
                    pointee.len() > 1 && pointee.starts_with(char::is_uppercase)
                })
        }
        Ty::Path { path, .. } if !types.contains_key(path) => match path.split_once("::") {
            Some(("std", rest)) => {
                let name = last_segment(rest);
                is_cell(name) || names_io(path)
            }
            Some((krate, _)) => !is_plain_data_crate(krate),
            None => false,
        },
        _ => false,
    });
    for (path, definition) in types {
        definition.shared_mutable = changing.contains(path);
    }
}

/// The paths of the types that hold, at any depth, one for which `test` is true.
fn holders(types: &BTreeMap<String, TypeDef>, test: impl Fn(&Ty) -> bool) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    loop {
        let is_held = |ty: &Ty| test(ty) || ty.path().is_some_and(|path| found.contains(path));
        let holds = |definition: &TypeDef| {
            let mut fields = definition
                .variants
                .iter()
                .flat_map(|variant| &variant.fields);
            fields.any(|field| {
                field.ty.path() != Some("std::marker::PhantomData") && field.ty.any(&is_held)
            })
        };
        let more: Vec<String> = types
            .iter()
            .filter(|(path, definition)| !found.contains(*path) && holds(definition))
            .map(|(path, _)| path.clone())
            .collect();
        if more.is_empty() {
            return found;
        }
        found.extend(more);
    }
}

/// Whether a canonical path leads to files, sockets, processes or a crate that might use them.
pub fn names_io(path: &str) -> bool {
    let names: Vec<&str> = path.split("::").collect();
    match names.as_slice() {
        [] | [_] | [OWN, ..] => false,
        [krate, rest @ ..] if is_plain_data_crate(krate) || listed(IN_PROCESS_CRATES, krate) => {
            listed(IO_MODULES, rest[0]) && !rest.iter().any(|name| listed(DATA_IN_IO_MODULES, name))
        }
        _ => true,
    }
}

/// Sets `may_do_io`. `bodies` has each function's entry and what its body mentions.
pub fn mark_io(
    resolver: &Resolver,
    types: &BTreeMap<String, TypeDef>,
    functions: &mut [Function],
    bodies: &[(&Entry, Vec<Mention>)],
) {
    let is_io_type = |ty: &Ty| {
        ty.path()
            .is_some_and(|path| !types.contains_key(path) && names_io(path))
    };
    let io_holders = holders(types, is_io_type);
    let holds_io =
        |ty: &Ty| is_io_type(ty) || ty.path().is_some_and(|path| io_holders.contains(path));
    let externs = extern_functions(resolver);
    for (function, (entry, body)) in functions.iter_mut().zip(bodies) {
        function.may_do_io = function.params.iter().any(|param| param.ty.any(&holds_io))
            || body.iter().any(|mention| {
                externs.contains(mention.name()) || mentions_io(resolver, entry, mention)
            });
    }
    let mut unvisited: Vec<usize> = (0..functions.len())
        .filter(|position| {
            functions[*position].may_do_io && functions[*position].role != Role::External
        })
        .collect();
    while let Some(callee) = unvisited.pop() {
        for (caller, (_, body)) in bodies.iter().enumerate() {
            if !functions[caller].may_do_io
                && functions[caller].role != Role::External
                && body
                    .iter()
                    .any(|mention| may_call(mention, &functions[callee]))
            {
                functions[caller].may_do_io = true;
                unvisited.push(caller);
            }
        }
    }
}

fn extern_functions(resolver: &Resolver) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for entry in resolver.names.tree.own_entries() {
        if let Item::ForeignMod(block) = &entry.item {
            names.extend(block.items.iter().filter_map(|item| match item {
                ForeignItem::Fn(function) => Some(function.sig.ident.to_string()),
                _ => None,
            }));
        }
    }
    names
}

fn mentions_io(resolver: &Resolver, entry: &Entry, mention: &Mention) -> bool {
    match mention.usage {
        Usage::Method { arguments, .. } => {
            return arguments == 0 && listed(IO_METHODS, mention.name());
        }
        Usage::Macro if mention.name() == "asm" => return true,
        _ => {}
    }
    let resolve = |path, space| resolver.names.resolve(&entry.module, path, space);
    let def = resolve(&mention.path, Namespace::Value).or_else(|| {
        resolve(mention.path.split_last()?.1, Namespace::Type).filter(|_| mention.path.len() > 1)
    });
    match def {
        // In full, since the canonical form of `std::fs::File::open` would lose the type.
        Some(def) if public_std_path(&def.path.join("::")).is_some() => {
            names_io(&def.path.join("::"))
        }
        Some(def) => names_io(&resolver.routes.canonical(&def)),
        // A `use` inside the body is not in the module's scope.
        None => mention.path.len() > 1 && names_io(&format!("std::{}", mention.path.join("::"))),
    }
}

fn may_call(mention: &Mention, callee: &Function) -> bool {
    if mention.name().trim_start_matches("r#") != callee.name {
        return false;
    }
    match (mention.usage, mention.qualifier(), &callee.self_ty) {
        (Usage::Method { .. }, ..) => callee.has_receiver(),
        (Usage::Macro, ..) | (_, None, Some(_)) => false,
        (_, Some(qualifier), Some(_)) => !listed("Arc Box HashMap Rc String Vec", qualifier),
        (_, _, None) => true,
    }
}
