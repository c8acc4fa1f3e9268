//! Name resolution: what each name in each module stands for.

mod imports;

use std::collections::{BTreeMap, BTreeSet};

use syn::{Item, Visibility};

use super::Reach;
use super::cfg::Presence;
use super::known::{STANDARD_CRATES, prelude_path};
use super::parse::{imports_of, segments};
use super::tree::{Entry, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Namespace {
    Type,
    Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Module,
    Type,
    Alias,
    Trait,
    Value,
    /// Anything in a crate whose source is not in the tree.
    Foreign,
}

/// An item, by the path of its definition.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Def {
    pub path: Vec<String>,
    pub kind: Kind,
}

#[derive(Clone)]
pub struct Binding {
    pub def: Def,
    /// A module's path starts with its crate's prefix.
    pub visible: Reach,
    pub discouraged: bool,
    test_only: bool,
}

/// A name has several bindings where the `cfg`s of its declarations cannot be told apart.
pub type Scope = BTreeMap<(String, Namespace), Vec<Binding>>;

struct Import<'a> {
    entry: &'a Entry,
    path: Vec<String>,
    /// `None` for a glob.
    name: Option<String>,
    visible: Reach,
}

pub struct Names<'a> {
    pub tree: &'a Tree,
    pub scopes: BTreeMap<Vec<String>, Scope>,
    pub definitions: BTreeMap<Def, &'a Entry>,
    /// For each module, the foreign modules that it imports whole.
    foreign_globs: BTreeMap<Vec<String>, BTreeSet<Vec<String>>>,
    /// From a crate's prefix and a name that `extern crate` gives in its root.
    extern_crates: BTreeMap<(String, String), Def>,
    /// Module and name of each declaration and named import. These shadow globs.
    explicit: BTreeSet<(Vec<String>, String, Namespace)>,
}

const NAMESPACES: [Namespace; 2] = [Namespace::Type, Namespace::Value];

impl Def {
    pub fn child(module: &[String], name: &str, kind: Kind) -> Def {
        let path = [module, &[name.to_owned()]].concat();
        match kind {
            Kind::Foreign => Def::foreign(path),
            _ => Def { path, kind },
        }
    }

    pub fn foreign(mut path: Vec<String>) -> Def {
        // A crate with macros re-exports `core` for them, as `bitflags::__private::core`.
        let is_reexport =
            |pair: &[String]| pair[0].starts_with('_') && STANDARD_CRATES.contains(&&*pair[1]);
        if let Some(hidden) = path.windows(2).position(is_reexport) {
            path.drain(..=hidden);
        }
        Def {
            path,
            kind: Kind::Foreign,
        }
    }

    pub fn namespace(&self) -> Namespace {
        if self.kind == Kind::Value {
            Namespace::Value
        } else {
            Namespace::Type
        }
    }
}

/// The name, the visibility and the kind of what an item defines.
pub fn defined_by(item: &Item) -> Option<(&syn::Ident, &Visibility, Kind)> {
    Some(match item {
        Item::Mod(item) => (&item.ident, &item.vis, Kind::Module),
        Item::Struct(item) => (&item.ident, &item.vis, Kind::Type),
        Item::Enum(item) => (&item.ident, &item.vis, Kind::Type),
        Item::Union(item) => (&item.ident, &item.vis, Kind::Type),
        Item::Type(item) => (&item.ident, &item.vis, Kind::Alias),
        Item::Trait(item) => (&item.ident, &item.vis, Kind::Trait),
        Item::Fn(item) => (&item.sig.ident, &item.vis, Kind::Value),
        Item::Const(item) => (&item.ident, &item.vis, Kind::Value),
        Item::Static(item) => (&item.ident, &item.vis, Kind::Value),
        _ => return None,
    })
}

/// What an entry defines, and with which visibility.
pub fn definition(entry: &Entry) -> Option<(Def, &Visibility)> {
    let (ident, vis, kind) = defined_by(&entry.item)?;
    Some((Def::child(&entry.module, &ident.to_string(), kind), vis))
}

pub fn narrowest(first: Reach, second: Reach) -> Reach {
    match (&first, &second) {
        (Reach::Public, _) => second,
        (Reach::Within(outer), Reach::Within(inner)) if inner.len() > outer.len() => second,
        _ => first,
    }
}

impl<'a> Names<'a> {
    pub fn new(tree: &'a Tree) -> Names<'a> {
        let mut names = Names {
            tree,
            scopes: BTreeMap::new(),
            definitions: BTreeMap::new(),
            foreign_globs: BTreeMap::new(),
            extern_crates: BTreeMap::new(),
            explicit: BTreeSet::new(),
        };
        let mut entries: Vec<&Entry> = tree.present_entries().collect();
        entries.sort_by_key(|entry| !entry.presence.is_built());
        let imports: Vec<Import> = entries
            .into_iter()
            .flat_map(|entry| names.declare(entry))
            .collect();
        names.settle(&imports);
        for import in &imports {
            names.guess(import);
        }
        names.settle(&imports);
        names
    }

    /// Binds what the item itself defines, and returns what it imports.
    fn declare(&mut self, entry: &'a Entry) -> Vec<Import<'a>> {
        let (def, name, vis) = match &entry.item {
            Item::Use(item) => {
                let visible = self.visibility(&item.vis, entry);
                let leaves = imports_of(item)
                    .into_iter()
                    .filter(|leaf| leaf.name.as_deref() != Some("_"));
                let imports: Vec<Import> = leaves
                    .map(|leaf| Import {
                        entry,
                        path: leaf.path,
                        name: leaf.name,
                        visible: visible.clone(),
                    })
                    .collect();
                if entry.presence.is_built() {
                    for name in imports.iter().filter_map(|import| import.name.as_ref()) {
                        let keys =
                            NAMESPACES.map(|space| (entry.module.clone(), name.clone(), space));
                        self.explicit.extend(keys);
                    }
                }
                return imports;
            }
            Item::ExternCrate(item) => {
                let rename = item.rename.as_ref().map(|(_, rename)| rename);
                let name = rename.unwrap_or(&item.ident).to_string();
                let def = match item.ident.to_string().as_str() {
                    "self" => self.crate_named(&entry.module[0]),
                    other => self.crate_named(other),
                };
                if let [prefix] = entry.module.as_slice() {
                    self.extern_crates
                        .entry((prefix.clone(), name.clone()))
                        .or_insert(def.clone());
                }
                (def, name, &item.vis)
            }
            _ => {
                let Some((def, vis)) = definition(entry) else {
                    return Vec::new();
                };
                self.definitions.entry(def.clone()).or_insert(entry);
                let name = def.path[def.path.len() - 1].clone();
                (def, name, vis)
            }
        };
        let space = def.namespace();
        if entry.presence.is_built() {
            self.explicit
                .insert((entry.module.clone(), name.clone(), space));
        }
        let binding = Binding::new(def, self.visibility(vis, entry), entry);
        self.bind(&entry.module, name, space, binding);
        Vec::new()
    }

    /// Who may name an item or field that is declared in `entry` with `vis`.
    pub fn visibility(&self, vis: &Visibility, entry: &Entry) -> Reach {
        let module = entry.module.as_slice();
        match vis {
            Visibility::Public(_) => self.widest(entry),
            Visibility::Inherited => Reach::Within(module.to_vec()),
            Visibility::Restricted(restricted) => {
                let path = segments(&restricted.path);
                // The path leads to an ancestor, so its depth says which.
                let ups = path.iter().filter(|name| *name == "super").count();
                let downs = path
                    .iter()
                    .filter(|name| !matches!(name.as_str(), "" | "crate" | "self" | "super"))
                    .count();
                let start = if matches!(path[0].as_str(), "self" | "super") {
                    module.len()
                } else {
                    1
                };
                let depth = (start + downs).saturating_sub(ups).clamp(1, module.len());
                Reach::Within(module[..depth].to_vec())
            }
        }
    }

    /// What `pub` means in this entry.
    pub fn widest(&self, entry: &Entry) -> Reach {
        if self.tree.root(&entry.module).is_binary || entry.presence == Presence::TestOnly {
            Reach::Within(entry.module[..1].to_vec())
        } else {
            Reach::Public
        }
    }

    /// Adds the binding, and returns whether it was new.
    fn bind(
        &mut self,
        module: &[String],
        name: String,
        space: Namespace,
        binding: Binding,
    ) -> bool {
        let scope = self.scopes.entry(module.to_vec()).or_default();
        let bindings = scope.entry((name, space)).or_default();
        let is_known = bindings.iter().any(|known| {
            known.def == binding.def
                && narrowest(binding.visible.clone(), known.visible.clone()) == binding.visible
                && (known.discouraged, known.test_only) <= (binding.discouraged, binding.test_only)
        });
        if !is_known {
            bindings.push(binding);
            bindings.sort_by_key(|binding| binding.test_only);
        }
        !is_known
    }

    /// What a path that the source does not declare most likely stands for: an item of a foreign
    /// crate or glob, or one that a macro declares.
    fn guess_definition(&self, module: &[String], path: &[String], in_use: bool) -> Option<Def> {
        let (name, parents) = path.split_last()?;
        let mut home = module.to_vec();
        if !parents.is_empty() {
            let found = self.walk(module, parents, Namespace::Type, in_use);
            let Some(parent) = found.into_iter().next() else {
                let path = path.iter().filter(|name| !name.is_empty());
                return Some(Def::foreign(path.cloned().collect()));
            };
            home = (parent.kind == Kind::Module).then_some(parent.path)?;
        }
        // `use Colour::*` of a foreign enum brings no types.
        let globs = self.foreign_globs.get(&home).into_iter().flatten();
        let glob = globs
            .filter(|glob| {
                glob.last()
                    .is_some_and(|last| !last.starts_with(char::is_uppercase))
            })
            .min_by_key(|glob| STANDARD_CRATES.contains(&glob[0].as_str()));
        Some(match glob {
            Some(glob) => Def::child(glob, name, Kind::Foreign),
            None => Def::child(&home, name, Kind::Type),
        })
    }

    fn bound(&self, module: &[String], name: &str, space: Namespace) -> Vec<Def> {
        let scope = self.scopes.get(module);
        let bindings = scope.and_then(|scope| scope.get(&(name.to_owned(), space)));
        let bindings = bindings.into_iter().flatten();
        bindings.map(|binding| binding.def.clone()).collect()
    }

    fn crate_named(&self, name: &str) -> Def {
        match self.tree.roots.iter().any(|root| root.prefix == name) {
            true => Def::child(&[], name, Kind::Module),
            false => Def::child(&[], name, Kind::Foreign),
        }
    }

    fn extern_prelude(&self, module: &[String], name: &str) -> Option<Def> {
        let renamed = self
            .extern_crates
            .get(&(module[0].clone(), name.to_owned()));
        let is_crate = name == "selftest"
            || STANDARD_CRATES.contains(&name)
            || self.tree.root(module).dependencies.contains(name);
        renamed
            .cloned()
            .or_else(|| is_crate.then(|| self.crate_named(name)))
    }

    /// Everything that the path may stand for.
    fn walk(&self, module: &[String], path: &[String], space: Namespace, in_use: bool) -> Vec<Def> {
        let is_2015 = self.tree.root(module).is_2015;
        let (is_global, path) = match path {
            [first, rest @ ..] if first.is_empty() => (true, rest),
            _ => (false, path),
        };
        let as_module = |path: &[String]| {
            vec![Def {
                path: path.to_vec(),
                kind: Kind::Module,
            }]
        };
        let start = if is_2015 && (in_use || is_global) {
            &module[..1]
        } else {
            module
        };
        let mut defs = as_module(start);
        for (position, name) in path.iter().enumerate() {
            let space = if position + 1 == path.len() {
                space
            } else {
                Namespace::Type
            };
            let step = |parent: &Def| match (name.as_str(), parent.kind) {
                ("crate", _) => as_module(&module[..1]),
                ("self", _) => as_module(module),
                ("super", _) => {
                    let child = if position == 0 { module } else { &parent.path };
                    as_module(&child[..(child.len() - 1).max(1)])
                }
                _ if position == 0 => {
                    let local = if is_global && !is_2015 {
                        Vec::new()
                    } else {
                        self.bound(start, name, space)
                    };
                    if local.is_empty() && space == Namespace::Type {
                        self.extern_prelude(module, name).into_iter().collect()
                    } else {
                        local
                    }
                }
                (_, Kind::Foreign) if parent.path.len() < MAX_DEPTH => {
                    vec![Def::child(&parent.path, name, Kind::Foreign)]
                }
                (_, Kind::Module) => self.bound(&parent.path, name, space),
                _ => Vec::new(),
            };
            defs = defs.iter().flat_map(step).collect();
        }
        defs
    }

    /// What a path that is written in `module` stands for, if the source shows it.
    pub fn resolve(&self, module: &[String], path: &[String], space: Namespace) -> Option<Def> {
        self.walk(module, path, space, false).into_iter().next()
    }

    /// Resolves a type or a trait, which may also come from the prelude, a foreign glob or a
    /// macro. `None` for an associated type.
    pub fn resolve_type(&self, module: &[String], path: &[String]) -> Option<Def> {
        let from_prelude = || {
            let [name] = path else { return None };
            let path = prelude_path(name)?.split("::").map(str::to_owned).collect();
            Some(Def::foreign(path))
        };
        self.resolve(module, path, Namespace::Type)
            .or_else(from_prelude)
            .or_else(|| self.guess_definition(module, path, false))
    }

    /// Whether `module` has `use name::*` for this foreign crate.
    pub fn imports_all_of(&self, module: &[String], name: &str) -> bool {
        self.foreign_globs
            .get(module)
            .is_some_and(|globs| globs.iter().any(|glob| glob == &[name]))
    }
}

/// No real path is longer. Imports that refer to each other would otherwise grow one for ever.
const MAX_DEPTH: usize = 8;

impl Binding {
    fn new(def: Def, visible: Reach, entry: &Entry) -> Binding {
        Binding {
            def,
            visible,
            discouraged: entry.attrs.discourage(),
            test_only: entry.presence == Presence::TestOnly,
        }
    }
}
