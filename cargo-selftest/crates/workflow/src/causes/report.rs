//! Shows each test that changed or went stale, and what to do about it.

use itertools::Itertools;
use selftest_base::text::plural;
use selftest_cases::check::health::Health;
use selftest_cases::suite;
use selftest_events::compared::MOST_SHOWN;
use selftest_events::reviewed::Reviewed;
use selftest_events::{Event, Reporter};

use super::{Causes, Group};
use crate::decide::is_for_all;
use crate::project::Audit;

fn changed(audit: &Audit, at: usize, group: Option<&str>) -> Option<Event> {
    let Health::Changed {
        position,
        expected,
        actual,
    } = audit.health[at].clone()
    else {
        return None;
    };
    let test = &audit.tests[at];
    Some(Event::Changed {
        test: test.full_name(),
        expression: suite::shown_step(&test.case, position),
        expected,
        actual,
        standing: test.standing_of(&test.case.steps[position]),
        rejected: test.rejected.clone(),
        group: group.map(str::to_owned),
    })
}

impl Group {
    /// The tests that are accepted with the group. The others have a result that a person has ruled on.
    pub fn open_tests(&self, audit: &Audit) -> Vec<usize> {
        let is_open = |at: &usize| is_for_all(&audit.tests[*at], &audit.health[*at]);
        self.tests.iter().copied().filter(is_open).collect()
    }

    pub fn show_cause(&self, audit: &Audit, reporter: &Reporter) {
        // A result that a person has stated may never have held, so it needs no cause.
        if !(self.heading.is_unexplained && self.open_tests(audit).is_empty()) {
            reporter.emit(Event::Reviewed(Reviewed::Cause(self.heading.clone())));
        }
    }

    /// Shows its cause, and its first tests. JSON and `--verbose` have them all.
    pub fn show(&self, audit: &Audit, reporter: &Reporter) {
        let (heading, open) = (&self.heading, self.open_tests(audit));
        self.show_cause(audit, reporter);
        let is_whole = reporter.is_json() || reporter.output().verbose;
        let hidden = &open[if is_whole {
            open.len()
        } else {
            open.len().min(MOST_SHOWN)
        }..];
        let shown = self.tests.iter().filter(|at| !hidden.contains(at));
        reporter.emit_all(shown.filter_map(|at| changed(audit, *at, Some(&heading.name))));
        if !hidden.is_empty() {
            reporter.status(
                "And",
                format!(
                    "{}, which `--verbose` shows",
                    plural(hidden.len(), "more test")
                ),
            );
        }
    }
}

/// The commands that accept the groups.
fn advice(groups: &[Group], audit: &Audit) -> String {
    let open = Vec::from_iter(groups.iter().filter(|it| !it.open_tests(audit).is_empty()));
    let command = |group: &&Group| {
        let names = group.heading.with.iter().chain([&group.heading.name]);
        let flags = names.map(|name| {
            match name.contains(|c: char| c.is_whitespace() || "$&;'\"()<>|*?`\\".contains(c)) {
                true => format!(" --accept '{}'", name.replace('\'', r"'\''")),
                false => format!(" --accept {name}"),
            }
        });
        format!("cargo selftest review{}", String::from_iter(flags))
    };
    match &open[..] {
        [only] => format!(
            "fix the code, or take the new results with `{}`",
            command(only)
        ),
        _ => {
            let lines = open.iter().map(|it| {
                format!(
                    "\n        {}  # {}",
                    command(it),
                    plural(it.heading.tests, "test")
                )
            });
            format!(
                "fix the code, or take the new results of each change that you meant:{}",
                String::from_iter(lines)
            )
        }
    }
}

impl Causes {
    pub fn report(&self, audit: &Audit, reporter: &Reporter) {
        let groups = self.groups(audit);
        groups.iter().for_each(|group| group.show(audit, reporter));
        let (mut open, mut broken, mut stale) = (0, 0, 0);
        let listed = audit.with_health().enumerate();
        for (at, (test, health)) in listed.sorted_by_cached_key(|(_, (test, _))| test.full_name()) {
            match health {
                Health::Holds => {}
                Health::Changed { .. } if is_for_all(test, health) => open += 1,
                Health::Changed { .. } => {
                    broken += 1;
                    reporter.emit_all(changed(audit, at, None).filter(|_| test.rejected.is_some()));
                }
                Health::Stale(reason) => {
                    stale += 1;
                    let (test, reason) = (test.full_name(), reason.clone());
                    reporter.emit(Event::Stale { test, reason });
                }
            }
        }
        let problems = [
            (
                open,
                "changed",
                "got another result than expected; the old expectations were kept",
                &*advice(&groups, audit),
            ),
            (
                broken,
                "changed",
                "got a result that a person has ruled out",
                "fix the code, or decide anew with `cargo selftest review`",
            ),
            (
                stale,
                "stale",
                "went stale and cannot be part of the Rust suite",
                "run `cargo selftest review --rename OLD NEW` after a rename, or `cargo selftest review --drop`",
            ),
        ];
        for (count, total, what, help) in problems {
            reporter.count(total, count);
            if count > 0 {
                reporter.error(format!("{} {what}", plural(count, "test")), help);
            }
        }
    }
}
