//! Adds to a tree what macros and build scripts write, from the crate as rustc has expanded it.
//!
//! What the source shows is still read from there, since only that has lines and unexpanded bodies.

mod place;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use selftest_base::exit::Result;
use syn::{Attribute, Expr, ImplItem, Item, ItemImpl, Stmt, parse_quote};

use super::cfg::Presence;
use super::known::listed;
use super::names::defined_by;
use super::parse::{
    has_attribute, imports_of, is_punct, is_word, last_name, parse_file, segments, trait_name,
    type_name,
};
use super::tree::{Entry, OWN, Tree};

/// The derives that the index understands from their names.
const KNOWN_DERIVES: &str = "Clone Copy Debug Default Deserialize Eq Hash Observe Ord PartialEq \
    PartialOrd Serialize";
/// The derives of these crates may leave out `#[automatically_derived]`.
const UNMARKED_DERIVES: &str = "argh clap selftest structopt";
/// Macros that declare nothing which a test could use.
const KNOWN_MACROS: &str = "compile_error embed lazy_static mount suite testlets thread_local";

/// A module, and what tells one of its items, or a member of one, from the others.
type Key = (Vec<String>, String);

impl Tree {
    /// Whether the crate may have items that its source does not show.
    pub fn may_hide_items(&self) -> bool {
        // A derive adds only impls, and no other crate calls those of a program.
        let is_library = !self.roots[0].is_binary;
        let hides = |entry: &Entry| {
            let mut derives = entry.attrs.derives();
            is_library && derives.any(|(path, _)| !listed(KNOWN_DERIVES, &last_name(&path)))
        };
        let mut built = self.own_entries().filter(|entry| entry.presence.is_built());
        let mut calls = self.macro_calls.iter();
        built.any(hides) || calls.any(|call| !listed(KNOWN_MACROS, &call.name))
    }

    /// Adds the items of `expanded` that the tree lacks.
    pub fn add_expansion(&mut self, expanded: &str) -> Result<()> {
        let parse =
            |tokens: &TokenStream| parse_file(Path::new("the expanded crate"), &tokens.to_string());
        let tokens: TokenStream = with_panics(expanded.parse().unwrap_or_default());
        let file = parse(&tokens).or_else(|_| parse(&readable(tokens)))?;
        let mut items = Vec::new();
        flatten(file.items, &[OWN.to_owned()], &mut items);

        // The arguments of an unknown macro were only a guess at what it writes.
        let real = BTreeSet::from_iter(items.iter().flat_map(|(at, item)| keys(at, item)));
        for entry in &mut self.entries {
            let is_guess = entry.inside_macro.is_some() && entry.module[0] == OWN;
            let is_real = !matches!(entry.item, Item::Union(_))
                && (keys(&entry.module, &entry.item).first()).is_none_or(|key| real.contains(key));
            if is_guess && entry.presence.is_built() && !is_real {
                entry.presence = Presence::Absent("another expansion".to_owned());
            }
        }
        let built = self.own_entries().filter(|entry| entry.presence.is_built());
        let known = BTreeSet::from_iter(built.flat_map(|entry| keys(&entry.module, &entry.item)));

        let derives = take_derived(&mut items);
        let mut added = Vec::new();
        for (module, mut item) in items {
            let is_new = |name: String| !known.contains(&(module.clone(), name));
            match &mut item {
                Item::Impl(block) => {
                    let parts = parts_of(block, &is_new);
                    added.extend(parts.into_iter().map(|part| (module.clone(), part)));
                    continue;
                }
                Item::Struct(syn::ItemStruct { attrs, ident, .. })
                | Item::Enum(syn::ItemEnum { attrs, ident, .. }) => {
                    let derived = derives.get(&(module.clone(), ident.to_string()));
                    attrs.extend(derived.into_iter().flatten().cloned());
                }
                _ => {}
            }
            if keys(&module, &item).iter().any(|key| !known.contains(key)) {
                added.push((module, item));
            }
        }
        let entries = added
            .iter()
            .map(|(module, item)| place::entry(self, module, item));
        for entry in Vec::from_iter(entries.flatten()) {
            self.add_expanded(entry);
        }
        Ok(())
    }
}

/// Turns what `panic!` and its like expand to back into that macro, which the engines know.
fn with_panics(tokens: TokenStream) -> TokenStream {
    let (tokens, mut all) = (Vec::from_iter(tokens), TokenStream::new());
    let mut rest = tokens.as_slice();
    while let Some(first) = rest.first() {
        let (piece, length) = match rest {
            [
                _,
                _,
                root,
                _,
                _,
                module,
                _,
                _,
                name,
                TokenTree::Group(args),
                ..,
            ] if is_word(root, "core") && is_word(module, "panicking") => {
                let message = match args.stream().into_iter().last() {
                    Some(TokenTree::Group(format)) if is_word(name, "panic_fmt") => format.stream(),
                    _ if is_word(name, "panic") => args.stream(),
                    _ => TokenStream::new(),
                };
                (quote!(panic!(#message)), 10)
            }
            [TokenTree::Group(group), ..] => {
                let group = Group::new(group.delimiter(), with_panics(group.stream()));
                (group.into_token_stream(), 1)
            }
            _ => (first.to_token_stream(), 1),
        };
        all.extend(piece);
        rest = &rest[length..];
    }
    all
}

/// Macros of `std` may write unstable syntax. A body that has some becomes a call of an unknown
/// macro, so that only a confined run judges what it does.
fn readable(tokens: TokenStream) -> TokenStream {
    let mut is_in_function = false;
    let each = |token: TokenTree| {
        is_in_function = (is_in_function || is_word(&token, "fn")) && !is_punct(&token, ';');
        match token {
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
                let stream = match std::mem::take(&mut is_in_function) {
                    true if syn::parse2::<syn::Block>(body.to_token_stream()).is_ok() => {
                        body.stream()
                    }
                    true => quote!(unreadable!()),
                    false => readable(body.stream()),
                };
                Group::new(Delimiter::Brace, stream).into()
            }
            other => other,
        }
    };
    tokens.into_iter().map(each).collect()
}

/// Lists each item with its module. A module comes before its items, and without them.
fn flatten(items: Vec<Item>, module: &[String], all: &mut Vec<(Vec<String>, Item)>) {
    for item in items {
        match item {
            Item::Mod(mut inner) => {
                let path = [module, &[inner.ident.to_string()]].concat();
                let content = inner
                    .content
                    .as_mut()
                    .map(|(_, items)| std::mem::take(items));
                all.push((module.to_vec(), Item::Mod(inner)));
                flatten(content.unwrap_or_default(), &path, all);
            }
            Item::Const(unnamed) if unnamed.ident == "_" => {
                let impls =
                    impls_in(*unnamed.expr).map(|block| (module.to_vec(), Item::Impl(block)));
                all.extend(impls);
            }
            Item::Use(import) if has_attribute(&import.attrs, "prelude_import") => {}
            Item::ExternCrate(_) | Item::Macro(_) => {}
            item => all.push((module.to_vec(), item)),
        }
    }
}

/// The impls that a macro has put into a block, less those for the block's own types.
fn impls_in(expr: Expr) -> impl Iterator<Item = ItemImpl> {
    let statements = match expr {
        Expr::Block(block) => block.block.stmts,
        _ => Vec::new(),
    };
    let (mut impls, mut local) = (Vec::new(), BTreeSet::new());
    for statement in statements {
        match statement {
            Stmt::Item(Item::Impl(block)) => impls.push(block),
            Stmt::Item(item) => local.extend(defined_name(&item)),
            _ => {}
        }
    }
    impls.into_iter().filter(move |block| {
        let mut names = type_name(&block.self_ty)
            .into_iter()
            .chain(trait_name(block));
        names.all(|name| !local.contains(&name))
    })
}

/// Takes out the impls that a derive wrote, but for those of a standard trait that say something of
/// their own, as a derived `Display` does. Returns the `derive` attributes that stand for them.
fn take_derived(items: &mut Vec<(Vec<String>, Item)>) -> BTreeMap<Key, Vec<Attribute>> {
    let mut derives: BTreeMap<Key, Vec<Attribute>> = BTreeMap::new();
    items.retain(|(module, item)| {
        let Item::Impl(block) = item else { return true };
        let Some((path, _)) = &block.trait_ else {
            return true;
        };
        let (name, names) = (last_name(path), segments(path));
        let is_in = |crates: &str| names.iter().any(|name| listed(crates, name));
        if !has_attribute(&block.attrs, "automatically_derived") {
            return !is_in(UNMARKED_DERIVES);
        }
        if let Some(owner) = type_name(&block.self_ty).filter(|_| listed(KNOWN_DERIVES, &name)) {
            let name = quote::format_ident!("{name}");
            let attrs = derives.entry((module.clone(), owner)).or_default();
            attrs.push(parse_quote!(#[derive(#name)]));
            return false;
        }
        is_in("core std") && !block.items.is_empty()
    });
    derives
}

/// The block without its functions if that is new, and then a block for each function that is.
/// Those may each come from another macro, and so from another file.
fn parts_of(block: &ItemImpl, is_new: &dyn Fn(String) -> bool) -> Vec<Item> {
    let header = header_key(block);
    let members = |is_kept: &dyn Fn(&ImplItem) -> bool| {
        Vec::from_iter(block.items.iter().filter(|member| is_kept(member)).cloned())
    };
    let empty = ItemImpl {
        items: Vec::new(),
        ..block.clone()
    };
    let with = |items| {
        Item::Impl(ItemImpl {
            items,
            ..empty.clone()
        })
    };
    let types = members(&|member| matches!(member, ImplItem::Type(_)));
    let is_new_member = |member: &ImplItem| {
        member_name(member).is_some_and(|name| is_new(format!("{header}::{name}")))
    };
    let is_function = |member: &ImplItem| matches!(member, ImplItem::Fn(_));
    let (functions, others): (Vec<_>, Vec<_>) =
        members(&is_new_member).into_iter().partition(is_function);
    let mut parts = Vec::new();
    if !others.is_empty() || is_new(header) {
        parts.push(with(others));
    }
    for function in functions {
        parts.push(with([&types[..], &[function]].concat()));
    }
    parts
}

fn member_name(member: &ImplItem) -> Option<String> {
    match member {
        ImplItem::Fn(function) => Some(function.sig.ident.to_string()),
        ImplItem::Const(constant) => Some(constant.ident.to_string()),
        ImplItem::Type(ty) => Some(ty.ident.to_string()),
        _ => None,
    }
}

fn defined_name(item: &Item) -> Option<String> {
    defined_by(item).map(|(ident, ..)| ident.to_string())
}

/// The trait and the type, without what the compiler may print in its own way.
fn header_key(block: &ItemImpl) -> String {
    let implemented = block
        .trait_
        .as_ref()
        .map(|(path, _)| path.to_token_stream());
    let text = format!(
        "{} for {}",
        implemented.unwrap_or_default(),
        block.self_ty.to_token_stream()
    );
    text.replace([' ', ','], "").replace("dyn", "")
}

/// The key of the item, and then those of its members.
fn keys(module: &[String], item: &Item) -> Vec<Key> {
    let names = match item {
        Item::Impl(block) => {
            let header = header_key(block);
            let members = block.items.iter().filter_map(member_name);
            let members = Vec::from_iter(members.map(|name| format!("{header}::{name}")));
            [vec![header], members].concat()
        }
        Item::Use(import) => (imports_of(import).into_iter())
            .map(|leaf| format!("use {} as {:?}", leaf.path.join("::"), leaf.name))
            .collect(),
        // A module and a function may have one name.
        Item::Fn(function) => vec![format!("fn {}", function.sig.ident)],
        other => Vec::from_iter(defined_name(other)),
    };
    Vec::from_iter(names.into_iter().map(|name| (module.to_vec(), name)))
}
