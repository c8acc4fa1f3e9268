//! One run of the program, with all that is made for it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::confine::{self, Confined, Reach};
use crate::outcome::as_text;
use crate::pattern::{fill, fill_bytes, Variables};
use crate::postgres::Database;
use crate::scratch::{Chore, Directory};
use crate::upstream::Upstream;
use crate::{migrations, Binary, Content, Launch, Look, Outcome, Request};

const LOG_LINES: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// This system cannot confine a program, so none was started.
    HeldBack(String),
    /// What the program needs could not be made ready.
    Unready(String),
    /// Completes "it …".
    Misbehaves(String),
}

/// The fields are dropped in this order, so the program is gone before what it uses is.
pub struct Process {
    confined: Confined,
    _chore: Chore,
    _database: Option<Database>,
    upstream: Option<Upstream>,
    /// Where it notes its `external` calls, each after `=`, or after `~` if no such request was recorded.
    calls: Option<File>,
    directory: Directory,
    /// The files that it was given.
    before: BTreeMap<String, Vec<u8>>,
    listener: usize,
    timeout: Duration,
    started: Instant,
    pub variables: Variables,
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Problem {
        Problem::Unready(format!("its directory could not be made ready: {error}"))
    }
}

/// Each file under `directory` with its content. The name of an empty directory ends in a slash.
fn read_tree(directory: &Path, prefix: &str, files: &mut BTreeMap<String, Vec<u8>>) {
    let entries = Vec::from_iter(fs::read_dir(directory).into_iter().flatten().flatten());
    files.extend(
        (entries.is_empty() && !prefix.is_empty()).then(|| (prefix.to_owned(), Vec::new())),
    );
    for entry in entries {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        match entry.file_type() {
            Ok(kind) if kind.is_dir() => read_tree(&entry.path(), &format!("{name}/"), files),
            Ok(kind) if kind.is_file() => {
                _ = files.insert(name, fs::read(entry.path()).unwrap_or_default())
            }
            _ => _ = files.insert(name, Vec::new()),
        }
    }
}

fn write_files(
    binary: &Binary,
    launch: &Launch,
    home: &Path,
    variables: &Variables,
) -> Result<(), Problem> {
    let mut made = Vec::new();
    for (name, content) in &launch.files {
        if !Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(Problem::Unready(format!(
                "the file `{name}` would be outside its directory"
            )));
        }
        let path = home.join(name);
        fs::create_dir_all(path.parent().unwrap_or(home))?;
        match content {
            Content::Bytes(bytes) => fs::write(&path, fill_bytes(bytes, variables))?,
            Content::Copy(from) => {
                let missing = |error| {
                    Problem::Unready(format!("the package's `{from}` cannot be read: {error}"))
                };
                fs::write(&path, fs::read(binary.package.join(from)).map_err(missing)?)?;
            }
            Content::Directory => fs::create_dir_all(&path)?,
            Content::Sqlite => {
                fs::write(&path, [])?;
                if let Some(directory) = &launch.migrations {
                    migrations::apply_to_sqlite(&binary.package.join(directory), &path)
                        .map_err(Problem::Unready)?;
                }
            }
        }
        made.extend(
            path.ancestors()
                .take_while(|it| it.starts_with(home))
                .map(Path::to_owned),
        );
    }
    made.iter().for_each(|path| confine::make_old(path));
    Ok(())
}

/// Why no scenario can run on this system, if that is so.
pub fn lack() -> Option<String> {
    let unwritable = || {
        Directory::new()
            .err()
            .map(|error| format!("it needs a temporary directory and `/bin/sh` ({error})"))
    };
    confine::check().err().or_else(unwritable)
}

impl Process {
    /// `also` are more variables for its environment.
    pub fn start(
        binary: &Binary,
        launch: &Launch,
        also: &[(&str, String)],
    ) -> Result<Process, Problem> {
        confine::check().map_err(Problem::HeldBack)?;
        let directory = Directory::new()?;
        let (home, temporary) = (directory.0.join("home"), directory.0.join("tmp"));
        [&home, &temporary]
            .into_iter()
            .try_for_each(fs::create_dir)?;
        let database = launch
            .asks_for("postgres")
            .then(|| Database::new(binary, launch));
        let database = database.transpose().map_err(Problem::Unready)?;
        let upstream = launch
            .asks_for("upstream")
            .then(|| Upstream::start(&launch.stubs))
            .transpose()?;

        let mut variables = database
            .as_ref()
            .map(Database::variables)
            .unwrap_or_default();
        variables.insert("dir".to_owned(), home.display().to_string());
        variables.insert("version".to_owned(), binary.version.clone());
        variables.extend(
            upstream
                .iter()
                .map(|it| ("upstream".to_owned(), it.address.to_string())),
        );
        write_files(binary, launch, &home, &variables)?;
        let mut before = BTreeMap::new();
        read_tree(&home, "", &mut before);

        let mut command = Command::new(&binary.path);
        #[cfg(unix)]
        if let Some(name) = &binary.alias {
            std::os::unix::process::CommandExt::arg0(&mut command, name);
        }
        command.args(launch.args.iter().map(|arg| fill(arg, &variables)));
        command
            .current_dir(&home)
            .env_clear()
            .env("HOME", &home)
            .env("TMPDIR", &temporary);
        command.envs([
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("TZ", "UTC"),
            ("LANG", "C.UTF-8"),
        ]);
        command.envs(std::env::join_paths(&binary.libraries).map(|path| ("LD_LIBRARY_PATH", path)));
        // A build for coverage would leave its profile among the files that are compared.
        command.env("LLVM_PROFILE_FILE", temporary.join("profile"));
        let calls = directory.0.join("calls");
        let calls = launch.is_answered.then(|| {
            command.env("SELFTEST_CALLS", &calls);
            fs::write(&calls, []).and_then(|()| File::open(&calls))
        });
        let calls = calls.transpose()?;
        let given = launch.env.iter().map(|(name, value)| (&**name, value));
        let given = given.chain(also.iter().map(|(name, value)| (*name, value)));
        command.envs(given.map(|(name, value)| (name, fill(value, &variables))));
        command
            .stdin(Stdio::piped())
            .stdout(File::create(directory.0.join("stdout"))?);
        command.stderr(File::create(directory.0.join("stderr"))?);

        let workspace = binary
            .package
            .ancestors()
            .filter(|path| path.join("Cargo.toml").exists());
        let mut servers = Vec::from_iter(
            launch
                .servers
                .iter()
                .flat_map(|it| it.parse::<SocketAddr>()),
        );
        servers.extend(
            database
                .iter()
                .flat_map(Database::addresses)
                .chain(upstream.iter().map(|it| it.address)),
        );
        let reach = Reach {
            readable: workspace
                .chain([&*binary.path])
                .map(PathBuf::from)
                .chain(binary.libraries.clone())
                .collect(),
            writable: directory.0.clone(),
            servers,
        };
        let unstartable = |error| {
            Problem::Unready(format!(
                "`{}` could not be started: {error}",
                binary.path.display()
            ))
        };
        let mut confined = Confined::spawn(command, reach).map_err(unstartable)?;
        let (input, bytes) = (
            confined.child.stdin.take(),
            fill_bytes(&launch.stdin, &variables),
        );
        if !bytes.is_empty() {
            std::thread::spawn(move || input.map(|mut input| input.write_all(&bytes)));
        }
        Ok(Process {
            _chore: Chore::new(&format!("{}.group", confined.child.id()), "")?,
            confined,
            _database: database,
            upstream,
            calls,
            directory,
            before,
            listener: launch.listener,
            timeout: binary.timeout,
            started: Instant::now(),
            variables,
        })
    }

    /// The directory around the program's own, where it may also write.
    pub fn directory(&self) -> &Path {
        &self.directory.0
    }

    /// Waits until the server has opened its port.
    pub fn address(&mut self) -> Result<SocketAddr, Problem> {
        loop {
            if let Some(address) = self.confined.listeners().get(self.listener) {
                return Ok(*address);
            } else if let Some(status) = self.confined.wait(Duration::from_millis(1)) {
                return Err(Problem::Misbehaves(format!(
                    "ended before it opened a port, with {status}"
                )));
            } else if self.started.elapsed() > self.timeout {
                return Err(Problem::Misbehaves(format!(
                    "opened no port in {:?}",
                    self.timeout
                )));
            }
        }
    }

    pub fn send(&mut self, request: &Request) -> Result<Outcome, Problem> {
        let address = self.address()?;
        let response = request
            .filled(&self.variables)
            .send(address, self.timeout)
            .map_err(|error| {
                Problem::Misbehaves(
                    match (self.confined.wait(Duration::from_millis(20)), error.kind()) {
                        (Some(status), _) => format!("ended instead of answering, with {status}"),
                        (_, io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock) => {
                            format!("gave no whole answer in {:?}", self.timeout)
                        }
                        _ => format!("gave no whole answer: {error}"),
                    },
                )
            })?;
        Ok(self.with_calls(Outcome::of_response(&response)))
    }

    /// Adds the outgoing calls since the last outcome, if any are answered.
    fn with_calls(&self, mut outcome: Outcome) -> Outcome {
        let noted = self
            .calls
            .as_ref()
            .map(|file| io::read_to_string(file).unwrap_or_default());
        let sent = self.upstream.as_ref().map(Upstream::take_calls);
        if noted.is_some() || sent.is_some() {
            let noted = noted.iter().flat_map(|text| text.lines());
            outcome.is_guessed = noted.clone().any(|line| line.starts_with('~'));
            let all = sent
                .iter()
                .flat_map(|text| text.lines())
                .chain(noted.flat_map(|line| line.get(1..)));
            outcome
                .parts
                .push((Look::Calls, Vec::from_iter(all).join("\n")));
        }
        outcome
    }

    /// Waits for a command to end.
    pub fn finish(&mut self) -> Result<Outcome, Problem> {
        let late = || Problem::Misbehaves(format!("did not end in {:?}", self.timeout));
        let status = self
            .confined
            .wait(self.timeout.saturating_sub(self.started.elapsed()))
            .ok_or_else(late)?;
        let code = status
            .code()
            .ok_or(Problem::Misbehaves(format!("was ended by {status}")))?;
        let mut parts = vec![(Look::Status, code.to_string())];

        parts.extend([
            (Look::Stdout, self.printed("stdout")),
            (Look::Stderr, self.printed("stderr")),
        ]);

        let mut after = BTreeMap::new();
        read_tree(&self.directory.0.join("home"), "", &mut after);
        let is_gone = |name: &&String| {
            !after
                .keys()
                .any(|it| it == *name || name.ends_with('/') && it.starts_with(*name))
        };
        let removed = self
            .before
            .keys()
            .filter(is_gone)
            .map(|name| format!("{name} (removed)"));
        let written = after
            .iter()
            .filter(|(name, bytes)| self.before.get(*name) != Some(bytes));
        let changes = Vec::from_iter(written.clone().map(|(name, _)| name.clone()).chain(removed));
        parts.push((Look::Changes, changes.join("\n")));
        let files = written.filter(|(name, _)| !name.ends_with('/'));
        parts.extend(files.map(|(name, bytes)| (Look::File(name.clone()), as_text(bytes))));
        Ok(self.with_calls(Outcome {
            parts,
            ..Outcome::default()
        }))
    }

    fn printed(&self, stream: &str) -> String {
        as_text(&fs::read(self.directory.0.join(stream)).unwrap_or_default())
    }

    /// The end of what it has printed.
    pub fn log(&self) -> String {
        let all = self.printed("stdout") + &self.printed("stderr");
        let lines = Vec::from_iter(all.lines());
        lines[lines.len().saturating_sub(LOG_LINES)..].join("\n")
    }

    /// What it tried and was refused. Each completes "it …".
    pub fn refused(&self) -> Vec<String> {
        let unknown = self.upstream.iter().flat_map(Upstream::unknown);
        let unknown =
            unknown.map(|call| format!("calls `{call}`, for which no answer is recorded"));
        self.confined.refused().into_iter().chain(unknown).collect()
    }
}
