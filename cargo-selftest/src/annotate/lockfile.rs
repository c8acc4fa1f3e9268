//! Tells whether a lock file has changed only because `selftest` was added.

use std::collections::BTreeSet;

use toml_edit::{DocumentMut, Item};

struct Locked {
    name: String,
    /// Its version and source.
    release: [Option<String>; 2],
    dependencies: Vec<String>,
}

/// Whether `earlier` locks the same packages as `current`, apart from those that we bring along.
/// Cargo may have moved those to newer versions for our sake.
pub fn differs_only_by_ours(earlier: &str, current: &str) -> bool {
    let (Some(earlier), Some(current)) = (packages(earlier), packages(current)) else {
        return false;
    };
    let mut ours = BTreeSet::new();
    let mut unvisited = vec!["selftest"];
    if earlier.iter().all(|package| package.name != "serde_json") {
        unvisited.push("serde_json");
    }
    while let Some(name) = unvisited.pop() {
        if ours.insert(name) {
            let releases = current.iter().filter(|package| package.name == name);
            unvisited.extend(
                releases
                    .flat_map(|package| &package.dependencies)
                    .map(String::as_str),
            );
        }
    }
    let others = |packages: &[Locked]| -> Vec<_> {
        let others = packages
            .iter()
            .filter(|package| !ours.contains(package.name.as_str()));
        others
            .map(|package| (package.name.clone(), package.release.clone()))
            .collect()
    };
    others(&earlier) == others(&current)
}

fn packages(lock: &str) -> Option<Vec<Locked>> {
    let document: DocumentMut = lock.parse().ok()?;
    let package = |table: &toml_edit::Table| {
        let text = |key| table.get(key).and_then(Item::as_str).map(str::to_owned);
        let dependencies = table
            .get("dependencies")
            .and_then(Item::as_array)
            .into_iter()
            .flatten();
        Some(Locked {
            name: text("name")?,
            release: [text("version"), text("source")],
            dependencies: dependencies
                .filter_map(|entry| Some(entry.as_str()?.split(' ').next()?.to_owned()))
                .collect(),
        })
    };
    document
        .get("package")?
        .as_array_of_tables()?
        .iter()
        .map(package)
        .collect()
}
