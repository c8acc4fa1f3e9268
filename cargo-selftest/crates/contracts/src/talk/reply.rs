//! What a provider's result is to its client.

use selftest::value::Value;
use selftest_source::axum;
use selftest_source::erased::{TUPLE, Type};
use selftest_source::term::Sort;
use selftest_symbolic::machine::inputs::field_name_in;
use selftest_symbolic::machine::library::web::STATUS;
use selftest_symbolic::machine::{Flow, Machine, Place, misfit};
use selftest_symbolic::value::Val;

use super::ANY;
use super::datum::{Data, Datum, Hop};
use super::read::{Reader, Reading, Wanted, tagged};
use super::speak::{Origin, Speaker};
use super::write::{content, write};
use crate::contract::form::{Form, Way};
use crate::contract::interface::Offer;
use crate::contract::pairing::{self, Pairing};

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Success,
    /// `Err`, `None` or a 4xx status.
    Refusal,
    /// A 5xx status.
    Failure,
    Panic(String, Place),
    /// The provider cannot read the request, which is this.
    Unread(String),
    Unknown,
}

/// What the compiled code did with a call.
pub enum Real {
    Returned(Value),
    Responded(u16, String),
    Panicked(String),
}

/// A result as it goes back.
pub struct Outcome {
    pub reply: Reply,
    /// The HTTP status, if the service is a handler.
    pub status: Option<u16>,
    /// A handler's body, or all of any other result.
    pub body: Datum,
}

impl Outcome {
    pub fn of_response(status: u16, body: Datum) -> Outcome {
        let is_none =
            matches!(body.data, Data::Null | Data::Maybe(_, None)) && !body.spot.is_empty();
        let reply = match status {
            500.. => Reply::Failure,
            400.. => Reply::Refusal,
            _ if is_none => Reply::Refusal,
            _ => Reply::Success,
        };
        Outcome {
            reply,
            status: Some(status),
            body: body.seen_from_outside(Vec::new()),
        }
    }

    /// A body that is no JSON is a text.
    pub fn of_text(status: u16, body: &str) -> Outcome {
        let datum = match serde_json::from_str(body) {
            Ok(json) => Datum {
                spot: vec![Hop::At(0)],
                ..Datum::of(&json)
            },
            Err(_) if body.is_empty() => Data::Null.into(),
            Err(_) => Data::text(body).into(),
        };
        Outcome::of_response(status, datum)
    }
}

pub(super) fn outcome(machine: &mut Machine, offer: &Offer, result: &Val) -> Flow<Outcome> {
    if offer.is_handler {
        let (status, body) = response(machine, result)?;
        return Ok(Outcome::of_response(status, body));
    }
    let mut inner = content(result);
    let reply = loop {
        match &inner {
            Val::Record(record) if record.is("Result") || record.is("Option") => {
                match machine.log.payload(&inner)? {
                    Some(payload) => inner = content(&payload),
                    None => break Reply::Refusal,
                }
            }
            Val::Unknown(_) | Val::Pending(_)
                if offer.answer.as_ref().is_some_and(can_refuse)
                    && matches!(content(result), Val::Unknown(_) | Val::Pending(_)) =>
            {
                return misfit(&inner);
            }
            _ => break Reply::Success,
        }
    };
    let body = write(
        machine,
        offer.answer.as_ref().unwrap_or(&Form::Unit),
        result,
        &[],
    )?;
    Ok(Outcome {
        reply,
        status: None,
        body,
    })
}

/// What axum's `IntoResponse` makes of the value. A body that is there has a spot.
fn response(machine: &mut Machine, value: &Val) -> Flow<(u16, Datum)> {
    let value = value.peeled();
    let record = match &value {
        Val::Text(text) => return Ok((200, Data::Text(text.clone()).into())),
        Val::Record(record) => record,
        _ => return misfit(&value),
    };
    match (&*record.shape.name, &record.fields[..]) {
        (TUPLE, []) => Ok((200, Data::Null.into())),
        (TUPLE, [first, .., last]) => {
            let (mut status, body) = response(machine, &last.get())?;
            if matches!(first.get().peeled(), Val::Record(first) if first.is(STATUS)) {
                status = response(machine, &first.get())?.0;
            }
            Ok((status, body))
        }
        (STATUS, [code]) => {
            let code = machine.types.scalar(&code.get())?;
            Ok((machine.log.pin(&code)? as u16, Data::Null.into()))
        }
        ("Result", [inner]) => machine
            .log
            .variant(record)
            .and_then(|_| response(machine, &inner.get())),
        (axum::JSON, [body]) => {
            let ty = machine.types.type_of(&body.get());
            let form = Form::of(machine.world.subject, &ty, Way::Written);
            Ok((200, write(machine, &form, &body.get(), &[Hop::At(0)])?))
        }
        _ => match machine.own_method("into_response", &value.clone().cell(), &[]) {
            Some(own) => machine
                .call_on(own, &[], &value.cell(), Vec::new())
                .and_then(|made| response(machine, &made)),
            None => misfit(&value),
        },
    }
}

fn can_refuse(form: &Form) -> bool {
    form.as_result().is_some() || matches!(form, Form::Option(_))
}

/// The part of a plain result that is inside its `Ok`s, or in its `Err`.
fn unwrapped<'d>(form: Option<&Form>, datum: &'d Datum) -> &'d Datum {
    match form.and_then(Form::as_result) {
        Some((ok, _)) => datum
            .get("Ok")
            .map_or(datum.get("Err").unwrap_or(datum), |inner| {
                unwrapped(Some(ok), inner)
            }),
        None => datum,
    }
}

impl Speaker<'_, '_> {
    fn read(&mut self, wanted: Wanted, datum: &Datum) -> Reading<Val> {
        let (machine, heard) = (&mut *self.machine, &mut self.heard);
        Reader { machine, heard }.read(wanted, datum)
    }

    /// Lets the consumer read the outcome as its answer. `false` if its type has no way to say that.
    pub fn hear(&mut self, pairing: &Pairing, outcome: &Outcome, name: &str) -> Reading<bool> {
        let form = &pairing.operation.answer;
        let wanted = Wanted {
            form,
            ty: &Type::Any,
            name,
        };
        let in_ok = |datum: Datum| Datum::from(Data::Object(vec![("Ok".to_owned(), datum)]));
        let in_each_ok = |mut datum: Datum| {
            let mut form = form;
            while let Some((ok, _)) = form.as_result() {
                (form, datum) = (ok, in_ok(datum));
            }
            datum
        };
        let body = if outcome.status.is_some() {
            &outcome.body
        } else {
            unwrapped(pairing.offer.answer.as_ref(), &outcome.body)
        };
        let is_none = matches!(body.data, Data::Null | Data::Maybe(_, None));
        let is_optional = matches!(form.success(), Form::Option(_));
        let datum = match (pairing.reading, &outcome.reply) {
            (pairing::Reading::Whole, _) => outcome.body.clone(),
            (pairing::Reading::Wrapped, _) => in_ok(outcome.body.clone()),
            (pairing::Reading::Unheard, _) => in_each_ok(Data::Unknown.into()),
            // A client makes such an answer from the status.
            (_, Reply::Success) if is_none && *form.success() == Form::Scalar(Sort::Bool) => {
                in_each_ok(Data::Unknown.into())
            }
            (_, Reply::Success) => in_each_ok(body.clone()),
            (_, Reply::Refusal) if is_optional => in_each_ok(Data::Null.into()),
            (_, reply) if form.as_result().is_some() => {
                return self
                    .hear_error(wanted, *reply == Reply::Refusal, body)
                    .map(|()| true);
            }
            _ if is_optional => Data::Null.into(),
            _ => return Ok(*form == Form::Unit),
        };
        self.read(wanted, &datum).map(|_| true)
    }

    /// A refusal is the innermost `Err`, and a failure the outermost.
    fn hear_error(&mut self, wanted: Wanted, is_refusal: bool, body: &Datum) -> Reading<()> {
        let Some((ok, error)) = wanted.form.as_result() else {
            return Ok(());
        };
        let is_here = !is_refusal || ok.as_result().is_none();
        let result = tagged(self.machine, &Type::Any, is_here.into(), None, Vec::new());
        self.heard
            .insert(wanted.name.to_owned(), (result, Vec::new()));
        let wanted = Wanted {
            form: if is_here { error } else { ok },
            name: &field_name_in(wanted.name, Some(if is_here { "Err" } else { "Ok" }), "0"),
            ..wanted
        };
        if !is_here {
            return self.hear_error(wanted, is_refusal, body);
        }
        // The client may have made its error from the status, and then it can be any.
        if *error == Form::Text || self.read(wanted, body).is_err() {
            let any = self.say(error, Origin::Free(ANY), wanted.name)?;
            let datum = write(self.machine, error, &any, &[Hop::Key(String::new())])?;
            self.read(wanted, &datum)?;
        }
        Ok(())
    }
}
