//! Puts the services into the network's layers, and gives each part its prior.

use std::collections::BTreeMap;

use super::Service;
use super::bayes::{Action, Layer, Network, Part};

/// How many services are expected to be faulty, before anything is known.
const EXPECTED_FAULTS: f64 = 0.5;
/// The share of those that lie in changed code, if any has changed.
const IN_CHANGED_CODE: f64 = 0.85;
/// Each past fault adds this many times a service's prior.
const PER_PAST_FAULT: f64 = 1.5;
/// A part is this much less likely to be faulty than if its children were independent: one cause
/// often breaks several of them.
const COMMON_CAUSE: f64 = 0.8;
const LIKELIEST_SERVICE: f64 = 0.5;
const MARGIN: f64 = 1e-9;

pub(super) struct Hierarchy {
    pub services: Vec<Service>,
    /// The action type of each service.
    pub leaves: Vec<usize>,
    /// By parent and name.
    inner: BTreeMap<(Option<usize>, String), usize>,
    /// The priors that were set, by name and by part.
    named: Vec<(String, f64)>,
    pub set: BTreeMap<usize, f64>,
}

impl Hierarchy {
    pub fn new(named: Vec<(String, f64)>) -> Hierarchy {
        Hierarchy {
            services: Vec::new(),
            leaves: Vec::new(),
            inner: BTreeMap::new(),
            named,
            set: BTreeMap::new(),
        }
    }

    pub fn action(&self, service: usize, exposure: f64) -> Action {
        Action {
            action_type: self.leaves[service],
            exposure,
        }
    }

    pub fn add(&mut self, network: &mut Network, service: Service) {
        let mut parent = None;
        for (layer, name) in [
            (Layer::Entity, &service.entity),
            (Layer::Participant, &service.component),
            (Layer::Port, &service.port),
            (Layer::ActionType, &service.name),
        ] {
            let mut add = || {
                network.add(Part {
                    layer,
                    parent,
                    prior: 0.5,
                })
            };
            let part = match layer {
                Layer::ActionType => add(),
                _ => *self.inner.entry((parent, name.clone())).or_insert_with(add),
            };
            let named = self
                .named
                .iter()
                .rfind(|(wanted, _)| wanted == name && layer != Layer::Port);
            self.set.extend(named.map(|(_, prior)| (part, *prior)));
            parent = Some(part);
        }
        self.leaves.extend(parent);
        self.services.push(service);
    }

    /// The chance that each service is faulty.
    fn chances(&self) -> Vec<f64> {
        let sum = |of: fn(&Service) -> f64| self.services.iter().map(of).sum::<f64>();
        let average =
            sum(|service| service.size) / sum(|service| f64::from(service.size > 0.0)).max(1.0);
        let weight = |service: &Service| {
            let size = if service.size > 0.0 {
                service.size / average
            } else {
                1.0
            };
            size * (1.0 + PER_PAST_FAULT * service.past_faults)
        };
        let (weights, changes) = (
            self.services.iter().map(weight).sum::<f64>(),
            sum(|service| service.changes),
        );
        let in_changed = if changes > 0.0 { IN_CHANGED_CODE } else { 0.0 };
        let chance = |service: &Service| {
            // A provider's changes are not known, so it stays as suspect as before.
            let anywhere = if service.is_external {
                1.0
            } else {
                1.0 - in_changed
            };
            let share = anywhere * weight(service) / weights
                + in_changed * service.changes / changes.max(MARGIN);
            (EXPECTED_FAULTS * share).min(LIKELIEST_SERVICE)
        };
        self.services.iter().map(chance).collect()
    }

    pub fn set_priors(&self, network: &mut Network) {
        let parts = network.parts().to_vec();
        // For each part, the chance that its children are all sound, and that of its likeliest child.
        let mut children = vec![(1.0, 0.0_f64); parts.len()];
        let mut usual = vec![0.0; parts.len()];
        for (&leaf, chance) in self.leaves.iter().zip(self.chances()) {
            usual[leaf] = chance;
        }
        // A prior that was set counts upwards. What is below it keeps its share.
        let own = |part: usize, usual: &[f64]| self.set.get(&part).copied().unwrap_or(usual[part]);
        for (at, part) in parts.iter().enumerate().rev() {
            if part.layer != Layer::ActionType {
                let (all_sound, likeliest) = children[at];
                let above_likeliest = likeliest + 0.05 * likeliest * (1.0 - likeliest);
                usual[at] = above_likeliest.max(COMMON_CAUSE * (1.0 - all_sound));
            }
            if let Some(parent) = part.parent {
                let (chance, (all_sound, likeliest)) = (own(at, &usual), children[parent]);
                children[parent] = (all_sound * (1.0 - chance), likeliest.max(chance));
            }
        }
        for (at, part) in parts.iter().enumerate() {
            let prior = own(at, &usual) / part.parent.map_or(1.0, |parent| usual[parent]);
            network.set_prior(at, prior.clamp(MARGIN, 1.0 - MARGIN));
        }
    }
}
