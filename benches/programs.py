#!/usr/bin/env python3
"""Compares the scenarios of published programs with their own tests. docs/benchmarks.md has the method."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from support import COMMAND, Subject, choose, fetch, install_mutants, markdown, parser_for, prepare, run

PROGRAMS = ["hexyl@0.17.0@0/8", "dufs@0.47.0@0/30"]
RUNS = 20
SCENARIOS = ["--test=selftest", "--", "_scenarios::"]
# A server's own tests may listen on every address, so all runs in a network of nothing but the loopback.
RAISE_LOOPBACK = (
    "import fcntl, os, socket, struct, sys;"
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41));"
    "os.execvp(sys.argv[1], sys.argv[1:])"
)
APART = [
    "unshare",
    "--map-root-user",
    "--net",
    sys.executable,
    "-c",
    RAISE_LOOPBACK,
    "env",
    "CARGO_NET_OFFLINE=true",
]


def caught(subject: Subject, crate: Path, tests: list[str]) -> str:
    """How many mutants these tests catch, also by a time-out, of those that compile."""
    output = crate.parent / f"{subject.name}-mutants"
    output.mkdir(exist_ok=True)
    options = f"--in-place --no-shuffle --shard {subject.shard} --sharding round-robin --cap-lints true"
    options += f" --timeout-multiplier 3 --output {output}"
    run([*APART, "cargo", "mutants", *options.split(), "--", *tests], crate, (0, 2, 3))
    print((output / "mutants.out/missed.txt").read_text(), file=sys.stderr)
    totals = json.loads((output / "mutants.out/outcomes.json").read_text())
    killed = totals["caught"] + totals["timeout"]
    return f"{killed}/{killed + totals['missed']}"


def slowest_run(crate: Path) -> float:
    """Stops the benchmark unless every run passes."""
    commands = [["cargo", "test", *SCENARIOS], ["cargo", "nextest", "run", *SCENARIOS]]
    return max(run(command, crate).seconds for command in commands for _ in range(RUNS))


def measure(subject: Subject, work: Path) -> list[str]:
    crate = fetch(subject, work)
    run(["cargo", "test", "--no-run"], crate)
    # It makes the mirror, whose first use needs the registry.
    run([*COMMAND, "show"], crate, (0, 3))
    own = caught(subject, crate, [])
    generated = run([*APART, *COMMAND, "generate", "--message-format=json"], crate)
    count = json.loads(generated.output.splitlines()[-1])["scenarios"]
    times = [f"{seconds:.0f} s" for seconds in (generated.seconds, slowest_run(crate))]
    return [f"{subject.name} {subject.version}", caught(subject, crate, SCENARIOS), own, str(count), *times]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("programs", nargs="*", default=PROGRAMS, metavar="NAME@VERSION[@SHARD]")
    arguments = parser.parse_args()
    prepare(arguments.work)
    install_mutants()
    rows = [measure(subject, arguments.work) for subject in choose(arguments.programs)]
    print(markdown(["Program", "Scenarios catch", "Own tests catch", "Scenarios", "generate", "A run"], rows))


if __name__ == "__main__":
    main()
