//! Keeps the meaning of `macro_rules!` fragments in an item that was parsed and printed again.

use proc_macro2::Span;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprParen, Type, TypeParen, token};

/// rustc ignores the invisible delimiters that a procedural macro hands back, so `$a * 2` would
/// regroup. This turns them into parentheses where that matters.
pub struct KeepGrouping;

impl VisitMut for KeepGrouping {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::Group(group) = expr
            && !matches!(
                *group.expr,
                Expr::Lit(_) | Expr::Path(_) | Expr::Block(_) | Expr::Macro(_)
            )
        {
            *expr = parenthesized(std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER));
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::Group(group) = ty
            && matches!(*group.elem, Type::TraitObject(_) | Type::ImplTrait(_))
        {
            *ty = Type::Paren(TypeParen {
                attrs: Vec::new(),
                paren_token: token::Paren(Span::mixed_site()),
                elem: group.elem.clone(),
            });
        }
    }
}

/// Puts the expression in parentheses that no lint takes for the user's own.
pub fn parenthesized(expr: Expr) -> Expr {
    Expr::Paren(ExprParen {
        attrs: Vec::new(),
        paren_token: token::Paren(Span::mixed_site()),
        expr: Box::new(expr),
    })
}
