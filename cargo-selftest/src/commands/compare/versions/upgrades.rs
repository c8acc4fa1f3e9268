//! Finds which upgrade a difference comes from, by giving the older version more and more of today's dependencies.

use std::collections::{BTreeMap, BTreeSet};

use selftest_base::exit::Result;
use selftest_base::{files, tool};
use selftest_cases::executor::{Executor, Request, Runner};
use selftest_host::probe::Probe;
use selftest_host::workspace;
use selftest_workflow::project::Prover;

use super::changes::Upgrade;
use super::groups::Found;

/// What the last step of each case gives, as far as that tells two builds apart.
type Endings = Vec<Option<String>>;

fn endings(prover: &Prover, position: usize, found: &[&mut Found]) -> Result<Endings> {
    let (cargo, own) = (prover.project.cargo, &prover.project.crates[position]);
    let mut probe = Probe::new(cargo, &own.subject, own.target, prover.probe_context);
    probe.has_hooks = prover.probes[position].has_hooks;
    probe.only_look();
    probe.prepare(&mut found.iter().map(|it| &it.case))?;
    let ending = |it: &&mut Found| {
        let run = probe.run(&it.case, Request::Observe { environment: 0 })?;
        let last = run.steps.get(it.case.steps.len() - 1);
        Ok(last.map(|seen| format!("{} {:?}", seen.variant, seen.value)))
    };
    found.iter().map(ending).collect()
}

struct Bisector<'b, 'o> {
    old: &'b Prover<'o>,
    position: usize,
    upgrades: &'b [Upgrade],
    lock: String,
    /// By how many of the upgrades were tried: which of them cargo took, and what the cases gave, if it built.
    tried: BTreeMap<usize, (BTreeSet<usize>, Option<Endings>)>,
}

impl Bisector<'_, '_> {
    fn with_first(
        &mut self,
        count: usize,
        found: &[&mut Found],
    ) -> Result<&(BTreeSet<usize>, Option<Endings>)> {
        if !self.tried.contains_key(&count) {
            let cargo = self.old.project.cargo;
            let path = cargo
                .workspace
                .metadata
                .workspace_root
                .join("Cargo.lock")
                .into_std_path_buf();
            files::write(&path, &self.lock)?;
            // One may have come along with an earlier one, or be out of what the older manifest allows.
            let mut taken = BTreeSet::new();
            for (
                at,
                Upgrade {
                    name,
                    versions: [old, new],
                },
            ) in self.upgrades[..count].iter().enumerate()
            {
                let spec = if old.contains('.') {
                    format!("{name}@{old}")
                } else {
                    name.clone()
                };
                let mut update = workspace::cargo();
                update
                    .args(["update", &spec, "--precise", new, "--manifest-path"])
                    .arg(&cargo.package.manifest_path);
                taken.extend(
                    tool::output(update.args(cargo.workspace.lock_flags()))?
                        .status
                        .success()
                        .then_some(at),
                );
            }
            let endings = cargo.reporter.progress("Bisecting", None, |_| {
                endings(self.old, self.position, found)
            });
            files::write(&path, &self.lock)?;
            self.tried.insert(count, (taken, endings.ok()));
        }
        Ok(&self.tried[&count])
    }
}

/// Gives each difference the upgrades that it may come from. The lock file of `old` must be ours to change.
pub fn blame(
    old: &Prover,
    position: usize,
    upgrades: &[Upgrade],
    mut found: Vec<&mut Found>,
) -> Result<()> {
    let lock = files::read(
        old.project
            .cargo
            .workspace
            .metadata
            .workspace_root
            .join("Cargo.lock")
            .as_ref(),
    )?;
    let mut bisector = Bisector {
        old,
        position,
        upgrades,
        lock,
        tried: BTreeMap::new(),
    };
    for at in 0..found.len() {
        let mut ending = |count| {
            Ok(bisector
                .with_first(count, &found)?
                .1
                .as_ref()
                .map(|all| all[at].clone()))
        };
        let (before, all): (_, Result<_>) = (ending(0)?, ending(upgrades.len()));
        let (mut same, mut differs) = (0, upgrades.len());
        let all = all?;
        if all == before {
            // The source is the cause, or an upgrade that could not be tried.
            let taken = &bisector.tried[&upgrades.len()].0;
            let is_open = found[at].edits.is_empty();
            found[at]
                .upgrades
                .retain(|it| is_open && !taken.contains(it));
            continue;
        }
        while differs - same > 1 {
            let middle = same.midpoint(differs);
            match ending(middle)? {
                None => break,
                found if found == before => same = middle,
                _ => differs = middle,
            }
        }
        found[at].upgrades = (same..differs).collect();
        if all.is_some() {
            found[at].edits.clear();
        }
    }
    Ok(())
}
