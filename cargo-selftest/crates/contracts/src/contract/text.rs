//! A contract for people to read.

use std::collections::BTreeSet;

use itertools::Itertools;
use selftest_source::term::{Term, conjunction, show};

use super::form::Form;
use super::{Call, Contract, Ending, Operation, Said, Step};

/// The operation with its types, which are part of its id.
pub fn signature(operation: &Operation) -> String {
    let parts = operation
        .parts
        .iter()
        .map(|part| format!("{}: {}", part.name, part.form));
    let answer = if operation.is_one_way {
        ", one way".to_owned()
    } else {
        format!(" -> {}", operation.answer)
    };
    format!(
        "{}{}({}){answer}",
        operation.name(),
        if operation.route.is_some() { " " } else { "" },
        itertools::join(parts, ", ")
    )
}

pub fn condition<'t>(terms: impl IntoIterator<Item = &'t Term>) -> String {
    conjunction(terms).join(" && ")
}

/// The conditions among these steps.
pub fn conditions(steps: &[Step]) -> impl Iterator<Item = &Term> {
    steps.iter().filter_map(|step| match step {
        Step::Given { term, .. } => Some(term),
        _ => None,
    })
}

/// The name of the variant at this position, if the argument is a part that has variants.
fn variant<'o>(operation: &'o Operation, name: &str, term: &Term) -> Option<&'o str> {
    let part = operation
        .parts
        .iter()
        .find(|part| part.name == name && term.is_constant())?;
    match &part.form {
        Form::Option(_) => ["None", "Some"].get(term.bits as usize).copied(),
        Form::Enum(choice) => Some(&choice.variants.get(term.bits as usize)?.name),
        _ => None,
    }
}

fn call(operation: &Operation, call: &Call) -> String {
    let argument = |(name, said): (&String, &Said)| {
        let value = match said {
            Said::Term(term) => {
                variant(operation, name, term).map_or_else(|| show(term, 0), str::to_owned)
            }
            Said::Text(text) => format!("{text:?}"),
            Said::Whole(root) => root.escape_debug().to_string(),
        };
        if value == *name {
            value
        } else {
            format!("{name}: {value}")
        }
    };
    let unknown = operation.parts.iter().filter(|part| {
        call.arguments
            .keys()
            .all(|name| !super::is_within(name, &part.name))
    });
    let mut arguments = Vec::from_iter(&call.arguments);
    arguments.sort_by_key(|(name, _)| {
        operation
            .parts
            .iter()
            .position(|part| super::is_within(name, &part.name))
    });
    format!(
        "{}({})",
        call.answer.trim_end_matches("()"),
        arguments
            .into_iter()
            .map(argument)
            .chain(unknown.map(|part| format!("{}: _", part.name)))
            .join(", ")
    )
}

fn step_lines(contract: &Contract, steps: &[Step]) -> Vec<String> {
    let is_given = |step: &Step| matches!(step, Step::Given { .. });
    let line = |steps: &[Step]| match &steps[0] {
        Step::Given { .. } => Some(condition(conditions(steps)))
            .filter(|text| !text.is_empty())
            .map(|text| format!("given {text}")),
        Step::Call(found) => Some(format!(
            "calls {}",
            call(&contract.operations[found.operation], found)
        )),
        Step::Unknown(reason) => Some(format!("given something unknown: {reason}")),
    };
    steps
        .chunk_by(|one, other| is_given(one) && is_given(other))
        .filter_map(line)
        .collect()
}

/// For the conversations that differ only after their last call: the service, the steps, and what it does with each kind of answer.
pub fn paragraphs(contract: &Contract) -> Vec<Vec<String>> {
    let mut all: Vec<(Vec<String>, BTreeSet<String>)> = Vec::new();
    for conversation in &contract.conversations {
        let (shared, rest) = conversation
            .steps
            .split_at(conversation.up_to_last_call().len());
        let start = [
            vec![conversation.service.clone()],
            step_lines(contract, shared),
        ]
        .concat();
        let given = step_lines(contract, rest).join(", ").replace("given ", "");
        let ending = match (conversation.ending, given.is_empty()) {
            (Ending::Recorded, _) => "as it was recorded".to_owned(),
            (Ending::Handles, true) => "handles any answer".to_owned(),
            (Ending::Handles, false) => format!("handles {given}"),
            (Ending::Panics, true) => "panics".to_owned(),
            (Ending::Panics, false) => format!("panics if {given}"),
        };
        match all.iter_mut().find(|(known, _)| *known == start) {
            Some((_, endings)) => _ = endings.insert(ending),
            None => all.push((start, [ending].into())),
        }
    }
    all.into_iter()
        .map(|(start, endings)| start.into_iter().chain(endings).collect())
        .collect()
}
