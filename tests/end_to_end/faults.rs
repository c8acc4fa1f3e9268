//! Kills, full disks and damaged files. `store` kills a publisher.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use walkdir::WalkDir;

use crate::project::{Project, SELFTEST, assert_has};
use crate::server::wait_until;

const SOURCE: &str = r#"pub fn next(number: u8) -> u8 { number + 1 }
pub struct Label;
impl Label { pub fn of(count: u8) -> String { format!("{count} item") } }

#[test]
fn calls() {
    next(1);
    Label::of(2);
    if let Ok(signal) = std::env::var("HANG") {
        std::fs::write(signal, "").unwrap();
        loop { std::thread::park() }
    }
}
"#;

const LOAD: &str = r#"fn main() {
    (0..200_000_u32).for_each(|number| _ = small::next(number as u8 % 100));
    println!("unharmed");
}"#;

fn start(project: &Project, args: &str) -> Child {
    let mut command = project.command(SELFTEST, &format!("selftest {args}"));
    // A shell's background job ignores Ctrl-C, and passes that on.
    let heed_interrupts = || {
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    unsafe { command.pre_exec(heed_interrupts) }
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// A negative `sign` sends it to the whole group, as a terminal does.
fn end(project: &Project, mut child: Child, signal: i32, sign: i32) {
    assert_eq!(unsafe { libc::kill(sign * child.id() as i32, signal) }, 0);
    child.wait().unwrap();
    let is_ours = |entry: fs::DirEntry| {
        fs::read_link(entry.path().join("cwd"))
            .is_ok_and(|directory| directory.starts_with(project.path()))
    };
    wait_until(|| !fs::read_dir("/proc").unwrap().flatten().any(is_ours));
}

fn recordings(project: &Project) -> Vec<PathBuf> {
    let paths = WalkDir::new(project.scratch().join("recordings"))
        .into_iter()
        .flatten()
        .map(|entry| entry.into_path());
    paths
        .filter(|path| path.extension().is_some_and(|extension| extension == "rec"))
        .collect()
}

fn restore(project: &Project) {
    project.git("checkout --quiet .", 0);
    project.git("clean --quiet --force -d selftest tests", 0);
}

/// Each file is the old one or the new one, and running the command again gives all the new ones.
fn kill_between_writes(project: &Project, args: &str) {
    let before = project.suite_files();
    let mut child = start(project, args);
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Writing")));
    end(project, child, libc::SIGKILL, 1);
    let mut cut: BTreeMap<PathBuf, String> = project.suite_files();
    let is_whole = |path: &PathBuf| !path.to_str().unwrap().contains(".selftest-unfinished");
    cut.retain(|path, _| is_whole(path));
    project.write("selftest/.selftest-unfinished-left", "{");
    project.selftest(args, 0);
    let after = project.suite_files();
    assert!(after != before && after.keys().all(is_whole));
    for (path, text) in &cut {
        assert!(
            [&before, &after]
                .iter()
                .any(|files| files.get(path) == Some(text)),
            "{text}"
        );
    }
}

#[test]
fn a_killed_command_leaves_no_process_and_no_half_of_a_file() {
    let mut project = Project::annotated(SOURCE);
    let signal = project.path().join(".hanging");
    project.env.push(("HANG", signal.display().to_string()));
    let untouched = project.suite_files();
    for (args, how, sign) in [
        ("generate", libc::SIGINT, -1),
        ("generate", libc::SIGKILL, 1),
        ("record", libc::SIGKILL, 1),
    ] {
        let child = start(&project, args);
        wait_until(|| fs::remove_file(&signal).is_ok());
        end(&project, child, how, sign);
        assert_eq!(project.suite_files(), untouched);
    }
    project.env.pop();
    let [recording] = &recordings(&project)[..] else {
        panic!("one process made calls")
    };
    let bytes = fs::read(recording).unwrap();
    assert_eq!(
        selftest::recording::Reader::new(&bytes[..])
            .unwrap()
            .map(Result::unwrap)
            .count(),
        2
    );

    kill_between_writes(&project, "generate");
    project.replace("src/lib.rs", "+ 1", "+ 2");
    project.replace("src/lib.rs", " item", " items");
    kill_between_writes(&project, "review --accept-all");
    let whole = project.suite_files();

    fs::remove_dir_all(project.path().join("selftest")).unwrap();
    let both = [(); 2].map(|()| start(&project, "generate"));
    assert!(both.map(|child| child.wait_with_output().unwrap().status.success()) == [true; 2]);
    assert!(project.suite_files().keys().eq(whole.keys()));
    project.selftest("generate --check", 0);
}

/// Runs a script with mounts of its own, which also bind one who is root.
fn with_mounts(project: &Project, script: &str, status: i32) -> String {
    project.write(
        ".script",
        &format!("set -e\nselftest='{SELFTEST} selftest'\n{script}"),
    );
    project.run("unshare", "--map-root-user --mount sh .script", status)
}

#[test]
fn a_full_or_read_only_disk_and_a_damaged_recording_harm_nothing() {
    let project = Project::annotated(SOURCE);
    project.write("examples/load.rs", LOAD);
    project.selftest("generate", 0);
    project.commit();
    let committed = project.suite_files();
    project.replace("src/lib.rs", "+ 1", "+ 2");
    let read_only = "mount --bind -o ro selftest selftest";
    let full = "cp -r selftest .copy; mount -t tmpfs -o size=64k none selftest; cp -r .copy/. selftest; rm -r .copy
        cat /dev/zero 2>&- >selftest/filler || true
        trap 'rm selftest/filler; git status --short selftest | sed s/^/touched/' EXIT";
    for (disk, cause) in [
        (read_only, "Read-only file system"),
        (full, "No space left on device"),
    ] {
        let printed = with_mounts(
            &project,
            &format!("{disk}\n$selftest review --accept-all"),
            3,
        );
        assert_has(&printed, cause);
        assert!(!printed.contains("touched"), "{printed}");
        assert_eq!(project.suite_files(), committed);
    }
    restore(&project);

    project.cargo("build --example load --features selftest/hooks", 0);
    let load = crate::project::shared_target().join("debug/examples/load");
    for production in ["", "cpu=100%"] {
        for (limit, cause) in [
            (
                "mount -t tmpfs -o size=64k none disk",
                "No space left on device",
            ),
            ("mount -t tmpfs -o ro none disk", "Read-only file system"),
            ("ulimit -f 64", "warning: selftest"),
        ] {
            let script = format!(
                "rm -rf disk kept; mkdir disk; ({limit}; SELFTEST_RECORD=disk SELFTEST_PRODUCTION={production} {} 2>&1 | cat >kept); cat kept; rm kept; cp -r disk kept",
                load.display()
            );
            let printed = with_mounts(&project, &script, 0);
            assert_has(&printed, "unharmed");
            assert_has(&printed, cause);
            assert_eq!(printed.matches("warning").count(), 1, "{printed}");
            for entry in fs::read_dir(project.path().join("kept")).unwrap().flatten() {
                let bytes = fs::read(entry.path()).unwrap();
                let calls: Vec<_> = selftest::recording::Reader::new(&bytes[..])
                    .unwrap()
                    .collect();
                assert!(calls.len() > 1 && calls[..calls.len() - 1].iter().all(Result::is_ok));
            }
        }
    }

    let whole = fs::read(&recordings(&project)[0]).unwrap();
    let mut damaged = whole.clone();
    damaged[20..40].fill(0xff);
    let directory = project.path().join("fleet");
    fs::create_dir(&directory).unwrap();
    for (name, bytes) in [
        ("cut", &whole[..whole.len() - 3]),
        ("damaged", &damaged),
        ("other", b"text"),
    ] {
        fs::write(directory.join(name).with_extension("rec"), bytes).unwrap();
    }
    let printed = project.selftest("generate --recordings fleet", 0);
    for part in [
        "is cut off; the 1 call before",
        "is damaged",
        "is not a recording",
    ] {
        assert_eq!(printed.matches(part).count(), 1, "{printed}");
    }
    assert_eq!(project.suite_files(), committed);
    fs::File::create(directory.join("huge.rec"))
        .unwrap()
        .set_len(1 << 30)
        .unwrap();
    assert_has(
        &project.selftest("generate --recordings fleet", 3),
        "the limit for a recording is",
    );
}
