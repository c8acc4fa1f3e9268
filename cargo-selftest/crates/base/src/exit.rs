//! Exit statuses, and the error that every command ends with when it cannot do its job.

use std::fmt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// All is well.
    Success = 0,
    /// A test failed, or a committed case changed or went stale.
    Failed = 1,
    /// The command line is wrong. clap uses the same number.
    Usage = 2,
    /// The job could not be done.
    Unable = 3,
    /// Nothing failed, but something is undecided.
    Undecided = 4,
}

impl Status {
    /// The status of two jobs together. `Undecided` says that nothing failed, so it gives way to a failure.
    pub fn or_worse(self, other: Status) -> Status {
        match (self, other) {
            (_, Status::Success) => self,
            (Status::Success | Status::Undecided, _) => other,
            _ => self,
        }
    }
}

/// A cause and a next step.
#[derive(Debug)]
pub struct Error {
    pub status: Status,
    pub cause: String,
    pub help: String,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn new(cause: impl Into<String>, help: impl Into<String>) -> Error {
        Error {
            status: Status::Unable,
            cause: cause.into(),
            help: help.into(),
        }
    }

    /// An error in what the user asked for, as opposed to a job that could not be done.
    pub fn usage(cause: impl Into<String>, help: impl Into<String>) -> Error {
        Error::new(cause, help).with_status(Status::Usage)
    }

    /// The job was done, and what it checked does not hold.
    pub fn failed(cause: impl Into<String>, help: impl Into<String>) -> Error {
        Error::new(cause, help).with_status(Status::Failed)
    }

    /// For a file that a later release wrote.
    pub fn newer_format(shown: &str, found: impl fmt::Display, latest: u32) -> Error {
        let cause = format!(
            "`{shown}` has format version {found}, and this cargo-selftest reads up to version {latest}"
        );
        Error::new(cause, "upgrade cargo-selftest; the file was left as it is")
    }

    /// For an `--output` that names a directory. `example` is a file in it.
    pub fn is_a_directory(output: &Path, example: &Path) -> Error {
        Error::usage(
            format!("`{}` is a directory", output.display()),
            format!("name the file too, as in `--output {}`", example.display()),
        )
    }

    pub fn with_status(self, status: Status) -> Error {
        Error { status, ..self }
    }

    /// For `map_err`: `action` is a verb, such as "read".
    pub fn file<E: fmt::Display>(action: &str, path: &Path) -> impl FnOnce(E) -> Error {
        move |error| {
            Error::new(
                format!("could not {action} `{}`: {error}", path.display()),
                "check the path, its permissions and the free space on its disk, then run the command again",
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Status::*;

    #[test]
    fn a_failure_outweighs_what_is_undecided_in_either_order() {
        for (mild, worse) in [(Success, Undecided), (Undecided, Failed), (Success, Failed)] {
            assert_eq!([mild.or_worse(worse), worse.or_worse(mild)], [worse; 2]);
        }
    }
}
