//! The methods of iterators: those that extend a chain, and those that pull from it.

use heck::ToUpperCamelCase;
use selftest_base::ty::Ty;
use selftest_base::ty::shape::{OPTION, RESULT};

use super::calls::Site;
use super::iterators::{ADAPTORS, Pull};
use super::latent::Latent;
use super::types::{argument, boolean, is_vague, nth, option};
use super::walker::Walker;
use crate::index::listed;

/// Those that go on to the end.
const EXHAUSTING: &str = "collect count fold for_each last max max_by max_by_key min min_by \
    min_by_key partition product reduce rfold sum unzip";
const SHORT_CIRCUITING: &str = "all any find find_map nth nth_back position rfind rposition \
    try_fold try_for_each";
const STEPPING: &str = "next next_back next_if next_if_eq peek peek_mut";

pub fn is_consumer(method: &str) -> bool {
    listed(EXHAUSTING, method) || listed(SHORT_CIRCUITING, method) || listed(STEPPING, method)
}

pub fn is_iterator_method(method: &str) -> bool {
    listed(ADAPTORS, method) || is_consumer(method)
}

impl Walker<'_> {
    /// `None` if iterators have no such method.
    pub fn iterator_method(
        &mut self,
        iterator: &Ty,
        method: &str,
        args: &[Ty],
        site: Site,
    ) -> Option<Ty> {
        let last = args.last().cloned().unwrap_or_else(Ty::unknown);
        Some(match method {
            "by_ref" | "into_iter" | "clone" => iterator.clone(),
            "chain" | "zip" => {
                let other = self.iterator_of(&last);
                if method == "zip" {
                    self.measure(iterator);
                }
                self.latent(Latent::Adaptor(method.to_owned(), iterator.clone(), other))
            }
            "len" | "size_hint" => {
                self.measure(iterator);
                if method == "len" {
                    Ty::plain("usize")
                } else {
                    Ty::unknown()
                }
            }
            "next" | "next_back" | "peek" | "peek_mut" => {
                let backwards = method == "next_back";
                let item = self.pull_once(
                    iterator,
                    Pull {
                        backwards,
                        ..Pull::NEXT
                    },
                );
                option(if method.starts_with("peek") {
                    item.borrowed(false)
                } else {
                    item
                })
            }
            _ if listed(ADAPTORS, method) => {
                self.latent(Latent::Adaptor(method.to_owned(), iterator.clone(), last))
            }
            "collect" => {
                let target = site.generics.first().unwrap_or(site.expected);
                self.collect(iterator, &self.refined(target, site.expected))
            }
            _ if is_consumer(method) => self.consume(iterator, method, args, site),
            "eq" | "ne" | "cmp" | "partial_cmp" | "lt" | "le" | "gt" | "ge" => {
                let other = self.iterator_of(&last);
                let pairs = self.latent(Latent::Adaptor(
                    "zip".to_owned(),
                    iterator.clone(),
                    other.clone(),
                ));
                self.drain(&pairs, true, |walker, pair| {
                    walker.delegate(pair, "PartialEq PartialOrd Ord")
                });
                self.optionally(|walker| walker.pull_once(&other, Pull::NEXT));
                Ty::unknown()
            }
            _ => return None,
        })
    }

    /// Asks the sources of a chain for their size.
    fn measure(&mut self, iterator: &Ty) {
        let (services, _) = self.aside(|walker| walker.pull_once(iterator, Pull::ANY));
        let measures =
            |&service: &usize| listed("len size_hint", &self.program.function(service).name);
        self.graph
            .star(&services.into_iter().filter(measures).collect());
    }

    /// Pulls item after item, and returns their type.
    pub fn drain(
        &mut self,
        iterator: &Ty,
        may_stop: bool,
        each: impl FnOnce(&mut Self, &Ty),
    ) -> Ty {
        self.drain_with(iterator, Pull::ANY, may_stop, each)
    }

    fn drain_with(
        &mut self,
        iterator: &Ty,
        how: Pull,
        may_stop: bool,
        each: impl FnOnce(&mut Self, &Ty),
    ) -> Ty {
        let (head, done) = (self.graph.advance(), self.graph.fresh());
        let item = self.pull(iterator, how, done);
        each(self, &item);
        if may_stop {
            self.graph.fork(done);
        }
        self.graph.fork(head);
        self.graph.at = done;
        item
    }

    pub fn collect(&mut self, iterator: &Ty, target: &Ty) -> Ty {
        let is_fallible = target.is(RESULT) || target.is(OPTION);
        let collection = if is_fallible {
            argument(target, 0)
        } else {
            target.clone()
        };
        let args = std::slice::from_ref(iterator);
        if self
            .program
            .implements(&collection, "FromIterator", "from_iter")
        {
            self.make(&collection, "FromIterator", "from_iter", args);
            return target.clone();
        }
        if is_vague(&collection) {
            self.make(&collection, "FromIterator", "from_iter", &[Ty::unknown()]);
        }
        let (may_stop, skipped) = (is_fallible || is_vague(target), self.graph.at);
        let item = self.drain(iterator, may_stop, |walker, _| walker.look_up(&collection));
        if is_vague(&collection) && self.program.named("from_iter").next().is_some() {
            let end = self.graph.advance();
            self.graph.at = skipped;
            self.graph.enter(end);
        }
        let filled = match (target.path(), item) {
            (Some(path), Ty::Tuple(pair)) if path.ends_with("Map") => Ty::named(path, pair),
            (Some(path), item) if !is_fallible && !target.type_args().is_empty() => {
                Ty::named(path, [item])
            }
            (_, item) if self.holds_latent(&item) => {
                self.latent(Latent::Held("collect".to_owned(), vec![item]))
            }
            _ => Ty::unknown(),
        };
        self.refined(target, &filled)
    }

    fn consume(&mut self, iterator: &Ty, method: &str, args: &[Ty], site: Site) -> Ty {
        let how = Pull {
            backwards: listed("nth_back rfind rfold rposition", method),
            ..Pull::ANY
        };
        let total = site.generics.first().unwrap_or(site.expected);
        if listed("sum product", method)
            && self
                .make(
                    total,
                    &method.to_upper_camel_case(),
                    method,
                    std::slice::from_ref(iterator),
                )
                .is_some()
            && !is_vague(total)
        {
            return total.clone();
        }
        let (closure, text) = (
            args.last().cloned().unwrap_or_else(Ty::unknown),
            format!("{method}()"),
        );
        let mut made = Ty::unknown();
        let item = self.drain_with(
            iterator,
            how,
            !listed(EXHAUSTING, method),
            |walker, item| {
                let apply =
                    |walker: &mut Self, args| walker.apply(&closure, args, &text, &Ty::unknown());
                let (item, borrowed) = (item.clone(), item.clone().borrowed(false));
                match method {
                    "fold" | "rfold" | "try_fold" => made = apply(walker, vec![nth(args, 0), item]),
                    // The first item has nothing to be compared with.
                    "reduce" => _ = walker.optionally(|walker| apply(walker, vec![item; 2])),
                    "max_by" | "min_by" => {
                        _ = walker.optionally(|walker| apply(walker, vec![borrowed; 2]))
                    }
                    "max" | "min" => walker.delegate(&item, "Ord PartialOrd"),
                    "max_by_key" | "min_by_key" => {
                        let key = apply(walker, vec![borrowed]);
                        walker.delegate(&key, "Ord PartialOrd");
                    }
                    "find" | "rfind" | "partition" | "next_if" => _ = apply(walker, vec![borrowed]),
                    "all" | "any" | "find_map" | "for_each" | "position" | "rposition"
                    | "try_for_each" => {
                        made = apply(walker, vec![item]);
                    }
                    _ => {}
                }
            },
        );
        match method {
            "all" | "any" => boolean(),
            "count" => Ty::plain("usize"),
            "position" | "rposition" => option(Ty::plain("usize")),
            "fold" | "rfold" => self.merged(vec![nth(args, 0), made]),
            "find_map" | "for_each" | "try_fold" | "try_for_each" => made,
            "sum" | "product" if is_vague(total) && item.peeled().is_scalar() => {
                item.peeled().clone()
            }
            "sum" | "product" => total.clone(),
            "partition" | "unzip" => site.expected.clone(),
            _ => option(item),
        }
    }
}
