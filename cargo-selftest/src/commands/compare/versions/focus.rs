//! The functions of a crate that have changed, and the services that are worth calling to get at them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use itertools::Itertools;
use selftest_cases::history::edits::{NEW, OLD, Region, overlap};
use selftest_cases::subject::Subject;
use selftest_events::compared::ApiChange;
use selftest_host::workspace::Workspace;
use selftest_source::index::{Function, Reach};

use super::changes::Changes;

/// A first search takes so many of the services that may lead to a change, and so many more that work on their objects.
const MOST_CALLERS: usize = 48;
const MOST_NEIGHBOURS: usize = 64;

/// One crate in one version.
#[derive(Clone, Copy)]
pub struct Side<'s> {
    pub subject: &'s Subject,
    pub workspace: &'s Workspace<'s>,
}

impl<'s> Side<'s> {
    pub fn file_of(self, function: &Function) -> PathBuf {
        self.workspace.original_path(&function.file)
    }

    /// In the order of the regions.
    pub fn functions_in(self, regions: &[Region]) -> Vec<&'s Function> {
        let own = self
            .subject
            .index
            .functions
            .iter()
            .filter(|it| it.foreign_crate.is_none());
        let by_file = own.into_group_map_by(|it| self.file_of(it));
        let each = regions.iter().flat_map(|region| {
            let in_file = by_file.get(&region.0).into_iter().flatten();
            in_file.filter(move |it| overlap(region, (&region.0, &(it.line..=it.last_line))))
        });
        each.copied().unique_by(|it| &it.id).collect()
    }
}

/// The ids of the functions that the edits are in or bear on, in either version.
pub fn changed(sides: [Side; 2], changes: &Changes) -> BTreeSet<String> {
    let of_side = |side: usize| {
        sides[side].functions_in(
            &changes
                .edits
                .iter()
                .flat_map(|edit| edit.around[side].clone())
                .collect_vec(),
        )
    };
    [OLD, NEW]
        .into_iter()
        .flat_map(of_side)
        .map(|it| it.id.clone())
        .collect()
}

/// The crate's own types in the function's signature.
fn own_types<'f>(subject: &Subject, function: &'f Function) -> Vec<&'f str> {
    let parts =
        selftest_base::graph::reachable(function.signature_types(), selftest_base::ty::Ty::parts);
    parts
        .into_iter()
        .filter(|ty| subject.index.type_def(ty).is_some())
        .filter_map(|ty| ty.path())
        .collect()
}

/// The services that may lead to the functions in `focus`, and those that make, change or read the same objects.
pub fn services(sides: [Side; 2], changes: &Changes, focus: &BTreeSet<String>) -> BTreeSet<String> {
    let subject = sides[NEW].subject;
    let in_both = |it: &&Function| {
        sides
            .iter()
            .all(|side| side.subject.services().any(|own| own.id == it.id))
    };
    let callers = [NEW, OLD].map(|side| {
        let changed = focus
            .iter()
            .filter_map(|id| sides[side].subject.function(id));
        let regions =
            Vec::from_iter(changed.map(|it| (sides[side].file_of(it), it.line..=it.last_line)));
        sides[side].functions_in(&changes.sources[side].callers(&regions))
    });
    let [new, old] = callers;
    let callers = new
        .into_iter()
        .interleave(old)
        .unique_by(|it| &it.id)
        .filter(in_both);
    let callers = Vec::from_iter(callers.take(MOST_CALLERS.max(2 * focus.len())));
    let types = Vec::from_iter(
        // No service is seen to call a `Debug` or a `Drop`.
        (callers.iter().copied())
            .chain(focus.iter().filter_map(|id| subject.function(id)))
            .flat_map(|it| own_types(subject, it))
            .unique(),
    );
    let neighbours = subject.services().filter_map(|it| {
        let nearest = own_types(subject, it)
            .iter()
            .filter_map(|ty| types.iter().position(|wanted| wanted == ty))
            .min()?;
        // A type's own plain methods come before the many that traits bring.
        Some((
            (
                it.trait_ref.is_some() && it.trait_name() != Some("Iterator"),
                nearest,
                it.generics.len(),
                it.line,
            ),
            it,
        ))
    });
    let neighbours = neighbours
        .sorted_by_key(|(rank, _)| *rank)
        .map(|(_, it)| it);
    let neighbours = neighbours
        .filter(|it| callers.iter().all(|caller| caller.id != it.id))
        .take(MOST_NEIGHBOURS);
    callers
        .iter()
        .copied()
        .chain(neighbours)
        .map(|it| it.id.clone())
        .collect()
}

/// The public services that only one version has, or that have other types in each.
pub fn api_changes(sides: [Side; 2]) -> Vec<ApiChange> {
    let signatures = sides.map(|side| {
        let public = side
            .subject
            .services()
            .filter(|it| it.reach == Reach::Public);
        let signature = |it: &Function| {
            let text = format!(
                "{}fn({}) -> {}",
                if it.is_async { "async " } else { "" },
                it.param_types().join(", "),
                it.result
            );
            selftest_cases::suite::shortened(text.trim_end_matches(" -> ()"))
        };
        BTreeMap::from_iter(public.map(|it| (&it.id, signature(it))))
    });
    let ids = BTreeSet::from_iter(signatures.iter().flat_map(BTreeMap::keys));
    let each = ids.into_iter().filter_map(|id| {
        let [before, after] = signatures.each_ref().map(|all| all.get(id).cloned());
        (before != after).then(|| ApiChange {
            service: id.to_string(),
            before,
            after,
        })
    });
    each.collect()
}
