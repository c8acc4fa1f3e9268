//! What a contract may say of recorded calls: only values that the workspace's files have, or made-up ones.

use std::collections::BTreeMap;
use std::sync::Arc;

use selftest::value::Value;
use selftest_cases::case::print::as_byte;
use selftest_source::term::{Op, Term};
use selftest_synthesis::reduce::{Known, Substitution};

use crate::contract::{Call, Conversation, Ending, Said, Step, is_within};
use crate::talk::RecordedCall;

/// The calls of one conversation with made-up values. `None` if one has a value that nothing can stand in for.
pub fn reduced(calls: &[RecordedCall], known: &Known) -> Option<Vec<RecordedCall>> {
    let mut reducer = Reducer {
        known,
        substitution: Substitution::default(),
    };
    let mut calls = calls.to_vec();
    for call in &mut calls {
        let mut values = call.args.iter_mut().chain([&mut call.answer]);
        values.try_for_each(|value| reducer.value(value))?;
    }
    Some(calls)
}

struct Reducer<'r> {
    known: &'r Known,
    substitution: Substitution,
}

impl Reducer<'_> {
    fn text(&mut self, text: &str) -> String {
        self.substitution.reduce(text, self.known)
    }

    /// An account's number is as private as a text. The source may have it with its digits in groups.
    fn number<T: std::str::FromStr>(&mut self, number: impl ToString) -> Option<T> {
        let text = number.to_string();
        let groups = text.as_bytes().rchunks(3).rev().flat_map(str::from_utf8);
        match self.known.contains(&itertools::join(groups, "_")) {
            true => text.parse().ok(),
            false => self.text(&text).parse().ok(),
        }
    }

    fn value(&mut self, value: &mut Value) -> Option<()> {
        let character = |item: &Value| match item {
            Value::Char(character) => Some(*character),
            _ => None,
        };

        match value {
            Value::Str(text) | Value::Text(text) => *text = self.text(text),
            Value::Bytes(bytes) => *bytes = self.text(str::from_utf8(bytes).ok()?).into_bytes(),
            Value::Int(number) => *number = self.number(*number)?,
            Value::BigInt(number) => *number = self.number(*number)?,
            Value::Float(bits) => *bits = self.number::<f64>(f64::from_bits(*bits))?.to_bits(),
            // Each item alone is in some file, so these are taken as a whole.
            Value::Seq(items) if items.iter().all(|item| character(item).is_some()) => {
                let text = self.text(&String::from_iter(items.iter().filter_map(character)));
                *items = text.chars().map(Value::Char).collect();
            }
            Value::Seq(items)
                if items.len() > 3 && items.iter().all(|item| as_byte(item).is_some()) =>
            {
                let text = String::from_utf8(items.iter().filter_map(as_byte).collect()).ok()?;
                let is_text = text.chars().all(|c| !c.is_control() || c.is_whitespace());
                let text = is_text.then(|| self.text(&text))?;
                *items = text.bytes().map(|byte| Value::Int(byte.into())).collect();
            }
            other => other.children_mut().try_for_each(|part| self.value(part))?,
        }
        Some(())
    }
}

/// Whether each call that has a made-up argument is still one that the consumer would make.
/// Otherwise a provider could be blamed for it.
pub fn is_faithful(real: &Conversation, made_up: &Conversation, paths: &[Conversation]) -> bool {
    let is_followed = |path: &&Conversation| {
        path.ending != Ending::Recorded
            && !path
                .steps
                .iter()
                .any(|step| matches!(step, Step::Unknown(_)))
    };
    let is_admitted = |((_, real), (_, call)): ((usize, &Call), (usize, &Call))| {
        let changed =
            call.arguments
                .iter()
                .filter(|(name, said)| match (said, real.arguments.get(*name)) {
                    (Said::Text(new), Some(Said::Text(old))) => new != old,
                    (Said::Term(new), Some(Said::Term(old))) => new.id != old.id,
                    _ => true,
                });
        let changed = Vec::from_iter(changed.map(|(name, _)| name.as_str()));
        changed.is_empty()
            || paths.iter().filter(is_followed).any(|path| {
                let mut same = path
                    .calls()
                    .filter(|(_, own)| own.operation == call.operation);
                same.any(|(at, own)| admits(&path.steps[..at], own, call, &changed))
            })
    };
    real.calls().zip(made_up.calls()).all(is_admitted)
}

/// Whether `own`, which follows these steps, passes on an input for each changed argument of `call`, and its conditions hold of those.
fn admits(steps: &[Step], own: &Call, call: &Call, changed: &[&str]) -> bool {
    let input_of = |name: &str| {
        own.arguments.iter().find_map(|(part, said)| match said {
            Said::Whole(root) if is_within(name, part) => {
                Some(format!("{root}{}", &name[part.len()..]))
            }
            Said::Term(term) if part == name && term.op == Op::Variable => {
                term.name.as_deref().map(str::to_owned)
            }
            _ => None,
        })
    };
    let mut values = BTreeMap::new();
    for (name, said) in &call.arguments {
        match (input_of(name), said) {
            (None, _) if changed.contains(&name.as_str()) => return false,
            (Some(input), Said::Term(term)) => _ = values.insert(Arc::from(input), term.bits),
            (Some(input), Said::Text(text)) => {
                let input = Arc::from(input);
                let bytes = text.bytes().enumerate();
                let bytes = bytes.map(|(at, byte)| Term::byte_of(&input, at, byte));
                let sizes = [
                    Term::length_of(&input, text.len()),
                    Term::characters_of(&input, text.chars().count()),
                ];
                values.extend(
                    bytes
                        .chain(sizes)
                        .filter_map(|part| Some((part.name.clone()?, part.bits))),
                );
            }
            _ => {}
        }
    }
    let value = |variable: &Term| {
        Some(Term::constant(
            variable.sort,
            *values.get(variable.name.as_ref()?)?,
        ))
    };
    crate::contract::text::conditions(steps)
        .filter(|term| term.leaves().iter().any(|leaf| value(leaf).is_some()))
        .all(|term| {
            term.substituted(&mut &value)
                .is_some_and(|term| term.holds())
        })
}
