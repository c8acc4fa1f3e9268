//! Says what a consumer passes to a call, in terms of its inputs and of earlier answers.

use std::cell::RefCell;
use std::collections::BTreeMap;

use selftest_base::hash::hash;
use selftest_source::term::{Domain, Op, Term};
use selftest_symbolic::machine::inputs::field_name_in;
use selftest_symbolic::machine::listener::variables_in;
use selftest_symbolic::machine::{Flow, Machine};
use selftest_symbolic::value::{Record, Val};

use super::write::content;
use crate::contract::form::{self, Form};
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

fn members<'r>(
    declared: &'r form::Record,
    variant: Option<&'r str>,
    record: &'r Record,
    name: &'r str,
) -> impl Iterator<Item = (&'r form::Member, String, Val)> {
    let fields = declared
        .fields
        .iter()
        .zip(&record.fields)
        .filter(|(member, _)| !member.keys.is_empty());
    fields.map(move |(member, cell)| {
        (
            member,
            field_name_in(name, variant, &member.name),
            cell.get(),
        )
    })
}

impl Describer<'_, '_> {
    /// Whether the value is the input of this name, unchanged.
    fn is_input(&self, form: &Form, name: &str, value: &Val) -> bool {
        let has_length = |length: &Term| is_variable(length, &format!("{name}.len()"));
        let has_tag = |record: &Record| {
            record
                .tag
                .as_ref()
                .is_some_and(|tag| is_variable(tag, name))
        };
        let has_fields = |declared, variant, record| {
            members(declared, variant, record, name)
                .all(|(member, name, value)| self.is_input(&member.form, &name, &value))
        };
        match (form, &content(value)) {
            (Form::Unit | Form::Opaque(_), _) => true,
            (Form::Scalar(_), Val::Scalar(term)) => is_variable(term, name),
            (Form::Text, Val::Text(text)) => {
                has_length(&text.length)
                    && text
                        .bytes
                        .iter()
                        .enumerate()
                        .all(|(at, byte)| is_variable(byte, &format!("{name}.as_bytes()[{at}]")))
            }
            (Form::List(item), Val::List(list)) => {
                let list = list.borrow();
                has_length(&list.len())
                    && list.items.iter().enumerate().all(|(at, cell)| {
                        self.is_input(item, &format!("{name}[{at}]"), &cell.get())
                    })
            }
            (Form::Option(inner), Val::Record(record)) => {
                has_tag(record)
                    && record.fields.iter().all(|held| {
                        self.is_input(inner, &field_name_in(name, Some("Some"), "0"), &held.get())
                    })
            }
            (Form::Struct(declared), Val::Record(record)) => has_fields(declared, None, record),
            (Form::Enum(choice), Val::Record(record)) => {
                choice.variants.get(record.variant).is_some_and(|variant| {
                    has_tag(record) && has_fields(variant, Some(&variant.name), record)
                })
            }
            _ => false,
        }
    }

    fn say(&mut self, name: String, term: Term) {
        if is_storable(&term) {
            self.arguments.insert(name, Said::Term(term));
        }
    }

    /// Of a secret, only an input is told, which has no value.
    pub fn describe_named(
        &mut self,
        field: &str,
        form: &Form,
        name: &str,
        value: &Val,
    ) -> Flow<()> {
        if self.outgoing.is_secret(field) {
            let variables = variables_in(value, 2);
            let mut roots = variables
                .iter()
                .filter_map(|variable| variable.name.as_deref())
                .map(holder);
            let Some(root) = roots.find(|root| self.is_input(form, root, value)) else {
                return Ok(());
            };
            self.secrets.borrow_mut().push(root.to_owned());
        }
        self.describe(form, name, value)
    }

    /// What is not known is left out.
    fn describe(&mut self, form: &Form, name: &str, value: &Val) -> Flow<()> {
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
            .filter(|root| self.is_input(form, root, &value))
        {
            self.arguments
                .insert(name.to_owned(), Said::Whole(root.to_owned()));
            return Ok(());
        }
        self.machine.log.at.site = hash(name) as u32;
        let (declared, variant, record) = match (form, &value) {
            (Form::Scalar(sort), Val::Scalar(_) | Val::Open(..)) => {
                let term = self.machine.types.scalar_of(&value, *sort)?;
                self.say(name.to_owned(), term);
                return Ok(());
            }
            (Form::Text, Val::Text(text)) if text.is_constant() => {
                self.arguments.extend(
                    (text.bytes.len() <= selftest_symbolic::LONGEST)
                        .then(|| (name.to_owned(), Said::Text(text.now()))),
                );
                return Ok(());
            }
            (Form::Text, Val::Text(text))
                if text.bytes.iter().chain([&text.length]).all(is_storable) =>
            {
                self.machine.log.pin(&text.length)?;
                self.say(format!("{name}.len()"), text.length.clone());
                text.bytes.iter().enumerate().for_each(|(at, byte)| {
                    self.say(format!("{name}.as_bytes()[{at}]"), byte.clone())
                });
                return Ok(());
            }
            (Form::List(item) | Form::Map(item), Val::List(list))
                if is_storable(&list.borrow().len()) =>
            {
                let list = list.borrow().clone();
                let count = self.machine.log.pin(&list.len())?;
                let behind =
                    length_behind(self.machine, count).filter(|_| list.len().is_constant());
                self.say(
                    format!("{name}.len()"),
                    behind.unwrap_or_else(|| list.len()),
                );
                let mut items = list.items.iter().enumerate();
                return items.try_for_each(|(at, cell)| {
                    self.describe(item, &format!("{name}[{at}]"), &cell.get())
                });
            }
            (Form::Option(inner), Val::Record(record)) => {
                self.say_variant(record, 2, name)?;
                let mut held = record.fields.iter();
                return held.try_for_each(|held| {
                    self.describe(inner, &field_name_in(name, Some("Some"), "0"), &held.get())
                });
            }
            (Form::Struct(declared), Val::Record(record)) => (declared, None, record),
            (Form::Enum(choice), Val::Record(record)) if record.variant < choice.variants.len() => {
                self.say_variant(record, choice.variants.len(), name)?;
                let variant = &choice.variants[record.variant];
                (variant, Some(&*variant.name), record)
            }
            _ => return Ok(()),
        };
        for (member, name, value) in members(declared, variant, record, name) {
            self.describe_named(&member.name, &member.form, &name, &value)?;
        }
        Ok(())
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
