//! From syntax to the interpreter's [`Program`].

mod expressions;
mod macros;
mod paths;
mod patterns;
mod template;
mod uses;

use std::collections::BTreeMap;
use std::rc::Rc;

use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Item as Syntax, Stmt};

pub use uses::HTTP_METHODS;

use super::ir::{Code, Expr, Item, Kind, Label, Pattern, Program, Slot};
use super::types::Type;
use crate::index::Index;
use crate::index::cfg::{Cfg, Presence};
use crate::index::lower::{Context, Resolver};
use crate::index::names::definition;
use crate::index::parse::{functions_of, imports_of, name_of};
use crate::index::tree::{Entry, Tree};

#[derive(Clone)]
enum Name {
    Local(Slot),
    Item(Rc<Item>),
    Import(Vec<String>),
}

struct Lowering<'a> {
    resolver: &'a Resolver<'a>,
    index: &'a Index,
    entry: &'a Entry,
    context: Context<'a>,
    cfg: &'a Cfg,
    program: &'a mut Program,
    sites: &'a mut u32,
    /// The function's position in the index.
    function: Option<usize>,
    /// Innermost last. A glob has the name `*`.
    names: Vec<(String, Name)>,
    /// With `true` for a loop.
    labels: Vec<(Option<String>, Label, bool)>,
    slots: usize,
    line: u32,
}

pub fn lower(tree: &Tree, index: &Index) -> Program {
    let resolver = &Resolver::new(tree);
    let (mut program, mut sites) = (Program::default(), 0);
    let functions = index.functions.iter().enumerate();
    let positions: BTreeMap<_, _> = functions
        .map(|(at, found)| {
            (
                (
                    &found.module[..],
                    found.line,
                    found.name.clone(),
                    found.self_ty.clone(),
                ),
                at,
            )
        })
        .collect();
    for entry in tree
        .own_entries()
        .filter(|entry| !entry.presence.is_absent())
    {
        let mut lowering = Lowering {
            resolver,
            index,
            entry,
            context: resolver.context(entry),
            cfg: &tree.roots[0].cfg,
            program: &mut program,
            sites: &mut sites,
            function: None,
            names: Vec::new(),
            labels: Vec::new(),
            slots: 0,
            line: 0,
        };
        lowering.constants();
        for syntax in functions_of(&entry.item) {
            let name = &syntax.sig.ident;
            let key = (
                &entry.module[1..],
                name.span().start().line,
                name_of(name),
                lowering.context.self_ty.clone(),
            );
            if let Some(&position) = positions.get(&key) {
                (lowering.function, lowering.slots) = (Some(position), 0);
                let is_undecided =
                    entry.presence == Presence::Possible || lowering.is_undecided(syntax.attrs);
                let code = lowering.function(syntax.sig, syntax.body, is_undecided);
                lowering.program.bodies.insert(position, code);
            }
        }
    }
    program
}

impl Lowering<'_> {
    fn site(&mut self) -> u32 {
        *self.sites += 1;
        *self.sites
    }

    fn node(&mut self, kind: Kind) -> Expr {
        if let (Kind::Unknown(reason), Some(function)) = (&kind, self.function) {
            self.program
                .gaps
                .entry(function)
                .or_insert((self.line, reason.clone()));
        }
        Expr {
            site: self.site(),
            line: self.line,
            kind,
        }
    }

    fn unit(&mut self) -> Box<Expr> {
        self.node(Kind::Tuple(Vec::new())).into()
    }

    fn ty(&self, ty: &syn::Type) -> Type {
        Type::of(&self.context.ty(ty))
    }

    /// Whether only the build script can tell if what has these attributes is compiled.
    fn is_undecided(&self, attributes: &[syn::Attribute]) -> bool {
        self.cfg
            .presence(&self.cfg.expand(attributes), &Presence::Certain)
            == Presence::Possible
    }

    /// The expression, after a note that other code may be compiled in its place.
    fn in_doubt(&mut self, expr: Expr, is_undecided: bool) -> Expr {
        if !is_undecided {
            return expr;
        }
        let note = self.node(Kind::Undecided);
        self.node(Kind::Block(None, vec![note, expr]))
    }

    /// Forgets the names and labels that `work` declares.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (names, labels) = (self.names.len(), self.labels.len());
        let result = work(self);
        self.names.truncate(names);
        self.labels.truncate(labels);
        result
    }

    fn constant(&mut self, result: Type, value: &syn::Expr) -> Rc<Code> {
        let body = self.expr(value);
        Rc::new(Code {
            params: Vec::new(),
            result,
            body: self.in_doubt(body, self.entry.presence == Presence::Possible),
        })
    }

    fn constants(&mut self) {
        let path = definition(self.entry)
            .map(|(def, _)| self.resolver.routes.canonical(&def))
            .unwrap_or_default();
        let mut found = Vec::new();
        match &self.entry.item {
            Syntax::Const(item) => found.push((path, &*item.ty, &*item.expr)),
            Syntax::Static(item) if item.mutability == syn::StaticMutability::None => {
                found.push((path, &item.ty, &item.expr))
            }
            Syntax::Impl(block) => {
                let owner = self.ty(&block.self_ty);
                found.extend(block.items.iter().filter_map(|member| match member {
                    syn::ImplItem::Const(item) if self.cfg.keeps(&item.attrs) => Some((
                        constant_key(&owner, &name_of(&item.ident)),
                        &item.ty,
                        &item.expr,
                    )),
                    _ => None,
                }));
            }
            Syntax::Trait(block) => {
                found.extend(block.items.iter().filter_map(|member| match member {
                    syn::TraitItem::Const(item) => Some((
                        format!("{path}::{}", item.ident),
                        &item.ty,
                        &item.default.as_ref()?.1,
                    )),
                    _ => None,
                }))
            }
            Syntax::Enum(item) => {
                for variant in &item.variants {
                    let name = name_of(&variant.ident);
                    if self.cfg.expand(&variant.attrs).has("default") {
                        self.program.defaults.insert(path.clone(), name.clone());
                    }
                    if let Some((_, value)) = &variant.discriminant {
                        let code = self.constant(Type::Any, value);
                        self.program
                            .discriminants
                            .insert((path.clone(), name), code);
                    }
                }
            }
            _ => {}
        }
        for (path, ty, value) in found {
            let code = self.constant(self.ty(ty), value);
            self.program.constants.entry(path).or_insert(code);
        }
    }

    fn function(
        &mut self,
        sig: &syn::Signature,
        body: &syn::Block,
        is_undecided: bool,
    ) -> Rc<Code> {
        let outer = self.context.clone();
        self.context = outer.with_generics(&sig.generics);
        self.line = line_of(&sig.ident);
        let code = self.scoped(|this| {
            let mut params = Vec::new();
            for input in &sig.inputs {
                match input {
                    syn::FnArg::Receiver(_) => {
                        params.push((this.bind("self", false, Pattern::Ignore), Type::Any))
                    }
                    syn::FnArg::Typed(typed) if this.cfg.keeps(&typed.attrs) => {
                        params.push((this.pattern(&typed.pat), this.ty(&typed.ty)))
                    }
                    syn::FnArg::Typed(_) => {}
                }
            }
            let (result, body) = (
                Type::of(&this.context.result(&sig.output)),
                this.block(None, &body.stmts),
            );
            let body = this.in_doubt(body, is_undecided);
            match sig.asyncness {
                Some(_) => Code {
                    params,
                    result: Type::Any,
                    body: this.future(result, body, false),
                },
                None => Code {
                    params,
                    result,
                    body,
                },
            }
        });
        self.context = outer;
        Rc::new(code)
    }

    fn future(&mut self, result: Type, body: Expr, moves: bool) -> Expr {
        let code = Rc::new(Code {
            params: Vec::new(),
            result,
            body,
        });
        self.node(Kind::Closure {
            code,
            moves,
            is_future: true,
        })
    }

    fn block(&mut self, label: Option<Label>, statements: &[Stmt]) -> Expr {
        let (line, mut steps, mut has_value) = (self.line, Vec::new(), false);
        self.scoped(|this| {
            this.declare(statements);
            for statement in statements {
                let presence = this
                    .cfg
                    .presence(&this.cfg.expand(&attributes(statement)), &Presence::Certain);
                let (step, is_value) = match statement {
                    _ if !presence.is_built() => continue,
                    Stmt::Item(item @ (Syntax::Impl(_) | Syntax::Static(_))) => {
                        this.line = line_of(item);
                        (
                            this.node(Kind::Unknown(
                                "an `impl` or a `static` inside a function is not modelled"
                                    .to_owned(),
                            )),
                            false,
                        )
                    }
                    Stmt::Item(_) => continue,
                    Stmt::Local(local) => (this.local(local), false),
                    Stmt::Expr(expr, semicolon) => (this.expr(expr), semicolon.is_none()),
                    Stmt::Macro(call) => (this.macro_call(&call.mac), call.semi_token.is_none()),
                };
                if presence == Presence::Possible {
                    steps.push(this.node(Kind::Undecided));
                }
                steps.push(step);
                has_value = is_value;
            }
        });
        self.line = line;
        if !has_value {
            steps.push(*self.unit());
        }
        self.node(Kind::Block(label, steps))
    }

    /// Items hold for the whole block, so all are named before any is lowered.
    fn declare(&mut self, statements: &[Stmt]) {
        let mut nested = Vec::new();
        for statement in statements {
            let (Stmt::Item(item), site) = (statement, self.site()) else {
                continue;
            };
            let (name, found) = match item {
                Syntax::Fn(function) if self.cfg.keeps(&function.attrs) => {
                    (&function.sig.ident, Item::NestedFunction(site))
                }
                Syntax::Const(constant) if self.cfg.keeps(&constant.attrs) => {
                    (&constant.ident, Item::NestedConstant(site))
                }
                Syntax::Use(item) => {
                    let leaves = imports_of(item).into_iter();
                    self.names.extend(leaves.map(|leaf| {
                        (leaf.name.unwrap_or("*".to_owned()), Name::Import(leaf.path))
                    }));
                    continue;
                }
                _ => continue,
            };
            self.names.push((name_of(name), Name::Item(Rc::new(found))));
            nested.push((site, item));
        }
        for (site, item) in nested {
            let code = match item {
                Syntax::Fn(function) => self.function(
                    &function.sig,
                    &function.block,
                    self.is_undecided(&function.attrs),
                ),
                Syntax::Const(constant) => self.constant(self.ty(&constant.ty), &constant.expr),
                _ => continue,
            };
            self.program.nested.insert(site, code);
        }
    }

    fn local(&mut self, local: &syn::Local) -> Expr {
        self.line = line_of(&local.let_token);
        let value = local.init.as_ref().map(|init| self.boxed(&init.expr));
        let otherwise = local
            .init
            .as_ref()
            .and_then(|init| Some(self.boxed(&init.diverge.as_ref()?.1)));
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

/// Where [`Program::constants`] has a type's constant.
pub fn constant_key(owner: &Type, name: &str) -> String {
    match owner {
        Type::Scalar(sort) => format!("{sort}::{name}"),
        _ => format!("{}::{name}", owner.name()),
    }
}

fn line_of(syntax: &impl Spanned) -> u32 {
    syntax.span().start().line as u32
}

fn attributes(statement: &Stmt) -> Vec<syn::Attribute> {
    let leading = |input: ParseStream| {
        let attributes = input.call(syn::Attribute::parse_outer);
        input.parse::<proc_macro2::TokenStream>().and(attributes)
    };
    leading
        .parse2(quote::quote!(#statement))
        .unwrap_or_default()
}
