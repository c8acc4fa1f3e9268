//! An annotated function, its instantiations, and how much of the recording it has used.

use std::any::TypeId;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::External;
use super::draft::{Describe, Entry, Types};
use crate::recorder::Repeats;
use crate::recording::{self, Signature};
use crate::secrets::Rules;

/// After this many calls of a site, large objects are mostly observed by identity only.
const DETAILED_CALLS: u64 = 2_000;
/// Each call earns its site this many nodes of views, so that small objects always have one.
const NODES_PER_CALL: u64 = 32;
/// After this many bytes, a site's calls are recorded without the calls that they make.
const BYTES_WITH_NESTED: u64 = 8 << 20;
/// After this many bytes, only one in [`SAMPLE_PERIOD`] of a site's calls is recorded.
const BYTES_UNSAMPLED: u64 = 48 << 20;
const SAMPLE_PERIOD: u64 = 64;
/// None of that applies to a thread's first calls, so that one looping test cannot starve the others.
const FRESH_THREAD_CALLS: u64 = 500;
/// A test that has written this much is taken to loop, and its calls are left out once their site has too.
const BYTES_OF_A_TEST: u64 = 256 << 10;
const BYTES_IN_LOOPS: u64 = 128 << 10;
/// Sampling spares so many calls of a site, so that start-up and rare services are seen.
const EARLY_CALLS: u64 = 16;

pub struct Site {
    pub package: Option<&'static str>,
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub owner: Option<&'static str>,
    pub trait_name: Option<&'static str>,
    pub function: &'static str,
    pub redact: &'static [&'static str],
    pub reveal: &'static [&'static str],
    pub external: Option<&'static External>,
    pub usage: Usage,
}

#[derive(Default)]
pub struct Usage {
    early_calls: AtomicU64,
    top_level_calls: AtomicU64,
    nested_calls: AtomicU64,
    /// Written for its top-level calls, with all that they called.
    bytes: AtomicU64,
    viewed_nodes: AtomicU64,
    pub(super) repeats: Repeats,
    instances: OnceLock<&'static Known>,
}

/// A link of a list that only grows, and so is read without a lock.
struct Known {
    key: TypeId,
    instance: Instance,
    next: OnceLock<&'static Known>,
}

/// How much of one call to record.
#[derive(Clone, Copy)]
pub(super) struct Detail {
    pub views: bool,
    pub nested_calls: bool,
    /// It will be written, and not only searched for secrets.
    pub is_kept: bool,
}

impl Detail {
    pub const FULL: Detail = Detail {
        views: true,
        nested_calls: true,
        is_kept: true,
    };
    pub const SECRETS: Detail = Detail {
        is_kept: false,
        ..Detail::FULL
    };
}

impl Usage {
    pub const fn new() -> Usage {
        Usage {
            early_calls: AtomicU64::new(0),
            top_level_calls: AtomicU64::new(0),
            nested_calls: AtomicU64::new(0),
            bytes: AtomicU64::new(0),
            viewed_nodes: AtomicU64::new(0),
            repeats: Repeats::new(),
            instances: OnceLock::new(),
        }
    }

    /// Counts a call. `None` if sampling leaves it out.
    pub(super) fn admit(&self, top_level: bool, thread_calls: u64) -> Option<Detail> {
        let counter = if top_level {
            &self.top_level_calls
        } else {
            &self.nested_calls
        };
        let (calls, bytes) = (counter.fetch_add(1, Relaxed), self.bytes.load(Relaxed));
        let fresh = thread_calls < FRESH_THREAD_CALLS;
        if top_level && !fresh && bytes >= BYTES_UNSAMPLED && calls % SAMPLE_PERIOD != 0 {
            return None;
        }
        let all_calls = self.top_level_calls.load(Relaxed) + self.nested_calls.load(Relaxed);
        let has_earned_views = self.viewed_nodes.load(Relaxed) <= all_calls * NODES_PER_CALL;
        Some(Detail {
            views: fresh || calls < DETAILED_CALLS || has_earned_views,
            nested_calls: fresh || bytes < BYTES_WITH_NESTED,
            is_kept: true,
        })
    }

    /// Whether a test that has written `thread_bytes` has shown enough of this site.
    pub(super) fn is_repeated(&self, thread_bytes: u64) -> bool {
        thread_bytes >= BYTES_OF_A_TEST && self.bytes.load(Relaxed) >= BYTES_IN_LOOPS
    }

    /// Counts a call, for as long as it is among the site's first.
    pub(super) fn is_early(&self) -> bool {
        !self.is_late() && self.early_calls.fetch_add(1, Relaxed) < EARLY_CALLS
    }

    pub(super) fn is_late(&self) -> bool {
        self.early_calls.load(Relaxed) >= EARLY_CALLS
    }

    pub(super) fn viewed(&self, nodes: usize) {
        self.viewed_nodes.fetch_add(nodes as u64, Relaxed);
    }

    pub(super) fn wrote(&self, bytes: usize) {
        self.bytes.fetch_add(bytes as u64, Relaxed);
    }
}

/// A site at one set of generic arguments.
pub(crate) struct Instance {
    pub signature: Arc<Signature>,
    pub component: String,
    pub secrets: Rules,
    /// If so, what a `&mut` argument points to may still be borrowed when the call ends.
    pub result_may_borrow: bool,
    /// The position of a parameter that is an `http::HeaderMap`.
    pub headers: Option<usize>,
    /// It has parameters, and all are of primitive types. A test may sweep those for a rare case.
    pub takes_primitives: bool,
}

impl Site {
    pub(super) fn instance(&self, key: TypeId, describe: Describe<'_>) -> &'static Instance {
        let mut link = &self.usage.instances;
        loop {
            let known = link.get_or_init(|| {
                let mut types = Types::default();
                describe(&mut Entry::Types(&mut types));
                // There are only as many as the program has instantiations.
                Box::leak(Box::new(Known {
                    key,
                    instance: self.instantiate(types),
                    next: OnceLock::new(),
                }))
            });
            if known.key == key {
                return &known.instance;
            }
            link = &known.next;
        }
    }

    fn instantiate(&self, types: Types) -> Instance {
        let signature = Signature {
            site: recording::Site {
                package: self.package.unwrap_or_default().to_owned(),
                module: self.module.to_owned(),
                file: self.file.to_owned(),
                line: self.line,
                owner: self.owner.map(str::to_owned),
                trait_name: self.trait_name.map(str::to_owned),
                function: self.function.to_owned(),
                is_external: self.external.is_some(),
            },
            self_type: types.self_type.map(str::to_owned),
            generics: types.generics,
            params: types.params,
            result: types.result.unwrap_or_default().to_owned(),
        };
        Instance {
            component: signature.component().to_owned(),
            secrets: Rules::new(&signature, signature.component(), self.redact, self.reveal),
            result_may_borrow: types.result.is_none_or(may_borrow),
            headers: (signature.params.iter()).position(|(_, ty)| {
                ty.trim_start_matches('&')
                    .starts_with("http::header::map::HeaderMap")
            }),
            takes_primitives: !signature.params.is_empty()
                && signature.params.iter().all(|(_, ty)| !ty.contains("::")),
            signature: Arc::new(signature),
        }
    }
}

fn may_borrow(result: &str) -> bool {
    // Neither of these common results can write to what it came from.
    let result = result
        .replace("&str", "")
        .replace("dyn core::error::Error", "");
    ["&", "'", "dyn ", "{{"]
        .iter()
        .any(|mark| result.contains(mark))
}
