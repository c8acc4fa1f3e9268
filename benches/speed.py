#!/usr/bin/env python3
"""Times every command, the workbench's actions and `app --selftest`, and `generate` beside its peers.
It needs an idle machine. docs/benchmarks.md explains the rows.
"""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from subjects import gamma
from support import (
    COMMAND,
    Finished,
    Subject,
    build_dependencies,
    choose,
    events,
    fetch,
    install_mutants,
    markdown,
    parser_for,
    prepare,
    run,
)

LARGE = ["csv@1.4.0", "http@1.6.0", "indexmap@2.15.0"]
SMALL_AND_LARGE = ["unicode-bom@2.0.3", "arrayvec@0.7.6"]
SAMPLED_MUTANTS = 8

FUNCTION = """
pub fn fee_NUMBER(grams: u32, is_urgent: bool) -> u32 {
    if is_urgent && grams > NUMBER { grams / 2 } else { NUMBER }
}
"""
APP = "fn main() {\n    selftest::deploy_hook();\n}\nuse NAME as _;\n"


def selftest(arguments: str, crate: Path) -> Finished:
    return run([*COMMAND, *arguments.split()], crate, (0, 1, 4))


def first_generate(crate: Path) -> Finished:
    build_dependencies(crate)
    finished = run([*COMMAND, "generate", "--verbose"], crate)
    (crate / "target/generate.log").write_text(finished.output)
    return finished


def mutants_seconds(crate: Path) -> float:
    """What cargo-mutants would take to score the crate's own tests, from an even sample."""
    count = len(run(["cargo", "mutants", "--list"], crate).output.splitlines())
    options = f"--no-shuffle --shard 0/{count // SAMPLED_MUTANTS} --sharding round-robin --cap-lints true"
    run(["cargo", "mutants", *options.split(), "--output", str(crate / "target")], crate, (0, 2, 3))
    baseline, *sample = json.loads((crate / "target/mutants.out/outcomes.json").read_text())["outcomes"]

    def seconds(outcome: dict[str, Any]) -> float:
        return float(sum(phase["duration"] for phase in outcome["phase_results"]))

    return seconds(baseline) + count * sum(map(seconds, sample)) / len(sample)


def change_a_function(crate: Path) -> None:
    """Gives the middle one of the functions with a body of several lines a statement that does nothing."""
    start = re.compile(r"^ *pub fn .*\{\n", re.MULTILINE)
    sources = sorted(crate.glob("src/**/*.rs"))
    places = [(path, found.end()) for path in sources for found in start.finditer(path.read_text())]
    path, end = places[len(places) // 2]
    text = path.read_text()
    path.write_text(f"{text[:end]}let _ = ();\n{text[end:]}")


def large(subject: Subject, work: Path, has_peer: bool) -> list[str]:
    crate = fetch(subject, work)
    peer = mutants_seconds(crate) if has_peer else None
    first = first_generate(crate)
    recorded = sum(path.stat().st_size for path in crate.glob("target/selftest/recordings/**/*"))
    again = selftest("generate", crate)
    change_a_function(crate)
    return [
        f"{subject.name} {subject.version}",
        f"{first.seconds:.0f} s",
        f"{first.cpu_seconds / first.seconds:.2f}",
        f"{first.peak_mb:.0f} MB",
        f"{recorded / 1e6:.0f} MB",
        f"{first.seconds / peer:.3f} of {peer / 60:.0f} min" if peer else "",
        f"{again.seconds:.1f} s",
        f"{selftest('generate', crate).seconds:.0f} s",
    ]


def large_table(names: list[str], work: Path, has_peer: bool) -> str:
    header = ["Crate", "First", "Cores busy", "Peak", "Recordings", "Against cargo-mutants"]
    rows = [large(subject, work, has_peer) for subject in choose(names or LARGE)]
    return markdown([*header, "Again", "After one change"], rows)


def faults_table(names: list[str], work: Path) -> str:
    """Both score a finished suite from nothing but built dependencies, so their own builds count."""
    rows = []
    for subject in choose(names or ["slab", "card-validate"]):
        crate = fetch(subject, work)
        first_generate(crate)
        start = time.monotonic()
        summary = events("generate --no-explore", crate)[-1]
        ours = summary["faults_seeded"] / (time.monotonic() - start)
        gamma(crate, "--include-test")
        start = time.monotonic()
        peer = int(gamma(crate, "--include-test").split("/")[1]) / (time.monotonic() - start)
        rows.append([subject.name, f"{ours:.0f}", f"{peer:.0f}", f"{ours / peer:.1f}"])
    return markdown(["Crate", "Faults a second", "cargo-gamma", "Ratio"], rows)


def functions_table(work: Path) -> str:
    rows, times = [], []
    for count in (300, 3000):
        crate = work / f"fees{count}"
        for directory in ("selftest", "tests", "target/selftest"):
            shutil.rmtree(crate / directory, ignore_errors=True)
        (crate / "src").mkdir(parents=True, exist_ok=True)
        manifest = '[package]\nname = "fees"\nversion = "0.1.0"\nedition = "2024"\n\n[workspace]\n'
        (crate / "Cargo.toml").write_text(manifest)
        (crate / "src/lib.rs").write_text("".join(FUNCTION.replace("NUMBER", str(n)) for n in range(count)))
        finished = first_generate(crate)
        if f"for {count} of {count} services" not in finished.output:
            sys.exit(f"not every function of {crate} has a test")
        times.append(finished.seconds)
        rows.append([f"{count:,}", f"{times[-1]:.0f} s", f"{times[-1] / times[0]:.1f}"])
    return markdown(["Functions", "`generate`", "Ratio"], rows)


def first_case(crate: Path) -> dict[str, Any]:
    descriptors = (json.loads(path.read_text()) for path in sorted(crate.glob("selftest/*.json")))
    cases = (case for descriptor in descriptors for case in descriptor.get("cases", []))
    return next(dict(case) for case in cases if " " not in case["service"])


def workbench(crate: Path, service: str) -> dict[str, float]:
    command = [*COMMAND, "serve", "--message-format=json"]
    with subprocess.Popen(command, cwd=crate, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        serving = next(event for event in map(json.loads, server.stdout) if event["type"] == "serving")
        address, token = serving["url"].split("?token=")
        times = {}

        def ask(name: str, **request: object) -> Any:
            body, start = json.dumps({"request": request}).encode(), time.monotonic()
            asked = urllib.request.Request(f"{address}api", body, {"Authorization": f"Bearer {token}"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked) as reply:
                answer = json.load(reply)
            if answer["status"] not in (0, 1, 4):
                sys.exit(f"the workbench's {name} failed: {answer}")
            times[f"Workbench: {name}"] = time.monotonic() - start
            return answer["value"]

        try:
            ask("open", action="load")
            test = first_case(crate)["id"]
            ask("step through a test", action="step", test=test)
            ask("run a test", action="run", select=[test])
            ask("solve", action="explore", service=service, path="")
            ask("drop a test", action="drop", test=test)
        finally:
            server.terminate()
    return times


def deployed(crate: Path) -> float:
    """The suite needs `init` to be embedded."""
    library = crate / "src/lib.rs"
    library.write_text(library.read_text() + "\nselftest::embed!();\n")
    selftest("generate", crate)
    (crate / "examples").mkdir(exist_ok=True)
    (crate / "examples/app.rs").write_text(APP.replace("NAME", crate.name.replace("-", "_")))
    manifest = crate / "Cargo.toml"
    manifest.write_text(manifest.read_text() + '\n[[example]]\nname = "app"\n')
    run(["cargo", "build", "--example=app", "--features=selftest/embed", "--target-dir=target"], crate)
    return run([str(crate / "target/debug/examples/app"), "--selftest"], crate).seconds


def commands(subject: Subject, work: Path) -> dict[str, float]:
    """Each command runs once before it is timed, so that its dependencies are built."""
    crate = fetch(subject, work)
    times = {"`generate`": first_generate(crate).seconds}
    service = first_case(crate)["service"]

    def timed(arguments: str, is_repeatable: bool = True) -> None:
        if is_repeatable:
            selftest(arguments, crate)
        name = " ".join(word for word in arguments.split() if word.startswith("--") and "=" not in word)
        name = f"`{f'{arguments.split()[0]} {name}'.strip()}`"
        times[name + (", again" if name in times else "")] = selftest(arguments, crate).seconds

    for arguments in (
        "generate",
        "generate --check",
        "record",
        "run",
        "show",
        f"explore {service}",
        "review --list",
        "history",
        "report",
        "export --format=xml --output=target/suite.xml",
    ):
        timed(arguments)
    # The rest need the dependency.
    timed("init --allow-no-vcs", is_repeatable=False)
    selftest("generate", crate)
    timed("import target/suite.xml", is_repeatable=False)
    timed(f"compare --with={subject.version}")
    times |= workbench(crate, service)
    return times | {"`app --selftest`": deployed(crate)}


def commands_table(names: list[str], work: Path) -> str:
    subjects = choose(names or SMALL_AND_LARGE)
    columns = [commands(subject, work) for subject in subjects]
    rows = [[name, *(f"{column[name]:.2f} s" for column in columns)] for name in columns[0]]
    return markdown(["What", *(f"{subject.name} {subject.version}" for subject in subjects)], rows)


def main() -> None:
    tables: dict[str, Callable[[], str]] = {
        "commands": lambda: commands_table(args.crates, args.work),
        "large": lambda: large_table(args.crates, args.work, not args.alone),
        "faults": lambda: faults_table(args.crates, args.work),
        "functions": lambda: functions_table(args.work),
    }
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", help="NAME@VERSION, in place of the usual ones")
    parser.add_argument("--only", action="append", choices=tables)
    parser.add_argument("--alone", action="store_true", help="do not time cargo-mutants")
    args = parser.parse_args()
    prepare(args.work)
    install_mutants()
    for name in args.only or tables:
        print(tables[name](), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
