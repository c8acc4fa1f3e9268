//! What holds of a type's objects whichever method is called. One method seldom sees enough states
//! to show `self.len <= self.slots.len()`, and all of them together do.

use std::collections::BTreeMap;
use std::sync::Arc;

use selftest::model::{Family, Fingerprint, Variables};
use selftest::recording::{Call, Outcome};
use selftest_source::index::Function;

use crate::invariant::{self, Sample, Typing, Vocabulary};

struct States<'a> {
    variables: Variables,
    typing: Typing<'a>,
    sample: Sample,
}

#[derive(Default)]
pub struct Receivers<'a>(BTreeMap<&'a str, States<'a>>);

fn receiver_of(function: &Function) -> Option<&str> {
    let first = function.param_types().next()?;
    first.pointee().path().filter(|_| function.has_receiver())
}

impl States<'_> {
    fn relations(&self) -> Vec<(Family, String)> {
        invariant::candidates(&self.sample, &self.variables, &self.typing)
            .into_iter()
            .filter_map(|(doubt, found)| doubt.is_none().then_some(found))
            .filter(|found| found.family == Family::Order || found.term.variables().len() > 1)
            .map(|found| (found.family, found.term.text(&self.variables)))
            .collect()
    }
}

impl<'a> Receivers<'a> {
    /// Takes the receiver as the call found it.
    pub fn gather(
        &mut self,
        vocabulary: &Arc<Vocabulary<'a>>,
        function: &'a Function,
        call: &Call,
    ) {
        let Some((ty, receiver)) = receiver_of(function).zip(call.args.first()) else {
            return;
        };
        let states = self.0.entry(ty).or_insert_with(|| States {
            variables: Variables::default(),
            typing: Typing::new(Arc::clone(vocabulary), function),
            sample: Sample::default(),
        });
        let state = Call {
            signature: call.signature.clone(),
            args: vec![receiver.clone()],
            after: Vec::new(),
            outcome: Outcome::Unseen,
            ..*call
        };
        states.sample.add(
            &states.variables.row(&state, &states.typing),
            Fingerprint::of(&state),
        );
    }

    pub fn merge(&mut self, other: Receivers<'a>) {
        for (ty, theirs) in other.0 {
            match self.0.get_mut(ty) {
                Some(own) => own
                    .sample
                    .merge(theirs.sample, &own.variables.merge(&theirs.variables)),
                None => _ = self.0.insert(ty, theirs),
            }
        }
    }

    /// For a method, the relations among its receiver's fields that chance does not explain.
    pub fn relations(&self) -> impl Fn(&Function) -> Vec<(Family, String)> + use<'a> {
        let relations = self.0.iter().map(|(&ty, states)| (ty, states.relations()));
        let relations: BTreeMap<&str, Vec<_>> = relations.collect();
        move |function| {
            receiver_of(function)
                .and_then(|ty| relations.get(ty))
                .cloned()
                .unwrap_or_default()
        }
    }
}
