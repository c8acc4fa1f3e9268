//! A chain of three processes, joined by `traceparent`.

use std::collections::BTreeMap;
use std::fs;

use selftest::recording::{Direction, Reader};
use serde_json::json;
use walkdir::WalkDir;

use crate::project::{Project, assert_has};

/// For each header, the function and the item of the calls that sent and served it.
fn requests(project: &Project) -> BTreeMap<(u128, u64), Vec<(String, u32)>> {
    let mut requests: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let files = WalkDir::new(project.scratch().join("recordings"))
        .into_iter()
        .flatten();
    let files = files.filter(|file| file.file_name() != "traffic.json");
    for bytes in files.filter_map(|file| fs::read(file.path()).ok()) {
        let reader = || Reader::new(&bytes[..]).unwrap();
        for link in reader().links().map(Result::unwrap) {
            let call = reader()
                .flatten()
                .find(|call| call.start == link.call)
                .unwrap();
            let item = call.args.last().unwrap().to_string().parse().unwrap();
            let ends = requests.entry((link.trace, link.span)).or_default();
            let at = if link.direction == Direction::Sent {
                0
            } else {
                ends.len()
            };
            ends.insert(at, (call.signature.site.function.clone(), item));
        }
    }
    requests
}

#[test]
fn each_call_of_a_provider_is_joined_to_its_own_consumer() {
    let project = Project::copy_of("tests/fixtures/relay");
    project.write(
        "traffic.sh",
        "cargo build --quiet --bins && cargo run --quiet --bin shop",
    );
    let printed = project.selftest("record -- sh traffic.sh", 0);
    assert_has(&printed, "Joined 21 transactions that spanned processes");

    let mut by_trace: BTreeMap<u128, Vec<(u32, String)>> = BTreeMap::new();
    for ((trace, _), ends) in requests(&project) {
        let [(sender, asked), (server, served)] = &ends[..] else {
            panic!("{ends:?}")
        };
        assert_eq!((sender.as_str(), asked), ("ask", served));
        by_trace
            .entry(trace)
            .or_default()
            .push((*served, server.clone()));
    }
    let mut transactions = Vec::from_iter(by_trace.into_values());
    transactions.iter_mut().for_each(|requests| requests.sort());
    transactions.sort();
    let of_customer = |customer: u32| {
        let served = [(0, "on_shelf"), (1, "in_depot"), (1, "on_shelf")];
        Vec::from(served.map(|(odd, server)| (customer * 2 + odd, server.to_owned())))
    };
    assert_eq!(transactions[0], [(0, "on_shelf".to_owned())]);
    assert_eq!(transactions[1..], Vec::from_iter((1..=20).map(of_customer)));

    let shown = project.selftest("show", 0);
    assert_has(
        &shown,
        "remote     Server::ask is served by on_shelf in `stock` of relay",
    );
    assert_has(
        &shown,
        "called by  on_shelf in `stock` of relay, through Server::ask",
    );
    assert_has(&shown, "Outside any service\n  remote ");
    let events = project.events("show", 0);
    let routes = |kind: &str| {
        let route = |event: &serde_json::Value| {
            json!([
                event["consumer"]["service"],
                event["provider"]["service"],
                event["requests"]
            ])
            .to_string()
        };
        let mut routes = Vec::from_iter(events.of(kind).into_iter().map(route));
        routes.sort();
        routes
    };
    let expected = [
        r#"["on_shelf","in_depot",20]"#,
        r#"["order","on_shelf",40]"#,
        r#"[null,"on_shelf",1]"#,
    ];
    assert_eq!(routes("served_by"), expected);
    assert_eq!(routes("called_from"), expected);
}
