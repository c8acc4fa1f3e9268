//! The recording's file format, and the policy's.

use std::sync::Arc;

use selftest::recording::{
    Call, Direction, Encoder, Link, Outcome, Policy, ReadError, Reader, Signature, Site,
};
use selftest::value::{Object, Value};

/// It holds [`links`] and [`calls`]. Every later version must still read it.
const VERSION_4: &[u8] = include_bytes!("samples/version4.rec");
/// Three threads that take turns, from production.
const LANES: &[u8] = include_bytes!("samples/lanes.rec");
/// One call with two packed objects, from production.
const PACKED: &[u8] = include_bytes!("samples/packed.rec");

fn calls() -> Vec<Call> {
    let signature = Arc::new(Signature {
        site: Site {
            package: "shop".into(),
            module: "shop::cart".into(),
            file: "src/cart.rs".into(),
            line: 300,
            owner: Some("Cart".into()),
            trait_name: None,
            function: "add".into(),
            is_external: false,
        },
        self_type: Some("shop::cart::Cart".into()),
        generics: vec![("T".into(), "u8".into())],
        params: vec![("self".into(), "&mut shop::cart::Cart".into())],
        result: "()".into(),
    });
    let cart = Value::Ref {
        address: u64::MAX,
        target: Box::new(Value::Object(Box::new(Object {
            type_name: "shop::cart::Cart".into(),
            address: 4096,
            print: vec![1, 0xfffe],
            view: Value::from_debug(
                r#"Cart { a: [true, -1, -0.0, 'é', "s", b"\xff", 1.5s, _, …], b: ({1}, {2: 3}) }"#,
            ),
            serialized: Some(Value::Seq(vec![
                Value::BigInt(u128::MAX),
                Value::Int(i128::MIN),
            ])),
        }))),
    };
    let outcomes = [
        Outcome::Returned(Value::Tuple(vec![])),
        Outcome::Panicked("no".into()),
        Outcome::Unseen,
    ];
    let call = |(outcome, start): (Outcome, u64)| Call {
        signature: Arc::clone(&signature),
        start,
        end: 1000,
        parent: (start > 1).then_some(1),
        thread: 2,
        args: vec![cart.clone()],
        after: vec![(0, Value::Opaque)],
        outcome,
        truncated: start == 1,
    };
    outcomes.into_iter().zip(1..).map(call).collect()
}

fn links() -> [Link; 2] {
    let signature = calls().remove(0).signature;
    let sent = Link {
        direction: Direction::Sent,
        trace: u128::MAX,
        span: 7,
        call: 2,
        caller: Some(Arc::clone(&signature)),
        signature,
        program: "shop".into(),
    };
    [
        Link {
            direction: Direction::Received,
            caller: None,
            ..sent.clone()
        },
        sent,
    ]
}

fn read(bytes: &[u8]) -> Result<Vec<Call>, ReadError> {
    Reader::new(bytes)?.collect()
}

#[test]
fn the_released_version_is_read_and_written() {
    let (mut encoder, mut bytes) = (Encoder::default(), Encoder::header());
    for link in links() {
        encoder.encode_link(&link, &mut bytes);
    }
    calls()
        .iter()
        .for_each(|call| encoder.encode(call, &mut bytes));
    encoder.encode_dropped(300, &mut bytes);
    assert_eq!(bytes, VERSION_4);
    let mut reader = Reader::new(VERSION_4).unwrap();
    assert_eq!(Vec::from_iter(reader.by_ref().map(Result::unwrap)), calls());
    assert_eq!(reader.dropped(), 300);
    assert_eq!(
        Vec::from_iter(read(PACKED).unwrap()[0].args.iter().map(Value::to_string)),
        ["Line { qty: 3, size: Some(Small) }", "Note(1.5)"]
    );
    let read_links = Reader::new(VERSION_4).unwrap().links().map(Result::unwrap);
    assert_eq!(Vec::from_iter(read_links), links());
}

#[test]
fn stored_lanes_are_read_in_the_order_of_their_turns() {
    let shown = |call: &Call| {
        assert!(matches!(call.args[0], Value::Ref { .. }));
        format!(
            "{} {}",
            call.signature.site.function,
            call.args[0].content()
        )
    };
    let turns =
        (0..5).flat_map(|turn| ["inner", "outer"].map(|name| format!("{name} Turn({turn})")));
    assert_eq!(
        Vec::from_iter(read(LANES).unwrap().iter().map(shown)),
        Vec::from_iter(turns)
    );
}

#[test]
fn a_file_that_is_cut_off_gives_its_whole_calls_first() {
    let mut ends_between_frames = 0;
    for length in 0..VERSION_4.len() {
        let bytes = &VERSION_4[..length];
        match read(bytes) {
            Ok(_) => ends_between_frames += 1,
            Err(error) => assert!(matches!(error, ReadError::CutOff), "{length}: {error}"),
        }
        let whole: Vec<Call> = Reader::new(bytes).into_iter().flatten().flatten().collect();
        assert!(calls().starts_with(&whole));
    }
    // After the header, the signature, two names, two links and three calls.
    assert_eq!(ends_between_frames, 9);
}

#[test]
fn a_newer_file_names_both_versions() {
    let mut newer = VERSION_4.to_vec();
    newer[8] = 7;
    assert_eq!(
        read(&newer).unwrap_err().to_string(),
        "the recording has format version 7, and this build reads version 4"
    );
}

#[test]
fn other_files_and_impossible_lengths_are_refused() {
    assert!(matches!(
        read(b"{\"json\": true}"),
        Err(ReadError::NotARecording)
    ));
    let huge_frame = [&Encoder::header()[..], &[0xff, 0xff, 0xff, 0xff, 0x7f]].concat();
    assert!(matches!(read(&huge_frame), Err(ReadError::Damaged)));
}

#[test]
fn damage_gives_an_error_or_calls_that_fit_their_signatures() {
    for seed in 0..5_000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let sample = if rng.bool() { VERSION_4 } else { LANES };
        let mut damaged = sample.to_vec();
        damaged[rng.usize(..sample.len())] = rng.u8(..);
        for call in read(&damaged).unwrap_or_default() {
            assert_eq!(call.args.len(), call.signature.params.len(), "seed {seed}");
        }
    }
}

#[test]
fn a_policy_survives_encoding_but_not_damage() {
    let policy = Policy {
        trusted_crates: ["shop".into()].into(),
        unsafe_to_format: ["Account".into(), "Sealed".into()].into(),
        unsafe_to_serialize: [].into(),
        mirrored: ["Line".into()].into(),
        literals: ["two\nlines".into(), String::new()].into(),
    };
    let bytes = policy.encode();
    assert_eq!(Policy::decode(&bytes[..bytes.len() - 1]), None);
    assert_eq!(Policy::decode(&bytes), Some(policy));
}
