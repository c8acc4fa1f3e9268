//! Receives what the package's binaries are asked, while a command or its tests are recorded.

mod events;
mod files;

use std::collections::BTreeSet;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use selftest_base::exit::{Error, Result};
use selftest_scenarios::trace::Capture;
use tempfile::TempDir;

/// A script may leave its server running, or be a moment ahead of the server's end.
const GRACE: Duration = Duration::from_millis(500);

pub struct Collector {
    /// Holds the socket and the library, whose paths must be short and have no space.
    directory: TempDir,
    programs: BTreeSet<String>,
    is_over: Arc<AtomicBool>,
    listener: JoinHandle<Vec<(UnixStream, JoinHandle<Option<Capture>>)>>,
}

impl Collector {
    /// `library` is the one to preload. Files under `ignored` are no input of a program.
    pub fn start(
        library: &Path,
        programs: BTreeSet<String>,
        ignored: PathBuf,
    ) -> Result<Collector> {
        let directory = selftest_base::files::temporary_directory()?;
        selftest_base::files::link(library, &directory.path().join("traffic.so"))?;
        let path = directory.path().join("socket");
        let listener = UnixListener::bind(&path).map_err(Error::file("listen at", &path))?;
        let is_over = Arc::new(AtomicBool::new(false));
        let is_stopped = Arc::clone(&is_over);
        let listener = thread::spawn(move || {
            let sockets = listener
                .incoming()
                .flatten()
                .take_while(|_| !is_stopped.load(SeqCst));
            let each = sockets.filter_map(|socket| {
                let (own, ignored) = (socket.try_clone().ok()?, ignored.clone());
                Some((
                    socket,
                    thread::spawn(move || events::capture(own, &ignored)),
                ))
            });
            each.collect()
        });
        Ok(Collector {
            directory,
            programs,
            is_over,
            listener,
        })
    }

    pub fn arm(&self, command: &mut Command) {
        let mut preloaded = self.directory.path().join("traffic.so").into_os_string();
        std::env::var_os("LD_PRELOAD")
            .inspect(|other| preloaded.extend([" ".into(), other.clone()]));
        command
            .env("LD_PRELOAD", preloaded)
            .env("SELFTEST_TRAFFIC", self.directory.path().join("socket"));
        command.env("SELFTEST_PROGRAMS", itertools::join(&self.programs, "/"));
    }

    pub fn finish(self) -> Vec<Capture> {
        self.is_over.store(true, SeqCst);
        // It wakes the listener, which then ends.
        _ = UnixStream::connect(self.directory.path().join("socket"));
        let deadline = Instant::now() + GRACE;
        let each = self
            .listener
            .join()
            .unwrap_or_default()
            .into_iter()
            .filter_map(|(socket, reader)| {
                while !reader.is_finished() && Instant::now() < deadline {
                    thread::sleep(Duration::from_millis(5));
                }
                _ = socket.shutdown(std::net::Shutdown::Both);
                reader.join().ok()?
            });
        each.collect()
    }
}
