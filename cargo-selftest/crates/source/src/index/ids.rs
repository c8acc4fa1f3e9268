//! Gives each function the shortest id that no other has.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest_base::ty::{Bound, Ty, last_segment};

use super::Function;

/// How much of a function's place an id spells out.
#[derive(Clone, Copy, Default)]
struct Detail {
    trait_args: bool,
    owner_args: bool,
    modules: bool,
}

/// Each combination of details, from the fewest to the most.
fn details() -> impl Iterator<Item = Detail> {
    (0..8).map(|bits| Detail {
        trait_args: bits & 1 != 0,
        owner_args: bits & 2 != 0,
        modules: bits & 4 != 0,
    })
}

struct Namer {
    /// Names that several of the crate's owners have. All of their functions say which is meant,
    /// so that each owner is one component.
    ambiguous: BTreeSet<String>,
}

/// Sets `id` and `component`.
pub fn assign(functions: &mut [Function], crate_name: &str) {
    let owners: BTreeSet<&str> = functions.iter().filter_map(owner_path).collect();
    let repeated = owners.into_iter().map(last_segment).duplicates();
    let namer = Namer {
        ambiguous: repeated.map(str::to_owned).collect(),
    };

    let mut groups: BTreeMap<String, Vec<&mut Function>> = BTreeMap::new();
    for function in functions {
        function.component = namer.component(function, crate_name);
        groups
            .entry(namer.id(function, Detail::default()))
            .or_default()
            .push(function);
    }
    let mut taken = BTreeSet::new();
    for group in groups.into_values() {
        let distinct = |detail| {
            let ids = group.iter().map(|function| namer.id(function, detail));
            ids.unique().count()
        };
        let detail = details()
            .min_by_key(|detail| group.len() - distinct(*detail))
            .unwrap_or_default();
        for function in group {
            let id = namer.id(function, detail);
            function.id = id.clone();
            let mut repeats = 1;
            while !taken.insert(function.id.clone()) {
                repeats += 1;
                function.id = format!("{id}#{repeats}");
            }
        }
    }
}

/// The trait that declares this default method.
fn declaring_trait(function: &Function) -> Option<&Bound> {
    function
        .trait_ref
        .as_ref()
        .filter(|_| matches!(&function.self_ty, Some(Ty::Param(name)) if name == "Self"))
}

fn owner_path(function: &Function) -> Option<&str> {
    match declaring_trait(function) {
        Some(bound) => Some(&bound.path),
        None => function.self_ty.as_ref()?.peeled().path(),
    }
}

fn without_crate(path: &str) -> &str {
    path.strip_prefix("crate::").unwrap_or(path)
}

impl Namer {
    fn component(&self, function: &Function, crate_name: &str) -> String {
        let plain = Detail::default();
        match (owner_path(function), &function.trait_ref, &function.path) {
            (Some(owner), ..) => self.path(owner, plain),
            // A blanket impl, or one for a slice or tuple, belongs with its trait.
            (_, Some(bound), _) => self.path(&bound.path, plain),
            (_, _, Some(path)) => {
                let module = without_crate(path)
                    .rsplit_once("::")
                    .map(|(module, _)| module);
                module.unwrap_or(crate_name).replace("r#", "")
            }
            _ => match &function.self_ty {
                Some(Ty::Dyn(bounds)) if !bounds.is_empty() => self.path(&bounds[0].path, plain),
                _ => crate_name.to_owned(),
            },
        }
    }

    fn id(&self, function: &Function, detail: Detail) -> String {
        let name = &function.name;
        if let Some(bound) = declaring_trait(function) {
            return format!("{}::{name}", self.path(&bound.path, detail));
        }
        let Some(self_ty) = &function.self_ty else {
            return self.path(function.path.as_ref().unwrap_or(name), detail);
        };
        let owner = self.ty(self_ty, detail.owner_args, detail);
        match &function.trait_ref {
            None => format!("{owner}::{name}"),
            Some(bound) => {
                let bound = Ty::named(&bound.path, bound.args.clone());
                format!(
                    "<{owner} as {}>::{name}",
                    self.ty(&bound, detail.trait_args, detail)
                )
            }
        }
    }

    fn path(&self, path: &str, detail: Detail) -> String {
        let name = last_segment(path);
        let shown = if detail.modules || self.ambiguous.contains(name) {
            without_crate(path)
        } else {
            name
        };
        shown.replace("r#", "")
    }

    fn ty(&self, ty: &Ty, with_args: bool, detail: Detail) -> Ty {
        ty.rewrite(&|ty| match ty {
            Ty::Path { path, args } => {
                let shown = args.iter().filter(|arg| with_args && **arg != Ty::Lifetime);
                Some(Ty::named(
                    &self.path(path, detail),
                    shown.map(|arg| self.ty(arg, true, detail)),
                ))
            }
            Ty::Dyn(bounds) => {
                let names = bounds.iter().map(|bound| self.path(&bound.path, detail));
                Some(Ty::Other(format!("dyn {}", itertools::join(names, " + "))))
            }
            _ => None,
        })
    }
}
