//! Finds the service that answers a consumer's operation, and how the values get from one to the other.

use selftest_base::text::plural;
use selftest_cases::subject::Subject;
use selftest_source::erased::{TUPLE, Type};
use selftest_source::index::Index;

use super::fit::Fitter;
use super::form::{Form, Layout, Member, Record, Way};
use super::interface::{Offer, Slot, canonical, placeholders};
use super::{Operation, Part};

pub struct Pairing<'p> {
    pub operation: &'p Operation,
    pub offer: &'p Offer,
    /// The request as one object, with a field for each of the consumer's parts.
    pub written: Form,
    /// The same with a field for each of the provider's slots that is part of the request.
    pub read: Form,
    pub read_type: Type,
    pub reading: Reading,
    /// What could not be compared.
    pub doubts: Vec<String>,
}

/// How the consumer gets the provider's result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reading {
    /// As it is.
    Whole,
    /// In the `Ok` of the client's own `Result`.
    Wrapped,
    /// A success in every `Ok`, and a refusal as the innermost `None` or `Err`.
    Layered,
    /// It sees only that the request was sent.
    Unheard,
}

/// The key of the path's placeholder with this number.
pub fn path_key(number: usize) -> String {
    format!("{{{number}}}")
}

fn object(fields: Vec<Member>) -> Record {
    Record {
        fields,
        ..Record::default()
    }
}

fn keyed(member: &mut Member, key: String) {
    member.keys = vec![key];
}

pub fn offer_for<'o>(
    index: &Index,
    offers: &[&'o Offer],
    operation: &Operation,
) -> Option<&'o Offer> {
    let wanted = operation.route.as_deref().map(canonical);
    let has_route = |offer: &&&Offer| {
        offer
            .routes
            .iter()
            .any(|route| Some(canonical(route)) == wanted)
    };
    let has_name = |offer: &&&Offer| {
        let name = &index.functions[offer.function].name;
        (offer.routes.is_empty() || wanted.is_none())
            && (*name == operation.function || name == operation.name())
    };
    offers
        .iter()
        .find(has_route)
        .or_else(|| offers.iter().find(has_name))
        .copied()
}

impl<'p> Pairing<'p> {
    /// An error says why the types do not fit.
    pub fn new(
        subject: &Subject,
        operation: &'p Operation,
        offer: &'p Offer,
    ) -> Result<Pairing<'p>, String> {
        let function = &subject.index.functions[offer.function];
        let (mut read, mut types, mut in_path) = (Vec::new(), Vec::new(), Vec::new());
        let own_placeholders = offer
            .routes
            .first()
            .map_or(Vec::new(), |route| placeholders(route));
        for (slot, param) in offer.slots.iter().zip(&function.params) {
            let (Slot::Data { ty, .. } | Slot::Encoded(ty)) = slot else {
                continue;
            };
            let mut member = Member::new(&param.name, Form::of(subject, ty, Way::Read));
            let is_extracted = matches!(slot, Slot::Data { extractor: Some(name), .. } if name == selftest_source::axum::PATH);
            let position = own_placeholders.iter().position(|name| *name == param.name);
            if is_extracted || (position.is_some() && !offer.is_handler) {
                in_path.push(read.len());
                key_by_path(&mut member, position.unwrap_or(0), &own_placeholders);
            }
            read.push(member);
            types.push(ty.clone());
        }
        let mut written: Vec<Member> = operation
            .parts
            .iter()
            .map(|Part { name, form }| Member::new(name, form.clone()))
            .collect();
        let provider_count = object(in_path.iter().map(|&at| read[at].clone()).collect())
            .members()
            .len();
        let count = match &operation.route {
            Some(route) if provider_count > 0 || offer.is_handler => placeholders(route).len(),
            _ => provider_count,
        };
        let (path, rest) = written.split_at_mut(count.min(operation.parts.len()));
        path.iter_mut()
            .enumerate()
            .for_each(|(number, member)| keyed(member, path_key(number)));
        let others = read
            .iter_mut()
            .enumerate()
            .filter(|(at, _)| !in_path.contains(at));
        pair_up(
            rest,
            others.map(|(_, member)| member).collect(),
            operation.route.is_none() && !offer.is_handler,
        )?;

        let (written, read) = (object(written), object(read));
        let seen = Form::Struct(as_seen_in_path(&written, &read));
        let read = Form::Struct(read);
        let mut fitter = Fitter::default();
        fitter.fit("the request", &seen, &read)?;
        fitter.is_answer = true;
        Ok(Pairing {
            reading: reading(&mut fitter, operation, offer)?,
            operation,
            offer,
            written: Form::Struct(written),
            read,
            read_type: Type::named(TUPLE, types),
            doubts: fitter.doubts,
        })
    }
}

fn key_by_path(member: &mut Member, position: usize, placeholders: &[&str]) {
    match &mut member.form {
        Form::Struct(record) if matches!(record.layout, Layout::Named | Layout::Tuple) => {
            for (at, field) in record.fields.iter_mut().enumerate() {
                let named = placeholders
                    .iter()
                    .position(|name| field.keys.iter().any(|key| key == name));
                keyed(field, path_key(named.unwrap_or(at)));
            }
            (record.layout, member.is_flat) = (Layout::Named, true);
        }
        _ => keyed(member, path_key(position)),
    }
}

/// A path is text, so a number in it can be read as a text and the other way round.
fn as_seen_in_path(written: &Record, read: &Record) -> Record {
    let mut seen = written.clone();
    for field in seen
        .fields
        .iter_mut()
        .filter(|field| field.keys[0].starts_with('{'))
    {
        let wanted = read
            .members()
            .into_iter()
            .find(|wanted| wanted.keys == field.keys);
        match (field.form.bare(), wanted.map(|wanted| wanted.form.bare())) {
            (Form::Scalar(_), Some(Form::Text)) => field.form = Form::Text,
            (Form::Text, Some(Form::Scalar(_))) => field.form = Form::Opaque("String".to_owned()),
            _ => {}
        }
    }
    seen
}

/// Gives the parts that belong together one key. Where the lists differ in kind, the fields of a struct meet parameters by name.
fn pair_up(
    written: &mut [Member],
    mut read: Vec<&mut Member>,
    is_direct: bool,
) -> Result<(), String> {
    let is_same_count = written.len() == read.len();
    if is_same_count
        && read
            .iter()
            .all(|wanted| written.iter().any(|given| given.name == wanted.name))
    {
        return Ok(());
    }
    let is_alike = |(one, other): (&Member, &&mut Member)| {
        one.form.is_object() == other.form.is_object()
            || [&one.form, &other.form]
                .iter()
                .any(|form| matches!(form, Form::Opaque(_) | Form::Enum(_) | Form::Map(_)))
    };
    let has_key = |given: &Member| {
        read.iter().any(|wanted| matches!(&wanted.form, Form::Struct(record) if !given.form.is_object() && record.members().iter().any(|field| field.keys.contains(&given.name))))
    };
    if is_same_count && written.iter().zip(&read).all(is_alike) && !written.iter().any(has_key) {
        read.iter_mut()
            .zip(&*written)
            .for_each(|(wanted, given)| keyed(wanted, given.name.clone()));
        return Ok(());
    }
    if is_direct
        && written
            .iter()
            .chain(read.iter().map(|wanted| &**wanted))
            .filter(|member| member.form.is_object())
            .count()
            != 1
    {
        return Err(format!(
            "the consumer passes {}, and the provider takes {}",
            plural(written.len(), "argument"),
            read.len()
        ));
    }
    let flattened = read.iter().filter_map(|wanted| match wanted.form.bare() {
        Form::Struct(record) => Some(record.members()),
        _ => None,
    });
    let keys: Vec<String> = flattened
        .flatten()
        .flat_map(|field| field.keys.clone())
        .chain(read.iter().map(|wanted| wanted.name.clone()))
        .collect();
    for given in written.iter_mut() {
        given.is_flat = given.form.is_object() && !keys.contains(&given.name);
        // A client's parameters are in snake case, whatever it calls them on the wire.
        let squeezed = |key: &str| key.replace(['_', '-'], "").to_lowercase();
        if let Some(key) = keys
            .iter()
            .find(|key| squeezed(key) == squeezed(&given.name))
        {
            keyed(given, key.clone());
        }
    }
    for wanted in read {
        wanted.is_flat =
            wanted.form.is_object() && written.iter().all(|given| given.name != wanted.name);
        let fits = |given: &&Member| Fitter::default().fit("", &given.form, &wanted.form).is_ok();
        if let Some(given) = written
            .iter()
            .find(fits)
            .filter(|_| wanted.name.starts_with("arg") && !wanted.is_flat)
        {
            keyed(wanted, given.keys[0].clone());
        }
    }
    Ok(())
}

fn reading(fitter: &mut Fitter, operation: &Operation, offer: &Offer) -> Result<Reading, String> {
    const PLACE: &str = "the answer";
    let wanted = &operation.answer;
    let given = match &offer.answer {
        _ if operation.is_one_way || (*wanted == Form::Unit && !offer.is_handler) => {
            return Ok(Reading::Unheard);
        }
        None => return Ok(Reading::Layered),
        Some(given) if offer.is_handler => {
            return fitter
                .fit(PLACE, given, wanted.success())
                .map(|()| Reading::Layered);
        }
        Some(given) => given,
    };
    let mut ways = vec![(Reading::Whole, given, wanted)];
    if let Some((ok, error)) = wanted.as_result() {
        let is_readable = |(_, theirs): (&Form, &Form)| {
            !matches!(error, Form::Opaque(_)) && (*error != Form::Text || *theirs == Form::Text)
        };
        ways.retain(|_| given.as_result().is_some_and(is_readable));
        if given.as_result().is_none() || ok.as_result().is_some() {
            ways.push((Reading::Wrapped, given, ok));
        } else if operation.has_own_error || operation.route.is_some() {
            ways.push((Reading::Layered, given.success(), ok));
        }
        if let (Form::Option(inner), Some(_)) = (given.success(), &operation.route) {
            ways.push((Reading::Layered, inner, ok));
        }
    } else if operation.route.is_some() && given.as_result().is_some() {
        ways = vec![(Reading::Layered, given.success(), wanted)];
    }
    let mut misfit = String::new();
    for (reading, given, wanted) in ways {
        match fitter.fit(PLACE, given, wanted) {
            Ok(()) => return Ok(reading),
            Err(message) if misfit.is_empty() || reading == Reading::Wrapped => misfit = message,
            Err(_) => {}
        }
    }
    Err(misfit)
}
