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
    /// A service whose own state is checked.
    Service,
    /// What a case needs before it can start.
    Context,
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
    /// The state did not change as it should have.
    HiddenFailure,
    /// A part of the state changed that should have stayed.
    HiddenSideEffect,
    /// A precondition does not hold.
    UnfitState,
    /// The case would replace a state that others may be using.
    NeedsExclusive,
    /// A state could not be saved, installed or restored.
    SnapshotFailed,
    /// A run stopped while a watchdog still waited.
    Unsettled,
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

#[cfg(feature = "instrumented")]
impl Local {
    /// It has the verdict and the side that follow from its kind.
    pub(crate) fn new(kind: Kind, party: &str, message: String) -> Local {
        use Kind::*;
        let (verdict, side) = match kind {
            WrongRequest | MissingCall | ExtraCall | WrongOrder => (Verdict::Fail, Side::Consumer),
            WrongAnswer => (Verdict::Fail, Side::Provider),
            Unreachable => (Verdict::Error, Side::Provider),
            HeldBack | Confirmed => (Verdict::Pass, Side::Provider),
            HiddenFailure | HiddenSideEffect => (Verdict::Fail, Side::Service),
            UnfitState | Unsettled => (Verdict::Inconclusive, Side::Context),
            NeedsExclusive => (Verdict::Pass, Side::Context),
            SnapshotFailed => (Verdict::Error, Side::Context),
        };
        Local {
            verdict,
            side,
            kind,
            party: party.to_owned(),
            message,
        }
    }
}

/// How the cases of this process treat the outside world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mode {
    /// `read_only` calls go to the real provider.
    pub live: bool,
    /// In a live run, all other calls go to the real provider too.
    pub exclusive: bool,
    /// A case ends at its first mismatch.
    pub stop_at_first: bool,
}

static MODE: OnceLock<Mode> = OnceLock::new();

impl Mode {
    pub fn get() -> Mode {
        MODE.get().copied().unwrap_or_default()
    }

    /// The first mode that a process is given stays.
    #[cfg(feature = "instrumented")]
    pub(crate) fn adopt(self) {
        MODE.get_or_init(|| self);
    }
}

/// Gives each variant its name in reports, and finds it again by that name.
macro_rules! names {
    ($type:ident { $($variant:ident = $name:literal,)* }) => {
        impl $type {
            pub fn name(self) -> &'static str {
                match self {
                    $($type::$variant => $name,)*
                }
            }

            pub(crate) fn named(name: &str) -> Option<$type> {
                match name {
                    $($name => Some($type::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

names!(Verdict {
    Pass = "pass",
    Inconclusive = "inconclusive",
    Error = "error",
    Fail = "fail",
});

names!(Side {
    Consumer = "consumer",
    Provider = "provider",
    Service = "service",
    Context = "context",
});

names!(Kind {
    WrongRequest = "wrong request",
    WrongAnswer = "wrong answer",
    MissingCall = "missing call",
    ExtraCall = "extra call",
    WrongOrder = "wrong order",
    Unreachable = "unreachable",
    HeldBack = "held back",
    Confirmed = "confirmed",
    HiddenFailure = "hidden failure",
    HiddenSideEffect = "hidden side effect",
    UnfitState = "unfit state",
    NeedsExclusive = "needs exclusive",
    SnapshotFailed = "snapshot failed",
    Unsettled = "unsettled watchdog",
});

impl fmt::Display for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, side, party, message) = (self.kind, self.side, &self.party, &self.message);
        write!(f, "{kind} ({side} {party}): {message}")
    }
}
