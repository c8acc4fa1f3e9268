//! The calling context follows a future, and only that future.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use selftest::{block_on, category};

use crate::harness::record;

pub async fn pause() {
    let mut paused = false;
    poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::replace(&mut paused, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}

pub fn poll_once(future: std::pin::Pin<&mut impl Future>) {
    assert!(
        future
            .poll(&mut Context::from_waker(Waker::noop()))
            .is_pending()
    );
}

#[selftest::service]
fn double(n: u8) -> u8 {
    n * 2
}

#[selftest::service]
async fn slow(n: u8) -> u8 {
    pause().await;
    double(n)
}

#[selftest::service]
async fn both() -> (u8, u8) {
    tokio::join!(biased; slow(1), slow(2))
}

#[test]
fn awaits_inside_a_macro_keep_their_caller_and_do_not_leak_it() {
    let recording = record(|| {
        let mut future = pin!(both());
        double(7);
        poll_once(future.as_mut());
        double(8);
        block_on(future);
    });
    assert_eq!(
        recording.lines(),
        [
            "double(7) -> 14",
            "both() -> (2, 4)",
            "both > slow(1) -> 2",
            "both > slow(2) -> 4",
            "double(8) -> 16",
            "slow > double(1) -> 2",
            "slow > double(2) -> 4",
        ]
    );
}

#[test]
fn the_context_moves_with_a_future_to_another_thread() {
    let recording = record(|| {
        let mut future = Box::pin(slow(3));
        poll_once(future.as_mut());
        std::thread::spawn(|| block_on(future)).join().unwrap();
    });
    assert_eq!(recording.lines(), ["slow(3) -> 6", "slow > double(3) -> 6"]);
}

#[test]
fn a_dropped_future_is_unseen_and_one_never_polled_is_no_call() {
    let recording = record(|| {
        drop(slow(1));
        poll_once(pin!(slow(2)));
    });
    assert_eq!(recording.lines(), ["slow(2) -> Unseen"]);
}

#[test]
fn async_trait_methods_record_their_output() {
    #[async_trait::async_trait]
    trait Counter {
        async fn bump(&mut self, by: u8, unused: &std::cell::Cell<u8>) -> Option<u8>;
    }
    #[derive(Debug)]
    struct Tally(u8);

    // The future would not be `Send` if it captured the cell.
    #[selftest::component]
    #[async_trait::async_trait]
    impl Counter for Tally {
        async fn bump(&mut self, by: u8, _unused: &std::cell::Cell<u8>) -> Option<u8> {
            self.0 = self.0.checked_add(slow(by).await)?;
            Some(self.0)
        }
    }
    let recording = record(|| _ = block_on(Tally(1).bump(2, &0.into())));
    assert_eq!(
        recording.lines()[..2],
        ["bump(Tally(1), 2, _) -> Some(5)", "bump > slow(2) -> 4"]
    );
    let bump = recording.calls.last().unwrap();
    assert_eq!(bump.after[0].1.to_string(), "Tally(5)");
    assert_eq!(bump.signature.site.trait_name.as_deref(), Some("Counter"));
    assert_eq!(bump.signature.result, "core::option::Option<u8>");
}

#[selftest::case]
#[category(Smoke)]
async fn an_async_case_is_woken_from_another_thread() -> Result<(), std::num::ParseIntError> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::spawn(|| sender.send("4"));
    assert_eq!(slow(receiver.await.unwrap().parse()?).await, 8);
    Ok(())
}

#[category(PotentialIntegrationFault)]
#[should_panic(expected = "woke up")]
#[selftest::case(tokio)]
async fn a_tokio_case_has_timers() {
    tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    panic!("woke up");
}

#[test]
fn a_call_after_its_spawner_returned_leaves_others_complete_and_one_without_context_does_not() {
    #[selftest::external]
    fn audit() {}

    #[selftest::service]
    fn later() -> Box<dyn FnOnce() + Send> {
        Box::new(selftest::in_context_fn(audit))
    }

    #[selftest::service]
    fn meanwhile(work: Box<dyn FnOnce() + Send>) {
        let thread = std::thread::Builder::new().spawn(work);
        thread.unwrap().join().unwrap();
    }
    let recording = record(|| {
        meanwhile(later());
        meanwhile(Box::new(audit));
    });
    let calls = recording.calls.iter();
    let overlapped = calls.filter(|call| call.signature.site.function == "meanwhile");
    assert_eq!(
        Vec::from_iter(overlapped.map(|call| call.truncated)),
        [false, true]
    );
}
