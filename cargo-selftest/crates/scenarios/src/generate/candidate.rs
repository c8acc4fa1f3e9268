//! A scenario that has been run once, and what it is good for.

use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use selftest_cases::suite::scenario::{How, Played, Player, Scenario};
use selftest_runner::{Look, Problem};
use selftest_source::mutants::{Mutant, MutantId, SwitchId};

use super::{Inputs, tidy};
use crate::expect::{self, Expected};
use crate::sites::{self, Place};
use crate::trace::shape;

static PANIC: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"panicked at .*:\n(.*)"));

#[derive(Clone, Debug, Default)]
pub struct Draft {
    /// Its turns keep all that they did in the recording, so that a variant can use any of that.
    pub scenario: Scenario,
    pub service: String,
    pub twist: String,
    /// It is kept for its twist, if it is the first of its service with that.
    pub is_wanted: bool,
    /// Its target is as it was recorded.
    pub stands_for_recorded: bool,
    /// The positions of the trace that it is from, and of its target in that.
    pub origin: (usize, usize),
}

pub struct Candidate {
    pub draft: Draft,
    pub played: Played,
    expected: OnceLock<Result<Expected, String>>,
}

/// A request that the server cannot take, or an input on which the command panics.
pub struct Finding {
    pub service: String,
    /// Completes "it …".
    pub message: String,
    pub scenario: Scenario,
}

impl Candidate {
    pub fn new(draft: Draft, played: Played) -> Candidate {
        Candidate {
            draft,
            played,
            expected: OnceLock::new(),
        }
    }

    pub fn play(player: &dyn Player, draft: Draft) -> Candidate {
        let played = player.play(&tidy::pruned(&draft.scenario), How::Seeded);
        Candidate::new(draft, played)
    }

    pub fn committed(inputs: Inputs, service: &str, scenario: &Scenario) -> Candidate {
        let draft = Draft {
            scenario: scenario.clone(),
            service: service.to_owned(),
            ..Draft::default()
        };
        let candidate = Candidate::play(inputs.player, draft);
        _ = candidate.expected.set(Ok(Expected {
            scenario: scenario.clone(),
            masked: Vec::new(),
        }));
        candidate
    }

    pub fn expected(&self, player: &dyn Player) -> &Result<Expected, String> {
        let complete = || {
            expect::complete(
                player,
                &tidy::pruned(&self.draft.scenario),
                Some(&self.played),
            )
        };
        self.expected.get_or_init(complete)
    }

    pub fn has_expected(&self) -> bool {
        self.expected.get().is_some()
    }

    pub fn is_made_up_command(&self) -> bool {
        self.draft.scenario.is_command() && !self.draft.stands_for_recorded
    }

    pub fn status(&self) -> &str {
        self.played
            .status(self.draft.scenario.target)
            .unwrap_or_default()
    }

    pub fn succeeds(&self) -> bool {
        self.status() == "0"
            || (!self.draft.scenario.is_command() && self.status().starts_with(['2', '3']))
    }

    pub fn shape(&self) -> Option<String> {
        self.played
            .outcomes
            .get(self.draft.scenario.target)
            .map(shape)
    }

    /// It ran to its end, and was refused nothing. Nobody knows what a provider says to a made-up request.
    pub fn is_sound(&self) -> bool {
        self.played.problem.is_none() && self.played.refused.is_empty() && !self.is_guessed()
    }

    fn is_guessed(&self) -> bool {
        let target = self.played.outcomes.get(self.draft.scenario.target);
        !self.draft.stands_for_recorded && target.is_some_and(|it| it.is_guessed)
    }

    /// About how long it takes to run, and then to read.
    pub fn size(&self) -> (usize, usize) {
        let scenario = &self.draft.scenario;
        (scenario.turns.len(), format!("{scenario:?}").len())
    }

    /// What a suite must have a scenario for, whatever faults that catches.
    pub fn goals(&self) -> Vec<String> {
        let Draft {
            service,
            scenario,
            twist,
            ..
        } = &self.draft;
        let (status, mut goals) = (self.status(), Vec::new());
        if self.draft.stands_for_recorded || twist.is_empty() {
            // SQL is not seeded, so each kind of answer and each parameter stands in for its faults.
            goals.extend(self.shape().filter(|_| self.draft.stands_for_recorded));
            let queries = scenario
                .request()
                .into_iter()
                .flat_map(sites::of)
                .filter(|site| site.place == Place::Query);
            goals.extend(queries.map(|site| format!("?{}", site.name)));
            let flags = scenario
                .launch
                .args
                .iter()
                .filter(|arg| arg.starts_with("--") && scenario.is_command());
            let flags = flags.filter(|_| self.draft.stands_for_recorded);
            goals.extend(
                flags
                    .filter_map(|flag| flag.split('=').next())
                    .map(str::to_owned),
            );
        }
        goals.extend(
            self.draft
                .is_wanted
                .then(|| twist.clone())
                .into_iter()
                .chain([String::new()]),
        );
        goals
            .iter()
            .map(|goal| format!("{service} {status} {goal}"))
            .collect()
    }

    /// If the mutant may make a difference, how many turns before the target it last does.
    pub fn meets(&self, mutant: &Mutant) -> Option<usize> {
        let may_differ = |orders: &u8| *orders == 0 || orders & mutant.shows_on != 0;
        let turn = self
            .played
            .passed
            .iter()
            .rposition(|passed| passed.get(&mutant.switch).is_some_and(may_differ))?;
        Some(self.draft.scenario.target.saturating_sub(turn))
    }

    /// Each switch that it passed, with how its comparison came out.
    pub fn ways(&self) -> impl Iterator<Item = (SwitchId, u8)> {
        self.played
            .passed
            .iter()
            .flatten()
            .map(|(switch, orders)| (*switch, *orders))
    }

    pub fn reached(&self, mutants: &[Mutant]) -> impl Iterator<Item = MutantId> {
        let is_passed = |mutant: &Mutant| {
            self.played
                .passed
                .iter()
                .any(|passed| passed.contains_key(&mutant.switch))
        };
        (0..)
            .zip(mutants)
            .filter(move |(_, mutant)| is_passed(mutant))
            .map(|(id, _)| id)
    }

    pub fn finding(&self) -> Option<Finding> {
        let (scenario, played) = (&self.draft.scenario, &self.played);
        let printed = played
            .outcomes
            .first()
            .and_then(|it| it.get(&Look::Stderr))
            .unwrap_or(&played.log);
        let panic = PANIC
            .captures(printed)
            .map(|found| selftest_synthesis::search::panics::kind(&found[1]));
        let is_silent = matches!(played.problem, Some(Problem::Misbehaves(_)))
            && played.outcomes.len() == scenario.target;
        let message = match panic {
            _ if !played.refused.is_empty() || self.is_guessed() => return None,
            Some(message) if is_silent || self.status() == "101" => {
                format!("panics with {message:?}")
            }
            _ if !scenario.is_command() && self.status().starts_with('5') => {
                format!("answers {}", self.status())
            }
            _ => return None,
        };
        Some(Finding {
            service: self.draft.service.clone(),
            message,
            scenario: tidy::bare(scenario),
        })
    }
}
