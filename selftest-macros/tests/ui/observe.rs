extern crate selftest_macros as selftest;

#[derive(selftest::Observe)]
union Either {
    number: u8,
}

#[derive(selftest::Observe)]
#[observe(redact)]
struct OnTheType(u8);

#[derive(selftest::Observe)]
struct Unknown(#[observe(hide)] u8);

#[derive(selftest::Observe)]
struct Both(#[observe(redact)] #[observe(skip)] u8);

fn main() {}
