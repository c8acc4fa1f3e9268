//! Takes the public functions of a dependency into an index, so that cases can build its types.

use selftest_base::ty::{Bound, Ty};

use super::{Function, Index, Reach, Role, TraitImpl};

impl Index {
    /// For a library that the tree does not have. The types of its fields must not be its own.
    pub fn adopt_with_types(&mut self, mut library: Index) {
        for (path, definition) in std::mem::take(&mut library.types) {
            let path = path.replacen("crate", &library.crate_name, 1);
            self.types.insert(path, definition);
        }
        self.adopt(library);
    }

    pub fn adopt(&mut self, library: Index) {
        let name = &library.crate_name;
        let path = |path: &str| {
            path.strip_prefix("crate::")
                .map_or_else(|| path.to_owned(), |rest| format!("{name}::{rest}"))
        };
        let ty = |ty: &Ty| rerooted(ty, &path);
        let bound = |bound: &Bound| rerooted_bound(bound, &path);
        let bounds =
            |all: &[(Ty, Bound)]| Vec::from_iter(all.iter().map(|(of, by)| (ty(of), bound(by))));
        let is_offered = |function: &Function| {
            function.reach == Reach::Public
                && function.foreign_crate.is_none()
                && function.role != Role::Skipped
        };
        for mut function in library.functions.into_iter().filter(is_offered) {
            function.id = format!("{name}::{}", function.id);
            function.foreign_crate = Some(name.clone());
            function.path = function.path.as_deref().map(path);
            function.self_ty = function.self_ty.as_ref().map(ty);
            function.trait_ref = function.trait_ref.as_ref().map(bound);
            function.bounds = bounds(&function.bounds);
            for param in &mut function.params {
                param.ty = ty(&param.ty);
            }
            function.result = ty(&function.result);
            function.options.request = function.options.request.as_ref().map(ty);
            function.options.response = function.options.response.as_ref().map(ty);
            function.body = None;
            self.functions.push(function);
        }
        let impls = library.impls.iter().map(|found| TraitImpl {
            self_ty: ty(&found.self_ty),
            trait_ref: bound(&found.trait_ref),
            bounds: bounds(&found.bounds),
            associated: (found.associated.iter())
                .map(|(name, given)| (name.clone(), ty(given)))
                .collect(),
            derived: found.derived,
        });
        self.impls.extend(impls);
    }
}

pub(super) fn rerooted(ty: &Ty, path: &impl Fn(&str) -> String) -> Ty {
    let bounds = |all: &[Bound]| all.iter().map(|one| rerooted_bound(one, path)).collect();
    ty.rewrite(&|part| match part {
        Ty::Path { path: old, args } => {
            let args = args.iter().map(|arg| rerooted(arg, path));
            Some(Ty::named(&path(old), args))
        }
        Ty::Impl(list) => Some(Ty::Impl(bounds(list))),
        Ty::Dyn(list) => Some(Ty::Dyn(bounds(list))),
        _ => None,
    })
}

fn rerooted_bound(bound: &Bound, path: &impl Fn(&str) -> String) -> Bound {
    Bound {
        path: path(&bound.path),
        ..bound.rewrite(&|ty| Some(rerooted(ty, path)))
    }
}
