//! Writes the code that observes a value.
//!
//! Only the place where a type is written can tell which traits it has, so the code to observe the
//! parts of a type is written here too, as closures. The type's syntax decides only how deep they
//! go: each one compiles for any type, so an alias or a user's own `Vec` cannot break the build.

use std::collections::BTreeMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{
    GenericArgument, Generics, PathArguments, PathSegment, Type, TypeParamBound, TypePath,
    WherePredicate,
};

use crate::hygienic;

/// The runtime's shapes have at most this many kinds of part.
const PARTS: usize = 4;
const MAX_DEPTH: usize = 6;

/// What is known about the names in a signature, by their text.
#[derive(Clone, Default)]
pub struct Scope {
    /// `Self` and `Self::Item`.
    aliases: BTreeMap<String, Type>,
    /// Types that may be iterable, with their `Item` where a bound gives it.
    iterables: BTreeMap<String, Option<Type>>,
}

impl Scope {
    pub fn alias(&mut self, name: TokenStream, ty: &Type) {
        self.aliases.insert(name.to_string(), ty.clone());
    }

    pub fn declare(&mut self, generics: &Generics) {
        for param in generics.type_params() {
            self.iterables
                .insert(text(&param.ident), item_of(&param.bounds));
        }
        for predicate in generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates)
        {
            if let WherePredicate::Type(predicate) = predicate
                && let Some(item) = item_of(&predicate.bounds)
            {
                self.iterables
                    .insert(text(&predicate.bounded_ty), Some(item));
            }
        }
    }

    /// An expression of the type `fn(&mut Observer, &T) -> Value`.
    pub fn show(&self, ty: &Type) -> TokenStream {
        self.closure(ty, false, 0)
    }

    /// The same for a result, where asking about the traits of an `impl Trait` would constrain it.
    pub fn show_result(&self, ty: &Type) -> TokenStream {
        self.closure(ty, true, 0)
    }

    fn closure(&self, ty: &Type, in_result: bool, depth: usize) -> TokenStream {
        let ty = bare(ty);
        if depth > MAX_DEPTH {
            return unknown();
        }
        let name = text(ty);
        if let Some(aliased) = self.aliases.get(&name) {
            return self.closure(aliased, in_result, depth + 1);
        }
        let inner = |part: &Type| self.closure(part, in_result, depth + 1);
        let mut body = match ty {
            Type::Reference(_) | Type::Slice(_) | Type::Array(_) => by_name(),
            _ if in_result && may_be_opaque(ty) => by_name(),
            _ => by_traits(),
        };

        let mut parts: Vec<TokenStream> = parts(ty).into_iter().map(inner).collect();
        if last_segment(ty).is_some_and(|last| last.ident.to_string().ends_with("Result")) {
            // An alias may hide either side.
            parts.resize(parts.len().max(2), leaf());
        }
        if (1..=PARTS).contains(&parts.len()) {
            parts.resize(PARTS, unknown());
            body = first_of(
                hygienic!(selftest_parts(selftest_observer, #(#parts),*)),
                body,
            );
        }

        let item = match ty {
            _ if in_result => None,
            Type::ImplTrait(bounded) => Some(item_of(&bounded.bounds)),
            // A lone method cannot see its block's parameters, but those have short names.
            Type::Path(_)
                if name.len() <= 2 && name.starts_with(char::is_uppercase) || name == "Self" =>
            {
                Some(self.iterables.get(&name).cloned().flatten())
            }
            _ => self.iterables.get(&name).cloned(),
        };
        if let Some(item) = item {
            let item = item.as_ref().map_or_else(leaf, inner);
            body = first_of(hygienic!(selftest_items(selftest_observer, #item)), body);
        }
        closure(body)
    }
}

fn closure(body: TokenStream) -> TokenStream {
    hygienic! {
        |selftest_observer, selftest_value| {
            let selftest_probe = ::selftest::__private::Probe(selftest_value);
            #body
        }
    }
}

/// Observes a value whose type is not written anywhere.
pub fn leaf() -> TokenStream {
    closure(by_traits())
}

fn unknown() -> TokenStream {
    hygienic!(::selftest::__private::unknown)
}

fn by_name() -> TokenStream {
    hygienic!(::selftest::__private::unknown(
        selftest_observer,
        selftest_value
    ))
}

fn by_traits() -> TokenStream {
    hygienic! {
        selftest_observer.leaf(
            selftest_probe.selftest_subject(),
            selftest_probe.selftest_observe(),
            selftest_probe.selftest_debug(),
            selftest_probe.selftest_serialize(),
            selftest_probe.selftest_display(),
        )
    }
}

fn first_of(attempt: TokenStream, otherwise: TokenStream) -> TokenStream {
    hygienic! {
        match selftest_probe.#attempt {
            ::core::option::Option::Some(selftest_seen) => selftest_seen,
            ::core::option::Option::None => #otherwise,
        }
    }
}

fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}

/// Without parentheses, visible or not.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => bare(&group.elem),
        Type::Paren(paren) => bare(&paren.elem),
        _ => ty,
    }
}

pub fn last_segment(ty: &Type) -> Option<&PathSegment> {
    match bare(ty) {
        Type::Path(TypePath { path, .. }) => path.segments.last(),
        _ => None,
    }
}

fn arguments(segment: &PathSegment) -> impl Iterator<Item = &GenericArgument> {
    let arguments = match &segment.arguments {
        PathArguments::AngleBracketed(angled) => Some(&angled.args),
        _ => None,
    };
    arguments.into_iter().flatten()
}

/// The types that this one is built from.
pub fn parts(ty: &Type) -> Vec<&Type> {
    match bare(ty) {
        Type::Reference(reference) => vec![&reference.elem],
        Type::Slice(slice) => vec![&slice.elem],
        Type::Array(array) => vec![&array.elem],
        Type::Tuple(tuple) => tuple.elems.iter().collect(),
        _ => last_segment(ty)
            .into_iter()
            .flat_map(arguments)
            .filter_map(|argument| match argument {
                GenericArgument::Type(part) => Some(part),
                _ => None,
            })
            .collect(),
    }
}

/// The `X` of a bound such as `Iterator<Item = X>`.
pub fn associated<'b>(
    bounds: impl IntoIterator<Item = &'b TypeParamBound>,
    name: &str,
) -> Option<Type> {
    let traits = bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => bound.path.segments.last(),
        _ => None,
    });
    traits
        .flat_map(arguments)
        .find_map(|argument| match argument {
            GenericArgument::AssocType(binding) if binding.ident == name => {
                Some(binding.ty.clone())
            }
            _ => None,
        })
}

fn item_of<'b>(bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> Option<Type> {
    associated(bounds, "Item")
}

/// Whether the type mentions `impl Trait`, or a macro that could expand to it.
pub fn may_be_opaque(ty: &Type) -> bool {
    mentions(ty, "impl") || mentions(ty, "!")
}

/// Whether a word or a mark is among the tokens, or captured by a format string among them.
pub fn mentions(tokens: &impl ToTokens, word: &str) -> bool {
    tokens
        .to_token_stream()
        .into_iter()
        .any(|token| match token {
            TokenTree::Group(group) => mentions(&group.stream(), word),
            TokenTree::Literal(literal) => [format!("{{{word}"), format!("{word}$")]
                .iter()
                .any(|capture| literal.to_string().contains(capture)),
            other => other.to_string() == word,
        })
}
