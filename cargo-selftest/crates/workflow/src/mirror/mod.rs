//! Lets the commands work on a package that has never seen `init`.
//!
//! The workspace is copied under `target/`, and the copy gets the attributes and the dependency.
//! All else is as for an annotated package, except that the suite is kept in the user's own.

mod attributes;
mod manifests;
mod outside;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use selftest_base::exit::Result;
use selftest_base::files;
use selftest_cases::suite;
use selftest_events::Reporter;
use selftest_host::build::wrapper::Plan;
use selftest_host::mirror::{Contents, KeptLock, Layout};
use selftest_host::workspace::{CargoFlags, Mirror, Workspace, is_linkable};
use selftest_source::annotate::SUITE_ROOT_HEADER;

pub use self::manifests::stand_alone;

use self::attributes::Attributes;
use crate::origin::Origin;
use crate::project::{self, suite_target};

/// Opens workspaces, through a mirror where that is needed.
#[derive(Clone, Copy)]
pub struct Opener<'a> {
    pub flags: &'a CargoFlags,
    pub reporter: &'a Reporter,
    /// Where the command was built from, and so where the runtime is.
    pub built_from: &'a str,
}

fn can_be_mirrored(workspace: &Workspace, package: &Package) -> bool {
    !workspace.depends_on_runtime(package)
        && package
            .targets
            .iter()
            .any(|target| is_linkable(target) || target.is_bin())
}

impl<'a> Opener<'a> {
    /// The user's workspace if a selected package has the dependency, and else its mirror.
    pub fn open(self) -> Result<Workspace<'a>> {
        let (mut workspace, lock) = KeptLock::around_load(self.flags)?;
        if workspace.annotated_packages().next().is_some() {
            return Ok(workspace);
        }
        lock.restore()?;
        if !workspace
            .packages()
            .any(|package| can_be_mirrored(&workspace, package))
        {
            return Ok(workspace);
        }
        workspace.retain(can_be_mirrored);
        self.mirror(workspace, lock)
    }

    /// The mirror for those packages beside the annotated ones that have a suite without the dependency.
    pub fn open_rest(self, opened: &Workspace) -> Result<Option<Workspace<'a>>> {
        let is_left = |workspace: &Workspace, package: &Package| {
            can_be_mirrored(workspace, package) && suite_target::has_suite(package)
        };
        if !opened.packages().any(|package| is_left(opened, package)) {
            return Ok(None);
        }
        let (mut workspace, lock) = KeptLock::around_load(self.flags)?;
        workspace.retain(is_left);
        self.mirror(workspace, lock).map(Some)
    }

    fn mirror(self, mut original: Workspace<'a>, lock: KeptLock) -> Result<Workspace<'a>> {
        let _turn = project::lock(&original, self.reporter)?;
        let home = home_of(&original);
        let layout = Layout {
            base: home.join("files"),
        };
        let origin = Origin::in_use(&original)
            .map_or_else(|| Origin::of_this_binary(self.built_from), Ok)?;
        let mut attributes = Attributes::plan(&original, &home)?;
        let mut contents = Contents {
            root: original.root().to_owned(),
            target_directory: original.metadata.target_directory.clone().into(),
            texts: manifests::edited(&original, &origin, &layout)?,
            outside: outside::needed(&original),
        };
        for package in original.packages() {
            contents.texts.extend(suite_files(package)?);
        }
        contents.texts.extend(attributes.sources());
        contents.write(&layout)?;
        seed_lock(&lock.resolved, &home, &layout.copy_of(&contents.root))?;

        original.kept_lock = Some(lock);
        let mirror = Workspace::load_mirror(Mirror {
            wrapper: Plan::default().install(&original.scratch())?,
            original: Box::new(original),
            layout: layout.clone(),
        })?;
        while attributes.withdraw_refused(&mirror, self.reporter)? {
            contents.texts.extend(attributes.sources());
            contents.write(&layout)?;
        }
        Ok(mirror)
    }
}

/// Each selection of packages has a mirror of its own, so that no command changes one under another.
fn home_of(workspace: &Workspace) -> PathBuf {
    let names = Vec::from_iter(workspace.packages().map(|package| package.name.as_str()));
    let name = match names[..] {
        [only] => only.to_owned(),
        _ => format!("{:016x}", selftest_base::hash::hash(names)),
    };
    workspace.scratch().join("mirror").join(name)
}

/// The suite with its tests as cases, which is how `run` finds and judges them.
fn suite_files(package: &Package) -> Result<BTreeMap<PathBuf, String>> {
    let mut texts = BTreeMap::new();
    for path in files::entries(&suite_target::directory(package)) {
        if files::has_extension(&path, "rs") {
            let cases = files::read(&path)?.replace("\n#[test]", "\n#[selftest::case]");
            let cases = cases.replace("#[test] $(", "#[selftest::case] $(");
            texts.insert(path, cases);
        }
    }
    // The probe is built in the place of the suite's root, so there must be one.
    let root = selftest_host::workspace::package_dir(package).join(suite::ROOT);
    if !root.exists() {
        texts.insert(root, format!("{SUITE_ROOT_HEADER}\n"));
    }
    Ok(texts)
}

/// Starts the mirror's lock file from the user's whenever that is another. Cargo adds the runtime,
/// which takes the registry, and so is not done again without need.
fn seed_lock(resolved: &str, home: &Path, root: &Path) -> Result<()> {
    let (seed, lock) = (home.join("Cargo.lock.seed"), root.join("Cargo.lock"));
    if !lock.exists() || files::read(&seed).ok().as_deref() != Some(resolved) {
        files::write(&lock, resolved)?;
        files::write(&seed, resolved)?;
    }
    Ok(())
}
