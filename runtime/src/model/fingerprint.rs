//! Tells calls apart by what can be seen of their values, and not by their addresses.

use std::hash::{Hash, Hasher};

use crate::mix::mix;
use crate::recording::{Call, Outcome};
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint {
    /// Of the arguments. If one is opaque, of the outcome too, since that is all that shows of it.
    pub input: u64,
    pub output: u64,
}

#[derive(Default)]
struct Folder {
    state: u64,
    saw_opaque: bool,
}

impl Hasher for Folder {
    fn finish(&self) -> u64 {
        self.state
    }

    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(size_of::<u64>()) {
            let word = chunk
                .iter()
                .fold(0, |word, &byte| word << 8 | u64::from(byte));
            self.write_u64(word);
        }
    }

    fn write_u64(&mut self, word: u64) {
        self.state = mix(self.state.wrapping_add(0x9e37_79b9_7f4a_7c15) ^ word);
    }
}

impl Folder {
    fn value(&mut self, value: &Value) {
        match value.content() {
            Value::Int(number) => self.write_u64(*number as u64 ^ mix((number >> 64) as u64)),
            Value::Opaque => self.saw_opaque = true,
            Value::Record { name, fields } => {
                name.hash(self);
                fields.iter().for_each(|(_, field)| self.value(field));
            }
            Value::Seq(items) | Value::Set(items) | Value::Tuple(items) => {
                self.write_u64(items.len() as u64);
                items.iter().for_each(|item| self.value(item));
            }
            map @ Value::Map(entries) => {
                self.write_u64(entries.len() as u64);
                map.children().for_each(|part| self.value(part));
            }
            leaf => leaf.hash(self),
        }
    }
}

impl Fingerprint {
    pub fn of(call: &Call) -> Fingerprint {
        let (mut input, mut output) = (Folder::default(), Folder::default());
        call.args.iter().for_each(|arg| input.value(arg));
        call.after.iter().for_each(|(_, arg)| output.value(arg));
        if let Outcome::Returned(result) = &call.outcome {
            output.value(result);
        }
        if input.saw_opaque {
            input.write_u64(output.state);
        }
        Fingerprint {
            input: input.state,
            output: output.state,
        }
    }
}

/// Hashes a name and what can be seen of these values.
pub fn digest<'v>(name: &str, values: impl IntoIterator<Item = &'v Value>) -> u64 {
    let mut folder = Folder::default();
    name.hash(&mut folder);
    values.into_iter().for_each(|value| folder.value(value));
    folder.state
}
