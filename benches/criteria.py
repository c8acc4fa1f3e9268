#!/usr/bin/env python3
"""Prints, for each criterion, the tests that it keeps and the mutants that those catch, beside a
random selection of the same size. docs/benchmarks.md explains the method.
"""

from __future__ import annotations

import json
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import (
    ROOT,
    Subject,
    annotated,
    choose,
    events,
    install_mutants,
    markdown,
    parser_for,
    prepare,
    run,
)

CRITERIA = [
    *["alphabet", "operator", "expression", "node", "edge", "path", "domain-value"],
    *["interaction-change", "interaction-frequency", "io-change", "branch"],
    "branch,operator,edge",
    "branch,domain-value",
    "branch,io-change",
]
# The random selections are drawn from one random suite that is this much larger than the largest other.
POOL_FACTOR = 1.5
DRAWS = 20
PATIENCE_SECONDS = 3
WEBSHOP = Subject("webshop", "example")

# Each test's source stands for it: equal tests of several suites are built and run once.
Suite = list[str]


@dataclass
class Score:
    tests: int = 0
    caught: int = 0
    caught_at_random: float = 0


def webshop(work: Path) -> Path:
    crate = work / WEBSHOP.name
    ignored = shutil.ignore_patterns("target", "selftest", "selftest.rs", "Cargo.lock")
    shutil.rmtree(crate, ignore_errors=True)
    shutil.copytree(ROOT / "examples/webshop", crate, ignore=ignored)
    manifest = crate / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("../../runtime", str(ROOT / "runtime")))
    return crate


class Union:
    """All the suites of one crate, as one set of descriptors in which each test has a name of its own."""

    def __init__(self, crate: Path) -> None:
        self.crate = crate
        self.descriptors: dict[str, dict[str, Any]] = {}
        self.names: dict[str, str] = {}

    def generate(self, flags: str) -> Suite:
        shutil.rmtree(self.crate / "selftest", ignore_errors=True)
        events(f"generate {flags}", self.crate)
        suite = []
        for path in sorted(self.crate.glob("selftest/*.json")):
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
        [*command, "--config=build.rustflags=['--cap-lints=warn']", "--config=profile.dev.debug=0"],
        crate,
        (0, 101),
    ).output
    messages = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return [m["executable"] for m in messages if m.get("executable")] if messages[-1]["success"] else None


def mutants(subject: Subject, crate: Path) -> Iterator[None]:
    """Makes each mutation in turn, and takes it back."""
    options = f"--list --json --no-shuffle --shard {subject.shard} --sharding round-robin"
    listing = run(["cargo", "mutants", *options.split()], crate).output
    for mutant in json.loads(listing[listing.index("[") :]):
        path = crate / mutant["file"]
        original = path.read_bytes()
        # The diff has no carriage returns.
        path.write_bytes(original.replace(b"\r\n", b"\n"))
        subprocess.run(["patch", "--quiet", str(path)], input=mutant["diff"], text=True, check=True)
        yield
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


def measure(subject: Subject, work: Path) -> tuple[dict[str, Score], int]:
    crate = webshop(work) if subject == WEBSHOP else annotated(subject, work)
    union = Union(crate)
    suites = {criteria: union.generate(f"--criteria {criteria}") for criteria in CRITERIA}
    pool = union.generate(
        f"--criteria random --max-tests {round(max(map(len, suites.values())) * POOL_FACTOR)}"
    )
    union.write()
    rng = random.Random(0)
    draws = {
        name: [rng.sample(pool, min(len(suite), len(pool))) for _ in range(DRAWS)]
        for name, suite in suites.items()
    }
    scores, viable = {name: Score(len(suite)) for name, suite in suites.items()}, 0
    unchanged = Results(build(crate) or [], crate)
    unchanged.run(union.names.values())
    if unchanged.passed != set(union.names.values()):
        sys.exit(f"not all the tests pass in {crate} before any mutation")
    for _ in mutants(subject, crate):
        if (programs := build(crate)) is None:
            continue
        viable += 1
        results = Results(programs, crate)
        results.run(union.names.values())
        for name, score in scores.items():
            score.caught += results.catches(suites[name])
            score.caught_at_random += sum(map(results.catches, draws[name])) / DRAWS
    return scores, viable


def cell(scores: Collection[Score]) -> str:
    tests, caught, at_random = (sum(getattr(score, field) for score in scores) for field in vars(Score()))
    return f"{tests}: {caught} ({at_random:.0f})"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME[@VERSION[@SHARD]]")
    arguments = parser.parse_args()
    listed = [name for name in arguments.crates if name != WEBSHOP.name]
    subjects = choose(listed) if listed or not arguments.crates else []
    subjects += [WEBSHOP] if WEBSHOP.name in arguments.crates or not arguments.crates else []
    prepare(arguments.work)
    install_mutants()
    columns, header = [], ["Criteria"]
    for subject in subjects:
        scores, viable = measure(subject, arguments.work)
        columns.append(scores)
        header.append(f"{subject.name} ({viable})")
        print(
            header[-1],
            *(f"{name} {cell([score])}" for name, score in scores.items()),
            sep="\n  ",
            file=sys.stderr,
        )
    rows = [
        [
            f"`{name}`",
            *(cell([scores[name]]) for scores in columns),
            cell([scores[name] for scores in columns]),
        ]
        for name in CRITERIA
    ]
    print(markdown([*header, "All"], rows))


if __name__ == "__main__":
    main()
