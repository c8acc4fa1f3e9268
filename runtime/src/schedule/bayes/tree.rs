//! The part of the circuit that no verdict changes: the hierarchy, with the passes in its leaves.
//!
//! A pass clears each of its action types by itself, so it is only a factor on their weights.

use super::network::{Action, DEGREES, Layer, Part, STRENGTHS};
use super::wide::Wide;

#[derive(Default)]
pub struct Tree {
    pub parts: Vec<Part>,
    /// For each action type and degree, the chance that all its passes would have come about.
    survival: Vec<[Wide; DEGREES]>,
}

/// Each list has one chance for each part.
#[derive(Clone, Debug, Default)]
pub struct Posteriors {
    pub faulty: Vec<f64>,
    /// The chance that an action of this type goes wrong, at full exposure.
    pub striking: Vec<f64>,
}

impl Tree {
    pub fn add(&mut self, part: Part) -> usize {
        self.parts.push(part);
        self.survival.push([Wide::ONE; DEGREES]);
        self.parts.len() - 1
    }

    /// Multiplies a pass into the weights of its actions, or divides it out again.
    pub fn reweigh(&mut self, actions: &[Action], apply: impl Fn(Wide, Wide) -> Wide) {
        for action in actions {
            for (degree, weight) in self.survival[action.action_type].iter_mut().enumerate() {
                *weight = apply(*weight, action.escapes(degree).into());
            }
        }
    }

    pub fn is_leaf(&self, part: usize) -> bool {
        self.parts[part].layer == Layer::ActionType
    }

    /// The weight of being sound under a faulty parent.
    pub fn sound(&self, part: usize) -> Wide {
        (1.0 - self.parts[part].prior).into()
    }

    /// The weight of each degree of an action type, under a faulty parent.
    pub fn degrees(&self, part: usize) -> [Wide; DEGREES] {
        let prior = Wide::from(self.parts[part].prior / DEGREES as f64);
        self.survival[part].map(|survival| prior * survival)
    }

    /// Each part's weight of being faulty, with all that is below it. `share` turns a part's
    /// weights of being sound and faulty into what it gives to its parent.
    pub fn up(&self, share: impl Fn(usize, Wide, Wide) -> Wide) -> Vec<Wide> {
        let mut faulty = vec![Wide::ONE; self.parts.len()];
        for (at, part) in self.parts.iter().enumerate().rev() {
            faulty[at] *= match self.is_leaf(at) {
                true => self
                    .degrees(at)
                    .into_iter()
                    .fold(Wide::ZERO, |sum, next| sum + next),
                false => part.prior.into(),
            };
            if let Some(parent) = part.parent {
                let given = share(at, self.sound(at), faulty[at]);
                faulty[parent] *= given;
            }
        }
        faulty
    }

    /// Completes `known`, the shares that the verdicts have put on some parts. `is_settled` says
    /// where that is all; any other part may also be faulty for no reason but its parent.
    pub fn down(
        &self,
        faulty: &[Wide],
        mut known: Posteriors,
        is_settled: impl Fn(usize) -> bool,
    ) -> Posteriors {
        for (at, part) in self.parts.iter().enumerate() {
            if is_settled(at) {
                continue;
            }
            let open = part.parent.map_or(1.0, |parent| known.faulty[parent]) - known.faulty[at];
            let total = self.sound(at) + faulty[at];
            if self.is_leaf(at) {
                for (degree, weight) in self.degrees(at).into_iter().enumerate() {
                    known.add(at, Some(degree), open * weight.of(total));
                }
            } else {
                known.add(at, None, open * faulty[at].of(total));
            }
        }
        known
    }
}

impl Posteriors {
    pub(super) fn none(tree: &Tree) -> Posteriors {
        Posteriors {
            faulty: vec![0.0; tree.parts.len()],
            striking: vec![0.0; tree.parts.len()],
        }
    }

    pub(super) fn add(&mut self, part: usize, degree: Option<usize>, chance: f64) {
        self.faulty[part] += chance;
        self.striking[part] += degree.map_or(0.0, |degree| chance * STRENGTHS[degree]);
    }
}
