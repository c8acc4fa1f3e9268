//! Keeps secrets out of the recording.
//!
//! Secrets are first learned, from a value's name, type or shape. Every call is then scrubbed of
//! all that were learned, wherever in it they turn up.

mod names;
mod shapes;
mod stand_in;
mod table;
mod text;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use self::names::Verdict;
pub(crate) use self::names::{Rules, is_secret_type};
use self::table::{Learned, MIN_SEARCHED_BYTES, Table};
use crate::recording::{Call, Outcome};
use crate::value::Value;

const MAX_PANIC_BYTES: usize = 4096;

pub(crate) struct Secrets {
    table: RwLock<Table>,
    /// Most programs have none, and need not lock the table.
    any: AtomicBool,
    /// One was learned that the file has not been checked for.
    news: AtomicBool,
    overflowed: AtomicBool,
}

impl Secrets {
    pub fn new<'l>(literals: impl Iterator<Item = &'l String>) -> Secrets {
        Secrets {
            table: RwLock::new(Table::new(literals)),
            any: AtomicBool::new(false),
            news: AtomicBool::new(false),
            overflowed: AtomicBool::new(false),
        }
    }

    fn table(&self) -> RwLockReadGuard<'_, Table> {
        self.table.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn table_mut(&self) -> RwLockWriteGuard<'_, Table> {
        self.table.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether it is time for [`Secrets::forget_old`].
    pub fn are_many(&self) -> bool {
        self.any.load(SeqCst) && self.table().is_young_full()
    }

    /// Makes room, for a process that meets new secrets for ever.
    pub fn forget_old(&self) {
        let forgotten = self.table_mut().age();
        // Freeing them takes a while, so the lock is not held for it.
        drop(forgotten);
    }

    pub fn has_news(&self) -> bool {
        self.news.load(SeqCst)
    }

    pub fn take_news(&self) -> bool {
        self.news.swap(false, SeqCst)
    }

    /// A secret could not be kept, so nothing more may be written.
    pub fn overflowed(&self) -> bool {
        self.overflowed.load(SeqCst)
    }

    pub fn learn_from_args(&self, args: &mut [Value], rules: &Rules) {
        for (arg, verdict) in args.iter_mut().zip(&rules.params) {
            self.learn(arg, *verdict, rules);
        }
    }

    pub fn learn_from_outcome<S>(&self, call: &mut Call<S>, rules: &Rules) {
        for (position, value) in &mut call.after {
            self.learn(value, rules.params[*position], rules);
        }
        match &mut call.outcome {
            Outcome::Returned(result) => self.learn(result, rules.result, rules),
            Outcome::Panicked(message) => self.learn_shapes(message, rules),
            Outcome::Unseen => {}
        }
    }

    /// Treats all of a value as secret.
    pub fn redact(&self, value: &mut Value) {
        self.learn(value, Verdict::Redacted, &Rules::default());
    }

    /// Replaces the secrets that any of the values has in all of them.
    pub fn scrub_together<'v>(&self, values: impl Iterator<Item = &'v mut Value>) {
        let mut values: Vec<&mut Value> = values.collect();
        for value in &mut values {
            self.learn(value, Verdict::Plain, &Rules::default());
        }
        let table = self.table();
        values.into_iter().for_each(|value| scrub(value, &table));
    }

    #[inline]
    fn learn(&self, value: &mut Value, verdict: Verdict, rules: &Rules) {
        if verdict != Verdict::Plain
            || !matches!(value, Value::Int(_) | Value::Bool(_) | Value::Packed(_))
        {
            self.look_into(value, verdict, rules);
        }
    }

    fn look_into(&self, value: &mut Value, verdict: Verdict, rules: &Rules) {
        if verdict != Verdict::Plain {
            value.unpack();
            if self.learn_text(value, verdict, rules) {
                return;
            }
        }
        // Judging a name is the slow part, and pointless if there is nothing under it.
        let by_name = |name: &str, value: &Value| match verdict {
            Verdict::Plain if rules.redacts() || text::may_hold_secret(value) => rules.field(name),
            inherited => inherited,
        };
        let by_key = |key: &Value, value: &Value| match key.content() {
            Value::Str(name) | Value::Text(name) => by_name(name, value),
            _ => verdict,
        };
        let by_type = |name: &str| match verdict {
            Verdict::Plain if is_secret_type(name) => Verdict::Secret,
            inherited => inherited,
        };
        match value {
            Value::Str(text) | Value::Text(text) => self.learn_shapes(text, rules),
            Value::Bytes(bytes) => self.learn_shapes(&String::from_utf8_lossy(bytes), rules),
            Value::Ref { target, .. } => self.learn(target, verdict, rules),
            Value::Object(object) => {
                // A struct that merely has such a name is judged field by field.
                let whole = !matches!(
                    object.view,
                    Value::Record { .. } | Value::Map(_) | Value::Opaque
                );
                let verdict = if whole {
                    by_type(&object.type_name)
                } else {
                    verdict
                };
                self.learn(&mut object.view, verdict, rules);
                if let Some(serialized) = &mut object.serialized {
                    let whole = !matches!(serialized, Value::Map(_));
                    self.learn(
                        serialized,
                        if whole {
                            by_type(&object.type_name)
                        } else {
                            verdict
                        },
                        rules,
                    );
                }
            }
            Value::Record { name, fields } => {
                let newtype = if fields.len() == 1 {
                    by_type(name)
                } else {
                    verdict
                };
                for (field, value) in fields {
                    let verdict = match by_name(field, value) {
                        Verdict::Plain => newtype,
                        named => named,
                    };
                    self.learn(value, verdict, rules);
                }
            }
            Value::Map(entries) => {
                for (key, value) in entries {
                    self.learn(value, by_key(key, value), rules);
                    self.learn(key, Verdict::Plain, rules);
                }
            }
            // A list of headers is a map too.
            Value::Tuple(pair) if pair.len() == 2 => {
                let of_second = by_key(&pair[0], &pair[1]);
                self.learn(&mut pair[0], verdict, rules);
                self.learn(&mut pair[1], of_second, rules);
            }
            Value::Seq(items) | Value::Set(items) | Value::Tuple(items) => {
                for item in items {
                    self.learn(item, verdict, rules);
                }
            }
            _ => {}
        }
    }

    /// Returns whether the value was text, in any of its forms.
    fn learn_text(&self, value: &mut Value, verdict: Verdict, rules: &Rules) -> bool {
        let is_number = matches!(value, Value::Int(_));
        let Some(content) =
            text::read(value).filter(|_| !is_number || verdict == Verdict::Redacted)
        else {
            return false;
        };
        if verdict == Verdict::Revealed {
            self.table_mut().exempt(&content);
            return true;
        }
        let secret = shapes::without_scheme(&content);
        if let Some(stand_in) = self.add(secret, rules)
            && secret.len() < MIN_SEARCHED_BYTES
        {
            // Too short to search for, so it is replaced here and now.
            text::write(
                value,
                [&content[..content.len() - secret.len()], &stand_in].concat(),
            );
        }
        true
    }

    fn learn_shapes(&self, text: &str, rules: &Rules) {
        for secret in shapes::find(text) {
            self.add(secret.as_bytes(), rules);
        }
    }

    /// Returns the stand-in, unless the text is no secret.
    fn add(&self, secret: &[u8], rules: &Rules) -> Option<Vec<u8>> {
        let known = self.table().recall(secret);
        let learned = known.unwrap_or_else(|| self.table_mut().learn(secret));
        if !matches!(learned, Learned::NoSecret) {
            rules.note_secret();
        }
        match learned {
            Learned::NoSecret => None,
            Learned::Known(stand_in) => Some(stand_in),
            Learned::New(stand_in) => {
                if secret.len() >= MIN_SEARCHED_BYTES {
                    self.any.store(true, SeqCst);
                    self.news.store(true, SeqCst);
                }
                Some(stand_in)
            }
            Learned::NoRoom => {
                self.overflowed.store(true, SeqCst);
                None
            }
        }
    }

    /// Replaces every secret in the call by its stand-in.
    pub fn scrub<S>(&self, call: &mut Call<S>) {
        if self.any.load(SeqCst) {
            let table = self.table();
            let after = call.after.iter_mut().map(|(_, value)| value);
            call.args
                .iter_mut()
                .chain(after)
                .for_each(|value| scrub(value, &table));
            match &mut call.outcome {
                Outcome::Returned(result) => scrub(result, &table),
                Outcome::Panicked(message) => scrub_text(message, &table),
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
}

fn scrub(value: &mut Value, table: &Table) {
    match value {
        Value::Str(text) | Value::Text(text) => scrub_text(text, table),
        // Text that a hand-written `Debug` left unquoted can look like a unit variant.
        Value::Record { name, fields } if fields.is_empty() => {
            if let Some(stand_in) = table.stand_in(name.as_bytes()) {
                *name = String::from_utf8_lossy(stand_in).into_owned();
            }
        }
        Value::Packed(packed) => {
            if packed.has_lists || table.has_numbers || table.replace(&packed.bytes).is_some() {
                value.unpack();
                scrub(value, table);
            }
        }
        // Too few digits to be searched for.
        Value::Int(-99..=999) => {}
        Value::Int(number) => {
            if let Some(stand_in) = table.stand_in(number.to_string().as_bytes()) {
                text::write(value, stand_in.to_vec());
            }
        }
        _ => match text::read(value) {
            Some(content) => {
                if let Some(scrubbed) = table.replace(&content) {
                    text::write(value, scrubbed);
                }
            }
            None => {
                value.children_mut().for_each(|child| scrub(child, table));
                value.sort();
            }
        },
    }
}

fn scrub_text(text: &mut String, table: &Table) {
    if let Some(scrubbed) = table.replace(text.as_bytes()) {
        *text = String::from_utf8_lossy(&scrubbed).into_owned();
    }
}
