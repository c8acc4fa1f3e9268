//! Brings the two sides of the goal's comparison together, one variable at a time. That solves what
//! grows steadily with its inputs, such as powers, checksums and floats, on which z3 is slow.

use selftest_source::term::{Op, Sort, evaluate};

use super::formula::Formula;

/// The most gates that one climb may evaluate.
const MOST_WORK: usize = 60_000;

struct Climb<'f> {
    formula: &'f Formula,
    /// The position of the comparison among the gates.
    comparison: usize,
    values: Vec<u128>,
}

pub fn climb(formula: &Formula) -> Option<Vec<u128>> {
    let (gates, variables) = formula.goal;
    let goal = &formula.gates[..gates];
    let is_hard = goal
        .iter()
        .any(|gate| matches!(gate.op, Op::Mul | Op::Div | Op::Rem) || gate.operand.is_float());
    let comparison = goal.iter().rposition(|gate| {
        is_hard && matches!(gate.op, Op::Eq | Op::Lt | Op::Le) && gate.operand != Sort::Bool
    })?;
    let limit = formula.work.get() + MOST_WORK;
    for is_reversed in [false, true].into_iter().take(variables) {
        let mut climb = Climb {
            formula,
            comparison,
            values: formula.current_values(),
        };
        for step in (0..variables).take_while(|_| formula.work.get() < limit) {
            let at = if is_reversed {
                variables - 1 - step
            } else {
                step
            };
            if climb.leap(at) || climb.approach(at, true) || climb.approach(at, false) {
                return Some(climb.values);
            }
        }
    }
    None
}

impl Climb<'_> {
    /// Whether the left side is the smaller, and how far apart they are.
    fn gap(&self) -> (bool, u128) {
        let mut results = Vec::new();
        for gate in &self.formula.gates[..self.comparison] {
            results.push(gate.value(&self.values, &results));
        }
        self.formula
            .work
            .set(self.formula.work.get() + results.len());
        let gate = &self.formula.gates[self.comparison];
        let (left, right) = (results[gate.args[0]], results[gate.args[1]]);
        let distance = (left ^ gate.operand.min()).abs_diff(right ^ gate.operand.min());
        (
            evaluate(Op::Lt, Sort::Bool, gate.operand, [left, right, 0]) != 0,
            distance,
        )
    }

    /// Moves a variable by as much as the sides differ, and by a modulus. Says whether that is a solution.
    fn leap(&mut self, at: usize) -> bool {
        let (start, distance, gates) = (self.values[at], self.gap().1, &self.formula.gates);
        let divisors = gates[..self.comparison]
            .iter()
            .filter(|gate| gate.op == Op::Rem);
        let moduli = divisors
            .take(2)
            .map(|gate| gates[gate.args[1]].bits)
            .chain([0]);
        for (modulus, step) in
            moduli.flat_map(|modulus| [(modulus, distance), (modulus, distance.wrapping_neg())])
        {
            self.values[at] = start.wrapping_add(step).wrapping_add(modulus)
                & self.formula.variables[at].sort.mask();
            if self.formula.holds(&self.values) {
                return true;
            }
        }
        self.values[at] = start;
        false
    }

    /// Moves a variable as far as it can go before the sides swap. Says whether it met a solution.
    fn approach(&mut self, at: usize, is_upwards: bool) -> bool {
        let sort = self.formula.variables[at].sort;
        let (start, before) = (self.values[at] ^ sort.min(), self.gap());
        let room = if is_upwards {
            sort.mask() - start
        } else {
            start
        };
        let moved = |by: u128| if is_upwards { start + by } else { start - by } ^ sort.min();
        // It has not crossed at `near`, and has at `far`.
        let (mut near, mut far) = (0u128, None);
        loop {
            let by = match far {
                None if near < room => near.saturating_mul(4).saturating_add(1).min(room),
                Some(far) if far - near > 1 => near + (far - near) / 2,
                _ => break,
            };
            self.values[at] = moved(by);
            if self.formula.holds(&self.values) {
                return true;
            }
            if self.gap().0 == before.0 {
                near = by
            } else {
                far = Some(by)
            }
        }
        self.values[at] = moved(near);
        if self.gap().1 >= before.1 {
            self.values[at] = moved(0);
        }
        false
    }
}
