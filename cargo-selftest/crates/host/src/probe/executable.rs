//! A binary of the package, built as it is and with seeded faults, and the scenarios that run it.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use selftest_base::exit::Error;
use selftest_cases::suite::scenario::{How, Passed, Played, Player, Scenario};
use selftest_runner::{Binary, Problem, Process};
use selftest_source::mutants::{ANY_ORDER, Mutant};

use crate::sandbox::CLOCK_SHIFTS;

/// How long a fault may make a scenario take, beyond a few times its usual time.
const SPARE_TIME: Duration = Duration::from_millis(1500);
/// A made-up command that has not ended by then is taken to wait for something.
const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Executable {
    pub plain: Binary,
    /// The build with the faults, if there is one.
    pub seeded: Option<PathBuf>,
    pub mutants: Vec<Mutant>,
    /// The library that moves the clock.
    pub clock: Option<PathBuf>,
}

/// The error for a problem that is the machine's, and not the program's.
pub fn lack(problem: &Problem) -> Option<Error> {
    let (why, help) = match problem {
        Problem::HeldBack(why) => (&**why, "run this on Linux 5.13 or later, with Landlock on"),
        Problem::Unready(why) => why
            .split_once("\nhelp: ")
            .unwrap_or((why, "mend that, then run this command again")),
        Problem::Misbehaves(_) => return None,
    };
    Some(Error::new(format!("a scenario cannot run: {why}"), help))
}

/// The switches that were passed since this was last asked.
fn take_passed(notes: &Path, count: usize) -> Passed {
    let (mut bytes, file) = (
        vec![0; count],
        File::options().read(true).write(true).open(notes),
    );
    _ = file.and_then(|mut file| {
        file.read_exact(&mut bytes)?;
        file.rewind()?;
        file.write_all(&vec![0; count])
    });
    let noted = (0..).zip(bytes).filter(|(_, note)| *note != 0);
    noted
        .map(|(switch, note)| (switch, note & ANY_ORDER))
        .collect()
}

impl Executable {
    fn start(&self, scenario: &Scenario, how: How) -> Result<Process, Problem> {
        let (mut binary, mut also) = (self.plain.clone(), Vec::new());
        if scenario.is_command() {
            binary.timeout = binary.timeout.min(COMMAND_TIMEOUT);
        }
        match how {
            How::Plain { environment } => {
                if let Some(clock) = self.clock.as_ref().filter(|_| environment > 0) {
                    // Found through the library path, since `LD_PRELOAD` cannot hold a path with a space.
                    binary.libraries.extend(clock.parent().map(Path::to_owned));
                    also.push((
                        "LD_PRELOAD",
                        selftest_base::files::name_of(clock).into_owned(),
                    ));
                    also.push((
                        "SELFTEST_CLOCK_SHIFT",
                        CLOCK_SHIFTS[environment].to_string(),
                    ));
                    also.push(("SELFTEST_ONLY_CLOCK", "1".to_owned()));
                }
            }
            How::Seeded => also.push(("SELFTEST_NOTES", "{{dir}}/../notes".to_owned())),
            How::Mutated { mutant, usual } => {
                let Mutant {
                    switch, setting, ..
                } = &self.mutants[mutant as usize];
                also.push(("SELFTEST_MUTANT", format!("{switch} {setting}")));
                binary.timeout = SPARE_TIME + 2 * usual;
            }
        }
        binary.path = self
            .seeded
            .clone()
            .filter(|_| !matches!(how, How::Plain { .. }))
            .unwrap_or(binary.path);
        Process::start(&binary, &scenario.launch, &also)
    }
}

impl Player for Executable {
    fn play(&self, scenario: &Scenario, how: How) -> Played {
        let (began, mut played) = (Instant::now(), Played::default());
        let mut process = match self.start(scenario, how) {
            Ok(process) => process,
            Err(problem) => {
                return Played {
                    problem: Some(problem),
                    ..played
                };
            }
        };
        let switches = self
            .mutants
            .iter()
            .map(|it| it.switch as usize + 1)
            .max()
            .unwrap_or(0);
        for turn in &scenario.turns {
            let outcome = match &turn.request {
                Some(request) => process.send(request),
                // A made-up command line may start a server, which would never end.
                None => match process.address() {
                    Ok(_) => Err(Problem::Misbehaves(
                        "opens a port instead of ending".to_owned(),
                    )),
                    Err(_) => process.finish(),
                },
            };
            let Ok(outcome) = outcome.map_err(|problem| played.problem = Some(problem)) else {
                break;
            };
            played.passed.extend(
                (how == How::Seeded)
                    .then(|| take_passed(&process.directory().join("notes"), switches)),
            );
            let is_met = turn
                .checks
                .iter()
                .all(|check| check.seen(&outcome, &process.variables) == check.expected);
            for (name, keep) in &turn.keeps {
                match outcome.find(keep) {
                    Some(value) => _ = process.variables.insert(name.clone(), value),
                    None => {
                        played.problem =
                            Some(Problem::Misbehaves(format!("gives no value for `{name}`")))
                    }
                }
            }
            played.outcomes.push(outcome);
            if played.problem.is_some() || (!is_met && matches!(how, How::Mutated { .. })) {
                break;
            }
        }
        Played {
            refused: process.refused(),
            log: process.log(),
            variables: process.variables.clone(),
            took: began.elapsed(),
            ..played
        }
    }
}
