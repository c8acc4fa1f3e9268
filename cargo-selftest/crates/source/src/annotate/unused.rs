//! Takes out of a generated file what only its removed cases used.

use std::collections::BTreeSet;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Item, UseTree};

use super::text::{Blank, Edits};
use crate::index::parse::{is_punct, walk_tokens};

/// `before` is the same file with all its cases.
pub fn without_unused(before: &str, after: &str) -> Option<String> {
    let (mut edits, tokens) = Edits::new(after)?;
    let items = syn::parse2::<syn::File>(tokens).ok()?.items;
    let is_unused_helper = |item: &Item, used: &BTreeSet<String>| match item {
        Item::Fn(helper) => {
            helper.attrs.is_empty() && !used.contains(&helper.sig.ident.to_string())
        }
        _ => false,
    };
    let mut used = BTreeSet::new();
    // A helper that stays needs its own imports, and perhaps another helper.
    while let more = names_used(items.iter().filter(|item| !is_unused_helper(item, &used)))
        && more != used
    {
        used = more;
    }
    let once_used = names_used(syn::parse_file(before).ok()?.items.iter());
    // A trait may be needed though nothing names it.
    let may_be_trait = |name: &str| {
        !once_used.contains(name)
            || ["dyn", "as"]
                .iter()
                .any(|word| before.contains(&format!("{word} {name}")))
    };
    let is_needed = |name: &str| used.contains(name) || (!used.is_empty() && may_be_trait(name));
    for item in &items {
        let range = edits.extent(&Vec::from_iter(item.to_token_stream()));
        match item {
            _ if is_unused_helper(item, &used) => edits.remove(range, Blank::Merge),
            Item::Use(import) => {
                let (module, leaves) = split(&import.tree);
                let kept: Vec<&String> = leaves.iter().filter(|leaf| is_needed(leaf)).collect();
                match kept[..] {
                    _ if kept.len() == leaves.len() => {}
                    [] => edits.remove(range, Blank::Merge),
                    [only] => edits.replace(range, &format!("use {module}{only};")),
                    _ => edits.replace(
                        range,
                        &format!("use {module}{{{}}};", itertools::join(kept, ", ")),
                    ),
                }
            }
            _ => {}
        }
    }
    Some(edits.apply())
}

/// `a::b::` and the members of the list after it.
fn split(tree: &UseTree) -> (String, Vec<String>) {
    let text = |tree: &UseTree| tree.to_token_stream().to_string();
    match tree {
        UseTree::Path(path) => {
            let (module, leaves) = split(&path.tree);
            (format!("{}::{module}", path.ident), leaves)
        }
        UseTree::Group(group) => (String::new(), group.items.iter().map(text).collect()),
        leaf => (String::new(), vec![text(leaf)]),
    }
}

/// The names that the items use outside their imports, other than those of fields and methods.
fn names_used<'i>(items: impl Iterator<Item = &'i Item>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for item in items.filter(|item| !matches!(item, Item::Use(_))) {
        walk_tokens(item.to_token_stream(), &mut |tokens, at| {
            let is_member = matches!(&tokens[..at], [.., before, last] if is_punct(last, '.') && !is_punct(before, '.'));
            if matches!(tokens[at], TokenTree::Ident(_)) && !is_member {
                names.insert(tokens[at].to_string());
            }
        });
    }
    names
}

#[cfg(test)]
mod tests {
    use super::without_unused;

    #[test]
    fn imports_and_helpers_go_with_their_last_use_and_a_trait_stays() {
        let head = "use std::sync::Arc;\nuse shop::{Cart, Item, Priced};\n\nfn sorted() {}\n\n";
        let kept = "#[test]\nfn kept() {\n    Cart::new().price();\n}\n";
        let before = format!("{head}{kept}#[test] fn gone() {{ sorted(Arc::new(Item)); }}");
        assert_eq!(
            without_unused(&before, &format!("{head}{kept}")).unwrap(),
            format!("use shop::{{Cart, Priced}};\n\n{kept}")
        );
        assert_eq!(without_unused(&before, head).unwrap().trim(), "");
    }

    #[test]
    fn a_helper_that_stays_keeps_its_imports_and_its_helpers() {
        let file = "use std::pin::Pin;\nfn inner() { Pin::new(&1); }\nfn outer() { inner(); }\n#[test]\nfn kept() { outer(); }\n";
        assert_eq!(without_unused(file, file).unwrap(), file);
    }
}
