//! This program, started again to run cases. Its standard input is a socket, on which it reads
//! positions in the registry and answers with evidence, apart from anything that a case prints.

use std::ffi::{OsString, c_int};
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{panic, process, thread};

use super::registry::Registry;
use crate::arbiter::{Ending, Evidence};
use crate::case::trial;
use crate::hooks::Witness;
use crate::verdict::Mode;

pub(super) const FLAG: &str = "--selftest-worker";
/// Follows the mode of a worker for generated cases, and is followed by its temporary directory if it has one.
pub(super) const CONFINED: &str = "confined";
/// What a worker says first.
pub(super) const READY: &str = "ready\n";
/// Stands before the answer after which a worker is gone.
pub(super) const LAST: &str = "last\t";
/// Stands before the evidence so far, while the case goes on.
pub(super) const EARLY: &str = "early\t";

const SIGKILL: c_int = 9;

unsafe extern "C" {
    fn dup2(from: c_int, to: c_int) -> c_int;
    safe fn kill(process: c_int, signal: c_int) -> c_int;
}

static IS_WORKER: AtomicBool = AtomicBool::new(false);

pub(crate) fn is_worker() -> bool {
    IS_WORKER.load(Relaxed)
}

/// Ends a worker, which leads a process group, and whatever its cases started.
pub(super) fn kill_group(worker: u32) {
    // To `kill`, -1 would mean every process.
    if let Ok(group @ 2..) = c_int::try_from(worker) {
        kill(-group, SIGKILL);
    }
}

pub(super) fn main(mut arguments: impl Iterator<Item = OsString>) -> ! {
    let mode = arguments
        .next()
        .and_then(|mode| Mode::decode(mode.to_str()?));
    let (Some(mode), Ok(channel), Ok((orders, sender))) = (mode, take_channel(), io::pipe()) else {
        eprintln!(
            "error: `{FLAG}` is for this program's own use\n  help: run it with `--selftest`"
        );
        process::exit(2);
    };
    mode.adopt();
    IS_WORKER.store(true, Relaxed);
    let channel = Arc::new(channel);
    report_panics(Arc::clone(&channel));
    listen(Arc::clone(&channel), sender);
    let cases = Registry::linked().cases;
    // After `listen`, whose thread must stay free to end this process.
    if arguments.next().is_some_and(|word| word == CONFINED) {
        super::confine::this_thread(arguments.next().as_deref().map(Path::new));
    }
    _ = (&*channel).write_all(READY.as_bytes());
    let orders = BufReader::new(orders).lines().map_while(Result::ok);
    for &case in orders.filter_map(|position| cases.get(position.parse::<usize>().ok()?)) {
        let early = Arc::clone(&channel);
        let witness: Witness = Box::new(move |evidence| {
            _ = (&*early).write_all(format!("{EARLY}{}", evidence.encode()).as_bytes());
        });
        // A thread each, as under `cargo test`. It also leaves behind the runtime of a `#[tokio::main]`.
        let running = thread::Builder::new().name(case.name()).spawn(move || {
            trial::observe_with(Some(witness), case.setting.should_panic, || case.body.run())
        });
        let evidence = match running.map(thread::JoinHandle::join) {
            Ok(Ok(evidence)) => evidence,
            Ok(Err(_)) => Ending::Aborted("it panicked after its end".to_owned()).into(),
            Err(error) => Ending::Aborted(format!("its thread did not start: {error}")).into(),
        };
        answer(&channel, &evidence);
    }
    process::exit(0)
}

/// Moves the socket off standard input, where a case or its children could reach it.
fn take_channel() -> io::Result<UnixStream> {
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    channel.peer_addr()?;
    let nothing = match File::open("/dev/null") {
        Ok(null) => null.into(),
        Err(_) => std::os::fd::OwnedFd::from(io::pipe()?.0),
    };
    // SAFETY: both descriptors are open, and standard input stays so.
    match unsafe { dup2(nothing.as_raw_fd(), 0) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(channel),
    }
}

/// Passes on what the supervisor sends. The socket closes however the parent dies, and this thread
/// sees that even while a case hangs. A pipe takes far less code than `mpsc`.
fn listen(channel: Arc<UnixStream>, mut orders: PipeWriter) {
    thread::spawn(move || {
        let mut buffer = [0; 64];
        loop {
            match (&*channel).read(&mut buffer) {
                Ok(length @ 1..) => _ = orders.write_all(&buffer[..length]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return kill_group(process::id()),
            }
        }
    });
}

fn answer(mut channel: &UnixStream, evidence: &Evidence) {
    _ = io::stdout().flush();
    _ = channel.write_all(evidence.encode().as_bytes());
}

fn report_panics(channel: Arc<UnixStream>) {
    panic::set_hook(Box::new(move |panic| {
        _ = writeln!(io::stderr(), "{panic}");
        // Nothing will catch the panic, so this is the last chance to tell of it.
        if cfg!(panic = "abort")
            && let Some(evidence) = trial::evidence_at_panic(panic.payload())
        {
            _ = (&*channel).write_all(LAST.as_bytes());
            answer(&channel, &evidence);
            kill_group(process::id());
        }
    }));
}
