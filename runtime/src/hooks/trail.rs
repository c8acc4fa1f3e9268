//! Keeps the [`Visit`]s of a running case.

use super::Instance;
use crate::call_digests::{CallDigest, CallDigests};
use crate::recorder::Recorder;
use crate::verdict::Verdict;
use crate::visit::Visit;

/// No more digests are kept than this, which bounds the time that observing takes.
const MOST_BEATS: usize = 1024;

#[derive(Default)]
pub(crate) struct Trail {
    /// In the order of their first calls.
    marks: Vec<Mark>,
    /// How many calls the case itself has made.
    turn: u64,
    /// The innermost function that a panic has left, unless the case went on after that.
    unwound: Option<&'static Instance>,
    /// Observes the values of calls, if their digests are wanted.
    observer: Option<&'static Recorder>,
    pub digests: CallDigests,
}

struct Mark {
    instance: &'static Instance,
    provider: Option<&'static str>,
    callers: Vec<Option<usize>>,
    turn: u64,
    answer: Option<Verdict>,
}

impl Trail {
    fn position(&self, instance: &Instance) -> Option<usize> {
        self.marks
            .iter()
            .rposition(|mark| std::ptr::eq(mark.instance, instance))
    }

    pub fn enter(
        &mut self,
        instance: &'static Instance,
        provider: Option<&'static str>,
        caller: Option<&Instance>,
    ) {
        self.turn += u64::from(caller.is_none());
        self.unwound = None;
        let caller = caller.and_then(|caller| self.position(caller));
        let at = self.position(instance).unwrap_or_else(|| {
            self.marks.push(Mark {
                instance,
                provider,
                callers: Vec::new(),
                turn: 0,
                answer: None,
            });
            self.marks.len() - 1
        });
        let mark = &mut self.marks[at];
        mark.turn = self.turn;
        mark.callers
            .extend((!mark.callers.contains(&caller)).then_some(caller));
    }

    pub fn keep_digests(&mut self, observer: &'static Recorder) {
        self.observer = Some(observer);
    }

    pub fn observer(&self) -> Option<&'static Recorder> {
        self.observer.filter(|_| self.digests.0.len() < MOST_BEATS)
    }

    pub fn note_digest(&mut self, author: Option<&Instance>, (digest, is_hidden): (u16, bool)) {
        if self.observer().is_some() {
            let author = author.and_then(|author| self.position(author));
            self.digests.0.push(CallDigest {
                digest,
                author,
                is_hidden,
            });
        }
    }

    pub fn unwind(&mut self, instance: &'static Instance) {
        self.unwound.get_or_insert(instance);
    }

    pub fn answered(&mut self, instance: &Instance, verdict: Verdict) {
        if let Some(at) = self.position(instance) {
            self.marks[at].answer = self.marks[at].answer.max(Some(verdict));
        }
    }

    pub fn visits(&self) -> Vec<Visit> {
        let visit = |mark: &Mark| Visit {
            site: mark.instance.signature.site.clone(),
            component: mark.instance.component.clone(),
            provider: mark.provider.map(str::to_owned),
            callers: mark.callers.clone(),
            is_last: mark.turn == self.turn,
            panicked: self
                .unwound
                .is_some_and(|unwound| std::ptr::eq(unwound, mark.instance)),
            answer: mark.answer,
            clue: None,
        };
        self.marks.iter().map(visit).collect()
    }
}
