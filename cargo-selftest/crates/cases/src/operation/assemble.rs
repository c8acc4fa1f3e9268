//! Makes a test from an operation and its predecessors.

use itertools::Itertools;

use super::edit::Editor;
use super::{Checked, Lowering, Mistake, Operation, digest};
use crate::case::{Access, Case, Expect, Part, Scope, Standing, Step};
use crate::subject::Subject;
use crate::suite::{self, Filing, Test, descriptor, name_key};

pub(super) fn usual_purpose(operation: &Operation) -> String {
    let version = operation.specification.as_ref();
    let version = version.map_or(String::new(), |version| {
        format!(", of specification {version}")
    });
    format!("The operation `{}`{version}.", operation.name)
}

/// The parts that an operation's own steps have by default: the last call is the target.
pub(super) fn usual_parts(steps: &[Step], inherited: usize) -> impl Iterator<Item = Part> + use<> {
    let target = steps
        .iter()
        .rposition(|step| step.expr.calls().next().is_some());
    (inherited..steps.len()).map(move |at| match Some(at).cmp(&target) {
        std::cmp::Ordering::Less => Part::Setup,
        std::cmp::Ordering::Equal => Part::Target,
        std::cmp::Ordering::Greater => Part::Observer,
    })
}

impl Editor<'_> {
    pub(super) fn test(
        &self,
        operation: &Operation,
        before: &[&Operation],
        old: Option<&Test>,
    ) -> Checked<Test> {
        let generated = operation.generated.as_ref();
        let may_be_in =
            |name| generated.is_none_or(|generated| generated.binary.as_deref() == name);
        let crates = self.crates.iter().filter(|(name, _)| may_be_in(*name));
        let mut attempts = crates.map(|&own| self.test_in(own, operation, before, old));
        let first = attempts.next().ok_or_else(|| {
            let cause = format!("the package lacks the crate of `{}`", operation.name);
            Mistake::new(operation.line, cause, "take the operation out")
        })?;
        first.or_else(|mistake| attempts.find_map(Result::ok).ok_or(mistake))
    }

    fn case(
        &self,
        subject: &Subject,
        scope: Scope,
        operation: &Operation,
        before: &[&Operation],
    ) -> Checked<(Case, usize)> {
        let mut lowering = Lowering::new(subject, self.spec, scope.clone());
        let earlier = before.iter().flat_map(|pre| &pre.calls);
        let inherited = earlier.clone().count();
        for call in earlier.chain(&operation.calls) {
            let (mut step, name) = (lowering.step(call)?, call.result.name.as_deref());
            let is_number = |name: &&str| {
                name.strip_prefix('r')
                    .is_some_and(|rest| rest.parse::<usize>().is_ok())
            };
            step.name = match operation.generated {
                Some(_) => name
                    .filter(|name| !is_number(name))
                    .and_then(|name| name.split('#').next()),
                None => name,
            }
            .map(str::to_owned);
            if let Some(last) = lowering.steps.last()
                && matches!(last.expect, Some(Expect::Panics(_)))
            {
                return Err(Mistake::new(
                    call.line,
                    format!(
                        "a call comes after one that is to panic, in `{}`",
                        operation.name
                    ),
                    format!("end the operation with call {}", last.id + 1),
                ));
            }
            let is_moved = |id| {
                let mut uses = lowering.steps.iter().flat_map(|step| step.expr.vars());
                !lowering.is_copy(&lowering.steps[id as usize].ty)
                    && uses.contains(&(id, Access::Move))
            };
            if let Some((id, _)) = step.expr.vars().find(|(id, _)| is_moved(*id))
                && operation.generated.is_none()
            {
                let name = lowering.steps[id as usize].name.clone().unwrap_or_default();
                return Err(Mistake::new(
                    call.line,
                    format!("`{name}` was used up by an earlier call"),
                    "make another, or use it before that call",
                ));
            }
            lowering.push(name, step);
        }
        let mut case = Case {
            service: String::new(),
            scope,
            on_tokio: operation.on_tokio,
            steps: lowering.steps,
        };
        let parts = usual_parts(&case.steps, inherited).zip(&operation.calls);
        for (step, (usual, call)) in case.steps[inherited..].iter_mut().zip(parts) {
            step.part = call.role.unwrap_or(usual);
        }
        // A predecessor's checks are its own, and a call that was there only to be checked goes with them.
        let mut idle = Vec::new();
        for at in 0..inherited {
            let step = &case.steps[at];
            let is_read = |(id, access): (u32, Access)| {
                access == Access::Read && !subject.is_shared_mutable(&case.steps[id as usize].ty)
            };
            let only_looks = step.expr.vars().next().is_some() && step.expr.vars().all(is_read);
            idle.extend(
                (step.is_checked() && only_looks && !case.is_used(step.id)).then_some(step.id),
            );
            case.steps[at].uncheck();
            if case.steps[at].part != Part::Outside {
                case.steps[at].part = Part::Setup;
            }
        }
        let inherited = inherited - idle.len();
        case.steps.retain(|step| !idle.contains(&step.id));
        case.renumber();
        Ok((case, inherited))
    }

    fn test_in(
        &self,
        (binary, subject): (Option<&str>, &Subject),
        operation: &Operation,
        before: &[&Operation],
        old: Option<&Test>,
    ) -> Checked<Test> {
        let generated = operation.generated.as_ref();
        let service = self.service_of(subject, operation, before)?;
        let function = subject.function(&service).ok_or_else(|| {
            let cause = format!("is about `{service}`, which the crate lacks");
            operation.mistake(&cause, "take the operation out")
        })?;
        let unit = suite::unit_of(subject, function).ok_or_else(|| {
            let cause = format!("is about `{service}`, which is private");
            operation.mistake(&cause, "annotate that with `#[selftest::service]`")
        })?;
        let (mut case, inherited) =
            self.case(subject, subject.scope_of(function), operation, before)?;
        case.service = service;
        if let Some(call) = crate::check::health::missing_call(subject, &case) {
            let service = &case.service;
            let cause = format!("calls `{call}`, which is out of reach of a test of `{service}`");
            let help = "make it public, or end the operation with a call in its module";
            return Err(operation.mistake(&cause, help));
        }
        let standing = generated.map_or(Standing::Specified, |generated| generated.standing);
        if let Some(old) = old {
            specify_edited_values(&mut case.steps[inherited..], old, operation);
        }
        case.steps
            .iter_mut()
            .for_each(|step| _ = step.standing.take_if(|own| *own == standing));
        let has_rejected = case.has_rejected();
        let test = Test {
            id: old
                .map(|old| &old.id)
                .or(operation.id.as_ref())
                .cloned()
                .unwrap_or_else(|| digest(&name_key(&operation.name))),
            name: test_name(subject, operation, old),
            binary: binary.map(str::to_owned),
            purpose: operation
                .purpose
                .clone()
                .unwrap_or_else(|| usual_purpose(operation)),
            parameters: old.map(|old| old.parameters.clone()).unwrap_or_default(),
            covers: generated
                .map(|generated| generated.covers.clone())
                .unwrap_or_default(),
            standing,
            features: operation.features.clone(),
            allow: old.map(|old| old.allow.clone()).unwrap_or_default(),
            masked: generated
                .map(|generated| generated.masked.clone())
                .unwrap_or_default(),
            fault: None,
            rejected: operation
                .rejected
                .clone()
                .or(has_rejected.then(String::new)),
            filing: Filing {
                title: generated.is_none().then(|| operation.name.clone()),
                set: Some(operation.set.clone()).filter(|set| generated.is_none() || *set != unit),
                group: operation.group.clone(),
                pre: operation.pre.clone(),
                inherited,
                specification: operation.specification.clone(),
                implementation: operation.implementation.clone(),
                imported: None,
            },
            unit,
            case,
        };
        if !test.case.steps.iter().any(Step::asserts) {
            let help = "give a result an expected value, or mark it to be computed";
            return Err(operation.mistake("checks nothing", help));
        }
        descriptor::flaw(&test).map_or(Ok(test), |flaw| Err(operation.mistake(flaw, "correct it")))
    }

    /// The service that an operation tests. For a written one, that is its last call of the crate.
    fn service_of(
        &self,
        subject: &Subject,
        operation: &Operation,
        before: &[&Operation],
    ) -> Checked<String> {
        let service = match &operation.generated {
            Some(generated) => Some(generated.service.clone()),
            None => {
                let scope = (!subject.linkable).then(Vec::new);
                let (case, _) = self.case(subject, scope, operation, before)?;
                let target = case.steps.iter().rfind(|step| step.part == Part::Target);
                target.and_then(|step| Some(step.expr.last_call()?.to_owned()))
            }
        };
        service.ok_or_else(|| operation.mistake("calls nothing of the crate", "add a call"))
    }
}

/// A value that a person has typed over is no longer the code's, so it counts as specified.
fn specify_edited_values(steps: &mut [Step], old: &Test, operation: &Operation) {
    for (step, was) in std::iter::zip(steps, &old.case.steps[old.filing.inherited..]) {
        if step.expr == was.expr
            && step.expect.is_some()
            && step.expect != was.expect
            && step.standing == Some(old.standing_of(was))
            && operation.revision != Some(operation.digest())
        {
            step.standing = Some(Standing::Specified);
        }
    }
}

/// A test keeps its name for as long as its operation keeps its title.
fn test_name(subject: &Subject, operation: &Operation, old: Option<&Test>) -> String {
    if let Some(old) = old.filter(|old| old.filing.title.as_ref() == Some(&operation.name)) {
        return old.name.clone();
    }
    if operation.generated.is_some() {
        return operation.name.clone();
    }
    let name = suite::stem(&operation.name);
    // A test with the name of a free function would hide that function from itself.
    let mut functions = subject.index.functions.iter();
    let is_taken = functions.any(|function| function.name == name && function.self_ty.is_none());
    if is_taken { name + "_works" } else { name }
}
