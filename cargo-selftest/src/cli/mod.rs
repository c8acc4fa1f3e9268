//! The command line.

mod upkeep;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use selftest_base::criteria::Criterion;
use selftest_base::text::is_unprintable;
use selftest_events::Output;
use selftest_host::workspace::CargoFlags;

pub use self::upkeep::{Compare, History, Import, Report, Review, Serve, StandingFlag};

#[derive(Parser)]
#[command(name = "cargo", bin_name = "cargo", styles = clap_cargo::style::CLAP_STYLING)]
pub enum Cargo {
    Selftest(Cli),
}

/// Turn what a component really does into a small test suite that travels with it
#[derive(Args)]
#[command(version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add the dependency and annotate the package's API
    Init(With<Init>),
    /// Record the package's tests and doctests, or any command
    Record(With<Record>),
    /// Record if needed, select, prove and write the suite
    Generate(With<Generate>),
    /// Run the suite
    Run(With<Run>),
    /// Show the models of the services, and what each criterion covers and lacks
    Show(With<Show>),
    /// Find the paths of a service, and an input for each
    Explore(With<Explore>),
    /// Store what this consumer expects of its providers
    Publish(With<Publish>),
    /// Tell whether this provider or consumer can be deployed beside the other side
    Check(With<Check>),
    /// List the stored contracts with their results, or retire some
    Contracts(With<Contracts>),
    /// Accept, correct or reject expected results; rename or drop stale cases
    Review(With<Review>),
    /// Run the suite on other implementations or versions, and list where they differ
    Compare(With<Compare>),
    /// List the stored results, or what changed between two versions
    History(With<History>),
    /// Write the suite as XML, the recorded calls for Daikon, or the recorder's policy
    Export(With<Export>),
    /// Take the operations of an XML descriptor into the suite
    Import(With<Import>),
    /// Write one HTML file that shows the suite, the models and the results
    Report(With<Report>),
    /// Open the same as a workbench on this machine, to review, edit and run
    Serve(With<Serve>),
    /// Move the finished recordings of production to a bucket; it needs no workspace
    Upload(Upload),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
}

/// A command's own flags, then those that all share.
#[derive(Args)]
pub struct With<T: Args> {
    #[command(flatten)]
    pub own: T,
    #[command(flatten)]
    pub cargo: CargoFlags,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("reference").requires("git"))]
pub struct Init {
    /// Take the `selftest` dependency from this directory
    #[arg(long, value_name = "PATH", conflicts_with = "git")]
    pub path: Option<PathBuf>,
    /// Take the `selftest` dependency from this git repository
    #[arg(long, value_name = "URL")]
    pub git: Option<String>,
    /// The branch of `--git`
    #[arg(long, value_name = "BRANCH", group = "reference")]
    pub branch: Option<String>,
    /// The tag of `--git`
    #[arg(long, value_name = "TAG", group = "reference")]
    pub tag: Option<String>,
    /// The commit of `--git`
    #[arg(long, value_name = "REV", group = "reference")]
    pub rev: Option<String>,
    /// Copy the dependency into `selftest-vendor`, where teammates and image builds can reach it
    #[arg(long)]
    pub vendor: bool,
    /// Take out the annotations, the dependency and the suite
    #[arg(long, conflicts_with_all = ["path", "git", "vendor"])]
    pub undo: bool,
    /// With `--undo`, leave the suite as plain `#[test]`s
    #[arg(long, requires = "undo")]
    pub keep_tests: bool,
    /// Edit the source even if it has uncommitted changes
    #[arg(long)]
    pub allow_dirty: bool,
    /// Edit the source even if it has staged changes
    #[arg(long)]
    pub allow_staged: bool,
    /// Edit the source even if it is not under version control
    #[arg(long)]
    pub allow_no_vcs: bool,
    /// Tells a lock file that was there from one that cargo made when we read the workspace.
    #[arg(skip = std::time::SystemTime::now())]
    pub started: std::time::SystemTime,
}

impl Init {
    /// Whether the flags say where the dependency comes from.
    pub fn names_origin(&self) -> bool {
        self.path.is_some() || self.git.is_some() || self.vendor
    }
}

#[derive(Args)]
pub struct Record {
    /// Store only the calls that are new under these run-time criteria
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = run_time_criterion())]
    pub criteria: Vec<Criterion>,
    /// Exit with status 1 if a call breaks a committed model
    #[arg(long)]
    pub deny_violations: bool,
    /// The command to record, instead of the package's tests
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<std::ffi::OsString>,
}

#[derive(Args)]
pub struct Upload {
    /// The directory that the service records into
    #[arg(env = selftest::recording::DIR_VAR)]
    pub directory: PathBuf,
    /// s3://BUCKET/PREFIX, or a directory
    #[arg(long, value_name = "DIR_OR_URL", value_parser = plain_text)]
    pub to: String,
    /// Go on, and move each recording as it is finished
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub output: Output,
}

fn run_time_criterion() -> impl clap::builder::TypedValueParser<Value = Criterion> {
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    let run_time = Criterion::value_variants()
        .iter()
        .filter(|found| found.is_run_time());
    PossibleValuesParser::new(run_time.filter_map(Criterion::to_possible_value))
        .try_map(|name| Criterion::from_str(&name, false))
}

#[derive(Args)]
pub struct Show {
    /// Only this service or component, with what each criterion lacks
    pub service: Option<String>,
    /// `dot` and `svg` draw the interaction automata
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    pub format: Picture,
    /// Write to this file, and not to standard output
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Show the stored contracts, or those of the provider or consumer named
    #[arg(long, conflicts_with = "format")]
    pub contracts: bool,
    /// Show the contracts in this store
    #[arg(long, value_name = "DIR_OR_URL", conflicts_with = "format", value_parser = plain_text)]
    pub store: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Picture {
    Text,
    Dot,
    Svg,
}

#[derive(Args)]
pub struct Explore {
    /// Without one, say how much of the crate the interpreter understands
    #[arg(group = "chosen")]
    pub service: Option<String>,
    /// Explore every service, each with a smaller budget
    #[arg(long, group = "chosen")]
    pub each: bool,
    /// Follow these decisions, such as TTTF for three rounds of a loop
    #[arg(long, value_name = "DECISIONS", requires = "service", value_parser = decisions)]
    pub path: Option<String>,
    /// Step through one input, with its values and how often each line runs
    #[arg(long, requires = "service")]
    pub trace: bool,
    /// Explore for this long, and not for a fixed number of steps
    #[arg(long, value_name = "SECONDS", requires = "chosen", value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
    pub budget: Option<u64>,
    /// Seed for the solver
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

fn decisions(text: &str) -> Result<String, &'static str> {
    let is_valid = text.chars().all(|decision| "TFtf".contains(decision));
    is_valid
        .then(|| text.to_uppercase())
        .ok_or("write T or F for each decision, as in TTTF")
}

#[derive(Args, Default)]
pub struct StoreFlag {
    /// A directory, or s3://BUCKET/PREFIX [default: selftest-store]
    #[arg(long, value_name = "DIR_OR_URL", env = "SELFTEST_STORE", hide_env_values = true, value_parser = plain_text)]
    pub store: Option<String>,
}

impl StoreFlag {
    pub fn get(&self) -> Option<&str> {
        self.store.as_deref()
    }
}

#[derive(Args, Default)]
pub struct VersionFlag {
    /// The version to go by in the store, such as a commit [default: the package's]
    #[arg(long = "as", value_name = "VERSION", value_parser = version)]
    pub label: Option<String>,
}

fn plain_text(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.trim().is_empty() && !text.contains(is_unprintable);
    is_plain
        .then(|| text.to_owned())
        .ok_or("write one line of text")
}

fn version(text: &str) -> Result<String, &'static str> {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
    is_plain
        .then(|| text.to_owned())
        .ok_or("use letters, digits, `.`, `-`, `_` and `+`, as in 1.2.0 or a commit's hash")
}

fn pinned(text: &str) -> Result<(String, String), &'static str> {
    let (provider, label) = text
        .rsplit_once('@')
        .ok_or("write PROVIDER@VERSION, as in library@1.2.0")?;
    Ok((provider.to_owned(), version(label)?))
}

#[derive(Args)]
pub struct Publish {
    #[command(flatten)]
    pub store: StoreFlag,
    #[command(flatten)]
    pub version: VersionFlag,
    /// Do not add tests with stubs to this package; nothing is built then
    #[arg(long)]
    pub no_tests: bool,
}

#[derive(Args, Default)]
pub struct Check {
    #[command(flatten)]
    pub store: StoreFlag,
    #[command(flatten)]
    pub version: VersionFlag,
    /// Let the finding with this id stand
    #[arg(long, value_name = "ID", requires = "reason")]
    pub accept: Vec<String>,
    /// Why it may stand
    #[arg(long, value_name = "TEXT", requires = "accept", value_parser = plain_text)]
    pub reason: Option<String>,
    /// For a consumer: go by this version of a provider, and not by its newest
    #[arg(long, value_name = "PROVIDER@VERSION", value_parser = pinned)]
    pub against: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Contracts {
    /// Only those of this provider or consumer
    pub name: Option<String>,
    #[command(flatten)]
    pub store: StoreFlag,
    /// Take a consumer's contracts out of every check, in one version or all
    #[arg(long, value_name = "CONSUMER[@VERSION]")]
    pub retire: Option<String>,
}

#[derive(Args)]
pub struct Export {
    #[arg(long, value_name = "FORMAT")]
    pub format: ExportFormat,
    /// Where to write
    #[arg(long, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    /// The suite and its results, with the schema beside them
    Xml,
    /// The schema alone
    Xsd,
    /// FILE.decls and FILE.dtrace
    Daikon,
    /// What a recorder in production must know of the source
    Policy,
}

#[derive(Args)]
pub struct Generate {
    /// What the suite is to cover
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub criteria: Vec<Criterion>,
    /// Keep the N most valuable tests of each package, and drop any others
    #[arg(long, value_name = "N")]
    pub max_tests: Option<NonZeroUsize>,
    /// Record and write nothing; fail if the committed files are stale
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    pub standing: StandingFlag,
    /// Learn from the recordings in this directory, or at s3://BUCKET/PREFIX, too
    #[arg(long, value_name = "DIR_OR_URL", conflicts_with = "check", value_parser = plain_text)]
    pub recordings: Vec<String>,
    /// Fail if exploring finds a panic that is not known yet
    #[arg(long)]
    pub deny_findings: bool,
    /// Use what failing tests recorded, too
    #[arg(long)]
    pub allow_failing: bool,
    #[command(flatten)]
    pub store: StoreFlag,
    /// Do not search beyond the recordings
    #[arg(long, env = "SELFTEST_NO_EXPLORE", value_parser = clap::builder::FalseyValueParser::new())]
    pub no_explore: bool,
    /// Explore each package for this long, and not for a fixed number of steps
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
    pub budget: Option<u64>,
    /// Seed for exploring, for the order in which tests are proved, and for `--criteria random`
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Args)]
pub struct Run {
    /// Run only the cases whose name contains this, or that `--select` would take
    pub filter: Option<String>,
    /// Run only this interface, test set, group, operation or service
    #[arg(long, value_name = "NAME")]
    pub select: Vec<String>,
    #[command(flatten)]
    pub standing: StandingFlag,
    /// The version to store the results under, such as a commit [default: the package's]
    #[arg(long = "as", value_name = "VERSION", value_parser = version)]
    pub label: Option<String>,
    /// Run only the cases in this category
    #[arg(long, value_name = "NAME")]
    pub category: Option<String>,
    /// Give up on a case after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=u32::MAX.into()))]
    pub timeout: u64,
    /// Send read-only calls to the real providers, and check their answers
    #[arg(long)]
    pub live: bool,
    /// Nobody else uses the live system: hold nothing back for their sake
    #[arg(long)]
    pub exclusive: bool,
    /// End a case at its first mismatch
    #[arg(long)]
    pub stop_at_first: bool,
    /// Start no case after the first that fails
    #[arg(long)]
    pub fail_fast: bool,
    /// Run at most this many cases, the likeliest to fail first
    #[arg(long, value_name = "N")]
    pub max_tests: Option<NonZeroUsize>,
    /// Start no case after this long, not counting the build
    #[arg(long, value_name = "SECONDS", value_parser = selftest::schedule::seconds)]
    pub budget: Option<Duration>,
    /// Run this many cases at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    pub jobs: NonZeroUsize,
    /// Suspect what changed since this git revision, and not since the last green run
    #[arg(long, value_name = "REVISION")]
    pub since: Option<String>,
    /// Expect this package, component or service to be faulty with this chance
    #[arg(long, value_name = "NAME=CHANCE", value_parser = selftest::schedule::prior)]
    pub prior: Vec<(String, f64)>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

/// The flags of a command that one of ours runs, as if they had been typed.
pub fn parsed<T: Args>(
    words: impl IntoIterator<Item = std::ffi::OsString>,
) -> Result<T, clap::Error> {
    let command = T::augment_args(clap::Command::new("selftest").no_binary_name(true));
    T::from_arg_matches(&command.try_get_matches_from(words)?)
}
