//! What the criteria ask a suite to cover in one service.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap};

use selftest::model::{Change, Datum, Row, Term, Tracker};
use selftest::value::Value;
use selftest_base::criteria::{Criteria, Criterion};
use selftest_cases::interaction::{Classifier, Symbol};

use super::{Service, Traced};
use crate::invariant;

/// The most goals that a criterion which can explode sets for one service.
pub const MOST_GOALS: usize = 64;
/// How many distinct traces are remembered with their goals.
const MOST_REMEMBERED: usize = 4_096;

#[derive(Clone)]
pub struct Goal {
    pub criterion: Criterion,
    pub text: String,
}

/// What a call's values must do to meet a goal.
#[derive(Clone)]
enum Demand {
    Give(Term, bool),
    Have(usize),
}

#[derive(Clone, Default)]
pub struct Goals {
    pub all: Vec<Goal>,
    /// The criteria that have more goals than are listed.
    pub capped: BTreeSet<Criterion>,
    classifier: Option<Classifier>,
    of_calls: Vec<Criterion>,
    by_text: HashMap<(Criterion, String), u32>,
    by_trace: HashMap<Vec<Symbol>, Vec<u32>>,
    demands: Vec<(u32, Demand)>,
}

impl Goals {
    pub(super) fn new(service: &Service, criteria: &Criteria) -> Goals {
        let mut goals = Goals::default();
        let all = criteria.0.iter().copied();
        goals.of_calls = all.filter(|criterion| criterion.is_of_calls()).collect();
        // Any test of a service that calls nothing covers that.
        if let Some(language) = &service.calls.learned
            && language.automaton.edges().next().is_some()
            && !goals.of_calls.is_empty()
        {
            let classifier = Classifier::new(language.clone());
            for criterion in goals.of_calls.clone() {
                goals.add_of_calls(service, &classifier, criterion);
            }
            goals.classifier = Some(classifier);
        }
        if criteria.has(Criterion::DomainValue) {
            goals.add_domain_values(service);
        }
        if criteria.has(Criterion::IoChange) {
            goals.add_changes(service);
        }
        goals
    }

    /// Returns the position of the goal, unless it is known already or there is no room for it.
    fn add(&mut self, criterion: Criterion, text: String) -> Option<u32> {
        let can_explode = !matches!(
            criterion,
            Criterion::Alphabet
                | Criterion::Node
                | Criterion::Edge
                | Criterion::Operator
                | Criterion::InteractionChange
        );
        let key = (criterion, text.clone());
        (!self.by_text.contains_key(&key)).then_some(())?;
        let latest = self.all.iter().rev();
        let alike = latest.take_while(|goal| goal.criterion == criterion);
        if can_explode && alike.count() >= MOST_GOALS {
            self.capped.insert(criterion);
            return None;
        }
        let position = self.all.len() as u32;
        self.by_text.insert(key, position);
        self.all.push(Goal { criterion, text });
        Some(position)
    }

    fn add_demand(&mut self, criterion: Criterion, text: String, demand: Demand) {
        let goal = self.add(criterion, text);
        self.demands.extend(goal.map(|goal| (goal, demand)));
    }

    /// What was recorded comes first, so that a cap leaves out what no test could have covered.
    fn add_of_calls(&mut self, service: &Service, classifier: &Classifier, criterion: Criterion) {
        let calls = &service.calls;
        let mut traces: Vec<_> = calls.traces.iter().map(|(_, trace)| trace).collect();
        if criterion == Criterion::InteractionFrequency {
            traces.extend(calls.by_frequency.values());
        }
        let recorded = traces
            .iter()
            .flat_map(|trace| classifier.goals_of(criterion, trace));
        let (possible, is_all) = classifier.all_goals(criterion, MOST_GOALS);
        recorded
            .chain(possible)
            .for_each(|text| _ = self.add(criterion, text));
        self.capped.extend((!is_all).then_some(criterion));
    }

    fn add_domain_values(&mut self, service: &Service) {
        let claims = service.values.claims.iter();
        let claims: Vec<_> = claims.filter(|claim| claim.is_stated()).collect();
        let is_integer = |term: &Term| {
            service
                .values
                .rows()
                .filter_map(|row| term.value(row).ok())
                .any(|value| matches!(value, Datum::Int(_) | Datum::List([Value::Int(_), ..])))
        };
        for claim in &claims {
            let others: Vec<&Term> = claims
                .iter()
                .filter(|other| other.caller == claim.caller)
                .map(|other| &other.term)
                .collect();
            for class in invariant::classes(&claim.term, &others, &is_integer) {
                let text = format!("`{}`", class.text(&service.variables));
                self.add_demand(Criterion::DomainValue, text, Demand::Give(class, true));
            }
        }
    }

    /// The recorder takes calls as they come. Here they come in the sample's order, which is the same in every run.
    fn add_changes(&mut self, service: &Service) {
        let (mut tracker, variables) = (Tracker::default(), &service.variables);
        let is_shown: Vec<bool> = variables
            .all
            .iter()
            .map(|variable| !service.typing.hides(variable))
            .collect();
        for row in service.values.rows() {
            let row: Row = row
                .iter()
                .zip(&is_shown)
                .map(|(cell, is_shown)| cell.clone().filter(|_| *is_shown))
                .collect();
            let (text, demand) = match tracker.observe(variables, &row) {
                Some(Change::Has(variable)) => (
                    format!("has `{}`", variables.all[variable].name),
                    Demand::Have(variable),
                ),
                Some(Change::Breaks(term))
                    if service.typing.is_public(&term) && term.holds(&row) == Ok(false) =>
                {
                    (
                        format!("breaks `{}`", term.text(variables)),
                        Demand::Give(term, false),
                    )
                }
                _ => continue,
            };
            self.add_demand(Criterion::IoChange, text, demand);
        }
        self.capped
            .extend(tracker.is_full().then_some(Criterion::IoChange));
    }

    pub(super) fn met_by(
        &mut self,
        traced: &Traced,
        wanted: &dyn Fn(u32) -> bool,
        row: impl FnOnce() -> Row,
    ) -> Vec<u32> {
        let mut met = match traced.is_whole {
            true => self.met_by_trace(&traced.trace),
            false => Vec::new(),
        };
        met.retain(|goal| wanted(*goal));
        let demands = self.demands.iter().filter(|(goal, _)| wanted(*goal));
        // Making the row is costly, and most calls have no goal left to meet.
        let row = LazyCell::new(row);
        let is_met = |(_, demand): &&(u32, Demand)| match demand {
            Demand::Give(term, outcome) => term.holds(&row) == Ok(*outcome),
            Demand::Have(variable) => row.get(*variable).is_some_and(Option::is_some),
        };
        met.extend(demands.filter(is_met).map(|(goal, _)| *goal));
        met
    }

    fn met_by_trace(&mut self, trace: &[Symbol]) -> Vec<u32> {
        let Some(classifier) = &self.classifier else {
            return Vec::new();
        };
        if let Some(known) = self.by_trace.get(trace) {
            return known.clone();
        }
        let mut met = Vec::new();
        for &criterion in &self.of_calls {
            for text in classifier.goals_of(criterion, trace) {
                met.extend(self.by_text.get(&(criterion, text)));
            }
        }
        if self.by_trace.len() < MOST_REMEMBERED {
            self.by_trace.insert(trace.to_vec(), met.clone());
        }
        met
    }
}
