//! Gives an item of the expansion, which has no place of its own, one in the user's source: the
//! function in a macro's body that it came from, or else the call of the macro.
//!
//! That is also where debug info puts its code.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;

use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{ImplItem, Item, parse_quote};

use super::defined_name;
use crate::index::cfg::Presence;
use crate::index::macro_bodies::{Header, Stencil};
use crate::index::parse::{attributes_of, functions_of, type_name, words_in};
use crate::index::tree::{Entry, Tree};

pub fn entry(tree: &Tree, module: &[String], item: &Item) -> Option<Entry> {
    let stencil = stencil_of(tree, item);
    let (file, lines) = match stencil {
        Some(stencil) => (Rc::clone(&stencil.file), stencil.lines()),
        None => call_of(tree, module, item),
    };
    let mut item = item.clone();
    // A private service needs a `mount!` line, for which only a written module has a place.
    if let Some(stencil) = stencil.filter(|_| tree.modules.contains_key(module)) {
        add_marks(&mut item, stencil);
    }
    let item = on_lines(item, lines)?;
    Some(Entry {
        attrs: tree.roots[0].cfg.expand(attributes_of(&item)),
        item,
        presence: Presence::Certain,
        module: module.to_vec(),
        file,
        inside_macro: None,
        inline_parents: Vec::new(),
        expanded: Some(stencil.map_or_else(Vec::new, |stencil| stencil.assertions.clone())),
    })
}

/// Of the stencils whose header fits the item's one function, the one with the most words in common.
fn stencil_of<'t>(tree: &'t Tree, item: &Item) -> Option<&'t Stencil> {
    let [function] = functions_of(item)[..] else {
        return None;
    };
    let words = BTreeSet::from_iter(words_in(item.to_token_stream()));
    let fits = |header: &Header| header.words.is_subset(&words);
    let candidates = tree.stencils.iter().filter(|stencil| {
        (stencil.name.as_ref()).is_none_or(|name| function.sig.ident == name)
            && fits(&stencil.function)
            && (stencil.block.as_ref())
                .is_none_or(|block| fits(block) && matches!(item, Item::Impl(_)))
            && stencil.body_words.is_subset(&words)
    });
    candidates.rev().max_by_key(|stencil| {
        let headers = stencil.block.iter().chain([&stencil.function]);
        headers.map(|header| header.words.len()).sum::<usize>() + stencil.body_words.len()
    })
}

/// The call of a macro in the module that names the item or its type, or else the type with its derives.
fn call_of(tree: &Tree, module: &[String], item: &Item) -> (Rc<Path>, RangeInclusive<usize>) {
    let name = match item {
        Item::Impl(block) => type_name(&block.self_ty),
        other => defined_name(other),
    };
    // A module that a macro writes lies where the call is.
    let outwards = (1..=module.len()).rev().map(|length| &module[..length]);
    let mut written = outwards.filter_map(|path| Some((path, tree.modules.get(path)?)));
    let (module, (home, _)) = written.next().expect("the root is a written module");
    let calls = || tree.macro_calls.iter().filter(|call| call.module == module);
    let functions = functions_of(item)
        .into_iter()
        .map(|function| function.sig.ident.to_string());
    let names = BTreeSet::from_iter(functions.chain(name.clone()));
    let naming = calls().filter(|call| name.as_ref().is_some_and(|name| call.words.contains(name)));
    let naming = naming.min_by_key(|call| names.difference(&call.words).count());
    let deriving = tree.built_entries().find(|entry| {
        entry.module == module && name.is_some() && defined_name(&entry.item) == name
    });
    match (naming, deriving, calls().next()) {
        (Some(call), ..) | (None, None, Some(call)) => (Rc::clone(&call.file), call.lines.clone()),
        (None, Some(entry), _) => {
            let span = entry.item.span();
            (Rc::clone(&entry.file), span.start().line..=span.end().line)
        }
        (None, None, None) => (home.file.as_path().into(), 1..=1),
    }
}

/// Puts back the attributes of ours that the expansion has used up.
fn add_marks(item: &mut Item, stencil: &Stencil) {
    let attributes = |header: &Header| {
        Vec::<syn::Attribute>::from_iter(header.marks.iter().map(|meta| parse_quote!(#[#meta])))
    };
    match item {
        Item::Fn(function) => function.attrs.extend(attributes(&stencil.function)),
        Item::Impl(block) => {
            block
                .attrs
                .extend(stencil.block.iter().flat_map(attributes));
            if let Some(ImplItem::Fn(function)) = block.items.last_mut() {
                function.attrs.extend(attributes(&stencil.function));
            }
        }
        _ => {}
    }
}

/// The item as if it were written on the first of the lines, with its closing braces on the last.
fn on_lines(item: Item, lines: RangeInclusive<usize>) -> Option<Item> {
    let text = quote!(#item).to_string();
    let (start, end) = text.split_at(text.trim_end_matches(['}', ' ']).len());
    let above = "\n".repeat(lines.start().saturating_sub(1));
    let within = "\n".repeat(lines.end().saturating_sub(*lines.start()));
    syn::parse_str(&format!("{above}{start}{within}{end}")).ok()
}
