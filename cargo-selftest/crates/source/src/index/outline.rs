//! The code that any build of a crate may run, for the analysis of effects.
//!
//! A test outlives the build that it was made in, so no `cfg` is decided here. The functions of path
//! dependencies are included, and the value of a constant or a static counts as a function of its name.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::sync::Arc;

use proc_macro2::{TokenStream, TokenTree};
use syn::{ForeignItem, ImplItem, Item, parse_quote};

use super::cfg::Cfg;
use super::lower::Resolver;
use super::parse::{functions_of, is_punct, is_word, walk_tokens};
use super::tree::{Root, Tree};
use super::{Function, Index, body, declarations, functions, ids, is_cell, listed, mutability};

/// Cells that are filled once, and those that fill themselves.
const ONCE: &str = "Once OnceCell OnceLock";
const LAZY: &str = "Lazy LazyCell LazyLock";
/// Types of other crates that change behind `&self`.
const SHARED: &str = "ArcSwap ArcSwapOption ArrayQueue DashMap DashSet SegQueue";

pub fn of(built: &Tree) -> Index {
    let undecided = |root: &Root| Root {
        cfg: Cfg::Any,
        ..root.clone()
    };
    let roots = built.roots.iter().map(undecided).collect();
    let mut loaded = Tree::load(roots, &|path| {
        Ok(built.sources.get(path).ok_or(ErrorKind::NotFound)?.clone())
    });
    if let Ok(tree) = &mut loaded {
        let expanded = built
            .entries
            .iter()
            .filter(|entry| entry.expanded.is_some());
        expanded.for_each(|entry| tree.add_expanded(entry.clone()));
    }
    let tree = loaded.as_ref().unwrap_or(built);
    let resolver = Resolver::new(tree);
    let mut index = Index::default();
    declarations::collect(&resolver, &mut index);
    mutability::mark_shared_mutable(&mut index.types);
    let mut lowerer = body::Lowerer::new(&resolver, &index.types);
    for entry in tree.present_entries() {
        let values = values_in(&entry.item);
        let values = values.iter().flat_map(functions_of);
        for syntax in functions_of(&entry.item).into_iter().chain(values) {
            let attrs = Cfg::Any.expand(syntax.attrs);
            index.functions.push(Function {
                body: Some(Arc::new(lowerer.body(entry, syntax))),
                ..functions::lower(&resolver, entry, syntax, &attrs).0
            });
        }
        if let Item::ForeignMod(block) = &entry.item {
            let names = block.items.iter().filter_map(|item| match item {
                ForeignItem::Fn(function) => Some(function.sig.ident.to_string()),
                _ => None,
            });
            index.extern_functions.extend(names);
        }
    }
    ids::assign(&mut index.functions, &tree.roots[0].crate_name);
    let mut statics = BTreeMap::new();
    // Goes by tokens, since a static may also stand in a function or a macro.
    for source in tree
        .sources
        .values()
        .filter(|text| text.contains("static "))
    {
        walk_tokens(source.parse().unwrap_or_default(), &mut |tokens, at| {
            if is_word(&tokens[at], "static") {
                note_static(&tokens[at + 1..], &index, &mut statics);
            }
        });
    }
    index.changing_statics = statics;
    index
}

/// Each constant or static of the item, as a function that gives its value.
fn values_in(item: &Item) -> Vec<Item> {
    let function =
        |attrs: &[syn::Attribute], name: &syn::Ident, ty: &syn::Type, value: &syn::Expr| {
            let conditions = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
            let mut function: syn::ItemFn = parse_quote!(#(#conditions)* fn value() {});
            function.sig.ident = name.clone();
            function.sig.output = syn::ReturnType::Type(Default::default(), ty.clone().into());
            function.block.stmts = vec![syn::Stmt::Expr(value.clone(), None)];
            Item::Fn(function)
        };
    match item {
        Item::Const(item) => vec![function(&item.attrs, &item.ident, &item.ty, &item.expr)],
        Item::Static(item) => vec![function(&item.attrs, &item.ident, &item.ty, &item.expr)],
        Item::Impl(block) => (block.items.iter())
            .filter_map(|member| match member {
                ImplItem::Const(item) => {
                    Some(function(&item.attrs, &item.ident, &item.ty, &item.expr))
                }
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// Notes the static whose declaration the tokens start with, if it can change.
fn note_static(tokens: &[TokenTree], index: &Index, found: &mut BTreeMap<String, bool>) {
    let declaration = tokens.iter().take_while(|token| !is_punct(token, '='));
    let declaration = TokenStream::from_iter(declaration.cloned()).to_string();
    let Some((name, ty)) = declaration.split_once(':') else {
        return;
    };
    let names = || ty.split(|c: char| !c.is_alphanumeric() && c != '_');
    let changes = |name: &str| {
        let mut own = index.types.iter().filter(|(_, found)| found.shared_mutable);
        (is_cell(name) && !listed(ONCE, name) && !listed(LAZY, name))
            || listed(SHARED, name)
            || own.any(|(path, _)| selftest_base::ty::last_segment(path) == name)
    };
    let is_rewritten = name.starts_with("mut ") || names().any(changes);
    if is_rewritten || names().any(|name| listed(ONCE, name)) {
        let name = name.split_whitespace().last().unwrap_or_default();
        *found.entry(name.to_owned()).or_insert(true) &= !is_rewritten;
    }
}
