//! `selftest::testlets!`, which makes a case of each variant of some benches.

use std::path::PathBuf;
use std::{env, fs};

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Ident, LitStr, Result, Token};

use crate::hygienic;

const NO_HARNESS: &str = "testlets need a harness of their own: give this test `harness = false` under `[[test]]` in Cargo.toml";

/// `file` is the one that holds the macro.
pub fn expand(args: TokenStream, file: Option<PathBuf>) -> Result<TokenStream> {
    let functions = Punctuated::<Ident, Token![,]>::parse_terminated
        .parse2(args)
        .ok()
        .filter(|names| !names.is_empty());
    let functions = functions.ok_or_else(|| {
        crate::misuse("`testlets!` takes the names of functions that return a `Bench`")
    })?;
    let benches = functions.iter().map(|function| {
        let name = function.unraw().to_string();
        hygienic!((#name, #function))
    });
    // `tests/heater/main.rs` is known as `heater`.
    let named = file.map(
        |file| match file.file_stem().and_then(|stem| stem.to_str()) {
            Some("main" | "mod") => file.with_file_name(""),
            _ => file,
        },
    );
    let stem = named
        .as_ref()
        .and_then(|path| path.file_stem()?.to_str())
        .unwrap_or("testlets");
    let common = hygienic!(module: ::core::module_path!(), benches: &[#(#benches),*], stem: #stem);
    Ok(hygienic! {
        #[cfg(test)]
        fn main() {
            ::selftest::testlet::harness::main(&::selftest::testlet::harness::Testlets {
                #common,
                home: ::selftest::testlet::harness::Home::Package {
                    name: ::core::env!("CARGO_PKG_NAME"),
                    directory: ::core::env!("CARGO_MANIFEST_DIR"),
                    target_tmp: ::core::option_env!("CARGO_TARGET_TMPDIR"),
                },
            })
        }

        // Only the standard harness has this, and it would pass with none of the cases.
        #[::core::prelude::v1::test]
        fn testlets_are_run() {
            let _ = main;
            ::core::panic!(#NO_HARNESS);
        }

        ::selftest::__private::embedded! {
            ::selftest::__register!(
                &'static ::selftest::testlet::harness::Testlets,
                enter_testlets,
                &::selftest::testlet::harness::Testlets {
                    #common,
                    home: ::selftest::testlet::harness::Home::Deployed(::selftest::__private::references!(#stem)),
                }
            );
        }
    })
}

/// The name and the bytes of each reference of the source file with this stem.
pub fn references(stem: TokenStream) -> Result<TokenStream> {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let directory = package
        .join("selftest/references")
        .join(syn::parse2::<LitStr>(stem)?.value());
    let mut paths: Vec<PathBuf> = fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    let files = paths.iter().filter_map(|path| {
        let (name, path) = (path.file_name()?.to_str()?, path.to_str()?);
        name.ends_with(".csv")
            .then(|| hygienic!((#name, ::core::include_bytes!(#path))))
    });
    Ok(hygienic!(&[#(#files),*]))
}
