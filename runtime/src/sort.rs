//! One sort for every type. The library's is compiled anew for each, in every user's build, and adds
//! about 10 kB to a deployed binary each time.

use std::cmp::Ordering;

/// It is stable.
pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    for (one, other) in swaps(items.len(), &|one, other| {
        compare(&items[one], &items[other])
    }) {
        items.swap(one, other);
    }
}

fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut swaps = Vec::new();
    if (1..length).all(|at| compare(at - 1, at).is_le()) {
        return swaps;
    }
    let mut sources = Vec::from_iter(0..length);
    sources.sort_unstable_by(|&one, &other| compare(one, other).then(one.cmp(&other)));
    for start in 0..length {
        let mut at = start;
        loop {
            let source = std::mem::replace(&mut sources[at], at);
            if source == start {
                break;
            }
            swaps.push((at, source));
            at = source;
        }
    }
    swaps
}

#[test]
fn it_sorts_as_the_stable_sort_does() {
    let mut rng = fastrand::Rng::with_seed(0);
    for length in 0..100 {
        let mut ours = Vec::from_iter((0..length).map(|at| (rng.u8(..10), at)));
        let mut theirs = ours.clone();
        sort_by(&mut ours, |one, other| one.0.cmp(&other.0));
        theirs.sort_by_key(|item| item.0);
        assert_eq!(ours, theirs);
    }
}
