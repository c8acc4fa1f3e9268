#!/usr/bin/env python3
"""Runs `generate` on published crates, and prints how the suites compare with their own tests.

With no arguments it takes the crates of subjects.tsv. docs/benchmarks.md explains the columns.
"""

from __future__ import annotations

import json
import re
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mutation import BUILD_SECONDS, Suite, Union
from support import (
    COMMAND,
    ROOT,
    Subject,
    build_dependencies,
    choose,
    events,
    fetch,
    install_mutants,
    markdown,
    parser_for,
    prepare,
    run,
)
from untested import remove_tests

RUNS = 20
GAMMA_VERSION = "0.4.0"
TEST = re.compile(r"^(?:#\[(?:tokio::)?test|table! ).*?^}\n", re.MULTILINE | re.DOTALL)


def own_tests(crate: Path) -> tuple[float, int]:
    """Builds the tests, then returns how long they take to run and how many warnings they have."""
    built = run(["cargo", "test", "--no-run", "--message-format=json"], crate).output
    messages = [json.loads(line) for line in built.splitlines() if line.startswith("{")]
    warnings = [m for m in messages if m["reason"] == "compiler-message" and m["message"]["spans"]]
    return run(["cargo", "test"], crate).seconds, len(warnings)


def suite_files(crate: Path) -> dict[Path, bytes]:
    paths = [*crate.glob("selftest/**/*"), *crate.glob("tests/selftest.rs")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def sizes(crate: Path) -> tuple[int, int]:
    """The lines of generated Rust, and those of its longest test or table."""
    sources = [text.decode() for path, text in suite_files(crate).items() if path.suffix == ".rs"]
    tests = [test for source in sources for test in TEST.findall(source)]
    return sum(source.count("\n") for source in sources), max(test.count("\n") for test in tests)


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


def caught_by_own(subject: Subject, crate: Path, seconds: float) -> tuple[int, int]:
    """How many mutants the tests catch, also by a time-out, and how many compile. They take `seconds`."""
    output = crate.parent / f"{subject.name}-mutants"
    output.mkdir(exist_ok=True)
    options = f"--no-shuffle --shard {subject.shard} --sharding round-robin --cap-lints true"
    options += f" --timeout {10 + 3 * round(seconds)} --build-timeout {BUILD_SECONDS}"
    run(["cargo", "mutants", *options.split(), "--output", str(output)], crate, (0, 2, 3))
    totals = json.loads((output / "mutants.out/outcomes.json").read_text())
    killed = int(totals["caught"] + totals["timeout"])
    return killed, killed + int(totals["missed"])


def gamma(crate: Path, tests: str) -> str:
    """The same for all of cargo-gamma's mutants."""
    options = f"--memory off --no-relaunch --incremental build {tests} selftest"
    manifest = (crate / "Cargo.toml").read_text()
    # None of what it adds to a crate compiles in edition 2015.
    if not re.search(r'^edition = "20(18|2.)"', manifest, re.MULTILINE):
        newer = re.sub(r'^edition = "2015"\n', "", manifest, flags=re.MULTILINE)
        (crate / "Cargo.toml").write_text(newer.replace("[package]", '[package]\nedition = "2018"'))
    run(["cargo", "gamma", "run", *options.split()], crate)
    (crate / "Cargo.toml").write_text(manifest)
    report = json.loads((crate / "target/cargo-gamma/gamma-report.json").read_text())
    statuses = Counter(mutant["status"] for file in report["files"].values() for mutant in file["mutants"])
    killed = statuses["Killed"] + statuses["Timeout"]
    return f"{killed}/{killed + statuses['Survived'] + statuses['NoCoverage']}"


def generate_without_tests(subject: Subject, work: Path) -> Path:
    crate = fetch(subject, work)
    remove_tests(crate)
    if events("generate", crate)[-1]["behaviours"] > 0:
        sys.exit(f"some tests are left in {crate}")
    return crate


def score(subject: Subject, union: Union, suites: dict[str, Suite]) -> dict[str, str]:
    """Names each mutant that the first suite misses."""
    caught, count = Counter[str](), 0
    for name, results in union.mutated(subject):
        count += 1
        catchers = [column for column, suite in suites.items() if results.catches(suite)]
        caught.update(catchers)
        if next(iter(suites)) not in catchers:
            print(f"missed in {subject.name}: {name}", file=sys.stderr)
    return {column: f"{caught[column]}/{count}" for column in suites}


def measure(subject: Subject, work: Path, skip: Sequence[str]) -> tuple[dict[str, str], dict[str, str]]:
    """What the suite catches, and what it costs."""
    union = Union(work / subject.name)
    from_nothing = {}
    if "mutants" not in skip and "untested" not in skip:
        from_nothing["With no tests to record"] = union.add(generate_without_tests(subject, work))
    crate = fetch(subject, work)
    own_seconds, warnings = own_tests(crate)
    own = None if "mutants" in skip else subject.own or caught_by_own(subject, crate, own_seconds)
    build_dependencies(crate)
    generated = run([*COMMAND, "generate", "--message-format=json"], crate)
    summary = json.loads(generated.output.splitlines()[-1])
    name, (lines, longest) = {"Crate": f"{subject.name} {subject.version}"}, sizes(crate)
    costs = {
        "Calls": str(summary["behaviours"]),
        "Services tested": f"{summary['services_tested']}/{summary['services']}",
        "Tests": str(summary["tests"]),
        "Lines": str(lines),
        "Longest": f"{longest} lines",
        "Panics found": str(summary.get("findings", 0)),
        "New warnings": str(own_tests(crate)[1] - warnings),
        "generate": f"{generated.seconds:.0f} s",
        "Against cargo test": f"{generated.seconds / own_seconds:.0f}x",
        "Peak": f"{generated.peak_mb:.0f} MB",
    }
    if "steady" not in skip:
        check_steady(crate)
    others = {"Seeded faults": f"{summary['faults_caught']}/{summary['faults_seeded']}"}
    if "gamma" not in skip:
        others["cargo-gamma"] = gamma(crate, "--include-test")
        others["cargo-gamma, own tests"] = gamma(crate, "--exclude-test")
    caught = {}
    if own:
        caught = score(subject, union, {"cargo-mutants": union.add(crate), **from_nothing})
        caught["Own tests"] = "{}/{}".format(*own)
    return name | caught | others, name | costs


def table(rows: Sequence[dict[str, str]]) -> str:
    def total(column: str) -> str:
        if not re.fullmatch(r"\d+(/\d+)?", rows[0][column]):
            return "All" if column == "Crate" else ""
        parts = zip(*(map(int, row[column].split("/")) for row in rows), strict=True)
        return "/".join(str(sum(part)) for part in parts)

    columns = list(rows[0])
    return markdown(columns, [*(list(row.values()) for row in rows), [total(c) for c in columns]])


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME[@VERSION[@SHARD]]")
    parser.add_argument(
        "--skip", action="append", default=[], choices=["mutants", "untested", "gamma", "steady"]
    )
    arguments = parser.parse_args()
    subjects = choose(arguments.crates)
    prepare(arguments.work)
    install_mutants()
    if not shutil.which("cargo-nextest"):
        run(["cargo", "install", "--locked", "cargo-nextest"], ROOT)
    if GAMMA_VERSION not in run(["cargo", "gamma", "--version"], ROOT, (0, 101)).output:
        run(["cargo", "install", "--locked", f"cargo-gamma@{GAMMA_VERSION}"], ROOT)
    rows = []
    for subject in subjects:
        rows.append(measure(subject, arguments.work, arguments.skip))
        print(*rows[-1][0].values(), *rows[-1][1].values(), sep="  ", file=sys.stderr)
    print(*map(table, zip(*rows, strict=True)), sep="\n\n")


if __name__ == "__main__":
    main()
