//! The suite of potential integration faults. It has files of its own, which only the contracts decide.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_cases::check::health::Health;
use selftest_cases::suite::{self, Test, descriptor};

use super::store::{Update, by_unit, changed};
use super::{Audit, Project};

/// What a descriptor's name ends in. No unit's name has a dot, so it is not taken for a component's.
const ENDING: &str = ".findings.json";

impl Project<'_> {
    pub fn load_faults(&self) -> Result<Vec<Test>> {
        Ok(self.read_descriptors(ENDING)?.tests)
    }

    /// What has to change on disk for these to be all the tests of faults.
    pub fn fault_updates(&self, tests: &[Test]) -> Result<Vec<Update>> {
        let (tests, directory) = (Vec::from_iter(tests), self.suite_dir());
        let source = |unit: &str| directory.join(format!("{unit}.rs"));
        let stored = |unit: &str| directory.join(format!("{unit}{ENDING}"));
        let old = self.listing(ENDING).into_keys();
        let mut wanted: BTreeMap<PathBuf, Option<String>> = old
            .flat_map(|unit| [(source(&unit), None), (stored(&unit), None)])
            .collect();
        for (unit, tests) in by_unit(&tests) {
            wanted.insert(stored(unit), Some(descriptor::write(&tests, Vec::new())));
        }
        for (unit, text) in self.render(&tests, None)?.units {
            wanted.insert(source(&unit), Some(text));
        }
        Ok(changed(wanted))
    }

    /// Gives each test its unit and a name of its own, writes them, and mounts them.
    pub fn write_faults(&self, tests: &mut [Test]) -> Result<()> {
        let mut mounts = BTreeMap::new();
        for test in tests.iter_mut() {
            let subject = &self.crates[self.crate_of(test).unwrap_or(0)].subject;
            let provider = test.fault.as_ref().map_or("", |fault| &fault.provider);
            let module = test
                .case
                .scope
                .as_ref()
                .and_then(|module| subject.index.modules.get(module));
            let mount = module.and_then(|module| module.mounts.first());
            let stem = mount.map_or(provider, String::as_str);
            test.unit = suite::stem(&format!("{stem}_integration_faults"));
            if let Some(module) = module.filter(|module| !module.mounts.contains(&test.unit)) {
                let from_bottom = Reverse(module.closing_line.unwrap_or(usize::MAX));
                mounts.insert((from_bottom, test.unit.clone()), module);
            }
        }
        // A committed name stays, and a later test of the same name has its id after it.
        let committed = self.load_faults()?;
        tests.sort_by_key(|test| committed.iter().all(|old| old.id != test.id));
        let mut taken = std::collections::BTreeSet::new();
        for test in tests.iter_mut() {
            if let Some(old) = committed.iter().find(|old| old.id == test.id) {
                test.name.clone_from(&old.name);
            }
            if !taken.insert(test.full_name()) {
                test.name = format!("{}_{}", test.name, test.id);
            }
        }
        let updates = self.fault_updates(tests)?;
        let is_changed = !updates.is_empty();
        self.apply(updates)?;
        // From the bottom of each file up, so that the lines of the others stay true.
        for ((_, unit), module) in mounts {
            self.mount(module, &unit, "")?;
        }
        if is_changed {
            let suite::Suite { tests, models } = self.load_suite()?;
            let mut updates = self.updates(&Audit {
                health: vec![Health::Holds; tests.len()],
                tests,
                models,
            })?;
            updates.retain(|(path, _)| !path.starts_with(self.suite_dir()));
            self.apply(updates)?;
        }
        Ok(())
    }
}
