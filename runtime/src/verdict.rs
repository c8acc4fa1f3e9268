//! What the parts of a case have to say about it, for an arbiter to weigh.

use std::fmt;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Pass,
    /// It could not be told whether the behaviour is right.
    Inconclusive,
    /// The surroundings failed, and not what is tested.
    Error,
    Fail,
}

/// Whom a local verdict is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The service that makes an outgoing call.
    Consumer,
    /// Whoever answers it.
    Provider,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    WrongRequest,
    WrongAnswer,
    MissingCall,
    ExtraCall,
    WrongOrder,
    /// The provider could not be reached.
    Unreachable,
    /// A live run answered the call from the recording, since it is not `read_only`.
    HeldBack,
    /// The provider gave the recorded answer.
    Confirmed,
}

/// The verdict on one side of one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Local {
    pub verdict: Verdict,
    pub side: Side,
    pub kind: Kind,
    /// The calling service, or the provider's name.
    pub party: String,
    pub message: String,
}

/// How the cases of this process treat the outside world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// `read_only` calls go to the real provider.
    pub live: bool,
    /// So do all the others.
    pub exclusive: bool,
    /// A case ends at its first mismatch.
    pub stop_at_first: bool,
}

static MODE: OnceLock<Mode> = OnceLock::new();

impl Mode {
    pub fn get() -> Mode {
        *MODE.get_or_init(Mode::default)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Kind::WrongRequest => "wrong request",
            Kind::WrongAnswer => "wrong answer",
            Kind::MissingCall => "missing call",
            Kind::ExtraCall => "extra call",
            Kind::WrongOrder => "wrong order",
            Kind::Unreachable => "unreachable",
            Kind::HeldBack => "held back",
            Kind::Confirmed => "confirmed",
        })
    }
}

impl fmt::Display for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let side = match self.side {
            Side::Consumer => "consumer",
            Side::Provider => "provider",
        };
        write!(f, "{} ({side} {}): {}", self.kind, self.party, self.message)
    }
}
