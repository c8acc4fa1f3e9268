#!/usr/bin/env python3
"""Runs the testlets of the two examples against each mutant of their libraries, and times an hour."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

from support import ROOT, install_mutants, markdown, parser_for, run


def mutants(name: str, work: Path) -> list[str]:
    crate = work / name
    shutil.rmtree(crate, ignore_errors=True)
    shutil.copytree(ROOT / "examples" / name, crate, ignore=shutil.ignore_patterns("target"))
    manifest = crate / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("../../runtime", str(ROOT / "runtime")))
    run(["cargo", "mutants", "--in-place", "--file=src/lib.rs", "--cap-lints=true"], crate, (0, 2, 3))
    print((crate / "mutants.out/missed.txt").read_text(), end="")
    totals = json.loads((crate / "mutants.out/outcomes.json").read_text())
    caught = totals["caught"] + totals["timeout"]
    return [name, f"{caught}/{caught + totals['missed']}"]


def main() -> None:
    work = parser_for(__doc__).parse_args().work
    install_mutants()
    print(
        markdown(
            ["Example", "Mutants caught"], [mutants(name, work) for name in ("threshold-monitor", "heater")]
        )
    )
    print(run(["cargo", "bench", "--quiet", "--package=selftest", "--bench=hour"], ROOT).output)


if __name__ == "__main__":
    main()
