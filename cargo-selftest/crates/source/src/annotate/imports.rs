//! Which paths in a file lead into `selftest`.

use std::collections::BTreeMap;

use proc_macro2::{TokenStream, TokenTree};

use crate::index::listed;
use crate::index::parse::{imports_of, is_punct, is_word, walk_tokens};

/// What `use selftest::*` brings into scope, besides the modules.
const ITEMS: &str = "Calls Observe block_on case category component deploy_hook embed expect \
    expect_alongside expect_cancelled external fixture in_context in_context_fn mount service skip";
const MODULES: &str = "deploy source state trace";

/// From a name that the file imports from `selftest` to its path there.
#[derive(Default)]
pub struct Imports(BTreeMap<String, String>);

impl Imports {
    pub fn of(tokens: TokenStream) -> Imports {
        let mut imports = Imports::default();
        walk_tokens(tokens, &mut |tokens, at| imports.read(&tokens[at..]));
        imports
    }

    /// Notes the import that the tokens start with, if they do.
    fn read(&mut self, tokens: &[TokenTree]) {
        let item =
            import_at(tokens).and_then(|item| syn::parse2(item.iter().cloned().collect()).ok());
        for leaf in item.iter().flat_map(imports_of) {
            let from_crate = leaf.path.iter().skip_while(|name| *name != "selftest");
            let path = itertools::join(from_crate.skip(1), "::");
            let names = match (&leaf.name, path.as_str()) {
                (Some(name), _) => {
                    self.0.insert(name.clone(), path);
                    continue;
                }
                (None, "") => format!("{ITEMS} {MODULES}"),
                (None, "source") => "id now random".to_owned(),
                (None, "state") => "Restore assume before install require".to_owned(),
                (None, _) => String::new(),
            };
            for name in names.split_whitespace() {
                self.0.insert(name.to_owned(), below(&path, name));
            }
        }
    }

    /// The path in `selftest` that the tokens start with, and how many tokens it has.
    pub fn path_at(&self, tokens: &[TokenTree]) -> Option<(String, usize)> {
        let [TokenTree::Ident(first), rest @ ..] = without_leading_colons(tokens) else {
            return None;
        };
        let (mut path, mut rest) = match self.0.get(&first.to_string()) {
            Some(path) if !is_punct(&tokens[0], ':') => (path.clone(), rest),
            _ if first == "selftest" => (String::new(), rest),
            _ => return None,
        };
        while let [one, other, TokenTree::Ident(name), after @ ..] = rest
            && is_punct(one, ':')
            && is_punct(other, ':')
        {
            (path, rest) = (below(&path, &name.to_string()), after);
        }
        // A variable may have the name of a module.
        (!path.is_empty() && !listed(MODULES, &path)).then_some((path, tokens.len() - rest.len()))
    }

    /// Each path into `selftest` in the tokens, at any depth, with its line.
    pub fn paths_in(&self, tokens: TokenStream) -> Vec<(usize, String)> {
        let mut found = Vec::new();
        walk_tokens(tokens, &mut |tokens, at| {
            if let TokenTree::Ident(name) = &tokens[at]
                && starts_path(&tokens[..at])
            {
                let path = self.path_at(&tokens[at..]);
                found.extend(path.map(|(path, _)| (name.span().start().line, path)));
            }
        });
        found
    }
}

fn below(module: &str, name: &str) -> String {
    format!("{module}::{name}")
        .trim_start_matches(':')
        .to_owned()
}

/// Whether a name after these tokens is neither a member, nor a later part of a path, nor being defined.
pub fn starts_path(before: &[TokenTree]) -> bool {
    match before {
        [.., TokenTree::Ident(parent), one, other]
            if is_punct(one, ':') && is_punct(other, ':') =>
        {
            listed(
                "await else impl in let match mut return use",
                &parent.to_string(),
            )
        }
        [.., last] => !is_punct(last, '.') && !is_word(last, "fn"),
        [] => true,
    }
}

/// The tokens up to and with the first `;`.
pub fn statement(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    tokens
        .iter()
        .position(|token| is_punct(token, ';'))
        .map(|end| &tokens[..=end])
}

pub fn without_leading_colons(tokens: &[TokenTree]) -> &[TokenTree] {
    let colons = tokens.iter().take_while(|token| is_punct(token, ':'));
    &tokens[colons.count()..]
}

/// The `use selftest…;` or `extern crate selftest;` that the tokens start with, attributes and all.
pub fn import_at(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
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
    // Before edition 2018, the path may lead to a module of the crate's own in another file.
    let text = TokenStream::from_iter(statement(path)?.to_vec()).to_string();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let is_ours = !text.contains("::")
        || text.contains('*')
        || words.any(|word| listed(ITEMS, word) || listed(MODULES, word));
    is_ours.then_some(item)
}
