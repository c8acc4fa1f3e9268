//! The recorded answers that a binary's `external` calls get in its scenarios.

use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::case::Step;
use selftest_cases::subject::Reject;
use selftest_cases::suite::Model;
use selftest_cases::suite::scenario::{self, How, Player};
use selftest_source::index::Role;
use selftest_synthesis::rebuild::answers::Answers;

use super::scenarios_of;
use crate::generate::generator::Inputs;
use crate::project::{Audit, Prover};

fn function_of(answer: &Step) -> &str {
    answer.expected_call().unwrap_or_default().0
}

/// Builds the binary with the committed answers and those to new requests. Returns whether it has any.
pub fn prepare(
    prover: &mut Prover,
    audit: &Audit,
    inputs: Inputs,
    position: usize,
) -> Result<bool> {
    let (project, probe) = (prover.project, &mut prover.probes[position]);
    let (subject, cargo) = (&project.crates[position].subject, project.cargo);
    let binary = project.crates[position].binary().unwrap_or_default();
    if !subject.has_hooks
        || subject
            .index
            .functions
            .iter()
            .all(|it| it.role != Role::External)
    {
        return Ok(false);
    }
    let mut recorded = Answers::new(subject, inputs.known, &inputs.survey.policy.literals);
    for recording in inputs
        .recordings
        .iter()
        .sorted_by_cached_key(|it| it.bytes())
    {
        recording.read(cargo.workspace, cargo.reporter, |call| {
            recorded.feed(call);
            Ok(())
        })?;
    }
    let committed = scenario::answers_of(&audit.models, binary);
    let is_new = |new: &Step| {
        committed
            .iter()
            .all(|old| old.expected_call() != new.expected_call())
    };
    let new = recorded.steps.into_values().flatten().filter(is_new);
    let mut all = Vec::from_iter(committed.iter().cloned().chain(new));
    all.sort_by_cached_key(|answer| function_of(answer).to_owned());
    if !all.is_empty() {
        project.mount_scenarios(position, true)?;
    }
    probe.set_answers(all.clone());
    let player = &*probe.executable()?;
    let mut old = scenarios_of(audit, binary).filter(|_| !committed.is_empty() && all != committed);
    // A new answer may be nearer to a committed scenario's request than the one that it has had.
    let is_upset = old.any(|(_, it)| !player.play(&it, How::Plain { environment: 0 }).meets(&it));
    for refused in all.iter().filter(|it| !probe.answers().contains(it)) {
        let reject = Reject::new(
            "its answer does not compile in the binary's root module",
            "make its types visible there, and have no dev-dependency read them",
        );
        recorded
            .rejects
            .insert(function_of(refused).to_owned(), reject);
    }
    for (function, Reject { reason, help }) in recorded.rejects {
        cargo.reporter.warn(
            format!("the scenarios lack an answer of `{function}`: {reason}"),
            help,
        );
    }
    if is_upset {
        probe.set_answers(committed);
    }
    Ok(!probe.answers().is_empty())
}

/// Stores the answers, in a model for each function.
pub fn commit(answers: &[Step], binary: &str, models: &mut Vec<Model>) {
    let unit = scenario::unit_of(binary);
    models.retain(|model| model.unit != unit || model.answers.is_empty());
    for (function, own) in &answers.iter().chunk_by(|it| function_of(it)) {
        let mut model = Model::new(function, unit.clone(), Some(binary));
        model.answers = own.cloned().collect();
        models.push(model);
    }
}
