//! Lets a fixture ask a provider to take on the state that the cases were recorded in.

use core::fmt::Debug;

/// Runs `request`, which asks `provider` to set itself up, only where that is both needed and safe.
///
/// An isolated case skips it, since the recording answers for the provider. A live case is held back,
/// unless the run is `--exclusive`. Then the request really goes out, and an `Err` makes the case
/// `inconclusive`.
///
/// # Panics
///
/// Outside a case, if it returns an `Err`.
#[track_caller]
pub fn set_up<T, E: Debug>(provider: &str, request: impl FnOnce() -> Result<T, E>) {
    if let Some(permit) = Permit::ask(provider) {
        permit.end(provider, request().err().as_ref().map(|error| error as _));
    }
}

/// Like [`set_up`], for a request that is a future.
pub async fn set_up_async<T, E: Debug>(
    provider: &str,
    request: impl Future<Output = Result<T, E>>,
) {
    if let Some(permit) = Permit::ask(provider) {
        let error = request.await.err();
        permit.end(provider, error.as_ref().map(|error| error as _));
    }
}

#[cfg(feature = "instrumented")]
use crate::outside::Permit;

#[cfg(not(feature = "instrumented"))]
struct Permit;

#[cfg(not(feature = "instrumented"))]
impl Permit {
    fn ask(_: &str) -> Option<Permit> {
        Some(Permit)
    }

    #[track_caller]
    fn end(self, provider: &str, error: Option<&dyn Debug>) {
        if let Some(error) = error {
            panic!("`{provider}` could not be set up: {error:?}");
        }
    }
}
