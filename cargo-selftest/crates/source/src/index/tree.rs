//! Follows `mod` declarations, and lists every item of a crate and of its path dependencies.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use heck::ToSnakeCase;
use selftest_base::exit::{Error, Result};
use syn::Item;
use syn::spanned::Spanned;

use super::cfg::{Attrs, Cfg, Presence};
use super::item_macros::{ItemMacros, statics_in};
use super::macro_bodies::{Definitions, Stencil, stencils};
use super::parse::{attributes_of, last_name, name_of, parse_file, segments, type_name, words_in};
use super::{Assertion, Module};

/// The first name of every path in the crate under test.
pub const OWN: &str = "crate";

pub type ReadFile<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

/// Where a crate starts, and how it is built.
#[derive(Clone, Debug)]
pub struct Root {
    /// What its paths start with: [`OWN`], or the name by which the crate under test knows it.
    pub prefix: String,
    pub crate_name: String,
    pub file: PathBuf,
    pub is_binary: bool,
    pub is_2015: bool,
    /// It is a copy that the command has annotated, so a missing attribute is not the user's choice.
    pub is_mirrored: bool,
    pub cfg: Cfg,
    pub dependencies: BTreeSet<String>,
}

#[derive(Default)]
pub struct Tree {
    /// The crate under test comes first.
    pub roots: Vec<Root>,
    pub no_std: bool,
    /// In source order. A module comes before its items, and without them.
    pub entries: Vec<Entry>,
    /// Here and in `entries`, a module's path starts with its crate's prefix.
    pub modules: BTreeMap<Vec<String>, (Module, Presence)>,
    /// The text of each file.
    pub sources: BTreeMap<PathBuf, String>,
    /// The `macro_rules!` definitions.
    pub macros: Definitions,
    /// The functions in the macros of the crate under test.
    pub stencils: Vec<Stencil>,
    /// Its calls of macros that may write any items.
    pub macro_calls: Vec<MacroCall>,
}

pub struct MacroCall {
    pub name: String,
    pub module: Vec<String>,
    pub file: Rc<Path>,
    pub lines: RangeInclusive<usize>,
    /// The names in its arguments.
    pub words: BTreeSet<String>,
}

#[derive(Clone)]
pub struct Entry {
    pub item: Item,
    pub attrs: Attrs,
    pub presence: Presence,
    pub module: Vec<String>,
    pub file: Rc<Path>,
    /// The macro that it is an argument of, unless that is known to pass items on unchanged.
    pub inside_macro: Option<String>,
    /// The positions in `entries` of the inline modules around it in its file, outermost first.
    pub inline_parents: Vec<usize>,
    /// For an item that only the expansion shows, the assertions that the macro's body gives its function.
    pub expanded: Option<Vec<Assertion>>,
}

/// What the items of one list have in common.
#[derive(Clone)]
struct Place {
    module: Vec<String>,
    file: Rc<Path>,
    /// Where the files of its `mod name;` declarations are.
    directory: PathBuf,
    presence: Presence,
    inside_macro: Option<String>,
    inline_parents: Vec<usize>,
}

struct Walker<'a> {
    tree: &'a mut Tree,
    cfg: &'a Cfg,
    read: ReadFile<'a>,
    macros: ItemMacros,
    /// The files being walked, since `#[path]` can make a cycle.
    open: Vec<PathBuf>,
}

impl Tree {
    pub fn load(roots: Vec<Root>, read: ReadFile) -> Result<Tree> {
        let mut tree = Tree::default();
        for root in &roots {
            let (module, directory) = (vec![root.prefix.clone()], directory_of(&root.file));
            let place = Place::top_of(&root.file, module, directory, Presence::Certain);
            let text = read(&root.file).map_err(Error::file("read", &root.file))?;
            let macros = ItemMacros::default();
            Walker {
                tree: &mut tree,
                cfg: &root.cfg,
                read,
                macros,
                open: Vec::new(),
            }
            .file(text, place)?;
        }
        // The scenarios of a binary are no place for the cases of its functions.
        for root in roots.iter().filter(|root| root.is_binary) {
            let scenarios = format!("{}_scenarios", root.crate_name.to_snake_case());
            if let Some((module, _)) = tree.modules.get_mut(std::slice::from_ref(&root.prefix)) {
                module.mounts.retain(|unit| *unit != scenarios);
            }
        }
        Ok(Tree { roots, ..tree })
    }

    /// Adds an item of the expansion.
    pub fn add_expanded(&mut self, entry: Entry) {
        if let Item::Mod(inner) = &entry.item {
            let module = Module {
                file: entry.file.to_path_buf(),
                closing_line: None,
                mounts: Vec::new(),
            };
            let path = [&entry.module[..], &[inner.ident.to_string()]].concat();
            self.modules.insert(path, (module, Presence::Certain));
        }
        self.entries.push(entry);
    }

    /// The crate that holds this module or item.
    pub fn root(&self, path: &[String]) -> &Root {
        let root = self.roots.iter().find(|root| root.prefix == path[0]);
        root.expect("a local path starts with a root's prefix")
    }

    /// The entries that this build may compile, outside its tests.
    pub fn built_entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(|entry| entry.presence.is_built())
    }

    /// The built entries, and those that only tests have.
    pub fn present_entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .filter(|entry| !entry.presence.is_absent())
    }

    /// The files of the crate under test that this build compiles, included ones too.
    pub fn own_files(&self) -> BTreeSet<PathBuf> {
        let built = self.own_entries().filter(|entry| entry.presence.is_built());
        let of_macros = self.stencils.iter().map(|stencil| &stencil.file);
        let files = built.map(|entry| &entry.file).chain(of_macros);
        files.map(|file| file.to_path_buf()).collect()
    }

    pub fn own_entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.module[0] == OWN)
    }
}

impl Walker<'_> {
    fn file(&mut self, text: String, mut place: Place) -> Result<()> {
        if self.open.iter().any(|open| **open == *place.file) {
            return Ok(());
        }
        let syntax = match parse_file(&place.file, &text) {
            Ok(syntax) => syntax,
            Err(_) if !place.presence.is_built() => return Ok(()),
            Err(error) => return Err(error),
        };
        let attrs = self.cfg.expand(&syntax.attrs);
        place.presence = self.cfg.presence(&attrs, &place.presence);
        self.tree.no_std |= place.module == [OWN] && attrs.has("no_std");
        self.tree.sources.insert(place.file.to_path_buf(), text);
        self.declare_module(&place, None);
        self.open.push(place.file.to_path_buf());
        self.items(syntax.items, &place)?;
        self.open.pop();
        Ok(())
    }

    fn declare_module(&mut self, place: &Place, closing_line: Option<usize>) {
        let known = self.tree.modules.get(&place.module);
        if known.is_none_or(|(_, presence)| !presence.is_built() && place.presence < *presence) {
            let module = Module {
                file: place.file.to_path_buf(),
                closing_line,
                mounts: Vec::new(),
            };
            self.tree
                .modules
                .insert(place.module.clone(), (module, place.presence.clone()));
        }
    }

    fn items(&mut self, items: Vec<Item>, outer: &Place) -> Result<()> {
        for item in items {
            let attrs = self.cfg.expand(attributes_of(&item));
            let presence = self.cfg.presence(&attrs, &outer.presence);
            let place = Place {
                presence,
                ..outer.clone()
            };
            match item {
                Item::Macro(call) => self.macro_call(&call, place)?,
                Item::Mod(module) => self.module(module, attrs, place)?,
                Item::Impl(ref block) => {
                    for member in &block.items {
                        if let syn::ImplItem::Macro(call) = member {
                            self.note_call(&call.mac, type_name(&block.self_ty), &place);
                        }
                    }
                    self.push(item, attrs, &place)
                }
                _ => self.push(item, attrs, &place),
            }
        }
        Ok(())
    }

    /// `owner` is the type of the `impl` block that the call is in.
    fn note_call(&mut self, call: &syn::Macro, owner: Option<String>, place: &Place) {
        if place.is_own_and_built() {
            self.tree.macro_calls.push(MacroCall {
                name: last_name(&call.path),
                module: place.module.clone(),
                file: Rc::clone(&place.file),
                lines: call.span().start().line..=call.span().end().line,
                words: words_in(call.tokens.clone())
                    .into_iter()
                    .chain(owner)
                    .collect(),
            });
        }
    }

    fn push(&mut self, item: Item, attrs: Attrs, place: &Place) {
        self.tree.entries.push(Entry {
            item,
            attrs,
            presence: place.presence.clone(),
            module: place.module.clone(),
            file: Rc::clone(&place.file),
            inside_macro: place.inside_macro.clone(),
            inline_parents: place.inline_parents.clone(),
            expanded: None,
        });
    }

    fn module(&mut self, mut module: syn::ItemMod, attrs: Attrs, mut place: Place) -> Result<()> {
        let ident = &module.ident.clone();
        let content = module.content.as_mut();
        let content = content.map(|(brace, items)| (brace.span.close(), std::mem::take(items)));
        self.push(Item::Mod(module), attrs.clone(), &place);
        let Some((closing, items)) = content else {
            return self.file_module(ident, &attrs, &place);
        };
        place.directory = match attrs.named("path").find_map(|attr| attr.text()) {
            Some(path) => place.path_base().join(path),
            None => place.directory.join(name_of(ident)),
        };
        place.module.push(ident.to_string());
        place.inline_parents.push(self.tree.entries.len() - 1);
        self.declare_module(&place, Some(closing.start().line));
        self.items(items, &place)
    }

    /// Walks every file that the declaration may stand for.
    fn file_module(&mut self, ident: &syn::Ident, attrs: &Attrs, outer: &Place) -> Result<()> {
        let name = name_of(ident);
        let mut candidates = Vec::new();
        for path in attrs.named("path").filter_map(|attr| attr.text()) {
            let file = normalized(&outer.path_base().join(path));
            candidates.push((directory_of(&file), file));
        }
        if !attrs.named("path").any(|attr| attr.certain) {
            let directory = outer.directory.join(&name);
            let files = [
                outer.directory.join(format!("{name}.rs")),
                directory.join("mod.rs"),
            ];
            candidates.extend(files.map(|file| (directory.clone(), normalized(&file))));
        }
        let mut found = false;
        for (directory, file) in &candidates {
            let text = match (self.read)(file) {
                Ok(text) => text,
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(_) if !outer.presence.is_built() => continue,
                Err(error) => return Err(Error::file("read", file)(error)),
            };
            found = true;
            let module = [outer.module.as_slice(), &[ident.to_string()]].concat();
            let place = Place::top_of(file, module, directory.clone(), outer.presence.clone());
            self.file(text, place)?;
        }
        match candidates.first() {
            Some((_, expected)) if !found && outer.presence == Presence::Certain => {
                Err(Error::new(
                    format!(
                        "{}:{}: there is no file for module `{name}`",
                        outer.file.display(),
                        ident.span().start().line
                    ),
                    format!("create `{}`, or remove the declaration", expected.display()),
                ))
            }
            _ => Ok(()),
        }
    }

    fn macro_call(&mut self, call: &syn::ItemMacro, mut place: Place) -> Result<()> {
        let name = last_name(&call.mac.path);
        if let Some(defined) = &call.ident {
            if !place.presence.is_absent() {
                self.macros.define(defined.to_string(), &call.mac.tokens);
                self.tree.macros.learn(call);
            }
            if place.is_own_and_built() {
                self.tree.stencils.extend(stencils(call, &place.file));
            }
        } else if segments(&call.mac.path).ends_with(&["selftest".into(), "mount".into()]) {
            if let Some((module, _)) = self.tree.modules.get_mut(&place.module) {
                module.mounts.push(call.mac.tokens.to_string());
            }
        } else if let ("include", Ok(path)) = (name.as_str(), call.mac.parse_body::<syn::LitStr>())
        {
            let file = normalized(&directory_of(&place.file).join(path.value()));
            if let Ok(text) = (self.read)(&file) {
                place.file = file.into();
                place.inline_parents.clear();
                self.file(text, place)?;
            }
        } else if let (Cfg::Any, Some(items)) = (self.cfg, statics_in(&call.mac)) {
            self.items(items, &place)?;
        } else {
            let branches = self.macros.branches(&call.mac);
            if branches.iter().any(|branch| !branch.is_transparent) {
                self.note_call(&call.mac, None, &place);
            }
            for branch in branches {
                let mut place = place.clone();
                place.presence = place.presence.max(self.cfg.condition(&branch.condition));
                if !branch.is_transparent {
                    place.inside_macro = Some(name.clone());
                }
                self.items(branch.items, &place)?;
            }
        }
        Ok(())
    }
}

impl Place {
    /// The top level of a module's file.
    fn top_of(file: &Path, module: Vec<String>, directory: PathBuf, presence: Presence) -> Place {
        Place {
            module,
            file: file.into(),
            directory,
            presence,
            inside_macro: None,
            inline_parents: Vec::new(),
        }
    }

    fn is_own_and_built(&self) -> bool {
        self.module[0] == OWN && self.presence.is_built()
    }

    /// What `#[path]` is relative to.
    fn path_base(&self) -> PathBuf {
        if self.inline_parents.is_empty() {
            directory_of(&self.file)
        } else {
            self.directory.clone()
        }
    }
}

fn directory_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

/// Without `.` and `..`, so that one file has one name.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
