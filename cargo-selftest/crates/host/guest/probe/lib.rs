//! The fixed half of the probe: takes cases from a socket, runs their steps and reports back.
//!
//! `cargo selftest` compiles this with optimisations, using the user's rustc, and links it to the
//! generated half: one function for each shape of step. `src/probe/wire.rs` is the other end.
#![cfg(unix)]

mod coverage;
mod data;
mod frames;
mod operands;
mod program;
mod slots;
mod switches;

use std::cell::RefCell;
use std::io::{BufReader, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use data::{Data, Input, Output};
pub use slots::{Holes, Kept, see};
pub use switches::{compare, setting, table};

/// What a shape's function returns.
pub enum Begun {
    Done(Kept),
    Running(Pin<Box<dyn Future<Output = Kept>>>),
}

pub type Shape = fn(&mut Holes<'_>) -> Begun;

/// Runs a future to its end on the user's own async runtime.
pub type Executor = fn(Pin<&mut dyn Future<Output = ()>>);

/// The parts of the user's `selftest` dependency that the probe calls.
#[derive(Clone, Copy)]
pub struct Hooks {
    /// Turns the recording of calls and of their values on or off, and returns the calls that ended since the last time.
    pub tap: fn(bool, bool) -> Vec<u8>,
    /// Keeps external calls from the real world until the result is called, which tells what was wrong with them.
    pub isolate: fn() -> Box<dyn FnOnce() -> String>,
}

const FINISHED: u8 = 0;
const RETURNED: u8 = 1;
const PANICKED: u8 = 2;
const BLOCKED: u8 = 3;
const MISFIT: u8 = 4;
const TAPPED: u8 = 5;
const OUTSIDE: u8 = 6;
const OPERANDS: u8 = 7;
const INPUTS: u8 = 8;
const REACHED: u8 = 9;

/// How long a future may wait for another thread before it counts as blocked.
const TIMEOUT: Duration = Duration::from_millis(100);

static SOCKET: AtomicI32 = AtomicI32::new(-1);

unsafe extern "C" {
    fn _exit(status: i32) -> !;
    fn write(file: i32, bytes: *const u8, length: usize) -> isize;
    fn dup2(old: i32, new: i32) -> i32;
    fn dlsym(handle: *const u8, name: *const std::ffi::c_char) -> Option<&'static AtomicU32>;
}

struct Link {
    socket: BufReader<UnixStream>,
    reply: Output,
}

impl Link {
    fn receive(&mut self) -> Vec<u8> {
        let mut read = |length: usize| {
            let mut bytes = vec![0; length];
            if self.socket.read_exact(&mut bytes).is_err() {
                std::process::exit(0);
            }
            bytes
        };
        let length = u32::read(&mut Input(&read(4)));
        read(length as usize)
    }

    fn send(&mut self) {
        let mut frame = Output::default();
        frame.bytes(&std::mem::take(&mut self.reply.0));
        if self.socket.get_mut().write_all(&frame.0).is_err() {
            std::process::exit(0);
        }
    }
}

/// Sends the length that stands for a case that does not end, and exits. It may be called anywhere.
fn give_up() -> ! {
    // SAFETY: the socket stays open, and the length is that of the bytes.
    unsafe {
        write(SOCKET.load(Ordering::Relaxed), [u8::MAX; 4].as_ptr(), 4);
        _exit(0)
    }
}

/// Serves cases until the socket, which is standard input, closes.
pub fn serve(shapes: &[Shape], executor: Option<Executor>, hooks: Option<Hooks>) {
    let socket = std::io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .expect("standard input is open");
    SOCKET.store(socket.as_raw_fd(), Ordering::Relaxed);
    // SAFETY: both descriptors are open. The code under test must not be able to read our requests.
    unsafe { dup2(1, 0) };
    std::panic::set_hook(Box::new(|_| frames::capture(!switches::is_mutated())));
    let link = RefCell::new(Link {
        socket: BufReader::new(socket.into()),
        reply: Output::default(),
    });
    if link.borrow_mut().receive() == [1] {
        coverage::write_blocks(&mut link.borrow_mut().reply);
    }
    link.borrow_mut().send();
    // SAFETY: only the preloaded library has these symbols, and with this type.
    let [cases_run, variation, inputs_read] = [
        c"SELFTEST_CASES_RUN",
        c"SELFTEST_VARIATION",
        c"SELFTEST_INPUTS_READ",
    ]
    .map(|name| unsafe { dlsym(std::ptr::null(), name.as_ptr()) });
    loop {
        let request = link.borrow_mut().receive();
        cases_run.map(|count| count.fetch_add(1, Ordering::Relaxed));
        let mut input = Input(&request);
        let wanted = u32::read(&mut input);
        variation.inspect(|variation| variation.store(wanted, Ordering::Relaxed));
        let (mutant, wants_reach) = <((u32, u32), bool)>::read(&mut input);
        switches::begin(mutant);
        let on_runtime = bool::read(&mut input);
        let finish = hooks.map(|hooks| (hooks.isolate)());
        let case = pin!(run_case(input, shapes, hooks, inputs_read, &link));
        let ending = match executor.filter(|_| on_runtime) {
            Some(executor) => {
                executor(case);
                FINISHED
            }
            None => block_on(case),
        };
        let mut link = link.borrow_mut();
        if let Some(faults) = finish
            .map(|finish| finish())
            .filter(|faults| !faults.is_empty())
        {
            link.reply.byte(OUTSIDE);
            link.reply.bytes(faults.as_bytes());
        }
        if wants_reach {
            link.reply.byte(REACHED);
            switches::write_reached(&mut link.reply);
        }
        link.reply.byte(ending);
        link.send();
    }
}

async fn run_case(
    mut input: Input<'_>,
    shapes: &[Shape],
    hooks: Option<Hooks>,
    inputs_read: Option<&AtomicU32>,
    link: &RefCell<Link>,
) {
    let take_inputs = || inputs_read.map_or(0, |bits| bits.swap(0, Ordering::Relaxed) as u8);
    let pause_after_steps = bool::read(&mut input);
    let mut slots = slots::Slots::default();
    while !input.0.is_empty() {
        let shape = shapes[u32::read(&mut input) as usize];
        let (show, measure, wants_operands) = <(bool, bool, bool)>::read(&mut input);
        operands::listen(wants_operands);
        coverage::set_bounded(bool::read(&mut input));
        let wants_items = bool::read(&mut input);
        let tap = bool::read(&mut input)
            .then_some(hooks)
            .flatten()
            .map(|hooks| hooks.tap);
        let taps_values = bool::read(&mut input);
        let dropped_after = Vec::<u32>::read(&mut input);
        tap.map(|tap| tap(true, taps_values));
        take_inputs();
        coverage::reset(measure);
        let outcome = catching(async {
            let mut kept = match shape(&mut Holes::new(&mut input, &mut slots)) {
                Begun::Done(kept) => kept,
                Begun::Running(future) => future.await,
            };
            coverage::pause();
            let mut description = Output::default();
            let items = wants_items.then(|| kept.first_items()).flatten();
            switches::pause(true);
            items
                .as_ref()
                .unwrap_or(&kept)
                .describe(show, &mut description);
            switches::pause(false);
            if let Some(items) = items {
                items.free();
            }
            slots.push(kept);
            coverage::resume(measure);
            dropped_after.into_iter().for_each(|slot| slots.drop(slot));
            description
        })
        .await;
        coverage::pause();
        coverage::set_bounded(false);
        // Memory was refused by our limit, so what the call made of that would not be so in a test.
        // Each candidate is measured. A committed test is not, and may ask for more than any machine has.
        if measure && std::io::Error::last_os_error().kind() == std::io::ErrorKind::OutOfMemory {
            std::process::abort();
        }
        let mut link = link.borrow_mut();
        if let inputs @ 1.. = take_inputs() {
            link.reply.0.extend([INPUTS, inputs]);
        }
        if let Some(tap) = tap {
            link.reply.byte(TAPPED);
            link.reply.bytes(&tap(false, true));
        }
        if wants_operands {
            link.reply.byte(OPERANDS);
            link.reply.bytes(&operands::take());
        }
        match outcome {
            Ok(description) => {
                link.reply.byte(RETURNED);
                link.reply.0.extend(description.0);
                coverage::write_hits(&mut link.reply);
            }
            Err(payload) => return report_panic(&*payload, &mut link.reply),
        }
        if pause_after_steps {
            link.send();
            link.receive();
        }
    }
    coverage::reset(false);
    if let Err(payload) = catch_unwind(AssertUnwindSafe(|| slots.clear())) {
        report_panic(&*payload, &mut link.borrow_mut().reply);
    }
}

async fn catching<T>(future: impl Future<Output = T>) -> std::thread::Result<T> {
    let mut future = pin!(future);
    std::future::poll_fn(|context| {
        match catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(context))) {
            Ok(poll) => poll.map(Ok),
            Err(payload) => Poll::Ready(Err(payload)),
        }
    })
    .await
}

fn report_panic(payload: &(dyn std::any::Any + Send), reply: &mut Output) {
    if payload.is::<slots::Misfit>() {
        return reply.byte(MISFIT);
    }
    let message = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(payload.downcast_ref::<&str>().copied());
    reply.byte(PANICKED);
    reply.bytes(message.unwrap_or_default().as_bytes());
    frames::write(reply);
    coverage::write_hits(reply);
}

struct Alarm {
    rung: AtomicBool,
    sleeper: std::thread::Thread,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.rung.store(true, Ordering::SeqCst);
        self.sleeper.unpark();
    }
}

fn block_on(mut case: Pin<&mut dyn Future<Output = ()>>) -> u8 {
    let alarm = Arc::new(Alarm {
        rung: AtomicBool::new(false),
        sleeper: std::thread::current(),
    });
    let waker = Waker::from(Arc::clone(&alarm));
    while case
        .as_mut()
        .poll(&mut Context::from_waker(&waker))
        .is_pending()
    {
        // Only a third thread could wake it: the second is the test harness, waiting for this one.
        let threads = std::fs::read_dir("/proc/self/task").map_or(usize::MAX, Iterator::count);
        let deadline = Instant::now()
            + if threads <= 2 {
                Duration::ZERO
            } else {
                TIMEOUT
            };
        while !alarm.rung.swap(false, Ordering::SeqCst) {
            match deadline.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::park_timeout(left),
                None => return BLOCKED,
            }
        }
    }
    FINISHED
}
