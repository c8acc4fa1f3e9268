//! Keeps the [`Visit`]s of a running case.

use super::Instance;
use crate::verdict::Verdict;
use crate::visit::Visit;

#[derive(Default)]
pub(crate) struct Trail {
    /// In the order of their first calls.
    marks: Vec<Mark>,
    /// How many calls the case itself has made.
    turn: u64,
    /// The innermost function that a panic has left, unless the case went on after that.
    unwound: Option<&'static Instance>,
}

struct Mark {
    instance: &'static Instance,
    provider: Option<&'static str>,
    turn: u64,
    answer: Option<Verdict>,
}

impl Trail {
    fn mark_of(&mut self, instance: &Instance) -> Option<&mut Mark> {
        self.marks
            .iter_mut()
            .rfind(|mark| std::ptr::eq(mark.instance, instance))
    }

    pub fn enter(
        &mut self,
        instance: &'static Instance,
        provider: Option<&'static str>,
        is_outermost: bool,
    ) {
        self.turn += u64::from(is_outermost);
        self.unwound = None;
        let turn = self.turn;
        match self.mark_of(instance) {
            Some(mark) => mark.turn = turn,
            None => self.marks.push(Mark {
                instance,
                provider,
                turn,
                answer: None,
            }),
        }
    }

    pub fn unwind(&mut self, instance: &'static Instance) {
        self.unwound.get_or_insert(instance);
    }

    pub fn answered(&mut self, instance: &Instance, verdict: Verdict) {
        if let Some(mark) = self.mark_of(instance) {
            mark.answer = mark.answer.max(Some(verdict));
        }
    }

    pub fn visits(&self) -> Vec<Visit> {
        let visit = |mark: &Mark| Visit {
            site: mark.instance.signature.site.clone(),
            component: mark.instance.component.clone(),
            provider: mark.provider.map(str::to_owned),
            is_last: mark.turn == self.turn,
            panicked: self
                .unwound
                .is_some_and(|unwound| std::ptr::eq(unwound, mark.instance)),
            answer: mark.answer,
        };
        self.marks.iter().map(visit).collect()
    }
}
