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
    let changes = |ty: &Ty| match ty {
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
    };
    let changing = holders(types, BTreeSet::new(), |definition, found| {
        let is_held = |ty: &Ty| changes(ty) || ty.path().is_some_and(|path| found.contains(path));
        let mut fields = definition.fields().map(|field| &field.ty);
        fields.any(|ty| !ty.is("std::marker::PhantomData") && ty.any(&is_held))
    });
    for (path, definition) in types {
        definition.shared_mutable = changing.contains(path);
    }
}

/// Adds to `found` the name of each type for which `holds` is true, given those found so far, until no more are.
pub(super) fn holders<T>(
    types: &BTreeMap<String, T>,
    mut found: BTreeSet<String>,
    holds: impl Fn(&T, &BTreeSet<String>) -> bool,
) -> BTreeSet<String> {
    loop {
        let before = found.len();
        for (name, definition) in types {
            if !found.contains(name) && holds(definition, &found) {
                found.insert(name.clone());
            }
        }
        if found.len() == before {
            return found;
        }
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
