//! The parsers that we wrote, as `tests/fuzz` feeds them. None may panic or hang, whatever it is given.

#[cfg(fuzzing)]
mod json;

use selftest::recording::{Outcome, Policy, Reader};
use selftest::value::Value;
use selftest_cases::operation::xml;
use selftest_cases::suite::{descriptor, render};
use selftest_contracts::contract::stored;

type Parser = fn(&[u8]);

const PARSERS: [(&str, Parser); 6] = [
    ("recording", recording),
    ("debug", debug_text),
    ("contract", contract),
    ("descriptor", descriptor),
    ("invariant", |bytes| {
        _ = selftest_cases::suite::notation::parse(
            &String::from_utf8_lossy(bytes),
            &mut Default::default(),
        )
    }),
    ("xml", |bytes| {
        _ = xml::read(bytes).map(|document| xml::write(&document))
    }),
];

fn recording(bytes: &[u8]) {
    Policy::decode(bytes);
    for call in Reader::new(bytes).into_iter().flatten().flatten() {
        assert_eq!(call.args.len(), call.signature.params.len());
        let result = match &call.outcome {
            Outcome::Returned(result) => Some(result),
            _ => None,
        };
        call.args
            .iter()
            .chain(result)
            .for_each(|value| _ = value.to_string());
        selftest::model::Variables::default().row(&call, &());
    }
}

fn debug_text(bytes: &[u8]) {
    Value::from_debug(&Value::from_debug(&String::from_utf8_lossy(bytes)).to_string());
}

/// It is sealed anew, or else every change would end at the checksum.
fn contract(bytes: &[u8]) {
    let Ok(serde_json::Value::Object(mut fields)) = stored::json(bytes) else {
        return;
    };
    fields.remove("checksum");
    if let Ok(contract) = stored::read(stored::sealed(&fields).as_bytes()) {
        stored::write(&contract);
    }
}

fn descriptor(bytes: &[u8]) {
    let Ok(suite) = descriptor::read("unit", "unit.json", &String::from_utf8_lossy(bytes)) else {
        return;
    };
    let tests = Vec::from_iter(&suite.tests);
    let setting = render::Setting {
        crate_name: "sample",
        no_std: false,
        edition: 2024,
        serde_derives: None,
        dev_only: [].into(),
        unshipped: [].into(),
        is_compact: true,
    };
    render::unit(&setting, &tests);
    suite
        .models
        .iter()
        .flat_map(|model| &model.calls)
        .for_each(|calls| _ = calls.automaton());
    descriptor::write(&tests, suite.models.clone());
}

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    static CHOSEN: std::sync::LazyLock<Parser> = std::sync::LazyLock::new(|| {
        let name = std::env::var("PARSER").unwrap_or_default();
        PARSERS
            .iter()
            .find(|parser| parser.0 == name)
            .expect("PARSER names one")
            .1
    });
    CHOSEN(bytes);
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], length: usize, most: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    match json::changed(&bytes[..length], &mut rng) {
        Some(new) if new.len() <= most && rng.u8(..8) > 0 => {
            bytes[..new.len()].copy_from_slice(&new);
            new.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(bytes, length, most),
    }
});

#[test]
fn what_once_broke_a_parser_stays_mended() {
    let found = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fuzzed");
    for entry in std::fs::read_dir(found).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let (_, parser) = PARSERS
            .iter()
            .find(|parser| name.starts_with(parser.0))
            .unwrap();
        println!("{name}");
        parser(&std::fs::read(entry.path()).unwrap());
    }
}
