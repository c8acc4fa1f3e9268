//! `#[derive(selftest::Observe)]`.

use proc_macro2::{Span, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Field, Fields, Ident, Member, Result, Type};

use crate::show::{self, Scope};
use crate::{Hooks, attributes, hygienic};

#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Show,
    Redact,
    Skip,
}

pub fn expand(item: TokenStream, hooks: Hooks) -> Result<TokenStream> {
    // rustc has parsed the item, so what syn cannot parse is valid and must be left to compile.
    let Ok(input) = syn::parse2::<DeriveInput>(item) else {
        return Ok(TokenStream::new());
    };
    let mut derive = Derive {
        input: &input,
        scope: Scope::default(),
        packed: attributes::has_argument(&input.attrs, "repr", "packed"),
    };
    derive.scope.declare(&input.generics);
    let arms: Vec<TokenStream> = match &input.data {
        Data::Struct(data) => {
            vec![derive.arm(hygienic!(Self), &input.ident, &input.attrs, &data.fields)?]
        }
        Data::Enum(data) => {
            only_on_fields(&input.attrs)?;
            let arms = data.variants.iter().map(|variant| {
                let name = generated(&variant.ident);
                derive.arm(
                    hygienic!(Self::#name),
                    &name,
                    &variant.attrs,
                    &variant.fields,
                )
            });
            arms.collect::<Result<_>>()?
        }
        Data::Union(data) => {
            return Err(Error::new(
                data.union_token.span,
                "a union cannot be observed: nothing says which field is in use",
            ));
        }
    };
    if hooks == Hooks::Off {
        return Ok(TokenStream::new());
    }
    let name = generated(&input.ident);
    let (params, arguments, where_clause) = input.generics.split_for_impl();
    Ok(hygienic! {
        #[automatically_derived]
        impl #params ::selftest::__private::Observe for #name #arguments #where_clause {
            fn selftest_view(
                &self,
                selftest_observer: &mut ::selftest::__private::Observer,
            ) -> ::selftest::value::Value {
                match *self { #(#arms)* }
            }
        }
    })
}

/// The same name as part of the expansion, where using a deprecated item draws no warning.
fn generated(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(Span::call_site());
    name
}

struct Derive<'d> {
    input: &'d DeriveInput,
    scope: Scope,
    packed: bool,
}

impl Derive<'_> {
    fn arm(
        &self,
        path: TokenStream,
        name: &Ident,
        attrs: &[Attribute],
        fields: &Fields,
    ) -> Result<TokenStream> {
        only_on_fields(attrs)?;
        let (mut bindings, mut entries) = (Vec::new(), Vec::new());
        for (at, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let treatment = treatment(field)?;
            let (key, member) = match member {
                Member::Named(ident) => {
                    (ident.unraw().to_string(), Member::Named(generated(&ident)))
                }
                Member::Unnamed(_) => (at.to_string(), Member::from(at)),
            };
            // Reading a field that is expected to be dead would leave that expectation unmet.
            let dead = [&self.input.attrs[..], attrs, &field.attrs]
                .into_iter()
                .any(attributes::expects_unused);
            let unmovable = self.packed && at + 1 == fields.len() && self.may_be_unsized(&field.ty);
            let show = self.scope.show(&field.ty);
            let mut value = if treatment == Treatment::Skip {
                hygienic!(selftest_observer.skip())
            } else if dead || unmovable {
                hygienic!(::selftest::value::Value::Opaque)
            } else if self.packed {
                hygienic!(selftest_observer.unaligned(&raw const self.#member, #show))
            } else {
                let binding = format_ident!("selftest_field{at}", span = Span::mixed_site());
                bindings.push(hygienic!(#member: ref #binding,));
                hygienic!(selftest_observer.show(#binding, #show))
            };
            if treatment == Treatment::Redact {
                value = hygienic!({
                    let selftest_secret = #value;
                    selftest_observer.redact(selftest_secret)
                });
            }
            entries.push(hygienic!((#key, #value)));
        }
        let name = name.unraw().to_string();
        Ok(hygienic! {
            #path { #(#bindings)* .. } => ::selftest::value::Value::record(#name, [#(#entries),*]),
        })
    }

    fn may_be_unsized(&self, ty: &Type) -> bool {
        let generics = &self.input.generics;
        matches!(show::bare(ty), Type::Slice(_) | Type::TraitObject(_))
            || show::last_segment(ty).is_some_and(|last| last.ident == "str")
            || show::mentions(generics, "?")
            || show::mentions(&generics.where_clause, "?")
    }
}

fn ours(attrs: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("observe"))
}

fn only_on_fields(attrs: &[Attribute]) -> Result<()> {
    match ours(attrs).next() {
        Some(attr) => Err(Error::new_spanned(attr, "`#[observe(..)]` goes on a field")),
        None => Ok(()),
    }
}

fn treatment(field: &Field) -> Result<Treatment> {
    let mut treatment = Treatment::Show;
    for attr in ours(&field.attrs) {
        treatment = match (treatment, attr.parse_args::<Ident>()) {
            (Treatment::Show, Ok(word)) if word == "redact" => Treatment::Redact,
            (Treatment::Show, Ok(word)) if word == "skip" => Treatment::Skip,
            _ => {
                return Err(Error::new_spanned(
                    attr,
                    "a field takes one of `#[observe(redact)]` and `#[observe(skip)]`",
                ));
            }
        };
    }
    Ok(treatment)
}
