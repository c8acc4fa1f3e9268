//! Compares a lock file with what cargo made of it once `selftest` was added.

use std::fmt;

use toml_edit::{DocumentMut, Item};

use selftest_base::graph::reachable;

/// A package that comes from a registry or a repository.
#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    pub name: String,
    version: String,
    source: String,
}

struct Locked {
    /// A package on disk has an empty source.
    release: Release,
    dependencies: Vec<String>,
}

/// The registry releases in `earlier` for which `current` has another version.
pub fn moved(earlier: &str, current: &str) -> Vec<Release> {
    let releases = |lock| {
        let packages = packages(lock).unwrap_or_default().into_iter();
        Vec::from_iter(packages.map(|package| package.release))
    };
    let (earlier, current) = (releases(earlier), releases(current));
    let has_successor = |old: &Release| {
        current.iter().any(|new| {
            (&new.name, &new.source) == (&old.name, &old.source) && !earlier.contains(new)
        })
    };
    let is_theirs = |old: &Release| {
        old.index().is_some() && !matches!(&*old.name, "selftest" | "selftest-macros")
    };
    let moved = earlier
        .iter()
        .filter(|old| is_theirs(old) && !current.contains(old) && has_successor(old));
    moved.cloned().collect()
}

/// The manifest with a requirement of exactly each release, for a platform that does not exist.
pub fn pinned(manifest: &str, releases: &[Release]) -> String {
    let pin = |(number, release): (usize, &Release)| {
        format!(
            "\n[target.'cfg(any())'.dev-dependencies.selftest-pin-{number}]\n\
             package = {:?}\nversion = \"={}\"\nregistry-index = {:?}\ndefault-features = false\n",
            release.name,
            release.version,
            release.index().unwrap_or_default()
        )
    };
    let pins: String = releases.iter().enumerate().map(pin).collect();
    format!("{manifest}\n{pins}")
}

/// Whether `current` locks all that `earlier` does, and besides only what we bring along.
pub fn differs_only_by_ours(earlier: &str, current: &str) -> bool {
    let (Some(earlier), Some(current)) = (packages(earlier), packages(current)) else {
        return false;
    };
    let ours = reachable(["selftest", "serde_json"], |name| {
        let releases = current.iter().filter(move |one| one.release.name == name);
        releases.flat_map(|package| package.dependencies.iter().map(String::as_str))
    });
    let is_in = |all: &[Locked], one: &Locked| all.iter().any(|found| found.release == one.release);
    earlier.iter().all(|package| is_in(&current, package))
        && current
            .iter()
            .all(|package| is_in(&earlier, package) || ours.contains(&*package.release.name))
}

fn packages(lock: &str) -> Option<Vec<Locked>> {
    let document: DocumentMut = lock.parse().ok()?;
    let package = |table: &toml_edit::Table| {
        let text = |key| table.get(key).and_then(Item::as_str).map(str::to_owned);
        let dependencies = table.get("dependencies").and_then(Item::as_array);
        Some(Locked {
            release: Release {
                name: text("name")?,
                version: text("version").unwrap_or_default(),
                source: text("source").unwrap_or_default(),
            },
            dependencies: dependencies
                .into_iter()
                .flatten()
                .filter_map(|entry| Some(entry.as_str()?.split(' ').next()?.to_owned()))
                .collect(),
        })
    };
    let tables = document.get("package")?.as_array_of_tables()?;
    tables.iter().map(package).collect()
}

impl Release {
    /// The address of its registry, as a manifest gives it.
    fn index(&self) -> Option<&str> {
        let sparse = self.source.starts_with("sparse+").then_some(&*self.source);
        sparse.or(self.source.strip_prefix("registry+"))
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}
