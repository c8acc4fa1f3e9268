//! The one analysis of effects: what each function does itself, what it can reach, and what a person
//! should do about a place that does I/O.

pub mod catalogue;
mod held;
mod implicit;
mod own;
mod reach;
#[cfg(test)]
mod tests;
mod walk;

use std::collections::BTreeSet;

use selftest_base::graph::reachable;
use selftest_base::ty::{Ty, last_segment};

pub use own::OwnEffects;
pub use reach::{PLATFORM_CONSTANTS, PLATFORMS, mark_effects};

use crate::index::{Function, Index, Reach, Role};
use catalogue::Kind;

/// A function that does I/O itself.
pub struct Place<'a> {
    pub function: &'a Function,
    pub kinds: BTreeSet<Kind>,
    pub step: Step,
    /// The first call that the step is about, and its kind.
    pub call: (Kind, String),
}

/// What to do next, the most pressing first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    MarkExternal,
    AddFixture,
    UseSource(Kind),
    /// Its database comes from the disposable fixture with this id.
    Nothing(String),
}

impl Step {
    pub fn help(&self) -> String {
        match self {
            Step::MarkExternal => "mark it `#[selftest::external]` in place of `service`, with `(read_only)` if it changes nothing".to_owned(),
            Step::AddFixture => "give it a throwaway database from a `#[selftest::fixture(disposable)]`".to_owned(),
            Step::UseSource(kind) => {
                let source = match kind {
                    Kind::Clock => "now",
                    Kind::Id => "id",
                    _ => "random",
                };
                format!("use `selftest::source::{source}()`, from the `sources` feature")
            }
            Step::Nothing(fixture) => format!("nothing to do: cases get a throwaway database from `{fixture}`"),
        }
    }
}

/// The effects of each of an index's functions, in its order.
pub struct Analysis<'a> {
    index: &'a Index,
    effects: Vec<OwnEffects>,
}

impl<'a> Analysis<'a> {
    pub fn of(index: &'a Index) -> Analysis<'a> {
        Analysis {
            index,
            effects: walk::effects(index),
        }
    }

    /// In source order. `shared` are the fixtures of the package's library, for a binary.
    pub fn places(&self, shared: &[Function]) -> Vec<Place<'a>> {
        let settled = self.settled();
        let all = self.index.functions.iter().zip(&self.effects).zip(settled);
        all.filter(|(_, is_settled)| !is_settled)
            .filter_map(|((function, effects), _)| {
                let calls = effects.calls.iter();
                let steps = calls.map(|call| (self.step(function, call.kind, shared), call));
                let (step, call) = steps.min_by(|one, other| one.0.cmp(&other.0))?;
                Some(Place {
                    function,
                    kinds: effects.calls.iter().map(|call| call.kind).collect(),
                    step,
                    call: (call.kind, call.text.clone()),
                })
            })
            .collect()
    }

    /// A function and all that it may call, by position.
    pub fn reached_from(&self, position: usize) -> BTreeSet<usize> {
        reachable([position], |caller| self.effects[caller].callees())
    }

    pub fn own_effects(&self, position: usize) -> &OwnEffects {
        &self.effects[position]
    }

    /// Whether no case will run each function's I/O, or the user has decided about it already.
    fn settled(&self) -> Vec<bool> {
        let functions = &self.index.functions;
        let mut callers = vec![Vec::new(); functions.len()];
        for (caller, effects) in self.effects.iter().enumerate() {
            let others = effects.callees().filter(|callee| *callee != caller);
            others.for_each(|callee| callers[callee].push(caller));
        }
        let is_shield = |function: &Function| {
            matches!(
                function.role,
                Role::External | Role::Fixture | Role::Skipped
            )
        };
        let mut shielded: Vec<bool> = functions.iter().map(is_shield).collect();
        while let Some(helper) = (0..functions.len()).find(|&at| {
            !shielded[at]
                && functions[at].role == Role::Plain
                && functions[at].reach != Reach::Public
                && !callers[at].is_empty()
                && callers[at].iter().all(|caller| shielded[*caller])
        }) {
            shielded[helper] = true;
        }
        let all = functions.iter().zip(shielded);
        all.map(|(function, is_shielded)| {
            is_shielded || function.path.as_deref() == Some("crate::main")
        })
        .collect()
    }

    fn step(&self, function: &Function, kind: Kind, shared: &[Function]) -> Step {
        match kind {
            Kind::Network | Kind::Files | Kind::Processes => Step::MarkExternal,
            Kind::Clock | Kind::Random | Kind::Id => Step::UseSource(kind),
            Kind::Database => {
                let types: Vec<&Ty> = function.param_types().chain(&function.self_ty).collect();
                let mut fixtures = self.index.functions.iter().chain(shared).filter(|fixture| {
                    fixture.options.is_disposable
                        && types
                            .iter()
                            .any(|ty| ty.any(&|part| makes(self.index, fixture, part)))
                });
                match fixtures.next() {
                    Some(fixture) => Step::Nothing(fixture.id.clone()),
                    None if types.iter().any(|ty| self.holds_database(ty)) => Step::AddFixture,
                    // It opens its own, so no fixture can stand in.
                    None => Step::MarkExternal,
                }
            }
        }
    }

    fn holds_database(&self, ty: &Ty) -> bool {
        // A type parameter may be bound to a connection.
        held_by(self.index, ty)
            .into_iter()
            .any(|held| catalogue::is_database(held) || matches!(held, Ty::Param(_)))
    }
}

/// Whether the fixture returns this type, which is one that the index has or a resource.
pub fn makes(index: &Index, fixture: &Function, ty: &Ty) -> bool {
    let Some(path) = ty.path() else { return false };
    let is_resource = catalogue::resource_of(ty).is_some();
    fixture.result.any(&|made| match made.path() {
        // Another crate's type has several paths.
        Some(made) if is_resource => last_segment(made) == last_segment(path),
        Some(made) => made == path && index.types.contains_key(path),
        None => false,
    })
}

/// The type, and those in its arguments and fields at any depth. A resource is not looked into.
pub fn held_by<'a>(index: &'a Index, ty: &'a Ty) -> Vec<&'a Ty> {
    let (mut found, mut opened, mut pending) = (Vec::new(), BTreeSet::new(), vec![ty]);
    while let Some(ty) = pending.pop() {
        found.push(ty);
        if ty.is("std::marker::PhantomData") || catalogue::resource_of(ty).is_some() {
            continue;
        }
        pending.extend(ty.parts());
        if let Some(definition) = index.type_def(ty).filter(|_| opened.insert(ty.path())) {
            pending.extend(definition.fields().map(|field| &field.ty));
        }
    }
    found
}
