//! Conditional compilation, with "cannot tell" as a third answer.

use std::collections::BTreeSet;

use proc_macro2::{TokenStream, TokenTree};
use syn::{Attribute, Meta, parse_quote};

use super::parse::{last_name, source_text, split_commas, string_in};

/// Names that a developer or a tool sets, and a build script does not.
const SET_FROM_OUTSIDE: &[&str] = &[
    "clippy",
    "coverage",
    "debug_assertions",
    "docsrs",
    "feature",
    "fuzzing",
    "kani",
    "loom",
    "miri",
    "panic",
    "proc_macro",
    "rustfmt",
    "unix",
    "windows",
];

#[derive(Clone, Debug, Default)]
pub enum Cfg {
    /// One build.
    Build {
        /// As `rustc --print cfg` writes them: `unix`, `feature="std"`.
        set: BTreeSet<String>,
        has_build_script: bool,
    },
    /// Every build but those of tests and documentation.
    #[default]
    Any,
}

/// Whether an item is compiled, from surest to least.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Certain,
    Possible,
    TestOnly,
    /// Left out by this condition.
    Absent(String),
}

/// An attribute, out of any `cfg_attr` around it.
#[derive(Clone)]
pub struct Attr {
    pub meta: Meta,
    /// It is there whenever its item is.
    pub certain: bool,
}

#[derive(Clone, Default)]
pub struct Attrs(pub Vec<Attr>);

impl Presence {
    pub fn is_built(&self) -> bool {
        *self <= Presence::Possible
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Presence::Absent(_))
    }
}

impl Cfg {
    pub fn expand(&self, attributes: &[Attribute]) -> Attrs {
        let mut attrs = Attrs::default();
        for attribute in attributes {
            self.expand_into(attribute.meta.clone(), true, &mut attrs.0);
        }
        attrs
    }

    fn expand_into(&self, meta: Meta, certain: bool, attrs: &mut Vec<Attr>) {
        let list = match &meta {
            Meta::List(list) if list.path.is_ident("cfg_attr") => list,
            _ => return attrs.push(Attr { meta, certain }),
        };
        let mut parts = split_commas(list.tokens.clone()).into_iter();
        let presence = self.condition(&parts.next().unwrap_or_default());
        for meta in parts.filter_map(|part| syn::parse2::<Meta>(part).ok()) {
            if presence.is_built() {
                self.expand_into(meta, certain && presence == Presence::Certain, attrs);
            } else if presence == Presence::TestOnly && last_name(meta.path()) == "fixture" {
                attrs.extend([meta, parse_quote!(cfg(test))].map(|meta| Attr { meta, certain }));
            }
        }
    }

    /// The presence of an item with these attributes, inside one whose presence is `outer`.
    pub fn presence(&self, attrs: &Attrs, outer: &Presence) -> Presence {
        if outer.is_absent() {
            return outer.clone();
        }
        let of_attr = |attr: &Attr| match &attr.meta {
            Meta::List(list) if list.path.is_ident("cfg") && attr.certain => {
                self.condition(&list.tokens)
            }
            meta if meta.path().is_ident("cfg") => Presence::Possible,
            meta if matches!(last_name(meta.path()).as_str(), "test" | "bench") => {
                Presence::TestOnly
            }
            _ => Presence::Certain,
        };
        attrs.0.iter().map(of_attr).fold(outer.clone(), Ord::max)
    }

    /// The presence that these attributes alone give.
    pub fn own_presence(&self, attributes: &[Attribute]) -> Presence {
        self.presence(&self.expand(attributes), &Presence::Certain)
    }

    /// Whether a field, variant or parameter with these attributes may be compiled.
    pub fn keeps(&self, attributes: &[Attribute]) -> bool {
        self.own_presence(attributes).is_built()
    }

    pub fn condition(&self, predicate: &TokenStream) -> Presence {
        match (self.holds(predicate, false), self.holds(predicate, true)) {
            (Some(true), _) => Presence::Certain,
            (None, _) => Presence::Possible,
            (_, Some(false)) => Presence::Absent(source_text(predicate)),
            _ => Presence::TestOnly,
        }
    }

    fn holds(&self, predicate: &TokenStream, test: bool) -> Option<bool> {
        let tokens: Vec<TokenTree> = predicate.clone().into_iter().collect();
        let name = tokens.first()?.to_string();
        match &tokens[1..] {
            [TokenTree::Group(group), ..] => {
                let parts = split_commas(group.stream());
                let answers: Vec<_> = parts.iter().map(|part| self.holds(part, test)).collect();
                let decisive = match name.as_str() {
                    "not" => return answers.first()?.map(|answer| !answer),
                    "any" => true,
                    "all" => false,
                    _ => return None,
                };
                if answers.contains(&Some(decisive)) {
                    Some(decisive)
                } else {
                    (!answers.contains(&None)).then_some(!decisive)
                }
            }
            [_, TokenTree::Literal(value), ..] => self.is_set(&name, &format!("{name}={value}")),
            _ => match name.as_str() {
                "test" => Some(test),
                "true" => Some(true),
                "false" | "doc" | "doctest" => Some(false),
                _ => self.is_set(&name, &name),
            },
        }
    }

    fn is_set(&self, name: &str, option: &str) -> Option<bool> {
        let Cfg::Build {
            set,
            has_build_script,
        } = self
        else {
            return None;
        };
        let is_set = set.contains(option);
        let is_settled = name.starts_with("target_") || SET_FROM_OUTSIDE.contains(&name);
        (is_set || is_settled || !has_build_script).then_some(is_set)
    }
}

impl Attrs {
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Attr> {
        self.0
            .iter()
            .filter(move |attr| attr.meta.path().is_ident(name))
    }

    pub fn has(&self, name: &str) -> bool {
        self.named(name).next().is_some()
    }

    /// Whether there is a `#[name(.., word, ..)]`.
    pub fn lists(&self, name: &str, word: &str) -> bool {
        let mut parts = self.named(name).flat_map(Attr::arguments);
        parts.any(|part| part.to_string() == word)
    }

    pub fn docs(&self) -> impl Iterator<Item = String> {
        self.named("doc").filter_map(Attr::text)
    }

    /// Each derived trait, and whether it is derived whenever the type is compiled.
    pub fn derives(&self) -> impl Iterator<Item = (syn::Path, bool)> {
        self.named("derive").flat_map(|attr| {
            let parts = attr.arguments().into_iter();
            parts.filter_map(|part| Some((syn::parse2(part).ok()?, attr.certain)))
        })
    }

    /// Hidden from the docs, or deprecated: a test should not name it if there is another way.
    pub fn discourage(&self) -> bool {
        self.lists("doc", "hidden") || self.has("deprecated")
    }
}

impl Attr {
    pub fn arguments(&self) -> Vec<TokenStream> {
        match &self.meta {
            Meta::List(list) => split_commas(list.tokens.clone()),
            _ => Vec::new(),
        }
    }

    /// The string in `name = "…"`.
    pub fn text(&self) -> Option<String> {
        string_in(&self.meta.require_name_value().ok()?.value)
    }
}
