//! Blocks, and the items that they declare.

use selftest_base::ty::Ty;
use syn::Stmt;
use syn::parse::{ParseStream, Parser};

use super::expressions::Lowering;
use super::{Closure, Expr};
use crate::index::cfg::Presence;
use crate::index::parse::{functions_of, imports_of, name_of};

impl Lowering<'_> {
    pub fn block(&mut self, label: Option<String>, statements: &[Stmt]) -> Expr {
        for statement in statements {
            if let Stmt::Item(item) = statement {
                self.declare(item);
            }
        }
        let mut steps = Vec::new();
        let mut has_value = false;
        for statement in statements {
            let attrs = self.cfg.expand(&leading_attributes(statement));
            let presence = self.cfg.presence(&attrs, &Presence::Certain);
            let (step, is_value) = match statement {
                _ if presence.is_absent() => continue,
                Stmt::Item(block @ syn::Item::Impl(_)) => {
                    // It holds for the whole block, wherever it is written.
                    steps.insert(0, self.local_impl(block));
                    continue;
                }
                Stmt::Item(_) => continue,
                Stmt::Local(local) => (self.local(local), false),
                Stmt::Expr(expr, semicolon) => (self.expr(expr), semicolon.is_none()),
                Stmt::Macro(call) => (self.macro_call(&call.mac), call.semi_token.is_none()),
            };
            has_value = is_value;
            // Unit tests are recorded too, so a statement under `cfg(test)` may run.
            steps.push(match presence {
                Presence::Certain => step,
                _ => step.maybe(),
            });
        }
        if !has_value {
            steps.push(Expr::UNIT);
        }
        Expr::Block(label, steps)
    }

    fn declare(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Fn(item) if self.cfg.keeps(&item.attrs) => {
                let function = self.function(&item.sig, &item.block);
                self.nested.insert(name_of(&item.sig.ident), function);
            }
            syn::Item::Static(item) => {
                let value = Closure {
                    params: Vec::new(),
                    result: self.context.ty(&item.ty),
                    is_async: false,
                    body: self.expr(&item.expr),
                };
                self.nested.insert(name_of(&item.ident), value);
            }
            syn::Item::Use(item) => {
                for leaf in imports_of(item) {
                    match leaf.name {
                        Some(name) => _ = self.imports.insert(name, leaf.path),
                        None => self.globs.push(leaf.path),
                    }
                }
            }
            syn::Item::Macro(item) => self.macros.learn(item),
            _ => {}
        }
    }

    fn local_impl(&mut self, block: &syn::Item) -> Expr {
        let outer = self.context.clone();
        self.context.self_ty = Some(Ty::unknown());
        let methods = functions_of(block).into_iter();
        let methods = methods.map(|method| self.function(method.sig, method.body));
        let methods = methods.collect();
        self.context = outer;
        Expr::LocalImpl(methods)
    }

    fn local(&mut self, local: &syn::Local) -> Expr {
        let pattern = self.pattern(&local.pat);
        let Some(init) = &local.init else {
            return Expr::Let(pattern, Expr::Value(Ty::unknown()).into());
        };
        let value = self.boxed(&init.expr);
        match &init.diverge {
            Some((_, otherwise)) => Expr::LetElse(pattern, value, self.boxed(otherwise)),
            None => Expr::Let(pattern, value),
        }
    }
}

/// syn keeps those of an expression on whichever of its parts comes first.
fn leading_attributes(statement: &Stmt) -> Vec<syn::Attribute> {
    let attributes = |input: ParseStream| {
        let attributes = input.call(syn::Attribute::parse_outer)?;
        input.parse::<proc_macro2::TokenStream>()?;
        Ok(attributes)
    };
    match statement {
        Stmt::Local(local) => local.attrs.clone(),
        Stmt::Macro(call) => call.attrs.clone(),
        Stmt::Item(_) => Vec::new(),
        Stmt::Expr(expr, _) => attributes.parse2(quote::quote!(#expr)).unwrap_or_default(),
    }
}
