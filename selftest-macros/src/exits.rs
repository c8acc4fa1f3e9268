//! Turns the visible exits of a body into `break`, so that the result passes the hook.

use proc_macro2::Span;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprBreak, ExprReturn, ExprTry, Item, Lifetime, Token, Type};

use crate::fragments::parenthesized;
use crate::hygienic;

/// The label of the block that holds the body.
pub fn label() -> Lifetime {
    Lifetime::new("'selftest_exit", Span::mixed_site())
}

pub fn redirect(body: &mut Block) {
    Redirect.visit_block_mut(body);
}

struct Redirect;

impl VisitMut for Redirect {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if matches!(
            expr,
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) | Expr::TryBlock(_)
        ) {
            return;
        }
        // Read before the operand is rewritten: where `#[track_caller]` says that a `?` is.
        let start = matches!(expr, Expr::Try(_)).then(|| expr.span());
        visit_mut::visit_expr_mut(self, expr);
        *expr = match (std::mem::replace(expr, Expr::PLACEHOLDER), start) {
            (Expr::Return(exit), _) => from_return(exit),
            (Expr::Try(exit), Some(start)) => from_try(exit, start),
            (other, _) => other,
        };
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}

    fn visit_type_mut(&mut self, _: &mut Type) {}
}

fn from_return(exit: ExprReturn) -> Expr {
    let value = exit.expr.map(|value| match *value {
        // `break 'a loop {}` draws a warning.
        Expr::Block(_) | Expr::Unsafe(_) | Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => {
            Box::new(parenthesized(*value))
        }
        _ => value,
    });
    Expr::Break(ExprBreak {
        attrs: exit.attrs,
        break_token: Token![break](exit.return_token.span),
        label: Some(label()),
        expr: value,
    })
}

fn from_try(exit: ExprTry, start: Span) -> Expr {
    let (attrs, operand, label) = (exit.attrs, exit.expr, label());
    let convert = quote_spanned!(start=> .selftest_convert());
    Expr::Verbatim(hygienic! {
        #(#attrs)*
        (match ::selftest::__private::Try::branch(#operand) {
            ::selftest::__private::Flow::Continue(selftest_output) => selftest_output,
            ::selftest::__private::Flow::Break(selftest_residual) => {
                break #label selftest_residual #convert;
            }
        })
    })
}
