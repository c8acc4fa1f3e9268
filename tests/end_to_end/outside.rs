//! `external` calls and states: what a generated suite catches, and whom it blames.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread::spawn;

use crate::project::{Project, assert_has, assert_has_code};

const SOURCE: &str = "src/lib.rs";

/// The faults that a run names, each as `kind (party): message`.
#[track_caller]
fn faults(project: &Project, args: &str, status: i32) -> BTreeSet<String> {
    let events = project.events(&format!("run {args}"), status);
    let locals = events
        .of("verdict")
        .into_iter()
        .flat_map(|event| event["locals"].as_array())
        .flatten();
    let faults = locals
        .filter(|local| local["verdict"] != "pass")
        .map(|local| {
            let [kind, party, message] =
                ["kind", "party", "message"].map(|key| local[key].as_str().unwrap());
            format!("{kind} ({party}): {message}")
        });
    faults.collect()
}

/// With these edits, a run names faults that start like these, and no other kind.
#[track_caller]
fn assert_caught(project: &Project, edits: &[(&str, &str)], status: i32, expected: &[&str]) {
    let source = project.read(SOURCE);
    edits
        .iter()
        .for_each(|(old, new)| project.replace(SOURCE, old, new));
    let found = faults(project, "", status);
    let kind = |fault: &str| fault.split(' ').next().unwrap().to_owned();
    assert!(
        expected
            .iter()
            .all(|start| found.iter().any(|fault| fault.starts_with(start))),
        "{found:#?}"
    );
    assert!(
        found
            .iter()
            .all(|fault| expected.iter().any(|start| kind(start) == kind(fault))),
        "{found:#?}"
    );
    project.write(SOURCE, &source);
}

#[test]
fn each_kind_of_fault_is_caught_and_named() {
    let mut project = Project::copy_of("tests/fixtures/outside");
    let events = project.events("generate", 0);
    let unseen = "nothing that it returns or changes can be seen";
    assert_eq!(events.untested(), [("last_error", unseen)].into());
    let suite = project.suite();
    for part in [
        r#"Booking { sku: "tea", qty: 2, stamp: _ }"#,
        "Err(std::io::Error::from_raw_os_error(2))",
        r#"anyhow::Error::msg("only 5 of tea left")"#,
        "selftest::expect_alongside::<",
        r#"selftest::expect::<String>("source::id""#,
        r##"serde_json::from_str::<Parcel>(r#"{"daysLeft":3,"state":"IN_TRANSIT"}"#)"##,
        r#"selftest::expect_cancelled("parcels::track", &[("number", "0")]); assert_eq!(days(0).await, None);"#,
        "assert_eq!(longest().await, Some(2));",
        r#"selftest::suite!("Shop", calls = ["Warehouse", "warehouse"], services = [["#,
        "assert!(!till.take(0)); before.expect_unchanged(&till.drawer());",
    ] {
        assert_has_code(&suite, part);
    }
    project.cargo("clippy --test selftest -- -D warnings", 0);
    let before = project.suite_files();
    project.forget_recordings();
    project.selftest("generate", 0);
    assert_eq!(project.suite_files(), before);

    names_the_consumers_faults(&project);
    project.env.push((
        "WAREHOUSE",
        project.path().join("stock").display().to_string(),
    ));
    names_the_providers_faults(&project);
    sets_a_provider_up_only_when_alone(&project);

    for (old, new) in [
        ("notify", "tell"),
        ("Warehouse", "Depot"),
        ("Booking", "Request"),
    ] {
        project.replace(SOURCE, old, new);
        project.selftest(&format!("review --rename {old} {new}"), 0);
    }
    assert_has(&project.selftest("generate", 0), "(none new)");

    // Only a new recording has the answers to other calls.
    project.replace(SOURCE, r#"tell("sold")"#, r#"tell("gone")"#);
    project.replace("src/parcels.rs", "1..=2", "2..=2");
    assert_has(
        &project.selftest("review --accept-all", 0),
        "whose outgoing calls changed",
    );
    project.selftest("generate", 0);
    assert_has_code(&project.suite(), r##"("text", r#""gone""#)"##);

    // As plain tests they would really make their calls.
    project.commit();
    project.selftest("init --undo --keep-tests", 0);
    for gone in ["expect", "Shop", "Parcel"] {
        assert!(!project.suite().contains(gone), "{}", project.suite());
    }
    assert_has_code(
        &project.suite(),
        r#"assert_eq!(format!("{:?}", till.drawer()), "(450, 50)");"#,
    );
}

fn names_the_consumers_faults(project: &Project) {
    let notify = r#"self.warehouse.notify("sold");"#;
    assert_caught(
        project,
        &[
            ("{ sku, qty, stamp }", "{ sku, qty: qty + 1, stamp }"),
            (notify, ""),
            ("self.cents += cents;", "self.float += cents;"),
        ],
        1,
        &[
            r#"wrong_request (Shop::buy): `Warehouse::book(booking: Booking { sku: "tea", qty: 2, stamp: _ })`: `booking.qty` is 3, and 2 was recorded"#,
            r#"missing_call (Shop::buy): `Warehouse::notify(text: "sold")` was recorded, and not made"#,
            "hidden_failure (Till::take): `state.0` is 0, and should be 450",
            "hidden_side_effect (Till::take): `state.1` is 500, and should have stayed 50",
        ],
    );
    assert_caught(
        project,
        &[
            (notify, ""),
            ("let stamp =", &format!("{notify} let stamp =")),
        ],
        1,
        &[
            r#"wrong_order (Shop::buy): `Warehouse::notify(text: "sold")` came before `Warehouse::book("#,
            "extra_call (Shop::buy): `Warehouse::notify(",
        ],
    );
    // Another interleaving of concurrent calls is no fault, and a state that does not fit decides nothing.
    assert_caught(
        project,
        &[(
            r#"quote("air"), self.warehouse.quote("sea")"#,
            r#"quote("sea"), self.warehouse.quote("air")"#,
        )],
        0,
        &[],
    );
    let source = project.read(SOURCE);
    project.replace(
        SOURCE,
        "Till { cents: 0, float }",
        "Till { cents: 1, float }",
    );
    let found = faults(project, "take_", 4);
    assert_eq!(
        Vec::from_iter(found),
        ["unfit_state (Till::take): `state.0` is 1, and should be 0"]
    );
    assert_has(
        &project.selftest("generate", 1),
        "got another result than expected",
    );
    project.write(SOURCE, &source);
}

fn names_the_providers_faults(project: &Project) {
    project.write("stock/tea", "100 450");
    project.write("stock/pot", "900 2500");
    assert_has(
        &project.selftest("run --live", 0),
        "`Warehouse::book` is not `read_only`",
    );
    project.write("stock/pot", "1 2500");
    assert_eq!(
        Vec::from_iter(faults(project, "--live", 1)),
        [
            "wrong_answer (warehouse): `Warehouse::item` answered otherwise: `result.grams` is 1, and 900 was recorded"
        ]
    );
    assert_eq!(project.path().join("stock").read_dir().unwrap().count(), 2);
}

fn sets_a_provider_up_only_when_alone(project: &Project) {
    let (source, made) = (
        project.read(SOURCE),
        r#"Warehouse::open(std::env::var_os("WAREHOUSE").unwrap_or_default().into())"#,
    );
    let set_up = r#"selftest::set_up("warehouse", || warehouse.put("pot", "900 2500"));"#;
    project.replace(
        SOURCE,
        made,
        &format!("let warehouse = {made}; {set_up} warehouse"),
    );
    let put = "pub fn put(&self, sku: &str, text: &str) -> io::Result<()> { fs::write(self.root.join(sku), text) }";
    project.replace(SOURCE, "pub fn notify(", &format!("{put} pub fn notify("));
    project.selftest("run postage", 0);
    assert_has(
        &project.selftest("run --live postage", 0),
        "pass `--exclusive`",
    );
    assert_eq!(project.read("stock/pot"), "1 2500");
    project.selftest("run --live --exclusive postage", 0);
    assert_eq!(project.read("stock/pot"), "900 2500");
    std::fs::remove_dir_all(project.path().join("stock")).unwrap();
    assert_has(
        &project.selftest("run --live --exclusive postage", 4),
        "it could not be set up",
    );
    project.write(SOURCE, &source);
}

const REMOTE_COUNTER: &str = r#"
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

pub struct Counter(TcpStream);

#[selftest::fixture(disposable)]
pub fn fresh() -> Counter {
    Counter(TcpStream::connect(std::env::var("COUNTER").unwrap()).unwrap())
}

pub fn add(counter: &Counter, amount: u32) -> u32 {
    writeln!(&counter.0, "{amount}").unwrap();
    BufReader::new(&counter.0).lines().next().unwrap().unwrap().parse().unwrap()
}

/// Behind a trait object, only the confined run shows where it connects.
trait Dial {
    fn dial(&self, address: &str) -> bool {
        TcpStream::connect(address).is_ok()
    }
}
impl Dial for u8 {}
const PHONE: &dyn Dial = &0;

pub fn audit(counter: &Counter) -> bool {
    add(counter, 0) == 0 && PHONE.dial("OTHER")
}

pub fn ping() -> bool {
    PHONE.dial(&std::env::var("COUNTER").unwrap())
}

#[test]
fn calls() {
    assert!(audit(&fresh()) && ping());
    assert_eq!(add(&fresh(), 4), 4);
}
"#;

/// Sums the numbers that each connection sends.
fn counter() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let serve = |socket: TcpStream| {
        let amounts = BufReader::new(&socket).lines().map_while(Result::ok);
        amounts.fold(0, |sum, amount| {
            let sum = sum + amount.parse::<u32>().unwrap();
            _ = writeln!(&socket, "{sum}");
            sum
        })
    };
    spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|socket| drop(spawn(move || serve(socket))))
    });
    address
}

#[test]
fn only_a_disposable_fixture_reaches_a_server_and_only_a_named_one() {
    let (named, other) = (counter(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = other.local_addr().unwrap().to_string();
    let mut project = Project::annotated(&REMOTE_COUNTER.replace("OTHER", &address));
    project.env.push(("COUNTER", named.to_string()));
    let settings = format!(
        "\n[package.metadata.selftest.disposable]\nservers = [\"{named}\"]\nvariables = [\"COUNTER\"]\n"
    );
    project.write("Cargo.toml", &(project.read("Cargo.toml") + &settings));
    project.selftest("record", 0);
    other.set_nonblocking(true).unwrap();
    assert_eq!(other.incoming().map_while(Result::ok).count(), 1);

    let events = project.events("generate", 0);
    let refused = format!("replayed, it connects to {address}");
    assert_eq!(
        events.untested(),
        [
            ("audit", &*refused),
            ("ping", "replayed, it opens a socket")
        ]
        .into()
    );
    assert!(other.accept().is_err());
    assert_has_code(
        &project.suite(),
        "#[cfg(test)] #[selftest::case] fn add_of_",
    );
    project.selftest("run", 0);
}
