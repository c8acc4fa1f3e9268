//! The best path to each item, and where that path can be written.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::ty::public_std_path;
use syn::Item;

use super::Reach;
use super::names::{Def, Kind, Names, narrowest};
use super::parse::segments;
use super::tree::OWN;

/// The public path of each item that has one.
pub struct Routes(BTreeMap<Def, Vec<String>>);

/// Ordered from best to worst.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    discouraged: bool,
    length: usize,
    renamed: bool,
    /// Of two equally short paths, the one to the definition beats one through a prelude.
    re_exported: bool,
    path: Vec<String>,
    def: Def,
}

impl Candidate {
    fn new(def: Def, path: Vec<String>, discouraged: bool) -> Candidate {
        Candidate {
            discouraged,
            length: path.len(),
            renamed: path.last() != def.path.last(),
            re_exported: path != def.path,
            path,
            def,
        }
    }
}

impl Routes {
    pub fn new(names: &Names) -> Routes {
        let mut routes = BTreeMap::new();
        let mut queue = BTreeSet::new();
        for root in &names.tree.roots {
            let def = Def::child(&[], &root.prefix, Kind::Module);
            queue.insert(Candidate::new(def.clone(), def.path, false));
        }
        while let Some(best) = queue.pop_first() {
            let (def, path) = (best.def, best.path);
            if def.path[0] != path[0] || routes.contains_key(&def) {
                continue;
            }
            if let Some(target) = plain_alias_target(names, &def) {
                queue.insert(Candidate::new(target, path.clone(), true));
            }
            let scope = names
                .scopes
                .get(&def.path)
                .filter(|_| def.kind == Kind::Module);
            for ((name, _), bindings) in scope.into_iter().flatten() {
                for binding in bindings.iter().filter(|one| one.visible == Reach::Public) {
                    let path = [path.as_slice(), std::slice::from_ref(name)].concat();
                    let discouraged = best.discouraged || binding.discouraged;
                    queue.insert(Candidate::new(binding.def.clone(), path, discouraged));
                }
            }
            routes.insert(def, path);
        }
        Routes(routes)
    }

    pub fn is_public(&self, def: &Def) -> bool {
        self.0.contains_key(def)
    }

    pub fn leads_somewhere(&self, path: &str) -> bool {
        self.0
            .values()
            .any(|route| route.iter().eq(path.split("::")))
    }

    pub fn canonical(&self, def: &Def) -> String {
        let path = self.0.get(def).unwrap_or(&def.path).join("::");
        public_std_path(&path).unwrap_or(path)
    }

    /// Where the canonical path can be written, with the module's path still under its prefix.
    pub fn reach(&self, names: &Names, def: &Def) -> Reach {
        if def.kind == Kind::Foreign || self.is_public(def) {
            return Reach::Public;
        }
        let step = |depth: usize| {
            let kind = if depth + 1 == def.path.len() {
                def.kind
            } else {
                Kind::Module
            };
            let part = Def {
                path: def.path[..=depth].to_vec(),
                kind,
            };
            let key = (def.path[depth].clone(), part.namespace());
            let bindings = names.scopes.get(&def.path[..depth])?.get(&key)?;
            bindings
                .iter()
                .find(|binding| binding.def == part)
                .map(|binding| binding.visible.clone())
        };
        (1..def.path.len())
            .filter_map(step)
            .fold(Reach::Within(def.path[..1].to_vec()), narrowest)
    }
}

/// A reach as the index gives it: with the module's path from the root of the crate under test.
pub fn exported(reach: Reach) -> Reach {
    match reach {
        Reach::Within(path) if path[0] == OWN => Reach::Within(path[1..].to_vec()),
        // No module of the crate under test has such a name.
        Reach::Within(path) => Reach::Within(vec![format!("::{}", path.join("::"))]),
        Reach::Public => Reach::Public,
    }
}

/// `Inner` for `type Name = Inner;`, which is as good as a re-export.
fn plain_alias_target(names: &Names, def: &Def) -> Option<Def> {
    let entry = names.definitions.get(def)?;
    let Item::Type(alias) = &entry.item else {
        return None;
    };
    let syn::Type::Path(target) = &*alias.ty else {
        return None;
    };
    let mut parts = target.path.segments.iter();
    let is_plain = alias.generics.params.is_empty() && parts.all(|part| part.arguments.is_none());
    let target = names.resolve(&entry.module, &segments(&target.path), def.namespace());
    target.filter(|_| is_plain)
}
