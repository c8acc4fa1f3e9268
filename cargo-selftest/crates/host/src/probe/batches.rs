//! Builds the probe that runs beside the crate. Each batch of shapes is a small crate that is compiled
//! once, so a further build costs only its new shapes and a link.

use std::path::PathBuf;

use selftest_base::exit::Result;
use selftest_base::{files, parallel};
use selftest_cases::samples;
use selftest_cases::subject::Subject;

use super::Program;
use super::driver::Driver;
use crate::build::direct::Rustc;
use crate::build::wrapper::Plan;
use crate::build::{self, Built, Cargo};

/// More shapes are split, so that every core has some.
const MOST_SHAPES: usize = 200;
/// Fewer are not worth a second start of rustc.
const LEAST_SPLIT: usize = 40;

pub struct Batches {
    rustc: Rustc,
    directory: PathBuf,
    /// The names of the crates so far.
    crates: Vec<String>,
    has_samples: bool,
    /// How many of the driver's shapes they have dealt with.
    done: usize,
}

/// The shapes that rustc objects to, each with its error.
type Refused = Vec<(usize, String)>;

fn name_of(number: usize) -> String {
    format!("selftest_batch{number}")
}

impl Batches {
    /// Naming the earlier batches lets rustc use their instances of generic functions.
    fn declarations(&self, subject: &Subject) -> String {
        let samples = self.has_samples.then_some(samples::MODULE);
        let names = [&*subject.index.crate_name]
            .into_iter()
            .chain(samples)
            .chain(self.crates.iter().map(String::as_str));
        names.map(|name| format!("extern crate {name};")).collect()
    }

    /// Compiles one batch, less the shapes that rustc objects to if it `may_refuse` any.
    fn compile(
        &self,
        (driver, subject): (&Driver, &Subject),
        (number, shapes): (usize, &[usize]),
        may_refuse: bool,
    ) -> Result<(Refused, Built)> {
        let (mut shapes, mut refused) = (shapes.to_vec(), Refused::new());
        loop {
            let source = driver.source(subject, &self.declarations(subject), &shapes, number);
            let built = self
                .rustc
                .library(&self.directory, &name_of(number), &source.text)?;
            let count = shapes.len();
            for error in built.errors().filter(|_| may_refuse) {
                let shape = build::line_under(error, &self.directory)
                    .and_then(|(_, line)| source.shape_on_line.get(&line));
                refused.extend(
                    shapes
                        .extract_if(.., |it| Some(&*it) == shape)
                        .map(|it| (it, error.message.clone())),
                );
            }
            if shapes.len() == count {
                return Ok((refused, built));
            }
        }
    }
}

/// Returns the build that failed, if one did for another reason than a shape.
pub fn build(
    program: &mut Program,
    (cargo, plan): (Cargo, &Plan),
    subject: &Subject,
    policy: Option<&[u8]>,
) -> Result<Option<Built>> {
    // After a failure they are gone, since the crate may then be built anew.
    let mut batches = match program.batches.take() {
        Some(batches) => batches,
        None => match Rustc::of_suite(cargo, plan)? {
            Ok(rustc) => {
                let directory = plan.suite_dir.join("batches");
                files::remove(&directory)?;
                Batches {
                    rustc,
                    directory,
                    crates: Vec::new(),
                    has_samples: false,
                    done: 0,
                }
            }
            Err(built) => return Ok(Some(built)),
        },
    };
    let driver = &mut program.driver;
    let shapes = driver.live_from(batches.done);
    if let Some(derives) = subject
        .serde_derives
        .filter(|_| !batches.has_samples && driver.mentions(&shapes, samples::MODULE))
    {
        batches.has_samples = batches
            .rustc
            .library(&batches.directory, samples::MODULE, &samples::all(derives))?
            .succeeded;
    }
    let count = if shapes.len() < LEAST_SPLIT {
        1
    } else {
        shapes.len().div_ceil(MOST_SHAPES).next_multiple_of(2)
    };
    let size = shapes.len().div_ceil(count).max(1);
    let numbered = (batches.crates.len()..).zip(shapes.chunks(size));
    let built = cargo.reporter.progress("Building", None, |_| {
        // An error in a seeded function may also point to the shape that it was compiled for.
        for compiled in parallel::map(numbered, |batch| {
            batches.compile((driver, subject), batch, !plan.is_seeded)
        }) {
            let (refused, built) = compiled?;
            if !built.succeeded {
                return Ok(built);
            }
            refused
                .iter()
                .for_each(|(shape, error)| _ = driver.reject(*shape, error));
            batches.crates.push(name_of(batches.crates.len()));
        }
        let entry =
            batches.declarations(subject) + &driver.entry(subject, policy, batches.crates.len());
        batches.rustc.program(&batches.directory, &entry)
    })?;
    let Some(path) = built.programs.last() else {
        return Ok(Some(built));
    };
    driver.mark_built();
    batches.done = driver.len();
    (program.path, program.batches) = (path.clone(), Some(batches));
    Ok(None)
}
