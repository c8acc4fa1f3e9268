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
# The share of services whose results cannot be observed.
OPAQUE = 0.3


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
    # Its caller uses its result.
    is_used: bool = True
    depth: int = 0


@dataclass(frozen=True)
class Fault:
    service: int
    when: Condition
    # If it is for one caller alone. That may be None, the case itself.
    callers: tuple[int | None, ...]

    def strikes(self, step: Step, given: Sequence[float]) -> bool:
        is_meant = step.service == self.service and (not self.callers or step.caller in self.callers)
        return is_meant and self.when.holds(given)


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

    def fails(self, fault: Fault) -> bool:
        return any(step.is_checked and fault.strikes(step, self.given) for step in self.steps)

    def course(self, faults: Sequence[Fault], opaque: set[int]) -> list[tuple[int, int | None, bool]]:
        """A wrong result goes into the arguments of its caller's later calls, and into its result."""
        beats: list[tuple[int, int | None, bool]] = []
        visits, running, wrong = self.services(), list[Step](), set[int]()

        def end() -> None:
            step = running.pop()
            is_wrong = step.depth in wrong or any(fault.strikes(step, self.given) for fault in faults)
            wrong.discard(step.depth)
            if is_wrong and step.is_used:
                wrong.add(step.depth - 1)
            is_hidden = step.service in opaque
            beats.append((is_wrong and not is_hidden, visits.index(step.service), is_hidden))

        for step in self.steps:
            while len(running) > step.depth:
                end()
            caller = None if step.caller is None else visits.index(step.caller)
            beats.append((step.depth - 1 in wrong, caller, False))
            running.append(step)
        while running:
            end()
        return [(int(digest), author, is_hidden) for digest, author, is_hidden in beats]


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
                is_used = call.used_when.holds(given)
                inner = Step(call.callee, step.service, step.is_checked and is_used, is_used, step.depth + 1)
                yield from self.execute(inner, given)

    def fault(self, rng: random.Random) -> tuple[Fault, set[int]]:
        """A fault, and the cases that it fails. One that no case finds is drawn again."""
        while True:
            service = rng.randrange(len(self.services))
            uses = [step for case in self.cases for step in case.steps if step.service == service]
            kind = rng.choice(["every call", "one branch", "an edge case", "one caller"])
            width = {"one branch": rng.uniform(0.3, 0.7), "an edge case": rng.uniform(0.03, 0.2)}.get(kind, 1)
            when = Condition.draw(rng, width)
            fault = Fault(service, when, (rng.choice(uses).caller,) if uses and kind == "one caller" else ())
            if failing := {at for at, case in enumerate(self.cases) if case.fails(fault)}:
                return fault, failing

    def courses(self, faults: Sequence[Fault], failing: set[int], rng: random.Random) -> dict[int, Any]:
        opaque = {at for at in range(len(self.services)) if rng.random() < OPAQUE}
        return {
            at: {
                "earlier": [digest for digest, *_ in self.cases[at].course([], opaque)],
                "now": self.cases[at].course(faults, opaque),
            }
            for at in failing
        }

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
