//! Each service with its models, and what the suite covers of them.

use std::collections::{BTreeMap, BTreeSet};

use super::AT_ONCE;
use itertools::Itertools;
use selftest::recording::Call;
use selftest_base::criteria::Criteria;
use selftest_base::exit::Result;
use selftest_cases::case::Part;
use selftest_cases::executor::{Executor, Request};
use selftest_cases::executor::{Runner, side_by_side};
use selftest_cases::feature::{Feature, Features};
use selftest_cases::interaction::{Automaton, Symbol};
use selftest_cases::subject::Subject;
use selftest_cases::suite::Test;
use selftest_events::Fact;
use selftest_models::learn::{Models, Source, Tracer};
use selftest_source::index::{Role, Survey};
use selftest_workflow::archive::{self, Recording};
use selftest_workflow::facts;
use selftest_workflow::project::{Audit, Prover};

use crate::page::data::{Edge, Service};

/// What the tests make one service do.
#[derive(Default)]
struct Seen<'t> {
    tests: BTreeSet<&'t str>,
    traces: BTreeSet<Vec<Symbol>>,
}

pub fn modelled(
    prover: &mut Prover,
    audit: &Audit,
    survey: &Survey,
    recordings: &[Recording],
) -> Result<Vec<Service>> {
    let (project, recordings, mut all) = (prover.project, Vec::from_iter(recordings), Vec::new());
    for (position, found) in project.crates.iter().enumerate() {
        let (subject, tests) = (&found.subject, audit.running(project, position));
        let mut models = found.models(survey, &audit.models);
        let passes = archive::passes(project.cargo, &recordings);
        let reached = project.cargo.reporter.progress("Learning", None, |_| {
            models.learn(&passes, &tests)?;
            models.set_goals(&Criteria::all());
            models.reach(&passes)
        })?;
        let probe = &mut prover.probes[position];
        let (covered, mut seen) = trace_tests(subject, probe, &mut models, &tests)?;
        for function in subject.services() {
            let at = subject.by_id[&function.id];
            let model = models.services.get(&at);
            let seen = seen.remove(&at).unwrap_or_default();
            let learned = model.and_then(|model| Some(&model.calls.learned.as_ref()?.automaton));
            let is_missed = model
                .and_then(|model| model.calls.source.as_ref())
                .is_some_and(|source| source.miss.is_some());
            let source = Source::of(&subject.index, at)
                .language
                .filter(|_| !is_missed);
            let automaton = source
                .as_ref()
                .map(|language| &language.automaton)
                .or(learned);
            let goals = model
                .into_iter()
                .flat_map(|model| facts::of_goals(at, model, &covered, &reached));
            all.push(Service {
                id: function.id.clone(),
                component: function.component.clone(),
                path: project.shown(&function.file),
                line: function.line,
                last_line: function.last_line,
                tests: seen.tests.len(),
                states: automaton
                    .iter()
                    .flat_map(|automaton| &automaton.states)
                    .map(|state| state.accepts)
                    .collect(),
                edges: automaton
                    .map(|automaton| edges(subject, automaton, learned, &seen))
                    .unwrap_or_default(),
                facts: model
                    .into_iter()
                    .flat_map(|model| facts::of_models(model, false))
                    .chain(goals.map(Fact::Coverage))
                    .collect(),
            });
        }
    }
    Ok(all)
}

/// The calls of the whole test, and those up to its target if steps follow that.
fn traces(runner: &mut dyn Runner, test: &Test) -> Result<(Vec<Call>, Option<Vec<Call>>)> {
    // A trace ends with the target, so the last step is made the target.
    let mut whole = test.case.clone();
    if let Some(last) = whole.steps.last_mut() {
        last.part = Part::Target;
    }
    let mut trace = |case| Ok(runner.run(case, Request::Trace)?.calls);
    let up_to_target = (whole != test.case)
        .then(|| trace(&test.case))
        .transpose()?;
    Ok((trace(&whole)?, up_to_target))
}

/// Runs the tests, to learn which goals they cover and what they make each service do.
fn trace_tests<'t>(
    subject: &Subject,
    probe: &mut dyn Executor,
    models: &mut Models,
    tests: &[&'t Test],
) -> Result<(Features, BTreeMap<usize, Seen<'t>>)> {
    let mut covered = Features::new();
    let mut seen = BTreeMap::<usize, Seen>::new();
    let mut tracer = Tracer::new(subject);
    let chunks = tests
        .chunks(AT_ONCE)
        .map(|tests| side_by_side(probe, tests, |runner, test| traces(runner, test)));
    for (traces, test) in chunks.flatten_ok().zip(tests) {
        let (calls, up_to_target) = traces?;
        for traced in calls.iter().filter_map(|call| tracer.trace(call)) {
            let own = seen.entry(traced.function).or_default();
            own.tests.insert(&test.id);
            own.traces.insert(traced.trace);
        }
        tracer.end_process();
        for function in test.case.calls().filter_map(|id| subject.by_id.get(id)) {
            seen.entry(*function).or_default().tests.insert(&test.id);
        }
        if let Some((function, _)) = models.service(&test.case.service) {
            for goal in models.goals_of_case(function, up_to_target.as_ref().unwrap_or(&calls)) {
                let function = function as u32;
                covered.insert(Feature::Goal { function, goal });
            }
        }
    }
    Ok((covered, seen))
}

fn edges(
    subject: &Subject,
    automaton: &Automaton,
    learned: Option<&Automaton>,
    seen: &Seen,
) -> Vec<Edge> {
    let learned =
        learned.filter(|learned| !learned.states.is_empty() && !automaton.states.is_empty());
    let recorded = learned
        .map(|learned| automaton.edges_shared_with(learned))
        .unwrap_or_default();
    let covered: BTreeSet<(usize, &Symbol)> = seen
        .traces
        .iter()
        .flat_map(|trace| automaton.walk(trace).zip(trace))
        .collect();
    let edge = |(from, call, to): (usize, &Symbol, usize)| {
        let callee = subject.function(call);
        let component = match callee {
            Some(callee) => callee
                .options
                .provider
                .as_deref()
                .unwrap_or(&callee.component),
            None => call.rsplit_once("::").map_or(&**call, |(owner, _)| owner),
        };
        Edge {
            from,
            to,
            call: call.to_string(),
            component: component.to_owned(),
            is_external: callee.is_some_and(|callee| callee.role == Role::External),
            is_recorded: recorded.contains(&(from, call)),
            is_covered: covered.contains(&(from, call)),
        }
    };
    automaton.edges().map(edge).collect()
}
