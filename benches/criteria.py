#!/usr/bin/env python3
"""Prints, for each criterion, the tests that it keeps and the mutants that those catch, beside a
random selection of the same size. docs/benchmarks.md explains the method.
"""

from __future__ import annotations

import random
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from mutation import Suite, Union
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
)

CRITERIA = [
    *["alphabet", "operator", "expression", "node", "edge", "path", "domain-value"],
    *["interaction-change", "interaction-frequency", "io-change", "branch"],
    "fault",
    "fault,branch",
    "fault,branch,io-change",
]
# The random selections are drawn from one random suite that is this much larger than the largest other.
POOL_FACTOR = 1.5
DRAWS = 20
WEBSHOP = Subject("webshop", "example")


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


def generate(union: Union, flags: str) -> Suite:
    shutil.rmtree(union.crate / "selftest", ignore_errors=True)
    events(f"generate --no-explore {flags}", union.crate)
    return union.add(union.crate)


def measure(subject: Subject, work: Path) -> tuple[dict[str, Score], int]:
    crate = webshop(work) if subject == WEBSHOP else annotated(subject, work)
    union = Union(crate)
    suites = {criteria: generate(union, f"--criteria {criteria}") for criteria in CRITERIA}
    pool = generate(
        union, f"--criteria random --max-tests {round(max(map(len, suites.values())) * POOL_FACTOR)}"
    )
    rng = random.Random(0)
    draws = {
        name: [rng.sample(pool, min(len(suite), len(pool))) for _ in range(DRAWS)]
        for name, suite in suites.items()
    }
    scores, viable = {name: Score(len(suite)) for name, suite in suites.items()}, 0
    for _, results in union.mutated(subject):
        viable += 1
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
