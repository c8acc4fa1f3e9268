//! What a deployed binary can tell of its cases before they run, with no descriptor and no history.

use std::collections::BTreeMap;

use super::plan::Planned;
use super::registry::{EmbeddedCase, Registry, Suite};
use super::{Error, Options};
use crate::schedule::{Case, Plan, Scheduler, Service};
use crate::visit::Visit;

/// The positions of the plan's services, by label.
#[derive(Default)]
pub(super) struct Directory(BTreeMap<String, usize>);

fn crate_of(module: &str) -> &str {
    module.split("::").next().unwrap_or(module)
}

fn function_of(label: &str) -> &str {
    label.rsplit("::").next().unwrap_or(label)
}

/// From an entry of [`Suite::services`].
fn service(entry: &str, suite: &Suite) -> Service {
    let (provider, label) = entry
        .rsplit_once(": ")
        .map_or((None, entry), |(provider, label)| (Some(provider), label));
    let name = label.trim_start_matches("const ");
    let owner = name.rsplit_once("::").map_or(name, |(owner, _)| owner);
    let (owner, port) = owner
        .trim_matches(['<', '>'])
        .split_once(" as ")
        .unwrap_or((owner, ""));
    Service {
        entity: provider.unwrap_or(crate_of(suite.module)).to_owned(),
        component: provider.unwrap_or(owner).to_owned(),
        port: port.to_owned(),
        name: name.to_owned(),
        is_external: provider.is_some(),
        is_silent: name != label,
        ..Service::default()
    }
}

impl Directory {
    pub fn plan(cases: &[Planned], options: &Options) -> Result<(Directory, Plan), Error> {
        let (registry, mut directory, mut plan) =
            (Registry::linked(), Directory::default(), Plan::default());
        let lists = || {
            registry
                .suites
                .iter()
                .flat_map(|&suite| suite.services.iter().map(move |list| (suite, *list)))
        };
        // Only a service's own suite knows its crate, and a name that its component was given.
        for (suite, list) in lists() {
            for entry in list.iter().take(1) {
                let component = suite.component.to_owned();
                directory.add(
                    &mut plan,
                    Service {
                        component,
                        ..service(entry, suite)
                    },
                );
            }
        }
        let mut reaches = Vec::new();
        for (suite, list) in lists() {
            let reach: Vec<usize> = list
                .iter()
                .map(|entry| directory.add(&mut plan, service(entry, suite)))
                .collect();
            reaches.extend((!reach.is_empty()).then_some((suite.module, reach)));
        }
        for changed in &options.changed {
            let is_in_it = |service: &Service| service.component == *changed;
            let count = plan
                .services
                .iter()
                .filter(|service| is_in_it(service))
                .count();
            let own = plan.services.iter_mut().filter(|service| is_in_it(service));
            own.for_each(|service| service.changes = 1.0 / count as f64);
        }
        plan.cases = cases
            .iter()
            .map(|planned| forecast(&planned.case, &reaches, &plan.services, options))
            .collect();
        for (name, _) in &options.priors {
            plan.check_name(name)
                .map_err(|(cause, help)| Error::usage(cause, help))?;
        }
        plan.priors.clone_from(&options.priors);
        Ok((directory, plan))
    }

    fn add(&mut self, plan: &mut Plan, service: Service) -> usize {
        *self.0.entry(service.name.clone()).or_insert_with(|| {
            plan.services.push(service);
            plan.services.len() - 1
        })
    }

    pub fn locate(&mut self, visit: &Visit, scheduler: &mut Scheduler) -> usize {
        let add = || scheduler.add_service(Service::of(visit, crate_of(&visit.site.module)));
        *self.0.entry(visit.label()).or_insert_with(add)
    }
}

/// A name in the case's body means a service of its own suite, or else any service of that name.
/// `reaches` has each suite's module with a service and those that it may call.
fn forecast(
    case: &EmbeddedCase,
    reaches: &[(&str, Vec<usize>)],
    services: &[Service],
    options: &Options,
) -> Case {
    let mut forecast = Case {
        name: case.name(),
        ..Case::default()
    };
    let function = |service: usize| function_of(&services[service].name);
    for mention in case.mentions.split(' ') {
        let mention = match mention {
            "to_string" => "fmt",
            other => other,
        };
        let named = || {
            reaches
                .iter()
                .filter(|(_, reach)| function(reach[0]) == mention)
        };
        let is_own = |module: &str| module == case.setting.module;
        let has_own = named().any(|(module, _)| is_own(module));
        for (_, reach) in named().filter(|(module, _)| is_own(module) || !has_own) {
            // A generated case is named after its target.
            if case.function.starts_with(mention)
                && forecast
                    .target
                    .is_none_or(|known| function(known).len() < mention.len())
            {
                forecast.target = Some(reach[0]);
            }
            for &service in reach {
                let will_run = options.mode.live || !services[service].is_external;
                forecast
                    .services
                    .extend((will_run && !forecast.services.contains(&service)).then_some(service));
            }
        }
    }
    forecast
}
