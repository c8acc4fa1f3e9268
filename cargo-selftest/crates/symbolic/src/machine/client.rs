//! Runs the body of an `external` function, where that is what builds the request or converts the response.

use std::rc::Rc;

use selftest_source::erased::Type;

use super::{Flow, Machine, Stop, compare, listener};
use crate::value::{Frame, Val};

/// How many of a client's branches on unknown values are tried both ways.
const CLIENT_GUESSES: u32 = 4;

/// A run through the body of an `external` function, to see what it sends or what it makes of the response.
#[derive(Default)]
pub struct Client {
    request: Option<Type>,
    response: Option<Val>,
    /// The request, or any value once the response was read, and how many branches came before.
    found: Option<(Val, usize)>,
    /// One bit for each branch on an unknown value.
    ways: u32,
    guesses: u32,
}

fn client<'c>(machine: &'c mut Machine) -> Option<&'c mut Client> {
    machine.listener.as_mut()?.client.as_mut()
}

pub fn is_in_client(machine: &Machine) -> bool {
    machine
        .listener
        .as_ref()
        .is_some_and(|listener| listener.client.is_some())
}

/// The way that a branch on an unknown value goes, if it is in a client.
pub fn client_guess(machine: &mut Machine) -> Option<bool> {
    listener::note_blind_spot(
        machine,
        "a branch depends on a function that is not modelled",
    );
    let client = client(machine)?;
    client.guesses += 1;
    Some(client.ways.unbounded_shr(client.guesses - 1) & 1 == 1)
}

pub fn note_built(machine: &mut Machine, value: &Val) {
    let (after, Val::Record(record)) = (machine.log.branches.len(), value) else {
        return;
    };
    if let Some(client) = client(machine)
        && client.request.iter().any(|ty| record.is(ty.name()))
    {
        client.found.get_or_insert((value.clone(), after));
    }
}

/// What a client gets when it deserializes something.
pub fn response_body(machine: &mut Machine) -> Option<Val> {
    let client = client(machine)?;
    let response = client.response.clone()?;
    client.found = Some((Val::UNKNOWN, 0));
    Some(Val::ok(response))
}

/// Runs the body until some way through it finds what is sought. Gives that, and the function's result.
pub fn run_client(
    machine: &mut Machine,
    function: usize,
    args: &[Val],
    request: Option<&Type>,
    response: Option<&Val>,
) -> Flow<(Option<Val>, Option<Val>)> {
    let (start, doubts) = (machine.log.branches.len(), machine.log.doubts.len());
    let tested = machine.log.tested.clone();
    for ways in 0..1 << CLIENT_GUESSES {
        let args = args
            .iter()
            .map(|arg| compare::duplicate(machine, arg))
            .collect::<Flow<_>>()?;
        machine.listener.get_or_insert_default().client = Some(Client {
            request: request.cloned(),
            response: response.cloned(),
            ways,
            ..Client::default()
        });
        let had_met_unknown = std::mem::take(&mut machine.log.has_met_unknown);
        let result = machine
            .run_body(Frame::new(function, Rc::new([]), 0), args)
            .and_then(|future| machine.finish(future));
        let client = machine.listener.as_mut().and_then(|it| it.client.take());
        let client = client.unwrap_or_default();
        let is_own_exit =
            !std::mem::replace(&mut machine.log.has_met_unknown, had_met_unknown) && result.is_ok();
        machine.log.doubts.truncate(doubts);
        let kept = match (&client.found, &result) {
            (_, Err(Stop::Restart)) => return Err(Stop::Restart),
            (Some(_), _) if response.is_some() => return Ok((None, Some(result?))),
            (None, _) if is_own_exit && request.is_some() => return Ok((None, result.ok())),
            (found, _) => found.as_ref().map_or(start, |(_, after)| *after),
        };
        machine.log.branches.truncate(kept);
        machine
            .log
            .boundaries
            .retain(|boundary| boundary.after <= kept);
        machine.log.tested.clone_from(&tested);
        if client.found.is_some() || ways + 1 >= 1 << client.guesses.min(CLIENT_GUESSES) {
            return Ok((client.found.map(|(value, _)| value), None));
        }
    }
    Ok((None, None))
}

/// A request whose fields are the parameters of the same names.
pub fn by_field_names(
    machine: &Machine,
    request: &Type,
    function: usize,
    args: &[Val],
) -> Option<Val> {
    let shape = machine
        .world
        .shapes
        .get(request.name())
        .filter(|shape| !shape.is_enum)?;
    let argument = |(name, _): &(String, Type)| {
        let position = machine
            .world
            .function(function)
            .params
            .iter()
            .position(|param| param.name == *name);
        position.map_or(Val::UNKNOWN, |at| args[at].clone())
    };
    Some(Val::record(
        shape,
        0,
        shape.variants[0].fields.iter().map(argument),
    ))
}

/// What the body makes of an answer that has the `response` type inside.
pub fn converted(machine: &mut Machine, function: usize, args: &[Val], answer: Val) -> Flow<Val> {
    let mut response = answer.clone();
    while matches!(&response, Val::Record(record) if record.is("Result") || record.is("Option")) {
        let Some(payload) = machine.log.payload(&response)? else {
            return Ok(answer);
        };
        response = payload;
    }
    let (_, result) = run_client(machine, function, args, None, Some(&response))?;
    Ok(result
        .filter(|result| !matches!(result, Val::Unknown(_)))
        .unwrap_or_else(|| {
            listener::escape(machine, [&response]);
            listener::note_blind_spot(
                machine,
                "what the client makes of the response is not modelled",
            );
            Val::UNKNOWN
        }))
}
