//! What a deployed binary can tell of its cases before they run, with no descriptor and no history.

use std::collections::BTreeMap;

use super::plan::Planned;
use super::registry::{EmbeddedCase, Registry, Suite};
use super::{Error, Options};
use crate::report::push_new;
use crate::schedule::{Case, Plan, Scheduler, Service};
use crate::visit::Visit;

/// The plan's services.
#[derive(Default)]
pub(super) struct Directory {
    /// By crate and id, as in `shop::Cart::add`, which is the id that other crates have for it.
    positions: BTreeMap<String, usize>,
    /// The crate and the id of each that a suite lists.
    listed: Vec<(&'static str, String)>,
}

fn crate_of(module: &str) -> &str {
    module.split("::").next().unwrap_or(module)
}

fn function_of(id: &str) -> &str {
    id.rsplit("::").next().unwrap_or(id)
}

/// The owner and the trait in `<Cart as Display>::fmt`. Either may be empty.
fn owner_of(id: &str) -> (&str, &str) {
    let owner = id.rsplit_once("::").map_or("", |(owner, _)| owner);
    let bracketed = owner
        .strip_prefix('<')
        .and_then(|rest| rest.strip_suffix('>'));
    bracketed
        .and_then(|both| both.split_once(" as "))
        .unwrap_or((owner, ""))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}

/// Reads one entry of [`Suite::services`].
fn service(entry: &str, suite: &Suite) -> Service {
    let (provider, marked) = entry
        .rsplit_once(": ")
        .map_or((None, entry), |(provider, id)| (Some(provider), id));
    let (id, own_crate) = (marked.trim_start_matches("const "), crate_of(suite.module));
    let (owner, port) = owner_of(id);
    Service {
        entity: provider.unwrap_or(own_crate).to_owned(),
        component: provider
            .unwrap_or(if owner.is_empty() { own_crate } else { owner })
            .to_owned(),
        port: port.to_owned(),
        name: id.to_owned(),
        is_external: provider.is_some(),
        is_silent: id != marked,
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
            if let Some(entry) = list.first() {
                let mut own = service(entry, suite);
                own.component = suite.component.to_owned();
                directory.add(&mut plan, suite, own);
            }
        }
        let mut reaches = Vec::new();
        for (suite, list) in lists() {
            let reach: Vec<usize> = list
                .iter()
                .map(|entry| directory.add(&mut plan, suite, service(entry, suite)))
                .collect();
            reaches.extend((!reach.is_empty()).then_some((suite.module, reach)));
        }
        for changed in &options.changed {
            let all = plan.services.iter_mut();
            let own = Vec::from_iter(all.filter(|service| service.component == *changed));
            let share = 1.0 / own.len() as f64;
            own.into_iter().for_each(|service| service.changes = share);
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

    fn add(&mut self, plan: &mut Plan, suite: &Suite, service: Service) -> usize {
        let own_crate = crate_of(suite.module);
        let key = format!("{own_crate}::{}", service.name);
        if let Some(&known) = self
            .positions
            .get(&key)
            .or(self.positions.get(&service.name))
        {
            return known;
        }
        let at = plan.services.len();
        self.positions.insert(key, at);
        self.listed.push((own_crate, service.name.clone()));
        plan.services.push(service);
        at
    }

    /// An id has modules only where two would clash, and then the one that the visit is in is meant.
    pub fn locate(&mut self, visit: &Visit, scheduler: &mut Scheduler) -> usize {
        let (site, label) = (&visit.site, visit.label());
        let own_crate = crate_of(&site.module);
        let fit = |(at, (known_crate, id)): (usize, &(&str, String))| {
            let has = |name: &str| words(id).any(|word| word == name);
            let has_owner = match site.owner {
                Some(_) => has(&visit.component),
                None => {
                    words(owner_of(id).0).all(|word| words(&site.module).any(|own| own == word))
                }
            };
            let has_trait = site.trait_name.as_deref().map_or(!id.contains(" as "), has);
            let modules = words(&site.module).filter(|module| has(module)).count();
            (has_owner && has_trait && (*known_crate == own_crate || has(own_crate)))
                .then_some((modules, at))
        };
        let namesakes = self.listed.iter().enumerate().filter(|(_, (_, id))| {
            id.ends_with(function_of(&label)) && function_of(id) == function_of(&label)
        });
        namesakes
            .filter_map(fit)
            .max()
            .map(|(_, at)| at)
            .unwrap_or_else(|| {
                let add = || scheduler.add_service(Service::of(visit, own_crate));
                *self
                    .positions
                    .entry(format!("{}::{label}", site.module))
                    .or_insert_with(add)
            })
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
                if options.mode.live || !services[service].is_external {
                    push_new(&mut forecast.services, service);
                }
            }
        }
    }
    forecast
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::Site;

    #[test]
    fn namesakes_are_told_apart_by_crate_module_and_trait() {
        let (mut directory, mut plan) = (Directory::default(), Plan::default());
        let known = [
            (
                "shop",
                "fast::Queue::push",
                "shop::fast",
                Some("Queue"),
                None,
            ),
            (
                "shop",
                "slow::Queue::push",
                "shop::slow",
                Some("Queue"),
                None,
            ),
            (
                "shop",
                "<fast::Queue as Sink<u8>>::push",
                "shop::fast",
                Some("Queue"),
                Some("Sink"),
            ),
            ("shop", "push", "shop::fast", None, None),
            ("stock", "Queue::push", "stock", Some("Queue"), None),
        ];
        let suite = |module| Suite {
            module,
            component: "",
            calls: &[],
            services: &[],
        };
        for (module, id, ..) in known {
            directory.add(&mut plan, &suite(module), service(id, &suite(module)));
        }
        let foreign = service("stock::Queue::push", &suite("shop"));
        assert_eq!(directory.add(&mut plan, &suite("shop"), foreign), 4);
        let mut scheduler = Scheduler::new(plan);
        let unknown = ("", "", "shop", Some("Stack"), None);
        for (at, (_, id, module, owner, trait_name)) in
            known.into_iter().chain([unknown]).enumerate()
        {
            let site = Site {
                package: String::new(),
                module: module.to_owned(),
                file: String::new(),
                line: 1,
                owner: owner.map(str::to_owned),
                trait_name: trait_name.map(str::to_owned),
                function: "push".to_owned(),
                is_external: false,
            };
            let component = owner.unwrap_or("fast").to_owned();
            let visit = Visit {
                site,
                component,
                provider: None,
                callers: Vec::new(),
                is_last: true,
                panicked: false,
                answer: None,
                clue: None,
            };
            assert_eq!(directory.locate(&visit, &mut scheduler), at, "{id}");
        }
    }
}
