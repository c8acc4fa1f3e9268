//! Reads one frame. Every function gives `None` on bytes that the encoder cannot have written.

use std::sync::Arc;

use super::format::{MAX_VALUE_DEPTH, frame, outcome, tag};
use super::{Call, Direction, Entry, Link, Outcome, Signature, Site, packed};
use crate::value::{Object, Value};

/// What the frames so far have defined.
#[derive(Debug, Default)]
pub(super) struct Decoder {
    signatures: Vec<Arc<Signature>>,
    type_names: Vec<String>,
}

impl Decoder {
    /// `Some(None)` for a definition, and for a call that is not wanted.
    pub fn frame(&mut self, bytes: &[u8], wants_calls: bool) -> Option<Option<Entry>> {
        let input = &mut Input(bytes);
        let mut decoded = None;
        match input.byte()? {
            frame::TYPE_NAME => self.type_names.push(input.text()?),
            frame::SIGNATURE => self.signatures.push(Arc::new(signature(input)?)),
            frame::CALL | frame::INNER_CALL if !wants_calls => return Some(None),
            frame::CALL | frame::INNER_CALL => decoded = Some(Entry::Call(self.call(input)?)),
            frame::DROPPED => decoded = Some(Entry::Dropped(input.number()?)),
            frame::LINK => decoded = Some(Entry::Link(self.link(input)?)),
            _ => return None,
        }
        input.0.is_empty().then_some(decoded)
    }

    fn link(&self, input: &mut Input<'_>) -> Option<Link> {
        let signature = |input: &mut Input<'_>| self.signatures.get(input.count()?).cloned();
        Some(Link {
            direction: if input.flag()? {
                Direction::Sent
            } else {
                Direction::Received
            },
            trace: input.wide()?,
            span: input.number()?,
            call: input.number()?,
            signature: signature(input)?,
            caller: input.optional(signature)?,
            program: self.type_names.get(input.count()?)?.as_str().into(),
        })
    }

    fn call(&self, input: &mut Input<'_>) -> Option<Call> {
        let signature = Arc::clone(self.signatures.get(input.count()?)?);
        let start = input.number()?;
        let call = Call {
            signature,
            start,
            end: start.wrapping_add(input.number()?),
            parent: input.optional(|input| Some(start.wrapping_sub(input.number()?)))?,
            thread: input.number()?,
            truncated: input.flag()?,
            args: input.list(|input| self.value(input, 0))?,
            after: input.list(|input| Some((input.count()?, self.value(input, 0)?)))?,
            outcome: match input.byte()? {
                outcome::RETURNED => Outcome::Returned(self.value(input, 0)?),
                outcome::PANICKED => Outcome::Panicked(input.text()?),
                outcome::UNSEEN => Outcome::Unseen,
                _ => return None,
            },
        };
        // Readers index the parameters by these positions.
        let params = call.signature.params.len();
        (call.args.len() == params && call.after.iter().all(|(at, _)| *at < params)).then_some(call)
    }

    fn value(&self, input: &mut Input<'_>, depth: usize) -> Option<Value> {
        if depth > MAX_VALUE_DEPTH {
            return None;
        }
        let child = |input: &mut Input<'_>| self.value(input, depth + 1);
        Some(match input.byte()? {
            tag::TEXT => Value::Text(input.text()?),
            tag::BYTES => Value::Bytes(input.bytes()?.to_vec()),
            tag::OPAQUE => Value::Opaque,
            tag::CAPPED => Value::Capped,
            tag::SEQ => Value::Seq(input.list(child)?),
            tag::TUPLE => Value::Tuple(input.list(child)?),
            // Packed objects were in the order of their bytes.
            tag::SET => Value::Set(input.list(child)?).sorted(),
            tag::MAP => {
                Value::Map(input.list(|input| Some((child(input)?, child(input)?)))?).sorted()
            }
            tag::RECORD => Value::Record {
                name: input.text()?,
                fields: input.list(|input| Some((input.text()?, child(input)?)))?,
            },
            tag::REF => Value::Ref {
                address: input.number()?,
                target: Box::new(child(input)?),
            },
            tag::OBJECT => Value::Object(Box::new(Object {
                type_name: self.type_names.get(input.count()?)?.clone(),
                address: input.number()?,
                print: input.print()?,
                view: child(input)?,
                serialized: input.optional(child)?,
            })),
            kind @ (tag::PACKED | tag::PACKED_REF) => {
                let type_name = self.type_names.get(input.count()?)?;
                packed::unpack(type_name, input.bytes()?, kind == tag::PACKED_REF)?
            }
            other => input.scalar(other)?,
        })
    }
}

fn signature(input: &mut Input<'_>) -> Option<Signature> {
    let pair = |input: &mut Input<'_>| Some((input.text()?, input.text()?));
    let mut signature = Signature {
        site: Site {
            package: input.text()?,
            module: input.text()?,
            file: input.text()?,
            function: input.text()?,
            line: input.wide()?.try_into().ok()?,
            owner: input.optional(Input::text)?,
            trait_name: input.optional(Input::text)?,
            is_external: false,
        },
        self_type: input.optional(Input::text)?,
        generics: input.list(pair)?,
        params: input.list(pair)?,
        result: input.text()?,
    };
    signature.site.is_external = input.flag()?;
    Some(signature)
}

/// The bytes that are left to read.
pub(super) struct Input<'b>(pub &'b [u8]);

impl<'b> Input<'b> {
    /// The value that follows this tag.
    pub fn scalar(&mut self, tag: u8) -> Option<Value> {
        Some(match tag {
            tag::BOOL => Value::Bool(self.flag()?),
            tag::UNSIGNED => Value::unsigned(self.wide()?),
            tag::NEGATIVE => Value::Int(!i128::try_from(self.wide()?).ok()?),
            tag::FLOAT => Value::Float(self.number()?.swap_bytes()),
            tag::CHAR => Value::Char(char::from_u32(self.wide()?.try_into().ok()?)?),
            tag::STR => Value::Str(self.text()?),
            _ => return None,
        })
    }

    pub fn print(&mut self) -> Option<Vec<u16>> {
        self.list(|input| Some(u16::from_le_bytes([input.byte()?, input.byte()?])))
    }

    pub fn byte(&mut self) -> Option<u8> {
        let [first, rest @ ..] = self.0 else {
            return None;
        };
        self.0 = rest;
        Some(*first)
    }

    fn flag(&mut self) -> Option<bool> {
        match self.byte()? {
            0 => Some(false),
            1 => Some(true),
            _ => None,
        }
    }

    fn wide(&mut self) -> Option<u128> {
        let (mut number, mut shift) = (0, 0);
        while shift < u128::BITS {
            let byte = self.byte()?;
            number |= ((byte & 0x7f) as u128) << shift;
            if byte < 0x80 {
                return Some(number);
            }
            shift += 7;
        }
        None
    }

    pub fn number(&mut self) -> Option<u64> {
        self.wide()?.try_into().ok()
    }

    pub fn count(&mut self) -> Option<usize> {
        self.wide()?.try_into().ok()
    }

    pub fn bytes(&mut self) -> Option<&'b [u8]> {
        let length = self.count()?;
        let (bytes, rest) = self.0.split_at_checked(length)?;
        self.0 = rest;
        Some(bytes)
    }

    pub fn text(&mut self) -> Option<String> {
        str::from_utf8(self.bytes()?).ok().map(str::to_owned)
    }

    fn optional<T>(&mut self, item: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.flag()? {
            item(self).map(Some)
        } else {
            Some(None)
        }
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.count()?;
        // A damaged count must not decide how much is allocated.
        let mut items = Vec::with_capacity(count.min(64));
        while items.len() < count {
            items.push(item(self)?);
        }
        Some(items)
    }
}
