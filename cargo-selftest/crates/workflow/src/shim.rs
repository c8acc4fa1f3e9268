//! This binary as `cargo`, for a recorded command.
//!
//! No environment variable can turn on a feature. So a recorded command finds us first on its
//! `PATH`, and we add the flag.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use selftest_base::exit::Result;
use selftest_host::build::wrapper::{hand_over, link_to_self};
use selftest_host::workspace::Workspace;

pub const HOOKS_FLAG: &str = "--features=selftest/hooks";

const CARGO_VAR: &str = "SELFTEST_CARGO";
const BUILDING: [&str; 7] = ["run", "r", "build", "b", "test", "t", "bench"];

/// Makes `command` and its children find the shim.
pub fn install(workspace: &Workspace, command: &mut Command) -> Result<()> {
    let directory = workspace.scratch().join("shim");
    link_to_self(&directory.join("cargo"))?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let real = std::env::var_os("CARGO").map(PathBuf::from).or_else(|| {
        std::env::split_paths(&path)
            .map(|directory| directory.join("cargo"))
            .find(|cargo| cargo.is_file())
    });
    let extended =
        std::env::join_paths([directory].into_iter().chain(std::env::split_paths(&path)))
            .unwrap_or_else(|_| path.clone());
    command
        .env("PATH", extended)
        .envs(real.map(|real| (CARGO_VAR, real)));
    Ok(())
}

/// Runs the real cargo, if this program was called as `cargo`.
pub fn serve(called_as: &Path) -> Option<ExitCode> {
    let real = std::env::var_os(CARGO_VAR)
        .filter(|_| called_as.file_stem().is_some_and(|name| name == "cargo"))?;
    let mut args: Vec<OsString> = std::env::args_os().skip(1).collect();
    // Only rustup knows `+toolchain`, and the cargo that started us is a toolchain's own.
    let toolchain = (args
        .first()
        .and_then(|first| first.to_str()?.strip_prefix('+')))
    .map(str::to_owned);
    args.drain(..usize::from(toolchain.is_some()));
    let cargo = || match &toolchain {
        Some(toolchain) => {
            let mut rustup = Command::new("rustup");
            rustup.args(["run", toolchain, "cargo"]).env_remove("CARGO");
            rustup
        }
        None => Command::new(&real),
    };
    let own = || args.iter().take_while(|arg| *arg != "--");
    let subcommand = own().position(|arg| BUILDING.iter().any(|name| arg == name));
    let first_word = own().position(|arg| !arg.to_string_lossy().starts_with('-'));
    let is_nextest = first_word.is_some_and(|first| args[first] == "nextest");
    if let Some(position) =
        subcommand.filter(|&position| Some(position) == first_word || is_nextest)
        && takes_hooks(cargo(), own())
    {
        args.insert(position + 1, HOOKS_FLAG.into());
    }
    let mut cargo = cargo();
    cargo.args(args);
    Some(hand_over(cargo))
}

/// Whether the packages that the arguments choose depend on the runtime. Cargo refuses the flag if not.
fn takes_hooks<'a>(mut tree: Command, mut args: impl Iterator<Item = &'a OsString>) -> bool {
    tree.args(["tree", "--depth=0", HOOKS_FLAG]);
    while let Some(arg) = args.next() {
        let text = arg.to_string_lossy();
        if ["-p", "--package", "--manifest-path", "--exclude"].contains(&&*text) {
            tree.arg(arg).args(args.next());
        } else if [
            "-p",
            "--package=",
            "--manifest-path=",
            "--workspace",
            "--offline",
        ]
        .iter()
        .any(|start| text.starts_with(start))
        {
            tree.arg(arg);
        }
    }
    tree.output().is_ok_and(|output| output.status.success())
}
