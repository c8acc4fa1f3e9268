//! The template of `format!` and its kin.

use super::Lowering;
use crate::index::parse::{source_text, string_in};
use crate::program::ir::{Expr, Kind, Piece, Style};

/// The arguments of one template, which grow by those that it captures.
struct Arguments<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    values: Vec<Expr>,
    names: Vec<(String, usize)>,
    next: usize,
}

impl Lowering<'_> {
    /// `args` starts with the template, unless it is empty.
    pub fn format(&mut self, before: &str, args: &[syn::Expr], after: &str) -> Option<Kind> {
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
        let (mut pieces, mut text, mut rest) = (Vec::new(), before.to_owned(), template.as_str());
        while let Some(at) = rest.find(['{', '}']) {
            text += &rest[..at];
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                text += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let (placeholder, tail) = rest[1..].split_once('}')?;
            pieces.extend([
                Piece::Text(std::mem::take(&mut text)),
                arguments.placeholder(placeholder)?,
            ]);
            rest = tail;
        }
        pieces.push(Piece::Text(text + rest + after));
        Some(Kind::Format(arguments.values, pieces))
    }
}

impl Arguments<'_, '_> {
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

    /// Takes a width or a precision off the front: a number, or else the position of an argument.
    fn count(&mut self, spec: &mut &str) -> Option<(Option<usize>, Option<usize>)> {
        if let Some(rest) = spec.strip_prefix('*') {
            *spec = rest;
            return Some((None, Some(self.position("")?)));
        }
        if let Some((name, rest)) = spec.split_once('$').filter(|(name, _)| !name.contains('.')) {
            *spec = rest;
            return Some((None, Some(self.position(name)?)));
        }
        let (digits, rest) = spec.split_at(
            spec.find(|c: char| !c.is_ascii_digit())
                .unwrap_or(spec.len()),
        );
        *spec = rest;
        Some((digits.parse().ok(), None))
    }

    fn placeholder(&mut self, text: &str) -> Option<Piece> {
        let (name, mut spec) = text.split_once(':').unwrap_or((text, ""));
        let mut style = Style::default();
        if let Some((at, align)) = spec
            .char_indices()
            .take(2)
            .filter(|(_, c)| "<^>".contains(*c))
            .last()
        {
            (style.fill, style.align, spec) =
                (spec[..at].chars().next(), Some(align), &spec[at + 1..]);
        }
        let mut flag = |mark: char| {
            spec.strip_prefix(mark)
                .filter(|rest| !rest.starts_with('$'))
                .map(|rest| spec = rest)
                .is_some()
        };
        (style.has_sign, style.is_alternate, style.pads_zeros) = (flag('+'), flag('#'), flag('0'));
        let (width, mut precision);
        (style.width, width) = self.count(&mut spec)?;
        precision = None;
        if let Some(rest) = spec.strip_prefix('.') {
            spec = rest;
            (style.precision, precision) = self.count(&mut spec)?;
        }
        style.kind = spec.trim().to_owned();
        Some(Piece::Value {
            at: self.position(name.trim())?,
            style,
            width,
            precision,
        })
    }
}
