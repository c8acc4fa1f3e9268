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

/// `inventory` and `linkme` do the same, but put an `allow` into the user's crate, which a `forbid`
/// refuses. `unsafe_code` does not look into another crate's macro.
#[macro_export]
#[doc(hidden)]
macro_rules! __before_main {
    ($($body:tt)*) => {
        const _: () = {
            extern "C" fn enter() {
                $($body)*
            }

            #[used]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
            static ENTER: extern "C" fn() = enter;
        };
    };
}

/// Mounts the answers that a binary gives to its own `external` calls when a scenario runs it.
#[cfg(all(feature = "instrumented", target_os = "linux"))]
#[macro_export]
#[doc(hidden)]
macro_rules! __answers {
    ($file:literal) => {
        #[cfg(not(any(test, doc, doctest)))]
        #[path = $file]
        mod selftest_answers;

        #[cfg(not(any(test, doc, doctest)))]
        $crate::__before_main!($crate::__private::enter_answers(selftest_answers::answers););
    };
}

#[cfg(not(all(feature = "instrumented", target_os = "linux")))]
#[macro_export]
#[doc(hidden)]
macro_rules! __answers {
    ($file:literal) => {};
}
