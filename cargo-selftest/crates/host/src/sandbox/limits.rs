//! What a child is held to, besides its confinement.
//!
//! None of this runs between `fork` and `exec`, where it can be helped. That would make `Command` fork
//! this process, which takes ten times as long as the rest of a short run once a search has grown it.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

const MOST_MEMORY: libc::rlim_t = 640 << 20;

/// For the thread that starts a child, which inherits it. Where the system refuses, addresses stay random.
pub fn fix_addresses() {
    // SAFETY: it only sets a flag of this thread.
    unsafe { libc::personality(libc::ADDR_NO_RANDOMIZE as libc::c_ulong) };
}

/// For that thread too.
pub fn keep_to_one_core() {
    // SAFETY: the set is plain data, and its size is passed along.
    unsafe {
        let mut cores: libc::cpu_set_t = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu().max(0) as usize, &mut cores);
        libc::sched_setaffinity(0, size_of_val(&cores), &cores);
    }
}

pub fn limit_resources(child: &Child) {
    for (resource, most) in [
        (libc::RLIMIT_DATA, MOST_MEMORY),
        (libc::RLIMIT_FSIZE, MOST_MEMORY),
        (libc::RLIMIT_CORE, 0),
    ] {
        let limit = libc::rlimit {
            rlim_cur: most,
            rlim_max: most,
        };
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe {
            libc::prlimit(
                child.id().cast_signed(),
                resource,
                &limit,
                std::ptr::null_mut(),
            )
        };
    }
}

/// For a child without the preloaded library, which otherwise does this.
pub fn end_with_parent(command: &mut Command) {
    // SAFETY: the closure makes only a system call, which is allowed between fork and exec.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}
