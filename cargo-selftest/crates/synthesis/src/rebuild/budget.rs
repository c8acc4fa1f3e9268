//! Decides which recorded calls of one service are still worth turning into cases.

use std::collections::HashMap;

use selftest_base::ty::Ty;

/// After this much work only a sample of the calls is tried, and after twice that none is.
const WORK: usize = 400_000;
/// Only a sample is tried, too, once so many calls on one or two plain values have shown nothing new.
/// Tests sweep those in search of a rare case. Calls on more values are traffic, and count for more.
const FRUITLESS_CALLS: usize = 400_000;
const SAMPLE_PERIOD: usize = 64;
/// How many cases that are too long are kept, to be shortened later.
const LONG_CASES: usize = 48;
/// How many calls are tried with several invented arguments.
const INVENTED_CALLS: usize = 200;
/// How many calls that lack their recorded type are tried at each stand-in.
const RETYPED_CALLS: usize = 24;
/// A place in the shortlist stays open while its calls cannot be written as they were made. After
/// so many in a row, ever fewer are tried.
const MOST_MISSES: usize = 64;
/// A call on plain data costs one. A loop on an object repeats itself sooner, and costs more to draft.
const STEP_COST: usize = 24;
const GUESS_COST: usize = 400;

/// The places in the shortlist that a call is after, and the types of its arguments.
pub type Aim = (u64, Vec<Ty>);

#[derive(Default)]
pub struct Budget {
    calls: usize,
    work: usize,
    /// The calls on plain data since one of its candidates covered something new.
    fruitless: usize,
    long: usize,
    invented: usize,
    retyped: usize,
    /// The latest shortlisted calls that were not written as they were made.
    misses: HashMap<Aim, usize>,
}

impl Budget {
    /// Counts a recorded call, and returns the number of calls so far.
    pub fn count_call(&mut self) -> usize {
        self.calls += 1;
        self.calls
    }

    /// Whether the latest call may be rebuilt although it has no place in the shortlist.
    pub fn allows_call(&self) -> bool {
        let is_sampled = self.work < 2 * WORK
            && self.fruitless < 4 * FRUITLESS_CALLS
            && self.calls.is_multiple_of(SAMPLE_PERIOD);
        is_sampled || (self.work < WORK && self.fruitless < FRUITLESS_CALLS)
    }

    /// The call counts as a miss until its aim is [`reached`](Budget::reached).
    pub fn allows_shortlisted(&mut self, aim: Aim) -> bool {
        let misses = self.misses.entry(aim).or_default();
        *misses += 1;
        self.work < WORK || *misses <= MOST_MISSES || misses.is_power_of_two()
    }

    pub fn reached(&mut self, aim: &Aim) {
        self.misses.remove(aim);
    }

    /// Long cases have their own limits, and only a share of the budget.
    pub fn allows_long_case(&self) -> bool {
        self.work < WORK / 2
            && (self.long < LONG_CASES
                || (self.long < 2 * LONG_CASES && self.calls.is_multiple_of(16)))
    }

    /// Whether one more call may be tried with other invented arguments.
    pub fn allows_variants(&mut self) -> bool {
        self.invented += 1;
        self.invented <= INVENTED_CALLS
    }

    pub fn allows_other_types(&mut self) -> bool {
        self.retyped += 1;
        self.retyped <= RETYPED_CALLS
    }

    pub fn charge_case(&mut self, steps: usize, is_invented: bool, is_long: bool) {
        self.work += 1 + (steps - 1) * STEP_COST + usize::from(is_invented) * GUESS_COST;
        self.long += usize::from(is_long);
    }

    pub fn charge_failure(&mut self) {
        self.work += GUESS_COST;
    }

    pub fn charge_plain_call(&mut self, expressions: usize) {
        self.fruitless += expressions.saturating_sub(2).max(1).pow(2);
    }

    /// A candidate has covered something new.
    pub fn renew(&mut self) {
        self.fruitless = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_cannot_be_rebuilt_are_tried_ever_more_seldom_and_cost_other_aims_nothing() {
        let (mut budget, mut tried) = (Budget::default(), 0);
        for _ in 0..100_000 {
            if budget.allows_shortlisted((1, Vec::new())) {
                budget.charge_failure();
                tried += 1;
            }
        }
        // All until the budget is spent, and then the 1,024th, the 2,048th and so on.
        assert_eq!(tried, WORK / GUESS_COST + 7);
        assert!(budget.allows_shortlisted((2, Vec::new())));
        budget.reached(&(1, Vec::new()));
        assert!(budget.allows_shortlisted((1, Vec::new())));
    }
}
