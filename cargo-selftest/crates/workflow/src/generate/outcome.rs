//! What a whole run of `generate` came to, and the exit status for that.

use crate::project::Audit;
use crate::standing;
use selftest_base::exit::{Error, Result, Status};
use selftest_base::text::plural;
use selftest_events::Reporter;

use super::Options;
use crate::recorder::nothing_recorded;

#[derive(Default)]
pub struct Outcome {
    /// Whether a check against the stored contracts found that a consumer would be hurt.
    pub is_incompatible: bool,
    /// Whether a result stands lower than `--require` asks.
    pub is_unconfirmed: bool,
    pub has_recording: bool,
    pub has_suite: bool,
    pub new_panics: usize,
    /// Whether some of those may be a 5xx answer.
    pub has_server_errors: bool,
}

impl Outcome {
    /// Takes in a package that had something to make tests of.
    pub fn add(&mut self, audit: &Audit, options: &Options, reporter: &Reporter) {
        self.has_recording = true;
        self.has_suite |= !audit.tests.is_empty();
        self.is_unconfirmed |= !standing::demand(&audit.tests, options.require, reporter);
    }

    pub fn status(self, options: &Options, reporter: &Reporter) -> Result<Status> {
        let found = format!(
            "exploring found {}; the suite was written without such inputs",
            plural(
                self.new_panics,
                if self.has_server_errors {
                    "new failure"
                } else {
                    "new panic"
                }
            )
        );
        let help = match self.has_server_errors {
            true => "fix each, and run `cargo selftest generate` again",
            false => {
                "fix each, and its input becomes a test; or say in the function's docs when it panics"
            }
        };
        if self.new_panics > 0 && !options.deny_findings {
            reporter.warn(&found, help);
        }
        if self.is_incompatible {
            Err(Error::failed(
                "a consumer would be hurt; the findings are above",
                "mend either side, or accept each with `cargo selftest check --accept ID --reason \"…\"`",
            ))
        } else if self.new_panics > 0 && options.deny_findings {
            Err(Error::failed(found, help))
        } else if self.is_unconfirmed {
            Ok(Status::Failed)
        } else if self.has_suite {
            Ok(Status::Success)
        } else if self.has_recording {
            Err(Error::new(
                "no call could become a test",
                "each service is named above, with its reason and its fix",
            ))
        } else {
            Err(nothing_recorded(true))
        }
    }
}
