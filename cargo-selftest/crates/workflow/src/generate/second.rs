//! A second recording of a package's tests, which tells what they always do from what they did by luck.

use std::cell::OnceCell;
use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_base::files;

use crate::archive::{self, Recording};
use crate::project::Project;
use crate::recorder::{Failing, Recorder};

/// The recording is made when it is first needed, and removed when this is dropped.
pub struct Second<'s> {
    recorder: &'s Recorder<'s>,
    project: &'s Project<'s>,
    first: &'s [&'s Recording],
    own: OnceCell<Vec<Recording>>,
}

impl<'s> Second<'s> {
    pub fn new(
        recorder: &'s Recorder<'s>,
        project: &'s Project<'s>,
        first: &'s [&'s Recording],
    ) -> Second<'s> {
        Second {
            recorder,
            project,
            first,
            own: OnceCell::new(),
        }
    }

    fn directory(&self) -> PathBuf {
        let scratch = self.project.cargo.workspace.scratch();
        scratch.join("second-recording")
    }

    /// All the recordings, with the new one in place of the package's first.
    pub fn recordings(&self) -> Result<Vec<&Recording>> {
        if self.own.get().is_none() {
            self.recorder
                .tests(self.project, &self.directory(), Failing::LeftOut)?;
        }
        let own = self.own.get_or_init(|| archive::list(&self.directory()));
        let replaced = self.recorder.directory_for(self.project);
        let mut all = self.first.to_vec();
        all.retain(|recording| !recording.is_in(&replaced));
        all.extend(own);
        Ok(all)
    }
}

impl Drop for Second<'_> {
    fn drop(&mut self) {
        // The next one replaces it anyway.
        files::remove(&self.directory()).ok();
    }
}
