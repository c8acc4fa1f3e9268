//! Joins the requests that one process sent to the calls that served them in another.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use selftest::recording::{Direction, Link, Signature, Site};
use selftest_base::exit::Result;

/// How many requests one pass over the recordings holds. More take further passes.
const MOST_HELD: usize = 200_000;

/// Hands over the links of some recordings, each with a number for its process.
pub type Links<'l> = &'l dyn Fn(&mut dyn FnMut(usize, Link)) -> Result<()>;

/// A function of one program, as called by another.
pub struct End {
    pub program: Arc<str>,
    pub signature: Arc<Signature>,
    pub caller: Option<Arc<Signature>>,
}

#[derive(Default)]
pub struct Transactions {
    /// The transactions with a request that went from one process to another.
    pub spanning: usize,
    /// Requests that were sent, and that no recorded process served.
    pub unserved: usize,
    /// Requests whose header several functions sent, so that none can be named as the sender.
    pub ambiguous: usize,
    ends: Vec<End>,
    /// From a sender and a server, by their positions in `ends`, to the number of requests.
    requests: BTreeMap<(usize, usize), usize>,
}

/// What is known of one header.
#[derive(Default)]
struct Request {
    /// The processes and ends that sent it, each pair once.
    senders: Vec<(usize, usize)>,
    servers: Vec<(usize, usize)>,
}

impl Transactions {
    pub fn join(links: Links) -> Result<Transactions> {
        Transactions::join_holding(links, MOST_HELD)
    }

    /// Each pass takes the next smallest ids, so the requests of one transaction come in a row.
    fn join_holding(links: Links, most: usize) -> Result<Transactions> {
        let mut joined = Transactions::default();
        let mut positions: HashMap<(Arc<str>, Site, Option<Site>), usize> = HashMap::new();
        let (mut done, mut last_spanning) = (None, None);
        loop {
            let (mut held, mut is_cut) = (BTreeMap::<(u128, u64), Request>::new(), false);
            links(&mut |process, link| {
                let id = (link.trace, link.span);
                let is_beyond = held.len() == most && held.keys().next_back() < Some(&id);
                is_cut |= is_beyond;
                if Some(id) <= done || is_beyond {
                    return;
                }
                let caller = link.caller.filter(|_| link.direction == Direction::Sent);
                let caller_site = caller.as_ref().map(|caller| caller.site.clone());
                let key = (
                    link.program.clone(),
                    link.signature.site.clone(),
                    caller_site,
                );
                let end = *positions.entry(key).or_insert_with(|| {
                    joined.ends.push(End {
                        program: link.program,
                        signature: link.signature,
                        caller,
                    });
                    joined.ends.len() - 1
                });
                held.entry(id)
                    .or_default()
                    .add(link.direction, (process, end));
                is_cut |= held.len() > most && held.pop_last().is_some();
            })?;
            for (id @ (trace, _), request) in held {
                done = Some(id);
                if joined.count(&request) && last_spanning.replace(trace) != Some(trace) {
                    joined.spanning += 1;
                }
            }
            if !is_cut {
                return Ok(joined);
            }
        }
    }

    /// Returns whether the request went from one process to another.
    fn count(&mut self, Request { senders, servers }: &Request) -> bool {
        let [(process, sender)] = senders[..] else {
            self.ambiguous += usize::from(!senders.is_empty() && !servers.is_empty());
            return false;
        };
        self.unserved += usize::from(servers.is_empty());
        let mut spans = false;
        for (_, server) in servers.iter().filter(|(other, _)| *other != process) {
            *self.requests.entry((sender, *server)).or_default() += 1;
            spans = true;
        }
        spans
    }

    /// Each sender and server, with the number of requests between them.
    pub fn routes(&self) -> impl Iterator<Item = (&End, &End, usize)> {
        let requests = self.requests.iter();
        requests.map(|((sender, server), count)| (&self.ends[*sender], &self.ends[*server], *count))
    }
}

impl Request {
    fn add(&mut self, direction: Direction, end: (usize, usize)) {
        let ends = match direction {
            Direction::Sent => &mut self.senders,
            Direction::Received => &mut self.servers,
        };
        if !ends.contains(&end) {
            // Nearly every request has one of each.
            ends.reserve_exact(1);
            ends.push(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(direction: Direction, function: &str, (trace, span): (u128, u64)) -> Link {
        let site = Site {
            package: "shop".into(),
            module: "shop".into(),
            file: "src/lib.rs".into(),
            line: 1,
            owner: None,
            trait_name: None,
            function: function.into(),
            is_external: direction == Direction::Sent,
        };
        let signature = Signature {
            site,
            self_type: None,
            generics: Vec::new(),
            params: Vec::new(),
            result: String::new(),
        };
        Link {
            direction,
            trace,
            span,
            call: 1,
            signature: signature.into(),
            caller: None,
            program: "shop".into(),
        }
    }

    #[test]
    fn the_result_is_the_same_however_few_requests_are_held() {
        use Direction::{Received, Sent};
        let mut links = vec![
            (0, link(Sent, "lost", (50, 1))),
            (1, link(Received, "from_a_browser", (51, 1))),
            (0, link(Sent, "to_itself", (52, 1))),
            (0, link(Received, "itself", (52, 1))),
            (0, link(Sent, "one", (53, 1))),
            (0, link(Sent, "other", (53, 1))),
            (1, link(Received, "shared", (53, 1))),
        ];
        for trace in (1..=20).map(|number| number * 7 % 23) {
            links.push((0, link(Sent, "price", (trace, 1))));
            links.push((0, link(Sent, "stock", (trace, 2))));
            links.insert(0, (1, link(Received, "look_up", (trace, 1))));
            links.push((2, link(Received, "count", (trace, 2))));
        }
        let each = |take: &mut dyn FnMut(usize, Link)| {
            links
                .iter()
                .for_each(|(process, link)| take(*process, link.clone()));
            Ok(())
        };
        for most in [1, 3, 44, 100] {
            let joined = Transactions::join_holding(&each, most).unwrap();
            assert_eq!(
                (joined.spanning, joined.unserved, joined.ambiguous),
                (20, 1, 1)
            );
            let name = |end: &End| end.signature.site.function.clone();
            let routes = joined
                .routes()
                .map(|(from, to, count)| format!("{} {} {count}", name(from), name(to)));
            let mut routes = Vec::from_iter(routes);
            routes.sort();
            assert_eq!(routes, ["price look_up 20", "stock count 20"]);
        }
    }
}
