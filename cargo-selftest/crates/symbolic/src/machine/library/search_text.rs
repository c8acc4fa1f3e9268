//! The methods of `str` that take a pattern.

use std::rc::Rc;

use selftest_source::term::Term;

use super::chars::{self, is_whitespace};
use super::{Call, iterators, text};
use crate::machine::compare::same_bytes;
use crate::machine::{Flow, Machine, misfit, unmodelled};
use crate::value::{Text, Val};

enum Needle {
    Text(Vec<Term>),
    Whitespace,
    OneOf(Vec<Term>),
    Predicate(Val),
}

/// From where to where a needle was found.
type Span = (usize, usize);

fn part(text: Text) -> Val {
    Val::from(text).borrowed()
}

pub fn search_method(machine: &mut Machine, call: &Call, text: &Rc<Text>) -> Flow<Option<Val>> {
    const NAMES: &str = "starts_with ends_with strip_prefix strip_suffix contains find rfind split_once rsplit_once split rsplit \
            splitn split_terminator replace matches trim_matches trim_start_matches trim_end_matches";
    let needle = match (call.name, &call.args[..]) {
        ("trim" | "trim_start" | "trim_end" | "split_whitespace", []) => Needle::Whitespace,
        ("split_ascii_whitespace", []) => Needle::OneOf(
            "\t\n\x0c\r "
                .chars()
                .map(|space| Term::constant(selftest_source::term::Sort::Char, space.into()))
                .collect(),
        ),
        ("lines", []) => Needle::Text(Text::of("\n").bytes),
        ("splitn", [_, pattern]) => self::needle(machine, pattern)?,
        (name, [pattern, ..]) if selftest_source::index::listed(NAMES, name) => {
            self::needle(machine, pattern)?
        }
        _ => return Ok(None),
    };
    Ok(Some(match call.name {
        "starts_with" => Val::bool(match_at(machine, text, 0, &needle)?.is_some()),
        "strip_prefix" => {
            Val::option(match_at(machine, text, 0, &needle)?.map(|end| part(text.after(end))))
        }
        "ends_with" | "strip_suffix" => {
            let end = machine.log.pin(&text.length)?;
            let start = match_before(machine, text, end, &needle)?;
            if call.name == "ends_with" {
                Val::bool(start.is_some())
            } else {
                Val::option(start.map(|start| part(text.between(0, start))))
            }
        }
        "contains" => Val::bool(find(machine, text, 0, &needle)?.is_some()),
        "find" | "rfind" | "split_once" | "rsplit_once" => {
            let span = if call.name.starts_with('r') {
                find_last(machine, text, &needle)?
            } else {
                find(machine, text, 0, &needle)?
            };
            Val::option(span.map(|(start, end)| match call.name.ends_with("find") {
                true => Val::size(start),
                false => Val::tuple([part(text.between(0, start)), part(text.after(end))]),
            }))
        }
        _ if matches!(&needle, Needle::Text(bytes) if bytes.is_empty()) => {
            return unmodelled("an empty pattern");
        }
        name if name.starts_with("trim") => part(trimmed(machine, name, text, &needle)?),
        "rsplit" => split_from_end(machine, text, &needle)?,
        _ => split(machine, call, text, &needle)?,
    }))
}

fn split(machine: &mut Machine, call: &Call, text: &Text, needle: &Needle) -> Flow<Val> {
    let most = if call.name == "splitn" {
        machine.count(&call.args[0])?
    } else {
        usize::MAX
    };
    let (mut pieces, mut found, mut from) = (Vec::new(), Vec::new(), 0);
    while pieces.len() + 1 < most
        && let Some((start, end)) = find(machine, text, from, needle)?
    {
        let has_return = call.name == "lines"
            && start > from
            && machine
                .log
                .test(&text.bytes[start - 1].eq(&Text::of("\r").bytes[0]))?;
        pieces.push(text.between(from, start - usize::from(has_return)));
        found.push(text.between(start, end));
        from = end;
    }
    let drops_empty_end = matches!(call.name, "lines" | "split_terminator");
    if most > 0 && (!drops_empty_end || machine.log.has(&text.length, from)?) {
        // A search to the end has fixed the length.
        pieces.push(if pieces.len() + 1 < most {
            text.between(from, text.bytes.len())
        } else {
            text.after(from)
        });
    }
    match call.name {
        "replace" => {
            let glue = machine.text(&call.args[1])?;
            return Ok(joined(machine, &pieces, &glue)?.into());
        }
        "matches" => pieces = found,

        name if name.ends_with("whitespace") => pieces.retain(|piece| !piece.bytes.is_empty()),
        _ => {}
    }
    iterators::over(machine, pieces.into_iter().map(part))
}

/// Where matches overlap, that is not `split` reversed.
fn split_from_end(machine: &mut Machine, text: &Text, needle: &Needle) -> Flow<Val> {
    let (mut rest, mut pieces) = (text.between(0, machine.log.pin(&text.length)?), Vec::new());
    while let Some((start, end)) = find_last(machine, &rest, needle)? {
        pieces.push(part(rest.after(end)));
        rest = rest.between(0, start);
    }
    pieces.push(part(rest));
    iterators::over(machine, pieces)
}

pub fn joined(machine: &mut Machine, pieces: &[Text], glue: &Text) -> Flow<Text> {
    let mut parts = pieces.iter().flat_map(|piece| [glue, piece]).skip(1);
    parts.try_fold(Text::of(""), |whole, piece| {
        text::concatenated(machine, &whole, piece)
    })
}

fn needle(machine: &mut Machine, pattern: &Val) -> Flow<Needle> {
    Ok(match pattern.peeled() {
        Val::Scalar(character) if !character.is_constant() => Needle::OneOf(vec![character]),
        Val::Scalar(_) | Val::Text(_) => {
            let text = text::as_text(machine, pattern)?;
            machine.log.pin(&text.length)?;
            Needle::Text(text.bytes.clone())
        }
        Val::List(_) => Needle::OneOf(
            iterators::drain(machine, pattern.clone())?
                .iter()
                .map(|item| machine.types.scalar(item))
                .collect::<Flow<_>>()?,
        ),
        Val::Callable(_) => Needle::Predicate(pattern.clone()),
        _ => return misfit(pattern),
    })
}

fn accepts(machine: &mut Machine, needle: &Needle, character: Term) -> Flow<bool> {
    match needle {
        Needle::Predicate(predicate) => machine.satisfies(predicate, character.into()),
        Needle::OneOf(set) => machine.log.test(
            &set.iter()
                .fold(Term::bool(false), |any, one| any.or(&character.eq(one))),
        ),
        _ => machine.log.test(&is_whitespace(&character)),
    }
}

/// Where the needle ends, if it starts here.
fn match_at(machine: &mut Machine, text: &Text, at: usize, needle: &Needle) -> Flow<Option<usize>> {
    machine.log.charge(1)?;
    let Needle::Text(bytes) = needle else {
        if !machine.log.has(&text.length, at)? {
            return Ok(None);
        }
        let (character, width) = chars::character_at(machine, text, at)?;
        return Ok(accepts(machine, needle, character)?.then_some(at + width));
    };
    let end = at + bytes.len();
    if end > 0 && !machine.log.has(&text.length, end - 1)? {
        return Ok(None);
    }
    machine.log.charge(bytes.len())?;
    let mut same = same_bytes(&text.bytes[at..], bytes);
    if let Some(name) = text
        .name
        .as_ref()
        .filter(|_| bytes.iter().all(Term::is_constant))
    {
        let from = if at == 0 {
            String::new()
        } else {
            format!("[{at}..]")
        };
        same = same.labelled(
            format!(
                "{name}{from}.starts_with({:?})",
                Text::from_bytes(bytes.clone()).now()
            ),
            None,
        );
    }
    Ok(machine.log.test(&same)?.then_some(end))
}

/// Where the needle starts, if it ends here.
fn match_before(
    machine: &mut Machine,
    text: &Text,
    end: usize,
    needle: &Needle,
) -> Flow<Option<usize>> {
    match needle {
        Needle::Text(bytes) if bytes.len() > end => Ok(None),
        Needle::Text(bytes) => {
            Ok(match_at(machine, text, end - bytes.len(), needle)?.map(|_| end - bytes.len()))
        }
        _ if end == 0 => Ok(None),
        _ => {
            let (character, width) = chars::character_before(machine, text, end)?;
            Ok(accepts(machine, needle, character)?.then_some(end - width))
        }
    }
}

fn find(machine: &mut Machine, text: &Text, mut at: usize, needle: &Needle) -> Flow<Option<Span>> {
    loop {
        if let Some(end) = match_at(machine, text, at, needle)? {
            return Ok(Some((at, end)));
        }
        if !machine.log.has(&text.length, at)? {
            return Ok(None);
        }
        at += if matches!(needle, Needle::Text(_)) {
            1
        } else {
            chars::character_at(machine, text, at)?.1
        };
    }
}

fn find_last(machine: &mut Machine, text: &Text, needle: &Needle) -> Flow<Option<Span>> {
    let mut end = machine.log.pin(&text.length)?;
    loop {
        match match_before(machine, text, end, needle)? {
            Some(start) => return Ok(Some((start, end))),
            None if end == 0 => return Ok(None),
            None if matches!(needle, Needle::Text(_)) => end -= 1,
            None => end -= chars::character_before(machine, text, end)?.1,
        }
    }
}

fn trimmed(machine: &mut Machine, name: &str, text: &Text, needle: &Needle) -> Flow<Text> {
    let (at_start, at_end) = (!name.contains("end"), !name.contains("start"));
    let mut start = 0;
    while at_start && let Some(end) = match_at(machine, text, start, needle)? {
        start = end;
    }
    if !at_end {
        return Ok(text.after(start));
    }
    let mut end = machine.log.pin(&text.length)?;
    while end > start
        && let Some(before) = match_before(machine, text, end, needle)?
    {
        end = before;
    }
    Ok(text.between(start, end.max(start)))
}
