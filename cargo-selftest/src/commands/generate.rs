//! `cargo selftest generate`.

use std::time::Duration;

use selftest_base::exit::{Result, Status};
use selftest_events::Reporter;
use selftest_host::workspace::Workspace;
use selftest_workflow::generate::{self, Options};

use crate::cli::Generate;

pub fn run(args: &Generate, workspace: &Workspace, reporter: &Reporter) -> Result<Status> {
    let options = Options {
        criteria: &args.criteria,
        max_tests: args.max_tests,
        check: args.check,
        require: args.standing.require,
        recordings: &args.recordings,
        deny_findings: args.deny_findings,
        allow_failing: args.allow_failing,
        store: args.store.get(),
        explores: !args.no_explore,
        budget: args.budget.map(Duration::from_secs),
        seed: args.seed,
    };
    generate::run(&options, workspace, reporter)
}
