//! The arguments of `format!` and its kin.

use selftest_base::ty::Ty;

use super::{Expr, Kind, Lowering, Piece};
use crate::index::parse::{source_text, string_in};
use crate::index::template::{self, Segment};

/// The arguments of one template, which grow by those that it captures.
struct Arguments<'t, 'l, 'a> {
    lowering: &'t mut Lowering<'l, 'a>,
    values: Vec<Expr>,
    names: Vec<(String, usize)>,
    next: usize,
}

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
        let mut arguments = Arguments {
            lowering: self,
            values: Vec::new(),
            names: Vec::new(),
            next: 0,
        };
        for (at, mut arg) in args.iter().skip(1).enumerate() {
            if let syn::Expr::Assign(named) = arg {
                arguments.names.push((source_text(&named.left), at));
                arg = &named.right;
            }
            arguments.values.push(arguments.lowering.expr(arg));
        }
        let before = before.replace('{', "{{").replace('}', "}}");
        let template = format!("{before}{template}{after}");
        let pieces = template::parse(&template)?
            .into_iter()
            .map(|segment| arguments.piece(segment));
        let pieces = pieces.collect::<Option<_>>()?;
        Some(Kind::Format(arguments.values, pieces, result))
    }
}

impl Arguments<'_, '_, '_> {
    fn position(&mut self, name: &str) -> Option<usize> {
        if name.is_empty() {
            self.next += 1;
            return Some(self.next - 1).filter(|&at| at < self.values.len());
        }
        let known = self
            .names
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, at)| *at);
        if let Some(at) = name.parse().ok().or(known) {
            return (at < self.values.len()).then_some(at);
        }
        self.values
            .push(*self.lowering.node_here(&syn::parse_str(name).ok()?));
        Some(self.values.len() - 1)
    }

    fn piece(&mut self, segment: Segment) -> Option<Piece> {
        let placeholder = match segment {
            Segment::Text(text) => return Some(Piece::Text(text)),
            Segment::Placeholder(placeholder) => placeholder,
        };
        let mut given = |argument: Option<&str>| {
            argument.map_or(Some(None), |name| self.position(name).map(Some))
        };
        Some(Piece::Value {
            width: given(placeholder.width)?,
            precision: given(placeholder.precision)?,
            at: self.position(placeholder.value)?,
            style: placeholder.style,
        })
    }
}
