//! Small functions that a case may call. Each is written into the files that need it.

/// Not a function: the probe bounds an iterator, which may not end. A test leaves the bound out.
pub const COLLECT: &str = "$0.take(65).collect::<Vec<_>>()";
/// Nor is this: a line of text for each value of a range.
pub const SWEEP: &str = "$0.map($1).collect::<String>()";

/// Not a function either: it asks a `selftest::Calls` what it saw.
pub const MADE: &str = "$0.made()";
pub const POLL: &str = "poll_once(&mut $0)";
/// A future that a service is given, and one that has to wait before it gives the same.
pub const READY: &str = "std::future::ready($0)";
pub const LATER: &str = "after_a_pause($0)";
pub const SORTED: &str = "sorted(&$0)";
pub const REPLY: &str = "reply($0).await";

pub const MASKED: &str = "masked(&$0, $1)";
pub const FIELD: &str = "field(&$0, $1).parse().unwrap()";

pub const TEXT: &str = "field(&$0, $1)";

pub const PANICS: &str = "assert_panics($0, || $1)";
pub const PANICS_ASYNC: &str = "assert_async_panics($0, async { $1 }).await";

/// A helper, and another form that needs it.
pub const ALSO_CALLED_BY: [(&str, &str); 2] = [(FIELD, TEXT), (PANICS, PANICS_ASYNC)];

/// Whether a helper has this name.
pub fn is_called(name: &str) -> bool {
    ALL.iter()
        .any(|(form, _)| form.split('(').next() == Some(name))
}

/// The form that calls each, and its source.
pub const ALL: [(&str, &str); 8] = [
    (
        LATER,
        "async fn after_a_pause<T>(value: T) -> T {
            let mut has_paused = false;
            let pause = std::future::poll_fn(|context| {
                context.waker().wake_by_ref();
                if std::mem::replace(&mut has_paused, true) { std::task::Poll::Ready(()) } else { std::task::Poll::Pending }
            });
            pause.await;
            value
        }",
    ),
    (
        PANICS,
        r#"fn assert_panics<T>(part: &str, call: impl FnOnce() -> T) {
            let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).err().expect("it did not panic");
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            assert!(message.unwrap_or_default().contains(part), "it did not panic with {:?}", part);
        }"#,
    ),
    (
        PANICS_ASYNC,
        r#"async fn assert_async_panics(part: &str, call: impl std::future::Future) {
            let mut call = std::pin::pin!(call);
            let poll = |context: &mut std::task::Context<'_>| {
                match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call.as_mut().poll(context))) {
                    Ok(poll) => poll.map(|_| None),
                    Err(panic) => std::task::Poll::Ready(Some(panic)),
                }
            };
            let panic = std::future::poll_fn(poll).await.expect("it did not panic");
            assert_panics(part, || std::panic::resume_unwind(panic));
        }"#,
    ),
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
        "async fn reply(handler: impl std::future::Future<Output: axum::response::IntoResponse>) -> (u16, String) {
            let (head, body) = axum::response::IntoResponse::into_response(handler.await).into_parts();
            use axum::extract::FromRequest as _;
            let body = axum::body::Bytes::from_request(axum::http::Request::new(body), &()).await.unwrap();
            (head.status.as_u16(), String::from_utf8_lossy(&body).into_owned())
        }",
    ),
    (
        MASKED,
        r#"fn masked(json: &str, keys: &[&str]) -> String {
            let mut json = json.to_owned();
            for key in keys.iter().map(|key| format!("{key:?}:")) {
                let mut parts: Vec<&str> = json.split(&key).collect();
                for part in &mut parts[1..] {
                    *part = match part.trim_start().strip_prefix('"') {
                        Some(text) => text.split_once('"').unwrap().1,
                        None => &part[part.find([',', '}']).unwrap()..],
                    };
                }
                json = parts.join(&format!("{key}_"));
            }
            json
        }"#,
    ),
    (
        FIELD,
        r#"fn field(json: &str, key: &str) -> String {
            let (_, rest) = json.split_once(&format!("{key:?}:")).unwrap_or_default();
            let value = rest.split([',', '}']).next().unwrap_or_default();
            value.trim().trim_matches('"').to_owned()
        }"#,
    ),
];
