//! The types that the interpreter has yet to learn.

use fnv::FnvHashMap;
use selftest_source::erased::{Hole, Type};

/// Inference by running. A value whose type is not written carries a hole, which is filled when the
/// value meets a known type. The run is then repeated, and what was learned holds for later runs.
#[derive(Default)]
pub struct Inference {
    by_origin: FnvHashMap<u64, Hole>,
    filled: Vec<Option<Type>>,
    /// Something was filled since this was last cleared.
    pub has_learned: bool,
}

impl Inference {
    pub fn at(&mut self, origin: u64) -> Hole {
        *self.by_origin.entry(origin).or_insert_with(|| {
            self.filled.push(None);
            self.filled.len() - 1
        })
    }

    /// What is known of the outermost layer.
    pub fn known(&self, ty: &Type) -> Type {
        let mut ty = ty;
        while let Type::Hole(hole) = ty
            && let Some(filled) = &self.filled[*hole]
        {
            ty = filled;
        }
        ty.clone()
    }

    /// Fills holes so that the two are the same. A difference is a coercion, and is passed over.
    pub fn unify(&mut self, one: &Type, other: &Type) {
        match (self.known(one), self.known(other)) {
            (Type::Any | Type::Param(_), _) | (_, Type::Any | Type::Param(_)) => {}
            (Type::Hole(hole), ty) | (ty, Type::Hole(hole)) if !self.occurs(hole, &ty) => {
                self.has_learned |= !matches!(ty, Type::Hole(_));
                self.filled[hole] = Some(ty);
            }
            (Type::Named(name, args), Type::Named(other_name, others)) if name == other_name => {
                args.iter()
                    .zip(others.iter())
                    .for_each(|(one, other)| self.unify(one, other));
            }
            _ => {}
        }
    }

    fn occurs(&self, hole: Hole, ty: &Type) -> bool {
        let ty = self.known(ty);
        ty == Type::Hole(hole) || ty.args().iter().any(|arg| self.occurs(hole, arg))
    }
}
