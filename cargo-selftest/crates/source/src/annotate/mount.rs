//! The `selftest::mount!` lines that put a part of the suite inside the crate.

use std::path::Path;

use proc_macro2::TokenTree;
use syn::Item;
use syn::spanned::Spanned;

use super::text::{indent_step, indentation, insert_lines, line_end, line_start, start_of_line};
use crate::index::Module;
use crate::index::cfg::{Cfg, Presence};
use crate::index::parse::{is_punct, is_word, parse_file};

/// Adds `selftest::mount!(name);` at the end of the module, but above its own test module.
///
/// `module` must describe this very `source`, so edit the modules of one file from the last up.
pub fn add_mount(source: &str, module: &Module, name: &str) -> String {
    let mount = format!("selftest::mount!({name});");
    let mut text = source.to_owned();
    let closing = module.closing_line.map(|line| start_of_line(source, line));
    if let Some(at) = test_module_start(source, module) {
        let line = format!("{}{mount}", indentation(source, at));
        insert_lines(&mut text, at, &[&line, ""]);
    } else if let Some(at) = closing.filter(|at| !source[*at..].trim_start().starts_with('}')) {
        // The brace shares its line with code, so the mount must too.
        let brace = source[..line_end(source, at)].rfind('}').unwrap_or(at);
        text.insert_str(brace, &format!("{mount} "));
    } else {
        let at = closing.unwrap_or(source.len());
        let step = indent_step(source);
        let margin = closing.map(|at| format!("{}{step}", indentation(source, at)));
        let line = format!("{}{mount}", margin.unwrap_or_default());
        let before = source[..at].trim_start_matches('\u{feff}');
        let is_first = before
            .lines()
            .last()
            .is_none_or(|last| last.trim_end().ends_with('{'));
        insert_lines(&mut text, at, &["", &line][usize::from(is_first)..]);
    }
    text
}

/// The mount that the tokens start with, and the name in it.
pub fn mount_at(tokens: &[TokenTree]) -> Option<(&[TokenTree], String)> {
    let (call, rest) = tokens.split_first_chunk()?;
    let [krate, _, _, name, bang, TokenTree::Group(argument)] = call else {
        return None;
    };
    let length = call.len() + usize::from(rest.first().is_some_and(|token| is_punct(token, ';')));
    (is_word(krate, "selftest") && is_word(name, "mount") && is_punct(bang, '!'))
        .then(|| (&tokens[..length], argument.stream().to_string()))
}

/// The start of the module's first inline `#[cfg(test)]` module, or of the comments above it.
/// Clippy wants no item after that.
fn test_module_start(source: &str, module: &Module) -> Option<usize> {
    let file = parse_file(Path::new(""), source).ok()?;
    let items = match module.closing_line {
        Some(line) => items_closing_at(&file.items, line)?,
        None => &file.items,
    };
    let is_for_tests = |item: &&Item| {
        matches!(item, Item::Mod(inner) if inner.content.is_some()
            && Cfg::Any.own_presence(&inner.attrs) == Presence::TestOnly)
    };
    let place = items.iter().find(is_for_tests)?.span().start();
    let mut at = start_of_line(source, place.line);
    if indentation(source, at).len() != place.column {
        return None;
    }
    for _ in 1..place.line {
        let previous = line_start(source, at - 1);
        let line = source[previous..at].trim_start();
        if !line.starts_with("//") || line.starts_with("//!") {
            break;
        }
        at = previous;
    }
    Some(at)
}

fn items_closing_at(items: &[Item], line: usize) -> Option<&[Item]> {
    items.iter().find_map(|item| {
        let Item::Mod(module) = item else { return None };
        let (brace, inner) = module.content.as_ref()?;
        if brace.span.close().start().line == line {
            Some(inner.as_slice())
        } else {
            items_closing_at(inner, line)
        }
    })
}
