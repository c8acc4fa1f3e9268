//! Replaces the secrets that were learned, wherever they stand.

use std::sync::atomic::Ordering::SeqCst;

use super::names::Verdict;
use super::{Known, text};
use crate::recording::{Call, Outcome, encoded_texts};
use crate::value::Value;

const MAX_PANIC_BYTES: usize = 4096;

impl Known<'_> {
    /// Replaces every secret in the call by its stand-in.
    pub fn scrub<S>(&self, call: &mut Call<S>) {
        if !self.filter.is_empty() {
            call.args
                .iter_mut()
                .for_each(|value| self.scrub_value(value));
            call.after
                .iter_mut()
                .for_each(|(_, value)| self.scrub_value(value));
            match &mut call.outcome {
                Outcome::Returned(result) => self.scrub_value(result),
                Outcome::Panicked(message) => self.scrub_text(message),
                Outcome::Unseen => {}
            }
        }
        // Only now, since half a secret would not have been recognised.
        if let Outcome::Panicked(message) = &mut call.outcome
            && let Some(end) = (0..=MAX_PANIC_BYTES).rfind(|end| message.is_char_boundary(*end))
        {
            message.truncate(end);
        }
    }

    /// Replaces the secrets that any of the values has in all of them.
    pub fn scrub_together<'v>(&self, values: impl Iterator<Item = &'v mut Value>) {
        let mut values: Vec<&mut Value> = values.collect();
        for value in &mut values {
            self.learn_named(value, Verdict::Plain);
        }
        values.into_iter().for_each(|value| self.scrub_value(value));
    }

    /// Whether encoded values may hold a secret, which is far quicker to tell than to decode them.
    #[inline]
    pub fn may_be_in(&self, encoded: &[u8], has_lists: bool) -> bool {
        let (has_numbers, mut from) = (self.has_small_numbers.load(SeqCst), 0);
        // The table is locked for one place at a time, so that no call waits for a long search.
        while let Some(at) = self.filter.next(encoded, from) {
            if self.table().is_in_encoded(encoded, at) {
                return true;
            }
            from = at + 1;
        }
        (has_lists || has_numbers)
            && encoded_texts::any(encoded, has_numbers, &|text| self.replace(text).is_some())
    }

    #[inline]
    pub(super) fn scrub_value(&self, value: &mut Value) {
        match value {
            Value::Int(number) if !self.may_be_secret(*number) => {}
            Value::Packed(packed) if packed.clean_at == Some(self.version()) => {}
            Value::Packed(packed) if !self.may_be_in(packed.view(), packed.has_lists) => {}
            _ => self.scrub_parts(value),
        }
    }

    /// It changes with each secret that is learned.
    #[inline]
    pub fn version(&self) -> u32 {
        self.filter.insertions()
    }

    /// A quick test that errs towards yes.
    #[inline]
    pub fn may_be_in_text(&self, text: &str) -> bool {
        self.filter.next(text.as_bytes(), 0).is_some()
    }

    /// Asks the filter about its first digits, without writing them all out.
    #[inline]
    pub fn may_be_secret(&self, number: i128) -> bool {
        let Ok(mut first) = u64::try_from(number) else {
            return true;
        };
        if first < 1000 {
            return false;
        }
        while first >= 10_000 {
            first /= 10;
        }
        let digits = [1000, 100, 10, 1].map(|place| b'0' + (first / place % 10) as u8);
        self.filter.next(&digits, 0).is_some()
    }

    fn scrub_parts(&self, value: &mut Value) {
        value.unpack();
        match value {
            Value::Str(text) | Value::Text(text) => self.scrub_text(text),
            // Text that a hand-written `Debug` left unquoted can look like a unit variant.
            Value::Record { name, fields } if fields.is_empty() => {
                if let Some(stand_in) = self.stand_in(name.as_bytes()) {
                    *name = String::from_utf8_lossy(&stand_in).into_owned();
                }
            }
            Value::Int(number) => {
                if let Some(stand_in) = self.stand_in(number.to_string().as_bytes()) {
                    text::write(value, stand_in);
                }
            }
            _ => match text::read(value) {
                Some(content) => {
                    if let Some(scrubbed) = self.replace(&content) {
                        text::write(value, scrubbed);
                    }
                }
                None => {
                    value
                        .children_mut()
                        .for_each(|child| self.scrub_value(child));
                    value.sort();
                }
            },
        }
    }

    fn scrub_text(&self, text: &mut String) {
        if let Some(scrubbed) = self.replace(text.as_bytes()) {
            *text = String::from_utf8_lossy(&scrubbed).into_owned();
        }
    }

    fn replace(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.filter.next(text, 0)?;
        self.table().replace(text)
    }

    fn stand_in(&self, secret: &[u8]) -> Option<Vec<u8>> {
        self.filter.next(secret, 0)?;
        self.table().stand_in(secret).map(<[u8]>::to_vec)
    }
}
