//! Writes the statements that go around a function's body.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Block, GenericParam, Signature, Type};

use crate::options::Options;
use crate::params::{Borrow, Param};
use crate::show::{self, Scope};
use crate::wrap::Owner;
use crate::{attributes, exits, hygienic, optional};

/// A `return` that is never taken gives the slot the result's type, even one that has no name.
pub fn infer_result() -> TokenStream {
    never(hygienic!(return))
}

fn never(exit: TokenStream) -> TokenStream {
    hygienic! {
        if let ::core::option::Option::Some(selftest_never) = selftest_slot.never() {
            #exit selftest_never;
        }
    }
}

/// The body as an expression of the result's type. The `break` keeps what follows reachable. After
/// `else`, the user's braces draw no `unused_braces` and keep their edition's order of drops.
fn labelled(body: &Block) -> TokenStream {
    let label = exits::label();
    let reachable = never(hygienic!(break #label));
    hygienic!(selftest_slot.pass(#label: { #reachable else #body }))
}

/// What the hooks of one function are written from.
pub struct Service<'s> {
    pub sig: &'s Signature,
    pub output: Type,
    pub params: Vec<Param>,
    pub scope: Scope,
    pub owner: Option<&'s Owner>,
    pub options: &'s Options,
}

impl Service<'_> {
    fn site(&self) -> TokenStream {
        let owner = optional(self.owner.map(|owner| &owner.name));
        let trait_name = optional(self.owner.and_then(|owner| owner.trait_name.as_ref()));
        let function = self.sig.ident.unraw().to_string();
        let line = self.sig.ident.span().unwrap().line() as u32;
        let [redact, reveal] = [&self.options.redact, &self.options.reveal]
            .map(|names| names.iter().map(|name| name.unraw().to_string()));
        let external = optional(self.options.is_external.then(|| {
            let (read_only, ignore) = (self.options.read_only, &self.options.ignore);
            let provider = optional(self.options.provider.as_ref().map(syn::LitStr::value));
            let tolerance = self.options.tolerance.unwrap_or(0.0);
            hygienic!(&::selftest::__private::External {
                provider: #provider,
                read_only: #read_only,
                ignore: &[#(#ignore),*],
                tolerance: #tolerance
            })
        }));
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
                external: #external,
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

    pub fn enter(&self) -> TokenStream {
        let (site, types) = (self.site(), self.types());
        let pointers = self.params.iter().filter_map(|param| {
            let (pointer, binding) = (param.pointer()?, &param.binding);
            let (conditions, show) = (&param.conditions, self.scope.show(pointee(&param.ty)));
            Some(hygienic!(#conditions let #pointer = ::selftest::__private::Pointer::to(&*#binding, #show);))
        });
        let args = self.params.iter().map(|param| {
            let (conditions, arg) = (&param.conditions, self.arg(param));
            hygienic!(#conditions selftest_entry.#arg;)
        });
        let enter = if self.options.is_external {
            hygienic!(enter_external)
        } else {
            hygienic!(enter)
        };
        hygienic! {
            #(#pointers)*
            let mut selftest_call = ::selftest::__private::Call::#enter(#site, |selftest_entry| {
                #types
                #(#args)*
            });
        }
    }

    /// References are told apart here because that saves a closure, and closures cost compile time.
    fn arg(&self, param: &Param) -> TokenStream {
        let name = &param.name;
        let Some(binding) = &param.binding else {
            return hygienic!(hidden(#name));
        };
        match (param.pointer(), show::bare(&param.ty)) {
            (Some(pointer), _) => hygienic!(reference(#name, &#binding, #pointer.show)),
            (None, Type::Reference(reference)) if !self.scope.has_bounds(&param.ty) => {
                let show = self.scope.show(&reference.elem);
                hygienic!(reference(#name, &#binding, #show))
            }
            _ => {
                let show = self.scope.show(&param.ty);
                hygienic!(arg(#name, &#binding, #show))
            }
        }
    }

    pub fn run(&self, body: &Block) -> TokenStream {
        let rebinds = self.params.iter().flat_map(|param| &param.rebind);
        let body = labelled(body);
        hygienic!(#(#rebinds)* let selftest_result = #body;)
    }

    /// A `return` inside a macro, such as `bail!`, must not take an external call's answer past the hooks.
    pub fn run_enclosed(&self, body: &Block) -> TokenStream {
        let run = self.run(body);
        hygienic!(let selftest_result = selftest_slot.enclose(|| { #run selftest_result });)
    }

    pub fn run_async(&self, body: &Block, moves_its_params: bool) -> TokenStream {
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
            let mut selftest_future = async move {
                #infer
                #(#captures)*
                #run
                selftest_result
            };
            let selftest_result = ::selftest::__private::Call::follow(
                &mut selftest_call,
                &mut selftest_future,
            )
            .await;
        }
    }

    /// In a case, the recorded answer takes the place of `run`, or of its result.
    pub fn intercept(&self, run: TokenStream, is_async: bool) -> TokenStream {
        if !self.options.is_external {
            return run;
        }
        let show = self.scope.show_result(&self.output);
        let stall = is_async
            .then(|| hygienic!(::selftest::__private::Call::stall(&mut selftest_call).await;));
        hygienic! {
            let selftest_result = if ::selftest::__private::Call::is_answered(&selftest_call) {
                #stall
                ::selftest::__private::Call::answer(&mut selftest_call, selftest_slot)
            } else {
                #run
                ::selftest::__private::Call::settle(&mut selftest_call, selftest_result, #show)
            };
        }
    }

    pub fn exit(&self) -> TokenStream {
        let result = self.scope.show_result(&self.output);
        let after = self.params.iter().filter_map(|param| {
            let (name, conditions, pointer) = (&param.name, &param.conditions, param.pointer()?);
            let unique = param.after == Some(Borrow::Unique);
            Some(hygienic!(#conditions selftest_exit.after(#name, #pointer, #unique);))
        });
        hygienic! {
            if ::selftest::__private::Call::is_heard(&selftest_call) {
                ::selftest::__private::Call::exit(&mut selftest_call, &|selftest_exit| {
                    selftest_exit.result(&selftest_result, #result);
                    #(#after)*
                });
            }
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
