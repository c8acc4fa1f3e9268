//! What a hunt knows of one mutant.

use std::sync::Arc;

use fastrand::Rng;

use crate::mutation::Effect;
use crate::rebuild::Candidate;
use crate::values::leaves;

const MOST_PARENTS: usize = 8;
const MOST_WITNESSES: usize = 2;
/// A case that has drifted to this size is not built on.
const LARGEST_PARENT: usize = 400;
/// How many cases are aimed at a mutant that has got no further, and at one that changes private state.
const MOST_TRIES: usize = 320;
const MOST_TRIES_IF_HIDDEN: usize = 960;

#[derive(Default)]
pub struct Lead {
    /// It is neither tried nor hunted, since the suite catches it or an earlier hunt has had its turn.
    pub is_left: bool,
    /// The furthest that it has got. What follows is of the cases in which it did.
    pub effect: Option<Effect>,
    /// It has run in a call whose object has no `Debug`, and so may have changed that unseen.
    pub is_unseen: bool,
    /// A sample of them to build on.
    pub parents: Vec<Arc<Candidate>>,
    /// The positions of those that were known before the hunt.
    pub known: Vec<usize>,
    /// The smallest of those that the hunt has made.
    pub witnesses: Vec<Arc<Candidate>>,
    /// How often it has been run, and how many cases were aimed at it since it last got further.
    pub runs: usize,
    pub tries: usize,
    /// The least gap at a comparison on its line, and the case with that, unless it has been built on.
    least_gap: Option<f64>,
    pub closest: Option<(Arc<Candidate>, (f64, f64))>,
}

impl Lead {
    pub fn may_be_hidden(&self) -> bool {
        self.effect == Some(Effect::Hidden) || (self.effect == Some(Effect::Lost) && self.is_unseen)
    }

    pub fn is_open(&self) -> bool {
        self.tries
            < match self.effect {
                None | Some(Effect::Shown) => 0,
                _ if self.is_left => 0,
                _ if self.may_be_hidden() => MOST_TRIES_IF_HIDDEN,
                _ => MOST_TRIES,
            }
    }

    /// `position` is that of a case that was known before the hunt.
    pub fn note(
        &mut self,
        effect: Effect,
        case: &Arc<Candidate>,
        position: Option<usize>,
        rng: &mut Rng,
    ) {
        if Some(effect) < self.effect {
            return;
        } else if Some(effect) > self.effect {
            (self.effect, self.tries) = (Some(effect), 0);
            (self.parents, self.known, self.witnesses) = Default::default();
        }
        if self.parents.len() < MOST_PARENTS {
            self.parents.push(Arc::clone(case));
        } else if rng.u8(..4) == 0 && leaves::size(&case.case) <= LARGEST_PARENT {
            self.parents[rng.usize(..MOST_PARENTS)] = Arc::clone(case);
        }
        match position {
            _ if effect < Effect::Hidden => {}
            Some(position) => self.known.push(position),
            None => {
                self.witnesses.push(Arc::clone(case));
                self.witnesses
                    .sort_by_cached_key(|it| leaves::size(&it.case));
                self.witnesses.truncate(MOST_WITNESSES);
            }
        }
    }

    pub fn note_sides(&mut self, case: &Arc<Candidate>, (left, right): (f64, f64)) {
        let gap = (left - right).abs();
        if self.least_gap.is_none_or(|least| gap < least) {
            (self.least_gap, self.closest) = (Some(gap), Some((Arc::clone(case), (left, right))));
        }
    }
}
