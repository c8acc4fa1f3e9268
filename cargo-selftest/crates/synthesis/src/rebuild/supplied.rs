//! Arguments that only another call can give: an entry, an iterator, an error.
//!
//! A case whose result holds one becomes the set-up of a case that takes it.

use std::rc::Rc;

use selftest::value::Value;
use selftest_base::text::identifier;
use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Part, Scope};
use selftest_cases::emit::instance::Instance;
use selftest_cases::emit::traits;
use selftest_cases::subject::Subject;
use selftest_source::index::Style;

use super::draft::{Draft, Held, Recipe, unwrapping};
use super::link::{Linker, Played};

/// How far into a result an object may lie.
const DEEPEST: usize = 3;

/// How to get an object out of a result.
#[derive(Clone)]
pub struct Extraction {
    /// The forms to wrap the result in, the innermost first.
    forms: Vec<String>,
    pub ty: Ty,
}

/// The crate's own objects in a result of type `ty`, the outermost first.
pub fn extractions(subject: &Subject, scope: &Scope, ty: &Ty) -> Vec<Extraction> {
    let mut all = vec![Extraction {
        forms: Vec::new(),
        ty: ty.clone(),
    }];
    let mut next = 0;
    while let Some(outer) = all
        .get(next)
        .filter(|outer| outer.forms.len() < DEEPEST)
        .cloned()
    {
        all.extend(
            parts(subject, scope, &outer.ty)
                .into_iter()
                .map(|(form, ty)| Extraction {
                    forms: [&outer.forms[..], &[form]].concat(),
                    ty,
                }),
        );
        next += 1;
    }
    all.retain(|found| {
        subject.index.type_def(found.ty.pointee()).is_some() && subject.can_name(&found.ty, scope)
    });
    all
}

/// What can be moved out of a value, each with the form that does it.
fn parts(subject: &Subject, scope: &Scope, ty: &Ty) -> Vec<(String, Ty)> {
    let payloads = ["Some", "Ok", "Err"]
        .into_iter()
        .filter_map(|variant| unwrapping(subject, ty, variant));
    let mut parts = Vec::from_iter(payloads.map(|(form, ty)| (form.to_owned(), ty)));
    if let Ty::Tuple(types) = ty {
        parts.extend(
            types
                .iter()
                .zip(0..)
                .map(|(ty, at)| (format!("$0.{at}"), ty.clone())),
        );
    }
    if subject.implements(ty, "Iterator") {
        let item = traits::associated(subject, ty, "Item");
        parts.extend(item.map(|item| ("$0.next().unwrap()".to_owned(), item)));
    }
    let (Some(definition), Some(path)) = (subject.index.type_def(ty), ty.path()) else {
        return parts;
    };
    for variant in &definition.variants {
        let (fields, name) = (
            subject.visible_fields(ty, variant, scope),
            identifier(&variant.name),
        );
        match (&fields[..], variant.style) {
            ([(_, inner)], Style::Tuple) if definition.is_enum => {
                let form = format!(
                    "match $0 {{ {path}::{name}(inner) => inner, _ => panic!(\"it is not `{name}`\") }}"
                );
                parts.push((form, inner.clone()));
            }
            _ if definition.is_enum || subject.implements(ty, "Drop") => {}
            _ => parts.extend(
                fields
                    .into_iter()
                    .map(|(field, ty)| (format!("$0.{}", identifier(field)), ty)),
            ),
        }
    }
    parts
}

/// A case that passes the object in the result of `donor` to the function, where that declares a `wanted`.
pub fn supplied(
    subject: &Subject,
    (function, wanted): (usize, &Ty),
    (donor, extraction): (&Case, &Extraction),
    variant: usize,
) -> Option<(Case, Rc<Instance>)> {
    let instance = Rc::new(Instance::fitting(
        subject,
        function,
        Some((wanted, extraction.ty.pointee())),
    ));
    let args = vec![Value::Opaque; instance.params.len()];
    let (linker, played) = (
        Linker::new(subject),
        Played::unrecorded(Rc::clone(&instance), args),
    );
    let recipe = Recipe {
        variant,
        ..Recipe::default()
    };
    let mut draft = Draft::new(&linker, &played, recipe);
    let mut setup = donor.clone();
    setup.renumber();
    let last = setup.steps.pop().filter(|last| last.part == Part::Target)?;
    draft.steps = setup.steps;
    let expr = extraction
        .forms
        .iter()
        .fold(last.expr, |expr, form| expr.wrapped(form));
    let var = draft.push(Part::Setup, expr, extraction.ty.clone());
    if extraction
        .forms
        .iter()
        .any(|form| form.starts_with("match"))
    {
        // With a name it gets a statement of its own.
        draft.name(var, selftest_base::ty::last_segment(wanted.path()?));
    }
    draft.given = Some(Held::whole(var, extraction.ty.clone()));
    let (mut case, _) = draft.finish().ok()?;
    case.on_tokio |= donor.on_tokio;
    (case.is_used(var) && case.drops().is_some()).then_some((case, instance))
}
