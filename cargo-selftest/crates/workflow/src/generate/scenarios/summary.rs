//! What `generate` says of a binary's scenarios, and keeps for the next run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_events::Reporter;
use selftest_events::{Endpoint, Event};
use serde::{Deserialize, Serialize};

use crate::archive;
use crate::generate::faults::Fate;
use crate::project::{Audit, Project};

use super::scenarios_of;

/// What became of a binary's traffic. It is kept, since the same work on the same code gives no more.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// Of the traces and the options.
    pub(super) inputs: u64,
    /// Of the workspace's files, once the suite was written.
    pub(super) stamp: String,
    /// The ids of the scenarios that the suite then had.
    pub(super) tests: BTreeSet<String>,
    pub endpoints: Vec<Endpoint>,
    pub fates: Vec<Fate>,
    /// Each service with a recorded status that has no test, and the reason.
    pub(super) failures: Vec<(String, String, String)>,
    #[serde(skip)]
    pub new_findings: usize,
}

pub(super) fn summary_path(project: &Project, binary: &str) -> PathBuf {
    let scratch = project.cargo.workspace.scratch();
    scratch.join("scenarios").join(format!("{binary}.json"))
}

/// The settings that would mend what the program complained of, or else what the user can do.
fn advice(why: &str) -> String {
    let address = why
        .split_once("connects to ")
        .and_then(|(_, rest)| rest.split([',', '\n']).next());
    match address.filter(|it| it.parse::<std::net::SocketAddr>().is_ok()) {
        Some(address) => format!("if that server is a throwaway one, add `disposable.servers = [\"{address}\"]` to `[package.metadata.selftest]`; else run `cargo selftest init`, mark the function that calls it `#[selftest::external]`, and record again"),
        None if why.contains("on a fresh state") => "record the requests that set it up in the same run; a token that the client signs itself cannot be repeated; name the SQL that does with `scenarios.migrations` in `[package.metadata.selftest]`".to_owned(),
        None if why.contains("from run to run") => "test that part by hand, in a file of your own in `selftest/`".to_owned(),
        None => "a scenario's program has only its own directory; set what it lacks with `scenarios.env = { NAME = \"value\" }` in `[package.metadata.selftest]`".to_owned(),
    }
}

impl Summary {
    /// Shows each endpoint with what the written suite tests of it, and keeps that for the next run.
    pub fn report(&mut self, project: &Project, audit: &Audit, position: usize) -> Result<()> {
        let Some(binary) = project.crates[position]
            .binary()
            .filter(|_| !self.endpoints.is_empty())
        else {
            return Ok(());
        };
        let (reporter, scenarios) = (
            project.cargo.reporter,
            Vec::from_iter(scenarios_of(audit, binary)),
        );
        for endpoint in &mut self.endpoints {
            let name = endpoint.method.iter().chain(&endpoint.path).join(" ");
            let own = scenarios.iter().filter(|(test, it)| {
                test.case.service == name || it.is_command() && name.is_empty()
            });
            let statuses = own.filter_map(|(_, it)| it.turns[it.target].status()?.parse().ok());
            endpoint.statuses_tested = statuses.sorted().dedup().collect();
        }
        self.tests = scenarios.iter().map(|(test, _)| test.id.clone()).collect();
        self.show(reporter);
        if !scenarios.is_empty() {
            project.mount_scenarios(position, false)?;
        }
        self.stamp = archive::stamp(project.cargo);
        files::write_json(&summary_path(project, binary), self)
    }

    pub fn show(&self, reporter: &Reporter) {
        reporter.emit_all(self.endpoints.iter().cloned().map(Event::Endpoint));
        for (why, own) in self
            .failures
            .iter()
            .into_group_map_by(|it| &it.2)
            .into_iter()
            .sorted()
        {
            let named = own
                .iter()
                .take(3)
                .map(|(service, status, _)| format!("`{service}` with {status}"))
                .join(", ");
            let more = if own.len() > 3 {
                format!(" and {} more", own.len() - 3)
            } else {
                String::new()
            };
            reporter.warn(
                format!("no scenario repeats {named}{more}: the program {why}"),
                advice(why),
            );
        }
        if !self.endpoints.is_empty() {
            reporter.count("scenarios", self.tests.len());
        }
    }
}
