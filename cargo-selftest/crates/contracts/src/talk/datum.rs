//! A value on the wire: JSON whose leaves are terms.

use std::rc::Rc;

use selftest_source::term::{Sort, Term};
use selftest_symbolic::value::Text;
use serde_json::Value as Json;

/// One step into a value: to a part by its position, or in JSON by its key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hop {
    At(usize),
    Key(String),
}

#[derive(Clone)]
pub struct Datum {
    pub data: Data,
    /// Where the writer has it.
    pub spot: Vec<Hop>,
    /// What decided the variant, if it is one.
    pub tag: Option<Term>,
}

#[derive(Clone)]
pub enum Data {
    Null,
    Scalar(Term),
    Text(Rc<Text>),
    /// The items of a list, and its length.
    List(Vec<Datum>, Term),
    /// Each entry is a list of two.
    Map(Vec<Datum>),
    Object(Vec<(String, Datum)>),
    /// An `Option` that nothing has looked into yet, with its tag.
    Maybe(Term, Option<Box<Datum>>),
    Unknown,
}

/// The content of a JSON string, or the JSON text of any other value.
pub fn unquoted(json: &Json) -> String {
    json.as_str()
        .map_or_else(|| json.to_string(), str::to_owned)
}

pub fn inside(spot: &[Hop], position: usize) -> Vec<Hop> {
    [spot, &[Hop::At(position)]].concat()
}

impl From<Data> for Datum {
    fn from(data: Data) -> Datum {
        Datum::at(&[], data)
    }
}

impl Data {
    pub fn text(text: &str) -> Data {
        Data::Text(Rc::new(Text::of(text)))
    }

    pub fn list(items: Vec<Datum>) -> Data {
        let length = Term::size(items.len());
        Data::List(items, length)
    }
}

impl Datum {
    pub fn at(spot: &[Hop], data: Data) -> Datum {
        Datum {
            data,
            spot: spot.to_vec(),
            tag: None,
        }
    }

    pub fn of(json: &Json) -> Datum {
        Datum::from(match json {
            Json::Null => Data::Null,
            Json::Bool(value) => Data::Scalar(Term::bool(*value)),
            Json::Number(number) => Data::Scalar(match number.as_i128() {
                Some(whole) => Term::constant(Sort::I128, whole as u128),
                None => Term::constant(
                    Sort::F64,
                    number.as_f64().unwrap_or_default().to_bits().into(),
                ),
            }),
            Json::String(text) => Data::text(text),
            Json::Array(items) => Data::list(items.iter().map(Datum::of).collect()),
            Json::Object(entries) => Data::Object(
                entries
                    .iter()
                    .map(|(key, value)| (key.clone(), Datum::of(value)))
                    .collect(),
            ),
        })
    }

    /// What it is in this run. `None` if a part is not known.
    pub fn json(&self) -> Option<Json> {
        Some(match &self.data {
            Data::Null | Data::Maybe(_, None) => Json::Null,
            Data::Maybe(_, Some(inner)) => inner.json()?,
            Data::Scalar(term) => match term.sort {
                Sort::Bool => term.holds().into(),
                Sort::Char => char::from_u32(term.bits as u32)?.to_string().into(),
                Sort::Float(_) => serde_json::Number::from_f64(term.sort.float(term.bits))?.into(),
                Sort::Signed(_) => {
                    serde_json::Number::from_i128(term.sort.extended(term.bits))?.into()
                }
                Sort::Unsigned(_) => serde_json::Number::from_u128(term.bits)?.into(),
            },
            Data::Text(text) => text.now().into(),
            Data::List(items, _) => items.iter().map(Datum::json).collect::<Option<_>>()?,
            Data::Map(entries) => {
                let entry = |pair: &Datum| {
                    let pair = pair.json()?;
                    Some((unquoted(&pair[0]), pair[1].clone()))
                };
                Json::Object(entries.iter().map(entry).collect::<Option<_>>()?)
            }
            Data::Object(entries) => Json::Object(
                entries
                    .iter()
                    .map(|(key, value)| Some((key.clone(), value.json()?)))
                    .collect::<Option<_>>()?,
            ),
            Data::Unknown => return None,
        })
    }

    pub fn get(&self, key: &str) -> Option<&Datum> {
        match &self.data {
            Data::Object(entries) => entries
                .iter()
                .find(|(known, _)| known == key)
                .map(|(_, value)| value),
            _ => None,
        }
    }

    /// The datum with each spot rewritten as a path of JSON keys and positions, starting at `spot`.
    pub fn seen_from_outside(mut self, spot: Vec<Hop>) -> Datum {
        let below = |datum: Datum, hop: Hop| datum.seen_from_outside([&spot[..], &[hop]].concat());
        let each = |items: Vec<Datum>| {
            items
                .into_iter()
                .enumerate()
                .map(|(at, item)| below(item, Hop::At(at)))
                .collect()
        };
        self.data = match self.data {
            Data::List(items, length) => Data::List(each(items), length),
            Data::Map(entries) => Data::Map(each(entries)),
            Data::Object(entries) => Data::Object(
                entries
                    .into_iter()
                    .map(|(key, value)| (key.clone(), below(value, Hop::Key(key))))
                    .collect(),
            ),
            Data::Maybe(tag, inner) => Data::Maybe(
                tag,
                inner.map(|inner| inner.seen_from_outside(spot.clone()).into()),
            ),
            other => other,
        };
        Datum { spot, ..self }
    }
}
