//! A consumer's recorded calls, as a conversation.

use std::rc::Rc;

use selftest::value::Value;
use selftest_source::term::{Assignment, Term};
use selftest_symbolic::machine::listener::variables_in;
use selftest_symbolic::machine::{Machine, inputs, listener};

use super::exhaust::Explorer;
use super::sent::CallLog;
use crate::contract::Step;
use crate::contract::interface::Outgoing;

/// One recorded call of an outgoing function.
#[derive(Clone)]
pub struct RecordedCall {
    pub outgoing: usize,
    pub args: Vec<Value>,
    pub answer: Value,
}

/// The calls as a conversation, which goes on only while the answers are the recorded ones.
pub fn recorded(
    explorer: &mut Explorer,
    outgoing: &Rc<Vec<Outgoing>>,
    calls: &[RecordedCall],
) -> Vec<Step> {
    let script = |machine: &mut Machine| {
        let log = CallLog::attach(machine, outgoing);
        let mut steps = Vec::new();
        for call in calls {
            let found = &outgoing[call.outgoing];
            let types = &machine.world.signature(found.function).params;
            let args = types
                .iter()
                .zip(&call.args)
                .map(|(ty, value)| inputs::input(machine, "", ty, Some(value), true));
            let Ok(args) = args.collect::<Result<Vec<_>, _>>() else {
                break;
            };
            // The conditions that the client puts on its own answer are not needed.
            _ = listener::intercept(machine, found.function, &args);
            let Some(heard) = log.calls.borrow_mut().pop() else {
                break;
            };
            let (name, seed) = (&heard.step.answer, Some(&call.answer));
            let answer = inputs::input(machine, name, &found.answer, seed, false);
            steps.push(Step::Call(heard.step));
            steps.extend(match answer.ok().filter(|_| !found.is_converted) {
                Some(answer) => {
                    let pinned = |variable: Term| Step::Given {
                        term: variable.eq(&Term::constant(variable.sort, variable.bits)),
                        bars: Vec::new(),
                    };
                    Vec::from_iter(variables_in(&answer, 3).into_iter().map(pinned))
                }
                None => vec![Step::Unknown(
                    "the recording does not show the response".to_owned(),
                )],
            });
        }
        let end = steps.iter().rposition(|step| matches!(step, Step::Call(_)));
        steps.truncate(end.map_or(0, |last| last + 1));
        steps
    };
    explorer
        .once(
            outgoing[calls[0].outgoing].function,
            Assignment::new(),
            &script,
        )
        .outcome
}
