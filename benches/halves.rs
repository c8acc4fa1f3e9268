//! Splits recordings in two, for `invariants.py`: `halves (random|time) FIRST SECOND FILE…`.
//!
//! A top-level call stays with the calls that it made. By `time`, the first half has the earlier
//! top-level calls of each service.

use std::collections::HashMap;
use std::error::Error;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use selftest::recording::{Call, EXTENSION, Encoder, Reader};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [way, first, second, files @ ..] = &args[..] else {
        return Err("usage: halves (random|time) FIRST SECOND FILE…".into());
    };
    let mut recordings: Vec<Vec<Call>> = Vec::new();
    for file in files {
        recordings.push(Reader::new(BufReader::new(File::open(file)?))?.collect::<Result<_, _>>()?);
    }
    let mut counts: HashMap<_, [usize; 2]> = HashMap::new();
    for call in recordings
        .iter()
        .flatten()
        .filter(|call| call.parent.is_none())
    {
        counts.entry(&call.signature.site).or_default()[0] += 1;
    }
    let mut rng = fastrand::Rng::with_seed(0);
    for (number, calls) in recordings.iter().enumerate() {
        let mut halves =
            [first, second].map(|directory| (directory, Encoder::default(), Encoder::header()));
        for tree in calls.split_inclusive(|call| call.parent.is_none()) {
            let [total, seen] = counts
                .entry(&tree[tree.len() - 1].signature.site)
                .or_default();
            *seen += 1;
            let is_second = if way == "time" {
                *seen * 2 > *total
            } else {
                rng.bool()
            };
            let (_, encoder, bytes) = &mut halves[usize::from(is_second)];
            tree.iter().for_each(|call| encoder.encode(call, bytes));
        }
        for (directory, _, bytes) in halves {
            fs::create_dir_all(directory)?;
            fs::write(
                Path::new(directory).join(format!("{number}.{EXTENSION}")),
                bytes,
            )?;
        }
    }
    Ok(())
}
