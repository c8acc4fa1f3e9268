//! Walks a value with the names that its parts have, and learns what the nets find there.

use std::sync::atomic::Ordering::SeqCst;

use super::find::{Kind, find, may_be_card};
use super::names::{Rules, Verdict, is_label, is_labelled, of_type};
use super::table::{Learned, MIN_SEARCHED_BYTES};
use super::{Known, text};
use crate::recording::{Call, Outcome, encoded_texts};
use crate::value::Value;

/// A smaller number under a secret's name is a count or an index.
const SMALLEST_SECRET: i128 = 1000;

/// What the names above a value say of it.
#[derive(Clone, Copy, Default)]
struct Named {
    verdict: Verdict,
    /// The name is the value's own, and not that of a struct around it.
    is_own: bool,
}

impl Named {
    fn own(verdict: Verdict) -> Named {
        Named {
            verdict,
            is_own: true,
        }
    }

    /// Takes in the verdict on a part's own name.
    fn with(self, verdict: Verdict) -> Named {
        match verdict >= self.verdict {
            true => Named::own(verdict),
            false => Named {
                is_own: false,
                ..self
            },
        }
    }

    /// Takes in the verdict on the name of the type that wraps the part.
    fn wrapped_in(self, type_name: &str) -> Named {
        let verdict = of_type(type_name);
        if verdict > self.verdict {
            Named::own(verdict)
        } else {
            self
        }
    }
}

impl Known<'_> {
    pub fn learn_from_args(&self, args: &mut [Value], rules: &Rules) {
        for (arg, verdict) in args.iter_mut().zip(&rules.params) {
            self.learn(arg, Named::own(*verdict), rules);
        }
        if let (Some(label), Some(labelled)) = (rules.label, rules.labelled) {
            let verdict = as_name(&args[label], rules);
            if verdict > rules.params[labelled] {
                self.learn(&mut args[labelled], Named::own(verdict), rules);
            }
        }
    }

    pub fn learn_from_outcome<S>(&self, call: &mut Call<S>, rules: &Rules) {
        // A program may load a file of variables once it runs.
        if rules.is_first_end() {
            self.learn_from_environment();
        }
        for (position, value) in &mut call.after {
            self.learn(value, Named::own(rules.params[*position]), rules);
        }
        match &mut call.outcome {
            Outcome::Returned(result) => {
                // A look-up, such as `header("Authorization")`, gives what it was asked for.
                let label = rules.label.and_then(|at| call.args.get(at));
                let asked = label.map_or(Verdict::Plain, |label| as_name(label, rules));
                self.learn(result, Named::own(rules.result.max(asked)), rules);
            }
            Outcome::Panicked(message) => {
                if let Some(replaced) = self.learn_text(message.as_bytes(), Verdict::Plain, rules) {
                    *message = String::from_utf8_lossy(&replaced).into_owned();
                }
            }
            Outcome::Unseen => {}
        }
    }

    pub fn learn_from_environment(&self) {
        let Some(environment) = &self.environment else {
            return;
        };
        // It stays locked, so that no other thread goes on before the values are known.
        let mut environment = crate::lock(environment);
        for value in environment.read() {
            // The password in a URL is also used on its own.
            for verdict in [Verdict::Plain, Verdict::Secret] {
                self.learn_text(value.as_bytes(), verdict, &Rules::default());
            }
        }
    }

    /// Treats all of a value as secret.
    pub fn redact(&self, value: &mut Value) {
        self.learn_named(value, Verdict::Redacted);
    }

    pub(super) fn learn_named(&self, value: &mut Value, verdict: Verdict) {
        self.learn(value, Named::own(verdict), &Rules::default());
    }

    #[inline]
    fn learn(&self, value: &mut Value, named: Named, rules: &Rules) {
        let may_tell = match value {
            Value::Int(number) => may_be_card(*number),
            Value::Bool(_) | Value::Packed(_) => false,
            _ => true,
        };
        if may_tell || named.verdict != Verdict::Plain {
            self.look_into(value, named, rules);
        }
    }

    fn look_into(&self, value: &mut Value, named: Named, rules: &Rules) {
        value.unpack();
        match value {
            Value::Int(number) => {
                let is_long = named.is_own && *number >= SMALLEST_SECRET;
                if is_long || named.verdict >= Verdict::Redacted || may_be_card(*number) {
                    self.learn_as_text(value, named.verdict, rules);
                }
            }
            Value::Str(_) | Value::Text(_) | Value::Bytes(_) => {
                _ = self.learn_as_text(value, named.verdict, rules)
            }
            Value::Ref { target, .. } => self.learn(target, named, rules),
            Value::Object(object) => {
                let forms = [&mut object.view].into_iter().chain(&mut object.serialized);
                for form in forms {
                    // A struct that merely has such a name is judged field by field.
                    let is_whole = !matches!(form, Value::Record { .. } | Value::Map(_));
                    let named = if is_whole {
                        named.wrapped_in(&object.type_name)
                    } else {
                        named
                    };
                    self.learn(form, named, rules);
                }
            }
            // An error says what was wrong with a secret, and is not the secret.
            Value::Record { name, fields }
                if name == "Err" && named.verdict < Verdict::Redacted =>
            {
                fields
                    .iter_mut()
                    .for_each(|(_, error)| self.learn(error, Named::default(), rules));
            }
            Value::Record { name, fields } => {
                let named = if fields.len() == 1 {
                    named.wrapped_in(name)
                } else {
                    named
                };
                let label = fields.iter().find(|(field, _)| is_label(field));
                let label = label.map_or(Verdict::Plain, |(_, label)| as_name(label, rules));
                for (field, value) in fields {
                    let named = match field.as_str() {
                        "0" => named,
                        field if is_labelled(field) => named.with(rules.field(field).max(label)),
                        field => named.with(rules.field(field)),
                    };
                    self.learn(value, named, rules);
                }
            }
            Value::Map(entries) => {
                for (key, value) in entries {
                    self.learn(value, named.with(as_key(key, rules)), rules);
                    self.learn(key, Named::default(), rules);
                }
            }
            // A list of headers is a map too.
            Value::Tuple(pair) if pair.len() == 2 => {
                let of_second = named.with(as_key(&pair[0], rules));
                self.learn(&mut pair[0], named, rules);
                self.learn(&mut pair[1], of_second, rules);
            }
            Value::Seq(_) | Value::Set(_) | Value::Tuple(_) => {
                if self.learn_as_text(value, named.verdict, rules) {
                    return;
                }
                let mut flag = Verdict::Plain;
                for item in value.children_mut() {
                    let named = if flag > named.verdict {
                        Named::own(flag)
                    } else {
                        named
                    };
                    flag = match item.content() {
                        Value::Str(text) if text.starts_with('-') && !text.contains('=') => {
                            rules.field(text)
                        }
                        _ => Verdict::Plain,
                    };
                    self.learn(item, named, rules);
                }
            }
            _ => {}
        }
    }

    /// Returns whether the value was text, in any of its forms.
    fn learn_as_text(&self, value: &mut Value, verdict: Verdict, rules: &Rules) -> bool {
        let Some(content) = text::read(value) else {
            return false;
        };
        if let Some(replaced) = self.learn_text(&content, verdict, rules) {
            text::write(value, replaced);
        }
        true
    }

    /// What cannot be searched for is replaced here and now. Returns the new content, if any was.
    fn learn_text(&self, content: &[u8], verdict: Verdict, rules: &Rules) -> Option<Vec<u8>> {
        if verdict == Verdict::Revealed {
            let mut table = self.table_mut();
            let inside = find(content, Verdict::Plain, self.scope);
            inside
                .into_iter()
                .for_each(|(range, _)| table.exempt(&content[range]));
            table.exempt(content);
            return None;
        }
        let (mut replaced, mut copied) = (Vec::new(), 0);
        for (mut range, kind) in find(content, verdict, self.scope) {
            if kind == Kind::Name {
                range.start += self.public_start(&content[range.clone()]);
            }
            if let Some(stand_in) = self.add(&content[range.clone()], kind, rules) {
                replaced.extend([&content[copied..range.start], &stand_in].concat());
                copied = range.end;
            }
        }
        (copied > 0).then(|| [&replaced, &content[copied..]].concat())
    }

    /// How much of a name is the source's own words, as the first of `Dear Ann Lee` may be. The last is left.
    fn public_start(&self, name: &[u8]) -> usize {
        let name = String::from_utf8_lossy(name);
        let words = name.split_inclusive(' ');
        let own = words.take_while(|word| word.ends_with(' ') && (self.is_public)(word));
        own.map(str::len).sum()
    }

    /// Returns the stand-in of a secret that scrubbing would not find.
    fn add(&self, secret: &[u8], kind: Kind, rules: &Rules) -> Option<Vec<u8>> {
        let is_searched = secret.len() >= MIN_SEARCHED_BYTES;
        let known = self.table().recall(secret);
        let learned =
            known.unwrap_or_else(|| self.table_mut().learn(secret, kind, &*self.is_public));
        if kind == Kind::Secret && !matches!(learned, Learned::NoSecret) {
            rules.note_secret();
        }
        match learned {
            Learned::NoSecret => None,
            Learned::Passing(stand_in) => Some(stand_in),
            Learned::Known(stand_in) | Learned::New(stand_in) if !is_searched => Some(stand_in),
            Learned::Known(_) | Learned::New(_) => {
                let is_small = |encoded: Vec<u8>| encoded.len() < MIN_SEARCHED_BYTES;
                if encoded_texts::integer(secret).is_some_and(is_small) {
                    self.has_small_numbers.store(true, SeqCst);
                }
                if matches!(learned, Learned::New(_)) && !kind.is_evident() {
                    self.news.store(true, SeqCst);
                }
                None
            }
            Learned::NoRoom => {
                self.overflowed.store(true, SeqCst);
                None
            }
        }
    }
}

/// The verdict on a map's key, as the name of its value.
fn as_key(key: &Value, rules: &Rules) -> Verdict {
    match key.content() {
        Value::Str(name) | Value::Text(name) => rules.field(name),
        _ => Verdict::Plain,
    }
}

/// The same for a text that may be no name at all, such as a title.
fn as_name(label: &Value, rules: &Rules) -> Verdict {
    match label.content() {
        Value::Str(name) | Value::Text(name) if !name.contains(' ') => rules.field(name),
        _ => Verdict::Plain,
    }
}
