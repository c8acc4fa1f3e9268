//! Turns a decision on a group into one on each of its tests.

use itertools::Itertools;
use selftest_base::exit::{Error, Result};
use selftest_cases::decision::Decision;
use selftest_workflow::causes::Group;
use selftest_workflow::decide::Order;
use selftest_workflow::project::Audit;

/// The groups of one package.
pub type Groups<'g> = (&'g [Group], &'g Audit);

/// `orders` are those that name a group. Nothing is carried out if one of them does not fit.
pub fn for_each_test(orders: &[Order], packages: &[Groups]) -> Result<Vec<Order>> {
    let all = || {
        packages
            .iter()
            .flat_map(|(groups, audit)| groups.iter().map(move |it| (it, *audit)))
    };
    let mut each = Vec::new();
    for Order { name, decision, .. } in orders {
        let named = Vec::from_iter(all().filter(|(group, _)| group.heading.name == *name));
        if named.is_empty() {
            let names = all()
                .map(|(group, _)| format!("`{}`", group.heading.name))
                .unique()
                .join(", ");
            return Err(Error::usage(
                format!("no group of changed tests is called `{name}`"),
                match &*names {
                    "" => "no test has changed, so there is none".to_owned(),
                    _ => format!("the groups are {names}"),
                },
            ));
        } else if !matches!(decision, Decision::Accept(_)) {
            return Err(Error::usage(
                format!("`{name}` is a group, which can only be accepted"),
                "name one of its tests, as `cargo selftest review --list` does",
            ));
        }
        for (group, audit) in named {
            let is_left = |other: &&String| orders.iter().all(|it| it.name != **other);
            if let Some(other) = group.heading.with.iter().find(is_left) {
                return Err(Error::usage(
                    format!("the results of `{name}` show the change at `{other}` too"),
                    format!(
                        "add `--accept {other}` if you meant that as well, or take it back first; nothing was accepted"
                    ),
                ));
            }
            each.extend(group.open_tests(audit).into_iter().map(|at| Order {
                name: audit.tests[at].id.clone(),
                decision: decision.clone(),
                seen: None,
            }));
        }
    }
    Ok(each)
}
