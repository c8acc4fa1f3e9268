#!/usr/bin/env python3
"""Runs `init` and `generate` on published crates, and prints how the suites compare with their own tests.

With no arguments it takes the crates of subjects.tsv. docs/benchmarks.md explains the columns.
"""

from __future__ import annotations

import argparse
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [str(ROOT / "target/release/cargo-selftest"), "selftest"]
MUTANTS_VERSION = "27.1.0"
RUNS = 20


@dataclass(frozen=True)
class Subject:
    name: str
    version: str
    shard: str = "0/1"
    # What the crate's own tests catch, and of how many, as subjects.tsv has it.
    own: tuple[int, int] | None = None


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    peak_mb: float


def run(command: Sequence[str], directory: Path, allowed: Sequence[int] = (0,)) -> Finished:
    """The peak is that of the largest process in the command's tree."""
    with tempfile.TemporaryFile("w+") as log:
        start = time.monotonic()
        child = subprocess.Popen(command, cwd=directory, stdout=log, stderr=subprocess.STDOUT)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        log.seek(0)
        output = log.read()
    if os.waitstatus_to_exitcode(status) not in allowed:
        sys.exit(f"`{' '.join(command)}` failed in {directory}:\n{output[-4000:]}")
    return Finished(output, seconds, usage.ru_maxrss / 1024)


def fetch(subject: Subject, work: Path) -> Path:
    """Copies the crate out of cargo's cache, after making an empty package depend on it."""
    with tempfile.TemporaryDirectory() as empty:
        run(["cargo", "init", "--lib", "--vcs=none", "--name=empty"], Path(empty))
        run(["cargo", "add", f"{subject.name}@={subject.version}"], Path(empty))
        metadata = run(["cargo", "metadata", "-q", "--format-version=1"], Path(empty)).output
    packages = json.loads(metadata)["packages"]
    manifest = next(p["manifest_path"] for p in packages if p["name"] == subject.name)
    crate = work / subject.name
    for entry in crate.glob("*"):
        if entry.name != "target":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    shutil.copytree(Path(manifest).parent, crate, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.rmtree(crate / "target/selftest", ignore_errors=True)
    return crate


def own_tests(crate: Path) -> tuple[float, int]:
    """Builds the tests, then returns how long they take to run and how many warnings they have."""
    built = run(["cargo", "test", "--no-run", "--message-format=json"], crate).output
    messages = [json.loads(line) for line in built.splitlines() if line.startswith("{")]
    warnings = [m for m in messages if m["reason"] == "compiler-message" and m["message"]["spans"]]
    return run(["cargo", "test"], crate).seconds, len(warnings)


def suite_files(crate: Path) -> dict[Path, bytes]:
    paths = [*crate.glob("selftest/*"), *crate.glob("tests/selftest.rs")]
    return {path: path.read_bytes() for path in paths}


def most_calls(crate: Path) -> int:
    cases = [c for p in crate.glob("selftest/*.json") for c in json.loads(p.read_text())["cases"]]
    return max(json.dumps(case["steps"]).count('"calls":') for case in cases)


def check_steady(crate: Path) -> None:
    """Stops the benchmark unless every run passes and a fresh `generate` changes no byte."""
    for _ in range(RUNS):
        for threads in (1, 8):
            run(["cargo", "test", "--test=selftest", "--", f"--test-threads={threads}"], crate)
        run(["cargo", "nextest", "run", "--test=selftest"], crate)
    before = suite_files(crate)
    shutil.rmtree(crate / "target/selftest/recordings")
    run([*COMMAND, "generate"], crate)
    if suite_files(crate) != before:
        sys.exit(f"a second `generate` changed the suite in {crate}")


def caught(subject: Subject, crate: Path, label: str, extra: Sequence[str]) -> tuple[int, int]:
    """How many mutants the tests catch, and how many compile. A time-out counts as caught."""
    output = crate.parent / f"{subject.name}-{label}-mutants"
    output.mkdir(exist_ok=True)
    options = f"--no-shuffle --shard {subject.shard} --sharding round-robin --timeout 10 --cap-lints true"
    run(["cargo", "mutants", *options.split(), "--output", str(output), *extra], crate, (0, 2, 3))
    totals = json.loads((output / "mutants.out/outcomes.json").read_text())
    killed = int(totals["caught"] + totals["timeout"])
    return killed, killed + int(totals["missed"])


def measure(subject: Subject, work: Path, skip: Sequence[str]) -> dict[str, str]:
    crate = fetch(subject, work)
    own_seconds, warnings = own_tests(crate)
    own = None if "mutants" in skip else subject.own or caught(subject, crate, "own", [])
    run([*COMMAND, "init", "--allow-no-vcs", "--allow-dirty"], crate)
    run(["cargo", "test", "--no-run"], crate)
    generated = run([*COMMAND, "generate", "--message-format=json"], crate)
    (work / f"{subject.name}-events.json").write_text(generated.output)
    events = [json.loads(line) for line in generated.output.splitlines()]
    summary = events[-1]
    untested = sum(e["type"] == "untested" and e["recorded"] for e in events)
    row = {
        "Crate": f"{subject.name} {subject.version}",
        "Calls": str(summary["behaviours"]),
        "Recorded services tested": f"{summary['services_recorded'] - untested}/{summary['services_recorded']}",
        "All services tested": f"{summary['services_tested']}/{summary['services']}",
        "Points covered": f"{summary['points_covered']}/{summary['points_recorded']}",
        "Tests": str(summary["tests"]),
        "Most calls": str(most_calls(crate)),
        "New warnings": str(own_tests(crate)[1] - warnings),
        "generate": f"{generated.seconds:.0f} s",
        "Against cargo test": f"{generated.seconds / own_seconds:.1f}x",
        "Peak": f"{generated.peak_mb:.0f} MB",
    }
    if "steady" not in skip:
        check_steady(crate)
    if "mutants" not in skip:
        row["Suite catches"] = "{}/{}".format(*caught(subject, crate, "suite", ["-C", "--test=selftest"]))
    if own:
        row["Own tests catch"] = "{}/{}".format(*own)
    return row


def table(rows: Sequence[dict[str, str]]) -> str:
    def total(column: str) -> str:
        if column == "Most calls" or not re.fullmatch(r"\d+(/\d+)?", rows[0][column]):
            return "All" if column == "Crate" else ""
        parts = zip(*(map(int, row[column].split("/")) for row in rows), strict=True)
        return "/".join(str(sum(part)) for part in parts)

    columns = list(rows[0])
    lines = [columns, ["---"] * len(columns), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in [*lines, [total(c) for c in columns]])


def named(name: str, version: str, shard: str = "0/1") -> Subject:
    return Subject(name, version, shard)


def choose(names: Sequence[str]) -> list[Subject]:
    listed = {}
    with (ROOT / "benches/subjects.tsv").open(newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            killed = int(row["caught"]) + int(row["timeout"])
            own = (killed, killed + int(row["missed"]))
            listed[row["name"]] = Subject(row["name"], row["version"], row["shard"], own)
    for name in names:
        if name not in listed and "@" not in name:
            sys.exit(f"`{name}` is not in subjects.tsv; name another crate as NAME@VERSION[@SHARD]")
    return [listed.get(name) or named(*name.split("@")) for name in names or listed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME[@VERSION[@SHARD]]")
    parser.add_argument("--skip", action="append", default=[], choices=["mutants", "steady"])
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "selftest-subjects")
    arguments = parser.parse_args()
    subjects = choose(arguments.crates)
    arguments.work.mkdir(parents=True, exist_ok=True)
    run(["cargo", "build", "--release", "--package=cargo-selftest"], ROOT)
    if MUTANTS_VERSION not in run(["cargo", "mutants", "--version"], ROOT, (0, 101)).output:
        run(["cargo", "install", "--locked", f"cargo-mutants@{MUTANTS_VERSION}"], ROOT)
    if not shutil.which("cargo-nextest"):
        run(["cargo", "install", "--locked", "cargo-nextest"], ROOT)
    rows = []
    for subject in subjects:
        rows.append(measure(subject, arguments.work, arguments.skip))
        print(*rows[-1].values(), sep="  ", file=sys.stderr)
    print(table(rows))


if __name__ == "__main__":
    main()
