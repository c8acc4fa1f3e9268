//! What one process was asked, in a form that can be asked again and that holds nothing of anybody's.

mod capture;
mod carry;
mod disguise;
mod launch;
mod shape;
mod wire;

use std::collections::BTreeSet;
use std::path::Path;

use selftest_runner::{Keep, Launch, Look, Request};
use selftest_synthesis::reduce::Known;
use serde::{Deserialize, Serialize};

pub use capture::{Capture, Connection, Found, Peer};
pub use launch::{forget_drawn_ports, path_in};
pub use shape::shape;

use crate::sites;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub program: String,
    pub launch: Launch,
    /// In the order of their answers.
    pub exchanges: Vec<Exchange>,
    /// The exit status of a command. A server has none.
    pub status: Option<i32>,
    /// The kinds of traffic that could not be read, such as `TLS`.
    pub unreadable: BTreeSet<String>,
    /// The files that it wrote, and that no argument or variable of it leads to.
    pub outside: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    /// What an earlier answer gave is a hole in it.
    pub request: Request,
    pub status: String,
    pub shape: String,
    /// The values of its answer that later requests use.
    pub keeps: Vec<(String, Keep)>,
    /// The values of requests that its answer repeats.
    pub mentions: BTreeSet<String>,
}

/// What a trace is made with.
#[derive(Clone, Copy)]
pub struct Surroundings<'s> {
    pub package: &'s Path,
    /// The texts of the workspace's files.
    pub known: &'s Known,
    /// Those of the source alone.
    pub literals: &'s BTreeSet<String>,
}

impl Trace {
    /// Whether nothing of it can be asked again.
    pub fn is_empty(&self) -> bool {
        self.exchanges.is_empty() && self.status.is_none()
    }

    pub fn of(capture: &Capture, surroundings: Surroundings) -> Trace {
        let traffic = wire::read(capture);
        let (launch, outside) = launch::of(capture, &traffic, surroundings);
        let carried = carry::carried(&traffic.exchanges, surroundings.literals);
        let (mut exchanges, mut values) = (Vec::new(), BTreeSet::new());
        for (carried, (_, answer)) in carried.into_iter().zip(&traffic.exchanges) {
            values.extend(
                sites::of(&carried.request)
                    .into_iter()
                    .map(|site| site.value),
            );
            let mentions = carried
                .offered
                .into_iter()
                .filter(|value| value.starts_with("{{") || values.contains(value));
            exchanges.push(Exchange {
                status: answer.get(&Look::Status).unwrap_or_default().to_owned(),
                shape: shape(answer),
                request: carried.request,
                keeps: carried.keeps,
                mentions: mentions.collect(),
            });
        }
        let mut trace = Trace {
            program: capture.program.clone(),
            launch,
            exchanges,
            status: capture.status.filter(|_| capture.ports.is_empty()),
            unreadable: traffic.unreadable,
            outside,
        };
        disguise::apply(&mut trace, surroundings);
        trace
    }
}
