//! One run of a function, from making its arguments to its result.

use std::rc::Rc;

use selftest::value::Value;

use super::inputs::Source;
use super::machine::{Doubt, Flow, Log, MOST_STEPS, Machine, Place, Stop, Trace};
use super::observed::observe;
use super::setup::Plan;
use super::term::Sort;
use super::types::Holes;
use super::value::Val;
use super::world::World;
use crate::case::Scope;
use crate::rebuild::Invocation;
use crate::rebuild::instance::Instance;

/// Each repeat has learned a type, so only runaway generic recursion gets this far.
const MOST_REPEATS: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Returned(Value),
    Panicked(String, Place),
    /// It reached a bound.
    Cut(Doubt),
    /// A constructor refused its arguments, so the function was not called.
    Refused,
}

pub struct Run {
    pub source: Source,
    pub log: Log,
    pub ending: Ending,
    /// `None` if it ended before the arguments were made.
    pub call: Option<Invocation>,
    /// The arguments when it was over.
    pub after: Vec<Value>,
    /// How many of its branches made the arguments.
    pub setup_branches: usize,
    /// It needed a type that another run may yet teach.
    pub is_untyped: bool,
}

pub struct Runner<'r> {
    pub world: &'r World<'r>,
    pub instance: Rc<Instance>,
    fixed: Vec<bool>,
    scope: Scope,
    holes: Holes,
    pub is_tracing: bool,
    pub most_steps: usize,
    /// The steps of all its runs.
    pub spent: usize,
}

impl<'r> Runner<'r> {
    pub fn new(world: &'r World<'r>, instance: Rc<Instance>, fixed: Vec<bool>) -> Runner<'r> {
        let scope = world.subject.scope_of(world.function(instance.function));
        Runner {
            world,
            instance,
            fixed,
            scope,
            holes: Holes::default(),
            is_tracing: false,
            most_steps: MOST_STEPS,
            spent: 0,
        }
    }

    pub fn run(&mut self, source: &Source) -> Run {
        let (mut is_settled, limit) = (false, self.spent + 8 * self.most_steps);
        for _ in 0..MOST_REPEATS {
            let run = self.attempt(source, is_settled);
            match (
                std::mem::take(&mut self.holes.has_learned),
                run.log.has_outgrown,
            ) {
                (false, false) => return run,
                _ if self.spent > limit => break,
                (has_learned, _) => is_settled = !has_learned,
            }
        }
        let mut run = self.attempt(source, true);
        let place = Place {
            function: self.instance.function,
            line: self.world.function(self.instance.function).line as u32,
            site: 0,
        };
        run.ending = Ending::Cut(Doubt {
            place,
            reason: "its types could not be inferred".to_owned(),
        });
        run
    }

    fn attempt(&mut self, source: &Source, is_settled: bool) -> Run {
        let function = self.instance.function;
        let mut machine = Machine::new(self.world, &mut self.holes, source.clone(), function);
        (machine.is_settled, machine.most_steps) = (is_settled, self.most_steps);
        machine.log.trace = self.is_tracing.then(Trace::default);
        let plan = Plan {
            scope: &self.scope,
            prefix: "",
            seeds: &source.seeds,
            fixed: &self.fixed,
            depth: 0,
        };
        let arguments = machine.arguments(&self.instance, None, plan);
        let (setup_branches, mut after) = (machine.log.branches.len(), Vec::new());
        let (result, call) = match arguments {
            Ok((args, mut call)) => {
                let result = call_target(&mut machine, &mut call, args.clone());
                after = args.iter().map(observe).collect();
                (result, Some(call))
            }
            Err(stop) => (Err(stop), None),
        };
        let place = machine.at;
        let ending = match result {
            Ok(value) => Ending::Returned(observe(&value)),
            Err(Stop::Panic(message)) if call.is_some() => Ending::Panicked(message, place),
            Err(Stop::Bound(reason) | Stop::Unknown(Some(reason))) => {
                Ending::Cut(Doubt { place, reason })
            }
            Err(_) => Ending::Refused,
        };
        let is_untyped = !machine.pending.is_empty();
        if let Some(&place) = machine.pending.first() {
            machine.at = place;
            machine.doubt("the type of this value could not be inferred".to_owned());
        }
        self.spent += machine.log.steps + 20;
        Run {
            source: machine.source,
            log: machine.log,
            ending,
            call,
            after,
            setup_branches,
            is_untyped,
        }
    }
}

/// The result of a `fmt` is what it wrote.
fn call_target(machine: &mut Machine, call: &mut Invocation, args: Vec<Val>) -> Flow<Val> {
    // What was not modelled in making the arguments matters only if something depends on it.
    let earlier = std::mem::take(&mut machine.log.doubts);
    machine.log.has_met_unknown = machine.log.has_guessed;
    machine.target = Some(call.instance.function);
    let formatter = args.last().map(Val::peeled);
    let result = machine.invoke(call, args);
    // A predicate has two results to show, though it may take no branch.
    if let Ok(Val::Scalar(term)) = &result
        && term.sort == Sort::Bool
        && !term.is_sampled
    {
        machine.at.site = u32::MAX;
        let holds = machine.test(term)?;
        machine.log.features.insert(holds.into());
    }
    if machine.log.has_met_unknown {
        machine.log.doubts.extend(earlier);
    }
    match formatter {
        Some(Val::Record(formatter)) if formatter.is("Formatter") => {
            result.map(|_| formatter.fields[0].get())
        }
        _ => result,
    }
}
