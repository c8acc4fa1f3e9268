//! `overhead WAY THREADS CALLS FILE` prints the nanoseconds in which the threads make a call each, and
//! how many behaviours were dropped. They share the work, so that all are busy until the end.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use serde::Serialize;

const SHARES: u32 = 1_000;

#[derive(Debug, Serialize)]
struct Line {
    sku: String,
    qty: u32,
    cents: u64,
}

/// The same without `Serialize`, as most types are.
#[derive(Debug)]
struct Bare {
    sku: String,
    qty: u32,
    cents: u64,
}

#[inline(never)]
fn bare(line: &Line) -> u64 {
    u64::from(line.qty) * line.cents + line.sku.len() as u64
}

#[inline(never)]
#[selftest::service]
fn hooked(line: &Line) -> u64 {
    u64::from(line.qty) * line.cents + line.sku.len() as u64
}

#[inline(never)]
#[selftest::service]
fn hooked_debug(line: &Bare) -> u64 {
    u64::from(line.qty) * line.cents + line.sku.len() as u64
}

#[inline(never)]
#[tracing::instrument(ret)]
fn traced(line: &Line) -> u64 {
    u64::from(line.qty) * line.cents + line.sku.len() as u64
}

#[derive(Serialize)]
struct Logged<'l> {
    line: &'l Line,
    result: u64,
}

/// Makes `calls` calls for each share that it can take.
fn repeat(way: &str, shares: &AtomicU32, calls: u32, path: &str) {
    let (sku, qty, cents) = ("TEAPOT-0042".to_owned(), 3, 2500);
    let bare_line = Bare {
        sku: sku.clone(),
        qty,
        cents,
    };
    let line = Line { sku, qty, cents };
    let take = || {
        shares
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1))
            .ok()
    };
    let each = std::iter::from_fn(take).flat_map(|_| 0..calls);
    match way {
        "bare" => each.for_each(|_| _ = black_box(bare(black_box(&line)))),
        "selftest" => each.for_each(|_| _ = black_box(hooked(black_box(&line)))),
        "selftest-debug" => each.for_each(|_| _ = black_box(hooked_debug(black_box(&bare_line)))),
        "tracing" | "tracing-json" => each.for_each(|_| _ = black_box(traced(black_box(&line)))),
        "serde" => {
            let mut file = BufWriter::new(File::create(path).unwrap());
            each.for_each(|_| {
                let line = black_box(&line);
                serde_json::to_writer(
                    &mut file,
                    &Logged {
                        line,
                        result: bare(line),
                    },
                )
                .unwrap();
                file.write_all(b"\n").unwrap();
            });
        }
        other => panic!("there is no way `{other}`"),
    }
}

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [way, threads, calls, path] = &args[..] else {
        panic!("usage: overhead WAY THREADS CALLS FILE");
    };
    let (threads, calls): (u32, u32) = (threads.parse().unwrap(), calls.parse().unwrap());
    if way == "tracing-json" {
        let file = Mutex::new(BufWriter::new(File::create(path).unwrap()));
        tracing_subscriber::fmt().json().with_writer(file).init();
    }
    repeat(way, &AtomicU32::new(1), 1_000, path);
    let shares = &AtomicU32::new(SHARES * threads);
    let start = Instant::now();
    std::thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || repeat(way, shares, calls / SHARES, &format!("{path}{thread}")));
        }
    });
    let nanos = start.elapsed().as_nanos() as f64 / f64::from(calls);
    println!("{nanos} {}", selftest::dropped_behaviours());
}
