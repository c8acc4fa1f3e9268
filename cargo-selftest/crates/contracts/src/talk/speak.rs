//! Makes the values that a stored conversation speaks of.

use std::collections::BTreeMap;

use selftest_base::hash::hash;
use selftest_source::erased::Type;
use selftest_source::term::{Domain, Op, Sort, Term};
use selftest_symbolic::LONGEST;
use selftest_symbolic::machine::inputs::field_name_in;
use selftest_symbolic::machine::{Flow, Machine, Stop};
use selftest_symbolic::value::{List, Text, Val};

use super::datum::Hop;
use super::read::{Heard, option, tagged};
use super::{ANY, CONSTANT, SENT};
use crate::contract::form::{self, Form};
use crate::contract::{Said, holder, is_within};

/// A part of an answer that the consumer looked at.
#[derive(Clone)]
pub struct Look {
    /// The conversation's variable, unless the consumer passed the part on whole.
    pub variable: Option<Term>,
    /// The position of the turn that gave it.
    pub turn: usize,
    pub spot: Vec<Hop>,
    /// It went into a later request.
    pub is_passed_on: bool,
}

/// The consumer, as far as its conversation has got.
pub struct Speaker<'s, 'm> {
    pub machine: &'s mut Machine<'m>,
    /// The name of each turn's answer.
    pub answers: Vec<String>,
    pub heard: Heard,
    pub looks: Vec<Look>,
    /// What each of the conversation's variables is in this run.
    pub values: BTreeMap<u64, Term>,
    /// The scalars, lengths and tags in the request that is being made.
    pub spoken: Vec<Term>,
    /// Its numbers are written as JSON, which has only finite ones.
    pub is_json: bool,
    /// An answer that the consumer needed is not known.
    pub is_lost: bool,
    /// The sort of each input, which a contract must not give two of.
    sorts: BTreeMap<String, Sort>,
}

/// Where the parts of a value come from.
#[derive(Clone, Copy)]
pub enum Origin<'o> {
    Said(&'o BTreeMap<String, Said>),
    /// Each part is a free variable, whose name starts with this prefix.
    Free(&'static str),
}

fn inconsistent<T>(name: &str) -> Flow<T> {
    Err(Stop::Bound(format!(
        "the contract gives `{name}` a value that does not fit its type"
    )))
}

impl<'s, 'm> Speaker<'s, 'm> {
    pub fn new(machine: &'s mut Machine<'m>) -> Speaker<'s, 'm> {
        Speaker {
            machine,
            answers: Vec::new(),
            heard: Heard::new(),
            looks: Vec::new(),
            values: BTreeMap::new(),
            spoken: Vec::new(),
            is_json: false,
            is_lost: false,
            sorts: BTreeMap::new(),
        }
    }

    fn turn_of(&self, name: &str) -> Option<usize> {
        self.answers
            .iter()
            .rposition(|answer| is_within(name, answer))
    }

    fn input(&mut self, name: String, sort: Sort, domain: Domain) -> Option<Term> {
        let default = if sort == Sort::Char || matches!(domain, Domain::Byte { .. }) {
            b'a'.into()
        } else {
            0
        };
        (*self.sorts.entry(name.clone()).or_insert(sort) == sort).then(|| {
            self.machine
                .source
                .variable(name.into(), sort, domain, default)
        })
    }

    /// The variable's value, if the answers so far have such a part.
    fn value(&mut self, variable: &Term, is_passed_on: bool) -> Option<Term> {
        let name = variable.name.as_deref()?;
        let Some(turn) = self.turn_of(name) else {
            let domain = match &variable.domain {
                Domain::Byte { text, at } => Domain::Byte {
                    text: format!("{SENT}{text}").into(),
                    at: *at,
                },
                Domain::Characters(text) => {
                    return Some(
                        self.machine
                            .source
                            .characters(&format!("{SENT}{text}").into()),
                    );
                }
                other => other.clone(),
            };
            return self.input(format!("{SENT}{name}"), variable.sort, domain);
        };
        let is_unknown = |(known, (value, _)): (&String, &(Val, _))| {
            matches!(value, Val::Unknown(_)) && is_within(name, known)
        };
        self.is_lost |= self.heard.iter().any(is_unknown);
        let (value, spot) = self.heard.get(holder(name))?;
        self.looks.push(Look {
            variable: Some(variable.clone()),
            turn,
            spot: spot.clone(),
            is_passed_on,
        });
        let term = match (value, &variable.domain) {
            (Val::Scalar(term), Domain::Any) => term.clone(),
            (Val::Text(text), Domain::Length) => text.length.clone(),
            (Val::Text(text), Domain::Characters(_)) => text.characters().unwrap_or_else(|| {
                let count = text.now().chars().count() as u128;
                match text.is_constant() {
                    true => Term::constant(Sort::USIZE, count),
                    false => Term::sampled(Sort::USIZE, count),
                }
            }),
            (Val::Text(text), Domain::Byte { at, .. }) => text.bytes.get(*at)?.clone(),
            (Val::List(list), Domain::Length) => list.borrow().len(),
            (Val::Record(record), Domain::Variant(_)) => record.tag_term(),
            _ => return None,
        };
        Some(term).filter(|term| term.sort == variable.sort)
    }

    pub fn term(&mut self, term: &Term, is_passed_on: bool) -> Option<Term> {
        term.substituted(&mut |variable| {
            let value = self.value(variable, is_passed_on)?;
            self.values
                .insert(variable.id, Term::constant(value.sort, value.bits));
            Some(value)
        })
    }

    fn scalar(&mut self, origin: Origin, name: &str, sort: Sort, domain: Domain) -> Flow<Term> {
        let term = match origin {
            Origin::Free(space) => self.input(format!("{space}{name}"), sort, domain),
            Origin::Said(arguments) => match arguments.get(name) {
                Some(Said::Term(term)) => match self.term(term, true) {
                    None => return Err(Stop::Continue(0)),
                    term => term.map(|term| term.marked(&format!("{CONSTANT}{name}"))),
                },
                _ => None,
            },
        };
        let Some(term) = term.filter(|term| term.sort == sort) else {
            return inconsistent(name);
        };
        self.spoken.push(term.clone());
        Ok(term)
    }

    fn length(&mut self, origin: Origin, name: &str) -> Flow<Term> {
        let length = self.scalar(
            origin,
            &format!("{name}.len()"),
            Sort::USIZE,
            Domain::Length,
        )?;
        if length.bits > LONGEST as u128 {
            inconsistent(name)
        } else {
            Ok(length)
        }
    }

    /// Stops with `Continue` if the value needs a part that the answers do not have.
    pub fn say(&mut self, form: &Form, origin: Origin, name: &str) -> Flow<Val> {
        self.machine.log.charge(1)?;
        if let Origin::Said(arguments) = origin {
            match arguments.get(name) {
                Some(Said::Whole(root)) => return self.whole(form, root),
                Some(Said::Text(text)) => {
                    let mark = format!("{CONSTANT}{name}");
                    return Ok(Text::of(text).marked(&mark).into());
                }
                _ if !arguments
                    .range(name.to_owned()..)
                    .take_while(|(known, _)| known.starts_with(name))
                    .any(|(known, _)| is_within(known, name)) =>
                {
                    let name = format!("{} {name}", self.answers.len());
                    return self.say(form, Origin::Free(ANY), &name);
                }
                _ => {}
            }
        }
        Ok(match form {
            Form::Unit => Val::unit(),
            Form::Opaque(_) => Val::UNKNOWN,
            Form::Limited(inner, _) => self.say(inner, origin, name)?,
            Form::Scalar(sort) => self.say_scalar(*sort, origin, name)?,
            Form::Text => self.say_text(origin, name)?,
            Form::List(item) | Form::Map(item) => {
                let length = self.length(origin, name)?;
                let items = (0..length.bits)
                    .map(|at| Ok(self.say(item, origin, &format!("{name}[{at}]"))?.cell()));
                List::new("Vec", &[], items.collect::<Flow<_>>()?, Some(length)).into()
            }
            Form::Option(inner) => self.say_option(inner, origin, name)?,
            Form::Struct(record) => {
                let fields = self.fields(record, None, origin, name)?;
                tagged(self.machine, &Type::Any, 0, None, fields)
            }
            Form::Enum(choice) => self.say_variant(choice, origin, name)?,
        })
    }

    fn say_scalar(&mut self, sort: Sort, origin: Origin, name: &str) -> Flow<Val> {
        let term = self.scalar(origin, name, sort, Domain::Any)?;
        // JSON can carry only finite numbers.
        if sort.is_float() && self.is_json {
            let largest = if sort == Sort::F64 {
                f64::MAX
            } else {
                f32::MAX.into()
            };
            let largest = Term::constant(sort, sort.float_bits(largest));
            assume(self.machine, &term.unary(Op::Abs).le(&largest), name)?;
        }
        Ok(term.into())
    }

    fn say_text(&mut self, origin: Origin, name: &str) -> Flow<Val> {
        let length = self.length(origin, name)?;
        if let Origin::Free(space) = origin {
            return self.machine.input(&format!("{space}{name}"), &Type::Text);
        }
        let bytes = (0..length.bits).map(|at| {
            let name = format!("{name}.as_bytes()[{at}]");
            match origin {
                // An open-ended conversation tells only of the first bytes.
                Origin::Said(said) if !said.contains_key(&name) => {
                    Ok(Term::constant(Sort::U8, b'a'.into()))
                }
                _ => self.scalar(origin, &name, Sort::U8, Domain::Any),
            }
        });
        Ok(Text::new(bytes.collect::<Flow<_>>()?, length).into())
    }

    fn say_option(&mut self, inner: &Form, origin: Origin, name: &str) -> Flow<Val> {
        let names = ["None".into(), "Some".into()].into();
        let tag = self.scalar(origin, name, Sort::U32, Domain::Variant(names))?;
        let (is_some, name) = (tag.holds(), &field_name_in(name, Some("Some"), "0"));
        let held = is_some.then(|| self.say(inner, origin, name)).transpose()?;
        Ok(option(&[], Some(tag), held))
    }

    fn say_variant(&mut self, choice: &form::Choice, origin: Origin, name: &str) -> Flow<Val> {
        let names = choice
            .variants
            .iter()
            .map(|variant| variant.name.clone())
            .collect();
        let tag = match choice.variants.len() {
            1 => Term::constant(Sort::U32, 0),
            _ => self.scalar(origin, name, Sort::U32, Domain::Variant(names))?,
        };
        let Some(variant) = choice.variants.get(tag.bits as usize) else {
            return inconsistent(name);
        };
        let fields = self.fields(variant, Some(&variant.name), origin, name)?;
        Ok(tagged(
            self.machine,
            &Type::Any,
            tag.bits as usize,
            Some(tag),
            fields,
        ))
    }

    fn fields(
        &mut self,
        record: &form::Record,
        variant: Option<&str>,
        origin: Origin,
        name: &str,
    ) -> Flow<Vec<Val>> {
        let field = |member: &form::Member| {
            self.say(
                &member.form,
                origin,
                &field_name_in(name, variant, &member.name),
            )
        };
        record.fields.iter().map(field).collect()
    }

    fn whole(&mut self, form: &Form, root: &str) -> Flow<Val> {
        let Some(turn) = self.turn_of(root) else {
            return self.say(form, Origin::Free(SENT), root);
        };
        let (value, spot) = self.heard.get(root).ok_or(Stop::Continue(0))?;
        self.looks.push(Look {
            variable: None,
            turn,
            spot: spot.clone(),
            is_passed_on: true,
        });
        Ok(value.clone())
    }
}

/// Stops the run with `Continue` unless the term holds. The other way is never explored.
pub(super) fn assume(machine: &mut Machine, term: &Term, name: &str) -> Flow<()> {
    let position = machine.log.branches.len();
    machine.log.at.site = hash(name) as u32;
    machine
        .log
        .test(term)?
        .then_some(())
        .ok_or(Stop::Continue(0))?;
    machine
        .log
        .assumed
        .extend(position..machine.log.branches.len());
    Ok(())
}
