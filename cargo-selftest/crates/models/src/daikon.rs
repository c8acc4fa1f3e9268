//! Recorded calls in Daikon's formats: declarations of version 2.0, and a trace.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use itertools::Itertools;
use selftest::model::{Lens, Root, Row, Variable};
use selftest::recording::{Call, Outcome};
use selftest::value::Value;
use selftest_base::hash::hash;

use crate::disguise::Disguiser;
use crate::learn::Service;

pub const HEADER: &str = "decl-version 2.0\ninput-language Rust\nvar-comparability none\n\n";

/// The type of a column. A later variant can hold the values of those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Boolean,
    Int,
    Double,
    Text,
}

/// One of Daikon's variables, which has our variable before the call at the entry and the one after it at the exit.
#[derive(Default)]
struct Column {
    before: BTreeSet<usize>,
    /// The variables after the call: one for each way in which a call ends.
    after: BTreeSet<usize>,
    /// The argument that it is part of. `None` for the result.
    argument: Option<usize>,
    /// `None` while only empty lists were seen.
    kind: Option<Kind>,
    is_list: bool,
}

/// The program points of one service.
pub struct Points {
    name: String,
    /// The result comes last, since the exit must start with the variables of the entry.
    columns: BTreeMap<(bool, String), Column>,
}

fn kind_of(cell: &Value) -> Option<Kind> {
    match cell {
        Value::Bool(_) => Some(Kind::Boolean),
        Value::Char(_) => Some(Kind::Int),
        Value::Int(number) if i64::try_from(*number).is_ok() => Some(Kind::Int),
        Value::Int(_) | Value::Float(_) => Some(Kind::Double),
        Value::Str(_) | Value::Record { .. } => Some(Kind::Text),
        Value::Seq(items) => items.iter().filter_map(kind_of).max(),
        _ => None,
    }
}

fn escaped(name: &str) -> String {
    name.replace('\\', "\\\\").replace(' ', "\\_")
}

fn written(cell: &Value, kind: Kind) -> String {
    match (cell, kind) {
        (Value::Seq(items), _) => format!(
            "[{}]",
            items.iter().map(|item| written(item, kind)).join(" ")
        ),
        (Value::Str(text), _) => {
            let text = text.replace('\\', "\\\\").replace('"', "\\\"");
            format!("\"{}\"", text.replace('\n', "\\n").replace('\r', "\\r"))
        }
        (other, Kind::Text) => written(&Value::Str(other.to_string()), kind),
        (Value::Bool(flag), _) => u8::from(*flag).to_string(),
        (Value::Char(character), _) => u32::from(*character).to_string(),
        (number, _) => number.to_string().replace("inf", "Infinity"),
    }
}

impl Points {
    pub fn new(crate_name: &str, service: &Service) -> Points {
        // Daikon finds the parts of the name by its dots and its parenthesis.
        let path = format!("{crate_name}::{}", service.function.id)
            .replace("::", ".")
            .replace('(', "[")
            .replace(')', "]");
        let params = service.function.params.iter();
        let params = params.map(|param| &param.name).join(",");
        Points {
            name: escaped(&format!("{path}({params})")),
            columns: BTreeMap::new(),
        }
    }

    /// Takes note of the variables that one call has.
    pub fn survey(&mut self, service: &Service, row: &Row) {
        for (position, (cell, variable)) in row.iter().zip(&service.variables.all).enumerate() {
            let Some(cell) = cell.as_ref().filter(|cell| **cell != Value::Capped) else {
                continue;
            };
            let Variable { name, root, .. } = variable;
            // `[..]` marks the items of an array, and only at the end.
            let name = name.replace("[..]", ".each()");
            let (name, argument) = match *root {
                Some(Root::Argument(at)) => (name, Some(at)),
                Some(Root::After(at, ending)) => {
                    let opening =
                        ending.map_or("after(".to_owned(), |ending| format!("after_{ending}("));
                    (
                        name.replacen(&opening, "", 1).replacen(')', "", 1),
                        Some(at),
                    )
                }
                _ => (name.replacen("result", "return", 1), None),
            };
            if service.typing.hides(variable) {
                continue;
            }
            let column = self
                .columns
                .entry((argument.is_none(), escaped(&name)))
                .or_default();
            let slot = if matches!(root, Some(Root::Argument(_))) {
                &mut column.before
            } else {
                &mut column.after
            };
            slot.insert(position);
            column.argument = argument;
            column.kind = column.kind.max(kind_of(cell));
            column.is_list |= matches!(cell, Value::Seq(_));
        }
    }

    fn columns_at(&self, is_exit: bool) -> impl Iterator<Item = (&String, &Column)> {
        let columns = self
            .columns
            .iter()
            .filter(move |((is_result, _), _)| is_exit || !is_result);
        columns.map(|((_, name), column)| (name, column))
    }

    /// A call that returns leaves by the first exit, and any other by the second.
    pub fn declare(&self, out: &mut String) {
        for (point, point_type) in [
            ("ENTER", "enter"),
            ("EXIT1", "subexit"),
            ("EXIT2", "subexit"),
        ] {
            writeln!(out, "ppt {}:::{point}\nppt-type {point_type}", self.name).ok();
            for (name, column) in self.columns_at(point != "ENTER") {
                let ty = match column.kind {
                    Some(Kind::Boolean) => "boolean",
                    Some(Kind::Int) | None => "int",
                    Some(Kind::Double) => "double",
                    Some(Kind::Text) => "java.lang.String",
                };
                let role = if name == "return" {
                    "return"
                } else {
                    "variable"
                };
                let own = if column.is_list { "hashcode" } else { ty };
                writeln!(out, "variable {name}\n  var-kind {role}\n  dec-type {own}\n  rep-type {own}\n  comparability -1").ok();
                if column.is_list {
                    writeln!(out, "variable {name}[..]\n  var-kind array\n  enclosing-var {name}\n  array 1\n  dec-type {ty}[]\n  rep-type {ty}[]\n  comparability -1").ok();
                }
            }
            out.push('\n');
        }
    }

    /// The entry and the exit of one call, which `nonce` pairs.
    pub fn trace(
        &self,
        service: &Service,
        call: &Call,
        row: &Row,
        (nonce, disguiser): (usize, &Disguiser),
        out: &mut String,
    ) {
        let exit = if matches!(call.outcome, Outcome::Returned(_)) {
            "EXIT1"
        } else {
            "EXIT2"
        };
        for point in ["ENTER", exit] {
            writeln!(
                out,
                "{}:::{point}\nthis_invocation_nonce\n{nonce}",
                self.name
            )
            .ok();
            for (name, column) in self.columns_at(point != "ENTER") {
                let is_unchanged = point == "ENTER"
                    || column
                        .argument
                        .is_some_and(|at| !service.typing.may_change(at));
                let places = if is_unchanged {
                    &column.before
                } else {
                    &column.after
                };
                let cell = places.iter().find_map(|&at| row.get(at)?.clone());
                let mut cell = cell.filter(|cell| {
                    *cell != Value::Capped && matches!(cell, Value::Seq(_)) == column.is_list
                });
                if let Some(cell) = &mut cell {
                    disguiser.disguise(name, cell);
                }
                let mut sample = |suffix: &str, text: Option<String>| match text {
                    Some(text) => writeln!(out, "{name}{suffix}\n{text}\n1").ok(),
                    None => writeln!(out, "{name}{suffix}\nnonsensical\n2").ok(),
                };
                if column.is_list {
                    let identity = cell.as_ref().map(|cell| hash(cell) as u32 | 1);
                    sample("", identity.map(|identity| identity.to_string()));
                }
                let text = cell.map(|cell| written(&cell, column.kind.unwrap_or(Kind::Int)));
                sample(if column.is_list { "[..]" } else { "" }, text);
            }
            out.push('\n');
        }
    }
}
