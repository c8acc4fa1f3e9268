//! From syntax to [`Expr`].

use std::collections::BTreeMap;

use selftest_base::ty::Ty;
use syn::{BinOp, Lit, UnOp};

use super::macros::Definitions;
use super::{Access, Arm, Body, Closure, Expr, Method, NUMBER, Pattern};
use crate::index::cfg::Cfg;
use crate::index::lower::{Context, Resolver};
use crate::index::parse::{FnSyntax, name_of, segments, source_text};
use crate::index::tree::Entry;

/// Source that is quoted in a message is cut to this many characters.
const MAX_QUOTED: usize = 40;

pub struct Lowering<'a> {
    pub resolver: &'a Resolver<'a>,
    pub context: Context<'a>,
    pub entry: &'a Entry,
    pub macros: Definitions,
    /// What the body's own `use` lines bring in.
    pub imports: BTreeMap<String, Vec<String>>,
    pub globs: Vec<Vec<String>>,
    pub cfg: &'a Cfg,
    pub nested: BTreeMap<String, Closure>,
}

pub fn lower(resolver: &Resolver, macros: &Definitions, entry: &Entry, syntax: FnSyntax) -> Body {
    let mut lowering = Lowering {
        resolver,
        context: resolver.context(entry),
        entry,
        macros: macros.clone(),
        imports: BTreeMap::new(),
        globs: Vec::new(),
        cfg: &resolver.names.tree.root(&entry.module).cfg,
        nested: BTreeMap::new(),
    };
    let conditions = syntax
        .attrs
        .iter()
        .filter(|attr| attr.path().is_ident("cfg"));
    let block = syntax.body;
    Body {
        code: lowering.function(syntax.sig, block),
        names: super::names::names_in(quote::quote!(#(#conditions)* #block), macros),
        nested: lowering.nested,
    }
}

impl Lowering<'_> {
    pub fn function(&mut self, sig: &syn::Signature, body: &syn::Block) -> Closure {
        let inner = self.context.with_generics(&sig.generics);
        let outer = std::mem::replace(&mut self.context, inner);
        let params = sig.inputs.iter().filter_map(|input| match input {
            syn::FnArg::Receiver(_) => Some(Pattern::Variable {
                name: "self".to_owned(),
                by_ref: false,
            }),
            syn::FnArg::Typed(typed) => self.cfg.keeps(&typed.attrs).then(|| self.typed(typed)),
        });
        let function = Closure {
            params: params.collect(),
            result: self.context.result(&sig.output),
            is_async: sig.asyncness.is_some(),
            body: self.block(None, &body.stmts),
        };
        self.context = outer;
        function
    }

    pub fn boxed(&mut self, expr: &syn::Expr) -> Box<Expr> {
        Box::new(self.expr(expr))
    }

    fn or_unit(&mut self, expr: Option<&syn::Expr>) -> Box<Expr> {
        Box::new(expr.map_or(Expr::UNIT, |expr| self.expr(expr)))
    }

    pub fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e syn::Expr>) -> Vec<Expr> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub fn expr(&mut self, expr: &syn::Expr) -> Expr {
        self.place(expr, Access::Read)
    }

    fn place(&mut self, expr: &syn::Expr, access: Access) -> Expr {
        use syn::Expr as E;
        match expr {
            E::Paren(inner) => self.place(&inner.expr, access),
            E::Group(inner) => self.place(&inner.expr, access),
            E::Field(field) => {
                let base = self.place(&field.base, access);
                Expr::Field(base.into(), member_name(&field.member), access)
            }
            E::Index(index) => {
                let base = self.place(&index.expr, access);
                Expr::Index(base.into(), self.boxed(&index.index), access)
            }
            E::Unary(unary) => match unary.op {
                UnOp::Deref(_) => Expr::Deref(self.place(&unary.expr, access).into(), access),
                UnOp::Not(_) => Expr::Operator("not", self.all([&*unary.expr])),
                _ => Expr::Operator("neg", self.all([&*unary.expr])),
            },
            E::Reference(reference) => {
                let mutable = reference.mutability.is_some();
                let access = if mutable { Access::Write } else { Access::Read };
                Expr::Borrow(self.place(&reference.expr, access).into(), mutable)
            }
            E::Assign(assign) => {
                let place = self.place(&assign.left, Access::Write);
                Expr::Assign(place.into(), self.boxed(&assign.right))
            }
            E::Binary(binary) => self.binary(binary),
            E::MethodCall(call) => Expr::Method(Box::new(Method {
                receiver: self.place(&call.receiver, Access::Either),
                name: name_of(&call.method),
                generics: self.turbofish(call.turbofish.as_ref()),
                args: self.all(&call.args),
                text: quoted(&call.receiver),
            })),
            E::Call(call) => Expr::Call {
                callee: self.boxed(&call.func),
                args: self.all(&call.args),
                text: quoted(&call.func),
            },
            E::Path(path) => {
                let is_bare = path.qself.is_none() && segments(&path.path).len() == 1;
                let variable = path.path.segments.first().filter(|_| is_bare);
                let item = self.item(path.qself.as_ref(), &path.path);
                Expr::Name(variable.map(|only| name_of(&only.ident)), item)
            }
            E::Macro(call) => self.macro_call(&call.mac),
            _ => self.data(expr).unwrap_or_else(|| self.control(expr)),
        }
    }

    fn data(&mut self, expr: &syn::Expr) -> Option<Expr> {
        use syn::Expr as E;
        Some(match expr {
            E::Lit(literal) => Expr::Value(literal_type(&literal.lit)),
            E::Tuple(tuple) => Expr::Tuple(self.all(&tuple.elems)),
            E::Array(array) => Expr::Array(self.all(&array.elems)),
            E::Repeat(repeat) => Expr::Array(self.all([&*repeat.expr])),
            E::Cast(cast) => Expr::Opaque(self.all([&*cast.expr]), self.context.ty(&cast.ty)),
            E::RawAddr(address) => Expr::Opaque(self.all([&*address.expr]), Ty::unknown()),
            E::Range(range) => {
                let is_closed = matches!(range.limits, syn::RangeLimits::Closed(_));
                let kind = match (&range.start, &range.end, is_closed) {
                    (Some(_), Some(_), false) => "",
                    (Some(_), Some(_), true) => "Inclusive",
                    (Some(_), None, _) => "From",
                    (None, Some(_), false) => "To",
                    (None, Some(_), true) => "ToInclusive",
                    (None, None, _) => "Full",
                };
                let ends = self.all(range.start.iter().chain(&range.end).map(|end| &**end));
                let ty = Ty::named(&format!("std::ops::Range{kind}"), [Ty::plain(NUMBER)]);
                Expr::Opaque(ends, ty)
            }
            E::Struct(literal) => {
                let mut fields = Vec::new();
                for field in &literal.fields {
                    if self.cfg.keeps(&field.attrs) {
                        fields.push((member_name(&field.member), self.expr(&field.expr)));
                    }
                }
                if let Some(base) = &literal.rest {
                    fields.push((String::new(), self.expr(base)));
                }
                Expr::Struct(self.item(literal.qself.as_ref(), &literal.path), fields)
            }
            E::Closure(closure) => Expr::Closure(Box::new(Closure {
                params: closure.inputs.iter().map(|pat| self.pattern(pat)).collect(),
                result: match &closure.output {
                    syn::ReturnType::Default => Ty::unknown(),
                    written => self.context.result(written),
                },
                is_async: closure.asyncness.is_some(),
                body: self.expr(&closure.body),
            })),
            E::Async(block) => Expr::Async(Box::new(Closure {
                params: Vec::new(),
                result: Ty::unknown(),
                is_async: true,
                body: self.block(None, &block.block.stmts),
            })),
            _ => return None,
        })
    }

    fn control(&mut self, expr: &syn::Expr) -> Expr {
        use syn::Expr as E;
        let target = |label: Option<&syn::Lifetime>| label.map(|label| name_of(&label.ident));
        let label = |label: &Option<syn::Label>| target(label.as_ref().map(|label| &label.name));
        match expr {
            E::Block(block) => self.block(label(&block.label), &block.block.stmts),
            E::Unsafe(block) => self.block(None, &block.block.stmts),
            E::Let(test) => Expr::Let(self.pattern(&test.pat), self.scrutinee(&test.expr)),
            E::If(branch) => Expr::If(
                self.boxed(&branch.cond),
                self.block(None, &branch.then_branch.stmts).into(),
                self.or_unit(branch.else_branch.as_ref().map(|(_, other)| &**other)),
            ),
            E::Match(choice) => {
                let cfg = self.cfg;
                let kept = choice.arms.iter().filter(|arm| cfg.keeps(&arm.attrs));
                let arms = kept.map(|arm| self.arm(&arm.pat, &arm.body)).collect();
                Expr::Match(self.scrutinee(&choice.expr), arms)
            }
            E::Loop(repeat) => Expr::Loop(
                label(&repeat.label),
                self.block(None, &repeat.body.stmts).into(),
            ),
            E::While(repeat) => {
                let round = Expr::when(
                    self.expr(&repeat.cond),
                    self.block(None, &repeat.body.stmts),
                    Expr::Break(None, Expr::UNIT.into()),
                );
                Expr::Loop(label(&repeat.label), round.into())
            }
            E::ForLoop(repeat) => Expr::For {
                label: label(&repeat.label),
                pattern: self.pattern(&repeat.pat),
                items: self.boxed(&repeat.expr),
                body: self.block(None, &repeat.body.stmts).into(),
            },
            E::Break(jump) => Expr::Break(
                target(jump.label.as_ref()),
                self.or_unit(jump.expr.as_deref()),
            ),
            E::Continue(jump) => Expr::Continue(target(jump.label.as_ref())),
            E::Return(jump) => Expr::Return(self.or_unit(jump.expr.as_deref())),
            E::Try(attempt) => Expr::Try(self.boxed(&attempt.expr)),
            E::Await(wait) => Expr::Await(self.boxed(&wait.base)),
            _ => Expr::Value(Ty::unknown()),
        }
    }

    /// Its patterns may bind by `ref mut`.
    fn scrutinee(&mut self, expr: &syn::Expr) -> Box<Expr> {
        Box::new(self.place(expr, Access::Either))
    }

    pub fn arm(&mut self, pattern: &syn::Pat, body: &syn::Expr) -> Arm {
        Arm {
            pattern: self.pattern(pattern),
            guard: match pattern {
                syn::Pat::Guard(guarded) => Some(self.expr(&guarded.guard)),
                _ => None,
            },
            body: self.expr(body),
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Expr {
        let (left, right) = (&*binary.left, &*binary.right);
        match binary.op {
            BinOp::And(_) => return Expr::And(self.boxed(left), self.boxed(right)),
            BinOp::Or(_) => return Expr::Or(self.boxed(left), self.boxed(right)),
            _ => {}
        }
        let sign = source_text(&binary.op);
        let mut operators = OPERATORS.split_whitespace();
        let method = operators.find_map(|entry| entry.strip_prefix(&sign)?.strip_prefix(':'));
        match method {
            Some(method) if method.ends_with("_assign") => {
                let operands = vec![self.place(left, Access::Write), self.expr(right)];
                Expr::Operator(method, operands)
            }
            Some(method) => Expr::Operator(method, self.all([left, right])),
            None => Expr::Opaque(self.all([left, right]), Ty::unknown()),
        }
    }
}

const OPERATORS: &str = "+:add -:sub *:mul /:div %:rem ^:bitxor &:bitand |:bitor <<:shl >>:shr \
    ==:eq !=:ne <:lt <=:le >:gt >=:ge +=:add_assign -=:sub_assign *=:mul_assign /=:div_assign \
    %=:rem_assign ^=:bitxor_assign &=:bitand_assign |=:bitor_assign <<=:shl_assign >>=:shr_assign";

pub fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name_of(name),
        syn::Member::Unnamed(position) => position.index.to_string(),
    }
}

fn literal_type(literal: &Lit) -> Ty {
    let number = |suffix: &str| Ty::plain(if suffix.is_empty() { NUMBER } else { suffix });
    match literal {
        Lit::Str(_) => Ty::text(),
        Lit::ByteStr(_) => Ty::Slice(Ty::plain("u8").into()).borrowed(false),
        Lit::Byte(_) => Ty::plain("u8"),
        Lit::Char(_) => Ty::plain("char"),
        Lit::Bool(_) => Ty::plain("bool"),
        Lit::Int(literal) => number(literal.suffix()),
        Lit::Float(literal) => number(literal.suffix()),
        _ => Ty::unknown(),
    }
}

fn quoted(expr: &syn::Expr) -> String {
    let text = source_text(expr)
        .replace(" . ", ".")
        .replace(" [", "[")
        .replace(" ?", "?");
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
