//! Small functions that a case may call. Each is written into the files that need it.

/// Not a function: the probe bounds an iterator, which may not end. A test leaves the bound out.
pub const COLLECT: &str = "$0.take(65).collect::<Vec<_>>()";
pub const POLL: &str = "poll_once(&mut $0)";
pub const SORTED: &str = "sorted(&$0)";
pub const REPLY: &str = "reply($0).await";

/// The form that calls each, and its source.
pub const ALL: [(&str, &str); 3] = [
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
    (
        REPLY,
        "async fn reply(response: impl axum::response::IntoResponse) -> (u16, String) {
            let (head, body) = axum::response::IntoResponse::into_response(response).into_parts();
            let body = axum::body::to_bytes(body, 1 << 20).await.unwrap();
            (head.status.as_u16(), String::from_utf8_lossy(&body).into_owned())
        }",
    ),
];
