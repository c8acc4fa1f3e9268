//! Seeds the older code of an edited crate, so that one build can run with any one edit taken back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;

use super::scan::{Scan, range_of};
use super::{ANY_ORDER, File, Kind, Mutant, Schemata, Site, SwitchId};
use crate::index::Index;
use crate::index::parse::{code_of, is_punct, is_word};

/// What a function or a constant was before some edits.
#[derive(Clone, Debug, PartialEq)]
pub struct Undo {
    pub name: String,
    /// The user's own file, and the item's last line there. A constant has none, since it is replaced at each use.
    pub place: Option<(PathBuf, usize)>,
    /// The body of a function, or an expression for a constant.
    pub code: String,
}

/// Adds the range of each path that ends in `name`.
fn uses(tokens: TokenStream, name: &str, found: &mut Vec<Range<usize>>) {
    let tokens = Vec::from_iter(tokens);
    for (position, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            uses(group.stream(), name, found);
        } else if is_word(token, name) {
            let (mut start, mut before) = (token, &tokens[..position]);
            while let [rest @ .., segment @ TokenTree::Ident(_), one, other] = before
                && is_punct(one, ':')
                && is_punct(other, ':')
            {
                (start, before) = (segment, rest);
            }
            found.push(range_of(start).start..range_of(token).end);
        }
    }
}

impl Schemata {
    /// The id of each mutant is the position of its undo. It is withdrawn until a crate has a place for it.
    pub fn of_undos(undos: &[Undo]) -> Schemata {
        let mut schemata = Schemata::default();
        for undo in undos {
            let switch = schemata.new_switch();
            schemata.add(Mutant {
                file: PathBuf::new(),
                line: 0,
                function: 0,
                change: String::new(),
                switch,
                setting: 1,
                shows_on: ANY_ORDER,
                sampled_from: None,
                is_withdrawn: true,
                code: match undo.place {
                    Some(_) => format!("return {}", undo.code),
                    None => undo.code.clone(),
                },
            });
        }
        schemata
    }

    /// Puts the undos that belong to this crate into it. `original` gives the user's own file for one of the index.
    pub fn place_undos(
        &mut self,
        undos: &[Undo],
        (index, sources): (&Index, &BTreeMap<PathBuf, String>),
        original: &dyn Fn(&Path) -> PathBuf,
    ) {
        for (path, text) in sources {
            let (scan, file) = (Scan::new(index, path, code_of(text)), original(path));
            let mut sites = Vec::new();
            for (body, (at, undo)) in itertools::iproduct!(&scan.bodies, undos.iter().enumerate()) {
                let (function, mut ranges) = (&index.functions[body.function], Vec::new());
                let kind = match &undo.place {
                    Some((own, line)) => {
                        let start = body.range.start + 1;
                        let is_here = (own, *line) == (&file, function.last_line)
                            && function.name.trim_start_matches("r#")
                                == undo.name.trim_start_matches("r#");
                        ranges.extend(is_here.then_some(start..start));
                        Kind::Statement
                    }
                    None => {
                        uses(body.block.to_token_stream(), &undo.name, &mut ranges);
                        Kind::Expression
                    }
                };
                self.mutants[at].is_withdrawn &= ranges.is_empty();
                sites.extend(ranges.into_iter().map(|range| Site {
                    range,
                    switch: at as SwitchId,
                    kind: kind.clone(),
                    is_withdrawn: false,
                }));
            }
            self.files.entry(path.clone()).or_insert(File {
                sites,
                text: scan.text.to_owned(),
                bodies: scan.bodies.iter().map(|body| body.range.clone()).collect(),
            });
        }
    }
}
