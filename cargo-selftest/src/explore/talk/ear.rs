//! Hears the calls that a consumer makes to its providers, and notes where it cannot be followed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::write::content;
use crate::contract::form::{self, Form};
use crate::contract::interface::Outgoing;
use crate::contract::stored::is_storable;
use crate::contract::{Said, holder};
use crate::explore::inputs::{answer_name, field_name_in};
use crate::explore::machine::{Doubt, Flow, Machine, Stop};
use crate::explore::term::{Domain, Op, Sort, Term, hash_of};
use crate::explore::types::Type;
use crate::explore::value::{Record, Val};
use crate::index::listed;

/// Macros that neither leave the function nor change its variables.
const HARMLESS: &str = "counter debug_span env event gauge histogram include_str info_span json option_env span trace_span";
/// How many of a client's branches on unknown values are tried both ways.
const CLIENT_GUESSES: u32 = 4;

#[derive(Default)]
pub struct Ear {
    pub outgoing: Rc<Vec<Outgoing>>,
    pub heard: Vec<Overheard>,
    pub blind_spots: Vec<BlindSpot>,
    /// The inputs that were sent as secrets.
    pub secrets: Vec<String>,
    /// The variables that were given to something that is not modelled.
    escaped: BTreeSet<Rc<str>>,
    client: Option<Client>,
}

pub struct Overheard {
    /// A position among the outgoing functions.
    pub outgoing: usize,
    /// How many branches came before it.
    pub after: usize,
    pub answer: String,
    pub arguments: BTreeMap<String, Said>,
}

/// A decision that was not followed, which may depend on these variables.
pub struct BlindSpot {
    pub after: usize,
    pub variables: BTreeSet<Rc<str>>,
    pub doubt: Doubt,
}

/// A run through the body of an `external` function, to see what it sends or what it makes of the response.
#[derive(Default)]
struct Client {
    request: Option<Type>,
    response: Option<Val>,
    /// The request, or any value once the response was read, and how many branches came before.
    found: Option<(Val, usize)>,
    /// One bit for each branch on an unknown value.
    ways: u32,
    guesses: u32,
}

impl Ear {
    pub fn for_calls(outgoing: &Rc<Vec<Outgoing>>) -> Ear {
        Ear {
            outgoing: outgoing.clone(),
            ..Ear::default()
        }
    }
}

/// The variables in a value's scalars, lengths and tags, down to this depth.
pub fn variables_in(value: &Val, room: usize) -> Vec<Term> {
    let (terms, cells) = match value.peeled() {
        Val::Scalar(term) | Val::Open(_, term) => (vec![term], Vec::new()),
        Val::Text(text) => (vec![text.length.clone()], Vec::new()),
        Val::List(list) => (vec![list.borrow().len()], list.borrow().items.clone()),
        Val::Record(record) => (Vec::from_iter(record.tag.clone()), record.fields.clone()),
        Val::Iter(_, cells) => (Vec::new(), cells.to_vec()),
        _ => return Vec::new(),
    };
    let inner = cells
        .iter()
        .filter(|_| room > 0)
        .flat_map(|cell| variables_in(&cell.get(), room - 1));
    terms.iter().flat_map(Term::leaves).chain(inner).collect()
}

impl Machine<'_> {
    fn client(&mut self) -> Option<&mut Client> {
        self.ear.as_mut()?.client.as_mut()
    }

    pub fn is_in_client(&self) -> bool {
        self.ear.as_ref().is_some_and(|ear| ear.client.is_some())
    }

    pub fn escape<'v>(&mut self, values: impl IntoIterator<Item = &'v Val>) {
        if let Some(ear) = self
            .ear
            .as_mut()
            .filter(|ear| ear.client.is_none() && !ear.outgoing.is_empty())
        {
            let variables = values.into_iter().flat_map(|value| variables_in(value, 6));
            ear.escaped
                .extend(variables.filter_map(|variable| variable.name.clone()));
        }
    }

    /// Whether a contract can do without the expression, which is not modelled for this reason. If not, it may have done anything.
    pub fn overlook(&mut self, reason: &str) -> bool {
        let name = reason
            .strip_prefix('`')
            .and_then(|rest| rest.split_once("!`"));
        let is_harmless =
            self.ear.is_some() && name.is_some_and(|(name, _)| listed(HARMLESS, name));
        if self.ear.is_some() && !is_harmless {
            self.escape(&Vec::from_iter(
                self.frame.slots.iter().flatten().map(|cell| cell.get()),
            ));
            self.note_blind_spot(reason);
        }
        is_harmless
    }

    pub fn note_blind_spot(&mut self, reason: &str) {
        let (after, doubt) = (
            self.log.branches.len(),
            Doubt {
                place: self.at,
                reason: reason.to_owned(),
            },
        );
        if let Some(ear) = self
            .ear
            .as_mut()
            .filter(|ear| ear.client.is_none() && !ear.escaped.is_empty())
        {
            ear.blind_spots.push(BlindSpot {
                after,
                variables: ear.escaped.clone(),
                doubt,
            });
        }
    }

    /// The way that a branch on an unknown value goes, if it is in a client.
    pub fn client_guess(&mut self) -> Option<bool> {
        self.note_blind_spot("a branch depends on a function that is not modelled");
        let client = self.client()?;
        client.guesses += 1;
        Some(client.ways.unbounded_shr(client.guesses - 1) & 1 == 1)
    }

    pub fn note_built(&mut self, value: &Val) {
        let (after, Val::Record(record)) = (self.log.branches.len(), value) else {
            return;
        };
        if let Some(client) = self.client().filter(|client| {
            client
                .request
                .as_ref()
                .is_some_and(|ty| record.is(ty.name()))
        }) {
            client.found.get_or_insert((value.clone(), after));
        }
    }

    /// What a client gets when it deserializes something.
    pub fn response_body(&mut self) -> Option<Val> {
        let client = self.client()?;
        let response = client.response.clone()?;
        client.found = Some((Val::UNKNOWN, 0));
        Some(self.result(Ok(response)))
    }

    /// Runs the body until some way through it finds what is sought. Gives that, and the function's result.
    fn run_client(
        &mut self,
        function: usize,
        args: &[Val],
        request: Option<&Type>,
        response: Option<&Val>,
    ) -> Flow<(Option<Val>, Option<Val>)> {
        let (start, tested, doubts) = (
            self.log.branches.len(),
            self.log.tested.clone(),
            self.log.doubts.len(),
        );
        for ways in 0..1 << CLIENT_GUESSES {
            let args = args
                .iter()
                .map(|arg| self.duplicate(arg))
                .collect::<Flow<_>>()?;
            self.ear.get_or_insert_default().client = Some(Client {
                request: request.cloned(),
                response: response.cloned(),
                ways,
                ..Client::default()
            });
            let had_met_unknown = std::mem::take(&mut self.log.has_met_unknown);
            let result = self
                .run_body(function, Rc::new([]), 0, args)
                .and_then(|future| self.finish(future));
            let client = self
                .ear
                .get_or_insert_default()
                .client
                .take()
                .unwrap_or_default();
            let is_own_exit = !std::mem::replace(&mut self.log.has_met_unknown, had_met_unknown)
                && result.is_ok();
            self.log.doubts.truncate(doubts);
            let kept = match (&client.found, &result) {
                (_, Err(Stop::Restart)) => return Err(Stop::Restart),
                (Some(_), _) if response.is_some() => return Ok((None, Some(result?))),
                (None, _) if is_own_exit && request.is_some() => return Ok((None, result.ok())),
                (found, _) => found.as_ref().map_or(start, |(_, after)| *after),
            };
            self.log.branches.truncate(kept);
            self.log
                .boundaries
                .retain(|boundary| boundary.after <= kept);
            self.log.tested.clone_from(&tested);
            if client.found.is_some() || ways + 1 >= 1 << client.guesses.min(CLIENT_GUESSES) {
                return Ok((client.found.map(|(value, _)| value), None));
            }
        }
        Ok((None, None))
    }

    /// The result of the call, if it is to a provider and a contract is being made.
    pub fn overhear(&mut self, function: usize, args: &[Val]) -> Flow<Option<Val>> {
        let Some(all) = self
            .ear
            .as_ref()
            .filter(|ear| ear.client.is_none())
            .map(|ear| ear.outgoing.clone())
        else {
            return Ok(None);
        };
        let Some(position) = all
            .iter()
            .position(|outgoing| outgoing.function == function)
        else {
            return Ok(None);
        };
        let (outgoing, declared) = (&all[position], self.world.function(function));
        let mut built = None;
        if let Some(request) = &outgoing.built {
            built = match self.run_client(function, args, Some(request), None)? {
                (None, Some(result)) => return Ok(Some(result)),
                (found, _) => found.or_else(|| self.by_field_names(request, function, args)),
            };
        }
        let mut describer = Describer {
            outgoing,
            arguments: BTreeMap::new(),
        };
        for (at, (part, param)) in outgoing
            .operation
            .parts
            .iter()
            .zip(&outgoing.params)
            .enumerate()
        {
            let value = param
                .map(|at| args[at].clone())
                .or(built.clone().filter(|_| at + 1 == outgoing.params.len()));
            if let Some(value) = value {
                describer.describe_named(self, &part.name, &part.form, &part.name, &value)?;
            }
        }
        let answer = answer_name(&declared.name, self.log.count(hash_of((&declared.name, 5))));
        let value = self.input(&answer, &outgoing.answer, None, false)?;
        let heard = Overheard {
            outgoing: position,
            after: self.log.branches.len(),
            answer,
            arguments: describer.arguments,
        };
        self.ear.get_or_insert_default().heard.push(heard);
        if outgoing.is_converted {
            self.converted(function, args, value).map(Some)
        } else {
            Ok(Some(value))
        }
    }

    /// A request whose fields are the parameters of the same names.
    fn by_field_names(&self, request: &Type, function: usize, args: &[Val]) -> Option<Val> {
        let shape = self
            .world
            .shapes
            .get(request.name())
            .filter(|shape| !shape.is_enum)?;
        let argument = |(name, _): &(String, Type)| {
            let position = self
                .world
                .function(function)
                .params
                .iter()
                .position(|param| param.name == *name);
            position.map_or(Val::UNKNOWN, |at| args[at].clone())
        };
        Some(self.record(shape, 0, shape.variants[0].fields.iter().map(argument)))
    }

    /// What the body makes of an answer that has the `response` type inside.
    fn converted(&mut self, function: usize, args: &[Val], answer: Val) -> Flow<Val> {
        let mut response = answer.clone();
        while matches!(&response, Val::Record(record) if record.is("Result") || record.is("Option"))
        {
            let Some(payload) = self.payload(&response)? else {
                return Ok(answer);
            };
            response = payload;
        }
        let (_, result) = self.run_client(function, args, None, Some(&response))?;
        Ok(result
            .filter(|result| !matches!(result, Val::Unknown(_)))
            .unwrap_or_else(|| {
                self.escape([&response]);
                self.note_blind_spot("what the client makes of the response is not modelled");
                Val::UNKNOWN
            }))
    }

    /// The length of an input that a loop has just gone through, if the list has as many items.
    fn length_behind(&self, count: usize) -> Option<Term> {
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
        self.log
            .branches
            .iter()
            .rev()
            .find_map(|branch| ends(&branch.term))
    }
}

struct Describer<'d> {
    outgoing: &'d Outgoing,
    arguments: BTreeMap<String, Said>,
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

impl Describer<'_> {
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
    fn describe_named(
        &mut self,
        machine: &mut Machine,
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
            machine
                .ear
                .get_or_insert_default()
                .secrets
                .push(root.to_owned());
        }
        self.describe(machine, form, name, value)
    }

    /// What is not known is left out.
    fn describe(
        &mut self,
        machine: &mut Machine,
        form: &Form,
        name: &str,
        value: &Val,
    ) -> Flow<()> {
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
        machine.at.site = hash_of(name) as u32;
        let (declared, variant, record) = match (form, &value) {
            (Form::Scalar(sort), Val::Scalar(_) | Val::Open(..)) => {
                return machine
                    .scalar_of(&value, *sort)
                    .map(|term| self.say(name.to_owned(), term));
            }
            (Form::Text, Val::Text(text)) if text.is_constant() => {
                self.arguments.extend(
                    (text.bytes.len() <= crate::explore::LONGEST)
                        .then(|| (name.to_owned(), Said::Text(text.now()))),
                );
                return Ok(());
            }
            (Form::Text, Val::Text(text))
                if text.bytes.iter().chain([&text.length]).all(is_storable) =>
            {
                machine.pin(&text.length)?;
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
                let count = machine.pin(&list.len())?;
                let behind = machine
                    .length_behind(count)
                    .filter(|_| list.len().is_constant());
                self.say(
                    format!("{name}.len()"),
                    behind.unwrap_or_else(|| list.len()),
                );
                let mut items = list.items.iter().enumerate();
                return items.try_for_each(|(at, cell)| {
                    self.describe(machine, item, &format!("{name}[{at}]"), &cell.get())
                });
            }
            (Form::Option(inner), Val::Record(record)) => {
                self.say_variant(machine, record, 2, name)?;
                let mut held = record.fields.iter();
                return held.try_for_each(|held| {
                    self.describe(
                        machine,
                        inner,
                        &field_name_in(name, Some("Some"), "0"),
                        &held.get(),
                    )
                });
            }
            (Form::Struct(declared), Val::Record(record)) => (declared, None, record),
            (Form::Enum(choice), Val::Record(record)) if record.variant < choice.variants.len() => {
                self.say_variant(machine, record, choice.variants.len(), name)?;
                let variant = &choice.variants[record.variant];
                (variant, Some(&*variant.name), record)
            }
            _ => return Ok(()),
        };
        for (member, name, value) in members(declared, variant, record, name) {
            self.describe_named(machine, &member.name, &member.form, &name, &value)?;
        }
        Ok(())
    }

    fn say_variant(
        &mut self,
        machine: &mut Machine,
        record: &Record,
        count: usize,
        name: &str,
    ) -> Flow<()> {
        let variant = Term::constant(Sort::U32, machine.settle(record, count, name)? as u128);
        self.say(name.to_owned(), record.tag.clone().unwrap_or(variant));
        Ok(())
    }
}
