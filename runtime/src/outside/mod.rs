//! The outside world of a case: the calls to `external` functions that it expects, and their answers.

mod permit;

pub(crate) use self::permit::Permit;
use crate::hooks::Scope;
use crate::hooks::answer;
use crate::lock;

/// Expects a call of an `external` function, after those that are already expected, and says what it answers.
///
/// `request` has parameters by name, each as `Debug` prints it. `_` stands for any value, and so does
/// a parameter that is left out. `T` must be the function's result type.
///
/// ```
/// #[selftest::external]
/// fn rate(currency: &str) -> std::io::Result<u32> {
///     unreachable!("a case never gets here")
/// }
///
/// #[selftest::case]
/// fn converts() {
///     selftest::expect::<std::io::Result<u32>>("rate", &[("currency", r#""EUR""#)], || Ok(3));
///     assert_eq!(rate("EUR").unwrap(), 3);
/// }
/// # fn main() {}
/// ```
///
/// # Panics
///
/// Outside a `#[selftest::case]`.
#[track_caller]
pub fn expect<T: 'static>(
    call: &str,
    request: &[(&str, &str)],
    answer: impl FnOnce() -> T + Send + 'static,
) {
    add_built(call, request, Box::new(answer), Place::Next);
}

/// The same as [`expect`], for a call that may come before or after the one that was expected last.
#[track_caller]
pub fn expect_alongside<T: 'static>(
    call: &str,
    request: &[(&str, &str)],
    answer: impl FnOnce() -> T + Send + 'static,
) {
    add_built(call, request, Box::new(answer), Place::Alongside);
}

/// The same as [`expect`], for an answer that no provider gave. The call never goes out, even in a live run.
#[track_caller]
pub fn stub<T: 'static>(
    call: &str,
    request: &[(&str, &str)],
    answer: impl FnOnce() -> T + Send + 'static,
) {
    add_built(call, request, Box::new(answer), Place::MadeUp);
}

/// Allows a call of an `async` external function that its caller gives up, as `timeout` and `select!` do.
///
/// It gets no answer and never reaches the provider. It may come at any point, or not at all, since a
/// caller may give it up before it starts.
#[track_caller]
pub fn expect_cancelled(call: &str, request: &[(&str, &str)]) {
    add(call, request, answer::Answer::never(), true);
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Next,
    Alongside,
    MadeUp,
}

/// There is one for each type of answer. One for each closure would weigh on a deployed binary.
#[track_caller]
#[inline(never)]
fn add_built<T: 'static>(
    call: &str,
    request: &[(&str, &str)],
    build: Box<dyn FnOnce() -> T + Send>,
    place: Place,
) {
    let mut answer = answer::Answer::new(build);
    answer.is_made_up = place == Place::MadeUp;
    add(call, request, answer, place == Place::Alongside);
}

#[track_caller]
fn add(call: &str, request: &[(&str, &str)], answer: answer::Answer, is_alongside: bool) {
    let scope = Scope::current().expect("`selftest::expect` works only in a `#[selftest::case]`");
    lock(&scope.script).add(call, request, answer, is_alongside);
}

/// Isolates the thread as a case would, until the result is called. That gives a line for each fault,
/// and one that starts with a tab for each argument of each request that differed.
pub fn isolate() -> Box<dyn FnOnce() -> String> {
    let entered = Scope::enter();
    lock(&entered.scope.script).has_deadline = true;
    Box::new(move || {
        crate::tear_down::due::run();
        let faults = entered
            .finish()
            .into_iter()
            .map(|local| format!("{}: {}\n", local.kind, local.message.replace('\n', " ")));
        faults
            .chain(lock(&entered.scope.script).differing_requests())
            .collect()
    })
}
