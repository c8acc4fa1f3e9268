#!/usr/bin/env python3
"""What the attributes cost, each figure beside its peer in the same run. It needs `wrk`, `objdump` and an
idle machine. docs/benchmarks.md explains the rows.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from signal import SIGCONT, SIGSTOP
from statistics import median
from time import monotonic, sleep

from support import COMMAND, ROOT, markdown, parser_for, prepare, run

RUNTIME = f'{{ path = "{ROOT / "runtime"}", features = FEATURES }}'
# Cargo builds a path dependency incrementally, and never one from a registry or git, such as the peer.
AS_PUBLISHED = "\n[profile.dev.package]\nselftest.incremental = false\nselftest-macros.incremental = false\n"
RUN_TIME_CRITERIA = "interaction-change,interaction-frequency,io-change"
FUNCTIONS = 200
CUSTOMERS = 50
DEFAULT_CPU = 0.0025
TURNS = 40
TURN_SECONDS = 0.1

# Two views for each addition, and a checkout now and then.
TRAFFIC = f"""
wrk.headers["Content-Type"] = "application/json"
request = function()
  local cart, kind = "/carts/customer-" .. math.random({CUSTOMERS}), math.random(10)
  if kind <= 6 then return wrk.format("GET", cart) end
  if kind == 7 then return wrk.format("POST", cart .. "/checkout") end
  return wrk.format("POST", cart, nil, '{{"item": ' .. math.random(3) .. ', "qty": 1}}')
end
"""

FUNCTION = """
ATTRIBUTE
pub fn total_NUMBER(line: &Line, note: &str, most: Option<u32>) -> Result<u64, String> {
    if line.qty > most.unwrap_or(NUMBER) {
        return Err(format!("{note}: too many of {}", line.sku));
    }
    Ok(u64::from(line.qty) * line.cents)
}
"""


@dataclass(frozen=True)
class Row:
    what: str
    ours: str
    peer: str
    # One for each round, in order of size.
    ratios: list[float]
    # The least and the most that the ratio may be, if it has a target.
    target: tuple[float, float] | None = None

    def is_met(self) -> bool:
        return self.target is None or self.target[0] <= median(self.ratios) <= self.target[1]

    def cells(self) -> list[str]:
        least, most = self.target or (0, 0)
        target = f"at least {least}" if least else f"at most {most}" if most else ""
        # The median is between these with about 95% confidence.
        outer = max(0, int(len(self.ratios) / 2 - len(self.ratios) ** 0.5))
        spread = f" ({self.ratios[outer]:#.3g} to {self.ratios[-1 - outer]:#.3g})" if self.ratios[1:] else ""
        return [
            self.what,
            self.ours,
            self.peer,
            f"{median(self.ratios):#.3g}{spread}",
            target + ("" if self.is_met() else ": missed"),
        ]


def at_most(ratio: float) -> tuple[float, float]:
    return (0, ratio)


def at_least(ratio: float) -> tuple[float, float]:
    return (ratio, float("inf"))


def in_turns(rounds: int, ways: Mapping[str, Callable[[], float]]) -> dict[str, list[float]]:
    """They take turns, forwards and backwards, so that a slow minute is slow for all."""
    figures: dict[str, list[float]] = {name: [] for name in ways}
    for number in range(rounds):
        for name in reversed(figures) if number % 2 else figures:
            figures[name].append(ways[name]())
    return figures


def ratios(ours: Sequence[float], peer: Sequence[float], times: float = 1) -> list[float]:
    return sorted(times * one / other for one, other in zip(ours, peer, strict=True))


def copy_of(directory: str, work: Path) -> Path:
    crate = work / Path(directory).name
    shutil.copytree(ROOT / directory, crate, dirs_exist_ok=True, ignore=shutil.ignore_patterns("target"))
    manifest = crate / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("../../runtime", str(ROOT / "runtime")))
    return crate


def armed(crate: Path, settings: str) -> dict[str, str]:
    shutil.rmtree(crate / "spool", ignore_errors=True)
    policy = crate / "selftest.policy"
    return {
        "SELFTEST_RECORD": str(crate / "spool"),
        "SELFTEST_POLICY": str(policy),
        "SELFTEST_PRODUCTION": settings,
    }


def export_policy(crate: Path) -> None:
    run([*COMMAND, "export", "--format=policy", "--output=selftest.policy"], crate)


def machine_code(work: Path) -> list[Row]:
    """The bytes of each function, and what they refer to. Their order and the numbers of labels
    differ, since rustc numbers the items that a macro has seen after the others.
    """
    crate, listings = copy_of("examples/webshop", work), []
    for attribute in ("#[selftest::", "//[selftest::"):
        for source in crate.glob("src/*.rs"):
            source.write_text(source.read_text().replace("#[selftest::", attribute))
        flags = [f"--emit=obj={crate}/lib.o", "-Ccodegen-units=1", "-Csymbol-mangling-version=v0"]
        run(["cargo", "rustc", "--release", "--lib", "--target-dir=target", "--", *flags], crate)
        listing = run(["objdump", "--disassemble", "--reloc", "--demangle", "lib.o"], crate).output
        unnumbered = re.sub(r"(\.Lanon|\.LCPI|\._R)[\w.]+", r"\1", listing)
        listings.append(sorted(unnumbered.strip().split("\n\nDisassembly of section ")[1:]))
    ours, peer = ([function.strip() for function in listing] for listing in listings)
    is_same = bool(ours) and ours == peer
    what = "Hooks off: the webshop's machine code"
    return [Row(what, f"{len(ours)} functions", "without the attributes", [float(is_same)], at_least(1))]


def calls(work: Path) -> list[Row]:
    crate = copy_of("benches/one-call", work)
    run(["cargo", "build", "--release", "--target-dir=target"], crate)
    export_policy(crate)

    def nanos(way: str, count: int, threads: int = 1, settings: str | None = None) -> float:
        env = os.environ | (armed(crate, settings) if settings is not None else {})
        command = [f"{crate}/target/release/overhead", way, str(threads), str(count), f"{crate}/log"]
        time, dropped = subprocess.run(command, env=env, capture_output=True, check=True).stdout.split()
        if int(dropped) and settings != "on":
            sys.exit(f"{way} dropped {int(dropped)} behaviours, so the machine is not idle")
        return float(time)

    whole = "cpu=100%,memory=512MB,disk=4GB"
    each = in_turns(
        50,
        {
            "idle": partial(nanos, "selftest", 100_000_000),
            "idle tracing": partial(nanos, "tracing", 100_000_000),
            "one": partial(nanos, "selftest", 1_000_000, 1, whole),
            "two": partial(nanos, "selftest", 1_000_000, 2, whole),
            "debug": partial(nanos, "selftest-debug", 500_000, 1, whole),
            "left out": partial(nanos, "selftest", 2_000_000, 1, "on"),
            "record": partial(nanos, "selftest", 100_000, 1, ""),
            "tracing": partial(nanos, "tracing-json", 100_000),
            "serde": partial(nanos, "serde", 2_000_000),
            "two serde": partial(nanos, "serde", 2_000_000, 2),
        },
    )

    ns = {way: median(times) for way, times in each.items()}

    def row(what: str, ours: str, peer: str, name: str, most: float | None = None) -> Row:
        time = [f"{ns[way]:,.{int(ns[way] < 10)}f} ns" for way in (ours, peer)]
        target = at_most(most) if most else None
        return Row(what, time[0], f"{name}, {time[1]}", ratios(each[ours], each[peer]), target)

    rate = {way: 1e3 * (1 + way.startswith("two")) / time for way, time in ns.items()}
    one_thread = (
        f"one thread, {rate['one']:.1f} M/s (`serde_json` gains {rate['two serde'] / rate['serde']:.2f})"
    )
    return [
        row("Hooks on, not recording", "idle", "idle tracing", "idle `tracing`", 1),
        row("Recording a call", "one", "tracing", "`tracing` as JSON", 0.125),
        row("Recording a call", "one", "serde", "`serde_json`", 3),
        Row(
            "Two threads recording",
            f"{rate['two']:.1f} M/s",
            one_thread,
            ratios(each["one"], each["two"], 2),
            at_least(1.8),
        ),
        row("Recording a type that has only `Debug`", "debug", "tracing", "`tracing` as JSON"),
        row("A call that is left out", "left out", "tracing", "`tracing` as JSON"),
        row("A call under `record`", "record", "tracing", "`tracing` as JSON", 0.2),
    ]


@contextmanager
def server(program: Path, env: Mapping[str, str]) -> Iterator[str]:
    with subprocess.Popen([program], env=env, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        try:
            address = process.stdout.readline().strip()
            # The catalogue prints each reservation.
            subprocess.Popen(["cat"], stdin=process.stdout, stdout=subprocess.DEVNULL)
            yield address
        finally:
            process.kill()


def turn(load: subprocess.Popen[str]) -> float:
    began = monotonic()
    load.send_signal(SIGCONT)
    sleep(TURN_SECONDS)
    load.send_signal(SIGSTOP)
    return monotonic() - began


def throughputs(crate: Path, catalogue: str, programs: Sequence[str]) -> list[float]:
    """The shops get their load in short turns, since the machine's speed drifts by more than they differ."""
    env = {"DATABASE": ":memory:", "CATALOGUE": catalogue, "SELFTEST_CRITERIA": RUN_TIME_CRITERIA}
    # The budget grows between a shop's turns too, so this is the default for each second of load.
    env |= armed(crate, f"cpu={DEFAULT_CPU / len(programs)}")
    wrk = ["wrk", "--threads=1", "--connections=50", "--script=traffic.lua"]
    duration = f"--duration={int(len(programs) * TURNS * TURN_SECONDS) + 1}s"
    # The loads are let go to their end only once the shops are gone.
    with ExitStack() as paused, ExitStack() as shops:
        commands = {}
        for name in programs:
            # A new file and a new process, since two of one program differ by their luck in memory.
            (crate / f"{name}.copy").unlink(missing_ok=True)
            program = Path(shutil.copy(crate / name, crate / f"{name}.copy"))
            commands[name] = [*wrk, f"http://{shops.enter_context(server(program, env))}"]
            run([*commands[name], "--duration=1s"], crate)
        loads = {}
        for name, command in commands.items():
            loads[name] = subprocess.Popen([*command, duration], cwd=crate, stdout=subprocess.PIPE, text=True)
            loads[name].send_signal(SIGSTOP)
            paused.callback(loads[name].send_signal, SIGCONT)
        seconds = in_turns(TURNS, {name: partial(turn, load) for name, load in loads.items()})
    if not any((crate / "spool").glob("*.open")):
        sys.exit("the shop recorded nothing")
    printed = {name: load.communicate()[0] for name, load in loads.items()}
    return [int(re.findall(r"(\d+) requests in", printed[name])[0]) / sum(seconds[name]) for name in programs]


def webshop(work: Path) -> list[Row]:
    crate = copy_of("examples/webshop-service", work)
    (crate / "traffic.lua").write_text(TRAFFIC)
    export_policy(crate)
    programs = {"hooked": "selftest/hooks", "plain": ""}
    for name, features in programs.items():
        run(["cargo", "build", "--release", "--target-dir=target", f"--features={features}"], crate)
        shutil.copy(crate / "target/release/webshop-service", crate / name)
    with server(crate / "target/release/catalogue", {}) as catalogue:
        rounds = [throughputs(crate, catalogue, list(programs)) for _ in range(30)]
    ours, peer = zip(*rounds, strict=True)
    what = "The webshop under load, with the run-time criteria"
    shown = f"{median(ours):,.0f} requests/s", f"no hooks, {median(peer):,.0f}"
    return [Row(what, *shown, ratios(ours, peer), at_least(0.97))]


def builds(work: Path) -> list[Row]:
    hooked = "selftest = " + RUNTIME.replace("FEATURES", '["hooks"]')
    ways = {
        "off": ("#[selftest::service]", "selftest = " + RUNTIME.replace("FEATURES", "[]") + AS_PUBLISHED),
        "on": ("#[selftest::service]", hooked + AS_PUBLISHED),
        "path": ("#[selftest::service]", hooked),
        "tracing": ("#[tracing::instrument(ret)]", 'tracing = "0.1"'),
    }

    def seconds(way: str, clean: str) -> float:
        run(["cargo", "clean", "--target-dir=target", *clean.split()], work / way)
        return run(["cargo", "build", "--target-dir=target"], work / way).seconds

    for way, (attribute, dependency) in ways.items():
        (work / way / "src").mkdir(parents=True, exist_ok=True)
        head = '[package]\nname = "many"\nedition = "2024"\n[workspace]\n[dependencies]\n'
        (work / way / "Cargo.toml").write_text(head + dependency)
        line = "#[derive(Debug)]\npub struct Line { pub sku: String, pub qty: u32, pub cents: u64 }\n"
        each = (
            FUNCTION.replace("NUMBER", str(number)).replace("ATTRIBUTE", attribute)
            for number in range(FUNCTIONS)
        )
        (work / way / "src/lib.rs").write_text(line + "".join(each))
        run(["cargo", "fetch"], work / way)
    whole = in_turns(15, {way: partial(seconds, way, "") for way in ways})
    alone = in_turns(7, {way: partial(seconds, way, "--package many") for way in ("on", "tracing")})

    def row(what: str, times: Mapping[str, list[float]], way: str, most: float | None = None) -> Row:
        ours, peer = times[way], times["tracing"]
        shown = f"{median(ours):.1f} s", f"`tracing`, {median(peer):.1f} s"
        return Row(what, *shown, ratios(ours, peer), at_most(most) if most else None)

    return [
        row("Clean debug build of 200 functions, hooks off", whole, "off", 1),
        row("The same, hooks on", whole, "on", 1.5),
        row("The same, with selftest as a path dependency", whole, "path"),
        row("The 200 functions alone, hooks on", alone, "on"),
    ]


def main() -> None:
    parts = {part.__name__: part for part in (machine_code, calls, webshop, builds)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments = parser.parse_args()
    work = arguments.work.resolve() / "overhead"
    prepare(work)
    rows = [row for name in arguments.only for row in parts[name](work)]
    print(markdown(["What", "Ours", "Peer", "Ratio", "Target"], [row.cells() for row in rows]))
    sys.exit(not all(row.is_met() for row in rows))


if __name__ == "__main__":
    main()
