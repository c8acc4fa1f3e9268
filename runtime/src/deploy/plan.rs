//! Which embedded cases a run takes, and which of those it must hold back.

use std::collections::BTreeSet;

use super::registry::{EmbeddedCase, Registry};
use super::{Error, Options};

pub(super) struct Planned {
    pub case: EmbeddedCase,
    /// The case's position in the registry.
    pub position: usize,
    pub held_back: Option<String>,
    pub is_confined: bool,
}

pub(super) fn select(options: &Options) -> Result<Vec<Planned>, Error> {
    let registry = Registry::linked();
    if registry.cases.is_empty() {
        return Err(Error::unable(
            "this program has no embedded cases",
            "run `cargo selftest generate`, put `selftest::embed!();` in each library's root, and build with `selftest/` and `tests/selftest.rs` in place",
        ));
    }
    let affected = affected(&registry, &options.changed)?;
    let is_wanted = |case: &EmbeddedCase| {
        let mut owners = registry
            .components_of(case)
            .chain(case.setting.categories.iter().copied());
        options.filter.iter().all(|part| case.name().contains(part))
            && options
                .category
                .iter()
                .all(|wanted| case.setting.categories.contains(&wanted.as_str()))
            && (affected.is_empty() || owners.any(|owner| affected.contains(owner)))
    };
    let wanted = registry
        .cases
        .iter()
        .enumerate()
        .filter(|(_, case)| is_wanted(case));
    let plan: Vec<Planned> = wanted
        .map(|(position, &case)| Planned {
            case,
            position,
            held_back: reason_to_hold(&registry, &case, options),
            is_confined: !options.mode.live && registry.is_generated(&case),
        })
        .collect();
    if plan.is_empty() {
        return Err(Error::unable(
            "no case matches",
            "check the filter, `--category` and `--changed` against `--selftest --list`",
        ));
    }
    Ok(plan)
}

/// The changed components, and all that call them.
fn affected<'a>(registry: &Registry, changed: &'a [String]) -> Result<BTreeSet<&'a str>, Error> {
    let suites = || registry.suites.iter();
    // Collecting would link in a sort and a second way to build a tree.
    let mut known = BTreeSet::new();
    known.extend(suites().flat_map(|suite| suite.calls.iter().copied().chain([suite.component])));
    if let Some(unknown) = changed.iter().find(|name| !known.contains(name.as_str())) {
        let help = if known.is_empty() {
            "this program has no generated suite, so leave out `--changed`".to_owned()
        } else {
            format!("choose from {}", Vec::from_iter(known).join(", "))
        };
        return Err(Error::usage(
            format!("there is no component `{unknown}`"),
            help,
        ));
    }
    let mut affected = BTreeSet::new();
    let mut pending: Vec<&str> = changed.iter().map(String::as_str).collect();
    while let Some(component) = pending.pop() {
        if affected.insert(component) {
            let callers = suites().filter(|suite| suite.calls.contains(&component));
            pending.extend(callers.map(|suite| suite.component));
        }
    }
    Ok(affected)
}

fn reason_to_hold(registry: &Registry, case: &EmbeddedCase, options: &Options) -> Option<String> {
    let is_generated = registry.is_generated(case);
    let expects_overflow = case.setting.should_panic.is_some_and(|message| {
        message.starts_with("attempt to") && message.ends_with("with overflow")
    });
    Some(match case.setting.ignore {
        Some("") => "it is ignored".to_owned(),
        Some(reason) => format!("it is ignored: {reason}"),
        None if expects_overflow && !cfg!(debug_assertions) => {
            "it expects an overflow check, which a release build leaves out".to_owned()
        }
        None if case.setting.categories.contains(&super::scenario::CATEGORY) => return selftest_runner::lack(),
        None if is_generated || case.setting.read_only || options.mode.exclusive => return None,
        None => "it is written by hand and may change anything; mark it `#[selftest::case(read_only)]` or pass `--exclusive`".to_owned(),
    })
}
