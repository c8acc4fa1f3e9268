//! The store: a directory or an S3-compatible bucket. Each file has one writer and is replaced in one step, so it needs no lock.

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_contracts::contract::stored::{self, MOST_BYTES};
use selftest_contracts::contract::verdict::{Assessment, sort_by_age};
use selftest_contracts::contract::{Contract, Key};
use selftest_events::contracts::printable;
use selftest_host::objects::{AT_ONCE, Objects};
use selftest_host::workspace::Workspace;

/// At the root of the workspace.
const DEFAULT: &str = "selftest-store";
const CONTRACTS: &str = "contracts";
const RESULTS: &str = "results";
const RETIRED: &str = "retired";

pub struct Store {
    objects: Objects,
}

/// The store's location from the flag, the variable or the settings. `None` means the default place.
fn chosen(flag: Option<&str>, workspace: &Workspace) -> Result<Option<String>> {
    let mut set = Vec::new();
    for package in workspace.packages() {
        set.extend(workspace.settings(package)?.store);
    }
    set.sort();
    set.dedup();
    match (flag, &set[..]) {
        (Some(given), _) => Ok(Some(given.to_owned())),
        (_, []) => Ok(None),
        (_, [url]) if url.contains("://") => Ok(Some(url.clone())),
        (_, [path]) => Ok(Some(workspace.root().join(path).display().to_string())),
        _ => Err(Error::usage(
            format!("the packages name different stores: {}", set.join(", ")),
            "choose one package with `-p`, or one store with `--store`",
        )),
    }
}

fn file(directory: &str, key: &Key) -> Path {
    Path::from_iter([
        directory,
        &key.provider,
        &key.consumer,
        &format!("{}.json", key.version),
    ])
}

fn results_of(key: &Key) -> Path {
    Path::from_iter([RESULTS, &key.provider, &key.consumer, &key.version])
}

impl Store {
    /// Whether a store is named or exists in the default place, so that `generate` should look at it.
    pub fn is_set_up(flag: Option<&str>, workspace: &Workspace) -> Result<bool> {
        Ok(chosen(flag, workspace)?.is_some() || workspace.root().join(DEFAULT).is_dir())
    }

    pub fn open(flag: Option<&str>, workspace: &Workspace, may_create: bool) -> Result<Store> {
        let location = chosen(flag, workspace)?
            .unwrap_or_else(|| workspace.root().join(DEFAULT).display().to_string());
        let objects = Objects::open(&location, "--store", |path| {
            if may_create {
                files::create_dir(path)?;
            } else if !path.is_dir() {
                return Err(Error::new(
                    format!("there is no store at `{}`", workspace.shown(path)),
                    "pass `--store` the directory or bucket that `cargo selftest publish` wrote to",
                ));
            }
            Ok(workspace.shown(path))
        })?;
        Ok(Store { objects })
    }

    /// Where the store is, as it is shown to the user.
    pub fn shown(&self) -> &str {
        &self.objects.shown
    }

    fn damaged(&self, path: &Path, flaw: &str) -> Error {
        let help = match &Vec::from_iter(path.as_ref().split('/'))[..] {
            _ if flaw.contains("format version") => {
                "upgrade cargo-selftest; the file was left as it is".to_owned()
            }
            [CONTRACTS, _, consumer, version] => format!(
                "have it published again, or take it out with `cargo selftest contracts --retire {consumer}@{}`",
                version.trim_end_matches(".json")
            ),
            [RESULTS, ..] => {
                "delete it, or have the provider run `cargo selftest check` again".to_owned()
            }
            _ => "move it out of the store".to_owned(),
        };
        let cause = format!("the store `{}` is damaged: `{path}` {flaw}", self.shown());
        Error::new(printable(&cause), help)
    }

    /// The JSON files below this path, in order.
    fn paths(&self, prefix: &Path) -> Result<Vec<Path>> {
        let listed = self
            .objects
            .store
            .list(Some(prefix))
            .map_ok(|found| found.location);
        let mut all: Vec<Path> = self.objects.wait(listed.try_collect())?;
        all.retain(|path| {
            path.extension() == Some("json")
                && path.filename().is_some_and(|name| !name.starts_with('.'))
        });
        all.sort();
        Ok(all)
    }

    /// Reads a file, or says that it is too large. `None` if it is not there, as when it was retired
    /// after it was listed.
    async fn get(
        &self,
        path: &Path,
    ) -> object_store::Result<Option<std::result::Result<Vec<u8>, String>>> {
        match self.objects.store.get(path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Ok(found) if found.meta.size > MOST_BYTES => Ok(Some(Err(format!(
                "has {} bytes, and the limit is {MOST_BYTES}",
                found.meta.size
            )))),
            found => Ok(Some(Ok(found?.bytes().await?.into()))),
        }
    }

    /// `read` gives each file's value, and where a file with that value belongs.
    fn read_all<T>(
        &self,
        paths: Vec<Path>,
        read: impl Fn(&[u8]) -> std::result::Result<(T, Path), String>,
    ) -> Result<Vec<T>> {
        let parsed = stream::iter(&paths).map(|path| async {
            let found = self.get(path).await?.map(|bytes| match read(&bytes?)? {
                (value, home) if home == *path => Ok(value),
                (_, home) => Err(format!("says that it is `{home}`")),
            });
            Ok(found.map(|found| found.map_err(|flaw| self.damaged(path, &flaw))))
        });
        let all: Vec<_> = self.objects.wait(parsed.buffered(AT_ONCE).try_collect())?;
        all.into_iter().flatten().collect()
    }

    fn read_contracts(&self, paths: Vec<Path>) -> Result<Vec<Contract>> {
        self.read_all(paths, |bytes| {
            let contract = stored::read(bytes)?;
            let home = file(CONTRACTS, &contract.key);
            Ok((contract, home))
        })
    }

    /// The contracts with one provider, or with any.
    pub fn contracts(&self, provider: Option<&str>) -> Result<Vec<Contract>> {
        self.read_contracts(self.paths(&Path::from_iter([CONTRACTS].into_iter().chain(provider)))?)
    }

    pub fn contract(&self, key: &Key) -> Result<Option<Contract>> {
        Ok(self.read_contracts(vec![file(CONTRACTS, key)])?.pop())
    }

    /// The providers that have a contract, as the paths spell them. A store without any, even a retired one, is the wrong store.
    pub fn providers(&self) -> Result<Vec<String>> {
        let paths = self.paths(&CONTRACTS.into())?;
        let mut names: Vec<String> = paths
            .iter()
            .filter_map(|path| Some(path.parts().nth(1)?.as_ref().to_owned()))
            .collect();
        names.dedup();
        if names.is_empty() && self.paths(&RETIRED.into())?.is_empty() {
            return Err(Error::new(
                format!("the store `{}` holds no contract", self.shown()),
                "run `cargo selftest publish` in a consumer first, with the same `--store`",
            ));
        }
        Ok(names)
    }

    pub fn has_retired(&self, provider: &str) -> Result<bool> {
        Ok(!self
            .paths(&Path::from_iter([RETIRED, provider]))?
            .is_empty())
    }

    /// Stores a contract, and returns whether it differs from what was there.
    pub fn publish(&self, key: &Key, text: String) -> Result<bool> {
        let path = file(CONTRACTS, key);
        let is_new = self.objects.wait(self.get(&path))? != Some(Ok(text.clone().into_bytes()));
        if is_new {
            self.objects
                .wait(self.objects.store.put(&path, text.into()))?;
        }
        Ok(is_new)
    }

    /// Moves aside the contracts of this consumer, in one version or all, with the providers that are `wanted`.
    /// They need not be readable. Returns the provider and the version of each.
    pub fn retire(
        &self,
        consumer: &str,
        version: Option<&str>,
        wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<(String, String)>> {
        let mut retired = Vec::new();
        for path in self.paths(&CONTRACTS.into())? {
            let [_, provider, found, name] = &Vec::from_iter(path.parts())[..] else {
                continue;
            };
            let is_version = |version: &str| *name == format!("{version}.json").into();
            if *found == consumer.into()
                && version.is_none_or(is_version)
                && wanted(&Path::from_iter([provider.clone()]))
            {
                let aside =
                    Path::from_iter([RETIRED.into()].into_iter().chain(path.parts().skip(1)));
                self.objects
                    .wait(self.objects.store.rename(&path, &aside))?;
                retired.push((
                    provider.as_ref().to_owned(),
                    name.as_ref().trim_end_matches(".json").to_owned(),
                ));
            }
        }
        Ok(retired)
    }

    /// What each version of the provider found, the oldest first.
    pub fn results(&self, key: &Key) -> Result<Vec<Assessment>> {
        let mut all = self.read_all(self.paths(&results_of(key))?, |bytes| {
            let found = read_result(bytes)?;
            let home = result_file(&found);
            Ok((found, home))
        })?;
        sort_by_age(&mut all);
        Ok(all)
    }

    /// A result that says nothing new keeps its file, so that a store in git has no diff.
    pub fn put_results(&self, all: &[Assessment]) -> Result<()> {
        let put = stream::iter(all).map(|found| async move {
            let path = result_file(found);
            let old = self.get(&path).await?;
            let old = old.and_then(|bytes| read_result(&bytes.ok()?).ok());
            let checked = found.checked;
            if old.is_none_or(|old| Assessment { checked, ..old } != *found) {
                let text = stored::sealed(found);
                self.objects.store.put(&path, text.into()).await?;
            }
            Ok(())
        });
        self.objects
            .wait(put.buffer_unordered(AT_ONCE).try_collect())
    }
}

fn result_file(found: &Assessment) -> Path {
    results_of(&found.key()).join(format!("{}.json", found.provider_version))
}

fn read_result(bytes: &[u8]) -> std::result::Result<Assessment, String> {
    stored::typed(stored::unsealed(bytes)?)
}
