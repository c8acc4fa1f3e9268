//! Finds, among the cases of other services, those whose result a service could take.

use std::collections::BTreeMap;

use selftest_base::ty::Ty;
use selftest_cases::case::{Case, Part};
use selftest_cases::subject::Subject;

use super::seeds::with_objects_named;
use crate::rebuild::supplied::{Extraction, extractions, supplied};

/// A longer set-up leaves no room for the call and what observes it.
const MOST_DONOR_CALLS: usize = 7;
/// How many services are tried as the source of one argument, and how many cases of each.
const MOST_SERVICES: usize = 3;
const CASES_PER_SERVICE: usize = 6;

/// The cases that give each of the crate's types, by its path and then by their service.
#[derive(Default)]
pub struct Supply<'c>(BTreeMap<String, ByService<'c>>);

type ByService<'c> = BTreeMap<&'c str, Vec<(&'c Case, Extraction)>>;

impl<'c> Supply<'c> {
    pub fn new(subject: &Subject, cases: impl Iterator<Item = &'c Case>) -> Supply<'c> {
        let (mut supply, mut known) = (Supply::default(), BTreeMap::new());
        let is_plain = |case: &&Case| {
            case.calls().count() <= MOST_DONOR_CALLS
                && case.steps.iter().all(|step| step.part != Part::Outside)
        };
        for case in cases.filter(is_plain) {
            let ty = &case.steps[case.target()].ty;
            let found = known
                .entry((&case.scope, ty))
                .or_insert_with(|| extractions(subject, &case.scope, ty));
            for extraction in found {
                let path = extraction.ty.pointee().path().unwrap_or_default();
                let services = supply.0.entry(path.to_owned()).or_default();
                services
                    .entry(&case.service)
                    .or_default()
                    .push((case, extraction.clone()));
            }
        }
        for donors in supply.0.values_mut().flat_map(BTreeMap::values_mut) {
            // What took more calls to set up is less likely to be empty.
            donors.sort_by_key(|(case, _)| std::cmp::Reverse(case.calls().count().min(4)));
        }
        supply
    }

    /// Cases for the function at this position. Each `round` takes other donors.
    pub fn cases(&self, subject: &Subject, position: usize, round: usize) -> Vec<Case> {
        let function = &subject.index.functions[position];
        let (scope, mut cases) = (subject.scope_of(function), Vec::new());
        let mut wanted = Vec::new();
        function
            .param_types()
            .for_each(|ty| own_types(subject, ty, &mut wanted));
        for wanted in wanted {
            let services = wanted
                .path()
                .and_then(|path| self.0.get(path))
                .into_iter()
                .flatten();
            let of_service = |(service, donors): (&&str, &Vec<(&Case, Extraction)>)| {
                let is_fit = |(case, extraction): &&(&Case, Extraction)| {
                    *service != function.id
                        && case.scope == scope
                        && wanted.may_be(extraction.ty.pointee())
                };
                let made = donors.iter().filter(is_fit).zip(round..).filter_map(
                    |((donor, extraction), variant)| {
                        let (case, instance) =
                            supplied(subject, (position, wanted), (donor, extraction), variant)?;
                        Some(with_objects_named(subject, &instance, case))
                    },
                );
                Some(Vec::from_iter(made.take(CASES_PER_SERVICE * round)))
                    .filter(|made| !made.is_empty())
            };
            // A service that takes the type itself only passes it on.
            let passes_on = |service: &str| {
                let mut params = subject
                    .function(service)
                    .into_iter()
                    .flat_map(|other| other.param_types());
                params.any(|ty| ty.pointee().path() == wanted.path())
            };
            let mut services = Vec::from_iter(services);
            services.sort_by_key(|(service, _)| passes_on(service));
            cases.extend(
                services
                    .into_iter()
                    .filter_map(of_service)
                    .take(MOST_SERVICES * round)
                    .flatten(),
            );
        }
        cases
    }
}

/// Adds the outermost of the crate's types in `ty`.
fn own_types<'t>(subject: &Subject, ty: &'t Ty, found: &mut Vec<&'t Ty>) {
    match subject.index.type_def(ty) {
        Some(_) if found.contains(&ty) => {}
        Some(_) => found.push(ty),
        None => ty
            .parts()
            .into_iter()
            .for_each(|part| own_types(subject, part, found)),
    }
}
