//! Asks about each result that waits for a person.

use std::io::Write;

use clap_cargo::style::{ERROR, HEADER, LITERAL, WARN};
use selftest_base::exit::Result;
use selftest_cases::check::reading::Check;
use selftest_cases::decision::{Decision, Trial, is_waiting};
use selftest_cases::suite::{self, Standing};
use selftest_events::{Reporter, difference};
use selftest_host::workspace::Workspace;
use selftest_workflow::decide::{Order, seen};
use selftest_workflow::project::{self, Prover};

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

/// Returns the testlets to accept, and the orders for tests. It holds no lock while it waits.
pub fn ask(workspace: &Workspace, reporter: &Reporter) -> Result<(Vec<String>, Vec<Order>)> {
    let lock = project::lock(workspace, reporter)?;
    let (projects, suites, references) = open(workspace, reporter)?;
    let mut waiting = Vec::new();
    for (project, suite) in projects.iter().zip(suites) {
        if suite.tests.is_empty() {
            continue;
        }
        let probe_context = project.probe_context()?;
        let mut prover = Prover::new(project, &probe_context, 0);
        for test in prover.audit(suite)?.tests {
            if let (Some(reading), Some(subject)) = (prover.read(&test)?, project.subject_of(&test))
                && let checks = reading.checks(&test)
                && is_waiting(&test, &checks)
            {
                let holds = checks.iter().all(|check| !check.differs);
                waiting.push((holds, subject, test, reading));
            }
        }
    }
    drop(lock);
    waiting.sort_by_key(|(holds, _, test, _)| (*holds, test.title()));
    let (mut accepted, mut orders) = (Vec::new(), Vec::new());
    let proposals = references.proposals();
    let total = waiting.len() + proposals.len();
    let mut walk = || -> Answer<()> {
        for (&(name, complaint), number) in proposals.iter().zip(1..) {
            let progress = format!("{number} of {total}");
            say(&format!("\n{HEADER}{progress:>12}{HEADER:#} {name}"));
            for line in complaint.lines() {
                say(&format!("{:13}{line}", ""));
            }
            accepted.extend((choose(&["accept", "skip", "quit"])? == 'a').then(|| name.to_owned()));
        }
        for ((_, subject, test, reading), number) in waiting.iter().zip(proposals.len() + 1..) {
            let trial = Trial {
                subject,
                test,
                reading,
            };
            let checks = trial.checks();
            show(&trial, &checks, &format!("{number} of {total}"));
            let order = |decision| Order {
                name: test.id.clone(),
                decision,
                seen: Some(seen(test, &checks)),
            };
            orders.extend(decision(&trial, &checks)?.map(order));
        }
        Ok(())
    };
    // What was decided before the end counts all the same.
    _ = walk();
    say("");
    Ok((accepted, orders))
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
                difference(&check.expected, actual)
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
