//! Finds made-up words with which a case does what it did with those of a run.

use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::executor::{Request, Runner};
use selftest_cases::feature::{self, Feature, Features};
use selftest_cases::subject::Subject;

use crate::mutation::Judge;
use crate::rebuild::Outcome;
use crate::reduce::{self, Known};

pub struct Reworder<'r> {
    pub subject: &'r Subject,
    pub known: &'r Known,
    /// The runners are prepared for the mutants.
    pub has_mutants: bool,
}

impl Reworder<'_> {
    /// The case with others in place of these words, if it then takes the same edges and ends alike.
    /// It catches the same mutants too, if any such case is found.
    pub fn reword(
        &self,
        runner: &mut dyn Runner,
        case: &Case,
        words: &[String],
    ) -> Result<Option<Case>> {
        if self.has_mutants {
            let judge = Judge::for_case(self.subject, runner, case)?;
            if let Some(reworded) = self.alike(runner, case, words, Some(&judge))? {
                return Ok(Some(reworded));
            }
        }
        self.alike(runner, case, words, None)
    }

    fn alike(
        &self,
        runner: &mut dyn Runner,
        case: &Case,
        words: &[String],
        judge: Option<&Judge>,
    ) -> Result<Option<Case>> {
        let mut edges_and_ending = |case: &Case| -> Result<_> {
            let caught = judge
                .map(|judge| judge.caught(runner, case, &|_| true))
                .transpose()?;
            let run = runner.run(case, Request::Screen)?;
            let is_target = |position| position == case.target();
            let mut edges = Features::from_iter(feature::of_run(case, &run, is_target));
            edges.retain(|feature| matches!(feature, Feature::Edge(_)));
            let outcome = Outcome::replayed(case, &run);
            Ok((
                edges,
                (run.steps.len(), run.fault.is_some(), outcome, caught),
            ))
        };
        let ((first, ending), (second, _)) = (edges_and_ending(case)?, edges_and_ending(case)?);
        let (always, ever) = (&first & &second, &first | &second);
        reduce::reduced(case, words, self.known, &mut |changed| {
            let (edges, other) = edges_and_ending(changed)?;
            Ok(other == ending && edges.is_superset(&always) && edges.is_subset(&ever))
        })
    }
}
