//! `cargo selftest`.

mod annotate;
mod cli;
mod commands;
mod exit;
mod files;
mod index;
mod report;
mod ty;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    let cli::Cargo::Selftest(cli) = cli::Cargo::parse();
    let cli::Command::Init(args) = cli.command else {
        return ExitCode::from(exit::Status::Usage as u8);
    };
    let reporter = report::Reporter::new(args.output.clone());
    let result = workspace::Workspace::load(&args.cargo)
        .and_then(|workspace| commands::init::run(&args.own, &workspace, &reporter));
    let status = result.unwrap_or_else(|error| {
        reporter.emit(report::Event::Error {
            message: error.cause,
            help: error.help,
        });
        error.status
    });
    reporter.finish("init", status as u8);
    ExitCode::from(status as u8)
}
