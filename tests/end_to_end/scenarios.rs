//! Servers and commands, tested through their real binaries.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::browser::Browser;
use crate::project::{Events, Project, assert_has, assert_has_code, checkout};
use crate::server::{Server, free_ports, wait_until};
use crate::workbench::serve;

/// Each endpoint or command, with the statuses that were recorded and those that are tested.
fn endpoints(events: &Events) -> Vec<String> {
    let each = events.of("endpoint").into_iter().map(|it| {
        let name = it["path"]
            .as_str()
            .map(|path| format!("{} {path}", it["method"]));
        let name = name.unwrap_or(it["program"].to_string()).replace('"', "");
        format!(
            "{name} {} {}",
            it["statuses_recorded"], it["statuses_tested"]
        )
    });
    each.collect()
}

/// Whether any process has its working directory in there, or any file is.
fn is_in_use(directory: &Path) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut places = processes.flat_map(|entry| entry.path().join("cwd").read_link());
    places.any(|place| place.starts_with(directory))
        || directory.read_dir().unwrap().next().is_some()
}

/// Gives the project's tests a temporary directory of their own.
fn watch_leftovers(project: &mut Project) -> TempDir {
    let temporary = TempDir::new().unwrap();
    std::fs::set_permissions(&temporary, PermissionsExt::from_mode(0o777)).unwrap();
    project
        .env
        .push(("TMPDIR", temporary.path().display().to_string()));
    temporary
}

/// Kills the suite's process once a scenario is under way.
fn kill_the_suite(project: &Project, is_under_way: impl FnMut() -> bool) {
    let mut cargo = project.command(env!("CARGO"), "test --test selftest");
    let mut cargo = cargo
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(is_under_way);
    // SAFETY: the group is that of the child.
    unsafe { libc::kill(-cargo.id().cast_signed(), libc::SIGKILL) };
    cargo.wait().unwrap();
}

/// Whether a scenario's directory is in there.
fn has_scenario(temporary: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(temporary)
        .max_depth(3)
        .into_iter()
        .flatten();
    entries.any(|entry| entry.file_name() == "stdout")
}

#[test]
fn a_command_and_a_server_get_scenarios_from_their_own_tests() {
    let mut project = Project::copy_of("tests/fixtures/programs");
    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    let events = project.events("generate", 0);
    assert_eq!(
        endpoints(&events),
        [
            "GET /jar [200] [200]",
            "POST /jar [201] [201,400,404]",
            "GET /worth [200] [200]",
            "tally [0] [0,2]"
        ]
    );
    assert_has(&json!(events.of("warning")).to_string(), "is left out: TLS");
    let findings = events.of("finding");
    assert_eq!(
        (&findings[0]["service"], &findings[0]["message"]),
        (&json!("POST /jar"), &json!("answers 500"))
    );
    let suite = project.suite();
    assert_has_code(&suite, r#".unordered().stdout("one\ntwo\n")"#);
    assert_has_code(&suite, r#".stub("GET /rate", 200, "3")"#);
    assert_has_code(&suite, r#".changes("count.txt").file("count.txt","#);
    assert_has_code(
        &suite,
        r#"server.get("/jar").send().status(200).body("200 coins")"#,
    );
    project.cargo("clippy --all-targets -- -D warnings", 0);
    project.cargo("fmt --all --check", 0);
    for command in [
        "run",
        "show",
        "review --list",
        "report",
        "export --format xml --output suite.xml",
    ] {
        project.selftest(command, 0);
    }
    project.forget_recordings();
    project.selftest("generate --check", 0);
    project.commit();
    for (command, status) in [
        ("init", 0),
        ("generate --check", 0),
        ("init --undo --keep-tests", 0),
    ] {
        project.selftest(command, status);
    }
    assert_eq!(project.suite(), suite);

    project.replace("src/bin/jar.rs", "{coins} coins", "{coins} pieces");
    let printed = project.cargo("test --test selftest", 101);
    ["GET /jar", "- 200 coins", "+ 200 pieces", "log:"]
        .iter()
        .for_each(|part| assert_has(&printed, part));
    assert_has(&project.selftest("generate --check", 1), "200 pieces");
    let ((_server, url), browser) = (serve(&project), Browser::start());
    browser.open(&url);
    assert_has(
        &browser.text_of("//*[@class='cause']/*[@class='difference']"),
        "{coins} pieces",
    );
    assert_has(
        &browser.text_of("//pre[@class='statements']"),
        r#"server.get("/jar")"#,
    );
    assert_eq!(
        browser.text_of("//*[@class='check']//*[@class='actual']/mark"),
        "pieces"
    );
    browser.click("//button[starts-with(., 'Accept all')]");
    browser.expect("Accepted");
    browser.assert_no_errors();
    drop((browser, _server));
    project.cargo("test --test selftest", 0);

    let temporary = watch_leftovers(&mut project);
    let (outside, listener) = (
        project.path().join("escaped"),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let address = listener.local_addr().unwrap();
    let start = "    let listener";
    let escape =
        format!("_ = std::fs::write({outside:?}, []); TcpStream::connect(\"{address}\").unwrap();");
    project.replace("src/bin/jar.rs", start, &format!("{escape}{start}"));
    let printed = project.cargo("test --test selftest jar", 101);
    assert_has(&printed, "ended before it opened a port");
    assert_has(&printed, &format!("connects to {address}"));
    assert!(!outside.exists() && !is_in_use(temporary.path()));

    project.replace("src/bin/jar.rs", &escape, "std::thread::park();");
    kill_the_suite(&project, || has_scenario(temporary.path()));
    wait_until(|| !is_in_use(temporary.path()));
    project.env.push(("SELFTEST_TIMEOUT", "1".to_owned()));
    assert_has(
        &project.cargo("test --test selftest get_worth", 101),
        "opened no port in 1s",
    );
}

#[test]
fn external_calls_of_any_protocol_get_their_recorded_answers() {
    let project = Project::copy_of("tests/fixtures/till");
    project.selftest("generate", 0);
    let answers = project.read("selftest/answers/till_scenarios.rs");
    assert_has_code(
        &answers,
        r#"&[("holder", "_"), ("cents", "4000")], || Ok(None)"#,
    );
    assert_has_code(&answers, "balance: 700");
    let (suite, files) = (project.suite(), project.suite_files());
    assert_has(&suite, "paid, with 700 cents left");
    assert_has(&suite, "declined");
    for private in ["Gustonia", "Reginald"] {
        assert!(!answers.contains(private) && !suite.contains(private));
    }
    project.cargo("clippy --all-targets -- -D warnings", 0);
    project.forget_recordings();
    project.selftest("generate", 0);
    assert_eq!(project.suite_files(), files);

    project.replace("src/main.rs", "euros * 100", "euros * 101");
    assert_has(&project.cargo("test --test selftest", 101), "cents: 4040)");
    project.replace("src/main.rs", "euros * 101", "euros * 100");

    // An answer that no longer compiles is taken out, and a new recording replaces it.
    project.replace("src/bank.rs", "clerk", "teller");
    project.selftest("generate", 1);
    project.cargo("test --test paying", 0);
}

/// The developer's own database. Returns its URL too.
fn start_postgres(home: &Path) -> (Server, String) {
    const NOBODY: u32 = 65534;
    let versions =
        std::fs::read_dir("/usr/lib/postgresql").expect("`tests/run` installs PostgreSQL");
    let tools = versions
        .flatten()
        .map(|entry| entry.path().join("bin"))
        .max()
        .unwrap();
    // PostgreSQL refuses to run as root, who alone can give the directory away.
    let is_root = chown(home, Some(NOBODY), None).is_ok();
    let tool = |name: &str| {
        let mut command = Command::new(tools.join(name));
        if is_root {
            command.uid(NOBODY);
        }
        command.current_dir(home);
        command
    };
    let initdb = tool("initdb")
        .args(["--no-sync", "-U", "developer", "-A", "trust", "data"])
        .output();
    assert!(initdb.unwrap().status.success());
    let [port] = free_ports();
    let mut postgres = tool("postgres");
    postgres.args([
        "-D",
        "data",
        "-h",
        "127.0.0.1",
        "-k",
        "",
        "-F",
        "-p",
        &port.to_string(),
    ]);
    (
        Server::start_on(&mut postgres, port),
        format!("postgres://developer:Xk29hunter@127.0.0.1:{port}/postgres"),
    )
}

#[test]
fn the_example_on_postgres_gets_the_scenarios_that_the_docs_show() {
    let (mut project, home) = (
        Project::copy_of("examples/notes-service"),
        TempDir::new().unwrap(),
    );
    let (_postgres, url) = start_postgres(home.path());
    let migrate = format!("{url} -v ON_ERROR_STOP=1 -f migrations/1_notes.sql");
    wait_until(|| {
        project
            .command("psql", &migrate)
            .output()
            .unwrap()
            .status
            .success()
    });
    let [port] = free_ports();
    let given = [
        ("DATABASE_URL", &*url),
        ("PORT", &port.to_string()),
        ("SMOKE_USER", "gwendolyn"),
        ("SMOKE_PASSWORD", "Tr0ub4dor-x3"),
    ];
    project
        .env
        .extend(given.map(|(name, value)| (name, value.to_owned())));
    assert_has(
        &project.selftest("record -- bash smoke.sh", 0),
        "6 requests",
    );
    project.env.truncate(1);
    let rows = |project: &Project| {
        project.run(
            "psql",
            &format!("{url} -c TABLE/**/users -c TABLE/**/sessions -c TABLE/**/notes -c \\l"),
            0,
        )
    };
    let before = rows(&project);

    project.env.push(("SELFTEST_NO_EXPLORE", "0".to_owned()));
    let printed = project.selftest("generate", 0);
    assert_eq!(rows(&project), before);
    let suite = String::from_iter(project.suite_files().into_values());
    for private in ["gwendolyn", "Tr0ub4dor", "Xk29hunter"] {
        assert!(!suite.contains(private), "{private}");
    }
    let page = std::fs::read_to_string(checkout().join("docs/applications.md")).unwrap();
    let block = |language: &str| {
        page.split(&format!("```{language}\n"))
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap()
    };
    block("rust")
        .split("\n\n")
        .for_each(|item| assert_has_code(&suite, item));
    block("text")
        .lines()
        .for_each(|line| assert_has(&printed, line));

    // No fault is seeded in SQL, and these must be caught all the same.
    let temporary = watch_leftovers(&mut project);
    project.replace(
        "src/notes.rs",
        "DELETE FROM notes WHERE id = $1",
        "DELETE FROM notes WHERE id <> $1",
    );
    project.replace("src/notes.rs", "WHERE owner = $1", "WHERE $1 <> ''");
    let printed = project.cargo("test --test selftest", 101);
    assert_has(&printed, "delete_notes_id_gives_204 ... FAILED");
    assert_has(&printed, "get_notes_as_another_user_gives_200 ... FAILED");
    assert!(!is_in_use(temporary.path()));
    kill_the_suite(&project, || has_scenario(temporary.path()));
    wait_until(|| !is_in_use(temporary.path()));

    // On a server that is named, the databases are dropped again.
    project.env.push(("SELFTEST_POSTGRES", url.clone()));
    project.cargo("test --test selftest post_", 0);
    kill_the_suite(&project, || has_scenario(temporary.path()));
    wait_until(|| rows(&project) == before);
    project.env.pop();
    project
        .env
        .push(("SELFTEST_POSTGRES_BIN", "/nowhere".to_owned()));
    assert_has(
        &project.cargo("test --test selftest post_", 101),
        "apt install postgresql",
    );
}
