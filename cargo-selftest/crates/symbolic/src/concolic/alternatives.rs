//! The ways in which runs made the same decisions, as one condition.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;
use selftest_source::term::{Term, conjunction, mix};

use crate::machine::Branch;
use crate::run::Run;

/// After the first, runs are kept until they have this many branches in all.
const MOST_BRANCHES: usize = 600;
/// Further ways are left out once a condition is this long.
const LONGEST: usize = 320;

/// What held in one run, each term with the number of decisions before it.
type Way = Vec<(usize, Term)>;

#[derive(Default)]
pub struct Alternatives {
    runs: BTreeMap<u64, Rc<Run>>,
    branches: usize,
    has_more: bool,
}

impl Alternatives {
    pub fn add(&mut self, run: &Rc<Run>) {
        let branches = &run.log.branches;
        let id = branches
            .iter()
            .fold(0, |id, branch| mix(id, branch.term.id));
        if self.runs.contains_key(&id) {
            return;
        }
        self.branches += branches.len();
        match self.runs.is_empty() || self.branches <= MOST_BRANCHES {
            true => drop(self.runs.insert(id, run.clone())),
            false => self.has_more = true,
        }
    }

    /// Every input that meets it is of the class. It ends in `…` if some were found that do not.
    pub fn condition(&self, matters: &dyn Fn(&Branch) -> bool) -> String {
        let way = |run: &Rc<Run>| {
            let branches = run.log.branches.iter().filter(|branch| matters(branch));
            branches
                .map(|branch| (branch.decided, branch.term.clone()))
                .collect()
        };
        let ways = distinct(self.runs.values().map(way));
        let factors = if self.has_more {
            vec![ways]
        } else {
            factors(ways)
        };
        let mut merged: Vec<Vec<Way>> = Vec::new();
        for mut factor in factors.into_iter().map(simplified) {
            match (merged.last_mut().map(Vec::as_mut_slice), &mut factor[..]) {
                // Together, their bounds become one range.
                (Some([earlier]), [only]) => earlier.append(only),
                _ => merged.push(factor),
            }
        }
        let spelled = merged.iter().map(|factor| spelled(factor, self.has_more));
        let parts = spelled
            .flat_map(|(common, either)| common.into_iter().map(|part| vec![part]).chain([either]));
        let parts: Vec<Vec<String>> = parts.filter(|either| !either.is_empty()).collect();
        let text = |either: &Vec<String>| match either.len() > 1 && parts.len() > 1 {
            true => format!("({})", either.join(" || ")),
            false => either.join(" || "),
        };
        match parts.is_empty() {
            true => "true".to_owned(),
            false => parts.iter().map(text).join(" && "),
        }
    }
}

fn ids(way: &[(usize, Term)]) -> Vec<u64> {
    way.iter().map(|(_, term)| term.id).collect()
}

fn distinct(ways: impl Iterator<Item = Way>) -> Vec<Way> {
    let by_ids: BTreeMap<Vec<u64>, Way> = ways.map(|way| (ids(&way), way)).collect();
    by_ids.into_values().collect()
}

/// Splits the ways at each decision after which they go on alike, however they came there.
fn factors(mut ways: Vec<Way>) -> Vec<Vec<Way>> {
    let cuts: BTreeSet<usize> = ways.iter().flatten().map(|(decided, _)| *decided).collect();
    let mut found = Vec::new();
    for cut in cuts.into_iter().skip(1) {
        let side = |is_head: bool| {
            let part = |way: &Way| {
                way.iter()
                    .filter(|(decided, _)| (*decided < cut) == is_head)
                    .cloned()
                    .collect()
            };
            distinct(ways.iter().map(part))
        };
        let (heads, tails) = (side(true), side(false));
        if heads.len() * tails.len() == ways.len() {
            found.push(heads);
            ways = tails;
        }
    }
    found.push(ways);
    found
}

/// `a && b || a && !b` is `a`, and `!a || a && b` is `!a || b`.
fn simplified(mut ways: Vec<Way>) -> Vec<Way> {
    loop {
        let known: BTreeSet<Vec<u64>> = ways.iter().map(|way| ids(way)).collect();
        let has_opposite = |way: &Way, at: usize| {
            known.contains(&[ids(&way[..at]), vec![way[at].1.not().id]].concat())
        };
        let ends_either_way = |way: &Way| !way.is_empty() && has_opposite(way, way.len() - 1);
        if !ways.iter().any(ends_either_way) {
            ways.sort_by_key(Vec::len);
            let needed = |way: &Way| {
                (0..way.len())
                    .filter(|&at| !has_opposite(way, at))
                    .map(|at| way[at].clone())
                    .collect()
            };
            return ways.iter().map(needed).collect();
        }
        ways = distinct(
            ways.iter()
                .map(|way| way[..way.len() - usize::from(ends_either_way(way))].to_vec()),
        );
    }
}

/// The parts that all the ways have, and the rest of each. There is no rest if that is always true.
fn spelled(ways: &[Way], mut has_more: bool) -> (Vec<String>, Vec<String>) {
    let (mut shown, mut length) = (Vec::<Vec<String>>::new(), 0);
    for parts in ways
        .iter()
        .map(|way| conjunction(way.iter().map(|(_, term)| term)))
    {
        // A way says nothing new if it only adds to another.
        if shown
            .iter()
            .all(|other| other.iter().any(|part| !parts.contains(part)))
        {
            length += parts.iter().map(String::len).sum::<usize>();
            match shown.is_empty() || length <= LONGEST {
                true => shown.push(parts),
                false => has_more = true,
            }
        }
    }
    let is_common = |part: &&String| !has_more && shown.iter().all(|parts| parts.contains(part));
    let common: Vec<String> = shown[0].iter().filter(is_common).cloned().collect();
    shown
        .iter_mut()
        .for_each(|parts| parts.retain(|part| !common.contains(part)));
    let either = shown
        .iter()
        .map(|parts| parts.join(" && "))
        .chain(has_more.then(|| "…".to_owned()));
    let is_true = shown.iter().any(Vec::is_empty);
    (common, either.filter(|_| !is_true).collect())
}
