//! Puts the hooks into one function.
//!
//! The body of a plain function stays in place, in a labelled block, so that it keeps its drop
//! order and its `#[track_caller]`. The body of an `async fn` moves into an inner future, which
//! lets the calling context follow it across every await, also those inside macros.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{
    Attribute, Block, Expr, GenericParam, Ident, ImplItem, ItemImpl, ReturnType, Safety, Signature,
    Stmt, Type, parse_quote,
};

use crate::fragments::KeepGrouping;
use crate::options::Options;
use crate::params::{self, Borrow, Param, Rebind};
use crate::show::{self, Scope};
use crate::{attributes, exits, hygienic};

/// Names the `const fn`s that a recording build may turn into plain functions.
const UNCONST_VAR: &str = "SELFTEST_UNCONST";

pub struct Target<'f> {
    pub attrs: &'f [Attribute],
    pub sig: &'f mut Signature,
    pub block: &'f mut Block,
}

/// What a component knows about the `impl` block around a function.
pub struct Owner {
    name: String,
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
    Target { attrs, sig, block }: Target<'_>,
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
    let untouchable = returns_closure(&output, block);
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
        hygienic! {
            ::selftest::__private::Call::exit(&mut selftest_call, &|selftest_exit| selftest_exit.opaque());
            'selftest_body: #block
        }
    } else {
        let run = if is_async {
            service.run_async(block, boxed)
        } else {
            exits::redirect(block);
            service.run(block)
        };
        let (pointers, exit) = (service.pointers(), service.exit());
        hygienic!(#pointers #run #exit selftest_result)
    };
    let (infer, enter) = (infer_result(), service.enter());
    let statements = hygienic! {
        #dependency
        let selftest_slot = ::selftest::__private::Slot::NEW;
        #infer
        #enter
        #rest
    };
    block.stmts = vec![Stmt::Expr(Expr::Verbatim(statements), None)];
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

/// A `return` that is never taken gives the slot the result's type, even one that has no name.
fn infer_result() -> TokenStream {
    never(hygienic!(return))
}

fn never(exit: TokenStream) -> TokenStream {
    hygienic! {
        if let ::core::option::Option::Some(selftest_never) = selftest_slot.never() {
            #exit selftest_never;
        }
    }
}

/// The body as an expression of the result's type. The `break` keeps what follows reachable, and
/// the inner label keeps `unused_braces` off the user's own braces.
fn labelled(body: &Block) -> TokenStream {
    let label = exits::label();
    let reachable = never(hygienic!(break #label));
    hygienic!(selftest_slot.pass(#label: { #reachable 'selftest_body: #body }))
}

struct Service<'s> {
    sig: &'s Signature,
    output: Type,
    params: Vec<Param>,
    scope: Scope,
    owner: Option<&'s Owner>,
    options: &'s Options,
}

impl Service<'_> {
    fn site(&self) -> TokenStream {
        let optional = |text: Option<&String>| match text {
            Some(text) => hygienic!(::core::option::Option::Some(#text)),
            None => hygienic!(::core::option::Option::None),
        };
        let owner = optional(self.owner.map(|owner| &owner.name));
        let trait_name = optional(self.owner.and_then(|owner| owner.trait_name.as_ref()));
        let function = self.sig.ident.unraw().to_string();
        let line = self.sig.ident.span().unwrap().line() as u32;
        let [redact, reveal] = [&self.options.redact, &self.options.reveal]
            .map(|names| names.iter().map(|name| name.unraw().to_string()));
        hygienic! {{
            static SELFTEST_SITE: ::selftest::__private::Site = ::selftest::__private::Site {
                package: ::core::option_env!("CARGO_PKG_NAME"),
                module: ::core::module_path!(),
                file: ::core::file!(),
                line: #line,
                owner: #owner,
                trait_name: #trait_name,
                function: #function,
                redact: &[#(#redact),*],
                reveal: &[#(#reveal),*],
                usage: ::selftest::__private::Usage::new(),
            };
            &SELFTEST_SITE
        }}
    }

    /// Statements that tell the entry hook the types of this instantiation.
    fn types(&self) -> TokenStream {
        let mut types = TokenStream::new();
        if self.owner.is_some() || self.sig.receiver().is_some() || show::mentions(self.sig, "Self")
        {
            types.extend(hygienic!(selftest_entry.self_type::<Self>();));
        }
        for param in &self.sig.generics.params {
            let (attrs, name, statement) = match param {
                GenericParam::Lifetime(_) => continue,
                GenericParam::Type(param) => {
                    let ident = &param.ident;
                    (&param.attrs, ident, hygienic!(type_param::<#ident>))
                }
                GenericParam::Const(param) => (&param.attrs, &param.ident, hygienic!(const_param)),
            };
            let value = matches!(param, GenericParam::Const(_)).then(|| hygienic!(&#name));
            let (conditions, name) = (attributes::conditions(attrs), name.unraw().to_string());
            types.extend(hygienic!(#conditions selftest_entry.#statement(#name, #value);));
        }
        let named = !show::may_be_opaque(&self.output);
        types.extend(hygienic!(selftest_entry.result(selftest_slot, #named);));
        types
    }

    fn enter(&self) -> TokenStream {
        let (site, types) = (self.site(), self.types());
        let args = self.params.iter().map(|param| {
            let Param {
                name, conditions, ..
            } = param;
            let Some(binding) = &param.binding else {
                return hygienic!(#conditions selftest_entry.hidden(#name););
            };
            let show = self.scope.show(&param.ty);
            hygienic!(#conditions selftest_entry.arg(#name, &#binding, #show);)
        });
        hygienic! {
            let mut selftest_call = ::selftest::__private::Call::enter(#site, |selftest_entry| {
                #types
                #(#args)*
            });
        }
    }

    fn pointers(&self) -> TokenStream {
        let pointers = self.kept().map(|(param, pointer)| {
            let Param {
                binding,
                conditions,
                ..
            } = param;
            hygienic!(#conditions let #pointer = ::selftest::__private::Pointer::to(&*#binding);)
        });
        pointers.collect()
    }

    /// The parameters to observe again at the exit, each with the name of its pointer.
    fn kept(&self) -> impl Iterator<Item = (&Param, Ident)> {
        let params = self.params.iter().enumerate();
        params
            .filter(|(_, param)| param.after.is_some() && param.binding.is_some())
            .map(|(at, param)| {
                (
                    param,
                    format_ident!("selftest_after{at}", span = Span::mixed_site()),
                )
            })
    }

    fn rebinds(&self) -> TokenStream {
        self.params
            .iter()
            .filter_map(|param| param.rebind.clone())
            .collect()
    }

    fn run(&self, body: &Block) -> TokenStream {
        let (rebinds, body) = (self.rebinds(), labelled(body));
        hygienic!(#rebinds let selftest_result = #body;)
    }

    fn run_async(&self, body: &Block, moves_its_params: bool) -> TokenStream {
        // A future drops what it captured in the order of first mention; parameters go last first.
        let in_place = self
            .params
            .iter()
            .rev()
            .filter(|param| param.rebind.is_none());
        let captures = in_place.filter(|_| !moves_its_params).filter_map(|param| {
            let (conditions, binding) = (&param.conditions, param.binding.as_ref()?);
            Some(hygienic!(#conditions ::selftest::__private::capture(&#binding);))
        });
        let (infer, run) = (infer_result(), self.run(body));
        hygienic! {
            let selftest_future = async move {
                #infer
                #(#captures)*
                #run
                selftest_result
            };
            let selftest_result = ::selftest::__private::Call::follow(
                &mut selftest_call,
                ::core::pin::pin!(selftest_future),
            )
            .await;
        }
    }

    fn exit(&self) -> TokenStream {
        let result = self.scope.show_result(&self.output);
        let after = self.kept().map(|(param, pointer)| {
            let Param {
                name, conditions, ..
            } = param;
            let unique = param.after == Some(Borrow::Unique);
            let show = self.scope.show(pointee(&param.ty));
            hygienic!(#conditions selftest_exit.after(#name, #pointer, #unique, #show);)
        });
        hygienic! {
            ::selftest::__private::Call::exit(&mut selftest_call, &|selftest_exit| {
                selftest_exit.result(&selftest_result, #result);
                #(#after)*
            });
        }
    }
}

/// The `T` of `&T`, `&mut T` or `Pin<&mut T>`.
fn pointee(ty: &Type) -> &Type {
    match (show::bare(ty), show::parts(ty).first()) {
        (Type::Reference(reference), _) => &reference.elem,
        (_, Some(pinned)) => pointee(pinned),
        (other, None) => other,
    }
}
