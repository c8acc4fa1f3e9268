//! Reaches the arms of a `match` on text that no case has reached.
//!
//! The arm's keyword takes the place of a neighbour's in a case that gets to the `match`. If the text
//! is then refused on the way, it is mended: its length, and the digits that check the others.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_source::mutants::{Mutant, MutantId, UNMATCHED};

use super::Hunt;
use super::scout::Scout;
use crate::rebuild::Candidate;
use crate::values::dictionary::Dictionary;
use crate::values::leaves;

/// So many texts of different shapes are tried for a keyword.
const MOST_HOSTS: usize = 4;
/// A text is drawn out or cut by up to so many characters.
const FURTHEST_LENGTH: isize = 16;
const MOST_LETTERS: usize = 4;
/// So many keywords of a function are tried first. If none of them is reached, the rest are left.
const FIRST_KEYWORDS: usize = 3;
/// The runs that one arm may take at least, that one keyword may take, and that all may.
const LEAST_RUNS: usize = 250;
const MOST_RUNS_EACH: usize = 8_000;
const MOST_RUNS: usize = 400_000;

/// A case with a neighbouring keyword at `place` in the text at `leaf`.
#[derive(Clone)]
struct Host {
    case: Arc<Candidate>,
    leaf: usize,
    text: String,
    place: Range<usize>,
}

/// An arm that is to be reached.
struct Arm {
    id: MutantId,
    hosts: Arc<[Host]>,
}

/// For each function, the mutants that take a keyword out of a pattern, each with that keyword.
#[derive(Default)]
pub struct Keywords(BTreeMap<usize, Vec<(MutantId, String)>>);

impl Keywords {
    pub fn of(mutants: &[Mutant], dictionary: &Dictionary) -> Keywords {
        let mut keywords = Keywords::default();
        for (id, mutant) in (0..)
            .zip(mutants)
            .filter(|(_, it)| !it.is_withdrawn && it.change.ends_with(UNMATCHED))
        {
            let texts = dictionary
                .within(&mutant.file, mutant.line..=mutant.line)
                .texts;
            let named = texts
                .into_iter()
                .find(|text| text.len() > 1 && mutant.change.contains(&format!("{text:?}")));
            keywords
                .0
                .entry(mutant.function)
                .or_default()
                .extend(named.map(|text| (id, text)));
        }
        keywords
    }
}

/// What a text looks like, whatever its length: `a0` for `DE44`.
fn shape(text: &str) -> String {
    let kind = |c: char| {
        if c.is_ascii_digit() {
            '0'
        } else if c.is_alphabetic() {
            'a'
        } else {
            c
        }
    };
    text.chars().map(kind).dedup().collect()
}

impl Hunt<'_, '_> {
    pub(super) fn reach_keywords(&mut self) -> Result<()> {
        let (keywords, steps) = (std::mem::take(&mut self.keywords), self.steps);
        let mut hopeful = BTreeSet::from_iter(keywords.0.keys().copied());
        for most in [FIRST_KEYWORDS, usize::MAX] {
            // One text often serves the same keyword in several functions.
            let mut by_keyword: BTreeMap<&str, Vec<Arm>> = BTreeMap::new();
            let mut tried = Vec::new();
            for function in &hopeful {
                let (arms, leads) = (&keywords.0[function], &self.knowledge.leads);
                let hosts: Arc<[Host]> = self.hosts(arms).into();
                let is_wanted = |id: MutantId| {
                    leads[id as usize].effect.is_none() && !leads[id as usize].is_left
                };
                for (id, keyword) in arms
                    .iter()
                    .filter(|(id, _)| is_wanted(*id) && !hosts.is_empty())
                    .take(most)
                {
                    by_keyword.entry(keyword).or_default().push(Arm {
                        id: *id,
                        hosts: Arc::clone(&hosts),
                    });
                    tried.push((*function, *id));
                }
            }
            let runs = MOST_RUNS_EACH.min(MOST_RUNS / by_keyword.len().max(1));
            self.send(by_keyword, |scout, (keyword, arms)| {
                Mender { scout, runs }.reach(keyword, &arms)
            })?;
            let reached = tried
                .into_iter()
                .filter(|(_, id)| self.knowledge.leads[*id as usize].effect.is_some());
            hopeful = reached.map(|(function, _)| function).collect();
        }
        // This work has a limit of its own.
        self.steps = steps;
        Ok(())
    }

    fn hosts(&self, arms: &[(MutantId, String)]) -> Vec<Host> {
        let mut hosts = Vec::new();
        for (id, keyword) in arms {
            for case in &self.knowledge.leads[*id as usize].parents {
                let texts = leaves::leaves(&case.case).into_iter().enumerate();
                hosts.extend(texts.filter_map(|(leaf, (_, value))| {
                    let Value::Str(text) = value else { return None };
                    let start = text.find(keyword).filter(|_| text.is_ascii())?;
                    Some(Host {
                        case: Arc::clone(case),
                        leaf,
                        text: text.clone(),
                        place: start..start + keyword.len(),
                    })
                }));
            }
        }
        hosts.sort_by_cached_key(|host| (shape(&host.text).len(), leaves::size(&host.case.case)));
        hosts
            .into_iter()
            .unique_by(|host| shape(&host.text))
            .take(MOST_HOSTS)
            .collect()
    }
}

struct Mender<'m, 's> {
    scout: &'m mut Scout<'s>,
    /// How many are left.
    runs: usize,
}

/// How far a text gets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Progress {
    is_there: bool,
    /// How many it reaches of the mutants that its host does.
    shared: usize,
}

/// The way that a host's own text takes to the `match`.
struct Route<'h> {
    host: &'h Host,
    aim: MutantId,
    passed: BTreeSet<MutantId>,
}

impl Host {
    fn with(&self, text: &str) -> Option<Case> {
        leaves::with(&self.case.case, self.leaf, &Value::Str(text.to_owned()))
    }
}

/// Where a text may have its check digits: the last two digits or the first two.
fn check_places(text: &str) -> [Option<usize>; 2] {
    let mut pairs = text
        .as_bytes()
        .windows(2)
        .positions(|pair| pair.iter().all(u8::is_ascii_digit));
    let first = pairs.next();
    [pairs.next_back(), first]
}

fn with_digits(text: &str, at: usize) -> impl Iterator<Item = String> {
    (0..100).map(move |number| format!("{}{number:02}{}", &text[..at], &text[at + 2..]))
}

/// The text with a few letters near its start, after `kept` bytes, or at its end.
fn with_letters(text: &str, kept: usize) -> impl Iterator<Item = String> {
    let near_start = (0..MOST_LETTERS).map(move |gap| kept + gap);
    let places = (1..=MOST_LETTERS).rev().flat_map(move |count| {
        let starts = near_start
            .clone()
            .chain(text.len().checked_sub(count).filter(|start| *start >= kept));
        starts.map(move |start| start..start + count)
    });
    places.filter_map(|place| {
        Some(
            [
                text.get(..place.start)?,
                &"ABCD"[..place.len()],
                text.get(place.end..)?,
            ]
            .concat(),
        )
    })
}

impl Mender<'_, '_> {
    fn reach(&mut self, keyword: &str, arms: &[Arm]) -> Result<()> {
        let mut found: Vec<String> = Vec::new();
        for arm in arms {
            // What one arm has spent in vain leaves the next enough for a check.
            self.runs = self.runs.max(LEAST_RUNS);
            for host in arm.hosts.iter() {
                let reached = self.scout.runner.reach(&host.case.case)?.mutants;
                let route = Route {
                    host,
                    aim: arm.id,
                    passed: reached.iter().map(|it| it.mutant).collect(),
                };
                let mut text = host.text.clone();
                text.replace_range(host.place.clone(), keyword);
                let known = self.first(&route, found.iter().rev().cloned(), |it| it.is_there)?;
                if let Some(text) =
                    known.map_or_else(|| self.mended(&route, text), |(text, _)| Ok(Some(text)))?
                {
                    host.with(&text)
                        .map_or(Ok(()), |case| self.scout.try_new(case, &[arm.id]))?;
                    found.push(text);
                    break;
                }
            }
        }
        Ok(())
    }

    /// The first of the texts that gets far enough.
    fn first(
        &mut self,
        route: &Route,
        texts: impl IntoIterator<Item = String>,
        is_enough: impl Fn(Progress) -> bool,
    ) -> Result<Option<(String, Progress)>> {
        for text in texts.into_iter().take(self.runs) {
            let Some(case) = route.host.with(&text) else {
                continue;
            };
            self.runs -= 1;
            let reached = self.scout.runner.reach(&case)?.mutants;
            let progress = Progress {
                is_there: reached.iter().any(|it| it.mutant == route.aim),
                shared: reached
                    .iter()
                    .filter(|it| route.passed.contains(&it.mutant))
                    .count(),
            };
            if is_enough(progress) {
                return Ok(Some((text, progress)));
            }
        }
        Ok(None)
    }

    /// The text with the digits that get it past the check, if there is one. `check` has how far that is, and which place it reads.
    fn checked(
        &mut self,
        route: &Route,
        check: Option<(Progress, usize)>,
        text: String,
    ) -> Result<Option<(String, Progress)>> {
        match check.and_then(|(passed, place)| Some((passed, check_places(&text)[place]?))) {
            Some((passed, at)) => self.first(route, with_digits(&text, at), |it| it >= passed),
            None => self.first(route, [text], |_| true),
        }
    }

    fn mended(&mut self, route: &Route, text: String) -> Result<Option<String>> {
        let Some((text, start)) = self.first(route, [text], |_| true)? else {
            return Ok(None);
        };
        if start.is_there {
            return Ok(Some(text));
        }
        // The place whose digits get the text further, and how far that is.
        let mut check = None;
        for (end, at) in check_places(&text)
            .into_iter()
            .enumerate()
            .filter_map(|(end, at)| Some((end, at?)))
        {
            match self.first(route, with_digits(&text, at), |it| it > start)? {
                Some((text, Progress { is_there: true, .. })) => return Ok(Some(text)),
                Some((_, progress)) => check = check.max(Some((progress, end))),
                None => {}
            }
        }
        let changes = (0..=FURTHEST_LENGTH)
            .flat_map(|change| [change, -change])
            .dedup();
        let lengths = changes.filter_map(|change| text.len().checked_add_signed(change));
        for length in lengths.filter(|length| *length > route.host.place.end) {
            let resized = String::from_iter(text.chars().chain(('1'..='9').cycle()).take(length));
            match self.checked(route, check, resized.clone())? {
                Some((text, Progress { is_there: true, .. })) => return Ok(Some(text)),
                // The length may be right, and the kind of some character wrong.
                Some((_, progress))
                    if progress > check.map_or(start, |it| it.0) || length == text.len() =>
                {
                    for text in with_letters(&resized, route.host.place.end) {
                        if let Some((text, Progress { is_there: true, .. })) =
                            self.checked(route, check, text)?
                        {
                            return Ok(Some(text));
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(None)
    }
}
