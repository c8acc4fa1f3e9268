//! Sorts the tests that have changed by the edits that changed them.

pub mod baseline;
mod report;
mod trial;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::hash::hash;
use selftest_cases::check::health::Health;
use selftest_cases::history::edits::NEW;
use selftest_cases::history::undo::{Blame, Edits};
use selftest_cases::operation::digest;
use selftest_cases::suite::{Test, naming};
use selftest_events::compared::Cause;
use selftest_events::reviewed::Heading;
use serde::{Deserialize, Serialize};

use crate::archive;
use crate::project::{Audit, Project, Prover};

const NOTES: &str = "causes.json";
/// The name of a group that no edit explains.
const UNPLACED: &str = "unexplained";

/// What is kept between commands, until the suite holds again.
#[derive(Default, Serialize, Deserialize)]
struct Notes {
    /// The edits whose group was accepted. They no longer name the groups that they have a part in.
    accepted: BTreeSet<u64>,
    /// Of the source and the edits that the blames are for.
    stamp: u64,
    /// By the digest of the test's steps.
    blames: BTreeMap<String, Blame>,
}

#[derive(Default)]
pub struct Causes {
    /// Each edit, with a hash that does not depend on its line.
    edits: Vec<(Cause, u64)>,
    notes: Notes,
}

pub struct Group {
    pub heading: Heading,
    /// The positions of its tests in the audit, the most telling first.
    pub tests: Vec<usize>,
    ids: Vec<String>,
    edits: Edits,
}

/// Whether it is what a group may be called, and no test.
pub fn is_group_name(name: &str) -> bool {
    let name = name.split('~').next().unwrap_or(name);
    name == UNPLACED
        || name
            .rsplit_once(':')
            .is_some_and(|(_, line)| line.parse::<usize>().is_ok())
}

/// A rejected result is wrong whatever was edited.
fn has_changed((test, health): (&Test, &Health)) -> bool {
    matches!(health, Health::Changed { .. }) && test.rejected.is_none()
}

/// A failure comes first, then one test of each service, and the short ones before the long.
fn in_telling_order(audit: &Audit, mut tests: Vec<usize>) -> Vec<usize> {
    tests.sort_by_cached_key(|at| {
        let Health::Changed { actual, .. } = &audit.health[*at] else {
            return Default::default();
        };
        let test = &audit.tests[*at];
        (
            !actual.starts_with("it "),
            test.case.steps.len(),
            actual.len(),
            test.full_name(),
        )
    });
    let mut services = BTreeSet::new();
    let (first, others): (Vec<_>, Vec<_>) =
        (tests.into_iter()).partition(|at| services.insert(&audit.tests[*at].case.service));
    [first, others].concat()
}

impl Causes {
    /// If nothing has changed, today's source becomes what later changes are told from.
    pub fn find(prover: &mut Prover, audit: &Audit) -> Result<Causes> {
        let project = prover.project;
        let changed = Vec::from_iter(
            audit
                .with_health()
                .filter(|it| has_changed(*it))
                .map(|it| it.0),
        );
        if changed.is_empty() {
            // A stale test may yet turn out to have changed.
            if !audit.health.iter().any(|it| matches!(it, Health::Stale(_))) {
                baseline::save(project)?;
            }
            return Ok(Causes::default());
        }
        let (sources, edits) = baseline::edits(project)?;
        let mut causes = Causes {
            edits: Vec::from_iter(edits.iter().map(|edit| {
                let path = sources[NEW].path_of(&edit.file);
                let [before, after] = edit.texts.clone();
                let cause = Cause::Lines {
                    file: path.map_or(edit.file.clone(), |it| project.shown(it)),
                    line: edit.line,
                    before,
                    after,
                };
                (cause, hash((&edit.file, &edit.texts)))
            })),
            notes: files::read_cached(&baseline::directory(project).join(NOTES))
                .unwrap_or_default(),
        };
        let (notes, hashes) = (
            &mut causes.notes,
            Vec::from_iter(causes.edits.iter().map(|it| it.1)),
        );
        let stamp = hash((archive::stamp(project.cargo), hashes));
        if std::mem::replace(&mut notes.stamp, stamp) != stamp {
            notes.blames.clear();
        }
        let is_new = |test: &&Test| !notes.blames.contains_key(&digest(&test.case.steps));
        let new = Vec::from_iter(changed.into_iter().filter(is_new));
        if !new.is_empty() {
            let work = |_: &_| trial::blames(prover, (&sources, &edits), &new);
            let blames = project.cargo.reporter.progress("Tracing", None, work)?;
            notes
                .blames
                .extend(new.iter().map(|test| digest(&test.case.steps)).zip(blames));
            causes.save(project)?;
        }
        Ok(causes)
    }

    fn save(&self, project: &Project) -> Result<()> {
        files::write_json(&baseline::directory(project).join(NOTES), &self.notes)
    }

    /// Without the edits that were accepted, unless they are all that it has.
    fn blame_of(&self, test: &Test) -> Blame {
        let Some(whole) = self.notes.blames.get(&digest(&test.case.steps)) else {
            return Blame::default();
        };
        let mut blame = whole.clone();
        blame
            .sure
            .retain(|at| !self.notes.accepted.contains(&self.edits[*at].1));
        if blame == Blame::default() {
            whole.clone()
        } else {
            blame
        }
    }

    /// A group comes after those whose causes it shares, and else the largest come first.
    pub fn groups(&self, audit: &Audit) -> Vec<Group> {
        let keyed = audit.with_health().positions(has_changed).map(|at| {
            let (test, blame) = (&audit.tests[at], self.blame_of(&audit.tests[at]));
            // Where the cause is in doubt, tests of different services may well have different ones.
            let is_in_doubt = blame.is_unplaced || blame.maybe.len() > 1;
            ((blame, is_in_doubt.then_some(&test.case.service)), at)
        });
        let sorted = keyed
            .into_group_map()
            .into_iter()
            .sorted_by_key(|(key, tests)| {
                let (blame, _) = key;
                (
                    blame.is_unplaced,
                    blame.sure.len() + blame.maybe.len(),
                    Reverse(tests.len()),
                    key.clone(),
                )
            });
        let mut groups: Vec<Group> = Vec::new();
        for ((blame, _), tests) in sorted {
            let is_part = |other: &&Group| {
                !other.edits.is_empty()
                    && other.edits.is_subset(&blame.sure)
                    && other.heading.suspects.is_empty()
                    && !other.heading.is_unexplained
            };
            let parts = Vec::from_iter(groups.iter().filter(is_part));
            let shared = Edits::from_iter(parts.iter().flat_map(|it| it.edits.clone()));
            let own = &blame.sure - &shared;
            let listed =
                |edits: &Edits| Vec::from_iter(edits.iter().map(|at| self.edits[*at].0.clone()));
            let first = itertools::chain!(
                &own,
                &blame.maybe,
                shared.iter().filter(|_| !blame.is_unplaced)
            )
            .next();
            let base = first.map_or(UNPLACED.to_owned(), |at| self.edits[*at].0.to_string());
            let is_taken = |name: &str| groups.iter().any(|it| it.heading.name == name);
            let heading = Heading {
                name: naming::unused(&base, |number| format!("{base}~{number}"), is_taken),
                causes: listed(&own),
                suspects: listed(&blame.maybe),
                is_unexplained: blame.is_unplaced,
                with: parts.iter().map(|it| it.heading.name.clone()).collect(),
                tests: tests.len(),
            };
            groups.push(Group {
                heading,
                ids: tests.iter().map(|at| audit.tests[*at].id.clone()).collect(),
                tests: in_telling_order(audit, tests),
                edits: blame.sure,
            });
        }
        groups
    }

    /// Notes which of the groups that there were before some decisions hold `now`.
    pub fn settle(&mut self, project: &Project, groups: &[Group], now: &Audit) -> Result<()> {
        let holding = now
            .with_health()
            .filter(|(_, health)| **health == Health::Holds);
        let holding = BTreeSet::from_iter(holding.map(|(test, _)| &test.id));
        let accepted = groups
            .iter()
            .filter(|group| group.ids.iter().all(|id| holding.contains(id)));
        let edits = accepted.flat_map(|group| &group.edits);
        self.notes
            .accepted
            .extend(edits.map(|at| self.edits[*at].1));
        match groups {
            [] => Ok(()),
            _ if now.is_clean() => baseline::save(project),
            _ => self.save(project),
        }
    }
}
