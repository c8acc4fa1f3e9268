//! Puts the services into the network's layers, and gives each part its prior.

use std::collections::BTreeMap;

use super::Service;
use super::bayes::{Action, DEGREES, Layer, Network, Part};

/// How many services are expected to be faulty, before anything is known.
const EXPECTED_FAULTS: f64 = 0.2;
/// The share of those that lie in changed code, if any has changed.
const IN_CHANGED_CODE: f64 = 0.9;
/// Each past fault adds this many times a service's prior.
const PER_PAST_FAULT: f64 = 1.5;
/// A part is this much less likely to be faulty than if its children were independent: one cause
/// often breaks several of them.
const COMMON_CAUSE: f64 = 0.8;
/// A package is as likely to be faulty as if it had this many times its components. Else one fault in it would make
/// all its other components suspect.
const LOOSE_ENTITY: i32 = 6;
/// A prior grows with this power of the amount of code.
const SIZE_POWER: f64 = 0.3;
/// Beside a service's own prior, the share of it for faults that only one of its callers brings out.
const FOR_ONE_CALLER: f64 = 0.1;
const LIKELIEST_SERVICE: f64 = 0.5;
const MARGIN: f64 = 1e-9;

#[derive(Default)]
pub(super) struct Hierarchy {
    pub services: Vec<Service>,
    /// The action type of each service.
    pub leaves: Vec<usize>,
    /// The links of each service.
    pub links: Vec<Vec<Link>>,
    /// The key is the position of a part's parent, and the part's name.
    inner: BTreeMap<String, usize>,
    /// The priors that were set, by name and by part.
    named: Vec<(String, f64)>,
    set: Vec<(usize, f64)>,
    /// For each service and degree, the chance that every case of the plan would miss its fault.
    escapes: Vec<Option<[f64; DEGREES]>>,
}

/// An action type for the calls that one caller makes to a service.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub caller: Option<usize>,
    pub leaf: usize,
    /// The link's share of the service's prior.
    share: f64,
}

impl Hierarchy {
    pub fn new(named: Vec<(String, f64)>) -> Hierarchy {
        Hierarchy {
            named,
            ..Hierarchy::default()
        }
    }

    pub fn set(&self, part: usize) -> Option<f64> {
        self.set.iter().find(|set| set.0 == part).map(|set| set.1)
    }

    /// Each link, with the service that it leads to.
    pub fn all_links(&self) -> impl Iterator<Item = (usize, Link)> {
        self.links
            .iter()
            .enumerate()
            .flat_map(|(service, links)| links.iter().map(move |&link| (service, link)))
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
                _ => *self
                    .inner
                    .entry(format!("{} {name}", parent.map_or(0, |parent| parent + 1)))
                    .or_insert_with(add),
            };
            let named = self
                .named
                .iter()
                .rfind(|(wanted, _)| wanted == name && layer != Layer::Port);
            self.set.extend(named.map(|(_, prior)| (part, *prior)));
            parent = Some(part);
        }
        self.leaves.extend(parent);
        self.links.push(Vec::new());
        self.escapes.push(None);
        self.services.push(service);
    }

    /// Lets a service be faulty for one of its `callers` alone. Without that, such a fault would look
    /// just like the caller's own, and with certainty.
    pub fn link(
        &mut self,
        network: &mut Network,
        service: usize,
        caller: Option<usize>,
        callers: usize,
    ) {
        let sibling = network.parts()[self.leaves[service]].clone();
        self.links[service].push(Link {
            caller,
            leaf: network.add(sibling),
            share: FOR_ONE_CALLER / callers as f64,
        });
    }

    /// Notes that a case is expected to do this.
    pub fn expect(&mut self, service: usize, exposure: f64) -> Action {
        let action = self.action(service, exposure);
        for (degree, escapes) in self.escapes[service]
            .get_or_insert([1.0; DEGREES])
            .iter_mut()
            .enumerate()
        {
            *escapes *= action.escapes(degree);
        }
        action
    }

    /// A suite has few cases for a service because few are enough, and so each of those finds more
    /// than the strengths alone would say. The prior makes up for that.
    fn findable(&self, service: usize) -> f64 {
        let escapes = self.escapes[service];
        escapes.map_or(1.0, |escapes| {
            1.0 - escapes.iter().sum::<f64>() / DEGREES as f64
        })
    }

    /// The chance that each service is faulty.
    fn chances(&self) -> Vec<f64> {
        let sum = |of: fn(&Service) -> f64| self.services.iter().map(of).sum::<f64>();
        let average =
            sum(|service| service.size) / sum(|service| f64::from(service.size > 0.0)).max(1.0);
        let weight = |(at, service): (usize, &Service)| {
            let size = if service.size > 0.0 {
                (service.size / average).powf(SIZE_POWER)
            } else {
                1.0
            };
            size * (1.0 + PER_PAST_FAULT * service.past_faults) / self.findable(at)
        };
        let (weights, changes) = (
            self.services.iter().enumerate().map(weight).sum::<f64>(),
            sum(|service| service.changes),
        );
        let in_changed = if changes > 0.0 { IN_CHANGED_CODE } else { 0.0 };
        let chance = |(at, service): (usize, &Service)| {
            // A provider's changes are not known, so it stays as suspect as before.
            let anywhere = if service.is_external {
                1.0
            } else {
                1.0 - in_changed
            };
            let share = anywhere * weight((at, service)) / weights
                + in_changed * service.changes / changes.max(MARGIN);
            (EXPECTED_FAULTS * share).min(LIKELIEST_SERVICE)
        };
        self.services.iter().enumerate().map(chance).collect()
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
        let own = |part: usize, usual: &[f64]| self.set(part).unwrap_or(usual[part]);
        for (service, Link { leaf, share, .. }) in self.all_links() {
            usual[leaf] = share * own(self.leaves[service], &usual);
        }
        for (at, part) in parts.iter().enumerate().rev() {
            if part.layer != Layer::ActionType {
                let (all_sound, likeliest) = children[at];
                let above_likeliest = likeliest + 0.05 * likeliest * (1.0 - likeliest);
                let all_sound = if part.layer == Layer::Entity {
                    f64::powi(all_sound, LOOSE_ENTITY)
                } else {
                    all_sound
                };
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
