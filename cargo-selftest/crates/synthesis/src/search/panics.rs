//! The panics that a search ran into, each with its smallest input.

use std::collections::BTreeMap;

use selftest_base::exit::Result;
use selftest_cases::case::{Case, Expr, Form, Part, print};
use selftest_cases::executor::{ENVIRONMENTS, Fault, Origin, Request, Run, Runner};
use selftest_cases::subject::Subject;
use selftest_source::index::Function;

use crate::values::simplify::{Aim, simplified};

/// Any function that allocates can be asked for too much.
const OUT_OF_MEMORY: [&str; 2] = ["capacity overflow", "memory allocation"];

pub struct Panic {
    pub case: Case,
    pub message: String,
    /// The id of the function that panicked.
    pub function: String,
}

/// The smallest input for each way in which one service has panicked.
#[derive(Default)]
pub struct Panics(BTreeMap<(String, String), Panic>);

impl Panics {
    const MOST: usize = 3;

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn note(&mut self, panic: Panic) {
        let is_better = match self.0.get(&panic.key()) {
            Some(known) => panic.size() < known.size(),
            None => self.0.len() < Panics::MOST,
        };
        if is_better {
            self.0.insert(panic.key(), panic);
        }
    }

    pub fn confirmed(self, subject: &Subject, executor: &mut dyn Runner) -> Result<Vec<Panic>> {
        let each = self
            .0
            .into_values()
            .map(|panic| panic.confirmed(subject, executor));
        each.filter_map(Result::transpose).collect()
    }
}

/// What a panic of a service is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The author meant it, so a test may expect it.
    Intended,
    /// It is no fault of the service, and nothing to rely on either.
    Excused,
    Finding,
}

/// Whether its contract allows it to panic.
pub fn is_documented(function: &Function) -> bool {
    function.documents_panics
        || matches!(
            function.trait_name(),
            Some("Index" | "IndexMut" | "Div" | "DivAssign" | "Rem" | "RemAssign")
        )
}

/// The start of a message, without the values that it tells.
pub fn kind(message: &str) -> String {
    let end = message.find(|c: char| c.is_ascii_digit() || "\n\"'".contains(c));
    let start = &message[..end.unwrap_or(message.len())];
    start
        .split(": ")
        .next()
        .unwrap_or(start)
        .trim_end_matches(['-', ' ', ':'])
        .to_owned()
}

/// The panic, if it was the service's and not that of anything that builds its arguments.
/// With `is_expected`, one of the crate's passing tests has seen the service panic.
pub fn of_target(
    subject: &Subject,
    case: &Case,
    run: &Run,
    is_expected: bool,
) -> Option<(Panic, Verdict)> {
    let Some(Fault::Panicked {
        message, origin, ..
    }) = &run.fault
    else {
        return None;
    };
    let (target, service) = (
        &case.steps[case.target()].expr,
        subject.function(&case.service)?,
    );
    let is_alone = target.calls().count() == 1
        && target
            .forms()
            .all(|form| !form.applies(&["unwrap", "unwrap_err", "expect"]));
    // An `#[inline(always)]` service has no frame of its own, so its arguments must be unable to panic.
    let is_plain = |argument: &Expr| !matches!(argument.clone().unborrowed(), Expr::Form(_));
    let was_entered = origin.is_some()
        || case
            .target_call()
            .is_none_or(|call| call.args.iter().all(is_plain));
    let is_no_fault = OUT_OF_MEMORY.iter().any(|excuse| message.contains(excuse))
        || run.needs_tokio()
        || may_be_of_closure(case, message);
    (run.steps.len() == case.target() && is_alone && was_entered && !is_no_fault).then_some(())?;
    // The functions that a macro writes from one stencil have one place.
    let is_elsewhere =
        |other: &&Function| (&other.file, other.line) != (&service.file, service.line);
    let function = origin.map(|origin| &subject.index.functions[origin.function]);
    let function = function.filter(is_elsewhere).unwrap_or(service);
    let is_meant = is_expected
        || is_documented(service)
        || assertion_at(subject, *origin).is_some_and(|found| found.is_on_argument);
    let verdict = match is_meant {
        _ if service.is_doc_hidden || subject.is_forged(case) => Verdict::Excused,
        true if needs_debug_build(subject, message, *origin) => Verdict::Excused,
        true => Verdict::Intended,
        false if is_documented(function) => Verdict::Excused,
        false => Verdict::Finding,
    };
    let panic = Panic {
        case: case.clone(),
        message: message.clone(),
        function: function.id.clone(),
    };
    Some((panic, verdict))
}

/// Whether the closure that the case itself passes could have overflowed.
fn may_be_of_closure(case: &Case, message: &str) -> bool {
    let adds = |form: &Form| form.rust.starts_with('|') && form.rust.ends_with("x + 1");
    message == "attempt to add with overflow" && case.forms().any(adds)
}

fn assertion_at(
    subject: &Subject,
    origin: Option<Origin>,
) -> Option<&selftest_source::index::Assertion> {
    let Origin { function, line } = origin?;
    let assertions = &subject.index.functions[function].assertions;
    assertions.iter().find(|found| found.lines.contains(&line))
}

/// Whether a release build might not panic, so that a test which expects it to would fail there.
pub fn needs_debug_build(subject: &Subject, message: &str, origin: Option<Origin>) -> bool {
    (message.starts_with("attempt to") && message.ends_with("with overflow"))
        || assertion_at(subject, origin).is_some_and(|found| found.is_debug)
}

impl Panic {
    /// One function that panics in one way is one finding.
    pub fn key(&self) -> (String, String) {
        (self.function.clone(), kind(&self.message))
    }

    pub fn size(&self) -> usize {
        crate::values::leaves::size(&self.case)
    }

    /// `None` unless it comes in fresh processes, in every environment.
    pub fn confirmed(self, subject: &Subject, executor: &mut dyn Runner) -> Result<Option<Panic>> {
        let mut message_of = |case: &Case, request| -> Result<Option<String>> {
            let run = executor.run(case, request)?;
            let found = of_target(subject, case, &run, false);
            let same = found.filter(|(panic, verdict)| {
                *verdict == Verdict::Finding && panic.key() == self.key()
            });
            Ok(same.map(|(panic, _)| panic.message))
        };
        let mut case = self.case.clone();
        for step in self
            .case
            .steps
            .iter()
            .rev()
            .filter(|step| step.part == Part::Setup)
        {
            let shorter = case.without([step.id]);
            if shorter
                .steps
                .last()
                .is_some_and(|last| last.part == Part::Target)
                && message_of(&shorter, Request::Guess)?.is_some()
            {
                case = shorter;
            }
        }
        let case = simplified(case, Aim::Smallest, &mut |case| {
            Ok(message_of(case, Request::Guess)?.is_some())
        })?;
        let messages: Option<Vec<String>> = (0..ENVIRONMENTS)
            .map(|environment| message_of(&case, Request::Alone { environment }))
            .collect::<Result<_>>()?;
        Ok(messages.and_then(|mut all| all.pop()).map(|message| Panic {
            case,
            message,
            ..self
        }))
    }

    /// Each argument as `Debug` text, or else as the Rust that builds it, by the name of its parameter.
    pub fn witness(&self, function: &Function) -> BTreeMap<String, String> {
        fn spelled(case: &Case, expr: &Expr) -> String {
            print::expression(expr, &mut |id, _| {
                case.step(id)
                    .map_or(String::new(), |step| spelled(case, &step.expr))
            })
        }
        let args = self
            .case
            .target_call()
            .into_iter()
            .flat_map(|call| &call.args);
        let named = function.params.iter().zip(args);
        named
            .map(|(param, arg)| match arg {
                Expr::Data { value, .. } => (param.name.clone(), value.to_string()),
                built => (
                    param.name.clone(),
                    spelled(&self.case, built).replace("crate::", ""),
                ),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn panics_that_differ_only_in_their_values_are_one() {
        assert_eq!(
            super::kind("byte index 12 is not a char boundary; it is inside 'é'"),
            "byte index"
        );
        assert_eq!(super::kind("no such key: tea"), "no such key");
        assert_eq!(
            super::kind("attempt to add with overflow"),
            "attempt to add with overflow"
        );
    }
}
