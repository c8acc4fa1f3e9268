//! Notes the calls that a consumer makes to its providers.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use selftest_base::hash::hash;
use selftest_symbolic::machine::inputs::answer_name;
use selftest_symbolic::machine::listener::{BlindSpot, Interceptor, Listener};
use selftest_symbolic::machine::{Doubt, Flow, Machine, client};
use selftest_symbolic::value::Val;

use super::describe::Describer;
use super::guards::Used;
use crate::contract::Call;
use crate::contract::interface::Outgoing;

/// What one run sent, and how it ended.
pub struct Sent {
    pub calls: Vec<SentCall>,
    pub blind_spots: Vec<BlindSpot>,
    /// The inputs that were sent as secrets.
    pub secrets: Vec<String>,
    /// A panic, or the bound that it met.
    pub end: Result<bool, Doubt>,
}

pub struct SentCall {
    /// As a conversation has it, but its operation is a position among the outgoing functions.
    pub step: Call,
    /// How many branches came before it.
    pub after: usize,
    pub used: Used,
}

/// Gathers the calls that a run sends, while it goes on.
pub struct CallLog {
    outgoing: Rc<Vec<Outgoing>>,
    pub calls: RefCell<Vec<SentCall>>,
    secrets: RefCell<Vec<String>>,
}

impl CallLog {
    pub fn attach(machine: &mut Machine, outgoing: &Rc<Vec<Outgoing>>) -> Rc<CallLog> {
        let log = Rc::new(CallLog {
            outgoing: outgoing.clone(),
            calls: RefCell::default(),
            secrets: RefCell::default(),
        });
        machine.listener = Some(match outgoing.is_empty() {
            true => Listener::default(),
            false => Listener::with(log.clone()),
        });
        log
    }

    pub fn detach(&self, machine: &mut Machine, end: Result<bool, Doubt>) -> Sent {
        Sent {
            end,
            calls: self.calls.take(),
            blind_spots: machine.listener.take().unwrap_or_default().blind_spots,
            secrets: self.secrets.take(),
        }
    }
}

impl Interceptor for CallLog {
    fn count(&self) -> usize {
        self.calls.borrow().len()
    }

    fn intercept(&self, machine: &mut Machine, function: usize, args: &[Val]) -> Flow<Option<Val>> {
        let Some(position) = self
            .outgoing
            .iter()
            .position(|outgoing| outgoing.function == function)
        else {
            return Ok(None);
        };
        let (outgoing, declared) = (&self.outgoing[position], machine.world.function(function));
        let mut built = None;
        if let Some(request) = &outgoing.built {
            built = match client::run_client(machine, function, args, Some(request), None)? {
                (None, Some(result)) => return Ok(Some(result)),
                (found, _) => {
                    found.or_else(|| client::by_field_names(machine, request, function, args))
                }
            };
        }
        let mut describer = Describer {
            machine,
            outgoing,
            secrets: &self.secrets,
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
                describer.describe((Some(&part.name), &part.form, part.name.clone(), value))?;
            }
        }
        let arguments = describer.arguments;
        let answer = answer_name(&declared.name, machine.log.count(hash((&declared.name, 5))));
        let value = machine.input(&answer, &outgoing.answer)?;
        let step = Call {
            operation: position,
            answer,
            arguments,
        };
        let (after, used) = (machine.log.branches.len(), Used::by(&step));
        self.calls.borrow_mut().push(SentCall { step, after, used });
        if outgoing.is_converted {
            client::converted(machine, function, args, value).map(Some)
        } else {
            Ok(Some(value))
        }
    }
}
