//! Carries out decisions on a package's tests, and proves what they accept.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::check::health::{self, Health};
use selftest_cases::check::reading::Check;
use selftest_cases::decision::{Decision, Trial, follow_name};
use selftest_cases::executor::Fault;
use selftest_cases::operation::digest;
use selftest_cases::subject::Reject;
use selftest_cases::suite::scenario::{Player, Scenario};
use selftest_cases::suite::{Standing, Test, naming};
use selftest_scenarios::expect::{self, Expected};
use selftest_synthesis::oracle;

use crate::project::{Audit, Prover};

pub struct Order {
    /// The name of one test, or a name that several answer to, such as their service's.
    pub name: String,
    pub decision: Decision,
    /// The digest from [`seen`] of what its author was shown. The order is void if that has changed.
    pub seen: Option<String>,
}

/// The decisions for all the tests that no order names.
#[derive(Clone, Copy)]
pub struct Bulk {
    pub accept_all: bool,
    pub accept_pending: bool,
}

#[derive(Default)]
pub struct Decided {
    /// The tests that were corrected or rejected, by id.
    pub ruled_out: BTreeSet<String>,
    /// Whether an order for one test could not be carried out as it was given.
    pub is_refused: bool,
}

/// A test as a decision would leave it, before that is proved.
struct Draft {
    position: usize,
    decision: Decision,
    made: std::result::Result<Test, Reject>,
    /// Whether the test's expectations are still to be made anew by the oracle.
    is_skeleton: bool,
}

/// A digest of a test and its results, which tells whether they changed after someone saw them.
pub fn seen(test: &Test, checks: &[Check]) -> String {
    digest(&(&test.case.steps, &test.rejected, checks))
}

/// Whether a decision for many tests at once applies to this one. It leaves alone what a person has
/// ruled on.
pub fn is_for_all(test: &Test, health: &Health) -> bool {
    let is_firm =
        |position: usize| test.standing_of(&test.case.steps[position]) >= Standing::StrongAccept;
    !matches!(health, Health::Changed { position, .. } if test.rejected.is_some() || is_firm(*position))
}

/// The decisions for each test, in order, each with what its author saw.
fn plan<'o>(
    audit: &Audit,
    bulk: Bulk,
    orders: &'o [Order],
) -> Vec<Vec<(Decision, Option<&'o str>)>> {
    let accept = (Decision::Accept(Standing::WeakAccept), None);
    let by_flag = |(test, health): (&Test, &Health)| {
        let is_mended = test.case.has_rejected();
        let is_wanted = match health {
            Health::Changed { .. } => bulk.accept_all,
            Health::Holds => {
                (bulk.accept_pending && test.lowest_standing() <= Standing::Pending)
                    || (bulk.accept_all && is_mended)
            }
            Health::Stale(_) => false,
        };
        Vec::from_iter((is_wanted && is_for_all(test, health)).then(|| accept.clone()))
    };
    let mut plan: Vec<Vec<_>> = audit.with_health().map(by_flag).collect();
    for order in orders {
        let named = Vec::from_iter(
            audit
                .tests
                .iter()
                .positions(|test| test.is_named(&order.name)),
        );
        for &at in &named {
            if named.len() == 1 || is_for_all(&audit.tests[at], &audit.health[at]) {
                plan[at].push((order.decision.clone(), order.seen.as_deref()));
            }
        }
    }
    plan
}

pub fn carry_out(
    prover: &mut Prover,
    audit: &mut Audit,
    bulk: Bulk,
    orders: &[Order],
) -> Result<Decided> {
    let reporter = prover.project.cargo.reporter;
    // Only the provider can say what it answers to the new calls.
    let accepted = audit
        .tests
        .iter()
        .zip(plan(audit, bulk, orders))
        .filter(|(_, own)| matches!(own.last(), Some((Decision::Accept(_), _))));
    let accepted: BTreeSet<String> = accepted.map(|(test, _)| test.id.clone()).collect();
    let outdated = audit.take(|test, health| {
        health.makes_other_calls() && accepted.contains(&test.id) && !test.is_decided()
    });
    for (test, _) in &outdated {
        reporter.status(
            "Dropped",
            format!("{}, whose outgoing calls changed", test.full_name()),
        );
    }
    reporter.count("dropped", outdated.len());
    if !outdated.is_empty() {
        reporter.note("the new calls need new answers: repeat any `cargo selftest record -- COMMAND`, then run `cargo selftest generate`");
    }
    reporter.count("accepted", 0);
    let (mut plan, mut decided) = (plan(audit, bulk, orders), Decided::default());
    plan.iter_mut().for_each(|own| own.dedup());
    for round in 0..plan.iter().map(Vec::len).max().unwrap_or(0) {
        let due = plan
            .iter()
            .enumerate()
            .filter_map(|(position, own)| Some((position, own.get(round)?.clone())));
        apply(prover, audit, due.collect(), &mut decided)?;
    }
    Ok(decided)
}

/// Gives each unknown result the value that the code has for it, which is then pending.
pub fn compute_unknown(prover: &mut Prover, audit: &mut Audit) -> Result<()> {
    let unknown = (audit.tests.iter().enumerate()).filter(|(_, test)| {
        test.lowest_standing() == Standing::Unknown && !prover.project.is_dormant(test)
    });
    let due = unknown
        .map(|(position, _)| (position, (Decision::Accept(Standing::Pending), None)))
        .collect();
    apply(prover, audit, due, &mut Decided::default())
}

fn draft(
    prover: &mut Prover,
    test: &Test,
    (decision, shown): &(Decision, Option<&str>),
) -> Result<(std::result::Result<Test, Reject>, bool)> {
    let refuse = |reason, help| Ok((Err(Reject::new(reason, help)), false));
    if let Decision::Accept(standing) = decision
        && !(Standing::Pending..Standing::Specified).contains(standing)
    {
        return refuse(
            "what the code gives cannot have that standing",
            "accept it, or correct it",
        );
    }
    let (Some(reading), Some(subject)) = (prover.read(test)?, prover.project.subject_of(test))
    else {
        return refuse(
            "it cannot run in this build",
            "pass its features, or follow a rename with `--rename OLD NEW`",
        );
    };
    let trial = Trial {
        subject,
        test,
        reading: &reading,
    };
    if shown.is_some_and(|shown| shown != seen(test, &trial.checks())) {
        return refuse(
            "it or its result has changed since you saw it",
            "look at it again",
        );
    }
    Ok(match decision {
        Decision::Accept(standing) if trial.needs_new_oracle() => (
            Ok(Test {
                standing: *standing,
                rejected: None,
                ..test.clone()
            }),
            true,
        ),
        decision => (trial.decide(decision), false),
    })
}

fn complete_scenario(player: &dyn Player, old: Test) -> std::result::Result<Test, Reject> {
    let refusal = |what: String| Fault::Program(what).reject(None);
    let bare = Scenario::of_case(&old.case).ok_or_else(|| Fault::Misfit.reject(None))?;
    let Expected { scenario, masked } = expect::complete(player, &bare, None).map_err(refusal)?;
    let status = |it: &Scenario| format!("_{}", it.turns[it.target].status().unwrap_or_default());
    let name = match scenario.is_command() && status(&bare) != status(&scenario) {
        true => scenario.name(&old.case.service, ""),
        false => old.name.replacen(&status(&bare), &status(&scenario), 1),
    };
    Ok(Test {
        name,
        masked,
        case: scenario.to_case(&old.case.service),
        ..old
    })
}

/// Makes each oracle anew, since a result may have changed its shape.
fn complete(prover: &mut Prover, drafts: &mut [Draft]) -> Result<()> {
    let project = prover.project;
    for (position, probe) in prover.probes.iter_mut().enumerate() {
        let is_here = |test: &Test| project.crate_of(test) == Some(position);
        let is_own =
            |draft: &&mut Draft| draft.is_skeleton && draft.made.as_ref().is_ok_and(is_here);
        let is_scenario = |draft: &&mut Draft| {
            draft
                .made
                .as_ref()
                .is_ok_and(|test| test.case.is_scenario())
        };
        let (scenarios, mut own): (Vec<&mut Draft>, Vec<_>) =
            drafts.iter_mut().filter(is_own).partition(is_scenario);
        for draft in scenarios {
            let executable = probe.executable()?;
            draft.made = draft
                .made
                .clone()
                .and_then(|old| complete_scenario(executable, old));
        }
        let orders = own
            .iter()
            .flat_map(|draft| &draft.made)
            .map(|test| oracle::Order {
                case: test.case.skeleton(),
                may_panic: true,
                watched: oracle::watched_by(&test.case),
            });
        let outcomes = oracle::complete(&project.crates[position].subject, probe, orders)?;
        for (draft, outcome) in own.iter_mut().zip(outcomes) {
            draft.made = draft.made.clone().and_then(|old| {
                let oracle::Completed { case, masked, .. } = outcome?;
                let mut new = Test {
                    allow: Vec::new(),
                    masked,
                    case,
                    ..old.clone()
                };
                follow_name(&old, &mut new);
                Ok(new)
            });
        }
    }
    Ok(())
}

/// A new expectation must pass like any other. One that is meant to fail must compile.
fn prove(prover: &Prover, audit: &Audit, drafts: &mut [Draft]) -> Result<()> {
    let mut all = audit.tests.clone();
    let made = Vec::from_iter(drafts.iter().flat_map(|draft| &draft.made));
    all.retain(|test| made.iter().all(|made| made.id != test.id));
    let (others, mut passing, mut failing) = (all.len(), Vec::new(), Vec::new());
    all.extend(made.into_iter().cloned());
    naming::make_unique(&mut all);
    let expectations = |test: &Test| {
        let steps = test.case.steps.iter();
        Vec::from_iter(steps.map(|step| (step.expect.clone(), step.is_rejected)))
    };
    let sound = drafts.iter_mut().filter(|draft| draft.made.is_ok());
    for (draft, test) in sound.zip(all.split_off(others)) {
        match draft.decision {
            _ if !draft.is_skeleton
                && expectations(&test) == expectations(&audit.tests[draft.position]) => {}
            Decision::Accept(_) => passing.push(test.clone()),
            _ => failing.push(test.clone()),
        }
        draft.made = Ok(test);
    }
    let mut holding = Vec::new();
    for (at, (test, health)) in audit.with_health().enumerate() {
        let is_bystander = drafts.iter().all(|draft| draft.position != at);
        if is_bystander && *health == Health::Holds && test.asserts_something() {
            holding.push(test);
        }
    }
    let mut refusals = prover.prove(&holding, &mut passing)?;
    refusals.append(&mut prover.compile(&mut failing)?);
    let mut proved: BTreeMap<String, Test> = passing
        .into_iter()
        .chain(failing)
        .map(|test| (test.id.clone(), test))
        .collect();
    for draft in drafts {
        let id = &audit.tests[draft.position].id;
        if let Some(outcome) = proved.remove(id).map(Ok).or(refusals.remove(id).map(Err)) {
            draft.made = outcome;
        }
    }
    Ok(())
}

/// A test whose decision cannot be carried out stays as it was.
fn apply(
    prover: &mut Prover,
    audit: &mut Audit,
    due: Vec<(usize, (Decision, Option<&str>))>,
    decided: &mut Decided,
) -> Result<()> {
    let (project, mut drafts) = (prover.project, Vec::new());
    let reporter = project.cargo.reporter;
    prover.prepare(due.iter().map(|(position, _)| &audit.tests[*position]))?;
    for (position, order) in due {
        let (made, is_skeleton) = draft(prover, &audit.tests[position], &order)?;
        decided.is_refused |=
            made.is_err() && (order.1.is_some() || !matches!(order.0, Decision::Accept(_)));
        drafts.push(Draft {
            position,
            decision: order.0,
            made,
            is_skeleton,
        });
    }
    complete(prover, &mut drafts)?;
    prove(prover, audit, &mut drafts)?;
    for draft in drafts {
        let (position, decision) = (draft.position, draft.decision);
        let old = &audit.tests[position];
        let (verb, total) = match decision {
            Decision::Accept(Standing::Pending) => ("Computed", "computed"),
            Decision::Accept(Standing::WeakAccept) => ("Accepted", "accepted"),
            Decision::Accept(_) => ("Verified", "accepted"),
            Decision::Correct { .. } => ("Corrected", "corrected"),
            Decision::Reject { .. } => ("Rejected", "rejected"),
        };
        let mut new = match draft.made {
            Ok(new) if new == *old => continue,
            Ok(new) => new,
            Err(Reject { reason, help }) => {
                let message = format!("`{}` is not {}: {reason}", old.title(), verb.to_lowercase());
                reporter.warn(message, help);
                continue;
            }
        };
        let renamed = if new.name == old.name {
            String::new()
        } else {
            format!(", now {}", new.name)
        };
        audit.health[position] = match decision {
            Decision::Accept(_) => {
                new.filing.implementation = Some(project.cargo.package.version.to_string());
                Health::Holds
            }
            _ => {
                decided.ruled_out.insert(new.id.clone());
                let probe = &mut prover.probes[project.crate_of(&new).unwrap_or(0)];
                health::health(probe, &new.case)?
            }
        };
        let is_red = matches!(audit.health[position], Health::Changed { .. });
        let consequence = if is_red {
            "; it fails until the code is fixed"
        } else {
            ""
        };
        reporter.status(verb, format!("{}{renamed}{consequence}", old.title()));
        reporter.count(total, 1);
        audit.tests[position] = new;
    }
    Ok(())
}
