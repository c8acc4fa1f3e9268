//! Makes the arguments of a call. A value that a test cannot write down is made as a test would
//! make it: by a constructor and a few calls on `&mut self`, whose arguments are inputs too.

use std::rc::Rc;

use itertools::Itertools;
use selftest::value::Value;
use selftest_base::hash::hash;
use selftest_base::ty::Ty;
use selftest_cases::case::Scope;
use selftest_cases::emit::instance::Instance;
use selftest_cases::emit::stand_in::stand_in;
use selftest_cases::subject::Subject;
use selftest_source::erased::Type;
use selftest_source::index::{Function, Role};
use selftest_source::term::{Domain, Op, Sort};
use selftest_synthesis::rebuild::{Argument, Invocation};

use super::machine::{Flow, Machine, Stop};
use super::observed::observe;
use super::value::{Frame, Val};
use crate::machine::inputs;

/// A constructor may need a value that needs a constructor.
const DEEPEST: usize = 3;

/// How the arguments of one call are to be made.
#[derive(Clone, Copy)]
pub struct Plan<'p> {
    pub scope: &'p Scope,
    /// What the names of their variables start with.
    pub prefix: &'p str,
    pub seeds: &'p [Value],
    pub fixed: &'p [bool],
    pub depth: usize,
}

impl Plan<'_> {
    /// For an outermost call, of which every argument is free.
    pub fn new(scope: &Scope) -> Plan<'_> {
        Plan {
            scope,
            prefix: "",
            seeds: &[],
            fixed: &[],
            depth: 0,
        }
    }
}

/// `receiver` is the first argument, if that is there already.
pub fn arguments(
    machine: &mut Machine,
    instance: &Rc<Instance>,
    receiver: Option<Val>,
    plan: Plan,
) -> Flow<(Vec<Val>, Invocation)> {
    let subject = machine.world.subject;
    let mut values = Vec::from_iter(receiver);
    let mut args = vec![Argument::Given(Value::Opaque); values.len()];
    let params = machine
        .world
        .function(instance.function)
        .params
        .iter()
        .zip(&instance.params);
    for (at, (param, ty)) in params.enumerate().skip(values.len()) {
        let (name, seed) = (format!("{}{}", plan.prefix, param.name), plan.seeds.get(at));
        let is_fixed = plan.fixed.get(at) == Some(&true) && seed.is_some();
        let ty = ty.rewrite(&|part| match part {
            Ty::Dyn(bounds) => stand_in(subject, plan.scope, bounds),
            _ => None,
        });
        let makers = if is_fixed || plan.depth >= DEEPEST {
            Vec::new()
        } else {
            makers(machine, ty.peeled(), plan.scope)
        };
        let (value, argument) = if makers.is_empty() {
            let value = inputs::input(machine, &name, &Type::of(&ty), seed, is_fixed)?;
            let given = match (seed, observe(&value)) {
                (Some(seed), seen) if is_fixed || seen == Value::Opaque => seed.clone(),
                (_, seen) => seen,
            };
            (value, Argument::Given(given))
        } else {
            let (value, argument) = made(machine, &name, ty.peeled(), makers, plan)?;
            (if ty.is_ref() { value.borrowed() } else { value }, argument)
        };
        values.push(value);
        args.push(argument);
    }
    Ok((
        values,
        Invocation {
            instance: instance.clone(),
            args,
            answers: Vec::new(),
        },
    ))
}

/// Calls the function at its instance's types, awaits it, and notes the answers that it was given.
pub fn invoke(machine: &mut Machine, call: &mut Invocation, args: Vec<Val>) -> Flow<Val> {
    let instance = &call.instance;
    let bindings = instance
        .bindings
        .iter()
        .map(|(name, ty)| (name.as_str().into(), Type::of(ty)))
        .collect();
    let context = hash((instance.function, &instance.params));
    let result = machine.call_bound(Frame::new(instance.function, bindings, context), args);
    let result = machine
        .absorb(result)
        .and_then(|future| machine.finish(future));
    call.answers = std::mem::take(&mut machine.log.answers);
    result
}

/// The functions that give a value of the type, unless a literal can.
fn makers(machine: &Machine, ty: &Ty, scope: &Scope) -> Vec<Rc<Instance>> {
    let subject = machine.world.subject;
    let is_hidden = |found: &selftest_source::index::TypeDef| {
        found
            .fields()
            .any(|field| !field.reach.includes(scope.as_deref()))
    };
    match subject.index.type_def(ty).is_some_and(is_hidden) {
        true => constructors(machine, ty, scope),
        false => Vec::new(),
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Wanted {
    Constructors(Ty, Scope),
    Changers(Ty, Scope),
}

/// Each run of the interpreter asks for the same calls, and finding them takes a walk through the crate.
fn remembered(machine: &Machine, wanted: Wanted) -> Vec<Rc<Instance>> {
    let mut known = machine.world.calls.borrow_mut();
    let found = known
        .entry(wanted)
        .or_insert_with_key(|wanted| match wanted {
            Wanted::Constructors(ty, scope) => find_constructors(machine, ty, scope),
            Wanted::Changers(ty, scope) => find_changers(machine.world.subject, ty, scope),
        });
    found.clone()
}

/// The fixtures that give a value of the type, or if there is none the other functions that do.
pub fn constructors(machine: &Machine, ty: &Ty, scope: &Scope) -> Vec<Rc<Instance>> {
    remembered(machine, Wanted::Constructors(ty.clone(), scope.clone()))
}

fn find_constructors(machine: &Machine, ty: &Ty, scope: &Scope) -> Vec<Rc<Instance>> {
    let subject = machine.world.subject;
    let is_it = |part: &Ty| part.path() == ty.path();
    let mut makers = usable(subject, scope, |function| {
        let is_fresh = !function.param_types().any(|param| param.any(&is_it));
        is_it(function.success_type()) && is_fresh
    });
    let function = |at: &usize| machine.world.function(*at);
    let is_fixture = |at: &usize| function(at).role == Role::Fixture;
    if makers.iter().any(is_fixture) {
        makers.retain(is_fixture);
    }
    makers.sort_by_key(|at| (function(at).name != "new", function(at).trait_ref.is_some()));
    let instance = |at| Instance::fitting(subject, at, Some((function(&at).success_type(), ty)));
    makers.into_iter().map(instance).map(Rc::new).collect()
}

/// The positions of the wanted functions that both a test and the interpreter can call.
fn usable(subject: &Subject, scope: &Scope, is_wanted: impl Fn(&Function) -> bool) -> Vec<usize> {
    let positions = subject.index.functions.iter().positions(|function| {
        let takes_closure = function
            .bounds
            .iter()
            .any(|(_, bound)| bound.callable.is_some());
        let is_special = matches!(function.trait_name(), Some("Deserialize" | "Drop"));
        let is_modelled = function.body.is_some() && !takes_closure && !is_special;
        is_modelled && is_wanted(function) && subject.can_call(function, scope)
    });
    positions.collect()
}

fn find_changers(subject: &Subject, ty: &Ty, scope: &Scope) -> Vec<Rc<Instance>> {
    let changers = usable(subject, scope, |function| {
        let is_on_it = matches!(function.params.first().map(|param| &param.ty), Some(Ty::Ref { mutable: true, target }) if target.path() == ty.path());
        let is_plain = function.trait_ref.is_none() || function.trait_name() == Some("Iterator");
        function.has_receiver() && is_on_it && is_plain
    });
    let instance = |at| Rc::new(Instance::invent(subject, at, Some(ty)));
    changers.into_iter().map(instance).collect()
}

/// One of `count` ways, which the search can change. The first is the default.
fn choice(machine: &mut Machine, name: &str, count: usize) -> Flow<usize> {
    let selector = machine
        .source
        .variable(name.into(), Sort::U32, Domain::Guess, 0);
    for way in 1..count {
        machine.log.at.site = hash((name, way)) as u32;
        if machine.log.test(&selector.with(Op::Eq, way as i128))? {
            return Ok(way);
        }
    }
    Ok(0)
}

pub fn made(
    machine: &mut Machine,
    name: &str,
    ty: &Ty,
    makers: Vec<Rc<Instance>>,
    plan: Plan,
) -> Flow<(Val, Argument)> {
    let plan = Plan {
        seeds: &[],
        fixed: &[],
        depth: plan.depth + 1,
        ..plan
    };
    let call = |machine: &mut Machine, instance: &Rc<Instance>, receiver, number: &str| {
        let function = machine.world.function(instance.function);
        let prefix = &format!("{name}.{}{number}.", function.name);
        let (args, mut call) = arguments(machine, instance, receiver, Plan { prefix, ..plan })?;
        invoke(machine, &mut call, args).map(|value| (value, call))
    };
    let maker = &makers[choice(machine, &format!("{name} maker"), makers.len())?];
    let function = machine.world.function(maker.function);
    let (mut value, first) = call(machine, maker, None, "")?;
    if function.result.path() != ty.path() && matches!(value, Val::Record(_)) {
        value = machine
            .log
            .payload(&value)?
            .ok_or(Stop::Panic("the constructor refused".to_owned()))?;
    }
    let (place, mut changes) = (value.cell(), Vec::new());
    let changers = remembered(machine, Wanted::Changers(ty.clone(), plan.scope.clone()));
    let most = machine.most_changes;
    for step in 1..=most {
        let Some(chosen) = choice(
            machine,
            &format!("{name} change {step}"),
            changers.len() + 1,
        )?
        .checked_sub(1) else {
            break;
        };
        if step > 1 {
            machine.log.detour.get_or_insert(machine.log.branches.len());
        }
        let number = if step == 1 {
            String::new()
        } else {
            format!("#{step}")
        };
        let (_, change) = call(machine, &changers[chosen], Some(place.reference()), &number)?;
        changes.push(change);
    }
    if !changers.is_empty() && machine.listener.is_none() {
        machine.log.approximate(&format!(
            "`{name}` was tried only after at most {most} calls that change it"
        ));
    }
    let view = observe(&place.get());
    Ok((
        place.get(),
        Argument::Made {
            view,
            first: Box::new(first),
            changes,
        },
    ))
}
