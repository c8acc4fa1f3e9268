//! Secrets reach no file, and their stand-ins behave as they did.

use std::collections::HashMap;
use std::panic::catch_unwind;

use selftest::recording::Policy;
use selftest::value::Value;

use crate::harness::{Recording, policy, record, record_with, result};

const PASSWORD: &str = "Tr0ub4dor\"x-3";

#[track_caller]
fn assert_absent(recording: &Recording, secrets: &[&str]) {
    let (raw, shown) = (
        String::from_utf8_lossy(&recording.bytes),
        recording.lines().concat(),
    );
    for secret in secrets {
        let spellings = [
            (*secret).to_owned(),
            secret.escape_debug().to_string(),
            format!("{:?}", secret.as_bytes()).replace(['[', ']'], ""),
            format!("{:?}", secret.chars().collect::<Vec<_>>()).replace(['[', ']'], ""),
        ];
        for spelling in spellings {
            assert!(
                !raw.contains(&spelling) && !shown.contains(&spelling),
                "{spelling} is in {shown}"
            );
        }
    }
}

fn text(value: &Value) -> &str {
    match value.content() {
        Value::Str(text) => text,
        other => panic!("{other} is not text"),
    }
}

#[selftest::service]
fn login(user: &str, password: &str) -> String {
    format!("{user}/{password}")
}

#[selftest::service]
fn echo(message: &str) -> (Vec<u8>, Vec<char>, Vec<u16>, String) {
    let wide = message.encode_utf16().collect();
    (
        message.into(),
        message.chars().collect(),
        wide,
        format!("{message:?}"),
    )
}

#[test]
fn a_secret_is_replaced_alike_everywhere_earlier_and_later() {
    #[selftest::service]
    fn refuse(attempt: &str) {
        panic!("wrong: {attempt:?} {:?}", attempt.as_bytes());
    }
    let recording = record(|| {
        std::thread::spawn(|| echo(PASSWORD)).join().unwrap();
        login("ada", PASSWORD);
        echo(&format!("<{PASSWORD}>"));
        catch_unwind(|| refuse(PASSWORD)).unwrap_err();
    });
    assert_absent(&recording, &[PASSWORD]);
    let stand_in = text(&recording.calls[1].args[1]);
    assert_eq!(text(&recording.calls[0].args[0]), stand_in);
    assert_eq!(text(result(&recording.calls[1])), format!("ada/{stand_in}"));
    assert_eq!(text(&recording.calls[2].args[0]), format!("<{stand_in}>"));
    let classes = |text: &str| -> Vec<_> {
        text.chars()
            .map(|c| (c.is_lowercase(), c.is_uppercase(), c.is_ascii_digit()))
            .collect()
    };
    assert_eq!(classes(stand_in), classes(PASSWORD));
}

#[test]
fn a_secret_is_taken_out_before_its_call_ends() {
    #[selftest::service]
    fn crash(_api_key: &str) {
        std::process::abort();
    }
    let recording = record_with(None, || {
        echo(PASSWORD);
        crash(PASSWORD);
    });
    assert_eq!(recording.calls.len(), 1);
    assert_absent(&recording, &[PASSWORD]);
}

#[test]
fn rewrites_that_were_put_off_are_done_at_exit() {
    let recording = record(|| {
        for number in 0..400 {
            let secret = format!("hush-{number}-hush");
            echo(&secret);
            login("ada", &secret);
        }
    });
    assert_eq!(recording.calls.len(), 800);
    assert_absent(&recording, &["hush"]);
    let logins = recording.calls.iter().skip(1).step_by(2);
    let distinct: std::collections::BTreeSet<_> = logins.map(|call| text(&call.args[1])).collect();
    assert_eq!(distinct.len(), 400);
}

#[test]
fn names_and_types_mark_secrets() {
    #[derive(Debug)]
    #[expect(dead_code)]
    struct Settings {
        key: &'static str,
        token: &'static str,
        password_file: &'static str,
        refresh_token: Option<Vec<u8>>,
        signing: SecretKey,
    }
    #[derive(Debug)]
    #[expect(dead_code)]
    struct SecretKey(&'static str);
    #[selftest::service]
    fn connect(_settings: Settings, _headers: HashMap<&str, &str>, _pairs: &[(&str, &str)]) {}
    #[selftest::service]
    fn with_api_key(_value: &str, _retries: u8) {}

    let recording = record(|| {
        let settings = Settings {
            key: "open-a",
            token: "open-b",
            password_file: "open-c",
            refresh_token: Some(b"hush-a".into()),
            signing: SecretKey("hush-b"),
        };
        let headers = [("Authorization", "Bearer hush-c"), ("Accept", "open-d")];
        connect(settings, headers.into(), &[("clientSecret", "hush-d")]);
        with_api_key("hush-e", 3);
        login("open-e", "q7!");
    });
    assert_absent(
        &recording,
        &["hush-a", "hush-b", "hush-c", "hush-d", "hush-e", "\"q7!\""],
    );
    let shown = recording.lines().concat();
    for open in ["open-a", "open-b", "open-c", "open-d", "open-e", "Bearer "] {
        assert!(shown.contains(open), "{open} is not in {shown}");
    }
}

#[test]
fn shapes_mark_secrets_and_survive() {
    const JWT: &str = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.c2lnbmF0dXJl";
    const KEY_LINE: &str = "bm90IGEgcmVhbCBrZXkgYXQgYWxs";
    let recording = record(|| {
        echo("postgres://app:hush-hush@db.example/shop");
        echo(JWT);
        echo(&format!(
            "-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----"
        ));
        echo("https://example.com/@ada");
    });
    assert_absent(
        &recording,
        &["hush-hush", "c2lnbmF0dXJl", "eyJzdWIiOiJ0ZXN0In0", KEY_LINE],
    );
    let [url, jwt, pem, plain] = [0, 1, 2, 3].map(|at| text(&recording.calls[at].args[0]));
    assert!(url.starts_with("postgres://app:") && url.ends_with("@db.example/shop"));
    assert!(
        jwt.split('.')
            .map(str::len)
            .eq(JWT.split('.').map(str::len))
    );
    assert!(pem.starts_with("-----BEGIN PRIVATE KEY-----\n"));
    assert_eq!(plain, "https://example.com/@ada");
}

#[test]
fn a_card_number_stays_valid_or_invalid() {
    #[selftest::service]
    fn is_valid(card_number: &str) -> bool {
        passes_luhn(card_number)
    }
    fn passes_luhn(number: &str) -> bool {
        let digits = number
            .chars()
            .rev()
            .filter_map(|c| c.to_digit(10))
            .enumerate();
        let terms = digits.map(|(at, d)| if at % 2 == 0 { d } else { d * 2 - 9 * (d / 5) });
        terms.sum::<u32>() % 10 == 0
    }
    let recording =
        record(|| (10..50).for_each(|end| _ = is_valid(&format!("4242 4242 4242 42{end}"))));
    assert_absent(&recording, &["4242 4242 4242"]);
    assert!(
        recording
            .calls
            .iter()
            .any(|call| *result(call) == Value::Bool(true))
    );
    for call in &recording.calls {
        assert_eq!(Value::Bool(passes_luhn(text(&call.args[0]))), *result(call));
    }
}

#[test]
fn options_and_literals_override_the_names() {
    struct Vault;
    #[selftest::component(redact(pin, hint))]
    impl Vault {
        #[selftest::service(reveal(cookie, hint), redact(result))]
        pub fn open(pin: u32, cookie: &str, hint: &str) -> String {
            format!("hush{}", pin as usize % (cookie.len() + hint.len()))
        }
    }
    let policy = Policy {
        literals: ["the example password".to_owned()].into(),
        ..policy()
    };
    let recording = record_with(Some(policy), || {
        Vault::open(987_654, "oatmeal", "birthday");
        login("ada", "example");
    });
    assert_absent(&recording, &["987654", "hush"]);
    let open = &recording.calls[0].args;
    assert!(matches!(open[0], Value::Int(100_000..1_000_000)));
    assert_eq!([text(&open[1]), text(&open[2])], ["oatmeal", "birthday"]);
    assert_eq!(
        recording.lines()[1],
        r#"login("ada", "example") -> "ada/example""#
    );
}

#[test]
fn results_numbers_bytes_and_labelled_values_are_secret_too() {
    #[derive(Debug)]
    #[expect(dead_code)]
    struct Card {
        pin: u32,
        cvv: u16,
        limit: u32,
        encryption_key: [u8; 6],
    }
    #[selftest::service]
    fn pay(_card: Card) {}
    #[selftest::service]
    fn get_secret(id: u32) -> Result<String, String> {
        (id > 0)
            .then(|| "hush-a".to_owned())
            .ok_or("open-a".to_owned())
    }
    #[selftest::service]
    fn set_header(_name: &str, _value: &str) {}
    #[selftest::service]
    fn launch(_args: &[&str]) {}

    let recording = record(|| {
        echo("734291");
        pay(Card {
            pin: 734_291,
            cvv: 918,
            limit: 250_000,
            encryption_key: *b"hush-b",
        });
        _ = (get_secret(1), get_secret(0));
        set_header("X-Api-Key", "hush-c");
        set_header("Accept", "open-b");
        launch(&["--password", "hush-d", "--user", "open-c"]);
    });
    assert_absent(
        &recording,
        &["734291", "cvv: 918", "hush-a", "hush-b", "hush-c", "hush-d"],
    );
    let shown = recording.lines().concat();
    for open in ["250000", "open-a", "open-b", "open-c"] {
        assert!(shown.contains(open), "{open} is not in {shown}");
    }
}

#[test]
fn a_secret_is_known_in_its_encodings_and_its_words() {
    #[selftest::service]
    fn note(_text: &str) {}
    // In hex, in base64 from its second byte, in a URL, and its last word. None looks random.
    const SPELLINGS: [&str; 4] = [
        "687573682077686973706572",
        "dXNoIHdoaXNw",
        "hush%20whisper",
        "whisper",
    ];
    let recording = record(|| {
        login("ada", "hush whisper");
        SPELLINGS.into_iter().for_each(note);
    });
    assert_absent(&recording, &SPELLINGS);
}

#[test]
fn what_the_environment_supplies_is_replaced_even_if_it_is_loaded_late() {
    #[selftest::service]
    fn load() -> String {
        // SAFETY: no other thread of this process is running.
        unsafe { std::env::set_var("TENANT_URL", "https://hush.test/shop") };
        std::env::var("TENANT_URL").unwrap()
    }
    let recording = record(|| {
        echo("at https://hush.test/shop");
        load();
        echo(env!("CARGO_MANIFEST_DIR"));
    });
    assert_absent(&recording, &["hush.test"]);
    assert!(text(result(&recording.calls[1])).starts_with("https://"));
    assert_eq!(
        text(&recording.calls[2].args[0]),
        env!("CARGO_MANIFEST_DIR")
    );
}
