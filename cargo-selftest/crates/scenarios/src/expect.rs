//! Gives a scenario its expected results: all that stays the same from run to run.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::SystemTime;

use itertools::Itertools;
use regex::{Captures, Regex};
use selftest_cases::executor::ENVIRONMENTS;
use selftest_cases::suite::scenario::{Check, How, Played, Player, Scenario};
use selftest_runner::json::{Json, unquoted};
use selftest_runner::pattern::{ANY, escape};
use selftest_runner::{Look, Outcome};

use crate::regex;

/// How often a check may turn out to vary after all, before its scenario is given up.
const MOST_SURPRISES: usize = 3;
const LONGEST_TEXT: usize = 64 << 10;

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\w{3}, \d\d \w{3} (\d{4}) \d\d:\d\d:\d\d( GMT| [-+]\d{4})?|\b(\d{4})-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?)?|\b(\d{10})(\d{3}){0,3}(\.\d+)?\b",
    )
});
static WORD: LazyLock<Regex> = LazyLock::new(|| regex(r"\{\{\w+\}\}|[\w+%~-]+(\.[\w+%~-]+)*=*|."));

/// The server sets these for every answer, or they follow from the body.
pub fn is_incidental(header: &str) -> bool {
    [
        "date",
        "server",
        "connection",
        "keep-alive",
        "content-length",
        "transfer-encoding",
    ]
    .contains(&header)
}

/// One run's view of a text.
struct Sighting<'s> {
    text: &'s str,
    played: &'s Played,
}

struct Masker {
    /// The scenario as text. A date that it holds itself is not today's.
    given: String,
    /// The variables that differ between runs, or between machines and releases.
    varying: Vec<String>,
}

impl Masker {
    /// A database has a clock of its own, and two runs may well fall in one second of it.
    fn without_times(&self, text: &str) -> String {
        const YEAR: u64 = 31_556_952;
        let now = SystemTime::UNIX_EPOCH
            .elapsed()
            .unwrap_or_default()
            .as_secs()
            / YEAR
            + 1970;
        let masked = TIME.replace_all(text, |found: &Captures| {
            let number = |group: usize| found.get(group)?.as_str().parse::<u64>().ok();
            let year = number(1)
                .or(number(3))
                .or(number(9).map(|seconds| seconds / YEAR + 1970));
            let is_now = year.is_some_and(|year| (now - 1..now + 14).contains(&year))
                && !self.given.contains(&found[0]);
            if is_now {
                ANY.to_owned()
            } else {
                found[0].to_owned()
            }
        });
        masked.into_owned()
    }

    fn abstracted(&self, text: &str, played: &Played) -> String {
        let values = self
            .varying
            .iter()
            .filter_map(|name| Some((name, played.variables.get(name)?)));
        let values = values
            .filter(|(_, value)| value.len() >= 5)
            .sorted_by_key(|(_, value)| usize::MAX - value.len());
        let named = values.fold(escape(text), |text, (name, value)| {
            text.replace(value, &format!("{{{{{name}}}}}"))
        });
        self.without_times(&named)
    }

    fn json(&self, trees: &[(&Json, &Played)]) -> Option<Json> {
        let parts = |part: &dyn Fn(&Json) -> Option<&Json>| {
            let each = trees
                .iter()
                .map(|(tree, played)| Some((part(tree)?, *played)));
            self.json(&each.collect::<Option<Vec<_>>>()?)
        };
        Some(match trees[0].0 {
            Json::Atom(first) => {
                let each = trees.iter().map(|(tree, played)| match tree {
                    Json::Atom(atom) if atom.starts_with('"') == first.starts_with('"') => {
                        Some(self.abstracted(unquoted(atom), played))
                    }
                    _ => None,
                });
                let texts: Vec<String> = each.collect::<Option<_>>()?;
                Json::Atom(match first.starts_with('"') {
                    true => format!("\"{}\"", common(&texts)),
                    false if texts.iter().all_equal() => texts[0].clone(),
                    false => ANY.to_owned(),
                })
            }
            Json::List(items) => {
                let item = |at| {
                    parts(&|tree| match tree {
                        Json::List(own) if own.len() == items.len() => own.get(at),
                        _ => None,
                    })
                };
                Json::List((0..items.len()).map(item).collect::<Option<_>>()?)
            }
            Json::Object(entries) => {
                let is_steady = trees.iter().map(|(tree, _)| keys(tree)).all_equal();
                let entries = entries
                    .iter()
                    .sorted_by_key(|(key, _)| (!is_steady).then_some(key));
                let entry = |(key, _): &(String, Json)| {
                    let name = self.abstracted(key, trees[0].1);
                    let each = trees.iter().map(|(tree, played)| match tree {
                        Json::Object(own) => own
                            .iter()
                            .find(|it| self.abstracted(&it.0, played) == name)
                            .map(|it| (&it.1, *played)),
                        _ => None,
                    });
                    let value = self.json(&each.collect::<Option<Vec<_>>>()?)?;
                    Some((name, value))
                };
                Json::Object(entries.map(entry).collect::<Option<_>>()?)
            }
        })
    }

    /// The pattern that all the sightings fit, if they are alike enough to have one.
    fn pattern(&self, seen: &[Sighting], is_json: bool, is_unordered: bool) -> Option<String> {
        let trees = seen
            .iter()
            .map(|it| Json::parse(it.text).filter(|_| is_json));
        if let Some(mut trees) = trees.collect::<Option<Vec<_>>>() {
            for (tree, it) in trees.iter_mut().zip(seen).filter(|_| is_unordered) {
                self.sort(tree, it.played);
            }
            return Some(
                self.json(&Vec::from_iter(
                    trees.iter().zip(seen.iter().map(|it| it.played)),
                ))?
                .to_string(),
            );
        }
        let lines = seen.iter().map(|it| {
            let text = self.abstracted(it.text, it.played);
            Vec::from_iter(
                text.split('\n')
                    .map(str::to_owned)
                    .sorted_by_key(|line| is_unordered.then(|| (line.is_empty(), line.clone()))),
            )
        });
        let lines = Vec::from_iter(lines);
        lines.iter().map(Vec::len).all_equal().then_some(())?;
        let line = |at: usize| common(&Vec::from_iter(lines.iter().map(|own| own[at].clone())));
        Some((0..lines[0].len()).map(line).join("\n"))
    }

    /// Sorts each list by what its items have that looks steady.
    fn sort(&self, tree: &mut Json, played: &Played) {
        match tree {
            Json::Atom(_) => {}
            Json::Object(entries) => entries
                .iter_mut()
                .for_each(|(_, value)| self.sort(value, played)),
            Json::List(items) => {
                items.iter_mut().for_each(|item| self.sort(item, played));
                items.sort_by_cached_key(|item| {
                    let atoms = item
                        .atoms()
                        .into_iter()
                        .map(|(_, atom)| self.abstracted(atom, played));
                    Vec::from_iter(
                        atoms.filter(|atom| self.given.contains(unquoted(atom)) || atom.len() < 16),
                    )
                });
            }
        }
    }

    /// Of the checks that all the runs meet, the one that masks least.
    fn check(&self, look: &Look, outcomes: &[(&Outcome, &Played)]) -> Option<Check> {
        let seen = outcomes.iter().map(|(outcome, played)| {
            Some(Sighting {
                text: outcome.get(look)?,
                played,
            })
        });
        let seen: Vec<Sighting> = seen.collect::<Option<_>>()?;
        let is_json = outcomes[0].0.is_json && *look == Look::Body;
        let checks = [false, true].into_iter().filter_map(|is_unordered| {
            Some(Check {
                look: look.clone(),
                expected: self.pattern(&seen, is_json, is_unordered)?,
                is_unordered,
            })
        });
        let holds = |check: &Check| {
            outcomes
                .iter()
                .all(|(outcome, played)| check.seen(outcome, &played.variables) == check.expected)
        };
        let is_fit = |check: &Check| {
            check.expected.len() <= LONGEST_TEXT && (*look != Look::Status || check.expected != ANY)
        };
        checks
            .filter(|check| is_fit(check) && holds(check))
            .min_by_key(|check| check.expected.matches(ANY).count())
    }
}

fn keys(tree: &Json) -> Vec<&String> {
    match tree {
        Json::Object(entries) => entries.iter().map(|(key, _)| key).collect(),
        _ => Vec::new(),
    }
}

/// What the lines have in common, with a hole for each word that differs.
fn common(lines: &[String]) -> String {
    if lines.iter().all_equal() {
        return lines[0].clone();
    }
    let words = Vec::from_iter(
        lines
            .iter()
            .map(|line| Vec::from_iter(WORD.find_iter(line).map(|it| it.as_str()))),
    );
    let shared = |word: &dyn Fn(&[&str]) -> Option<String>| {
        words
            .iter()
            .map(|own| word(own))
            .all_equal_value()
            .ok()
            .flatten()
    };
    let from_start = |at: usize| shared(&|own| Some((*own.get(at)?).to_owned()));
    let is_mark = |at: usize| {
        words
            .iter()
            .any(|own| own[at].len() == 1 && !own[at].starts_with(char::is_alphanumeric))
    };
    let shortest = words.iter().map(Vec::len).min().unwrap_or(0);
    if words.iter().map(Vec::len).all_equal()
        && (0..shortest).all(|at| from_start(at).is_some() || !is_mark(at))
    {
        return (0..shortest)
            .map(|at| from_start(at).unwrap_or(ANY.to_owned()))
            .join("");
    }
    // The hole must be left a word to stand for.
    let start = Vec::from_iter((0..shortest.saturating_sub(1)).map_while(from_start));
    let from_end = |at: usize| shared(&|own| Some(own[own.len() - 1 - at].to_owned()));
    let end = Vec::from_iter((0..shortest.saturating_sub(start.len() + 1)).map_while(from_end));
    format!("{}{ANY}{}", start.concat(), end.iter().rev().join(""))
}

/// A scenario with its checks.
#[derive(Clone)]
pub struct Expected {
    pub scenario: Scenario,
    /// What it leaves out because it varies.
    pub masked: Vec<String>,
}

fn of_runs(bare: &Scenario, runs: &[Played]) -> Result<Expected, String> {
    let is_varying = |name: &&String| {
        ["dir", "version", "upstream"].contains(&name.as_str())
            || !runs.iter().map(|run| run.variables.get(*name)).all_equal()
    };
    let (mut scenario, mut masked) = (bare.clone(), BTreeSet::new());
    scenario
        .turns
        .iter_mut()
        .for_each(|turn| turn.checks.clear());
    let bodies = scenario
        .turns
        .iter()
        .flat_map(|turn| &turn.request)
        .map(|it| &it.body)
        .chain([&scenario.launch.stdin]);
    let given = format!(
        "{scenario:?}{}",
        bodies.map(|body| String::from_utf8_lossy(body)).join(" ")
    );
    let kept = Vec::from_iter(
        bare.turns
            .iter()
            .map(|turn| Vec::from_iter(turn.keeps.iter().map(|(name, _)| name))),
    );
    for (position, turn) in scenario.turns.iter_mut().enumerate() {
        // A variable has no value before the turn that keeps it has been checked.
        let is_known = |name: &&String| !kept[position..].iter().flatten().contains(name);
        let varying = runs[0]
            .variables
            .keys()
            .filter(is_varying)
            .filter(is_known)
            .cloned()
            .collect();
        let masker = Masker {
            given: given.clone(),
            varying,
        };
        let outcomes = Vec::from_iter(runs.iter().map(|run| (&run.outcomes[position], run)));
        let matters = |look: &&Look| match look {
            Look::Status => true,
            Look::Header(name) if is_incidental(name) => false,
            _ => position >= bare.target,
        };
        for look in outcomes[0]
            .0
            .parts
            .iter()
            .map(|(look, _)| look)
            .filter(matters)
        {
            match masker.check(look, &outcomes) {
                Some(check) => turn.checks.push(check),
                None if *look == Look::Status => {
                    return Err("gives another status from run to run".to_owned());
                }
                None => _ = masked.insert(look.to_string()),
            }
        }
    }
    Ok(Expected {
        scenario,
        masked: masked.into_iter().collect(),
    })
}

/// Runs the scenario on several dates, until a run meets what the earlier ones had in common.
/// `known` is a run that was made already. The error completes "it …".
pub fn complete(
    player: &dyn Player,
    bare: &Scenario,
    known: Option<&Played>,
) -> Result<Expected, String> {
    let mut runs = Vec::from_iter(known.cloned());
    while runs.len() < ENVIRONMENTS + MOST_SURPRISES {
        let expected = (runs.len() >= ENVIRONMENTS - 1)
            .then(|| of_runs(bare, &runs))
            .transpose()?;
        let played = player.play(
            bare,
            How::Plain {
                environment: runs.len() % ENVIRONMENTS,
            },
        );
        if let Some(complaint) = played.complaint().or(played
            .refused
            .first()
            .map(|it| format!("{it}, which is refused")))
        {
            return Err(complaint);
        } else if let Some(expected) = expected.filter(|it| played.meets(&it.scenario)) {
            return Ok(expected);
        }
        runs.push(played);
    }
    Err("gives other results from run to run".to_owned())
}
