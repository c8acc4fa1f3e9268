#!/usr/bin/env python3
"""Compares the order of `run`, and its suspects, with the usual rivals: on real mutants, and on
simulated systems. docs/benchmarks.md explains the method.
"""

from __future__ import annotations

import json
import random
import re
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

from criteria import WEBSHOP, webshop
from mutation import mutants
from rivals import Trial, score
from simulation import System, ask
from support import COMMAND, Subject, annotated, choose, install_mutants, markdown, parser_for, prepare, run

SUBJECTS = ["semver", "slab", "deadqueue", "card-validate"]
COMPONENTS = 200
SUITES = {"generated": None, "integration": 1400}
# Beside each fault, this many other services have changed, and do no harm.
DECOYS = 4
KNOWLEDGE = ["no", "yes"]

Scores = dict[str, float]


def simulated(suite: str, faults: int, seed: int) -> list[Scores]:
    rng = random.Random(f"{faults} {seed}")
    system = System.draw(rng, COMPONENTS, SUITES[suite])
    seeded = [system.fault(rng) for _ in range(faults)]
    failing = set.union(*(cases for _, cases in seeded))
    edits = {service for service, _ in seeded} | set(rng.sample(range(len(system.services)), DECOYS * faults))
    covered = [{system.services[at].name for at in case.services()} for case in system.cases]
    component_of = {service.name: service.component for service in system.services}
    truth = [(system.services[service].component, cases) for service, cases in seeded]
    scores = []
    for changed in (set(), edits):
        ours = ask(system.job("run", failing, changed))
        names = {system.services[at].name for at in changed}
        scores.append(score(Trial(covered, covered, component_of, truth, names, ours["order"], ours["suspects"]), rng))
    return scores


def row(name: str, knowledge: str, scores: Sequence[Scores]) -> dict[str, str]:
    means = {column: f"{100 * fmean(one[column] for one in scores):.1f}" for column in scores[0]}
    made = {"Faults in": name, "Runs": str(len(scores)), "Changes known": knowledge, **means}
    print(*made.values(), file=sys.stderr)
    return made


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    rows = []
    for suite, faults in product(SUITES, (1, 2, 3)):
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
        with ProcessPoolExecutor() as pool:
            pairs = list(pool.map(partial(simulated, suite, faults), seeds))
        rows += [row(f"{suite} suite, {faults}", known, scores) for known, scores in zip(KNOWLEDGE, zip(*pairs))]
    print(markdown(list(rows[0]), [list(one.values()) for one in rows]))


if __name__ == "__main__":
    main()
