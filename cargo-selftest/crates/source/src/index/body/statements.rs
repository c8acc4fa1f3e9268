//! Functions, blocks, and the items that a block declares.

use std::sync::Arc;

use selftest_base::ty::Ty;
use syn::parse::{ParseStream, Parser};
use syn::{Item as Syntax, Stmt};

use super::{
    Code, Expr, Item, Kind, Label, Lowering, Name, Pattern, When, Written, line_of, unwritten,
};
use crate::index::cfg::Presence;
use crate::index::parse::{functions_of, imports_of, name_of};

impl Lowering<'_, '_> {
    pub fn constant(&mut self, ty: Option<&syn::Type>, value: &syn::Expr) -> Arc<Code> {
        let body = self.expr(value);
        let body = self.in_doubt(body, self.entry.presence == Presence::Possible);
        self.code(
            Vec::new(),
            ty.map_or_else(unwritten, |ty| self.ty(ty)),
            false,
            body,
        )
    }

    pub fn function(
        &mut self,
        sig: &syn::Signature,
        body: &syn::Block,
        is_undecided: bool,
    ) -> Arc<Code> {
        let outer = self.context.clone();
        self.context = outer.with_generics(&sig.generics);
        self.line = line_of(&sig.ident);
        let code = self.scoped(|this| {
            let params = sig.inputs.iter().filter_map(|input| match input {
                syn::FnArg::Receiver(_) => {
                    Some((this.bind("self", false, Pattern::Ignore), unwritten()))
                }
                syn::FnArg::Typed(typed) => (this.cfg.keeps(&typed.attrs))
                    .then(|| (this.pattern(&typed.pat), this.ty(&typed.ty))),
            });
            let params = params.collect();
            let body = this.block(None, &body.stmts);
            let body = this.in_doubt(body, is_undecided);
            let result = this.context.result(&sig.output).into();
            this.code(params, result, sig.asyncness.is_some(), body)
        });
        self.context = outer;
        code
    }

    pub fn code(
        &mut self,
        params: Vec<(Pattern, Written)>,
        result: Written,
        is_async: bool,
        body: Expr,
    ) -> Arc<Code> {
        let (result, body) = match is_async {
            true => (unwritten(), self.future(result, body, false)),
            false => (result, body),
        };
        Arc::new(Code {
            params,
            result,
            is_async,
            body,
        })
    }

    pub fn future(&mut self, result: Written, body: Expr, moves: bool) -> Expr {
        let code = self.code(Vec::new(), result, false, body);
        self.node(Kind::Closure {
            code,
            moves,
            is_future: true,
        })
    }

    pub fn block(&mut self, label: Option<Label>, statements: &[Stmt]) -> Expr {
        let (line, mut steps, mut has_value) = (self.line, Vec::new(), false);
        self.scoped(|this| {
            this.declare(statements);
            for statement in statements {
                match (statement, this.cfg.own_presence(&attributes(statement))) {
                    (_, Presence::Absent(_)) => {}
                    // It holds for the whole block, wherever it is written.
                    (Stmt::Item(block @ Syntax::Impl(_)), _) => {
                        steps.insert(0, this.local_impl(block))
                    }
                    (Stmt::Item(_), _) => {}
                    // Unit tests are recorded too. What only they run never gives the block its value.
                    (_, Presence::TestOnly) => {
                        let step = this.elsewhere(|this| this.statement(statement).0.kind);
                        steps.insert(steps.len() - usize::from(has_value), this.node(step));
                    }
                    (_, presence) => {
                        let step;
                        (step, has_value) = this.statement(statement);
                        steps.push(match presence {
                            Presence::Certain => step,
                            _ => this.node(Kind::Optional(When::Undecided, step.into())),
                        });
                    }
                }
            }
        });
        self.line = line;
        if !has_value {
            steps.push(*self.unit());
        }
        self.node(Kind::Block(label, steps))
    }

    /// Lowers the statement, and tells whether it would give a block its value.
    fn statement(&mut self, statement: &Stmt) -> (Expr, bool) {
        match statement {
            Stmt::Item(_) => (*self.unit(), false),
            Stmt::Local(local) => (self.local(local), false),
            Stmt::Expr(expr, semicolon) => (self.expr(expr), semicolon.is_none()),
            Stmt::Macro(call) => (self.macro_call(&call.mac), call.semi_token.is_none()),
        }
    }

    /// Items hold for the whole block, so all are named before any is lowered.
    fn declare(&mut self, statements: &[Stmt]) {
        let mut nested = Vec::new();
        for statement in statements {
            let (Stmt::Item(item), site) = (statement, self.site()) else {
                continue;
            };
            let (name, found) = match item {
                _ if self.cfg.own_presence(&attributes(statement)).is_absent() => continue,
                Syntax::Fn(function) => (&function.sig.ident, Item::NestedFunction(site)),
                Syntax::Const(syn::ItemConst { ident, .. })
                | Syntax::Static(syn::ItemStatic { ident, .. }) => {
                    (ident, Item::NestedConstant(site))
                }
                Syntax::Use(item) => {
                    let leaves = imports_of(item).into_iter();
                    self.names.extend(leaves.map(|leaf| {
                        (leaf.name.unwrap_or("*".to_owned()), Name::Import(leaf.path))
                    }));
                    continue;
                }
                Syntax::Macro(item) => {
                    self.macros.learn(item);
                    continue;
                }
                _ => continue,
            };
            self.names
                .push((name_of(name), Name::Item(Arc::new(found))));
            nested.push((site, item));
        }
        for (site, item) in nested {
            let code = match item {
                Syntax::Fn(function) => self.function(
                    &function.sig,
                    &function.block,
                    self.is_undecided(&function.attrs),
                ),
                Syntax::Const(constant) => self.constant(Some(&constant.ty), &constant.expr),
                Syntax::Static(item) => self.local_static(item),
                _ => continue,
            };
            self.shared.program.nested.insert(site, Arc::clone(&code));
            self.nested.insert(site, code);
        }
    }

    fn local_static(&mut self, item: &syn::ItemStatic) -> Arc<Code> {
        self.line = line_of(item);
        let value = self.unmodelled("a `static` inside a function", |this| {
            this.expr(&item.expr).kind
        });
        let value = self.node(value);
        self.code(Vec::new(), self.ty(&item.ty), false, value)
    }

    fn local_impl(&mut self, block: &Syntax) -> Expr {
        self.line = line_of(block);
        let outer = self.context.clone();
        self.context.self_ty = Some(Ty::unknown());
        let methods = self.unmodelled("an `impl` inside a function", |this| {
            let methods = functions_of(block).into_iter();
            Kind::LocalImpl(
                methods
                    .map(|method| this.function(method.sig, method.body, false))
                    .collect(),
            )
        });
        (self.context, self.line) = (outer, line_of(block));
        self.node(methods)
    }

    fn local(&mut self, local: &syn::Local) -> Expr {
        self.line = line_of(&local.let_token);
        let init = local.init.as_ref();
        let value = init.map(|init| self.boxed(&init.expr));
        let otherwise = init.and_then(|init| Some(self.boxed(&init.diverge.as_ref()?.1)));
        let kind = match (self.pattern(&local.pat), value, otherwise) {
            (pattern, Some(value), Some(otherwise)) => Kind::If(
                self.node(Kind::Matches(pattern, value)).into(),
                self.unit(),
                otherwise,
            ),
            (pattern, value, _) => Kind::Let(pattern, value),
        };
        self.node(kind)
    }
}

/// syn keeps those of an expression on whichever of its parts comes first.
fn attributes(statement: &Stmt) -> Vec<syn::Attribute> {
    let leading = |input: ParseStream| {
        let attributes = input.call(syn::Attribute::parse_outer);
        input.parse::<proc_macro2::TokenStream>().and(attributes)
    };
    match statement {
        Stmt::Local(local) => local.attrs.clone(),
        Stmt::Macro(call) => call.attrs.clone(),
        _ => leading
            .parse2(quote::quote!(#statement))
            .unwrap_or_default(),
    }
}
