#!/usr/bin/env python3
"""Times learning and selecting on a million recorded calls and on ten million, and watches a
recording stop growing under the run-time criteria. docs/benchmarks.md explains the rows.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from support import COMMAND, events, markdown, parser_for, prepare, run

MILLION = 1_000_000
RUN_TIME = "interaction-change,interaction-frequency,io-change"
MODEL_CRITERIA = f"alphabet,operator,expression,node,edge,path,domain-value,{RUN_TIME}"

# Nine arguments and the result are the ten variables.
LIBRARY = """
pub fn quote(qty: u32, cents: u32, low: i32, high: i32, grams: u32, zone: u8, step: u32, rate: f64, rush: bool) -> u64 {
    let fee = if rush && zone > 2 { 500 } else { (high - low) as u32 + step };
    u64::from(qty * cents + fee + (f64::from(grams) * rate) as u32)
}
"""
PROGRAM = """
fn main() {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|arg| arg.parse().unwrap()).collect();
    let mut state = numbers[1];
    let mut below = |limit: u32| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as u32 % limit
    };
    for _ in 0..numbers[0] {
        let low = below(200) as i32 - 100;
        let (high, rate) = (low + below(50) as i32, f64::from(below(8)) / 4.0);
        load::quote(1 + below(20), below(5000), low, high, below(900), below(5) as u8, 4 * below(25), rate, below(2) == 0);
    }
}
"""


def create(work: Path) -> Path:
    crate = work / "load"
    for directory in ("src", "examples", "selftest", "tests", "target/selftest/recordings"):
        shutil.rmtree(crate / directory, ignore_errors=True)
    manifest = '[package]\nname = "load"\nversion = "0.1.0"\nedition = "2024"\n\n[workspace]\n'
    for path, text in {"Cargo.toml": manifest, "src/lib.rs": LIBRARY, "examples/load.rs": PROGRAM}.items():
        (crate / path).parent.mkdir(parents=True, exist_ok=True)
        (crate / path).write_text(text)
    events("init --allow-no-vcs", crate)
    return crate


def record(crate: Path, calls: int, seed: int, flags: str = "") -> int:
    summary = events(f"record {flags} -- cargo run -q --release --example load {calls} {seed}", crate)[-1]
    return int(summary["behaviours"])


def timed(arguments: str, crate: Path) -> tuple[float, float]:
    shutil.rmtree(crate / "selftest", ignore_errors=True)
    finished = run([*COMMAND, *arguments.split()], crate)
    return finished.seconds, finished.peak_mb


def main() -> None:
    work = parser_for(__doc__).parse_args().work
    prepare(work)
    crate = create(work)
    commands = {
        "`show`": "show",
        "`generate`, all ten criteria": f"generate --no-explore --criteria {MODEL_CRITERIA}",
        "`generate`, default": "generate --no-explore",
    }
    # Dependencies and the probe's fixed half are built once for a crate, and are not what is measured.
    record(crate, 100, 0)
    events("generate --no-explore", crate)
    shutil.rmtree(crate / "selftest")
    for directory in (crate / "target/selftest/recordings").glob("command-*"):
        shutil.rmtree(directory)
    figures = []
    for seeds in (range(1, 2), range(2, 11)):
        shutil.rmtree(crate / "selftest", ignore_errors=True)
        if any(record(crate, MILLION, seed) != MILLION for seed in seeds):
            raise SystemExit("the recorder left calls out")
        figures.append([timed(arguments, crate) for arguments in commands.values()])
    rows = [
        [
            name,
            f"{one:.1f} s",
            f"{one_peak:.0f} MB",
            f"{ten:.1f} s",
            f"{ten_peak:.0f} MB",
            f"{ten / one:.1f}x",
        ]
        for name, (one, one_peak), (ten, ten_peak) in zip(commands, *figures, strict=True)
    ]
    print(markdown(["Command", "1 million calls", "Peak", "10 million", "Peak", "Ratio"], rows), end="\n\n")
    shutil.rmtree(crate / "selftest", ignore_errors=True)
    sizes = [10**power for power in range(3, 8)]
    stored = [str(record(crate, calls, 1, f"--criteria {RUN_TIME}")) for calls in sizes]
    print(
        markdown(
            ["Calls made", *(f"{calls:,}" for calls in sizes)],
            [["Stored under the run-time criteria", *stored]],
        )
    )


if __name__ == "__main__":
    main()
