//! Preconditions, checks of a state around a call, and snapshots.

use std::cell::Cell;
use std::collections::HashMap;

use selftest::__private::{ending_of, observe};
use selftest::arbiter::Evidence;
use selftest::state::{self, Restore};
use selftest::verdict::Verdict::{Error, Fail, Inconclusive, Pass};

#[derive(Debug)]
struct Shop {
    stock: HashMap<&'static str, u32>,
    orders: Vec<u32>,
    clock: u64,
}

const AFTER_A_SALE: &str = r#"Shop { stock: {"mug": 7, "teapot": 2}, orders: [1], clock: _ }"#;

fn shop() -> Shop {
    Shop {
        stock: [("teapot", 3), ("mug", 7)].into(),
        orders: Vec::new(),
        clock: 0,
    }
}

fn case(body: impl FnOnce()) -> Evidence {
    observe(None, || ending_of(body))
}

fn sale(sell: impl FnOnce(&mut Shop)) -> Evidence {
    case(|| {
        let mut shop = shop();
        let before = state::before("Shop::sell", &shop);
        sell(&mut shop);
        shop.clock += 1;
        before.expect_after(&shop, AFTER_A_SALE);
    })
}

#[test]
fn the_right_change_passes() {
    let evidence = sale(|shop| {
        shop.stock.insert("teapot", 2);
        shop.orders.push(1);
    });
    assert_eq!(evidence.verdict(), Some(Pass));
}

#[test]
fn a_missing_or_wrong_change_is_told_from_a_side_effect() {
    let evidence = sale(|shop| shop.stock.extend([("teapot", 1), ("mug", 6), ("spoon", 1)]));
    assert_eq!(evidence.verdict(), Some(Fail));
    assert_eq!(
        evidence.explanation(),
        r#"hidden failure (service Shop::sell): `state.orders[0]` is absent, and should be 1
hidden side effect (service Shop::sell): `state.stock["mug"]` is 6, and should have stayed 7
hidden side effect (service Shop::sell): `state.stock["spoon"]` is 1, and should have stayed absent
hidden failure (service Shop::sell): `state.stock["teapot"]` is 1, and should be 2"#
    );
}

#[test]
fn a_secret_that_differs_is_named_and_not_shown() {
    let state = |password: &str| {
        let url = format!("postgres://admin:{password}@db/shop");
        (HashMap::from([("password", password.to_owned())]), url)
    };
    let (old, new) = ("correct-horse", "battery-staple");
    let changed = case(|| state::before("log_in", &state(old)).expect_unchanged(&state(new)));
    let unfit = case(|| state::require("account", &state(new), &format!("{:?}", state(old))));
    for message in [changed.explanation(), unfit.explanation()] {
        assert!(
            message.contains(r#"`state.0["password"]` is "#) && message.contains("@db/shop"),
            "{message}"
        );
        assert!(
            !message.contains(old) && !message.contains(new),
            "{message}"
        );
    }
    for digit in '1'..='9' {
        let pin = |digit: char| HashMap::from([("password", digit.to_string())]);
        let evidence = case(|| state::before("log_in", &pin('0')).expect_unchanged(&pin(digit)));
        assert_eq!(evidence.verdict(), Some(Fail));
    }
}

#[test]
fn an_inquiry_must_change_nothing() {
    let evidence = case(|| state::before("peek", &(1, Some(2))).expect_unchanged(&(1, None::<u8>)));
    assert_eq!(
        evidence.explanation(),
        "hidden side effect (service peek): `state.1` is None, and should have stayed Some(2)"
    );
}

#[test]
fn an_unfit_state_is_inconclusive_even_where_a_panic_is_expected() {
    let body = || {
        state::require("shop", &shop(), "Shop { stock: _, orders: [], clock: 0 }");
        state::require("shop", &shop(), "Shop { stock: _, orders: [], clock: 5 }");
        unreachable!("the case goes no further");
    };
    for should_panic in [None, Some("")] {
        let evidence = observe(should_panic, || ending_of::<()>(body));
        assert_eq!(evidence.verdict(), Some(Inconclusive));
        assert_eq!(
            evidence.explanation(),
            "unfit state (context shop): `state.clock` is 0, and should be 5"
        );
    }
    assert_eq!(
        case(|| state::assume("it is open", false)).verdict(),
        Some(Inconclusive)
    );
}

#[test]
fn an_expected_panic_hides_no_fault() {
    let evidence = observe(Some(""), || {
        state::before("refuse", &1).expect_unchanged(&2);
        panic!("refused");
    });
    assert_eq!(evidence.verdict(), Some(Fail));
}

#[selftest::case]
#[should_panic(expected = "hidden side effect (service refuse)")]
fn a_case_may_expect_a_fault_by_its_kind() {
    state::before("refuse", &1).expect_unchanged(&2);
}

/// It takes any number, but complains of 13.
struct Counter(Cell<u32>);

impl Restore for Counter {
    type Snapshot = u32;
    type Error = &'static str;

    fn save(&self) -> Result<u32, &'static str> {
        Ok(self.0.get())
    }

    fn restore(&self, snapshot: &u32) -> Result<(), &'static str> {
        self.0.set(*snapshot);
        if *snapshot == 13 {
            Err("unlucky")
        } else {
            Ok(())
        }
    }
}

#[test]
fn the_earlier_state_comes_back_however_the_case_ends() {
    let counter = Counter(Cell::new(1));
    for (snapshot, verdict) in [(5, Pass), (6, Fail), (13, Error)] {
        let evidence = case(|| {
            let _installed = state::install(&counter, &snapshot);
            assert_eq!(counter.0.get(), 5);
        });
        assert_eq!((evidence.verdict(), counter.0.get()), (Some(verdict), 1));
    }
}

#[test]
#[should_panic(expected = "outside a case")]
fn no_snapshot_is_installed_outside_a_case() {
    drop(state::install(&Counter(Cell::new(1)), &2));
}
