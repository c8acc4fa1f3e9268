//! On other systems than Linux, no traffic is recorded.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use selftest_base::exit::Result;
use selftest_scenarios::trace::Capture;

pub struct Collector;

impl Collector {
    pub fn start(_: &Path, _: BTreeSet<String>, _: PathBuf) -> Result<Collector> {
        Ok(Collector)
    }

    pub fn arm(&self, _: &mut Command) {}

    pub fn finish(self) -> Vec<Capture> {
        Vec::new()
    }
}
