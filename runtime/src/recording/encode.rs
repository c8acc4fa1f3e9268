//! Writes calls as frames.

use std::borrow::Borrow;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::format::{COMPLETE, MAGIC, VERSION, frame, outcome, tag};
use super::{Call, Direction, Link, Outcome, Signature};
use crate::lock;
use crate::value::{Object, Value};

/// The signatures and names that have a number, and the frames that say so.
#[derive(Debug, Default)]
struct Definitions {
    signatures: HashMap<Arc<Signature>, usize>,
    names: BTreeMap<String, usize>,
    frames: Output,
}

/// The numbers of static names and of signatures, sorted by their address and a name's length.
#[derive(Debug, Default)]
struct ByPlace(Vec<((usize, usize), usize)>);

/// Encodes the calls of one file. Each signature and type name is written once, ahead of its first use.
#[derive(Debug, Default)]
pub struct Encoder {
    definitions: Arc<Mutex<Definitions>>,
    /// How many bytes of those the file has.
    defined: usize,
    type_names: BTreeMap<String, usize>,
    by_place: ByPlace,
    /// Holding a signature keeps its address from being used again.
    held: Vec<Arc<Signature>>,
    /// The frame that is being built.
    call: Output,
}

impl Encoder {
    /// The bytes that a recording starts with.
    pub fn header() -> Vec<u8> {
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &[COMPLETE]].concat()
    }

    /// Appends the frames of `call` to `file`.
    pub fn encode(&mut self, call: &Call<impl Borrow<Arc<Signature>>>, file: &mut Vec<u8>) {
        self.build_call(call, true);
        self.define(file);
        self.append(file);
    }

    /// Appends the frames of `link` to `file`.
    pub fn encode_link(&mut self, link: &Link, file: &mut Vec<u8>) {
        self.build_link(link);
        self.define(file);
        self.append(file);
    }

    /// Appends the frame which says that `count` more behaviours were left out.
    pub fn encode_dropped(&mut self, count: u64, file: &mut Vec<u8>) {
        self.call.0.clear();
        self.call.byte(frame::DROPPED).number(count);
        self.append(file);
    }

    /// One that gives everything the same number, so that the frames of both can go into one file.
    #[cfg(feature = "instrumented")]
    pub(crate) fn sibling(&self) -> Encoder {
        Encoder {
            definitions: Arc::clone(&self.definitions),
            ..Encoder::default()
        }
    }

    /// Appends the definitions that it has not appended yet.
    pub(crate) fn define(&mut self, file: &mut Vec<u8>) {
        let frames = &lock(&self.definitions).frames.0;
        file.extend_from_slice(&frames[self.defined..]);
        self.defined = frames.len();
    }

    /// Appends the frame that was built last.
    pub(crate) fn append(&self, file: &mut Vec<u8>) {
        let mut out = Output(std::mem::take(file));
        out.bytes(&self.call.0);
        *file = out.0;
    }

    pub(crate) fn build_call(&mut self, call: &Call<impl Borrow<Arc<Signature>>>, is_last: bool) {
        let signature = self.signature(call.signature.borrow());
        self.call.0.clear();
        self.call.byte(if is_last {
            frame::CALL
        } else {
            frame::INNER_CALL
        });
        self.call.count(signature);
        self.call.number(call.start);
        self.call.number(call.end.wrapping_sub(call.start));
        self.call.flag(call.parent.is_some());
        if let Some(parent) = call.parent {
            self.call.number(call.start.wrapping_sub(parent));
        }
        self.call.number(call.thread);
        self.call.flag(call.truncated);
        self.values(&call.args);
        self.call.count(call.after.len());
        for (position, value) in &call.after {
            self.call.count(*position);
            self.value(value);
        }
        match &call.outcome {
            Outcome::Returned(value) => {
                self.call.byte(outcome::RETURNED);
                self.value(value);
            }
            Outcome::Panicked(message) => self.call.byte(outcome::PANICKED).text(message),
            Outcome::Unseen => self.call.0.push(outcome::UNSEEN),
        }
    }

    pub(crate) fn build_link(&mut self, link: &Link) {
        let mut out = Output(vec![frame::LINK]);
        out.flag(link.direction == Direction::Sent);
        out.wide(link.trace);
        out.number(link.span);
        out.number(link.call);
        out.count(self.signature(&link.signature));
        out.flag(link.caller.is_some());
        if let Some(caller) = &link.caller {
            out.count(self.signature(caller));
        }
        out.count(self.type_name(&link.program));
        self.call = out;
    }

    fn signature(&mut self, signature: &Arc<Signature>) -> usize {
        let place = (Arc::as_ptr(signature).addr(), usize::MAX);
        self.by_place.number(place, || {
            self.held.push(Arc::clone(signature));
            lock(&self.definitions).signature(signature)
        })
    }

    fn type_name(&mut self, name: &str) -> usize {
        if let Some(id) = self.type_names.get(name) {
            return *id;
        }
        let id = lock(&self.definitions).name(name);
        self.type_names.insert(name.to_owned(), id);
        id
    }

    fn static_name(&mut self, name: &'static str) -> usize {
        let place = (name.as_ptr().addr(), name.len());
        (self.by_place).number(place, || lock(&self.definitions).name(name))
    }

    fn values(&mut self, values: &[Value]) {
        self.call.count(values.len());
        for value in values {
            self.value(value);
        }
    }

    fn tagged_values(&mut self, tag: u8, values: &[Value]) {
        self.call.byte(tag);
        self.values(values);
    }

    fn value(&mut self, value: &Value) {
        let out = &mut self.call;
        match value {
            Value::Bool(flag) => out.byte(tag::BOOL).flag(*flag),
            Value::Int(number) => out.integer(*number),
            Value::BigInt(number) => out.byte(tag::UNSIGNED).wide(*number),
            Value::Float(bits) => out.float(*bits),
            Value::Char(character) => out.byte(tag::CHAR).number((*character).into()),
            Value::Str(text) => out.byte(tag::STR).text(text),
            Value::Text(text) => out.byte(tag::TEXT).text(text),
            Value::Bytes(bytes) => out.byte(tag::BYTES).bytes(bytes),
            Value::Opaque => out.0.push(tag::OPAQUE),
            Value::Capped => out.0.push(tag::CAPPED),
            Value::Seq(items) => self.tagged_values(tag::SEQ, items),
            Value::Set(items) => self.tagged_values(tag::SET, items),
            Value::Tuple(items) => self.tagged_values(tag::TUPLE, items),
            Value::Map(entries) => {
                out.byte(tag::MAP).count(entries.len());
                for (key, value) in entries {
                    self.value(key);
                    self.value(value);
                }
            }
            Value::Record { name, fields } => {
                out.byte(tag::RECORD).text(name);
                out.count(fields.len());
                for (field, value) in fields {
                    self.call.text(field);
                    self.value(value);
                }
            }
            Value::Ref { address, target } => {
                out.byte(tag::REF).number(*address);
                self.value(target);
            }
            Value::Object(object) => self.object(object),
            Value::Packed(packed) => {
                let type_name = self.static_name(packed.type_name);
                let kind = if packed.is_referred_to {
                    tag::PACKED_REF
                } else {
                    tag::PACKED
                };
                self.call.byte(kind).count(type_name);
                self.call.bytes(&packed.bytes);
            }
        }
    }

    fn object(&mut self, object: &Object) {
        let type_name = self.type_name(&object.type_name);
        self.call.byte(tag::OBJECT).count(type_name);
        self.call
            .identity(object.address, object.print.iter().copied());
        self.value(&object.view);
        self.call.flag(object.serialized.is_some());
        if let Some(serialized) = &object.serialized {
            self.value(serialized);
        }
    }
}

impl ByPlace {
    #[inline]
    fn number(&mut self, place: (usize, usize), define: impl FnOnce() -> usize) -> usize {
        let found = self.0.binary_search_by_key(&place, |known| known.0);
        let at = found.unwrap_or_else(|at| {
            self.0.insert(at, (place, define()));
            at
        });
        self.0[at].1
    }
}

impl Definitions {
    fn signature(&mut self, signature: &Arc<Signature>) -> usize {
        let next = self.signatures.len();
        *self
            .signatures
            .entry(Arc::clone(signature))
            .or_insert_with(|| {
                let site = &signature.site;
                let mut out = Output(vec![frame::SIGNATURE]);
                for text in [&site.package, &site.module, &site.file, &site.function] {
                    out.text(text);
                }
                out.number(site.line.into());
                for optional in [&site.owner, &site.trait_name, &signature.self_type] {
                    out.flag(optional.is_some());
                    optional.iter().for_each(|text| out.text(text));
                }
                for pairs in [&signature.generics, &signature.params] {
                    out.count(pairs.len());
                    for (name, type_name) in pairs {
                        out.text(name);
                        out.text(type_name);
                    }
                }
                out.text(&signature.result);
                out.flag(site.is_external);
                self.frames.bytes(&out.0);
                next
            })
    }

    fn name(&mut self, name: &str) -> usize {
        let next = self.names.len();
        *self.names.entry(name.to_owned()).or_insert_with(|| {
            let mut out = Output(vec![frame::TYPE_NAME]);
            out.text(name);
            self.frames.bytes(&out.0);
            next
        })
    }
}

/// The primitives of the format. Numbers are LEB128.
#[derive(Debug, Default)]
pub(crate) struct Output(pub Vec<u8>);

impl Output {
    #[inline]
    pub fn byte(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    #[inline]
    pub fn flag(&mut self, flag: bool) {
        self.0.push(flag as u8);
    }

    #[inline(always)]
    fn wide(&mut self, number: u128) {
        match u64::try_from(number) {
            Ok(number) => self.number(number),
            Err(_) => self.very_wide(number),
        }
    }

    #[cold]
    fn very_wide(&mut self, mut number: u128) {
        while number > u64::MAX.into() {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.number(number as u64);
    }

    #[inline]
    pub fn number(&mut self, number: u64) {
        match u8::try_from(number) {
            Ok(small @ ..0x80) => self.0.push(small),
            _ => self.long_number(number),
        }
    }

    /// Addresses and times have many digits, so up to eight are made at once.
    fn long_number(&mut self, mut number: u64) {
        while number >> 56 != 0 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        let spread = |bits: u64, low: u64, by: u32| bits & low | (bits & !low) << by;
        let halves = spread(number, 0x0fff_ffff, 4);
        let digits = spread(
            spread(halves, 0x0000_3fff_0000_3fff, 2),
            0x007f_007f_007f_007f,
            1,
        );
        let unused = digits.leading_zeros() as usize / 8;
        let marks = 0x0080_8080_8080_8080 >> (8 * unused);
        self.0.extend_from_slice(&(digits | marks).to_le_bytes());
        self.0.truncate(self.0.len() - unused);
    }

    #[inline]
    pub fn count(&mut self, count: usize) {
        self.number(count as u64);
    }

    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    /// Writes the number with its tag.
    #[inline]
    pub fn integer(&mut self, number: i128) {
        match number {
            ..0 => self.byte(tag::NEGATIVE).wide(!number as u128),
            _ => self.byte(tag::UNSIGNED).wide(number as u128),
        }
    }

    /// Writes the number with its tag. The low bytes of a round number are zero.
    pub fn float(&mut self, bits: u64) {
        self.byte(tag::FLOAT).number(bits.swap_bytes());
    }

    #[inline]
    pub fn identity(&mut self, address: u64, print: impl ExactSizeIterator<Item = u16>) {
        self.number(address);
        self.count(print.len());
        print.for_each(|word| self.0.extend_from_slice(&word.to_le_bytes()));
    }
}

#[cfg(test)]
mod tests {
    use super::Output;
    use crate::recording::decode::Input;

    #[test]
    fn a_number_of_any_length_reads_back_from_its_fewest_digits() {
        let mut rng = fastrand::Rng::with_seed(0);
        for bits in 1..=64_u32 {
            let least = 1 << (bits - 1);
            for number in [least, least | rng.u64(..least), least | (least - 1)] {
                let mut out = Output::default();
                out.number(number);
                assert_eq!(
                    (Input(&out.0).number(), out.0.len()),
                    (Some(number), bits.div_ceil(7) as usize)
                );
            }
        }
    }
}
