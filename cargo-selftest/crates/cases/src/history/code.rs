//! A crate's source as pieces, each with a fingerprint, and the services that each piece is part of.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hasher;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use selftest_base::graph::reachable;
use selftest_source::index::mentions::{Mention, Usage, mentions};
use selftest_source::index::parse::{attributes_of, is_punct, name_of, type_name};
use syn::spanned::Spanned;
use syn::{ImplItem, Item, TraitItem};

/// A function, constant, type or macro.
pub(super) struct Piece {
    pub file: PathBuf,
    pub lines: RangeInclusive<usize>,
    pub bytes: Range<usize>,
    pub kind: Kind,
    /// A hash of the first line of its block.
    pub header: u64,
    pub name: String,
    /// The type or trait of its block.
    pub owner: Option<String>,
    /// It is part of a trait's impl, which operators, `?` and drops call with no name.
    is_implicit: bool,
    /// A hash of its tokens, so that comments and layout do not count.
    pub fingerprint: u64,
    tokens: usize,
    mentions: Vec<Mention>,
}

#[derive(Default)]
pub struct Code(pub(super) Vec<Piece>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Function,
    /// A constant, a static or a macro.
    Value,
    Type,
}

/// The code of one service: its own, and its share of the helpers that it may use.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub tokens: f64,
    /// How many pieces have changed. A shared piece counts as a fraction.
    pub changes: f64,
}

/// The outermost tokens, but for doc comments and a trailing comma.
pub(super) fn significant(tokens: TokenStream) -> Vec<TokenTree> {
    let (mut tokens, mut kept) = (tokens.into_iter().peekable(), Vec::new());
    let is_doc = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.stream().to_string().starts_with("doc ="));
    while let Some(token) = tokens.next() {
        let is_trailing_comma = is_punct(&token, ',') && tokens.peek().is_none();
        if !(is_trailing_comma || is_punct(&token, '#') && tokens.next_if(is_doc).is_some()) {
            kept.push(token);
        }
    }
    kept
}

pub(super) fn is_for_tests(item: &Item) -> bool {
    let mut attributes = attributes_of(item).iter();
    attributes.any(|attribute| attribute.meta.to_token_stream().to_string() == "cfg (test)")
}

/// Hashes the [`significant`] tokens, and returns how many there are.
fn digest(tokens: TokenStream, hasher: &mut fnv::FnvHasher) -> usize {
    let mut count = 0;
    for token in significant(tokens) {
        count += 1;
        match token {
            TokenTree::Group(group) => {
                hasher.write_u8(group.delimiter() as u8);
                count += digest(group.stream(), hasher);
                hasher.write_u8(0xfe);
            }
            other => hasher.write(other.to_string().as_bytes()),
        }
        hasher.write_u8(0xff);
    }
    count
}

impl Code {
    pub fn read(&mut self, file: &Path, items: &[Item]) {
        for item in items.iter().filter(|item| !is_for_tests(item)) {
            let name = match item {
                Item::Mod(module) => {
                    if let Some((_, items)) = &module.content {
                        self.read(file, items);
                    }
                    continue;
                }
                Item::Impl(block) => {
                    let (owner, is_implicit) = (type_name(&block.self_ty), block.trait_.is_some());
                    let first = self.0.len();
                    for member in &block.items {
                        let (name, kind) = match member {
                            ImplItem::Fn(function) => (&function.sig.ident, Kind::Function),
                            ImplItem::Const(constant) => (&constant.ident, Kind::Value),
                            _ => continue,
                        };
                        self.add(
                            file,
                            member,
                            (name_of(name), kind),
                            owner.clone(),
                            is_implicit,
                        );
                    }
                    let mut header = fnv::FnvHasher::default();
                    digest(
                        syn::ItemImpl {
                            items: Vec::new(),
                            ..block.clone()
                        }
                        .to_token_stream(),
                        &mut header,
                    );
                    self.0[first..]
                        .iter_mut()
                        .for_each(|piece| piece.header = header.finish());
                    continue;
                }
                Item::Trait(declared) => {
                    for member in &declared.items {
                        if let TraitItem::Fn(function) = member {
                            self.add(
                                file,
                                member,
                                (name_of(&function.sig.ident), Kind::Function),
                                None,
                                false,
                            );
                        }
                    }
                    continue;
                }
                Item::Fn(function) => Some(&function.sig.ident),
                Item::Const(constant) => Some(&constant.ident),
                Item::Static(variable) => Some(&variable.ident),
                Item::Struct(declared) => Some(&declared.ident),
                Item::Enum(declared) => Some(&declared.ident),
                Item::Union(declared) => Some(&declared.ident),
                Item::Type(alias) => Some(&alias.ident),
                Item::Macro(call) => call.ident.as_ref(),
                _ => continue,
            };
            let name = name.map(name_of).unwrap_or_default();
            let kind = match item {
                Item::Fn(_) => Kind::Function,
                Item::Const(_) | Item::Static(_) | Item::Macro(_) => Kind::Value,
                _ => Kind::Type,
            };
            self.add(file, item, (name, kind), None, false);
        }
    }

    fn add(
        &mut self,
        file: &Path,
        syntax: &impl ToTokens,
        (name, kind): (String, Kind),
        owner: Option<String>,
        is_implicit: bool,
    ) {
        let mut hasher = fnv::FnvHasher::default();
        hasher.write(owner.as_deref().unwrap_or_default().as_bytes());
        let tokens = digest(syntax.to_token_stream(), &mut hasher);
        let mut mentions = mentions(syntax.to_token_stream());
        // A method depends on its type's fields and derives.
        mentions.extend(owner.iter().map(|owner| Mention {
            path: vec![owner.clone()],
            usage: Usage::Name,
        }));
        let span = syntax.span();
        self.0.push(Piece {
            file: file.to_owned(),
            lines: span.start().line..=span.end().line,
            bytes: span.byte_range(),
            kind,
            header: 0,
            name,
            owner,
            is_implicit,
            fingerprint: hasher.finish(),
            tokens,
            mentions,
        });
    }

    /// The file and the lines of each piece, with its fingerprint.
    pub fn places(&self) -> impl Iterator<Item = (&Path, &RangeInclusive<usize>, u64)> {
        self.0
            .iter()
            .map(|piece| (&*piece.file, &piece.lines, piece.fingerprint))
    }

    pub fn fingerprints(&self) -> BTreeSet<u64> {
        self.0.iter().map(|piece| piece.fingerprint).collect()
    }

    /// One for each service, which is given by its file and line. With no `earlier` fingerprints,
    /// nothing has changed. Helpers are found by name, so a service may get one that it never calls.
    pub fn shares(
        &self,
        services: &[(&Path, usize)],
        earlier: Option<&BTreeSet<u64>>,
    ) -> Vec<Share> {
        let holds = |piece: &Piece, (file, line): (&Path, usize)| {
            piece.file == file && piece.lines.contains(&line)
        };
        let own: Vec<Option<usize>> = (services.iter())
            .map(|&place| self.0.iter().position(|piece| holds(piece, place)))
            .collect();
        let of_services: BTreeSet<usize> = own.iter().flatten().copied().collect();
        let helpers = self.by_name((0..self.0.len()).filter(|at| !of_services.contains(at)));
        let reaches: Vec<BTreeSet<usize>> =
            own.iter().map(|&own| self.reach(own, &helpers)).collect();
        let users = reaches.iter().flatten().copied().counts();
        let share = |reach: &BTreeSet<usize>| {
            let mut share = Share::default();
            for &at in reach {
                let is_new =
                    earlier.is_some_and(|earlier| !earlier.contains(&self.0[at].fingerprint));
                share.tokens += self.0[at].tokens as f64 / users[&at] as f64;
                share.changes += f64::from(is_new) / users[&at] as f64;
            }
            share
        };
        reaches.iter().map(share).collect()
    }

    /// The positions of these pieces, under each name that may lead to them.
    fn by_name(&self, positions: impl Iterator<Item = usize>) -> BTreeMap<&str, Vec<usize>> {
        let mut named: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for at in positions {
            let piece = &self.0[at];
            let owner = piece.owner.iter().filter(|_| piece.is_implicit);
            for name in owner.chain([&piece.name]) {
                named.entry(name).or_default().push(at);
            }
        }
        named
    }

    fn used_by<'c>(
        &'c self,
        at: usize,
        helpers: &'c BTreeMap<&str, Vec<usize>>,
    ) -> impl Iterator<Item = usize> {
        let user = &self.0[at];
        user.mentions.iter().flat_map(move |mention| {
            // `shop::Cart::new` uses both the type and the function.
            let names = mention.qualifier().into_iter().chain([mention.name()]);
            let named = names.flat_map(|name| helpers.get(name)).flatten().copied();
            named.filter(move |&helper| may_mean(user, mention, &self.0[helper]))
        })
    }

    fn reach(&self, start: Option<usize>, helpers: &BTreeMap<&str, Vec<usize>>) -> BTreeSet<usize> {
        reachable(start, |at| self.used_by(at, helpers))
    }

    /// For each piece, those that may use it.
    pub(super) fn users(&self) -> Vec<BTreeSet<usize>> {
        let (all, mut users) = (
            self.by_name(0..self.0.len()),
            vec![BTreeSet::new(); self.0.len()],
        );
        for user in 0..self.0.len() {
            self.used_by(user, &all)
                .for_each(|used| _ = users[used].insert(user));
        }
        users
    }
}

fn may_mean(user: &Piece, mention: &Mention, helper: &Piece) -> bool {
    let is_named = helper.name == mention.name();
    let Some(owner) = helper.owner.as_deref().filter(|_| is_named) else {
        return true;
    };
    match (mention.usage, mention.qualifier()) {
        (Usage::Method { on_self: true, .. }, _) | (_, Some("Self")) => {
            user.owner.as_deref().is_none_or(|own| own == owner)
        }
        (Usage::Method { .. }, _) | (_, Some("")) => true,
        (_, qualifier) => qualifier == Some(owner),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "
        impl Cart { pub fn total(&self) -> u32 { self.sum() + tax(1) } }
        impl Till { pub fn open() -> Till { Till::new(Cart::default().total()) } }
        impl Cart { fn sum(&self) -> u32 { 1 } fn new() -> u8 { 2 } }
        impl Till { fn sum(&self) -> u32 { 3 } fn new(_: u32) -> Till { tax(4) } }
        impl Drop for Till { fn drop(&mut self) { close(5) } }
        fn tax(cents: u32) -> u32 { cents * RATE }
        const RATE: u32 = 6;
        #[cfg(test)] mod tests { fn tax() -> u8 { 7 } }";

    fn code(source: &str) -> Code {
        let mut code = Code::default();
        code.read(Path::new("lib.rs"), &syn::parse_file(source).unwrap().items);
        code
    }

    fn changes(old: &str, new: &str) -> Vec<f64> {
        assert!(SOURCE.contains(old));
        let services = [2, 3].map(|line| (Path::new("lib.rs"), line));
        let shares =
            code(&SOURCE.replace(old, new)).shares(&services, Some(&code(SOURCE).fingerprints()));
        shares.iter().map(|share| share.changes).collect()
    }

    #[test]
    fn a_change_belongs_to_the_services_that_reach_it_through_no_other() {
        assert_eq!(changes("tax(1)", "tax(0)"), [1.0, 0.0]);
        assert_eq!(changes("{ 1 }", "{ 0 }"), [1.0, 0.0]);
        assert_eq!(changes("tax(4)", "tax(0)"), [0.0, 1.0]);
        assert_eq!(changes("close(5)", "close(0)"), [0.0, 1.0]);
        assert_eq!(changes("= 6", "= 0"), [0.5, 0.5]);
    }

    #[test]
    fn namesakes_tests_comments_and_layout_change_no_service() {
        for (old, new) in [
            ("{ 2 }", "{ 0 }"),
            ("{ 3 }", "{ 0 }"),
            ("{ 7 }", "{ 0 }"),
            (
                "fn tax(cents: u32)",
                "/** The tax. */ fn tax( /* net */ cents: u32,)",
            ),
        ] {
            assert_eq!(changes(old, new), [0.0, 0.0], "{new}");
        }
    }
}
