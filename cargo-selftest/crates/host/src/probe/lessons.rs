//! What runs have shown of the crate, which all the lanes pool between their turns.

use std::collections::{BTreeMap, BTreeSet};

use fnv::FnvHashSet;
use selftest_source::mutants::{MutantId, Schemata, SwitchId};

#[derive(Clone, Default)]
pub struct Lessons {
    /// The services of which a case has hung or crashed.
    pub crashed: BTreeSet<String>,
    /// The switches that a case has passed in two runs in a row.
    pub repeated: FnvHashSet<SwitchId>,
    /// Those that only the first case of a process passes, as in what fills a lazy static, with the
    /// services that have led to each.
    pub once: BTreeMap<SwitchId, BTreeSet<String>>,
    /// The mutants that have hung, crashed or left something behind.
    pub spoiling: FnvHashSet<MutantId>,
}

impl Lessons {
    pub fn runs_once(&self, schemata: &Schemata, mutant: MutantId) -> bool {
        self.once
            .contains_key(&schemata.mutants[mutant as usize].switch)
    }

    pub fn is_costly(&self, schemata: &Schemata, mutant: MutantId) -> bool {
        self.spoiling.contains(&mutant) || self.runs_once(schemata, mutant)
    }

    pub fn add(&mut self, other: Lessons) {
        self.crashed.extend(other.crashed);
        self.repeated.extend(other.repeated);
        self.spoiling.extend(other.spoiling);
        for (switch, services) in other.once {
            self.once.entry(switch).or_default().extend(services);
        }
        self.once
            .retain(|switch, _| !self.repeated.contains(switch));
    }
}
