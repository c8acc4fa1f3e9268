//! Gives every parameter a name that the hook can observe it by, without changing what the body
//! sees or the order in which things are dropped.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{
    Block, FnArg, Lifetime, Pat, PatType, Receiver, ReceiverKind, Signature, Type, parse_quote,
};

use crate::{attributes, hygienic, show};

pub struct Param {
    /// `argN` for a pattern.
    pub name: String,
    /// `None` if it cannot be observed.
    pub binding: Option<Ident>,
    pub ty: Type,
    /// Its `#[cfg]` attributes.
    pub conditions: TokenStream,
    /// Binds the user's pattern, if the signature no longer does.
    pub rebind: Option<TokenStream>,
    /// Whether what it points to can be observed again when the call ends.
    pub after: Option<Borrow>,
}

impl Param {
    /// The local that keeps the address of its target, if that is to be observed again.
    pub fn pointer(&self) -> Option<Ident> {
        self.after.and(self.binding.as_ref())?;
        Some(Ident::new(
            &format!("selftest_after_{}", self.name),
            Span::mixed_site(),
        ))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Borrow {
    Shared,
    Unique,
}

/// How much of the signature may be changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Rebind {
    Nothing,
    /// Locals drop before parameters, so all that follow the first pattern are bound anew.
    FromFirstPattern,
    Everything,
}

pub fn prepare(sig: &mut Signature, body: &Block, mut rebind: Rebind) -> Vec<Param> {
    let original = sig.clone();
    let mut params = Vec::new();
    for (position, input) in sig.inputs.iter_mut().enumerate() {
        let mut param = match input {
            FnArg::Receiver(receiver) => from_receiver(receiver),
            FnArg::Typed(typed) => {
                let unused = is_unused(&typed.pat, body);
                // The hook must not be the use of a name that is expected to have none.
                let is_plain =
                    plain_name(&typed.pat).is_some() && !attributes::expects_unused(&typed.attrs);
                if rebind == Rebind::FromFirstPattern && !unused && !is_plain {
                    rebind = Rebind::Everything;
                }
                from_typed(typed, position, rebind, unused)
            }
        };
        param.after = borrow(&param.ty, &original)
            .filter(|borrow| *borrow == Borrow::Unique || param.name == "self");
        params.push(param);
    }
    params
}

fn from_receiver(receiver: &Receiver) -> Param {
    Param {
        name: "self".to_owned(),
        binding: Some(Ident::new("self", receiver.self_token.span)),
        ty: match &receiver.kind {
            ReceiverKind::Reference(_, lifetime, unique) => parse_quote!(&#lifetime #unique Self),
            ReceiverKind::Typed(_, ty) => (**ty).clone(),
            _ => parse_quote!(Self),
        },
        conditions: attributes::conditions(&receiver.attrs),
        rebind: None,
        after: None,
    }
}

fn from_typed(typed: &mut PatType, position: usize, rebind: Rebind, unused: bool) -> Param {
    let plain = plain_name(&typed.pat).cloned();
    let conditions = attributes::conditions(&typed.attrs);
    let mut param = Param {
        name: plain
            .as_ref()
            .map_or(format!("arg{position}"), |name| name.unraw().to_string()),
        binding: plain.clone(),
        ty: (*typed.ty).clone(),
        conditions: conditions.clone(),
        rebind: None,
        after: None,
    };
    if rebind == Rebind::Nothing || rebind == Rebind::FromFirstPattern && !unused {
        return param;
    }
    // The same spelling keeps the name in documentation and in editors.
    let mut fresh = plain.clone().unwrap_or(Ident::new(
        &format!("selftest_arg{position}"),
        Span::mixed_site(),
    ));
    fresh.set_span(Span::mixed_site());
    let pattern = std::mem::replace(&mut *typed.pat, parse_quote!(#fresh));
    let attrs = typed.attrs.clone();
    typed.attrs.retain(|attr| attr.path().is_ident("cfg"));
    if rebind == Rebind::Everything {
        // What a pattern leaves unbound lives as long as the parameter would have.
        let whole =
            (plain.is_none() || unused).then(|| hygienic!(#conditions let mut #fresh = #fresh;));
        let bound = (!unused).then(|| hygienic!(#(#attrs)* let #pattern = #fresh;));
        param.rebind = Some(hygienic!(#whole #bound));
    }
    param.binding = Some(fresh);
    param
}

/// `_`, or a `_name` that would draw a lint if the hook used it. A new name is all that these need.
fn is_unused(pattern: &Pat, body: &Block) -> bool {
    let idle = |name: String| name.starts_with('_') && !show::mentions(body, &name);
    matches!(pattern, Pat::Wild(_))
        || plain_name(pattern).is_some_and(|name| idle(name.to_string()))
}

/// The name of a parameter that is bound whole and by value. A capital marks a unit struct.
fn plain_name(pattern: &Pat) -> Option<&Ident> {
    match pattern {
        Pat::Ident(binding) if binding.by_ref.is_none() && binding.subpat.is_none() => {
            Some(&binding.ident).filter(|name| !name.to_string().starts_with(char::is_uppercase))
        }
        _ => None,
    }
}

fn borrow(ty: &Type, sig: &Signature) -> Option<Borrow> {
    match show::bare(ty) {
        Type::Reference(reference) if reference.mutability.is_none() => Some(Borrow::Shared),
        Type::Reference(reference) => {
            let kept = reference
                .lifetime
                .as_ref()
                .is_some_and(|named| may_be_kept(named, sig));
            (!kept).then_some(Borrow::Unique)
        }
        // Only on a receiver is `Pin` sure to be the standard one.
        _ if show::last_segment(ty)?.ident == "Pin" && show::mentions(ty, "Self") => {
            borrow(show::parts(ty).first()?, sig)
        }
        _ => None,
    }
}

/// A `&'a mut` that the call can store or hand to a thread may be in use when the call ends.
fn may_be_kept(lifetime: &Lifetime, sig: &Signature) -> bool {
    let name = lifetime.ident.to_string();
    let own = sig
        .generics
        .lifetimes()
        .any(|param| param.lifetime == *lifetime);
    let users = sig.inputs.iter().filter(|input| {
        input
            .to_token_stream()
            .to_string()
            .contains(&lifetime.to_string())
    });
    name != "_" && (!own || users.count() > 1)
}
