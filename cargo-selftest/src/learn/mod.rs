//! The models of a crate's services, learned from recordings and held against the committed ones.
//!
//! It reads the recordings twice. The first pass gathers grams and a sample of the inputs, which
//! give the candidates. The second holds those, and the committed models, against every call.

mod calls;
mod commit;
mod goals;
mod monitor;
mod receivers;
mod stream;
#[cfg(test)]
mod tests;
mod values;

use std::collections::BTreeMap;
use std::rc::Rc;

use selftest::model::{Lens, Row, Variable, Variables};
use selftest::recording::Call;

pub use calls::{Calls, Source};
pub use commit::Update;
pub use goals::{Goal, Goals, MOST_GOALS};
pub use monitor::Violation;
pub use stream::{Recordings, Traced, Tracer};
pub use values::{Claim, Fate, Values};

use crate::criteria::Criteria;
use crate::exit::Result;
use crate::index::Function;
use crate::invariant::{Typing, Vocabulary};
use crate::rebuild::Disguiser;
use crate::select::{Feature, Features};
use crate::subject::Subject;
use crate::suite::{Model, Test};
use monitor::Offence;
use receivers::Receivers;

pub struct Service<'a> {
    pub function: &'a Function,
    pub variables: Variables,
    typing: Typing<'a>,
    pub calls: Calls,
    pub values: Values,
    pub goals: Goals,
}

pub struct Models<'a> {
    vocabulary: Rc<Vocabulary<'a>>,
    tracer: Tracer<'a>,
    /// Those that were recorded or have a committed model, by their position in the index.
    pub services: BTreeMap<usize, Service<'a>>,
}

impl<'a> Service<'a> {
    fn new(vocabulary: &Rc<Vocabulary<'a>>, function: usize) -> Service<'a> {
        let function = &vocabulary.subject.index.functions[function];
        Service {
            function,
            variables: Variables::default(),
            typing: Typing::new(Rc::clone(vocabulary), function),
            calls: Calls::default(),
            values: Values::default(),
            goals: Goals::default(),
        }
    }

    /// Whether the variable is a secret's stand-in, or is to be ignored.
    pub fn hides(&self, variable: &Variable) -> bool {
        self.typing.hides(variable)
    }

    pub fn may_change(&self, argument: usize) -> bool {
        self.typing.may_change(argument)
    }

    /// The goals that are `wanted` and that the call meets, by their position.
    pub fn goals_met(
        &mut self,
        call: &Call,
        traced: &Traced,
        wanted: &dyn Fn(u32) -> bool,
    ) -> Vec<u32> {
        self.goals
            .met_by(traced, wanted, || self.variables.row(call, &self.typing))
    }
}

impl<'a> Models<'a> {
    /// `literals` are the texts in the package's own source.
    pub fn new<'m>(
        subject: &'a Subject,
        literals: &'a std::collections::BTreeSet<String>,
        committed: impl Iterator<Item = &'m Model>,
    ) -> Models<'a> {
        let vocabulary = Rc::new(Vocabulary::new(subject, literals));
        let services = committed.filter_map(|model| {
            let function = *subject.by_id.get(&model.service)?;
            let mut service = Service::new(&vocabulary, function);
            service.calls.committed = model.calls.as_ref().and_then(|pattern| pattern.automaton());
            service
                .values
                .claim_committed(model, &mut service.variables);
            Some((function, service))
        });
        Models {
            services: services.collect(),
            tracer: Tracer::new(subject),
            vocabulary,
        }
    }

    /// The committed `tests` tell which values vary from run to run.
    pub fn learn(&mut self, recordings: Recordings, tests: &[&Test]) -> Result<()> {
        let Models {
            vocabulary,
            tracer,
            services,
        } = self;
        let mut receivers = Receivers::default();
        tracer.each_behaviour(recordings, &mut |call, traced, caller| {
            let service = services
                .entry(traced.function)
                .or_insert_with(|| Service::new(vocabulary, traced.function));
            receivers.gather(vocabulary, service.function, call);
            service.calls.gather(traced, || {
                Source::of(&vocabulary.subject.index, traced.function)
            });
            service.typing.note(&call.signature);
            service
                .values
                .gather(call, &service.variables.row(call, &service.typing), caller);
        })?;
        let relations_of = receivers.relations();
        for service in services.values_mut() {
            service.calls.conclude();
            service.values.suggest(
                &service.variables,
                &service.typing,
                &relations_of(service.function),
            );
        }
        self.check(recordings)?;
        self.drop_varying(tests);
        Ok(())
    }

    /// Hands over the variables of each call, and learns nothing.
    pub fn each_row(
        &mut self,
        recordings: Recordings,
        take: &mut dyn FnMut(&Service, &Call, &Row),
    ) -> Result<()> {
        let Models {
            vocabulary,
            tracer,
            services,
        } = self;
        tracer.each_behaviour(recordings, &mut |call, traced, _| {
            let service = services
                .entry(traced.function)
                .or_insert_with(|| Service::new(vocabulary, traced.function));
            service.typing.note(&call.signature);
            let row = service.variables.row(call, &service.typing);
            take(service, call, &row);
        })
    }

    /// Holds the committed models, and the candidates if there are any, against every call.
    pub fn check(&mut self, recordings: Recordings) -> Result<()> {
        let Models {
            vocabulary,
            tracer,
            services,
        } = self;
        let disguiser = Disguiser::new(vocabulary.literals);
        tracer.each_behaviour(recordings, &mut |call, traced, caller| {
            if let Some(service) = services.get_mut(&traced.function) {
                let describe =
                    |offence: Offence| offence.describe(&service.function.id, call, &disguiser);
                service.calls.check(traced, &describe);
                if service.values.has_claims() {
                    let row = service.variables.row(call, &service.typing);
                    service
                        .values
                        .check(&service.variables, &row, caller, &describe);
                }
            }
        })?;
        services
            .values_mut()
            .for_each(|service| service.values.conclude(&service.variables));
        Ok(())
    }

    /// What a test had to mask, such as today's date, has no value or range that will last.
    pub fn drop_varying(&mut self, tests: &[&Test]) {
        let masks: Vec<(&str, &str)> = tests
            .iter()
            .flat_map(|test| {
                test.masked
                    .iter()
                    .map(|mask| (&*test.case.service, &**mask))
            })
            .collect();
        for service in self.services.values_mut() {
            let id = &service.function.id;
            service.values.drop_varying(&service.variables, |name| {
                masks.iter().any(|&(of, mask)| match mask.rsplit_once('.') {
                    // The field varies wherever it is passed on to.
                    Some((_, field)) if field.parse::<usize>().is_err() => name
                        .split(['.', '?', '['])
                        .skip(1)
                        .any(|part| part == field),
                    _ if mask.starts_with("result") => {
                        of == id && name.trim_start_matches('(').starts_with("result")
                    }
                    _ => of == id && name.trim_start_matches('(').starts_with("after"),
                })
            });
        }
    }

    pub fn set_goals(&mut self, criteria: &Criteria) {
        for service in self.services.values_mut() {
            service.goals = Goals::new(service, criteria);
        }
    }

    /// The goals that the recordings reach.
    pub fn reach(&mut self, recordings: Recordings) -> Result<Features> {
        let Models {
            tracer, services, ..
        } = self;
        let mut open: BTreeMap<usize, Vec<bool>> = services
            .iter()
            .map(|(function, service)| (*function, vec![true; service.goals.all.len()]))
            .collect();
        let mut reached = Features::new();
        tracer.each_behaviour(recordings, &mut |call, traced, _| {
            if let Some((service, is_open)) = services
                .get_mut(&traced.function)
                .zip(open.get_mut(&traced.function))
            {
                for goal in service.goals_met(call, traced, &|goal| is_open[goal as usize]) {
                    is_open[goal as usize] = false;
                    reached.insert(Feature::Goal {
                        function: traced.function as u32,
                        goal,
                    });
                }
            }
        })?;
        Ok(reached)
    }

    pub fn service(&self, id: &str) -> Option<(usize, &Service<'a>)> {
        let function = *self.vocabulary.subject.by_id.get(id)?;
        Some((function, self.services.get(&function)?))
    }

    pub fn goal(&self, feature: Feature) -> Option<&Goal> {
        let Feature::Goal { function, goal } = feature else {
            return None;
        };
        self.services
            .get(&(function as usize))?
            .goals
            .all
            .get(goal as usize)
    }

    /// The goals that the last top-level call of the function meets, among the calls of one case.
    pub fn goals_of_case(&mut self, function: usize, calls: &[Call]) -> Vec<u32> {
        self.tracer.end_process();
        let traced = calls
            .iter()
            .filter_map(|call| Some((call, self.tracer.trace(call)?)));
        let target = traced
            .filter(|(call, traced)| call.parent.is_none() && traced.function == function)
            .last();

        let service = self.services.get_mut(&function);
        target
            .zip(service)
            .map(|((call, traced), service)| service.goals_met(call, &traced, &|_| true))
            .unwrap_or_default()
    }
}
