//! One running probe.

use std::collections::HashSet;
use std::io::{self, BufReader, Read, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::locator::Locator;
use selftest_base::exit::{Error, Result};
use selftest_cases::case::Case;
use selftest_cases::executor::{Fault, Run};

use super::channel::{self, Channel};
use super::deadlock::standstill;
use super::driver::ENTRY;
use super::wire::{self, Order, Reply};
use crate::sandbox::{Guest, Sandbox};

/// How long a case may take.
const TIMEOUT: Duration = Duration::from_secs(3);
/// The same in the seeded build, where most loops that do not end are stopped by a count.
const MUTANT_TIMEOUT: Duration = Duration::from_secs(1);
/// How often a silent probe is looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(8);
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How long threads that a case left running are watched.
const LATE_THREAD_TIMEOUT: Duration = Duration::from_millis(250);
/// In the place of a reply's length, from a step that has run too many blocks.
const GAVE_UP: [u8; 4] = [u8::MAX; 4];
const LONGEST_REPLY: u32 = 64 << 20;
/// What a socket surely holds. With more, both ends could wait for the other to read.
const LONGEST_UNREAD: usize = 64 << 10;
/// The probe leaks the data that it is fed, so it is replaced after this much.
const MOST_BYTES_FED: usize = 64 << 20;

const VARIATIONS_AT_ONCE: usize = 32;
const MOST_DIFFERENT_RUNS: usize = 24;
/// Only a case that starts a database or the like takes this long.
const TIME_FOR_VARIATIONS: Duration = Duration::from_secs(3);

type Replies = (Vec<Vec<u8>>, Option<Fault>);

pub struct Worker {
    guest: Guest,
    socket: BufReader<Channel>,
    bytes_fed: usize,
    is_spoiled: bool,
    timeout: Duration,
    /// A case may wait for a server, so its silence proves nothing.
    may_be_answered: bool,
}

fn is_disposable(orders: &[Order]) -> bool {
    orders.iter().any(|order| order.is_disposable)
}

fn fault_of(error: io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::TimedOut => Fault::Hung,
        io::ErrorKind::Deadlock => Fault::Deadlocked,
        _ => Fault::Crashed,
    }
}

impl Worker {
    /// Starts a probe. Also returns its table of blocks, if `wants_blocks`.
    pub fn start(
        sandbox: &Sandbox,
        program: &Path,
        (environment, variables): (usize, &[(String, String)]),
        is_repeatable: bool,
        wants_blocks: bool,
    ) -> Result<(Worker, Vec<u32>)> {
        let failed = |error: io::Error| Error::file("start", program)(error);
        let (ours, theirs) = channel::pair().map_err(failed)?;
        // It becomes the probe's standard input too, so it is opened for both.
        let null = std::fs::File::options()
            .read(true)
            .write(true)
            .open("/dev/null")
            .map_err(failed)?;
        let mut command = sandbox.command(program, environment);
        command
            .envs(variables.iter().cloned())
            .args([ENTRY, "--nocapture", "--test-threads=2"])
            .stdin(theirs)
            .stdout(null)
            .stderr(Stdio::null());
        let mut worker = Worker {
            guest: sandbox.spawn(command, environment, is_repeatable)?,
            socket: BufReader::new(ours),
            bytes_fed: 0,
            is_spoiled: false,
            timeout: START_TIMEOUT,
            may_be_answered: true,
        };
        worker
            .socket
            .get_ref()
            .set_read_timeout(Some(POLL_INTERVAL))
            .map_err(failed)?;
        let greeting = worker.exchange(&[wants_blocks.into()]).map_err(|error| {
            let attempt = worker.guest.take_attempt().map_or(String::new(), |attempt| format!("; it {attempt}"));
            Error::new(
                format!("the probe ended before it ran a case: {error}{attempt}"),
                "code that runs before `main`, such as an allocator or a `ctor`, must work without I/O and in 640 MB",
            )
        })?;
        worker.timeout = TIMEOUT;
        // The test harness looks at its surroundings as it starts.
        worker.guest.take_attempt();
        let mut reply = Reply(&greeting);
        Ok((worker, std::iter::from_fn(|| reply.number()).collect()))
    }

    fn exchange(&mut self, message: &[u8]) -> io::Result<Vec<u8>> {
        self.bytes_fed += message.len();
        self.socket.get_mut().write_all(&wire::framed(message))?;
        self.receive()
    }

    fn receive(&mut self) -> io::Result<Vec<u8>> {
        let deadline = Instant::now() + self.timeout;
        let mut length = [0; 4];
        self.fill(&mut length, deadline)?;
        if length == GAVE_UP {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let mut reply = vec![0; u32::from_le_bytes(length).min(LONGEST_REPLY) as usize];
        self.fill(&mut reply, deadline)?;
        Ok(reply)
    }

    fn fill(&mut self, mut buffer: &mut [u8], deadline: Instant) -> io::Result<()> {
        use io::ErrorKind::{Deadlock, Interrupted, TimedOut, UnexpectedEof, WouldBlock};
        let mut before = None;
        while !buffer.is_empty() {
            match self.socket.read(buffer) {
                Ok(0) => return Err(UnexpectedEof.into()),
                Ok(count) => buffer = &mut buffer[count..],
                Err(error) if !matches!(error.kind(), WouldBlock | TimedOut | Interrupted) => {
                    return Err(error);
                }
                Err(_) if Instant::now() >= deadline => return Err(TimedOut.into()),
                Err(_) if self.may_be_answered => {}
                Err(_) => {
                    let now = standstill(self.guest.child().id());
                    if now.is_some() && now == before {
                        return Err(Deadlock.into());
                    }
                    before = now;
                }
            }
        }
        Ok(())
    }

    fn take_attempt(&self, is_disposable: bool) -> Option<String> {
        let unlicensed = self.guest.take_disposable_use().filter(|_| !is_disposable);
        self.guest.take_attempt().or(unlicensed)
    }

    pub fn is_usable(&self) -> bool {
        !self.is_spoiled && self.bytes_fed < MOST_BYTES_FED
    }

    /// Runs one case. `step_by_step` is slower, but knows which step tried I/O, hung or crashed.
    pub fn run(
        &mut self,
        case: &Case,
        orders: &[Order],
        (step_by_step, variation): (bool, u32),
        locator: &mut Locator,
    ) -> Run {
        let mut run = Run::default();
        let mut message = wire::request(case, orders, step_by_step, variation);
        self.may_be_answered = is_disposable(orders);
        loop {
            let returned = run.steps.len();
            let reply = self.exchange(&std::mem::take(&mut message));
            let is_over = reply.map_err(fault_of).and_then(|reply| {
                let is_over = Reply(&reply).read_into(&mut run, orders, locator);
                is_over.ok_or(Fault::Crashed)
            });
            let fault = match (self.take_attempt(is_disposable(orders)), is_over) {
                (None, Ok(true)) => return run,
                (None, Ok(false)) => continue,
                (Some(attempt), _) => Fault::Attempt(attempt),
                (None, Err(fault)) => fault,
            };
            self.is_spoiled = true;
            run.steps.truncate(if step_by_step {
                returned
            } else {
                case.target().min(orders.len())
            });
            return Run {
                fault: Some(fault),
                ..run
            };
        }
    }

    /// Sends several cases at once. Gives `None` if one tried I/O, hung or crashed, which leaves the
    /// others in doubt.
    pub fn run_together(
        &mut self,
        cases: &[&Case],
        orders: &[Vec<Order>],
        locator: &mut Locator,
    ) -> Option<Vec<Run>> {
        let requests = cases.iter().zip(orders);
        let requests = Vec::from_iter(
            requests.map(|(case, orders)| wire::framed(&wire::request(case, orders, false, 0))),
        );
        (requests.iter().map(Vec::len).sum::<usize>() <= LONGEST_UNREAD).then_some(())?;
        self.may_be_answered = orders.iter().any(|orders| is_disposable(orders));
        let (replies, fault) = self.exchange_all(&requests);
        let all_are_disposable = orders.iter().all(|orders| is_disposable(orders));
        let runs = replies
            .iter()
            .zip(orders)
            .map(|(reply, orders)| Reply(reply).whole_run(orders, locator));
        let runs = runs.collect::<Option<_>>().filter(|_| fault.is_none());
        self.is_spoiled = self.take_attempt(all_are_disposable).is_some() || runs.is_none();
        runs.filter(|_| !self.is_spoiled)
    }

    /// Adds the runs whose reply is new to `runs`. If one spoils the worker, it returns the variations in doubt.
    pub fn run_varied(
        &mut self,
        (case, orders): (&Case, &[Order]),
        variations: RangeInclusive<u32>,
        locator: &mut Locator,
        runs: &mut Vec<Run>,
    ) -> Option<RangeInclusive<u32>> {
        let mut request = wire::framed(&wire::request(case, orders, false, 0));
        let batch = (LONGEST_UNREAD / request.len()).clamp(1, VARIATIONS_AT_ONCE);
        let (mut replies, deadline) = (HashSet::new(), Instant::now() + TIME_FOR_VARIATIONS);
        self.may_be_answered = is_disposable(orders);
        for first in variations.clone().step_by(batch) {
            let sent = first..=(first + batch as u32 - 1).min(*variations.end());
            let requests = sent.clone().map(|variation| {
                request[4..8].copy_from_slice(&variation.to_le_bytes());
                request.clone()
            });
            let (answered, fault) = self.exchange_all(&Vec::from_iter(requests));
            for reply in answered
                .into_iter()
                .filter(|reply| replies.insert(reply.clone()))
            {
                let mut run = Run::default();
                Reply(&reply).read_into(&mut run, orders, locator);
                runs.push(run);
            }
            self.is_spoiled = self.take_attempt(is_disposable(orders)).is_some() || fault.is_some();
            if self.is_spoiled {
                return Some(sent);
            }
            if replies.len() >= MOST_DIFFERENT_RUNS
                || self.bytes_fed >= MOST_BYTES_FED
                || Instant::now() > deadline
            {
                break;
            }
        }
        None
    }

    /// How many requests of this length can be sent without reading a reply.
    pub fn room_for(request: &[u8]) -> usize {
        LONGEST_UNREAD / request.len()
    }

    /// Sends framed requests at once, and returns the replies up to the first that does not come, with why.
    fn exchange_all(&mut self, requests: &[Vec<u8>]) -> Replies {
        let (all, mut replies) = (requests.concat(), Vec::new());
        self.bytes_fed += all.len();
        let ended = self.socket.get_mut().write_all(&all).and_then(|()| {
            (requests.iter()).try_for_each(|_| self.receive().map(|reply| replies.push(reply)))
        });
        self.is_spoiled |= ended.is_err();
        (replies, ended.err().map(fault_of))
    }

    /// The same in the seeded build.
    pub fn replies(&mut self, requests: &[Vec<u8>], orders: &[Order]) -> Replies {
        self.may_be_answered = is_disposable(orders);
        self.timeout = if self.may_be_answered {
            TIMEOUT
        } else {
            MUTANT_TIMEOUT
        };
        let replies = self.exchange_all(requests);
        // What a mutant tries is refused like anything else, and is no news.
        self.take_attempt(true);
        replies
    }

    /// Has a new process take its place.
    pub fn spoil(&mut self) {
        self.is_spoiled = true;
    }

    /// What the threads that a case left behind go on to try.
    pub fn late_attempt(&mut self, orders: &[Order]) -> Option<String> {
        let tasks = format!("/proc/{}/task", self.guest.child().id());
        let deadline = Instant::now() + LATE_THREAD_TIMEOUT;
        while std::fs::read_dir(&tasks).is_ok_and(|threads| threads.count() > 2)
            && Instant::now() < deadline
        {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.take_attempt(is_disposable(orders))
    }
}
