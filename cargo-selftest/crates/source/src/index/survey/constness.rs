//! Which annotated `const fn`s nothing evaluates at compile time, so that they can be recorded.

use std::collections::BTreeSet;

use super::facts::{Body, Facts};
use crate::index::mentions::{Mention, Usage};

pub fn needlessly_const(facts: &Facts) -> BTreeSet<String> {
    let const_fns = |name: &str| facts.functions_named(name).filter(|body| body.is_const);
    // A `const fn` that is not annotated stays const, and so must all that it calls.
    let bodies = facts.functions.values().flatten();
    let staying = bodies.filter(|body| body.is_const && !body.is_annotated);
    let mut unvisited: Vec<&Mention> = staying
        .flat_map(|body| &body.mentions)
        .chain(&facts.compile_time)
        .collect();
    let mut needed = BTreeSet::new();
    let mut expanded = BTreeSet::new();
    while let Some(mention) = unvisited.pop() {
        let name = mention.name();
        if mention.usage == Usage::Macro {
            if expanded.insert(name) {
                unvisited.extend(facts.macros.get(name).into_iter().flatten());
            }
        } else if const_fns(name).any(|body| body.is_annotated && may_mean(facts, mention, body))
            && needed.insert(name)
        {
            // The answer is by name, so all functions of this name stay const.
            unvisited.extend(const_fns(name).flat_map(|body| &body.mentions));
        }
    }
    let annotated = facts
        .functions
        .keys()
        .filter(|name| const_fns(name).any(|body| body.is_annotated));
    annotated
        .filter(|name| !needed.contains(name.as_str()))
        .map(|name| name.trim_start_matches("r#").to_owned())
        .collect()
}

fn may_mean(facts: &Facts, mention: &Mention, function: &Body) -> bool {
    let is_type = |name: &str| name.starts_with(char::is_uppercase);
    let owner = function.owner.as_deref();
    match (mention.usage, mention.qualifier(), owner) {
        (Usage::Method { .. }, _, owner) => owner.is_some(),
        (Usage::Name, None, _) => false,
        (_, None, owner) => owner.is_none(),
        (_, Some(qualifier), None) => !is_type(qualifier) || qualifier == "Self",
        (_, Some(qualifier), Some(owner)) => {
            let is_unclear =
                |name: &str| name.is_empty() || name == "Self" || facts.aliases.contains(name);
            qualifier == owner || is_unclear(qualifier) || is_unclear(owner)
        }
    }
}
