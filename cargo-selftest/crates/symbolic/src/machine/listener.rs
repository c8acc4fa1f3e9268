//! Lets another engine take over `external` calls, and notes where a run cannot be followed.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use selftest_source::index::listed;
use selftest_source::term::Term;

use super::client::Client;
use super::{Doubt, Flow, Machine};
use crate::value::Val;

/// Macros that neither leave the function nor change its variables.
const HARMLESS: &str = "counter debug_span env event gauge histogram include_str info_span json option_env span trace_span";

/// Stands in for the `external` functions that it knows.
pub trait Interceptor {
    /// The result of the call, or `None` if it does not know the function.
    fn intercept(&self, machine: &mut Machine, function: usize, args: &[Val]) -> Flow<Option<Val>>;

    /// How many calls it has taken.
    fn count(&self) -> usize;
}

/// A machine that has one plays a part in a conversation.
#[derive(Default)]
pub struct Listener {
    interceptor: Option<Rc<dyn Interceptor>>,
    pub blind_spots: Vec<BlindSpot>,
    /// The variables that were given to something that is not modelled.
    escaped: BTreeSet<Arc<str>>,
    pub(super) client: Option<Client>,
}

impl Listener {
    pub fn with(interceptor: Rc<dyn Interceptor>) -> Listener {
        Listener {
            interceptor: Some(interceptor),
            ..Listener::default()
        }
    }
}

/// A decision that was not followed, which may depend on these variables.
pub struct BlindSpot {
    /// How many branches came before it, and how many calls.
    pub after: usize,
    pub calls: usize,
    pub variables: BTreeSet<Arc<str>>,
    pub doubt: Doubt,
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

/// The listener, unless the run is in the body of an `external` function.
fn outside_client<'l>(machine: &'l mut Machine) -> Option<&'l mut Listener> {
    machine.listener.as_mut().filter(|it| it.client.is_none())
}

pub fn escape<'v>(machine: &mut Machine, values: impl IntoIterator<Item = &'v Val>) {
    if let Some(listener) = outside_client(machine).filter(|found| found.interceptor.is_some()) {
        let variables = values.into_iter().flat_map(|value| variables_in(value, 6));
        listener
            .escaped
            .extend(variables.filter_map(|variable| variable.name.clone()));
    }
}

/// Whether a contract can do without the expression, which is not modelled for this reason. If not, it may have done anything.
pub fn overlook(machine: &mut Machine, reason: &str) -> bool {
    let name = reason
        .strip_prefix('`')
        .and_then(|rest| rest.split_once("!`"));
    let is_harmless =
        machine.listener.is_some() && name.is_some_and(|(name, _)| listed(HARMLESS, name));
    if machine.listener.is_some() && !is_harmless {
        escape(machine, &machine.frame.locals());
        note_blind_spot(machine, reason);
    }
    is_harmless
}

pub fn note_blind_spot(machine: &mut Machine, reason: &str) {
    let after = machine.log.branches.len();
    let doubt = Doubt::new(machine.log.at, reason);
    if let Some(listener) = outside_client(machine).filter(|found| !found.escaped.is_empty()) {
        listener.blind_spots.push(BlindSpot {
            after,
            calls: listener
                .interceptor
                .as_ref()
                .map_or(0, |calls| calls.count()),
            variables: listener.escaped.clone(),
            doubt,
        });
    }
}

/// The result of the call, if an interceptor takes it.
pub fn intercept(machine: &mut Machine, function: usize, args: &[Val]) -> Flow<Option<Val>> {
    match outside_client(machine).and_then(|listener| listener.interceptor.clone()) {
        Some(interceptor) => interceptor.intercept(machine, function, args),
        None => Ok(None),
    }
}
