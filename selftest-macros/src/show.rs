//! Writes the code that observes a value.
//!
//! Only the place where a type is written can tell which traits it has, so the code to observe the
//! parts of a type is written here too, as closures. The type's syntax decides only how deep they
//! go: each one compiles for any type, so an alias or a user's own `Vec` cannot break the build.

use std::collections::BTreeMap;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::{
    GenericArgument, Generics, PathArguments, PathSegment, Token, Type, TypeParamBound, TypePath,
    WherePredicate,
};

use crate::hygienic;

/// The runtime's shapes have at most this many kinds of part.
const PARTS: usize = 4;
const MAX_DEPTH: usize = 6;

// Every closure costs compile time, so none is written where it is unlikely to see more.
const CONTAINERS: &str = "Arc BTreeMap BTreeSet Bound Box Cow Cursor HashMap HashSet IntoIter Iter \
    LinkedList Option Pin Poll Range RangeFrom RangeInclusive RangeTo RangeToInclusive Rc \
    Saturating Vec VecDeque Wrapping";
/// axum's wrappers, whose own `Debug` would need that of a whole application's state.
const EXTRACTORS: &str = "Extension Form Json Path Query State";
const PRIMITIVES: &str =
    "() bool char f32 f64 i8 i16 i32 i64 i128 isize str u8 u16 u32 u64 u128 usize";

/// What is known about the names in a signature, by their text.
#[derive(Clone, Default)]
pub struct Scope {
    /// `Self` and `Self::Item`.
    aliases: BTreeMap<String, Type>,
    /// Type parameters, and other types that have bounds.
    bounds: BTreeMap<String, Vec<TypeParamBound>>,
}

impl Scope {
    pub fn alias(&mut self, name: TokenStream, ty: &Type) {
        self.aliases.insert(name.to_string(), ty.clone());
    }

    pub fn declare(&mut self, generics: &Generics) {
        for param in generics.type_params() {
            self.bound(&param.ident, &param.bounds);
        }
        for predicate in generics
            .where_clause
            .iter()
            .flat_map(|clause| &clause.predicates)
        {
            if let WherePredicate::Type(predicate) = predicate {
                self.bound(&predicate.bounded_ty, &predicate.bounds);
            }
        }
    }

    pub fn has_bounds(&self, ty: &Type) -> bool {
        self.bounds.contains_key(&text(bare(ty)))
    }

    fn bound(&mut self, ty: &impl ToTokens, bounds: &Punctuated<TypeParamBound, Token![+]>) {
        self.bounds
            .entry(text(ty))
            .or_default()
            .extend(bounds.iter().cloned());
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
        let name = text(ty);
        if depth > MAX_DEPTH || is_among(PRIMITIVES, &name) {
            return unknown();
        }
        if let Some(aliased) = self.aliases.get(&name) {
            return self.closure(aliased, in_result, depth + 1);
        }
        let inner = |part: &Type| self.closure(part, in_result, depth + 1);
        let mut body = match ty {
            Type::Reference(_) | Type::Slice(_) | Type::Array(_) => by_name(),
            _ if in_result && may_be_opaque(ty) => by_name(),
            _ => by_traits(),
        };

        if let (Some(last), [extracted]) = (last_segment(ty), &parts(ty)[..])
            && is_among(EXTRACTORS, &last.ident.to_string())
        {
            let show = inner(extracted);
            body = first_of(
                hygienic!(selftest_extracted(selftest_observer, #show)),
                body,
            );
        }

        let mut parts: Vec<TokenStream> = parts(ty).into_iter().map(inner).collect();
        match last_segment(ty).map(|last| last.ident.to_string()) {
            // An alias may hide either side.
            Some(last) if last.ends_with("Result") => parts.resize(parts.len().max(2), leaf()),
            Some(last) if !is_among(CONTAINERS, &last) => parts.clear(),
            _ => {}
        }
        if (1..=PARTS).contains(&parts.len()) {
            parts.resize(PARTS, unknown());
            body = first_of(
                hygienic!(selftest_parts(selftest_observer, #(#parts),*)),
                body,
            );
        }

        if !in_result && let Some(bounds) = self.iterable_bounds(ty, &name) {
            let item = associated(&bounds, "Item")
                .as_ref()
                .map_or_else(leaf, inner);
            body = first_of(hygienic!(selftest_items(selftest_observer, #item)), body);
        }
        closure(body)
    }

    /// The type's bounds, if it may be iterable.
    fn iterable_bounds(&self, ty: &Type, name: &str) -> Option<Vec<TypeParamBound>> {
        let bounds = match (ty, self.bounds.get(name)) {
            (Type::ImplTrait(bounded), _) => bounded.bounds.iter().cloned().collect(),
            (_, Some(bounds)) => bounds.clone(),
            // A lone method cannot see the parameters of its block, but those have short names.
            _ => {
                let short = name.len() <= 2 && name.starts_with(char::is_uppercase);
                return (short || name == "Self").then(Vec::new);
            }
        };
        bounds
            .iter()
            .any(|bound| text(bound).contains("Iter"))
            .then_some(bounds)
    }
}

fn is_among(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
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

/// The type without its parentheses, visible or not.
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
