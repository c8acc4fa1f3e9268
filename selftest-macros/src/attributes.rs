//! Reads the item under an attribute, and the other attributes that it carries.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{Attribute, ImplItemFn, Item, Meta, Result, Token, TraitItemFn};

use crate::options::{Kind, Options};

/// The function under `#[selftest::<attribute>]`: free, a method, or a trait's default method.
///
/// `None` stands for syntax that rustc accepted and syn does not, such as `async` as a name in
/// edition 2015. Such a function must still compile.
pub fn function(attribute: &str, item: TokenStream) -> Result<Option<ImplItemFn>> {
    if let Ok(function) = syn::parse2(item.clone()) {
        return Ok(Some(function));
    }
    if syn::parse2::<Item>(item.clone()).is_err() && syn::parse2::<TraitItemFn>(item).is_err() {
        return Ok(None);
    }
    Err(crate::misuse(format!(
        "`#[selftest::{attribute}]` goes on a function that has a body"
    )))
}

/// Every attribute, with those under a `cfg_attr` whatever its condition.
fn metas(attrs: &[Attribute]) -> Vec<Meta> {
    let flatten = |attr: &Attribute| {
        if !attr.path().is_ident("cfg_attr") {
            return vec![attr.meta.clone()];
        }
        let parts = attr.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
        parts.into_iter().flatten().skip(1).collect()
    };
    attrs.iter().flat_map(flatten).collect()
}

fn is_ours(meta: &Meta, name: &str) -> bool {
    let segments = &meta.path().segments;
    let words: Vec<String> = segments.iter().map(|s| s.ident.to_string()).collect();
    words == [name] || words == ["selftest", name]
}

pub fn ends_in(meta: &Meta, name: &str) -> bool {
    meta.path()
        .segments
        .last()
        .is_some_and(|last| last.ident == name)
}

/// Whether one of our attributes says that the item is no service.
pub fn opt_out(attrs: &[Attribute]) -> bool {
    let excludes = |meta: &Meta| {
        ["skip", "fixture", "case"]
            .iter()
            .any(|name| is_ours(meta, name))
    };
    metas(attrs).iter().any(excludes)
}

/// The options of the item's own attribute of this kind. That attribute reports their errors.
pub fn own_options(attrs: &[Attribute], kind: Kind) -> Option<Options> {
    let meta = metas(attrs)
        .into_iter()
        .find(|meta| is_ours(meta, kind.name()))?;
    Some(match meta {
        Meta::List(list) => Options::parse(kind, list.tokens).unwrap_or_default(),
        _ => Options::default(),
    })
}

/// Whether an attribute such as `#[unsafe(naked)]` has this word among its arguments.
pub fn has_argument(attrs: &[Attribute], attribute: &str, word: &str) -> bool {
    metas(attrs).iter().any(|meta| match meta {
        Meta::List(list) if ends_in(meta, attribute) => list
            .tokens
            .clone()
            .into_iter()
            .any(|token| token.to_string() == word),
        _ => false,
    })
}

/// Whether the item expects a lint about unused code, which generated code must not silence.
pub fn expects_unused(attrs: &[Attribute]) -> bool {
    ["unused", "unused_variables", "dead_code"]
        .iter()
        .any(|lint| has_argument(attrs, "expect", lint))
}

/// Whether another macro will see the function after ours, and may refer to its parameters.
pub fn has_foreign_macro(attrs: &[Attribute]) -> bool {
    const HARMLESS: &str = "allow cfg cold deny deprecated doc expect export_name external forbid inline \
                            must_use no_mangle service skip track_caller unsafe warn";
    let harmless = |meta: &Meta| HARMLESS.split(' ').any(|name| ends_in(meta, name));
    !metas(attrs).iter().all(harmless)
}

pub fn position_of(attrs: &[Attribute], name: &str) -> Option<usize> {
    attrs.iter().position(|attr| ends_in(&attr.meta, name))
}

/// The `#[cfg]` attributes, to repeat on code that mentions what they guard.
pub fn conditions(attrs: &[Attribute]) -> TokenStream {
    let conditions = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    conditions.map(ToTokens::to_token_stream).collect()
}
