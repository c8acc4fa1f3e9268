#!/usr/bin/env python3
"""Compares the order of `run`, and its suspects, with the usual rivals: on real mutants, and on
simulated systems. docs/benchmarks.md explains the method.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

from criteria import WEBSHOP, webshop
from faults import DECOYS, Bench
from rivals import Trial, score
from simulation import System, ask
from support import COMMAND, Subject, annotated, choose, install_mutants, markdown, parser_for, prepare, run

# Where a crate has mutants to spare, these are not the shards that the scheduler was tuned on.
SHARDS = {"slab": "1/2", "semver": "1/5", "deadqueue": "1/2", "card-validate": "0/1"}
COMPONENTS = 200
SUITES = {"generated": None, "integration": 1400}

# Without, and with, knowledge of what changed.
Scores = list[dict[str, float]]


def mutated(work: Path, subject: Subject) -> list[Scores]:
    crate = webshop(work) if subject == WEBSHOP else annotated(subject, work)
    run([*COMMAND, "generate"], crate, (0, 1))
    rng = random.Random(0)
    return [[score(trial, rng) for trial in trials] for _, *trials in Bench(crate).trials(subject)]


def simulated(suite: str, faults: int, has_passed: bool, seed: int) -> Scores:
    rng = random.Random(f"{faults} {seed}")
    system = System.draw(rng, COMPONENTS, SUITES[suite])
    seeded = [system.fault(rng) for _ in range(faults)]
    failing = set.union(*(cases for _, cases in seeded))
    edits = {fault.service for fault, _ in seeded} | set(
        rng.sample(range(len(system.services)), DECOYS * faults)
    )
    covered = [{system.services[at].name for at in case.services()} for case in system.cases]
    component_of = {service.name: service.component for service in system.services}
    truth = [({system.services[fault.service].component}, cases) for fault, cases in seeded]
    courses = (
        system.courses([fault for fault, _ in seeded], failing, random.Random(seed)) if has_passed else {}
    )
    scores = []
    for changed in (set(), edits):
        ours = ask({**system.job("run", failing, changed), "courses": courses})
        names = {system.services[at].name for at in changed}
        scores.append(
            score(Trial(covered, covered, component_of, truth, names, ours["order"], ours["suspects"]), rng)
        )
    return scores


def rows(name: str, runs: Sequence[Scores]) -> list[dict[str, str]]:
    made = []
    for knowledge, scores in zip(["no", "yes"], zip(*runs)):
        means = {column: f"{100 * fmean(one[column] for one in scores):.1f}" for column in scores[0]}
        made.append({"Faults": name, "Runs": str(len(scores)), "Changes known": knowledge, **means})
        print(*made[-1].values(), file=sys.stderr)
    return made


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=["mutants", "simulation"])
    parser.add_argument("--runs", type=int, default=150, help="of each simulation")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--first-run", action="store_true", help="no simulated case has passed before")
    arguments = parser.parse_args()
    prepare(arguments.work)
    table = []
    with ProcessPoolExecutor() as pool:
        if arguments.only != "simulation":
            install_mutants()
            subjects = [*(replace(one, shard=SHARDS[one.name]) for one in choose(list(SHARDS))), WEBSHOP]
            for subject, runs in zip(subjects, pool.map(partial(mutated, arguments.work), subjects)):
                table += rows(subject.name, runs)
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
        for suite, faults in product(SUITES if arguments.only != "mutants" else [], (1, 2, 3)):
            table += rows(
                f"{faults}, {suite} suite",
                list(pool.map(partial(simulated, suite, faults, not arguments.first_run), seeds)),
            )
    print(markdown(list(table[0]), [list(row.values()) for row in table]))


if __name__ == "__main__":
    main()
