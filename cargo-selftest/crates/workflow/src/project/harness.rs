//! A compiled test program, and how to ask the standard harness in it for one thing or another.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use cargo_metadata::Package;
use selftest::arbiter::{Ending, Evidence};
use selftest::call_digests::{CallDigests, DIGESTS_FILE, POLICY_FILE};
use selftest::verdict::Mode;
use selftest::wire::{INCONCLUSIVE_MARK, Ticket};
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_host::build::launch::Launch;
use selftest_host::sandbox::{self, Guest, Reach, Sandbox};
use selftest_host::workspace::package_dir;

pub struct Harness<'a> {
    pub program: PathBuf,
    /// With `None`, the program runs in `directory` as `cargo test` would run it.
    pub sandbox: Option<&'a Sandbox>,
    pub directory: &'a Path,
    pub timeout: Duration,
    /// What it may touch, if it is confined and has no sandbox.
    pub reach: Option<Reach>,
}

pub struct Ended {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub output: String,
    /// The I/O that it was refused.
    pub attempt: Option<String>,
}

/// What one run of a case left.
pub struct Tried {
    pub evidence: Evidence,
    pub call_digests: CallDigests,
    /// The I/O that it was refused.
    pub attempt: Option<String>,
}

impl Ended {
    pub fn is_success(&self) -> bool {
        self.status.is_some_and(|status| status.success())
            && self.attempt.is_none()
            && self.inconclusive().is_none()
    }

    /// With an earlier runtime the harness calls such a case `ok`, but it proves nothing.
    fn inconclusive(&self) -> Option<&str> {
        self.output
            .lines()
            .find_map(|line| line.strip_prefix(INCONCLUSIVE_MARK))
    }

    /// What the harness alone tells of a test that left no evidence.
    fn ending(&self) -> Ending {
        let has = |result| self.tests_that(result).next().is_some();
        match self.status.map(|status| status.code()) {
            None => Ending::TimedOut,
            Some(Some(0)) if has("ignored") => Ending::Ignored,
            Some(Some(0)) if has("ok") => Ending::Completed,
            Some(Some(101)) if has("FAILED") => Ending::Failed(self.failure()),
            Some(_) => Ending::Aborted(self.failure()),
        }
    }

    /// The tests that the harness reported with this result.
    pub fn tests_that(&self, result: &str) -> impl Iterator<Item = &str> {
        let results = self
            .output
            .lines()
            .filter_map(|line| line.strip_prefix("test ")?.split_once(" ... "));
        results
            .filter(move |(_, found)| found.starts_with(result))
            .map(|(name, _)| name.trim_end_matches(" - should panic"))
    }

    /// What a failed test printed, without the harness's own lines.
    pub fn failure(&self) -> String {
        let (_, rest) = self.output.split_once(" stdout ----\n").unwrap_or_default();
        let details = rest.split("\nfailures:\n").next().unwrap_or(rest);
        let lines = details
            .lines()
            .take_while(|line| *line != "stack backtrace:")
            .filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"));
        let lines = lines.map(|line| {
            line.split_once(" panicked at ")
                .map_or(line.to_owned(), |(_, place)| {
                    format!("at {}", place.replace("tests/../", ""))
                })
        });
        match (&self.attempt, self.status) {
            (Some(attempt), _) => format!("it {attempt}"),
            (_, None) => "it did not end in time".to_owned(),
            _ if details.is_empty() && self.inconclusive().is_some() => {
                format!("inconclusive:{}", self.inconclusive().unwrap_or_default())
            }
            (_, Some(status)) if details.is_empty() => format!("its process ended with {status}"),
            _ => itertools::join(lines, "\n").trim().to_owned(),
        }
    }
}

impl<'a> Harness<'a> {
    /// Runs the program as `cargo test` would, in the directory of its package.
    pub fn unconfined(program: &Path, package: &'a Package, timeout: Duration) -> Harness<'a> {
        Harness {
            program: program.to_owned(),
            sandbox: None,
            directory: package_dir(package),
            timeout,
            reach: None,
        }
    }

    pub fn list(&self) -> Result<Vec<String>> {
        let ended = self.run(0, &["--list", "--format=terse"], &[])?;
        let tests = ended
            .output
            .lines()
            .filter_map(|line| line.strip_suffix(": test"));
        Ok(tests.map(str::to_owned).collect())
    }

    /// Runs one case, which leaves its evidence in a file that nothing it prints can reach.
    ///
    /// Given the recorder's policy, it leaves its call digests too. Given `servers`, it can change nothing
    /// but those and a temporary directory of its own.
    pub fn try_case(
        &self,
        test: &str,
        mode: Mode,
        policy: Option<&[u8]>,
        servers: Option<&[SocketAddr]>,
    ) -> Result<Tried> {
        let directory = files::temporary_directory()?;
        let scratch =
            (directory.path().canonicalize()).map_err(Error::file("find", directory.path()))?;
        let ticket = Ticket {
            mode,
            path: scratch.join("evidence"),
        };
        if let Some(policy) = policy {
            let path = directory.path().join(POLICY_FILE);
            std::fs::write(&path, policy).map_err(Error::file("write", &path))?;
        }
        let reach = servers.map(|servers| Reach {
            readable: vec!["/".into()],
            scratch,
            servers: servers.to_vec(),
        });
        let confined = Harness {
            program: self.program.clone(),
            reach,
            ..*self
        };
        // To the harness it is the name of a test to skip, and there is none of that name.
        let mut ended = confined.run(0, &["--skip", &ticket.argument()], &[test])?;
        let attempt = ended.attempt.take();
        let call_digests = std::fs::read_to_string(directory.path().join(DIGESTS_FILE));
        Ok(Tried {
            evidence: Self::evidence(&ended, &ticket),
            call_digests: CallDigests::decode(&call_digests.unwrap_or_default()),
            attempt,
        })
    }

    fn evidence(ended: &Ended, ticket: &Ticket) -> Evidence {
        let left = std::fs::read_to_string(&ticket.path).ok();
        let Some(mut evidence) = left.and_then(|line| Evidence::decode(&line)) else {
            return ended.ending().into();
        };
        // A case writes `Aborted` at each fault, in case it gets no further.
        let is_early = matches!(evidence.ending, Ending::Aborted(_));
        if is_early || !matches!(ended.status.and_then(|status| status.code()), Some(0 | 101)) {
            evidence.ending = ended.ending();
        } else if let Ending::Failed(why) = &mut evidence.ending
            && ended.output.contains(" stdout ----\n")
        {
            let printed = ended.failure();
            *why = if printed.contains(why.trim()) {
                printed
            } else {
                format!("{why}\n{printed}")
            };
        }
        evidence
    }

    pub fn run(&self, environment: usize, options: &[&str], tests: &[&str]) -> Result<Ended> {
        let (mut attempts, status, output) = self.start(environment, options, tests)?;
        // What the loader or an allocator tries as the program starts is not the doing of a test.
        if !attempts.is_empty() && Launch::of(&self.program).is_some() {
            let at_start = self.attempts_at_start(environment)?;
            attempts.retain(|attempt| !at_start.contains(attempt));
        }
        Ok(Ended {
            status,
            output,
            attempt: attempts.into_iter().next(),
        })
    }

    /// What the program is refused in a run with no test. That run is made once for each build.
    fn attempts_at_start(&self, environment: usize) -> Result<Vec<String>> {
        type Start = (PathBuf, Option<SystemTime>, Option<usize>);
        static KNOWN: Mutex<BTreeMap<Start, Vec<String>>> = Mutex::new(BTreeMap::new());
        let built = self.program.metadata().and_then(|file| file.modified());
        let start = (
            self.program.clone(),
            built.ok(),
            self.sandbox.map(|_| environment),
        );
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(&start) {
            let (attempts, ..) = self.start(environment, &[], &["no such test"])?;
            known.insert(start.clone(), attempts);
        }
        Ok(known[&start].clone())
    }

    /// Returns what it was refused, how it ended, and what it printed.
    fn start(
        &self,
        environment: usize,
        options: &[&str],
        tests: &[&str],
    ) -> Result<(Vec<String>, Option<ExitStatus>, String)> {
        let mut command = match self.sandbox {
            Some(sandbox) => sandbox.command(&self.program, environment),
            None => {
                let mut command = Command::new(&self.program);
                command.current_dir(self.directory);
                Launch::of(&self.program).inspect(|launch| launch.apply(&mut command));
                command
            }
        };
        if let Some(reach) = &self.reach {
            let temporary = reach.scratch.join("tmp");
            files::create_dir(&temporary)?;
            command.env("TMPDIR", temporary);
        }
        if options.contains(&"-Zunstable-options") {
            // Shuffling is not stable yet. The variable is read by the harness, not by a compiler.
            command.env("RUSTC_BOOTSTRAP", "1");
        }
        let failed = |error: std::io::Error| Error::file("run", &self.program)(error);
        let (output, writer) = std::io::pipe().map_err(failed)?;
        command
            .args(options)
            .args(["--color=never", "--exact"])
            .args(tests)
            .stdin(Stdio::null())
            .stdout(writer.try_clone().map_err(failed)?)
            .stderr(writer);
        let mut guest = match self.sandbox {
            Some(sandbox) => sandbox.spawn(command, environment, false)?,
            None => Guest::start(command, self.reach.clone())?,
        };
        let (status, output) = sandbox::finish(guest.child(), output, self.timeout);
        Ok((guest.take_attempts(), status, output))
    }
}
