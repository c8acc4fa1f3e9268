#!/usr/bin/env python3
"""Holds the scheduler's posteriors against pgmpy's, and times both. It needs `pip install pgmpy==1.1.2`."""

from __future__ import annotations

import random
import resource
import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pgmpy.factors.discrete import TabularCPD  # type: ignore[import-not-found]
from pgmpy.inference import VariableElimination  # type: ignore[import-not-found]
from pgmpy.models import DiscreteBayesianNetwork  # type: ignore[import-not-found]
from simulation import System, ask
from support import markdown, parser_for, prepare

# As in runtime/src/schedule.
STRENGTHS, LEAK, QUICK_LIMIT, FINAL_LIMIT = (0.025, 0.35, 0.99), 1e-6, 40_000, 1_000_000
PARTICIPANT, ACTION_TYPE = 1, 3
FAILURES, SEEDS, PATIENCE_SECONDS = 20, 5, 30

# Its layer, its parent and its prior.
Part = tuple[int, int | None, float]


@dataclass
class Network:
    parts: list[Part]
    # The action types and exposures of each case.
    cases: list[list[tuple[int, float]]]

    @staticmethod
    def of(system: System, rng: random.Random) -> Network:
        parts: list[Part] = []
        known: dict[tuple[int, str], int] = {}
        for service in system.services:
            parent = None
            for key in enumerate([service.entity, service.component, service.component, service.name]):
                if key not in known:
                    known[key] = len(parts)
                    parts.append(
                        (key[0], parent, rng.uniform(0.02, 0.3) if key[0] < 2 else rng.uniform(0.2, 0.9))
                    )
                parent = known[key]
        leaves = [known[ACTION_TYPE, service.name] for service in system.services]
        return Network(
            parts, [[(leaves[at], rng.choice([0.5, 1])) for at in case.services()] for case in system.cases]
        )

    def nodes(self) -> int:
        return len(self.parts) + sum(len(case) + 1 for case in self.cases)

    def ours(self, verdicts: dict[int, tuple[float, float]], limit: int) -> Any:
        entered = [
            {"actions": self.cases[case], "pass": seen[0], "fail": seen[1]} for case, seen in verdicts.items()
        ]
        return ask({"job": "posteriors", "parts": self.parts, "verdicts": entered, "limit": limit})

    def theirs(self, verdicts: dict[int, tuple[float, float]], wanted: Sequence[int]) -> list[float]:
        """Every node is spelled out. A verdict is a child of its transaction, which is seen."""
        tables, evidence = [], {}

        def add(name: str, parents: Sequence[tuple[str, int]], columns: Sequence[Sequence[float]]) -> None:
            names, sizes = [parent for parent, _ in parents], [size for _, size in parents]
            tables.append(
                TabularCPD(name, len(columns[0]), list(zip(*columns)), names or None, sizes or None)
            )

        for at, (layer, parent, prior) in enumerate(self.parts):
            degrees = len(STRENGTHS) if layer == ACTION_TYPE else 1
            under: list[list[float]] = [[1, *[0] * degrees], [1 - prior, *[prior / degrees] * degrees]]
            add(f"part{at}", [] if parent is None else [(f"part{parent}", 2)], under[parent is None :])
        for case, actions in enumerate(self.cases):
            before: list[tuple[str, int]] = []
            for at, (part, exposure) in enumerate(actions):
                right = [1 - exposure * strength for strength in (0, *STRENGTHS)]
                columns = [[chance, 1 - chance] for chance in right + [0.0] * len(right) * len(before)]
                add(f"action{case}.{at}", [*before, (f"part{part}", len(right))], columns)
                before = [(f"action{case}.{at}", 2)]
                # A pass implies this, and pgmpy cannot cope unless it is told.
                if case in verdicts and verdicts[case][1] == 0:
                    evidence[before[0][0]] = 0
            add(f"transaction{case}", before, [[1 - LEAK, LEAK], [0, 1]])
            if case in verdicts:
                add(
                    f"verdict{case}",
                    [(f"transaction{case}", 2)],
                    [[seen, 1 - seen] for seen in verdicts[case]],
                )
                evidence[f"verdict{case}"] = 0
        model = DiscreteBayesianNetwork()
        model.add_nodes_from(table.variable for table in tables)
        model.add_edges_from([(parent, table.variable) for table in tables for parent in table.variables[1:]])
        model.add_cpds(*tables)
        inference = VariableElimination(model)
        return [
            1 - inference.query([f"part{part}"], evidence, show_progress=False).values[0] for part in wanted
        ]


def agreement(components: int, cases: int) -> list[str]:
    gaps, nodes, compared = [], 0, 0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        network = Network.of(System.draw(rng, components, cases), rng)
        kinds = (
            [(0.0, 1.0)] * 4 + [(rng.random(), rng.random()) for _ in range(4)] + [(1.0, 0.0)] * (cases // 2)
        )
        verdicts = dict(zip(rng.sample(range(cases), len(kinds)), kinds))
        failed = [part for case, seen in verdicts.items() if seen[1] > 0 for part, _ in network.cases[case]]
        wanted = [*rng.sample(failed, 5), *rng.sample(range(len(network.parts)), 10)]
        ours = network.ours(verdicts, FINAL_LIMIT)
        if ours["gates"] is None:
            sys.exit(f"the circuit of seed {seed} is not exact")
        gaps += [
            abs(ours["faulty"][part] - theirs)
            for part, theirs in zip(wanted, network.theirs(verdicts, wanted))
        ]
        nodes, compared = nodes + network.nodes(), compared + len(wanted)
    if max(gaps) > 1e-9:
        sys.exit(f"a posterior differs from pgmpy's by {max(gaps)}")
    return [str(nodes // SEEDS), str(compared), f"{max(gaps):.0e}"]


def failures(system: System, rng: random.Random, are_related: bool) -> set[int]:
    """Those of as many faults as it takes, or any cases at all."""
    failing: set[int] = set()
    while len(failing) < FAILURES:
        failing |= system.fault(rng)[1] if are_related else {rng.randrange(len(system.cases))}
    return set(rng.sample(sorted(failing), FAILURES))


def pgmpy_seconds(network: Network, failing: set[int]) -> str:
    def give_up(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PATIENCE_SECONDS)
    start = time.monotonic()
    try:
        network.theirs(dict.fromkeys(failing, (0.0, 1.0)), [network.cases[min(failing)][0][0]])
    except TimeoutError:
        return f"over {PATIENCE_SECONDS} s"
    except MemoryError:
        return "over 8 GB"
    finally:
        signal.alarm(0)
    return f"{time.monotonic() - start:.1f} s"


def speed(nodes: int, are_related: bool) -> list[str]:
    times, worst_gap = [], 0.0
    for seed in range(SEEDS):
        rng = random.Random(seed)
        system = System.draw(rng, 200, nodes // 4)
        rng.shuffle(system.cases)
        network = Network.of(system, rng)
        surplus = network.nodes() - nodes
        while surplus > len(network.cases[-1]):
            surplus -= len(network.cases.pop()) + 1
            system.cases.pop()
        failing = failures(system, rng, are_related)
        times.append(ask(system.job("time", failing, set())))
        quick, final = (
            network.ours(dict.fromkeys(failing, (0.0, 1.0)), limit) for limit in (QUICK_LIMIT, FINAL_LIMIT)
        )
        if quick["gates"] is None and final["gates"] is not None:
            worst_gap = max(
                worst_gap, *(abs(one - other) for one, other in zip(quick["faulty"], final["faulty"]))
            )
    return [
        f"{nodes:,}",
        "of a few faults" if are_related else "unrelated",
        f"{sum(one['gates'] is not None for one in times)}/{SEEDS}",
        f"{1e3 * max(one['compile'] for one in times):.0f} ms",
        f"{1e3 * max(one['choose'] for one in times):.2f} ms",
        pgmpy_seconds(network, failing),
        f"{worst_gap:.2f}",
    ]


def main() -> None:
    prepare(parser_for(__doc__).parse_args().work)
    # pgmpy may ask for a table that is larger than any memory.
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
    print(
        markdown(
            ["Nodes", "Posteriors compared", "Largest difference"], [agreement(30, 40), agreement(200, 120)]
        )
    )
    rows = [speed(nodes, are_related) for are_related in (True, False) for nodes in (10_000, 100_000)]
    print(
        markdown(
            ["Nodes", "Failures", "Exact", "Compile", "Choose", "pgmpy, one posterior", "Largest error"], rows
        )
    )


if __name__ == "__main__":
    main()
