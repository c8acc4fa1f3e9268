//! Finds the values that one answer gave and a later request used: tokens, ids, cookies, locations.

use std::collections::{BTreeSet, HashMap, HashSet};

use heck::ToSnakeCase;
use selftest_runner::json::{Json, unquoted};
use selftest_runner::{Keep, Look, Outcome, Request};

use crate::sites::{self, Edit, Place, Site};

const MOST_OFFERS: usize = 400;

pub struct Carried {
    pub request: Request,
    pub keeps: Vec<(String, Keep)>,
    /// The values of its answer. One that is carried is its hole.
    pub offered: Vec<String>,
}

#[derive(Clone)]
struct Offer {
    exchange: usize,
    name: String,
    keep: Keep,
    value: String,
}

fn is_id(name: &str) -> bool {
    let name = name.to_snake_case();
    ["id", "ids", "number"].contains(&name.rsplit('_').next().unwrap_or_default())
}

/// Nobody would hit on it by chance.
fn is_distinctive(value: &str) -> bool {
    value.len() >= 8
        || (value.len() >= 4
            && value.parse::<f64>().is_err()
            && !["true", "false", "null"].contains(&value))
}

fn offers(exchange: usize, answer: &Outcome) -> Vec<Offer> {
    let mut found = Vec::new();
    let mut add = |name: &str, keep: Keep| {
        let value = answer
            .find(&keep)
            .filter(|value| !value.is_empty() && found.len() < MOST_OFFERS);
        found.extend(value.map(|value| Offer {
            exchange,
            name: name.to_owned(),
            keep,
            value,
        }));
    };
    let body = answer.get(&Look::Body).unwrap_or_default();
    match Json::parse(body).filter(|json| !matches!(json, Json::Atom(_))) {
        Some(json) => {
            for (pointer, _) in json
                .atoms()
                .into_iter()
                .filter(|(_, atom)| !unquoted(atom).is_empty())
                .take(MOST_OFFERS)
            {
                let name = pointer
                    .rsplit('/')
                    .find(|part| part.parse::<usize>().is_err());
                add(name.unwrap_or("id"), Keep::Field(pointer.clone()));
            }
        }
        None if !body.trim().contains(Keep::ends_at) => add("id", Keep::After(String::new())),
        None => {
            // A word that looks drawn is found again by what precedes it, as in a form's hidden field.
            let is_drawn =
                |word: &&str| word.len() >= 8 && word.contains(|c: char| c.is_ascii_digit());
            let words = body
                .split(|c| Keep::ends_at(c) || "/=".contains(c))
                .filter(is_drawn);
            for word in words.take(40) {
                let before = body[..body.find(word).unwrap_or(0)]
                    .rsplit(['\n', '<'])
                    .next()
                    .unwrap_or_default();
                let start = before
                    .char_indices()
                    .rev()
                    .take(32)
                    .last()
                    .map_or(0, |(at, _)| at);
                add("value", Keep::After(before[start..].to_owned()));
            }
        }
    }
    for (look, values) in &answer.parts {
        let Look::Header(name) = look else { continue };
        for value in values
            .lines()
            .filter(|_| !crate::expect::is_incidental(name) && name != "content-type")
        {
            let (own, start) = match &**name {
                "set-cookie" => value
                    .find('=')
                    .map_or((&**name, ""), |at| (&value[..at], &value[..=at])),
                "location" => ("id", &value[..value.rfind('/').map_or(0, |at| at + 1)]),
                _ => (
                    name.trim_start_matches("x-"),
                    &value[..value.find('"').map_or(0, |at| at + 1)],
                ),
            };
            add(own, Keep::After(format!("{name}: {start}")));
        }
    }
    found
}

#[derive(Default)]
struct Carrier {
    all: Vec<Carried>,
    /// By their values, the earliest first.
    offers: HashMap<String, Vec<Offer>>,
    /// The values that a client had before any answer did.
    brought: HashSet<String>,
    names: HashSet<String>,
}

impl Carrier {
    fn source(&self, site: &Site, value: &str) -> Option<Offer> {
        let offers = self.offers.get(value)?;
        if is_distinctive(value) {
            return offers
                .first()
                .filter(|_| !self.brought.contains(value))
                .cloned();
        }
        // A small number is an id only where ids go, and is that of the latest such thing to be made.
        let owner = site.name.to_snake_case();
        let owner = owner.trim_end_matches("_id").trim_end_matches('s');
        let request = |offer: &Offer| &self.all[offer.exchange].request;
        let made = offers
            .iter()
            .filter(|offer| is_id(&offer.name) && sites::is_write(request(offer)));
        let is_of_owner = |offer: &&Offer| {
            offer.name.contains(owner)
                || request(offer)
                    .target
                    .rsplit('/')
                    .next()
                    .is_some_and(|it| it.contains(owner))
        };
        let is_wanted =
            site.place == Place::Segment || (is_id(&site.name) && site.place != Place::Header);
        let is_plain =
            |offer: &&Offer| offer.name == "id" && (site.place == Place::Segment || owner == "id");
        made.clone()
            .rfind(is_of_owner)
            .or(made.into_iter().rfind(is_plain))
            .filter(|_| is_wanted)
            .cloned()
    }

    /// The hole for the offer, which its exchange keeps from now on.
    fn hole(&mut self, offer: Offer) -> String {
        let keeps = &mut self.all[offer.exchange].keeps;
        if keeps.iter().all(|(_, keep)| *keep != offer.keep) {
            let base = offer
                .name
                .to_snake_case()
                .replace(|c: char| !c.is_ascii(), "");
            let mut names = (1..).map(|number| format!("{base}_{number}"));
            let name = names.find(|name| self.names.insert(name.clone()));
            keeps.push((name.unwrap_or_default(), offer.keep.clone()));
        }
        let name = keeps
            .iter()
            .find(|(_, keep)| *keep == offer.keep)
            .map_or("", |(name, _)| name);
        format!("{{{{{name}}}}}")
    }

    fn with_holes(&mut self, site: &Site, literals: &BTreeSet<String>) -> String {
        let words = site
            .value
            .split(|c| Keep::ends_at(c) || c == '/')
            .flat_map(|word| [word, word.split_once('=').unwrap_or_default().1]);
        let tail = site
            .value
            .split_once([' ', '='])
            .map(|(_, rest)| rest.trim_end_matches(';'));
        let parts = tail
            .into_iter()
            .chain(words)
            .filter(|word| word.len() >= 8 && site.place != Place::Atom);
        let mut text = site.value.clone();
        for value in [&*site.value]
            .into_iter()
            .chain(parts)
            .filter(|it| !literals.contains(*it))
        {
            match self.source(site, value) {
                Some(_) if !text.contains(value) => {}
                Some(offer) => text = text.replace(value, &self.hole(offer)),
                None => _ = self.brought.insert(value.to_owned()),
            }
        }
        text
    }
}

pub fn carried(exchanges: &[(Request, Outcome)], literals: &BTreeSet<String>) -> Vec<Carried> {
    let mut carrier = Carrier::default();
    for (position, (request, answer)) in exchanges.iter().enumerate() {
        let request = sites::edit(request, &mut |site| match site.is_protocol() {
            true => Edit::Keep,
            false => Edit::Set(carrier.with_holes(&site, literals)),
        });
        let offers = offers(position, answer);
        let offered = offers.iter().map(|offer| offer.value.clone()).collect();
        carrier.all.push(Carried {
            request,
            keeps: Vec::new(),
            offered,
        });
        for offer in offers {
            carrier
                .offers
                .entry(offer.value.clone())
                .or_default()
                .push(offer);
        }
    }
    let kept = carrier
        .all
        .iter()
        .zip(exchanges)
        .flat_map(|(carried, (_, answer))| {
            let keeps = carried.keeps.iter();
            keeps.filter_map(|(name, keep)| Some((answer.find(keep)?, format!("{{{{{name}}}}}"))))
        });
    let holes: HashMap<String, String> = kept.collect();
    for value in carrier
        .all
        .iter_mut()
        .flat_map(|carried| &mut carried.offered)
    {
        *value = holes.get(value).unwrap_or(value).clone();
    }
    carrier.all
}
