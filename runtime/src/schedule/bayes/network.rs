//! The variables of the Bayesian network, and how each depends on the others.

/// A faulty action type is of one of these degrees: the share of its actions that go wrong.
/// With a single degree, a few passes would clear a service whose fault only one case shows.
pub const STRENGTHS: [f64; DEGREES] = [0.025, 0.35, 0.99];
pub const DEGREES: usize = 3;
/// The chance that a case fails for a cause that is not in the network.
pub const LEAK: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// A package, an owner or a provider.
    Entity,
    /// A component.
    Participant,
    /// One interface of a component.
    Port,
    /// A service, or the answer to an external function.
    ActionType,
}

/// Something that is faulty or sound. It is sound if its parent is.
#[derive(Clone, Debug)]
pub struct Part {
    pub layer: Layer,
    /// It comes before its children.
    pub parent: Option<usize>,
    /// The chance that it is faulty if its parent is. It lies strictly between 0 and 1.
    /// A faulty action type has each degree as likely as the others.
    pub prior: f64,
}

/// One use of an action type. Actions follow each other in time, and each is wrong if its own
/// type strikes or the one before it is wrong. So the last tells the verdict of the transaction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Action {
    /// The position of its part.
    pub action_type: usize,
    /// From 0 to 1: how much of its type's strength it feels.
    pub exposure: f64,
}

impl Action {
    /// The chance that a fault of this degree does not strike.
    #[inline]
    pub fn escapes(&self, degree: usize) -> f64 {
        1.0 - self.exposure * STRENGTHS[degree]
    }
}

/// Soft evidence: how likely what was seen is if the transaction passes, and if it fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likelihood {
    pub pass: f64,
    pub fail: f64,
}

impl Likelihood {
    pub const PASS: Likelihood = Likelihood {
        pass: 1.0,
        fail: 0.0,
    };
    pub const FAIL: Likelihood = Likelihood {
        pass: 0.0,
        fail: 1.0,
    };

    /// With a `doubt` of 0 it stays as it is, and with 1 it says nothing.
    pub fn doubted(self, doubt: f64) -> Likelihood {
        Likelihood {
            pass: self.pass + doubt * (1.0 - self.pass),
            fail: self.fail + doubt * (1.0 - self.fail),
        }
    }

    /// The likelihood of the verdict, for a transaction that has this chance to pass.
    #[inline]
    pub(super) fn given(self, passing: f64) -> f64 {
        self.pass * passing + self.fail * (1.0 - passing)
    }
}

/// A verdict that ties the types of its actions together, since any of them could explain it.
pub(super) struct Clause {
    pub actions: Vec<Action>,
    pub likelihood: Likelihood,
}

/// The part and those above it.
pub fn lineage(parts: &[Part], part: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(part), |&part| parts[part].parent)
}
