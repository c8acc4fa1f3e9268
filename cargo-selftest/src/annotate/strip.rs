//! Takes every trace of `selftest` out of a source file. Works on tokens, so that it also reaches
//! into macros and does not mind how the file has been formatted since.

use std::collections::BTreeMap;
use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::mount::mount_at;
use super::plain_tests::{self, Module};
use super::plan::OBSERVE_COMMENT;
use super::text::{Blank, Edits};
use crate::index::parse::{imports_of, is_punct, is_word};

/// What `use selftest::*` brings into scope.
const EXPORTS: &[&str] = &[
    "Calls",
    "Observe",
    "case",
    "category",
    "component",
    "deploy_hook",
    "expect",
    "expect_alongside",
    "external",
    "fixture",
    "service",
    "skip",
];

/// What becomes of `selftest::mount!` lines.
#[derive(Clone, Copy)]
pub enum Mounts<'a> {
    Remove,
    /// They become test modules. This is the way from the file's directory to the suite's.
    Keep(&'a str),
}

struct Stripper<'a> {
    edits: Edits<'a>,
    mounts: Mounts<'a>,
    /// From a name that the file imports from `selftest` to the name that it has there.
    imports: BTreeMap<String, String>,
    derives_observe: bool,
}

/// `None` if the file does not consist of Rust tokens. A case becomes a plain test.
pub fn strip(source: &str, mounts: Mounts) -> Option<String> {
    let (edits, tokens) = Edits::new(source)?;
    let mut stripper = Stripper {
        edits,
        mounts,
        imports: BTreeMap::new(),
        derives_observe: false,
    };
    stripper.read_imports(tokens.clone());
    stripper.walk(tokens, true);
    Some(stripper.edits.apply())
}

/// Whether the code, comments aside, has a path that starts with `selftest::`.
pub fn mentions_selftest(source: &str) -> bool {
    fn search(tokens: TokenStream) -> bool {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        tokens.windows(3).any(|path| {
            is_word(&path[0], "selftest") && path[1..].iter().all(|token| is_punct(token, ':'))
        }) || tokens
            .iter()
            .any(|token| matches!(token, TokenTree::Group(group) if search(group.stream())))
    }
    Edits::new(source).is_some_and(|(_, tokens)| search(tokens))
}

/// The tokens up to and with the first `;`.
fn statement(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    tokens
        .iter()
        .position(|token| is_punct(token, ';'))
        .map(|end| &tokens[..=end])
}

fn without_leading_colons(tokens: &[TokenTree]) -> &[TokenTree] {
    &tokens[tokens
        .iter()
        .take_while(|token| is_punct(token, ':'))
        .count()..]
}

/// The `use selftest…;` or `extern crate selftest;` that the tokens start with, attributes and all.
fn import_at(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let mut rest = tokens;
    loop {
        rest = match rest {
            [pound, TokenTree::Group(_), rest @ ..]
                if is_punct(pound, '#') || is_word(pound, "pub") =>
            {
                rest
            }
            [public, rest @ ..] if is_word(public, "pub") => rest,
            _ => break,
        };
    }
    let path = match rest {
        [keyword, path @ ..] if is_word(keyword, "use") => without_leading_colons(path),
        [first, second, path @ ..] if is_word(first, "extern") && is_word(second, "crate") => path,
        _ => return None,
    };
    let item = statement(tokens)
        .filter(|_| path.first().is_some_and(|first| is_word(first, "selftest")))?;
    // The crate may have a module of its own by that name.
    let text = statement(path)?
        .iter()
        .cloned()
        .collect::<TokenStream>()
        .to_string();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_ours =
        !text.contains("::") || text.contains('*') || words.any(|word| EXPORTS.contains(&word));
    is_ours.then_some(item)
}

impl Stripper<'_> {
    fn read_imports(&mut self, tokens: TokenStream) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            if let TokenTree::Group(group) = token {
                self.read_imports(group.stream());
            }
            let item = import_at(&tokens[position..])
                .and_then(|item| syn::parse2(item.iter().cloned().collect()).ok());
            for mut leaf in item.iter().flat_map(imports_of) {
                match leaf.name {
                    Some(name) => self
                        .imports
                        .extend(leaf.path.pop().map(|original| (name, original))),
                    None => self.imports.extend(
                        EXPORTS
                            .iter()
                            .map(|name| ((*name).to_owned(), (*name).to_owned())),
                    ),
                }
            }
        }
    }

    /// The name in `selftest` of the path that the tokens start with.
    fn our_name(&self, tokens: &[TokenTree]) -> Option<String> {
        match without_leading_colons(tokens) {
            [krate, colon, _, name, ..] if is_word(krate, "selftest") && is_punct(colon, ':') => {
                Some(name.to_string())
            }
            [TokenTree::Ident(name), ..] => self.imports.get(&name.to_string()).cloned(),
            _ => None,
        }
    }

    fn walk(&mut self, tokens: TokenStream, is_file: bool) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut module = Module::default();
        // The variables that hold a `selftest::Calls`.
        let mut watchers = Vec::new();
        let mut rest = tokens.as_slice();
        while let [first, others @ ..] = rest {
            let length = if let Some(import) = import_at(rest) {
                self.edits.remove(self.edits.extent(import), Blank::Merge);
                import.len()
            } else if let [pound, TokenTree::Group(attribute), item @ ..] = rest
                && is_punct(pound, '#')
            {
                let range = self.edits.extent(&rest[..2]);
                let meta: Vec<TokenTree> = attribute.stream().into_iter().collect();
                let is_case = self.our_name(&meta).as_deref() == Some("case");
                if let Some(function) = plain_tests::scripted_case(item).filter(|_| is_case) {
                    let whole = self.edits.extent(&rest[..2 + function.len()]);
                    plain_tests::remove_case(&mut self.edits, whole);
                    rest = &item[function.len()..];
                    continue;
                }
                if is_case {
                    plain_tests::convert_case(&mut self.edits, &mut module, range, &meta, item);
                } else if self.strip_meta(&meta) {
                    self.remove_attribute(range);
                }
                2
            } else if let Some((call, name)) = mount_at(without_leading_colons(rest)) {
                let length = rest.len() - without_leading_colons(rest).len() + call.len();
                self.unmount(self.edits.extent(&rest[..length]), &name, is_file);
                length
            } else if let Some(statement) = self.our_statement(rest, &mut watchers) {
                self.edits
                    .remove(self.edits.extent(statement), Blank::Merge);
                statement.len()
            } else {
                if let TokenTree::Group(group) = first {
                    self.walk(group.stream(), false);
                }
                rest.len() - others.len()
            };
            rest = &rest[length..];
        }
    }

    /// A call of `deploy_hook`, `embed!` or `suite!`, a `let` of a `Calls`, or an assertion on one.
    fn our_statement<'t>(
        &self,
        tokens: &'t [TokenTree],
        watchers: &mut Vec<String>,
    ) -> Option<&'t [TokenTree]> {
        match tokens {
            [keyword, name, equals, value @ ..]
                if is_word(keyword, "let") && is_punct(equals, '=') =>
            {
                self.our_name(value).filter(|name| name == "Calls")?;
                watchers.push(name.to_string());
            }
            [
                TokenTree::Ident(name),
                bang,
                TokenTree::Group(arguments),
                ..,
            ] if is_punct(bang, '!') && name.to_string().starts_with("assert") => {
                let subject = arguments.stream().into_iter().next()?.to_string();
                watchers.contains(&subject).then_some(())?;
            }
            [_, _, _, _, bang, ..] if is_punct(bang, '!') && is_word(&tokens[0], "selftest") => {
                self.our_name(tokens)
                    .filter(|name| name == "embed" || name == "suite")?;
            }
            _ => _ = self.our_name(tokens).filter(|name| name == "deploy_hook")?,
        }
        statement(tokens)
    }

    fn unmount(&mut self, range: Range<usize>, name: &str, is_file: bool) {
        match self.mounts {
            Mounts::Remove => self.edits.remove(range, Blank::Take),
            Mounts::Keep(suite) => self
                .edits
                .replace(range, &plain_tests::module(name, suite, is_file)),
        }
    }

    fn remove_attribute(&mut self, mut range: Range<usize>) {
        if self.edits.text()[range.end..].starts_with(OBSERVE_COMMENT) {
            range.end += OBSERVE_COMMENT.len();
        }
        self.edits.remove(range, Blank::Keep);
    }

    /// Returns whether all of it is ours, and must go. If only parts are, it takes those out.
    fn strip_meta(&mut self, meta: &[TokenTree]) -> bool {
        match meta {
            [name, TokenTree::Group(list)] if is_word(name, "derive") => self.strip_list(list, 0),
            [name, TokenTree::Group(list)] if is_word(name, "cfg_attr") => self.strip_list(list, 1),
            [name, TokenTree::Group(list)] if is_word(name, "observe") => {
                self.derives_observe && list.delimiter() == Delimiter::Parenthesis
            }
            _ => {
                let name = self.our_name(meta);
                self.derives_observe |= name.as_deref() == Some("Observe");
                name.is_some()
            }
        }
    }

    /// The same for a list whose first `fixed` members are no attributes.
    fn strip_list(&mut self, list: &Group, fixed: usize) -> bool {
        let tokens: Vec<TokenTree> = list.stream().into_iter().collect();
        let members: Vec<&[TokenTree]> = tokens
            .split(|token| is_punct(token, ','))
            .filter(|member| !member.is_empty())
            .collect();
        let ours: Vec<usize> = (fixed..members.len())
            .filter(|position| self.strip_meta(members[*position]))
            .collect();
        if !ours.is_empty() && ours.len() == members.len() - fixed {
            return true;
        }
        let last_kept = (0..members.len()).rfind(|position| !ours.contains(position));
        for position in ours {
            let own = self.edits.extent(members[position]);
            // With the comma after it, or at the end of the list with the one before.
            let range = if Some(position) < last_kept {
                own.start..self.edits.extent(members[position + 1]).start
            } else {
                self.edits.extent(members[position - 1]).end..own.end
            };
            self.edits.replace(range, "");
        }
        false
    }
}
