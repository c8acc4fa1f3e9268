//! Reads `selftest`'s attributes as the macros do.

use quote::ToTokens;
use syn::parse::ParseStream;
use syn::{Item, Meta, Token, Visibility};

use super::cfg::{Attr, Attrs};
use super::names::{Kind, Names, Namespace};
use super::parse::{FnSyntax, last_name, name_of, segments, string_in, trait_name, words_in};
use super::tree::Entry;
use super::{Options, Role};

/// What the attributes on and around a function say about it.
#[derive(Default)]
pub struct Marking {
    pub role: Role,
    pub options: Options,
    pub component_name: Option<String>,
    /// The path after `state =`, as written.
    pub state: Option<Vec<String>>,
    pub request: Option<syn::Type>,
    pub response: Option<syn::Type>,
}

/// The attribute `selftest::{name}`, however it is imported.
pub fn mark<'a>(names: &Names, entry: &Entry, attrs: &'a Attrs, name: &str) -> Option<&'a Attr> {
    attrs.0.iter().find(|attr| {
        let path = segments(attr.meta.path());
        match names.resolve(&entry.module, &path, Namespace::Value) {
            Some(def) if def.kind == Kind::Foreign => def.path == ["selftest", name],
            _ => path == [name] && names.imports_all_of(&entry.module, "selftest"),
        }
    })
}

/// The `component` attributes that cover the item's functions, outermost first.
pub fn components<'a>(names: &Names<'a>, entry: &'a Entry) -> Vec<&'a Attr> {
    if matches!(entry.item, Item::Trait(_)) {
        return Vec::new();
    }
    let parents = entry.inline_parents.iter();
    parents
        .map(|position| &names.tree.entries[*position])
        .chain([entry])
        .filter_map(|block| mark(names, block, &block.attrs, "component"))
        .collect()
}

pub fn marking<'a>(
    names: &Names<'a>,
    entry: &'a Entry,
    function: FnSyntax,
    attrs: &Attrs,
) -> Marking {
    let own = |name| mark(names, entry, attrs, name);
    let components = components(names, entry);
    let is_public = function.vis != Some(&Visibility::Inherited);
    let on_block = mark(names, entry, &entry.attrs, "external");
    let external_block = match &entry.item {
        Item::Impl(block) => on_block.map(|_| block),
        _ => None,
    };
    let is_in_external_block =
        is_public && external_block.is_some_and(|block| !makes_client(block, function));
    let is_covered = is_public && !components.is_empty() && external_block.is_none();
    let role = if own("skip").is_some() {
        Role::Skipped
    } else if own("fixture").is_some() {
        Role::Fixture
    } else if own("external").is_some() || (is_in_external_block && own("service").is_none()) {
        Role::External
    } else if is_covered || own("service").is_some() {
        why_unwrapped(entry, function, attrs)
            .map_or(Role::Service, |reason| Role::Unwrapped(reason.to_owned()))
    } else {
        Role::Plain
    };
    let mut marking = Marking {
        role,
        ..Marking::default()
    };
    let externals = || on_block.into_iter().chain(own("external"));
    let redactions = externals()
        .flat_map(Attr::arguments)
        .filter(|option| option.to_string().starts_with("redact"));
    let marks = itertools::chain!(components, own("service"), own("fixture"));
    for option in marks.flat_map(Attr::arguments).chain(redactions) {
        if let Ok(option) = syn::parse2(option) {
            marking.apply(&option);
        }
    }
    for attr in externals().chain(own("service")) {
        if let Meta::List(list) = &attr.meta {
            // The macros report an option that is not valid.
            _ = list.parse_args_with(|input: ParseStream| marking.read_wire_options(input));
        }
    }
    marking
}

/// Whether its result names the type of its block.
fn makes_client(block: &syn::ItemImpl, function: FnSyntax) -> bool {
    let syn::Type::Path(own) = &*block.self_ty else {
        return false;
    };
    let words = words_in(function.sig.output.to_token_stream());
    (words.iter()).any(|name| name == "Self" || *name == last_name(&own.path))
}

/// Why the macros leave a function as it is written, if they do.
pub fn why_unwrapped(entry: &Entry, function: FnSyntax, attrs: &Attrs) -> Option<&'static str> {
    let implemented = match &entry.item {
        Item::Impl(block) => trait_name(block),
        _ => None,
    };
    if matches!(implemented.as_deref(), Some("GlobalAlloc" | "Allocator")) {
        Some("it is part of an allocator, which the recorder itself calls")
    } else if attrs.has("naked") || attrs.lists("unsafe", "naked") {
        Some("it is a naked function")
    } else if matches!(function.sig.safety, syn::Safety::Unsafe(_)) {
        Some("it is an `unsafe fn`")
    } else if matches!(&function.sig.output, syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Never(_)))
    {
        Some("it never returns")
    } else {
        None
    }
}

/// Those tokens of the list that parse as a `T`.
fn tokens_as<T: syn::parse::Parse>(list: &syn::MetaList) -> impl Iterator<Item = T> {
    let tokens = list.tokens.clone().into_iter();
    tokens.filter_map(|token| syn::parse2(token.into()).ok())
}

impl Marking {
    /// A type may hold a comma, so these cannot be read one option at a time.
    fn read_wire_options(&mut self, input: ParseStream) -> syn::Result<()> {
        while !input.is_empty() {
            let name = name_of(&input.parse()?);
            input.parse::<Option<Token![=]>>()?;
            match name.as_str() {
                "provider" => self.options.provider = string_in(&input.parse()?),
                "operation" => self.options.operation = string_in(&input.parse()?),
                "request" => self.request = Some(input.parse()?),
                "response" => self.response = Some(input.parse()?),
                "one_way" => self.options.is_one_way = true,

                _ => {}
            }
            while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
                input.parse::<proc_macro2::TokenTree>()?;
            }
        }
        Ok(())
    }

    /// The macros report an option that is not valid, so it is passed over here.
    fn apply(&mut self, option: &Meta) {
        match (last_name(option.path()).as_str(), option) {
            ("name", Meta::NameValue(pair)) => {
                self.component_name = string_in(&pair.value);
                self.options.named = true;
            }
            ("provides", Meta::NameValue(pair)) => {
                self.options.provides = string_in(&pair.value);
                self.options.named = true;
            }
            ("disposable", _) => self.options.is_disposable = true,
            ("ignore", Meta::List(list)) => {
                let texts = tokens_as::<syn::LitStr>(list);
                self.options.ignore.extend(texts.map(|text| text.value()));
            }
            ("redact", Meta::List(list)) => {
                let names = tokens_as::<syn::Ident>(list);
                self.options.redact.extend(names.map(|name| name_of(&name)));
            }
            ("tolerance", Meta::NameValue(pair)) => {
                if let syn::Expr::Lit(value) = &pair.value {
                    self.options.tolerance = match &value.lit {
                        syn::Lit::Float(number) => number.base10_parse().ok(),
                        syn::Lit::Int(number) => number.base10_parse().ok(),
                        _ => None,
                    };
                }
            }
            ("state", Meta::NameValue(pair)) => {
                if let syn::Expr::Path(value) = &pair.value {
                    self.state = Some(segments(&value.path));
                }
            }
            _ => {}
        }
    }
}
