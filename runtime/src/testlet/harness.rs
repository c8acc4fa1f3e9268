//! What `testlets!` expands to: each variant as a case, with its files.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use libtest_mimic::{Arguments, Trial};

use super::execute::cause_of;
use super::{Bench, plot};
use crate::arbiter::Ending;
use crate::hooks::Scope;
use crate::verdict::{Kind, Local};
use crate::wire::review::{COMPLAINT, MARK, NAME, PROPOSAL};

/// Names a directory, into which each case writes its run as CSV and as a plot.
const EXPORT_VAR: &str = "SELFTEST_EXPORT";
/// File systems allow 255 bytes.
const LONGEST_NAME: usize = 160;

/// A function that defines a bench, with its name.
pub type Named = (&'static str, fn() -> Bench);

/// One use of the macro.
pub struct Testlets {
    pub module: &'static str,
    pub benches: &'static [Named],
    /// The stem of its source file, which names the directory of its references.
    pub stem: &'static str,
    pub home: Home,
}

pub enum Home {
    Package {
        name: &'static str,
        directory: &'static str,
        target_tmp: Option<&'static str>,
    },
    /// It holds the name and the bytes of each reference.
    Deployed(&'static [(&'static str, &'static [u8])]),
}

pub struct Case {
    testlets: &'static Testlets,
    bench: Named,
    /// Empty if the bench has only one, or has a mistake.
    variant: String,
    pub is_read_only: bool,
}

/// Serves `cargo test` and nextest, in a test target that has `harness = false`.
pub fn main(testlets: &'static Testlets) -> ! {
    let trial = |case: Case| {
        Trial::test(case.name(), move || {
            let evidence = crate::case::try_case(None, || case.run());
            match crate::case::is_ok(&evidence) {
                true => Ok(()),
                false => Err(crate::case::complaint(&evidence).into()),
            }
        })
    };
    libtest_mimic::run(
        &Arguments::from_args(),
        testlets.cases().map(trial).collect(),
    )
    .exit()
}

fn build(define: fn() -> Bench) -> Result<(Bench, Vec<String>), String> {
    let bench = panic::catch_unwind(define).map_err(cause_of)?;
    let cases = bench.cases().map_err(|mistake| mistake.to_string())?;
    Ok((bench, cases))
}

impl Testlets {
    pub fn cases(&'static self) -> impl Iterator<Item = Case> {
        self.benches.iter().flat_map(move |&bench| {
            let built = build(bench.1).map(|(bench, variants)| (bench.is_read_only, variants));
            let (is_read_only, variants) = built.unwrap_or((true, vec![String::new()]));
            variants.into_iter().map(move |variant| Case {
                testlets: self,
                bench,
                variant,
                is_read_only,
            })
        })
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    // In a shared directory, the name may be a link that somebody else has left.
    _ = fs::remove_file(path);
    io::Write::write_all(&mut fs::File::create_new(path)?, text.as_bytes())
}

impl Case {
    pub fn name(&self) -> String {
        match &*self.variant {
            "" => self.bench.0.to_owned(),
            variant => format!("{}::{variant}", self.bench.0),
        }
    }

    /// Within the directory of its source file's stem.
    fn file(&self, extension: &str) -> String {
        let name = self.name().replace("::", ".");
        if name.len() <= LONGEST_NAME {
            return format!("{name}.{extension}");
        }
        let hash = name
            .bytes()
            .fold(0, |hash, byte| crate::mix::mix(hash ^ u64::from(byte)));
        format!(
            "{}.{hash:016x}.{extension}",
            String::from_iter(name.chars().take(LONGEST_NAME / 4))
        )
    }

    /// The path of its reference, from the package's directory.
    fn reference_name(&self) -> String {
        format!(
            "selftest/references/{}/{}",
            self.testlets.stem,
            self.file("csv")
        )
    }

    fn reference(&self) -> Result<Option<Vec<u8>>, String> {
        match self.testlets.home {
            Home::Deployed(files) => Ok(files
                .iter()
                .find(|(name, _)| *name == self.file("csv"))
                .map(|(_, bytes)| bytes.to_vec())),
            Home::Package { directory, .. } => {
                // An archive of tests may be run in another place than it was built in.
                let directory = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(directory.into());
                match fs::read(Path::new(&directory).join(self.reference_name())) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                    read => read.map(Some).map_err(|error| {
                        format!("could not read `{}`: {error}", self.reference_name())
                    }),
                }
            }
        }
    }

    fn plot_path(&self) -> PathBuf {
        match self.testlets.home {
            Home::Package {
                name,
                target_tmp: Some(tmp),
                ..
            } => Path::new(tmp)
                .with_file_name("selftest/plots")
                .join(name)
                .join(self.testlets.stem)
                .join(self.file("svg")),
            _ => env::temp_dir().join(format!(
                "selftest-{}-{}",
                self.testlets.stem,
                self.file("svg")
            )),
        }
    }

    pub fn run(&self) -> Ending {
        match panic::catch_unwind(AssertUnwindSafe(|| self.judge())).map_err(cause_of) {
            Ok(Ok(())) => Ending::Completed,
            Ok(Err(why)) | Err(why) => Ending::Failed(why),
        }
    }

    fn judge(&self) -> Result<(), String> {
        let (bench, _) = build(self.bench.1)?;
        let review = env::args_os()
            .find_map(|argument| Some(PathBuf::from(argument.to_str()?.strip_prefix(MARK)?)));
        let export = env::var_os(EXPORT_VAR).map(PathBuf::from);
        let is_compared = !bench.compared().is_empty();
        let save = |path: PathBuf, text: &str| {
            write(&path, text)
                .map_err(|error| format!("could not write `{}`: {error}", path.display()))
        };
        match &review {
            Some(directory) if is_compared => save(directory.join(NAME), &self.reference_name())?,
            Some(_) => return Ok(()),
            None => {}
        }
        let mut executed = bench.execute(&self.variant, is_compared || export.is_some())?;
        let stored = if is_compared { self.reference()? } else { None };
        let comparison = bench.compare(&mut executed, stored.as_deref());
        let plot = || plot::svg(&self.name(), &executed, &comparison.bands);
        if let Some(directory) = export.map(|directory| directory.join(self.testlets.stem)) {
            save(directory.join(self.file("csv")), &executed.run.csv())?;
            save(directory.join(self.file("svg")), &plot())?;
        }
        let Some(mut complaint) = executed.complaint() else {
            // That of an earlier failure would mislead.
            _ = fs::remove_file(self.plot_path());
            if let Some(scope) = Scope::current() {
                for message in executed.unsettled {
                    scope.report(Local::new(Kind::Unsettled, self.bench.0, message));
                }
            }
            return Ok(());
        };
        let saved =
            save(self.plot_path(), &plot()).map(|()| self.plot_path().display().to_string());
        complaint += &format!("\n  plot: {}", saved.unwrap_or_else(|why| why));
        if let Some(directory) = &review {
            save(directory.join(COMPLAINT), &complaint)?;
        }
        match (comparison.proposal, review, &self.testlets.home) {
            (None, ..) => {}
            (Some(proposal), Some(directory), _) => save(directory.join(PROPOSAL), &proposal)?,
            (_, _, Home::Deployed(_)) if stored.is_none() => {
                complaint +=
                    "\n  help: accept it with `cargo selftest review`, and build this program anew"
            }
            (_, _, Home::Deployed(_)) => {}
            _ => {
                complaint += &format!(
                    "\n  help: if this run is right, `cargo selftest review --accept {}` makes it the reference",
                    self.name()
                )
            }
        }
        Err(complaint)
    }
}
