//! Binds the names that `use` brings into a module.

use std::collections::BTreeSet;

use super::{Binding, Import, Kind, NAMESPACES, Names, Namespace, narrowest};

impl Names<'_> {
    /// Imports can depend on each other in any order, so apply them until nothing changes.
    pub(super) fn settle(&mut self, imports: &[Import]) {
        while imports
            .iter()
            .fold(false, |changed, import| self.apply(import) | changed)
        {}
    }

    fn apply(&mut self, import: &Import) -> bool {
        let module = &import.entry.module;
        let mut found = Vec::new();
        let mut changed = false;
        if let Some(name) = &import.name {
            for space in NAMESPACES {
                for def in self.walk(module, &import.path, space, true) {
                    // `use anyhow::anyhow` imports a macro, and must not hide the crate.
                    let repeats_crate =
                        def.kind == Kind::Foreign && def.path.len() > 1 && def.path[0] == *name;
                    if !(repeats_crate && space == Namespace::Type) {
                        let binding = Binding::new(def, import.visible.clone(), import.entry);
                        found.push((name.clone(), space, binding));
                    }
                }
            }
        } else {
            for source in self.walk(module, &import.path, Namespace::Type, true) {
                let inherited = match source.kind {
                    Kind::Foreign => Some(BTreeSet::from([source.path.clone()])),
                    _ => self.foreign_globs.get(&source.path).cloned(),
                };
                for glob in inherited.into_iter().flatten() {
                    let globs = self.foreign_globs.entry(module.clone()).or_default();
                    changed |= globs.insert(glob);
                }
                found.extend(self.glob_bindings(import, &source.path));
            }
        }
        for (name, space, binding) in found {
            changed |= self.bind(module, name, space, binding);
        }
        changed
    }

    fn glob_bindings(
        &self,
        import: &Import,
        source: &[String],
    ) -> Vec<(String, Namespace, Binding)> {
        let module = &import.entry.module;
        let mut found = Vec::new();
        for ((name, space), bindings) in self.scopes.get(source).into_iter().flatten() {
            let key = (module.clone(), name.clone(), *space);
            if self.explicit.contains(&key) {
                continue;
            }
            for original in bindings
                .iter()
                .filter(|binding| binding.visible.includes(Some(module)))
            {
                let visible = narrowest(import.visible.clone(), original.visible.clone());
                let mut binding = Binding::new(original.def.clone(), visible, import.entry);
                binding.discouraged |= original.discouraged;
                binding.test_only |= original.test_only;
                found.push((name.clone(), *space, binding));
            }
        }
        found
    }

    /// Binds an import that leads nowhere, since a macro or a foreign glob must supply its target.
    pub(super) fn guess(&mut self, import: &Import) {
        let module = &import.entry.module;
        let Some(name) = &import.name else { return };
        let is_bound = |space| !self.bound(module, name, space).is_empty();
        if NAMESPACES.into_iter().any(is_bound) {
            return;
        }
        if let Some(def) = self.guess_definition(module, &import.path, true) {
            let binding = Binding::new(def, import.visible.clone(), import.entry);
            self.bind(module, name.clone(), Namespace::Type, binding);
        }
    }
}
