//! Takes out of the finished cases what the suite can do without: whole cases, then single observers.

use std::collections::{BTreeSet, HashMap};

use selftest_base::exit::Result;
use selftest_cases::case::{Case, Part, VarId};
use selftest_cases::feature::{Feature, Features};
use selftest_cases::subject::Subject;

use super::{Meter, Pick, Scorer};
use crate::mutation::{self, Catches};

/// A mutant that so many drafts catch is not tried on further ones. One of them will stay.
const ENOUGH_CATCHES: usize = 6;
/// So many mutants of its own service are tried on each draft, so that its comment can name one.
const OWN_MUTANTS: usize = 12;

/// A pick with its expected results.
pub struct Draft {
    pub pick: Pick,
    pub case: Case,
    /// What it leaves out because it varies.
    pub masked: Vec<String>,
    /// The observers that stay only if the suite needs them.
    pub further: BTreeSet<VarId>,
    /// All that it covers and catches, once it is trimmed.
    pub features: Features,
    pub catches: Catches,
}

impl Draft {
    pub fn new(pick: Pick, case: Case) -> Draft {
        Draft {
            pick,
            case,
            masked: Vec::new(),
            further: BTreeSet::new(),
            features: Features::new(),
            catches: Catches::default(),
        }
    }
}

struct Trimmer<'t, 'g, 'm> {
    subject: &'t Subject,
    scorer: &'t mut Scorer<'g, 'm>,
    /// How many drafts hold each feature that one of them is needed for.
    holders: HashMap<Feature, usize>,
}

/// The drafts that add to what is `covered`. The gain of each is then what it alone holds.
pub fn trim(
    scorer: &mut Scorer,
    mut drafts: Vec<Draft>,
    covered: &Features,
    subject: &Subject,
) -> Result<Vec<Draft>> {
    let mut trimmer = Trimmer {
        holders: HashMap::new(),
        subject,
        scorer,
    };
    if trimmer.scorer.judge.is_some() {
        trimmer.try_mutants(&mut drafts, covered)?;
    }
    for draft in &mut drafts {
        draft.pick.gain.retain(|feature| feature.mutant().is_none());
        let caught = draft.catches.failing.keys().map(|id| Feature::Mutant(*id));
        let needed = caught
            .filter(|it| !covered.contains(it))
            .chain(draft.pick.gain.clone());
        trimmer.holders.extend(needed.map(|feature| (feature, 0)));
    }
    let holders = &trimmer.holders;
    let mut held = trimmer.scorer.each(&mut drafts, |meter, draft| {
        measure(meter, subject, holders, draft)
    })?;
    for feature in held.iter().flatten() {
        *trimmer.holders.entry(*feature).or_default() += 1;
    }
    // The later ones are made up, or were picked for less.
    for position in (0..drafts.len()).rev() {
        let gain = &drafts[position].pick.gain;
        let is_asked_for = gain.contains(&Feature::Pinned) || gain.contains(&Feature::Drawn);
        if !is_asked_for && trimmer.release(&held[position]) {
            drafts.remove(position);
            held.remove(position);
        }
    }
    let has_mutants = trimmer.scorer.judge.is_some();
    for (draft, held) in drafts
        .iter_mut()
        .zip(&mut held)
        .rev()
        .filter(|_| has_mutants)
    {
        trimmer.drop_observers(draft, held)?;
    }
    for (draft, held) in drafts.iter_mut().zip(held) {
        let is_sole =
            |feature: &Feature| feature.mutant().is_some() && trimmer.holders[feature] == 1;
        draft.pick.gain.extend(held.into_iter().filter(is_sole));
        draft.case.renumber();
    }
    Ok(drafts)
}

impl Trimmer<'_, '_, '_> {
    fn try_mutants(&mut self, drafts: &mut [Draft], covered: &Features) -> Result<()> {
        let (subject, cases) = (
            self.subject,
            Vec::from_iter(drafts.iter().map(|draft| &draft.case)),
        );
        self.scorer.executor.prepare_mutants()?;
        let all = mutation::catches(
            self.scorer.executor,
            &cases,
            &|position, runner, reached| {
                let (draft, mut own) = (&drafts[position], 0);
                let service = subject.by_id.get(&draft.case.service);
                let wanted = reached.filter(|&(id, count)| {
                    let (feature, is_own) = (
                        Feature::Mutant(id),
                        service == Some(&runner.mutants()[id as usize].function),
                    );
                    let is_open = !covered.contains(&feature);
                    if runner.is_costly(id) {
                        return is_open && count == 0;
                    }
                    own += usize::from(is_own);
                    (is_open && count < ENOUGH_CATCHES)
                        || draft.pick.gain.contains(&feature)
                        || (is_own && own <= OWN_MUTANTS)
                });
                wanted.map(|(id, _)| id).collect()
            },
        )?;
        drafts
            .iter_mut()
            .zip(all)
            .for_each(|(draft, catches)| draft.catches = catches);
        Ok(())
    }

    /// Lets go of the features if others hold each of them too.
    fn release(&mut self, features: &Features) -> bool {
        let is_spare = features.iter().all(|feature| self.holders[feature] > 1);
        for feature in features.iter().filter(|_| is_spare) {
            self.holders.entry(*feature).and_modify(|count| *count -= 1);
        }
        is_spare
    }

    fn drop_observers(&mut self, draft: &mut Draft, held: &mut Features) -> Result<()> {
        for id in draft.further.clone().into_iter().rev() {
            let case = without_idle_observers(draft.case.without([id]));
            let is_checked = case.steps[case.target()..]
                .iter()
                .any(|step| step.expect.is_some());
            if case.steps.len() == draft.case.steps.len() || !is_checked {
                continue;
            }
            let mut catches = draft.catches.clone();
            catches.failing.retain(|_, steps| {
                steps.retain(|step| case.step(*step).is_some());
                !steps.is_empty()
            });
            let before = (
                std::mem::replace(&mut draft.case, case),
                std::mem::replace(&mut draft.catches, catches),
                std::mem::take(&mut draft.features),
            );
            let left = &self
                .scorer
                .once(|meter| measure(meter, self.subject, &self.holders, draft))?
                & held;
            match self.release(&(&*held - &left)) {
                true => *held = left,
                false => (draft.case, draft.catches, draft.features) = before,
            }
        }
        Ok(())
    }
}

/// Notes all that the draft covers, and returns what of that the suite needs.
fn measure(
    meter: &mut Meter,
    subject: &Subject,
    holders: &HashMap<Feature, usize>,
    draft: &mut Draft,
) -> Result<Features> {
    let (all, mut held) = meter.coverage(&draft.case)?;
    if meter.judge.is_some() {
        // The mutants tell whether the work of a set-up is checked.
        held.extend(
            all.iter()
                .filter(|feature| matches!(feature, Feature::Edge(_))),
        );
        let mutants = meter.runner.mutants();
        let faulty = draft
            .catches
            .failing
            .keys()
            .map(|id| mutants[*id as usize].function);
        let services = faulty.map(|at| Feature::service(&subject.index.functions[at].id));
        held.extend(services.filter(|service| all.contains(service)));
    }
    let caught = || draft.catches.failing.keys().map(|id| Feature::Mutant(*id));
    held.extend(caught().chain(draft.pick.gain.iter().copied()));
    held.retain(|feature| holders.contains_key(feature));
    draft.features = all.into_iter().chain(caught()).collect();
    Ok(held)
}

/// The case without the observers that lead to no assertion.
fn without_idle_observers(mut case: Case) -> Case {
    for position in (0..case.steps.len()).rev() {
        let step = &case.steps[position];
        if step.part == Part::Observer && step.expect.is_none() && !case.is_used(step.id) {
            case.steps.remove(position);
        }
    }
    case
}
