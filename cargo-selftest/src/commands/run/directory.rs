//! The services of a run's packages, and which of them each case is expected to reach.

use std::collections::{BTreeMap, BTreeSet};

use selftest::report::Suspect;
use selftest::schedule::{Case, Plan, Scheduler, Service};
use selftest::visit::Visit;
use selftest_base::exit::Result;
use selftest_base::ty::last_segment;
use selftest_cases::history::code::Code;
use selftest_cases::history::runs;
use selftest_cases::subject::Subject;
use selftest_cases::suite::Suite;
use selftest_source::index::mentions::{Mention, Usage};
use selftest_source::index::{Function, Role};
use selftest_workflow::project::Project;

use super::Found;

#[derive(Default)]
pub struct Directory<'a> {
    projects: &'a [Project<'a>],
    /// For each service of the plan: its crate's name, a space, and its id there.
    keys: Vec<String>,
    positions: BTreeMap<String, usize>,
    /// The package of each service, by the service's entity and name.
    packages: BTreeMap<(String, String), &'a str>,
}

/// Names a function in the same way, whichever crate's index it is from.
fn key(subject: &Subject, function: &Function) -> String {
    match &function.foreign_crate {
        Some(name) => {
            let inside = function.id.strip_prefix(&format!("{name}::"));
            format!("{name} {}", inside.unwrap_or(&function.id))
        }
        None => format!("{} {}", subject.index.crate_name, function.id),
    }
}

impl<'a> Directory<'a> {
    pub fn new(projects: &'a [Project<'a>]) -> Directory<'a> {
        Directory {
            projects,
            ..Directory::default()
        }
    }

    pub fn key(&self, service: usize) -> &str {
        &self.keys[service]
    }

    pub fn package_of(&self, suspect: &Suspect) -> Option<&'a str> {
        self.packages
            .get(&(suspect.owner.clone(), suspect.service.clone()))
            .copied()
    }

    fn enter(&mut self, key: String) {
        self.positions.insert(key.clone(), self.keys.len());
        self.keys.push(key);
    }

    /// `earlier` has the fingerprints of the code that changes are counted from.
    pub fn add_services(
        &mut self,
        plan: &mut Plan,
        project: &'a Project,
        code: &Code,
        earlier: Option<&BTreeSet<u64>>,
        past: Option<&runs::Package>,
    ) -> Result<()> {
        let owner = project.settings()?.owner;
        let mut functions = Vec::new();
        for subject in project.subjects() {
            let is_external = |function: &&Function| {
                function.role == Role::External && function.foreign_crate.is_none()
            };
            let all = subject
                .services()
                .chain(subject.index.functions.iter().filter(is_external));
            functions.extend(all.map(|function| (subject, function)));
        }
        let places: Vec<_> = functions
            .iter()
            .map(|(_, function)| (&*function.file, function.line))
            .collect();
        for ((subject, function), share) in functions.iter().zip(code.shares(&places, earlier)) {
            let is_external = function.role == Role::External;
            let provider = function.options.provider.as_ref().filter(|_| is_external);
            let component = provider.unwrap_or(&function.component);
            let entity = if is_external {
                component
            } else {
                owner.as_deref().unwrap_or(project.name())
            };
            self.enter(key(subject, function));
            self.packages
                .insert((entity.to_owned(), function.id.clone()), project.name());
            let past_faults = past.and_then(|past| past.faults.get(&function.id));
            plan.services.push(Service {
                entity: entity.to_owned(),
                component: component.clone(),
                port: function.trait_name().unwrap_or_default().to_owned(),
                name: function.id.clone(),
                // The code behind an external function is somebody else's.
                size: if is_external { 0.0 } else { share.tokens },
                changes: share.changes,
                past_faults: past_faults.map_or(0.0, |weight| weight.clamp(0.0, 10.0)),
                is_external,
                is_silent: function.is_silent(),
            });
        }
        Ok(())
    }

    /// Predicts the services that a case reaches: those that it ran when it last passed, or else
    /// what its descriptor or its body calls, and what the models say that those call.
    pub fn forecast(
        &self,
        case: &Found,
        project: &Project,
        suite: &Suite,
        past: Option<&runs::Case>,
        services: &[Service],
        is_live: bool,
    ) -> Case {
        let position = |id: &str| {
            let mut keys = project
                .subjects()
                .filter_map(|subject| Some(key(subject, subject.function(id)?)));
            keys.find_map(|key| self.positions.get(&key).copied())
        };
        let test = case.test.as_ref();
        let mut ids: Vec<&str> = match test {
            Some(test) => test.case.calls().collect(),
            None => {
                let functions = || {
                    project
                        .subjects()
                        .flat_map(|subject| &subject.index.functions)
                };
                let named =
                    |mention| functions().filter(move |function| may_name(mention, function));
                case.mentions
                    .iter()
                    .flat_map(named)
                    .map(|function| &*function.id)
                    .collect()
            }
        };
        let mut at = 0;
        while let Some(&id) = ids.get(at) {
            let models = suite.models.iter().filter(|model| model.service == id);
            for callee in models
                .flat_map(|model| &model.calls)
                .flat_map(|pattern| pattern.callees())
            {
                ids.extend((!ids.contains(&callee)).then_some(callee));
            }
            at += 1;
        }
        let expected = ids.into_iter().filter_map(position);
        let ran = past
            .iter()
            .flat_map(|past| &past.services)
            .filter_map(|key| self.positions.get(key).copied());
        let mut all: Vec<usize> = ran.collect();
        let has_run = !all.is_empty();
        all.extend(expected.filter(|&service| !has_run || services[service].is_silent));
        let mut known = BTreeSet::new();
        all.retain(|&service| (is_live || !services[service].is_external) && known.insert(service));
        Case {
            name: case.name.clone(),
            services: all,
            target: test.and_then(|test| position(&test.case.service)),
            duration: past.map(runs::Case::duration).unwrap_or_default(),
            failed_last_time: past.is_some_and(|past| past.failed),
            flakiness: past.map_or(0.0, runs::Case::flakiness),
        }
    }

    pub fn locate(&mut self, visit: &Visit, scheduler: &mut Scheduler) -> usize {
        let mut subjects = self.projects.iter().flat_map(Project::subjects);
        let indexed = subjects.find_map(|subject| {
            let function = &subject.index.functions[subject.locate_site(&visit.site)?];
            Some(key(subject, function))
        });
        let key = indexed.unwrap_or_else(|| format!("{} {}", visit.site.package, visit.label()));
        self.positions.get(&key).copied().unwrap_or_else(|| {
            self.enter(key);
            scheduler.add_service(Service::of(visit, &visit.site.package))
        })
    }
}

fn may_name(mention: &Mention, function: &Function) -> bool {
    mention.name() == function.name
        && match (mention.usage, &function.self_ty) {
            (Usage::Method { .. }, _) => function.has_receiver(),
            (Usage::Call, None) => true,
            (Usage::Call, Some(owner)) => {
                mention.qualifier() == owner.peeled().path().map(last_segment)
            }
            _ => false,
        }
}
