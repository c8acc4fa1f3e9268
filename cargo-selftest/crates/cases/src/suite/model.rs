//! The committed model of a service, which `record` holds new behaviour against.

use std::collections::{BTreeMap, BTreeSet};

use selftest::model::Variables;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::case::Step;
use crate::interaction::Pattern;

/// Stands for the caller of a call that no service made.
pub const OUTSIDE: &str = "(no service)";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// The stem of its descriptor.
    #[serde(skip)]
    pub unit: String,
    #[serde(skip)]
    pub binary: Option<String>,
    pub service: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<Pattern>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    invariants: Vec<String>,
    /// Invariants that hold only for the calls of one caller.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    callers: BTreeMap<String, Vec<String>>,
    /// How each panic starts that exploration has found and reported.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub panics: BTreeSet<String>,
    /// The findings whose smallest input is a call of this service.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<KnownPanic>,
    /// What this `external` function answers in the scenarios.
    #[serde(
        default,
        skip_serializing_if = "Vec::is_empty",
        serialize_with = "one_to_a_line"
    )]
    pub answers: Vec<Step>,
    /// The rules under which the texts of its tests were screened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screened: Option<String>,
}

/// A panic that was reported. Once it is fixed, its steps become a test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownPanic {
    /// The function that panicked, and how its message starts.
    pub function: String,
    pub message: String,
    /// The services that reach it.
    pub services: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_tokio: bool,
    #[serde(serialize_with = "one_to_a_line")]
    pub steps: Vec<Step>,
}

fn one_to_a_line<S: Serializer>(steps: &[Step], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(steps.iter().map(super::descriptor::on_one_line))
}

impl KnownPanic {
    pub fn key(&self) -> (String, String) {
        (self.function.clone(), self.message.clone())
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Pattern, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse()
            .map_err(|flaw| de::Error::custom(format!("in the calls {text:?}, {flaw}")))
    }
}

impl Model {
    pub fn new(service: &str, unit: String, binary: Option<&str>) -> Model {
        Model {
            unit,
            binary: binary.map(str::to_owned),
            service: service.to_owned(),
            ..Model::default()
        }
    }

    /// Each invariant, with the caller that it is stated for.
    pub fn each_invariant(&self) -> impl Iterator<Item = (Option<&str>, &String)> {
        let of_callers = self
            .callers
            .iter()
            .flat_map(|(caller, texts)| texts.iter().map(move |text| (Some(&**caller), text)));
        self.invariants
            .iter()
            .map(|text| (None, text))
            .chain(of_callers)
    }

    pub fn set_invariants<'i>(&mut self, all: impl Iterator<Item = (Option<&'i str>, &'i str)>) {
        (self.invariants, self.callers) = Default::default();
        for (caller, text) in all {
            let list = match caller {
                Some(caller) => self.callers.entry(caller.to_owned()).or_default(),
                None => &mut self.invariants,
            };
            list.push(text.to_owned());
        }
    }

    /// Completes "the model of … ".
    pub fn flaw(&self) -> Option<String> {
        let mut variables = Variables::default();
        self.each_invariant().find_map(|(_, text)| {
            let part = crate::suite::notation::parse(text, &mut variables).err()?;
            Some(format!("has the invariant {text:?}, in which {part:?} is no condition, variable or constant"))
        })
    }

    /// Takes in what the other side of a merge saw: any order of either, and the invariants of both.
    pub fn merge(&mut self, other: &Model) {
        let orders = itertools::chain(self.calls.take(), other.calls.clone());
        self.calls = orders.reduce(Pattern::or);
        self.panics.extend(other.panics.iter().cloned());
        for theirs in &other.findings {
            if self.findings.iter().all(|ours| ours.key() != theirs.key()) {
                self.findings.push(theirs.clone());
            }
        }
        let new = other.answers.iter().filter(|it| !self.answers.contains(it));
        self.answers.extend(Vec::from_iter(new.cloned()));
        self.screened
            .take_if(|ours| Some(&*ours) != other.screened.as_ref());
        let own = self.clone();
        let shared = own
            .each_invariant()
            .filter(|invariant| other.each_invariant().any(|theirs| theirs == *invariant));
        self.set_invariants(shared.map(|(caller, text)| (caller, &**text)));
    }

    /// Gives each service that it names a new id, or its old one again.
    pub fn rename(&mut self, new_id: &dyn Fn(&str) -> String) {
        self.service = new_id(&self.service);
        self.calls
            .iter_mut()
            .for_each(|pattern| pattern.rename(new_id));
        let callers = std::mem::take(&mut self.callers).into_iter();
        self.callers = callers
            .map(|(caller, texts)| (new_id(&caller), texts))
            .collect();
    }
}
