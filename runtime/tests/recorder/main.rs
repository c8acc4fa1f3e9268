//! What gets recorded. Each test runs its scenario in a process of its own, with the hooks armed.

mod calls;
mod derive;
mod futures;
mod harness;
mod limits;
mod novelty;
mod production;
mod secrets;
mod trace;
mod values;
mod watching;
