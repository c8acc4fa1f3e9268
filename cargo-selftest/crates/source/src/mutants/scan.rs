//! Finds the bodies and the constants of a file. It goes by tokens, so that it also finds those in macros.

use std::ops::Range;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use selftest_base::ty::Ty;
use syn::spanned::Spanned;

use crate::index::parse::{is_punct, is_word};
use crate::index::{Function, Index, Role, edition2015};

pub struct Scan<'s> {
    pub path: &'s Path,
    pub text: &'s str,
    line_starts: Vec<usize>,
    pub bodies: Vec<Body>,
    /// The name, the type and the value of each `const` and `static`.
    pub constants: Vec<(String, Ty, syn::Expr)>,
}

pub struct Body {
    /// Its position in the index.
    pub function: usize,
    pub range: Range<usize>,
    pub block: syn::Block,
}

pub fn range_of(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

impl<'s> Scan<'s> {
    pub fn new(index: &Index, path: &'s Path, text: &'s str) -> Scan<'s> {
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let mut scan = Scan {
            path,
            text,
            line_starts: [0].into_iter().chain(breaks).collect(),
            bodies: Vec::new(),
            constants: Vec::new(),
        };
        let is_tested = |function: &Function| {
            function.file == path
                && function.foreign_crate.is_none()
                && !matches!(
                    function.role,
                    Role::External | Role::Fixture | Role::Skipped
                )
        };
        let functions = index.functions.iter().enumerate();
        let functions = Vec::from_iter(functions.filter(|(_, function)| is_tested(function)));
        // This makes a name of each variable of a macro, and moves nothing.
        let tokens = text.replace('$', "_").parse().unwrap_or_default();
        scan.walk(tokens, &functions);
        scan
    }

    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    /// The code of a node, as it is written.
    pub fn code(&self, node: &impl Spanned) -> &'s str {
        &self.text[range_of(node)]
    }

    /// The code of `whole`, with other code in some of its parts. They must be in order.
    pub fn edited(&self, whole: Range<usize>, parts: &[(Range<usize>, &str)]) -> String {
        let (mut code, mut end) = (String::new(), whole.start);
        for (range, new) in parts {
            code.extend([&self.text[end..range.start], new]);
            end = range.end;
        }
        code + &self.text[end..whole.end]
    }

    fn walk(&mut self, tokens: TokenStream, functions: &[(usize, &Function)]) {
        let tokens = Vec::from_iter(tokens);
        for (position, token) in tokens.iter().enumerate() {
            let item = tokens[position..]
                .split(|token| is_punct(token, ';'))
                .next();
            match token {
                TokenTree::Group(group) => self.walk(group.stream(), functions),
                _ if is_word(token, "fn") => {
                    let body = self.body(item.unwrap_or_default(), functions);
                    self.bodies.extend(body);
                }
                _ if is_word(token, "const") || is_word(token, "static") => {
                    self.constants.extend(constant(item.unwrap_or_default()));
                }
                _ => {}
            }
        }
    }

    /// The body of the function that the tokens start with, if it is built and lies in no other body.
    fn body(&self, tokens: &[TokenTree], functions: &[(usize, &Function)]) -> Option<Body> {
        let TokenTree::Ident(name) = tokens.get(1)? else {
            return None;
        };
        let group = tokens.iter().find_map(crate::index::parse::braced)?;
        let (range, line) = (range_of(group), name.span().start().line);
        let is_nested = |outer: &Body| outer.range.contains(&range.start);
        let has_repetition = self.text[range.clone()].contains("$(");
        (!self.bodies.last().is_some_and(is_nested) && !has_repetition).then_some(())?;
        let is_variable = self.code(name).starts_with('$');
        let (function, _) = functions.iter().find(|(_, function)| {
            (function.line..=function.last_line).contains(&line)
                && (is_variable
                    || name.to_string().trim_start_matches("r#")
                        == function.name.trim_start_matches("r#"))
        })?;
        let block = syn::parse2(group.to_token_stream())
            .or_else(|_| syn::parse2(edition2015::modernize(group.to_token_stream())));
        Some(Body {
            function: *function,
            range,
            block: block.ok()?,
        })
    }
}

fn constant(tokens: &[TokenTree]) -> Option<(String, Ty, syn::Expr)> {
    let [_, TokenTree::Ident(name), colon, rest @ ..] = tokens else {
        return None;
    };
    is_punct(colon, ':').then_some(())?;
    let (ty, value) = rest.split_at(rest.iter().position(|token| is_punct(token, '='))?);
    let value = syn::parse2(value[1..].iter().cloned().collect()).ok()?;
    let ty = TokenStream::from_iter(ty.iter().cloned()).to_string();
    Some((name.to_string(), Ty::parse(&ty), value))
}
