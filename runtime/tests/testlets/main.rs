//! Testlets, through their public API.

mod measured;
mod phases;
mod references;
mod signals;
mod trees;
mod watchdogs;

use selftest::testlet::*;

channels! { A: f64, B: f64, C: f64, FLAG: bool, ECHO: f64 }
events! { PING: u8 }

/// At 10 Hz, against a system that copies `A` to `ECHO`.
fn bench(testlet: Testlet) -> Bench {
    testlet.against(10.0, || (), |(), io| io.set(ECHO, io.try_get(A)))
}

#[track_caller]
fn run(testlet: Testlet) -> Run {
    bench(testlet).run("").unwrap()
}

fn course<T: Copy>(run: &Run, channel: Channel<T>) -> Vec<T> {
    run.values(channel)
        .into_iter()
        .map(|(_, value)| value)
        .collect()
}

fn cases(testlet: Testlet) -> Vec<String> {
    bench(testlet).cases().unwrap()
}

#[track_caller]
fn assert_says(result: Result<(), Failure>, part: &str) {
    let said = result.expect_err(part).to_string();
    assert!(said.contains(part), "`{part}` is not in:\n{said}");
}

#[track_caller]
fn assert_fails(testlet: Testlet, part: &str) {
    assert_says(bench(testlet).check(""), part);
}
