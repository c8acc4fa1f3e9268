//! The recorded `external` calls of a program, as the answers that it gives itself in a scenario.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use selftest::recording::{Call, Outcome};
use selftest::value::Value;
use selftest_base::ty::Ty;
use selftest_cases::case::{Part, Step, outside};
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::{Reject, Subject};
use selftest_models::disguise::Disguiser;

use super::draft::{Draft, Recipe};
use super::link::{Linker, Played};
use super::outgoing::expectable;
use crate::reduce::{self, Known, Substitution};

/// So many answers of a function are kept, and so many of those for one request.
const MOST_ANSWERS: usize = 48;
const MOST_OF_REQUEST: usize = 3;
/// A larger number may well be a time or a new id.
const LARGEST_EXPECTED: u128 = 100_000_000;

pub struct Answers<'a> {
    linker: Linker<'a>,
    known: &'a Known,
    disguiser: Disguiser<'a>,
    words: RefCell<Substitution>,
    /// By the function, in the order in which they were first given.
    pub steps: BTreeMap<String, Vec<Step>>,
    pub rejects: BTreeMap<String, Reject>,
}

impl<'a> Answers<'a> {
    /// `literals` are the texts in the package's own source.
    pub fn new(
        subject: &'a Subject,
        known: &'a Known,
        literals: &'a std::collections::BTreeSet<String>,
    ) -> Answers<'a> {
        Answers {
            linker: Linker::new(subject),
            known,
            disguiser: Disguiser::of_contacts(literals),
            words: RefCell::default(),
            steps: BTreeMap::new(),
            rejects: BTreeMap::new(),
        }
    }

    /// A scenario's requests have other words and ids than the recorded ones had, so those match anything.
    fn loosened(&self, mut value: Value) -> Value {
        match &value {
            Value::Str(text) | Value::Text(text)
                if !reduce::foreign_in(text, self.known).is_empty() =>
            {
                return Value::Opaque;
            }
            Value::Int(number) if number.unsigned_abs() > LARGEST_EXPECTED => return Value::Opaque,
            Value::BigInt(_) | Value::Bytes(_) => return Value::Opaque,
            _ => {}
        }
        for part in value.children_mut() {
            *part = self.loosened(std::mem::replace(part, Value::Opaque));
        }
        value
    }

    pub fn feed(&mut self, mut call: Call) {
        let (subject, site, label) = (
            self.linker.subject,
            &call.signature.site,
            call.signature.label(),
        );
        let is_full = self
            .steps
            .get(&label)
            .is_some_and(|steps| steps.len() >= MOST_ANSWERS);
        // The clock and new ids are masked, as in any scenario.
        let is_wanted = site.is_external && !site.is_source() && !is_full;
        let (Outcome::Returned(result), Some(function)) = (
            &mut call.outcome,
            is_wanted.then(|| subject.locate(&call.signature)).flatten(),
        ) else {
            return;
        };
        self.disguiser
            .disguise(&call.signature.site.function, result);
        let played = Played::unrecorded(
            Rc::new(Instance::recorded(subject, function, &call.signature)),
            Vec::new(),
        );
        let mut draft = Draft::new(&self.linker, &played, Recipe::default());
        draft.scope = Some(Vec::new());
        let (ty, mut answer) = match draft.answer(&call) {
            Ok(found) => found,
            Err(reject) => return drop(self.rejects.insert(label, reject)),
        };
        answer.visit_mut(&mut |expr| {
            if let selftest_cases::case::Expr::Data { value, .. } = expr {
                reduce::in_value(value, &|text| {
                    self.words.borrow_mut().reduce(text, self.known)
                });
            }
        });
        let arguments = call
            .signature
            .params
            .iter()
            .zip(&call.args)
            .map(|((name, _), value)| (name.as_str(), expectable(name, value)));
        let arguments =
            arguments.filter(|(name, value)| *name != "self" && *value != Value::Opaque);
        let request = Vec::from_iter(arguments.map(|(name, value)| (name, self.loosened(value))));
        let step = Step::new(
            0,
            Part::Outside,
            outside::stub(&label, &request, (&ty, answer)),
            Ty::UNIT,
        );
        let steps = self.steps.entry(label).or_default();
        let alike = steps
            .iter()
            .filter(|it| it.expected_call() == step.expected_call());
        if alike.count() < MOST_OF_REQUEST && !steps.contains(&step) {
            steps.push(step);
        }
    }
}
