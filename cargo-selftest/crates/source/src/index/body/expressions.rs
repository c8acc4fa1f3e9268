//! Expressions.

use std::sync::Arc;

use selftest::value::Value;
use selftest_base::ty::Ty;
use syn::{BinOp, Expr as Syntax, Lit, UnOp};

use super::{Arm, Expr, Kind, Label, Lowering, Method, Operator, line_of, unwritten};
use crate::index::parse::{name_of, source_text};
use crate::term::{Op, Sort, Term};

/// The type of a numeric literal without a suffix.
pub const NUMBER: &str = "{number}";
/// Source that is quoted in a message is cut to this many characters.
const MAX_QUOTED: usize = 40;

impl Lowering<'_, '_> {
    pub fn boxed(&mut self, expr: &Syntax) -> Box<Expr> {
        self.expr(expr).into()
    }

    pub fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Syntax>) -> Vec<Expr> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn or_unit(&mut self, expr: Option<&Syntax>) -> Box<Expr> {
        match expr {
            Some(expr) => self.boxed(expr),
            None => self.unit(),
        }
    }

    pub fn expr(&mut self, expr: &Syntax) -> Expr {
        let outer = self.line;
        self.line = own_line(expr).unwrap_or(outer);
        let kind = self.kind(expr);
        let lowered = self.node(kind);
        self.line = outer;
        lowered
    }

    fn kind(&mut self, expr: &Syntax) -> Kind {
        self.note_uses(expr);
        match expr {
            Syntax::Lit(literal) => self.literal(&literal.lit, false),
            Syntax::Paren(inner) => self.expr(&inner.expr).kind,
            Syntax::Group(inner) => self.expr(&inner.expr).kind,
            Syntax::Path(path) => self.path(path.qself.as_ref(), &path.path),
            Syntax::Call(call) => Kind::Call(
                self.boxed(&call.func),
                self.all(&call.args),
                quoted(&call.func),
            ),
            Syntax::MethodCall(call) => Kind::Method(Box::new(Method {
                receiver: self.expr(&call.receiver),
                name: name_of(&call.method),
                generics: self.generics(call.turbofish.as_ref()),
                args: self.all(&call.args),
                text: quoted(&call.receiver),
            })),
            Syntax::Field(field) => {
                Kind::Field(self.boxed(&field.base), member_name(&field.member))
            }
            Syntax::Index(index) => Kind::Index(self.boxed(&index.expr), self.boxed(&index.index)),
            Syntax::Reference(inner) => {
                Kind::Borrow(self.boxed(&inner.expr), inner.mutability.is_some())
            }
            Syntax::Unary(unary) => match (&unary.op, &*unary.expr) {
                (UnOp::Neg(_), Syntax::Lit(literal)) => self.literal(&literal.lit, true),
                (UnOp::Neg(_), inner) => Kind::Unary(Op::Neg, self.boxed(inner)),
                (UnOp::Not(_), inner) => Kind::Unary(Op::Not, self.boxed(inner)),
                (_, inner) => Kind::Deref(self.boxed(inner)),
            },
            Syntax::Binary(binary) => self.binary(binary),
            Syntax::Assign(assign) => Kind::Assign(
                None,
                self.boxed(&assign.left),
                self.boxed(&assign.right),
                source_text(&assign.left),
            ),
            Syntax::Infer(_) => Kind::Borrow(self.unit(), false),
            Syntax::Cast(cast) if matches!(*cast.ty, syn::Type::Ptr(_)) => {
                self.raw_pointer(&cast.expr, self.context.ty(&cast.ty))
            }
            Syntax::RawAddr(address) => self.raw_pointer(&address.expr, Ty::unknown()),
            Syntax::Cast(cast) => Kind::Cast(self.boxed(&cast.expr), self.ty(&cast.ty)),
            Syntax::Tuple(tuple) => Kind::Tuple(self.all(&tuple.elems)),
            Syntax::Array(array) => Kind::List(self.all(&array.elems), false),
            Syntax::Repeat(repeat) => {
                Kind::Repeat(self.boxed(&repeat.expr), self.boxed(&repeat.len), false)
            }
            Syntax::Range(range) => self.range(range),
            Syntax::Struct(literal) => {
                let fields = literal
                    .fields
                    .iter()
                    .filter(|field| self.cfg.keeps(&field.attrs));
                let fields = fields
                    .map(|field| (member_name(&field.member), self.expr(&field.expr)))
                    .collect();
                let base = literal.rest.as_ref().map(|base| self.boxed(base));
                Kind::Struct(
                    Arc::new(self.item(literal.qself.as_ref(), &literal.path)),
                    fields,
                    base,
                )
            }
            Syntax::Let(test) => {
                let value = self.boxed(&test.expr);
                Kind::Matches(self.pattern(&test.pat), value)
            }
            Syntax::Return(exit) => Kind::Return(self.or_unit(exit.expr.as_deref())),
            Syntax::Try(inner) => Kind::Try(self.boxed(&inner.expr)),
            Syntax::Await(inner) => Kind::Await(self.boxed(&inner.base)),
            Syntax::Macro(call) => self.macro_call(&call.mac).kind,
            _ => self.scoped(|this| this.control(expr)),
        }
    }

    fn raw_pointer(&mut self, from: &Syntax, ty: Ty) -> Kind {
        self.unmodelled("a raw pointer", |this| Kind::Opaque(this.all([from]), ty))
    }

    /// Lowers the expressions that declare names or labels, or that jump to one.
    fn control(&mut self, expr: &Syntax) -> Kind {
        match expr {
            Syntax::Block(block) => {
                let label = block
                    .label
                    .as_ref()
                    .map(|label| self.label(Some(label), false));
                self.block(label, &block.block.stmts).kind
            }
            Syntax::Unsafe(block) => self.block(None, &block.block.stmts).kind,
            Syntax::Const(block) => self.block(None, &block.block.stmts).kind,
            Syntax::Async(block) => {
                let body = self.block(None, &block.block.stmts);
                self.future(unwritten(), body, block.capture.is_some()).kind
            }
            Syntax::If(branch) => {
                let (test, then) = self.scoped(|this| {
                    (
                        this.boxed(&branch.cond),
                        this.block(None, &branch.then_branch.stmts),
                    )
                });
                Kind::If(
                    test,
                    then.into(),
                    self.or_unit(branch.else_branch.as_ref().map(|(_, other)| &**other)),
                )
            }
            Syntax::Match(choice) => self.match_expression(choice),
            Syntax::Loop(repeat) => Kind::Loop(
                self.label(repeat.label.as_ref(), true),
                self.block(None, &repeat.body.stmts).into(),
            ),
            Syntax::While(repeat) => {
                let label = self.label(repeat.label.as_ref(), true);
                let (test, body, unit) = (
                    self.boxed(&repeat.cond),
                    self.block(None, &repeat.body.stmts),
                    self.unit(),
                );
                let exit = self.node(Kind::Break(label, unit));
                Kind::Loop(
                    label,
                    self.node(Kind::If(test, body.into(), exit.into())).into(),
                )
            }
            Syntax::ForLoop(repeat) => {
                let items = self.boxed(&repeat.expr);
                Kind::For(
                    self.label(repeat.label.as_ref(), true),
                    self.pattern(&repeat.pat),
                    items,
                    self.block(None, &repeat.body.stmts).into(),
                )
            }
            Syntax::Break(exit) => Kind::Break(
                self.target(exit.label.as_ref()),
                self.or_unit(exit.expr.as_deref()),
            ),
            Syntax::Continue(next) => Kind::Continue(self.target(next.label.as_ref())),
            Syntax::Closure(closure) => self.closure(closure),
            _ => self.unknown("this kind of expression"),
        }
    }

    fn match_expression(&mut self, choice: &syn::ExprMatch) -> Kind {
        let arms = choice.arms.iter().filter(|arm| self.cfg.keeps(&arm.attrs));
        let arms = arms.map(|arm| match &arm.pat {
            syn::Pat::Guard(guarded) => self.arm(&guarded.pat, Some(&guarded.guard), &arm.body),
            pattern => self.arm(pattern, None, &arm.body),
        });
        let arms = arms.collect();
        let is_undecided = choice.arms.iter().any(|arm| self.is_undecided(&arm.attrs));
        let value = self.boxed(&choice.expr);
        let whole = self.node(Kind::Match(value, arms));
        self.in_doubt(whole, is_undecided).kind
    }

    fn closure(&mut self, closure: &syn::ExprClosure) -> Kind {
        let inputs = closure.inputs.iter();
        let params = inputs
            .map(|input| (self.pattern(input), unwritten()))
            .collect();
        let result = match &closure.output {
            syn::ReturnType::Default => unwritten(),
            written => self.context.result(written).into(),
        };
        let body = self.expr(&closure.body);
        Kind::Closure {
            code: self.code(params, result, closure.asyncness.is_some(), body),
            moves: closure.capture.is_some(),
            is_future: false,
        }
    }

    pub fn arm(&mut self, pattern: &syn::Pat, guard: Option<&Syntax>, body: &Syntax) -> Arm {
        self.scoped(|this| Arm {
            pattern: this.pattern(pattern),
            guard: guard.map(|guard| this.expr(guard)),
            body: this.expr(body),
        })
    }

    fn label(&mut self, written: Option<&syn::Label>, is_loop: bool) -> Label {
        let label = self.site();
        self.labels.push((
            written.map(|label| name_of(&label.name.ident)),
            label,
            is_loop,
        ));
        label
    }

    fn target(&self, written: Option<&syn::Lifetime>) -> Label {
        let wanted = written.map(|label| name_of(&label.ident));
        let found = self.labels.iter().rfind(|(name, _, is_loop)| {
            if wanted.is_some() {
                *name == wanted
            } else {
                *is_loop
            }
        });
        found.map_or(0, |(_, label, _)| *label)
    }

    pub fn literal(&mut self, literal: &Lit, is_negative: bool) -> Kind {
        let number = |digits: &str, suffix: &str, default: Sort| {
            // In a pattern, the sign is part of the literal.
            let (is_negative, digits) = (
                is_negative != digits.starts_with('-'),
                digits.trim_start_matches('-'),
            );
            let written = Sort::named(suffix);
            let sort = written.unwrap_or(default);
            let bits = match sort {
                Sort::Float(32) => digits
                    .parse::<f32>()
                    .ok()
                    .map(|value| value.to_bits().into()),
                Sort::Float(_) => digits.parse().ok().map(|value| sort.float_bits(value)),
                _ => digits.parse().ok(),
            };
            let term = Term::constant(sort, bits.unwrap_or(0));
            let term = if is_negative {
                term.unary(Op::Neg)
            } else {
                term
            };
            if written.is_some() {
                Kind::Scalar(term, Ty::plain(suffix))
            } else {
                Kind::Number(term)
            }
        };
        let byte = |value: u8| scalar(Term::constant(Sort::U8, value.into()));
        match literal {
            Lit::Int(value) => number(value.base10_digits(), value.suffix(), Sort::I128),
            Lit::Float(value) => number(value.base10_digits(), value.suffix(), Sort::F64),
            Lit::Bool(value) => scalar(Term::bool(value.value)),
            Lit::Char(value) => scalar(Term::constant(Sort::Char, value.value().into())),
            Lit::Byte(value) => byte(value.value()),
            Lit::Str(text) => Kind::Text(text.value()),
            Lit::ByteStr(bytes) => {
                let bytes = bytes
                    .value()
                    .into_iter()
                    .map(|value| self.node(byte(value)))
                    .collect();
                Kind::Borrow(self.node(Kind::List(bytes, false)).into(), false)
            }
            _ => self.unknown("this kind of literal"),
        }
    }

    fn range(&mut self, range: &syn::ExprRange) -> Kind {
        let is_inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        let name = Value::range_name(range.start.is_some(), range.end.is_some(), is_inclusive);
        let ends = [("start", &range.start), ("end", &range.end)].into_iter();
        let ends =
            ends.filter_map(|(field, end)| Some((field.to_owned(), self.expr(end.as_ref()?))));
        let ty = Ty::named(&format!("std::ops::{name}"), [Ty::plain(NUMBER)]);
        Kind::Struct(
            Arc::new(super::paths::standard(ty, "")),
            ends.collect(),
            None,
        )
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Kind {
        let (left, right) = (self.boxed(&binary.left), self.boxed(&binary.right));
        let symbol = source_text(&binary.op);
        let operator = match (&binary.op, symbol.trim_end_matches('=')) {
            (BinOp::And(_), _) => return Kind::And(left, right),
            (BinOp::Or(_), _) => return Kind::Or(left, right),
            (BinOp::Eq(_), _) => Operator::Eq,
            (BinOp::Ne(_), _) => Operator::Ne,
            (BinOp::Lt(_), _) => Operator::Lt,
            (BinOp::Le(_), _) => Operator::Le,
            (BinOp::Gt(_), _) => Operator::Gt,
            (BinOp::Ge(_), _) => Operator::Ge,
            (_, "+") => Operator::Arithmetic(Op::Add),
            (_, "-") => Operator::Arithmetic(Op::Sub),
            (_, "*") => Operator::Arithmetic(Op::Mul),
            (_, "/") => Operator::Arithmetic(Op::Div),
            (_, "%") => Operator::Arithmetic(Op::Rem),
            (_, "&") => Operator::Arithmetic(Op::And),
            (_, "|") => Operator::Arithmetic(Op::Or),
            (_, "^") => Operator::Arithmetic(Op::Xor),
            (_, "<<") => Operator::Arithmetic(Op::Shl),
            _ => Operator::Arithmetic(Op::Shr),
        };
        match operator {
            Operator::Arithmetic(op) if symbol.ends_with('=') => {
                self.note_change(&binary.left);
                Kind::Assign(Some(op), left, right, source_text(&binary.left))
            }
            _ => Kind::Binary(operator, left, right),
        }
    }
}

pub fn scalar(term: Term) -> Kind {
    let ty = Ty::plain(&term.sort.to_string());
    Kind::Scalar(term, ty)
}

fn quoted(expr: &Syntax) -> String {
    let text = source_text(expr)
        .replace(" . ", ".")
        .replace(" [", "[")
        .replace(" ?", "?");
    match text.char_indices().nth(MAX_QUOTED) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

pub fn member_name(member: &syn::Member) -> String {
    match member {
        syn::Member::Named(name) => name_of(name),
        syn::Member::Unnamed(index) => index.index.to_string(),
    }
}

/// In a chain of calls, each has the line of its own name.
fn own_line(expr: &Syntax) -> Option<u32> {
    Some(match expr {
        Syntax::MethodCall(call) => line_of(&call.method),
        Syntax::Field(field) => line_of(&field.member),
        Syntax::Binary(binary) => line_of(&binary.op),
        Syntax::Try(inner) => line_of(&inner.question_token),
        Syntax::Await(inner) => line_of(&inner.await_token),
        Syntax::Call(call) => return own_line(&call.func),
        Syntax::If(branch) => line_of(&branch.if_token),
        Syntax::Match(choice) => line_of(&choice.match_token),
        _ => line_of(expr),
    })
    .filter(|&line| line > 0)
}
