//! The models of a crate's services, learned from recordings and held against the committed ones.
//!
//! It reads the recordings twice. The first pass gathers grams and a sample of the inputs, which
//! give the candidates. The second holds those, and the committed models, against every call.
//! Each pass takes the shards apart, and merges them into what one pass over all would have given.

mod calls;
mod commit;
mod goals;
mod monitor;
mod receivers;
mod stream;
#[cfg(test)]
mod tests;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use selftest::model::{Row, Variables};
use selftest::recording::Call;
use selftest_base::criteria::Criteria;
use selftest_base::exit::Result;
use selftest_cases::feature::{Feature, Features};
use selftest_cases::interaction::Symbol;
use selftest_cases::subject::Subject;
use selftest_cases::suite::{Model, Test};
use selftest_source::index::Function;

pub use calls::{Calls, Source};
pub use commit::Update;
pub use goals::{Goal, Goals, MOST_GOALS};
pub use monitor::Violation;
pub use stream::{Recordings, Shard, Traced, Tracer};
pub use values::{Claim, Fate, Values};

use crate::disguise::Disguiser;
use crate::invariant::{Typing, Vocabulary};
use monitor::Offence;
use receivers::Receivers;

#[derive(Clone)]
pub struct Service<'a> {
    pub function: &'a Function,
    pub variables: Variables,
    pub(crate) typing: Typing<'a>,
    pub calls: Calls,
    pub values: Values,
    pub goals: Goals,
}

/// The services as the later shards left them, in their order.
type Copies<'a> = Vec<(usize, Service<'a>)>;

pub struct Models<'a> {
    vocabulary: Arc<Vocabulary<'a>>,
    tracer: Tracer<'a>,
    /// The services that were recorded or have a committed model, by their position in the index.
    pub services: BTreeMap<usize, Service<'a>>,
}

impl<'a> Service<'a> {
    fn new(vocabulary: &Arc<Vocabulary<'a>>, function: usize) -> Service<'a> {
        let function = &vocabulary.subject.index.functions[function];
        Service {
            function,
            variables: Variables::default(),
            typing: Typing::new(Arc::clone(vocabulary), function),
            calls: Calls::default(),
            values: Values::default(),
            goals: Goals::default(),
        }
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
        literals: &'a BTreeSet<String>,
        committed: impl Iterator<Item = &'m Model>,
    ) -> Models<'a> {
        let vocabulary = Arc::new(Vocabulary::new(subject, literals));
        let services = committed.filter_map(|model| {
            let function = *subject.by_id.get(&model.service)?;
            let mut service = Service::new(&vocabulary, function);
            service.calls.committed = model.calls.as_ref().and_then(|pattern| pattern.automaton());
            service
                .values
                .claim_committed(model, &mut service.variables, &service.typing);
            Some((function, service))
        });
        Models {
            services: services.collect(),
            tracer: Tracer::new(subject),
            vocabulary,
        }
    }

    /// Does the work for each shard at once. The first is done on these models, and each other on a copy.
    fn in_shards<T: Send>(
        &mut self,
        recordings: Recordings,
        work: impl Fn(&mut Models<'a>, &Shard) -> Result<T> + Sync,
    ) -> Result<(Vec<T>, Copies<'a>)> {
        let work = &work;
        std::thread::scope(|scope| {
            let spawn = |shard| {
                let mut copy = Models {
                    vocabulary: Arc::clone(&self.vocabulary),
                    tracer: Tracer::new(self.vocabulary.subject),
                    services: self.services.clone(),
                };
                scope.spawn(move || work(&mut copy, shard).map(|result| (result, copy.services)))
            };
            let others: Vec<_> = recordings.iter().skip(1).map(spawn).collect();
            let first = recordings
                .first()
                .map(|shard| work(self, shard))
                .transpose()?;
            let (mut results, mut services) = (Vec::from_iter(first), Vec::new());
            for other in others {
                let (result, theirs) = other
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
                results.push(result);
                services.extend(theirs);
            }
            Ok((results, services))
        })
    }

    /// Hands over each call of the shard with its service, its trace and its caller. The service
    /// has taken note of the call's types by then.
    fn each_call(
        &mut self,
        shard: &Shard,
        mut take: impl FnMut(&mut Service<'a>, &Call, &Traced, Option<&Symbol>),
    ) -> Result<()> {
        self.tracer
            .each_behaviour(shard, &mut |call, traced, caller| {
                let new = || Service::new(&self.vocabulary, traced.function);
                let service = self.services.entry(traced.function).or_insert_with(new);
                service.typing.note(&call.signature);
                take(service, call, traced, caller);
            })
    }

    fn gather(&mut self, shard: &Shard) -> Result<(Receivers<'a>, BTreeSet<usize>)> {
        let (mut receivers, mut recorded) = (Receivers::default(), BTreeSet::new());
        let vocabulary = Arc::clone(&self.vocabulary);
        self.each_call(shard, |service, call, traced, caller| {
            recorded.insert(traced.function);
            receivers.gather(&vocabulary, service.function, call);
            service.calls.gather(traced);
            let row = service.variables.row(call, &service.typing);
            service.values.gather(call, &row, caller);
        })?;
        Ok((receivers, recorded))
    }

    /// The committed `tests` tell which values vary from run to run.
    pub fn learn(&mut self, recordings: Recordings, tests: &[&Test]) -> Result<()> {
        let (gathered, others) = self.in_shards(recordings, Models::gather)?;
        for (function, theirs) in others {
            let own = self
                .services
                .entry(function)
                .or_insert_with(|| Service::new(&self.vocabulary, function));
            own.typing.merge(&theirs.typing);
            own.calls.merge_traces(theirs.calls);
            own.values
                .merge_samples(theirs.values, &own.variables.merge(&theirs.variables));
        }
        let (mut receivers, mut recorded) = (Receivers::default(), BTreeSet::new());
        for (theirs, functions) in gathered {
            receivers.merge(theirs);
            recorded.extend(functions);
        }
        let relations_of = receivers.relations();
        for (&function, service) in &mut self.services {
            service.calls.source = recorded
                .contains(&function)
                .then(|| Source::of(&self.vocabulary.subject.index, function));
            service.values.suggest(
                &service.variables,
                &service.typing,
                &relations_of(service.function),
            );
        }
        self.check(recordings)?;
        self.services
            .values_mut()
            .for_each(|service| service.calls.conclude());
        self.drop_varying(tests);
        Ok(())
    }

    /// Hands over the variables of each call, and learns nothing.
    pub fn each_row(
        &mut self,
        recordings: Recordings,
        take: &mut dyn FnMut(&Service, &Call, &Row),
    ) -> Result<()> {
        recordings.iter().try_for_each(|shard| {
            self.each_call(shard, |service, call, _, _| {
                let row = service.variables.row(call, &service.typing);
                take(service, call, &row);
            })
        })
    }

    fn check_shard(&mut self, shard: &Shard) -> Result<()> {
        let (tracer, services) = (&mut self.tracer, &mut self.services);
        let disguiser = Disguiser::new(self.vocabulary.literals);
        tracer.each_behaviour(shard, &mut |call, traced, caller| {
            if let Some(service) = services.get_mut(&traced.function) {
                let describe =
                    |offence: Offence| offence.describe(&service.function.id, call, &disguiser);
                if traced.is_whole {
                    service.calls.check(&traced.trace, &describe);
                }
                if !service.values.claims.is_empty() {
                    let row = service.variables.row(call, &service.typing);
                    service
                        .values
                        .check(&service.variables, &row, caller, &describe);
                }
            }
        })
    }

    /// Holds the committed models, and the candidates if there are any, against every call.
    pub fn check(&mut self, recordings: Recordings) -> Result<()> {
        for (function, theirs) in self.in_shards(recordings, Models::check_shard)?.1 {
            if let Some(own) = self.services.get_mut(&function) {
                own.variables.merge(&theirs.variables);
                own.calls.merge_breaches(theirs.calls);
                own.values.merge_fates(theirs.values);
            }
        }
        self.services
            .values_mut()
            .for_each(|service| service.values.conclude(&service.variables));
        Ok(())
    }

    /// What a test had to mask, such as today's date, has no value or range that will last.
    pub fn drop_varying(&mut self, tests: &[&Test]) {
        let masks = tests
            .iter()
            .flat_map(|test| test.masked.iter().map(|mask| (&test.case.service, mask)));
        for service in self.services.values_mut() {
            let id = &service.function.id;
            service.values.drop_varying(&service.variables, |name| {
                masks.clone().any(|(of, mask)| match mask.rsplit_once('.') {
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
        let (reached, _) = self.in_shards(recordings, Models::reach_in)?;
        Ok(reached.into_iter().flatten().collect())
    }

    fn reach_in(&mut self, shard: &Shard) -> Result<Features> {
        let (tracer, services) = (&mut self.tracer, &mut self.services);
        let mut open: BTreeMap<usize, Vec<bool>> = services
            .iter()
            .map(|(function, service)| (*function, vec![true; service.goals.all.len()]))
            .collect();
        let mut reached = Features::new();
        tracer.each_behaviour(shard, &mut |call, traced, _| {
            if let Some(service) = services.get_mut(&traced.function)
                && let Some(is_open) = open.get_mut(&traced.function)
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
        let service = self.services.get(&(function as usize))?;
        service.goals.all.get(goal as usize)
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
