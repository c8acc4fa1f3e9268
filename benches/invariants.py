#!/usr/bin/env python3
"""Learns invariants from half of each crate's recording, and prints how many hold in the other half."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from support import ROOT, annotated, choose, events, markdown, parser_for, prepare, run

WAYS = ("random", "time")


def show_with(half: Path, crate: Path) -> list[dict[str, Any]]:
    """What `show` says if that half is the only recording."""
    recordings = crate / "target/selftest/recordings"
    shutil.rmtree(recordings)
    shutil.copytree(half, recordings / "command-half")
    return events("show", crate)


def commit(invariants: list[dict[str, Any]], crate: Path) -> None:
    models: dict[str, dict[str, Any]] = {}
    for found in invariants:
        model = models.setdefault(
            found["service"], {"service": found["service"], "invariants": [], "callers": {}}
        )
        texts = model["callers"].setdefault(found["caller"], []) if found["caller"] else model["invariants"]
        texts.append(found["text"])
    (crate / "selftest").mkdir()
    (crate / "selftest/half.json").write_text(
        json.dumps({"version": 1, "cases": [], "models": list(models.values())})
    )


def measure(crate: Path, whole: Path, way: str) -> tuple[int, int]:
    """How many hold, and how many were learned. One that the other half never tests counts as neither."""
    first, second = (crate / "target/selftest" / f"{way}-{name}" for name in ("first", "second"))
    files = sorted(whole.rglob("*.rec"), key=lambda file: file.stat().st_mtime_ns)
    run([str(ROOT / "target/release/examples/halves"), way, str(first), str(second), *map(str, files)], crate)
    commit([event for event in show_with(first, crate) if event["type"] == "invariant"], crate)
    checked = show_with(second, crate)
    shutil.rmtree(crate / "selftest")
    held = sum(
        event["type"] == "invariant" and event["committed"] and event["calls"] > 0 for event in checked
    )
    broken = [event for event in checked if event["type"] == "violation"]
    for event in broken:
        print(
            f"{crate.name}, by {way}: {event['service']}: {event['invariant']}: {event['detail']}",
            file=sys.stderr,
        )
    return held, held + len(broken)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME[@VERSION]")
    arguments = parser.parse_args()
    prepare(arguments.work)
    figures = {}
    for subject in choose(arguments.crates):
        crate = annotated(subject, arguments.work)
        events("record", crate)
        whole = Path(shutil.copytree(crate / "target/selftest/recordings", crate / "target/selftest/whole"))
        figures[subject.name] = [measure(crate, whole, way) for way in WAYS]
    totals = [
        (sum(held for held, _ in way), sum(learned for _, learned in way))
        for way in zip(*figures.values(), strict=True)
    ]
    rows = [[name, *(f"{held}/{learned}" for held, learned in ways)] for name, ways in figures.items()]
    rows.append(["All", *(f"{held}/{learned} ({held / max(learned, 1):.1%})" for held, learned in totals)])
    print(markdown(["Crate", "Split at random", "Split by time"], rows))


if __name__ == "__main__":
    main()
