//! A copy of the crate in which all that the source can learn of its own build is different.

use std::collections::BTreeMap;
use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};

use selftest_base::exit::Result;
use selftest_base::files;
use selftest_source::effects::{PLATFORM_CONSTANTS, PLATFORMS};
use selftest_source::index::listed;
use selftest_source::index::parse::{code_of, is_punct, is_word, words_in};

use super::copy::SourceCopy;

const VERSION: [(&str, &str); 5] = [
    ("CARGO_PKG_VERSION", "97.98.99-other"),
    ("CARGO_PKG_VERSION_MAJOR", "97"),
    ("CARGO_PKG_VERSION_MINOR", "98"),
    ("CARGO_PKG_VERSION_PATCH", "99"),
    ("CARGO_PKG_VERSION_PRE", "other"),
];
/// Files are included from these, or they are the crate's own name.
const UNCHANGED: &str = "CARGO_BIN_NAME CARGO_CRATE_NAME CARGO_MANIFEST_DIR CARGO_PKG_NAME OUT_DIR";

/// Makes a hasher give other values, as it may with another Rust.
const SALT: &str = "; ::std::hash::Hasher::write_u8(&mut h, 1); h })";

/// Writes the copy, and returns the variables that it is compiled with.
pub fn write(copy: &SourceCopy) -> Result<Vec<(String, String)>> {
    let mut variables =
        BTreeMap::from(VERSION.map(|(name, value)| (name.to_owned(), value.to_owned())));
    copy.write(&mut |path| Ok(altered(&files::read(path)?, &mut variables)))?;
    Ok(variables.into_iter().collect())
}

/// Adds the variables that the source reads as it is compiled.
fn altered(source: &str, variables: &mut BTreeMap<String, String>) -> String {
    let mut source = code_of(source).to_owned();
    let mut edits = Vec::new();
    let tokens: TokenStream = source.parse().unwrap_or_default();
    let words = words_in(tokens.clone());
    let follows = |first: &str, second: &str| words.windows(2).any(|pair| pair == [first, second]);
    // A file that does not name `consts`, or has a constant of that name, means its own.
    let is_standard =
        |name: &str| words.iter().any(|word| word == "consts") && !follows("const", name);
    find_edits(tokens, &is_standard, &mut edits, variables);
    edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    for (range, text) in edits {
        source.replace_range(range, &text);
    }
    format!("\n{source}")
}

fn find_edits(
    tokens: TokenStream,
    is_standard: &dyn Fn(&str) -> bool,
    edits: &mut Vec<(Range<usize>, String)>,
    variables: &mut BTreeMap<String, String>,
) {
    let tokens = Vec::from_iter(tokens);
    let mut is_import = false;
    for (position, token) in tokens.iter().enumerate() {
        is_import = (is_import || is_word(token, "use")) && !is_punct(token, ';');
        let name = match token {
            _ if is_import => continue,
            TokenTree::Ident(name) => name.to_string(),
            TokenTree::Group(group) => {
                find_edits(group.stream(), is_standard, edits, variables);
                continue;
            }
            _ => continue,
        };
        let start = tokens[path_start(&tokens, position)]
            .span()
            .byte_range()
            .start;
        let up_to = |last: &TokenTree| start..last.span().byte_range().end;
        match (&*name, &tokens[position + 1..]) {
            ("column", [bang, last, ..]) if is_punct(bang, '!') => {
                edits.push((up_to(last), "997".to_owned()))
            }
            ("env" | "option_env", [bang, TokenTree::Group(args), ..]) if is_punct(bang, '!') => {
                let first = args
                    .stream()
                    .into_iter()
                    .next()
                    .map(|name| name.to_string());
                let name = first.unwrap_or_default().trim_matches('"').to_owned();
                if !listed(UNCHANGED, &name)
                    && name.chars().all(|c| c.is_alphanumeric() || c == '_')
                {
                    variables.entry(name).or_insert("97".to_owned());
                }
            }
            ("cfg", [bang, TokenTree::Group(condition), ..])
                if is_punct(bang, '!')
                    && words_in(condition.stream())
                        .iter()
                        .any(|word| listed(PLATFORMS, word)) =>
            {
                edits.push((condition.span().byte_range(), format!("(not{condition})")));
            }
            (name, _) if listed(PLATFORM_CONSTANTS, name) && is_standard(name) => {
                edits.push((up_to(token), "\"other\"".to_owned()));
            }
            ("DefaultHasher", [_, _, function, last @ TokenTree::Group(_), ..])
                if listed("new default", &function.to_string()) =>
            {
                let end = up_to(last).end;
                edits.extend([
                    (start..start, "({ let mut h = ".to_owned()),
                    (end..end, SALT.to_owned()),
                ]);
            }
            _ => {}
        }
    }
}

/// The position of the first token of the path that the name at `position` is part of.
fn path_start(tokens: &[TokenTree], mut position: usize) -> usize {
    while let [.., first, second] = &tokens[..position]
        && is_punct(first, ':')
        && is_punct(second, ':')
    {
        position -= 2;
        match tokens[..position].last() {
            Some(name @ TokenTree::Ident(_))
                if !listed("use return in if match else", &name.to_string()) =>
            {
                position -= 1
            }
            _ => break,
        }
    }
    position
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_fact_of_the_build_is_another() {
        let source = r#"use std::{env::consts::OS, fmt};
            fn f() { g(env!("GIT_HASH"), env!("OUT_DIR"), ::std::env::consts::ARCH, cfg!(unix), cfg!(feature = "a"));
            hash::DefaultHasher::new().finish(); f64::consts::PI }"#;
        let mut variables = BTreeMap::new();
        assert_eq!(
            altered(source, &mut variables),
            r#"
use std::{env::consts::OS, fmt};
            fn f() { g(env!("GIT_HASH"), env!("OUT_DIR"), "other", cfg!(not(unix)), cfg!(feature = "a"));
            ({ let mut h = hash::DefaultHasher::new(); ::std::hash::Hasher::write_u8(&mut h, 1); h }).finish(); f64::consts::PI }"#
        );
        assert_eq!(Vec::from_iter(variables.keys()), ["GIT_HASH"]);
    }
}
