//! The findings that someone has let stand, each with the reason.

use std::collections::BTreeMap;
use std::path::PathBuf;

use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::suite::Test;
use selftest_cases::suite::finding::Finding;
use selftest_contracts::contract::stored;
use serde::{Deserialize, Serialize};

use super::Gate;
use crate::project::Project;

const FILE: &str = "findings.accepted.json";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    version: u32,
    /// By the finding's id.
    accepted: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// For the reader only.
    #[serde(default)]
    finding: String,
    reason: String,
}

fn path(project: &Project) -> PathBuf {
    project.suite_dir().join(FILE)
}

impl Accepted {
    pub fn load(project: &Project) -> Result<Accepted> {
        let path = path(project);
        if !path.exists() {
            return Ok(Accepted {
                version: stored::VERSION,
                accepted: BTreeMap::new(),
            });
        }
        stored::json(&std::fs::read(&path).map_err(Error::file("read", &path))?)
            .and_then(stored::typed)
            .map_err(|flaw| {
                Error::new(
                    format!("`{}` {flaw}", project.cargo.workspace.shown(&path)),
                    "correct it, or restore it from version control; it was left as it is",
                )
            })
    }

    pub fn reason(&self, id: &str) -> Option<String> {
        self.accepted.get(id).map(|entry| entry.reason.clone())
    }

    pub fn apply(&self, tests: &mut [Test]) {
        let faults = tests.iter_mut().filter_map(|test| test.fault.as_mut());
        faults.for_each(|fault| fault.ignored = self.reason(&fault.finding.id));
    }

    /// Notes the findings, and accepts those that the command line names.
    pub fn take_in<'f>(
        &mut self,
        gate: &mut Gate,
        project: &Project,
        findings: impl Iterator<Item = &'f Finding>,
    ) -> Result<()> {
        for finding in findings {
            let is_new = gate.found.insert(finding.id.clone());
            if let Some(reason) = gate
                .reason
                .clone()
                .filter(|_| is_new && gate.accept.contains(&finding.id))
            {
                self.accepted.insert(
                    finding.id.clone(),
                    Entry {
                        finding: finding.message.clone(),
                        reason,
                    },
                );
                files::write(
                    &path(project),
                    &(serde_json::to_string_pretty(self).expect("it is plain data") + "\n"),
                )?;
                project.cargo.reporter.status(
                    "Accepting",
                    format!(
                        "{} in {}",
                        finding.id,
                        project.cargo.workspace.shown(&path(project))
                    ),
                );
            }
        }
        Ok(())
    }
}
