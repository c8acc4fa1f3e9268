//! Asks about each group and each result that waits for a person.

use std::collections::BTreeMap;
use std::io::Write;

use clap_cargo::style::{ERROR, HEADER, LITERAL, WARN};
use itertools::Itertools;
use selftest_base::exit::Result;
use selftest_cases::check::reading::{Check, Reading};
use selftest_cases::decision::{Decision, Trial, is_waiting};
use selftest_cases::subject::Subject;
use selftest_cases::suite::{self, Standing, Suite, Test};
use selftest_events::{Reporter, diff};
use selftest_host::workspace::Workspace;
use selftest_workflow::causes::{Causes, Group};
use selftest_workflow::decide::{Order, seen};
use selftest_workflow::project::{self, Audit, Project, Prover};

use super::open;

/// The answer ends the walk.
struct Quit;

type Answer<T> = std::result::Result<T, Quit>;

fn say(text: &str) {
    // With nobody to read it, nobody will answer either.
    _ = writeln!(anstream::stderr(), "{text}");
}

fn prompt(question: &str) -> Answer<String> {
    _ = write!(anstream::stderr(), "{LITERAL}{question}{LITERAL:#} ");
    let line = std::io::stdin().lines().next().and_then(|line| line.ok());
    line.map(|line| line.trim().to_owned()).ok_or(Quit)
}

/// Asks until one of the choices is taken, and returns its first letter.
fn choose(choices: &[&str]) -> Answer<char> {
    let shown = choices
        .iter()
        .map(|choice| format!("[{}]{}", &choice[..1], &choice[1..]));
    let question = format!("{}?", itertools::join(shown, ", "));
    loop {
        let answer = prompt(&question)?.to_lowercase();
        let is_offered = choices.iter().any(|choice| choice.starts_with(&answer));
        match answer.chars().next().filter(|_| is_offered) {
            Some('q') => return Err(Quit),
            Some(letter) => return Ok(letter),
            None => {}
        }
    }
}

/// A test that waits, with what today's code does with it.
struct Waiting<'s> {
    subject: &'s Subject,
    test: Test,
    reading: Reading,
}

/// The tests of one package that wait.
struct Package<'s> {
    audit: Audit,
    groups: Vec<Group>,
    /// By their positions in the audit.
    waiting: BTreeMap<usize, Waiting<'s>>,
}

/// The answers so far.
struct Walk<'r> {
    reporter: &'r Reporter,
    testlets: Vec<String>,
    orders: Vec<Order>,
    passed: usize,
    total: usize,
}

impl Waiting<'_> {
    fn order(&self, decision: Decision) -> Order {
        Order {
            name: self.test.id.clone(),
            decision,
            seen: Some(seen(&self.test, &self.reading.checks(&self.test))),
        }
    }
}

fn survey<'s>(project: &'s Project, suite: Suite) -> Result<Package<'s>> {
    let probe_context = project.probe_context()?;
    let mut prover = Prover::new(project, &probe_context, 0);
    let audit = prover.audit(suite)?;
    let mut waiting = BTreeMap::new();
    for (at, (test, reading)) in audit
        .tests
        .iter()
        .zip(prover.read_all(&audit.tests)?)
        .enumerate()
    {
        if let (Some(reading), Some(subject)) = (reading, project.subject_of(test))
            && is_waiting(test, &reading.checks(test))
        {
            let test = test.clone();
            waiting.insert(
                at,
                Waiting {
                    subject,
                    test,
                    reading,
                },
            );
        }
    }
    let groups = Causes::find(&mut prover, &audit)?.groups(&audit);
    Ok(Package {
        audit,
        groups,
        waiting,
    })
}

/// Returns the testlets to accept, and the orders for tests. It holds no lock while it waits.
pub fn ask(workspace: &Workspace, reporter: &Reporter) -> Result<(Vec<String>, Vec<Order>)> {
    let lock = project::lock(workspace, reporter)?;
    let (projects, suites, references) = open(workspace, reporter)?;
    let tested = projects
        .iter()
        .zip(suites)
        .filter(|(_, suite)| !suite.tests.is_empty());
    let mut packages: Vec<_> = tested
        .map(|(project, suite)| survey(project, suite))
        .try_collect()?;
    drop(lock);
    let proposals = references.proposals();
    let mut walk = Walk {
        reporter,
        testlets: Vec::new(),
        orders: Vec::new(),
        passed: 0,
        total: packages.iter().map(|it| it.waiting.len()).sum::<usize>() + proposals.len(),
    };
    // What was decided before the end counts all the same.
    _ = (|| {
        proposals
            .iter()
            .try_for_each(|(name, complaint)| walk.testlet(name, complaint))?;
        packages
            .iter_mut()
            .try_for_each(|package| walk.groups(package))?;
        let rest = packages.iter().flat_map(|package| package.waiting.values());
        rest.sorted_by_key(|it| it.test.title())
            .try_for_each(|it| walk.test(it))
    })();
    say("");
    Ok((walk.testlets, walk.orders))
}

impl Walk<'_> {
    fn progress(&mut self) -> String {
        self.passed += 1;
        format!("{} of {}", self.passed, self.total)
    }

    fn testlet(&mut self, name: &str, complaint: &str) -> Answer<()> {
        say(&format!(
            "\n{HEADER}{:>12}{HEADER:#} {name}",
            self.progress()
        ));
        for line in complaint.lines() {
            say(&format!("{:13}{line}", ""));
        }
        self.testlets
            .extend((choose(&["accept", "skip", "quit"])? == 'a').then(|| name.to_owned()));
        Ok(())
    }

    /// Takes the tests of the groups out of those that wait.
    fn groups(
        &mut self,
        Package {
            audit,
            groups,
            waiting,
        }: &mut Package,
    ) -> Answer<()> {
        let mut accepted = Vec::new();
        for group in &*groups {
            let (heading, open, before) =
                (&group.heading, group.open_tests(audit), self.orders.len());
            let other = heading.with.iter().find(|name| !accepted.contains(name));
            let choice = if open.len() > 1 {
                group.show(audit, self.reporter);
                let all = format!("accept all {}", open.len());
                let choices = [&*all, "one by one", "skip", "quit"];
                other.inspect(|other| {
                    say(&format!(
                        "\nThese results show the change at {other} too, which is not accepted."
                    ))
                });
                choose(&choices[usize::from(other.is_some())..])?
            } else {
                group.show_cause(audit, self.reporter);
                'o'
            };
            for (at, own) in group.tests.iter().filter_map(|at| waiting.remove_entry(at)) {
                match choice {
                    'a' if open.contains(&at) => self
                        .orders
                        .push(own.order(Decision::Accept(Standing::WeakAccept))),
                    's' => {}
                    _ => {
                        self.test(&own)?;
                        continue;
                    }
                }
                self.passed += 1;
            }
            let taken = self.orders[before..]
                .iter()
                .filter(|it| matches!(it.decision, Decision::Accept(_)));
            accepted.extend((taken.count() >= open.len()).then_some(&heading.name));
        }
        Ok(())
    }

    fn test(&mut self, waiting: &Waiting) -> Answer<()> {
        let Waiting {
            subject,
            test,
            reading,
        } = waiting;
        let trial = Trial {
            subject,
            test,
            reading,
        };
        let checks = trial.checks();
        show(&trial, &checks, &self.progress());
        self.orders
            .extend(decision(&trial, &checks)?.map(|it| waiting.order(it)));
        Ok(())
    }
}

fn show(Trial { test, .. }: &Trial, checks: &[Check], progress: &str) {
    let (style, state) = match test.rejected {
        _ if checks.iter().any(|check| check.differs) => (ERROR, "changed".to_owned()),
        Some(_) => (
            WARN,
            "no longer gives the result that was rejected".to_owned(),
        ),
        None => (WARN, test.lowest_standing().to_string()),
    };
    say(&format!(
        "\n{HEADER}{progress:>12}{HEADER:#} {} {style}({state}){style:#}",
        test.title()
    ));
    for statement in suite::shown_calls(&test.case) {
        say(&format!("{:13}{statement}", ""));
    }
    say("");
    for (check, number) in checks.iter().zip(1..) {
        let (expression, standing) = (&check.expression, check.standing);
        let actual = check.actual.as_deref().unwrap_or("not reached");
        say(&match check.differs {
            true => format!(
                "{number:>11}. {expression} ({standing})\n{}",
                diff::render(&check.expected, actual)
            ),
            false => format!("{number:>11}. {expression} = {actual} ({standing})"),
        });
    }
}

/// Asks until it has one that can be carried out. `None` skips the test.
fn decision(trial: &Trial, checks: &[Check]) -> Answer<Option<Decision>> {
    let result = || match checks.len() {
        0 | 1 => Ok(None),
        count => prompt(&format!("Which result, from 1 to {count}?"))
            .map(|number| Some(number).filter(|number| !number.is_empty())),
    };
    loop {
        let decision = match choose(&["accept", "verified", "correct", "reject", "skip", "quit"])? {
            'a' => Decision::Accept(Standing::WeakAccept),
            'v' => Decision::Accept(Standing::StrongAccept),
            'c' => Decision::Correct {
                result: result()?,
                value: prompt("What must it be?")?,
            },
            'r' => Decision::Reject {
                result: result()?,
                reason: prompt("Why is it wrong?")?,
            },
            _ => return Ok(None),
        };
        match trial.decide(&decision) {
            Err(reject)
                if !(matches!(decision, Decision::Accept(_)) && trial.needs_new_oracle()) =>
            {
                let (reason, help) = (reject.reason, reject.help);
                say(&format!("{ERROR}{reason}{ERROR:#}\n{help}"));
            }
            _ => return Ok(Some(decision)),
        }
    }
}
