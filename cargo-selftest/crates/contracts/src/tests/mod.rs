mod kinds;
mod recorded;
mod stored;
mod wire;

use std::rc::Rc;

use selftest_cases::subject::Subject;
use selftest_cases::suite::finding::Kind;
use selftest_cases::suite::shown_calls;
use selftest_symbolic::World;
use selftest_synthesis::reduce::Known;

use crate::consumer::draft::{self, Drafts};
use crate::contract::{Contract, Key, interface};
use crate::provider::judge::Judge;
use crate::talk::{Explorer, RecordedCall};

fn contract_of(consumer: &str) -> Contract {
    contract_with(consumer, &[])
}

/// Each of the recorded calls is a conversation.
fn contract_with(consumer: &str, recorded: &[RecordedCall]) -> Contract {
    let (subject, mut drafts) = (Subject::of_source(consumer), Drafts::new());
    let (world, outgoing) = (
        World::new(&subject),
        Rc::new(interface::outgoing(&subject).unwrap()),
    );
    let explorer = &mut Explorer::new(&world);
    draft::explore(&mut drafts, explorer, &outgoing);
    let known = Known::new(&Default::default(), [consumer.to_owned()]);
    for calls in recorded.chunks(1) {
        draft::add_recorded(&mut drafts, explorer, &outgoing, "run", calls, &known);
    }
    let key = Key {
        provider: "p".to_owned(),
        consumer: "c".to_owned(),
        version: "1".to_owned(),
    };
    drafts.remove("p").unwrap().finish(key, None)
}

/// A line for each suspect, with its witness and its test, and one for each doubt.
fn judged(contract: &Contract, provider: &str) -> Vec<String> {
    let subject = Subject::of_source(provider);
    let (world, offers) = (
        World::new(&subject),
        interface::offers(&subject, "p").unwrap(),
    );
    let judgement = Judge::new(Explorer::new(&world), &offers).hear(contract);
    let doubts = judgement.doubts.iter().map(|(text, doubt)| {
        format!(
            "unverified: {text} {}",
            doubt.as_ref().map_or("", |doubt| &doubt.reason)
        )
    });
    let suspects = judgement.suspects.finish().into_iter().map(|suspect| {
        let finding = suspect.finding(&subject, contract);
        let scene = suspect.scene.as_ref();
        let test = scene
            .filter(|_| suspect.kind != Kind::Signature)
            .map(|scene| shown_calls(&scene.case(&subject, suspect.kind, "").unwrap()).join(" "));
        let kind = if scene.is_some_and(|scene| scene.is_unsure(suspect.kind)) {
            "unverified".to_owned()
        } else {
            suspect.kind.to_string()
        };
        format!(
            "{kind}: {} {} {}",
            suspect.detail,
            serde_json::Value::Object(finding.witness),
            test.unwrap_or_default()
        )
    });
    suspects.chain(doubts).collect()
}

/// Each expected line is a kind, and after `: ` the parts, with `…` between them, that its line must have.
#[track_caller]
fn check(consumer: &str, provider: &str, expected: &[&str]) {
    let stored = crate::contract::stored::write(&contract_of(consumer));
    let lines = judged(
        &crate::contract::stored::read(stored.as_bytes()).unwrap(),
        provider,
    );
    let fits = |(line, expected): (&String, &&str)| {
        let (kind, parts) = expected.split_once(": ").unwrap_or((expected, ""));
        line.starts_with(kind) && parts.split('…').all(|part| line.contains(part))
    };
    assert!(
        lines.len() == expected.len() && lines.iter().zip(expected).all(fits),
        "expected {expected:#?}, and got {lines:#?}"
    );
}

/// A consumer whose client `c` has these functions, and whose one service has these parameters and this body.
fn consumer(functions: &str, params: &str, body: &str) -> String {
    let functions = functions.replace(';', " { panic!() }");
    format!(
        "pub struct C; #[selftest::external(provider = \"p\")] impl C {{ {functions} }}
        #[selftest::service] pub async fn run(c: &C, {params}) -> Option<()> {{ {body}; None }}"
    )
}

/// A provider whose fixture takes each of these fields.
fn provider(fields: &str, functions: &str) -> String {
    let names = fields
        .split(", ")
        .filter_map(|field| field.split(':').next());
    format!("pub struct P {{ {fields} }} #[selftest::fixture] pub fn with({fields}) -> P {{ P {{ {} }} }}
        #[selftest::component(provides = \"p\")] impl P {{ {functions} }}", itertools::join(names, ", "))
}
