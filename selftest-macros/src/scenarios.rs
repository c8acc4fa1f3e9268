//! A binary's generated scenarios, as cases that are embedded in it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Item, ItemFn, parse_quote};

/// What a scenario's code has if it needs more than the binary, and how that is said.
const OUTSIDE: [(&str, &str); 4] = [
    ("{{postgres", "it needs PostgreSQL"),
    (".allow(", "it needs a throwaway server"),
    (".migrations(", "it needs the package's migrations"),
    (".copy(", "it needs a file of the package"),
];

/// Whether the text of a suite's file has scenarios, which only a test of the package can run as they are.
pub fn are_in(text: &str) -> bool {
    text.contains("\nuse selftest_runner::")
}

fn code_of(function: &ItemFn) -> String {
    function
        .block
        .to_token_stream()
        .to_string()
        .replace(char::is_whitespace, "")
}

/// The items of the module. `None` if the text does not parse, which the suite's own build will explain.
pub fn embedded(text: &str) -> Option<TokenStream> {
    let mut file = syn::parse_file(text).ok()?;
    let functions = file.items.iter_mut().filter_map(|item| match item {
        Item::Fn(function) => Some(function),
        _ => None,
    });
    let is_case = |attr: &syn::Attribute| {
        attr.path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "case")
    };
    let (cases, helpers): (Vec<_>, Vec<_>) =
        functions.partition(|function| function.attrs.iter().any(is_case));
    let shared = String::from_iter(helpers.iter().map(|function| code_of(function)));
    for case in cases {
        let code = code_of(case) + &shared;
        let need = OUTSIDE.iter().find(|(sign, _)| code.contains(sign));
        case.attrs.retain(|attr| !is_case(attr));
        case.attrs.extend([
            parse_quote!(#[selftest::case]),
            parse_quote!(#[selftest::category(Scenario)]),
        ]);
        case.attrs
            .extend(need.map(|(_, reason)| parse_quote!(#[ignore = #reason])));
    }
    Some(quote!(#file use ::selftest::__private::scenario as selftest_runner;))
}
