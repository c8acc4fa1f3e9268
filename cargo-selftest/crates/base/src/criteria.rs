//! What a suite can be asked to cover.

use std::collections::BTreeSet;
use std::fmt;

use clap::ValueEnum;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ValueEnum, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    /// Each seeded fault that some call shows
    Fault,
    /// Each edge and comparison boundary of the compiled code
    Branch,
    /// Each service that a service calls
    Alphabet,
    /// Each choice of its regular expression, and each loop not at all, once and more than once
    Operator,
    /// Each combination of those
    Expression,
    /// Each state of its automaton
    Node,
    /// Each transition
    Edge,
    /// Each path, alone and with each loop
    Path,
    /// The boundaries and the inside of each I/O invariant
    DomainValue,
    /// Each call that changes the automaton
    InteractionChange,
    /// Those, and each new number of rounds of a loop
    InteractionFrequency,
    /// Each call that changes an I/O invariant
    IoChange,
    /// No criterion: `--max-tests` recorded calls drawn by `--seed`, to compare the others with
    Random,
}

impl Criterion {
    /// The recorder can apply it.
    pub fn is_run_time(self) -> bool {
        matches!(
            self,
            Self::InteractionChange | Self::InteractionFrequency | Self::IoChange
        )
    }

    /// It is about the calls that a service makes.
    pub fn is_of_calls(self) -> bool {
        !matches!(
            self,
            Self::Fault | Self::Branch | Self::DomainValue | Self::IoChange | Self::Random
        )
    }
}

impl fmt::Display for Criterion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            self.to_possible_value()
                .expect("none is skipped")
                .get_name(),
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Criteria(pub BTreeSet<Criterion>);

impl Criteria {
    /// `docs/benchmarks.md` has the table that they follow from.
    const DEFAULT: [Criterion; 2] = [Criterion::Fault, Criterion::Branch];

    /// The flag's, or else the settings', or else the default.
    pub fn chosen(flag: &[Criterion], settings: &[Criterion]) -> Criteria {
        let lists = [flag, settings, &Criteria::DEFAULT];
        let first = lists.into_iter().find(|list| !list.is_empty());
        Criteria(first.into_iter().flatten().copied().collect())
    }

    pub fn all() -> Criteria {
        let all = Criterion::value_variants().iter().copied();
        Criteria(all.filter(|found| *found != Criterion::Random).collect())
    }

    pub fn has(&self, criterion: Criterion) -> bool {
        self.0.contains(&criterion)
    }

    /// Whether one of them looks inside the code, where any call may do something new.
    pub fn are_of_code(&self) -> bool {
        self.has(Criterion::Fault) || self.has(Criterion::Branch)
    }

    /// What the recorder is told. It must store everything unless it can apply them all.
    pub fn for_recorder(&self) -> String {
        let applies = self.0.iter().all(|criterion| criterion.is_run_time());
        self.0.iter().filter(|_| applies).join(",")
    }
}
