//! Makes new sequences of calls, and new structures of arguments, out of two cases.

use std::collections::BTreeSet;

use fastrand::Rng;
use itertools::Itertools;
use selftest_base::text::identifier;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_cases::case::{Access, Case, Expr, Form, Part, Step, VarId};
use selftest_cases::subject::Subject;
use selftest_source::index::effects::Reading;
use selftest_source::index::{Function, Style};

use crate::rebuild::unwrapping;
use crate::values::leaves;

/// A longer sequence is not read any more.
const MOST_CALLS: usize = 10;
const LONGEST_LIST: usize = 5;
const MOST_CONSTANTS: usize = 4;

fn each_var(step: &mut Step, mut change: impl FnMut(VarId) -> VarId) {
    step.expr.visit_mut(&mut |expr| {
        if let Expr::Var(id, _) = expr {
            *id = change(*id);
        }
    });
}

/// The donor's steps, with ids that the host does not use.
fn renumbered(donor: &Case, host: &Case) -> Vec<Step> {
    let (mut steps, offset) = (donor.steps.clone(), host.unused_id());
    for step in &mut steps {
        step.id += offset;
        each_var(step, |id| id + offset);
    }
    steps
}

/// The last of the steps, and those that it needs.
fn needed(mut steps: Vec<Step>) -> Vec<Step> {
    let mut wanted: Vec<VarId> = steps.last().map(|last| last.id).into_iter().collect();
    for step in steps.iter().rev() {
        if wanted.contains(&step.id) {
            wanted.extend(step.expr.vars().map(|(var, _)| var));
        }
    }
    steps.retain(|step| wanted.contains(&step.id));
    steps
}

/// Makes the donor's call on an object of the host, either on the way to the host's target or in its place.
fn graft(host: &Case, donor: &Case, is_new_target: bool, rng: &mut Rng) -> Option<Case> {
    let mut steps = renumbered(donor, host);
    let (used, access) = rng.choice(Vec::from_iter(steps.last()?.expr.vars()))?;
    let ty = steps.iter().find(|step| step.id == used)?.ty.clone();
    // A call that takes an object and gives it back, as a builder's does, becomes a link of the chain.
    let is_link = !is_new_target && access == Access::Move;
    (!is_link || steps.last()?.ty == ty).then_some(())?;
    let end = host.steps.len() - usize::from(!is_new_target);
    let made = rng.choice(Vec::from_iter(
        (0..end).filter(|&at| host.steps[at].ty == ty),
    ))?;
    each_var(steps.last_mut()?, |id| {
        if id == used { host.steps[made].id } else { id }
    });
    let (mut case, mut steps) = (host.clone(), needed(steps));
    let at = if is_new_target {
        case.service.clone_from(&donor.service);
        case.steps.last_mut()?.part = Part::Setup;
        end
    } else {
        steps.last_mut()?.part = Part::Setup;
        if is_link {
            case.redirect(host.steps[made].id, steps.last()?.id);
            made + 1
        } else if rng.bool() {
            end
        } else {
            rng.usize(made + 1..=end)
        }
    };
    case.steps.splice(at..at, steps);
    Some(case)
}

/// Lets the donor make one of the host's objects, as its result or as what it has worked on.
fn remake(subject: &Subject, host: &Case, donor: &Case, rng: &mut Rng) -> Option<Case> {
    let at = rng.choice(0..host.steps.len() - 1)?;
    let old = &host.steps[at];
    let mut steps = renumbered(donor, host);
    let last = steps.last_mut()?;
    last.part = Part::Setup;
    if last.ty != old.ty && last.ty.inside(&[OPTION, RESULT]) == Some(&old.ty) {
        let variant = if last.ty.is(OPTION) { "Some" } else { "Ok" };
        let (rust, _) = unwrapping(subject, &last.ty, variant)?;
        (last.expr, last.ty) = (last.expr.clone().wrapped(rust), old.ty.clone());
    }
    let new = steps
        .iter()
        .rfind(|step| step.ty == old.ty && host.is_used(old.id))?
        .id;
    let mut case = host.clone();
    case.steps.splice(at..=at, steps);
    case.redirect(old.id, new);
    Some(case)
}

/// Makes the last object that the target takes just as another of its type is made. A small change to
/// either then gives two that are nearly equal, as a comparison needs.
fn twin(host: &Case) -> Option<Case> {
    let (target, setup) = host.steps.split_last()?;
    let used = Vec::from_iter(target.expr.vars().map(|(id, _)| id));
    let (&old, others) = used.split_last()?;
    let type_of = |id| host.step(id).map(|step| &step.ty);
    let model = *others.iter().find(|id| type_of(**id) == type_of(old))?;
    let mut related = BTreeSet::from([model]);
    for step in setup.iter().rev().cycle().take(2 * setup.len()) {
        let changes_it = |(id, access)| access != Access::Read && related.contains(&id);
        if related.contains(&step.id) || step.expr.vars().any(changes_it) {
            related.extend(step.expr.vars().map(|(id, _)| id).chain([step.id]));
        }
    }
    let (offset, mut case) = (host.unused_id(), host.clone());
    let mut copies = renumbered(host, host);
    copies.retain(|step| related.contains(&(step.id - offset)));
    let mut left = used.len();
    each_var(case.steps.last_mut()?, |id| {
        left -= 1;
        if left == 0 { model + offset } else { id }
    });
    case.steps.splice(setup.len()..setup.len(), copies);
    Some(case.without((!related.contains(&old) && !others.contains(&old)).then_some(old)))
}

/// Passes an earlier result, such as a key, where the target has a literal of that type.
fn pass_on(host: &Case, rng: &mut Rng) -> Option<Case> {
    let mut case = host.clone();
    let (target, earlier) = case.steps.split_last_mut()?;
    let given = rng
        .choice(earlier.iter())
        .filter(|step| step.ty.is_integer())?;
    let Expr::Form(call) = &mut target.expr else {
        return None;
    };
    let arg = rng
        .choice(&mut call.args)
        .filter(|arg| matches!(arg, Expr::Data { ty, .. } if *ty == given.ty))?;
    *arg = Expr::Var(given.id, Access::Move);
    Some(case)
}

/// Applies `change` to one form of the case, chosen among those that `fits`.
fn change_form(
    host: &Case,
    rng: &mut Rng,
    fits: impl Fn(&Form) -> bool,
    change: impl Fn(&mut Form, &mut Rng) -> Option<()>,
) -> Option<Case> {
    let mut case = host.clone();
    let count = case.forms().filter(|form| fits(form)).count();
    let (mut left, mut done) = (rng.choice(0..count as isize)?, None);
    case.visit_mut(|expr| {
        if let Expr::Form(form) = expr
            && fits(form)
        {
            left -= 1;
            if left == -1 {
                done = change(form, rng);
            }
        }
    });
    done.map(|()| case)
}

/// Takes one argument or field from the same place in the donor.
fn cross(host: &Case, donor: &Case, rng: &mut Rng) -> Option<Case> {
    let take = |form: &mut Form, rng: &mut Rng| {
        let same = donor
            .forms()
            .filter(|other| other.rust == form.rust && other.calls == form.calls);
        let at = rng.choice(0..form.args.len())?;
        let part = rng.choice(Vec::from_iter(same))?.args.get(at)?;
        (part.vars().next().is_none() && *part != form.args[at])
            .then(|| form.args[at] = part.clone())
    };
    change_form(
        host,
        rng,
        |form| form.args.len() > 1 || form.calls.is_some(),
        take,
    )
}

/// If the form is a variant without fields, the others of its enum. For a constant, a few more of its type.
fn other_variants(subject: &Subject, form: &Form) -> Vec<String> {
    let owner = form.rust.rsplit_once("::").filter(|_| form.args.is_empty());
    let Some((owner, name)) = owner else {
        return Vec::new();
    };
    let constants = &subject.index.constants;
    if let Some(at) = constants.iter().position(|it| it.path == form.rust) {
        let (old, others) = (
            &constants[at],
            constants[at + 1..].iter().chain(&constants[..at]),
        );
        let alike = others.filter(|it| it.ty == old.ty && it.reach == old.reach);
        return Vec::from_iter(alike.take(MOST_CONSTANTS).map(|it| it.path.clone()));
    }
    let path = owner.split("::<").next().unwrap_or(owner);
    let variants = subject.index.types.get(path).filter(|found| found.is_enum);
    let variants = variants.into_iter().flat_map(|found| &found.variants);
    let others =
        variants.filter(|it| it.style == Style::Unit && !it.non_exhaustive && it.name != name);
    Vec::from_iter(others.map(|other| format!("{owner}::{}", identifier(&other.name))))
}

/// Takes another variant of an enum.
fn turn(subject: &Subject, host: &Case, rng: &mut Rng) -> Option<Case> {
    let change = |form: &mut Form, rng: &mut Rng| {
        form.rust = rng.choice(other_variants(subject, form))?;
        Some(())
    };
    change_form(
        host,
        rng,
        |form| !other_variants(subject, form).is_empty(),
        change,
    )
}

/// The case with each other variant of each enum that it names. Those are no data, so each needs a build.
pub fn with_other_variants(subject: &Subject, case: &Case) -> Vec<Case> {
    const MOST: usize = 16;
    let forms = case.steps.iter().rev().flat_map(|step| step.expr.forms());
    let changes = forms.flat_map(|form| {
        other_variants(subject, form)
            .into_iter()
            .map(move |new| (form, new))
    });
    let changed = |(old, new): (&Form, String)| {
        let mut case = case.clone();
        case.visit_mut(|expr| match expr {
            Expr::Form(form) if form == old => form.rust.clone_from(&new),
            _ => {}
        });
        case
    };
    changes.take(MOST).map(changed).collect()
}

/// Drops or repeats an item of a list of structures.
fn resize(host: &Case, rng: &mut Rng) -> Option<Case> {
    let opening = |form: &Form| {
        let holes = Form::holes(0..form.args.len());
        ["vec![", "&["]
            .into_iter()
            .chain(["["])
            .find(|open| form.rust == format!("{open}{holes}]"))
    };
    let change = |form: &mut Form, rng: &mut Rng| {
        let (open, at) = (opening(form)?, rng.choice(0..form.args.len())?);
        match form.args.len() < LONGEST_LIST && rng.u8(..3) == 0 {
            true => form.args.push(form.args[at].clone()),
            false => drop(form.args.remove(at)),
        }
        form.rust = format!("{open}{}]", Form::holes(0..form.args.len()));
        Some(())
    };
    change_form(host, rng, |form| opening(form).is_some(), change)
}

fn repeat_or_drop(host: &Case, rng: &mut Rng) -> Option<Case> {
    let at = rng
        .choice(0..host.steps.len())
        .filter(|&at| !host.is_used(host.steps[at].id))?;
    let mut case = host.clone();
    if host.steps[at].part == Part::Setup && rng.bool() {
        case.steps.remove(at);
    } else {
        host.steps[at].expr.vars().next()?;
        case.steps.insert(
            at,
            Step {
                id: host.unused_id(),
                part: Part::Setup,
                ..host.steps[at].clone()
            },
        );
    }
    Some(case)
}

fn fit_together(own: &Case, other: &Case) -> Option<()> {
    let is_plain = |case: &Case| {
        case.scope == own.scope && case.steps.iter().all(|step| step.part != Part::Outside)
    };
    (is_plain(own) && is_plain(other)).then_some(())
}

/// The steps that share no object with the target, by any way. Only a static could let them bear on it.
fn unrelated(case: &Case) -> Vec<VarId> {
    let ids = |step: &Step| Vec::from_iter(step.expr.vars().map(|(id, _)| id).chain([step.id]));
    let mut apart = Vec::from_iter(case.steps.iter().map(ids));
    let mut related = apart.pop().unwrap_or_default();
    while let Some(at) = apart
        .iter()
        .position(|ids| ids.iter().any(|id| related.contains(id)))
    {
        related.extend(apart.swap_remove(at));
    }
    apart.concat()
}

fn finished(subject: &Subject, mut case: Case, parents: [&Case; 2]) -> Option<Case> {
    let has_static = |function: &Function| {
        let mut readings = function.effects.readings.iter();
        readings.any(|reading| matches!(reading, Reading::Static { .. }))
    };
    let unrelated = unrelated(&case);
    if !unrelated.is_empty() && !subject.function(&case.service).is_some_and(has_static) {
        case = case.without(unrelated);
    }
    case.on_tokio |= parents.iter().any(|parent| parent.on_tokio);
    case.renumber();
    (case.calls().count() <= MOST_CALLS && case.drops().is_some()).then_some(case)
}

/// A case for the service of `own`, if the two fit together in the way that was drawn. `sibling` is of that service too.
pub fn spliced(
    subject: &Subject,
    [own, sibling, other]: [&Case; 3],
    rng: &mut Rng,
) -> Option<Case> {
    fit_together(own, other)?;
    let case = match rng.u8(..20) {
        18.. => twin(own),
        0..4 => graft(own, other, false, rng),
        4..7 => graft(other, own, true, rng),
        7..10 => remake(subject, own, other, rng),
        10 => pass_on(own, rng),
        11 | 12 => cross(own, sibling, rng),
        13 => resize(own, rng),
        14 | 15 => turn(subject, own, rng),
        _ => repeat_or_drop(own, rng),
    };
    finished(subject, case?, [own, other])
}

/// The case with the target of `other` on the way to its own.
pub fn with_call_of(subject: &Subject, own: &Case, other: &Case, rng: &mut Rng) -> Option<Case> {
    fit_together(own, other)?;
    finished(subject, graft(own, other, false, rng)?, [own, other])
}

/// The target of `first` with a later call that may show what it did: all of `first` and then the
/// target of `then`, or all of `then`, with that target in its set-up or in the place of a call there.
pub fn continued(subject: &Subject, first: &Case, then: &Case, rng: &mut Rng) -> Option<Case> {
    fit_together(first, then)?;
    let case = match rng.u8(..6) {
        0 | 1 => graft(first, then, true, rng),
        2 | 3 => remake(subject, then, first, rng),
        4 => graft(then, first, false, rng),
        _ => {
            let setup = then.steps.iter().filter(|step| step.part == Part::Setup);
            let unused = Vec::from_iter(setup.filter(|step| !then.is_used(step.id)));
            graft(&then.without([rng.choice(unused)?.id]), first, false, rng)
        }
    };
    finished(subject, case?, [first, then])
}

/// Cases that make the call of one of `firsts` on the way to the target of one of `others`, the shortest first.
pub fn sequels(subject: &Subject, firsts: &[&Case], others: &[Case], seed: u64) -> Vec<Case> {
    const DRAWS: usize = 8;
    let (mut rng, mut cases) = (Rng::with_seed(seed), Vec::new());
    for (first, then) in firsts.iter().cartesian_product(others) {
        let drawn = (0..DRAWS).filter_map(|_| continued(subject, first, then, &mut rng));
        cases.extend(drawn.filter(|case| leads_on(case, &first.service)));
    }
    cases.sort_by_cached_key(|case| (case.calls().count(), leaves::size(case), case.fingerprint()));
    cases.dedup();
    cases
}

/// Whether the case calls the service, and then uses what that gave or was given.
fn leads_on(case: &Case, service: &str) -> bool {
    let mut calls = case
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| step.expr.calls().contains(service));
    calls.any(|(position, call)| {
        let mut later = case.steps[position + 1..]
            .iter()
            .flat_map(|step| step.expr.vars());
        later.any(|(var, _)| var == call.id || call.expr.has_var(var))
    })
}
