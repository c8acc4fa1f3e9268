//! Landlock and seccomp on Linux.
//!
//! Both bind a thread and whatever it starts, so a thread of ours takes them on and then starts
//! the child. seccomp hands each system call that is not plainly harmless to a second thread,
//! which notes it and refuses it. Landlock stands behind that, should a call change after we looked.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus,
    path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::syscalls::{self, Judge, Permission};
use super::{Attempts, Reach, Unavailable};

/// What this system lacks for confinement, if anything.
pub fn lack() -> Option<Unavailable> {
    let try_both = || {
        // Letting a call continue came with Linux 5.5, before Landlock, so this covers it.
        if let Err(error) = restrict_files(&[], None) {
            return Some(Unavailable {
                cause: format!("Landlock is not available: {error}"),
                help: "run on Linux 5.13 or later with Landlock on",
            });
        }
        listen().err().map(|error| Unavailable {
            cause: format!("seccomp refused a listener: {error}"),
            help: match error.raw_os_error() {
                // The kernel allows one listener for a process and all that it starts.
                Some(libc::EBUSY) => "run outside the program that supervises this one; in WSL that is mirrored networking, which `networkingMode=nat` in `.wslconfig` turns off",
                _ => "run where the `seccomp` system call is allowed, with user notification",
            },
        })
    };
    std::thread::spawn(try_both)
        .join()
        .expect("it does not panic")
}

/// Starts the supervisor, and returns what confines the thread that calls it.
pub fn supervised(reach: Reach, attempts: Attempts) -> impl FnOnce() -> io::Result<()> + Send {
    let (send_listener, listener) = mpsc::channel();
    let judge = Judge::new(reach.clone());
    std::thread::spawn(move || {
        listener
            .recv()
            .map(|listener| supervise(&listener, judge, &attempts))
    });
    move || {
        restrict_files(&reach.readable, Some(&reach.scratch)).map_err(io::Error::other)?;
        send_listener.send(listen()?).map_err(io::Error::other)
    }
}

/// Returns the descriptor on which this thread's doubtful system calls arrive.
fn listen() -> io::Result<OwnedFd> {
    let program = filter().map_err(io::Error::other)?;
    let program = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut().cast(),
    };
    // SAFETY: the program outlives the call, and on success the result is a new descriptor.
    unsafe {
        match libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &program,
        ) {
            -1 => Err(io::Error::last_os_error()),
            listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
        }
    }
}

fn restrict_files(
    readable: &[PathBuf],
    writable: Option<&Path>,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let abi = ABI::V5;
    let system = syscalls::SYSTEM_PATHS
        .iter()
        .chain(&["/proc"])
        .map(PathBuf::from);
    let status = Ruleset::default()
        .handle_access(AccessFs::from_all(abi))?
        .create()?
        .add_rules(path_beneath_rules(
            system.chain(readable.iter().cloned()),
            AccessFs::from_read(abi),
        ))?
        .add_rules(path_beneath_rules(["/dev/null"], AccessFs::from_file(abi)))?
        .add_rules(path_beneath_rules(
            writable,
            AccessFs::from_all(abi) & !(AccessFs::Execute | AccessFs::MakeSym),
        ))?
        .restrict_self()?;
    if status.ruleset == RulesetStatus::NotEnforced {
        Err("the kernel does not enforce it".into())
    } else {
        Ok(())
    }
}

fn filter() -> Result<BpfProgram, seccompiler::BackendError> {
    // seccompiler has no action for user notification, so another is compiled and then replaced.
    let placeholder = SeccompAction::Trace(0);
    let architecture = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(
        syscalls::harmless()?,
        placeholder.clone(),
        SeccompAction::Allow,
        architecture,
    )?;
    let mut program = BpfProgram::try_from(filter)?;
    for instruction in &mut program {
        if u32::from(instruction.code) == libc::BPF_RET | libc::BPF_K
            && instruction.k == u32::from(placeholder.clone())
        {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    Ok(program)
}

/// Answers until nothing uses the filter any more.
fn supervise(listener: &OwnedFd, mut judge: Judge, attempts: &Attempts) {
    let fd = listener.as_raw_fd();
    loop {
        let mut waiting = libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: plain C structs, of the types that these calls take; the kernel wants `call` zeroed.
        unsafe {
            if libc::poll(&mut waiting, 1, -1) < 0 {
                continue;
            }
            if waiting.revents & libc::POLLIN == 0 {
                return;
            }
            let mut call: libc::seccomp_notif = std::mem::zeroed();
            if libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) < 0 {
                continue;
            }
            let mut answer = libc::seccomp_notif_resp {
                id: call.id,
                val: 0,
                error: 0,
                flags: 0,
            };
            let (thread, number) = (call.pid, call.data.nr.into());
            let objection = judge.objection(thread, number, call.data.args);
            let permission = objection
                .as_ref()
                .and_then(|_| judge.permission(thread, number, call.data.args));
            match objection.is_none() || matches!(permission, Some(Permission::Granted)) {
                true => answer.flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
                false => answer.error = -libc::EACCES,
            }
            if let (Some(objection), Ok(mut noted)) = (objection, attempts.lock()) {
                noted.add(objection, permission.is_some());
            }
            libc::ioctl(fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer);
        }
    }
}
