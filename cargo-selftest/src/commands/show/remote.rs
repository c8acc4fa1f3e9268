//! The requests between processes, as facts about the services at their two ends.

use std::collections::BTreeMap;

use selftest::recording::Signature;
use selftest_cases::subject::Subject;
use selftest_events::{Fact, Party, Remote};
use selftest_models::transactions::{End, Transactions};
use selftest_workflow::project::Project;

pub struct Remotes<'t>(Vec<Route<'t>>);

struct Route<'t> {
    consumer: Option<&'t Signature>,
    provider: &'t Signature,
    remote: Remote,
}

impl<'t> Remotes<'t> {
    pub fn new(transactions: &'t Transactions, projects: &[Project]) -> Remotes<'t> {
        // A package that is not among these has no index, and so no ids.
        let name = |signature: &Signature| {
            let crates = projects.iter().flat_map(|project| &project.crates);
            let mut functions = crates.filter_map(|found| {
                Some(&found.subject.index.functions[found.subject.locate(signature)?])
            });
            let own = functions.find(|function| function.foreign_crate.is_none());
            own.map_or_else(|| signature.label(), |function| function.id.clone())
        };
        let party = |end: &End, service: Option<&Signature>| Party {
            service: service.map(name),
            program: end.program.to_string(),
            package: service.unwrap_or(&end.signature).site.package.clone(),
        };
        let route = |(sender, server, requests): (&'t End, &'t End, usize)| {
            // A service may do its I/O itself.
            let consumer = match sender.signature.site.is_external {
                true => sender.caller.as_deref(),
                false => Some(&*sender.signature),
            };
            Route {
                consumer,
                provider: &server.signature,
                remote: Remote {
                    consumer: party(sender, consumer),
                    call: name(&sender.signature),
                    provider: party(server, Some(&server.signature)),
                    requests,
                },
            }
        };
        Remotes(transactions.routes().map(route).collect())
    }

    /// The service is given by its position in the subject's index.
    pub fn of_service(&self, subject: &Subject, service: usize) -> impl Iterator<Item = Fact> {
        let is_it = |signature: &Signature| subject.locate(signature) == Some(service);
        let made = self.select(|route| route.consumer.is_some_and(is_it));
        let served = self.select(|route| is_it(route.provider));
        let made = made.into_iter().map(Fact::ServedBy);
        made.chain(served.into_iter().map(Fact::CalledFrom))
    }

    pub fn of_no_service(&self) -> impl Iterator<Item = Fact> {
        let made = self.select(|route| route.consumer.is_none());
        made.into_iter().map(Fact::ServedBy)
    }

    /// The wanted routes, sorted. A function that moved between two recordings has two, which are added
    /// up.
    fn select(&self, is_wanted: impl Fn(&Route) -> bool) -> Vec<Remote> {
        let mut totals: BTreeMap<Remote, usize> = BTreeMap::new();
        for Route { remote, .. } in self.0.iter().filter(|route| is_wanted(route)) {
            let ends = Remote {
                requests: 0,
                ..remote.clone()
            };
            *totals.entry(ends).or_default() += remote.requests;
        }
        let total = |(ends, requests)| Remote { requests, ..ends };
        totals.into_iter().map(total).collect()
    }
}
