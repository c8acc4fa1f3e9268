//! Runs a scenario in a recording process, and reads back what it wrote.

use std::path::Path;
use std::process::{Command, Output};
use std::{env, fs, thread};

use selftest::recording::{
    CRITERIA_VAR, Call, DIR_VAR, EXTENSION, Outcome, POLICY_VAR, Policy, Reader,
};
use selftest::value::{Object, Value};

const CHILD_VAR: &str = "RECORDER_TEST_CHILD";

pub fn policy() -> Policy {
    Policy {
        trusted_crates: ["recorder".to_owned()].into(),
        ..Policy::default()
    }
}

/// Runs the current test again in a child, where this function runs `scenario` and exits.
pub fn spawn(scenario: fn(), configure: impl FnOnce(&mut Command)) -> Output {
    if env::var_os(CHILD_VAR).is_some() {
        scenario();
        std::process::exit(0);
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
    configure(child.env(CHILD_VAR, "1"));
    child.output().unwrap()
}

pub struct Recording {
    pub calls: Vec<Call>,
    pub bytes: Vec<u8>,
    pub output: Output,
}

/// For a scenario that must run to its end.
pub fn record(scenario: fn()) -> Recording {
    let recording = record_with(Some(policy()), scenario);
    assert!(recording.output.status.success(), "{}", recording.stderr());
    recording
}

pub fn record_with(policy: Option<Policy>, scenario: fn()) -> Recording {
    record_under("", policy, scenario)
}

pub fn record_under(criteria: &str, policy: Option<Policy>, scenario: fn()) -> Recording {
    record_given((CRITERIA_VAR, criteria), policy, scenario)
}

pub fn record_given(variable: (&str, &str), policy: Option<Policy>, scenario: fn()) -> Recording {
    let mut scratch = None;
    let output = spawn(scenario, |child| {
        let dir = scratch.insert(tempfile::tempdir().unwrap()).path();
        child
            .env(DIR_VAR, dir.join("calls"))
            .env(variable.0, variable.1)
            .env_remove(POLICY_VAR);
        if let Some(policy) = policy {
            fs::write(dir.join("policy"), policy.encode()).unwrap();
            child.env(POLICY_VAR, dir.join("policy"));
        }
    });
    let bytes = only_file(&scratch.as_ref().unwrap().path().join("calls"));
    let calls = Reader::new(&bytes[..])
        .unwrap()
        .map(Result::unwrap)
        .collect();
    Recording {
        calls,
        bytes,
        output,
    }
}

fn only_file(dir: &Path) -> Vec<u8> {
    let files: Vec<_> = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    let [file] = &files[..] else {
        panic!("expected one file, found {files:?}");
    };
    assert_eq!(file.extension().unwrap(), EXTENSION);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777,
        0o600
    );
    fs::read(file).unwrap()
}

impl Recording {
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into_owned()
    }

    /// Each call as `caller > function(args) -> result`, in the order they began.
    pub fn lines(&self) -> Vec<String> {
        let mut calls: Vec<&Call> = self.calls.iter().collect();
        calls.sort_by_key(|call| call.start);
        calls.iter().map(|call| self.line(call)).collect()
    }

    fn line(&self, call: &Call) -> String {
        let caller = call.parent.map_or(String::new(), |start| {
            let parent = self
                .calls
                .iter()
                .find(|parent| parent.start == start)
                .unwrap();
            format!("{} > ", parent.signature.site.function)
        });
        let outcome = match &call.outcome {
            Outcome::Returned(value) => value.to_string(),
            other => format!("{other:?}"),
        };
        let args: Vec<String> = call.args.iter().map(Value::to_string).collect();
        format!(
            "{caller}{}({}) -> {outcome}",
            call.signature.site.function,
            args.join(", ")
        )
    }

    /// The first argument of each call, as text.
    pub fn first_args(&self) -> Vec<String> {
        self.calls
            .iter()
            .map(|call| call.args[0].to_string())
            .collect()
    }
}

pub fn result(call: &Call) -> &Value {
    match &call.outcome {
        Outcome::Returned(value) => value,
        other => panic!("the call did not return: {other:?}"),
    }
}

/// The first object in a value.
pub fn object(value: &Value) -> &Object {
    match value {
        Value::Object(object) => object,
        other => object(other.children().next().expect("the value holds an object")),
    }
}
