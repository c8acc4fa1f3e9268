//! What is noted of a body while it is lowered: the fields that it changes, and its routes.

use syn::Expr as Syntax;

use super::{Item, Lowering, member_name};
use crate::axum;
use crate::index::listed;
use crate::index::parse::name_of;

/// The methods that change a cell or an atomic.
const CHANGING: &str = "set replace store swap take insert fetch_add fetch_sub";

impl Lowering<'_, '_> {
    pub fn note_uses(&mut self, expr: &Syntax) {
        match expr {
            Syntax::MethodCall(call) => {
                if listed(CHANGING, &name_of(&call.method)) {
                    self.note_change(&call.receiver);
                }
                let routes = axum::routes(call, |handler| match self.item(None, handler) {
                    Item::Function(path, _) => Some(path),
                    _ => None,
                });
                self.shared.program.routes.extend(routes);
                self.shared.program.has_nested_routes |= axum::nests_routes(call);
            }
            Syntax::Assign(assign) => self.note_change(&assign.left),
            Syntax::Reference(inner) if inner.mutability.is_some() => self.note_change(&inner.expr),
            _ => {}
        }
    }

    pub fn note_change(&mut self, place: &Syntax) {
        match place {
            Syntax::Field(field) => {
                let changed = &mut self.shared.program.changed_fields;
                changed.insert(member_name(&field.member));
            }
            Syntax::Unary(inner) => self.note_change(&inner.expr),
            _ => {}
        }
    }
}
