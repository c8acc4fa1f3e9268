//! The `traceparent` headers that calls send and serve.

use selftest::recording::{Direction, Link, Reader};
use selftest::trace::{self, Header};

use crate::harness::{Recording, policy, record, record_under, record_with};

const FIRST: &str = "00-000000000000000000000000000000aa-0000000000000001-00";
const SECOND: &str = "00-000000000000000000000000000000bb-0000000000000002-01";

#[selftest::service]
fn build_request() -> Option<Header> {
    trace::header()
}

#[selftest::external]
fn ask() -> Option<Header> {
    build_request()
}

#[selftest::service]
fn ask_twice() -> [Option<Header>; 2] {
    let spawned = std::thread::spawn(selftest::in_context_fn(ask));
    [spawned.join().unwrap(), ask()]
}

#[selftest::service]
fn inner() {}

#[selftest::service]
async fn answer(_turn: u8) {
    tokio::task::yield_now().await;
    inner();
}

#[selftest::service]
fn handle(_headers: &http::HeaderMap) {
    inner();
}

fn links(recording: &Recording) -> Vec<Link> {
    let links = Reader::new(&recording.bytes[..]).unwrap().links();
    links.map(Result::unwrap).collect()
}

/// Each as `function(first argument) trace span`.
fn received(recording: &Recording) -> Vec<String> {
    let line = |link: Link| {
        assert_eq!(link.direction, Direction::Received);
        let call = recording
            .calls
            .iter()
            .find(|call| call.start == link.call)
            .unwrap();
        let argument = call
            .args
            .first()
            .map(ToString::to_string)
            .filter(|text| text.len() < 4);
        let function = &link.signature.site.function;
        format!(
            "{function}({}) {:x} {}",
            argument.unwrap_or_default(),
            link.trace,
            link.span
        )
    };
    let mut lines: Vec<String> = links(recording).into_iter().map(line).collect();
    lines.sort();
    lines
}

#[test]
fn there_is_no_header_while_nothing_is_recorded() {
    assert_eq!(ask_twice(), [None, None]);
    assert_eq!(trace::serve_blocking(Some(FIRST), ask), None);
}

#[test]
fn each_request_has_its_own_span_and_each_top_level_call_its_own_trace() {
    let recording = record(|| {
        assert_eq!(trace::header(), None);
        for header in [ask_twice(), ask_twice()].concat() {
            println!("sent {}", header.unwrap());
        }
    });
    let (links, printed) = (
        links(&recording),
        String::from_utf8_lossy(&recording.output.stdout),
    );
    assert_eq!(links.len(), 4);
    for link in &links {
        assert!(printed.contains(&format!(
            "sent 00-{:032x}-{:016x}-01\n",
            link.trace, link.span
        )));
        assert_eq!(link.signature.site.function, "ask");
        assert_eq!(link.caller.as_ref().unwrap().site.function, "ask_twice");
        assert_eq!(
            links.iter().filter(|other| other.span == link.span).count(),
            1
        );
        assert_eq!(
            links
                .iter()
                .filter(|other| other.trace == link.trace)
                .count(),
            2
        );
    }
}

#[test]
fn a_provider_hands_on_the_trace_and_its_flag_unless_the_header_is_invalid() {
    let recording = record(|| {
        for header in trace::serve_blocking(Some(FIRST), ask_twice) {
            let header = header.unwrap().to_string();
            assert!(header.starts_with(&FIRST[..36]) && header.ends_with("-00") && header != FIRST);
        }
        let restarted = trace::serve_blocking(Some(FIRST.replace("aa", "AA")), ask).unwrap();
        assert!(!restarted.as_str().starts_with(&FIRST[..36]));
    });
    let received = links(&recording)
        .into_iter()
        .filter(|link| link.direction == Direction::Received);
    assert_eq!(received.count(), 1);
}

#[test]
fn futures_on_one_thread_each_serve_their_own_request() {
    let recording = record(|| {
        let (first, second) = (
            trace::serve(Some(FIRST), answer(1)),
            trace::serve(Some(SECOND), answer(2)),
        );
        selftest::block_on(async { tokio::join!(first, answer(3), second) });
    });
    assert_eq!(received(&recording), ["answer(1) aa 1", "answer(2) bb 2"]);
}

#[test]
fn a_service_that_takes_headers_needs_no_wrapper() {
    let mut policy = policy();
    policy.trusted_crates.insert("http".to_owned());
    let recording = record_with(Some(policy), || {
        let mut headers = http::HeaderMap::new();
        handle(&headers);
        headers.append(trace::NAME, FIRST.parse().unwrap());
        handle(&headers);
        headers.append(trace::NAME, SECOND.parse().unwrap());
        handle(&headers);
    });
    assert_eq!(received(&recording), ["handle() aa 1"]);
}

#[test]
fn a_header_of_another_tracer_is_noted_and_survives_a_rewrite() {
    #[selftest::external]
    fn traced(_text: &str) {
        trace::sent("not a header");
        trace::sent(SECOND);
    }
    #[selftest::service]
    fn log_in(_password: &str) {}

    let recording = record(|| {
        traced("hunter2-hunter2");
        log_in("hunter2-hunter2");
    });
    assert!(!String::from_utf8_lossy(&recording.bytes).contains("hunter2"));
    let noted = links(&recording)
        .into_iter()
        .map(|link| (link.direction, link.trace, link.span));
    assert_eq!(Vec::from_iter(noted), [(Direction::Sent, 0xbb, 2)]);
}

#[test]
fn a_call_that_is_passed_over_leaves_no_link() {
    let recording = record_under("interaction-change", Some(policy()), || {
        (0..50).for_each(|_| trace::serve_blocking(Some(FIRST), inner));
    });
    assert_eq!(received(&recording), ["inner() aa 1"]);
}
