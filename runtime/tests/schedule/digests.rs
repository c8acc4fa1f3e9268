use selftest::call_digests::{CallDigest, CallDigests};
use selftest::schedule::Limits;
use selftest::visit::Clue::{Departed, Unchecked};

use crate::system::{ended, failure, plan, run};

/// Each entry is by the visit of its position.
fn digests_of(digests: &[u16]) -> CallDigests {
    let entry = |(at, &digest)| CallDigest {
        digest,
        author: Some(at),
        is_hidden: false,
    };
    CallDigests(digests.iter().enumerate().map(entry).collect())
}

#[test]
fn only_the_first_departure_counts() {
    assert_eq!(
        digests_of(&[1, 7, 8]).clues(&[1, 2, 3], &[1, 7, 8]),
        [(1, Departed)]
    );
    assert_eq!(digests_of(&[1, 2, 3]).clues(&[1, 2, 3], &[1, 2, 3]), []);
    assert_eq!(digests_of(&[1, 7, 8]).clues(&[], &[1, 7, 8]), []);
}

#[test]
fn what_is_hidden_or_varies_is_neither_blamed_nor_cleared() {
    let mut now = digests_of(&[1, 5, 3, 9]);
    now.0[0].is_hidden = true;
    assert_eq!(
        now.clues(&[1, 2, 3, 4], &[1, 6, 3, 9]),
        [(0, Unchecked), (1, Unchecked), (3, Departed)]
    );
    assert_eq!(CallDigests::decode(&now.encode()), now);
}

#[test]
fn a_departure_tells_apart_services_that_always_run_together() {
    for (at, component) in ["a", "b", "c"].into_iter().enumerate() {
        let report = run(plan("abc"), Limits::default(), |case| {
            let mut evidence = ended(case, failure());
            evidence.visits[at].clue = Some(Departed);
            evidence.visits[2].panicked = true;
            evidence
        });
        assert_eq!(report.suspects[0].component, component);
    }
}
