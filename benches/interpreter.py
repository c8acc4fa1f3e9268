#!/usr/bin/env python3
"""Prints how much of each crate the interpreter understands, and whether it agrees with the compiled code."""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from support import COMMAND, ROOT, annotated, choose, events, markdown, parser_for, prepare, run

COLUMNS = {
    "functions": "Functions",
    "understood": "Understood whole",
    "understood_with_callees": "With all that they call",
    "calls_compared": "Recorded calls compared",
    "inputs_compared": "Solved inputs compared",
    "disagreements": "Disagreements",
}
# A finding, or something undecided.
EXPLORED = (0, 1, 4)
MANIFEST = """
package = { name = "needles", version = "0.1.0", edition = "2024" }
dependencies.selftest = { path = RUNTIME }
dev-dependencies.selftest = { path = RUNTIME, features = ["hooks"] }
workspace = {}
"""


def explore(crate: Path, *arguments: str) -> tuple[list[dict[str, Any]], float]:
    finished = run([*COMMAND, "explore", "--message-format=json", *arguments], crate, EXPLORED)
    return [json.loads(line) for line in finished.output.splitlines()], finished.peak_mb


def measure(crate: Path) -> tuple[Counter[str], float]:
    events("record", crate)
    overview, _ = explore(crate)
    explored, peak = explore(crate, "--each")
    paths = [event for event in explored if event["type"] == "path"]
    differing = [path for path in paths if "differs from the interpreter" in (path["reason"] or "")]
    for event in [*differing, *(event for event in overview if event["type"] == "disagreement")]:
        print(event, file=sys.stderr)
    counts = Counter({key: overview[-1].get(key, 0) for key in COLUMNS})
    counts["inputs_compared"] = len(differing) + sum(path["confirmed"] for path in paths)
    counts["disagreements"] += len(differing)
    return counts, peak


def needles(work: Path) -> str:
    crate, source = work / "needles", (ROOT / "benches/needles.rs").read_text()
    (crate / "src").mkdir(parents=True, exist_ok=True)
    (crate / "src/lib.rs").write_text(source)
    runtime = json.dumps(str(ROOT / "runtime"))
    (crate / "Cargo.toml").write_text(MANIFEST.replace("RUNTIME", runtime))
    explored, peak = explore(crate, "needles")
    found = {event["service"] for event in explored if event["type"] == "finding"}
    wanted = set(re.findall(r"fn (needle_\w+)", source))
    if found - wanted:
        sys.exit(f"there are findings in safe functions: {found - wanted}")
    return f"Found {len(found)} of {len(wanted)} needles, in {peak:.0f} MB. Missed: {sorted(wanted - found)}"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME[@VERSION]")
    arguments = parser.parse_args()
    prepare(arguments.work)
    figures = {
        subject.name: measure(annotated(subject, arguments.work)) for subject in choose(arguments.crates)
    }
    totals = sum((counts for counts, _ in figures.values()), Counter[str]())
    figures["All"] = totals, max(peak for _, peak in figures.values())

    def cell(counts: Counter[str], key: str) -> str:
        share = f" ({counts[key] / counts['functions']:.0%})" if key.startswith("understood") else ""
        return f"{counts[key]}{share}"

    rows = [
        [name, *(cell(counts, key) for key in COLUMNS), f"{peak:.0f} MB"]
        for name, (counts, peak) in figures.items()
    ]
    print(markdown(["Crate", *COLUMNS.values(), "Peak"], rows), end="\n\n")
    print(needles(arguments.work))
    if totals["disagreements"]:
        sys.exit("the interpreter and the compiled code disagree")


if __name__ == "__main__":
    main()
