//! The flags of the commands with which people look after a suite.

use std::path::PathBuf;

use clap::Args;
use selftest_cases::case::Standing;

use super::{plain_text, version};

#[derive(Args, Clone, Copy, Default)]
pub struct StandingFlag {
    /// Exit with status 1 if an expected result stands lower than this
    #[arg(long, value_name = "STANDING")]
    pub require: Option<Standing>,
}

#[derive(Args, Default)]
pub struct Review {
    /// Take every changed result as the new expectation, unless it was specified, verified or rejected
    #[arg(long)]
    pub accept_all: bool,
    /// Accept every result that is pending or unknown
    #[arg(long)]
    pub accept_pending: bool,
    /// Accept today's results of one cause (`FILE:LINE`), or of a test, service, group, set or bench
    #[arg(long, value_name = "NAME")]
    pub accept: Vec<String>,
    /// Accept them as verified
    #[arg(long, value_name = "NAME")]
    pub verify: Vec<String>,
    /// Specify what a result must be. `TEST#N` is its Nth result
    #[arg(long, num_args = 2, value_names = ["TEST", "VALUE"], allow_negative_numbers = true)]
    pub correct: Vec<String>,
    /// Mark a result as wrong, so that its test fails until the code is fixed
    #[arg(long, value_name = "TEST")]
    pub reject: Vec<String>,
    /// Why it is wrong
    #[arg(long, value_name = "TEXT", requires = "reject", value_parser = plain_text)]
    pub reason: Option<String>,
    /// Follow a renamed function or type
    #[arg(long, num_args = 2, value_names = ["OLD", "NEW"])]
    pub rename: Vec<String>,
    /// Delete the cases of these tests or services; with no name, every stale case
    #[arg(long, num_args = 0.., value_name = "NAME")]
    pub drop: Option<Vec<String>>,
    /// List what waits, and ask nothing
    #[arg(long)]
    pub list: bool,
    /// Ask about each result, also where the answers do not come from a terminal
    #[arg(long, short, conflicts_with_all = ["list", "accept_all", "accept_pending", "accept", "verify", "correct", "reject", "rename", "drop"])]
    pub interactive: bool,
    #[command(flatten)]
    pub standing: StandingFlag,
}

#[derive(Args)]
pub struct Compare {
    /// Only these interfaces, test sets, groups, operations or services
    #[arg(value_name = "NAME")]
    pub select: Vec<String>,
    /// Run the tests of each type that implements this trait on all the others
    #[arg(long = "trait", value_name = "TRAIT", conflicts_with = "with")]
    pub of_trait: Option<String>,
    /// Search for inputs on which this version differs: a directory, a git revision or a release
    #[arg(long, value_name = "DIR_REVISION_OR_VERSION", value_parser = plain_text)]
    pub with: Vec<String>,
    /// Add the differences to the suite, as tests of what today's code does
    #[arg(long, requires = "with")]
    pub add_tests: bool,
    /// Go on searching for about this long, whatever has been found
    #[arg(long, value_name = "SECONDS", requires = "with", value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
    pub budget: Option<u64>,
    /// Seed for the search
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// The version to store the results under, such as a commit [default: the package's]
    #[arg(long = "as", value_name = "VERSION", value_parser = version)]
    pub label: Option<String>,
}

#[derive(Args)]
pub struct History {
    /// The older version. `1.2` is the latest `1.2.x`
    pub old: Option<String>,
    /// The newer one [default: the latest]
    pub new: Option<String>,
    /// Of this implementation [default: the one that the committed tests call]
    #[arg(long, value_name = "NAME")]
    pub implementation: Option<String>,
}

#[derive(Args)]
pub struct Import {
    /// An XML test descriptor
    pub file: PathBuf,
    /// Take the file's operations also where the suite's have changed since
    #[arg(long)]
    pub overwrite: bool,
}

#[derive(Args)]
pub struct Report {
    /// Where to write [default: report.html in target/selftest]
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub struct Serve {
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "PORT")]
    pub port: Option<u16>,
}
