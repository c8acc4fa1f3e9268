//! `.await`, `join!` and `select!`.

use selftest_base::ty::Ty;

use super::graph::Services;
use super::latent::Latent;
use super::types::{argument, associated, innermost, is_unknown, is_vague, nth, result};
use super::walker::Walker;
use crate::index::body::{Arm, Expr};

/// Every order of so many futures is spelled out, with a state for each subset.
const MAX_ORDERED: usize = 5;

impl<'a> Walker<'a> {
    pub fn wait_for(&mut self, future: &Ty) -> Ty {
        let future = innermost(self.program.index, future);
        self.step(|walker| match walker.latent_of(&future).as_deref() {
            Some(Latent::Block(code, scope, args)) => {
                walker.run_closure(code, scope, args, "async", &Ty::unknown())
            }
            Some(Latent::Call(function, args, generics)) => walker.run(*function, args, generics),
            Some(Latent::Either(options)) => {
                let outputs = walker.one_of(options, Self::wait_for);
                walker.common(outputs)
            }
            Some(Latent::Held(function, parts)) => walker.release(parts, function),
            _ => walker.poll(&future),
        })
    }

    fn poll(&mut self, future: &Ty) -> Ty {
        if is_vague(future) {
            self.run_escaped();
        }
        let head = self.graph.advance();
        let polled = self.call_trait("Future", "poll", std::slice::from_ref(future));
        self.graph.fork(head);
        match polled {
            Some(polled) if !is_unknown(&polled) => argument(&polled, 0),
            _ => associated(future, "Output"),
        }
    }

    pub fn join(&mut self, futures: &'a [Expr], stops_early: bool) -> Ty {
        let outputs = self.concurrently(futures, stops_early);
        if stops_early {
            let values = outputs.iter().map(|output| argument(output, 0));
            result(Ty::Tuple(values.collect()), Ty::unknown())
        } else {
            Ty::Tuple(outputs)
        }
    }

    pub fn select(&mut self, futures: &'a [Expr], arms: &'a [Arm], expected: &Ty) -> Ty {
        let outputs = self.concurrently(futures, true);
        self.arms(arms, |position| nth(&outputs, position), expected)
    }

    fn concurrently(&mut self, futures: &'a [Expr], stops_early: bool) -> Vec<Ty> {
        let (mut all, mut starts, mut outputs) = (Services::new(), Vec::new(), Vec::new());
        let mut are_single_calls = true;
        for future in self.values(futures) {
            let (services, output) = self.aside(|walker| walker.wait_for(&future));
            match self
                .latent_of(&innermost(self.program.index, &future))
                .as_deref()
            {
                Some(Latent::Call(function, ..)) if self.program.is_service(*function) => {
                    starts.push(*function);
                }
                _ => are_single_calls &= services.is_empty(),
            }
            all.extend(services);
            outputs.push(output);
        }
        if are_single_calls && starts.len() <= MAX_ORDERED {
            self.in_any_order(&starts, stops_early);
        } else {
            self.doubts
                .insert("it runs futures side by side".to_owned());
            self.graph.star(&all);
        }
        outputs
    }

    fn in_any_order(&mut self, services: &[usize], stops_early: bool) {
        let subsets: Vec<_> = (0..1 << services.len())
            .map(|_| self.graph.fresh())
            .collect();
        let end = subsets[subsets.len() - 1];
        self.graph.fork(subsets[0]);
        for (started, &state) in subsets.iter().enumerate() {
            for (position, &service) in services.iter().enumerate() {
                if started & 1 << position == 0 {
                    self.graph.at = state;
                    if stops_early {
                        self.graph.fork(end);
                    }
                    self.graph.call(service);
                    self.graph.fork(subsets[started | 1 << position]);
                }
            }
        }
        self.graph.at = end;
    }
}
