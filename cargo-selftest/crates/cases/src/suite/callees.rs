//! The lines by which a generated file tells a deployed runner whose cases it holds, and which
//! components and services those reach.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest_base::graph::reachable;
use selftest_base::ty::last_segment;
use selftest_source::index::{Function, Role};

use super::{Model, Test};

/// Finds a function in the index by its id.
type Lookup<'a> = &'a dyn Fn(&str) -> Option<&'a Function>;

/// One line for each component that `tests`, of one unit, are for. `default` has the features that are on by default.
pub fn declarations(
    tests: &[&Test],
    models: &[Model],
    crate_name: &str,
    default: &BTreeSet<String>,
    lookup: Lookup,
) -> String {
    let component = |id: &str| match lookup(id) {
        Some(found) => found.component.clone(),
        None => module(id, tests, crate_name).unwrap_or_else(|| owner(id)),
    };
    let calls = direct_calls(models, lookup, &component);
    let tested: BTreeSet<String> = tests
        .iter()
        .map(|test| component(&test.case.service))
        .collect();
    let between_services = direct_calls(models, &|_| None, &str::to_owned);
    let line = |tested: &String| {
        let called = tests.iter().flat_map(|test| test.case.calls());
        let is_own =
            |id: &&str| component(id) == *tested && entry(id, tests, default, lookup).is_some();
        let own: BTreeSet<&str> = called.filter(is_own).collect();
        let services = own.into_iter().map(|id| {
            let all = [id].into_iter().chain(reached(id, &between_services));
            Vec::from_iter(all.filter_map(|id| entry(id, tests, default, lookup)))
        });
        let options = [
            (
                "calls",
                format!("{:?}", Vec::from_iter(reached(tested, &calls))),
            ),
            ("services", format!("{:?}", Vec::from_iter(services))),
        ];
        let given = options.iter().filter(|(_, value)| value != "[]");
        let given = given.map(|(name, value)| format!(", {name} = {value}"));
        format!("selftest::suite!({tested:?}{});\n", given.format(""))
    };
    format!("\n{}", tested.iter().map(line).join(""))
}

/// A service's id, with what a deployed runner cannot tell from that. `None` if it is no service.
fn entry(id: &str, tests: &[&Test], default: &BTreeSet<String>, lookup: Lookup) -> Option<String> {
    let mut callers = tests
        .iter()
        .filter(|test| test.case.calls().any(|called| called == id))
        .peekable();
    // The line must be the same whether a feature is on or off.
    let needs_a_feature = callers.peek().is_some()
        && callers.all(|test| !test.features.iter().all(|name| default.contains(name)));
    let Some(function) = lookup(id).filter(|_| !needs_a_feature) else {
        return Some(id.to_owned());
    };
    match function.role {
        Role::External => {
            let provider = function.options.provider.as_ref();
            Some(format!("{}: {id}", provider.unwrap_or(&function.component)))
        }
        Role::Service | Role::Unwrapped(_) if function.is_silent() => Some(format!("const {id}")),
        Role::Service => Some(id.to_owned()),
        _ => None,
    }
}

/// A free function whose feature is off is not in the index, and its cases know its module.
fn module(id: &str, tests: &[&Test], crate_name: &str) -> Option<String> {
    let test = tests
        .iter()
        .find(|test| test.case.service == id && !id.contains("::"))?;
    Some(match &test.case.scope {
        Some(scope) => scope.last().map_or(crate_name, String::as_str).to_owned(),
        None => test.unit.clone(),
    })
}

/// The owner that an id names: `Cart` in `Cart::add` or `<Cart as Display>::fmt`.
fn owner(id: &str) -> String {
    let owner = id.rsplit_once("::").map_or(id, |(owner, _)| owner);
    let owner = owner
        .trim_start_matches(['<', '&'])
        .trim_start_matches("mut ");
    last_segment(owner.split([' ', '<']).next().unwrap_or(owner)).to_owned()
}

fn direct_calls(
    models: &[Model],
    lookup: Lookup,
    component: &dyn Fn(&str) -> String,
) -> BTreeMap<String, BTreeSet<String>> {
    let mut calls: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for model in models {
        let callees = model.calls.iter().flat_map(|pattern| pattern.callees());
        calls
            .entry(component(&model.service))
            .or_default()
            .extend(callees.flat_map(|callee| {
                let provider = lookup(callee).and_then(|found| found.options.provider.clone());
                provider.into_iter().chain([component(callee)])
            }));
    }
    calls
}

/// All that `start` calls, also through others, since a component without cases has no file to say
/// what it calls.
fn reached<'a>(start: &'a str, calls: &'a BTreeMap<String, BTreeSet<String>>) -> BTreeSet<&'a str> {
    let callees = |caller| calls.get(caller).into_iter().flatten().map(String::as_str);
    let mut found = reachable([start], callees);
    found.remove(start);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_component_reaches_what_its_callees_call_and_not_itself() {
        let models = [
            ("Cart::add", "Cart::len `<Stock as Index<u8>>::index`?"),
            ("Stock::take", "(db::Catalogue::item Cart::len)*"),
            ("Till::open", "Drawer::push"),
        ]
        .map(|(service, calls)| {
            let mut model = Model::new(service, String::new(), None);
            model.calls = Some(calls.parse().unwrap());
            model
        });
        let calls = direct_calls(&models, &|_| None, &owner);
        assert_eq!(reached("Cart", &calls), ["Catalogue", "Stock"].into());
    }
}
