//! A small borrow checker. The probe erases lifetimes, so a case is checked before it runs there.

use super::{Access, Case};

/// For each step, the positions of the results that are dropped right after it.
pub type Drops = Vec<Vec<usize>>;

impl Case {
    /// Decides when each result is dropped. `None` if the case would use something that is borrowed
    /// or unknown.
    ///
    /// An unused result is dropped at once, and one that borrows after its last use.
    pub fn drops(&self) -> Option<Drops> {
        let uses = self.uses()?;
        let loans = self.loans(&uses);
        let mut last_use: Vec<usize> = (0..self.steps.len()).collect();
        for (position, used) in uses.iter().enumerate() {
            used.iter().for_each(|&(var, _)| last_use[var] = position);
        }
        for borrower in (0..self.steps.len()).rev() {
            for &(lender, loan) in &loans[borrower] {
                last_use[lender] = last_use[lender].max(last_use[borrower]);
                let conflicts = |&(var, access): &(usize, Access)| {
                    var == lender && (loan == Access::Write || access != Access::Read)
                };
                if uses[borrower + 1..=last_use[borrower]]
                    .iter()
                    .flatten()
                    .any(conflicts)
                {
                    return None;
                }
            }
        }
        let mut drops = vec![Vec::new(); self.steps.len()];
        for position in (0..self.steps.len()).rev() {
            if last_use[position] == position || !loans[position].is_empty() {
                drops[last_use[position]].push(position);
            }
        }
        Some(drops)
    }

    /// For each step, the positions of the results that it uses. `None` if one of them is not
    /// earlier.
    fn uses(&self) -> Option<Vec<Vec<(usize, Access)>>> {
        let earlier =
            |before: usize, id| self.steps[..before].iter().position(|step| step.id == id);
        let steps = self.steps.iter().enumerate();
        steps
            .map(|(at, step)| {
                step.expr
                    .vars()
                    .map(|(id, access)| Some((earlier(at, id)?, access)))
                    .collect()
            })
            .collect()
    }

    /// A result that can borrow is taken to borrow from everything that its step was lent.
    fn loans(&self, uses: &[Vec<(usize, Access)>]) -> Vec<Vec<(usize, Access)>> {
        let mut loans: Vec<Vec<(usize, Access)>> = Vec::new();
        for (step, used) in self.steps.iter().zip(uses) {
            let mut held = Vec::new();
            for &(var, access) in used.iter().filter(|_| step.ty.may_borrow()) {
                held.extend(&loans[var]);
                if access != Access::Move {
                    held.push((var, access));
                }
            }
            loans.push(held);
        }
        loans
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::{Expr, Part, Step};
    use selftest_base::ty::Ty;

    fn check(steps: &[(&str, &[(u32, Access)])]) -> Option<Drops> {
        let steps = steps.iter().zip(0..).map(|((ty, vars), id)| {
            let expr = Expr::list(
                "f(",
                vars.iter()
                    .map(|&(var, access)| Expr::Var(var, access))
                    .collect(),
                ")",
            );
            Step::new(id, Part::Setup, expr, Ty::parse(ty))
        });
        Case {
            steps: steps.collect(),
            ..Case::default()
        }
        .drops()
    }

    #[test]
    fn a_borrower_goes_before_its_lender_is_used_again() {
        let drops = check(&[
            ("List", &[]),
            ("Drain<'_>", &[(0, Access::Write)]),
            ("u8", &[(1, Access::Write)]),
            ("usize", &[(0, Access::Read)]),
        ]);
        assert_eq!(drops, Some(vec![vec![], vec![], vec![2, 1], vec![3]]));
    }

    #[test]
    fn a_lender_cannot_change_under_its_borrower() {
        let with = |access| {
            check(&[
                ("List", &[]),
                ("&u8", &[(0, Access::Read)]),
                ("()", &[(0, access)]),
                ("u8", &[(1, Access::Read)]),
            ])
        };
        assert!(with(Access::Read).is_some());
        assert!(with(Access::Write).is_none());
        assert!(with(Access::Move).is_none());
    }
}
