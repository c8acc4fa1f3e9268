"""What the benchmarks share: running commands, and fetching the crates of subjects.tsv."""

from __future__ import annotations

import argparse
import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
COMMAND = [str(ROOT / "target/release/cargo-selftest"), "selftest"]
MUTANTS_VERSION = "27.1.0"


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
    cpu_seconds: float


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
    return Finished(output, seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime)


def fetch(subject: Subject, work: Path) -> Path:
    """Copies the crate out of cargo's cache, where `cargo info` puts it."""
    with tempfile.TemporaryDirectory() as empty:
        run(["cargo", "info", f"{subject.name}@{subject.version}"], Path(empty))
    home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    manifest = next(home.glob(f"registry/src/*/{subject.name}-{subject.version}/Cargo.toml"))
    crate = work / subject.name
    for entry in crate.glob("*"):
        if entry.name != "target":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    shutil.copytree(manifest.parent, crate, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.rmtree(crate / "target/selftest", ignore_errors=True)
    return crate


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


def events(arguments: str, crate: Path) -> list[dict[str, Any]]:
    name, *rest = arguments.split()
    output = run([*COMMAND, name, "--message-format=json", *rest], crate).output
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]


def annotated(subject: Subject, work: Path) -> Path:
    crate = fetch(subject, work)
    run([*COMMAND, "init", "--allow-no-vcs", "--allow-dirty"], crate)
    return crate


def build_dependencies(crate: Path) -> None:
    """`record` builds the dependencies, ours among them. What it has made of the crate itself goes."""
    run([*COMMAND, "record"], crate, (0, 1, 3))
    shutil.rmtree(crate / "target/selftest/recordings", ignore_errors=True)
    shutil.rmtree(crate / "target/debug/incremental", ignore_errors=True)
    for source in crate.glob("src/**/*.rs"):
        source.touch()


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir()) / "selftest-subjects")
    return parser


def prepare(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    run(
        [
            "cargo",
            "build",
            "--release",
            "--package=cargo-selftest",
            "--bins",
            "--example=halves",
            "--example=scheduler",
        ],
        ROOT,
    )


def install_mutants() -> None:
    if MUTANTS_VERSION not in run(["cargo", "mutants", "--version"], ROOT, (0, 101)).output:
        run(["cargo", "install", "--locked", f"cargo-mutants@{MUTANTS_VERSION}"], ROOT)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *rows])
