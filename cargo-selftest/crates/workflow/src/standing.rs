//! Holds a suite to the standing that `--require` asks for.

use selftest_base::text::plural;
use selftest_cases::suite::{Standing, Test};
use selftest_events::reviewed::Reviewed;
use selftest_events::{Event, Reporter};

/// Names the tests that stand lower than is required, and returns whether there is none.
pub fn demand<'t>(
    tests: impl IntoIterator<Item = &'t Test>,
    lowest: Option<Standing>,
    reporter: &Reporter,
) -> bool {
    let Some(lowest) = lowest else { return true };
    let mut below: Vec<&Test> = tests
        .into_iter()
        .filter(|test| test.lowest_standing() < lowest)
        .collect();
    list(&mut below, reporter);
    reporter.count("unconfirmed", below.len());
    if !below.is_empty() {
        let help = match lowest {
            Standing::Specified => {
                "state each value with `cargo selftest review --correct TEST VALUE`"
            }
            Standing::StrongAccept => "check each, then run `cargo selftest review --verify TEST`",
            _ => "walk through them with `cargo selftest review`",
        };
        let tests = plural(below.len(), "test");
        reporter.error(format!("results stand below `{lowest}` in {tests}"), help);
    }
    below.is_empty()
}

/// Reports each of the tests as unconfirmed, in the order of their titles.
pub fn list(tests: &mut [&Test], reporter: &Reporter) {
    tests.sort_by_key(|test| test.title());
    for test in tests {
        reporter.emit(Event::Reviewed(Reviewed::Unconfirmed {
            test: test.title(),
            standing: test.lowest_standing(),
        }));
    }
}
