//! Where two versions of some source differ in more than comments, layout, order and tests.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use selftest_base::exit::Result;
use selftest_base::hash::hash;
use selftest_source::index::parse::{attributes_of, last_name, parse_file};
use similar::{Algorithm, DiffTag};
use syn::Item;

use super::code::{Code, Kind, is_for_tests, significant};

/// In each pair, the older version comes first.
pub const OLD: usize = 0;
pub const NEW: usize = 1;

/// Some lines of a file.
pub type Region = (PathBuf, RangeInclusive<usize>);

struct Token {
    text: String,
    line: usize,
    start: usize,
    end: usize,
}

#[derive(Default)]
pub(super) struct File {
    pub path: PathBuf,
    pub text: String,
    tokens: Vec<Token>,
    imports: BTreeMap<String, usize>,
}

/// One version. A file has the same name in both.
#[derive(Default)]
pub struct Source {
    pub(super) code: Code,
    pub(super) files: BTreeMap<String, File>,
}

/// How closely a run can be seen to get to an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grain {
    /// It is in a function, so its own lines run.
    Lines,
    /// It is in a constant or a macro, so the functions that use that run.
    Users,
    /// It is in a type, an import or the like, and may bear on any code near it.
    Wide,
}

#[derive(Clone, Debug)]
pub struct Edit {
    pub file: String,
    /// Where it is in the newer version, or in the older one if the file is gone.
    pub line: usize,
    /// The lines that are gone, and those that are new.
    pub own: [Option<Region>; 2],
    pub texts: [Vec<String>; 2],
    /// Where its tokens are, or would be.
    pub bytes: [Range<usize>; 2],
    pub grain: Grain,
    /// The items that it is in, and the functions that use those which are none.
    pub around: [Vec<Region>; 2],
}

impl File {
    fn lines(&self, range: Option<RangeInclusive<usize>>) -> Vec<String> {
        let all = (1..).zip(self.text.lines());
        all.filter(|(number, _)| range.as_ref().is_some_and(|it| it.contains(number)))
            .map(|(_, line)| line.trim().to_owned())
            .collect()
    }

    fn read(&mut self, items: &[Item]) {
        let is_test = |item: &Item| {
            attributes_of(item)
                .iter()
                .any(|it| last_name(it.path()) == "test")
        };
        for item in items
            .iter()
            .filter(|item| !is_for_tests(item) && !is_test(item))
        {
            match item {
                Item::Use(import) => {
                    let text =
                        TokenStream::from_iter(significant(import.to_token_stream())).to_string();
                    self.imports
                        .insert(text, import.use_token.span.start().line);
                }
                Item::Mod(module) => {
                    self.read(module.content.as_ref().map_or(&[], |(_, items)| items))
                }
                _ => self.flatten(item.to_token_stream()),
            }
        }
    }

    fn flatten(&mut self, tokens: TokenStream) {
        for token in significant(tokens) {
            match token {
                TokenTree::Group(group) => {
                    self.push(format!("open {:?}", group.delimiter()), group.span_open());
                    self.flatten(group.stream());
                    self.push(format!("close {:?}", group.delimiter()), group.span_close());
                }
                other => self.push(other.to_string(), other.span()),
            }
        }
    }

    fn push(&mut self, text: String, span: Span) {
        self.tokens.push(Token {
            text,
            line: span.start().line,
            start: span.byte_range().start,
            end: span.byte_range().end,
        });
    }
}

impl Source {
    /// `content` gives a digest of the file that a text may name, as for `include_str!`.
    pub fn add(
        &mut self,
        name: String,
        path: &Path,
        text: &str,
        content: &dyn Fn(&str) -> Option<u64>,
    ) -> Result<()> {
        let items = parse_file(path, text)?.items;
        let mut file = File {
            path: path.to_owned(),
            text: text.to_owned(),
            ..File::default()
        };
        file.read(&items);
        let first = self.code.0.len();
        self.code.read(path, &items);
        for token in &mut file.tokens {
            if let Some(digest) = token
                .text
                .strip_prefix('"')
                .and_then(|it| content(it.strip_suffix('"')?))
            {
                token.text += &digest.to_string();
                let around = self.code.0[first..]
                    .iter_mut()
                    .filter(|it| it.bytes.contains(&token.start));
                around.for_each(|piece| piece.fingerprint ^= digest);
            }
        }
        self.files.insert(name, file);
        Ok(())
    }

    pub fn path_of(&self, name: &str) -> Option<&Path> {
        Some(&self.files.get(name)?.path)
    }

    /// The tokens of a file, less those of the items that `other` has too.
    fn changed_tokens<'s>(&'s self, file: &'s File, other: &HashSet<(u64, u64)>) -> Vec<&'s Token> {
        let pieces = self
            .code
            .0
            .iter()
            .filter(|it| it.file == file.path && other.contains(&(it.header, it.fingerprint)));
        let same = BTreeMap::from_iter(pieces.map(|it| (it.bytes.start, it.bytes.end)));
        let is_same = |token: &&Token| {
            same.range(..=token.start)
                .next_back()
                .is_some_and(|(_, end)| token.start < *end)
        };
        file.tokens.iter().filter(|token| !is_same(token)).collect()
    }

    /// The items that overlap the regions, and then those that use them, the nearest first.
    /// The users of a function are left out unless `is_far`.
    fn spread(&self, users: &[BTreeSet<usize>], regions: &[Region], is_far: bool) -> Vec<usize> {
        let pieces = &self.code.0;
        let mut found = Vec::from_iter(pieces.iter().positions(|piece| {
            regions
                .iter()
                .any(|it| overlap(it, (&piece.file, &piece.lines)))
        }));
        let (mut seen, mut next) = (BTreeSet::from_iter(found.iter().copied()), 0);
        while let Some(&at) = found.get(next) {
            if is_far || pieces[at].kind != Kind::Function {
                found.extend(users[at].iter().filter(|user| seen.insert(**user)));
            }
            next += 1;
        }
        found
    }

    fn regions(&self, pieces: Vec<usize>) -> Vec<Region> {
        pieces
            .into_iter()
            .map(|at| (self.code.0[at].file.clone(), self.code.0[at].lines.clone()))
            .collect()
    }

    /// The items that may lead to the regions, the nearest first. They are found by name, so some never do.
    pub fn callers(&self, regions: &[Region]) -> Vec<Region> {
        self.regions(self.spread(&self.code.users(), regions, true))
    }
}

pub fn overlap(
    (file, lines): &Region,
    (other_file, other): (&Path, &RangeInclusive<usize>),
) -> bool {
    lines.start() <= other.end() && other.start() <= lines.end() && file == other_file
}

/// The ranges of tokens that differ. Those on one line are one.
fn hunks(tokens: &[Vec<&Token>; 2]) -> Vec<[Range<usize>; 2]> {
    let [old, new] = tokens
        .each_ref()
        .map(|all| Vec::from_iter(all.iter().map(|it| hash(&it.text))));
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    let ranges = operations
        .iter()
        .map(|it| it.as_tag_tuple())
        .filter(|(tag, ..)| *tag != DiffTag::Equal);
    let joined = ranges
        .map(|(_, old, new)| [old, new])
        .coalesce(|first, second| {
            // Both lie on the lines of the equal tokens between them.
            let between = |side: usize| &tokens[side][first[side].end..second[side].start];
            match [OLD, NEW]
                .iter()
                .any(|side| between(*side).iter().map(|it| it.line).all_equal())
            {
                true => Ok([OLD, NEW].map(|side| first[side].start..second[side].end)),
                false => Err((first, second)),
            }
        });
    joined.collect()
}

/// In the order of their files and lines.
pub fn between(sources: &[Source; 2]) -> Vec<Edit> {
    let items = sources.each_ref().map(|it| {
        HashSet::from_iter(
            it.code
                .0
                .iter()
                .map(|piece| (piece.header, piece.fingerprint)),
        )
    });
    let (absent, mut edits) = (File::default(), Vec::new());
    for name in BTreeSet::from_iter(sources.iter().flat_map(|it| it.files.keys())) {
        let files = sources
            .each_ref()
            .map(|it| it.files.get(name).unwrap_or(&absent));
        let tokens =
            [OLD, NEW].map(|side| sources[side].changed_tokens(files[side], &items[1 - side]));
        let edit = |lines: [Option<RangeInclusive<usize>>; 2], line: Option<usize>| Edit {
            file: name.clone(),
            line: line
                .or(lines[OLD].as_ref().map(|it| *it.start()))
                .unwrap_or(1),
            own: [OLD, NEW].map(|side| Some((files[side].path.clone(), lines[side].clone()?))),
            texts: [OLD, NEW].map(|side| files[side].lines(lines[side].clone())),
            bytes: [0, 1].map(|_| usize::MAX..usize::MAX),
            grain: Grain::Wide,
            around: [OLD, NEW].map(|side| vec![(files[side].path.clone(), 1..=usize::MAX)]),
        };
        let before = edits.len();
        for hunk in hunks(&tokens) {
            let own = [OLD, NEW].map(|side| &tokens[side][hunk[side].clone()]);
            let next = tokens[NEW].get(hunk[NEW].start).map(|it| it.line);
            let mut edit = edit(own.map(|it| Some(it.first()?.line..=it.last()?.line)), next);
            for side in [OLD, NEW] {
                if let Some(start) = tokens[side].get(hunk[side].start).map(|it| it.start) {
                    edit.bytes[side] = start..own[side].last().map_or(start, |it| it.end);
                }
            }
            // A line that only gains or loses tokens is shown in both versions.
            for (side, other) in [(OLD, NEW), (NEW, OLD)] {
                if let ([], [first, ..]) = (own[side], own[other]) {
                    let neighbours = |side: usize| {
                        [hunk[side].start.wrapping_sub(1), hunk[side].end]
                            .map(|at| tokens[side].get(at).map(|it| it.line))
                    };
                    let ends = [Some(first.line), own[other].last().map(|it| it.line)];
                    let shared = (0..2).find(|end| neighbours(other)[*end] == ends[*end]);
                    let line = shared.and_then(|end| neighbours(side)[end]);
                    edit.texts[side] = files[side].lines(line.map(|line| line..=line));
                }
            }
            // Where tokens are only added, the other version has the place between two of its own.
            let places = [OLD, NEW].map(|side| match own[side] {
                [] => (
                    hunk[side]
                        .start
                        .checked_sub(1)
                        .and_then(|at| tokens[side].get(at..=at + 1)),
                    true,
                ),
                all => (Some(all), false),
            });
            let pieces = [OLD, NEW].map(|side| {
                let (place, is_between) = (places[side].0.unwrap_or_default(), places[side].1);
                let holds = |bytes: &Range<usize>| match is_between {
                    true => !place.is_empty() && place.iter().all(|it| bytes.contains(&it.start)),
                    false => place.iter().any(|it| bytes.contains(&it.start)),
                };
                Vec::from_iter(
                    sources[side]
                        .code
                        .0
                        .iter()
                        .filter(|it| it.file == files[side].path && holds(&it.bytes)),
                )
            });
            let grain = |kind| match kind {
                Kind::Function => Grain::Lines,
                Kind::Value => Grain::Users,
                Kind::Type => Grain::Wide,
            };
            if let Some(grain) = pieces.iter().flatten().map(|it| grain(it.kind)).min() {
                edit.grain = grain;
                edit.around = pieces.map(|all| {
                    all.iter()
                        .map(|it| (it.file.clone(), it.lines.clone()))
                        .collect()
                });
            }
            edits.push(edit);
        }
        // An import most often changes along with the code that needs it.
        let only_in = |side: usize| {
            let mut imports = files[side].imports.iter();
            imports
                .find(|(text, _)| !files[1 - side].imports.contains_key(*text))
                .map(|(_, line)| *line..=*line)
        };
        let lines = [OLD, NEW].map(only_in);
        if edits.len() == before && lines != [None, None] {
            edits.push(edit(
                lines.clone(),
                lines[NEW].as_ref().map(|it| *it.start()),
            ));
        }
    }
    for (side, source) in sources
        .iter()
        .enumerate()
        .filter(|_| !edits.is_empty())
        .collect_vec()
    {
        let users = source.code.users();
        for edit in &mut edits {
            edit.around[side] = source.regions(source.spread(&users, &edit.around[side], false));
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edits(old: &str, new: &str) -> Vec<Edit> {
        between(&[old, new].map(|text| {
            let mut source = Source::default();
            source
                .add("lib.rs".to_owned(), "lib.rs".as_ref(), text, &|_| None)
                .unwrap();
            source
        }))
    }

    #[test]
    fn comments_layout_order_and_tests_are_no_edits() {
        let new = "/// Two.\nfn b() {\n    // Why.\n    g(1,)\n}\nfn a() {}\n#[test] fn t() {}\n#[cfg(test)] mod tests { fn u() {} }";
        assert!(edits("fn a() {} fn b() { g(1) }", new).is_empty());
    }

    #[test]
    fn each_changed_line_is_an_edit_with_its_texts() {
        let old = "fn a(n: u8) -> u8 {\n    let m = n + 1;\n    g();\n    m * 2\n}";
        let found = edits(
            old,
            &format!("\n{}", old.replace("n + 1", "n - 2").replace("* 2", "* 3")),
        );
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| (it.line, it.grain))),
            [(3, Grain::Lines), (5, Grain::Lines)]
        );
        assert_eq!(found[0].texts, [["let m = n + 1;"], ["let m = n - 2;"]]);
    }

    #[test]
    fn a_line_that_gains_a_token_is_shown_in_both_versions() {
        let old = "fn a(n: u8) -> bool {\n    n > 1\n}";
        let found = edits(old, &old.replace("> 1", ">= 1"));
        assert_eq!(found[0].texts, [["n > 1"], ["n >= 1"]]);
    }

    #[test]
    fn a_statement_that_is_gone_has_its_function_in_both_versions() {
        let [edit] = &edits("fn a() {\n    f();\n    h = 1;\n}", "fn a() {\n    f();\n}")[..]
        else {
            panic!()
        };
        assert!(edit.own[NEW].is_none());
        assert_eq!(
            edit.around.each_ref().map(|it| it[0].1.clone()),
            [1..=4, 1..=3]
        );
    }

    #[test]
    fn a_constant_leads_to_the_functions_that_use_it() {
        let old =
            "const A: u8 = 1;\nconst B: u8 = A;\nfn uses() -> u8 { B }\nfn calls() { uses(); }";
        let [edit] = &edits(old, &old.replace("= 1", "= 2"))[..] else {
            panic!()
        };
        assert_eq!(edit.grain, Grain::Users);
        assert_eq!(
            Vec::from_iter(edit.around[NEW].iter().map(|it| *it.1.start())),
            [1, 2, 3]
        );
    }

    #[test]
    fn bodies_that_change_places_and_imports_are_edits() {
        let both = |one: u8, other: u8| {
            format!(
                "impl A for T {{ fn f() -> u8 {{ {one} }} }}\nimpl B for T {{ fn f() -> u8 {{ {other} }} }}"
            )
        };
        assert_eq!(edits(&both(1, 2), &both(2, 1)).len(), 2);
        assert_eq!(
            edits("use a::f; fn g() { f() }", "use b::f; fn g() { f() }")[0].grain,
            Grain::Wide
        );
    }
}
