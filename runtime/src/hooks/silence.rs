//! The wait for an answer that never comes, which the caller is expected to give up.

use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::lock;

/// `cargo test` has no time-out, so a caller that no longer gives up would hang it.
const TIMEOUT: Duration = Duration::from_secs(8);

/// Ready once it is plain that the caller does not give up.
pub(crate) struct Silence(Arc<(Mutex<State>, Condvar)>);

#[derive(Default)]
struct State {
    is_over: bool,
    waker: Option<Waker>,
}

impl Silence {
    /// It is endless if whoever runs the case has a deadline for it.
    pub fn new(is_endless: bool) -> Silence {
        let silence = Silence(Arc::default());
        if is_endless {
            return silence;
        }
        let shared = Arc::clone(&silence.0);
        let alarm = move || {
            let (state, ended) = &*shared;
            drop(ended.wait_timeout_while(lock(state), TIMEOUT, |state| !state.is_over));
            let mut state = lock(state);
            state.is_over = true;
            let waker = state.waker.take();
            drop(state);
            waker.into_iter().for_each(Waker::wake);
        };
        // Without a thread it is endless, which is right for every caller that does give up.
        drop(std::thread::Builder::new().spawn(alarm));
        silence
    }
}

impl Future for Silence {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let mut state = lock(&self.0.0);
        state.waker = Some(context.waker().clone());
        if state.is_over {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        *lock(&self.0.0) = State {
            is_over: true,
            waker: None,
        };
        self.0.1.notify_one();
    }
}
