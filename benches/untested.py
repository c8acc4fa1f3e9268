"""Takes the tests, the examples and the doctests out of a crate."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

TARGET_TABLE = re.compile(r"^\[\[(?:test|bench|example)\]\]\n(?:(?!\[).*\n?)*", re.MULTILINE)
DOCTEST = re.compile(r"^[ \t]*(//[/!]) *```.*\n(?:[ \t]*\1.*\n)*?[ \t]*\1 *```.*\n", re.MULTILINE)
INCLUDED_DOCS = re.compile(r"^[ \t]*#!?\[.*doc *= *include_str!.*\n", re.MULTILINE)
# It ends at the first line that is indented as its attribute is, and closes a block or a statement.
TEST_ITEM = re.compile(
    r"^([ \t]*)#\[(?:cfg\(test\)|cfg\(all\(test\b.*|test|tokio::test.*)\]\n(?:.*\n)*?\1(?:\}|\S.*;)\n",
    re.MULTILINE,
)


def remove_tests(crate: Path) -> None:
    for directory in ("tests", "benches", "examples"):
        shutil.rmtree(crate / directory, ignore_errors=True)
    manifest = crate / "Cargo.toml"
    manifest.write_text(TARGET_TABLE.sub("", manifest.read_text()))
    for path in crate.glob("src/**/*.rs"):
        source = path.read_text()
        for pattern in (DOCTEST, INCLUDED_DOCS, TEST_ITEM):
            source = pattern.sub("", source)
        path.write_text(source)
