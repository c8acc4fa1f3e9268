//! Ties a call to the requests that it sends to other processes, and to the one that it serves.

use std::sync::Arc;

use super::site::Instance;
use super::thread::{self, Frame, Whereabouts};
use super::traceparent::Parent;
use crate::recorder::Recorder;
use crate::recording::{Direction, Link};

/// A call's place in a transaction.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// The request that it helps to answer.
    pub serving: Option<Parent>,
    /// The start of the call with which the transaction began, if that was in this process.
    pub origin: u64,
    /// The call that its requests count as: the `external` one around it, or else itself.
    pub sender: Party,
}

#[derive(Clone, Copy)]
pub(super) struct Party {
    pub start: u64,
    pub instance: &'static Instance,
    pub caller: Option<&'static Instance>,
}

impl Frame {
    /// Fills in the position of a call that is recorded, and links it to a request that it is the first to serve.
    pub(super) fn join(
        &mut self,
        recorder: &Recorder,
        parent: Option<&Frame>,
        received: Option<Parent>,
        in_arguments: Option<Parent>,
    ) {
        if let Some((own, request)) = self.place(parent, received, in_arguments) {
            self.link(recorder, Direction::Received, own, request);
        }
    }

    /// `received` is from a wrapper around it, and `in_arguments` from its own headers.
    pub(super) fn place(
        &mut self,
        parent: Option<&Frame>,
        received: Option<Parent>,
        in_arguments: Option<Parent>,
    ) -> Option<(Party, Parent)> {
        let outer = parent.and_then(|parent| parent.position);
        let inherited = outer.and_then(|outer| outer.serving);
        let own = Party {
            start: self.start,
            instance: self.instance,
            caller: parent.map(|parent| parent.instance),
        };
        // A task that serves a connection is a transaction of its own, and a spawned request is not.
        let begins = !self.is_outside && parent.is_some_and(|parent| parent.is_carried);
        let is_inside_external = parent.is_some_and(|parent| parent.is_outside);
        let position = Position {
            // The headers that an external call takes are on their way out.
            serving: received
                .or(inherited)
                .or(in_arguments.filter(|_| !self.is_outside)),
            origin: outer
                .filter(|_| !begins)
                .map_or(self.start, |outer| outer.origin),
            sender: outer
                .filter(|_| is_inside_external)
                .map_or(own, |outer| outer.sender),
        };
        self.position = Some(position);
        let request = position
            .serving
            .filter(|request| Some(*request) != inherited)?;
        Some((own, request))
    }

    fn link(&self, recorder: &Recorder, direction: Direction, party: Party, request: Parent) {
        let link = Link {
            direction,
            trace: request.trace,
            span: request.span,
            call: party.start,
            signature: Arc::clone(&party.instance.signature),
            caller: party.caller.map(|caller| Arc::clone(&caller.signature)),
            program: Arc::clone(&recorder.identity.program),
        };
        if let Some(tree) = self.tree() {
            tree.link(recorder, link);
        }
    }
}

fn send(request: impl FnOnce(&Recorder, &Position) -> Parent) -> Option<Parent> {
    let sent = thread::with(|thread| {
        if thread.busy.get() || thread.whereabouts() == Whereabouts::LeftOut {
            return None;
        }
        let frame = thread.frame()?;
        let position = frame.position?;
        let recorder = super::arming::recorder().filter(|recorder| recorder.has_file())?;
        thread.unobserved(|| {
            let _meter = recorder.meter();
            let request = request(recorder, &position);
            frame.link(recorder, Direction::Sent, position.sender, request);
            request
        })
    });
    sent.flatten()
}

pub(crate) fn send_new() -> Option<Parent> {
    send(|recorder, position| {
        let span = recorder.identity.new_span();
        match position.serving {
            Some(request) => Parent { span, ..request },
            None => Parent {
                trace: recorder.identity.trace_of(position.origin),
                span,
                is_sampled: true,
            },
        }
    })
}

pub(crate) fn note_sent(request: Parent) {
    send(|_, _| request);
}
