//! Which variants of a tree's aspects go together.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Variant, check_count};
use crate::testlet::{listed, plain};

/// How a [`tree`](crate::testlet::tree) combines its aspects.
///
/// A row or an exclusion is written as a case is named: `"noise=high,overflow=long"`. A class that
/// has subclasses stands for all of them.
#[derive(Clone, Debug)]
pub struct Combination {
    rule: Rule,
    exclusions: Vec<Marks>,
}

#[derive(Clone, Debug)]
enum Rule {
    Table(Vec<Marks>),
    EachClass,
    Pairwise,
}

/// Aspects with their classes.
type Marks = Vec<(String, String)>;
/// An aspect and one of its variants, by their positions.
type Pick = (usize, usize);

fn marks(text: &str) -> Marks {
    let mark = |mark: &str| {
        let (aspect, class) = mark.split_once('=').unwrap_or(("", mark));
        (plain(aspect), plain(class))
    };
    text.split(',').map(mark).collect()
}

impl Combination {
    fn by(rule: Rule) -> Combination {
        Combination {
            rule,
            exclusions: Vec::new(),
        }
    }

    pub fn all() -> Combination {
        Combination::by(Rule::Table(vec![Vec::new()]))
    }

    /// Only these rows. One that leaves an aspect out has all its classes.
    pub fn table<'a>(rows: impl IntoIterator<Item = &'a str>) -> Combination {
        Combination::by(Rule::Table(rows.into_iter().map(marks).collect()))
    }

    /// Few rows, which have each class at least once.
    pub fn each_class() -> Combination {
        Combination::by(Rule::EachClass)
    }

    /// Few rows, which have each class with each class of any other aspect.
    pub fn pairwise() -> Combination {
        Combination::by(Rule::Pairwise)
    }

    /// No row has all of these classes.
    pub fn excluding(mut self, classes: &str) -> Combination {
        self.exclusions.push(marks(classes));
        self
    }

    /// Each has the position of a variant for each aspect.
    pub(super) fn rows(&self, aspects: &[Vec<Variant>]) -> Result<Vec<Vec<usize>>, String> {
        let table = match &self.rule {
            Rule::Table(rows) => &rows[..],
            _ => &[],
        };
        let known: BTreeSet<_> = aspects
            .iter()
            .flatten()
            .flat_map(|variant| &variant.choices)
            .collect();
        let written = |(aspect, class): &(String, String)| format!("{aspect}={class}");
        if let Some(mark) = table
            .iter()
            .chain(&self.exclusions)
            .flatten()
            .find(|mark| !known.contains(mark))
        {
            let (mark, known) = (written(mark), listed(known.into_iter().map(written)));
            return Err(format!(
                "the tree has no class `{}`; it has {known}",
                mark.trim_start_matches('=')
            ));
        }
        let space = Space {
            aspects,
            exclusions: &self.exclusions,
        };
        let mut rows = match self.rule {
            Rule::Table(_) => BTreeSet::new(),
            Rule::EachClass => space.cover(false),
            Rule::Pairwise => space.cover(true),
        };
        for marks in table {
            let mut found = Vec::new();
            space.extend(&mut Vec::new(), marks, &mut found)?;
            if found.is_empty() && !marks.is_empty() {
                return Err(format!(
                    "no combination that is allowed has {}",
                    listed(marks.iter().map(written))
                ));
            }
            rows.extend(found);
        }
        match rows.len() {
            0 => Err("the tree is left with no combination".to_owned()),
            count => check_count(count).map(|()| rows.into_iter().collect()),
        }
    }
}

struct Space<'a> {
    aspects: &'a [Vec<Variant>],
    exclusions: &'a [Marks],
}

impl Space<'_> {
    fn has(&self, picks: &[Pick], mark: &(String, String)) -> bool {
        picks
            .iter()
            .any(|&(aspect, at)| self.aspects[aspect][at].choices.contains(mark))
    }

    fn allows(&self, picks: &[Pick]) -> bool {
        !self
            .exclusions
            .iter()
            .any(|marks| marks.iter().all(|mark| self.has(picks, mark)))
    }

    fn picks(&self, aspect: usize) -> impl Iterator<Item = Pick> + use<> {
        (0..self.aspects[aspect].len()).map(move |at| (aspect, at))
    }

    /// Finds every row that starts with `picks` and has all these marks.
    fn extend(
        &self,
        picks: &mut Vec<Pick>,
        marks: &Marks,
        found: &mut Vec<Vec<usize>>,
    ) -> Result<(), String> {
        let later = || self.aspects[picks.len()..].iter().flatten();
        let is_possible =
            |mark| self.has(picks, mark) || later().any(|variant| variant.choices.contains(mark));
        if !self.allows(picks) || !marks.iter().all(is_possible) {
            return Ok(());
        }
        if picks.len() == self.aspects.len() {
            found.push(picks.iter().map(|pick| pick.1).collect());
            return check_count(found.len());
        }
        for pick in self.picks(picks.len()) {
            picks.push(pick);
            self.extend(picks, marks, found)?;
            picks.pop();
        }
        Ok(())
    }

    /// Greedily. A single pick counts as a pair with itself, and a pair that no row can have is dropped.
    fn cover(&self, with_pairs: bool) -> BTreeSet<Vec<usize>> {
        let all: Vec<Pick> = (0..self.aspects.len())
            .flat_map(|aspect| self.picks(aspect))
            .collect();
        let is_wanted =
            |&(one, other): &(Pick, Pick)| one == other || with_pairs && one.0 < other.0;
        let mut wanted: BTreeSet<_> = pairs(&all).filter(is_wanted).collect();
        let mut rows = BTreeSet::new();
        while let Some(&(one, other)) = wanted
            .iter()
            .find(|(one, other)| one != other)
            .or(wanted.first())
        {
            let mut picks = vec![one, other];
            picks.dedup();
            if self.complete(&mut picks, &wanted) {
                picks.sort_unstable();
                pairs(&picks).for_each(|pair| _ = wanted.remove(&pair));
                rows.insert(picks.iter().map(|pick| pick.1).collect());
            }
            wanted.remove(&(one, other));
        }
        rows
    }

    fn complete(&self, picks: &mut Vec<Pick>, wanted: &BTreeSet<(Pick, Pick)>) -> bool {
        if !self.allows(picks) {
            return false;
        }
        let Some(aspect) =
            (0..self.aspects.len()).find(|&aspect| picks.iter().all(|pick| pick.0 != aspect))
        else {
            return true;
        };
        let mut candidates: Vec<Pick> = self.picks(aspect).collect();
        candidates.sort_by_cached_key(|&new| {
            let gain = picks
                .iter()
                .chain([&new])
                .filter(|&&old| wanted.contains(&(old.min(new), old.max(new))));
            // Else the first class would win every tie.
            let others = (0..self.aspects.len()).flat_map(|aspect| self.picks(aspect));
            let promise =
                others.filter(|&other| wanted.contains(&(other.min(new), other.max(new))));
            Reverse((gain.count(), promise.count()))
        });
        candidates.into_iter().any(|pick| {
            picks.push(pick);
            self.complete(picks, wanted) || picks.pop().is_none()
        })
    }
}

fn pairs(picks: &[Pick]) -> impl Iterator<Item = (Pick, Pick)> {
    picks
        .iter()
        .flat_map(move |&one| picks.iter().map(move |&other| (one, other)))
}
