//! Makes and runs the cases of one service, while other lanes do so for others.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::{Request, Runner};
use selftest_cases::feature::Feature;
use selftest_cases::subject::Subject;
use selftest_models::learn::Models;

use super::corpus::Entry;
use super::donors::Donors;
use super::target::Target;
use super::{operands, variant};
use crate::values::dictionary::Constants;
use crate::values::leaves;
use crate::values::mutate::Mutator;

/// How many cases are sent to the probe at once.
pub const BATCH: usize = 32;
/// How many pairs of operands of one case are tried in its data.
const MOST_OPERANDS: usize = 48;

/// What all the explorers read.
pub struct Shared<'s, 'g, 'm> {
    pub subject: &'s Subject,
    pub models: Mutex<&'g mut Models<'m>>,
    pub counts_branches: bool,
    pub constants: Constants,
    /// The cases of all the targets, and one of each, as they were when the latest sweep began.
    pub donors: Donors<Arc<Entry>>,
    pub samples: Vec<Arc<Entry>>,
    /// A hang or a crash is costly, so few are risked in all.
    pub may_crash: bool,
    pub focus: Option<&'s BTreeSet<String>>,
}

impl Shared<'_, '_, '_> {
    pub fn goals(&self, runner: &mut dyn Runner, case: &Case) -> Result<Vec<Feature>> {
        Ok(crate::select::scorer::goals(runner, &self.models, case)?.0)
    }
}

pub struct Explorer<'e, 's, 'g, 'm> {
    pub shared: &'e Shared<'s, 'g, 'm>,
    pub runner: &'e mut dyn Runner,
    pub target: &'e mut Target<'s>,
}

impl Explorer<'_, '_, '_, '_> {
    fn takes_extremes(&self) -> bool {
        self.target.crashes == 0 && self.shared.may_crash
    }

    pub fn next_batch(&mut self) -> Result<Vec<Case>> {
        if let Some(case) = self.target.newcomers.pop() {
            let compared = self.runner.run(&case, Request::Operands)?.operands;
            let leaves = leaves::leaves(&case);
            let pairs = Vec::from_iter(
                compared
                    .into_iter()
                    .flat_map(|(left, right)| [(left, right), (right, left)]),
            );
            let mut changes = Vec::new();
            for change in [operands::with_operand, operands::with_difference] {
                let start = changes.len();
                for (at, (_, value)) in leaves.iter().enumerate() {
                    changes.extend(
                        pairs
                            .iter()
                            .flat_map(|&(seen, wanted)| change(value, seen, wanted))
                            .map(|new| (at, new)),
                    );
                }
                self.target.rng.shuffle(&mut changes[start..]);
                changes.truncate(start + MOST_OPERANDS);
            }
            let is_modest =
                |new: &selftest::value::Value| self.takes_extremes() || new.to_string().len() < 5;
            let changes = changes.iter().filter(|(_, new)| is_modest(new));
            return Ok(changes
                .filter_map(|(at, new)| leaves::with(&case, *at, new))
                .filter(|case| !leaves::is_bulky(case))
                .collect());
        }
        let batch: Vec<Case> = (0..BATCH).filter_map(|_| self.variant()).collect();
        self.target.fruitless += BATCH - batch.len();
        Ok(batch)
    }

    fn variant(&mut self) -> Option<Case> {
        let (takes_extremes, shared) = (self.takes_extremes(), self.shared);
        let Target {
            rng,
            corpus,
            hopefuls,
            constants,
            ..
        } = &mut *self.target;
        let own = corpus.draw(rng).or_else(|| hopefuls.draw(rng))?;
        // Among many services, few that are drawn by chance have an object in common with this one.
        let other = match rng.u8(..4) {
            0 => None,
            1 => shared.donors.taker(&own.case, rng),
            _ => shared.donors.changer(&own.case, rng),
        };
        let other = other
            .or_else(|| rng.choice(&shared.samples))
            .unwrap_or(&own);
        let sibling = corpus.draw(rng).unwrap_or(own.clone());
        let mut mutator = Mutator {
            rng,
            constants: [constants, &shared.constants],
            takes_extremes,
        };
        let (case, is_spliced) = variant::at_random(
            shared.subject,
            [&own.case, &sibling.case, &other.case],
            &mut mutator,
        )?;
        let novelty = if is_spliced {
            self.runner.novelty(&case)
        } else {
            0
        };
        if novelty > 0 {
            self.target.postpone(case, novelty);
            return None;
        }
        Some(case)
    }

    pub fn try_cases(&mut self, mut cases: Vec<Case>) -> Result<()> {
        let (subject, target) = (self.shared.subject, &mut *self.target);
        // No caller could have such a value, so what the service does with it means nothing.
        let offered = cases.len();
        cases.retain(|case| !subject.avoids_a_constructor(case));
        target.fruitless += offered - cases.len();
        target.steps += offered - cases.len();
        let together = match cases.len() {
            0 | 1 => None,
            _ => self
                .runner
                .run_together(&Vec::from_iter(&cases), Request::Guess)?,
        };
        let (mut runs, crashes) = (together.into_iter().flatten(), target.crashes);
        for mut case in cases {
            if target.crashes > crashes || target.is_given_up() {
                break;
            }
            let mut run = runs
                .next()
                .map_or_else(|| self.runner.run(&case, Request::Guess), Ok)?;
            if subject.has_tokio && run.needs_tokio() {
                case.on_tokio = true;
                run = self.runner.run(&case, Request::Guess)?;
            }
            if let Some(focus) = self.shared.focus {
                let enters = focus.is_empty()
                    || run.sites().any(|site| {
                        self.runner
                            .function_at(site)
                            .is_some_and(|id| focus.contains(id))
                    });
                target.enters_focus |= enters;
                // Only the target is measured, and only if it ends.
                if enters || case.steps.len() > 1 || run.fault.is_some() {
                    target.tried.push(case.clone());
                }
            }
            target.weigh(self.shared, self.runner, case, run)?;
        }
        Ok(())
    }
}
