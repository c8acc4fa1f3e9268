//! `str` and `String`, but for what takes a pattern.

use std::rc::Rc;

use selftest_source::program::term::{Op, Sort, Term};

use super::Call;
use super::chars::in_ascii_case;
use crate::machine::{Flow, Machine, Stop, all};
use crate::value::{Adapter, List, Text, Val};

pub const NO_BOUNDARY: &str = "byte index is not a char boundary";

impl Machine<'_> {
    pub(super) fn text_method(&mut self, call: &Call, text: &Rc<Text>) -> Flow<Option<Val>> {
        self.charge(text.bytes.len() / 8)?;
        let bytes = |kind: &str| {
            let items = text
                .bytes
                .iter()
                .map(|byte| Val::from(byte.clone()).cell())
                .collect();
            Val::from(List {
                kind: kind.into(),
                items,
                length: Some(text.length.clone()),
                args: Rc::new([]),
            })
        };
        let characters =
            |adapter| Val::iter(adapter, [call.value.clone(), Val::size(0), Val::size(0)]);
        let in_case = |text: &Text, is_upper| Text {
            bytes: text
                .bytes
                .iter()
                .map(|byte| in_ascii_case(byte, is_upper))
                .collect(),
            length: text.length.clone(),
            name: None,
        };
        Ok(Some(match (call.name, &call.args[..]) {
            ("len", []) => text.length.clone().into(),
            ("is_empty", []) => text.length.with(Op::Eq, 0).into(),
            ("as_str" | "as_mut_str", []) => call.place.reference(),
            ("to_string" | "into_boxed_str" | "into_string", []) => call.value.clone(),
            ("as_bytes", []) => bytes("Slice").borrowed(),
            ("into_bytes", []) => bytes("Vec"),
            ("bytes", []) => self.iterate(bytes("Vec"))?,
            ("chars", []) => characters(Adapter::Chars),
            ("char_indices", []) => characters(Adapter::CharIndices),
            ("is_ascii", []) => self.is_ascii(text)?.into(),
            ("parse", []) => {
                let ty = self.wanted(call.generics.first());
                self.parse(&call.value, &ty)?
            }
            ("is_char_boundary", [at]) => {
                let at = self.scalar_of(at, Sort::USIZE)?;
                Val::bool(self.test(&at.le(&text.length))? && self.is_boundary(text, &at)?)
            }
            ("get", [range]) => match self.substring(text, range) {
                Err(Stop::Panic(_)) => self.option(None),
                found => self.option(Some(Val::from(found?).borrowed())),
            },
            ("split_at", [at]) => {
                let at = self.offset(text, at)?;
                self.tuple(
                    [text.between(0, at), text.after(at)].map(|part| Val::from(part).borrowed()),
                )
            }
            ("to_ascii_uppercase" | "to_ascii_lowercase", []) => {
                in_case(text, call.name.contains("upper")).into()
            }
            ("to_uppercase" | "to_lowercase", []) => match self
                .is_ascii(text)
                .and_then(|is_ascii| self.test(&is_ascii))?
            {
                true => in_case(text, call.name == "to_uppercase").into(),
                false if call.name == "to_uppercase" => {
                    Text::derived(&text.now().to_uppercase(), text.is_constant()).into()
                }
                false => Text::derived(&text.now().to_lowercase(), text.is_constant()).into(),
            },
            ("eq_ignore_ascii_case", [other]) => {
                let other = self.text(other)?;
                self.equal(&in_case(text, true).into(), &in_case(&other, true).into())?
                    .into()
            }
            ("repeat", [count]) => {
                let (count, length) = (self.count(count)?, self.pin(&text.length)?);
                self.charge(count.saturating_mul(length))?;
                Text::from_bytes(
                    text.bytes
                        .iter()
                        .cycle()
                        .take(count * length)
                        .cloned()
                        .collect(),
                )
                .into()
            }
            ("reserve" | "reserve_exact", [more]) => self.reserve(more)?,
            ("shrink_to_fit", []) => self.unit(),
            _ => {
                return self
                    .change_text(call, text)?
                    .map_or_else(|| self.search_method(call, text), |found| Ok(Some(found)));
            }
        }))
    }

    fn change_text(&mut self, call: &Call, text: &Rc<Text>) -> Flow<Option<Val>> {
        let mut result = self.unit();
        let changed = match (call.name, &call.args[..]) {
            ("clear", []) => Text::of(""),
            ("push" | "push_str" | "write_str" | "write_char" | "write_fmt", [more]) => {
                if call.name.starts_with("write") {
                    result = self.result(Ok(result));
                }
                let more = self.as_text(more)?;
                self.concatenated(text, &more)?
            }
            ("extend", [items]) => {
                self.drain(items.clone())?
                    .iter()
                    .try_fold(Text::clone(text), |text, item| {
                        let more = self.as_text(item)?;
                        self.concatenated(&text, &more)
                    })?
            }
            ("insert" | "insert_str", [at, more]) => {
                let (at, more) = (self.offset(text, at)?, self.as_text(more)?);
                let start = self.concatenated(&text.between(0, at), &more)?;
                self.concatenated(&start, &text.after(at))?
            }
            ("pop", []) => {
                let end = self.pin(&text.length)?;
                let last = (end > 0)
                    .then(|| self.character_before(text, end))
                    .transpose()?;
                result = self.option(last.clone().map(|(character, _)| character.into()));
                text.between(0, end - last.map_or(0, |(_, width)| width))
            }
            ("remove", [at]) => {
                let at = self.offset(text, at)?;
                self.check(
                    &Term::size(at).lt(&text.length),
                    "cannot remove a char from the end of a string",
                )?;
                let (character, width) = self.character_at(text, at)?;
                result = character.into();
                self.concatenated(&text.between(0, at), &text.after(at + width))?
            }
            ("truncate", [at]) => match self
                .scalar_of(at, Sort::USIZE)
                .and_then(|at| self.test(&at.le(&text.length)))?
            {
                true => text.between(0, self.offset(text, at)?),
                false => Text::clone(text),
            },
            ("split_off", [at]) => {
                let at = self.offset(text, at)?;
                result = text.after(at).into();
                text.between(0, at)
            }
            _ => return Ok(None),
        };
        call.place.set(changed.into());
        Ok(Some(result))
    }

    /// A text, or a character as one.
    pub(super) fn as_text(&mut self, value: &Val) -> Flow<Rc<Text>> {
        match value.peeled() {
            Val::Scalar(character) => self.encoded(&character).map(Rc::new),
            _ => self.text(value),
        }
    }

    pub fn concatenated(&mut self, start: &Text, end: &Text) -> Flow<Text> {
        self.charge((start.bytes.len() + end.bytes.len()) / 4)?;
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
        Ok(Text {
            bytes: start.bytes.iter().cloned().chain(shifted).collect(),
            length,
            name: None,
        })
    }

    fn is_ascii(&mut self, text: &Text) -> Flow<Term> {
        self.pin(&text.length)?;
        Ok(all(text
            .bytes
            .iter()
            .map(|byte| byte.with(Op::Le, 0x7f))
            .collect()))
    }

    /// The offset must not be past the end.
    fn is_boundary(&mut self, text: &Text, at: &Term) -> Flow<bool> {
        if (at.is_constant() && at.bits == 0) || self.test(&at.eq(&text.length))? {
            return Ok(true);
        }
        let at = self.pin(at)?;
        let is_boundary = text.bytes[at].is_continuation().not();
        self.test(&match &text.name {
            Some(name) => is_boundary.labelled(format!("{name}.is_char_boundary({at})"), None),
            None => is_boundary,
        })
    }

    fn check_offset(&mut self, text: &Text, at: &Term) -> Flow<()> {
        self.check(&at.le(&text.length), "byte index is out of bounds")?;
        let is_boundary = self.is_boundary(text, at)?;
        self.check(&Term::bool(is_boundary), NO_BOUNDARY)
    }

    fn offset(&mut self, text: &Text, at: &Val) -> Flow<usize> {
        let at = self.scalar_of(at, Sort::USIZE)?;
        self.check_offset(text, &at)?;
        self.pin(&at)
    }

    pub(super) fn substring(&mut self, text: &Text, range: &Val) -> Flow<Text> {
        let (start, end) = self.bounds(range, &text.length)?;
        self.check_offset(text, &start)?;
        self.check_offset(text, &end)?;
        let first = self.pin(&start)?;
        Ok(Text {
            bytes: text.bytes[first..end.bits as usize].to_vec(),
            length: end.with(Op::Sub, first as i128),
            name: None,
        })
    }
}
