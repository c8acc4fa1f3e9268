//! Compares two versions that are both built: by the committed tests, by a search, and by scenarios.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expect, Standing};
use selftest_cases::check::reading::Reading;
use selftest_cases::executor::Run;
use selftest_cases::history::edits::{Edit, Grain, NEW, OLD};
use selftest_cases::implementations::Difference;
use selftest_cases::suite::{Test, rename, shown_step};
use selftest_events::compared::{ApiChange, Unreached};
use selftest_source::index::Survey;
use selftest_source::mutants::Mutant;
use selftest_synthesis::differ::{self, Differ, Severity};
use selftest_synthesis::rebuild::Candidate;
use selftest_workflow::generate::compare_scenarios;
use selftest_workflow::project::Prover;
use selftest_workflow::recorder::Recorder;

use super::changes::{Changes, Lines, is_within};
use super::focus::{self, Side};
use super::groups::Found;
use super::search::Searcher;
use super::upgrades;
use crate::cli::Compare;

pub struct Pair<'p, 'o, 'n> {
    pub args: &'p Compare,
    pub old: Prover<'o>,
    pub new: Prover<'n>,
    pub changes: &'p Changes,
    pub survey: &'p Survey,
    pub tests: &'p [Test],
    /// The lock file of the older version is a copy.
    pub can_bisect: bool,
    pub outcome: Outcome,
}

#[derive(Default)]
pub struct Outcome {
    pub found: Vec<Found>,
    pub api_changes: Vec<ApiChange>,
    /// How many calls and scenarios ran on both versions.
    pub compared: usize,
    /// The recorded calls that the search began with. Every other input was made up.
    pub recorded: Vec<Case>,
    reached: BTreeSet<usize>,
    /// The function that each edit is in, if this build has it, and whether both versions do.
    homes: BTreeMap<usize, (String, bool)>,
}

impl Outcome {
    /// The edits of functions and constants that no input got to, but for those of code that was added or removed whole.
    pub fn unreached(&self, changes: &Changes, prefix: &str) -> Vec<Unreached> {
        let is_whole = |edit: &Edit| edit.around.iter().any(Vec::is_empty);
        let left = changes.edits.iter().enumerate().filter(|(at, edit)| {
            edit.grain != Grain::Wide && !is_whole(edit) && !self.reached.contains(at)
        });
        let left = left.filter(|(at, _)| self.homes.get(at).is_none_or(|(_, is_due)| *is_due));
        let each = left.map(|(at, edit)| Unreached {
            file: super::shown(prefix, edit),
            line: edit.line,
            function: self.homes.get(&at).map(|it| it.0.clone()),
        });
        each.collect()
    }
}

/// For two results as messages show them.
fn severity(before: &str, after: &str) -> Severity {
    let variant = |text: &'_ str| text.split('(').next().unwrap_or_default().to_owned();
    match [before, after].map(|text| text.starts_with("it ") && text != "it returns") {
        [false, true] => Severity::Panics,
        [true, false] => Severity::Recovers,
        _ => Severity::of_variants(&variant(before), &variant(after)),
    }
}

impl Pair<'_, '_, '_> {
    /// `tested` has the first result of each committed test in which the versions differ, with its step.
    pub fn compare(&mut self, mut tested: Vec<(&Test, usize, Difference)>) -> Result<()> {
        let (old, new) = (self.old.project, self.new.project);
        for (position, own) in new.crates.iter().enumerate() {
            let Some(other) = old.crates.iter().position(|it| it.binary() == own.binary()) else {
                continue;
            };
            let tested = tested
                .extract_if(.., |(test, ..)| {
                    new.crate_of(test) == Some(position) && !test.case.is_scenario()
                })
                .collect();
            self.search([other, position], tested)?;
            if let Some(binary) = own.binary() {
                self.play([other, position], binary)?;
            }
        }
        Ok(())
    }

    fn search(
        &mut self,
        positions: [usize; 2],
        tested: Vec<(&Test, usize, Difference)>,
    ) -> Result<()> {
        let (old, new, changes) = (self.old.project, self.new.project, self.changes);
        let sides = [
            Side {
                subject: &old.crates[positions[OLD]].subject,
                workspace: old.cargo.workspace,
            },
            Side {
                subject: &new.crates[positions[NEW]].subject,
                workspace: new.cargo.workspace,
            },
        ];
        let (api_changes, mut due) = (focus::api_changes(sides), BTreeSet::new());
        for (at, edit) in changes
            .edits
            .iter()
            .enumerate()
            .filter(|(_, edit)| edit.grain != Grain::Wide)
        {
            let functions = [NEW, OLD]
                .map(|side| sides[side].functions_in(&edit.around[side]))
                .concat();
            let is_due = |id: &str| {
                sides.iter().all(|side| side.subject.function(id).is_some())
                    && api_changes.iter().all(|it| it.service != id)
            };
            if let Some(home) = functions.iter().min_by_key(|it| !is_due(&it.id)) {
                self.outcome
                    .homes
                    .insert(at, (home.id.clone(), is_due(&home.id)));
                due.extend(is_due(&home.id).then_some(at));
            }
        }
        self.outcome.api_changes.extend(api_changes);

        let is_named = |it: &&selftest_source::index::Function| {
            let select = &self.args.select;
            select.is_empty()
                || select.iter().any(|name| rename::names(name, it))
                || self.tests.iter().any(|test| test.case.service == it.id)
        };
        let services = sides[NEW]
            .subject
            .services()
            .filter(is_named)
            .filter(|it| sides[OLD].subject.function(&it.id).is_some());
        let selected = BTreeSet::from_iter(services.map(|it| it.id.clone()));
        let focus = focus::changed(sides, changes);
        if selected.is_empty() || (focus.is_empty() && !changes.are_anywhere() && tested.is_empty())
        {
            return Ok(());
        }
        let wanted = if changes.are_anywhere() {
            selected.clone()
        } else {
            &focus::services(sides, changes, &focus) & &selected
        };
        let own = self.tests.iter().filter(|test| {
            new.crate_of(test) == Some(positions[NEW])
                && !test.case.is_scenario()
                && wanted.contains(&test.case.service)
        });
        let may_panic = |case: &Case| {
            case.steps
                .iter()
                .any(|step| matches!(step.expect, Some(Expect::Panics(_))))
        };
        let mut searcher = Searcher {
            provers: (&mut self.old, &mut self.new),
            positions,
            sides,
            changes,
            survey: self.survey,
            focus: &focus,
            due: &due,
            differ: Differ::new(
                sides.map(|side| side.subject),
                &focus,
                changes.are_anywhere(),
            ),
            known: own
                .map(|test| Candidate::made_up(test.case.skeleton(), may_panic(&test.case)))
                .collect(),
            recorded: Vec::new(),
            seed: self.args.seed,
            blocks: Default::default(),
        };
        searcher.run(
            &wanted,
            &selected,
            self.args.budget.map(Duration::from_secs),
        )?;
        self.outcome.recorded.append(&mut searcher.recorded);

        let up_to = |(test, position, _): &(&Test, usize, Difference)| Case {
            steps: test.case.steps[..=*position].to_vec(),
            ..test.case.clone()
        };
        let cases = Vec::from_iter(tested.iter().map(up_to));
        let sites = searcher
            .with_versions(|differ, versions| differ.sites(versions, &Vec::from_iter(&cases)))?;
        let (position, upgrades, first) = (
            positions[NEW],
            BTreeSet::from_iter(0..changes.upgrades.len()),
            self.outcome.found.len(),
        );
        for ((test, step, mut difference), edits) in
            tested.into_iter().zip(searcher.edits_of(&sites))
        {
            // A result that nobody has specified or verified puts neither version at fault.
            difference
                .at_fault
                .retain(|_| difference.standing >= Standing::StrongAccept);
            let [after, before] = [0, 1].map(|at| difference.actual[at].value.clone());
            let (case, severity) = (differ::cut(&test.case, step), severity(&before, &after));
            self.outcome.reached.extend(&edits);
            self.outcome.found.push(Found {
                position,
                case,
                before,
                after,
                severity,
                edits,
                upgrades: upgrades.clone(),
                tested: Some(difference),
            });
        }
        let causes = searcher.causes();
        self.outcome.reached.extend(
            searcher
                .reached()
                .into_iter()
                .chain(causes.iter().flatten().copied()),
        );
        self.outcome.compared += searcher.differ.compared;
        for (
            differ::Difference {
                case,
                before,
                after,
                severity,
                ..
            },
            edits,
        ) in searcher.differ.differences.into_iter().zip(causes)
        {
            if self.outcome.found[first..].iter().all(|known| {
                known.case.fingerprint() != case.fingerprint() || known.tested.is_none()
            }) {
                self.outcome.found.push(Found {
                    position,
                    case,
                    before,
                    after,
                    severity,
                    edits,
                    upgrades: upgrades.clone(),
                    tested: None,
                });
            }
        }
        let probe = &mut self.new.probes[positions[NEW]];
        super::narrow::narrow(probe, changes, &mut self.outcome.found[first..])?;
        let found = Vec::from_iter(&mut self.outcome.found[first..]);
        let is_open = changes.upgrades.len() > 1
            || (changes.upgrades.len() == 1 && found.iter().any(|it| !it.edits.is_empty()));
        if self.can_bisect && is_open {
            upgrades::blame(&self.old, positions[OLD], &changes.upgrades, found)?;
        }
        Ok(())
    }

    fn play(&mut self, positions: [usize; 2], binary: &str) -> Result<()> {
        let (project, changes) = (self.new.project, self.changes);
        let workspace = project.cargo.workspace;
        // A test that does not build or pass is no reason to stop a comparison.
        _ = Recorder::new(workspace, self.survey, String::new())?
            .available(std::slice::from_ref(project));
        let regions = Vec::from_iter(
            changes
                .edits
                .iter()
                .flat_map(|edit| edit.around[NEW].clone()),
        );
        let is_changed = |it: &Mutant| {
            changes.are_anywhere()
                || is_within(&regions, &workspace.original_path(&it.file), it.line)
        };
        let probes = (
            &mut self.old.probes[positions[OLD]],
            &mut self.new.probes[positions[NEW]],
        );
        let Some((compared, mutants)) = compare_scenarios(
            (project, binary),
            probes,
            (self.survey, self.tests),
            &is_changed,
        )?
        else {
            return Ok(());
        };
        let lines = |mutants: &mut dyn Iterator<Item = &Mutant>| -> Lines {
            [
                BTreeSet::new(),
                mutants
                    .map(|it| (workspace.original_path(&it.file), it.line))
                    .collect(),
            ]
        };
        let measured = lines(&mut mutants.iter().filter(|it| !it.is_withdrawn));
        let edits_of = |ids: &mut dyn Iterator<Item = u32>| {
            changes.on_the_way(&lines(&mut ids.map(|id| &mutants[id as usize])), &measured)
        };
        self.outcome.compared += compared.played;
        self.outcome
            .reached
            .extend(edits_of(&mut compared.reached.into_iter()));
        // The smallest come first, and a larger one that ends alike tells no more.
        let mut seen = BTreeSet::new();
        for contrast in compared.contrasts {
            let Some([before, after]) = first_difference(&contrast.case, &contrast.runs) else {
                continue;
            };
            let edits = edits_of(&mut contrast.reached.into_iter());
            if !seen.insert((contrast.case.service.clone(), edits.clone(), after.clone())) {
                continue;
            }
            self.outcome.found.push(Found {
                position: positions[NEW],
                severity: if after.contains("panicked at") {
                    Severity::Panics
                } else {
                    severity(&before, &after)
                },
                case: contrast.case,
                before,
                after,
                edits,
                upgrades: (0..changes.upgrades.len()).collect(),
                tested: None,
            });
        }
        Ok(())
    }
}

/// The first part of an answer that differs, with what it is.
fn first_difference(case: &Case, runs: &[Run; 2]) -> Option<[String; 2]> {
    let readings = runs.each_ref().map(|run| Reading::of(case, run));
    case.steps.iter().enumerate().find_map(|(position, step)| {
        let shown = readings.each_ref().map(|reading| {
            match (reading.values.get(&step.id), &reading.stop) {
                (Some(Some(value)), _) => format!("{} is {value}", shown_step(case, position)),
                (None, Some(stop)) => format!("it {}", stop.phrase),
                _ => String::new(),
            }
        });
        (!shown.iter().all_equal()).then_some(shown)
    })
}
