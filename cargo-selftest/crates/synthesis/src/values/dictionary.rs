//! The constants of a crate's source, from which inputs are made.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use proc_macro2::{TokenStream, TokenTree};
use regex::Regex;
use selftest_base::exit::Result;
use selftest_cases::subject::Subject;
use syn::Lit;

const LONGEST_TEXT: usize = 48;

/// What a comment quotes, such as an example of the input.
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"`([^`"]+)`|"([^`"]+)""#).expect("the pattern is valid"));

#[derive(Clone, Default)]
pub struct Constants {
    pub integers: Vec<i128>,
    pub floats: Vec<f64>,
    pub texts: Vec<String>,
}

#[derive(Default)]
pub struct Dictionary {
    /// Those of each file with their lines, in order.
    literals: BTreeMap<PathBuf, Vec<(usize, Constants)>>,
}

impl Constants {
    fn add_text(&mut self, text: &str) {
        self.texts
            .extend((text.len() <= LONGEST_TEXT).then(|| text.to_owned()));
        // A pattern or a format holds pieces of what it matches.
        let numbers = text
            .split(|c: char| !c.is_ascii_digit())
            .filter(|digits| (1..=8).contains(&digits.len()));
        self.texts.extend(numbers.map(str::to_owned));
    }

    fn of(literal: Lit, is_doc: bool) -> Constants {
        let mut found = Constants::default();
        match literal {
            Lit::Str(text) if is_doc => {
                let text = text.value();
                let quoted = QUOTED
                    .captures_iter(&text)
                    .filter_map(|quote| quote.get(1).or(quote.get(2)));
                let is_data = |text: &&str| {
                    text.len() <= LONGEST_TEXT
                        && !text
                            .chars()
                            .all(|c| c.is_alphabetic() || "_:()<>&".contains(c))
                };
                found.texts.extend(
                    quoted
                        .map(|quote| quote.as_str())
                        .filter(is_data)
                        .map(str::to_owned),
                );
            }
            Lit::Str(text) => found.add_text(&text.value()),
            Lit::ByteStr(bytes) => found.add_text(&String::from_utf8_lossy(&bytes.value())),
            Lit::Char(c) => found.texts.push(c.value().into()),
            Lit::Byte(byte) => {
                found.integers.push(byte.value().into());
                found.texts.push(char::from(byte.value()).into());
            }
            Lit::Int(number) => found.integers.extend(number.base10_parse::<i128>()),
            Lit::Float(number) => found.floats.extend(number.base10_parse::<f64>()),
            _ => {}
        }
        found
    }

    fn gathered<'c>(all: impl Iterator<Item = &'c Constants> + Clone) -> Constants {
        let integers: BTreeSet<i128> = all.clone().flat_map(|one| &one.integers).copied().collect();
        let floats: BTreeSet<u64> = all
            .clone()
            .flat_map(|one| &one.floats)
            .map(|float| float.to_bits())
            .collect();
        let texts: BTreeSet<&String> = all.flat_map(|one| &one.texts).collect();
        Constants {
            integers: integers.into_iter().collect(),
            floats: floats.into_iter().map(f64::from_bits).collect(),
            texts: texts.into_iter().cloned().collect(),
        }
    }
}

impl Dictionary {
    pub fn of(subject: &Subject, read: impl Fn(&Path) -> Result<String>) -> Result<Dictionary> {
        let mut dictionary = Dictionary::default();
        for file in &subject.index.files {
            dictionary.read(file, &read(file)?);
        }
        Ok(dictionary)
    }

    pub fn read(&mut self, file: &Path, source: &str) {
        self.walk(file, source.parse().unwrap_or_default());
    }

    /// Adds the characters that libraries tend to treat apart, for code whose own literals are not read.
    pub fn add_odd_characters(&mut self) {
        let odd = "\0\t\r\x1b\x7f\"'\\%&#\u{a0}\u{ad}\u{130}\u{301}\u{200d}\u{2028}\u{fe0f}\u{feff}\u{10ffff}";
        let constants = Constants {
            texts: odd.chars().map(String::from).collect(),
            ..Constants::default()
        };
        self.literals.insert(PathBuf::new(), vec![(0, constants)]);
    }

    fn walk(&mut self, file: &Path, tokens: TokenStream) {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let is_doc = matches!(&tokens[..], [TokenTree::Ident(name), _, _] if name == "doc");
        for token in tokens {
            match token {
                TokenTree::Group(group) => self.walk(file, group.stream()),
                TokenTree::Literal(literal) => {
                    let line = literal.span().start().line;
                    let own = self.literals.entry(file.to_owned()).or_default();
                    own.push((line, Constants::of(Lit::new(literal), is_doc)));
                }
                _ => {}
            }
        }
    }

    pub fn all(&self) -> Constants {
        Constants::gathered(
            self.literals
                .values()
                .flatten()
                .map(|(_, constants)| constants),
        )
    }

    pub fn within(&self, file: &Path, lines: RangeInclusive<usize>) -> Constants {
        let all = self.literals.get(file).into_iter().flatten();
        Constants::gathered(
            all.filter(|(line, _)| lines.contains(line))
                .map(|(_, constants)| constants),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_has_literals_the_digits_of_patterns_and_what_comments_quote() {
        let (mut dictionary, file) = (Dictionary::default(), Path::new("lib.rs"));
        dictionary.read(file, "/// Takes `1.2-rc`, as `Self::new` does.\nfn f() { g(0x10, 2.5, '-') }\nconst CARD: &str = \"^(51|4)\";");
        assert_eq!(
            dictionary.all().texts,
            ["-", "1.2-rc", "4", "51", "^(51|4)"]
        );
        let own = dictionary.within(file, 2..=2);
        assert_eq!(
            (own.integers, own.floats, own.texts),
            (vec![16], vec![2.5], vec!["-".to_owned()])
        );
    }
}
