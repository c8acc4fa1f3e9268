use super::Scrubber;
use super::checksums::{is_card, is_iban, mend_iban};
use crate::value::Value;

const SOURCE: &str = "write to help@shop.test, acme_ sid= 4242424242424242 example Dear {}";

fn scrubbed(name: &str, text: &str) -> String {
    let scrub = |text: &str| {
        let mut value = Value::Str(text.to_owned());
        Scrubber::new(|text| SOURCE.contains(text)).scrub(name, &mut value);
        let Value::Str(text) = value else {
            unreachable!()
        };
        text
    };
    let once = scrub(text);
    assert_eq!(
        scrub(&once),
        once,
        "a stand-in of {text:?} is replaced again"
    );
    once
}

fn drawn(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| rng.alphanumeric()).collect()
}

/// What stands for `secret` in the place that `{}` marks, where all else must stay.
#[track_caller]
fn stand_in(name: &str, form: &str, secret: &str) -> String {
    let (before, after) = form.split_once("{}").unwrap();
    let text = scrubbed(name, &form.replace("{}", secret));
    let made = text
        .strip_prefix(before)
        .and_then(|rest| rest.strip_suffix(after));
    assert!(
        made.is_some_and(|made| made != secret),
        "{form} gave {text}"
    );
    made.unwrap().to_owned()
}

#[test]
fn a_name_inside_a_text_marks_its_value() {
    for form in [
        r#"{"user":"bob","password":"{}"}"#,
        r#"{"body":"{\"apiKey\": \"{}\"}"}"#,
        r#"{"credentials": {"id": "{}"}, "host": "db"}"#,
        "user=bob&pwd={}&next=home",
        "https://api.test/v1?access_token={}&page=2",
        "GET / HTTP/1.1\r\nAuthorization: Bearer {}\r\nAccept: text/html\r\n\r\n",
        "host=db password={} dbname=shop",
        "Server=db;Pwd={};Database=shop",
        "db:\n  pass: {}\n  port: 5432\n",
        "PORT=80\nexport AWS_SECRET_ACCESS_KEY={}\n",
        "signing_key = '{}'",
        "<login><password>{}</password></login>",
        "psql --password {} --quiet",
    ] {
        assert_eq!(stand_in("text", form, "hushhush").len(), 8);
    }
    assert_eq!(stand_in("body", r#"{"cvv":{},"qty":731}"#, "731").len(), 3);
    stand_in("cookie", "sid={}", "hushhush");
}

#[test]
fn a_key_is_found_by_its_shape_and_keeps_what_tells_its_kind() {
    for (form, secret) in [
        ("ghp_{}", drawn(36)),
        ("use sk_live_{} here", drawn(24)),
        ("AKIA{}", drawn(16).to_uppercase()),
        ("$2b$12${}", drawn(53)),
        (
            "$argon2id$v=19$m=19456,t=2,p=1${}",
            format!("{}${}", drawn(22), drawn(43)),
        ),
        ("/callback/{}/done", drawn(32).to_lowercase()),
        ("{}", drawn(40)),
    ] {
        assert_eq!(stand_in("text", form, &secret).len(), secret.len());
    }
    stand_in("api_key", "acme_{}", "hushhushhush");
}

#[test]
fn check_digits_stay_right() {
    let cards = (0..10).map(|last| format!("4539 1122 3344 556{last}"));
    for card in cards {
        match is_card(card.as_bytes()) {
            true => assert!(is_card(
                stand_in("note", "pay with {} 12", &card).as_bytes()
            )),
            false => assert!(!is_card(stand_in("card_number", "{}", &card).as_bytes())),
        }
    }
    let mut iban = *b"DE00 1122 3344 5566 7788 99";
    mend_iban(&mut iban);
    let made = stand_in("note", "to {} today", str::from_utf8(&iban).unwrap());
    assert!(made.starts_with("DE") && is_iban(made.as_bytes()));
}

#[test]
fn personal_data_gets_valid_look_alikes() {
    for (name, text, expected) in [
        (
            "note",
            "a.b@mail.org, c@mail.org, a.b@mail.org, help@shop.test",
            "person1@example.com, person2@example.com, person1@example.com, help@shop.test",
        ),
        (
            "query",
            "to=ab%40mail.org&x=1",
            "to=person1%40example.com&x=1",
        ),
        ("email", "ab@mail.org", "person1@example.com"),
        ("note", "call +44 20 7946 0958", "call +44 55 5555 0101"),
        ("note", "(212) 867-5309", "(215) 555-0101"),
        ("phone", "2128675309", "2155550101"),
        (
            "peer",
            "203.0.113.9:443 via 10.4.4.4",
            "198.18.0.1:443 via 10.0.0.1",
        ),
        ("peer", "[2a00:1450::200e]:80", "[2001:db8::1]:80"),
    ] {
        assert_eq!(scrubbed(name, text), expected);
    }
    stand_in("name", "{}", "Ada Lovelace");
    stand_in("billing_address", "{}", "17 Mill Lane, Leeds");
    stand_in("body", r#"{"lastName":"{}","qty":2}"#, "lovelace");
}

#[test]
fn a_name_in_a_sentence_is_replaced_as_it_is_alone() {
    let alone = stand_in("name", "{}", "Ada Lovelace");
    assert_eq!(stand_in("text", "Dear {}, welcome", "Ada Lovelace"), alone);
    stand_in("text", "{} called on Monday", "Zoë");
    stand_in(
        "body",
        r#"{"kind": "Express", "to": "flat 17, {}"}"#,
        "Mill Lane",
    );
}

#[test]
fn a_number_is_replaced_if_it_is_a_card_or_has_a_personal_name() {
    let card = (0..10).map(|last| 4_539_112_233_445_560_i128 + last);
    let cards = card.map(|number| ("number", number, is_card(number.to_string().as_bytes())));
    let named = [
        ("account_number", 73_920_114, true),
        ("amount", 73_920_114, false),
    ];
    for (name, number, is_replaced) in cards.chain(named) {
        let mut value = Value::Int(number);
        Scrubber::new(|_| false).scrub(name, &mut value);
        assert_eq!(value != Value::Int(number), is_replaced, "{name} {number}");
    }
    let mut zip = Value::Int(90_817);
    Scrubber::of_contacts(|_| false).scrub("zip", &mut zip);
    assert!(matches!(zip, Value::Int(made @ 10_000..100_000) if made != 90_817));
}

#[test]
fn everyday_texts_stay() {
    for (name, text) in [
        ("text", "2024-03-01 12:30:45"),
        ("text", "Mon, 02 Jan 2006 15:04:05 GMT"),
        ("text", "1.2.3+20130313144700"),
        ("text", "192.168.100.2001 127.0.0.1 255.255.255.0"),
        ("text", "0.4539112233445566 0.1234567"),
        ("text", "67e55044-10b1-426f-9247-bb680e5fe0c8"),
        ("text", "HttpRequestBuilderErrorKind,hf_download_everything"),
        (
            "text",
            "std::secret::Thing /usr/lib/x86_64-linux-gnu/libssl.so.3",
        ),
        ("text", r#"{"password": null, "password_file": "/etc/pw"}"#),
        ("text", "4242424242424242"),
        ("password", "example"),
        ("token", "while"),
        ("key", "user:1234567"),
        ("name", "config.toml"),
    ] {
        assert_eq!(scrubbed(name, text), text);
    }
}

#[test]
fn no_text_makes_it_panic() {
    let pieces = [
        "password", "name", "phone", "=", ":", "\"", "\\", "é", "€", " ", "{", "]", "@", "%40",
        "a.org", "$2b$", "0", "4539", "+", "(", "-", ".", "\n", "DE12", "--", "<", ">", "://",
        "eyJ", "ghp_", "Bearer ",
    ];
    let (mut rng, scrubber) = (fastrand::Rng::with_seed(0), Scrubber::new(|_| false));
    for _ in 0..3000 {
        let text: String = (0..rng.usize(..14))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect();
        let cut = text.as_bytes()[..rng.usize(..=text.len())].to_vec();
        for mut value in [Value::Str(text), Value::Bytes(cut)] {
            scrubber.scrub(pieces[rng.usize(..6)], &mut value);
        }
    }
}
