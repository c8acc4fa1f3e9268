//! What the analysis of effects finds out about each function.

use std::collections::BTreeSet;

/// What a function and its callees can do. Nothing inside an `external` function counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    pub harms: Vec<Harm>,
    /// It does I/O of any kind, or runs code that we cannot see and that may.
    pub may_do_io: bool,
    pub readings: BTreeSet<Reading>,
}

/// A known write, deletion, process or connection.
#[derive(Clone, Debug, PartialEq)]
pub struct Harm {
    /// Completes "it can reach …".
    pub description: String,
    /// What the thing that it acts on was made from.
    pub from: Sources,
}

/// Something that a result may depend on, besides the arguments.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reading {
    Randomness,
    /// A random number decides a branch in the function with this name.
    BranchOnChance(String),
    /// It goes through all the environment's variables.
    Environment,
    /// Its version, a line, the profile, the platform, or a hash that may change with Rust.
    BuildFact,
    /// It has other code, or other sizes, on other platforms.
    Platform,
    InexactFloat,
    /// Its result may be how much room a collection has grown.
    Capacity,
    Static {
        name: String,
        is_set_once: bool,
    },
}

/// A set of the things that a value was made from: a bit for each parameter, by its position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sources(u64);

impl Sources {
    /// The system's temporary directory.
    pub const TEMPORARY: Sources = Sources(1 << 63);
    /// A random number.
    pub const CHANCE: Sources = Sources(1 << 62);

    pub fn param(position: usize) -> Sources {
        Sources(1 << position.min(61))
    }

    pub fn has(self, other: Sources) -> bool {
        self.0 & other.0 != 0
    }

    pub fn and(self, other: Sources) -> Sources {
        Sources(self.0 | other.0)
    }

    pub fn without(self, other: Sources) -> Sources {
        Sources(self.0 & !other.0)
    }

    /// For a callee's own sources, what the arguments that they stand for were made from.
    pub fn at_call(self, args: &[Sources]) -> Sources {
        let given = (args.iter().enumerate()).filter(|(at, _)| self.has(Sources::param(*at)));
        given.fold(Sources::default(), |all, (_, arg)| all.and(*arg))
    }
}
