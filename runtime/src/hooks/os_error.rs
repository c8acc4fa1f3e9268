//! The thread's last OS error, which the program may still want to read after a hook has run.

/// Puts the error back when it is dropped.
pub(super) struct KeptError(i32);

impl KeptError {
    #[inline]
    pub fn new() -> KeptError {
        KeptError(std::io::Error::last_os_error().raw_os_error().unwrap_or(0))
    }
}

impl Drop for KeptError {
    #[inline]
    fn drop(&mut self) {
        set(self.0);
    }
}

#[cfg(unix)]
#[inline]
fn set(code: i32) {
    unsafe extern "C" {
        #[cfg_attr(
            any(target_vendor = "apple", target_os = "freebsd"),
            link_name = "__error"
        )]
        #[cfg_attr(
            any(target_os = "android", target_os = "netbsd", target_os = "openbsd"),
            link_name = "__errno"
        )]
        #[cfg_attr(
            any(target_os = "illumos", target_os = "solaris"),
            link_name = "___errno"
        )]
        safe fn __errno_location() -> *mut i32;
    }
    // SAFETY: it points to this thread's `errno`.
    unsafe { *__errno_location() = code };
}

#[cfg(windows)]
fn set(code: i32) {
    unsafe extern "system" {
        safe fn SetLastError(code: u32);
    }
    SetLastError(code as u32);
}

#[cfg(not(any(unix, windows)))]
fn set(_: i32) {}
