//! Takes a call's values apart into named variables: `qty`, `self.items.len()`, `result?.cents`.

use std::collections::{BTreeMap, VecDeque};

use crate::recording::{Call, Outcome};
use crate::value::Value;

/// How many fields deep a variable may be.
const DEEPEST: usize = 4;
/// How many values of one argument or result are looked at, the shallowest first.
const MOST_PARTS: usize = 48;
/// Of longer byte strings only the length is a variable.
const LONGEST_BYTES: usize = 256;

const ENDINGS: [&str; 6] = ["ok", "err", "some", "none", "true", "false"];

/// The value of each variable in one call, by its position in the [`Variables`].
///
/// A cell is a scalar, text, a `Seq` of those, or a `Record` without fields for a variant. It is
/// `Capped` if the value was there but too large to keep.
pub type Row = Vec<Option<Value>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Argument(usize),
    /// The argument as the call left it. A call that fails does something else to it than one that
    /// succeeds, so each way to end has its own: `after_ok(self)`, `after_err(self)`.
    After(usize, Option<&'static str>),
    Result,
}

/// A step from a value to one of its parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hop<S = String> {
    Field(S),
    /// A variant, and one of its fields.
    Variant(S, S),
    /// Into `Some` or `Ok`.
    Success,
    Failure,
    Length,
    Keys,
    Values,
    /// That field of each item.
    Each(S),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// `None` for a name that no call has had yet.
    pub root: Option<Root>,
    pub path: Vec<Hop>,
    pub parent: Option<usize>,
    /// A set, or the keys of a map: the order of its items is not the program's doing.
    pub is_unordered: bool,
    children: Vec<usize>,
}

/// What is known of a service beyond its recorded calls.
pub trait Lens {
    /// Whether a call can change this argument.
    fn may_change(&self, _position: usize) -> bool {
        true
    }

    /// Whether a record of this name is a variant of an enum, and not a struct.
    fn is_variant(&self, _name: &str) -> bool {
        false
    }
}

impl Lens for () {}

/// The variables of one service.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    pub all: Vec<Variable>,
    by_name: BTreeMap<String, usize>,
    roots: Vec<(Root, usize)>,
}

impl Hop {
    fn borrowed(&self) -> Hop<&str> {
        self.map(String::as_str)
    }
}

impl<S> Hop<S> {
    fn map<'s, T>(&'s self, convert: impl Fn(&'s S) -> T) -> Hop<T> {
        match self {
            Hop::Field(field) => Hop::Field(convert(field)),
            Hop::Variant(variant, field) => Hop::Variant(convert(variant), convert(field)),
            Hop::Each(field) => Hop::Each(convert(field)),
            Hop::Success => Hop::Success,
            Hop::Failure => Hop::Failure,
            Hop::Length => Hop::Length,
            Hop::Keys => Hop::Keys,
            Hop::Values => Hop::Values,
        }
    }
}

impl Variables {
    /// The position of the variable with this name, which is added if it is new.
    pub fn named(&mut self, name: &str) -> usize {
        if let Some(&known) = self.by_name.get(name) {
            return known;
        }
        self.by_name.insert(name.to_owned(), self.all.len());
        self.all.push(Variable {
            name: name.to_owned(),
            root: None,
            path: Vec::new(),
            parent: None,
            is_unordered: false,
            children: Vec::new(),
        });
        self.all.len() - 1
    }

    /// Takes in the variables of another shard, and returns the position here of each.
    pub fn merge(&mut self, other: &Variables) -> Vec<usize> {
        let places: Vec<usize> = other
            .all
            .iter()
            .map(|theirs| self.named(&theirs.name))
            .collect();
        for (theirs, &place) in other.all.iter().zip(&places) {
            let (own, parent) = (
                &mut self.all[place],
                theirs.parent.map(|parent| places[parent]),
            );
            own.is_unordered |= theirs.is_unordered;
            if let (None, Some(root)) = (own.root, theirs.root) {
                (own.root, own.path, own.parent) = (Some(root), theirs.path.clone(), parent);
                match parent {
                    Some(parent) => self.all[parent].children.push(place),
                    None => self.roots.push((root, place)),
                }
            }
        }
        places
    }

    /// Inputs before outputs, then the shallowest. It does not depend on which call came first.
    pub fn rank(&self, variable: usize) -> impl Ord + '_ {
        let Variable {
            name, root, path, ..
        } = &self.all[variable];
        let stage = match root {
            Some(Root::Argument(_)) => 0,
            Some(Root::After(..)) => 1,
            _ => 2,
        };
        (stage, path.len(), *root, name)
    }

    /// For a part of an argument after the call, the same part before it.
    pub fn before(&self, variable: usize) -> Option<usize> {
        let Variable {
            root: Some(Root::After(at, _)),
            path,
            ..
        } = &self.all[variable]
        else {
            return None;
        };
        self.all
            .iter()
            .position(|other| other.root == Some(Root::Argument(*at)) && other.path == *path)
    }

    pub fn row(&mut self, call: &Call, lens: &dyn Lens) -> Row {
        let arguments = call.args.iter().enumerate();
        let after = call.after.iter().filter(|(at, _)| lens.may_change(*at));
        let result = match &call.outcome {
            Outcome::Returned(result) => Some((Root::Result, result)),
            _ => None,
        };
        let ending = result.and_then(|(_, result)| match result.content() {
            Value::Record { name, .. } => ENDINGS[..4]
                .iter()
                .copied()
                .find(|ending| name.eq_ignore_ascii_case(ending)),
            Value::Bool(flag) => Some(if *flag { "true" } else { "false" }),
            _ => None,
        });
        let roots = arguments
            .map(|(at, value)| (Root::Argument(at), value))
            .chain(after.map(|(at, value)| (Root::After(*at, ending), value)))
            .chain(result);
        let mut walk = Walk {
            row: vec![None; self.all.len()],
            variables: self,
            lens,
            waiting: VecDeque::new(),
        };
        for (root, value) in roots {
            let variable = walk.variables.root(root, call);
            walk.visit(variable, value);
            for _ in 1..MOST_PARTS {
                let Some((variable, part)) = walk.waiting.pop_front() else {
                    break;
                };
                walk.visit(variable, part);
            }
            walk.waiting.clear();
        }
        walk.row
    }

    fn root(&mut self, root: Root, call: &Call) -> usize {
        if let Some(&(_, known)) = self.roots.iter().find(|(known, _)| *known == root) {
            return known;
        }
        let parameter = |at: usize| match call.signature.params[at].0.as_str() {
            "result" => "r#result".to_owned(),
            name if is_name(name) && !name.starts_with(char::is_uppercase) => name.to_owned(),
            _ => format!("arg{at}"),
        };
        let variable = self.named(&match root {
            Root::Argument(at) => parameter(at),
            Root::After(at, None) => format!("after({})", parameter(at)),
            Root::After(at, Some(ending)) => format!("after_{ending}({})", parameter(at)),
            Root::Result => "result".to_owned(),
        });
        self.all[variable].root = Some(root);
        self.roots.push((root, variable));
        variable
    }

    fn child(&mut self, parent: usize, hop: Hop<&str>) -> usize {
        let Variable {
            name,
            root,
            path,
            children,
            ..
        } = &self.all[parent];
        let is_it = |child: &&usize| self.all[**child].path.last().map(Hop::borrowed) == Some(hop);
        if let Some(&known) = children.iter().find(is_it) {
            return known;
        }
        let name = match hop {
            Hop::Field(field) => format!("{name}.{field}"),
            Hop::Variant(variant, field) => format!("({name} as {variant}).{field}"),
            Hop::Success => format!("{name}?"),
            Hop::Failure => format!("{name}.err()?"),
            Hop::Length => format!("{name}.len()"),
            Hop::Keys => format!("{name}.keys()"),
            Hop::Values => format!("{name}.values()"),
            Hop::Each(field) => format!("{name}[..].{field}"),
        };
        let (root, mut path) = (*root, path.clone());
        path.push(hop.map(|&text| text.to_owned()));
        let child = self.named(&name);
        let variable = &mut self.all[child];
        (variable.root, variable.path, variable.parent) = (root, path, Some(parent));
        self.all[parent].children.push(child);
        child
    }
}

/// A hand-written `Debug` may call a field anything.
fn is_name(text: &str) -> bool {
    let bare = text.strip_prefix("r#").unwrap_or(text);
    !matches!(bare, "" | "_") && bare.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The cell for a value that has no parts of its own.
fn scalar(value: &Value) -> Option<Value> {
    match value.content() {
        Value::BigInt(number) => Some(Value::Float((*number as f64).to_bits())),
        leaf @ (Value::Bool(_)
        | Value::Int(_)
        | Value::Float(_)
        | Value::Char(_)
        | Value::Str(_)) => Some(leaf.clone()),
        _ => None,
    }
}

/// The field of a struct or tuple.
fn field<'v>(item: &'v Value, name: &str) -> Option<&'v Value> {
    match item.content() {
        Value::Record { fields, .. } => Some(&fields.iter().find(|(key, _)| key == name)?.1),
        Value::Tuple(parts) => parts.get(name.parse::<usize>().ok()?),
        _ => None,
    }
}

/// The cells for the items, or for one field of each, if all are scalars.
fn column(items: &[&Value], name: Option<&str>) -> Option<Vec<Value>> {
    let mut cells = Vec::with_capacity(items.len());
    for &item in items {
        cells.push(scalar(name.map_or(Some(item), |name| field(item, name))?)?);
    }
    Some(cells)
}

const POSITIONS: [&str; 8] = ["0", "1", "2", "3", "4", "5", "6", "7"];

struct Walk<'w, 'v> {
    variables: &'w mut Variables,
    lens: &'w dyn Lens,
    row: Row,
    waiting: VecDeque<(usize, &'v Value)>,
}

impl<'v> Walk<'_, 'v> {
    fn set(&mut self, variable: usize, cell: Value) {
        if self.row.len() <= variable {
            self.row.resize(variable + 1, None);
        }
        self.row[variable] = Some(cell);
    }

    fn set_length(&mut self, variable: usize, length: Option<usize>) {
        let child = self.variables.child(variable, Hop::Length);
        let cell = length.map_or(Value::Capped, |length| Value::Int(length as i128));
        self.set(child, cell);
    }

    fn later(&mut self, variable: usize, hop: Hop<&str>, part: &'v Value) {
        if self.variables.all[variable].path.len() < DEEPEST {
            let child = self.variables.child(variable, hop);
            self.waiting.push_back((child, part));
        }
    }

    fn visit(&mut self, variable: usize, value: &'v Value) {
        if let Some(cell) = scalar(value) {
            if let Value::Str(text) = &cell {
                self.set_length(variable, Some(text.len()));
            }
            return self.set(variable, cell);
        }
        let is_capped = |last: Option<&Value>| last == Some(&Value::Capped);
        match value.content() {
            Value::Capped => self.capped(variable),
            Value::Seq(items) | Value::Set(items) if is_capped(items.last()) => {
                self.capped(variable)
            }
            Value::Map(entries) if is_capped(entries.last().map(|(key, _)| key)) => {
                self.capped(variable)
            }
            Value::Bytes(bytes) => {
                self.set_length(variable, Some(bytes.len()));
                let items = bytes.iter().map(|&byte| Value::Int(byte.into()));
                match bytes.len() {
                    ..=LONGEST_BYTES => self.set(variable, Value::Seq(items.collect())),
                    _ => self.set(variable, Value::Capped),
                }
            }
            list @ (Value::Seq(items) | Value::Set(items)) => {
                self.variables.all[variable].is_unordered |= matches!(list, Value::Set(_));
                self.set_length(variable, Some(items.len()));
                self.items(variable, &Vec::from_iter(items));
            }
            Value::Map(entries) => {
                self.set_length(variable, Some(entries.len()));
                let [keys, values] =
                    [Hop::Keys, Hop::Values].map(|hop| self.variables.child(variable, hop));
                for child in [keys, values] {
                    self.variables.all[child].is_unordered = true;
                }
                self.items(keys, &Vec::from_iter(entries.iter().map(|(key, _)| key)));
                self.items(
                    values,
                    &Vec::from_iter(entries.iter().map(|(_, value)| value)),
                );
            }
            Value::Tuple(parts) => {
                for at in 0..parts.len().min(POSITIONS.len()) {
                    self.later(variable, Hop::Field(POSITIONS[at]), &parts[at]);
                }
            }
            Value::Record { name, fields } => self.record(variable, name, fields),
            _ => {}
        }
    }

    fn capped(&mut self, variable: usize) {
        self.set(variable, Value::Capped);
        self.set_length(variable, None);
    }

    fn record(&mut self, variable: usize, name: &str, fields: &'v [(String, Value)]) {
        if !is_name(name) {
            return;
        }
        self.set(variable, Value::variant(name, []));
        let is_variant = self.lens.is_variant(name);
        for (field, part) in fields.iter().filter(|(field, _)| is_name(field)) {
            let hop = match name {
                "Some" | "Ok" => Hop::Success,
                "Err" => Hop::Failure,
                _ if is_variant => Hop::Variant(name, field.as_str()),
                _ => Hop::Field(field.as_str()),
            };
            self.later(variable, hop, part);
        }
    }

    /// A list of scalars is one variable. A list of structs is one for each of their scalar fields.
    fn items(&mut self, variable: usize, items: &[&Value]) {
        if let Some(cells) = column(items, None) {
            return self.set(variable, Value::Seq(cells));
        }
        // Otherwise it would seem to be empty whenever it is there.
        self.set(variable, Value::Capped);
        let names: Vec<&str> = match items.first().map(|first| first.content()) {
            Some(Value::Record { name, .. })
                if self.lens.is_variant(name) || matches!(&**name, "Some" | "Ok" | "Err") =>
            {
                Vec::new()
            }
            Some(Value::Record { fields, .. }) => fields.iter().map(|(key, _)| &**key).collect(),
            Some(Value::Tuple(parts)) => POSITIONS[..parts.len().min(POSITIONS.len())].to_vec(),
            _ => Vec::new(),
        };
        for name in names {
            if is_name(name)
                && let Some(cells) = column(items, Some(name))
            {
                let child = self.variables.child(variable, Hop::Each(name));
                self.variables.all[child].is_unordered |= self.variables.all[variable].is_unordered;
                self.set(child, Value::Seq(cells));
            }
        }
    }
}
