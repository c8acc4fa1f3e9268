//! What is started, and what it is given.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

/// A program on this machine.
#[derive(Clone, Debug)]
pub struct Binary {
    pub path: PathBuf,
    /// The name that it is started under, if its file may have been renamed.
    pub alias: Option<String>,
    /// The directory of its package, which it may read.
    pub package: PathBuf,
    pub version: String,
    /// Where things are kept that only save time.
    pub cache: PathBuf,
    /// How long it may take to start, to answer or to end.
    pub timeout: Duration,
    /// Directories that it may read beside the system's, and in which its libraries are.
    pub libraries: Vec<PathBuf>,
}

impl Binary {
    /// Takes what cargo said as it built the test. An archive of nextest may have moved since.
    pub fn of_test(path: &str, package: &str, version: &str, cache: &str) -> Binary {
        let name = path.rsplit('/').next().unwrap_or(path);
        let moved = |variable: &str, path: &str| env::var_os(variable).unwrap_or(path.into());
        let seconds = env::var("SELFTEST_TIMEOUT").ok();
        let libraries = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        Binary {
            path: moved(&format!("NEXTEST_BIN_EXE_{name}"), path).into(),
            package: moved("CARGO_MANIFEST_DIR", package).into(),
            alias: None,
            version: version.to_owned(),
            cache: cache.into(),
            timeout: Duration::from_secs(seconds.and_then(|it| it.parse().ok()).unwrap_or(30)),
            libraries: env::split_paths(&libraries)
                .filter(|it| it.is_absolute())
                .collect(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "tool", derive(serde::Serialize, serde::Deserialize))]
pub struct Launch {
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// By their paths in its directory.
    pub files: Vec<(String, Content)>,
    pub stdin: Vec<u8>,
    /// The directory of the package whose SQL prepares each database.
    pub migrations: Option<String>,
    /// The variable that has the URL of a PostgreSQL server, if none is to be started.
    pub postgres_from: Option<String>,
    /// Which of the ports that it opens is asked, counted from 0.
    pub listener: usize,
    /// Throwaway servers that it may connect to.
    pub servers: Vec<String>,
    pub stubs: Vec<Stub>,
    /// Its `external` functions give the answers that are compiled into it.
    #[cfg_attr(feature = "tool", serde(default))]
    pub is_answered: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "tool", derive(serde::Serialize, serde::Deserialize))]
pub enum Content {
    Bytes(Vec<u8>),
    /// That of the package's file with this path.
    Copy(String),
    Directory,
    /// A new database.
    Sqlite,
}

/// What the server at `{{upstream}}` answers to one request of the program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "tool", derive(serde::Serialize, serde::Deserialize))]
pub struct Stub {
    /// The method and the target.
    pub call: String,
    pub status: u16,
    pub body: String,
}

impl Launch {
    /// Whether an argument, a variable or a file has a hole whose name starts so.
    pub fn asks_for(&self, name: &str) -> bool {
        let files = self.files.iter().filter_map(|(_, content)| match content {
            Content::Bytes(bytes) => std::str::from_utf8(bytes).ok(),
            _ => None,
        });
        let values = self.env.iter().map(|(_, value)| value);
        let texts = self
            .args
            .iter()
            .chain(values)
            .map(String::as_str)
            .chain(files);
        texts
            .flat_map(crate::pattern::holes)
            .any(|hole| hole.starts_with(name))
    }
}
