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
    /// The provider's line.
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
    match runs
        .as_ref()
        .map(|runs| Vec::from_iter(runs.iter().map(of_run)))
    {
        Ok(all) if all.iter().all(|one| *one == all[0]) && !all.is_empty() => all[0].clone(),
        Ok(_) => Shown::Failure("does not end the same way each time".to_owned()),
        Err(error) => Shown::Failure(format!("cannot be run: {error}")),
    }
}

/// Turns each claim that is not confirmed into a doubt. Returns the tests to keep: those of the findings, and the committed
/// ones that pass, for as long as their consumers keep to what they said.
pub fn hold(prover: &Prover, judged: &mut [Judged], committed: Vec<Test>) -> Result<Vec<Test>> {
    let is_promised = |test: &Test, found: &Judged| {
        test.fault.as_ref().is_some_and(|fault| {
            let key = &found.contract.key;
            (&key.provider, &key.consumer) == (&fault.provider, &fault.consumer)
                && found
                    .contract
                    .conversations
                    .iter()
                    .any(|said| promise(said.essence(), said.ending) == fault.promise)
        })
    };
    let (dormant, committed): (Vec<Test>, Vec<Test>) = committed
        .into_iter()
        .partition(|test| prover.project.is_dormant(test));
    let mut all: Vec<Test> = committed
        .into_iter()
        .filter(|test| judged.iter().any(|found| is_promised(test, found)))
        .collect();
    let old = all.len();
    for test in judged
        .iter()
        .flat_map(|found| &found.claims)
        .filter_map(|claim| claim.test.as_ref())
    {
        if all
            .iter()
            .all(|known| (&known.id, &known.case) != (&test.id, &test.case))
        {
            all.push(test.clone());
        }
    }
    let runs = prover.try_alone(&mut all)?;
    let tried: Vec<(Test, Shown)> = all
        .into_iter()
        .zip(&runs)
        .map(|(test, runs)| (shown(&test, runs), test))
        .map(|(shown, test)| (test, shown))
        .collect();

    let mut kept: BTreeMap<String, Test> = dormant
        .into_iter()
        .map(|test| (test.id.clone(), test))
        .collect();
    for found in judged.iter_mut() {
        for claim in std::mem::take(&mut found.claims) {
            let own = claim.test.as_ref().and_then(|test| {
                tried
                    .iter()
                    .find(|(known, _)| (&known.id, &known.case) == (&test.id, &test.case))
            });
            let why = match own.map(|(_, shown)| shown) {
                None | Some(Shown::Fault) => {
                    // A committed witness that still shows it stays, so that another solver causes no diff.
                    let first = tried.iter().find(|(known, shown)| {
                        known.id == claim.finding.id && *shown == Shown::Fault
                    });
                    kept.extend(first.map(|(test, _)| (test.id.clone(), test.clone())));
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
    for (test, shown) in &tried[..old] {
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
