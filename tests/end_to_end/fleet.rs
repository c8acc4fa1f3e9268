//! Eight processes of the webshop record, a bucket gathers it, and the suite is split over machines.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::project::{Project, SELFTEST, assert_has, shared_target};
use crate::server::{Bucket, Server, free_ports, wait_until};
use crate::service::catalogue;

const SHOPS: u32 = 8;
const CUSTOMERS: u32 = 10;

/// Ends as in a crash.
fn trade(project: &Project, number: u32, catalogue: &str) {
    let (spool, mut command) = (
        project.path().join(format!("spool/{number}")),
        Command::new(shared_target().join("debug/webshop-service")),
    );
    command
        .env("DATABASE", ":memory:")
        .env("CATALOGUE", catalogue);
    command
        .env("SELFTEST_RECORD", &spool)
        .env("SELFTEST_POLICY", project.path().join("selftest.policy"));
    let shop = Server::start(command.env("SELFTEST_PRODUCTION", "cpu=100%,rotate=100ms"));
    for customer in number * CUSTOMERS..(number + 1) * CUSTOMERS {
        let (cart, item, qty) = (
            format!("/carts/buyer-{customer}"),
            1 + customer % 3,
            customer % 7,
        );
        shop.ask(
            &format!("POST {cart}"),
            &format!(r#"{{"item": {item}, "qty": {qty}}}"#),
        );
        assert_has(&shop.ask(&format!("GET {cart}"), ""), "total_cents");
    }
    shop.ask("GET /orders/the-last-request", "");
    let has_last = |entry: fs::DirEntry| {
        String::from_utf8_lossy(&fs::read(entry.path()).unwrap_or_default())
            .contains("the-last-request")
    };
    wait_until(|| {
        fs::read_dir(&spool)
            .into_iter()
            .flatten()
            .flatten()
            .any(has_last)
    });
}

pub fn eight_shops_teach_one_suite(project: &mut Project) {
    let data = TempDir::new().unwrap();
    let bucket = Bucket::start(&data);
    project.env.extend(bucket.env.clone());
    project.cargo("build --features selftest/hooks", 0);
    project.selftest("export --format policy --output selftest.policy", 0);
    let (project, catalogue) = (&*project, catalogue(&[]));
    std::thread::scope(|scope| {
        (0..SHOPS).for_each(|number| {
            _ = scope.spawn({
                let address = &catalogue.address;
                move || trade(project, number, address)
            })
        });
    });
    let mut cut_off = project.command(SELFTEST, "selftest upload spool/0 --to s3://shared/shop");
    cut_off.env(
        "AWS_ENDPOINT_URL",
        format!("http://127.0.0.1:{}", free_ports::<1>()[0]),
    );
    assert_eq!(cut_off.output().unwrap().status.code(), Some(3));
    project.selftest("upload spool/0 --to spool/0", 2);
    for number in 0..SHOPS {
        project.selftest(&format!("upload spool/{number} --to s3://shared/shop"), 0);
        assert_eq!(
            fs::read_dir(project.path().join(format!("spool/{number}")))
                .unwrap()
                .count(),
            0
        );
    }
    fs::remove_dir_all(project.path().join("spool")).unwrap();

    assert_has(
        &project.selftest("generate --recordings s3://shared/other", 3),
        "no finished recording",
    );
    let shown = project.events("show", 0);
    let calls = shown
        .of("service")
        .into_iter()
        .map(|service| service["calls"].as_u64().unwrap());
    let before: u64 = calls.sum();
    assert!(before > 0);
    let events = project.events("generate --recordings s3://shared/shop", 0);
    assert!(events.summary()["recordings_fetched"].as_u64() >= Some(SHOPS.into()));
    assert_eq!(events.summary()["behaviours_dropped"], 0);
    assert!(
        events.summary()["behaviours"].as_u64().unwrap() > before,
        "{}",
        events.summary()
    );
    let on_all_cores = project.selftest("show view_cart", 0);
    let on_one = project.run(
        "taskset",
        &format!("--cpu-list 0 {SELFTEST} selftest show view_cart"),
        0,
    );
    assert_has(&on_all_cores, &format!("{} calls", 50 + SHOPS * CUSTOMERS));
    assert_eq!(on_all_cores, on_one);

    project.cargo(
        "nextest archive --bins --test selftest --test selftest_private --archive-file suite.tar.zst",
        0,
    );
    let part = |part: &str| {
        let printed = project.cargo(
            &format!("nextest run --archive-file suite.tar.zst --partition hash:{part}"),
            0,
        );
        BTreeSet::from_iter(
            printed
                .lines()
                .filter(|line| line.contains(" PASS "))
                .map(|line| line.rsplit(' ').next().unwrap().to_owned()),
        )
    };
    let (one, other) = (part("1/2"), part("2/2"));
    assert!(one.is_disjoint(&other));
    assert_eq!(
        one.len() + other.len(),
        project.suite().matches("#[selftest::case").count()
    );
}
