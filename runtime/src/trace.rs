//! Lets a transaction span processes. Its context travels in the W3C `traceparent` header, by which
//! `cargo selftest` joins a provider's recording to its consumer's.
//!
//! ```
//! # fn send(_: &str) -> u32 { 3 }
//! # fn look_up() -> u32 { 3 }
//! #[selftest::external]
//! fn price() -> u32 {
//!     let mut request = String::from("GET /price HTTP/1.0\r\n");
//!     if let Some(header) = selftest::trace::header() {
//!         request += &format!("traceparent: {header}\r\n");
//!     }
//!     send(&request)
//! }
//!
//! fn in_the_provider(traceparent: Option<&str>) -> u32 {
//!     selftest::trace::serve_blocking(traceparent, look_up)
//! }
//! ```
//!
//! Without the `hooks` feature, all of it is nothing.

#[cfg(feature = "instrumented")]
use crate::hooks::traceparent::Parent;
#[cfg(feature = "instrumented")]
use crate::hooks::{Context, links};
pub use crate::trace_header::{Header, NAME};

/// A new header, for one request of the `external` call that is running. `None` unless that call is being recorded.
#[inline]
pub fn header() -> Option<Header> {
    #[cfg(feature = "instrumented")]
    return links::send_new().map(Parent::header);
    #[cfg(not(feature = "instrumented"))]
    None
}

/// Notes a header that other code, such as an OpenTelemetry layer, sends for the `external` call
/// that is running. One that is not valid is ignored.
#[inline]
pub fn sent(header: impl AsRef<[u8]>) {
    #[cfg(feature = "instrumented")]
    if let Some(parent) = Parent::parse(header.as_ref()) {
        links::note_sent(parent);
    }
    #[cfg(not(feature = "instrumented"))]
    drop(header);
}

/// Runs the future as the answer to the request that had this header. One that is not valid is ignored.
#[inline]
pub fn serve<F: Future>(
    header: Option<impl AsRef<[u8]>>,
    future: F,
) -> impl Future<Output = F::Output> {
    #[cfg(feature = "instrumented")]
    let future = serving(header).carry(future);
    #[cfg(not(feature = "instrumented"))]
    drop(header);
    future
}

/// Like [`serve`], for a closure, which runs at once.
#[inline]
pub fn serve_blocking<T>(header: Option<impl AsRef<[u8]>>, work: impl FnOnce() -> T) -> T {
    #[cfg(feature = "instrumented")]
    return serving(header).run(work);
    #[cfg(not(feature = "instrumented"))]
    {
        drop(header);
        work()
    }
}

#[cfg(feature = "instrumented")]
fn serving(header: Option<impl AsRef<[u8]>>) -> Context {
    Context::current().serving(header.and_then(|header| Parent::parse(header.as_ref())))
}
