"""Runs several generated suites of one crate against its mutants, with one build for each mutant."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from support import Subject, events, run

PATIENCE_SECONDS = 3
# With its lints capped, rustc never gives up on a constant that a mutant has made endless.
BUILD_SECONDS = 200

# Each test's source stands for it: equal tests of several suites are built and run once.
Suite = list[str]


class Union:
    """All the suites of one crate, as one set of descriptors in which each test has a name of its own."""

    def __init__(self, crate: Path) -> None:
        self.crate = crate
        self.descriptors: dict[str, dict[str, Any]] = {}
        self.names: dict[str, str] = {}

    def add(self, generated: Path) -> Suite:
        """Takes in the suite of this crate, or of a copy of it."""
        suite = []
        for path in sorted(generated.glob("selftest/*.json")):
            descriptor = json.loads(path.read_text())
            known = self.descriptors.setdefault(path.name, {**descriptor, "cases": [], "models": []})
            for case in descriptor["cases"]:
                steps = path.name + json.dumps(case["steps"])
                if steps not in self.names:
                    name = self.names[steps] = f"case_{len(self.names):05}"
                    known["cases"].append({**case, "id": name, "name": name})
                    known.update({key: descriptor[key] for key in ("inside",) if key in descriptor})
                suite.append(self.names[steps])
        return suite

    def check(self) -> None:
        unchanged = Results(build(self.crate) or [], self.crate)
        unchanged.run(self.names.values())
        if unchanged.passed != set(self.names.values()):
            sys.exit(f"not all the tests pass in {self.crate} before any mutation")

    def mutated(self, subject: Subject) -> Iterator[tuple[str, Results]]:
        """Each mutant that compiles, by its name."""
        self.write()
        self.check()
        for name in mutants(subject, self.crate):
            if (programs := build(self.crate)) is not None:
                results = Results(programs, self.crate)
                results.run(self.names.values())
                yield name, results

    def write(self) -> None:
        for name, descriptor in self.descriptors.items():
            (self.crate / "selftest" / name).write_text(json.dumps(descriptor))
        # With nothing to accept, it only writes the Rust anew.
        events("review --accept-all", self.crate)


def build(crate: Path) -> list[str] | None:
    """The test programs that can hold generated tests, or None if the crate does not compile."""
    inside = any('"inside"' in path.read_text() for path in crate.glob("selftest/*.json"))
    command = [
        "cargo",
        "test",
        "--no-run",
        "--message-format=json",
        "--test=selftest",
        *(["--lib"] if inside else []),
    ]
    output = run(
        [
            *f"timeout {BUILD_SECONDS} env SELFTEST_MOUNT=1".split(),
            *command,
            "--config=build.rustflags=['--cap-lints=warn']",
            "--config=profile.dev.debug=0",
        ],
        crate,
        (0, 101, 124),
    ).output
    messages = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    is_built = any(m.get("success") for m in messages)
    return [m["executable"] for m in messages if m.get("executable")] if is_built else None


def mutants(subject: Subject, crate: Path) -> Iterator[str]:
    """Makes each mutation in turn, and takes it back."""
    options = f"--list --json --no-shuffle --shard {subject.shard} --sharding round-robin"
    listing = run(["cargo", "mutants", *options.split()], crate).output
    for mutant in json.loads(listing[listing.index("[") :]):
        path = crate / mutant["file"]
        original = path.read_bytes()
        # The diff has no carriage returns.
        path.write_bytes(original.replace(b"\r\n", b"\n"))
        subprocess.run(["patch", "--quiet", str(path)], input=mutant["diff"], text=True, check=True)
        yield mutant["name"]
        path.write_bytes(original)


class Results:
    """Which tests fail on one mutant. They are run as they are asked for, since many may hang."""

    def __init__(self, programs: list[str], crate: Path) -> None:
        self.programs, self.crate = programs, crate
        self.passed: set[str] = set()
        self.failed: set[str] = set()

    def run(self, names: Collection[str]) -> None:
        """A test that hangs or aborts fails, and leaves those after it untried."""
        for program in self.programs:
            limits = ["timeout", "--signal=KILL", str(PATIENCE_SECONDS), "prlimit", "--as=4000000000"]
            output = run([*limits, program, "--test-threads=1", *names], self.crate, range(-64, 256)).output
            for name, verdict in re.findall(
                r"^test \S*(case_\d+)(?: - should panic)? \.\.\. (ok)?", output, re.MULTILINE
            ):
                (self.passed if verdict else self.failed).add(name)

    def catches(self, suite: Suite) -> bool:
        untried = set(suite) - self.passed
        if untried and not untried & self.failed:
            self.run(untried)
        return bool(untried & self.failed)
