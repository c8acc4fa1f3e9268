//! What the recorder writes: the calls of each process, in the order they ended.

mod criteria;
mod decode;
mod encode;
pub(crate) mod encoded_texts;
mod format;
pub(crate) mod lanes;
pub(crate) mod packed;
mod policy;
mod reader;
pub mod secret_names;
pub mod spool;

use std::sync::Arc;

pub use self::criteria::{CRITERIA_VAR, RunTimeCriteria};
pub use self::encode::Encoder;
pub use self::policy::Policy;
pub use self::reader::{ReadError, Reader};
#[cfg(feature = "instrumented")]
pub(crate) use self::{
    encode::Output,
    format::{INCOMPLETE, STATUS_OFFSET, tag},
};
use crate::value::Value;

/// Names the directory to record into. Setting it arms the hooks.
pub const DIR_VAR: &str = "SELFTEST_RECORD";
/// Names a file that holds an encoded [`Policy`].
pub const POLICY_VAR: &str = "SELFTEST_POLICY";
/// Holds the settings for recording in production. Setting it turns that mode on.
pub const PRODUCTION_VAR: &str = "SELFTEST_PRODUCTION";
/// Says that the process runs tests, so that a thread which goes on and on is a test in a loop.
pub const TESTS_VAR: &str = "SELFTEST_TESTS";
/// No file is larger.
pub const MOST_BYTES: u64 = 512 << 20;
/// The extension of a recording's file, without the dot.
pub const EXTENSION: &str = "rec";

/// An annotated function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// `CARGO_PKG_NAME` of the crate that holds it.
    pub package: String,
    /// As `module_path!` gives it.
    pub module: String,
    /// As `file!` gives it.
    pub file: String,
    /// The line of the function's name.
    pub line: u32,
    /// The last segment of the `impl` block's type, if the attribute could see the block.
    pub owner: Option<String>,
    /// The last segment of the `impl` block's trait.
    pub trait_name: Option<String>,
    pub function: String,
    /// Its calls leave the process.
    pub is_external: bool,
}

impl Site {
    /// One of the runtime's own sources of time, random numbers and ids.
    pub fn is_source(&self) -> bool {
        self.module == "selftest::source"
    }
}

/// The types of one instantiation of a [`Site`], as `std::any::type_name` gives them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub site: Site,
    /// `Self`, if the attribute could tell that there is one.
    pub self_type: Option<String>,
    /// The function's own type and const parameters, by name.
    pub generics: Vec<(String, String)>,
    /// Name and type of each parameter, the receiver first. The type is empty where a pattern hides it.
    pub params: Vec<(String, String)>,
    /// For an `async fn`, the output. Empty where the signature says `impl Trait`.
    pub result: String,
}

impl Signature {
    /// The last segment of its type, or else of its module.
    pub fn component(&self) -> &str {
        let owner = self
            .site
            .owner
            .as_deref()
            .or(self.self_type.as_deref().map(last_segment));
        owner.unwrap_or(last_segment(&self.site.module))
    }

    /// What a case calls it: `Catalogue::item`.
    pub fn label(&self) -> String {
        format!("{}::{}", self.component(), self.site.function)
    }
}

/// `Cart` in `&shop::Cart<u8>`.
fn last_segment(path: &str) -> &str {
    let path = path.split('<').next().unwrap_or(path);
    path.rsplit([':', '&', ' ']).next().unwrap_or(path)
}

/// One finished call.
#[derive(Clone, Debug, PartialEq)]
pub struct Call<S = Arc<Signature>> {
    pub signature: S,
    /// The process's call clock when the call began. This is also the call's id.
    pub start: u64,
    /// The process's call clock when the call ended.
    pub end: u64,
    /// The `start` of the call that made this one.
    pub parent: Option<u64>,
    pub thread: u64,
    /// One for each parameter.
    pub args: Vec<Value>,
    /// The receiver and the `&mut` arguments afterwards, by position, where they could be seen.
    pub after: Vec<(usize, Value)>,
    pub outcome: Outcome,
    /// Some of the calls that this one made were left out.
    pub truncated: bool,
}

/// One end of a request between two processes. The other end has the same `trace` and `span`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub direction: Direction,
    /// The ids in the request's `traceparent` header.
    pub trace: u128,
    pub span: u64,
    /// The `start` of the call that sent or served it.
    pub call: u64,
    /// That call's function, and its caller's.
    pub signature: Arc<Signature>,
    pub caller: Option<Arc<Signature>>,
    /// The file name of the process's executable.
    pub program: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Sent,
    Received,
}

/// What a file holds, besides definitions.
pub(crate) enum Entry {
    Call(Call),
    Link(Link),
    /// This many behaviours were left out since the last such entry.
    Dropped(u64),
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Returned(Value),
    Panicked(String),
    /// It left through a macro, or its future was dropped.
    Unseen,
}
