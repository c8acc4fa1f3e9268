//! Other flags and other inputs for a command.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use fastrand::Rng;
use itertools::Itertools;
use regex::Regex;
use selftest_cases::suite::scenario::{How, Scenario};
use selftest_runner::pattern::escape;
use selftest_runner::{Content, Launch, Look};

use crate::generate::{Candidate, Draft, Inputs, in_parallel};
use crate::regex;

const MOST_SWEPT: usize = 1_200;
const ROUNDS: usize = 30;
const RUNS_OF_A_ROUND: usize = 48;
/// A search whose rounds find nothing so many times is over.
const MOST_FRUITLESS: usize = 4;
/// A longer output is not read any more.
const MOST_LINES: usize = 60;

static FLAG: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^\s+(?:-\w,? )?(--?\w[\w-]*)(\.\.\.)?(\[?[ =][<\[A-Z])?"));
static CHOICES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?:possible values|default): ([^\]]+)|^\s+- ([\w-]+):|'([\w.+-]{1,12})'")
});

const TEXTS: [&str; 5] = [
    "Hello, World!\n",
    "b 2\na 10\n\nc 1\na 10\n",
    "Zoë\t東京 🦀\r\n",
    "a",
    "0123456789abcdefghijklmnopqrstuvwxyz ~",
];

fn with_value(flag: &str, value: String) -> Vec<String> {
    match flag.starts_with("--") {
        true => vec![format!("{flag}={value}")],
        false => vec![flag.to_owned(), value],
    }
}

/// Whether a flag with these values takes one of some names, and no number.
fn is_choice(known: &[String]) -> bool {
    let has_digit = |value: &String| value.contains(|c: char| c.is_ascii_digit());
    !known.is_empty() && !known.iter().any(has_digit)
}

/// The command with these arguments at its end, in place of any value that it gave their flag.
fn with_flag(draft: &Draft, more: Vec<String>) -> Draft {
    let (mut scenario, flag) = (draft.scenario.clone(), more[0].split('=').next());
    let args = &mut scenario.launch.args;
    args.retain(|arg| arg.split('=').next() != flag);
    args.extend(more);
    draft.twisted("", false, scenario)
}

/// What a command's arguments are made of.
#[derive(Default)]
pub struct Ingredients {
    /// Each flag, with the values that it is known to take, if it takes one.
    flags: BTreeMap<String, Option<Vec<String>>>,
    numbers: Vec<String>,
    words: Vec<String>,
}

impl Ingredients {
    /// From the command's own help, the recorded arguments and the source.
    pub fn of(inputs: Inputs, candidates: &[Candidate]) -> Ingredients {
        let commands = Vec::from_iter(
            candidates
                .iter()
                .map(|it| &it.draft.scenario)
                .filter(|it| it.is_command()),
        );
        let Some(first) = commands.first() else {
            return Ingredients::default();
        };
        let mut found = Ingredients::default();
        let launch = Launch {
            args: vec!["--help".to_owned()],
            env: first.launch.env.clone(),
            ..Launch::default()
        };
        let help = inputs
            .player
            .play(
                &Scenario {
                    launch,
                    ..(*first).clone()
                },
                How::Seeded,
            )
            .outcomes
            .pop()
            .unwrap_or_default();
        let mut flag = String::new();
        for line in [Look::Stdout, Look::Stderr]
            .iter()
            .filter_map(|look| help.get(look))
            .flat_map(str::lines)
        {
            if let Some(parts) = FLAG
                .captures(line)
                .filter(|it| !["--help", "--version"].contains(&&it[1]))
            {
                flag = parts[1].to_owned();
                found
                    .flags
                    .insert(flag.clone(), parts.get(3).map(|_| Vec::new()));
            }
            let choices = CHOICES
                .captures_iter(line)
                .filter_map(|it| it.iter().skip(1).flatten().next());
            if let Some(Some(values)) = found.flags.get_mut(&flag) {
                values.extend(
                    choices
                        .flat_map(|list| list.as_str().split(", "))
                        .map(escape),
                );
            }
        }
        for (flag, value) in commands
            .iter()
            .flat_map(|it| &it.launch.args)
            .filter_map(|arg| arg.split_once('='))
        {
            if flag.starts_with("--") {
                found
                    .flags
                    .entry(flag.to_owned())
                    .or_default()
                    .get_or_insert_default()
                    .push(value.to_owned());
            }
        }
        found
            .flags
            .values_mut()
            .flatten()
            .for_each(|values| *values = values.iter().unique().cloned().collect());
        let named = inputs
            .constants
            .integers
            .iter()
            .filter(|it| (0..=4096).contains(*it))
            .take(40)
            .copied();
        found.numbers = [0, 1, 2, 3, 4, 5, 7, 8, 16, 17, -1, -3]
            .into_iter()
            .chain(named)
            .unique()
            .map(|it| it.to_string())
            .collect();
        let is_word = |text: &&String| {
            (1..=8).contains(&text.len())
                && text
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
        };
        found.words = inputs
            .constants
            .texts
            .iter()
            .filter(is_word)
            // A keyword, such as a unit, tells more than a character or some digits do.
            .sorted_by_key(|word| {
                word.len() == 1 && word.chars().all(char::is_alphanumeric)
                    || word.parse::<u64>().is_ok()
            })
            .cloned()
            .collect();
        found
    }

    fn value(&self, known: &[String], rng: &mut Rng) -> String {
        let [number, word] =
            [&self.numbers, &self.words].map(|list| rng.choice(list).cloned().unwrap_or_default());
        match rng.u8(..if is_choice(known) { 60 } else { 14 }) {
            0 => word,
            1 | 2 => number + &word,
            3 => word + &number,
            10.. if !known.is_empty() => known[rng.usize(..known.len())].clone(),
            _ => number,
        }
    }

    fn input(old: &[u8], rng: &mut Rng) -> Vec<u8> {
        let length = [0, 1, 3, 7, 8, 15, 16, 17, 24, 32, 33, 48, 64, 80][rng.usize(..14)];
        let text = TEXTS[rng.usize(..TEXTS.len())].as_bytes();
        match rng.u8(..8) {
            0 => text.to_vec(),
            1 => (0..length).map(|_| rng.u8(..)).collect(),
            2 => [
                vec![rng.choice([0, b'a', 0xff]).unwrap_or(0); length],
                old.iter().take(8).copied().collect(),
            ]
            .concat(),
            3 => old
                .iter()
                .chain(text)
                .cycle()
                .take(length)
                .copied()
                .collect(),
            4 => (0..=u8::MAX).step_by(rng.usize(3..9)).collect(),
            5 => old
                .split_inclusive(|byte| *byte == b'\n')
                .rev()
                .flatten()
                .copied()
                .collect(),
            _ => {
                let (mut bytes, at) = (old.to_vec(), rng.usize(..=old.len()));
                bytes.splice(
                    at..old.len().min(at + rng.usize(..3)),
                    text.iter().take(rng.usize(..3)).copied(),
                );
                bytes
            }
        }
    }

    /// The command with each flag, and each value that the flag is likely to tell apart.
    fn sweep(&self, draft: &Draft) -> Vec<Draft> {
        let of_flag = |(flag, known): (&String, &Option<Vec<String>>)| {
            let Some(known) = known else {
                return vec![vec![flag.clone()]];
            };
            let joined = self
                .words
                .iter()
                .flat_map(|word| [format!("2{word}"), format!("{word}2")]);
            let made_up = self
                .numbers
                .iter()
                .take(12)
                .cloned()
                .chain(joined)
                .filter(|_| !is_choice(known));
            Vec::from_iter(
                known
                    .iter()
                    .cloned()
                    .chain(made_up)
                    .map(|value| with_value(flag, value)),
            )
        };
        let by_flag = self.flags.iter().map(of_flag);
        let ranked = by_flag
            .flat_map(|all| all.into_iter().enumerate())
            .sorted_by_key(|(rank, _)| *rank);
        let drafts = ranked.take(MOST_SWEPT);
        drafts.map(|(_, more)| with_flag(draft, more)).collect()
    }

    /// The command with a few changes. `None` for a server.
    pub fn changed(&self, draft: &Draft, rng: &mut Rng) -> Option<Draft> {
        let mut scenario = Some(draft.scenario.clone()).filter(Scenario::is_command)?;
        scenario.turns[0].checks.clear();
        let Launch {
            args, files, stdin, ..
        } = &mut scenario.launch;
        for _ in 0..rng.usize(1..=3) {
            match (
                rng.u8(..8),
                rng.choice(&self.flags),
                rng.choice(0..args.len()),
            ) {
                (0..=3, Some((flag, values)), _) => {
                    args.retain(|arg| {
                        arg.split('=').next() != Some(flag) || (values.is_some() && arg == flag)
                    });
                    let value = values.as_ref().map(|known| self.value(known, rng));
                    let is_subcommand =
                        args.first().is_some_and(|it| !it.starts_with('-')) && rng.u8(..4) > 0;
                    let at = if is_subcommand || rng.bool() {
                        args.len()
                    } else {
                        0
                    };
                    args.splice(
                        at..at,
                        value.map_or(vec![flag.clone()], |value| with_value(flag, value)),
                    );
                }
                (4, _, Some(at)) => drop(args.remove(at)),
                (5, _, Some(at))
                    if !args[at].starts_with('-')
                        && files.iter().all(|(name, _)| *name != args[at]) =>
                {
                    args[at] = self.value(&[], rng);
                }
                _ => match rng.choice(&mut *files).filter(|_| stdin.is_empty()) {
                    Some((_, Content::Bytes(bytes))) => *bytes = Self::input(bytes, rng),
                    Some((_, content @ Content::Copy(_))) => {
                        *content = Content::Bytes(Self::input(&[], rng))
                    }
                    _ => *stdin = Self::input(stdin, rng),
                },
            }
        }
        Some(draft.twisted("", false, scenario))
    }
}

impl Candidate {
    pub fn is_readable(&self) -> bool {
        let parts = self
            .played
            .outcomes
            .iter()
            .flat_map(|outcome| &outcome.parts);
        parts
            .map(|(_, text)| text.lines().count().max(text.len() / 200))
            .sum::<usize>()
            <= MOST_LINES
    }
}

/// Builds on each run that takes a new way through the code.
pub fn search(inputs: Inputs, recorded: &[Candidate]) -> Vec<Candidate> {
    let commands = || recorded.iter().filter(|it| it.draft.scenario.is_command());
    let mut parents = Vec::from_iter(commands().map(|it| it.draft.clone()));
    if parents.is_empty() {
        return Vec::new();
    }
    inputs.progress.begin(
        "Exploring",
        format!("the flags and inputs of {}", parents[0].service),
    );
    let mut seen = BTreeSet::from_iter(commands().flat_map(Candidate::ways));
    let (ingredients, mut rng) = (
        Ingredients::of(inputs, recorded),
        Rng::with_seed(inputs.seed),
    );
    // With no input, most flags make no difference.
    let plainest = commands()
        .filter(|it| it.succeeds() && it.is_readable())
        .min_by_key(|it| {
            let Launch {
                args, files, stdin, ..
            } = &it.draft.scenario.launch;
            (files.is_empty() && stdin.is_empty(), args.len())
        });
    let (mut found, mut fruitless) = (Vec::new(), 0);
    for round in 0..ROUNDS {
        inputs.progress.advance(round as f64 / ROUNDS as f64);
        let drafts = match plainest.filter(|_| round == 0) {
            Some(plainest) => ingredients.sweep(&plainest.draft),
            None => (0..RUNS_OF_A_ROUND)
                .filter_map(|_| ingredients.changed(rng.choice(&parents)?, &mut rng))
                .collect(),
        };
        let before = seen.len();
        for candidate in in_parallel(&drafts, None, |draft| {
            Candidate::play(inputs.player, draft.clone())
        }) {
            let is_fit = candidate.is_sound() && candidate.is_readable();
            if is_fit && candidate.ways().filter(|way| seen.insert(*way)).count() > 0 {
                parents.push(candidate.draft.clone());
            }
            found.extend((is_fit || candidate.finding().is_some()).then_some(candidate));
        }
        fruitless = if seen.len() == before {
            fruitless + 1
        } else {
            0
        };
        if fruitless == MOST_FRUITLESS {
            break;
        }
    }
    found
}
