//! Spells a generated file for a package whose `rust-version` is older than what the tests use.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use selftest_source::index::parse::{is_punct, is_word};

const IDLE_WAKER: &str = "&{
    struct Idle;
    impl std::task::Wake for Idle { fn wake(self: std::sync::Arc<Self>) {} }
    std::task::Waker::from(std::sync::Arc::new(Idle))
}";

const HASH_OF: &str = "
trait HashOf: BuildHasher {
    fn hash_of<T: std::hash::Hash>(&self, value: T) -> u64 {
        let mut hasher = self.build_hasher();
        value.hash(&mut hasher);
        std::hash::Hasher::finish(&hasher)
    }
}

impl<S: BuildHasher> HashOf for S {}
";

/// The minor version that brought a piece of Rust, that piece, and what did the same before.
const SPELLINGS: [(u64, &str, &str); 11] = [
    (85, "std::task::Waker::noop()", IDLE_WAKER),
    (85, "core::task::Waker::noop()", IDLE_WAKER),
    (
        76,
        "std::hash::RandomState",
        "std::collections::hash_map::RandomState",
    ),
    (
        76,
        "std::hash::DefaultHasher",
        "std::collections::hash_map::DefaultHasher",
    ),
    (
        74,
        "std::io::Error::other(",
        "std::io::Error::new(std::io::ErrorKind::Other, ",
    ),
    (71, ".hash_one(", ".hash_of("),
    (68, "std::pin::pin!(", "Box::pin("),
    (68, "core::pin::pin!(", "Box::pin("),
    (58, r#"format!("{key:?}:")"#, r#"format!("{:?}:", key)"#),
    (58, r#"format!("{key}_")"#, r#"format!("{}_", key)"#),
    (58, "([',', '}'])", "(&[',', '}'][..])"),
];

/// The source with nothing in it that came after Rust 1.`minor`.
pub fn for_version(source: &str, minor: u64) -> String {
    let mut edits = Vec::new();
    let tokens: TokenStream = source.parse().unwrap_or_default();
    find_edits(source, tokens, minor, &mut edits);
    edits.sort_by_key(|(start, end, _)| (*start, *end));
    let mut source = source.to_owned();
    for (start, end, text) in edits.iter().rev() {
        source.replace_range(start..end, text);
    }
    let has_hashes = edits.iter().any(|(.., text)| text == ".hash_of(");
    source + if has_hashes { HASH_OF } else { "" }
}

/// Goes by tokens, so that a text which holds the same words stays as it is.
fn find_edits(
    source: &str,
    tokens: TokenStream,
    minor: u64,
    edits: &mut Vec<(usize, usize, String)>,
) {
    let tokens = Vec::from_iter(tokens);
    for (position, token) in tokens.iter().enumerate() {
        let start = token.span().byte_range().start;
        let mut newer = SPELLINGS.iter().filter(|(since, ..)| minor < *since);
        if let Some((_, new, old)) = newer.find(|(_, new, _)| source[start..].starts_with(new)) {
            edits.push((start, start + new.len(), (*old).to_owned()));
        }
        match &tokens[position..] {
            // One list of imports may hold both what has moved and what has not.
            [module, _, _, TokenTree::Group(list), ..] if minor < 76 && is_word(module, "hash") => {
                let end = list.span().byte_range().end;
                let names = list.stream().to_string();
                let paths = names
                    .split(',')
                    .map(str::trim)
                    .filter(|name| !name.is_empty());
                let paths = paths.map(|name| match name {
                    "RandomState" | "DefaultHasher" => format!("collections::hash_map::{name}"),
                    _ => format!("hash::{name}"),
                });
                if list.delimiter() == Delimiter::Brace {
                    edits.push((start, end, itertools::join(paths, ";\nuse std::")));
                }
            }
            // An array has had `as_slice` since 1.57.
            [array, dot, method, call, ..]
                if minor < 57
                    && is_array(array)
                    && is_punct(dot, '.')
                    && is_word(method, "as_slice") =>
            {
                let end = call.span().byte_range().end;
                let is_receiver = source[end..].trim_start().starts_with('.');
                let (open, close) = if is_receiver { ("(", ")") } else { ("", "") };
                edits.push((start, start, format!("{open}&")));
                edits.push((array.span().byte_range().end, end, format!("[..]{close}")));
            }
            _ => {}
        }
        if let TokenTree::Group(group) = token {
            find_edits(source, group.stream(), minor, edits);
        }
    }
}

fn is_array(token: &TokenTree) -> bool {
    match token {
        TokenTree::Group(group) => group.delimiter() == Delimiter::Bracket,
        other => matches!(other, TokenTree::Literal(_)),
    }
}

#[cfg(test)]
mod tests {
    use super::for_version;

    const SOURCE: &str = r#"use std::hash::{BuildHasher, RandomState};
fn a() { f([1_u8].as_slice(), b"a".as_slice().len(), std::io::Error::other(".hash_one(")); }"#;

    #[test]
    fn only_what_the_version_lacks_is_spelled_anew() {
        assert_eq!(for_version(SOURCE, 76), SOURCE);
        assert_eq!(
            for_version(SOURCE, 56),
            r#"use std::hash::BuildHasher;
use std::collections::hash_map::RandomState;
fn a() { f(&[1_u8][..], (&b"a"[..]).len(), std::io::Error::new(std::io::ErrorKind::Other, ".hash_one(")); }"#
        );
        let hashing = for_version("fn a() { hasher.hash_one(1); }", 70);
        assert!(hashing.starts_with("fn a() { hasher.hash_of(1); }\ntrait HashOf"));
    }
}
