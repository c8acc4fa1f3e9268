"""Seeds one-line changes in a consumer and a provider, and times a provider with 100 consumers."""

from __future__ import annotations

import csv
import json
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

from support import COMMAND, ROOT, markdown, parser_for, prepare, run

SOURCES = ROOT / "benches/contracts"
CONSUMERS = 100
MANIFEST = """[package]
name = "{name}"
version = "0.1.0"
edition = "2024"
[dependencies]
selftest = {{ path = {runtime} }}
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"
"""


def package(work: Path, name: str, files: dict[str, str], directory: str | None = None) -> Path:
    crate = work / (directory or name)
    (crate / "src").mkdir(parents=True, exist_ok=True)
    (crate / "Cargo.toml").write_text(MANIFEST.format(name=name, runtime=json.dumps(str(ROOT / "runtime"))))
    for file, text in files.items():
        (crate / "src" / file).write_text(text)
    return crate


def publish(work: Path, name: str, source: str) -> None:
    crate = package(work, name, {"lib.rs": source}, "consumer")
    run([*COMMAND, "publish", "--no-tests", "--store=../store"], crate)


def check(work: Path, source: str) -> tuple[dict[str, int], float]:
    crate = package(work, "provider", {"lib.rs": source})
    shutil.rmtree(crate / "selftest", ignore_errors=True)
    finished = run([*COMMAND, "check", "--store=../store", "--message-format=json"], crate, (0, 1, 4))
    return json.loads(finished.output.splitlines()[-1]), finished.seconds


def together(work: Path, sides: dict[str, str], *arguments: str) -> str:
    files = {f"{side}.rs": source for side, source in sides.items()}
    crate = package(work, "together", files | {"main.rs": (SOURCES / "together.rs").read_text()})
    run(["cargo", "build"], crate)
    return run([str(work / "target/debug/together"), *arguments], crate).output.strip()


def verdict(work: Path, sides: dict[str, str]) -> str:
    shutil.rmtree(work / "store", ignore_errors=True)
    publish(work, "consumer", sides["consumer"])
    return {0: "compatible", 1: "flagged", 4: "unverified"}[check(work, sides["provider"])[0]["status"]]


def seeded(work: Path, original: dict[str, str]) -> None:
    if together(work, original, "harm") or verdict(work, original) != "compatible":
        sys.exit("the two sides disagree before any change")
    recorded = together(work, original, "record")
    counts: Counter[tuple[str, str, str]] = Counter()
    with (SOURCES / "changes.tsv").open(newline="") as file:
        changes = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    for change in changes:
        side, label, old, new = change["side"], change["label"], change["old"], change["new"]
        if original[side].count(old) != 1:
            sys.exit(f"`{old}` is not once in the {side}")
        sides = original | {side: original[side].replace(old, new)}
        if bool(together(work, sides, "harm")) != (label == "breaking"):
            sys.exit(f"running both sides together does not show that `{new}` is {label}")
        ours, fails = verdict(work, sides), together(work, sides, "replay", recorded) != "true"
        if ours != {"breaking": "flagged", "harmless": "compatible"}[label]:
            print(f"{ours}, though {label}: `{old}` to `{new}`")
        counts.update((side, label, column) for column in ["all", ours, *(["examples"] if fails else [])])
    columns = ["all", "flagged", "unverified", "examples"]
    rows = [
        [f"{label}, in the {side}", *(str(counts[side, label, column]) for column in columns)]
        for label in ["breaking", "harmless"]
        for side in original
    ]
    print(markdown(["Changes", "All", "Flagged", "Unverified", "Flagged by examples alone"], rows))


def crowd(work: Path, original: dict[str, str]) -> None:
    """No two consumers say the same, and every fourth disagrees with the provider."""
    shutil.rmtree(work / "store", ignore_errors=True)
    for number in range(CONSUMERS):
        source = original["consumer"].replace("MOST_PARTS: u64 = 12", f"MOST_PARTS: u64 = {12 + number}")
        source = source.replace("!is_valid(&order)", f"order.customer_id < {number + 1} || !is_valid(&order)")
        if number % 4 == 0:
            source = source.replace("MOST_OWED: i64 = 500", f"MOST_OWED: i64 = {501 + number}")
        publish(work, f"consumer-{number}", source)
    summary, seconds = check(work, original["provider"])
    print(
        f"\n{CONSUMERS} consumers: {seconds:.1f} s, {summary['compatible']} compatible, {summary['incompatible']} not"
    )


def main() -> None:
    work = parser_for(__doc__).parse_args().work / "contracts"
    prepare(work)
    os.environ["CARGO_TARGET_DIR"] = str(work / "target")
    original = {side: (SOURCES / f"{side}.rs").read_text() for side in ["provider", "consumer"]}
    seeded(work, original)
    crowd(work, original)


if __name__ == "__main__":
    main()
