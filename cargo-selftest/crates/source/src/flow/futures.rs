//! `.await`, `join!` and `select!`.

use selftest_base::ty::Ty;

use super::graph::Services;
use super::implicit;
use super::latent::Latent;
use super::types::{argument, associated, innermost, is_unknown, is_vague, nth, result};
use super::walker::Walker;
use crate::index::body::{Arm, Expr};

/// Every order of so many futures is spelled out, with a state for each subset.
const MAX_ORDERED: usize = 5;

pub fn wait_for(walker: &mut Walker, future: &Ty) -> Ty {
    let future = innermost(walker.program.index, future);
    walker.step(|walker| match walker.latents.get(&future).as_deref() {
        Some(Latent::Block(code, scope, args)) => {
            walker.run_closure(code, scope, args, "async", &Ty::unknown())
        }
        Some(Latent::Call(function, args, generics)) => walker.run(*function, args, generics),
        Some(Latent::Either(options)) => {
            let outputs = walker.one_of(options, wait_for);
            walker.latents.common(outputs)
        }
        Some(Latent::Held(function, parts)) => walker.release(parts, function),
        _ => poll(walker, &future),
    })
}

fn poll(walker: &mut Walker, future: &Ty) -> Ty {
    if is_vague(future) {
        walker.run_escaped();
    }
    let head = walker.graph.advance();
    let polled = implicit::call_trait(walker, "Future", "poll", std::slice::from_ref(future));
    walker.graph.fork(head);
    match polled {
        Some(polled) if !is_unknown(&polled) => argument(&polled, 0),
        _ => associated(future, "Output"),
    }
}

pub fn join<'a>(walker: &mut Walker<'a>, futures: &'a [Expr], stops_early: bool) -> Ty {
    let outputs = concurrently(walker, futures, stops_early);
    if stops_early {
        let values = outputs.iter().map(|output| argument(output, 0));
        result(Ty::Tuple(values.collect()), Ty::unknown())
    } else {
        Ty::Tuple(outputs)
    }
}

pub fn select<'a>(
    walker: &mut Walker<'a>,
    futures: &'a [Expr],
    arms: &'a [Arm],
    expected: &Ty,
) -> Ty {
    let outputs = concurrently(walker, futures, true);
    walker.arms(arms, |position| nth(&outputs, position), expected)
}

fn concurrently<'a>(walker: &mut Walker<'a>, futures: &'a [Expr], stops_early: bool) -> Vec<Ty> {
    let (mut all, mut starts, mut outputs) = (Services::new(), Vec::new(), Vec::new());
    let mut are_single_calls = true;
    for future in walker.values(futures) {
        let (services, output) = walker.aside(|walker| wait_for(walker, &future));
        match walker
            .latents
            .get(&innermost(walker.program.index, &future))
            .as_deref()
        {
            Some(Latent::Call(function, ..)) if walker.program.is_service(*function) => {
                starts.push(*function);
            }
            _ => are_single_calls &= services.is_empty(),
        }
        all.extend(services);
        outputs.push(output);
    }
    if are_single_calls && starts.len() <= MAX_ORDERED {
        in_any_order(walker, &starts, stops_early);
    } else {
        walker.doubt("it runs futures side by side");
        walker.graph.star(&all);
    }
    outputs
}

fn in_any_order(walker: &mut Walker, services: &[usize], stops_early: bool) {
    let subsets: Vec<_> = (0..1 << services.len())
        .map(|_| walker.graph.fresh())
        .collect();
    let end = subsets[subsets.len() - 1];
    walker.graph.fork(subsets[0]);
    for (started, &state) in subsets.iter().enumerate() {
        for (position, &service) in services.iter().enumerate() {
            if started & 1 << position == 0 {
                walker.graph.at = state;
                if stops_early {
                    walker.graph.fork(end);
                }
                walker.graph.call(service);
                walker.graph.fork(subsets[started | 1 << position]);
            }
        }
    }
    walker.graph.at = end;
}
