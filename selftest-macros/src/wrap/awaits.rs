//! Tells the call of each `.await` in its body, so that the body can stay where it is.

use proc_macro2::TokenTree::{Group, Punct};
use proc_macro2::{Spacing, TokenStream};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item, Macro};

use crate::{hygienic, show};

/// These neither await nor return, unless their arguments do.
const PLAIN_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne \
    cfg concat dbg env eprint eprintln format format_args include_bytes include_str matches panic \
    print println stringify todo unimplemented unreachable vec write writeln \
    anyhow eyre json trace debug info warn error";

/// Returns whether it could. If a macro may hide an await or an exit, the body is left as it is.
pub fn follow(body: &mut Block) -> bool {
    let (mut copy, mut follow) = (body.clone(), Follow { sees_all: true });
    follow.visit_block_mut(&mut copy);
    if follow.sees_all {
        *body = copy;
    }
    follow.sees_all
}

struct Follow {
    sees_all: bool,
}

impl VisitMut for Follow {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) | Expr::Const(_) => return,
            Expr::Verbatim(tokens) => self.sees_all &= !show::mentions(tokens, "await"),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        if let Expr::Await(wait) = expr {
            let (attrs, operand, keyword) = (&wait.attrs, &wait.base, wait.await_token);
            let follow = hygienic!(::selftest::__private::Call::follow(
                &mut selftest_call,
                &mut selftest_future
            ));
            // This is how rustc expands an await, so temporaries and the future drop when they did.
            *expr = syn::parse2(hygienic! {
                #(#attrs)*
                (match ::core::future::IntoFuture::into_future(#operand) {
                    mut selftest_future => #follow.#keyword,
                })
            })
            .unwrap_or_else(|_| {
                self.sees_all = false;
                Expr::PLACEHOLDER
            });
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let name = call.path.segments.last().map(|last| &last.ident);
        self.sees_all &= name
            .is_some_and(|name| PLAIN_MACROS.split(' ').any(|plain| name == plain))
            && !["await", "return"]
                .iter()
                .any(|word| show::mentions(&call.tokens, word))
            && !has_exit(call.tokens.clone());
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

/// Whether they have a `?` after an operand, as opposed to the one in `info!(?value)`, or another macro.
fn has_exit(tokens: TokenStream) -> bool {
    let mut follows_operand = false;
    tokens.into_iter().any(|token| {
        let is_exit = match &token {
            Group(group) => has_exit(group.stream()),
            Punct(mark) => {
                follows_operand
                    && (mark.as_char() == '?'
                        || mark.as_char() == '!' && mark.spacing() == Spacing::Alone)
            }
            _ => false,
        };
        follows_operand = !matches!(token, Punct(_));
        is_exit
    })
}
