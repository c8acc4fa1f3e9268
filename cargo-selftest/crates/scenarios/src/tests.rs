//! From the bytes of a recording to scenarios, on a shop that lives in the test.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use selftest_cases::suite::scenario::{How, Played, Player, Scenario, render};
use selftest_runner::http::{Message, header};
use selftest_runner::{Outcome, Request};
use selftest_synthesis::reduce::Known;

use crate::Routes;
use crate::generate::{self, Generated, Inputs, Progress};
use crate::trace::{Capture, Connection, Peer, Surroundings, Trace};

const TOKEN: &str = "a91c44e0b7d25f38";

fn literals() -> BTreeSet<String> {
    [
        "/users",
        "/carts",
        "/carts/{id}",
        "name",
        "password",
        "Bearer ",
    ]
    .map(str::to_owned)
    .into()
}

fn connection(received: &str, answers: &[(usize, &str)]) -> Connection {
    let mut connection = Connection {
        received: received.into(),
        ..Connection::to(Peer::Client(0))
    };
    for (turn, answer) in answers {
        connection.writes.push((connection.sent.len(), *turn));
        connection.sent.extend(answer.bytes());
    }
    connection
}

fn json(status: u16, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} X\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn trace_of(capture: Capture) -> Trace {
    let capture = Capture {
        program: "shop".to_owned(),
        ports: vec![80],
        ..capture
    };
    let literals = &literals();
    Trace::of(
        &capture,
        Surroundings {
            package: Path::new("/shop"),
            known: &Known::new(literals, []),
            literals,
        },
    )
}

fn served(connections: Vec<Connection>) -> Trace {
    trace_of(Capture {
        connections,
        ..Capture::default()
    })
}

/// One client signs up in chunks and reads on the same connection, and another writes in between.
fn visit() -> Trace {
    let sign_up = "POST /users HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n9\r\n{\"name\": \r\n22\r\n\"Gwendolyn\", \"password\": \"hunt3r\"}\r\n0\r\n\r\n";
    let signed = |line: &str| format!("{line} HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n\r\n");
    let answers = [
        json(201, &format!(r#"{{"token": "{TOKEN}"}}"#)),
        json(200, r#"{"id": 1, "at": 7}"#),
        json(201, r#"{"id": 1}"#),
    ];
    served(vec![
        connection(
            &(sign_up.to_owned() + &signed("GET /carts/1")),
            &[(1, &answers[0]), (3, &answers[1])],
        ),
        connection(&signed("POST /carts"), &[(2, &answers[2])]),
    ])
}

#[test]
fn requests_come_in_the_order_of_their_answers_and_carry_what_those_gave() {
    let trace = visit();
    let lines = trace.exchanges.iter().map(|it| {
        let Request {
            method,
            target,
            headers,
            ..
        } = &it.request;
        format!(
            "{method} {target} {}",
            header(headers, "authorization").unwrap_or("-")
        )
    });
    assert_eq!(
        Vec::from_iter(lines),
        [
            "POST /users -",
            "POST /carts Bearer {{token_1}}",
            "GET /carts/{{id_1}} Bearer {{token_1}}"
        ]
    );
    let kept = format!(
        "{trace:?}{}",
        String::from_utf8_lossy(&trace.exchanges[0].request.body)
    );
    assert!(
        kept.contains("password")
            && ["Gwendolyn", "hunt3r", TOKEN]
                .iter()
                .all(|it| !kept.contains(it)),
        "{kept}"
    );
}

#[test]
fn no_word_of_a_visitor_stays_in_a_key_or_in_a_text_that_is_called_a_form() {
    let post = |target: &str, body: &str| {
        let head = format!(
            "content-type: application/x-www-form-urlencoded\r\ncontent-length: {}",
            body.len()
        );
        connection(
            &format!("POST {target} HTTP/1.1\r\n{head}\r\n\r\n{body}"),
            &[(1, &json(200, "{}"))],
        )
    };
    let trace = served(vec![
        post("/users?Xk29hunter&Marmaduke=1", "Gwendolyn"),
        post("/users", r#"{"Ermintrude": 3, "password": "password"}"#),
    ]);
    let shown = |it: &Request| it.target.clone() + str::from_utf8(&it.body).unwrap();
    let kept = String::from_iter(trace.exchanges.iter().map(|it| shown(&it.request)));
    for private in ["Xk29hunter", "Marmaduke", "Gwendolyn", "Ermintrude"] {
        assert!(!kept.contains(private), "{kept}");
    }
    assert!(kept.contains(r#""password":"#), "{kept}");
}

#[test]
fn a_port_that_was_drawn_is_forgotten_unless_its_server_stays() {
    let mut launch = visit().launch;
    let args = [
        "127.0.0.1:41234",
        "redis://localhost:49153/0",
        "localhost:6379",
    ];
    launch.args = args.map(str::to_owned).into();
    launch.servers = vec!["127.0.0.1:49153".to_owned()];
    crate::trace::forget_drawn_ports(&mut launch);
    assert_eq!(launch.args, ["127.0.0.1:9", args[1], args[2]]);
}

#[test]
fn traffic_that_cannot_be_read_is_named() {
    let trace = served(vec![
        connection("\x16\x03\x01", &[]),
        connection("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &[]),
        connection(
            "GET /live HTTP/1.1\r\nupgrade: websocket\r\n\r\n",
            &[(1, "HTTP/1.1 101 X\r\n\r\n")],
        ),
    ]);
    assert_eq!(
        Vec::from_iter(&trace.unreadable),
        ["HTTP/2", "TLS", "WebSockets"]
    );
    assert!(trace.is_empty());
}

#[test]
fn a_digest_credential_becomes_the_account_that_the_server_was_started_with() {
    // The response is from Python's `hashlib`.
    let request = |response| {
        format!(
            "GET /a HTTP/1.1\r\nAuthorization: Digest username=\"name\", realm=\"r\", nonce=\"0123456789abcdef0123456789abcdef\", uri=\"/a\", qop=auth, nc=00000001, cnonce=\"c\", response=\"{response}\"\r\n\r\n"
        )
    };
    let answer = json(200, "{}");
    let connections = vec![connection(
        &(request("2583ff299ff18af7e849ba1a3f7d4016") + &request("0")),
        &[(1, &answer), (2, &answer)],
    )];
    let trace = trace_of(Capture {
        args: vec!["name:hunt3r@/".to_owned()],
        connections,
        ..Capture::default()
    });
    let account = trace.launch.args[0].trim_end_matches("@/");
    let is_right = trace
        .exchanges
        .iter()
        .map(|it| it.request.headers[0].1 == format!("Digest {account}"));
    assert_eq!(Vec::from_iter(is_right), [true, false]);
    assert!(!account.contains("hunt3r"));
}

#[derive(Default)]
struct Shop {
    /// Tokens and times come from it, and so differ between runs.
    clock: AtomicU64,
}

impl Shop {
    fn answer(
        &self,
        tokens: &mut Vec<String>,
        carts: &mut Vec<String>,
        request: &Request,
    ) -> String {
        let now = self.clock.fetch_add(1, Relaxed);
        let token =
            header(&request.headers, "authorization").and_then(|it| it.strip_prefix("Bearer "));
        let user = tokens.iter().find(|own| Some(&***own) == token).cloned();
        let cart = request
            .target
            .strip_prefix("/carts/")
            .and_then(|id| carts.get(id.parse::<usize>().ok()?.checked_sub(1)?));
        match (&*request.method, &*request.target, user, cart) {
            ("POST", "/users", ..) if request.body.windows(4).any(|it| it == b": \"\"") => {
                json(500, "{}")
            }
            ("POST", "/users", ..) => {
                tokens.push(format!("{:016x}", selftest_base::hash::hash(now)));
                json(
                    201,
                    &format!(r#"{{"token": "{}"}}"#, tokens[tokens.len() - 1]),
                )
            }
            (_, _, None, _) => json(401, "{}"),
            ("POST", "/carts", Some(user), _) => {
                carts.push(user);
                json(201, &format!(r#"{{"id": {}}}"#, carts.len()))
            }
            (_, _, Some(user), Some(owner)) if user == *owner => {
                json(200, &format!(r#"{{"id": 1, "at": {}}}"#, now + 1))
            }
            (.., Some(_)) => json(403, "{}"),
            _ => json(404, "{}"),
        }
    }
}

impl Player for Shop {
    fn play(&self, scenario: &Scenario, _: How) -> Played {
        let (mut played, mut tokens, mut carts) = (Played::default(), Vec::new(), Vec::new());
        for turn in &scenario.turns {
            let request = turn.request.as_ref().unwrap().filled(&played.variables);
            let answer = self.answer(&mut tokens, &mut carts, &request);
            let outcome =
                Outcome::of_response(&Message::read(&mut answer.as_bytes(), Some("GET")).unwrap());
            played.variables.extend(
                turn.keeps
                    .iter()
                    .filter_map(|(name, keep)| Some((name.clone(), outcome.find(keep)?))),
            );
            played.outcomes.push(outcome);
            played.passed.push(Default::default());
        }
        played
    }
}

impl Progress for Shop {
    fn begin(&self, _: &'static str, _: String) {}

    fn advance(&self, _: f64) {}
}

fn generated(committed: &[(String, Scenario)]) -> Generated {
    let shop = Shop::default();
    generate::generate(Inputs {
        player: &shop,
        progress: &shop,
        traces: &[visit()],
        committed,
        routes: &Routes::new(&literals()),
        constants: &Default::default(),
        mutants: &[],
        migrations: None,
        explores: true,
        seed: 0,
    })
}

#[test]
fn a_read_is_tried_as_nobody_as_somebody_else_and_of_nothing() {
    let generated = generated(&[]);
    assert_eq!(
        Vec::from_iter(&generated.services["GET /carts/{id}"].tested),
        ["200", "401", "403", "404"]
    );
    let findings = generated
        .findings
        .iter()
        .map(|it| format!("{} {}", it.service, it.message));
    assert_eq!(Vec::from_iter(findings), ["POST /users answers 500"]);
    let reads = generated
        .chosen
        .iter()
        .filter(|it| it.service == "GET /carts/{id}");
    let keys =
        reads.filter_map(|it| header(&it.expected.scenario.request()?.headers, "authorization"));
    assert_eq!(
        keys.filter(|key| !key.contains("{{")).count(),
        1,
        "a wrong key is tried"
    );
    let read = generated
        .chosen
        .iter()
        .find(|it| it.service == "GET /carts/{id}" && !it.is_made_up)
        .unwrap();
    let case = read.expected.scenario.to_case(&read.service);
    assert_eq!(
        Scenario::of_case(&case).as_ref(),
        Some(&read.expected.scenario)
    );
    let statements = render::statements(&case);
    assert_eq!(statements.len(), 4);
    assert!(
        statements[3].contains(r#"{"id": 1, "at": {{_}}}"#),
        "{}",
        statements[3]
    );
}

#[test]
fn a_second_run_adds_nothing() {
    let chosen = generated(&[]).chosen.into_iter();
    let committed = Vec::from_iter(chosen.map(|it| (it.service, it.expected.scenario)));
    assert_eq!(
        Vec::from_iter(
            generated(&committed)
                .chosen
                .iter()
                .map(|it| (&it.service, &it.twist))
        ),
        []
    );
}
