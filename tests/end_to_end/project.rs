//! A crate in a temporary git repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};

use regex::{Captures, Regex};
use serde_json::Value;
use syn::spanned::Spanned;
use tempfile::TempDir;
use walkdir::WalkDir;

pub const SELFTEST: &str = env!("CARGO_BIN_EXE_cargo-selftest");

pub struct Project {
    pub directory: TempDir,
    pub env: Vec<(&'static str, String)>,
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// All projects build here, so that each dependency is built once.
pub fn shared_target() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("end-to-end")
}

/// Another process copies it. If this one had it open for writing, a child that another test
/// starts could inherit that, and the copy could not be run.
pub fn copy_program(name: &str, to: &Path) {
    let program = shared_target().join("debug").join(name);
    let status = Command::new("cp").arg(program).arg(to).status();
    assert!(status.unwrap().success());
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// The same, whatever line breaks and trailing commas rustfmt chose.
#[track_caller]
pub fn assert_has_code(code: &str, part: &str) {
    let squeeze = |text: &str| {
        text.split_whitespace()
            .collect::<String>()
            .replace(",)", ")")
            .replace(",]", "]")
    };
    assert!(
        squeeze(code).contains(&squeeze(part)),
        "`{part}` is not in:\n{code}"
    );
}

fn spelled_rows(code: &str) -> String {
    let tables = Regex::new(r"(?ms)^table! \{\n    fn\((.*?)\) (\{.*?^    \})(.*?)^\}").unwrap();
    let (rows, words) = (
        Regex::new(r"(?m)^    (\w+)(\(.*\));$").unwrap(),
        Regex::new(r"\w+").unwrap(),
    );
    let mut spelled = String::new();
    for (_, [columns, body, all]) in tables.captures_iter(code).map(|it| it.extract()) {
        for (_, [name, row]) in rows.captures_iter(all).map(|it| it.extract()) {
            let call: syn::ExprCall = syn::parse_str(&format!("f{row}")).unwrap();
            let values = call.args.iter().map(|it| it.span().source_text().unwrap());
            let values = BTreeMap::from_iter(columns.split(", ").zip(values));
            let value = |word: &Captures| {
                values
                    .get(&word[0])
                    .map_or(word[0].to_owned(), String::clone)
            };
            spelled += &format!("fn {name}() {}\n", words.replace_all(body, value));
        }
    }
    spelled
}

impl Project {
    /// With these files in its one commit, and a target directory of its own.
    pub fn new(files: &[(&str, &str)]) -> Project {
        crate::deadline::watch();
        let project = Project {
            directory: TempDir::new().unwrap(),
            env: Vec::new(),
        };
        for (path, text) in files {
            project.write(path, text);
        }
        project.git("init --quiet --initial-branch=main", 0);
        project.commit();
        project
    }

    /// The same, building in the shared target directory.
    pub fn buildable(files: &[(&str, &str)]) -> Project {
        // Cargo would take two copies of a package for one, if they had the same version.
        static COPIES: AtomicU32 = AtomicU32::new(1);
        let version = format!(
            "\nversion = \"0.{}.{}\"",
            std::process::id(),
            COPIES.fetch_add(1, Ordering::Relaxed)
        );
        let runtime = format!("{:?}", checkout().join("runtime"));
        let texts: Vec<String> = files
            .iter()
            .map(|(_, text)| {
                text.replace("\nversion = \"0.1.0\"", &version)
                    .replace("\"../../runtime\"", &runtime)
                    .replace("\"../../../runtime\"", &runtime)
            })
            .collect();
        let files: Vec<(&str, &str)> = files
            .iter()
            .zip(&texts)
            .map(|((path, _), text)| (*path, text.as_str()))
            .collect();
        let mut project = Project::new(&files);
        project
            .env
            .push(("CARGO_TARGET_DIR", shared_target().display().to_string()));
        project
    }

    /// A copy of a directory of this repository.
    pub fn copy_of(directory: &str) -> Project {
        let root = checkout().join(directory);
        let is_source = |name: &str| {
            ![
                "target",
                "selftest",
                "selftest.rs",
                "Cargo.lock",
                ".gitignore",
            ]
            .contains(&name)
        };
        let entries = WalkDir::new(&root)
            .into_iter()
            .filter_entry(|entry| is_source(entry.file_name().to_str().unwrap()));
        let files: Vec<(String, String)> = entries
            .flatten()
            .filter_map(|entry| {
                Some((
                    entry.path().strip_prefix(&root).ok()?.to_str()?.to_owned(),
                    fs::read_to_string(entry.path()).ok()?,
                ))
            })
            .collect();
        Project::buildable(
            &files
                .iter()
                .map(|(path, text)| (path.as_str(), text.as_str()))
                .collect::<Vec<_>>(),
        )
    }

    /// A library of this source, after `init`.
    pub fn annotated(source: &str) -> Project {
        let manifest = "[package]\nname = \"small\"\nversion = \"0.1.0\"\nedition = \"2024\"\n";
        let project = Project::buildable(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
        project.selftest("init", 0);
        project
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    #[track_caller]
    pub fn replace(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert_has(&text, old);
        self.write(path, &text.replace(old, new));
    }

    pub fn command(&self, program: &str, args: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(args.split_whitespace())
            .current_dir(self.path())
            .env_remove("CARGO_TARGET_DIR")
            // It takes seconds, so only the tests that are about it turn it on.
            .env("SELFTEST_NO_EXPLORE", "1")
            .env("CARGO_TERM_COLOR", "never");
        if program == env!("CARGO") {
            command.env("CARGO_TARGET_DIR", shared_target());
        }
        command.envs(self.env.clone());
        command
    }

    /// Returns what the program prints, standard output first.
    #[track_caller]
    pub fn run(&self, program: &str, args: &str, status: i32) -> String {
        let output = self.command(program, args).output().unwrap();
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(
            output.status.code(),
            Some(status),
            "`{args}` printed:\n{printed}"
        );
        // Whether cargo has to wait depends on the other tests.
        let lines = printed.split_inclusive('\n');
        lines
            .filter(|line| !line.starts_with("    Blocking waiting for file lock"))
            .collect()
    }

    #[track_caller]
    pub fn selftest(&self, args: &str, status: i32) -> String {
        self.run(SELFTEST, &format!("selftest {args}"), status)
    }

    #[track_caller]
    pub fn cargo(&self, args: &str, status: i32) -> String {
        self.run(env!("CARGO"), args, status)
    }

    #[track_caller]
    pub fn git(&self, args: &str, status: i32) -> String {
        self.run(
            "git",
            &format!("-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false {args}"),
            status,
        )
    }

    pub fn commit(&self) {
        self.git("add --all", 0);
        self.git("commit --quiet --allow-empty --message=step", 0);
    }

    /// The events of a command, which must print nothing else and end with a summary.
    #[track_caller]
    pub fn events(&self, args: &str, status: i32) -> Events {
        self.events_of(SELFTEST, args, status)
    }

    #[track_caller]
    pub fn events_of(&self, program: &str, args: &str, status: i32) -> Events {
        let (name, rest) = args.split_once(' ').unwrap_or((args, ""));
        let printed = self.run(
            program,
            &format!("selftest {name} --message-format json {rest}"),
            status,
        );
        let events = Events(
            printed
                .lines()
                .map(|line| serde_json::from_str(line).expect(line))
                .collect(),
        );
        assert_eq!(events.summary()["type"], "summary");
        events
    }

    /// The generated files of every package.
    pub fn suite_files(&self) -> BTreeMap<PathBuf, String> {
        let paths = WalkDir::new(self.path())
            .into_iter()
            .flatten()
            .map(|entry| entry.into_path());
        let ours = paths.filter(|path| {
            path.ends_with("tests/selftest.rs") || path.parent().unwrap().ends_with("selftest")
        });
        ours.filter_map(|path| Some((path.clone(), fs::read_to_string(path).ok()?)))
            .collect()
    }

    /// All the generated Rust, with each row of a table also spelled out as a function.
    pub fn suite(&self) -> String {
        self.suite_files()
            .into_iter()
            .filter(|(path, _)| path.extension().is_some_and(|ending| ending == "rs"))
            .map(|(_, text)| spelled_rows(&text) + &text)
            .collect()
    }

    /// Its part of the shared target directory.
    pub fn scratch(&self) -> PathBuf {
        let name = self.path().file_name().unwrap().to_str().unwrap();
        let entries = fs::read_dir(shared_target().join("selftest"))
            .unwrap()
            .flatten();
        entries
            .map(|entry| entry.path())
            .find(|path| path.to_str().unwrap().contains(name))
            .unwrap()
    }

    /// As on a fresh clone.
    pub fn forget_recordings(&self) {
        fs::remove_dir_all(self.scratch().join("recordings")).unwrap();
    }
}

pub struct Events(Vec<Value>);

impl Events {
    pub fn summary(&self) -> &Value {
        self.0.last().unwrap()
    }

    pub fn of(&self, kind: &str) -> Vec<&Value> {
        self.0
            .iter()
            .filter(|event| event["type"] == kind)
            .collect()
    }

    /// Each service without a test, and the reason.
    pub fn untested(&self) -> BTreeMap<&str, &str> {
        let events = self
            .of("untested")
            .into_iter()
            .inspect(|event| assert_ne!(event["help"], ""));
        events
            .map(|event| {
                (
                    event["service"].as_str().unwrap(),
                    event["reason"].as_str().unwrap(),
                )
            })
            .collect()
    }
}
