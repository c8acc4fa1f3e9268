//! The outgoing calls that a case expects, and the consumer's verdict on those that come.

use super::Instance;
use super::answer::Answer;
use super::compare::{Comparison, short};
use crate::value::Value;
use crate::verdict::{Kind, Local};

/// Arguments by name.
pub(super) type Request = Vec<(String, Value)>;

struct Expected {
    call: String,
    request: Request,
    /// The calls of one stage may come in any order.
    stage: usize,
    /// `None` once it was given.
    answer: Option<Answer>,
    /// What came in place of `request`.
    differing: Request,
}

#[derive(Default)]
pub(crate) struct Script {
    expected: Vec<Expected>,
    /// The expected calls in the order they came, each with the service that made it.
    made: Vec<(usize, String)>,
    /// The latest service that the case called itself, which answers for a call that is missing.
    pub consumer: Option<&'static Instance>,
    /// A call had no answer, so the case ended before its time.
    pub(super) is_cut_short: bool,
    /// A fixture is setting a provider up.
    pub is_suspended: bool,
    /// Whoever runs the case ends it if it hangs.
    pub has_deadline: bool,
    /// The extra calls of tasks that were spawned and forgotten. A recording lacks those that came after
    /// the service returned, so they count only in a case that fails anyway.
    pub unjudged: Vec<Local>,
}

/// A call as it comes.
pub(super) struct Incoming<'i> {
    pub call: &'i str,
    pub consumer: &'i str,
    pub request: &'i Request,
    /// The request, with stand-ins for its secrets.
    pub shown: &'i Request,
}

fn shown(call: &str, request: &Request) -> String {
    let arguments = request
        .iter()
        .map(|(name, value)| format!("{name}: {}", short(value)));
    format!("`{call}({})`", arguments.collect::<Vec<_>>().join(", "))
}

pub(super) fn name_of(consumer: Option<&Instance>) -> String {
    consumer.map_or("the case".to_owned(), |service| service.signature.label())
}

impl Expected {
    /// A free function may be named without its module.
    fn is_of(&self, call: &str) -> bool {
        call.strip_suffix(&self.call)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
    }

    /// Whether it must still come. One that was cancelled need not.
    fn is_due(&self) -> bool {
        self.answer
            .as_ref()
            .is_some_and(|answer| !answer.never_comes())
    }

    fn against(&self, request: &Request) -> Comparison<'static> {
        let (mut comparison, absent) = (
            Comparison::default(),
            Value::Text("no parameter".to_owned()),
        );
        for (name, recorded) in &self.request {
            let actual = request.iter().find(|(known, _)| known == name);
            comparison.compare(name, recorded, actual.map_or(&absent, |(_, value)| value));
        }
        comparison
    }

    fn shown(&self) -> String {
        shown(&self.call, &self.request)
    }
}

impl Script {
    pub fn add(
        &mut self,
        call: &str,
        request: &[(&str, &str)],
        answer: Answer,
        is_alongside: bool,
    ) {
        let request = request
            .iter()
            .map(|(name, text)| ((*name).to_owned(), Value::from_debug(text)));
        self.expected.push(Expected {
            call: call.to_owned(),
            request: request.collect(),
            stage: self
                .expected
                .last()
                .map_or(0, |last| last.stage + usize::from(!is_alongside)),
            answer: Some(answer),
            differing: Vec::new(),
        });
    }

    /// Only these are looked at, since formatting another argument might not be safe.
    pub(super) fn names(&self, call: &str, parameter: &str) -> bool {
        let mut requests = self
            .expected
            .iter()
            .filter(|expected| expected.is_of(call))
            .flat_map(|expected| &expected.request);
        requests.any(|(name, _)| name == parameter)
    }

    pub(super) fn expects(&self, call: &str) -> bool {
        self.expected.iter().any(|expected| expected.is_of(call))
    }

    /// The position of each expected call of that function, and in how many parts its request differs.
    pub(super) fn distances(&self, incoming: &Incoming) -> impl Iterator<Item = (usize, usize)> {
        let own = self
            .expected
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_of(incoming.call));
        own.map(|(position, expected)| (position, expected.against(incoming.request).found.len()))
    }

    pub(super) fn give(&mut self, position: usize) -> Option<Answer> {
        self.expected[position].answer.take()
    }

    /// The answer to go on with, if there is one, and what is wrong with the call.
    pub(super) fn take(&mut self, incoming: &Incoming) -> (Option<Answer>, Option<Local>) {
        let distances = self.distances(incoming).map(|(position, differences)| {
            // A repeat of a call that was answered is an extra one, and no other one gone wrong.
            let is_spent = self.expected[position].answer.is_none();
            (differences > 0, is_spent, differences, position)
        });
        let nearest: Option<(bool, bool, usize, usize)> = distances.min();
        let call = shown(incoming.call, incoming.shown);
        let Some((differs, false, _, position)) = nearest else {
            let hint = match nearest.map(|(.., position)| &self.expected[position]) {
                Some(spent) => format!(
                    "the nearest recorded one, {}, was made already",
                    spent.shown()
                ),
                None => match self
                    .expected
                    .iter()
                    .find(|expected| expected.answer.is_some())
                {
                    Some(next) => format!("the next recorded one is {}", next.shown()),
                    None => "no further call was recorded".to_owned(),
                },
            };
            let message = format!("{call}; {hint}");
            return (
                None,
                Some(Local::new(Kind::ExtraCall, incoming.consumer, message)),
            );
        };
        let expected = &mut self.expected[position];
        if expected.is_due() {
            self.made.push((position, incoming.consumer.to_owned()));
        }
        let changed = differs.then(|| {
            expected.differing.clone_from(incoming.request);
            let differences = expected.against(incoming.shown).describe();
            let message = format!("{}: {differences}", expected.shown());
            Local::new(Kind::WrongRequest, incoming.consumer, message)
        });
        (expected.answer.take(), changed)
    }

    /// Only the end tells a call that is late from one that is missing.
    pub fn finish(&mut self) -> Vec<Local> {
        let mut faults = Vec::new();
        for pair in self.made.windows(2) {
            let [early, late] = [&pair[0], &pair[1]].map(|(position, _)| &self.expected[*position]);
            if early.stage > late.stage {
                let (early, late) = (early.shown(), late.shown());
                let message = format!("{early} came before {late}, and was recorded after it");
                faults.push(Local::new(Kind::WrongOrder, &pair[0].1, message));
            }
        }
        let consumer = &name_of(self.consumer);
        let missing = self
            .expected
            .iter()
            .filter(|expected| expected.is_due() && !self.is_cut_short);
        faults.extend(missing.map(|expected| {
            let message = format!("{} was recorded, and not made", expected.shown());
            Local::new(Kind::MissingCall, consumer, message)
        }));
        faults
    }

    pub fn differing_requests(&self) -> Vec<String> {
        let arguments = (0..).zip(&self.expected).flat_map(|(position, expected)| {
            expected
                .differing
                .iter()
                .map(move |argument| (position, argument))
        });
        arguments
            .map(|(position, (name, value)): (usize, _)| {
                format!(
                    "\t{position}\t{name}\t{}\n",
                    value.to_string().replace('\n', " ")
                )
            })
            .collect()
    }
}
