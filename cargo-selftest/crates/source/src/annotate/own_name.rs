//! A crate may have a module of its own that is called `selftest`. Nothing that leads into it is ours.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};

use super::imports::{starts_path, statement};
use crate::index::listed;
use crate::index::parse::{imports_of, is_punct, is_word};

/// The tokens, in their places, with another name wherever `selftest` is not the dependency.
pub fn set_apart(tokens: TokenStream) -> TokenStream {
    rename(tokens, false, false)
}

/// `is_shadowed` says whether the scope around the tokens has its own `selftest`, and `is_module`
/// whether they are a module's body.
fn rename(tokens: TokenStream, is_shadowed: bool, is_module: bool) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let imports = (0..tokens.len())
        .filter(|&at| is_word(&tokens[at], "use"))
        .filter_map(|at| syn::parse2(statement(&tokens[at..])?.iter().cloned().collect()).ok());
    let imports = Vec::from_iter(imports.flat_map(|item| imports_of(&item)));
    let is_declared = tokens.windows(2).any(|pair| {
        is_word(&pair[1], "selftest") && listed("mod enum struct", &pair[0].to_string())
    });
    let is_imported = imports.iter().any(|import| {
        import.name.as_deref() == Some("selftest")
            && import.path.iter().filter(|part| !part.is_empty()).count() > 1
    });
    let sees_parent = !is_module
        || imports
            .iter()
            .any(|import| import.name.is_none() && import.path == ["super"]);
    let is_shadowed = is_declared || is_imported || (is_shadowed && sees_parent);
    let renamed = |(at, token): (usize, &TokenTree)| {
        let before = &tokens[..at];
        match token {
            TokenTree::Group(group) => {
                let is_module = matches!(before, [.., keyword, _] if is_word(keyword, "mod"));
                let inner = rename(group.stream(), is_shadowed, is_module);
                let mut copy = Group::new(group.delimiter(), inner);
                copy.set_span(group.span());
                copy.into()
            }
            TokenTree::Ident(name) if name == "selftest" => {
                let is_absolute = matches!(before, [.., one, other] if is_punct(one, ':') && is_punct(other, ':'));
                match !starts_path(before) || (is_shadowed && !is_absolute) {
                    true => Ident::new("their_own", name.span()).into(),
                    false => token.clone(),
                }
            }
            other => other.clone(),
        }
    };
    tokens.iter().enumerate().map(renamed).collect()
}
