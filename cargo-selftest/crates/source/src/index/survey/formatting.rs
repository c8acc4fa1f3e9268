//! Which types the recorder must not format or serialize.

use std::collections::BTreeSet;

use super::facts::{Body, Facts, Held};
use selftest_base::graph::reachable;

use crate::index::known::{is_cell, listed};
use crate::index::mentions::{Mention, Usage};
use crate::index::mutability::holders;

/// Methods that block or change shared state, whatever they are called on.
const HARMFUL_METHODS: &str = "block_on blocking_lock blocking_read blocking_recv blocking_write \
    borrow_mut compare_exchange compare_exchange_weak lock recv recv_timeout try_iter try_recv wait \
    with_borrow_mut";
/// Methods that are harmless on a local value, but not on one in a cell.
const CHANGING_METHODS: &str = "borrow by_ref drain get_or_init into_iter next pop pop_back \
    pop_front replace send set store swap take update";
const IO_NAMES: &str = "Command File OpenOptions TcpListener TcpStream UdpSocket fs process";
const HARMFUL_FUNCTIONS: &str = "block_on sleep stderr stdin stdout";
const PRINTING_MACROS: &str = "dbg eprint eprintln print println";
const PANICKING_MACROS: &str = "panic todo unimplemented";

pub fn unsafe_to_format(facts: &Facts, trusted: &BTreeSet<String>) -> BTreeSet<String> {
    let harmful = harmful_impls(facts, "fmt", "Debug Display");
    with_holders(facts, harmful, |held| is_untrusted(facts, held, trusted))
}

pub fn unsafe_to_serialize(facts: &Facts, trusted: &BTreeSet<String>) -> BTreeSet<String> {
    let harmful = harmful_impls(facts, "serialize", "Serialize");
    with_holders(facts, harmful, |held| {
        listed("Mutex RwLock", &held.name) || is_untrusted(facts, held, trusted)
    })
}

fn is_untrusted(facts: &Facts, held: &Held, trusted: &BTreeSet<String>) -> bool {
    match &held.foreign {
        Some(name) => !trusted.contains(name),
        None => {
            !facts.types.contains_key(&held.name)
                && held.globs.iter().any(|name| !trusted.contains(name))
        }
    }
}

/// `found`, and the types that hold one of those or one for which `test` is true, at any depth.
pub fn with_holders(
    facts: &Facts,
    found: BTreeSet<String>,
    test: impl Fn(&Held) -> bool,
) -> BTreeSet<String> {
    holders(&facts.types, found, |fields, found| {
        let is_found = |held: &Held| held.foreign.is_none() && found.contains(&held.name);
        fields.iter().any(|held| test(held) || is_found(held))
    })
}

/// The types whose hand-written `method` of one of the `traits` may do harm.
fn harmful_impls(facts: &Facts, method: &str, traits: &str) -> BTreeSet<String> {
    let with_cells = with_holders(facts, BTreeSet::new(), |held| is_cell(&held.name));
    let bodies = facts.functions_named(method);
    let impls = bodies.filter(|body| {
        body.trait_name
            .as_ref()
            .is_some_and(|name| listed(traits, name))
    });
    let harmful = impls.filter_map(|body| {
        let owner = body.owner.as_ref().filter(|owner| !owner.is_empty())?;
        let mut search = Search {
            facts,
            with_cells: &with_cells,
            parts: parts_of(facts, owner),
            visited: BTreeSet::new(),
        };
        // A body that is nothing but `unreachable!()` panics whenever it is called.
        let only_panics = body
            .mentions
            .first()
            .is_some_and(|first| first.name() == "unreachable");
        (only_panics || search.does_harm(body, true)).then(|| owner.clone())
    });
    harmful.collect()
}

/// The type and those that it holds, at any depth.
fn parts_of<'a>(facts: &'a Facts, owner: &'a str) -> BTreeSet<&'a str> {
    reachable([owner], |name| {
        let held = facts.types.get(name).into_iter().flatten();
        held.filter(|held| held.foreign.is_none())
            .map(|held| held.name.as_str())
    })
}

/// Follows the calls of one impl.
struct Search<'a> {
    facts: &'a Facts,
    with_cells: &'a BTreeSet<String>,
    parts: BTreeSet<&'a str>,
    visited: BTreeSet<*const Body>,
}

impl<'a> Search<'a> {
    /// Only the impl's own panics count. Those of the functions that it calls guard against
    /// arguments that it does not pass.
    fn does_harm(&mut self, body: &'a Body, is_impl: bool) -> bool {
        if !self.visited.insert(std::ptr::from_ref(body)) {
            return false;
        }
        let has_cell = match &body.owner {
            Some(owner) => self.with_cells.contains(owner),
            None => self
                .parts
                .iter()
                .any(|part| self.with_cells.contains(*part)),
        };
        // A function that does nothing but panic is as good as the macro.
        let panics_count = is_impl || body.mentions.first().is_some_and(is_panic);
        body.mentions.iter().any(|mention| {
            is_harmful(mention, has_cell)
                || (panics_count && is_panic(mention))
                || self
                    .callees(body, mention)
                    .into_iter()
                    .any(|callee| self.does_harm(callee, false))
        })
    }

    fn callees(&self, caller: &Body, mention: &Mention) -> Vec<&'a Body> {
        // `for item in self` calls a function that it does not name.
        let name = if mention.name() == "for" {
            "into_iter"
        } else {
            mention.name()
        };
        let is_part = |owner: &str| self.parts.contains(owner);
        let is_callee =
            |callee: &&Body| match (mention.usage, mention.qualifier(), callee.owner.as_deref()) {
                (_, _, Some(owner)) if mention.name() == "for" => is_part(owner),
                (Usage::Method { on_self: true, .. }, _, Some(owner)) => {
                    owner.is_empty() || caller.owner.as_deref() == Some(owner)
                }
                (Usage::Method { .. }, _, owner) => owner.is_some_and(is_part),
                (Usage::Call | Usage::Name, Some(qualifier), Some(owner)) => qualifier == owner,
                (Usage::Call, qualifier, None) => {
                    qualifier.is_none_or(|name| name.starts_with(char::is_lowercase))
                }
                _ => false,
            };
        self.facts.functions_named(name).filter(is_callee).collect()
    }
}

fn is_panic(mention: &Mention) -> bool {
    mention.usage == Usage::Macro && listed(PANICKING_MACROS, mention.name())
}

fn is_harmful(mention: &Mention, has_cell: bool) -> bool {
    let name = mention.name();
    let is_harmful_method = || {
        name.starts_with("fetch_")
            || listed(HARMFUL_METHODS, name)
            || (has_cell && listed(CHANGING_METHODS, name))
    };
    match mention.usage {
        Usage::Macro => listed(PRINTING_MACROS, name),
        // Without arguments, these two take a `RwLock`.
        Usage::Method { arguments: 0, .. } if matches!(name, "read" | "write") => true,
        Usage::Method { .. } => is_harmful_method(),
        Usage::Call => {
            let qualifier = mention.qualifier().unwrap_or_default();
            listed(HARMFUL_FUNCTIONS, name)
                || listed(IO_NAMES, qualifier)
                || (is_cell(qualifier) && is_harmful_method())
        }
        Usage::Name => false,
    }
}
