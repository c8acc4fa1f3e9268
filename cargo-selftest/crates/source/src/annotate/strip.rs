//! Takes every trace of `selftest` out of a source file. Works on tokens, so that it also reaches
//! into macros and does not mind how the file has been formatted since.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::imports::{Imports, import_at, starts_path, statement, without_leading_colons};
use super::mount::mount_at;
use super::plain_tests;
use super::plan::OBSERVE_COMMENT;
use super::text::{Blank, Edits, line_end};
use super::{lints, own_name};
use crate::index::listed;
use crate::index::parse::{braced, is_punct, is_word};

/// What becomes of `selftest::mount!` lines.
#[derive(Clone, Copy)]
pub enum Mounts<'a> {
    Remove,
    /// Those that have a file become test modules.
    Keep {
        /// From the file's directory to the suite's.
        way: &'a str,
        /// The files that stay there, without their extension.
        units: &'a [String],
    },
}

struct Stripper<'a> {
    edits: Edits<'a>,
    mounts: Mounts<'a>,
    imports: Imports,
    derives_observe: bool,
    is_generated: bool,
}

/// `None` if the file does not consist of Rust tokens. A case becomes a plain test, or else a comment.
pub fn strip(source: &str, mounts: Mounts) -> Option<String> {
    stripped(source, mounts, false)
}

/// Like [`strip`] for a generated file, from which a case that cannot be a plain test is removed.
pub fn strip_generated(source: &str) -> Option<String> {
    stripped(source, Mounts::Remove, true)
}

fn stripped(source: &str, mounts: Mounts, is_generated: bool) -> Option<String> {
    let source = &super::plain_states::as_assertions(source);
    let (edits, tokens) = Edits::new(source)?;
    let tokens = own_name::set_apart(tokens);
    let mut stripper = Stripper {
        edits,
        mounts,
        imports: Imports::of(tokens.clone()),
        derives_observe: false,
        is_generated,
    };
    stripper.walk(tokens, true);
    Some(stripper.edits.apply())
}

impl Stripper<'_> {
    /// The first name in `selftest` of the path that the tokens start with.
    fn our_name(&self, tokens: &[TokenTree]) -> Option<String> {
        let (path, _) = self.imports.path_at(tokens)?;
        path.split("::").next().map(str::to_owned)
    }

    fn walk(&mut self, tokens: TokenStream, is_file: bool) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut has_block_on = false;
        // The variables that hold a `selftest::Calls`.
        let mut watchers = Vec::new();
        // One with a visibility or an attribute is not as `generate` writes them.
        let expectation_at = |imports: &Imports, at: usize| {
            let starts_item = tokens[..at]
                .last()
                .is_none_or(|last| is_punct(last, ';') || braced(last).is_some());
            plain_tests::expectation_at(&tokens[at..], imports).filter(|_| starts_item)
        };
        let helpers = (0..tokens.len()).filter_map(|at| Some(expectation_at(&self.imports, at)?.0));
        let helpers: Vec<String> = helpers.collect();
        let mut rest = tokens.as_slice();
        while let Some(first) = rest.first() {
            let length = if let Some((length, end)) = lints::added_use_at(&self.edits, rest) {
                let start = self.edits.range(first.span()).start;
                // A blank line was inserted after it, unless it ends the file.
                let blank_line = line_end(self.edits.text(), end);
                let after = line_end(self.edits.text(), blank_line);
                match after > blank_line && self.edits.text()[blank_line..after].trim().is_empty() {
                    true => self.edits.replace(start..after, ""),
                    false => self.edits.remove(start..end, Blank::Merge),
                }
                length
            } else if let Some(import) = import_at(rest) {
                self.edits.remove(self.edits.extent(import), Blank::Merge);
                import.len()
            } else if let Some((_, helper)) =
                expectation_at(&self.imports, tokens.len() - rest.len())
            {
                self.discard(self.edits.extent(helper));
                helper.len()
            } else if let [pound, TokenTree::Group(attribute), item @ ..] = rest
                && is_punct(pound, '#')
            {
                let range = self.edits.extent(&rest[..2]);
                let meta: Vec<TokenTree> = attribute.stream().into_iter().collect();
                let is_case = self.our_name(&meta).as_deref() == Some("case");
                if let Some(function) =
                    plain_tests::scripted_case(item, &self.imports, &helpers).filter(|_| is_case)
                {
                    self.discard(self.edits.extent(&rest[..2 + function.len()]));
                    rest = &item[function.len()..];
                    continue;
                }
                if is_case {
                    plain_tests::convert_case(
                        &mut self.edits,
                        &mut has_block_on,
                        range,
                        &meta,
                        item,
                    );
                } else if self.our_name(&meta).as_deref() == Some("fixture") {
                    // Only cases may have called it.
                    self.edits.replace(range, "#[allow(dead_code)]");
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
            } else if starts_path(&tokens[..tokens.len() - rest.len()])
                && let Some(length) = self.replace_call(rest)
            {
                length
            } else {
                if let TokenTree::Group(group) = first {
                    self.walk(group.stream(), false);
                }
                1
            };
            rest = &rest[length..];
        }
    }

    /// Takes out an item that cannot work without the runtime.
    fn discard(&mut self, item: Range<usize>) {
        match self.is_generated {
            true => plain_tests::remove_case(&mut self.edits, item),
            false => plain_tests::comment_out(&mut self.edits, item),
        }
    }

    /// Puts plain Rust in the place of a call that has an equivalent. Returns how many tokens that took.
    fn replace_call(&mut self, tokens: &[TokenTree]) -> Option<usize> {
        let (path, length) = self.imports.path_at(tokens)?;
        let function = self.edits.extent(&tokens[..length]);
        match (path.as_str(), tokens.get(length)) {
            ("source::now", _) => self.edits.replace(function, "std::time::SystemTime::now"),
            ("in_context" | "in_context_fn", Some(TokenTree::Group(argument))) => {
                let inner: Vec<TokenTree> = argument.stream().into_iter().collect();
                let inner = match inner.split_last()? {
                    (comma, rest) if is_punct(comma, ',') => rest,
                    _ => &inner,
                };
                let kept = self.edits.extent(inner);
                let whole = self.edits.extent(&tokens[..=length]);
                // What follows the call must still apply to all of its argument.
                let is_operand = tokens
                    .get(length + 1)
                    .is_some_and(|next| !is_punct(next, ',') && !is_punct(next, ';'));
                let (open, close) = if is_operand { ("(", ")") } else { ("", "") };
                self.edits.replace(whole.start..kept.start, open);
                self.edits.replace(kept.end..whole.end, close);
            }
            _ => return None,
        }
        Some(length)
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
            _ => {
                let (path, length) = self.imports.path_at(tokens)?;
                let is_macro = tokens.get(length).is_some_and(|next| is_punct(next, '!'));
                let (names, end) = if is_macro {
                    ("embed suite", length + 2)
                } else {
                    ("deploy_hook", length + 1)
                };
                let is_whole = tokens.get(end).is_none_or(|next| is_punct(next, ';'));
                return (listed(names, &path) && is_whole)
                    .then(|| &tokens[..tokens.len().min(end + 1)]);
            }
        }
        statement(tokens)
    }

    fn unmount(&mut self, range: Range<usize>, name: &str, is_file: bool) {
        let unit = name.trim_start_matches("r#");
        match self.mounts {
            Mounts::Keep { way, units } if units.iter().any(|kept| kept == unit) => {
                let module = plain_tests::module(unit, way, is_file);
                self.edits.replace(range, &module)
            }
            _ => self.edits.remove(range, Blank::Take),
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

    /// Like `strip_meta`, for a list whose first `fixed` members are not attributes.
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
