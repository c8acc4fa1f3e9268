//! Runs replayed code in a child that cannot touch the machine, and notices when it tries.

#[cfg(target_os = "linux")]
mod confine;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod servers;
#[cfg(target_os = "linux")]
mod syscalls;

use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::executor::ENVIRONMENTS;

use crate::build::guest::Guests;
use crate::build::launch::Launch;
use crate::workspace::Disposable;

#[cfg(target_os = "linux")]
pub(crate) use selftest_runner::socket_address;

/// Each unit of time differs between the environments, from the second to the decade.
pub(crate) const CLOCK_SHIFTS: [i64; ENVIRONMENTS] = [
    0,
    400 * 86_400 + 7 * 3_600 + 1_421,
    4_218 * 86_400 + 15 * 3_600 + 2_537,
];
/// These home directories need not exist, since no file may be read.
const HOMES: [&str; ENVIRONMENTS] = ["/home/selftest", "/var/empty/selftest", "/nowhere"];
const TIME_ZONES: [&str; ENVIRONMENTS] = ["UTC0", "EAST-13:45", "WEST+9:30"];

/// Variables that a login or cargo would set, so that a result which depends on one is seen to vary.
const USUAL_VARIABLES: [&str; 8] = [
    "USER",
    "LOGNAME",
    "PATH",
    "SHELL",
    "PWD",
    "HOSTNAME",
    "CI",
    "CARGO_MANIFEST_DIR",
];

/// What a child did, each as a phrase: "opens a socket".
#[derive(Default)]
struct Noted {
    refused: Vec<String>,
    /// The first thing in its temporary directory or on a throwaway server, where only a disposable fixture has any business.
    disposable: Option<String>,
}

impl Noted {
    #[cfg(target_os = "linux")]
    fn add(&mut self, what: String, is_disposable: bool) {
        const MOST_KEPT: usize = 1000;
        if is_disposable {
            self.disposable.get_or_insert(what);
        } else if self.refused.len() < MOST_KEPT && !self.refused.contains(&what) {
            self.refused.push(what);
        }
    }
}

/// What a confined child may touch.
#[derive(Clone)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Reach {
    pub readable: Vec<PathBuf>,
    /// All that it can write to.
    pub scratch: PathBuf,
    pub servers: Vec<SocketAddr>,
}

/// Why nothing can be confined, and what would mend that.
pub struct Unavailable {
    pub cause: String,
    pub help: &'static str,
}

/// `None` where a child can be confined.
pub fn lack() -> Option<Unavailable> {
    if std::env::var_os("SELFTEST_CONFINEMENT").is_some_and(|value| value == "off") {
        return Some(Unavailable {
            cause: "`SELFTEST_CONFINEMENT` is `off`".to_owned(),
            help: "unset that variable",
        });
    }
    #[cfg(target_os = "linux")]
    return confine::lack();
    #[cfg(not(target_os = "linux"))]
    Some(Unavailable {
        cause: "this system is not Linux".to_owned(),
        help: "run on Linux 5.13 or later with Landlock on",
    })
}

type Attempts = Arc<Mutex<Noted>>;

pub struct Sandbox {
    /// An empty directory.
    directory: PathBuf,
    /// Holds each environment's `TMPDIR`, which is all that a child can write to.
    scratch: PathBuf,
    guests: Guests,
    variables: Vec<String>,
    disposable: Disposable,
    confined: bool,
}

/// A running child, which is killed when this is dropped.
pub struct Guest {
    child: Child,
    attempts: Attempts,
    /// The thread that started the child waits on this, because the child dies with it.
    _parent: mpsc::Sender<()>,
}

impl Sandbox {
    /// `literals` are the package's: any that looks like a variable's name is set in some environments.
    pub fn new<'a>(
        directory: PathBuf,
        guests: Guests,
        literals: impl Iterator<Item = &'a String>,
        disposable: Disposable,
    ) -> Result<Sandbox> {
        let is_variable = |text: &&String| {
            (3..64).contains(&text.len())
                && text.starts_with(|c: char| c.is_ascii_uppercase())
                && text
                    .chars()
                    .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
                && !["LD_", "RUST_", "SELFTEST_", "MALLOC_", "TOKIO_", "TERM"]
                    .iter()
                    .any(|ours| text.starts_with(ours))
        };
        let named = literals.filter(is_variable).take(500).cloned();
        let variables = USUAL_VARIABLES
            .map(str::to_owned)
            .into_iter()
            .chain(named)
            .collect();
        files::create_dir(&directory)?;
        let scratch = directory.with_file_name("tmp");
        files::remove(&scratch)?;
        (0..ENVIRONMENTS).try_for_each(|environment| {
            files::create_dir(&scratch.join(environment.to_string()))
        })?;
        Ok(Sandbox {
            directory,
            scratch,
            guests,
            variables,
            disposable,
            confined: lack().is_none(),
        })
    }

    /// Whether children are confined. If not, only code that is known to be free of I/O may be run.
    pub fn is_confined(&self) -> bool {
        self.confined
    }

    /// The library that moves the clock of a program that preloads it.
    pub fn clock(&self) -> Option<&Path> {
        self.guests.clock.as_deref()
    }

    /// A command with nothing of our environment, and the clock, zone and directories of `environment`.
    pub fn command(&self, program: &Path, environment: usize) -> Command {
        let mut command = Command::new(program);
        // Nothing can be written there, and it shares no prefix with the other.
        let elsewhere = Some(Path::new("/proc")).filter(|path| environment == 1 && path.is_dir());
        command
            .env_clear()
            .current_dir(elsewhere.unwrap_or(&self.directory));
        if environment > 0 {
            for name in &self.variables {
                command.env(name, environment.to_string());
            }
        }
        for name in &self.disposable.variables {
            command
                .env_remove(name)
                .envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.env("TMPDIR", self.scratch.join(environment.to_string()));
        command
            .env("HOME", HOMES[environment])
            .env("TZ", TIME_ZONES[environment]);
        command.env(
            "RUST_LIB_BACKTRACE",
            if environment == 1 { "1" } else { "0" },
        );
        let own = Launch::of(program).map(|launch| launch.library_path());
        let libraries = self.guests.libraries.iter().chain(own.iter().flatten());
        command.env(
            "LD_LIBRARY_PATH",
            std::env::join_paths(libraries).unwrap_or_default(),
        );
        if let Some(clock) = &self.guests.clock {
            // Found through the library path, since `LD_PRELOAD` cannot hold a path with a space.
            command.env("LD_PRELOAD", clock.file_name().unwrap_or_default());
            command.env(
                "SELFTEST_CLOCK_SHIFT",
                CLOCK_SHIFTS[environment].to_string(),
            );
        } else {
            #[cfg(target_os = "linux")]
            limits::end_with_parent(&mut command);
        }
        command
    }

    /// A repeatable child has the same addresses and hash keys each time, since a search is steered by
    /// what the code compares.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn spawn(
        &self,
        mut command: Command,
        environment: usize,
        is_repeatable: bool,
    ) -> Result<Guest> {
        command.envs(is_repeatable.then_some(("SELFTEST_FIXED_KEYS", "1")));
        let reach = self.confined.then(|| {
            let program = Path::new(command.get_program());
            let mut readable = self.guests.libraries.clone();
            readable.extend(program.parent().map(Path::to_owned));
            #[cfg(target_os = "linux")]
            readable.extend(shared_libraries(program));
            #[cfg(target_os = "linux")]
            if !self.disposable.servers.is_empty() {
                readable.extend(servers::NAME_FILES.map(PathBuf::from));
            }
            Reach {
                readable,
                scratch: self.scratch.clone(),
                servers: self.disposable.servers.clone(),
            }
        });
        let guest = Guest::start_after(command, reach, move || {
            #[cfg(target_os = "linux")]
            if is_repeatable {
                limits::fix_addresses();
            }
            #[cfg(target_os = "linux")]
            if environment == ENVIRONMENTS - 1 {
                limits::keep_to_one_core();
            }
        })?;
        #[cfg(target_os = "linux")]
        limits::limit_resources(&guest.child);
        Ok(guest)
    }
}

/// The program's shared libraries. Their directories are left out, since those may hold data that a
/// case must not read unnoticed.
#[cfg(target_os = "linux")]
fn shared_libraries(program: &Path) -> Vec<PathBuf> {
    let mut directories = Launch::of(program).map_or(Vec::new(), |launch| launch.library_path());
    // These can be read already, and hold thousands of files.
    let is_readable = |directory: &PathBuf| {
        let mut system = syscalls::SYSTEM_PATHS.iter();
        program.parent() == Some(directory) || system.any(|root| directory.starts_with(root))
    };
    directories.retain(|directory| !is_readable(directory));
    let entries = directories
        .iter()
        .flat_map(|directory| files::entries(directory));
    let is_library = |path: &PathBuf| {
        files::name_of(path)
            .split('.')
            .skip(1)
            .any(|part| part == "so")
    };
    entries.filter(is_library).collect()
}

impl Guest {
    /// Starts a child, which is confined to `reach` if there is one.
    pub fn start(command: Command, reach: Option<Reach>) -> Result<Guest> {
        Guest::start_after(command, reach, || ())
    }

    /// Starts it from a thread of its own, which first takes on what the child is to inherit.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    fn start_after(
        mut command: Command,
        reach: Option<Reach>,
        prepare: impl FnOnce() + Send + 'static,
    ) -> Result<Guest> {
        let program = PathBuf::from(command.get_program());
        let attempts = Attempts::default();
        #[cfg(target_os = "linux")]
        let confinement = reach.map(|reach| confine::supervised(reach, Arc::clone(&attempts)));
        #[cfg(not(target_os = "linux"))]
        let confinement = None::<fn() -> io::Result<()>>;
        let (send_child, started) = mpsc::channel();
        let (_parent, released) = mpsc::channel::<()>();
        std::thread::spawn(move || {
            prepare();
            let entered = confinement.map_or(Ok(()), |enter| enter());
            let child = entered.and_then(|()| command.spawn());
            // Closes our copies of the child's pipes.
            drop(command);
            send_child.send(child).ok();
            released.recv().ok();
        });
        let child = started.recv().map_err(io::Error::other).flatten();
        Ok(Guest {
            child: child.map_err(Error::file("start", &program))?,
            attempts,
            _parent,
        })
    }

    pub fn child(&mut self) -> &mut Child {
        &mut self.child
    }

    /// The first thing that it was refused since the last time this was asked.
    pub fn take_attempt(&self) -> Option<String> {
        self.take_attempts().into_iter().next()
    }

    /// All that it was refused since the last time this was asked, in order.
    pub fn take_attempts(&self) -> Vec<String> {
        let noted = self.attempts.lock();
        noted.map_or(Vec::new(), |mut noted| std::mem::take(&mut noted.refused))
    }

    /// The first thing that only the case of a disposable fixture may do.
    pub fn take_disposable_use(&self) -> Option<String> {
        self.attempts.lock().ok()?.disposable.take()
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// How a child ended, and what it printed. The status is `None` if it ran out of time and was killed.
pub fn finish(
    child: &mut Child,
    mut output: io::PipeReader,
    timeout: Duration,
) -> (Option<ExitStatus>, String) {
    use io::Read;
    const LONGEST_OUTPUT: u64 = 8 << 20;
    let deadline = Instant::now() + timeout;
    let (done, closed) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        output
            .by_ref()
            .take(LONGEST_OUTPUT)
            .read_to_end(&mut bytes)
            .ok();
        io::copy(&mut output, &mut io::sink()).ok();
        done.send(bytes).ok();
    });
    let early = closed.recv_timeout(timeout).ok();
    let status = loop {
        match child.try_wait() {
            Ok(None) if Instant::now() < deadline => std::thread::sleep(Duration::from_micros(200)),
            other => break other.ok().flatten(),
        }
    };
    child.kill().ok();
    child.wait().ok();
    let bytes = early
        .or_else(|| closed.recv_timeout(Duration::from_secs(1)).ok())
        .unwrap_or_default();
    (status, String::from_utf8_lossy(&bytes).into_owned())
}
