//! A case: a few steps and their expected results. The probe, the descriptor and the Rust
//! rendering are all views of it.

mod borrows;
mod expr;
pub mod helpers;
pub mod json;
mod kind;
pub mod outside;
pub mod pattern;
pub mod print;
mod standing;

use std::collections::BTreeSet;
use std::hash::Hasher;

use selftest::value::Value;
use selftest_base::ty::Ty;
use serde::{Deserialize, Serialize};

pub use expr::{Access, Expr, Form, VarId};
pub use kind::Kind;
pub use standing::Standing;

/// The most calls to services that one test makes, those in its assertions included.
pub const MOST_CALLS: usize = 15;

/// Where a case is compiled: in a module of the crate, or with `None` in a test crate beside it.
pub type Scope = Option<Vec<String>>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    /// The service that it is about.
    pub service: String,
    pub scope: Scope,
    /// It needs a tokio runtime around it.
    pub on_tokio: bool,
    pub steps: Vec<Step>,
}

/// One expression, whose result later steps may use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub id: VarId,
    pub part: Part,
    pub expr: Expr,
    #[serde(rename = "type")]
    pub ty: Ty,
    /// The result has a destructor, so a borrow that it holds lasts until it is dropped.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_drop: bool,
    /// What to call the variable, if its type does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expect: Option<Expect>,
    /// The result must be anything but what `expect` says, which a person found to be wrong.
    #[serde(
        default,
        rename = "rejected",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_rejected: bool,
    /// The step's own standing, if that differs from the whole test's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Builds the arguments.
    Setup,
    /// Expects an outgoing call of the next step that is no observer, and gives its answer.
    Outside,
    /// The call that the case is about.
    Target,
    /// Looks at a result, or at the state that the call left.
    Observer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Expect {
    Equals {
        #[serde(with = "expr::as_text")]
        value: Value,
        /// How a test writes the value, where it is not plain data of the step's type.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        literal: Option<Expr>,
    },
    /// What `Debug` prints, for a type that has no literal.
    Shows(#[serde(with = "expr::as_text")] Value),
    Near {
        value: f64,
        tolerance: f64,
    },
    /// A panic whose message holds this text.
    Panics(String),
    /// What an inquiry shows before the target, as a [`pattern`]. With any other state the case is inconclusive.
    Before(#[serde(with = "expr::as_text")] Value),
    /// What it shows after the target.
    After(#[serde(with = "expr::as_text")] Value),
    /// It is `true`, or the case fails with this message.
    Holds(String),
    /// If it is `true`, a consumer would not make the next call, and the case has passed.
    EndsCase,
}

impl Expect {
    /// The value that the result must equal, or that its `Debug` must print.
    pub fn exact_value(&self) -> Option<&Value> {
        match self {
            Expect::Equals { value, .. } | Expect::Shows(value) => Some(value),
            _ => None,
        }
    }
}

impl Step {
    pub fn new(id: VarId, part: Part, expr: Expr, ty: Ty) -> Step {
        Step {
            id,
            part,
            expr,
            ty,
            needs_drop: false,
            name: None,
            expect: None,
            is_rejected: false,
            standing: None,
        }
    }

    /// Its result is checked, or is to be.
    pub fn is_checked(&self) -> bool {
        self.expect.is_some() || self.standing == Some(Standing::Unknown)
    }

    /// Whether it asserts something: it checks its result, or expects an outgoing call.
    pub fn asserts(&self) -> bool {
        self.is_checked() || self.part == Part::Outside
    }

    pub fn literals(&self) -> impl Iterator<Item = &Value> {
        self.expr.nodes().into_iter().filter_map(Expr::value)
    }

    pub fn uncheck(&mut self) {
        (self.expect, self.is_rejected, self.standing) = (None, false, None);
    }

    /// Its result is the status and the body of a handler's response.
    pub fn is_reply(&self) -> bool {
        self.expr.is(helpers::REPLY)
    }
}

impl Case {
    pub fn position(&self, id: VarId) -> Option<usize> {
        self.steps.iter().position(|step| step.id == id)
    }

    pub fn step(&self, id: VarId) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == id)
    }

    pub fn target(&self) -> usize {
        self.steps
            .iter()
            .rposition(|step| step.part == Part::Target)
            .unwrap_or(0)
    }

    pub fn unused_id(&self) -> VarId {
        self.steps.iter().map(|step| step.id + 1).max().unwrap_or(0)
    }

    /// The service behind each call that it makes.
    pub fn calls(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().flat_map(|step| step.expr.calls())
    }

    /// The external functions that it expects calls of, as recordings name them.
    pub fn expected_calls(&self) -> impl Iterator<Item = &str> {
        self.steps
            .iter()
            .filter_map(|step| Some(step.expected_call()?.0))
    }

    /// Each use of a variable, in any step.
    pub fn vars(&self) -> impl Iterator<Item = (VarId, Access)> {
        self.steps.iter().flat_map(|step| step.expr.vars())
    }

    pub fn forms(&self) -> impl Iterator<Item = &Form> {
        self.steps.iter().flat_map(|step| step.expr.forms())
    }

    pub fn visit_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        self.steps
            .iter_mut()
            .for_each(|step| step.expr.visit_mut(&mut visit));
    }

    /// Visits the literals of the expected values too.
    pub fn visit_all_mut(&mut self, mut visit: impl FnMut(&mut Expr)) {
        for step in &mut self.steps {
            step.expr.visit_mut(&mut visit);
            if let Some(Expect::Equals { literal, .. }) = &mut step.expect {
                literal.iter_mut().for_each(|it| it.visit_mut(&mut visit));
            }
        }
    }

    pub fn has_rejected(&self) -> bool {
        self.steps.iter().any(|step| step.is_rejected)
    }

    pub fn is_used(&self, id: VarId) -> bool {
        self.vars().any(|(var, _)| var == id)
    }

    /// Has each step that uses the result of `old` use that of `new`.
    pub fn redirect(&mut self, old: VarId, new: VarId) {
        self.visit_mut(|expr| match expr {
            Expr::Var(var, _) if *var == old => *var = new,
            _ => {}
        });
    }

    /// Calls [`Case::without`] for the steps that `is_unwanted` picks.
    pub fn without_steps(&self, is_unwanted: impl Fn(&Step) -> bool) -> Case {
        let unwanted = self.steps.iter().filter(|step| is_unwanted(step));
        self.without(unwanted.map(|step| step.id))
    }

    /// A copy without these steps, and without those that use their results or expect their calls.
    pub fn without(&self, ids: impl IntoIterator<Item = VarId>) -> Case {
        let mut gone: BTreeSet<VarId> = ids.into_iter().collect();
        let mut case = self.clone();
        case.steps.retain(|step| {
            if step.expr.vars().any(|(var, _)| gone.contains(&var)) {
                gone.insert(step.id);
            }
            !gone.contains(&step.id)
        });
        let mut owner = None;
        for step in self.steps.iter().rev() {
            match step.part {
                Part::Outside if owner.is_some_and(|owner| gone.contains(&owner)) => {
                    case.steps.retain(|kept| kept.id != step.id)
                }
                Part::Setup | Part::Target => owner = Some(step.id),
                Part::Outside | Part::Observer => {}
            }
        }
        case
    }

    /// Whether the target must make outgoing calls, which is an assertion even if it returns nothing.
    pub fn expects_outgoing(&self) -> bool {
        let before = self.steps[..self.target()]
            .iter()
            .rfind(|step| step.part != Part::Observer);
        before.is_some_and(|step| step.part == Part::Outside)
    }

    /// Whether it has outgoing calls, replies or states, all of which it spells as texts.
    pub fn is_integration(&self) -> bool {
        self.needs_runtime() || self.steps.iter().any(Step::is_reply)
    }

    /// Whether it expects outgoing calls or checks a state, which a plain test cannot.
    pub fn needs_runtime(&self) -> bool {
        self.steps.iter().any(|step| {
            step.part == Part::Outside
                || matches!(step.expect, Some(Expect::Before(_)))
                || step
                    .expr
                    .forms()
                    .any(|form| form.rust == "$0.recorded_answers()")
        })
    }

    /// The call of the service, inside whatever wraps it.
    pub fn target_call(&self) -> Option<&Form> {
        self.steps[self.target()]
            .expr
            .forms()
            .rfind(|form| form.calls.is_some())
    }

    /// The calls alone, with no oracle.
    pub fn skeleton(&self) -> Case {
        let mut case = self.without_steps(|step| step.part == Part::Observer);
        case.steps.iter_mut().for_each(Step::uncheck);
        let target = case.target();
        // The oracle wraps a call whose result no variable can hold.
        let is_the_call = |node: &&Expr| match node {
            Expr::Form(form) => {
                form.calls.as_ref() == Some(&self.service) || form.rust == helpers::REPLY
            }
            _ => false,
        };
        if let Some(step) = case.steps.get_mut(target)
            && let Some(call) = step.expr.nodes().into_iter().rfind(is_the_call).cloned()
        {
            step.expr = if step.expr.awaits() && !call.awaits() {
                call.wrapped("$0.await")
            } else {
                call
            };
        }
        case
    }

    /// Numbers the steps in order.
    pub fn renumber(&mut self) {
        let old: Vec<VarId> = self.steps.iter().map(|step| step.id).collect();
        for (position, step) in self.steps.iter_mut().enumerate() {
            step.id = position as VarId;
            step.expr.visit_mut(&mut |expr| {
                if let Expr::Var(id, _) = expr {
                    *id = old.iter().position(|known| known == id).unwrap_or_default() as VarId;
                }
            });
        }
    }

    /// A hash that is the same for equal calls, on any machine and in any release.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = fnv::FnvHasher::default();
        for step in self.steps.iter().filter(|step| step.part != Part::Observer) {
            let text = print::expression(&step.expr, &mut |id, _| {
                format!("#{}", self.position(id).unwrap_or(0))
            });
            hasher.write(text.as_bytes());
            hasher.write_u8(b';');
        }
        hasher.finish()
    }
}
