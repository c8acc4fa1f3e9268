//! Finds the functions that the body of a `macro_rules!` writes. A body is no Rust yet, so this goes
//! by tokens.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;

use proc_macro2::{Group, LineColumn, TokenStream, TokenTree};
use syn::Meta;

use super::known::listed;
use super::panics::{self, Assertion};
use super::parse::{braced, has_attribute, is_punct, is_word, name_of, words_in};

/// The rules of the crate's `macro_rules!`, by name.
#[derive(Clone, Default)]
pub struct Definitions(Rc<BTreeMap<String, TokenStream>>);

impl Definitions {
    pub fn rules(&self, name: &str) -> Option<TokenStream> {
        self.0.get(name).cloned()
    }

    pub fn learn(&mut self, item: &syn::ItemMacro) {
        if let Some(name) = &item.ident {
            let rules = Rc::make_mut(&mut self.0).entry(name_of(name)).or_default();
            rules.extend(item.mac.tokens.clone());
        }
    }
}

/// A function as a macro's body has it, before the variables are filled in.
pub struct Stencil {
    pub file: Rc<Path>,
    /// Other crates can call the macro.
    pub is_exported: bool,
    /// `None` if a variable gives it.
    pub name: Option<String>,
    pub function: Header,
    /// The `impl` block around it, if the body has that too.
    pub block: Option<Header>,
    pub body_words: BTreeSet<String>,
    pub assertions: Vec<Assertion>,
}

/// What precedes the braces of a function or an `impl` block.
#[derive(Clone)]
pub struct Header {
    /// Where it starts, after its attributes.
    pub start: LineColumn,
    pub last_line: usize,
    /// Those of its attributes that are ours.
    pub marks: Vec<Meta>,
    /// The names in it that no variable gives.
    pub words: BTreeSet<String>,
}

impl Stencil {
    pub fn lines(&self) -> RangeInclusive<usize> {
        self.function.start.line..=self.function.last_line
    }
}

struct Scanner<'s> {
    file: &'s Rc<Path>,
    is_exported: bool,
    found: Vec<Stencil>,
}

pub fn stencils(definition: &syn::ItemMacro, file: &Rc<Path>) -> Vec<Stencil> {
    let mut scanner = Scanner {
        file,
        is_exported: has_attribute(&definition.attrs, "macro_export"),
        found: Vec::new(),
    };
    for rule in Vec::from_iter(definition.mac.tokens.clone()).windows(2) {
        if let [arrow, TokenTree::Group(body)] = rule
            && is_punct(arrow, '>')
        {
            scanner.items(body.stream(), None);
        }
    }
    scanner.found
}

impl Scanner<'_> {
    fn items(&mut self, tokens: TokenStream, block: Option<&Header>) {
        let tokens = Vec::from_iter(tokens);
        let (mut rest, mut marks) = (tokens.as_slice(), Vec::new());
        while !rest.is_empty() {
            let length = match rest {
                [pound, TokenTree::Group(attribute), ..] if is_punct(pound, '#') => {
                    let meta = syn::parse2::<Meta>(attribute.stream());
                    marks.extend(meta.ok().filter(is_ours));
                    2
                }
                [dollar, TokenTree::Group(repeated), after @ ..] if is_punct(dollar, '$') => {
                    self.items(repeated.stream(), block);
                    let is_operator = |token| "*+?".chars().any(|c| is_punct(token, c));
                    3 + after.iter().position(is_operator).unwrap_or(0)
                }
                _ => {
                    let is_end = |token| is_punct(token, ';') || braced(token).is_some();
                    let end = rest.iter().position(is_end).unwrap_or(rest.len());
                    let marks = std::mem::take(&mut marks);
                    if let Some(body) = rest.get(end).and_then(braced) {
                        self.item(&rest[..end], body, marks, block);
                    }
                    end + 1
                }
            };
            rest = rest.get(length..).unwrap_or_default();
        }
    }

    fn item(&mut self, head: &[TokenTree], body: &Group, marks: Vec<Meta>, block: Option<&Header>) {
        let is_keyword = |token: &TokenTree| listed("fn impl mod trait", &token.to_string());
        let header = |first: &TokenTree| Header {
            start: first.span().start(),
            last_line: body.span_close().end().line,
            marks,
            words: fixed_words(head.iter().cloned().collect()),
        };
        let Some(keyword) = head.iter().position(is_keyword) else {
            if matches!(head, [first, name, ..] if is_word(first, "const") && is_word(name, "_")) {
                self.items(body.stream(), None);
            }
            return;
        };
        match (&*head[keyword].to_string(), head.get(keyword + 1)) {
            ("mod", _) => self.items(body.stream(), None),
            ("impl", _) => self.items(body.stream(), Some(&header(&head[0]))),
            ("fn", Some(name @ (TokenTree::Ident(_) | TokenTree::Punct(_)))) => {
                let params = words_in(head[keyword + 2..].iter().cloned().collect());
                self.found.push(Stencil {
                    file: Rc::clone(self.file),
                    is_exported: self.is_exported,
                    name: (!is_punct(name, '$')).then(|| name.to_string()),
                    function: header(&head[0]),
                    block: block.cloned(),
                    body_words: fixed_words(body.stream()),
                    assertions: panics::assertions_in_tokens(body.stream(), &params),
                });
            }
            _ => {}
        }
    }
}

fn is_ours(meta: &Meta) -> bool {
    let first = meta.path().segments.first();
    first.is_some_and(|first| first.ident == "selftest")
}

/// The names that every expansion has: those outside variables, repetitions and calls of macros.
fn fixed_words(tokens: TokenStream) -> BTreeSet<String> {
    let tokens = Vec::from_iter(tokens);
    let is_at = |position: Option<usize>, character| {
        let token = position.and_then(|position| tokens.get(position));
        token.is_some_and(|token| is_punct(token, character))
    };
    let mut words = BTreeSet::new();
    for (position, token) in tokens.iter().enumerate() {
        let before = position.checked_sub(1);
        match token {
            _ if is_at(before, '$') || is_at(Some(position + 1), '!') => {}
            TokenTree::Ident(word) => _ = words.insert(word.to_string()),
            TokenTree::Group(group) if !is_at(before, '!') && !is_at(before, '#') => {
                words.extend(fixed_words(group.stream()))
            }
            _ => {}
        }
    }
    words
}
