//! Replaces the words that came only from the run with made-up ones of the same shape.
//!
//! A word gets the same one wherever it stands, so a sign-in still has the password of its sign-up.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use selftest::secrets::{Scrubber, is_secret_name};
use selftest::value::Value;
use selftest_runner::Content;
use selftest_runner::pattern::{Piece, escape, pieces};
use selftest_synthesis::reduce::{Known, Substitution, foreign_in};

use super::{Surroundings, Trace};
use crate::regex;
use crate::sites::{self, Edit, Place, Site};

/// These are nobody's, and a program is strict about their form: flags, amounts, dates, local addresses, the nil id.
static FORMAL: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^(--?[A-Za-z][\w-]*|[-+]?\d[\d.]{0,5}[A-Za-z]{0,5}|[-+]?0x[[:xdigit:]]{1,4}|[0-]+|\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[-+][\d:]+)?)?|(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1?\]?)(:\d+)?/?)$",
    )
});
/// A server may tell a file's type by it.
static EXTENSION: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\.(txt|html|css|js|md|csv|xml|png|jpg|svg|pdf|toml|yaml|log|zip|gz|db)$")
});
static DATE: LazyLock<Regex> = LazyLock::new(|| regex(r"^\d{4}-\d\d-\d\d"));
/// Of a file that is no text, so many bytes stay, which tell its format.
const MAGIC_BYTES: usize = 8;
const LONGEST_FILE: usize = 2 << 10;

type Change<'c> = &'c mut dyn FnMut(&str, &str) -> String;

/// Hands each text of the trace to `change` with its name, but for the holes in it.
fn each_text(trace: &mut Trace, known: &Known, change: Change) {
    let mut text = |name: &str, pattern: &str| {
        String::from_iter(pieces(pattern).into_iter().map(|piece| match piece {
            Piece::Text("") => String::new(),
            Piece::Text(text) => escape(&change(name, text)),
            Piece::Hole(hole) => format!("{{{{{hole}}}}}"),
        }))
    };
    let launch = &mut trace.launch;
    let mut flag = String::new();
    for arg in &mut launch.args {
        let before = std::mem::replace(&mut flag, arg.clone());
        *arg = match arg
            .split_once('=')
            .filter(|(flag, _)| flag.starts_with("--"))
        {
            Some((flag, value)) => format!("{flag}={}", text(flag, value)),
            None => text(
                if before.starts_with('-') && !arg.starts_with('-') {
                    &before
                } else {
                    ""
                },
                arg,
            ),
        };
    }
    launch
        .env
        .iter_mut()
        .for_each(|(name, value)| *value = text(name, value));
    // The program's own key stays even if it is somebody's password too.
    let is_own_key = |site: &Site| {
        site.place == Place::Key
            && (known.has_name(&site.value.replace(['-', '_'], "")) || known.contains(&site.value))
    };
    let mut at_site = |site: Site| match site.is_protocol() || is_own_key(&site) {
        true => Edit::Keep,
        false => Edit::Set(text(
            if site.place == Place::Segment {
                ""
            } else {
                &site.name
            },
            &site.value,
        )),
    };
    let mut in_path = |path: &str| {
        sites::edit_all(
            &selftest_runner::Request {
                target: path.to_owned(),
                ..Default::default()
            },
            &mut at_site,
        )
        .target
    };
    launch
        .files
        .iter_mut()
        .for_each(|(name, _)| *name = in_path(name));
    for stub in &mut launch.stubs {
        let (method, target) = stub.call.split_once(' ').unwrap_or_default();
        stub.call = format!("{method} {}", in_path(target));
    }
    launch
        .stubs
        .iter_mut()
        .for_each(|stub| stub.body = sites::edit_text(&stub.body, &mut at_site));
    for bytes in contents(launch) {
        if let Ok(old) = str::from_utf8(bytes) {
            *bytes = sites::edit_text(old, &mut at_site).into();
        }
    }
    for exchange in &mut trace.exchanges {
        exchange.request = sites::edit_all(&exchange.request, &mut at_site);
    }
    for exchange in &mut trace.exchanges {
        exchange.mentions = exchange
            .mentions
            .iter()
            .map(|value| text("", value))
            .collect();
    }
}

fn contents(launch: &mut selftest_runner::Launch) -> impl Iterator<Item = &mut Vec<u8>> {
    let files = launch
        .files
        .iter_mut()
        .filter_map(|(_, content)| match content {
            Content::Bytes(bytes) => Some(bytes),
            _ => None,
        });
    files.chain([&mut launch.stdin])
}

fn scrubbed(scrubber: &Scrubber, name: &str, text: &str) -> String {
    let mut value = Value::Str(text.to_owned());
    scrubber.scrub(name.trim_start_matches('-'), &mut value);
    match value {
        Value::Str(text) => text,
        _ => String::new(),
    }
}

/// Bytes that are no text cannot be searched for what is private, so none of them stay but the first.
fn replace_bytes(bytes: &mut Vec<u8>, known: &Known) {
    if bytes.len() > LONGEST_FILE {
        let end = bytes[..LONGEST_FILE]
            .iter()
            .rposition(|byte| *byte == b'\n');
        bytes.truncate(end.map_or(LONGEST_FILE, |end| end + 1));
    }
    if str::from_utf8(bytes).is_err() && !known.contains(&String::from_utf8_lossy(bytes)) {
        let mut rng = fastrand::Rng::with_seed(bytes.len() as u64);
        bytes
            .iter_mut()
            .skip(MAGIC_BYTES)
            .for_each(|byte| *byte = rng.u8(..));
    }
}

pub fn apply(
    trace: &mut Trace,
    Surroundings {
        known, literals, ..
    }: Surroundings,
) {
    contents(&mut trace.launch).for_each(|bytes| replace_bytes(bytes, known));
    let bodies = trace
        .exchanges
        .iter_mut()
        .map(|exchange| &mut exchange.request.body);
    bodies
        .filter(|body| str::from_utf8(body).is_err())
        .for_each(|body| replace_bytes(body, known));

    let source = Known::new(literals, []);
    let is_literal = |text: &str| literals.contains(text);
    let contacts = Scrubber::of_contacts(is_literal);
    each_text(trace, known, &mut |name, text| {
        scrubbed(&contacts, name, text)
    });

    // A password is replaced even if a script in the repository has it too.
    let (nets, mut words) = (Scrubber::new(is_literal), Substitution::default());
    let (mut seen, mut private) = (BTreeSet::new(), BTreeSet::new());
    each_text(trace, known, &mut |name, text| {
        let is_plain = FORMAL.is_match(text) && !is_secret_name(name) || is_literal(text);
        let is_private =
            !is_plain && !text.ends_with("@example.com") && scrubbed(&nets, name, text) != text;
        let is_named = known.has_name(&text.replace(['-', '_'], ""));
        let foreign = match is_private {
            true => foreign_in(text, &source),
            false if is_plain || is_named => Vec::new(),
            false => foreign_in(
                &text[..EXTENSION.find(text).map_or(text.len(), |it| it.start())],
                known,
            ),
        };
        for word in foreign
            .into_iter()
            .filter(|word| seen.insert(word.to_lowercase()))
        {
            // A random one keeps its digits and capitals, which a rule for passwords may ask for.
            words.set(word, 0, is_secret_name(name).into());
        }
        private.extend(is_private.then(|| text.to_owned()));
        match selftest::secrets::is_personal_name(name) {
            true => DATE.replace(text, "2001-02-03").into_owned(),
            false => text.to_owned(),
        }
    });
    each_text(trace, known, &mut |_, text| {
        let stays = !private.contains(text)
            && (FORMAL.is_match(text) || is_literal(text) || source.contains(&format!("/{text}")));
        if stays {
            text.to_owned()
        } else {
            words.apply(text)
        }
    });
}
