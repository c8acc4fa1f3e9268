//! Runs cargo or rustc to its end.

use std::path::Path;
use std::process::{Command, Output};

use cargo_metadata::{Metadata, MetadataCommand};

use crate::exit::{Error, Result};

/// A tool that is killed gives no reason, and its failure says nothing of the user's code.
pub fn output(command: &mut Command) -> Result<Output> {
    let ended = command.output();
    let program = Path::new(command.get_program());
    let output = ended.map_err(Error::file("run", program))?;
    match output.status.code() {
        Some(_) => Ok(output),
        None => Err(Error::new(
            format!("`{}` was killed by {}", program.display(), output.status),
            "look for a limit on memory or on the size of files, then run the command again",
        )),
    }
}

/// `refused` makes the error of what cargo said. `exec` would not tell that from a kill.
pub fn metadata(command: &MetadataCommand, refused: impl Fn(&str) -> Error) -> Result<Metadata> {
    let printed = stdout(&mut command.cargo_command(), &refused)?;
    // A wrapper of cargo may print lines of its own.
    let json = printed.lines().find(|line| line.starts_with('{'));
    MetadataCommand::parse(json.unwrap_or_default()).map_err(|error| refused(&error.to_string()))
}

/// What the tool prints, if it succeeds. If not, `refused` makes an error of its complaint.
pub fn stdout(command: &mut Command, refused: impl FnOnce(&str) -> Error) -> Result<String> {
    let output = output(command)?;
    if !output.status.success() {
        return Err(refused(String::from_utf8_lossy(&output.stderr).trim_end()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
