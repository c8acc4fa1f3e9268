//! Puts the hooks into one function.
//!
//! The body stays in place, in a labelled block, so that it keeps its drop order, its
//! `#[track_caller]` and the size of its future. Only where a macro may await does the body of an
//! `async fn` move into an inner future, which the calling context can follow as a whole.

mod awaits;

use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Expr, Ident, ImplItem, ItemImpl, ReturnType, Safety, Signature, Stmt, Type,
    parse_quote, token,
};

use crate::fragments::KeepGrouping;
use crate::hooks::{Service, infer_result};
use crate::options::Options;
use crate::params::{self, Rebind};
use crate::show::{self, Scope};
use crate::{attributes, exits, hygienic};

/// Names the `const fn`s that a recording build may turn into plain functions.
const UNCONST_VAR: &str = "SELFTEST_UNCONST";

/// What a component knows about the `impl` block around a function.
pub struct Owner {
    pub name: String,
    pub trait_name: Option<String>,
    scope: Scope,
}

impl Owner {
    pub fn of(block: &ItemImpl) -> Owner {
        let mut scope = Scope::default();
        scope.declare(&block.generics);
        scope.alias(quote!(Self), &block.self_ty);
        for item in &block.items {
            if let ImplItem::Type(associated) = item {
                let name = &associated.ident;
                scope.alias(quote!(Self::#name), &associated.ty);
            }
        }
        let implemented = block
            .trait_
            .as_ref()
            .and_then(|(path, _)| path.segments.last());
        Owner {
            name: type_name(&block.self_ty),
            trait_name: implemented.map(|last| last.ident.unraw().to_string()),
            scope,
        }
    }
}

fn type_name(ty: &Type) -> String {
    match (show::bare(ty), show::last_segment(ty)) {
        (Type::Reference(reference), _) => type_name(&reference.elem),
        (_, Some(last)) => last.ident.unraw().to_string(),
        (other, None) => other.to_token_stream().to_string(),
    }
}

/// Wraps the function, unless it cannot be wrapped safely or already is.
pub fn function(
    attrs: &[Attribute],
    sig: &mut Signature,
    block: &mut Block,
    owner: Option<&Owner>,
    options: &Options,
) {
    let output = match &sig.output {
        ReturnType::Type(_, output) => (**output).clone(),
        ReturnType::Default => parse_quote!(()),
    };
    if matches!(sig.safety, Safety::Unsafe(_))
        || matches!(show::bare(&output), Type::Never(_))
        || attributes::has_argument(attrs, "unsafe", "naked")
        || attributes::opt_out(attrs)
        || show::mentions(block, "selftest_slot")
    {
        return;
    }
    let mut dependency = None;
    if sig.constness.is_some() {
        let item = crate::depend_on_variable(UNCONST_VAR);
        if !may_lose_const(&sig.ident) {
            block.stmts.insert(0, parse_quote!(#item));
            return;
        }
        sig.constness = None;
        dependency = Some(item);
    }

    // The final pass over the item does not look into generated code.
    KeepGrouping.visit_block_mut(block);
    crate::spawns::carry_context(block);
    let boxed_output = boxed_output(sig, &output).filter(|_| boxed_body(block).is_some());
    let boxed = boxed_output.is_some();
    let output = boxed_output.unwrap_or(output);
    let Some(block) = (if boxed {
        boxed_body(block)
    } else {
        Some(block)
    }) else {
        return;
    };
    let is_async = boxed || sig.asyncness.is_some();
    let untouchable = returns_closure(&output, block) && !options.is_external;
    if is_async && untouchable {
        return;
    }
    let rebind = if boxed || untouchable || attributes::has_foreign_macro(attrs) {
        Rebind::Nothing
    } else if attributes::expects_unused(attrs) {
        Rebind::Everything
    } else {
        Rebind::FromFirstPattern
    };
    let mut params = params::prepare(sig, block, rebind);
    for param in params.iter_mut().filter(|_| boxed) {
        // Capturing a reference that the future did not use could cost it `Send`.
        let used = |name: &Ident| show::mentions(block, &name.to_string());
        param.binding = param.binding.take().filter(used);
    }
    let mut scope = owner.map(|owner| owner.scope.clone()).unwrap_or_default();
    scope.declare(&sig.generics);
    let service = Service {
        sig,
        output,
        params,
        scope,
        owner,
        options,
    };

    let rest = if untouchable {
        let statements = &block.stmts;
        hygienic! {
            ::selftest::__private::Call::exit(&mut selftest_call, &|selftest_exit| selftest_exit.opaque());
            #(#statements)*
        }
    } else {
        let run = if is_async && !awaits::follow(block) {
            service.run_async(block, boxed)
        } else if options.is_external && !is_async {
            service.run_enclosed(block)
        } else {
            exits::redirect(block);
            service.run(block)
        };
        let (run, exit) = (service.intercept(run, is_async), service.exit());
        hygienic!(#run #exit selftest_result)
    };
    let (infer, enter) = (infer_result(), service.enter());
    // Another attribute may move all of this into a closure or a future, where `return` says nothing of the type.
    let output = &service.output;
    let written = (attributes::has_foreign_macro(attrs) && !show::may_be_opaque(output))
        .then(|| hygienic!(::<#output>));
    let statements = hygienic! {
        #dependency
        let selftest_slot = ::selftest::__private::Slot #written::NEW;
        #infer
        #enter
        #rest
    };
    block.stmts = vec![Stmt::Expr(Expr::Verbatim(statements), None)];
    // Clippy prescribes the exact body of these two, unless a macro wrote it.
    if sig.ident == "partial_cmp" || sig.ident == "clone" {
        block.brace_token =
            token::Brace(Span::mixed_site().located_at(block.brace_token.span.join()));
    }
}

/// A closure takes its signature from an `impl Fn` only if it is returned directly.
fn returns_closure(output: &Type, body: &Block) -> bool {
    const MARKS: [&str; 7] = [
        "!",
        "Fn",
        "FnMut",
        "FnOnce",
        "AsyncFn",
        "AsyncFnMut",
        "AsyncFnOnce",
    ];
    show::may_be_opaque(output)
        && (MARKS.iter().any(|mark| show::mentions(output, mark))
            || matches!(body.stmts.last(), Some(Stmt::Expr(Expr::Closure(_), None))))
}

fn may_lose_const(function: &Ident) -> bool {
    let names = std::env::var(UNCONST_VAR).unwrap_or_default();
    names.split(',').any(|name| function.unraw() == name.trim())
}

/// The `T` in the `Pin<Box<dyn Future<Output = T>>>` that `#[async_trait]` writes.
fn boxed_output(sig: &Signature, output: &Type) -> Option<Type> {
    sig.generics
        .lifetimes()
        .find(|param| param.lifetime.ident == "async_trait")?;
    let boxed = *show::parts(output).first()?;
    match show::parts(boxed).first()? {
        Type::TraitObject(future) => show::associated(&future.bounds, "Output"),
        _ => None,
    }
}

/// The block in the `Box::pin(async move { .. })` that `#[async_trait]` writes.
fn boxed_body(block: &mut Block) -> Option<&mut Block> {
    let [Stmt::Expr(Expr::Call(call), None)] = &mut block.stmts[..] else {
        return None;
    };
    match call.args.first_mut()? {
        Expr::Async(inner) => Some(&mut inner.block),
        _ => None,
    }
}
