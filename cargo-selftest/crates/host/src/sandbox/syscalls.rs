//! Which system calls replayed code may make, and what to call the others.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};

use libc::*;
use seccompiler::{BackendError, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use super::{Reach, servers};

/// What the loader, the C library and the standard library read by themselves.
pub const SYSTEM_PATHS: [&str; 21] = [
    "/usr/lib",
    "/usr/lib64",
    "/usr/local/lib",
    "/usr/share/zoneinfo",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/ld.so.preload",
    "/etc/localtime",
    "/dev/null",
    "/dev/urandom",
    "/dev/random",
    "/proc/self",
    "/proc/stat",
    "/proc/sys",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/fs/cgroup",
    "/sys/devices/system",
    "/sys/kernel/mm",
];

/// Memory, threads, signals, time, and descriptors that the process made itself.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mlock, SYS_munlock, SYS_membarrier,
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_getcpu,
    SYS_exit, SYS_exit_group, SYS_restart_syscall, SYS_prctl, SYS_prlimit64, SYS_getrusage, SYS_uname, SYS_sysinfo,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack,
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_nanosleep, SYS_clock_nanosleep, SYS_getrandom,
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getcwd,
    SYS_write, SYS_writev, SYS_pread64, SYS_lseek, SYS_fstat, SYS_getdents64, SYS_close, SYS_dup, SYS_dup3, SYS_fcntl, SYS_ioctl,
    SYS_pipe2, SYS_eventfd2, SYS_socketpair, SYS_recvfrom, SYS_recvmsg, SYS_shutdown, SYS_getsockopt, SYS_setsockopt,
    SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_timerfd_create, SYS_timerfd_settime,
];

/// Older calls, which only some architectures have.
#[cfg(target_arch = "x86_64")]
mod legacy {
    use libc::*;
    pub const HARMLESS: &[c_long] = &[
        SYS_arch_prctl,
        SYS_poll,
        SYS_select,
        SYS_epoll_wait,
        SYS_dup2,
        SYS_pipe,
        SYS_time,
    ];
    pub const OPEN: &[c_long] = &[SYS_open];
    pub const LOOK: &[c_long] = &[SYS_stat, SYS_lstat, SYS_access, SYS_readlink];
    pub const DELETE: &[c_long] = &[SYS_unlink, SYS_rmdir];
    pub const CHANGE: &[c_long] = &[
        SYS_creat,
        SYS_mkdir,
        SYS_rename,
        SYS_link,
        SYS_symlink,
        SYS_chmod,
        SYS_chown,
        SYS_lchown,
    ];
    pub const START: &[c_long] = &[SYS_fork, SYS_vfork];
    pub const IN_SCRATCH: &[c_long] = &[SYS_unlink, SYS_rmdir, SYS_mkdir, SYS_rename];
}

#[cfg(not(target_arch = "x86_64"))]
mod legacy {
    pub const HARMLESS: &[libc::c_long] = &[];
    pub use {
        HARMLESS as CHANGE, HARMLESS as DELETE, HARMLESS as IN_SCRATCH, HARMLESS as LOOK,
        HARMLESS as OPEN, HARMLESS as START,
    };
}

/// The calls that go through without being looked at.
pub fn harmless() -> Result<BTreeMap<i64, Vec<SeccompRule>>, BackendError> {
    let when = |argument, operator| {
        Ok(vec![SeccompRule::new(vec![SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Qword,
            operator,
            0,
        )?])?])
    };
    let mut rules: BTreeMap<_, _> = HARMLESS
        .iter()
        .chain(legacy::HARMLESS)
        .map(|&call| (call, Vec::new()))
        .collect();
    // Not from standard input, and not to an address.
    rules.insert(SYS_read, when(0, SeccompCmpOp::Ne)?);
    rules.insert(SYS_readv, when(0, SeccompCmpOp::Ne)?);
    rules.insert(SYS_sendto, when(4, SeccompCmpOp::Eq)?);
    Ok(rules)
}

/// What becomes of a call that only the case of a disposable fixture may make.
pub enum Permission {
    Granted,
    /// It is refused, and a client goes on without.
    Overlooked,
}

/// Decides on the calls of one child.
pub struct Judge {
    reach: Reach,
    /// The child, from the moment that it runs the program. Until then, it runs our code.
    child: Option<u32>,
}

impl Judge {
    pub fn new(mut reach: Reach) -> Judge {
        reach.readable.extend(SYSTEM_PATHS.map(PathBuf::from));
        Judge { reach, child: None }
    }

    /// What the thread is trying to do, if it may not.
    #[expect(non_upper_case_globals, reason = "the names are libc's")]
    pub fn objection(&mut self, thread: u32, call: c_long, args: [u64; 6]) -> Option<String> {
        let Some(child) = self.child else {
            self.child = (call == SYS_execve).then_some(thread);
            return None;
        };
        let path = |argument: usize| read_path(thread, args[argument]);
        let look = |path: String| {
            (!self.may_read(&path)).then(|| format!("reads `{}`", path.escape_debug()))
        };
        let on = |verb: &str, path: String| Some(format!("{verb} `{}`", path.escape_debug()));
        let unless_thread =
            |flags: u64| (flags & CLONE_THREAD as u64 == 0).then(|| "starts a program".to_owned());
        match call {
            SYS_openat if args[2] as c_int & (O_ACCMODE | O_CREAT | O_TRUNC) == O_RDONLY => {
                look(path(1))
            }
            _ if legacy::OPEN.contains(&call) => {
                match args[1] as c_int & (O_ACCMODE | O_CREAT | O_TRUNC) {
                    O_RDONLY => look(path(0)),
                    _ => on("writes", path(0)),
                }
            }
            SYS_openat if path(1) == "/dev/null" => None,
            SYS_newfstatat | SYS_statx | SYS_faccessat | SYS_faccessat2 | SYS_readlinkat => {
                look(path(1))
            }
            _ if legacy::LOOK.contains(&call) || call == SYS_statfs => look(path(0)),
            SYS_unlinkat => on("deletes", path(1)),
            _ if legacy::DELETE.contains(&call) => on("deletes", path(0)),
            SYS_openat | SYS_openat2 | SYS_mkdirat | SYS_renameat2 | SYS_linkat | SYS_fchmodat
            | SYS_fchownat => on("writes", path(1)),
            _ if legacy::CHANGE.contains(&call) || call == SYS_truncate => on("writes", path(0)),
            SYS_connect if !self.reach.servers.is_empty() => {
                Some(match super::socket_address(&read_memory(thread, args[1])) {
                    Some(address) => format!("connects to {address}"),
                    None => "opens a socket".to_owned(),
                })
            }
            SYS_socket | SYS_connect | SYS_bind | SYS_sendto | SYS_sendmsg => {
                Some("opens a socket".to_owned())
            }
            SYS_read | SYS_readv => Some("reads standard input".to_owned()),
            SYS_clone => unless_thread(args[0]),
            SYS_clone3 => unless_thread(
                read_memory(thread, args[0])
                    .first_chunk()
                    .map_or(0, |flags| u64::from_ne_bytes(*flags)),
            ),
            _ if legacy::START.contains(&call) || call == SYS_execve || call == SYS_execveat => {
                unless_thread(0)
            }
            SYS_kill | SYS_tgkill if args[0] == u64::from(child) => None,
            SYS_kill | SYS_tgkill | SYS_tkill => Some("signals another process".to_owned()),
            SYS_chdir | SYS_fchdir => Some("changes the working directory".to_owned()),
            _ => Some(format!("makes system call {call}")),
        }
    }

    pub fn permission(&self, thread: u32, call: c_long, args: [u64; 6]) -> Option<Permission> {
        let in_scratch = self
            .is_in_scratch(thread, call, args)
            .then_some(Permission::Granted);
        in_scratch.or_else(|| servers::permission(&self.reach.servers, thread, call, args))
    }

    /// Whether the call stays inside the temporary directory. Landlock holds it to that, whatever it turns out to name.
    #[expect(non_upper_case_globals, reason = "the names are libc's")]
    fn is_in_scratch(&self, thread: u32, call: c_long, args: [u64; 6]) -> bool {
        let of_descriptor = |at: usize| {
            std::fs::read_link(format!("/proc/{thread}/fd/{}", args[at] as c_int))
                .unwrap_or_default()
        };
        let path = |at: usize| PathBuf::from(read_path(thread, args[at]));
        let path_at = |at: usize| of_descriptor(at).join(path(at + 1));
        let is_inside = |path: PathBuf| {
            path.starts_with(&self.reach.scratch)
                && path.components().all(|part| part != Component::ParentDir)
        };
        // A database resolves its path step by step.
        let is_on_the_way = |path: PathBuf| {
            path.is_absolute() && (self.reach.scratch.starts_with(&path) || is_inside(path))
        };
        match call {
            SYS_pwrite64 | SYS_fsync | SYS_fdatasync | SYS_ftruncate | SYS_fallocate
            | SYS_flock | SYS_fchown | SYS_fchmod => is_inside(of_descriptor(0)),
            SYS_openat | SYS_mkdirat | SYS_unlinkat => is_inside(path_at(0)),
            SYS_renameat2 => is_inside(path_at(0)) && is_inside(path_at(2)),
            SYS_newfstatat | SYS_statx | SYS_faccessat | SYS_faccessat2 | SYS_readlinkat => {
                is_on_the_way(path_at(0))
            }
            _ if legacy::LOOK.contains(&call) => is_on_the_way(path(0)),
            _ => legacy::IN_SCRATCH.contains(&call) && is_inside(path(0)),
        }
    }

    fn may_read(&self, text: &str) -> bool {
        let path = Path::new(text);
        // The loader tries many places for each library. Landlock decides on those.
        let is_library = path.is_absolute() && (text.ends_with(".so") || text.contains(".so."));
        let climbs = path.components().any(|part| part == Component::ParentDir);
        // An empty path names a descriptor that is open already.
        text.is_empty()
            || self
                .reach
                .readable
                .iter()
                .any(|root| root.parent().is_none())
            || is_library
            || (!climbs
                && self
                    .reach
                    .readable
                    .iter()
                    .any(|root| path.starts_with(root)))
    }
}

pub fn read_path(thread: u32, address: u64) -> String {
    let bytes = read_memory(thread, address);
    CStr::from_bytes_until_nul(&bytes)
        .map_or(String::new(), |path| path.to_string_lossy().into_owned())
}

/// Reads the thread's memory, up to the longest path or to the end of the mapping.
pub fn read_memory(thread: u32, address: u64) -> Vec<u8> {
    let mut bytes = vec![0; PATH_MAX as usize];
    match File::open(format!("/proc/{thread}/mem"))
        .and_then(|memory| memory.read_at(&mut bytes, address))
    {
        Ok(length) => bytes.truncate(length),
        // Only a null path is harmless, and must not be mistaken for one that we could not read.
        Err(_) if address == 0 => bytes.clear(),
        Err(_) => bytes = b"?\0".to_vec(),
    }
    bytes
}
