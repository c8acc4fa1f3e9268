"""Runs `cargo selftest run` on each mutant of a crate, and tells which component really has the fault."""

from __future__ import annotations

import json
import random
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mutation import mutants
from rivals import Trial
from support import COMMAND, Subject, run

# Beside each fault, this many other services have changed, and do no harm.
DECOYS = 4
REVISIONS = 10
PATIENCE_SECONDS = 40
GIT = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]


@dataclass(frozen=True)
class Function:
    # As a `verdict` event would name it, and the last segment of its module.
    label: str
    module: str
    file: str
    body: str
    first_statement: tuple[int, int]

    @staticmethod
    def of(mutant: dict[str, Any], crate: Path) -> Function:
        path, found = Path(mutant["file"]), mutant["function"]
        module = {"lib": crate.name.replace("-", "_"), "mod": path.parent.name}.get(path.stem, path.stem)
        *owner, name = found["function_name"].rsplit("::", 1)
        bare = owner[0].removeprefix("<impl ") if owner else module
        while (simpler := re.sub(r"<[^<>]*>", "", bare)) != bare:
            bare = simpler
        *traits, kind = (re.findall(r"\w+", part)[-1] for part in bare.split(" for "))
        lines = (
            (crate / path)
            .read_text()
            .splitlines()[found["span"]["start"]["line"] - 1 : found["span"]["end"]["line"]]
        )
        code = "\n".join(line for line in lines if not line.strip().startswith("//"))
        label = f"<{kind} as {traits[0]}>::{name}" if traits else f"{kind}::{name}"
        return Function(
            label, module, str(path), code.partition("{")[2], tuple(mutant["span"]["start"].values())
        )

    def may_call(self, other: Function) -> bool:
        """Operators and drops call a trait's methods with no name, so there the type's name counts."""
        owner, _, name = other.label.rpartition("::")
        uses = [rf"\b{name}(\(|::<)|::{name}\b", *(rf"\b{kind}\b" for kind in re.findall(r"^<(\w+)", owner))]
        return any(re.search(use, self.body) for use in uses)


class Bench:
    def __init__(self, crate: Path) -> None:
        self.crate, self.history = crate, crate / "target/selftest/runs.json"
        green = self.events([]) or []
        self.green = json.loads(self.history.read_text())
        (self.past,) = self.green["packages"].values()
        self.ids = {key.split(" ", 1)[1] for case in self.past["cases"].values() for key in case["services"]}
        self.cases = sorted(event["test"] for event in green if event["type"] == "verdict")
        self.covered = self.ran(green)
        listing = run(["cargo", "mutants", "--list", "--json"], crate).output
        everything = [mutant for mutant in json.loads(listing[listing.index("[") :]) if mutant["function"]]
        self.function_of = {mutant["name"]: Function.of(mutant, crate) for mutant in everything}
        self.functions = {Function.of(mutant, crate) for mutant in everything if mutant["genre"] == "FnValue"}

    def events(self, arguments: list[str]) -> list[dict[str, Any]] | None:
        """None if a case hangs or the crate does not compile."""
        command = [*COMMAND, "run", "--message-format=json", "--timeout=2", *arguments]
        limits = ["timeout", str(PATIENCE_SECONDS if arguments else 0), "prlimit", "--data=4000000000"]
        finished = subprocess.run(
            [*limits, *command], cwd=self.crate, capture_output=True, text=True, check=False
        )
        return (
            [json.loads(line) for line in finished.stdout.splitlines()]
            if finished.returncode in (0, 1)
            else None
        )

    def id(self, module: str, label: str) -> str:
        """An id has the module only if it would clash without, and a free function's has no owner."""
        qualified = f"<{module}::{label[1:]}" if label.startswith("<") else f"{module}::{label}"
        return next(
            (one for one in (qualified, label, label.removeprefix(f"{module}::")) if one in self.ids), label
        )

    def ran(self, events: list[dict[str, Any]]) -> list[set[str]]:
        visits = {event["test"]: event["ran"] for event in events if event["type"] == "verdict"}
        return [
            {self.id(one["module"].split("::")[-1], one["service"]) for one in visits[case]}
            for case in self.cases
        ]

    def component(self, service: str) -> str:
        owner = service.rpartition("::")[0].removeprefix("<").split(" as ")[0].split("<")[0]
        return owner.removeprefix("&").removeprefix("mut ") or self.crate.name.replace("-", "_")

    def culprits(self, mutated: Function) -> set[str]:
        """The components of the services that are, or that reach through no other service, this function."""
        components, seen, pending = set(), {mutated}, [mutated]
        while pending:
            function = pending.pop()
            if (service := self.id(function.module, function.label)) in self.ids:
                components.add(self.component(service))
            else:
                callers = {one for one in self.functions - seen if one.may_call(function)}
                seen, pending = seen | callers, [*pending, *callers]
        return components

    def commit_decoys(self) -> None:
        """Each tag differs from the files by a statement that does nothing, in a few services."""
        rng = random.Random(0)
        services = sorted(
            (one for one in self.functions if self.id(one.module, one.label) in self.ids), key=repr
        )
        run([*GIT, "init"], self.crate)
        for revision in range(REVISIONS):
            chosen = sorted(
                rng.sample(services, min(DECOYS, len(services) // 2)), key=lambda one: one.first_statement
            )
            originals = {one.file: (self.crate / one.file).read_bytes() for one in chosen}
            for one in reversed(chosen):
                lines, (line, column) = (self.crate / one.file).read_text().split("\n"), one.first_statement
                lines[line - 1] = f"{lines[line - 1][: column - 1]}(); {lines[line - 1][column - 1 :]}"
                (self.crate / one.file).write_text("\n".join(lines))
            for step in (
                "add src",
                "commit --allow-empty --message=decoys",
                f"tag --force decoys-{revision}",
            ):
                run([*GIT, *step.split()], self.crate)
            for file, original in originals.items():
                (self.crate / file).write_bytes(original)

    def trial(self, culprits: set[str], arguments: list[str]) -> Trial | None:
        """The history has what each case ran when it passed, and not the code of that time."""
        self.past["green"] = None
        self.history.write_text(json.dumps(self.green))
        events = self.events(["--jobs=1", *arguments]) or []
        verdicts, edited, suspects = (
            [one for one in events if one["type"] == kind] for kind in ("verdict", "edited", "suspect")
        )
        failing = {self.cases.index(one["test"]) for one in verdicts if one["verdict"] == "fail"}
        if not failing or any(one["verdict"] == "error" for one in verdicts):
            return None
        ran = self.ran(events)
        return Trial(
            self.covered,
            ran,
            {service: self.component(service) for services in ran for service in services},
            [(culprits, failing)],
            {service for one in edited for service in one["services"]},
            [self.cases.index(one["test"]) for one in verdicts],
            [one["component"] for one in suspects],
        )

    def trials(self, subject: Subject) -> Iterator[tuple[str, Trial, Trial]]:
        """For each mutant that fails a case and hangs none: without and with knowledge of the changes."""
        self.commit_decoys()
        for number, name in enumerate(mutants(subject, self.crate)):
            culprits = self.culprits(self.function_of[name]) if name in self.function_of else set()
            blind = self.trial(culprits, []) if culprits else None
            if blind and (informed := self.trial(culprits, [f"--since=decoys-{number % REVISIONS}"])):
                yield name, blind, informed
