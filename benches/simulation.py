"""Made-up systems that are really run: services call each other, and a fault is a wrong branch.

Nothing here is drawn from the scheduler's network. A fault depends on the input and on the caller,
never on chance, and a caller may throw a wrong result away.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from support import ROOT

SCHEDULER = os.environ.get("SCHEDULER", str(ROOT / "target/release/examples/scheduler"))
CROSSED = range(3, 9)
# The mean of the suites that are generated for the crates of subjects.tsv.
CASES_OF_A_SERVICE = 4
MOST_STEPS = 40
# An input is this many numbers from 0 to 1.
INPUTS = 4


@dataclass(frozen=True)
class Condition:
    number: int
    start: float
    width: float

    @staticmethod
    def draw(rng: random.Random, width: float) -> Condition:
        return Condition(rng.randrange(INPUTS), rng.random(), width)

    def holds(self, given: Sequence[float]) -> bool:
        return (given[self.number] - self.start) % 1 < self.width


@dataclass(frozen=True)
class Call:
    callee: int
    when: Condition
    # Elsewhere, the caller does not use the result.
    used_when: Condition


@dataclass
class Service:
    entity: str
    component: str
    name: str
    calls: list[Call] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    service: int
    caller: int | None
    # Its result reaches the case's assertion.
    is_checked: bool


@dataclass
class Case:
    given: list[float]
    steps: list[Step]

    def services(self) -> list[int]:
        return list(dict.fromkeys(step.service for step in self.steps))

    def callers(self) -> list[tuple[int, list[int | None]]]:
        callers: dict[int, dict[int | None, None]] = {}
        for step in self.steps:
            callers.setdefault(step.service, {})[step.caller] = None
        return [(service, list(own)) for service, own in callers.items()]


@dataclass
class System:
    services: list[Service]
    cases: list[Case]

    @staticmethod
    def draw(rng: random.Random, components: int, cases: int | None) -> System:
        """A service calls later ones: mostly those of its own package, and else a few popular ones.

        It gets this many cases that cross several components, or else a suite like a generated one.
        """
        system = System([], [])
        for number in range(components):
            names = [f"c{number}::s{own}" for own in range(rng.randint(2, 6))]
            system.services += [Service(f"p{number // 10}", f"c{number}", name) for name in names]
        count = len(system.services)
        for at, service in enumerate(system.services[:-1]):
            for _ in range(rng.choice([0, 1, 1, 2, 2, 3])):
                near, popular = at + rng.randint(1, 40), count - 1 - int((count - 1 - at) * rng.random() ** 2)
                when, used_when = (
                    Condition.draw(rng, rng.choice(widths)) for widths in ([1, 0.7, 0.4], [1, 1, 0.6])
                )
                service.calls.append(
                    Call(min(near if rng.random() < 0.7 else popular, count - 1), when, used_when)
                )
        if cases is None:
            system.cases = [
                system.case(rng, target) for target in range(count) for _ in range(CASES_OF_A_SERVICE)
            ]
        while cases is not None and len(system.cases) < cases:
            case = system.case(rng, rng.randrange(count))
            if len({system.services[at].component for at in case.services()}) in CROSSED:
                system.cases.append(case)
        # As in a file, the cases of one service stand together.
        system.cases.sort(key=lambda case: system.services[case.steps[0].service].name)
        return system

    def case(self, rng: random.Random, target: int) -> Case:
        given = [rng.random() for _ in range(INPUTS)]
        return Case(given, list(islice(self.execute(Step(target, None, True), given), MOST_STEPS)))

    def execute(self, step: Step, given: Sequence[float]) -> Iterator[Step]:
        yield step
        for call in self.services[step.service].calls:
            if call.when.holds(given):
                is_checked = step.is_checked and call.used_when.holds(given)
                yield from self.execute(Step(call.callee, step.service, is_checked), given)

    def fault(self, rng: random.Random) -> tuple[int, set[int]]:
        """A service, and the cases that its fault fails. One that no case finds is drawn again."""
        while True:
            service = rng.randrange(len(self.services))
            uses = [
                (at, step)
                for at, case in enumerate(self.cases)
                for step in case.steps
                if step.service == service
            ]
            kind = rng.choice(["every call", "one branch", "an edge case", "one caller"])
            width = {"one branch": rng.uniform(0.3, 0.7), "an edge case": rng.uniform(0.03, 0.2)}.get(kind, 1)
            when = Condition.draw(rng, width)
            if uses and kind == "one caller":
                caller = rng.choice(uses)[1].caller
                uses = [(at, step) for at, step in uses if step.caller == caller]
            if failing := {at for at, step in uses if step.is_checked and when.holds(self.cases[at].given)}:
                return service, failing

    def job(self, job: str, failing: set[int], changed: set[int]) -> dict[str, Any]:
        return {
            "job": job,
            "services": [(service.entity, service.component, service.name) for service in self.services],
            "cases": [case.callers() for case in self.cases],
            "failing": sorted(failing),
            "changed": sorted(changed),
        }


def ask(job: dict[str, Any]) -> Any:
    """What `scheduler.rs` answers."""
    return json.loads(
        subprocess.run(
            [SCHEDULER], input=json.dumps(job), text=True, check=True, stdout=subprocess.PIPE
        ).stdout
    )
