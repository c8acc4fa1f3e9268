//! Parsing, and small questions about syntax.

use std::path::Path;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use selftest_base::exit::{Error, Result};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident, Item, Lit, Visibility};

use super::edition2015;

/// The text with a byte order mark and a shebang taken off. Lines keep their numbers.
pub fn code_of(text: &str) -> &str {
    let text = text.trim_start_matches('\u{feff}');
    match text.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => {
            &text[text.find('\n').unwrap_or(text.len())..]
        }
        _ => text,
    }
}

pub fn parse_file(path: &Path, text: &str) -> Result<syn::File> {
    let error = match syn::parse_file(text) {
        Ok(file) => return Ok(file),
        Err(error) => error,
    };
    let tokens = code_of(text).parse().ok();
    let modern = tokens.and_then(|tokens| syn::parse2(edition2015::modernize(tokens)).ok());
    modern.ok_or_else(|| {
        // An error at the end of the input has no place of its own.
        let line = match error.span().source_text() {
            None if error.to_string().contains("end of input") => text.lines().count(),
            _ => error.span().start().line,
        };
        Error::new(
            format!("could not parse {}:{line}: {error}", path.display()),
            "fix the syntax there (`cargo check` explains it), then run the command again",
        )
    })
}

/// An identifier without `r#`.
pub fn name_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

pub fn last_name(path: &syn::Path) -> String {
    let last = path.segments.last();
    last.map(|segment| segment.ident.to_string())
        .unwrap_or_default()
}

/// The names in a path, after an empty one if it starts with `::`.
pub fn segments(path: &syn::Path) -> Vec<String> {
    let root = path.leading_colon.map(|_| String::new());
    let names = path.segments.iter().map(|part| part.ident.to_string());
    root.into_iter().chain(names).collect()
}

/// The last name of the type behind any references: `Cart` for `&mut shop::Cart<T>`.
pub fn type_name(ty: &syn::Type) -> Option<String> {
    match ty {
        syn::Type::Path(ty) => Some(last_name(&ty.path)),
        syn::Type::Reference(ty) => type_name(&ty.elem),
        syn::Type::Paren(ty) => type_name(&ty.elem),
        _ => None,
    }
}

/// The last name of the trait that the block implements.
pub fn trait_name(block: &syn::ItemImpl) -> Option<String> {
    block.trait_.as_ref().map(|(path, _)| last_name(path))
}

/// Whether the path of some attribute ends in this name.
pub fn has_attribute(attrs: &[Attribute], name: &str) -> bool {
    attrs.iter().any(|attr| last_name(attr.path()) == name)
}

pub fn string_in(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

pub fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

/// The token as a block in braces, if it is one.
pub fn braced(token: &TokenTree) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

/// Visits each token at any depth, in source order, as a list and a position in it.
pub fn walk_tokens(tokens: TokenStream, visit: &mut impl FnMut(&[TokenTree], usize)) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        visit(&tokens, at);
        if let TokenTree::Group(group) = token {
            walk_tokens(group.stream(), visit);
        }
    }
}

/// Every identifier, at any depth.
pub fn words_in(tokens: TokenStream) -> Vec<String> {
    let words = tokens.into_iter().flat_map(|token| match token {
        TokenTree::Ident(word) => vec![word.to_string()],
        TokenTree::Group(group) => words_in(group.stream()),
        _ => Vec::new(),
    });
    words.collect()
}

pub fn split_commas(tokens: TokenStream) -> Vec<TokenStream> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let parts = tokens.split(|token| is_punct(token, ','));
    parts
        .filter(|part| !part.is_empty())
        .map(|part| part.iter().cloned().collect())
        .collect()
}

/// Tokens spaced about as a person would write them.
pub fn source_text(tokens: &impl ToTokens) -> String {
    let tight = [
        (" :: ", "::"),
        (":: ", "::"),
        (" < ", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" (", "("),
        ("& ", "&"),
        (" !", "!"),
        ("* const", "*const"),
        ("* mut", "*mut"),
    ];
    let text = tokens.to_token_stream().to_string();
    tight
        .iter()
        .fold(text, |text, (loose, tight)| text.replace(loose, tight))
}

pub fn attributes_of(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::ExternCrate(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::ForeignMod(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Union(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

pub fn generics_of(item: &Item) -> Option<&syn::Generics> {
    match item {
        Item::Enum(item) => Some(&item.generics),
        Item::Impl(item) => Some(&item.generics),
        Item::Struct(item) => Some(&item.generics),
        Item::Trait(item) => Some(&item.generics),
        Item::Type(item) => Some(&item.generics),
        Item::Union(item) => Some(&item.generics),
        _ => None,
    }
}

/// Every field of a struct, enum or union.
pub fn fields_of(item: &Item) -> Vec<&syn::Field> {
    match item {
        Item::Struct(item) => item.fields.iter().collect(),
        Item::Enum(item) => item
            .variants
            .iter()
            .flat_map(|variant| &variant.fields)
            .collect(),
        Item::Union(item) => item.fields.named.iter().collect(),
        _ => Vec::new(),
    }
}

/// A function with a body: free, in an `impl` block or in a trait.
#[derive(Clone, Copy)]
pub struct FnSyntax<'a> {
    pub attrs: &'a [Attribute],
    /// `None` in a trait or a trait impl.
    pub vis: Option<&'a Visibility>,
    pub sig: &'a syn::Signature,
    pub body: &'a syn::Block,
    pub whole: &'a dyn ToTokens,
}

pub fn functions_of(item: &Item) -> Vec<FnSyntax<'_>> {
    let syntax = |attrs, vis, sig, body, whole| FnSyntax {
        attrs,
        vis,
        sig,
        body,
        whole,
    };
    match item {
        Item::Fn(f) => vec![syntax(&f.attrs, Some(&f.vis), &f.sig, &f.block, f)],
        Item::Impl(block) => (block.items.iter())
            .filter_map(|member| match member {
                syn::ImplItem::Fn(f) => {
                    let vis = block.trait_.is_none().then_some(&f.vis);
                    Some(syntax(&f.attrs, vis, &f.sig, &f.block, f))
                }
                _ => None,
            })
            .collect(),
        Item::Trait(block) => (block.items.iter())
            .filter_map(|member| match member {
                syn::TraitItem::Fn(f) => {
                    Some(syntax(&f.attrs, None, &f.sig, f.default.as_ref()?, f))
                }
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// One leaf of a `use` tree.
pub struct Imported {
    pub path: Vec<String>,
    /// `None` for a glob.
    pub name: Option<String>,
}

pub fn imports_of(item: &syn::ItemUse) -> Vec<Imported> {
    fn walk(tree: &syn::UseTree, mut path: Vec<String>, leaves: &mut Vec<Imported>) {
        let (ident, rename) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return walk(&step.tree, path, leaves);
            }
            syn::UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| walk(tree, path.clone(), leaves));
            }
            syn::UseTree::Glob(_) => return leaves.push(Imported { path, name: None }),
            syn::UseTree::Name(leaf) => (&leaf.ident, None),
            syn::UseTree::Rename(leaf) => (&leaf.ident, Some(leaf.rename.to_string())),
        };
        if ident != "self" || path.is_empty() {
            path.push(ident.to_string());
        }
        let name = rename.or(path.last().cloned());
        leaves.push(Imported { path, name });
    }
    let mut leaves = Vec::new();
    let root = item.leading_colon.map(|_| String::new());
    walk(&item.tree, root.into_iter().collect(), &mut leaves);
    leaves
}
