//! The attributes of `selftest`. Use them through that crate.
//!
//! Each goes parse, validate, expand. Those that instrument code come in two forms, and the runtime
//! re-exports one or the other, so that cargo's feature unification never reaches this crate.

mod attributes;
mod case;
mod component;
mod derive;
mod embed;
mod exits;
mod external;
mod fragments;
mod hooks;
mod mount;
mod options;
mod params;
mod private;
mod scenarios;
mod service;
mod show;
mod spawns;
mod testlets;
mod wrap;

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;

use crate::options::{Kind, Options};

/// What an attribute makes of its item; `None` leaves it as written.
type Expansion = syn::Result<Option<Tokens>>;

#[derive(Clone, Copy, PartialEq)]
enum Hooks {
    Off,
    On,
}

/// On an error the item stays, so that one mistake gives one error.
fn attribute(item: TokenStream, expand: impl FnOnce(Tokens) -> Expansion) -> TokenStream {
    match expand(item.clone().into()) {
        Ok(Some(expansion)) => expansion.into(),
        Ok(None) => item,
        Err(error) => [error.into_compile_error().into(), item]
            .into_iter()
            .collect(),
    }
}

/// Makes each public function of an `impl` block or an inline module a service.
#[proc_macro_attribute]
pub fn component(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| {
        component::expand(args.into(), item, Hooks::Off)
    })
}

/// Makes each public function of an `impl` block or an inline module a service, with hooks.
#[proc_macro_attribute]
pub fn hooked_component(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| component::expand(args.into(), item, Hooks::On))
}

/// Makes one function a service.
#[proc_macro_attribute]
pub fn service(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| service::expand(args.into(), item, Hooks::Off))
}

/// Makes one function a service, with hooks.
#[proc_macro_attribute]
pub fn hooked_service(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| service::expand(args.into(), item, Hooks::On))
}

/// Marks a function, or the public ones of an `impl` block, as calls that leave the process.
#[proc_macro_attribute]
pub fn external(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| external::expand(args.into(), item, Hooks::Off))
}

/// Marks a function, or the public ones of an `impl` block, as calls that leave the process, with hooks.
#[proc_macro_attribute]
pub fn hooked_external(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| external::expand(args.into(), item, Hooks::On))
}

/// Leaves one function of a component alone.
#[proc_macro_attribute]
pub fn skip(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| marker(Kind::Skip, args.into(), item))
}

/// Marks a function that builds a value which data cannot: a client, a pool, a provider's state.
#[proc_macro_attribute]
pub fn fixture(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| {
        marker(Kind::Fixture, args.into(), item.clone())?;
        // Only cases call it, and most builds have none.
        Ok(Some(quote::quote!(#[allow(dead_code)] #item)))
    })
}

/// An attribute that only others read.
fn marker(kind: Kind, args: Tokens, item: Tokens) -> Expansion {
    Options::parse(kind, args)?;
    attributes::function(kind.name(), item)?;
    Ok(None)
}

/// A test, plain or `async`, whose calls are not recorded. `#[selftest::case(tokio)]` runs it on
/// the crate's own tokio.
#[proc_macro_attribute]
pub fn case(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| case::expand(args.into(), item))
}

/// Puts a case in a category that runs can filter by: `#[category(PotentialIntegrationFault)]`.
#[proc_macro_attribute]
pub fn category(args: TokenStream, item: TokenStream) -> TokenStream {
    attribute(item, |item| case::category(args.into(), item))
}

/// An error in a call of a macro as a whole.
fn misuse(message: impl std::fmt::Display) -> syn::Error {
    syn::Error::new(proc_macro2::Span::call_site(), message)
}

fn or_error(expansion: syn::Result<Tokens>) -> TokenStream {
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Shows a type field by field. Fields take `#[observe(redact)]` and `#[observe(skip)]`.
#[proc_macro_derive(Observe, attributes(observe))]
pub fn observe(item: TokenStream) -> TokenStream {
    or_error(derive::expand(item.into(), Hooks::Off))
}

/// Shows a type field by field, with hooks. Fields take `#[observe(redact)]` and `#[observe(skip)]`.
#[proc_macro_derive(HookedObserve, attributes(observe))]
pub fn hooked_observe(item: TokenStream) -> TokenStream {
    or_error(derive::expand(item.into(), Hooks::On))
}

/// `selftest::mount!(cart);` makes `selftest/cart.rs` a test module of the module that it is in.
/// A generated file is mounted only in the build that `tests/selftest_private.rs` asks for.
#[proc_macro]
pub fn mount(name: TokenStream) -> TokenStream {
    or_error(mount::expand(name.into()))
}

/// The `main` of `tests/selftest_private.rs`, which `cargo selftest generate` writes.
#[doc(hidden)]
#[proc_macro]
pub fn private_cases(lines: TokenStream) -> TokenStream {
    or_error(private::expand(lines.into()))
}

/// `selftest::embed!();` in a library's root compiles its public suite inside it, under the `embed`
/// feature.
#[proc_macro]
pub fn embed(args: TokenStream) -> TokenStream {
    or_error(embed::expand(args.into()))
}

/// What `embed!` comes to when the feature is on.
#[doc(hidden)]
#[proc_macro]
pub fn public_suite(_: TokenStream) -> TokenStream {
    embed::public_suite(proc_macro::Span::call_site().local_file()).into()
}

/// `selftest::testlets!(one, other);` makes a case of each variant of the benches that these
/// functions return. It is the `main` of a test that has `harness = false`, and under the `embed`
/// feature it gives the cases to the deployed runner.
#[proc_macro]
pub fn testlets(args: TokenStream) -> TokenStream {
    or_error(testlets::expand(
        args.into(),
        proc_macro::Span::call_site().local_file(),
    ))
}

/// What `testlets!` takes along into a deployed binary.
#[doc(hidden)]
#[proc_macro]
pub fn references(stem: TokenStream) -> TokenStream {
    or_error(testlets::references(stem.into()))
}

/// An item that makes cargo rebuild the crate when a variable that a macro read has changed.
fn depend_on_variable(name: &str) -> Tokens {
    quote::quote! {
        const _: ::core::option::Option<&::core::primitive::str> = ::core::option_env!(#name);
    }
}

/// An item that makes cargo rebuild the crate when the file has changed.
fn depend_on_file(file: &str) -> Tokens {
    hygienic!(
        const _: &[::core::primitive::u8] = ::core::include_bytes!(#file);
    )
}

/// The expression of an `Option`, where `quote!` would write nothing for `None`.
fn optional(value: Option<impl quote::ToTokens>) -> Tokens {
    match value {
        Some(value) => hygienic!(::core::option::Option::Some(#value)),
        None => hygienic!(::core::option::Option::None),
    }
}

/// `quote!` for generated code: its locals and labels are out of the user's reach.
macro_rules! hygienic {
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
use hygienic;
