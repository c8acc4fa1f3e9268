//! `selftest::embed!`, which compiles a library's public suite inside it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, File, Ident, Item, ItemMod, LitStr, Result};

use crate::mount::SUITE_DIR_VAR;
use crate::{depend_on_file, hygienic};

/// Only the runtime knows whether the feature is on, so the work waits for a second macro.
pub fn expand(args: TokenStream) -> Result<TokenStream> {
    if !args.is_empty() {
        return Err(Error::new_spanned(args, "`embed!` takes no arguments"));
    }
    if env::var_os("CARGO_BIN_NAME").is_some() {
        return Err(crate::misuse(
            "`embed!` goes in the root of a library; a binary needs only `selftest::deploy_hook()`",
        ));
    }
    let suite = quote!(public_suite!(););
    Ok(hygienic!(
        ::selftest::__private::embedded! { ::selftest::__private::#suite }
    ))
}

/// `crate_root` is the file that holds the `embed!` line.
pub fn public_suite(crate_root: Option<PathBuf>) -> TokenStream {
    let dependency = crate::depend_on_variable(SUITE_DIR_VAR);
    // While `cargo selftest` works on the suite, the committed one may not compile.
    let is_replaced = env::var_os(SUITE_DIR_VAR).is_some();
    let suite = (!is_replaced)
        .then(|| modules(crate_root.as_deref()))
        .flatten();
    quote!(#dependency #suite)
}

fn parse(path: &Path) -> Option<File> {
    syn::parse_file(&fs::read_to_string(path).ok()?).ok()
}

/// `None` if there is no suite, as in a published crate that leaves it out.
fn modules(crate_root: Option<&Path>) -> Option<TokenStream> {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR")?);
    let suite_root = package.join("tests/selftest.rs");
    let name: Ident = syn::parse_str(&env::var("CARGO_CRATE_NAME").ok()?).ok()?;
    let root = crate_root.and_then(parse);
    let is_no_std = root.iter().flat_map(|root| &root.attrs).any(|attr| {
        !attr.path().is_ident("doc") && attr.to_token_stream().to_string().contains("no_std")
    });
    let is_name_taken = root
        .iter()
        .flat_map(|root| &root.items)
        .any(|item| match item {
            Item::Mod(module) => module.ident == name,
            Item::ExternCrate(import) => {
                import.rename.as_ref().is_some_and(|(_, new)| *new == name)
            }
            _ => false,
        });
    // A file's text can be given imports, which a mounted file cannot, but it loses its line numbers.
    let std = is_no_std.then(|| {
        hygienic!(
            extern crate std;
            use std::{format, prelude::v1::*, vec};
        )
    });
    let imports = (is_no_std || is_name_taken).then(|| hygienic!(#std use crate as #name;));
    let alias = imports
        .is_none()
        .then(|| hygienic!(extern crate self as #name;));
    let units = parse(&suite_root)?.items.into_iter().filter_map(|item| {
        let Item::Mod(module) = item else {
            return None;
        };
        let file = package.join(mounted_path(&module)?.strip_prefix("../")?);
        // A scenario starts the binary that cargo has built for the tests.
        let has_scenarios =
            fs::read_to_string(&file).is_ok_and(|text| crate::scenarios::are_in(&text));
        let file = file.to_str().filter(|_| !has_scenarios)?;
        Some(unit(&module.ident, file, imports.as_ref()))
    });
    let dependency = depend_on_file(suite_root.to_str()?);
    Some(hygienic!(#dependency #alias mod selftest_suite { #(#units)* }))
}

fn mounted_path(module: &ItemMod) -> Option<String> {
    let attr = module
        .attrs
        .iter()
        .find(|attr| attr.path().is_ident("path"))?;
    let value = &attr.meta.require_name_value().ok()?.value;
    Some(syn::parse2::<LitStr>(value.to_token_stream()).ok()?.value())
}

fn unit(module: &Ident, file: &str, imports: Option<&TokenStream>) -> TokenStream {
    // A file that does not parse is for the compiler to explain.
    match imports.and_then(|imports| Some((imports, parse(Path::new(file))?))) {
        Some((imports, text)) => {
            let dependency = depend_on_file(file);
            hygienic!(#dependency mod #module { #text #imports })
        }
        None => hygienic!(#[path = #file] mod #module;),
    }
}
