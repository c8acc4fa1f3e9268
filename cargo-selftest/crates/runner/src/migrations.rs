//! An application's own SQL, in the layouts of sqlx, diesel and refinery.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The files that migrate upwards, in the order of their numbers.
pub fn scripts(directory: &Path) -> Result<Vec<PathBuf>, String> {
    let unreadable = |error| {
        format!(
            "the migrations in `{}` cannot be read: {error}",
            directory.display()
        )
    };
    let mut scripts = Vec::new();
    for entry in fs::read_dir(directory).map_err(unreadable)?.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let version = name
            .trim_start_matches(['V', 'U'])
            .split('_')
            .next()
            .unwrap_or_default();
        let version: Option<u128> = version.replace('-', "").parse().ok();
        let script = match name.ends_with(".sql") {
            true => entry.path(),
            false => entry.path().join("up.sql"),
        };
        if script.is_file() && !name.ends_with("down.sql") {
            scripts.push((version.is_none(), version, script));
        }
    }
    scripts.sort();
    Ok(scripts.into_iter().map(|(.., script)| script).collect())
}

/// Runs a tool to its end. The error has what it said, or `advice` if it is not there.
pub fn run(command: &mut Command, advice: &str) -> Result<(), String> {
    let name = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default();
    let name = name.to_string_lossy().into_owned();
    match command.output() {
        Ok(output) if output.status.success() => Ok(()),
        Ok(output) => Err(format!(
            "`{name}` failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        )),
        Err(error) => Err(format!(
            "`{name}` could not be run: {error}\nhelp: {advice}"
        )),
    }
}

pub fn apply_to_sqlite(directory: &Path, database: &Path) -> Result<(), String> {
    scripts(directory)?.iter().try_for_each(|script| {
        let input = fs::File::open(script).map_or(Stdio::null(), Stdio::from);
        let mut sqlite = Command::new("sqlite3");
        run(
            sqlite.arg("-bail").arg(database).stdin(input),
            "install `sqlite3`, which applies the migrations",
        )
    })
}
