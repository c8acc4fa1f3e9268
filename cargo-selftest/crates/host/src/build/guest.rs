//! Compiles the code under `guest/`, which runs inside the programs that we start.

use std::path::{Path, PathBuf};
use std::process::Command;

use selftest_base::exit::{Error, Result};
use selftest_base::files;

use crate::workspace::rustc_program;

const PROBE: [(&str, &str); 8] = [
    ("lib.rs", include_str!("../../guest/probe/lib.rs")),
    ("coverage.rs", include_str!("../../guest/probe/coverage.rs")),
    ("data.rs", include_str!("../../guest/probe/data.rs")),
    ("frames.rs", include_str!("../../guest/probe/frames.rs")),
    ("operands.rs", include_str!("../../guest/probe/operands.rs")),
    ("program.rs", include_str!("../../guest/probe/program.rs")),
    ("slots.rs", include_str!("../../guest/probe/slots.rs")),
    ("switches.rs", include_str!("../../guest/probe/switches.rs")),
];
const CLOCK: [(&str, &str); 4] = [
    ("lib.rs", include_str!("../../guest/clock.rs")),
    ("inputs.rs", include_str!("../../guest/inputs.rs")),
    ("listings.rs", include_str!("../../guest/listings.rs")),
    ("waits.rs", include_str!("../../guest/waits.rs")),
];

const TRAFFIC: [(&str, &str); 1] = [("lib.rs", include_str!("../../guest/traffic.rs"))];
const CAN_PRELOAD: bool = cfg!(all(target_os = "linux", target_env = "gnu"));

pub struct Guests {
    pub probe: PathBuf,
    pub clock: Option<PathBuf>,
    /// Where the clock and the standard library are.
    pub libraries: Vec<PathBuf>,
}

/// What rustc says of its version.
pub fn compiler() -> Result<String> {
    rustc(Command::new(rustc_program()).arg("-vV"))
}

/// There is one for each compiler and each version of the source.
fn directory(scratch: &Path) -> Result<PathBuf> {
    let hash = selftest_base::hash::hash((compiler()?, PROBE, CLOCK, TRAFFIC));
    Ok(scratch.join("guests").join(format!("{hash:016x}")))
}

/// The library that records the traffic of a program that preloads it.
pub fn traffic(scratch: &Path) -> Result<Option<PathBuf>> {
    let build = || {
        compile(
            &directory(scratch)?,
            "selftest_traffic",
            "cdylib",
            "so",
            &TRAFFIC,
        )
    };
    CAN_PRELOAD.then(build).transpose()
}

/// Builds the libraries that replayed code needs.
pub fn build(scratch: &Path) -> Result<Guests> {
    let directory = directory(scratch)?;
    let probe = compile(&directory, "selftest_probe", "rlib", "rlib", &PROBE)?;
    let clock = CAN_PRELOAD
        .then(|| compile(&directory, "selftest_clock", "cdylib", "so", &CLOCK))
        .transpose()?;
    Ok(Guests {
        probe,
        clock,
        libraries: Vec::from_iter(
            [directory]
                .into_iter()
                .chain(super::launch::standard_library()),
        ),
    })
}

/// Builds one library into `directory`, unless it is there already.
fn compile(
    directory: &Path,
    name: &str,
    kind: &str,
    extension: &str,
    sources: &[(&str, &str)],
) -> Result<PathBuf> {
    let output = directory.join(format!("lib{name}.{extension}"));
    if output.exists() {
        return Ok(output);
    }
    files::create_dir(directory)?;
    // Another workspace may be building them at the same time.
    let staging = tempfile::tempdir_in(directory).map_err(Error::file("write", directory))?;
    let (root, built) = (staging.path().join("lib.rs"), staging.path().join("built"));
    for (file, source) in sources {
        files::write(&staging.path().join(file), source)?;
    }
    let mut command = Command::new(rustc_program());
    // In one object, the coverage hooks are linked in whatever the order of the libraries.
    command.args(["--edition=2024", "-O", "-Ccodegen-units=1"]);
    command.args(["--crate-name", name, "--crate-type", kind]);
    rustc(command.arg(root).arg("-o").arg(&built))?;
    std::fs::rename(built, &output).map_err(Error::file("write", &output))?;
    Ok(output)
}

fn rustc(command: &mut Command) -> Result<String> {
    selftest_base::tool::stdout(command, |complaint| {
        let version = env!("CARGO_PKG_RUST_VERSION");
        Error::new(
            format!("rustc could not build the probe's support code\n{complaint}"),
            format!("`generate` needs Rust {version} or later, on x86-64 or AArch64"),
        )
    })
}
