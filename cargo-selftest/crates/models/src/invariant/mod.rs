//! I/O invariants: which of those that hold are worth stating.
//!
//! A [`Sample`] of the calls gives the candidates, and [`chance`] drops those that luck explains.
//! The rest must hold in every call, and then [`strongest`] leaves out what others imply.

mod chance;
mod domain;
mod implied;
mod sample;

mod typed;

use selftest::model::{Proposal, Variables, propose};

pub use domain::classes;
pub use implied::strongest;
pub use sample::Sample;
pub use typed::{Typing, Vocabulary};

/// Why an invariant that held in the training part is not stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    Typed,
    Untested,
    Chance,
    Broken,
    Implied,
    Varies,
}

impl Doubt {
    pub fn reason(self) -> &'static str {
        match self {
            Doubt::Typed => "the type says so",
            Doubt::Untested => "no call that was held back tests it",
            Doubt::Chance => "chance could explain it",
            Doubt::Broken => "a call that was held back breaks it",
            Doubt::Implied => "a stronger one implies it",
            Doubt::Varies => "the value varies from run to run",
        }
    }
}

/// What the training part of the sample suggests, each with what already speaks against it.
pub fn candidates(
    sample: &Sample,
    variables: &Variables,
    typing: &Typing,
) -> Vec<(Option<Doubt>, Proposal)> {
    let Some(evidence) = sample.evidence() else {
        return Vec::new();
    };
    let chosen: Vec<usize> = (0..variables.all.len())
        .filter(|&variable| !typing.hides(&variables.all[variable]))
        .collect();
    let proposals = propose(variables, &chosen, &evidence.training_rows());
    let judge = chance::Judge::new(&evidence, variables, &typing.function.name);
    let doubt = |proposal: &Proposal| {
        if typing.says(&proposal.term, variables) {
            Some(Doubt::Typed)
        } else if !evidence.tests(&proposal.term) {
            Some(Doubt::Untested)
        } else {
            (!judge.believes(proposal)).then_some(Doubt::Chance)
        }
    };
    let public = proposals
        .into_iter()
        .filter(|proposal| typing.is_public(&proposal.term));
    public
        .map(|proposal| (doubt(&proposal), proposal))
        .collect()
}
