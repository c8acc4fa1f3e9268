//! Puts a value on the wire, as serde would.

use super::datum::{Data, Datum, Hop, inside};
use crate::contract::form::{self, Choice, Form, Layout, Tagging};
use crate::explore::machine::{Flow, Machine};
use crate::explore::term::{Op, Sort, Term, hash_of};
use crate::explore::value::{Record, Val};

/// What is behind every reference, pointer and lock.
pub fn content(value: &Val) -> Val {
    match value.peeled() {
        Val::Record(record) if record.is("Interior") => content(&record.fields[0].get()),
        other => other,
    }
}

impl Machine<'_> {
    /// The record's variant, of `count`. Each has a branch of its own, so that they are no rounds of a loop.
    pub(super) fn settle(&mut self, record: &Record, count: usize, name: &str) -> Flow<usize> {
        for (variant, tag) in (0..=record.variant)
            .take(count - 1)
            .zip(record.tag.iter().cycle())
        {
            self.at.site = hash_of((name, variant)) as u32;
            self.test(&tag.with(Op::Eq, variant as i128))?;
        }
        Ok(record.variant)
    }

    pub(super) fn write(&mut self, form: &Form, value: &Val, spot: &[Hop]) -> Flow<Datum> {
        self.charge(1)?;
        let (value, mut tag) = (content(value), None);
        let data = match (form, &value) {
            (Form::Unit, _) => Data::Null,
            (Form::Limited(inner, _), _) => return self.write(inner, &value, spot),
            (Form::Scalar(sort), Val::Scalar(_) | Val::Open(..)) => {
                Data::Scalar(self.scalar_of(&value, *sort)?)
            }
            (Form::Text, Val::Text(text)) => Data::Text(text.clone()),
            (Form::Option(inner), Val::Record(record)) => {
                let held = record
                    .fields
                    .first()
                    .map(|held| self.write(inner, &held.get(), &inside(spot, 0)));
                match (held.transpose()?, &record.tag) {
                    (held, Some(tag)) => Data::Maybe(tag.clone(), held.map(Box::new)),
                    (Some(held), None) => return Ok(held),
                    (None, None) => Data::Null,
                }
            }
            (Form::List(item) | Form::Map(item), Val::List(list)) => {
                let list = list.borrow().clone();
                let items = list
                    .items
                    .iter()
                    .enumerate()
                    .map(|(at, cell)| self.write(item, &cell.get(), &inside(spot, at)));
                match (items.collect::<Flow<_>>()?, form) {
                    (entries, Form::Map(_)) => Data::Map(entries),
                    (items, _) => Data::List(items, list.len()),
                }
            }
            (Form::Struct(declared), Val::Record(record)) => {
                return self.write_fields(declared, record, spot);
            }
            (Form::Enum(choice), Val::Record(record)) if record.variant < choice.variants.len() => {
                tag = record.tag.clone();
                self.write_variant(choice, record, spot)?
            }
            _ => Data::Unknown,
        };
        Ok(Datum {
            data,
            spot: spot.to_vec(),
            tag,
        })
    }

    fn write_fields(
        &mut self,
        declared: &form::Record,
        record: &Record,
        spot: &[Hop],
    ) -> Flow<Datum> {
        let mut entries = Vec::new();
        for (at, (member, cell)) in declared.fields.iter().zip(&record.fields).enumerate() {
            let Some(key) = member.keys.first() else {
                continue;
            };
            let datum = self.write(&member.form, &cell.get(), &inside(spot, at))?;
            if let (Data::Maybe(tag, _), Some(_)) = (&datum.data, &member.absence) {
                self.at.site = hash_of(key) as u32;
                self.test(&tag.with(Op::Eq, 0))?;
            }
            match datum.data {
                _ if declared.layout == Layout::Newtype => return Ok(datum),
                Data::Object(inner) if member.is_flat => entries.extend(inner),
                Data::Null | Data::Maybe(_, None) if member.absence.is_some() => {}
                _ => entries.push((key.clone(), datum)),
            }
        }
        let data = match declared.layout {
            Layout::Named => Data::Object(entries),
            Layout::Tuple => Data::list(entries.into_iter().map(|(_, datum)| datum).collect()),
            Layout::Newtype | Layout::Unit => Data::Null,
        };
        Ok(Datum {
            data,
            spot: spot.to_vec(),
            tag: None,
        })
    }

    fn write_variant(&mut self, choice: &Choice, record: &Record, spot: &[Hop]) -> Flow<Data> {
        let variant = &choice.variants[self.settle(record, choice.variants.len(), &choice.name)?];
        let (Some(key), payload) = (
            variant.keys.first(),
            self.write_fields(variant, record, spot)?,
        ) else {
            return Ok(Data::Unknown);
        };
        let label = |field: &String| {
            (
                field.clone(),
                Datum {
                    data: Data::text(key),
                    spot: spot.to_vec(),
                    tag: None,
                },
            )
        };
        let is_unit = variant.layout == Layout::Unit;
        Ok(match (&choice.tagging, &payload.data) {
            (Tagging::Untagged, _) => payload.data,
            (Tagging::Number, _) => key.parse::<i128>().map_or(Data::Unknown, |number| {
                Data::Scalar(Term::constant(Sort::I128, number as u128))
            }),
            (Tagging::External, _) if is_unit => Data::text(key),
            (Tagging::External, _) => Data::Object(vec![(key.clone(), payload)]),
            (Tagging::Internal(field) | Tagging::Adjacent(field, _), _) if is_unit => {
                Data::Object(vec![label(field)])
            }
            (Tagging::Adjacent(field, content), _) => {
                Data::Object(vec![label(field), (content.clone(), payload)])
            }
            (Tagging::Internal(field), Data::Object(entries)) => {
                Data::Object([vec![label(field)], entries.clone()].concat())
            }
            (Tagging::Internal(_), _) => Data::Unknown,
        })
    }
}
