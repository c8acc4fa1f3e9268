//! One run of a function, from making its arguments to its result.

use std::rc::Rc;

use selftest::value::Value;
use selftest_cases::case::Scope;
use selftest_cases::emit::instance::Instance;
use selftest_source::term::{Sort, Term};
use selftest_synthesis::rebuild::Invocation;

use super::machine::{Doubt, Flow, Log, MOST_STEPS, Machine, Place, Stop, Trace};
use super::observed::{gather_terms, observe};
use super::setup::Plan;
use super::value::Val;
use super::world::World;
use crate::machine::inference::Inference;
use crate::machine::inputs::Source;
use crate::setup;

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
    /// The numbers and bytes in its result and in those, if the runner keeps them.
    pub terms: Vec<Term>,
    /// How many of its branches made the arguments.
    pub setup_branches: usize,
    /// It needed a type that another run may yet teach.
    pub is_untyped: bool,
}

/// One run of any script.
pub struct Played<T> {
    pub source: Source,
    pub log: Log,
    pub outcome: T,
    pub is_untyped: bool,
    /// Why its outcome is not to be trusted.
    pub cut: Option<Doubt>,
}

/// The state that successive runs share: the types that were learned, and the steps that were
/// spent.
pub struct Stage<'r> {
    pub world: &'r World<'r>,
    types: Inference,
    pub most_steps: usize,
    /// The steps of all its runs.
    pub spent: usize,
}

pub struct Runner<'r> {
    pub stage: Stage<'r>,
    pub instance: Rc<Instance>,
    fixed: Vec<bool>,
    scope: Scope,
    pub is_tracing: bool,
    pub keeps_terms: bool,
}

impl<'r> Runner<'r> {
    pub fn new(world: &'r World<'r>, instance: Rc<Instance>, fixed: Vec<bool>) -> Runner<'r> {
        let scope = world.subject.scope_of(world.function(instance.function));
        Runner {
            stage: Stage::new(world),
            instance,
            fixed,
            scope,
            is_tracing: false,
            keeps_terms: false,
        }
    }

    pub fn run(&mut self, source: &Source) -> Run {
        let (instance, is_tracing, keeps_terms) =
            (&self.instance, self.is_tracing, self.keeps_terms);
        let plan = Plan {
            seeds: &source.seeds,
            fixed: &self.fixed,
            ..Plan::new(&self.scope)
        };
        let played = self.stage.play(instance.function, source, &|machine| {
            machine.log.trace = is_tracing.then(Trace::default);
            let arguments = setup::arguments(machine, instance, None, plan);
            let (setup_branches, mut after) = (machine.log.branches.len(), Vec::new());
            let mut terms = Vec::new();
            let (result, call) = match arguments {
                Ok((args, mut call)) => {
                    let result = call_target(machine, &mut call, args.clone());
                    after = args.iter().map(observe).collect();
                    for value in result.iter().chain(&args).filter(|_| keeps_terms) {
                        gather_terms(value, &mut terms);
                    }
                    (result, Some(call))
                }
                Err(stop) => (Err(stop), None),
            };
            let place = machine.log.at;
            let ending = match result {
                Ok(value) => Ending::Returned(observe(&value)),
                Err(Stop::Panic(message)) if call.is_some() => Ending::Panicked(message, place),
                Err(Stop::Bound(reason) | Stop::Unknown(Some(reason))) => {
                    Ending::Cut(Doubt { place, reason })
                }
                Err(_) => Ending::Refused,
            };
            (ending, call, after, terms, setup_branches)
        });
        let (ending, call, after, terms, setup_branches) = played.outcome;
        Run {
            source: played.source,
            log: played.log,
            ending: played.cut.map_or(ending, Ending::Cut),
            call,
            after,
            terms,
            setup_branches,
            is_untyped: played.is_untyped,
        }
    }
}

impl<'r> Stage<'r> {
    pub fn new(world: &'r World<'r>) -> Stage<'r> {
        Stage {
            world,
            types: Inference::default(),
            most_steps: MOST_STEPS,
            spent: 0,
        }
    }

    /// Repeats `script` until it teaches no more types. Doubts without a place of their own are put
    /// at `function`.
    pub fn play<T>(
        &mut self,
        function: usize,
        source: &Source,
        script: &dyn Fn(&mut Machine) -> T,
    ) -> Played<T> {
        let (mut is_settled, limit) = (false, self.spent + 8 * self.most_steps);
        for _ in 0..MOST_REPEATS {
            let played = self.attempt(function, source, is_settled, script);
            match (
                std::mem::take(&mut self.types.has_learned),
                played.log.has_outgrown,
            ) {
                (false, false) => return played,
                _ if self.spent > limit => break,
                (has_learned, _) => is_settled = !has_learned,
            }
        }
        let place = self.world.place_of(function);
        let cut = Doubt::new(place, "its types could not be inferred");
        Played {
            cut: Some(cut),
            ..self.attempt(function, source, true, script)
        }
    }

    fn attempt<T>(
        &mut self,
        function: usize,
        source: &Source,
        is_settled: bool,
        script: &dyn Fn(&mut Machine) -> T,
    ) -> Played<T> {
        let mut machine = Machine::new(self.world, &mut self.types, source.clone(), function);
        (machine.is_settled, machine.log.most_steps) = (is_settled, self.most_steps);
        let outcome = script(&mut machine);
        if let Some(&place) = machine.pending.first() {
            machine.log.at = place;
            machine
                .log
                .doubt("the type of this value could not be inferred".to_owned());
        }
        self.spent += machine.log.steps + 20;
        Played {
            is_untyped: !machine.pending.is_empty(),
            source: machine.source,
            log: machine.log,
            outcome,
            cut: None,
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
    let result = setup::invoke(machine, call, args);
    // A predicate has two results to show, though it may take no branch.
    if let Ok(Val::Scalar(term)) = &result
        && term.sort == Sort::Bool
        && !term.is_sampled
    {
        machine.log.at.site = u32::MAX;
        let holds = machine.log.test(term)?;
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
