//! Compiles a C implementation with its harness, and runs each test in a confined process.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use itertools::Itertools;
use selftest_base::exit::{Error, Result};
use selftest_base::files;
use selftest_cases::implementations::{Attempt, c};
use selftest_cases::suite::spec::Implementation;
use selftest_cases::suite::{self, Test};
use selftest_workflow::project::{Ended, Harness, Prover};

const TIMEOUT: Duration = Duration::from_secs(10);
/// Older compilers only warn of these, and then pass a number for a pointer.
const STRICT: [&str; 3] = [
    "-Werror=implicit-function-declaration",
    "-Werror=int-conversion",
    "-Werror=incompatible-pointer-types",
];

/// A constant that C would change on its way in is warned of, whatever `CFLAGS` says.
const NARROWING: [&str; 3] = [
    "-Wsign-conversion",
    "-Wno-error=sign-conversion",
    "-Wno-error=overflow",
];

/// What the harness includes, and what is compiled beside it. A source with no header is included.
fn sources(
    directory: &Path,
    implementation: &Implementation,
) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let all: Vec<PathBuf> = implementation
        .sources
        .iter()
        .map(|source| directory.join(source))
        .collect();
    let missing = all
        .iter()
        .zip(&implementation.sources)
        .find(|(path, _)| !path.is_file());
    if all.is_empty() || missing.is_some() {
        let cause = missing.map_or("names no source".to_owned(), |(_, source)| {
            format!("has the source `{source}`, which is not there")
        });
        let help =
            "give each `Source` from the package's directory, and import the descriptor again";
        return Err(Error::new(
            format!("the implementation `{}` {cause}", implementation.name),
            help,
        ));
    }
    let (mut headers, units): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|path| files::has_extension(path, "h"));
    if headers.is_empty() {
        headers = units
            .iter()
            .map(|unit| unit.with_extension("h"))
            .filter(|header| header.is_file())
            .collect();
    }
    Ok(if headers.is_empty() {
        (units, Vec::new())
    } else {
        (headers, units)
    })
}

/// Completes "it …".
fn ending(ended: &Ended) -> String {
    match (&ended.attempt, ended.status) {
        (Some(attempt), _) => attempt.clone(),
        (_, None) => "does not return in time".to_owned(),
        (_, Some(status)) => format!("ends the program, with {status}"),
    }
}

pub fn run(
    prover: &Prover,
    implementation: &Implementation,
    tests: &[Option<&Test>],
) -> Result<Vec<Option<Attempt>>> {
    let project = prover.project;
    let (headers, units) = sources(project.dir(), implementation)?;
    let mut declarations = String::new();
    for header in &headers {
        declarations +=
            &String::from_utf8_lossy(&std::fs::read(header).map_err(Error::file("read", header))?);
    }
    let harness_of = |subject| c::Harness::new(subject, implementation, &declarations);
    let harnesses = Vec::from_iter(project.subjects().map(harness_of));
    let translate =
        |test: &Test| harnesses[project.crate_of(test).unwrap_or(0)].translate(&test.case);
    let translated: Vec<_> = tests.iter().map(|test| test.map(translate)).collect();
    let bodies = translated.iter().flatten().flatten();
    let bodies = Vec::from_iter(bodies.map(|(_, body)| body.as_str()));
    let scratch = project.cargo.workspace.scratch();
    let directory = scratch
        .join("c")
        .join(project.name())
        .join(suite::stem(&implementation.name));
    let (source, program) = (directory.join("harness.c"), directory.join("harness"));
    let mut narrowed = Default::default();
    if !bodies.is_empty() {
        project.cargo.reporter.status(
            "Compiling",
            format!("the harness of {}", implementation.name),
        );
        let text = c::program(&bodies);
        files::write(&source, &text)?;
        let warnings = compile(implementation, &headers, &units, &source, &program)?;
        narrowed = c::narrowed(&text, &source.to_string_lossy(), &warnings);
    }
    let harness = Harness {
        program,
        sandbox: Some(&prover.probe_context.sandbox),
        directory: project.dir(),
        timeout: TIMEOUT,
        reach: None,
    };
    let mut numbers = 0_usize..;
    let mut one = |translated: &std::result::Result<(_, String), String>| match translated {
        Ok((case, _)) => {
            let number = numbers.next().unwrap_or_default();
            if narrowed.contains(&number) {
                return Ok(Err(
                    "an argument does not fit the type that C takes".to_owned()
                ));
            }
            let ended = harness.run(0, &[], &[&number.to_string()])?;
            Ok(Ok(c::reading(case, &ended.output, &ending(&ended))))
        }
        Err(reason) => Ok(Err(reason.clone())),
    };
    translated
        .iter()
        .map(|translated| translated.as_ref().map(&mut one).transpose())
        .collect()
}

/// Compiles and links the program, and returns the compiler's warnings on the harness.
fn compile(
    implementation: &Implementation,
    headers: &[PathBuf],
    units: &[PathBuf],
    source: &Path,
    program: &Path,
) -> Result<String> {
    let words = |name| {
        let value = std::env::var(name).unwrap_or_default();
        Vec::from_iter(value.split_whitespace().map(str::to_owned))
    };
    let mut compiler = words("CC");
    if compiler.is_empty() {
        compiler.push("cc".to_owned());
    }
    let run = |fill: &dyn Fn(&mut Command)| {
        let mut command = Command::new(&compiler[0]);
        command
            .args(&compiler[1..])
            .args(words("CFLAGS"))
            .env("LC_ALL", "C");
        for directory in headers.iter().filter_map(|header| header.parent()) {
            command.arg("-I").arg(directory);
        }
        fill(&mut command);
        let output = command.output().map_err(|error| {
            Error::new(
                format!("could not run the C compiler `{}`: {error}", compiler[0]),
                "install gcc or clang, or name one in `CC`",
            )
        })?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        output.status.success().then(|| complaint.to_string()).ok_or_else(|| {
            let lines = complaint.lines().take(30).join("\n");
            let help = "mend its source; if the error is in the harness, make its functions take what the operations pass";
            Error::new(format!("the implementation `{}` does not compile\n{lines}", implementation.name), help)
        })
    };
    let object = source.with_extension("o");
    let warnings = run(&|command| {
        for header in headers {
            command.arg("-include").arg(header);
        }
        command.args(STRICT).args(NARROWING);
        command.arg("-c").arg(source).arg("-o").arg(&object);
    })?;
    run(&|command| {
        command.arg(&object).args(units).args(words("LDFLAGS"));
        command.args(["-lm", "-o"]).arg(program);
    })?;
    Ok(warnings)
}
