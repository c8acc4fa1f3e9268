//! Follows each tutorial as a reader would.

use std::path::{Path, PathBuf};

use regex::Regex;

use crate::project::{Project, SELFTEST, assert_has_code, checkout, shared_target};

/// Stands for any text in a line of output, and alone for any lines.
const GAP: char = '…';

/// The lines that are shown must be printed, in that order.
#[track_caller]
fn assert_shows(printed: &str, shown: &str) {
    let mut lines = printed.lines();
    for line in shown
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.chars().eq([GAP]))
    {
        let parts = Vec::from_iter(line.split(GAP).map(regex::escape));
        let pattern = Regex::new(&format!("^{}$", parts.join(".*"))).unwrap();
        assert!(
            lines.any(|own| pattern.is_match(own.trim())),
            "`{line}` is not in:\n{printed}"
        );
    }
}

/// Runs a command, and moves `directory` if it does.
fn type_in(project: &Project, directory: &mut PathBuf, typed: &str) {
    let (command, shown) = typed.split_once('\n').unwrap_or((typed, ""));
    let programs = Path::new(SELFTEST).parent().unwrap().display();
    let script =
        format!("exec 2>&1; PATH={programs}:$PATH; {command}; echo \"[exit status $?]\"; pwd");
    let mut shell = project.command("bash", "-c");
    shell
        .arg(script)
        .current_dir(&*directory)
        .env_remove("SELFTEST_NO_EXPLORE");
    let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
    let status = if shown.contains("[exit status") {
        ""
    } else {
        "\n…[exit status 0]"
    };
    assert_shows(&printed, &format!("{shown}{status}"));
    *directory = printed.lines().last().unwrap().into();
}

/// A `console` block has commands and their output. Another that starts with the name of a file is that file,
/// and any other Rust is part of the suite.
fn follow(name: &str) {
    let page =
        std::fs::read_to_string(checkout().join(format!("docs/tutorial-{name}.md"))).unwrap();
    let mut project = Project::new(&[]);
    std::fs::remove_dir_all(project.path().join(".git")).unwrap();
    let people = [
        "GIT_AUTHOR_NAME",
        "GIT_AUTHOR_EMAIL",
        "GIT_COMMITTER_NAME",
        "GIT_COMMITTER_EMAIL",
    ];
    project
        .env
        .extend(people.map(|name| (name, "t".to_owned())));
    project
        .env
        .push(("CARGO_TARGET_DIR", shared_target().display().to_string()));
    project.env.push(("NO_PROXY", "127.0.0.1".to_owned()));
    let mut directory = project.path().to_owned();
    let blocks = Regex::new(r"(?ms)^```(\w+)\n(.*?)^```").unwrap();
    let file = Regex::new(r"^(?://|#) ([\w/]+\.\w+)\n").unwrap();
    let mut commands = 0;
    for (_, [language, text]) in blocks.captures_iter(&page).map(|it| it.extract()) {
        if language == "console" {
            for typed in format!("\n{text}").split("\n$ ").skip(1) {
                type_in(&project, &mut directory, typed);
                commands += 1;
            }
        } else if let Some(name) = file.captures(text) {
            std::fs::write(directory.join(&name[1]), text).unwrap();
        } else if language == "rust" {
            assert_has_code(&project.suite(), text);
        }
    }
    assert_ne!(commands, 0);
}

#[test]
fn a_library() {
    follow("library");
}

#[test]
fn a_service() {
    follow("service");
}

#[test]
fn a_pull_request() {
    follow("pull-request");
}
