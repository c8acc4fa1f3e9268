"""How long the report of 5,000 cases takes to open in Chromium, beside a plain table of its rows."""

from __future__ import annotations

import html
import os
import shutil
import statistics
import sys
from pathlib import Path

from support import COMMAND, ROOT, markdown, parser_for, prepare, run

CASES = 5000
RUNS = 5
MOST_SECONDS = 2.0


def operation(number: int) -> str:
    """One in ten fails, and the rest are pending, so that the first page has the most to show."""
    keys = " ".join(str(number + step) for step in range(5))
    count = 4 if number % 10 == 0 else 5
    return f"""<Operation Name="from {number}">
<Constructor Name="IntList"><Arg>{keys}</Arg><Result Name="keys"/></Constructor>
<Constructor Name="RedBlackTree"><Arg source="keys"/><Result Name="tree"/></Constructor>
<MethodCall Name="integrity" Target="tree"><Result Standing="pending"><Exp>true</Exp></Result></MethodCall>
<MethodCall Name="count" Target="tree"><Result Standing="pending"><Exp>{count}</Exp></Result></MethodCall>
</Operation>"""


def opened(page: Path, anchor: str, wanted: str) -> float:
    """From the start of the browser until it has built the page and ended."""
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    runs = [run(["chromium", *flags, f"{page.as_uri()}#{anchor}"], page.parent) for _ in range(RUNS)]
    if any(wanted not in finished.output for finished in runs):
        sys.exit(f"{page} does not show `{wanted}`")
    return statistics.median(finished.seconds for finished in runs)


def main() -> None:
    work = parser_for(__doc__).parse_args().work.resolve()
    prepare(work)
    crate = work / "red-black-tree"
    shutil.rmtree(crate / "selftest", ignore_errors=True)
    shutil.copytree(ROOT / "examples/red-black-tree", crate, dirs_exist_ok=True)
    manifest = crate / "Cargo.toml"
    manifest.write_text(manifest.read_text().replace("../../runtime", str(ROOT / "runtime")))
    operations = [operation(number) for number in range(CASES)]
    (crate / "many.xml").write_text(
        f'<Component Name="c"><TestSet Name="many">{"".join(operations)}</TestSet></Component>'
    )
    imported = run([*COMMAND, "import", "many.xml"], crate)
    written = run([*COMMAND, "report", "--output=report.html"], crate)
    report, table = crate / "report.html", crate / "table.html"
    table.write_text("<table>" + "".join(f"<tr><td>{html.escape(one)}" for one in operations) + "</table>")
    peer = opened(table, "", f"from {CASES - 1}")
    ours = {
        "The report": opened(report, "", "Show 10 more of 490<"),
        "Its list of tests": opened(report, "tests", "Show 50 more of 4,952<"),
    }
    rows = {"A plain table": peer, **ours}
    print(
        markdown(["Page", "Seconds", "Ratio"], [[n, f"{s:.2f}", f"{s / peer:.2f}"] for n, s in rows.items()])
    )
    print(f"\nImporting took {imported.seconds:.0f} s, and writing the report {written.seconds:.0f} s.")
    print(f"It has {report.stat().st_size / 1e6:.1f} MB.")
    if max(ours.values()) > MOST_SECONDS:
        sys.exit(f"over the target of {MOST_SECONDS} s")


if __name__ == "__main__":
    main()
