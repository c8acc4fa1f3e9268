//! The store, as a directory and on a real S3-compatible server.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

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

/// A server with one contract and no bulk delete. It sends each request's head to the receiver.
fn plain_server() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, (sender, heads)) = (listener.local_addr().unwrap(), mpsc::channel());
    let listing = format!(
        "<ListBucketResult><Contents><Key>{FILE}</Key><Size>1</Size>\
        <LastModified>2020-01-01T00:00:00Z</LastModified></Contents></ListBucketResult>"
    );
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let (status, body) = match head.split(' ').next() {
                Some("GET") => (200, &*listing),
                Some("PUT" | "DELETE") => (200, ""),
                _ => (405, ""),
            };
            _ = sender.send(head);
            let length = body.len();
            _ = write!(
                client,
                "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}"
            );
        }
    });
    (format!("http://{address}"), heads)
}

#[test]
fn a_profile_gives_the_server_and_the_keys_and_retiring_needs_no_bulk_delete() {
    let (project, (url, heads)) = (side("library-agreed", "consumer"), plain_server());
    let printed = |key: &str, expiry: &str| {
        format!(
            r#"echo run >> runs; echo '{{"Version": 1, "AccessKeyId": "{key}", "SecretAccessKey": "s", "Expiration": "{expiry}-01-01T00:00:00Z"}}'"#
        )
    };
    let profiles = [
        ("default", "region = north-1".to_owned()),
        ("profile work", "region = south-2".to_owned()),
        (
            "profile lasting",
            format!("credential_process = {}", printed("LASTING", "2999")),
        ),
        (
            "profile brief",
            format!("credential_process = {}", printed("BRIEF", "2001")),
        ),
        ("profile broken", "credential_process = false".to_owned()),
        (
            "profile role",
            "role_arn = some\nsource_profile = work".to_owned(),
        ),
    ];
    let config = profiles.map(|(name, lines)| format!("[{name}]\nendpoint_url = {url}\n{lines}\n"));
    project.write("config", &config.concat());
    let keys = |name: &str| {
        format!(
            "[{name}]\naws_access_key_id = {}\naws_secret_access_key = s\n",
            name.to_uppercase()
        )
    };
    project.write("credentials", &(keys("default") + &keys("work")));
    project.write(
        "bin/aws",
        &format!(
            "#!/bin/sh\n[ \"$6\" = role ] || exit 1\n{}",
            printed("ROLE", "2999")
        ),
    );
    project.run("chmod", "+x bin/aws", 0);
    let retire = |variables: &[(&str, &str)]| {
        let mut command = project.command(
            SELFTEST,
            "selftest contracts --store s3://shared --retire consumer",
        );
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        let path = format!(
            "{}/bin:{}",
            project.path().display(),
            std::env::var("PATH").unwrap()
        );
        project.write("runs", "");
        let output = command
            .envs([
                ("AWS_CONFIG_FILE", "config"),
                ("AWS_SHARED_CREDENTIALS_FILE", "credentials"),
            ])
            // Whatever goes wrong, no request leaves for another server.
            .envs([
                ("AWS_METADATA_ENDPOINT", &url),
                ("AWS_PROXY_URL", &url),
                ("PATH", &path),
            ])
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let heads = Vec::from_iter(heads.try_iter());
        match output.status.success() {
            true => heads.last().unwrap().clone(),
            false => format!(
                "{} requests, {}",
                heads.len(),
                String::from_utf8_lossy(&output.stderr)
            ),
        }
    };
    let with = |profile: &str| retire(&[("AWS_PROFILE", profile)]);
    let signed = |head: String, key: &str, region: &str, runs: usize| {
        for part in [
            &format!("DELETE {url}/shared/{FILE}"),
            &format!("Credential={key}/"),
            region,
        ] {
            assert_has(&head, part);
        }
        assert_eq!(project.read("runs").lines().count(), runs);
    };
    signed(retire(&[]), "DEFAULT", "north-1", 0);
    signed(with("work"), "WORK", "south-2", 0);
    signed(with("lasting"), "LASTING", "us-east-1", 1);
    signed(with("brief"), "BRIEF", "us-east-1", 3);
    signed(with("role"), "ROLE", "us-east-1", 1);
    let own = [
        ("AWS_PROFILE", "work"),
        ("AWS_ACCESS_KEY_ID", "OWN"),
        ("AWS_SECRET_ACCESS_KEY", "s"),
        ("AWS_REGION", "west-3"),
    ];
    signed(retire(&own), "OWN", "west-3", 0);
    assert_has(
        &with("missing"),
        "0 requests, error: the AWS profile `missing` is in neither",
    );
    assert_has(&with("broken"), "the AWS profile `broken` gave no keys");
}
