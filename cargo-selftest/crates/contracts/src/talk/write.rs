//! Puts a value on the wire, as serde would.

use selftest_base::hash::hash;
use selftest_source::term::{Op, Sort, Term};
use selftest_symbolic::machine::{Flow, Machine};
use selftest_symbolic::value::{Record, Val};

use super::datum::{Data, Datum, Hop, inside};
use crate::contract::form::{self, Choice, Form, Layout, Tagging};

/// What is behind every reference, pointer and lock.
pub fn content(value: &Val) -> Val {
    match value.peeled() {
        Val::Record(record) if record.is("Interior") => content(&record.fields[0].get()),
        other => other,
    }
}

/// The record's variant, of `count`. Each has a branch of its own, so that they are no rounds of a loop.
pub(super) fn settle(
    machine: &mut Machine,
    record: &Record,
    count: usize,
    name: &str,
) -> Flow<usize> {
    for (variant, tag) in (0..=record.variant)
        .take(count - 1)
        .zip(record.tag.iter().cycle())
    {
        machine.log.at.site = hash((name, variant)) as u32;
        machine.log.test(&tag.with(Op::Eq, variant as i128))?;
    }
    Ok(record.variant)
}

pub(super) fn write(machine: &mut Machine, form: &Form, value: &Val, spot: &[Hop]) -> Flow<Datum> {
    machine.log.charge(1)?;
    let (value, mut tag) = (content(value), None);
    let data = match (form, &value) {
        (Form::Unit, _) => Data::Null,
        (Form::Limited(inner, _), _) => return write(machine, inner, &value, spot),
        (Form::Scalar(sort), Val::Scalar(_) | Val::Open(..)) => {
            Data::Scalar(machine.types.scalar_of(&value, *sort)?)
        }
        (Form::Text, Val::Text(text)) => Data::Text(text.clone()),
        (Form::Option(inner), Val::Record(record)) => {
            let held = record
                .fields
                .first()
                .map(|held| write(machine, inner, &held.get(), &inside(spot, 0)));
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
                .map(|(at, cell)| write(machine, item, &cell.get(), &inside(spot, at)));
            match (items.collect::<Flow<_>>()?, form) {
                (entries, Form::Map(_)) => Data::Map(entries),
                (items, _) => Data::List(items, list.len()),
            }
        }
        (Form::Struct(declared), Val::Record(record)) => {
            return write_fields(machine, declared, record, spot);
        }
        (Form::Enum(choice), Val::Record(record)) if record.variant < choice.variants.len() => {
            tag = record.tag.clone();
            write_variant(machine, choice, record, spot)?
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
    machine: &mut Machine,
    declared: &form::Record,
    record: &Record,
    spot: &[Hop],
) -> Flow<Datum> {
    let mut entries = Vec::new();
    for (at, (member, cell)) in declared.fields.iter().zip(&record.fields).enumerate() {
        let Some(key) = member.keys.first() else {
            continue;
        };
        let datum = write(machine, &member.form, &cell.get(), &inside(spot, at))?;
        if let (Data::Maybe(tag, _), Some(_)) = (&datum.data, &member.absence) {
            machine.log.at.site = hash(key) as u32;
            machine.log.test(&tag.with(Op::Eq, 0))?;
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
    Ok(Datum::at(spot, data))
}

fn write_variant(
    machine: &mut Machine,
    choice: &Choice,
    record: &Record,
    spot: &[Hop],
) -> Flow<Data> {
    let variant = &choice.variants[settle(machine, record, choice.variants.len(), &choice.name)?];
    let (Some(key), payload) = (
        variant.keys.first(),
        write_fields(machine, variant, record, spot)?,
    ) else {
        return Ok(Data::Unknown);
    };
    let label = |field: &String| (field.clone(), Datum::at(spot, Data::text(key)));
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
