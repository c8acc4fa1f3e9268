//! Takes the public functions of a dependency into an index, so that cases can build its types.

use selftest_base::ty::{Bound, Ty};

use super::{Function, Index, Options, Param, Reach, Role, TraitImpl};

impl Index {
    pub fn adopt(&mut self, library: Index) {
        let name = &library.crate_name;
        let path = |path: &str| {
            path.strip_prefix("crate::")
                .map_or_else(|| path.to_owned(), |rest| format!("{name}::{rest}"))
        };
        let ty = |ty: &Ty| rerooted(ty, &path);
        let bound = |bound: &Bound| match ty(&Ty::Impl(vec![bound.clone()])) {
            Ty::Impl(mut bounds) => bounds.remove(0),
            _ => unreachable!("only paths change"),
        };
        let is_offered = |function: &Function| {
            function.reach == Reach::Public
                && function.foreign_crate.is_none()
                && function.role != Role::Skipped
        };
        self.functions.extend(
            library
                .functions
                .into_iter()
                .filter(is_offered)
                .map(|function| Function {
                    id: format!("{name}::{}", function.id),
                    foreign_crate: Some(name.clone()),
                    path: function.path.as_deref().map(path),
                    self_ty: function.self_ty.as_ref().map(ty),
                    trait_ref: function.trait_ref.as_ref().map(bound),
                    bounds: function
                        .bounds
                        .iter()
                        .map(|(bounded, by)| (ty(bounded), bound(by)))
                        .collect(),
                    params: function
                        .params
                        .iter()
                        .map(|param| Param {
                            name: param.name.clone(),
                            ty: ty(&param.ty),
                        })
                        .collect(),
                    result: ty(&function.result),
                    options: Options {
                        request: function.options.request.as_ref().map(ty),
                        response: function.options.response.as_ref().map(ty),
                        ..function.options.clone()
                    },
                    body: None,
                    ..function
                }),
        );
        let impls = library.impls.iter().map(|found| TraitImpl {
            self_ty: ty(&found.self_ty),
            trait_ref: bound(&found.trait_ref),
            derived: found.derived,
        });
        self.impls.extend(impls);
    }
}

fn rerooted(ty: &Ty, path: &impl Fn(&str) -> String) -> Ty {
    let all = |types: &[Ty]| {
        types
            .iter()
            .map(|ty| rerooted(ty, path))
            .collect::<Vec<_>>()
    };
    let bounds = |bounds: &[Bound]| {
        let inner = |bound: &Bound| bound.rewrite(&|ty| Some(rerooted(ty, path)));
        bounds
            .iter()
            .map(|bound| Bound {
                path: path(&bound.path),
                ..inner(bound)
            })
            .collect()
    };
    ty.rewrite(&|part| match part {
        Ty::Path { path: old, args } => Some(Ty::named(&path(old), all(args))),
        Ty::Impl(list) => Some(Ty::Impl(bounds(list))),
        Ty::Dyn(list) => Some(Ty::Dyn(bounds(list))),
        _ => None,
    })
}
