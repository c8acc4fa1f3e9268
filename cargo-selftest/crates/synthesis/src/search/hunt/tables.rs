//! Finds, for each long table, the sweeps that show most of its sampled entries.

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::feature::{Feature, Features};
use selftest_source::mutants::MutantId;

use super::{Hunt, sweep};
use crate::mutation::Effect;
use crate::values::leaves;

/// So many cases that read a table are swept, and so many of those of one service.
const MOST_PARENTS: usize = 12;
const MOST_OF_SERVICE: usize = 4;

impl Hunt<'_, '_> {
    /// Sweeps with the sampled entries that each shows. Those that show most come first, and then the simplest.
    pub(super) fn sweep_tables(&mut self) -> Result<Vec<(Case, Features)>> {
        let mutants = (0_u32..).zip(self.executor.mutants());
        let sampled = mutants
            .filter(|(id, it)| !it.is_withdrawn && !self.knowledge.leads[*id as usize].is_left)
            .filter_map(|(id, it)| Some(((it.switch, it.sampled_from?), id)));
        let mut tables: Vec<(Vec<MutantId>, Vec<Case>)> = Vec::new();
        for ((_, length), entries) in sampled.into_group_map().into_iter().sorted() {
            let leads = entries.iter().map(|id| &self.knowledge.leads[*id as usize]);
            let parents = leads.flat_map(|lead| {
                lead.parents
                    .iter()
                    .chain(&lead.witnesses)
                    .map(move |it| (lead.effect < Some(Effect::Shown), it))
            });
            let parents = parents
                .filter(|(_, it)| !it.may_panic)
                .sorted_by_cached_key(|(is_unshown, it)| (*is_unshown, leaves::size(&it.case)));
            let mut services = Vec::new();
            let cases = parents
                .map(|(_, it)| &it.case)
                .unique_by(|case| case.fingerprint())
                .filter(|case| {
                    services.push(&case.service);
                    services.iter().filter(|it| ***it == case.service).count() <= MOST_OF_SERVICE
                });
            let sweeps = cases
                .map(|case| sweep::of(self.knowledge.subject, case, length))
                .filter(|it| !it.is_empty());
            tables.push((entries.clone(), sweeps.take(MOST_PARENTS).concat()));
        }
        if tables.iter().all(|(_, cases)| cases.is_empty()) {
            return Ok(Vec::new());
        }
        self.executor
            .prepare(&mut tables.iter().flat_map(|(_, cases)| cases))?;
        self.executor.prepare_mutants()?;
        let mut found = Vec::new();
        for (entries, cases) in tables {
            for case in cases {
                let plain = self.executor.reach(&case)?.run;
                if plain.fault.is_none() {
                    let effects =
                        self.knowledge
                            .judge
                            .effects(self.executor, (&case, &plain), &entries)?;
                    found.push((
                        case,
                        Features::from_iter(effects.into_keys().map(Feature::Mutant)),
                    ));
                }
            }
        }
        found.sort_by_cached_key(|(case, shown)| {
            (std::cmp::Reverse(shown.len()), leaves::size(case))
        });
        Ok(found)
    }
}
