//! What `#[selftest::case]` runs a test with.

#[cfg(feature = "instrumented")]
mod libtest;
#[cfg(feature = "instrumented")]
pub(crate) mod trial;

use core::fmt::Debug;
use core::pin::pin;
use core::task::{Context, Poll, Waker};

#[cfg(feature = "instrumented")]
pub use self::libtest::run_test;
#[cfg(feature = "testlets")]
pub(crate) use self::libtest::{complaint, is_ok, try_case};

/// Without hooks there are no local verdicts, so the standard harness judges alone.
#[cfg(not(feature = "instrumented"))]
#[track_caller]
pub fn run_test<R: Returned>(_should_panic: Option<&str>, body: impl FnOnce() -> R) {
    if let Some(error) = body().error() {
        panic!("Error: {error:?}");
    }
}

#[diagnostic::on_unimplemented(message = "a case returns `()` or a `Result`, and not `{Self}`")]
pub trait Returned {
    fn error(&self) -> Option<&dyn Debug>;
}

impl Returned for () {
    fn error(&self) -> Option<&dyn Debug> {
        None
    }
}

impl<T: Returned, E: Debug> Returned for Result<T, E> {
    fn error(&self) -> Option<&dyn Debug> {
        match self {
            Ok(value) => value.error(),
            Err(error) => Some(error),
        }
    }
}

/// Names the output of an `async` block.
pub fn with_output<T, F: Future<Output = T>>(future: F) -> F {
    future
}

/// Runs a future to its end on this thread.
///
/// It has no reactor, so a future that needs tokio's timers or sockets needs tokio. With the
/// `hooks` feature the thread sleeps until it is woken; without, it polls in a loop.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let mut future = pin!(future.into_future());
    let (waker, wait) = waiting();
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => wait(),
        }
    }
}

#[cfg(feature = "instrumented")]
fn waiting() -> (Waker, fn()) {
    use std::sync::Arc;
    use std::thread::{self, Thread};

    struct Unpark(Thread);

    impl std::task::Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    (Arc::new(Unpark(thread::current())).into(), thread::park)
}

#[cfg(not(feature = "instrumented"))]
fn waiting() -> (Waker, fn()) {
    (Waker::noop().clone(), core::hint::spin_loop)
}
