//! The webshop as a service: private axum handlers, inline SQL, and a catalogue in a second process.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use selftest::recording::{Call, Outcome, Reader};
use walkdir::WalkDir;

use crate::project::{Project, assert_has, assert_has_code, copy_program, shared_target};
use crate::server::Server;

pub fn catalogue(args: &[&str]) -> Server {
    Server::start(Command::new(shared_target().join("debug/catalogue")).args(args))
}

/// The shop's binary, alone in a directory.
struct Deployed(tempfile::TempDir);

impl Deployed {
    fn command(&self, catalogue: &str, args: &str) -> Command {
        let mut command = Command::new(self.0.path().join("app"));
        command
            .args(args.split_whitespace())
            .current_dir(&self.0)
            .env_clear();
        command
            .env("DATABASE", "shop.db")
            .env("CATALOGUE", catalogue);
        command
    }

    #[track_caller]
    fn run(&self, catalogue: &str, args: &str, status: i32) -> String {
        let output = self.command(catalogue, args).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{printed}");
        printed
    }
}

#[test]
fn its_suite_needs_nothing_in_ci_and_blames_the_catalogue_in_a_deployment() {
    let mut project = Project::copy_of("examples/webshop-service");
    let events = project.events("generate", 0);
    assert_eq!(events.summary()["services_tested"], 7);
    assert_has(
        &project.selftest("show view_cart", 0),
        "Catalogue::item is served by item in `catalogue`",
    );
    assert_eq!(events.untested(), [].into());
    each_request_has_its_own_calls(&project);
    let suite = project.suite();
    assert_has_code(
        &suite,
        r#"assert_eq!(status, 422); assert_eq!(body, "add at least one"); before.expect_unchanged(&shop.tables());"#,
    );
    assert_has_code(&suite, r#"Path(field(&response.1, "id").parse().unwrap())"#);
    project.cargo("clippy --all-targets --features embed -- -D warnings", 0);
    project.selftest("run", 0);

    project.cargo("build --features embed", 0);
    let app = Deployed(tempfile::tempdir().unwrap());
    copy_program("webshop-service", &app.0.path().join("app"));
    let tests = project
        .read("selftest/handlers.rs")
        .matches("#[selftest::case")
        .count();
    for _ in 0..20 {
        assert_has(
            &app.run("", "--selftest handlers", 0),
            &format!("{tests} passed"),
        );
    }
    let scenarios = project.read("selftest/webshop_service_scenarios.rs");
    let passed = format!("{} passed", scenarios.matches("#[selftest::case").count());
    assert_has(&app.run("", "--selftest --category Scenario", 0), &passed);
    blames_the_provider(&app);
    leaves_only_the_customers_rows(&app);
    // Here, since both use the one binary of this name in the shared target directory.
    crate::fleet::eight_shops_teach_one_suite(&mut project);

    project.replace(
        "src/handlers.rs",
        "DELETE FROM lines WHERE customer = ?1",
        "SELECT 1 WHERE ?1 = ''",
    );
    assert_has(
        &project.selftest("run", 1),
        "hidden failure (service check_out): `state.lines[0]` is",
    );
}

fn each_request_has_its_own_calls(project: &Project) {
    let files = WalkDir::new(project.scratch().join("recordings"))
        .into_iter()
        .flatten();
    let files = files.filter(|entry| {
        entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "rec")
    });
    let calls = files
        .flat_map(|entry| Reader::new(BufReader::new(File::open(entry.path()).unwrap())).unwrap());
    let mut calls: Vec<Call> = calls.map(Result::unwrap).collect();
    calls.retain(|call| call.signature.site.module != "catalogue");
    calls.sort_by_key(|call| call.start);
    assert!(calls.iter().all(|call| !call.truncated && call.signature.site.is_external == call.parent.is_some()));
    let numbers = |call: &Call, position: usize| -> Vec<u32> {
        let text = call.args[position].to_string();
        text.split(|c: char| !c.is_ascii_digit())
            .filter_map(|word| word.parse().ok())
            .collect()
    };
    let mut carts: BTreeMap<u32, BTreeSet<u32>> = BTreeMap::new();
    let requests = calls
        .iter()
        .filter(|call| ["add_item", "view_cart"].contains(&&*call.signature.site.function));
    for request in requests {
        let cart = carts.entry(numbers(request, 1)[0]).or_default();
        let own = calls.iter().filter(|call| {
            call.parent == Some(request.start) && call.signature.site.function == "item"
        });
        let asked: Vec<u32> = own.flat_map(|call| numbers(call, 1)).collect();
        if request.args.len() == 2 {
            assert_eq!(asked, Vec::from_iter(cart.clone()));
        } else if let [item, qty] = numbers(request, 2)[..] {
            assert_eq!(asked, Vec::from_iter((qty > 0).then_some(item)));
            let is_added = matches!(&request.outcome, Outcome::Returned(result) if result.to_string().starts_with("Ok"));
            cart.extend(is_added.then_some(item));
        }
    }
    assert_eq!(carts.len(), 50);
}

fn blames_the_provider(app: &Deployed) {
    let good = catalogue(&[]);
    app.run(&good.address, "--selftest --live", 0);

    let faulty = catalogue(&["--faulty"]);
    let printed = app.run(&faulty.address, "--selftest --live", 1);
    assert_has(&printed, "`result.grams` is 1, and 1200 was recorded");
    assert_has(&printed, "missing field `width`");
    assert_has(&printed, "Blamed provider catalogue: wrong answer");
    assert_eq!(printed.matches("Blamed").count(), 1, "{printed}");
    let first_only = app.run(&faulty.address, "--selftest --live --stop-at-first", 1);
    assert!(!first_only.contains("width"), "{first_only}");

    // One that has gone refuses the connection, one that is stuck never answers, and one has no address.
    let gone = good.address.clone();
    drop(good);
    let stuck = TcpListener::bind("127.0.0.1:0").unwrap();
    for address in [gone, stuck.local_addr().unwrap().to_string(), String::new()] {
        let printed = app.run(
            &address,
            "--selftest --live --timeout 1 view_cart --message-format json",
            1,
        );
        assert!(
            printed.contains(r#""verdict":"error""#) && !printed.contains(r#""verdict":"fail""#),
            "{printed}"
        );
    }
}

fn leaves_only_the_customers_rows(app: &Deployed) {
    let catalogue = catalogue(&[]);
    let shop = Server::start(&mut app.command(&catalogue.address, ""));
    let is_done = AtomicBool::new(false);
    let (printed, added) = std::thread::scope(|scope| {
        let customer = scope.spawn(|| {
            let add = |_: &u32| {
                shop.ask("POST /carts/alice", r#"{"item": 2, "qty": 1}"#)
                    .contains("201")
                    && !is_done.load(SeqCst)
            };
            (0..20_000).take_while(add).count() + 1
        });
        for verdicts in [1, 4, 7] {
            let mut command = app.command(
                &catalogue.address,
                "--selftest --live --message-format json",
            );
            let mut run = command.stdout(Stdio::piped()).spawn().unwrap();
            BufReader::new(run.stdout.as_mut().unwrap())
                .lines()
                .nth(verdicts);
            run.kill().unwrap();
            run.wait().unwrap();
        }
        let printed = app.run(&catalogue.address, "--selftest --live", 0);
        is_done.store(true, SeqCst);
        (printed, customer.join().unwrap())
    });
    assert_has(
        &printed,
        "`Catalogue::reserve` is not `read_only`, so it was answered from the recording",
    );
    assert_has(
        &shop.ask("GET /carts/alice", ""),
        &format!("{added} x Green tea"),
    );
    let mut database = Vec::new();
    File::open(app.0.path().join("shop.db"))
        .unwrap()
        .read_to_end(&mut database)
        .unwrap();
    let database = String::from_utf8_lossy(&database);
    assert!(database.contains("alice") && !database.contains("customer-"));
    assert_eq!(catalogue.stop(), "", "something was reserved");
}
