//! A made-up system, in which each letter is a component with one service.

use std::convert::Infallible;
use std::time::Duration;

use selftest::arbiter::{Ending, Evidence};
use selftest::recording::Site;
use selftest::report::{CaseReport, Report};
use selftest::schedule::{Case, Limits, Outcome, Plan, Runner, Scheduler, Service, drive};
use selftest::visit::Visit;

fn position(letter: char) -> usize {
    letter as usize - 'a' as usize
}

pub fn visit(letter: char) -> Visit {
    Visit {
        site: Site {
            package: "shop".to_owned(),
            module: "shop".to_owned(),
            file: "src/lib.rs".to_owned(),
            line: 1,
            owner: None,
            trait_name: None,
            function: "run".to_owned(),
            is_external: false,
        },
        component: letter.to_string(),
        provider: None,
        callers: Vec::new(),
        is_last: true,
        panicked: false,
        answer: None,
        clue: None,
    }
}

/// A case is named by the components that it runs.
pub fn plan(cases: &str) -> Plan {
    let case = |name: &str| Case {
        name: name.to_owned(),
        services: name.chars().map(position).collect(),
        duration: Duration::from_secs(1),
        ..Case::default()
    };
    Plan {
        services: ('a'..='h')
            .map(|letter| Service::of(&visit(letter), "shop"))
            .collect(),
        cases: cases.split(' ').map(case).collect(),
        priors: Vec::new(),
    }
}

pub fn ended(case: &str, ending: Ending) -> Evidence {
    Evidence {
        visits: case.chars().map(visit).collect(),
        ..ending.into()
    }
}

pub fn failure() -> Ending {
    Ending::Failed("wrong".to_owned())
}

/// A case fails if it runs one of these components.
pub fn faulty(components: &str) -> impl Fn(&str) -> Evidence + Sync {
    move |case| match case.chars().any(|letter| components.contains(letter)) {
        true => ended(case, failure()),
        false => ended(case, Ending::Completed),
    }
}

struct Letters;

impl Runner for Letters {
    fn locate(&mut self, visit: &Visit, _: &mut Scheduler) -> usize {
        position(visit.component.parse().unwrap())
    }

    fn ended(&mut self, _: usize, _: &CaseReport, _: &Outcome) {}
}

pub fn run(plan: Plan, limits: Limits, behave: impl Fn(&str) -> Evidence + Sync) -> Report {
    let cases = plan.cases.clone();
    let run = |case: usize| Ok::<_, Infallible>(behave(&cases[case].name));
    drive(Scheduler::new(plan), limits, &mut Letters, &run).unwrap()
}

pub fn order(report: &Report) -> Vec<&str> {
    report.cases.iter().map(|case| &*case.name).collect()
}
