//! Changes JSON as a tree, since nearly every change of its bytes ends at the syntax.

use fastrand::Rng;
use serde_json::Value;

const NUMBERS: [i64; 8] = [-1, 0, 1, 2, 3, 64, 129, i64::MAX];

/// Each node by its JSON pointer.
fn nodes<'v>(value: &'v Value, pointer: String, all: &mut Vec<(String, &'v Value)>) {
    match value {
        Value::Array(items) => (items.iter().enumerate())
            .for_each(|(at, item)| nodes(item, format!("{pointer}/{at}"), all)),
        Value::Object(fields) => {
            (fields.iter()).for_each(|(key, field)| nodes(field, format!("{pointer}/{key}"), all))
        }
        _ => {}
    }
    all.push((pointer, value));
}

/// `None` if it is not JSON.
pub fn changed(bytes: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let (old, mut all) = (serde_json::from_slice(bytes).ok()?, Vec::new());
    nodes(&old, String::new(), &mut all);
    let (pointer, _) = rng.choice(&all)?;
    let key = pointer.rsplit('/').next();
    let namesakes = Vec::from_iter(all.iter().filter(|node| node.0.rsplit('/').next() == key));
    let mut new = old.clone();
    match (new.pointer_mut(pointer)?, rng.u8(..8)) {
        (node, 0) => *node = rng.choice(&all)?.1.clone(),
        (node, 1 | 2) => *node = rng.choice(namesakes)?.1.clone(),
        (Value::Number(number), _) => *number = rng.choice(NUMBERS)?.into(),
        (Value::Bool(flag), _) => *flag = !*flag,
        (Value::String(text), _) => {
            let (mut bytes, length) = (text.clone().into_bytes(), text.len());
            bytes.resize(2 * length + 16, 0);
            let most = bytes.len();
            let length = libfuzzer_sys::fuzzer_mutate(&mut bytes, length, most);
            *text = String::from_utf8_lossy(&bytes[..length]).into_owned();
        }
        (Value::Array(items), 3..6) => _ = items.remove(rng.choice(0..items.len())?),
        (Value::Array(items), _) => {
            items.insert(rng.usize(..=items.len()), rng.choice(&*items)?.clone())
        }
        (Value::Object(fields), _) => _ = fields.remove(&rng.choice(fields.keys())?.clone()),
        (Value::Null, _) => return None,
    }
    Some(new.to_string().into_bytes())
}
