//! What a program can ask of its own recorder. Without `hooks`, there is none.

/// Pauses or resumes recording. Behaviours that have begun are recorded to their end.
///
/// It does not arm a process whose environment has no `SELFTEST_RECORD`.
#[inline]
pub fn set_recording(is_on: bool) {
    #[cfg(feature = "hooks")]
    crate::recorder::IS_PAUSED.store(!is_on, core::sync::atomic::Ordering::Relaxed);
    _ = is_on;
}

/// How many behaviours the recorder has dropped in production, because it could not keep up.
#[inline]
pub fn dropped_behaviours() -> u64 {
    #[cfg(feature = "hooks")]
    return crate::recorder::dropped();
    #[cfg(not(feature = "hooks"))]
    0
}
