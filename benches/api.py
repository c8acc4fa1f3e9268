#!/usr/bin/env python3
"""Runs `generate` alone on published crates, and counts the functions with a test against rustdoc's list.

With no arguments it takes the crates below. docs/benchmarks.md explains the columns.
"""

from __future__ import annotations

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from support import COMMAND, Subject, choose, fetch, markdown, parser_for, prepare, run

CRATES = """strsim semver pid slab card-validate deadqueue
csv@1.4.0 smallvec@1.15.1 indexmap@2.15.0 http@1.6.0 ordered-float@5.0.0
arrayvec@0.7.6 bytesize@1.3.3 either@1.15.0 fixedbitset@0.5.7 form_urlencoded@1.2.2
heck@0.5.0 hex@0.4.3 ipnet@2.11.0 lru@0.12.5 shlex@1.3.0"""

# The owner, the trait and the name of a function. The first two may be empty.
Key = tuple[str, str, str]


def last_name(path: str) -> str:
    """`Iter` for `&mut map::Iter<K, V>`. A slice, an array or a tuple has no name."""
    name = re.sub(r"^(&(mut )?)*", "", path).split("<")[0].split("::")[-1]
    return name if name.isidentifier() else ""


def owner_name(ty: dict[str, Any]) -> str:
    match next(iter(ty.items())):
        case ("borrowed_ref", inner):
            return owner_name(inner["type"])
        case ("resolved_path", inner):
            return last_name(inner["path"])
        case ("primitive" | "generic", name):
            return str(name)
    return ""


def documented(crate: Path) -> Counter[Key]:
    """The safe functions with a body that rustdoc lists, less those of derives, `Debug` and `Drop`."""
    flags = ["-Zunstable-options", "--output-format=json", "--cap-lints=allow"]
    run(
        ["env", "RUSTC_BOOTSTRAP=1", "cargo", "rustdoc", "--lib", "--target-dir=target/api", "--", *flags],
        crate,
    )
    (file,) = (crate / "target/api/doc").glob("*.json")
    items = json.loads(file.read_text())["index"]
    owners: dict[str, tuple[str, str] | None] = {}
    for item in items.values():
        if block := item["inner"].get("impl"):
            implemented = last_name(block["trait"]["path"]) if block["trait"] else ""
            is_written = not block["blanket_impl"] and "automatically_derived" not in str(item["attrs"])
            is_counted = is_written and implemented not in ("Debug", "Drop")
            owner = (owner_name(block["for"]), implemented) if is_counted else None
            owners |= {str(member): owner for member in block["items"] if owner or str(member) not in owners}
        elif declared := item["inner"].get("trait"):
            owners |= {str(member): (item["name"], "") for member in declared["items"]}
    found: Counter[Key] = Counter()
    for number, item in items.items():
        function, owner = item["inner"].get("function"), owners.get(number, ("", ""))
        if owner and item["crate_id"] == 0 and function and function["has_body"]:
            found[(*owner, item["name"])] += not function["header"]["is_unsafe"]
    return +found


def calls_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from [value["calls"]] if isinstance(value.get("calls"), str) else []
        value = list(value.values())
    for part in value if isinstance(value, list) else []:
        yield from calls_in(part)


def called(crate: Path) -> Counter[Key]:
    """The functions that the suite's tests call directly."""
    cases = [json.loads(path.read_text())["cases"] for path in crate.glob("selftest/*.json")]
    found: Counter[Key] = Counter()
    for service in set(calls_in(cases)):
        path, _, name = service.partition("#")[0].rpartition("::")
        owner, _, implemented = path.removeprefix("<").partition(" as ")
        is_module = not implemented and last_name(owner).islower()
        found[("" if is_module else last_name(owner), last_name(implemented.rstrip(">")), name)] += 1
    return found


def shares(crate: Path) -> list[str]:
    listed = documented(crate)
    missing = listed - called(crate)
    for key in sorted(missing):
        print(f"{crate.name}: no test of", "::".join(filter(None, key)), file=sys.stderr)

    def share(of_traits: bool) -> str:
        total, left = (
            sum(n for key, n in keys.items() if bool(key[1]) == of_traits) for keys in (listed, missing)
        )
        return f"{total - left}/{total}"

    return [share(False), share(True), f"{1 - missing.total() / listed.total():.1%}"]


def own_files(crate: Path) -> dict[Path, bytes]:
    ours = ("target", "selftest", "selftest.rs", "Cargo.toml")
    files = (path for path in crate.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not set(path.relative_to(crate).parts) & set(ours)}


def measure(subject: Subject, work: Path) -> list[str]:
    crate = fetch(subject, work)
    # Cargo keeps these names for what it writes into a package.
    for name in ("Cargo.toml.orig", ".cargo_vcs_info.json"):
        (crate / name).unlink(missing_ok=True)
    before = own_files(crate)
    generated = run([*COMMAND, "generate", "--message-format=json"], crate)
    if own_files(crate) != before:
        sys.exit(f"`generate` changed a file in {crate}")
    run(["cargo", "test", "--test=selftest"], crate)
    run(["cargo", "package", "--allow-dirty"], crate)
    tests = json.loads(generated.output.splitlines()[-1])["tests"]
    return [f"{subject.name} {subject.version}", *shares(crate), str(tests)]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("crates", nargs="*", metavar="NAME@VERSION")
    arguments = parser.parse_args()
    prepare(arguments.work)
    rows = [measure(subject, arguments.work) for subject in choose(arguments.crates or CRATES.split())]
    print(markdown(["Crate", "Functions", "Methods of traits", "Together", "Tests"], rows))


if __name__ == "__main__":
    main()
