//! What is left out so that a recording stays small.

use std::cell::OnceCell;
use std::rc::Rc;

use selftest::recording::TESTS_VAR;
use selftest::value::Value;

use crate::harness::{object, policy, record, record_given};

#[test]
fn large_values_are_capped() {
    #[derive(Debug)]
    struct Ring(OnceCell<Rc<Ring>>);
    #[derive(Debug)]
    struct Samples(#[expect(dead_code)] Vec<u16>);
    #[selftest::service]
    fn take(_text: &str, _list: Vec<u32>, _ring: &Ring, _samples: Samples) {}

    let recording = record(|| {
        let ring = Rc::new(Ring(OnceCell::new()));
        ring.0.get_or_init(|| Rc::clone(&ring));
        take(
            &"a".repeat(5000),
            vec![0; 100_000],
            &ring,
            Samples(vec![0; 1000]),
        );
    });
    let args = &recording.calls[0].args;
    assert_eq!([args[0].content(), args[2].content()], [&Value::Capped; 2]);
    for list in [&args[1], args[3].content().children().next().unwrap()] {
        assert!((500..=513).contains(&list.children().count()));
        assert_eq!(list.children().last(), Some(&Value::Capped));
    }
}

#[selftest::service]
fn spread(depth: u32, width: u32) {
    if depth > 0 {
        (0..width).for_each(|_| spread(depth - 1, width));
    }
}

#[test]
fn deep_calls_are_truncated() {
    let recording = record(|| spread(100, 1));
    let truncated: Vec<bool> = recording.calls.iter().map(|call| call.truncated).collect();
    assert_eq!(truncated, [&[true][..], &[false; 15]].concat());
}

#[test]
fn many_nested_calls_are_truncated() {
    let recording = record(|| spread(1, 1000));
    assert_eq!(recording.calls.len(), 257);
    assert!(recording.calls[256].truncated);
}

#[derive(Debug)]
struct Sum(u64);

#[selftest::component]
impl Sum {
    pub fn add(&mut self, n: u64) {
        self.0 += n;
    }
}

#[test]
fn a_long_loop_keeps_every_plain_argument_and_starves_no_other_thread() {
    const CALLS: u64 = 300_000;
    let recording = record(|| {
        let mut sum = Sum(0);
        (0..CALLS).for_each(|n| sum.add(n));
        std::thread::spawn(|| Sum(7).add(CALLS)).join().unwrap();
    });
    let numbers = recording.calls.iter().map(|call| call.args[1].clone());
    assert!(numbers.eq((0..=CALLS).map(|n| Value::Int(n.into()))));
    let [early, late, fresh] = [2, 299_999, 300_000].map(|at| object(&recording.calls[at].args[0]));
    assert_eq!(
        [early, late, fresh].map(|sum| sum.view.to_string()),
        ["Sum(1)", "Sum(44999550001)", "Sum(7)"]
    );
    assert_eq!(early.address, late.address);
}

#[test]
fn a_large_object_in_a_long_loop_is_seldom_viewed() {
    #[derive(Debug)]
    struct Table(#[expect(dead_code)] [u8; 400]);
    #[selftest::service]
    fn look(_table: &Table) {}

    let recording = record(|| (0..6000).for_each(|_| look(&Table([0; 400]))));
    let viewed = recording
        .calls
        .iter()
        .filter(|call| object(&call.args[0]).view != Value::Opaque);
    assert_eq!(viewed.count(), 2000);
}

#[test]
fn a_site_that_has_written_much_is_sampled() {
    #[selftest::service]
    fn store(_pages: &[[u8; 4000]; 12]) {}
    let recording = record(|| (0..3000).for_each(|_| store(&[[0; 4000]; 12])));
    assert!(
        (1000..1150).contains(&recording.calls.len()),
        "{}",
        recording.calls.len()
    );
}

#[test]
fn a_test_that_loops_is_cut_short_but_for_its_sweeps_and_its_rare_calls() {
    #[selftest::service]
    fn sweep(_number: u32) {}
    #[selftest::service]
    fn rare(_sum: &Sum) {}
    let recording = record_given((TESTS_VAR, "1"), Some(policy()), || {
        let mut sum = Sum(0);
        (0..50_000).for_each(|n| sum.add(n));
        (0..50_000).for_each(sweep);
        rare(&sum);
        std::thread::spawn(|| Sum(7).add(1)).join().unwrap();
    });
    let of = |name: &str| {
        let calls = recording.calls.iter();
        Vec::from_iter(calls.filter(|call| call.signature.site.function == name))
    };
    let added = of("add");
    assert!((1000..15_000).contains(&added.len()), "{}", added.len());
    let last = object(&added[added.len() - 1].args[0]);
    assert_eq!(last.view.to_string(), "Sum(7)");
    assert_eq!((of("sweep").len(), of("rare").len()), (50_000, 1));
}
