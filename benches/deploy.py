"""What `embed` adds to a stripped release binary, and how long a thousand embedded cases take."""

from __future__ import annotations

import shutil
import statistics
import sys
from pathlib import Path

from support import ROOT, markdown, parser_for, run

CASES = 1000
# One case in so many has an outgoing call, which the recording answers.
EXPECTING = 2
RUNS = 9
MOST_SECONDS = 1.0
MOST_BYTES = 1_500_000

MANIFEST = f"""[package]
name = "app"
version = "0.1.0"
edition = "2024"

[features]
embed = ["selftest/embed"]

[dependencies]
selftest = {{ path = "{ROOT / "runtime"}" }}

[profile.release]
strip = true

[workspace]
"""

PROGRAM = """#[selftest::service]
fn label(cents: usize) -> String {
    format!("{}.{:02}", cents / 100, cents % 100)
}

#[selftest::external(read_only)]
fn rate(currency: &str) -> std::io::Result<usize> {
    Ok(std::fs::read(currency)?.len())
}

#[selftest::service]
fn convert(cents: usize, currency: &str) -> Option<String> {
    Some(label(cents * rate(currency).ok()?))
}

fn main() {
    HOOK
    println!("{:?}", convert(std::env::args().count(), "EUR"));
}
"""


def case(cents: int) -> str:
    label = f'"{cents // 100}.{cents % 100:02}"'
    check = f"assert_eq!(label({cents}), {label});"
    if cents % EXPECTING == 0:
        request = f'&[("currency", r#""C{cents}""#)]'
        check = (
            f'selftest::expect::<std::io::Result<usize>>("rate", {request}, || Ok({cents}));'
            f'assert_eq!(convert(1, "C{cents}").as_deref(), Some({label}));'
        )
    return f"#[selftest::case(read_only)]\nfn label_of_{cents}() {{ {check} }}\n"


def write_program(crate: Path, name: str, has_hook: bool, cases: int) -> None:
    program = PROGRAM.replace("HOOK", "selftest::deploy_hook();" if has_hook else "")
    (crate / f"src/bin/{name}.rs").write_text(program + "".join(map(case, range(cases))))


def build(crate: Path, features: str, names: list[str]) -> list[Path]:
    """Returns copies of the binaries, since the next build may replace them."""
    options = [f"--features={features}", *(f"--bin={name}" for name in names)]
    run(["cargo", "build", "--release", "--target-dir=target", *options], crate)
    return [Path(shutil.copy(crate / "target/release" / name, crate / (name + features))) for name in names]


def main() -> None:
    crate = parser_for(__doc__).parse_args().work.resolve() / "deploy"
    (crate / "src/bin").mkdir(parents=True, exist_ok=True)
    (crate / "Cargo.toml").write_text(MANIFEST)
    # The names are of one length, since a binary holds its own.
    write_program(crate, "bare", False, 0)
    write_program(crate, "lone", True, 1)
    write_program(crate, "full", True, CASES)
    titles = [
        "No `deploy_hook()`",
        f"`deploy_hook()` and {CASES:,} cases, without `embed`",
        "`embed`, 1 case",
        f"`embed`, {CASES:,} cases",
    ]
    built = build(crate, "", ["bare", "full"]) + build(crate, "embed", ["lone", "full"])
    binaries = dict(zip(titles, built, strict=True))
    sizes = [binary.stat().st_size for binary in binaries.values()]
    rows = [[name, f"{size:,}", f"{size - sizes[0]:,}"] for name, size in zip(binaries, sizes, strict=True)]
    print(markdown(["Build", "Bytes", "Added"], rows))

    *_, full = binaries.values()
    runs = [run([str(full), "--selftest"], crate) for _ in range(RUNS)]
    if any(f"{CASES} passed" not in finished.output for finished in runs):
        sys.exit(f"`{full} --selftest` did not run all {CASES} cases")
    seconds = statistics.median(finished.seconds for finished in runs)
    print(f"\n{CASES:,} cases run in {seconds:.2f} s, the median of {RUNS} runs.")
    bare, unembedded, runner, with_cases = sizes
    print(f"Each case adds {(with_cases - runner) // (CASES - 1)} bytes.")
    if seconds > MOST_SECONDS or with_cases - bare > MOST_BYTES or unembedded > bare:
        sys.exit(f"over the target: {MOST_SECONDS} s, {MOST_BYTES:,} bytes with `embed`, none without it")


if __name__ == "__main__":
    main()
