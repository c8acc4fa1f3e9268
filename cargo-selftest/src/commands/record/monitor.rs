//! Holds a fresh recording against the committed models.

use selftest_base::exit::Result;
use selftest_base::text::plural;
use selftest_events::{Event, Reporter};
use selftest_host::workspace::Workspace;
use selftest_source::index::Survey;
use selftest_workflow::archive::{self, Recording};
use selftest_workflow::project;

/// Returns how many models are broken.
pub fn report(
    workspace: &Workspace,
    reporter: &Reporter,
    survey: &Survey,
    recordings: &[Recording],
) -> Result<usize> {
    let (recordings, mut count): (Vec<&Recording>, _) = (recordings.iter().collect(), 0);
    for project in project::open_any(workspace, reporter)? {
        let committed = project.load_suite()?.models;
        for found in &project.crates {
            let mut models = found.models(survey, &committed);
            if !models.services.is_empty() {
                models.check(&archive::passes(project.cargo, &recordings))?;
            }
            for violation in models.violations() {
                count += 1;
                reporter.emit(Event::Violation(violation));
            }
        }
    }
    reporter.count("violations", count);
    if count > 0 {
        let ways = plural(count, "way");
        reporter.warn(
            format!("the recording breaks the committed models in {ways}"),
            "if that is as it should be, `cargo selftest generate` widens them",
        );
    }
    Ok(count)
}
