//! What is noted of a body while it is lowered: the names that it calls, the fields that it changes, and its routes.

use syn::Expr as Syntax;

use super::Lowering;
use super::expressions::member;
use crate::index::listed;
use crate::index::parse::{last_name, name_of, source_text, string_in};
use crate::program::ir::{Item, Route};

pub const HTTP_METHODS: &str = "delete get head options patch post put";

impl Lowering<'_> {
    pub fn note_uses(&mut self, expr: &Syntax) {
        match expr {
            Syntax::Path(path) => self.note_name(last_name(&path.path)),
            Syntax::MethodCall(call) => {
                let name = name_of(&call.method);
                if listed(
                    "set replace store swap take insert fetch_add fetch_sub",
                    &name,
                ) {
                    self.note_change(&call.receiver);
                }
                if let ("route", Some(Some(path)), Some(handlers)) =
                    (&*name, call.args.first().map(string_in), call.args.get(1))
                {
                    self.note_routes(&path, handlers);
                }
                self.program.has_nested_routes |= name == "nest";
                self.note_name(name);
            }
            Syntax::Assign(assign) => self.note_change(&assign.left),
            Syntax::Reference(inner) if inner.mutability.is_some() => self.note_change(&inner.expr),
            Syntax::Binary(binary) => {
                let symbol = source_text(&binary.op);
                if symbol.ends_with('=') && !listed("== != <= >=", &symbol) {
                    self.note_change(&binary.left);
                }
            }
            _ => {}
        }
    }

    fn note_name(&mut self, name: String) {
        if let Some(function) = self.function {
            self.program.names.entry(function).or_default().insert(name);
        }
    }

    fn note_change(&mut self, place: &Syntax) {
        match place {
            Syntax::Field(field) => _ = self.program.changed_fields.insert(member(&field.member)),
            Syntax::Unary(inner) => self.note_change(&inner.expr),
            _ => {}
        }
    }

    /// `get(one).post(other)`.
    fn note_routes(&mut self, path: &str, handlers: &Syntax) {
        let (method, handler) = match handlers {
            Syntax::MethodCall(call) => {
                self.note_routes(path, &call.receiver);
                (name_of(&call.method), call.args.first())
            }
            Syntax::Call(call) => match &*call.func {
                Syntax::Path(function) => (last_name(&function.path), call.args.first()),
                _ => return,
            },
            _ => return,
        };
        if let Some(Syntax::Path(handler)) = handler.filter(|_| listed(HTTP_METHODS, &method))
            && let Item::Free(handler, _) = self.item(None, &handler.path)
        {
            self.program.routes.push(Route {
                method: method.to_uppercase(),
                path: path.to_owned(),
                handler,
            });
        }
    }
}
