//! `selftest::mount!`.

use std::path::{self, PathBuf};
use std::{env, fs};

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Ident, Item, Result};

use crate::private::{Listing, ROOT};

pub const SUITE_DIR_VAR: &str = "SELFTEST_SUITE_DIR";
/// Brings the generated cases into the unit tests.
pub const MOUNT_VAR: &str = "SELFTEST_MOUNT";

pub fn expand(name: TokenStream) -> Result<TokenStream> {
    let name = Ident::parse_any.parse2(name).map_err(|_| {
        crate::misuse(
            "`mount!` takes the name of a file in `selftest/`, as in `selftest::mount!(cart);`",
        )
    })?;
    let name = name.unraw();
    let module = format_ident!("selftest_{name}", span = Span::call_site());
    let answers = suite_file(format!("answers/{name}"))
        .map(|file| crate::hygienic!(::selftest::__private::answers!(#file);));
    let scenarios =
        suite_file(&name).and_then(|file| Some((fs::read_to_string(&file).ok()?, file)));
    if let Some((text, file)) = scenarios.filter(|(text, _)| crate::scenarios::are_in(text)) {
        let items =
            crate::scenarios::embedded(&text).filter(|_| env::var_os(SUITE_DIR_VAR).is_none());
        let dependency = crate::depend_on_file(&file);
        let embedded = crate::hygienic!(
            ::selftest::__private::embedded! { #dependency mod #module { #items } }
        );
        return Ok(quote!(#embedded #answers));
    }
    // A published crate may leave its suite out.
    let mounted = suite_file(&name).map(|file| quote!(#[path = #file] mod #module;));
    let is_asked_for = [SUITE_DIR_VAR, MOUNT_VAR].map(env::var_os) != [None, None];
    // What the private target does not list stays a unit test, so that no case is ever lost.
    let target = private_target().filter(|_| !is_asked_for);
    let is_apart = (target.iter()).any(|(_, listing)| listing.mounts.contains(&name));
    let tested = mounted
        .as_ref()
        .filter(|_| !is_apart)
        .map(|mounted| quote!(#[cfg(test)] #mounted));
    // What `cargo selftest` puts in the place of the suite is for test builds alone.
    let embedded = mounted
        .filter(|_| env::var_os(SUITE_DIR_VAR).is_none())
        .map(|mounted| crate::hygienic!(::selftest::__private::embedded! { #mounted }));
    let dependencies = [SUITE_DIR_VAR, MOUNT_VAR]
        .map(crate::depend_on_variable)
        .into_iter()
        .chain(target.map(|(file, _)| crate::depend_on_file(&file)));
    Ok(quote!(#(#[cfg(test)] #dependencies)* #tested #embedded #answers))
}

/// Its file and what it lists. After a merge conflict, that is what either side lists.
fn private_target() -> Option<(String, Listing)> {
    let file = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?).join(ROOT);
    let text = fs::read_to_string(&file).ok()?;
    let is_marker = |line: &&str| line.starts_with(['<', '|', '=', '>']);
    let text = Vec::from_iter(text.lines().filter(|line| !is_marker(line))).join("\n");
    let listing = syn::parse_file(&text)
        .ok()?
        .items
        .iter()
        .find_map(|item| match item {
            Item::Macro(call) => call.mac.parse_body().ok(),
            _ => None,
        })?;
    Some((file.to_str()?.to_owned(), listing))
}

/// Absolute, since a relative `#[path]` depends on the kind of module that it is in.
fn suite_file(name: impl std::fmt::Display) -> Option<String> {
    let dir = match env::var_os(SUITE_DIR_VAR) {
        Some(dir) => PathBuf::from(dir),
        None => PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?).join("selftest"),
    };
    let file = path::absolute(dir.join(format!("{name}.rs"))).ok()?;
    Some(file.to_str().filter(|_| file.is_file())?.to_owned())
}
