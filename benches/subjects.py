#!/usr/bin/env python3
"""Runs `init` and `generate` on published crates, and prints how the suites compare with their own tests.

With no arguments it takes the crates of subjects.tsv. docs/benchmarks.md explains the columns.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from mutation import Union
from support import COMMAND, ROOT, Subject, choose, fetch, install_mutants, markdown, parser_for, prepare, run
from untested import remove_tests

RUNS = 20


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


def caught_by_own(subject: Subject, crate: Path) -> tuple[int, int]:
    """How many mutants the tests catch, and how many compile. A time-out counts as caught."""
    output = crate.parent / f"{subject.name}-mutants"
    output.mkdir(exist_ok=True)
    options = f"--no-shuffle --shard {subject.shard} --sharding round-robin --timeout 10 --cap-lints true"
    run(["cargo", "mutants", *options.split(), "--output", str(output)], crate, (0, 2, 3))
    totals = json.loads((output / "mutants.out/outcomes.json").read_text())
    killed = int(totals["caught"] + totals["timeout"])
    return killed, killed + int(totals["missed"])


def generate_without_tests(subject: Subject, work: Path) -> Path:
    crate = fetch(subject, work)
    remove_tests(crate)
    run([*COMMAND, "init", "--allow-no-vcs", "--allow-dirty"], crate)
    generated = run([*COMMAND, "generate", "--message-format=json"], crate)
    (work / f"{subject.name}-untested-events.json").write_text(generated.output)
    if json.loads(generated.output.splitlines()[-1])["behaviours"] > 0:
        sys.exit(f"some tests are left in {crate}")
    return crate


def measure(subject: Subject, work: Path, skip: Sequence[str]) -> dict[str, str]:
    union = Union(work / subject.name)
    from_nothing = [] if "mutants" in skip else union.add(generate_without_tests(subject, work))
    crate = fetch(subject, work)
    own_seconds, warnings = own_tests(crate)
    own = None if "mutants" in skip else subject.own or caught_by_own(subject, crate)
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
        "Panics found": str(summary.get("findings", 0)),
        "Most calls": str(most_calls(crate)),
        "New warnings": str(own_tests(crate)[1] - warnings),
        "generate": f"{generated.seconds:.0f} s",
        "Against cargo test": f"{generated.seconds / own_seconds:.1f}x",
        "Peak": f"{generated.peak_mb:.0f} MB",
    }
    if "steady" not in skip:
        check_steady(crate)
    if "mutants" not in skip:
        suites = {"Suite catches": union.add(crate), "With no tests to record": from_nothing}
        caught = {
            name: [results.catches(suite) for suite in suites.values()]
            for name, results in union.mutated(subject)
        }
        (work / f"{subject.name}-caught.json").write_text(json.dumps(caught, indent=0))
        for position, column in enumerate(suites):
            row[column] = f"{sum(marks[position] for marks in caught.values())}/{len(caught)}"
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
    return markdown(columns, [*(list(row.values()) for row in rows), [total(c) for c in columns]])


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME[@VERSION[@SHARD]]")
    parser.add_argument("--skip", action="append", default=[], choices=["mutants", "steady"])
    arguments = parser.parse_args()
    subjects = choose(arguments.crates)
    prepare(arguments.work)
    install_mutants()
    if not shutil.which("cargo-nextest"):
        run(["cargo", "install", "--locked", "cargo-nextest"], ROOT)
    rows = []
    for subject in subjects:
        rows.append(measure(subject, arguments.work, arguments.skip))
        print(*rows[-1].values(), sep="  ", file=sys.stderr)
    print(table(rows))


if __name__ == "__main__":
    main()
