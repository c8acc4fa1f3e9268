//! Turns the texts of a recorded case into made-up ones, unless the workspace's files have them.
//!
//! No pattern finds a name or an address. So whatever came only from a run is replaced, by a text
//! that takes the same edges and gives the same kind of result.

pub mod committed;
mod known;
mod texts;
mod words;

use std::collections::BTreeSet;

use selftest_base::exit::Result;
use selftest_cases::case::Case;
use selftest_cases::subject::Reject;

pub use known::Known;
pub use texts::in_value;
pub use words::{Substitution, foreign_words as foreign_in};

const MOST_TRIES: usize = 2_500;
/// A number may have to meet a checksum, of which the rarest in use holds once in 97.
const DRAWS_OF_A_NUMBER: u64 = 400;
const DRAWS_OF_A_WORD: u64 = 12;
/// This many characters of a word reveal nothing, so they may stay.
const HARMLESS_LENGTH: usize = 2;

/// Tells whether a changed case still does what the original did.
pub type Check<'c> = &'c mut dyn FnMut(&Case) -> Result<bool>;

/// The foreign words of the case, each once.
pub fn foreign_words(case: &Case, known: &Known) -> Vec<String> {
    let (texts, mut seen) = (texts::of(case), BTreeSet::new());
    let words = texts
        .iter()
        .flat_map(|text| words::foreign_words(text, known));
    words
        .filter(|word| seen.insert(word.to_lowercase()))
        .map(str::to_owned)
        .collect()
}

pub fn has_text(case: &Case) -> bool {
    !texts::of(case).is_empty()
}

pub fn irreducible() -> Reject {
    Reject::new(
        "it needs a recorded text that is in none of the package's files, and no made-up one does the same",
        "if that text is no secret, use it in one of your tests; else make one in a `#[selftest::fixture]`",
    )
}

/// The case with made-up words in place of these. `None` if it does not do the same without one of them.
/// It may have new stubs, which the probe has to be prepared for.
pub fn reduced(
    case: &Case,
    words: &[String],
    known: &Known,
    does_the_same: Check,
) -> Result<Option<Case>> {
    let mut reducer = Reducer {
        case,
        known,
        does_the_same,
        done: Substitution::default(),
        tries: 0,
    };
    Ok(reducer
        .replace(words)?
        .then(|| texts::with_stubs(reducer.with(&reducer.done), case)))
}

struct Reducer<'r> {
    case: &'r Case,
    known: &'r Known,
    does_the_same: Check<'r>,
    done: Substitution,
    tries: usize,
}

impl Reducer<'_> {
    fn with(&self, substitution: &Substitution) -> Case {
        texts::rewrite(self.case, &|text| match self.known.contains(text) {
            true => text.to_owned(),
            false => substitution.apply(text),
        })
    }

    fn attempt(&mut self, words: &[String], kept: usize, draw: u64) -> Result<bool> {
        let mut substitution = self.done.clone();
        words
            .iter()
            .for_each(|word| substitution.set(word, kept, draw));
        self.tries += 1;
        let changed = self.with(&substitution);
        let works = self.tries <= MOST_TRIES && (self.does_the_same)(&changed)?;
        if works {
            self.done = substitution;
        }
        Ok(works)
    }

    /// Replaces all the words at once if that works, and otherwise each half in turn.
    fn replace(&mut self, words: &[String]) -> Result<bool> {
        match words {
            [] => Ok(true),
            _ if self.attempt(words, 0, 0)? => Ok(true),
            [word] => self.replace_with_care(word),
            _ => {
                let (first, second) = words.split_at(words.len() / 2);
                Ok(self.replace(first)? && self.replace(second)?)
            }
        }
    }

    /// The code looks at this word. It may stay if a file has it, and so may its start.
    fn replace_with_care(&mut self, word: &String) -> Result<bool> {
        let length = word.chars().count();
        let is_number = word.ends_with(|c: char| c.is_ascii_digit());
        if length <= HARMLESS_LENGTH || (self.known.has_name(word) && (!is_number || length <= 4)) {
            return Ok(true);
        }
        let start = |kept: usize| String::from_iter(word.chars().take(kept));
        let longest = (0..length.saturating_sub(3))
            .take(12)
            .rfind(|kept| *kept <= HARMLESS_LENGTH || self.known.contains(&start(*kept)));
        let starts = BTreeSet::from([0, HARMLESS_LENGTH.min(length - 1), longest.unwrap_or(0)]);
        for draw in 0..if is_number {
            DRAWS_OF_A_NUMBER
        } else {
            DRAWS_OF_A_WORD
        } {
            for &kept in &starts {
                if self.attempt(std::slice::from_ref(word), kept, draw)? {
                    return Ok(true);
                }
            }
        }
        Ok(self.known.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use selftest_cases::case::{Expr, Part, Step};

    fn check(text: &str, source: &str, holds: impl Fn(&str) -> bool) -> Option<String> {
        let known = Known::new(&BTreeSet::new(), [source.to_owned()]);
        let case = Case {
            steps: vec![Step::new(
                0,
                Part::Target,
                Expr::text(text),
                selftest_base::ty::Ty::UNIT,
            )],
            ..Case::default()
        };
        let words = foreign_words(&case, &known);
        let case = reduced(&case, &words, &known, &mut |case| {
            Ok(holds(&texts::of(case)[0]))
        });
        Some(texts::of(&case.unwrap()?).remove(0))
    }

    #[test]
    fn only_what_the_code_looks_at_and_the_source_has_stays() {
        let is_key = |text: &str| text.starts_with("Bearer KEYS") && text.len() == 21;
        assert_eq!(
            check("Bearer KEYSQWZXNMVBTR", "Bearer KEYS", is_key).unwrap(),
            "Bearer KEYSBLACKBERRY"
        );
        assert_eq!(check("Mira Voss", "", |_| true).unwrap(), "Pear Plum");
    }

    #[test]
    fn a_checksum_is_met_by_another_number() {
        let is_valid = |text: &str| {
            text.starts_with("DE") && text[2..].parse::<u64>().is_ok_and(|n| n % 97 == 1)
        };
        let made_up = check("DE970000000001", "", is_valid).unwrap();
        assert!(
            is_valid(&made_up) && !made_up.contains("0000000"),
            "{made_up}"
        );
    }

    #[test]
    fn a_text_that_nothing_can_stand_in_for_gives_no_case() {
        assert_eq!(check("hunter2go", "", |text| text == "hunter2go"), None);
    }
}
