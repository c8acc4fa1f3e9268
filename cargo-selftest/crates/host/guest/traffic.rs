//! Preloaded into a recorded command. In the package's own binaries, it tells `cargo selftest` what
//! they are asked, over a socket. Nothing of that is written to disk here.
//!
//! `src/traffic/events.rs` is the other end.
#![cfg(target_os = "linux")]
#![expect(
    clippy::missing_safety_doc,
    reason = "each function is as safe as the C library's of its name"
)]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::slice::from_raw_parts;
use std::sync::{Mutex, OnceLock};

const HELLO: u8 = 0;
const VARIABLE: u8 = 1;
const LISTENS: u8 = 2;
const ACCEPTED: u8 = 3;
const CONNECTS: u8 = 4;
const RECEIVED: u8 = 5;
const SENT: u8 = 6;
const READS: u8 = 7;
const WRITES: u8 = 8;
const EXITS: u8 = 9;

const WORKING_DIRECTORY: c_int = -100;
const PEEK: c_int = 2;

/// The socket, and the process that may use it. A forked child may not.
static RECORDER: OnceLock<(Mutex<UnixStream>, u32)> = OnceLock::new();

thread_local!(static IS_TELLING: Cell<bool> = const { Cell::new(false) });

unsafe extern "C" {
    fn dlsym(handle: isize, name: *const c_char) -> usize;
    fn __errno_location() -> *mut c_int;
    fn on_exit(callback: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    fn statx(
        directory: c_int,
        path: *const c_char,
        flags: c_int,
        mask: c_uint,
        out: *mut [u64; 32],
    ) -> c_int;
    fn getsockname(socket: c_int, address: *mut [u8; 128], length: *mut u32) -> c_int;
}

/// Runs `work` if this process is recorded, unless it is our own code that made the call.
fn recording(work: impl FnOnce(&dyn Fn(u8, u64, &[u8]))) {
    let Some((socket, _)) = RECORDER
        .get()
        .filter(|(_, process)| *process == std::process::id())
    else {
        return;
    };
    if IS_TELLING.replace(true) {
        return;
    }
    // SAFETY: it is this thread's own.
    let error = unsafe { *__errno_location() };
    work(&|kind, id, bytes| {
        let Ok(mut socket) = socket.lock() else {
            return;
        };
        let event = [
            &[kind][..],
            &id.to_le_bytes(),
            &(bytes.len() as u32).to_le_bytes(),
            bytes,
        ]
        .concat();
        // A file is looked at before the program can change it.
        if socket.write_all(&event).is_ok() && matches!(kind, HELLO | VARIABLE | READS | WRITES) {
            _ = socket.read_exact(&mut [0]);
        }
    });
    // SAFETY: as above.
    unsafe { *__errno_location() = error };
    IS_TELLING.set(false);
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = {
    extern "C" fn exits(status: c_int, _: usize) {
        recording(|tell| tell(EXITS, (status & 0xff) as u64, &[]));
    }
    fn connect() -> Option<()> {
        let (program, names) = (
            std::env::current_exe().ok()?,
            std::env::var("SELFTEST_PROGRAMS").ok()?,
        );
        let name = program.file_name()?.to_str()?;
        names.split('/').find(|own| *own == name)?;
        let socket = UnixStream::connect(std::env::var_os("SELFTEST_TRAFFIC")?).ok()?;
        RECORDER
            .set((Mutex::new(socket), std::process::id()))
            .ok()?;
        recording(|tell| {
            let read = |name| std::fs::read(format!("/proc/self/{name}")).unwrap_or_default();
            let (directory, args) = (std::env::current_dir().unwrap_or_default(), read("cmdline"));
            let count = args.iter().filter(|byte| **byte == 0).count();
            let start = [
                name.as_bytes(),
                b"\0",
                directory.as_os_str().as_bytes(),
                b"\0",
            ];
            tell(
                HELLO,
                count as u64,
                &[start.concat(), args, read("environ")].concat(),
            );
        });
        // SAFETY: the function is of the type that it takes.
        (unsafe { on_exit(exits, 0) } == 0).then_some(())
    }
    extern "C" fn start() {
        connect();
    }
    start
};

/// A socket is known by its inode, which its clones share. Standard input is 0.
fn stream(file: c_int) -> Option<u64> {
    let mut about = [0; 32];
    // SAFETY: the buffer is as large as a `struct statx`. The flag lets the path be empty.
    let is_known = unsafe { statx(file, c"".as_ptr(), 0x1000, 0x101, &mut about) } == 0;
    let is_socket = is_known && (about[3] >> 32) & 0o170_000 == 0o140_000;
    if file == 0 {
        Some(0)
    } else {
        is_socket.then_some(about[4])
    }
}

/// `parts` are the buffers of a call, which moved `count` bytes through them.
unsafe fn moved(kind: u8, file: c_int, parts: *const [usize; 2], length: c_int, count: isize) {
    recording(|tell| {
        let Some(id) = (count > 0).then(|| stream(file)).flatten() else {
            return;
        };
        // SAFETY: the call has just used them.
        let bytes = unsafe {
            let parts = from_raw_parts(parts, length as usize)
                .iter()
                .filter(|[_, length]| *length > 0);
            let bytes =
                parts.flat_map(|[start, length]| from_raw_parts(*start as *const u8, *length));
            Vec::from_iter(bytes.take(count as usize).copied())
        };
        tell(kind, id, &bytes);
    });
}

unsafe fn touches(directory: c_int, path: *const c_char, flags: c_int) {
    recording(|tell| {
        let start = match directory {
            WORKING_DIRECTORY => std::env::current_dir(),
            file => std::fs::read_link(format!("/proc/self/fd/{file}")),
        };
        // SAFETY: the program passes a C string.
        let path = std::ffi::OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
        let kind = if flags & 0o103 == 0 { READS } else { WRITES };
        tell(
            kind,
            flags as u64,
            start.unwrap_or_default().join(path).as_os_str().as_bytes(),
        );
    });
}

fn accepted(listener: c_int, socket: c_int) {
    recording(|tell| {
        if let Some((listener, id)) = stream(listener).zip(stream(socket)) {
            tell(ACCEPTED, id, &listener.to_le_bytes());
        }
    });
}

/// Defines a function of the C library anew: what is done before the real one, and with its result.
macro_rules! hooks {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) -> $result:ty { $($before:expr)?; |$value:pat_param| $after:expr })*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($arg: $ty),*) -> $result {
            static REAL: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
            let relaxed = std::sync::atomic::Ordering::Relaxed;
            // SAFETY: the next library's function of this name has this type, and gets what the caller gave.
            unsafe {
                if REAL.load(relaxed) == 0 {
                    REAL.store(dlsym(-1, concat!(stringify!($name), "\0").as_ptr().cast()), relaxed);
                }
                let real = std::mem::transmute::<usize, unsafe extern "C" fn($($ty),*) -> $result>(REAL.load(relaxed));
                $($before;)?
                let result = real($($arg),*);
                let $value = result;
                $after;
                result
            }
        }
    )*};
}

type Path = *const c_char;
type Buffers = *const [usize; 2];

hooks! {
    fn read(file: c_int, start: usize, length: usize) -> isize { ; |count| moved(RECEIVED, file, &[start, length], 1, count) }
    fn write(file: c_int, start: usize, length: usize) -> isize { ; |count| moved(SENT, file, &[start, length], 1, count) }
    fn readv(file: c_int, parts: Buffers, length: c_int) -> isize { ; |count| moved(RECEIVED, file, parts, length, count) }
    fn writev(file: c_int, parts: Buffers, length: c_int) -> isize { ; |count| moved(SENT, file, parts, length, count) }
    fn recv(file: c_int, start: usize, length: usize, flags: c_int) -> isize {
        ; |count| moved(RECEIVED, file, &[start, length], 1, if flags & PEEK == 0 { count } else { 0 })
    }
    fn send(file: c_int, start: usize, length: usize, flags: c_int) -> isize { ; |count| moved(SENT, file, &[start, length], 1, count) }
    fn sendmsg(file: c_int, message: *const [usize; 4], flags: c_int) -> isize {
        ; |count| moved(SENT, file, (*message)[2] as Buffers, (*message)[3] as c_int, count)
    }
    fn accept(listener: c_int, address: usize, length: usize) -> c_int { ; |socket| accepted(listener, socket) }
    fn accept4(listener: c_int, address: usize, length: usize, flags: c_int) -> c_int { ; |socket| accepted(listener, socket) }
    fn listen(socket: c_int, backlog: c_int) -> c_int {
        ; |_| recording(|tell| {
            let mut address = [0; 128];
            getsockname(socket, &mut address, &mut 128);
            tell(LISTENS, stream(socket).unwrap_or(0), &address);
        })
    }
    fn connect(socket: c_int, address: *const u8, length: u32) -> c_int {
        ; |_| recording(|tell| tell(CONNECTS, stream(socket).unwrap_or(0), from_raw_parts(address, length as usize)))
    }
    fn getenv(name: Path) -> Path {
        ; |value| if !value.is_null() {
            recording(|tell| tell(VARIABLE, 0, &[CStr::from_ptr(name).to_bytes_with_nul(), CStr::from_ptr(value).to_bytes()].concat()))
        }
    }
    fn open(path: Path, flags: c_int, mode: c_uint) -> c_int { touches(WORKING_DIRECTORY, path, flags); |_| {} }
    fn open64(path: Path, flags: c_int, mode: c_uint) -> c_int { touches(WORKING_DIRECTORY, path, flags); |_| {} }
    fn openat(directory: c_int, path: Path, flags: c_int, mode: c_uint) -> c_int { touches(directory, path, flags); |_| {} }
    fn openat64(directory: c_int, path: Path, flags: c_int, mode: c_uint) -> c_int { touches(directory, path, flags); |_| {} }
    fn opendir(path: Path) -> *mut c_void { touches(WORKING_DIRECTORY, path, 0); |_| {} }
    fn mkdir(path: Path, mode: c_uint) -> c_int { touches(WORKING_DIRECTORY, path, 1); |_| {} }
    fn unlink(path: Path) -> c_int { touches(WORKING_DIRECTORY, path, 1); |_| {} }
    fn rename(old: Path, new: Path) -> c_int { [old, new].into_iter().for_each(|path| touches(WORKING_DIRECTORY, path, 1)); |_| {} }
}
