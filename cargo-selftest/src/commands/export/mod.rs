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
        return Err(Error::is_a_directory(&args.output, &example));
    }
    let output = args.output.display();
    let exported = match args.format {
        ExportFormat::Daikon => return daikon::run(args, workspace, reporter),
        ExportFormat::Xml => suite(args, workspace, reporter)?,
        ExportFormat::Policy => {
            let policy = selftest_host::load::survey(workspace)?.policy.encode();
            files::write_bytes(&args.output, &policy)?;
            format!("the recorder's policy to `{output}`")
        }
        ExportFormat::Xsd => {
            files::write(&args.output, SCHEMA)?;
            format!("the schema to `{output}`")
        }
    };
    reporter.status("Exported", exported);
    Ok(Status::Success)
}

/// Writes the suite and its schema, and returns the text of the status line.
fn suite(args: &Export, workspace: &Workspace, reporter: &Reporter) -> Result<String> {
    let _lock = project::lock(workspace, reporter)?;
    let project = project::only_package(workspace, reporter)?;
    let (mut spec, tests) = (project.load_spec()?, project.load_suite()?.tests);
    let editor = project.editor(&spec);
    let operations: Vec<_> = tests.iter().map(|test| editor.view(test)).collect();
    spec.name.get_or_insert(project.name().to_owned());
    reporter.count("operations", operations.len());
    let count = plural(operations.len(), "operation");
    let schema = args.output.with_file_name(SCHEMA_FILE);
    let document = Document {
        spec,
        operations,
        runs: project.load_results()?.runs,
    };
    files::write(&args.output, &xml::write(&document))?;
    files::write(&schema, SCHEMA)?;
    let (output, schema) = (args.output.display(), schema.display());
    Ok(format!(
        "{count} to `{output}`, and its schema to `{schema}`"
    ))
}
