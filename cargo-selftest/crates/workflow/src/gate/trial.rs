//! The compiled code has the last word: a finding stands only if its test fails, each time and for that reason.

use std::collections::BTreeMap;

use selftest_base::exit::Result;
use selftest_cases::suite::Test;
use selftest_cases::suite::finding::Finding;
use selftest_contracts::provider::witness::MARK;

use super::provider::{Judged, promise};
use crate::project::{Ended, Prover};

/// A finding that has yet to be confirmed, unless it needs no test.
pub struct Claimed {
    pub finding: Finding,
    /// The line of the provider's source that the finding points to.
    pub source: Option<String>,
    pub test: Option<Test>,
}

#[derive(Clone, PartialEq)]
enum Shown {
    Fault,
    Nothing,
    /// Completes "its test …".
    Failure(String),
}

fn shown(test: &Test, runs: &std::result::Result<Vec<Ended>, String>) -> Shown {
    let is_panic = test.fault.as_ref().is_some_and(|fault| fault.is_panic);
    let of_run = |run: &Ended| match run.tests_that("FAILED").next() {
        _ if run.is_success() => Shown::Nothing,
        Some(_)
            if run.attempt.is_none()
                && (run.output.contains(MARK)
                    || (is_panic && !run.output.contains("extra call"))) =>
        {
            Shown::Fault
        }
        _ => Shown::Failure(format!(
            "fails in another way: {}",
            run.failure().replace('\n', " ")
        )),
    };
    let all = runs
        .as_ref()
        .map(|runs| Vec::from_iter(runs.iter().map(of_run)));
    match all {
        Ok(all) if all.iter().all(|one| *one == all[0]) && !all.is_empty() => all[0].clone(),
        Ok(_) => Shown::Failure("does not end the same way each time".to_owned()),
        Err(error) => Shown::Failure(format!("cannot be run: {error}")),
    }
}

/// Whether the contract still has the conversation that the test of a finding was made from.
fn is_promised(test: &Test, Judged { contract, .. }: &Judged) -> bool {
    let mut conversations = contract.conversations.iter();
    test.fault.as_ref().is_some_and(|fault| {
        (&contract.key.provider, &contract.key.consumer) == (&fault.provider, &fault.consumer)
            && conversations.any(|said| promise(said.essence(), said.ending) == fault.promise)
    })
}

fn is_same(one: &Test, other: &Test) -> bool {
    one.id == other.id && one.case == other.case
}

/// Turns each claim that is not confirmed into a doubt. Returns the tests to keep: those of the findings, and the committed
/// ones that pass, for as long as their consumers keep to what they said.
pub fn confirm(prover: &Prover, judged: &mut [Judged], committed: Vec<Test>) -> Result<Vec<Test>> {
    let (dormant, mut all): (Vec<Test>, Vec<Test>) = committed
        .into_iter()
        .partition(|test| prover.project.is_dormant(test));
    all.retain(|test| judged.iter().any(|found| is_promised(test, found)));
    let old = all.len();
    let claims = judged.iter().flat_map(|found| &found.claims);
    for test in claims.filter_map(|claim| claim.test.as_ref()) {
        if !all.iter().any(|known| is_same(known, test)) {
            all.push(test.clone());
        }
    }
    let runs = prover.try_alone(&mut all)?;
    let tried = Vec::from_iter(
        all.iter()
            .zip(&runs)
            .map(|(test, runs)| (test, shown(test, runs))),
    );

    let mut kept: BTreeMap<String, Test> = dormant
        .into_iter()
        .map(|test| (test.id.clone(), test))
        .collect();
    for found in judged.iter_mut() {
        for claim in std::mem::take(&mut found.claims) {
            let own = claim
                .test
                .as_ref()
                .and_then(|test| tried.iter().find(|(known, _)| is_same(known, test)));
            let why = match own.map(|(_, shown)| shown) {
                None | Some(Shown::Fault) => {
                    // A committed witness that still shows it stays, so that another solver causes no diff.
                    let first = tried.iter().find(|(known, shown)| {
                        known.id == claim.finding.id && *shown == Shown::Fault
                    });
                    kept.extend(first.map(|&(test, _)| (test.id.clone(), test.clone())));
                    found.claims.push(claim);
                    continue;
                }
                Some(Shown::Nothing) if !found.doubts.is_empty() => continue,
                Some(Shown::Nothing) => "passes",
                Some(Shown::Failure(why)) => why,
            };
            found.doubts.push(format!(
                "the interpreter finds that {}, but its test {why}",
                claim.finding.message
            ));
        }
    }
    for &(test, ref shown) in &tried[..old] {
        // Where the interpreter has lost its way, an earlier witness still counts.
        let unsure = judged.iter_mut().filter(|found| {
            *shown == Shown::Fault && !found.doubts.is_empty() && is_promised(test, found)
        });
        let mut is_kept = *shown == Shown::Nothing;
        for (found, fault) in unsure.zip(test.fault.iter().cycle()) {
            if found.claims.iter().all(|claim| {
                (claim.finding.kind, &claim.finding.operation)
                    != (fault.finding.kind, &fault.finding.operation)
            }) {
                found.claims.push(Claimed {
                    finding: fault.finding.clone(),
                    source: None,
                    test: None,
                });
                is_kept = true;
            }
        }
        if is_kept {
            kept.entry(test.id.clone()).or_insert_with(|| test.clone());
        }
    }
    Ok(kept.into_values().collect())
}
