//! Says what a consumer passes to a call, in terms of its inputs and of earlier answers.

use std::cell::RefCell;
use std::collections::BTreeMap;

use selftest_base::hash::hash;
use selftest_source::term::{Domain, Op, Term};
use selftest_symbolic::machine::inputs::field_name_in;
use selftest_symbolic::machine::listener::variables_in;
use selftest_symbolic::machine::{Flow, Machine};
use selftest_symbolic::value::{Cell, Record, Val};

use super::write::content;
use crate::contract::form::{Form, Member};
use crate::contract::interface::Outgoing;
use crate::contract::stored::is_storable;
use crate::contract::{Said, holder};

pub struct Describer<'d, 'm> {
    pub machine: &'d mut Machine<'m>,
    pub outgoing: &'d Outgoing,
    /// The inputs that were sent as secrets.
    pub secrets: &'d RefCell<Vec<String>>,
    pub arguments: BTreeMap<String, Said>,
}

fn is_variable(term: &Term, name: &str) -> bool {
    term.op == Op::Variable && term.name.as_deref() == Some(name)
}

/// A value inside another: the field that it is, if any, its form, its whole name and the value.
type Part<'f> = (Option<&'f str>, &'f Form, String, Val);

/// The items of a list, what an option holds, or the fields that go on the wire.
fn parts<'f>(form: &'f Form, name: &str, value: &Val) -> Vec<Part<'f>> {
    let (declared, variant, record) = match (form, value) {
        (Form::List(item) | Form::Map(item), Val::List(list)) => {
            let part =
                |(at, cell): (_, &Cell)| (None, &**item, format!("{name}[{at}]"), cell.get());
            return list.borrow().items.iter().enumerate().map(part).collect();
        }
        (Form::Option(inner), Val::Record(record)) => {
            let name = field_name_in(name, Some("Some"), "0");
            let part = |held: &Cell| (None, &**inner, name.clone(), held.get());
            return record.fields.iter().map(part).collect();
        }
        (Form::Struct(declared), Val::Record(record)) => (declared, None, record),
        (Form::Enum(choice), Val::Record(record)) => {
            let variant = &choice.variants[record.variant];
            (variant, Some(&*variant.name), record)
        }
        _ => return Vec::new(),
    };
    let part = |(member, cell): (&'f Member, &Cell)| {
        let name = field_name_in(name, variant, &member.name);
        (!member.keys.is_empty()).then(|| (Some(&*member.name), &member.form, name, cell.get()))
    };
    let fields = declared.fields.iter().zip(&record.fields);
    fields.filter_map(part).collect()
}

/// Whether the value is the input of this name, unchanged.
fn is_input(form: &Form, name: &str, value: &Val) -> bool {
    let value = &content(value);
    let has_length = |length: &Term| is_variable(length, &format!("{name}.len()"));
    let has_tag = |record: &Record| record.tag.iter().any(|tag| is_variable(tag, name));
    let is_own_byte = |(at, byte)| is_variable(byte, &format!("{name}.as_bytes()[{at}]"));
    let is_unchanged = match (form, value) {
        (Form::Unit | Form::Opaque(_), _) | (Form::Struct(_), Val::Record(_)) => true,
        (Form::Scalar(_), Val::Scalar(term)) => is_variable(term, name),
        (Form::Text, Val::Text(text)) => {
            has_length(&text.length) && text.bytes.iter().enumerate().all(is_own_byte)
        }
        (Form::List(_), Val::List(list)) => has_length(&list.borrow().len()),
        (Form::Option(_), Val::Record(record)) => has_tag(record),
        (Form::Enum(choice), Val::Record(record)) => {
            record.variant < choice.variants.len() && has_tag(record)
        }
        _ => false,
    };
    let is_own_part = |(_, form, name, value): Part| is_input(form, &name, &value);
    is_unchanged && parts(form, name, value).into_iter().all(is_own_part)
}

impl Describer<'_, '_> {
    fn say(&mut self, name: String, term: Term) {
        if is_storable(&term) {
            self.arguments.insert(name, Said::Term(term));
        }
    }

    /// Of a secret, only an input is told, which has no value.
    pub fn describe(&mut self, (field, form, name, value): Part) -> Flow<()> {
        if field.is_some_and(|field| self.outgoing.is_secret(field)) {
            let variables = variables_in(&value, 2);
            let mut roots = variables
                .iter()
                .filter_map(|variable| variable.name.as_deref())
                .map(holder);
            let Some(root) = roots.find(|root| is_input(form, root, &value)) else {
                return Ok(());
            };
            self.secrets.borrow_mut().push(root.to_owned());
        }
        self.describe_value(form, &name, &value)
    }

    /// What is not known is left out.
    fn describe_value(&mut self, form: &Form, name: &str, value: &Val) -> Flow<()> {
        let value = content(value);
        let top = match &value {
            Val::Text(text) => Some(text.length.clone()),
            Val::List(list) => Some(list.borrow().len()),
            Val::Record(record) => record.tag.clone(),
            _ => None,
        };
        if let Some(root) = top
            .as_ref()
            .and_then(|top| top.name.as_deref())
            .map(holder)
            .filter(|root| is_input(form, root, &value))
        {
            self.arguments
                .insert(name.to_owned(), Said::Whole(root.to_owned()));
            return Ok(());
        }
        self.machine.log.at.site = hash(name) as u32;
        match (form, &value) {
            (Form::Scalar(sort), Val::Scalar(_) | Val::Open(..)) => {
                let term = self.machine.types.scalar_of(&value, *sort)?;
                self.say(name.to_owned(), term);
            }
            (Form::Text, Val::Text(text)) if text.is_constant() => {
                self.arguments.extend(
                    (text.bytes.len() <= selftest_symbolic::LONGEST)
                        .then(|| (name.to_owned(), Said::Text(text.now()))),
                );
            }
            (Form::Text, Val::Text(text))
                if text.bytes.iter().chain([&text.length]).all(is_storable) =>
            {
                self.machine.log.pin(&text.length)?;
                self.say(format!("{name}.len()"), text.length.clone());
                text.bytes.iter().enumerate().for_each(|(at, byte)| {
                    self.say(format!("{name}.as_bytes()[{at}]"), byte.clone())
                });
            }
            (Form::List(_) | Form::Map(_), Val::List(list))
                if is_storable(&list.borrow().len()) =>
            {
                let length = list.borrow().len();
                let count = self.machine.log.pin(&length)?;
                let behind = length_behind(self.machine, count).filter(|_| length.is_constant());
                self.say(format!("{name}.len()"), behind.unwrap_or(length));
            }
            (Form::Option(_), Val::Record(record)) => self.say_variant(record, 2, name)?,
            (Form::Struct(_), Val::Record(_)) => {}
            (Form::Enum(choice), Val::Record(record)) if record.variant < choice.variants.len() => {
                self.say_variant(record, choice.variants.len(), name)?;
            }
            _ => return Ok(()),
        }
        let mut parts = parts(form, name, &value).into_iter();
        parts.try_for_each(|part| self.describe(part))
    }

    fn say_variant(&mut self, record: &Record, count: usize, name: &str) -> Flow<()> {
        super::write::settle(self.machine, record, count, name)?;
        self.say(name.to_owned(), record.tag_term());
        Ok(())
    }
}

/// The length of an input that a loop has just gone through, if the list has as many items.
fn length_behind(machine: &Machine, count: usize) -> Option<Term> {
    let ends = |term: &Term| {
        let test = term
            .args
            .first()
            .filter(|test| term.op == Op::Not && test.op == Op::Lt)?;
        let is_it = test.args[0].is_constant()
            && test.args[0].bits == count as u128
            && test.args[1].domain == Domain::Length;
        Some(test.args[1].clone()).filter(|length| is_it && length.bits == count as u128)
    };
    machine
        .log
        .branches
        .iter()
        .rev()
        .find_map(|branch| ends(&branch.term))
}
