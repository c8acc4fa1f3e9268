//! Whether a call is recorded.

use std::sync::atomic::Ordering::Relaxed;

use super::site::{Detail, Site};
use super::thread::{Frame, Thread};
use crate::recorder::Recorder;
use crate::secrets::Rules;

const MAX_DEPTH: u32 = 16;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plan {
    Record,
    /// It is left out, but a secret of its could turn up in a call that is not.
    LearnSecrets,
    Skip,
}

impl Plan {
    pub fn detail(self) -> Option<Detail> {
        match self {
            Plan::Record => Some(Detail::FULL),
            Plan::LearnSecrets => Some(Detail::SECRETS),
            Plan::Skip => None,
        }
    }

    #[inline]
    pub fn new(
        recorder: &Recorder,
        site: &Site,
        secrets: &Rules,
        parent: Option<&Frame>,
        thread: &Thread,
    ) -> Plan {
        let is_early = recorder.selects() && site.usage.is_early();
        let is_taken = || {
            thread.behaviours.set(thread.behaviours.get() + 1);
            !recorder.is_paused()
                && (is_early
                    || recorder.takes(thread.id(), thread.behaviours.get(), &site.usage.repeats))
        };
        let is_recorded = match parent {
            Some(parent) if !parent.is_carried => parent.reserve(),
            _ if !recorder.selects() => true,
            // What a behaviour spawns is part of it, unless it spawns for ever, as a server's main loop does.
            Some(parent)
                if !recorder.is_paused()
                    && parent
                        .tree()
                        .is_some_and(|tree| tree.is_open() && tree.reserve()) =>
            {
                true
            }
            Some(_) if site.external.is_some() => false,
            _ => is_taken(),
        };
        match is_recorded {
            true => Plan::Record,
            false if recorder.selects() && (is_early || secrets.has_met_secret()) => {
                Plan::LearnSecrets
            }
            false => Plan::Skip,
        }
    }
}

impl Frame {
    /// Whether a call that this one makes is to be recorded.
    fn reserve(&self) -> bool {
        let Some(tree) = self.tree() else {
            return false;
        };
        let has_room = self.depth < MAX_DEPTH && tree.reserve();
        if !has_room {
            self.truncated.store(true, Relaxed);
        }
        has_room
    }
}
