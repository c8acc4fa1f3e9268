//! From the calls of a recording, in the order they ended, to what each called and was called by.

use std::collections::HashMap;
use std::sync::Arc;

use fnv::FnvHashMap;
use selftest::recording::{Call, Outcome, Signature, Site};
use selftest_base::exit::Result;
use selftest_cases::interaction::Symbol;
use selftest_cases::subject::Subject;

/// Calls whose caller never ends, such as a server's main loop, wait for it no longer than this.
const MOST_WAITING: usize = 20_000;

/// Hands over the calls of some recordings, with `None` after those of each process.
pub type Shard<'r> =
    Box<dyn Fn(&mut dyn FnMut(Option<Call>) -> Result<()>) -> Result<()> + Sync + 'r>;
pub type Recordings<'r> = &'r [Shard<'r>];

/// A recorded call of one of the crate's services, with the calls that it made.
pub struct Traced {
    /// The service's position in the index.
    pub function: usize,
    pub trace: Vec<Symbol>,
    /// It ran to its end, and none of its calls was left out.
    pub is_whole: bool,
}

#[derive(Clone)]
struct Callee {
    symbol: Symbol,
    /// `None` if it is another crate's.
    function: Option<usize>,
    /// A `const fn` is recorded in some builds only, so it is in no trace. Nor is the clock.
    is_silent: bool,
    is_async: bool,
}

impl Callee {
    /// A function that the index lacks is named by its crate, its type and its own name.
    fn unknown(site: &Site) -> Callee {
        let krate = site.module.split("::").take(1);
        let path = krate.chain(site.owner.as_deref()).chain([&*site.function]);
        Callee {
            symbol: itertools::join(path, "::").into(),
            function: None,
            is_silent: false,
            is_async: false,
        }
    }
}

pub struct Tracer<'a> {
    subject: &'a Subject,
    by_site: HashMap<Site, Callee>,
    /// A cache by the signature's address. Holding the signature keeps that address from being used
    /// again.
    by_signature: FnvHashMap<usize, (Arc<Signature>, Callee)>,
    /// The calls that each unfinished call has made, by its start: when they started, and of which
    /// service.
    made: FnvHashMap<u64, Vec<(u64, Symbol)>>,
}

impl<'a> Tracer<'a> {
    pub fn new(subject: &'a Subject) -> Tracer<'a> {
        Tracer {
            subject,
            by_site: HashMap::new(),
            by_signature: FnvHashMap::default(),
            made: FnvHashMap::default(),
        }
    }

    fn callee(&mut self, signature: &Arc<Signature>) -> &Callee {
        let (subject, site) = (self.subject, &signature.site);
        let locate = || {
            let Some(position) = subject.locate(signature) else {
                return Callee::unknown(site);
            };
            let function = &subject.index.functions[position];
            let is_own = function.foreign_crate.is_none()
                && !site.is_external
                && function.params.len() == signature.params.len();
            Callee {
                symbol: function.id.as_str().into(),
                function: is_own.then_some(position),
                is_silent: function.is_silent(),
                is_async: function.is_async,
            }
        };
        let known = self.by_signature.entry(Arc::as_ptr(signature).addr());
        let (_, callee) = known.or_insert_with(|| {
            let callee = self.by_site.entry(site.clone()).or_insert_with(locate);
            (Arc::clone(signature), callee.clone())
        });
        callee
    }

    /// It must be given every call of a process, in order. `None` if the call is of another crate.
    pub fn trace(&mut self, call: &Call) -> Option<Traced> {
        let callee = self.callee(&call.signature).clone();
        let mut made = self.made.remove(&call.start).unwrap_or_default();
        if let Some(parent) = call.parent
            && !callee.is_silent
            && !call.signature.site.is_source()
        {
            if self.made.len() > MOST_WAITING {
                self.made.clear();
            }
            let siblings = self.made.entry(parent).or_default();
            siblings.push((call.start, callee.symbol));
        }
        made.sort_unstable();
        let has_ended = match call.outcome {
            Outcome::Returned(_) => true,
            Outcome::Panicked(_) => false,
            // Its future may have been dropped.
            Outcome::Unseen => !callee.is_async,
        };
        Some(Traced {
            function: callee.function?,
            trace: made.into_iter().map(|(_, symbol)| symbol).collect(),
            is_whole: has_ended && !call.truncated,
        })
    }

    pub fn end_process(&mut self) {
        self.by_signature.clear();
        self.made.clear();
    }

    /// Hands over each call of the crate's services, with the service that made it.
    pub fn each_behaviour(
        &mut self,
        shard: &Shard,
        take: &mut dyn FnMut(&Call, &Traced, Option<&Symbol>),
    ) -> Result<()> {
        let mut waiting: FnvHashMap<u64, Vec<(Call, Traced)>> = FnvHashMap::default();
        shard(&mut |call| {
            if call.is_none() || waiting.len() > MOST_WAITING {
                for (call, traced) in waiting.drain().flat_map(|(_, orphans)| orphans) {
                    take(&call, &traced, None);
                }
            }
            let Some(call) = call else {
                self.end_process();
                return Ok(());
            };
            let traced = self.trace(&call);
            if let Some(nested) = waiting.remove(&call.start) {
                let caller = &self.callee(&call.signature).symbol;
                nested
                    .iter()
                    .for_each(|(call, traced)| take(call, traced, Some(caller)));
            }
            match (traced, call.parent) {
                (Some(traced), Some(parent)) => {
                    waiting.entry(parent).or_default().push((call, traced))
                }
                (Some(traced), None) => take(&call, &traced, None),
                (None, _) => {}
            }
            Ok(())
        })
    }
}
