//! Hands the calling context on to another task or thread.

/// Runs the future in the context of the call or the case that is running now, wherever it is polled.
///
/// A future that a service gives to `spawn` in its own body gets this by itself.
pub fn in_context<F: Future>(future: F) -> impl Future<Output = F::Output> {
    #[cfg(feature = "instrumented")]
    let future = crate::hooks::Context::current().carry(future);
    future
}

/// Like [`in_context`], for a closure that another thread will run.
pub fn in_context_fn<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    #[cfg(feature = "instrumented")]
    let work = {
        let mut context = crate::hooks::Context::current();
        move || context.run(work)
    };
    work
}

/// [`in_context`] for a task whose handle is thrown away.
#[cfg(feature = "instrumented")]
pub fn detached<F: Future>(future: F) -> impl Future<Output = F::Output> {
    crate::hooks::Context::current().detached().carry(future)
}

#[cfg(feature = "instrumented")]
pub fn detached_fn<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let mut context = crate::hooks::Context::current().detached();
    move || context.run(work)
}
