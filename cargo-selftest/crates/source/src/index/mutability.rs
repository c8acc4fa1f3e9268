//! Which types can change behind `&self`, and which paths may lead to I/O. Both err towards yes.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::ty::{Ty, last_segment};

use super::TypeDef;
use super::known::{is_cell, is_plain_data_crate, listed};
use super::tree::OWN;

const IO_MODULES: &str = "fs net os process";
/// What those modules hold that is only data.
const DATA_IN_IO_MODULES: &str = "AddrParseError ExitCode ExitStatus IpAddr Ipv4Addr Ipv6Addr SocketAddr SocketAddrV4 SocketAddrV6 raw";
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
            definition.fields().any(|field| {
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
        [owner, _] if super::known::is_primitive(owner) => false,
        [krate, rest @ ..] if is_plain_data_crate(krate) || listed(IN_PROCESS_CRATES, krate) => {
            listed(IO_MODULES, rest[0]) && !rest.iter().any(|name| listed(DATA_IN_IO_MODULES, name))
        }
        _ => true,
    }
}
