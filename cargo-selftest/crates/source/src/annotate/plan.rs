//! Decides which items get which attribute, and on which line.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proc_macro2::{LineColumn, TokenTree};
use quote::ToTokens;
use selftest_base::ty::{Bound, Ty};
use syn::spanned::Spanned;
use syn::{AttrStyle, Attribute, Item, Visibility};

use super::observe;
use super::text::{indentation, insert_lines, start_of_line};
use crate::index::cfg::Attrs;
use crate::index::lower::Resolver;
use crate::index::macro_bodies::Stencil;
use crate::index::marks::{mark, marking, why_unwrapped};
use crate::index::names::{Namespace, defined_by, definition};
use crate::index::parse::{FnSyntax, attributes_of, functions_of, is_punct, last_name, type_name};
use crate::index::tree::{Entry, Tree};
use crate::index::{Reach, Role};

const COMPONENT: &str = "#[selftest::component]";
const SERVICE: &str = "#[selftest::service]";
const OBSERVE: &str = "#[derive(selftest::Observe)]";
/// Follows our derive where another comes next. Without a comment, rustfmt would merge the two.
pub const OBSERVE_COMMENT: &str = " // for recordings";

/// Traits whose methods the compiler or the recorder calls unasked.
const UNRECORDED_TRAITS: &[&str] = &["Debug", "Deref", "DerefMut", "Drop", "Observe"];

pub struct Rules<'a> {
    /// Annotate private functions too. Handlers are annotated either way, for their contracts.
    pub private: bool,
    /// The attributes are for the mirror. They go on their item's own line, and into macros too.
    pub is_for_mirror: bool,
    pub unsafe_to_format: &'a BTreeSet<String>,
    /// A fixture allows itself to be unused, which such a package would refuse.
    pub forbids_dead_code: bool,
    /// Why a file must stay as it is, if it must.
    pub why_untouchable: &'a dyn Fn(&Path) -> Option<&'static str>,
}

/// The lines to insert into the crates of one package.
#[derive(Default)]
pub struct Plan {
    /// For each file, its text and what goes where in it.
    files: BTreeMap<PathBuf, (String, BTreeMap<LineColumn, Insertion>)>,
    /// File and place of each function that becomes a service.
    pub services: BTreeSet<(PathBuf, LineColumn)>,
    /// Whether anything was a service already.
    pub had_services: bool,
    /// From a reason to the items that are left as written for it.
    pub left: BTreeMap<String, BTreeSet<String>>,
    /// A type at the boundary has private fields, and can be rebuilt through `Deserialize`.
    pub wants_serde_json: bool,
}

struct Insertion {
    attribute: String,
    /// The last line of the item.
    last_line: usize,
}

/// The file and the lines of an item that gets an attribute.
pub type Annotated<'p> = (&'p Path, RangeInclusive<usize>);

struct Planner<'a> {
    plan: &'a mut Plan,
    resolver: &'a Resolver<'a>,
    rules: &'a Rules<'a>,
    /// The types in the services' signatures.
    boundary: Vec<Ty>,
}

impl Plan {
    /// The tree is that of one crate, under [`Cfg::Any`](crate::index::cfg::Cfg::Any).
    pub fn add_crate(&mut self, tree: &Tree, rules: &Rules) {
        let resolver = Resolver::new(tree);
        let mut planner = Planner {
            plan: self,
            resolver: &resolver,
            rules,
            boundary: Vec::new(),
        };
        for entry in tree.own_entries().filter(|entry| entry.presence.is_built()) {
            planner.annotate_functions(entry);
        }
        if rules.is_for_mirror {
            tree.stencils
                .iter()
                .for_each(|stencil| planner.annotate_stencil(stencil));
        }
        let needs = observe::needs(&resolver, &planner.boundary, rules.unsafe_to_format);
        planner.plan.wants_serde_json |= needs.serde_json;
        for entry in needs.derive {
            planner.derive_observe(entry);
        }
    }

    /// The new text of each file that changes.
    pub fn edited_files(&self) -> impl Iterator<Item = (&Path, String)> {
        self.files.iter().map(|(path, (original, insertions))| {
            let mut text = original.clone();
            for (place, Insertion { attribute, .. }) in insertions.iter().rev() {
                let at = start_of_line(original, place.line);
                let line = format!("{}{attribute}", indentation(original, at));
                insert_lines(&mut text, at, &[&line]);
            }
            (path.as_path(), text)
        })
    }

    /// Like [`Plan::edited_files`], with every line where it was, and only the attributes that `is_kept`.
    pub fn files_with_same_lines(
        &self,
        is_kept: impl Fn(&Annotated) -> bool,
    ) -> impl Iterator<Item = (&Path, String)> {
        self.files
            .iter()
            .map(move |(path, (original, insertions))| {
                let mut text = original.clone();
                for (place, insertion) in insertions.iter().rev() {
                    let line = start_of_line(original, place.line);
                    let before = original[line..].chars().take(place.column);
                    let at = line + before.map(char::len_utf8).sum::<usize>();
                    if is_kept(&(path, place.line..=insertion.last_line)) {
                        let attribute = insertion.attribute.trim_end_matches(OBSERVE_COMMENT);
                        text.insert_str(at, &format!("{attribute} "));
                    }
                }
                (path.as_path(), text)
            })
    }

    pub fn annotated(&self) -> impl Iterator<Item = Annotated<'_>> {
        self.files.iter().flat_map(|(path, (_, insertions))| {
            let all = insertions.iter();
            all.map(|(place, insertion)| (path.as_path(), place.line..=insertion.last_line))
        })
    }

    pub fn observed_types(&self) -> usize {
        let lines = self.files.values().flat_map(|(_, all)| all.values());
        lines
            .filter(|line| line.attribute.starts_with(OBSERVE))
            .count()
    }
}

impl<'a> Planner<'a> {
    fn annotate_functions(&mut self, entry: &'a Entry) {
        let names = &self.resolver.names;
        let cfg = &names.tree.roots[0].cfg;
        // The functions that a `component` on the block would cover, and whether one calls for it.
        let (mut covered, mut wants_component) = (Vec::new(), false);
        for function in functions_of(&entry.item) {
            let attrs = cfg.expand(function.attrs);
            if !cfg.presence(&attrs, &entry.presence).is_built() {
                continue;
            }
            match marking(names, entry, function, &attrs).role {
                Role::Plain if !self.is_spoken_for(entry, &attrs) => {}
                Role::Service | Role::External => {
                    self.plan.had_services = true;
                    self.add_to_boundary(entry, function);
                    continue;
                }
                _ => continue,
            }
            let is_wanted = self.is_wanted(entry, function);
            if let Some(reason) = why_unwrapped(entry, function, &attrs) {
                if is_wanted {
                    self.leave(label(entry, Some(function)), reason);
                }
            } else if matches!(entry.item, Item::Impl(_))
                && function.vis != Some(&Visibility::Inherited)
            {
                covered.push(function);
                wants_component |= is_wanted;
            } else if is_wanted && self.annotate::<syn::ImplItemFn>(entry, Some(function), SERVICE)
            {
                self.add_service(entry, function);
            }
        }
        if wants_component && self.annotate::<Item>(entry, None, COMPONENT) {
            covered
                .into_iter()
                .for_each(|function| self.add_service(entry, function));
        }
    }

    /// What the macro is given decides what is public, so all is annotated that may be.
    fn annotate_stencil(&mut self, stencil: &Stencil) {
        let (header, attribute) = match &stencil.block {
            Some(block) => (block, COMPONENT),
            None => (&stencil.function, SERVICE),
        };
        // A bound of that name is no reason, and comes with a function of another name.
        let is_unrecorded = UNRECORDED_TRAITS
            .iter()
            .any(|name| header.words.contains(*name))
            && matches!(
                stencil.name.as_deref(),
                Some("fmt" | "deref" | "deref_mut" | "drop")
            );
        // An exported macro is also expanded in crates that lack the dependency.
        let is_closed =
            stencil.is_exported || (self.rules.why_untouchable)(&stencil.file).is_some();
        if !is_unrecorded && !is_closed && header.marks.is_empty() {
            self.add(&stencil.file, header.start, header.last_line, attribute);
        }
    }

    fn add(&mut self, file: &Path, place: LineColumn, last_line: usize, attribute: &str) {
        let text = &self.resolver.names.tree.sources[file];
        let file = self.plan.files.entry(file.to_owned());
        let (_, insertions) = file.or_insert_with(|| (text.clone(), BTreeMap::new()));
        let insertion = Insertion {
            attribute: attribute.to_owned(),
            last_line,
        };
        insertions.insert(place, insertion);
    }

    fn is_spoken_for(&self, entry: &Entry, attrs: &Attrs) -> bool {
        let has = |attrs, name| mark(&self.resolver.names, entry, attrs, name).is_some();
        has(attrs, "case") || has(attrs, "external") || has(&entry.attrs, "external")
    }

    fn is_wanted(&self, entry: &'a Entry, function: FnSyntax) -> bool {
        let context = self.resolver.context(entry);
        let trait_name = context.trait_ref.as_ref().map_or("", Bound::name);
        let is_public = match (&entry.item, definition(entry)) {
            (Item::Fn(_), _) if function.sig.ident == "main" => return false,
            (Item::Impl(_), _) if UNRECORDED_TRAITS.contains(&trait_name) => return false,
            (_, Some((def, _))) => self.resolver.reach(&def) == Reach::Public,
            (_, None) => {
                context.block_reach() == Reach::Public
                    && matches!(function.vis, None | Some(Visibility::Public(_)))
            }
        };
        is_public
            || self.rules.private
            || (!self.rules.is_for_mirror && self.is_handler(entry, function))
    }

    fn is_handler(&self, entry: &'a Entry, function: FnSyntax) -> bool {
        let context = self
            .resolver
            .context(entry)
            .with_generics(&function.sig.generics);
        let params = function.sig.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(typed) => Some(context.ty(&typed.ty)),
            syn::FnArg::Receiver(_) => None,
        });
        let params = params
            .collect::<Option<Vec<Ty>>>()
            .filter(|_| function.sig.asyncness.is_some());
        params.is_some_and(|it| {
            crate::axum::is_handler(it.iter(), &context.result(&function.sig.output))
        })
    }

    fn add_service(&mut self, entry: &'a Entry, function: FnSyntax) {
        self.plan
            .services
            .insert((entry.file.to_path_buf(), function.sig.ident.span().start()));
        self.add_to_boundary(entry, function);
    }

    fn add_to_boundary(&mut self, entry: &'a Entry, function: FnSyntax) {
        let context = self
            .resolver
            .context(entry)
            .with_generics(&function.sig.generics);
        let inputs = function.sig.inputs.iter().filter_map(|input| match input {
            syn::FnArg::Typed(typed) => Some(context.ty(&typed.ty)),
            syn::FnArg::Receiver(_) => context.self_ty.clone(),
        });
        self.boundary
            .extend(inputs.chain([context.result(&function.sig.output)]));
    }

    /// Annotates the function, or else the entry, which the macro will parse as a `T`.
    fn annotate<T: syn::parse::Parse>(
        &mut self,
        entry: &Entry,
        function: Option<FnSyntax>,
        attribute: &str,
    ) -> bool {
        let (attrs, whole) = function.map_or(
            (attributes_of(&entry.item), &entry.item as &dyn ToTokens),
            |f| (f.attrs, f.whole),
        );
        let starts = starts(attrs, whole);
        // Above the other attributes, ours sees the function as it is written.
        let outer = outer(attrs);
        let after_docs = outer
            .iter()
            .rposition(|attr| attr.path().is_ident("doc"))
            .map_or(0, |last| last + 1);
        let rewriter = outer
            .iter()
            .position(|attr| last_name(attr.path()) == "async_trait");
        let best = rewriter.map_or(after_docs, |rewriter| rewriter.min(after_docs));
        let choices = [best, 0].map(|position| (starts[position], attribute.to_owned()));
        let result = self.insert::<T>(entry, whole, choices);
        result
            .map_err(|reason| self.leave(label(entry, function), &reason))
            .is_ok()
    }

    fn derive_observe(&mut self, entry: &Entry) {
        let attrs = attributes_of(&entry.item);
        let starts = starts(attrs, &entry.item);
        let outer = outer(attrs);
        let is_derive = |position: usize| {
            outer
                .get(position)
                .is_some_and(|attr| attr.path().is_ident("derive"))
        };
        // As low as possible, to see the type as attribute macros leave it, but never below a derive.
        let places = (0..starts.len())
            .rev()
            .filter(|position| *position == 0 || !is_derive(position - 1));
        let lines = places.map(|position| {
            let comment = if is_derive(position) {
                OBSERVE_COMMENT
            } else {
                ""
            };
            (starts[position], format!("{OBSERVE}{comment}"))
        });
        if let Err(reason) = self.insert::<Item>(entry, &entry.item, lines) {
            self.leave(label(entry, None), &reason);
        }
    }

    /// Takes the first of the choices whose place is the start of a line. The macro will parse `item` as a `T`.
    fn insert<T: syn::parse::Parse>(
        &mut self,
        entry: &Entry,
        item: &dyn ToTokens,
        choices: impl IntoIterator<Item = (LineColumn, String)>,
    ) -> Result<(), String> {
        if !parses_as::<T>(item) {
            return Err(OLD_SYNTAX.to_owned());
        }
        if let Some(reason) = why_closed(self.resolver, self.rules, entry) {
            return Err(reason);
        }
        let text = &self.resolver.names.tree.sources[&*entry.file];
        let starts_line = |place: &LineColumn| {
            self.rules.is_for_mirror
                || indentation(text, start_of_line(text, place.line)).len() == place.column
        };
        let (place, attribute) = (choices.into_iter().find(|(place, _)| starts_line(place)))
            .ok_or("it shares its first line with other code; give it a line of its own")?;
        let last_line = item.to_token_stream().span().end().line;
        self.add(&entry.file, place, last_line, &attribute);
        Ok(())
    }

    fn leave(&mut self, label: String, reason: &str) {
        let labels = self.plan.left.entry(reason.to_owned()).or_default();
        labels.insert(label);
    }
}

/// Why no line of ours can go next to the item, if none can.
pub fn why_closed(resolver: &Resolver, rules: &Rules, entry: &Entry) -> Option<String> {
    if let Some(name) = &entry.inside_macro {
        return Some(format!(
            "it is inside a call of `{name}!`, which may not take attributes"
        ));
    }
    if let Some(reason) = (rules.why_untouchable)(&entry.file) {
        return Some(reason.to_owned());
    }
    let meaning = resolver
        .names
        .resolve(&entry.module, &["selftest".to_owned()], Namespace::Type);
    meaning
        .filter(|def| def.path != ["selftest"])
        .map(|_| "`selftest` means something else in its module".to_owned())
}

const OLD_SYNTAX: &str =
    "it has syntax that only old editions allow; `cargo fix --edition` updates it";

/// The index reads old syntax through a rewrite, which the macros do not have.
fn parses_as<T: syn::parse::Parse>(item: &dyn ToTokens) -> bool {
    let source = item.to_token_stream().span().source_text();
    source.is_none_or(|source| syn::parse_str::<T>(&source).is_ok())
}

fn outer(attrs: &[Attribute]) -> Vec<&Attribute> {
    attrs
        .iter()
        .filter(|attr| attr.style == AttrStyle::Outer)
        .collect()
}

/// Where each outer attribute starts, and then the item itself.
fn starts(attrs: &[Attribute], item: &dyn ToTokens) -> Vec<LineColumn> {
    let is_own = |token: &TokenTree| !is_punct(token, '#') && !matches!(token, TokenTree::Group(_));
    let own = item.to_token_stream().into_iter().find(is_own);
    let pounds = outer(attrs).into_iter().map(|attr| attr.pound_token.span);
    let spans = pounds.chain(own.map(|token| token.span()));
    spans.map(|span| span.start()).collect()
}

/// How a note names the function, or else the entry.
fn label(entry: &Entry, function: Option<FnSyntax>) -> String {
    let owner = match &entry.item {
        Item::Impl(block) => type_name(&block.self_ty)
            .unwrap_or_else(|| crate::index::parse::source_text(&block.self_ty)),
        _ => defined_by(&entry.item).map_or(String::new(), |(name, ..)| name.to_string()),
    };
    match (&entry.item, function) {
        (Item::Impl(_) | Item::Trait(_), Some(function)) => {
            format!("{owner}::{}", function.sig.ident)
        }
        (Item::Impl(block), None) => match &block.trait_ {
            Some((path, _)) => format!("impl {} for {owner}", last_name(path)),
            None => format!("impl {owner}"),
        },
        _ => owner,
    }
}
