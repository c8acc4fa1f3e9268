//! Values whose type the running expression decides.

use std::rc::Rc;

use selftest_source::erased::{Hole, Type};
use selftest_source::term::{Sort, Term, mix};

use super::{Flow, Machine, misfit};
use crate::value::{Text, Val};

impl Machine<'_> {
    /// What a type that is written in the running function stands for.
    pub fn resolve(&self, ty: &Type) -> Type {
        self.types.known(&ty.substitute(&self.frame.bindings))
    }

    /// One of the holes of the expression that is running.
    pub fn hole(&mut self, which: u64) -> Hole {
        self.types
            .at(mix(mix(self.frame.context, self.log.at.site.into()), which))
    }

    pub fn number(&mut self, literal: &Term) -> Val {
        let hole = self.hole(0);
        let narrow = literal.cast(Sort::I32);
        match self.types.known(&Type::Hole(hole)) {
            Type::Scalar(sort) => literal.cast(sort).into(),
            _ if literal.sort.is_integer() && narrow.cast(Sort::I128).bits == literal.bits => {
                Val::Open(hole, narrow)
            }
            _ => Val::Open(hole, literal.clone()),
        }
    }

    /// The type that the running expression is to give: `written`, or else what was learned of it.
    pub fn wanted(&mut self, written: Option<&Type>) -> Type {
        match written.map(|ty| self.types.known(ty)) {
            None | Some(Type::Any) => {
                let hole = self.hole(1);
                self.types.known(&Type::Hole(hole))
            }
            Some(ty) => ty,
        }
    }

    pub fn postpone(&mut self, hole: Hole) -> Val {
        self.pending.push(self.log.at);
        Val::Pending(hole)
    }

    pub fn size(&mut self, value: &Val) -> Flow<Term> {
        self.types.scalar_of(value, Sort::USIZE)
    }

    /// A `usize` that is then the same for the rest of the path.
    pub fn count(&mut self, value: &Val) -> Flow<usize> {
        let term = self.size(value)?;
        self.log.pin(&term)
    }

    pub fn text(&mut self, value: &Val) -> Flow<Rc<Text>> {
        self.types.ascribe(value, &Type::Text)?;
        match value.peeled() {
            Val::Text(text) => self.log.charge(text.bytes.len() / 8).map(|()| text),
            other => match self.own_deref(&other.cell())? {
                Some(target) => self.text(&target.get()),
                None => misfit(value),
            },
        }
    }
}
