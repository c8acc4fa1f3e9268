//! The environment of the processes in which a case's hidden inputs are varied.

use std::collections::BTreeSet;

use selftest_cases::subject::Subject;
use selftest_synthesis::values::dictionary::Dictionary;

/// Values that are worth trying for any variable.
const USUAL_VALUES: [&str; 10] = [
    "1",
    "0",
    "",
    "true",
    "false",
    "80",
    "other",
    "/other",
    "http://other.invalid",
    "a-value-that-is-longer-than-most-settings-are",
];
const MOST_VALUES: usize = 400;

/// What the environment gives to disposable fixtures.
#[derive(Default)]
pub struct Supplied {
    names: Vec<String>,
    /// Each variable that names no server, with another value.
    altered: Vec<(String, String)>,
    /// No test may hold one of these.
    pub texts: Vec<String>,
}

impl Supplied {
    pub fn new(variables: impl Iterator<Item = (String, String)>, ports: &[u16]) -> Supplied {
        let mut supplied = Supplied::default();
        for (name, value) in variables {
            supplied.names.push(name.clone());
            let password = value
                .rsplit_once('@')
                .and_then(|(start, _)| start.rsplit_once(':'));
            let texts = [Some(&*value), password.map(|(_, password)| password)]
                .into_iter()
                .flatten();
            // A shorter one would be found in any result.
            for text in texts.filter(|text| text.len() >= 4) {
                supplied.texts.extend(BTreeSet::from([
                    text.to_owned(),
                    text.escape_debug().to_string(),
                ]));
            }
            let is_address = value.contains("://")
                || value.contains("host=")
                || ports.iter().any(|port| value.contains(&port.to_string()));
            if !is_address || ports.is_empty() {
                let first = if value.starts_with('a') { "b" } else { "a" };
                let altered = if is_address {
                    format!("{value}0")
                } else {
                    format!("{first}{value}0")
                };
                supplied.altered.push((name, altered));
            }
        }
        supplied
    }
}

/// The values to try for a variable. Those of the functions that read one come first.
pub fn values(subject: &Subject) -> Vec<String> {
    // The index has just read these files.
    let dictionary = Dictionary::of(subject, selftest_base::files::read).unwrap_or_default();
    let readers = subject.index.functions.iter().filter(|function| {
        let mut names = function.body.iter().flat_map(|body| &body.names);
        names.any(|name| selftest_source::index::listed("var var_os vars vars_os", name))
    });
    let near = readers
        .map(|function| dictionary.within(&function.file, function.line..=function.last_line));
    let constants = near.chain([dictionary.all()]).flat_map(|constants| {
        let numbers = constants
            .integers
            .into_iter()
            .flat_map(|number| [number, number.saturating_add(1)]);
        constants
            .texts
            .into_iter()
            .chain(numbers.map(|number| number.to_string()))
    });
    let mut seen = BTreeSet::new();
    let all = USUAL_VALUES.map(str::to_owned).into_iter().chain(constants);
    all.filter(|value| !value.contains('\0') && seen.insert(value.clone()))
        .take(MOST_VALUES)
        .collect()
}

/// For a process that starts with this variation. Code that lists all variables sees the names that the source has.
pub fn variables(
    values: &[String],
    supplied: &Supplied,
    variation: Option<u32>,
) -> Vec<(String, String)> {
    let offered = values
        .iter()
        .enumerate()
        .map(|(number, value)| (format!("SELFTEST_VALUE_{number}"), value.clone()));
    let value = variation.and_then(|variation| values.get(variation as usize / 2));
    let names = values.iter().filter(|text| {
        text.len() > 2
            && text.chars().all(|c| c.is_ascii_uppercase() || c == '_')
            && !text.starts_with("LD_")
            && !text.starts_with("RUST_")
    });
    let listed = names.filter_map(|name| Some((name.clone(), value?.clone())));
    let is_free = |(name, _): &(String, String)| !supplied.names.contains(name);
    listed
        .filter(is_free)
        .chain(offered)
        .chain(supplied.altered.iter().cloned())
        .collect()
}
