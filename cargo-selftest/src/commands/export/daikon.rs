//! The recorded calls, for Daikon.

use std::collections::BTreeMap;
use std::path::PathBuf;

use selftest_base::exit::{Error, Result, Status};
use selftest_base::files;
use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_models::daikon::{self, Points};
use selftest_models::disguise::Disguiser;
use selftest_workflow::recorder::Recorder;
use selftest_workflow::{archive, project};

use crate::cli::Export;

pub fn run(args: &Export, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let _lock = project::lock(workspace, reporter)?;
    let projects = project::open_all(workspace, reporter)?;
    let survey = selftest_host::load::survey(workspace)?;
    let recordings = Recorder::new(workspace, &survey, String::new())?.available(&projects)?;
    let recordings: Vec<_> = recordings.iter().collect();
    let passes = archive::passes(projects[0].cargo, &recordings);

    let (mut crates, mut declarations) = (Vec::new(), daikon::HEADER.to_owned());
    for found in projects.iter().flat_map(|project| &project.crates) {
        let (mut models, mut points) = (found.models(&survey, &[]), BTreeMap::new());
        models.each_row(&passes, &mut |service, _, row| {
            let new = || Points::new(&found.subject.index.crate_name, service);
            points
                .entry(service.function.id.clone())
                .or_insert_with(new)
                .survey(service, row);
        })?;
        for points in points.values() {
            points.declare(&mut declarations);
        }
        crates.push((models, points));
    }
    if crates.iter().all(|(_, points)| points.is_empty()) {
        return Err(selftest_workflow::recorder::nothing_recorded(true));
    }

    let [decls, dtrace] = ["decls", "dtrace"].map(|extension| args.file(extension));
    let (disguiser, mut calls) = (Disguiser::new(&survey.policy.literals), 0);
    files::write_with(&dtrace, |file| {
        let mut written = file.write_all(daikon::HEADER.as_bytes());
        for (models, points) in &mut crates {
            models.each_row(&passes, &mut |service, call, row| {
                let mut samples = String::new();
                calls += 1;
                let points = &points[&service.function.id];
                points.trace(service, call, row, (calls, &disguiser), &mut samples);
                if written.is_ok() {
                    written = file.write_all(samples.as_bytes());
                }
            })?;
        }
        written.map_err(Error::file("write", &dtrace))
    })?;
    files::write(&decls, &declarations)?;
    reporter.count("behaviours", calls);
    let (calls, decls, dtrace) = (plural(calls, "call"), decls.display(), dtrace.display());
    reporter.status("Exported", format!("{calls} to `{decls}` and `{dtrace}`"));
    Ok(Status::Success)
}

impl Export {
    /// `--output` may name either of the two files, or what they share.
    fn file(&self, extension: &str) -> PathBuf {
        let is_one_of_them = files::has_extension(&self.output, "decls")
            || files::has_extension(&self.output, "dtrace");
        let mut path = if is_one_of_them {
            self.output.with_extension("")
        } else {
            self.output.clone()
        };
        path.as_mut_os_string().push(format!(".{extension}"));
        path
    }
}
