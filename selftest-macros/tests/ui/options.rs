extern crate selftest_macros as selftest;

#[selftest::service(name = "Cart")]
fn unknown() {}

#[selftest::skip(always)]
fn takes_none() {}

#[selftest::fixture(disposable = true)]
fn flag_with_value() {}

#[selftest::service(read_only, read_only)]
fn twice() {}

#[selftest::service(redact())]
fn empty_list() {}

#[selftest::service(redact(pin), reveal(pin))]
fn contradiction() {}

#[selftest::service(ignore(result))]
fn unquoted_path() {}

#[selftest::service(tolerance = -0.5)]
fn negative() {}

#[selftest::service(state = "total")]
fn quoted_state() {}

#[selftest::component(provides = "")]
mod nameless {
    pub fn inside() {}
}

fn main() {
    let _ = [unknown, takes_none, flag_with_value, twice, empty_list, contradiction];
    let _ = [unquoted_path, negative, quoted_state, nameless::inside];
}
