//! Gives the scheduler the made-up systems of `schedule.py` and `posteriors.py`: a line of JSON in,
//! and one out.

use std::collections::BTreeMap;
use std::time::Instant;

use selftest::call_digests::{CallDigest, CallDigests};
use selftest::schedule::bayes::{Action, Layer, Likelihood, Network, Part};
use selftest::schedule::{Case, Outcome, Plan, Scheduler, Seen, Service};
use selftest::visit::Clue;
use serde::Deserialize;
use serde_json::{Value, json};

/// Cases that are chosen and run, for the time of a choice.
const TIMED_CHOICES: usize = 200;

#[derive(Deserialize)]
#[serde(tag = "job", rename_all = "snake_case")]
enum Job {
    /// Runs every case.
    Run(System),
    /// Enters the failures, and times what follows.
    Time(System),
    Posteriors {
        parts: Vec<(usize, Option<usize>, f64)>,
        verdicts: Vec<Verdict>,
        limit: usize,
    },
}

#[derive(Deserialize)]
struct System {
    /// The entity, component and name of each.
    services: Vec<(String, String, String)>,
    /// The services of each, its target first, with their callers.
    cases: Vec<Vec<(usize, Vec<Option<usize>>)>>,
    failing: Vec<usize>,
    changed: Vec<usize>,
    /// For the failing cases that have passed before.
    #[serde(default)]
    courses: BTreeMap<String, Courses>,
}

#[derive(Deserialize)]
struct Courses {
    earlier: Vec<u16>,
    /// The digest of each entry, its author's position among the case's services, and whether it is hidden.
    now: Vec<(u16, Option<usize>, bool)>,
}

impl Courses {
    fn clues(&self) -> Vec<(usize, Clue)> {
        let entry = |&(digest, author, is_hidden)| CallDigest {
            digest,
            author,
            is_hidden,
        };
        let digests = CallDigests(self.now.iter().map(entry).collect());
        digests.clues(&self.earlier, &digests.digests())
    }
}

#[derive(Deserialize)]
struct Verdict {
    actions: Vec<(usize, f64)>,
    pass: f64,
    fail: f64,
}

impl System {
    fn plan(&self) -> Plan {
        let service =
            |(at, (entity, component, name)): (usize, (String, String, String))| Service {
                entity,
                component,
                name,
                changes: f64::from(self.changed.contains(&at)),
                ..Service::default()
            };
        let case = |services: Vec<usize>| Case {
            target: services.first().copied(),
            services,
            ..Case::default()
        };
        Plan {
            services: self
                .services
                .iter()
                .cloned()
                .enumerate()
                .map(service)
                .collect(),
            cases: self
                .cases
                .iter()
                .map(|seen| case(seen.iter().map(|seen| seen.0).collect()))
                .collect(),
            priors: Vec::new(),
        }
    }

    fn try_case(&self, scheduler: &mut Scheduler, case: usize) {
        let own = if self.failing.contains(&case) {
            Likelihood::FAIL
        } else {
            Likelihood::PASS
        };
        let clues = self
            .courses
            .get(&case.to_string())
            .map(Courses::clues)
            .unwrap_or_default();
        let seen = |(at, (service, callers))| Seen {
            service,
            callers,
            clue: clues
                .iter()
                .filter(|clue| clue.0 == at)
                .map(|clue| clue.1)
                .max(),
            ..Seen::default()
        };
        scheduler.start(case);
        scheduler.finish(
            case,
            Outcome {
                own: Some(own),
                seen: self.cases[case]
                    .iter()
                    .cloned()
                    .enumerate()
                    .map(seen)
                    .collect(),
            },
        );
    }

    fn run(&self) -> Value {
        let (mut scheduler, mut order) = (Scheduler::new(self.plan()), Vec::new());
        while let Some(case) = scheduler.choose(None) {
            self.try_case(&mut scheduler, case);
            order.push(case);
        }
        let suspects: Vec<String> = scheduler
            .suspects()
            .into_iter()
            .map(|suspect| suspect.component)
            .collect();
        json!({ "order": order, "suspects": suspects })
    }

    fn time(&self) -> Value {
        let (plan, start) = (self.plan(), Instant::now());
        let mut scheduler = Scheduler::new(plan);
        self.failing
            .iter()
            .for_each(|&case| self.try_case(&mut scheduler, case));
        scheduler.compile();
        let (compile, gates, start) = (start.elapsed(), scheduler.gates(), Instant::now());
        for _ in 0..TIMED_CHOICES {
            let case = scheduler.choose(None).expect("there are cases enough");
            self.try_case(&mut scheduler, case);
        }
        let choose = start.elapsed() / TIMED_CHOICES as u32;
        json!({ "compile": compile.as_secs_f64(), "choose": choose.as_secs_f64(), "gates": gates })
    }
}

fn posteriors(parts: &[(usize, Option<usize>, f64)], verdicts: &[Verdict], limit: usize) -> Value {
    let mut network = Network::default();
    for &(layer, parent, prior) in parts {
        let layer = [
            Layer::Entity,
            Layer::Participant,
            Layer::Port,
            Layer::ActionType,
        ][layer];
        network.add(Part {
            layer,
            parent,
            prior,
        });
    }
    for &Verdict {
        ref actions,
        pass,
        fail,
    } in verdicts
    {
        let action = |&(action_type, exposure)| Action {
            action_type,
            exposure,
        };
        network.enter(
            &Vec::from_iter(actions.iter().map(action)),
            Likelihood { pass, fail },
        );
    }
    network.compile(limit);
    json!({ "faulty": network.posteriors().faulty, "gates": network.gates() })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for line in std::io::stdin().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Job::Run(system) => system.run(),
            Job::Time(system) => system.time(),
            Job::Posteriors {
                parts,
                verdicts,
                limit,
            } => posteriors(&parts, &verdicts, limit),
        };
        println!("{answer}");
    }
    Ok(())
}
