//! Hears the calls that a consumer makes to its providers, and notes where it cannot be followed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::client::Client;
use super::describe::Describer;
use crate::contract::Said;
use crate::contract::interface::Outgoing;
use crate::explore::inputs::answer_name;
use crate::explore::machine::{Doubt, Flow, Machine};
use crate::explore::term::{Term, hash_of};
use crate::explore::value::Val;
use crate::index::listed;

/// Macros that neither leave the function nor change its variables.
const HARMLESS: &str = "counter debug_span env event gauge histogram include_str info_span json option_env span trace_span";

#[derive(Default)]
pub struct Ear {
    pub outgoing: Rc<Vec<Outgoing>>,
    pub heard: Vec<Overheard>,
    pub blind_spots: Vec<BlindSpot>,
    /// The inputs that were sent as secrets.
    pub secrets: Vec<String>,
    /// The variables that were given to something that is not modelled.
    escaped: BTreeSet<Rc<str>>,
    pub(super) client: Option<Client>,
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
    /// How many branches came before it, and how many calls.
    pub after: usize,
    pub calls: usize,
    pub variables: BTreeSet<Rc<str>>,
    pub doubt: Doubt,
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
                calls: ear.heard.len(),
                variables: ear.escaped.clone(),
                doubt,
            });
        }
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
}
