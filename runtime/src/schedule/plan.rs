//! What a runner knows before any case has run.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{OTHER_EXPOSURE, TARGET_EXPOSURE};
use crate::visit::Visit;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub services: Vec<Service>,
    pub cases: Vec<Case>,
    /// The chance that the entity, component or service of this name is faulty.
    pub priors: Vec<(String, f64)>,
}

/// A service, or an external function, which stands for its provider's answers.
#[derive(Clone, Debug, Default)]
pub struct Service {
    /// Its package, owner or provider.
    pub entity: String,
    pub component: String,
    /// The trait that it implements. Empty for the component's own functions.
    pub port: String,
    pub name: String,
    /// How much code it has, in any unit. With 0, it is taken to have as much as the average.
    pub size: f64,
    /// How many of the changes since the last green run are in it. Those that share one split it.
    pub changes: f64,
    /// How often it was at fault in earlier runs, the recent ones counting most.
    pub past_faults: f64,
    pub is_external: bool,
    /// It has no hooks, so nothing tells whether a case ran it.
    pub is_silent: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Case {
    pub name: String,
    /// The positions of the services that it is expected to run, in order and each once.
    pub services: Vec<usize>,
    /// The one that it is about.
    pub target: Option<usize>,
    /// Zero if it is not known.
    pub duration: Duration,
    pub failed_last_time: bool,
    /// From 0 to 1: how often its verdict has changed although the code had not.
    pub flakiness: f64,
}

impl Service {
    /// One that only a run has shown. An external one belongs to its provider, and not to `entity`.
    pub fn of(visit: &Visit, entity: &str) -> Service {
        let component = visit.provider.as_ref().unwrap_or(&visit.component);
        Service {
            entity: if visit.site.is_external {
                component
            } else {
                entity
            }
            .to_owned(),
            component: component.clone(),
            port: visit.site.trait_name.clone().unwrap_or_default(),
            name: visit.label(),
            is_external: visit.site.is_external,
            ..Service::default()
        }
    }
}

impl Case {
    pub(super) fn exposure(&self, service: usize) -> f64 {
        match self.target {
            Some(target) if target == service => TARGET_EXPOSURE,
            _ => OTHER_EXPOSURE,
        }
    }
}

/// Reads `Cart=0.3`.
pub fn prior(text: &str) -> Result<(String, f64), String> {
    let Some((name, chance)) = text.rsplit_once('=') else {
        return Err(format!(
            "a prior is written `NAME=CHANCE`, and not `{text}`"
        ));
    };
    match chance.trim().parse() {
        Ok(chance) if 0.0 < chance && chance < 1.0 => Ok((name.trim().to_owned(), chance)),
        _ => Err(format!(
            "the prior of `{name}` must lie between 0 and 1, as 0.3 does, and `{chance}` does not"
        )),
    }
}

impl Plan {
    /// The cause and the help, if nothing has this name that a prior gives.
    pub fn check_name(&self, name: &str) -> Result<(), (String, String)> {
        let has_it = |service: &Service| {
            [&service.entity, &service.component, &service.name]
                .iter()
                .any(|known| *known == name)
        };
        if self.services.iter().any(has_it) {
            return Ok(());
        }
        let mut components = BTreeSet::new();
        components.extend(self.services.iter().map(|service| &*service.component));
        Err((
            format!(
                "there is a prior for `{name}`, and no package, component or service of that name"
            ),
            format!(
                "the components are {}",
                Vec::from_iter(components).join(", ")
            ),
        ))
    }
}
