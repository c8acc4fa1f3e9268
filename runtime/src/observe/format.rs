//! Views by `Debug` and `Display`, which may panic, fail, or never end.

use std::fmt::{self, Debug, Display, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::Budget;
use crate::value::Value;

const MAX_OUTPUT_BYTES: usize = 16 << 10;
const MAX_STACK_BYTES: usize = 64 << 10;

pub(super) fn debug(value: &dyn Debug, budget: &mut Budget) -> Value {
    view(format_args!("{value:?}"), Value::from_debug, budget)
}

pub(super) fn display(value: &dyn Display, budget: &mut Budget) -> Value {
    view(
        format_args!("{value}"),
        |text| Value::Text(text.to_owned()),
        budget,
    )
}

fn view(text: fmt::Arguments<'_>, parse: fn(&str) -> Value, budget: &mut Budget) -> Value {
    match written(text) {
        Ok(text) => pruned(parse(&text), budget),
        Err(instead) => instead,
    }
}

/// The text, or the value that stands for one that cannot be had.
pub(super) fn written(text: fmt::Arguments<'_>) -> Result<String, Value> {
    let mut output = Bounded {
        text: String::with_capacity(128),
        stack_start: stack_position(),
        exceeded: false,
    };
    match catch_unwind(AssertUnwindSafe(|| output.write_fmt(text))) {
        _ if output.exceeded => Err(Value::Capped),
        Ok(Ok(())) => Ok(output.text),
        _ => Err(Value::Opaque),
    }
}

pub(super) fn pruned(mut value: Value, budget: &mut Budget) -> Value {
    prune(&mut value, budget);
    value
}

/// Fails once there is too much output or the formatting recurses too far, as on a cycle.
struct Bounded {
    text: String,
    stack_start: usize,
    exceeded: bool,
}

impl Write for Bounded {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.exceeded |= self.text.len() + piece.len() > MAX_OUTPUT_BYTES
            || self.stack_start.abs_diff(stack_position()) > MAX_STACK_BYTES;
        if self.exceeded {
            return Err(fmt::Error);
        }
        self.text.push_str(piece);
        Ok(())
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    &raw const marker as usize
}

/// Caps what the budget has no room for.
fn prune(value: &mut Value, budget: &mut Budget) {
    let bytes = match value {
        Value::Str(text) | Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        _ => 0,
    };
    if !budget.spend(bytes) {
        *value = Value::Capped;
        return;
    }
    match value {
        Value::Seq(items) | Value::Set(items) => prune_list(items, Value::Capped, budget, prune),
        Value::Map(entries) => {
            prune_list(
                entries,
                (Value::Capped, Value::Capped),
                budget,
                |(key, value), budget| {
                    prune(key, budget);
                    prune(value, budget);
                },
            );
        }
        Value::Tuple(items) => items.iter_mut().for_each(|item| prune(item, budget)),
        Value::Record { fields, .. } => fields
            .iter_mut()
            .for_each(|(_, field)| prune(field, budget)),
        _ => {}
    }
}

fn prune_list<T>(items: &mut Vec<T>, rest: T, budget: &mut Budget, prune: fn(&mut T, &mut Budget)) {
    for at in 0..items.len() {
        if budget.nodes == 0 {
            items.truncate(at);
            items.push(rest);
            return;
        }
        prune(&mut items[at], budget);
    }
}
