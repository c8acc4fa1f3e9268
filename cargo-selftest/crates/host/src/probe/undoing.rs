//! Runs changed tests with one edit at a time taken back.

use std::collections::BTreeMap;

use selftest_base::exit::Result;
use selftest_base::parallel;
use selftest_cases::case::Case;
use selftest_cases::executor::{Run, side_by_side};
use selftest_cases::suite::scenario::{How, Player, Scenario, run_of};
use selftest_source::mutants::{MutantId, Schemata, Undo};

use super::executable::Executable;
use super::{Probe, SEEDED};

/// The runs of one case.
pub struct Undone {
    pub today: Run,
    /// By the position of each undo that was built. It has no run if it changes nothing.
    pub without: BTreeMap<usize, Option<Run>>,
}

fn undone(built: &[MutantId], today: Run, runs: Vec<(MutantId, Run)>) -> Undone {
    let idle = built.iter().map(|id| (*id as usize, None));
    let runs = runs.into_iter().map(|(id, run)| (id as usize, Some(run)));
    Undone {
        today,
        without: idle.chain(runs).collect(),
    }
}

fn play(program: &Executable, built: &[MutantId], case: &Case) -> Undone {
    let Some(mut scenario) = Scenario::of_case(case).filter(|_| !built.is_empty()) else {
        return undone(&[], Run::default(), Vec::new());
    };
    // A play with a mutant would end at the first check that fails.
    scenario.turns.iter_mut().for_each(|it| it.checks.clear());
    let today = program.play(&scenario, How::Seeded);
    // The turn in which it went wrong has no notes.
    let is_passed = |id: &&MutantId| {
        today.problem.is_some() || today.passed.iter().any(|it| it.contains_key(id))
    };
    let runs = built.iter().filter(is_passed).map(|&mutant| {
        let usual = today.took;
        let played = program.play(&scenario, How::Mutated { mutant, usual });
        (mutant, run_of(case, &played))
    });
    undone(built, run_of(case, &today), runs.collect())
}

impl Probe<'_> {
    fn unseed(&mut self) {
        self.lanes = Default::default();
        self.programs.all[SEEDED..].fill_with(Default::default);
        (self.programs.schemata, self.is_seeded) = Default::default();
    }

    /// For cases that call the crate. The probe must be prepared for them, and loses any faults that it has seeded.
    pub fn undo_in_calls(&mut self, undos: &[Undo], cases: &[&Case]) -> Result<Vec<Undone>> {
        self.unseed();
        let (workspace, index) = (self.cargo.workspace, &self.programs.subject.index);
        let mut schemata = Schemata::of_undos(undos);
        schemata.place_undos(undos, (index, &self.module_texts()?), &|it| {
            workspace.original_path(it)
        });
        (self.programs.schemata, self.is_seeded) = (schemata, true);
        for side in 0..2 {
            let own = cases.iter().filter(|it| super::side_of(it) == side);
            let driver = &mut self.programs.all[SEEDED + side].driver;
            own.for_each(|case| driver.add(case));
            if driver.needs_build() {
                self.seed_side(side)?;
            }
        }
        let built = Vec::from_iter(self.programs.schemata.seeded().map(|(id, _)| id));
        let all = side_by_side(self, cases, |runner, case| {
            if built.is_empty() {
                return Ok(undone(&[], Run::default(), Vec::new()));
            }
            let reach = runner.reach(case)?;
            // A run that crashes or hangs tells nothing of where it has been.
            let wanted = match reach.mutants.is_empty() {
                true => built.clone(),
                false => reach.differing().collect(),
            };
            let trials = runner.try_mutants(case, &wanted)?;
            Ok(undone(&built, reach.run, trials.differing))
        });
        self.unseed();
        all
    }

    pub fn undo_in_scenarios(&mut self, undos: &[Undo], cases: &[&Case]) -> Result<Vec<Undone>> {
        let (workspace, mut schemata) = (self.cargo.workspace, Schemata::of_undos(undos));
        self.seed_program(&mut schemata, &mut |schemata, index, sources| {
            schemata.place_undos(undos, (index, sources), &|it| workspace.original_path(it));
        })?;
        let (built, program) = (
            Vec::from_iter(schemata.seeded().map(|(id, _)| id)),
            &*self.executable()?,
        );
        Ok(parallel::map(cases, |case| play(program, &built, case)))
    }
}
