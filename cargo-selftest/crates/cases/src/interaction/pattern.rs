//! Regular expressions over service calls, and their text: `(Catalog::find Images::load?)*`.

use std::fmt;
use std::str::FromStr;

use super::Symbol;
use super::automaton::{Automaton, Move};

const NOTHING: &str = "ε";
const MARKS: &str = "()|*+?`";
const DEEPEST: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    Call(Symbol),
    /// With no parts, no call at all.
    Sequence(Vec<Pattern>),
    Choice(Vec<Pattern>),
    Optional(Box<Pattern>),
    /// Once or more.
    Plus(Box<Pattern>),
    Star(Box<Pattern>),
}

use Pattern::{Call, Choice, Optional, Plus, Sequence, Star};

/// The only part itself, or else what `several` makes of the parts.
fn single_or(parts: Vec<Pattern>, several: fn(Vec<Pattern>) -> Pattern) -> Pattern {
    <[Pattern; 1]>::try_from(parts).map_or_else(several, |[only]| only)
}

/// These build a pattern in its simplest form.
impl Pattern {
    pub const EMPTY: Pattern = Sequence(Vec::new());

    fn parts(&self) -> &[Pattern] {
        match self {
            Sequence(parts) => parts,
            other => std::slice::from_ref(other),
        }
    }

    pub fn sequence<'p>(patterns: impl IntoIterator<Item = &'p Pattern>) -> Pattern {
        let mut parts: Vec<Pattern> = Vec::new();
        for part in patterns.into_iter().flat_map(Pattern::parts) {
            match part {
                Star(body) if parts.ends_with(body.parts()) => {
                    parts.truncate(parts.len() - body.parts().len());
                    parts.push(Plus(body.clone()));
                }
                _ => parts.push(part.clone()),
            }
        }
        single_or(parts, Sequence)
    }

    /// The choice between the two, with any common start or end factored out.
    pub fn or(self, other: Pattern) -> Pattern {
        match (self, other) {
            (one, other) if one == other => one,
            (empty, other) | (other, empty) if empty == Pattern::EMPTY => other.optional(),
            (Optional(one), other) | (other, Optional(one)) => one.or(other).optional(),
            (one, Choice(others)) => others.into_iter().fold(one, Pattern::or),
            (one, other) => {
                let mut choices = match one {
                    Choice(choices) => choices,
                    one => vec![one],
                };
                let factored = choices
                    .iter()
                    .enumerate()
                    .find_map(|(at, known)| Some((at, known.factored_with(&other)?)));
                match factored {
                    Some((at, both)) => choices[at] = both,
                    None => choices.push(other),
                }
                choices.sort_by_cached_key(Pattern::to_string);
                single_or(choices, Choice)
            }
        }
    }

    fn factored_with(&self, other: &Pattern) -> Option<Pattern> {
        let (one, two) = (self.parts(), other.parts());
        let start = one.iter().zip(two).take_while(|(a, b)| a == b).count();
        let ends = one[start..].iter().rev().zip(two[start..].iter().rev());
        let end = ends.take_while(|(a, b)| a == b).count();
        (start + end > 0).then_some(())?;
        let [first, second] =
            [one, two].map(|parts| Pattern::sequence(&parts[start..parts.len() - end]));
        let middle = first.or(second);
        let (before, after) = (&one[..start], &one[one.len() - end..]);
        Some(Pattern::sequence(itertools::chain!(
            before,
            [&middle],
            after
        )))
    }

    pub fn optional(self) -> Pattern {
        match self {
            Plus(body) => Star(body),
            _ if self.may_be_empty() => self,
            _ => Optional(Box::new(self)),
        }
    }

    pub fn repeated(self) -> Pattern {
        match self {
            Plus(_) | Star(_) => self,
            _ if self == Pattern::EMPTY => self,
            _ if self.may_be_empty() => Star(Box::new(self.one_round())),
            _ => Plus(Box::new(self.one_round())),
        }
    }

    /// Inside a loop, `a+ | b` is `a | b`, and so is `a? b?`.
    fn one_round(self) -> Pattern {
        let is_choice = matches!(self, Choice(_)) || self.may_be_empty();
        match self {
            Optional(body) | Plus(body) | Star(body) => body.one_round(),
            Choice(parts) | Sequence(parts) if is_choice => parts
                .into_iter()
                .map(Pattern::one_round)
                .reduce(Pattern::or)
                .unwrap_or(Pattern::EMPTY),
            other => other,
        }
    }
}

impl Pattern {
    pub fn may_be_empty(&self) -> bool {
        match self {
            Call(_) => false,
            Sequence(parts) => parts.iter().all(Pattern::may_be_empty),
            Choice(parts) => parts.iter().any(Pattern::may_be_empty),
            Plus(body) => body.may_be_empty(),
            Optional(_) | Star(_) => true,
        }
    }

    /// How many calls it names.
    pub fn size(&self) -> usize {
        match self {
            Call(_) => 1,
            Sequence(parts) | Choice(parts) => parts.iter().map(Pattern::size).sum(),
            Optional(body) | Plus(body) | Star(body) => body.size(),
        }
    }

    /// Every service that it names.
    pub fn callees(&self) -> Vec<&str> {
        match self {
            Call(service) => vec![service],
            Sequence(parts) | Choice(parts) => parts.iter().flat_map(Pattern::callees).collect(),
            Optional(inner) | Plus(inner) | Star(inner) => inner.callees(),
        }
    }

    pub fn rename(&mut self, new_name: &dyn Fn(&str) -> String) {
        match self {
            Call(symbol) => *symbol = new_name(symbol).into(),
            Sequence(parts) | Choice(parts) => {
                parts.iter_mut().for_each(|part| part.rename(new_name))
            }
            Optional(body) | Plus(body) | Star(body) => body.rename(new_name),
        }
    }

    /// `None` if it would be too large.
    pub fn automaton(&self) -> Option<Automaton> {
        let mut moves = Vec::new();
        self.add_moves(0, 1, &mut 1, &mut moves);
        Automaton::of_moves(&moves)
    }

    fn add_moves(&self, from: usize, to: usize, last_state: &mut usize, moves: &mut Vec<Move>) {
        let fresh = |last_state: &mut usize| {
            *last_state += 1;
            *last_state
        };
        match self {
            Call(symbol) => moves.push((from, Some(symbol.clone()), to)),
            Sequence(parts) => {
                let end = parts.iter().fold(from, |from, part| {
                    let next = fresh(last_state);
                    part.add_moves(from, next, last_state, moves);
                    next
                });
                moves.push((end, None, to));
            }
            Choice(parts) => parts
                .iter()
                .for_each(|part| part.add_moves(from, to, last_state, moves)),
            Optional(body) | Plus(body) | Star(body) => {
                let (first, last) = (fresh(last_state), fresh(last_state));
                body.add_moves(first, last, last_state, moves);
                moves.extend([(from, None, first), (last, None, to)]);
                moves.extend((!matches!(self, Plus(_))).then_some((from, None, to)));
                moves.extend((!matches!(self, Optional(_))).then_some((last, None, first)));
            }
        }
    }
}

/// The length of the service id that the text starts with. Inside `<…>` an id may hold anything.
fn id_length(text: &str) -> usize {
    let mut depth = 0;
    let end = text.char_indices().find(|&(at, c)| {
        depth += i32::from(c == '<') - i32::from(c == '>' && !text[..at].ends_with('-'));
        depth <= 0 && (c.is_whitespace() || MARKS.contains(c))
    });
    end.map_or(text.len(), |(at, _)| at)
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (body, mark) = match self {
            Call(id) if id_length(id) < id.len() || **id == *NOTHING => return write!(f, "`{id}`"),
            Call(id) => return f.write_str(id),
            Sequence(parts) if parts.is_empty() => return f.write_str(NOTHING),
            Sequence(parts) => {
                let parts = parts.iter().map(|part| match part {
                    Choice(_) => format!("({part})"),
                    _ => part.to_string(),
                });
                return f.write_str(&itertools::join(parts, " "));
            }
            Choice(parts) => return f.write_str(&itertools::join(parts, " | ")),
            Optional(body) => (body, '?'),
            Plus(body) => (body, '+'),
            Star(body) => (body, '*'),
        };
        match **body {
            Call(_) => write!(f, "{body}{mark}"),
            _ => write!(f, "({body}){mark}"),
        }
    }
}

impl FromStr for Pattern {
    /// What is wrong.
    type Err = &'static str;

    fn from_str(mut text: &str) -> Result<Pattern, Self::Err> {
        let pattern = choice(&mut text, 0)?;
        text.is_empty()
            .then_some(pattern)
            .ok_or("a `)` closes nothing")
    }
}

fn eat(text: &mut &str, mark: char) -> bool {
    *text = text.trim_start();
    text.strip_prefix(mark).map(|rest| *text = rest).is_some()
}

/// Parses `a | b`. It keeps the form that was written, and does not simplify it.
fn choice(text: &mut &str, depth: usize) -> Result<Pattern, &'static str> {
    let mut choices = Vec::new();
    while choices.is_empty() || eat(text, '|') {
        let mut parts = vec![repetition(text, depth)?];
        while !text.is_empty() && !text.starts_with(['|', ')']) {
            parts.push(repetition(text, depth)?);
        }
        choices.push(single_or(parts, Sequence));
    }
    Ok(single_or(choices, Choice))
}

fn repetition(text: &mut &str, depth: usize) -> Result<Pattern, &'static str> {
    let body = if depth > DEEPEST {
        return Err("it is nested too deeply");
    } else if eat(text, '(') {
        let inner = choice(text, depth + 1)?;
        eat(text, ')')
            .then_some(inner)
            .ok_or("a `(` is not closed")?
    } else if eat(text, '`') {
        let id;
        (id, *text) = text.split_once('`').ok_or("a backtick is not closed")?;
        Call(id.into())
    } else {
        let id;
        (id, *text) = text.split_at(id_length(text));
        match id {
            "" => return Err("the name of a service is missing"),
            NOTHING => Pattern::EMPTY,
            _ => Call(id.into()),
        }
    };
    let marks: [(char, fn(_) -> _); 3] = [('?', Optional), ('+', Plus), ('*', Star)];
    let pattern = match marks.into_iter().find(|(mark, _)| eat(text, *mark)) {
        Some((_, wrap)) => wrap(Box::new(body)),
        None => body,
    };
    *text = text.trim_start();
    Ok(pattern)
}
