//! A copy of the crate in which all that the source can learn of its own build is different.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};

use crate::build::wrapper::OtherBuild;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::subject::Subject;
use selftest_source::effects::{PLATFORM_CONSTANTS, PLATFORMS};
use selftest_source::index::parse::{code_of, is_punct, is_word, words_in};
use selftest_source::index::{listed, normalized};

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

/// Writes the copy into `directory`. What is not Rust is linked, so that relative paths still lead to it.
pub fn write(
    subject: &Subject,
    root_file: &Path,
    workspace: &Path,
    directory: &Path,
) -> Result<OtherBuild> {
    let sources = BTreeSet::from_iter(subject.index.modules.values().map(|module| &*module.file));
    let mut tops = workspace.ancestors();
    let top = tops
        .find(|top| sources.iter().all(|file| file.starts_with(top)))
        .unwrap_or(workspace);
    let copy_of = |path: &Path| directory.join(path.strip_prefix(top).unwrap_or(path));
    let parents = sources.iter().flat_map(|file| file.ancestors().skip(1));
    let parents = BTreeSet::from_iter(parents.filter(|parent| parent.starts_with(top)));
    let mut variables =
        BTreeMap::from(VERSION.map(|(name, value)| (name.to_owned(), value.to_owned())));
    for parent in &parents {
        files::create_dir(&copy_of(parent))?;
        for entry in std::fs::read_dir(parent)
            .map_err(Error::file("read", parent))?
            .flatten()
        {
            let (path, copy) = (entry.path(), copy_of(&entry.path()));
            if sources.contains(&*path) {
                files::write(&copy, &altered(&files::read(&path)?, &mut variables))?;
            } else if !parents.contains(&*path) && !copy.is_symlink() {
                files::link(&path, &copy)?;
            }
        }
    }
    Ok(OtherBuild {
        root: (root_file.to_owned(), copy_of(&normalized(root_file))),
        variables: variables.into_iter().collect(),
    })
}

/// A directory of its own for each set of files, so that no write ever goes through an old link.
pub fn directory(subject: &Subject, scratch: &Path) -> PathBuf {
    let files = Vec::from_iter(subject.index.modules.values().map(|module| &module.file));
    scratch
        .join("other-build")
        .join(format!("{:016x}", selftest_base::hash::hash(files)))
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
