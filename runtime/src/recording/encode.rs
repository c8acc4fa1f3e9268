//! Writes calls as frames.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::format::{COMPLETE, MAGIC, VERSION, frame, outcome, tag};
use super::{Call, Direction, Link, Outcome, Signature};
use crate::value::{Object, Value};

/// Encodes the calls of one file. Each signature and type name is written once, on first use.
#[derive(Debug, Default)]
pub struct Encoder {
    /// By address. Holding the signature keeps that address from being used again.
    signatures: BTreeMap<usize, (usize, Arc<Signature>)>,
    type_names: BTreeMap<String, usize>,
    /// The call's frame is built here, while the frames that it refers to go out ahead of it.
    call: Output,
    ahead: Output,
}

impl Encoder {
    /// The bytes that a recording starts with.
    pub fn header() -> Vec<u8> {
        [MAGIC.as_slice(), &VERSION.to_le_bytes(), &[COMPLETE]].concat()
    }

    /// Appends the frames of `call` to `file`.
    pub fn encode(&mut self, call: &Call, file: &mut Vec<u8>) {
        self.ahead.0 = std::mem::take(file);
        let signature = self.signature(&call.signature);
        self.call.0.clear();
        self.call.byte(frame::CALL);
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
        self.ahead.bytes(&self.call.0);
        *file = std::mem::take(&mut self.ahead.0);
    }

    /// Appends the frames of `link` to `file`.
    pub fn encode_link(&mut self, link: &Link, file: &mut Vec<u8>) {
        self.ahead.0 = std::mem::take(file);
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
        self.ahead.bytes(&out.0);
        *file = std::mem::take(&mut self.ahead.0);
    }

    fn signature(&mut self, signature: &Arc<Signature>) -> usize {
        let address = Arc::as_ptr(signature).addr();
        if let Some((id, _)) = self.signatures.get(&address) {
            return *id;
        }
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
        self.ahead.bytes(&out.0);
        let id = self.signatures.len();
        self.signatures.insert(address, (id, Arc::clone(signature)));
        id
    }

    fn type_name(&mut self, name: &str) -> usize {
        if let Some(id) = self.type_names.get(name) {
            return *id;
        }
        let mut out = Output(vec![frame::TYPE_NAME]);
        out.text(name);
        self.ahead.bytes(&out.0);
        let id = self.type_names.len();
        self.type_names.insert(name.to_owned(), id);
        id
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
            Value::Int(number @ ..0) => out.byte(tag::NEGATIVE).wide(!*number as u128),
            Value::Int(number) => out.byte(tag::UNSIGNED).wide(*number as u128),
            Value::BigInt(number) => out.byte(tag::UNSIGNED).wide(*number),
            // The low bytes of a round number are zero.
            Value::Float(bits) => out.byte(tag::FLOAT).number(bits.swap_bytes()),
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
        }
    }

    fn object(&mut self, object: &Object) {
        let type_name = self.type_name(&object.type_name);
        self.call.byte(tag::OBJECT).count(type_name);
        self.call.number(object.address);
        self.call.count(object.print.len());
        for word in &object.print {
            self.call.byte(*word as u8).byte((*word >> 8) as u8);
        }
        self.value(&object.view);
        self.call.flag(object.serialized.is_some());
        if let Some(serialized) = &object.serialized {
            self.value(serialized);
        }
    }
}

/// The primitives of the format. Numbers are LEB128.
#[derive(Debug, Default)]
pub(super) struct Output(pub Vec<u8>);

impl Output {
    fn byte(&mut self, byte: u8) -> &mut Self {
        self.0.push(byte);
        self
    }

    fn flag(&mut self, flag: bool) {
        self.0.push(flag as u8);
    }

    fn wide(&mut self, mut number: u128) {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
    }

    pub fn number(&mut self, number: u64) {
        self.wide(number as u128);
    }

    pub fn count(&mut self, count: usize) {
        self.wide(count as u128);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.count(bytes.len());
        self.0.extend_from_slice(bytes);
    }

    pub fn text(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }
}
