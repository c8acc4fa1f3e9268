//! The cases of `testlets!`, which are known only once their definitions have run.

use std::sync::{Mutex, OnceLock};

use super::registry::{Body, EmbeddedCase, List, Node, Setting};
use crate::testlet::harness::{Case, Testlets};
use crate::wire::TESTLET_CATEGORY;

static TESTLETS: Mutex<List<&'static Testlets>> = Mutex::new(None);

pub fn enter_testlets(node: &'static Node<&'static Testlets>, testlets: &'static Testlets) {
    node.enter(&TESTLETS, testlets);
}

pub(super) fn cases() -> impl Iterator<Item = EmbeddedCase> {
    static CASES: OnceLock<Vec<(String, Setting, Case)>> = OnceLock::new();
    let of = |testlets: &'static Testlets| {
        testlets.cases().map(|case| {
            let setting = Setting {
                module: testlets.module,
                categories: &[TESTLET_CATEGORY],
                should_panic: None,
                ignore: None,
                read_only: case.is_read_only,
            };
            (case.name(), setting, case)
        })
    };
    let all = CASES.get_or_init(|| Node::items(&TESTLETS).into_iter().flat_map(of).collect());
    all.iter().map(|(name, setting, case)| EmbeddedCase {
        function: name,
        mentions: "",
        setting,
        body: Body::Testlet(case),
    })
}
