//! `selftest::mount!`.

use std::env;
use std::path::{self, PathBuf};

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{Error, Ident, Result};

pub const SUITE_DIR_VAR: &str = "SELFTEST_SUITE_DIR";

pub fn expand(name: TokenStream) -> Result<TokenStream> {
    let name = Ident::parse_any.parse2(name).map_err(|_| {
        Error::new(
            Span::call_site(),
            "`mount!` takes the name of a file in `selftest/`, as in `selftest::mount!(cart);`",
        )
    })?;
    let name = name.unraw();
    let module = format_ident!("selftest_{name}", span = Span::call_site());
    // A published crate may leave its suite out.
    let mounted = suite_file(&name).map(|file| quote!(#[path = #file] mod #module;));
    let tested = mounted
        .as_ref()
        .map(|mounted| quote!(#[cfg(test)] #mounted));
    // What `cargo selftest` puts in the place of the suite is for test builds alone.
    let embedded = mounted
        .filter(|_| env::var_os(SUITE_DIR_VAR).is_none())
        .map(|mounted| crate::hygienic!(::selftest::__private::embedded! { #mounted }));
    let dependency = crate::depend_on_variable(SUITE_DIR_VAR);
    Ok(quote!(#[cfg(test)] #dependency #tested #embedded))
}

/// Absolute, since a relative `#[path]` depends on the kind of module that it is in.
fn suite_file(name: &Ident) -> Option<String> {
    let dir = match env::var_os(SUITE_DIR_VAR) {
        Some(dir) => PathBuf::from(dir),
        None => PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?).join("selftest"),
    };
    let file = path::absolute(dir.join(format!("{name}.rs"))).ok()?;
    Some(file.to_str().filter(|_| file.is_file())?.to_owned())
}
