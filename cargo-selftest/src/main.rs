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
use selftest_base::exit::{Result, Status};
use selftest_events::{Output, Reporter};
use selftest_host::workspace::Workspace;

use cli::{Command, With};

fn main() -> ExitCode {
    let called_as = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    if let Some(status) = selftest_host::build::wrapper::serve(&called_as)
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
        Command::Record(args) => execute("record", &args, commands::record::run),
        Command::Generate(args) => execute("generate", &args, commands::generate::run),
        Command::Run(args) => execute("run", &args, commands::run::run),
        Command::Show(args) if args.own.contracts || args.own.store.is_some() => {
            execute("show", &args, commands::contracts::list::show)
        }
        Command::Show(args) => execute("show", &args, commands::show::run),
        Command::Explore(args) => execute("explore", &args, commands::explore::run),
        Command::Export(args) => execute("export", &args, commands::export::run),
        Command::Publish(args) => execute("publish", &args, commands::contracts::publish::run),
        Command::Check(args) => execute("check", &args, commands::contracts::check),
        Command::Contracts(args) => execute("contracts", &args, commands::contracts::list::run),
        Command::Review(args) => execute("review", &args, commands::review::run),
        Command::Compare(args) => execute("compare", &args, commands::compare::run),
        Command::History(args) => execute("history", &args, commands::history::run),
        Command::Import(args) => execute("import", &args, commands::import::run),
        Command::Report(args) => execute("report", &args, commands::report::run),
        Command::Serve(args) => execute("serve", &args, workbench::run),
        Command::Upload(args) => report("upload", &args.output, |reporter| {
            commands::upload::run(&args, reporter)
        }),
        Command::Completions { shell } => {
            commands::completions::run(shell);
            ExitCode::SUCCESS
        }
    }
}

fn execute<T: clap::Args>(
    name: &'static str,
    args: &With<T>,
    command: fn(&T, &Workspace, &Reporter) -> Result<Status>,
) -> ExitCode {
    report(name, &args.output, |reporter| {
        command(&args.own, &Workspace::load(&args.cargo)?, reporter)
    })
}

fn report(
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
