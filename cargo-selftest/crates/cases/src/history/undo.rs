//! Ways to take edits back, and what runs with those tell of why a test has changed.

use std::collections::BTreeSet;

use itertools::Itertools;
use proc_macro2::TokenStream;
use quote::ToTokens;
use selftest_source::index::parse::{braced, code_of};
use selftest_source::mutants::Undo;
use serde::{Deserialize, Serialize};

use super::code::{Kind, Piece};
use super::edits::{Edit, NEW, OLD, Source};

/// The positions of some edits.
pub type Edits = BTreeSet<usize>;

#[derive(Default)]
pub struct Undos {
    pub all: Vec<Undo>,
    /// What each takes back.
    edits: Vec<Edits>,
}

/// What became of a changed test under one undo.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    NotBuilt,
    None,
    Alters,
    /// The test holds again.
    Restores,
}

/// Why one test has changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Blame {
    /// The edits that were seen to have a part in it.
    pub sure: Edits,
    /// Those that could not be ruled out, where the others do not explain it all.
    pub maybe: Edits,
    /// Something that is no edit has a part in it, such as a dependency.
    pub is_unplaced: bool,
}

/// The block that a function ends with, on one line.
fn body(function: &str) -> Option<String> {
    let last = function.parse::<TokenStream>().ok()?.into_iter().last()?;
    Some(braced(&last)?.to_string())
}

/// An expression for the value of a constant. A static that is made by a call may have a state, and gets none.
fn value(item: &str) -> Option<String> {
    let (ty, value) = match syn::parse_str(item).ok()? {
        syn::Item::Const(it) => (it.ty, it.expr),
        syn::Item::Static(it) if !matches!(*it.expr, syn::Expr::Call(_)) => (it.ty, it.expr),
        _ => return None,
    };
    let (ty, value) = (ty.to_token_stream(), value.to_token_stream());
    Some(format!("{{ let undone: {ty} = {value}; undone }}"))
}

impl Undos {
    /// A function gets one for all its edits, and one for each if it has several.
    pub fn of(sources: &[Source; 2], edits: &[Edit]) -> Undos {
        let mut undos = Undos::default();
        for (name, file) in &sources[NEW].files {
            let Some(old_file) = sources[OLD].files.get(name) else {
                continue;
            };
            let [old_text, text] = [old_file, file].map(|it| code_of(&it.text));
            let [olds, news] = [(OLD, old_file), (NEW, file)].map(|(side, file)| {
                let pieces = sources[side].code.0.iter();
                let own = pieces.filter(|it| it.file == file.path);
                own.into_group_map_by(|it| (&it.name, &it.owner, it.header))
            });
            let pairs = news.iter().sorted_by_key(|(_, all)| all[0].bytes.start);
            let pairs = pairs.filter_map(|(key, news)| Some(olds.get(key)?.iter().zip(news)));
            for (old, new) in pairs.flatten() {
                let is_inside = |edit: &Edit| {
                    let holds = |piece: &Piece, side: usize| {
                        piece.bytes.contains(&edit.bytes[side].start)
                            && edit.bytes[side].end <= piece.bytes.end
                    };
                    edit.file == *name && holds(old, OLD) && holds(new, NEW)
                };
                let own = Edits::from_iter(edits.iter().positions(is_inside));
                let (before, now) = (&old_text[old.bytes.clone()], &text[new.bytes.clone()]);
                match new.kind {
                    _ if own.is_empty() => {}
                    Kind::Function => {
                        let is_other = |code: &String| Some(code) != body(now).as_ref();
                        for &at in own.iter().filter(|_| own.len() > 1) {
                            let [was, is] = edits[at].bytes.clone();
                            let (start, end) = (new.bytes.start..is.start, is.end..new.bytes.end);
                            let code = body(&[&text[start], &old_text[was], &text[end]].join(" "));
                            undos.add(new, code.filter(is_other), [at].into());
                        }
                        undos.add(new, body(before).filter(is_other), own);
                    }
                    // Its uses are found by name.
                    Kind::Value
                        if sources[NEW]
                            .code
                            .0
                            .iter()
                            .filter(|it| it.name == new.name)
                            .count()
                            == 1 =>
                    {
                        undos.add(new, value(before), own);
                    }
                    Kind::Value | Kind::Type => {}
                }
            }
        }
        undos
    }

    fn add(&mut self, piece: &Piece, code: Option<String>, edits: Edits) {
        if let Some(code) = code {
            self.edits.push(edits);
            self.all.push(Undo {
                name: piece.name.clone(),
                place: (piece.kind == Kind::Function)
                    .then(|| (piece.file.clone(), *piece.lines.end())),
                code,
            });
        }
    }

    /// The edits that were seen to make no difference, given the undos that made none.
    pub fn idle(&self, undos: impl Iterator<Item = usize>) -> Edits {
        undos.flat_map(|at| &self.edits[at]).copied().collect()
    }

    /// `effects` has one for each undo, and `near` the edits that the test may get to.
    pub fn blame(&self, effects: &[Effect], near: &Edits) -> Blame {
        let with = |least: Effect| (0..effects.len()).filter(move |at| effects[*at] >= least);
        let alone = |edit: &usize| {
            let own = self.edits.iter().position(|it| it.iter().eq([edit]));
            own.map_or(Effect::NotBuilt, |at| effects[at])
        };
        // Of the edits of one function, those that were seen to do nothing are left out.
        let narrowed = |at: usize, fewest: usize| {
            let own = self.edits[at].iter().copied();
            let parts = Edits::from_iter(own.filter(|edit| alone(edit) != Effect::None));
            if parts.len() < fewest {
                self.edits[at].clone()
            } else {
                parts
            }
        };
        let restoring = with(Effect::Restores).min_set_by_key(|at| self.edits[*at].len());
        if !restoring.is_empty() {
            return Blame {
                sure: restoring
                    .into_iter()
                    .flat_map(|at| narrowed(at, 2))
                    .collect(),
                ..Blame::default()
            };
        }
        // Two edits may each do harm alone, and none together.
        let is_cleared = |at: usize| {
            let mut whole = self.edits.iter().zip(effects);
            whole.any(|(all, effect)| *effect == Effect::None && all.is_superset(&self.edits[at]))
        };
        let altering = Vec::from_iter(with(Effect::Alters).filter(|at| !is_cleared(*at)));
        let sure = Edits::from_iter(altering.iter().flat_map(|at| narrowed(*at, 1)));
        // One item that does not restore the result cannot be all.
        let is_partial = altering
            .iter()
            .map(|at| (&self.all[*at].place, &self.all[*at].name))
            .unique()
            .count()
            < 2;
        // A constant is not undone inside other constants and patterns.
        let tried = with(Effect::None).filter(|at| self.all[*at].place.is_some() || !is_partial);
        let tried = Edits::from_iter(tried.flat_map(|at| &self.edits[at]).chain(&sure).copied());
        let maybe = near - &tried;
        Blame {
            is_unplaced: is_partial && maybe.is_empty(),
            sure,
            maybe,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::Effect::*;
    use super::*;
    use crate::history::edits::between;

    const OLD_CODE: &str = "const RATE: u32 = 7;
        struct Cart { cents: u32 }
        fn fee(grams: u32) -> u32 {
            let base = 100;
            let each = 2;
            base + grams * each
        }
        fn sign() -> char { '+' }";

    /// The edits are the constant, the type, two in `fee`, and `sign`.
    fn undos() -> Undos {
        let changes = [
            ("= 7", "= 8"),
            ("cents: u32", "cents: u64"),
            ("100", "150"),
            ("= 2", "= 3"),
            ("'+'", "'-'"),
        ];
        let new = changes
            .iter()
            .fold(OLD_CODE.to_owned(), |text, (old, new)| {
                text.replace(old, new)
            });
        let sources = [OLD_CODE, &new].map(|text| {
            let mut source = Source::default();
            source
                .add("lib.rs".to_owned(), Path::new("lib.rs"), text, &|_| {
                    Option::None
                })
                .unwrap();
            source
        });
        Undos::of(&sources, &between(&sources))
    }

    #[test]
    fn each_edit_of_a_function_or_a_constant_can_be_taken_back_alone() {
        let codes = Vec::from_iter(undos().all.iter().map(|it| it.code.replace(' ', "")));
        assert_eq!(
            codes,
            [
                "{letundone:u32=7;undone}",
                "{letbase=100;leteach=3;base+grams*each}",
                "{letbase=150;leteach=2;base+grams*each}",
                "{letbase=100;leteach=2;base+grams*each}",
                "{'+'}",
            ]
        );
    }

    #[test]
    fn a_test_is_blamed_on_the_edits_that_make_a_difference_to_it() {
        let check =
            |effects: [Effect; 5], near: &[usize], sure: &[usize], maybe: &[usize], is_unplaced| {
                let [near, sure, maybe] =
                    [near, sure, maybe].map(|it| Edits::from_iter(it.iter().copied()));
                assert_eq!(
                    undos().blame(&effects, &near),
                    Blame {
                        sure,
                        maybe,
                        is_unplaced
                    },
                    "{effects:?}"
                );
            };
        let all = &[0, 1, 2, 3, 4];
        check(
            [None, Restores, None, Restores, None],
            all,
            &[2],
            &[],
            false,
        );
        check(
            [None, Alters, Alters, Restores, None],
            all,
            &[2, 3],
            &[],
            false,
        );
        check(
            [None, None, Alters, Alters, Alters],
            &[2, 3, 4],
            &[3, 4],
            &[],
            false,
        );
        check(
            [Alters, Alters, Alters, None, Alters],
            &[0, 2, 3, 4],
            &[0, 4],
            &[],
            false,
        );
        check([None, None, None, None, Alters], all, &[4], &[0, 1], false);
        check([None, None, None, None, Alters], &[4], &[4], &[], true);
        check(
            [None, None, None, None, NotBuilt],
            &[2, 4],
            &[],
            &[4],
            false,
        );
    }
}
