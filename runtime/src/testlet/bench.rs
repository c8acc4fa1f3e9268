//! A testlet with the system that it tests.

use std::fmt;
use std::rc::Rc;

use super::channel::{Column, rounded};
use super::define::{Element, Testlet, Variant, walk};
use super::execute::view::{Io, Rate};
use super::execute::{Executed, Setup, Step, Violation, execute};
use super::judge::matching::{self, Band};
use super::judge::reference::{self, Unreadable};
use super::{Run, Tolerance};

/// Makes a step function, with a state of its own, for each run.
type Maker = Rc<dyn Fn() -> Step>;

fn maker<S: 'static>(
    create: impl Fn() -> S + 'static,
    step: impl Fn(&mut S, &Io) + 'static,
) -> Maker {
    let step = Rc::new(step);
    Rc::new(move || {
        let (mut state, step) = (create(), Rc::clone(&step));
        Box::new(move |io| step(&mut state, io))
    })
}

/// A testlet, the system that it drives, and the rate at which both are run.
#[derive(Clone)]
pub struct Bench {
    testlet: Testlet,
    rate: Rate,
    system: Maker,
    plant: Option<Maker>,
    limit: Option<f64>,
    tolerances: Vec<Tolerance>,
    pub(super) is_read_only: bool,
}

/// Why a case did not pass.
#[derive(Clone, PartialEq, Eq)]
pub struct Failure(String);

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// As `Display`, since that is what `unwrap` and `?` in a test should show.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Failure {}

impl Testlet {
    /// Runs it at `hertz` instants a second. Each case gets a system from `create`, and `step`
    /// takes that through one instant.
    pub fn against<S: 'static>(
        self,
        hertz: f64,
        create: impl Fn() -> S + 'static,
        step: impl Fn(&mut S, &Io) + 'static,
    ) -> Bench {
        Bench {
            testlet: self,
            rate: Rate(hertz),
            system: maker(create, step),
            plant: None,
            limit: None,
            tolerances: Vec::new(),
            is_read_only: false,
        }
    }
}

/// What came of holding a run against its reference.
#[derive(Default)]
pub(super) struct Comparison {
    pub bands: Vec<Band>,
    /// The file that would make it pass, if it is fit to be one.
    pub proposal: Option<String>,
}

impl Bench {
    /// A model of the environment. It goes first at each instant, so it sees the last one's values.
    pub fn plant<S: 'static>(
        self,
        create: impl Fn() -> S + 'static,
        step: impl Fn(&mut S, &Io) + 'static,
    ) -> Bench {
        Bench {
            plant: Some(maker(create, step)),
            ..self
        }
    }

    /// A case that has not stopped after this many seconds fails. By default it has a million
    /// instants more than all its `lasting`.
    pub fn limit(self, seconds: f64) -> Bench {
        Bench {
            limit: Some(seconds),
            ..self
        }
    }

    /// Each case must match its stored reference run in these channels.
    pub fn matching(mut self, tolerances: impl IntoIterator<Item = Tolerance>) -> Bench {
        self.tolerances.extend(tolerances);
        self
    }

    /// The system and the plant change nothing outside themselves, so a deployed binary may run it.
    pub fn read_only(self) -> Bench {
        Bench {
            is_read_only: true,
            ..self
        }
    }

    /// Such as `noise=low,overflow=long`. A testlet that has no aspect has one, whose name is empty.
    pub fn cases(&self) -> Result<Vec<String>, Failure> {
        let variants = self
            .testlet
            .0
            .as_ref()
            .map_err(|mistake| Failure(mistake.clone()))?;
        let names: Vec<String> = variants.iter().map(Variant::name).collect();
        let mut known = std::collections::BTreeSet::new();
        match names.iter().find(|name| !known.insert(name.to_lowercase())) {
            Some(twice) => Err(Failure(format!(
                "two cases are called `{twice}`; rename a class or a path"
            ))),
            None => Ok(names),
        }
    }

    /// Runs one case under its watchdogs, in constant memory. It reads no reference.
    pub fn check(&self, case: &str) -> Result<(), Failure> {
        self.execute(case, false)
            .map_err(Failure)?
            .passed()
            .map(drop)
    }

    /// Runs one case, and keeps every value.
    pub fn run(&self, case: &str) -> Result<Run, Failure> {
        self.execute(case, true).map_err(Failure)?.passed()
    }

    /// Runs one case, and gives it as a reference file has it.
    pub fn reference(&self, case: &str) -> Result<String, Failure> {
        let mut executed = self.execute(case, true).map_err(Failure)?;
        match self.compare(&mut executed, None).proposal {
            Some(proposal) => Ok(proposal),
            None => Err(executed.passed().err().unwrap_or(Failure(
                "the bench compares no channel; give it `.matching(…)`".to_owned(),
            ))),
        }
    }

    /// Runs one case, and holds it against that text.
    pub fn check_against(&self, case: &str, reference: &[u8]) -> Result<(), Failure> {
        let mut executed = self.execute(case, true).map_err(Failure)?;
        self.compare(&mut executed, Some(reference));
        executed.passed().map(drop)
    }

    /// Each once.
    pub(super) fn compared(&self) -> Vec<&Column> {
        let mut columns: Vec<&Column> = Vec::new();
        for Tolerance { column, .. } in &self.tolerances {
            columns.extend(
                columns
                    .iter()
                    .all(|known| known.key != column.key)
                    .then_some(column),
            );
        }
        columns
    }

    /// The error is a mistake in the bench itself.
    pub(super) fn execute(&self, case: &str, is_recorded: bool) -> Result<Executed, String> {
        let variant = self.testlet.variant(case)?;
        if !(self.rate.0 > 0.0 && self.rate.0.is_finite()) {
            return Err(format!(
                "the rate must be a number of instants a second, above 0, and not {}",
                self.rate.0
            ));
        }
        let mut phases = Vec::new();
        for variant in self
            .testlet
            .0
            .iter()
            .flatten()
            .filter(|_| !self.tolerances.is_empty())
        {
            walk(&variant.elements, &mut |element| {
                if let Element::Machine(machine) = element {
                    phases.extend(machine.names.clone());
                }
            });
        }
        self.tolerances
            .iter()
            .try_for_each(|tolerance| tolerance.check(&phases))?;
        Ok(execute(Setup {
            variant,
            rate: self.rate,
            limit: self.limit,
            plant: self.plant.as_ref().map(|make| make()),
            system: (self.system)(),
            is_recorded,
        }))
    }

    /// A mismatch becomes the violation of `executed`.
    pub(super) fn compare(&self, executed: &mut Executed, stored: Option<&[u8]>) -> Comparison {
        let (columns, run) = (self.compared(), &mut executed.run);
        columns.iter().for_each(|column| run.include(column));
        executed.violation = executed
            .violation
            .take()
            .or_else(|| matching::defect(run, &self.tolerances));
        if executed.violation.is_some() || columns.is_empty() {
            return Comparison::default();
        }
        let (mut may_replace, mut bands) = (executed.unsettled.is_empty(), Vec::new());
        let as_a_whole = |cause: String| {
            Some(Violation {
                instant: None,
                cause,
                values: Vec::new(),
            })
        };
        executed.violation = match stored.map(|bytes| reference::read(bytes, &columns, run)) {
            None => {
                let mut causes = vec!["it has no reference run yet".to_owned()];
                causes.extend(executed.unsettled.clone());
                as_a_whole(causes.join(", and "))
            }
            Some(Err(Unreadable::Unfit(cause))) => {
                as_a_whole(format!("its reference does not fit: {cause}"))
            }
            Some(Err(Unreadable::Newer(cause))) => {
                may_replace = false;
                as_a_whole(format!(
                    "its reference is left as it is: {cause}; upgrade selftest"
                ))
            }
            Some(Ok(reference)) => {
                let (violation, own) = matching::mismatch(run, &reference, &self.tolerances);
                bands = own;
                violation
            }
        };
        let is_wanted = may_replace && executed.violation.is_some();
        Comparison {
            bands,
            proposal: is_wanted.then(|| reference::write(run, &columns)),
        }
    }
}

impl Executed {
    /// The cause, and below it the time, the phase and the values.
    pub(super) fn complaint(&self) -> Option<String> {
        let Violation {
            instant,
            cause,
            values,
        } = self.violation.as_ref()?;
        let Some(instant) = *instant else {
            return Some(cause.clone());
        };
        let phase = match self.run.phase_at(instant) {
            "" => String::new(),
            phase => format!(", in phase `{phase}`"),
        };
        let values = if values.is_empty() {
            String::new()
        } else {
            format!(": {}", values.join(", "))
        };
        Some(format!(
            "{cause}\n  at {} s{phase}{values}",
            rounded(self.run.rate.seconds(instant))
        ))
    }

    fn passed(self) -> Result<Run, Failure> {
        match self.complaint().or(self.unsettled.into_iter().next()) {
            Some(why) => Err(Failure(why)),
            None => Ok(self.run),
        }
    }
}
