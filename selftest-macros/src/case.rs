//! `#[selftest::case]` and `#[category]`.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{Error, Expr, Ident, ReturnType, Stmt, Token, parse_quote};

use crate::fragments::KeepGrouping;
use crate::{Expansion, attributes, hygienic};

pub fn expand(args: TokenStream, item: TokenStream) -> Expansion {
    let on_tokio = !args.is_empty();
    if on_tokio && args.to_string() != "tokio" {
        return Err(Error::new_spanned(
            args,
            "unknown option; `#[selftest::case]` takes `tokio`",
        ));
    }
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
    let is_async = function.sig.asyncness.take().is_some();
    if on_tokio && !is_async {
        return Err(Error::new_spanned(args, "`tokio` is for an `async fn`"));
    }

    KeepGrouping.visit_impl_item_fn_mut(&mut function);
    let body = &function.block;
    let mut run = hygienic!('selftest_body: #body);
    if is_async {
        let block_on = if on_tokio {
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
        // Naming the output lets `?` in the body infer its error type.
        let output = match &function.sig.output {
            ReturnType::Type(_, output) => output.to_token_stream(),
            ReturnType::Default => hygienic!(()),
        };
        run =
            hygienic!(#block_on(::selftest::__private::with_output::<#output, _>(async { #run })));
    }
    let statements = hygienic! {
        let _selftest_case = ::selftest::__private::Case::begin();
        #run
    };
    function.block.stmts = vec![Stmt::Expr(Expr::Verbatim(statements), None)];
    function.attrs.push(parse_quote!(#test));
    Ok(Some(function.into_token_stream()))
}

pub fn category(args: TokenStream, item: TokenStream) -> Expansion {
    let names = Punctuated::<Ident, Token![,]>::parse_terminated.parse2(args);
    if !names.is_ok_and(|names| !names.is_empty()) {
        return Err(Error::new(
            Span::call_site(),
            "a category is an identifier, as in `#[category(PotentialIntegrationFault)]`",
        ));
    }
    attributes::function("category", item)?;
    Ok(None)
}
