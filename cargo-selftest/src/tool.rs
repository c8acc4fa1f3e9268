//! Runs cargo or rustc to its end.

use std::path::Path;
use std::process::{Command, Output};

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
