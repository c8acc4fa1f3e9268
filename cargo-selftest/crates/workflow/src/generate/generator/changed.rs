//! Searches only around the functions that have changed, and starts from the committed tests in place of a recording.

use std::collections::BTreeSet;
use std::rc::Rc;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expect};
use selftest_cases::executor::{Executor, Runner};
use selftest_cases::feature::{Feature, Features};
use selftest_source::index::Function;
use selftest_synthesis::rebuild::Candidate;
use selftest_synthesis::search::{Budget, leaves};
use selftest_synthesis::select::{Pool, Scored};

use super::Generator;

/// For each function that has changed, so many of the services that lead to it are searched, with so many steps in all.
const SERVICES_PER_FUNCTION: usize = 8;
const STEPS_PER_FUNCTION: usize = 40_000;

impl<'g, 'a: 'g> Generator<'g, 'a> {
    pub(super) fn is_in_scope(&self, function: &Function) -> bool {
        self.inputs.scope.is_none_or(|scope| scope.has(function))
    }

    /// `features` are all that the committed case covers.
    pub(super) fn note_if_affected(&mut self, case: &Case, features: &Features) {
        let probe = &self.prover.probes[self.position];
        let mut entered = features
            .iter()
            .filter_map(|feature| match feature {
                Feature::Edge(site) => probe.function_at(*site),
                _ => None,
            })
            .dedup();
        if self.inputs.scope.is_some()
            && entered.any(|id| {
                self.subject
                    .function(id)
                    .is_some_and(|it| self.is_in_scope(it))
            })
        {
            self.affected.push(case.clone());
        }
    }

    pub(super) fn affected_candidates(&mut self) -> Result<Vec<Rc<Scored>>> {
        let candidate = |case: &Case| {
            let may_panic = case
                .steps
                .iter()
                .any(|step| matches!(step.expect, Some(Expect::Panics(_))));
            Candidate::made_up(case.skeleton(), may_panic)
        };
        let (candidates, mut pool) = (
            Vec::from_iter(self.affected.iter().map(candidate)),
            Pool::default(),
        );
        self.prover.probes[self.position].prepare(&mut candidates.iter().map(|it| &it.case))?;
        let has_tokio = self.subject.has_tokio;
        pool.offer(&mut self.scorer(), candidates, has_tokio)?;
        Ok(pool.best())
    }

    /// The services to search. Those without a test are always among them.
    pub(super) fn services_to_search(&self) -> BTreeSet<&'a str> {
        let simplest = self
            .affected
            .iter()
            .sorted_by_key(|case| (leaves::size(case), &case.service));
        let most = SERVICES_PER_FUNCTION * self.inputs.scope.map_or(0, |scope| scope.len());
        let callers = Vec::from_iter(simplest.map(|case| &case.service).unique().take(most));
        let is_due = |it: &Function| {
            self.is_in_scope(it) || callers.contains(&&it.id) || !self.tested.contains(&it.id)
        };
        self.subject
            .services()
            .filter(|it| self.inputs.wants(it) && is_due(it))
            .map(|it| it.id.as_str())
            .collect()
    }

    pub(super) fn narrowed(&self, budget: Budget) -> Budget {
        let most = self
            .inputs
            .scope
            .map_or(usize::MAX, |scope| STEPS_PER_FUNCTION * scope.len().max(1));
        Budget {
            steps: budget.steps.min(most),
            ..budget
        }
    }
}
