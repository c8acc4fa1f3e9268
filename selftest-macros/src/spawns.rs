//! Hands the calling context to the tasks and threads that a body spawns.

use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprCall, Ident, Item, Local, Pat, Stmt};

use crate::hygienic;

pub fn carry_context(body: &mut Block) {
    Spawns::default().visit_block_mut(body);
}

#[derive(Default)]
struct Spawns {
    /// The variables that hold a `JoinSet`, whose `spawn` takes any future.
    sets: Vec<Ident>,
}

/// Only where any future or any `FnOnce` is sure to do, so that no build can break.
fn wrap(path: &[String], argument: Option<&mut Expr>, is_detached: bool) {
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    let Some(argument) = argument else { return };
    let (for_future, for_closure) = match is_detached {
        true => (
            hygienic!(__private::detached),
            hygienic!(__private::detached_fn),
        ),
        false => (hygienic!(in_context), hygienic!(in_context_fn)),
    };
    let wrapper = match (&path[..], &*argument) {
        ([.., "thread", "spawn"] | [.., "spawn_blocking"], Expr::Closure(closure))
            if closure.inputs.is_empty() =>
        {
            for_closure
        }
        ([.., "spawn" | "spawn_local"], Expr::Async(_))
        | (["tokio", .., "spawn" | "spawn_local"], _) => for_future,
        _ => return,
    };
    *argument = Expr::Verbatim(hygienic!(::selftest::#wrapper(#argument)));
}

impl Spawns {
    fn call(&mut self, call: &mut ExprCall, is_detached: bool) {
        visit_mut::visit_expr_call_mut(self, call);
        if let (Expr::Path(function), 1) = (&*call.func, call.args.len()) {
            let segments = function.path.segments.iter();
            let path: Vec<String> = segments.map(|segment| segment.ident.to_string()).collect();
            wrap(&path, call.args.first_mut(), is_detached);
        }
    }
}

impl VisitMut for Spawns {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        let discarded = match statement {
            Stmt::Expr(expr, Some(_)) => Some(expr),
            Stmt::Local(local) if matches!(local.pat, Pat::Wild(_)) => {
                local.init.as_mut().map(|init| &mut *init.expr)
            }
            _ => None,
        };
        // A method such as `JoinSet::spawn` keeps a handle of its own.
        match discarded {
            Some(Expr::Call(call)) => self.call(call, true),
            _ => visit_mut::visit_stmt_mut(self, statement),
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        visit_mut::visit_local_mut(self, local);
        let pattern = match &local.pat {
            Pat::Type(typed) => &typed.pat,
            other => other,
        };
        let Pat::Ident(variable) = pattern else {
            return;
        };
        self.sets.retain(|set| *set != variable.ident);
        if let Some(Expr::Call(made)) = local.init.as_ref().map(|init| &*init.expr)
            && let Expr::Path(function) = &*made.func
            && made.args.is_empty()
            && function
                .path
                .segments
                .iter()
                .any(|segment| segment.ident == "JoinSet")
        {
            self.sets.push(variable.ident.clone());
        }
    }

    fn visit_expr_call_mut(&mut self, call: &mut ExprCall) {
        self.call(call, false);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::MethodCall(call) = expr
            && call.args.len() == 1
        {
            let is_on_set = matches!(&*call.receiver, Expr::Path(name) if self.sets.iter().any(|set| name.path.is_ident(set)));
            let owner = is_on_set.then(|| "tokio".to_owned());
            let path = Vec::from_iter(owner.into_iter().chain([call.method.to_string()]));
            wrap(&path, call.args.first_mut(), false);
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}
