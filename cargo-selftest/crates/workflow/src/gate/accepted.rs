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
    /// The accepted findings, by their ids.
    accepted: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// The finding's message, which is there only for people who read the file.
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
                    format!("`{}` {flaw}", project.shown(&path)),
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
        let (path, reporter) = (path(project), project.cargo.reporter);
        for Finding { id, message, .. } in findings {
            if gate.found.insert(id.clone())
                && gate.accept.contains(id)
                && let Some(reason) = gate.reason.clone()
            {
                let finding = message.clone();
                self.accepted.insert(id.clone(), Entry { finding, reason });
                let text = serde_json::to_string_pretty(self).expect("it is plain data");
                files::write(&path, &(text + "\n"))?;
                reporter.status("Accepting", format!("{id} in {}", project.shown(&path)));
            }
        }
        Ok(())
    }
}
