//! A Bayesian network of what may be faulty, compiled to an arithmetic circuit.
//!
//! A circuit for every possible verdict would be exponential in the number of components. So the
//! hierarchy is compiled once, a pass only changes its inputs, and a failure adds its own chain.

mod circuit;
mod eliminate;
mod exact;
mod network;
mod shortlist;
mod tree;
mod wide;

use self::exact::Exact;
use self::network::Clause;
pub(super) use self::network::lineage;
pub use self::network::{Action, DEGREES, LEAK, Layer, Likelihood, Part, STRENGTHS};
use self::shortlist::Shortlist;
pub use self::tree::Posteriors;
use self::tree::Tree;

#[derive(Default)]
pub struct Network {
    tree: Tree,
    clauses: Vec<Clause>,
    compiled: Option<Compiled>,
    /// How many of the clauses that has.
    compiled_clauses: usize,
    /// The largest limit that was found too small. More clauses will not fit either.
    outgrown: usize,
}

enum Compiled {
    Exact(Exact),
    Approximate(Shortlist),
}

impl Network {
    /// Returns its position.
    pub fn add(&mut self, part: Part) -> usize {
        self.tree.add(part)
    }

    pub fn parts(&self) -> &[Part] {
        &self.tree.parts
    }

    pub fn set_prior(&mut self, part: usize, prior: f64) {
        self.tree.parts[part].prior = prior;
    }

    /// Takes in a verdict on the last of these actions. Any but a certain pass counts from the
    /// next [`Network::compile`] on.
    pub fn enter(&mut self, actions: &[Action], likelihood: Likelihood) {
        if likelihood.fail == 0.0 {
            self.tree.reweigh(actions, |weight, pass| weight * pass);
        } else if likelihood.fail != likelihood.pass && !actions.is_empty() {
            self.clauses.push(Clause {
                actions: actions.to_vec(),
                likelihood,
            });
        }
    }

    /// A network of the same parts, in which no verdict is entered.
    pub fn without_verdicts(&self) -> Network {
        let mut network = Network::default();
        self.parts()
            .iter()
            .for_each(|part| _ = network.add(part.clone()));
        network
    }

    /// Forgets a certain pass.
    pub fn take_back(&mut self, actions: &[Action]) {
        self.tree.reweigh(actions, |weight, pass| weight / pass);
    }

    /// How many verdicts are compiled in, and how many wait for that.
    pub fn backlog(&self) -> (usize, usize) {
        (
            self.compiled_clauses,
            self.clauses.len() - self.compiled_clauses,
        )
    }

    /// If the circuit would have over `limit` gates, the posteriors become approximate.
    pub fn compile(&mut self, limit: usize) {
        let exact =
            (limit > self.outgrown).then(|| Exact::compile(&self.tree, &self.clauses, limit));
        self.compiled = Some(match exact.flatten() {
            Some(exact) => Compiled::Exact(exact),
            None => {
                self.outgrown = self.outgrown.max(limit);
                Compiled::Approximate(Shortlist::search(&self.tree, &self.clauses, limit))
            }
        });
        self.compiled_clauses = self.clauses.len();
    }

    /// The gates that the verdicts added, or `None` if the posteriors are approximate.
    pub fn gates(&self) -> Option<usize> {
        match &self.compiled {
            None => Some(0),
            Some(Compiled::Exact(exact)) => Some(exact.gates()),
            Some(Compiled::Approximate(_)) => None,
        }
    }

    /// Works out the posteriors of every part, in one pass up and one down.
    pub fn posteriors(&mut self) -> Posteriors {
        match &mut self.compiled {
            None => self.posteriors_by_passes(),
            Some(Compiled::Exact(exact)) => exact.posteriors(&self.tree),
            Some(Compiled::Approximate(shortlist)) => shortlist.posteriors(&self.tree),
        }
    }

    /// What they would be had nothing failed: where a fault that has not yet shown may be.
    pub fn posteriors_by_passes(&self) -> Posteriors {
        let faulty = self.tree.up(|_, sound, faulty| sound + faulty);
        self.tree
            .down(&faulty, Posteriors::none(&self.tree), |_| false)
    }
}
