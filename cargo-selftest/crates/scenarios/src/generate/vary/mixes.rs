//! Recorded requests with other numbers inside their values, or to a server with other options.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use selftest_base::text::plural;
use selftest_cases::suite::scenario::Turn;

use crate::generate::{Candidate, Draft, Inputs, in_parallel};
use crate::sites::{self, Edit, Place};

const MOST_CROSSED: usize = 500;
static NUMBER: LazyLock<Regex> = LazyLock::new(|| crate::regex(r"\b\d{1,6}\b"));

/// A header such as `range: bytes=0-6` has a grammar of its own, in which the numbers are worth a try.
fn renumbered(recorded: &[&Candidate]) -> Vec<Draft> {
    let (mut seen, mut drafts) = (BTreeSet::new(), Vec::new());
    for Candidate { draft, .. } in recorded {
        let Some(request) = draft.scenario.request() else {
            continue;
        };
        let headers = sites::of(request)
            .into_iter()
            .enumerate()
            .filter(|(_, it)| it.place == Place::Header && !it.is_credential());
        for (position, site) in
            headers.filter(|(_, it)| seen.insert(NUMBER.replace_all(&it.value, "0").into_owned()))
        {
            for (found, number) in NUMBER
                .find_iter(&site.value)
                .take(2)
                .cartesian_product(["0", "1", "2", "9999"])
            {
                let value = format!(
                    "{}{number}{}",
                    &site.value[..found.start()],
                    &site.value[found.end()..]
                );
                let mut scenario = draft.scenario.clone();
                scenario.turns[scenario.target] =
                    Turn::of(sites::with(request, position, Edit::Set(value)));
                drafts.push(draft.twisted(
                    &format!("with {number} in {}", site.name),
                    false,
                    scenario,
                ));
            }
        }
    }
    drafts
}

fn crossed(inputs: Inputs, recorded: &[&Candidate]) -> Vec<Draft> {
    let options = Vec::from_iter(
        recorded
            .iter()
            .map(|it| &it.draft.scenario.launch.args)
            .unique(),
    );
    let kind = |it: &Draft| {
        it.scenario.request().map(|request| {
            let query = request
                .target
                .split_once('?')
                .map(|(_, query)| query.split(['=', '&']).step_by(2).join(" "));
            (it.service.clone(), query)
        })
    };
    let bases = recorded
        .iter()
        .filter(|it| it.succeeds())
        .map(|it| &it.draft)
        .unique_by(|it| kind(it));
    let mut pairs = Vec::from_iter(
        bases
            .cartesian_product(options)
            .filter(|(base, args)| base.scenario.launch.args != **args),
    );
    fastrand::Rng::with_seed(inputs.seed).shuffle(&mut pairs);
    let drafts = pairs.into_iter().take(MOST_CROSSED).map(|(base, args)| {
        let mut scenario = base.scenario.clone();
        scenario.launch.args.clone_from(args);
        base.twisted("", false, scenario)
    });
    drafts
        .map(|draft| Draft {
            twist: "with other options".to_owned(),
            ..draft
        })
        .collect()
}

/// Those that take a way through the code that no recorded request does.
pub fn search(inputs: Inputs, recorded: &[Candidate]) -> Vec<Candidate> {
    let recorded = Vec::from_iter(recorded.iter().filter(|it| !it.draft.scenario.is_command()));
    let drafts = [renumbered(&recorded), crossed(inputs, &recorded)].concat();
    if !drafts.is_empty() {
        inputs
            .progress
            .begin("Mixing", plural(drafts.len(), "request"));
    }
    let mut seen = BTreeSet::from_iter(recorded.iter().flat_map(|it| it.ways()));
    let mut found = in_parallel(&drafts, Some(inputs.progress), |draft| {
        Candidate::play(inputs.player, draft.clone())
    });
    found.retain(|it| it.is_sound() && it.ways().filter(|way| seen.insert(*way)).count() > 0);
    found
}
