//! The arguments of `format!` and its kin.

use selftest_base::ty::Ty;

use super::{Kind, Lowering, Piece};
use crate::index::parse::{source_text, string_in};
use crate::index::template::{self, Segment};

impl Lowering<'_, '_> {
    /// `args` starts with the template, unless it is empty.
    pub fn format(
        &mut self,
        before: &str,
        args: &[syn::Expr],
        after: &str,
        result: Ty,
    ) -> Option<Kind> {
        let template = args.first().map_or(Some(String::new()), string_in)?;
        let (mut values, mut names) = (Vec::new(), Vec::new());
        for (at, mut arg) in args.iter().skip(1).enumerate() {
            if let syn::Expr::Assign(named) = arg {
                names.push((source_text(&named.left), at));
                arg = &named.right;
            }
            values.push(self.expr(arg));
        }

        // The arguments grow by those that the template captures.
        let mut turns = 0..;
        let mut position = |name: &str| {
            let named = names.iter().find(|(known, _)| known == name);
            let given = match name {
                "" => turns.next(),
                _ => name.parse().ok().or(named.map(|(_, at)| *at)),
            };
            if let Some(at) = given {
                return (at < values.len()).then_some(at);
            }
            values.push(*self.node_here(&syn::parse_str(name).ok()?));
            Some(values.len() - 1)
        };
        let piece = |segment| {
            let placeholder = match segment {
                Segment::Text(text) => return Some(Piece::Text(text)),
                Segment::Placeholder(placeholder) => placeholder,
            };
            let mut given = |argument: Option<&str>| {
                argument.map_or(Some(None), |name| position(name).map(Some))
            };
            Some(Piece::Value {
                width: given(placeholder.width)?,
                precision: given(placeholder.precision)?,
                at: position(placeholder.value)?,
                style: placeholder.style,
            })
        };

        let before = before.replace('{', "{{").replace('}', "}}");
        let template = format!("{before}{template}{after}");
        let pieces = template::parse(&template)?.into_iter().map(piece);
        let pieces = pieces.collect::<Option<_>>()?;
        Some(Kind::Format(values, pieces, result))
    }
}
