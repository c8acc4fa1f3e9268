//! `#[selftest::service]`.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit_mut::VisitMut;

use crate::fragments::KeepGrouping;
use crate::options::{Kind, Options};
use crate::{Expansion, Hooks, attributes, wrap};

pub fn expand(args: TokenStream, item: TokenStream, hooks: Hooks) -> Expansion {
    function(
        Kind::Service,
        &Options::parse(Kind::Service, args)?,
        item,
        hooks,
    )
}

pub fn function(kind: Kind, options: &Options, item: TokenStream, hooks: Hooks) -> Expansion {
    let (Some(mut function), Hooks::On) = (attributes::function(kind.name(), item)?, hooks) else {
        return Ok(None);
    };
    let (sig, block) = (&mut function.sig, &mut function.block);
    wrap::function(&function.attrs, sig, block, None, options);
    KeepGrouping.visit_impl_item_fn_mut(&mut function);
    Ok(Some(function.into_token_stream()))
}
