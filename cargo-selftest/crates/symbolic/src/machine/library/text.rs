//! `str` and `String`, but for what takes a pattern.

use std::rc::Rc;

use selftest_source::term::{Op, Sort, Term};

use super::chars::{self, in_ascii_case};
use super::{Call, functions, iterators, numbers, search_text, slices};
use crate::machine::{Flow, Machine, Stop, all, compare};
use crate::value::{Adapter, Text, Val};

pub const NO_BOUNDARY: &str = "byte index is not a char boundary";

pub fn text_method(machine: &mut Machine, call: &Call, text: &Rc<Text>) -> Flow<Option<Val>> {
    machine.log.charge(text.bytes.len() / 8)?;
    let bytes = |kind| Val::from(text.as_list(kind));
    let in_case = |text: &Text, is_upper| {
        let bytes = text.bytes.iter().map(|byte| in_ascii_case(byte, is_upper));
        Val::from(Text::new(bytes.collect(), text.length.clone()))
    };
    Ok(Some(match (call.name, &call.args[..]) {
        ("len", []) => text.length.clone().into(),
        ("is_empty", []) => text.length.with(Op::Eq, 0).into(),
        ("as_str" | "as_mut_str", []) => call.place.reference(),
        ("to_string" | "into_boxed_str" | "into_string", []) => call.value.clone(),
        ("as_bytes", []) => bytes("Slice").borrowed(),
        ("into_bytes", []) => bytes("Vec"),
        ("bytes", []) => iterators::iterate(machine, bytes("Vec"))?,
        ("chars", []) => iterators::through(Adapter::Chars, call.value.clone()),
        ("char_indices", []) => iterators::through(Adapter::CharIndices, call.value.clone()),
        ("is_ascii", []) => is_ascii(machine, text)?.into(),
        ("parse", []) => {
            let ty = machine.wanted(call.generics.first());
            numbers::parse(machine, &call.value, &ty)?
        }
        ("is_char_boundary", [at]) => {
            let at = machine.size(at)?;
            Val::bool(
                machine.log.test(&at.le(&text.length))? && self::is_boundary(machine, text, &at)?,
            )
        }
        ("get", [range]) => match substring(machine, text, range) {
            Err(Stop::Panic(_)) => Val::option(None),
            found => Val::option(Some(Val::from(found?).borrowed())),
        },
        ("split_at", [at]) => {
            let at = offset(machine, text, at)?;
            Val::tuple([text.between(0, at), text.after(at)].map(|part| Val::from(part).borrowed()))
        }
        ("to_ascii_uppercase" | "to_ascii_lowercase", []) => {
            in_case(text, call.name.contains("upper"))
        }
        ("to_uppercase" | "to_lowercase", []) => {
            match is_ascii(machine, text).and_then(|is_ascii| machine.log.test(&is_ascii))? {
                true => in_case(text, call.name == "to_uppercase"),
                false if call.name == "to_uppercase" => {
                    Text::derived(&text.now().to_uppercase(), text.is_constant()).into()
                }
                false => Text::derived(&text.now().to_lowercase(), text.is_constant()).into(),
            }
        }
        ("eq_ignore_ascii_case", [other]) => {
            let other = machine.text(other)?;
            compare::equal(machine, &in_case(text, true), &in_case(&other, true))?.into()
        }
        ("repeat", [count]) => {
            let (count, length) = (machine.count(count)?, machine.log.pin(&text.length)?);
            machine.log.charge(count.saturating_mul(length))?;
            let bytes = text.bytes.iter().cycle().take(count * length);
            Text::from_bytes(bytes.cloned().collect()).into()
        }
        ("reserve" | "reserve_exact", [more]) => functions::reserve(machine, more)?,
        ("shrink_to_fit", []) => Val::unit(),
        _ => return change_text(machine, call, text),
    }))
}

fn change_text(machine: &mut Machine, call: &Call, text: &Rc<Text>) -> Flow<Option<Val>> {
    let mut result = Val::unit();
    let changed = match (call.name, &call.args[..]) {
        ("clear", []) => Text::of(""),
        ("push" | "push_str" | "write_str" | "write_char" | "write_fmt", [more]) => {
            if call.name.starts_with("write") {
                result = Val::ok(result);
            }
            let more = as_text(machine, more)?;
            concatenated(machine, text, &more)?
        }
        ("extend", [items]) => iterators::drain(machine, items.clone())?.iter().try_fold(
            Text::clone(text),
            |text, item| {
                let more = as_text(machine, item)?;
                concatenated(machine, &text, &more)
            },
        )?,
        ("insert" | "insert_str", [at, more]) => {
            let (at, more) = (offset(machine, text, at)?, as_text(machine, more)?);
            let start = concatenated(machine, &text.between(0, at), &more)?;
            concatenated(machine, &start, &text.after(at))?
        }
        ("pop", []) => {
            let end = machine.log.pin(&text.length)?;
            let last = (end > 0)
                .then(|| chars::character_before(machine, text, end))
                .transpose()?;
            result = Val::option(last.clone().map(|(character, _)| character.into()));
            text.between(0, end - last.map_or(0, |(_, width)| width))
        }
        ("remove", [at]) => {
            let at = offset(machine, text, at)?;
            machine.log.check(
                &Term::size(at).lt(&text.length),
                "cannot remove a char from the end of a string",
            )?;
            let (character, width) = chars::character_at(machine, text, at)?;
            result = character.into();
            concatenated(machine, &text.between(0, at), &text.after(at + width))?
        }
        ("truncate", [at]) => match machine
            .size(at)
            .and_then(|at| machine.log.test(&at.le(&text.length)))?
        {
            true => text.between(0, offset(machine, text, at)?),
            false => Text::clone(text),
        },
        ("split_off", [at]) => {
            let at = offset(machine, text, at)?;
            result = text.after(at).into();
            text.between(0, at)
        }
        _ => return search_text::search_method(machine, call, text),
    };
    call.place.set(changed.into());
    Ok(Some(result))
}

/// A text, or a character as one.
pub fn as_text(machine: &mut Machine, value: &Val) -> Flow<Rc<Text>> {
    match value.peeled() {
        Val::Scalar(character) => chars::encoded(machine, &character).map(Rc::new),
        _ => machine.text(value),
    }
}

pub fn concatenated(machine: &mut Machine, start: &Text, end: &Text) -> Flow<Text> {
    machine
        .log
        .charge((start.bytes.len() + end.bytes.len()) / 4)?;
    let length = start.length.binary(Op::Add, &end.length);
    // Where `end` begins depends on the length of `start`. That is no branch until someone reads it.
    let is_fixed = start.length.is_constant();
    let shifted = end.bytes.iter().map(|byte| {
        if is_fixed {
            byte.clone()
        } else {
            Term::sampled(Sort::U8, byte.bits)
        }
    });
    let bytes = start.bytes.iter().cloned().chain(shifted);
    Ok(Text::new(bytes.collect(), length))
}

fn is_ascii(machine: &mut Machine, text: &Text) -> Flow<Term> {
    machine.log.pin(&text.length)?;
    Ok(all(text.bytes.iter().map(|byte| byte.with(Op::Le, 0x7f))))
}

/// The offset must not be past the end.
fn is_boundary(machine: &mut Machine, text: &Text, at: &Term) -> Flow<bool> {
    if (at.is_constant() && at.bits == 0) || machine.log.test(&at.eq(&text.length))? {
        return Ok(true);
    }
    let at = machine.log.pin(at)?;
    let is_boundary = text.bytes[at].is_continuation().not();
    machine.log.test(&match &text.name {
        Some(name) => is_boundary.labelled(format!("{name}.is_char_boundary({at})"), None),
        None => is_boundary,
    })
}

fn check_offset(machine: &mut Machine, text: &Text, at: &Term) -> Flow<()> {
    machine
        .log
        .check(&at.le(&text.length), "byte index is out of bounds")?;
    let is_boundary = self::is_boundary(machine, text, at)?;
    machine.log.check(&Term::bool(is_boundary), NO_BOUNDARY)
}

fn offset(machine: &mut Machine, text: &Text, at: &Val) -> Flow<usize> {
    let at = machine.size(at)?;
    check_offset(machine, text, &at)?;
    machine.log.pin(&at)
}

pub fn substring(machine: &mut Machine, text: &Text, range: &Val) -> Flow<Text> {
    let (start, end) = slices::bounds(machine, range, &text.length)?;
    check_offset(machine, text, &start)?;
    check_offset(machine, text, &end)?;
    let first = machine.log.pin(&start)?;
    let bytes = text.bytes[first..end.bits as usize].to_vec();
    Ok(Text::new(bytes, end.with(Op::Sub, first as i128)))
}
