//! What a crate writes to be tested where it is deployed. Without `embed`, all of it is nothing.

pub use selftest_macros::embed;

/// Serves `app --selftest [OPTIONS]` and exits; with any other arguments it returns at once.
///
/// Make it the first line of `main`. Without the `embed` feature it does nothing.
#[inline]
pub fn deploy_hook() {
    #[cfg(feature = "embed")]
    crate::deploy::serve();
}

/// Says, in a generated file, whose cases it holds and which components and services they reach.
#[macro_export]
#[doc(hidden)]
macro_rules! suite {
    (
        $component:literal
        $(, calls = [$($callee:literal),* $(,)?])?
        $(, services = [$([$($service:literal),* $(,)?]),* $(,)?])?
        $(,)?
    ) => {
        $crate::__embedded! {
            $crate::__register!(&'static $crate::__private::Suite, enter_suite, &$crate::__private::Suite {
                module: ::core::module_path!(),
                component: $component,
                calls: &[$($($callee),*)?],
                services: &[$($(&[$($service),*]),*)?],
            });
        }
    };
}

/// Keeps one item, except where the test harness has it already, or rustdoc would read it.
#[cfg(feature = "embed")]
#[macro_export]
#[doc(hidden)]
macro_rules! __embedded {
    ($($tokens:tt)*) => {
        #[cfg(not(any(test, doc, doctest)))]
        $($tokens)*
    };
}

#[cfg(not(feature = "embed"))]
#[macro_export]
#[doc(hidden)]
macro_rules! __embedded {
    ($($tokens:tt)*) => {};
}
