use red_black_tree::{IntList, IntSet, RedBlackTree, most_levels};

#[selftest::case]
#[selftest::category(AddTests)]
fn a_thousand_keys_in_order_stay_shallow() {
    let mut tree = RedBlackTree::new(&IntList::new("").unwrap());
    for key in 0..1000 {
        assert!(tree.add(key));
    }
    assert!(tree.integrity());
    assert!(tree.height() <= most_levels(1000));
}

#[selftest::case]
#[selftest::category(DeleteTests)]
fn every_deletion_keeps_the_rules() {
    let mut tree = RedBlackTree::new(&IntList::new("").unwrap());
    for step in 0..101 {
        tree.add(step * 37 % 101);
    }
    for step in 0..101 {
        assert!(tree.delete(step * 59 % 101));
        assert!(tree.integrity());
    }
    assert_eq!(tree.count(), 0);
}
