//! Small functions that a case may call. Each is written into the files that need it.

/// Not a function: the probe bounds an iterator, which may not end. A test leaves the bound out.
pub const COLLECT: &str = "$0.take(65).collect::<Vec<_>>()";
pub const POLL: &str = "poll_once(&mut $0)";
pub const SORTED: &str = "sorted(&$0)";

/// The form that calls each, and its source.
pub const ALL: [(&str, &str); 2] = [
    (
        POLL,
        "fn poll_once<F: std::future::Future + Unpin>(future: &mut F) -> std::task::Poll<F::Output> {
            std::pin::Pin::new(future).poll(&mut std::task::Context::from_waker(std::task::Waker::noop()))
        }",
    ),
    (
        SORTED,
        "fn sorted<T: Clone + Ord>(items: &[T]) -> Vec<T> {
            let mut items = items.to_vec();
            items.sort();
            items
        }",
    ),
];
