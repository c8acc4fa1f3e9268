//! Has the kernel ask us about the system calls that could reach outside.

use std::ffi::{c_int, c_long, c_ulong};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use super::judge::{Call, Judge, Ruling};
use super::linux::{descriptor, is_readable, syscall};

/// The architecture as the kernel audits it, the number of `seccomp`, and those of the calls.
type Numbers = (u32, c_long, &'static [(u32, Call)]);

const X86_64: Numbers = (
    0xc000_003e,
    317,
    &[
        (41, Call::Socket),
        (42, Call::Connect),
        (49, Call::Bind),
        (62, Call::Kill),
        (112, Call::Escape),
        (425, Call::Escape),
        (76, Call::Change),
        (90, Call::Change),
        (92, Call::Change),
        (94, Call::Change),
        (132, Call::Change),
        (188, Call::Change),
        (235, Call::Change),
        (260, Call::ChangeAt),
        (268, Call::ChangeAt),
        (280, Call::ChangeAt),
        (452, Call::ChangeAt),
    ],
);
const AARCH64: Numbers = (
    0xc000_00b7,
    277,
    &[
        (198, Call::Socket),
        (203, Call::Connect),
        (200, Call::Bind),
        (129, Call::Kill),
        (157, Call::Escape),
        (425, Call::Escape),
        (5, Call::Change),
        (45, Call::Change),
        (53, Call::ChangeAt),
        (54, Call::ChangeAt),
        (88, Call::ChangeAt),
        (452, Call::ChangeAt),
    ],
);

const RECEIVE: c_ulong = 0xc050_2100;
const SEND: c_ulong = 0xc018_2101;
const ADD_FILE: c_ulong = 0x4018_2103;
const EACCES: i32 = 13;

#[repr(C)]
struct Instruction(u16, u8, u8, u32);

#[repr(C)]
struct Filter(u16, *const Instruction);

#[derive(Default)]
#[repr(C)]
struct Notification {
    id: u64,
    thread: u32,
    flags: u32,
    number: u32,
    architecture: u32,
    address: u64,
    args: [u64; 6],
}

/// The id, the result, the error and whether the call is to go ahead.
#[repr(C)]
struct Response(u64, i64, i32, u32);

/// The id, a flag that the number is given, our descriptor, its number in the child and its flags there.
#[repr(C)]
struct Handover(u64, u32, u32, u32, u32);

extern "C" {
    fn ioctl(file: c_int, request: c_ulong, ...) -> c_int;
}

fn numbers() -> io::Result<Numbers> {
    match std::env::consts::ARCH {
        "x86_64" => Ok(X86_64),
        "aarch64" => Ok(AARCH64),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

/// Returns the descriptor on which the calls of this thread, and of what it starts, arrive.
pub fn listen() -> io::Result<OwnedFd> {
    const ALLOW: u32 = 0x7fff_0000;
    const ASK: u32 = 0x7fc0_0000;
    const REFUSE: u32 = 0x0005_0000 | EACCES as u32;
    let (architecture, seccomp, calls) = numbers()?;
    let (load, end) = (
        |offset| Instruction(0x20, 0, 0, offset),
        |how| Instruction(0x06, 0, 0, how),
    );
    let skip = |if_equal, otherwise, value| Instruction(0x15, if_equal, otherwise, value);
    let mut program = vec![load(4), skip(1, 0, architecture), end(REFUSE), load(0)];
    program.extend(
        calls
            .iter()
            .flat_map(|(number, _)| [skip(0, 1, *number), end(ASK)]),
    );
    program.push(end(ALLOW));
    let filter = Filter(program.len() as u16, program.as_ptr());
    // SAFETY: the program outlives the call, which sets a filter (1) with a new listener (8).
    descriptor(unsafe { syscall(seccomp, 1 as c_ulong, 8 as c_ulong, &filter) })
}

/// Answers until nothing uses the filter any more.
pub fn serve(listener: &OwnedFd, judge: &Judge) {
    let (file, calls) = (
        listener.as_raw_fd(),
        numbers().map_or(&[][..], |numbers| numbers.2),
    );
    while is_readable(listener, -1) != Some(false) {
        let mut asked = Notification::default();
        // SAFETY: each request gets the plain structure that it takes.
        unsafe {
            if ioctl(file, RECEIVE, &mut asked) < 0 {
                continue;
            }
            let call = calls.iter().find(|(number, _)| *number == asked.number);
            let response = match call.map_or(Ruling::Refuse, |(_, call)| {
                judge.rule(*call, asked.thread, asked.args)
            }) {
                Ruling::Allow => Response(asked.id, 0, 0, 1),
                Ruling::Refuse => Response(asked.id, 0, -EACCES, 0),
                Ruling::Replace(socket, flags) => {
                    let handover = Handover(
                        asked.id,
                        1,
                        socket.as_raw_fd() as u32,
                        asked.args[0] as u32,
                        flags,
                    );
                    let is_taken = ioctl(file, ADD_FILE, &handover) >= 0;
                    Response(asked.id, 0, if is_taken { 0 } else { -EACCES }, 0)
                }
            };
            ioctl(file, SEND, &response);
        }
    }
}
