#!/usr/bin/env python3
"""Runs `compare --with` on mutants, on rewrites that keep behaviour, on real releases and against the clock.
docs/benchmarks.md explains the tables.
"""

from __future__ import annotations

import csv
import json
import re
import sys
from pathlib import Path
from typing import Any

from mutation import mutants
from speed import change_a_function
from support import (
    COMMAND,
    ROOT,
    Subject,
    choose,
    fetch,
    install_mutants,
    markdown,
    named,
    parser_for,
    prepare,
    run,
)
from untested import remove_tests

Events = list[dict[str, Any]]

# The crate, the two releases, and what its changelog says.
RELEASES = [
    ("strsim", "0.9.2", "0.9.3", "Jaro-Winkler of equal texts of one letter"),
    ("csscolorparser", "0.5.0", "0.6.0", "Parsing"),
    ("base32ct", "0.3.0", "0.3.1", "Decoding"),
    ("strsim", "0.10.0", "0.11.0", "Transpositions in Jaro, and the prefix in Jaro-Winkler"),
    ("heck", "0.4.1", "0.5.0", "Letters beyond ASCII"),
    ("shlex", "0.1.1", "1.0.0", "A backslash in single quotes"),
    ("slab", "0.4.10", "0.4.11", "`get_disjoint_mut` out of bounds"),
    ("bytesize", "1.3.3", "2.0.1", "Binary units in `Display`"),
    ("ipnet", "2.7.0", "2.7.1", "An overflow from a mask to a prefix"),
]
# The crate, and each dependency with its older version. Only the first has changed what it does.
UPGRADE = ("textwrap", "0.16.1", {"unicode-width": "0.1.11", "smawk": "0.3.1"})
LARGE = ["http@1.6.0", "indexmap@2.15.0"]


def commit(crate: Path) -> None:
    (crate / ".gitignore").write_text("target\n")
    run(["cargo", "metadata", "--format-version=1"], crate)
    for command in (
        "init",
        "add --all",
        "-c user.name=bench -c user.email=bench@example.com commit -m start",
    ):
        run(["git", *command.split()], crate)


def compare(crate: Path, version: str = "HEAD") -> tuple[Events, float]:
    finished = run([*COMMAND, "compare", "--with", version, "--message-format=json"], crate, (0, 1, 3, 4))
    return [
        json.loads(line) for line in finished.output.splitlines() if line.startswith("{")
    ], finished.seconds


def of_type(events: Events, kind: str) -> Events:
    return [event for event in events if event["type"] == kind]


def mutants_row(subject: Subject, work: Path) -> list[str]:
    crate = fetch(subject, work)
    remove_tests(crate)
    commit(crate)
    found, unreached, count = 0, 0, 0
    for name in mutants(subject, crate):
        events, _ = compare(crate)
        errors = [error["message"] for error in of_type(events, "error")]
        if errors and errors[0].startswith(f"`{subject.name}` does not compile"):
            continue
        count, status = count + 1, events[-1]["status"]
        found, unreached = found + (status == 1), unreached + (status == 4)
        if status != 1:
            print(f"status {status} in {subject.name}: {name}", *errors, file=sys.stderr)
    return [subject.name, f"{found}/{count}", str(unreached)]


def rewrites_row(subject: Subject, work: Path) -> list[str]:
    """Each rewrite is made wherever its pattern fits, and the crate's own tests must still pass."""
    with (ROOT / "benches/rewrites.tsv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["crate"] == subject.name]
    crate = fetch(subject, work)
    commit(crate)
    statuses = []
    for row in rows:
        for path in crate.glob("src/**/*.rs"):
            path.write_text(re.sub(row["pattern"], row["replacement"], path.read_text()))
        run(["git", "diff", "--quiet"], crate, (1,))
        run(["cargo", "test", "--tests", "--config=build.rustflags=['--cap-lints=warn']"], crate)
        events, _ = compare(crate)
        statuses.append(events[-1]["status"])
        if statuses[-1] != 0:
            print(f"status {statuses[-1]} in {subject.name}: {row['pattern']}", *events[1:4], file=sys.stderr)
        run(["git", "checkout", "."], crate)
    return [subject.name, str(len(rows)), str(statuses.count(1)), str(statuses.count(4))]


def first_difference(events: Events) -> str:
    for found in of_type(events, "difference"):
        return f"`{' '.join(found['calls'])}` gave `{found['before']}`, and gives `{found['after']}`"
    return f"Status {events[-1]['status']}"


def releases_table(work: Path) -> str:
    rows = []
    for name, old, new, note in RELEASES:
        events, seconds = compare(fetch(named(name, new), work), old)
        (work / f"{name}-{new}.json").write_text("\n".join(map(json.dumps, events)))
        rows.append([f"{name} {old} to {new}", note, first_difference(events), f"{seconds:.0f} s"])
    name, version, older = UPGRADE
    crate = fetch(named(name, version), work)
    for dependency, old in older.items():
        run(["cargo", "update", dependency, "--precise", old], crate)
    commit(crate)
    run(["cargo", "update", *older], crate)
    events, seconds = compare(crate)
    causes = {cause["package"] for group in of_type(events, "group") for cause in group["causes"]}
    blamed = f"{first_difference(events)}; it blames {', '.join(sorted(causes))}"
    rows.append([f"{name} {version}, after `cargo update`", "Widths", blamed, f"{seconds:.0f} s"])
    return markdown(["Releases", "The changelog's", "The first difference", "Time"], rows)


def speed_row(subject: Subject, work: Path) -> list[str]:
    """The change does nothing, so every stage of the search runs. An untimed first run builds the dependencies."""
    crate = fetch(subject, work)
    commit(crate)
    run([*COMMAND, "record"], crate)
    library = crate / "src/lib.rs"
    library.write_text(f"// A comment.\n{library.read_text()}")
    _, comment = compare(crate)
    change_a_function(crate)
    _, change = compare(crate)
    return [subject.name, f"{change:.0f} s", f"{comment:.1f} s"]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME[@VERSION[@SHARD]]")
    parser.add_argument("--only", action="append", choices=["mutants", "rewrites", "releases", "speed"])
    arguments = parser.parse_args()
    work, names = arguments.work, arguments.crates
    prepare(work)
    install_mutants()
    tables = {
        "mutants": lambda: markdown(
            ["Crate", "Reported", "Named as unreached"], [mutants_row(it, work) for it in choose(names)]
        ),
        "rewrites": lambda: markdown(
            ["Crate", "Rewrites", "Reported", "Named as unreached"],
            [rewrites_row(it, work) for it in choose(names)],
        ),
        "releases": lambda: releases_table(work),
        "speed": lambda: markdown(
            ["Crate", "One function", "A comment"], [speed_row(it, work) for it in choose(names or LARGE)]
        ),
    }
    for name in arguments.only or tables:
        print(tables[name](), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
