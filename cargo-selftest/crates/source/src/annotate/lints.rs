//! The levels that a package gives its lints, and the lines that satisfy `unused_crate_dependencies`.

use std::path::Path;

use proc_macro2::TokenTree;
use syn::spanned::Spanned;
use toml_edit::{DocumentMut, Item};

use super::text::{Edits, above_comments, insert_lines, line_start, start_of_line};
use crate::index::listed;
use crate::index::parse::{is_punct, is_word, parse_file, walk_tokens};

/// Follows an import of ours, so that `--undo` can tell it from the user's.
const MARK: &str = " // added by cargo selftest";

/// `root` is the manifest of the workspace, from which the package may inherit.
pub fn level_in_manifest(manifest: &str, root: &str, lint: &str) -> Option<String> {
    let (own, root): (DocumentMut, DocumentMut) = (manifest.parse().ok()?, root.parse().ok()?);
    let lints = match own.get("lints")? {
        own if own.get("workspace").is_none() => own,
        _ => root.get("workspace")?.get("lints")?,
    };
    let rust = lints.get("rust")?;
    let entry = rust.get(lint).or(rust.get(lint.replace('_', "-")))?;
    let level = Item::as_str(entry.get("level").unwrap_or(entry))?;
    Some(level.to_owned())
}

/// Each level that an attribute in the file gives the lint, in order.
pub fn levels_in(source: &str, lint: &str) -> Vec<String> {
    let mut levels = Vec::new();
    if let Some((_, tokens)) = source.contains(lint).then(|| Edits::new(source)).flatten() {
        walk_tokens(tokens, &mut |tokens, at| {
            if let [.., TokenTree::Ident(level), TokenTree::Group(list)] = &tokens[..=at]
                && listed("allow expect warn deny forbid", &level.to_string())
                && list.stream().into_iter().any(|name| is_word(&name, lint))
            {
                levels.push(level.to_string());
            }
        });
    }
    levels
}

/// The root file of a crate, with `use NAME as _;` above its first item.
pub fn with_use_of(source: &str, name: &str, only_in_tests: bool) -> String {
    let (mut text, import) = (source.to_owned(), format!("use {name} as _;"));
    let Some(file) = parse_file(Path::new(""), source)
        .ok()
        .filter(|_| !source.contains(&import))
    else {
        return text;
    };
    let import = import + MARK;
    let lines = &["#[cfg(test)]", &import][usize::from(!only_in_tests)..];
    match file.items.first() {
        Some(first) => {
            let at = above_comments(source, start_of_line(source, first.span().start().line));
            insert_lines(&mut text, line_start(source, at), &[lines, &[""]].concat());
        }
        None => insert_lines(&mut text, source.len(), &[&[""], lines].concat()),
    }
    text
}

/// If the tokens start with an import that [`with_use_of`] added: how many they are, and where its line ends.
pub fn added_use_at(edits: &Edits, tokens: &[TokenTree]) -> Option<(usize, usize)> {
    let attribute = if is_punct(tokens.first()?, '#') { 2 } else { 0 };
    let [keyword, _, _, _, semicolon] = tokens.get(attribute..attribute + 5)? else {
        return None;
    };
    let end = edits.range(semicolon.span()).end;
    (is_word(keyword, "use") && edits.text()[end..].starts_with(MARK))
        .then_some((attribute + 5, end + MARK.len()))
}
