//! Finds the cases that fit together with another, by the types of their objects.

use std::collections::HashMap;

use fastrand::Rng;
use itertools::Itertools;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};
use selftest_cases::case::{Access, Case, Part, Step};

type ByType<T> = HashMap<Ty, Vec<T>>;

/// `T` stands for a case.
pub struct Donors<T> {
    /// The cases that set an object of each type up.
    takers: ByType<T>,
    /// Those whose target makes or changes one.
    changers: ByType<T>,
}

fn payload(ty: &Ty) -> &Ty {
    ty.inside(&[OPTION, RESULT]).unwrap_or(ty)
}

impl<T: Clone> Donors<T> {
    pub fn new<'c>(cases: impl Iterator<Item = (&'c Case, T)>) -> Donors<T> {
        let (mut takers, mut changers) = (ByType::new(), ByType::new());
        for (case, donor) in cases {
            let add = |to: &mut ByType<T>, ty: &Ty| {
                to.entry(payload(ty).clone())
                    .or_default()
                    .push(donor.clone());
            };
            let setup = case.steps.iter().filter(|step| step.part == Part::Setup);
            for object in setup.filter(|step| case.is_used(step.id)) {
                add(&mut takers, &object.ty);
            }
            let target = &case.steps[case.target()];
            let written = target
                .expr
                .vars()
                .filter(|(_, access)| *access == Access::Write);
            for changed in written.filter_map(|(id, _)| case.step(id)) {
                add(&mut changers, &changed.ty);
            }
            if !payload(&target.ty).is_data() && target.ty != Ty::UNIT {
                add(&mut changers, &target.ty);
            }
        }
        Donors { takers, changers }
    }

    /// A case that could go on with one of this one's objects.
    pub fn taker(&self, case: &Case, rng: &mut Rng) -> Option<&T> {
        // The later ones are the likelier, since they hold what the earlier steps did.
        let [one, other] = [(); 2].map(|()| rng.usize(..case.steps.len()));
        draw(&self.takers, &case.steps[..=one.max(other)], rng)
    }

    /// All the cases that could fill an object that this one sets up.
    pub fn changers(&self, case: &Case) -> impl Iterator<Item = &T> {
        let objects = case.steps[..case.target()]
            .iter()
            .map(|step| payload(&step.ty));
        objects
            .unique()
            .filter_map(|ty| self.changers.get(ty))
            .flatten()
    }

    /// A case that could fill one of the objects that this one sets up.
    pub fn changer(&self, case: &Case, rng: &mut Rng) -> Option<&T> {
        draw(
            &self.changers,
            &case.steps[..=rng.choice(0..case.target())?],
            rng,
        )
    }
}

/// A donor for the last of these steps that has any.
fn draw<'d, T>(donors: &'d ByType<T>, steps: &[Step], rng: &mut Rng) -> Option<&'d T> {
    let mut objects = steps.iter().rev();
    rng.choice(objects.find_map(|step| donors.get(payload(&step.ty)))?)
}
