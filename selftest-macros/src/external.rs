//! `#[selftest::external]`.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit_mut::VisitMut;
use syn::{Error, ImplItem, Item, ItemImpl, ReturnType, Signature, Visibility, parse_quote};

use crate::fragments::KeepGrouping;
use crate::options::{Kind, Options};
use crate::wrap::{self, Owner};
use crate::{Expansion, Hooks, attributes, service, show};

pub fn expand(args: TokenStream, item: TokenStream, hooks: Hooks) -> Expansion {
    let options = Options::parse(Kind::External, args.clone())?;
    match syn::parse2::<Item>(item.clone()) {
        Ok(Item::Impl(_)) if hooks == Hooks::Off => Ok(None),
        Ok(Item::Impl(mut block)) => {
            implementation(&mut block, &options, args);
            KeepGrouping.visit_item_impl_mut(&mut block);
            Ok(Some(block.into_token_stream()))
        }
        Ok(Item::Fn(_)) | Err(_) => {
            if let Some(function) = attributes::function("external", item.clone())? {
                check(&function.sig)?;
            }
            service::function(Kind::External, &options, item, hooks)
        }
        Ok(_) => Err(crate::misuse(
            "`#[selftest::external]` goes on a function or an `impl` block",
        )),
    }
}

/// A service that cannot be wrapped is only not recorded. An external one would reach the real world from a case.
fn check(sig: &Signature) -> syn::Result<()> {
    let never_returns = matches!(&sig.output, ReturnType::Type(_, ty) if matches!(show::bare(ty), syn::Type::Never(_)));
    if sig.constness.is_some() || matches!(sig.safety, syn::Safety::Unsafe(_)) || never_returns {
        let message = "a `const` or `unsafe` function, or one that never returns, cannot be `external`; mark a plain function that calls it";
        return Err(Error::new_spanned(&sig.ident, message));
    }
    Ok(())
}

fn implementation(block: &mut ItemImpl, options: &Options, args: TokenStream) {
    if let Some(at) = attributes::position_of(&block.attrs, "async_trait") {
        block
            .attrs
            .insert(at + 1, parse_quote!(#[::selftest::external(#args)]));
        return;
    }
    let owner = Owner::of(block);
    for item in &mut block.items {
        let ImplItem::Fn(method) = item else { continue };
        let own = attributes::own_options(&method.attrs, Kind::External);
        let is_public = owner.trait_name.is_some() || !matches!(method.vis, Visibility::Inherited);
        // What makes the client itself is no call to the outside, and no recording could stand in for it.
        let makes_client = ["Self", &owner.name]
            .iter()
            .any(|name| show::mentions(&method.sig.output, name));
        if own.is_some()
            || (is_public
                && !makes_client
                && attributes::own_options(&method.attrs, Kind::Service).is_none())
        {
            let options = options.with(own.unwrap_or_default());
            let (sig, block) = (&mut method.sig, &mut method.block);
            wrap::function(&method.attrs, sig, block, Some(&owner), &options);
        }
    }
}
