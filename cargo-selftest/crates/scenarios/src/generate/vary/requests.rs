//! A recorded request, as somebody else or somebody careless would make it.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_cases::suite::scenario::{Scenario, Turn};
use selftest_runner::Request;
use selftest_runner::pattern::{Piece, holes, pieces};

use crate::generate::{Candidate, Draft, Inputs};
use crate::sites::{self, Edit, Place, Site};

pub const UNKNOWN_ID: &str = "of an unknown id";

const ODD_TEXT: &str = " Zoë's 2 ";
const MOST_SITES: usize = 8;
const MOST_LIMITS: usize = 4;

/// A value of the same form that is nobody's. `real` has no holes.
fn unknown(real: &str) -> String {
    let other = |c: char| match c {
        '0'..='8' => '9',
        '9' => '8',
        'a'..='e' | 'A'..='E' => (c as u8 + 1).into(),
        'f' | 'F' => (c as u8 - 5).into(),
        _ if c.is_alphabetic() => 'x',
        _ => c,
    };
    match real.parse::<u64>() {
        Ok(_) => "9999".to_owned(),
        Err(_) if real.len() == 36 && real.matches('-').count() == 4 => {
            "99999999-9999-4999-9999-999999999999".to_owned()
        }
        Err(_) if real.len() >= 16 && real.chars().all(|c| c.is_ascii_hexdigit()) => {
            "9".repeat(real.len())
        }
        Err(_) if real.contains('%') || real.len() > 12 => "unknown".to_owned(),
        Err(_) => real.chars().map(other).collect(),
    }
}

/// The credential with its scheme or its cookie's name, and a value that was never issued.
fn forged(base: &Candidate, value: &str) -> String {
    if holes(value).next().is_none() {
        let start = value.rfind([' ', '=', ':']).map_or(0, |at| at + 1);
        return format!("{}{}", &value[..start], unknown(&value[start..]));
    }
    String::from_iter(pieces(value).into_iter().map(|piece| match piece {
        Piece::Text(text) => text.to_owned(),
        // The values themselves differ from run to run, and their lengths and dashes do not.
        Piece::Hole(name) => match base.played.variables.get(name).map(|real| unknown(real)) {
            Some(digits) if digits.starts_with("9999") => digits,
            _ => "unknown".to_owned(),
        },
    }))
}

/// Numbers at the limits that the source names, and on either side of them.
fn limits(inputs: Inputs) -> impl Iterator<Item = i128> {
    let named = inputs
        .constants
        .integers
        .iter()
        .filter(|it| (3..100_000).contains(*it) && !(200..600).contains(*it));
    named
        .take(MOST_LIMITS)
        .flat_map(|limit| [*limit, limit + 1])
}

fn edits(inputs: Inputs, base: &Candidate, site: &Site) -> Vec<(String, bool, Edit)> {
    let name = site.name.trim_start_matches("x-");
    let with = |what: &str, edit| (format!("with {what} {name}"), false, edit);
    let numbers = || {
        let numbers = [0, -1, i128::from(i32::MAX), i128::from(i64::MAX)]
            .into_iter()
            .chain(limits(inputs));
        numbers.map(|number| {
            (
                format!("with {name} {}", number.to_string().replace('-', "minus ")),
                false,
                Edit::Set(number.to_string()),
            )
        })
    };
    let without = (
        format!("without {name}"),
        site.is_credential(),
        Edit::Remove,
    );
    match site.place {
        Place::Segment if inputs.routes.is_fixed(&site.value) => Vec::new(),
        Place::Segment => vec![
            (
                UNKNOWN_ID.to_owned(),
                true,
                Edit::Set(forged(base, &site.value)),
            ),
            (
                "of a malformed id".to_owned(),
                false,
                Edit::Set("-".to_owned()),
            ),
        ],
        Place::Header if site.is_credential() => vec![
            without,
            (
                format!("with an unknown {name}"),
                true,
                Edit::Set(forged(base, &site.value)),
            ),
            with("a malformed", Edit::Set("-".to_owned())),
        ],
        Place::Header => vec![without, with("a malformed", Edit::Set("-".to_owned()))],
        Place::Body => vec![
            ("without a body".to_owned(), false, Edit::Remove),
            (
                "with an odd body".to_owned(),
                false,
                Edit::Set(ODD_TEXT.to_owned()),
            ),
        ],
        _ if site.value.starts_with("{{") => vec![
            without,
            with("an unknown", Edit::Set(forged(base, &site.value))),
        ],
        _ if site.value.parse::<f64>().is_ok() => [without].into_iter().chain(numbers()).collect(),
        Place::Atom => vec![
            without,
            with("another", Edit::SetRaw((site.value != "true").to_string())),
        ],
        _ => {
            let lengths = limits(inputs).filter(|length| *length <= 300).take(2);
            let long = lengths.map(|length| {
                with(
                    &format!("{length} bytes of"),
                    Edit::Set("a".repeat(length as usize)),
                )
            });
            let odd = if site.place == Place::Query {
                "A%20b"
            } else {
                ODD_TEXT
            };
            [
                without,
                with("an empty", Edit::Set(String::new())),
                with("an odd", Edit::Set(odd.to_owned())),
            ]
            .into_iter()
            .chain(long)
            .collect()
        }
    }
}

fn asking(mut scenario: Scenario, request: Request) -> Scenario {
    scenario.turns[scenario.target] = Turn::of(request);
    scenario
}

/// The request that gave this credential, made again for somebody new.
fn second_account(scenario: &Scenario, credential: &str) -> Option<(Scenario, String)> {
    let name = holes(credential).next()?;
    let giver = scenario
        .turns
        .iter()
        .position(|turn| turn.keeps.iter().any(|(own, _)| own == name))?;
    let mut longer = scenario.clone();
    // A sign-in needs its sign-up.
    for turn in scenario.turns[..=giver].iter().filter(|turn| {
        turn.request
            .iter()
            .flat_map(sites::variables)
            .next()
            .is_none()
    }) {
        let mut other = |site: Site| match site.place == Place::Text
            && !selftest::secrets::is_secret_name(&site.name)
        {
            true => Edit::Set(format!("other{}", site.value)),
            false => Edit::Keep,
        };
        let keeps = turn
            .keeps
            .iter()
            .map(|(name, keep)| (format!("other_{name}"), keep.clone()))
            .collect();
        longer.turns.insert(
            longer.target,
            Turn {
                keeps,
                ..Turn::of(sites::edit(turn.request.as_ref()?, &mut other))
            },
        );
        longer.target += 1;
    }
    Some((
        longer,
        credential.replace(&format!("{{{{{name}}}}}"), &format!("{{{{other_{name}}}}}")),
    ))
}

/// The scenario with somebody else signed in, and that one's credential.
fn other_users(
    inputs: Inputs,
    base: &Candidate,
    site: &Site,
    recorded: &[Candidate],
) -> Vec<(Scenario, String)> {
    let trace = &inputs.traces[base.draft.origin.0];
    let accepted = recorded.iter().filter(|it| {
        it.succeeds() && it.draft.scenario.launch.args == base.draft.scenario.launch.args
    });
    let credentials = accepted
        .filter(|it| it.draft.origin.0 == base.draft.origin.0)
        .filter_map(|it| it.draft.scenario.request())
        .flat_map(sites::of);
    let literal = credentials.filter(|other| {
        other.name == site.name && other.value != site.value && holes(&other.value).next().is_none()
    });
    let mut found = Vec::from_iter(
        literal
            .take(1)
            .map(|other| (base.draft.scenario.clone(), other.value)),
    );
    found.extend(second_account(&base.draft.scenario, &site.value));
    // The recording's own second user may have a way in that a made-up one lacks.
    let name = holes(&site.value).next().unwrap_or_default();
    let kind = |name: &str| {
        name.trim_end_matches(|c: char| c.is_ascii_digit())
            .to_owned()
    };
    let given = trace
        .exchanges
        .iter()
        .enumerate()
        .flat_map(|(at, it)| it.keeps.iter().map(move |(own, _)| (at, own)));
    let others = given
        .filter(|(_, own)| *own != name && kind(own) == kind(name))
        .take(1);
    found.extend(others.map(|(at, own)| {
        (
            base.draft.after(inputs, BTreeSet::from([at])),
            site.value.replace(name, own),
        )
    }));
    found
}

pub fn variants(inputs: Inputs, base: &Candidate, recorded: &[Candidate]) -> Vec<Draft> {
    let (draft, mut all) = (&base.draft, Vec::new());
    let Some(request) = draft.scenario.request() else {
        return all;
    };
    let is_value = |(_, site): &(usize, Site)| {
        site.place != Place::Segment || !inputs.routes.is_fixed(&site.value)
    };
    let sites = sites::of(request).into_iter().enumerate().filter(is_value);
    for (position, site) in sites
        .unique_by(|(_, site)| site.name.clone())
        .take(MOST_SITES)
    {
        for (twist, is_wanted, edit) in edits(inputs, base, &site) {
            all.push(draft.twisted(
                &twist,
                is_wanted,
                asking(draft.scenario.clone(), sites::with(request, position, edit)),
            ));
        }
        for (scenario, credential) in site
            .is_credential()
            .then(|| other_users(inputs, base, &site, recorded))
            .into_iter()
            .flatten()
        {
            all.push(draft.twisted(
                "as another user",
                true,
                asking(
                    scenario,
                    sites::with(request, position, Edit::Set(credential)),
                ),
            ));
        }
    }
    if sites::is_write(request) {
        let again = |request: Request| {
            let mut twice = draft.scenario.clone();
            twice.turns.push(Turn::of(request));
            twice.target += 1;
            twice
        };
        all.push(draft.twisted("a second time", true, again(request.clone())));
        // Each field in turn is then the only one that is not taken.
        let texts = sites::of(request)
            .into_iter()
            .enumerate()
            .filter(|(_, site)| site.place == Place::Text);
        for (position, site) in texts.take(MOST_LIMITS) {
            let other = sites::with(request, position, Edit::Set(format!("other{}", site.value)));
            all.push(draft.twisted(
                &format!("again with another {}", site.name),
                false,
                again(other),
            ));
        }
    }
    all.retain(|variant| variant.scenario.turns != draft.scenario.turns);
    all
}
