//! Hands the calling context to the tasks and threads that a body spawns.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Item};

use crate::hygienic;

pub fn carry_context(body: &mut Block) {
    Spawns.visit_block_mut(body);
}

struct Spawns;

/// Only where any future or any `FnOnce` is sure to do, so that no build can break.
fn wrap(path: &[String], argument: Option<&mut Expr>) {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    let Some(argument) = argument else { return };
    let wrapper = match (&path[..], &*argument) {
        ([.., "thread", "spawn"] | [.., "spawn_blocking"], Expr::Closure(closure))
            if closure.inputs.is_empty() =>
        {
            hygienic!(in_context_fn)
        }
        ([.., "spawn" | "spawn_local"], Expr::Async(_))
        | (["tokio", .., "spawn" | "spawn_local"], _) => hygienic!(in_context),
        _ => return,
    };
    *argument = Expr::Verbatim(hygienic!(::selftest::#wrapper(#argument)));
}

impl VisitMut for Spawns {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        match expr {
            Expr::Call(call) if call.args.len() == 1 => {
                if let Expr::Path(function) = &*call.func {
                    let path: Vec<String> = function
                        .path
                        .segments
                        .iter()
                        .map(|segment| segment.ident.to_string())
                        .collect();
                    wrap(&path, call.args.first_mut());
                }
            }
            Expr::MethodCall(call) if call.args.len() == 1 => {
                wrap(&[call.method.to_string()], call.args.first_mut())
            }
            _ => {}
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
