//! The store, as a directory and on a real S3-compatible server.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::contracts::side;
use crate::project::{Project, SELFTEST, assert_has, checkout};
use crate::server::{Bucket, ask};

const FILE: &str = "contracts/library/consumer/v0.json";

fn pair(env: &[(&'static str, String)]) -> [Project; 2] {
    ["consumer", "provider"].map(|name| {
        let mut project = side("library-agreed", name);
        project.env.extend_from_slice(env);
        project.cargo("generate-lockfile", 0);
        project
    })
}

fn publisher(consumer: &Project, version: &str) -> Command {
    let mut command = Command::new(SELFTEST);
    command
        .args(["selftest", "publish", "--no-tests", "--as", version])
        .current_dir(consumer.path())
        .envs(consumer.env.clone())
        .stderr(Stdio::null());
    command
}

fn versions(provider: &Project, command: &str, status: i32) -> Vec<String> {
    let events = provider.events(command, status);
    events
        .of("compatibility")
        .into_iter()
        .map(|event| event["consumer_version"].as_str().unwrap().to_owned())
        .collect()
}

/// `kill_one` publishes version `v0` again, which `consumer` has changed, and kills that halfway. `overwrite` replaces a file in the store.
fn keeps_every_contract_whole(
    [consumer, provider]: &[Project; 2],
    kill_one: &dyn Fn(&Project),
    overwrite: &dyn Fn(&str),
) {
    // Two of them write the same file.
    let mut all: Vec<String> = (0..14).map(|number| format!("v{number}")).collect();
    consumer.selftest("publish --no-tests --as v0", 0);
    let publishers: Vec<Child> = all[1..]
        .iter()
        .chain(&all[1..3])
        .map(|version| publisher(consumer, version).spawn().unwrap())
        .collect();
    let changed = side("library-agreed", "consumer");
    changed.replace("src/lib.rs", "= 50", "= 70");
    kill_one(&Project {
        env: consumer.env.clone(),
        ..changed
    });
    assert!(
        publishers
            .into_iter()
            .all(|mut child| child.wait().unwrap().success())
    );
    all.sort();
    assert_eq!(versions(provider, "check", 0), all);

    overwrite("{\"version\": 1, \"provider\": \"lib");
    let printed = provider.selftest("check", 3);
    assert_has(&printed, &format!("is damaged: `{FILE}` is not valid JSON"));
    assert!(!printed.contains("Compatible"));
    consumer.selftest("check --as v0", 3);
    provider.selftest("contracts --retire consumer@v0", 0);
    assert_eq!(versions(provider, "contracts", 0), all[1..]);
    consumer.selftest("check --as v1", 0);
}

#[test]
fn a_directory_keeps_every_contract_whole() {
    let store = TempDir::new().unwrap();
    let (projects, file) = (
        pair(&[("SELFTEST_STORE", store.path().display().to_string())]),
        store.path().join(FILE),
    );
    let kill_one = |consumer: &Project| {
        // A limit on the size of files ends the process at the write that passes it.
        // Cargo is let off, since it may write its caches first, and in a new target directory it does.
        let target = TempDir::new().unwrap();
        let script = "ulimit -S -f 2; exec \"$0\" selftest publish --no-tests --as v0";
        let output = consumer
            .command("sh", "-c")
            .args([script, SELFTEST])
            .env("CARGO", checkout().join("tests/fixtures/unlimited-cargo"))
            .env("CARGO_TARGET_DIR", target.path())
            .output()
            .unwrap();
        assert_eq!(output.status.signal(), Some(libc::SIGXFSZ), "{output:?}");
        let left = fs::read_dir(file.parent().unwrap()).unwrap().flatten();
        assert!(
            left.filter(|entry| entry.path() != file).any(|entry| entry
                .file_name()
                .to_str()
                .unwrap()
                .starts_with("v0.json"))
        );
    };
    keeps_every_contract_whole(&projects, &kill_one, &|text| {
        fs::write(&file, text).unwrap()
    });
    assert_has(
        &projects[1].selftest("check --store nowhere", 3),
        "there is no store at `nowhere`",
    );
}

/// Passes requests on until one is a `PUT`, and only half of that. Then kills the sender.
fn cut_upload(listener: &TcpListener, server: &str, mut sender: Child) {
    loop {
        let (client, mut upstream) = (
            listener.accept().unwrap().0,
            TcpStream::connect(server).unwrap(),
        );
        let (mut back, mut answers) = (client.try_clone().unwrap(), upstream.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut answers, &mut back));
        let (mut client, mut head) = (BufReader::new(client), String::new());
        while client.read_line(&mut head).unwrap_or(0) > 0 {
            if !head.ends_with("\r\n\r\n") {
                continue;
            }
            upstream.write_all(head.as_bytes()).unwrap();
            if std::mem::take(&mut head).starts_with("PUT") {
                assert_eq!(
                    std::io::copy(&mut client.take(1000), &mut upstream).unwrap(),
                    1000
                );
                sender.kill().unwrap();
                sender.wait().unwrap();
                return upstream.shutdown(std::net::Shutdown::Both).unwrap();
            }
        }
    }
}

#[test]
fn a_bucket_keeps_every_contract_whole() {
    let data = TempDir::new().unwrap();
    let Bucket {
        server,
        filer,
        mut env,
    } = Bucket::start(&data);
    env.push(("SELFTEST_STORE", "s3://shared/team".to_owned()));
    let projects = pair(&env);
    let kill_one = |consumer: &Project| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let sender = publisher(consumer, "v0")
            .env(
                "AWS_ENDPOINT_URL",
                format!("http://{}", listener.local_addr().unwrap()),
            )
            .spawn();
        cut_upload(&listener, &server.address, sender.unwrap());
    };
    keeps_every_contract_whole(&projects, &kill_one, &|text| {
        assert_has(
            &ask(&filer, &format!("PUT /buckets/shared/team/{FILE}"), text),
            " 201 ",
        )
    });
    assert_has(
        &projects[1].selftest("check --store s3://missing", 3),
        "NoSuchBucket",
    );
    drop(server);
    for project in &projects {
        assert_has(&project.selftest("check", 3), "Connection refused");
    }
}
