"""The usual ways to order tests and to locate faults, and how they and ours are scored."""

from __future__ import annotations

import heapq
import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

SHUFFLES = 20


@dataclass
class Trial:
    """One faulty build. Cases are numbered in file order."""

    # The services that each case ran when it last passed, and those that it ran now.
    covered: list[set[str]]
    ran: list[set[str]]
    component_of: dict[str, str]
    # The component of each fault, and the cases that it fails. A shared helper is in several.
    faults: list[tuple[set[str], set[int]]]
    # Empty if that is not known.
    changed: set[str]
    our_order: list[int]
    our_suspects: list[str]


def apfd(order: Sequence[int], trial: Trial) -> float:
    firsts = [next(at for at, case in enumerate(order, 1) if case in failing) for _, failing in trial.faults]
    return 1 - fmean(firsts) / len(order) + 1 / (2 * len(order))


def greedy(covered: Sequence[set[str]], cases: Iterable[int]) -> list[int]:
    """Next is the case that covers the most that is not yet covered. When none adds any, it starts anew."""
    order, left = [], list(cases)
    while any(covered[case] for case in left):
        seen: set[str] = set()
        queue = sorted((-len(covered[case]), case) for case in left)
        while queue and queue[0][0] < 0:
            known, case = heapq.heappop(queue)
            if (gain := len(covered[case] - seen)) == -known:
                order.append(case)
                seen |= covered[case]
            else:
                heapq.heappush(queue, (-gain, case))
        left = [case for _, case in queue]
    return order + sorted(left)


def additional_greedy(trial: Trial) -> list[int]:
    """What covers a changed service comes first."""
    cases = range(len(trial.covered))
    touched = [services & trial.changed for services in trial.covered]
    first = greedy(touched, (case for case in cases if touched[case]))
    return first + greedy(trial.covered, (case for case in cases if not touched[case]))


def ochiai(trial: Trial, unit: Callable[[str], str]) -> dict[str, tuple[bool, float]]:
    """A component has the score of its likeliest unit. A changed one that ran in a failure comes first."""
    failing = set.union(*(cases for _, cases in trial.faults))
    units = [{unit(service) for service in services} for services in trial.ran]
    ran, failed = (
        Counter(one for case in cases for one in units[case]) for cases in (range(len(units)), failing)
    )
    changed = {unit(service) for service in trial.changed}
    scores: dict[str, tuple[bool, float]] = {}
    for one, count in failed.items():
        score = (one in changed, round(count / math.sqrt(len(failing) * ran[one]), 12))
        component = trial.component_of.get(one, one)
        scores[component] = max(score, scores.get(component, score))
    return scores


def in_top(places: int, scores: dict[str, tuple[bool, float]], trial: Trial) -> float:
    """The faults that the first places name, of those that they could name. Ties fall at random."""

    def chance(components: frozenset[str]) -> float:
        own = [scores[component] for component in components & scores.keys()]
        if not own:
            return 0
        ahead, level = sum(other > max(own) for other in scores.values()), [*scores.values()].count(max(own))
        drawn = min(level, max(0, places - ahead))
        return 1 - math.comb(level - own.count(max(own)), drawn) / math.comb(level, drawn)

    faults = {frozenset(components) for components, _ in trial.faults}
    return sum(map(chance, faults)) / min(places, len(faults))


def score(trial: Trial, rng: random.Random) -> dict[str, float]:
    cases = range(len(trial.covered))
    rankings = {
        "ours": {component: (False, -float(at)) for at, component in enumerate(trial.our_suspects)},
        "Ochiai by service": ochiai(trial, str),
        "by component": ochiai(trial, lambda service: trial.component_of.get(service, service)),
    }
    return {
        "APFD: ours": apfd(trial.our_order, trial),
        "File order": apfd(cases, trial),
        "Random": fmean(apfd(rng.sample(cases, len(cases)), trial) for _ in range(SHUFFLES)),
        "Greedy": apfd(additional_greedy(trial), trial),
        **{
            f"Top {places}: {name}": in_top(places, scores, trial)
            for places in (1, 3)
            for name, scores in rankings.items()
        },
    }
