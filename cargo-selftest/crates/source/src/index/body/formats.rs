//! The arguments of `format!` and its kind.

use selftest_base::ty::Ty;

use super::expressions::Lowering;
use super::{Expr, Format};
use crate::index::parse::{source_text, string_in};
use crate::index::template::placeholders;

impl Lowering<'_> {
    /// `args` starts at the template.
    pub fn format(&mut self, sink: Option<Expr>, args: &[syn::Expr], result: Ty) -> Expr {
        let template = args.first().and_then(string_in);
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for arg in args.iter().skip(template.iter().len()) {
            let (name, value) = match arg {
                syn::Expr::Assign(named) => (source_text(&named.left), &*named.right),
                _ => (String::new(), arg),
            };
            names.push(name);
            values.push(self.expr(value));
        }
        let (mut shown, mut next) = (Vec::new(), 0);
        for placeholder in placeholders(&template.unwrap_or_default()) {
            let name = placeholder.value;
            // `.*` takes the precision from an argument of its own.
            next += usize::from(placeholder.precision == Some(""));
            let position = if name.is_empty() {
                next += 1;
                next - 1
            } else if let Ok(position) = name.parse() {
                position
            } else if let Some(position) = names.iter().position(|known| known == name) {
                position
            } else if let Ok(captured) = syn::parse_str(name) {
                values.push(self.expr(&captured));
                values.len() - 1
            } else {
                continue;
            };
            shown.push((position, placeholder.trait_name()));
        }
        Expr::Format(Box::new(Format {
            sink,
            args: values,
            shown,
            result,
        }))
    }
}
