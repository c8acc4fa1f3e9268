//! `selftest::private_cases!`, the test target of the generated cases that are compiled inside a crate.

// Its text is the expansion. It is a module here so that the compiler and the lints see it.
#[cfg(test)]
#[expect(dead_code)]
mod runner;

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Result, Token};

use crate::mount::{MOUNT_VAR, SUITE_DIR_VAR};

/// The file that calls the macro, from the package's directory.
pub const ROOT: &str = "tests/selftest_private.rs";

/// The lines in the macro's braces.
#[derive(Default)]
pub struct Listing {
    has_library: bool,
    /// Each with the features that it requires.
    binaries: Vec<(String, Vec<String>)>,
    pub mounts: Vec<Ident>,
    features: Vec<String>,
    is_apart: bool,
}

impl Parse for Listing {
    fn parse(input: ParseStream) -> Result<Listing> {
        let mut listing = Listing::default();
        let text = || input.parse::<LitStr>().map(|text| text.value());
        while !input.is_empty() {
            let word: Ident = input.parse()?;
            match word.to_string().as_str() {
                "lib" => listing.has_library = true,
                "bin" => {
                    let (name, mut required) = (text()?, Vec::new());
                    while input.parse::<Option<Token![+]>>()?.is_some() {
                        required.push(text()?);
                    }
                    listing.binaries.push((name, required));
                }
                "mount" => listing.mounts.push(input.parse()?),
                "feature" => listing.features.push(text()?),
                "own_target_dir" => listing.is_apart = true,
                _ => {
                    let help = "unknown line; `cargo selftest generate` writes this file";
                    return Err(Error::new(word.span(), help));
                }
            }
            input.parse::<Token![;]>()?;
        }
        Ok(listing)
    }
}

pub fn expand(lines: TokenStream) -> Result<TokenStream> {
    let Listing {
        has_library,
        binaries,
        mounts,
        features,
        is_apart,
    } = syn::parse2(lines)?;
    let runner: TokenStream = include_str!("private/runner.rs").parse()?;
    let binaries = binaries
        .iter()
        .map(|(name, required)| quote!((#name, &[#(#required),*])));
    let modules = mounts.iter().map(|name| format!("selftest_{name}"));
    Ok(quote! {
        mod runner { #runner }

        // A feature may have been removed since the file was written.
        #[allow(unexpected_cfgs)]
        fn main() -> ::std::process::ExitCode {
            // With either variable, the cases are in the unit tests of this very build.
            let is_mounted = option_env!(#MOUNT_VAR).or(option_env!(#SUITE_DIR_VAR)).is_some();
            runner::main(&runner::Package {
                name: env!("CARGO_PKG_NAME"),
                version: env!("CARGO_PKG_VERSION"),
                directory: env!("CARGO_MANIFEST_DIR"),
                cargo: option_env!("CARGO"),
                switch: #MOUNT_VAR,
                has_library: #has_library,
                binaries: &[#(#binaries),*],
                modules: if is_mounted { &[] } else { &[#(#modules),*] },
                features: &[#((#features, cfg!(feature = #features))),*],
                is_apart: #is_apart,
            })
        }

        // Only the standard harness compiles this, and it would never call `main`.
        #[test]
        fn has_its_own_harness() {
            compile_error!("this test needs `harness = false`; `cargo selftest generate` declares it");
        }
    })
}
