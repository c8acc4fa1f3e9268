//! `cargo selftest export`.

mod daikon;

use selftest_base::exit::{Error, Result, Status};
use selftest_base::files;
use selftest_base::text::plural;
use selftest_cases::operation::xml::{self, Document, SCHEMA, SCHEMA_FILE};
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::project;

use crate::cli::{Export, ExportFormat};

pub fn run(args: &Export, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    if args.output.is_dir() || args.output.as_os_str().to_string_lossy().ends_with('/') {
        let example = args.output.join(match args.format {
            ExportFormat::Xml => "suite.xml",
            ExportFormat::Xsd => SCHEMA_FILE,
            ExportFormat::Daikon => "calls",
            ExportFormat::Policy => "selftest.policy",
        });
        let cause = format!("`{}` is a directory", args.output.display());
        return Err(Error::new(
            cause,
            format!("name the file too, as in `--output {}`", example.display()),
        )
        .with_status(Status::Usage));
    }
    match args.format {
        ExportFormat::Daikon => return daikon::run(args, workspace, reporter),
        ExportFormat::Xml => suite(args, workspace, reporter)?,
        ExportFormat::Policy => {
            let policy = selftest_host::load::survey(workspace)?.policy().encode();
            files::write_with(&args.output, |file| {
                file.write_all(&policy)
                    .map_err(Error::file("write", &args.output))
            })?;
            reporter.status(
                "Exported",
                format!("the recorder's policy to `{}`", args.output.display()),
            );
        }
        ExportFormat::Xsd => {
            files::write(&args.output, SCHEMA)?;
            reporter.status(
                "Exported",
                format!("the schema to `{}`", args.output.display()),
            );
        }
    }
    Ok(Status::Success)
}

fn suite(args: &Export, workspace: &Workspace, reporter: &Reporter) -> Result<()> {
    let _lock = project::lock(workspace, reporter)?;
    let project = project::only_package(workspace, reporter)?;
    let (mut spec, tests) = (project.load_spec()?, project.load_suite()?.tests);
    let editor = project.editor(&spec);
    let operations: Vec<_> = tests.iter().map(|test| editor.view(test)).collect();
    spec.name.get_or_insert(project.name().to_owned());
    reporter.count("operations", operations.len());
    let (count, schema) = (
        plural(operations.len(), "operation"),
        args.output.with_file_name(SCHEMA_FILE),
    );
    files::write(
        &args.output,
        &xml::write(&Document {
            spec,
            operations,
            runs: project.load_results()?.runs,
        }),
    )?;
    files::write(&schema, SCHEMA)?;
    reporter.status(
        "Exported",
        format!(
            "{count} to `{}`, and its schema to `{}`",
            args.output.display(),
            schema.display()
        ),
    );
    Ok(())
}
