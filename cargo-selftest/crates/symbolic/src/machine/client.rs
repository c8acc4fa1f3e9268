//! Runs the body of an `external` function, where that is what builds the request or converts the response.

use std::rc::Rc;

use selftest_source::erased::Type;

use super::{Flow, Machine, Stop};
use crate::value::Val;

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

impl Machine<'_> {
    fn client(&mut self) -> Option<&mut Client> {
        self.listener.as_mut()?.client.as_mut()
    }

    pub fn is_in_client(&self) -> bool {
        self.listener
            .as_ref()
            .is_some_and(|listener| listener.client.is_some())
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
    pub fn run_client(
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
            self.listener.get_or_insert_default().client = Some(Client {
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
                .listener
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

    /// A request whose fields are the parameters of the same names.
    pub fn by_field_names(&self, request: &Type, function: usize, args: &[Val]) -> Option<Val> {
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
    pub fn converted(&mut self, function: usize, args: &[Val], answer: Val) -> Flow<Val> {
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
}
