//! `#[selftest::component]`.
//!
//! Our attributes on the items inside stay where they are, so that they check their own options
//! and their imports count as used. They find their function already wrapped.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit_mut::VisitMut;
use syn::{Attribute, ImplItem, Item, ItemImpl, ItemMod, Visibility, parse_quote};

use crate::fragments::KeepGrouping;
use crate::options::{Kind, Options};
use crate::wrap::{self, Owner};
use crate::{Expansion, Hooks, attributes};

pub fn expand(args: TokenStream, item: TokenStream, hooks: Hooks) -> Expansion {
    let options = Options::parse(Kind::Component, args)?;
    // rustc has parsed the item, so what syn cannot parse is valid and must be left to compile.
    let Ok(mut item) = syn::parse2::<Item>(item) else {
        return Ok(None);
    };
    match (&mut item, hooks) {
        (Item::Impl(_) | Item::Mod(_), Hooks::Off) => return Ok(None),
        (Item::Impl(block), _) => implementation(block, &options),
        (Item::Mod(inline), _) => module(inline, &options),
        _ => {
            return Err(crate::misuse(
                "`#[selftest::component]` goes on an `impl` block or an inline `mod`; \
                 for one function use `#[selftest::service]`",
            ));
        }
    }
    KeepGrouping.visit_item_mut(&mut item);
    Ok(Some(item.into_token_stream()))
}

fn module(module: &mut ItemMod, options: &Options) {
    let inherited = |attrs: &[Attribute]| {
        options.with(attributes::own_options(attrs, Kind::Component).unwrap_or_default())
    };
    for item in module.content.iter_mut().flat_map(|(_, items)| items) {
        match item {
            Item::Fn(function) => {
                if let Some(options) = of_member(&function.attrs, is_public(&function.vis), options)
                {
                    let (sig, block) = (&mut function.sig, &mut function.block);
                    wrap::function(&function.attrs, sig, block, None, &options);
                }
            }
            Item::Impl(block)
                if attributes::own_options(&block.attrs, Kind::External).is_none() =>
            {
                implementation(block, &inherited(&block.attrs))
            }
            Item::Mod(nested) if !attributes::has_argument(&nested.attrs, "cfg", "test") => {
                self::module(nested, &inherited(&nested.attrs));
            }
            _ => {}
        }
    }
}

fn implementation(block: &mut ItemImpl, options: &Options) {
    // Only after `async_trait` has run can one tell which parameters a future may capture.
    if let Some(at) = attributes::position_of(&block.attrs, "async_trait") {
        let (redact, reveal) = (&options.redact, &options.reveal);
        let again =
            parse_quote!(#[::selftest::component(#(redact(#redact),)* #(reveal(#reveal),)*)]);
        block.attrs.insert(at + 1, again);
        return;
    }
    let owner = Owner::of(block);
    // The recorder allocates.
    if matches!(
        owner.trait_name.as_deref(),
        Some("GlobalAlloc" | "Allocator")
    ) {
        return;
    }
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let public = owner.trait_name.is_some() || is_public(&method.vis);
        if let Some(options) = of_member(&method.attrs, public, options) {
            let (sig, block) = (&mut method.sig, &mut method.block);
            wrap::function(&method.attrs, sig, block, Some(&owner), &options);
        }
    }
}

/// The options to wrap a function with. `None` if it is no service.
fn of_member(attrs: &[Attribute], public: bool, options: &Options) -> Option<Options> {
    let own = attributes::own_options(attrs, Kind::External)
        .or_else(|| attributes::own_options(attrs, Kind::Service))
        .or_else(|| public.then(Options::default))?;
    Some(options.with(own))
}

fn is_public(visibility: &Visibility) -> bool {
    !matches!(visibility, Visibility::Inherited)
}
