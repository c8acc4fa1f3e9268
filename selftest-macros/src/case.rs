//! `#[selftest::case]` and `#[category]`.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Error, Expr, Ident, ImplItemFn, Meta, MetaNameValue, Result, ReturnType, Stmt,
    Token, parse_quote,
};

use crate::attributes::{self, ends_in};
use crate::fragments::KeepGrouping;
use crate::{Expansion, hygienic, optional};

#[derive(Default)]
struct Options {
    tokio: Option<Ident>,
    read_only: bool,
}

impl Options {
    fn parse(args: TokenStream) -> Result<Options> {
        let unknown = |tokens: &dyn ToTokens| {
            Error::new_spanned(
                tokens,
                "unknown option; `#[selftest::case]` takes `tokio` and `read_only`",
            )
        };
        let mut options = Options::default();
        for word in words(args.clone()).map_err(|_| unknown(&args))? {
            match word.to_string().as_str() {
                "tokio" => options.tokio = Some(word),
                "read_only" => options.read_only = true,
                _ => return Err(unknown(&word)),
            }
        }
        Ok(options)
    }
}

fn words(tokens: TokenStream) -> Result<Punctuated<Ident, Token![,]>> {
    Punctuated::parse_terminated.parse2(tokens)
}

pub fn expand(args: TokenStream, item: TokenStream) -> Expansion {
    let options = Options::parse(args)?;
    let test = hygienic!(#[::core::prelude::v1::test]);
    let Some(mut function) = attributes::function("case", item.clone())? else {
        return Ok(Some(hygienic!(#test #item)));
    };
    if !function.sig.inputs.is_empty() {
        return Err(Error::new_spanned(
            &function.sig.inputs,
            "a case takes no parameters",
        ));
    }
    if let (Some(tokio), None) = (&options.tokio, &function.sig.asyncness) {
        return Err(Error::new_spanned(tokio, "`tokio` is for an `async fn`"));
    }

    KeepGrouping.visit_impl_item_fn_mut(&mut function);
    let body = closure(&function, &options);
    let embedded = embedded(&function, &options, &body);
    let should_panic = text_of(&function.attrs, "should_panic");
    let run = hygienic! {
        ::selftest::__private::run_test(#should_panic, #body)
    };
    (function.sig.asyncness, function.sig.output) = (None, ReturnType::Default);
    function.block.stmts = vec![Stmt::Expr(Expr::Verbatim(run), None)];
    function.attrs.push(parse_quote!(#test));
    Ok(Some(hygienic!(#function #embedded)))
}

/// The body, as a closure that is not `async`.
fn closure(function: &ImplItemFn, options: &Options) -> TokenStream {
    let body = &function.block;
    // Naming the output lets `?` in the body infer its error type.
    let output = match &function.sig.output {
        ReturnType::Type(_, output) => output.to_token_stream(),
        ReturnType::Default => hygienic!(()),
    };
    let mut run = hygienic!('selftest_body: #body);
    if function.sig.asyncness.is_some() {
        let block_on = if options.tokio.is_some() {
            hygienic! {
                ::tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()
                    .expect("tokio could not start a runtime for this case")
                    .block_on
            }
        } else {
            hygienic!(::selftest::block_on)
        };
        run =
            hygienic!(#block_on(::selftest::__private::with_output::<#output, _>(async { #run })));
    }
    hygienic!(|| -> #output { #run })
}

/// The copy that a deployed binary runs. A test build has the test instead, so nothing runs twice.
fn embedded(function: &ImplItemFn, options: &Options, body: &TokenStream) -> TokenStream {
    let attrs = &function.attrs;
    let (name, read_only) = (function.sig.ident.to_string(), options.read_only);
    let (should_panic, ignore) = (text_of(attrs, "should_panic"), text_of(attrs, "ignore"));
    let mut mentions = Vec::new();
    called_names(function.block.to_token_stream(), &mut mentions);
    let names = format!("{name} {}", mentions.join(" "));
    let categories = attrs
        .iter()
        .filter(|attr| ends_in(&attr.meta, "category"))
        .filter_map(|attr| words(attr.meta.require_list().ok()?.tokens.clone()).ok())
        .flatten()
        .map(|category| category.unraw().to_string());
    let kept = attrs.iter().filter(|attr| {
        !["should_panic", "ignore"]
            .iter()
            .any(|name| ends_in(&attr.meta, name))
    });
    hygienic! {
        ::selftest::__private::embedded! {
            const _: () = {
                #(#kept)*
                fn selftest_case() -> ::selftest::arbiter::Ending {
                    ::selftest::__private::ending_of(#body)
                }
                ::selftest::__register!(
                    ::selftest::__private::EmbeddedCase,
                    enter_case,
                    #names,
                    &const { ::selftest::__private::Setting {
                        module: ::core::module_path!(),
                        categories: &[#(#categories),*],
                        should_panic: #should_panic,
                        ignore: #ignore,
                        read_only: #read_only,
                    } },
                    selftest_case
                );
            };
        }
    }
}

/// From these a deployed runner guesses, before a case runs, which services it will reach.
fn called_names(tokens: TokenStream, names: &mut Vec<String>) {
    let mut last = None;
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            let called = last
                .take()
                .filter(|_| group.delimiter() == Delimiter::Parenthesis);
            names.extend(called.filter(|name: &String| {
                !name.starts_with(char::is_uppercase) && !names.contains(name)
            }));
            called_names(group.stream(), names);
        }
        last = match token {
            TokenTree::Ident(name) => Some(name.unraw().to_string()),
            _ => None,
        };
    }
}

/// An `Option` of the text in `#[name = "…"]` or `#[name(expected = "…")]`, which `#[name]` has empty.
fn text_of(attrs: &[Attribute], name: &str) -> TokenStream {
    let attr = attrs.iter().find(|attr| attr.path().is_ident(name));
    let pair = attr.map(|attr| match &attr.meta {
        Meta::NameValue(pair) => Some(pair.clone()),
        _ => attr
            .parse_args_with(Punctuated::<MetaNameValue, Token![,]>::parse_terminated)
            .into_iter()
            .flatten()
            .next(),
    });
    optional(pair.map(|pair| pair.map_or(hygienic!(""), |pair| pair.value.into_token_stream())))
}

pub fn category(args: TokenStream, item: TokenStream) -> Expansion {
    if !words(args.clone()).is_ok_and(|names| !names.is_empty()) {
        return Err(crate::misuse(
            "a category is an identifier, as in `#[category(PotentialIntegrationFault)]`",
        ));
    }
    // A `case` below has yet to expand, and must find the category among its attributes.
    let function = attributes::function("category", item)?;
    Ok(function.and_then(|mut function| {
        let case = attributes::position_of(&function.attrs, "case")?;
        KeepGrouping.visit_impl_item_fn_mut(&mut function);
        let moved = hygienic!(#[::selftest::category(#args)]);
        function.attrs.insert(case + 1, parse_quote!(#moved));
        Some(function.into_token_stream())
    }))
}
