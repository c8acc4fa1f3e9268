//! This binary as `cargo`, for a recorded command.
//!
//! Only tests get the `hooks` feature by themselves, and no environment variable can turn on a
//! feature. So a recorded command finds us first on its `PATH`, and we add the flag.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::build::wrapper::{hand_over, link_to_self};
use crate::exit::Result;
use crate::workspace::Workspace;

pub const HOOKS_FLAG: &str = "--features=selftest/hooks";

const CARGO_VAR: &str = "SELFTEST_CARGO";
const ROOT_VAR: &str = "SELFTEST_WORKSPACE";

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
        .envs(real.map(|real| (CARGO_VAR, real)))
        .env(ROOT_VAR, workspace.root());
    Ok(())
}

/// Runs the real cargo, if this program was called as `cargo`.
pub fn serve(called_as: &Path) -> Option<ExitCode> {
    let real = std::env::var_os(CARGO_VAR)
        .filter(|_| called_as.file_stem().is_some_and(|name| name == "cargo"))?;
    let mut args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let root = PathBuf::from(std::env::var_os(ROOT_VAR)?);
    let manifest = args
        .iter()
        .position(|arg| arg == "--manifest-path")
        .and_then(|flag| args.get(flag + 1));
    let manifest = manifest.map(Path::new).or_else(|| {
        args.iter().find_map(|arg| {
            arg.to_str()?
                .strip_prefix("--manifest-path=")
                .map(Path::new)
        })
    });
    let is_ours = manifest
        .unwrap_or(Path::new("."))
        .canonicalize()
        .is_ok_and(|place| place.starts_with(root));
    // These build no dev-dependencies.
    let subcommand = args
        .iter()
        .position(|arg| !arg.to_string_lossy().starts_with(['-', '+']));
    if let Some(position) = subcommand.filter(|&position| {
        is_ours
            && ["run", "r", "build", "b"]
                .iter()
                .any(|name| args[position] == *name)
    }) {
        args.insert(position + 1, HOOKS_FLAG.into());
    }
    let mut cargo = Command::new(real);
    cargo.args(args);
    Some(hand_over(cargo))
}
