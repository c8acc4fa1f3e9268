//! `cargo selftest`. `docs/architecture.md` maps the modules.
#![cfg_attr(fuzzing, no_main, allow(dead_code))]

mod cli;
mod commands;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod page;
mod workbench;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use selftest_base::exit::{Error, Result, Status};
use selftest_events::{MessageFormat, Output, Reporter};
use selftest_host::workspace::{CargoFlags, Workspace};
use selftest_workflow::mirror::Opener;

use cli::{Command, With};

/// The search spends a third of its time in the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Where this command was built from. The build script says how that is written.
const BUILT_FROM: &str = env!("SELFTEST_ORIGIN");

type Run<T> = fn(&T, &Workspace, &Reporter) -> Result<Status>;

fn main() -> ExitCode {
    let called_as = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if let Some(status) = selftest_host::build::wrapper::serve(&called_as)
        .or_else(|| selftest_host::build::rustdoc::serve(&called_as))
        .or_else(|| selftest_workflow::shim::serve(&called_as))
    {
        return status;
    }
    let cli::Cargo::Selftest(cli) = cli::Cargo::parse();
    // SAFETY: no thread has been started yet.
    #[cfg(target_os = "linux")]
    let _reaper = unsafe { selftest_host::reaper::Reaper::start() };
    match cli.command {
        Command::Init(args) => execute("init", &args, commands::init::run),
        Command::Record(args) if args.own.command.is_empty() => {
            mirrored("record", &args, commands::record::run)
        }
        Command::Record(args) => execute("record", &args, commands::record::run),
        Command::Generate(args) => on_every_suite("generate", &args, commands::generate::run),
        Command::Run(args) => on_every_suite("run", &args, commands::run::run),
        Command::Show(args) if args.own.contracts || args.own.store.is_some() => {
            execute("show", &args, commands::contracts::list::show)
        }
        Command::Show(args) => mirrored("show", &args, commands::show::run),
        Command::Explore(args) => mirrored("explore", &args, commands::explore::run),
        Command::Export(args) => mirrored("export", &args, commands::export::run),
        Command::Publish(args) => execute("publish", &args, commands::contracts::publish::run),
        Command::Check(args) => execute("check", &args, commands::contracts::check),
        Command::Contracts(args) => execute("contracts", &args, commands::contracts::list::run),
        Command::Review(args) => mirrored("review", &args, commands::review::run),
        Command::Compare(args) if args.own.with.is_empty() => {
            execute("compare", &args, commands::compare::run)
        }
        Command::Compare(args) => report_as("compare", &args.output, |reporter| {
            commands::compare::versions::run(&args.own, opener(&args.cargo, reporter))
        }),
        Command::History(args) => mirrored("history", &args, commands::history::run),
        Command::Import(args) => mirrored("import", &args, commands::import::run),
        Command::Report(args) => mirrored("report", &args, commands::report::run),
        Command::Serve(args) => mirrored("serve", &args, workbench::run),
        Command::Upload(args) => report("upload", &args.output, |reporter| {
            commands::upload::run(&args, reporter)
        }),
        Command::Completions { shell } => {
            commands::completions::run(shell);
            ExitCode::SUCCESS
        }
    }
}

/// Runs a command on the user's own workspace.
fn execute<T: clap::Args>(name: &'static str, args: &With<T>, command: Run<T>) -> ExitCode {
    report(name, &args.output, |reporter| {
        command(&args.own, &Workspace::load(&args.cargo)?, reporter)
    })
}

fn opener<'a>(flags: &'a CargoFlags, reporter: &'a Reporter) -> Opener<'a> {
    Opener {
        flags,
        reporter,
        built_from: BUILT_FROM,
    }
}

/// Runs a command that also works on the mirror of packages without the dependency.
fn mirrored<T: clap::Args>(name: &'static str, args: &With<T>, command: Run<T>) -> ExitCode {
    report(name, &args.output, |reporter| {
        command(&args.own, &opener(&args.cargo, reporter).open()?, reporter)
    })
}

/// Like [`mirrored`], and a second time where some suites have the dependency and some do not.
fn on_every_suite<T: clap::Args>(name: &'static str, args: &With<T>, command: Run<T>) -> ExitCode {
    report(name, &args.output, |reporter| {
        let opener = opener(&args.cargo, reporter);
        let workspace = opener.open()?;
        let first = command(&args.own, &workspace, reporter)?;
        let second = match opener.open_rest(&workspace)? {
            Some(rest) => command(&args.own, &rest, reporter)?,
            None => Status::Success,
        };
        Ok(first.or_worse(second))
    })
}

/// For a command that has no Markdown.
fn report(
    name: &'static str,
    output: &Output,
    command: impl FnOnce(&Reporter) -> Result<Status>,
) -> ExitCode {
    report_as(name, output, |reporter| match output.message_format {
        MessageFormat::Markdown => Err(Error::usage(
            "only `compare --with` writes Markdown",
            "leave `--message-format` out, or pass `json`",
        )),
        _ => command(reporter),
    })
}

fn report_as(
    name: &'static str,
    output: &Output,
    command: impl FnOnce(&Reporter) -> Result<Status>,
) -> ExitCode {
    let reporter = Reporter::new(output.clone());
    let status = command(&reporter).unwrap_or_else(|error| {
        reporter.error(error.cause, error.help);
        error.status
    });
    reporter.finish(name, status as u8);
    ExitCode::from(status as u8)
}
