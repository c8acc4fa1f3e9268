//! One call of an `external` function in a case.

use std::any::type_name;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use super::answer::Answer;
use super::answered;
use super::compare::{Comparison, as_written, short};
use super::script::{Incoming, Request, name_of};
use super::silence::Silence;
use super::{Instance, Scope, unobserved};
use crate::lock;
use crate::observe::{Observer, Show, Types};
use crate::recording::{Call, Outcome};
use crate::secrets::Secrets;
use crate::value::Value;
use crate::verdict::{Kind, Local, Mode, Verdict};

/// What `#[selftest::external]` says of its function.
pub struct External {
    pub provider: Option<&'static str>,
    pub read_only: bool,
    pub ignore: &'static [&'static str],
    pub tolerance: f64,
}

/// What an error says, in lower case and without spaces, when it never got an answer from the provider.
const SIGNS_OF_NO_ANSWER: [&str; 14] = [
    "connectionrefused",
    "connectionreset",
    "connectionaborted",
    "connecterror",
    "timedout",
    "timeout",
    "unreachable",
    "dnserror",
    "failedtolookup",
    "brokenpipe",
    // Its address is missing or malformed, as `http`, `url` and `reqwest` say it.
    "invaliduri",
    "emptyhost",
    "relativeurlwithout",
    "badscheme",
];

static TYPES: LazyLock<Types> = LazyLock::new(Types::trusting);
/// Messages end up in logs, so they get stand-ins as a recording does.
static SECRETS: LazyLock<Secrets> = LazyLock::new(Secrets::for_messages);

pub(crate) struct Interception {
    /// `None` on a thread that a case started without handing on its context.
    scope: Option<Arc<Scope>>,
    instance: &'static Instance,
    external: &'static External,
    answer: Option<Answer>,
    /// Why the case must end here.
    stop: Option<String>,
    /// Nobody is to hear of that, since nobody waits for this task.
    stops_quietly: bool,
    pub is_live: bool,
}

fn observer() -> Observer {
    Observer::new(&TYPES, &SECRETS, false)
}

impl Interception {
    /// `arguments` observes those parameters that it is given `true` for.
    pub fn begin(
        scope: Option<Arc<Scope>>,
        (instance, external): (&'static Instance, &'static External),
        (consumer, is_detached): (Option<&Instance>, bool),
        arguments: impl FnOnce(&mut Observer, &[bool]) -> Vec<Value>,
    ) -> Interception {
        let mut this = Interception {
            scope,
            instance,
            external,
            answer: None,
            stop: None,
            stops_quietly: false,
            is_live: false,
        };
        let (call, params) = (instance.signature.label(), &instance.signature.params);
        let Some(scope) = this.scope.clone() else {
            this.stop = Some(format!(
                "`{call}` was refused: a case started this thread without its context, so there is no answer; wrap what it runs in `selftest::in_context` or `selftest::in_context_fn`"
            ));
            return this;
        };
        let wanted: Vec<bool> = params
            .iter()
            .map(|(name, _)| lock(&scope.script).names(&call, name))
            .collect();
        // Were a `Debug` to panic its way out of here, the real call would go ahead.
        let args = catch_unwind(AssertUnwindSafe(|| arguments(&mut observer(), &wanted)))
            .unwrap_or_default();
        let named = |args: &[Value]| -> Request {
            let all = params.iter().zip(args).zip(&wanted);
            all.filter(|(_, is_wanted)| **is_wanted)
                .map(|(((name, _), value), _)| (name.clone(), as_written(value)))
                .collect()
        };
        let (request, shown) = (
            named(&args),
            named(&this.scrubbed(args.clone(), Value::Opaque).args),
        );
        let incoming = Incoming {
            call: &call,
            consumer: &name_of(consumer),
            request: &request,
            shown: &shown,
        };
        if answered::is_on() {
            this.answer = answered::take(&mut lock(&scope.script), &incoming);
            return this;
        }
        let fault;
        (this.answer, fault) = lock(&scope.script).take(&incoming);
        let mode = Mode::get();
        // A call that returns nothing needs no recording to go on.
        if this.answer.is_none() && instance.signature.result == "()" {
            this.answer = Some(Answer::new(|| ()));
        }
        match fault {
            Some(fault) if is_detached && fault.kind == Kind::ExtraCall => {
                this.stops_quietly = this.answer.is_none();
                lock(&scope.script).unjudged.push(fault);
            }
            Some(fault) => {
                this.stop =
                    (this.answer.is_none() || mode.stop_at_first).then(|| fault.to_string());
                scope.report(fault);
            }
            None if this.is_cancelled() => {}
            None if this.answer.as_ref().is_some_and(|answer| answer.is_made_up) => {}
            // A clock gives another answer each time, and rightly.
            None if !mode.live || instance.signature.site.is_source() => {}
            None if external.read_only || mode.exclusive => this.is_live = true,
            None => scope.report(this.local(
                Kind::HeldBack,
                "is not `read_only`, so it was answered from the recording",
            )),
        }
        this
    }

    fn is_cancelled(&self) -> bool {
        self.stop.is_none() && self.answer.as_ref().is_some_and(Answer::never_comes)
    }

    /// What an `async` call waits for, if it was recorded as cancelled.
    pub fn silence(&self) -> Option<Silence> {
        let scope = self.scope.as_ref().filter(|_| self.is_cancelled())?;
        let has_deadline = lock(&scope.script).has_deadline;
        Some(Silence::new(has_deadline))
    }

    fn scrubbed(&self, args: Vec<Value>, result: Value) -> Call {
        let mut call = Call {
            signature: Arc::clone(&self.instance.signature),
            start: 0,
            end: 0,
            parent: None,
            thread: 0,
            args,
            after: Vec::new(),
            outcome: Outcome::Returned(result),
            truncated: false,
        };
        SECRETS.learn_from_args(&mut call.args, &self.instance.secrets);
        SECRETS.learn_from_outcome(&mut call, &self.instance.secrets);
        SECRETS.scrub(&mut call);
        call
    }

    /// The provider's verdict. `what` follows the name of the function.
    fn local(&self, kind: Kind, what: &str) -> Local {
        let provider = self.external.provider.unwrap_or(&self.instance.component);
        let message = format!("`{}` {what}", self.instance.signature.label());
        Local::new(kind, provider, message)
    }

    fn end_case(&self, reason: &str) -> ! {
        self.scope
            .iter()
            .for_each(|scope| lock(&scope.script).is_cut_short = true);
        panic!("{reason}")
    }

    /// # Panics
    ///
    /// If there is none, which ends the case.
    pub fn recorded_answer<R>(&mut self) -> R {
        if self.stops_quietly {
            super::stop();
        }
        let call = self.instance.signature.label();
        if self.is_cancelled() {
            self.end_case(&format!(
                "`{call}` was cancelled in the recording, and now its caller waits for the answer"
            ));
        }
        let answer = self.answer.take();
        let given = answer.as_ref().map_or("", |answer| answer.type_name);
        match (&self.stop, answer.and_then(Answer::take)) {
            (None, Some(answer)) => answer,
            (Some(reason), _) => self.end_case(reason),
            (None, None) if given == type_name::<R>() => self.end_case(&format!(
                "`{call}` returns `{given}`, which borrows, and cannot be answered from a recording"
            )),
            (None, None) => self.end_case(&format!(
                "`{call}` returns `{}`, and the case answers with `{given}`",
                type_name::<R>()
            )),
        }
    }

    /// The provider's verdict. The case goes on with the recorded answer whatever it is.
    pub fn judge<R>(&mut self, actual: R, show: Show<R>) -> R {
        let (recorded, mut local) = (self.recorded_answer(), None);
        unobserved(|| {
            let [recorded, actual] =
                [&recorded, &actual].map(|answer| observer().whole(answer, show));
            local = Some(self.weigh(&recorded, &actual));
        });
        let local = local.unwrap_or_else(|| Local {
            verdict: Verdict::Error,
            ..self.local(
                Kind::WrongAnswer,
                "gave an answer that could not be formatted",
            )
        });
        let verdict = local.verdict;
        if let Some(scope) = &self.scope {
            lock(&scope.trail).answered(self.instance, verdict);
            scope.report(local);
        }
        if verdict != Verdict::Pass && Mode::get().stop_at_first {
            self.end_case(&format!(
                "stopped at the first mismatch, in `{}`",
                self.instance.signature.label()
            ));
        }
        recorded
    }

    fn weigh(&self, recorded: &Value, actual: &Value) -> Local {
        // Equal secrets get equal stand-ins, and a recorded one is a stand-in already, so neither can be compared.
        let [recorded, actual] = [recorded, actual].map(|answer| {
            match self.scrubbed(Vec::new(), answer.clone()).outcome {
                Outcome::Returned(scrubbed) => (as_written(answer), as_written(&scrubbed)),
                _ => (Value::Opaque, Value::Opaque),
            }
        });
        let (recorded, actual) = (without_secrets(recorded.0, &recorded.1), actual.1);
        let is_error =
            |answer: &Value| matches!(answer, Value::Record { name, .. } if name == "Err");
        let words: String = actual
            .to_string()
            .to_lowercase()
            .split([' ', '_'])
            .collect();
        if is_error(&actual)
            && SIGNS_OF_NO_ANSWER.iter().any(|sign| words.contains(sign))
            && actual != recorded
        {
            let what = format!("got no answer: {}", short(&actual));
            return self.local(Kind::Unreachable, &what);
        }
        let mut comparison = Comparison {
            ignore: self.external.ignore,
            tolerance: self.external.tolerance,
            found: Vec::new(),
        };
        // A replayed error of these types has only the text of the real one.
        let is_loose = [
            "io::error::Error",
            "anyhow::",
            "eyre::",
            "dyn core::error::Error",
        ]
        .iter()
        .any(|name| self.instance.signature.result.contains(name));
        if !(is_loose && is_error(&recorded) && is_error(&actual)) {
            comparison.compare("result", &recorded, &actual);
        }
        if !comparison.found.is_empty() {
            let what = format!("answered otherwise: {}", comparison.describe());
            self.local(Kind::WrongAnswer, &what)
        } else if is_blind(&recorded) {
            let what = "gave an answer that cannot be compared; derive `Debug` for its type";
            Local {
                verdict: Verdict::Inconclusive,
                ..self.local(Kind::WrongAnswer, what)
            }
        } else {
            self.local(Kind::Confirmed, "gave the recorded answer")
        }
    }
}

/// Puts `_` in place of each part that scrubbing changed.
fn without_secrets(mut value: Value, scrubbed: &Value) -> Value {
    if value == *scrubbed {
        return value;
    }
    if value.children().next().is_none() || value.children().count() != scrubbed.children().count()
    {
        return Value::Capped;
    }
    for (part, scrubbed) in value.children_mut().zip(scrubbed.children()) {
        *part = without_secrets(std::mem::replace(part, Value::Opaque), scrubbed);
    }
    value
}

fn is_blind(answer: &Value) -> bool {
    match answer {
        Value::Record { name, fields } if matches!(&**name, "Ok" | "Some") => {
            fields.iter().any(|(_, inner)| is_blind(inner))
        }
        other => *other == Value::Opaque,
    }
}
