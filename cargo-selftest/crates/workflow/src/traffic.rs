//! What the workspace's binaries were asked, as it is collected and kept beside a recording.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::Package;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_host::build::guest;
use selftest_host::traffic::Collector;
use selftest_host::workspace::{Workspace, package_dir};
use selftest_scenarios::trace::{Surroundings, Trace};
use selftest_synthesis::reduce::Known;
use serde::{Deserialize, Serialize};

const FILE: &str = "traffic.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    #[serde(default)]
    version: u32,
    traces: Vec<Trace>,
}

pub struct Tap<'t> {
    workspace: &'t Workspace<'t>,
    /// `None` if there is no binary to record.
    collector: Option<Collector>,
}

fn binaries(package: &Package) -> impl Iterator<Item = &String> {
    let targets = package.targets.iter().filter(|target| target.is_bin());
    targets.map(|target| &target.name)
}

impl<'t> Tap<'t> {
    pub fn start<'p>(
        workspace: &'t Workspace<'t>,
        packages: impl Iterator<Item = &'p Package>,
    ) -> Result<Tap<'t>> {
        let programs = BTreeSet::from_iter(packages.flat_map(binaries).cloned());
        let library = (!programs.is_empty()).then(|| guest::traffic(&workspace.shared_scratch()));
        let target = workspace.metadata.target_directory.clone().into();
        let collector = library
            .transpose()?
            .flatten()
            .map(|library| Collector::start(&library, programs, target));
        Ok(Tap {
            workspace,
            collector: collector.transpose()?,
        })
    }

    pub fn arm(&self, command: &mut Command) {
        self.collector.iter().for_each(|it| it.arm(command));
    }

    /// Writes the traces into the recording's directory. What was private is gone from them by then.
    pub fn finish(self, directory: &Path, literals: &BTreeSet<String>) -> Result<()> {
        let (workspace, mut captures) = (
            self.workspace,
            self.collector.map_or(Vec::new(), Collector::finish),
        );
        if captures.is_empty() {
            return Ok(());
        }
        let known = &Known::load(workspace.root(), literals);
        let traces = captures.iter_mut().filter_map(|capture| {
            capture.relocate(
                workspace.metadata.workspace_root.as_str(),
                &workspace.root().to_string_lossy(),
            );
            let mut packages = workspace.original().packages();
            let package =
                package_dir(packages.find(|it| binaries(it).any(|name| *name == capture.program))?);
            Some(Trace::of(
                capture,
                Surroundings {
                    package,
                    known,
                    literals,
                },
            ))
        });
        // Tests run side by side, and their order is not to decide the suite.
        let mut traces = Vec::from_iter(traces);
        traces.sort_by_cached_key(|trace| format!("{trace:?}"));
        traces.dedup();
        files::write_json(
            &directory.join(FILE),
            &Stored {
                version: VERSION,
                traces,
            },
        )
    }
}

/// The traces of all the recordings under `directory`.
pub fn load(workspace: &Workspace, directory: &Path) -> Result<Vec<Trace>> {
    let entries = walkdir::WalkDir::new(directory).into_iter().flatten();
    let paths = entries.map(walkdir::DirEntry::into_path);
    let mut traces: Vec<Trace> = Vec::new();
    for path in Vec::<PathBuf>::from_iter(paths.filter(|path| path.ends_with(FILE))) {
        let stored: Stored = crate::project::load_versioned(
            workspace,
            &path,
            VERSION,
            "delete it, and record again",
        )?;
        traces.extend(stored.traces);
    }
    traces.sort_by_cached_key(|trace| format!("{trace:?}"));
    Ok(traces)
}

/// Says what was recorded of each program, and what could not be read.
pub fn report(traces: &[Trace], reporter: &Reporter) {
    for program in BTreeSet::from_iter(traces.iter().map(|trace| &trace.program)) {
        let own = || traces.iter().filter(|trace| trace.program == *program);
        let requests: usize = own().map(|trace| trace.exchanges.len()).sum();
        let runs = own().filter(|trace| trace.status.is_some()).count();
        reporter.count("requests_recorded", requests);
        reporter.count("runs_recorded", runs);
        for (count, noun, link) in [(requests, "request", "to"), (runs, "run", "of")] {
            if count > 0 {
                reporter.status(
                    "Recorded",
                    format!("{} {link} {program}", plural(count, noun)),
                );
            }
        }
        for kind in BTreeSet::from_iter(own().flat_map(|trace| &trace.unreadable)) {
            let help = match &**kind {
                "TLS" => "record it with TLS turned off",
                "HTTP/2" => "have the client use HTTP/1.1, as `curl --http1.1` does",
                _ => "test that part by hand",
            };
            reporter.warn(
                format!("some traffic of `{program}` cannot be replayed, and is left out: {kind}"),
                help,
            );
        }
    }
}
