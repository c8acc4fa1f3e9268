//! Keeps a worker's generated cases from changing anything outside their temporary directory.
//!
//! Landlock guards the files, and seccomp refuses the other calls that can do harm. Each binds this
//! thread and those that it starts, and each is left out where the kernel refuses it.

use std::ffi::{c_int, c_long, c_ulong};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn prctl(option: c_int, ...) -> c_int;
}

const PR_SET_SECCOMP: c_int = 22;
const PR_SET_NO_NEW_PRIVS: c_int = 38;

pub(super) fn this_thread(temporary: Option<&Path>) {
    let (on, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: it takes only numbers.
    if unsafe { prctl(PR_SET_NO_NEW_PRIVS, on, unused, unused, unused) } == 0 {
        guard_files(temporary);
        refuse_calls();
    }
}

const LANDLOCK_CREATE_RULESET: c_long = 444;
const LANDLOCK_ADD_RULE: c_long = 445;
const LANDLOCK_RESTRICT_SELF: c_long = 446;

const WRITE_FILE: u64 = 1 << 1;
/// Writing, and making or removing a file of any kind.
const CHANGE: u64 = WRITE_FILE | 0x1ff0;
const REFER: u64 = 1 << 13;
const TRUNCATE: u64 = 1 << 14;

#[repr(C, packed)]
struct PathBeneath {
    allowed: u64,
    directory: c_int,
}

fn guard_files(temporary: Option<&Path>) {
    let (zero, one): (c_ulong, c_ulong) = (0, 1);
    // SAFETY: each pointer is to a live value of the layout that the call documents, and the
    // descriptor that the second call returns is new.
    unsafe {
        let handled = match syscall(LANDLOCK_CREATE_RULESET, zero, zero, one) {
            ..=0 => return,
            1 => CHANGE,
            2 => CHANGE | REFER,
            _ => CHANGE | REFER | TRUNCATE,
        };
        let size = size_of_val(&handled);
        let ruleset = match syscall(LANDLOCK_CREATE_RULESET, &raw const handled, size, zero) {
            ..0 => return,
            descriptor => OwnedFd::from_raw_fd(descriptor as c_int),
        };
        let ruleset = c_long::from(ruleset.as_raw_fd());
        let null = (Path::new("/dev/null"), handled & (WRITE_FILE | TRUNCATE));
        for (path, allowed) in temporary
            .map(|path| (path, handled))
            .into_iter()
            .chain([null])
        {
            if let Ok(file) = File::open(path) {
                let rule = PathBeneath {
                    allowed,
                    directory: file.as_raw_fd(),
                };
                syscall(LANDLOCK_ADD_RULE, ruleset, one, &raw const rule, zero);
            }
        }
        syscall(LANDLOCK_RESTRICT_SELF, ruleset, zero);
    }
}

/// The number of a call on x86-64, and on AArch64.
type Call = [u32; 2];

/// AArch64 lacks the older calls.
const NONE: u32 = u32::MAX;
const COLUMN: usize = cfg!(target_arch = "aarch64") as usize;
const ARCHITECTURE: Call = [0xc000_003e, 0xc000_00b7];

#[rustfmt::skip]
const REFUSED: &[Call] = &[
    // socket, connect, bind
    [41, 198], [42, 203], [49, 200],
    // execve, execveat, fork, vfork
    [59, 221], [322, 281], [57, NONE], [58, NONE],
    // kill, tkill, rt_sigqueueinfo, rt_tgsigqueueinfo, ptrace, process_vm_writev, setpriority
    [62, 129], [200, 130], [129, 138], [297, 240], [101, 117], [311, 271], [141, 140],
    // truncate, chmod, fchmodat, chown, lchown, fchownat
    [76, 45], [90, NONE], [268, 53], [92, NONE], [94, NONE], [260, 54],
    // utime, utimes, futimesat, utimensat
    [132, NONE], [235, NONE], [261, NONE], [280, 88],
    // setxattr and removexattr, each in three forms
    [188, 5], [189, 6], [190, 7], [197, 14], [198, 15], [199, 16],
    // shmget, shmat, shmctl, semget, semop, semctl, msgget, msgsnd, msgrcv, msgctl, mq_open, mq_unlink
    [29, 194], [30, 196], [31, 195], [64, 190], [65, 193], [66, 191],
    [68, 186], [69, 189], [70, 188], [71, 187], [240, 180], [241, 181],
    // reboot, swapon, swapoff, sethostname, setdomainname, mount, umount2
    [169, 142], [167, 224], [168, 225], [170, 161], [171, 162], [165, 40], [166, 39],
    // settimeofday, clock_settime, adjtimex, clock_adjtime
    [164, 170], [227, 112], [159, 171], [305, 266],
    // init_module, finit_module, delete_module, kexec_load, bpf, add_key, keyctl
    [175, 105], [313, 273], [176, 106], [246, 104], [321, 280], [248, 217], [250, 219],
];
/// fchmod and fchown, which succeed and do nothing, since a database uses them on its own files.
const SKIPPED: [Call; 2] = [[91, 52], [93, 55]];
const SIGNAL_THREAD: Call = [234, 131];
const SEND_TO: Call = [44, 206];
const FACCESSAT2: u32 = 439;
/// From here on, calls such as io_uring's and fchmodat2 are said not to exist. Libraries then use the older ones.
const FIRST_RECENT: u32 = 424;

const ALLOW: u32 = 0x7fff_0000;
const ERRNO: u32 = 0x0005_0000;
const EACCES: u32 = 13;
const ENOSYS: u32 = 38;

/// Of classic BPF: its code, how far to jump if true and if false, and its operand.
#[repr(C)]
struct Instruction(u16, u8, u8, u32);

#[repr(C)]
struct Program(u16, *const Instruction);

fn refuse_calls() {
    // The offsets in `seccomp_data`.
    let (number, architecture, argument) = (0, 4, |position: u32| 16 + 8 * position);
    let load = |offset| Instruction(0x20, 0, 0, offset);
    let unless_equal_skip = |value, count| Instruction(0x15, 0, count, value);
    let end = |action| Instruction(0x06, 0, 0, action);
    let mut program = vec![
        load(architecture),
        Instruction(0x15, 1, 0, ARCHITECTURE[COLUMN]),
        end(ERRNO | ENOSYS),
        load(number),
        unless_equal_skip(FACCESSAT2, 1),
        end(ALLOW),
        Instruction(0x35, 0, 1, FIRST_RECENT),
        end(ERRNO | ENOSYS),
    ];
    for (calls, action) in [(REFUSED, ERRNO | EACCES), (&SKIPPED, ERRNO)] {
        for call in calls {
            program.extend([unless_equal_skip(call[COLUMN], 1), end(action)]);
        }
    }
    // `abort` signals this process, and a message without an address stays on its socket pair.
    for (call, position, only) in [(SIGNAL_THREAD, 0, std::process::id()), (SEND_TO, 5, 0)] {
        program.extend([
            unless_equal_skip(call[COLUMN], 4),
            load(argument(position)),
            unless_equal_skip(only, 1),
            end(ALLOW),
            end(ERRNO | EACCES),
        ]);
    }
    program.push(end(ALLOW));
    let (as_filter, header): (c_ulong, _) = (2, Program(program.len() as u16, program.as_ptr()));
    // SAFETY: the header and the program outlive the call, which copies them.
    unsafe { prctl(PR_SET_SECCOMP, as_filter, &raw const header) };
}
