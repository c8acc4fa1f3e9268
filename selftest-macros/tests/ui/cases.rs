extern crate selftest_macros as selftest;

use selftest::category;

#[selftest::case(smol)]
async fn unknown_executor() {}

#[selftest::case(tokio)]
fn not_async() {}

#[selftest::case]
fn with_parameter(_count: u8) {}

#[selftest::case]
struct NotAFunction;

#[category("Smoke")]
fn quoted() {}

#[category(Smoke)]
mod not_a_case {}

fn main() {
    let _ = (unknown_executor, not_async, with_parameter, NotAFunction, quoted);
}
