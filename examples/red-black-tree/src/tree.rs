use crate::{IntList, IntSet};

type Link = Option<Box<Node>>;

#[derive(Debug)]
struct Node {
    key: i32,
    is_red: bool,
    /// The smaller keys, then the greater.
    children: [Link; 2],
}

#[derive(Debug)]
pub struct RedBlackTree {
    root: Link,
}

#[selftest::component]
impl RedBlackTree {
    pub fn new(keys: &IntList) -> RedBlackTree {
        let mut tree = RedBlackTree { root: None };
        for &key in &keys.0 {
            tree.add(key);
        }
        tree
    }

    pub fn height(&self) -> u32 {
        height(&self.root)
    }

    /// The mean of the keys, or 0 if there is none.
    pub fn mean(&self) -> f64 {
        sum(&self.root) as f64 / self.count().max(1) as f64
    }
}

#[selftest::component]
impl IntSet for RedBlackTree {
    fn add(&mut self, key: i32) -> bool {
        if self.find_key(key) {
            return false;
        }
        insert(&mut self.root, key);
        paint(&mut self.root, false);
        true
    }

    fn delete(&mut self, key: i32) -> bool {
        if !self.find_key(key) {
            return false;
        }
        remove(&mut self.root, key);
        paint(&mut self.root, false);
        true
    }

    fn find_key(&self, key: i32) -> bool {
        let mut link = &self.root;
        while let Some(node) = link {
            if node.key == key {
                return true;
            }
            link = &node.children[usize::from(key > node.key)];
        }
        false
    }

    fn count(&self) -> usize {
        count(&self.root)
    }

    fn integrity(&self) -> bool {
        !is_red(&self.root) && black_height(&self.root, i64::MIN, i64::MAX).is_some()
    }
}

fn is_red(link: &Link) -> bool {
    link.as_ref().is_some_and(|node| node.is_red)
}

fn paint(link: &mut Link, is_red: bool) {
    if let Some(node) = link {
        node.is_red = is_red;
    }
}

/// The child on this side takes the node's place, and its colour. The node becomes red.
fn lift(link: &mut Link, side: usize) {
    let Some(node) = link else { return };
    let Some(mut child) = node.children[side].take() else {
        return;
    };
    node.children[side] = child.children[1 - side].take();
    (child.is_red, node.is_red) = (node.is_red, true);
    child.children[1 - side] = link.take();
    *link = Some(child);
}

fn insert(link: &mut Link, key: i32) {
    let Some(node) = link else {
        *link = Some(Box::new(Node {
            key,
            is_red: true,
            children: [None, None],
        }));
        return;
    };
    let side = usize::from(key > node.key);
    insert(&mut node.children[side], key);
    let Some(child) = node.children[side].as_ref().filter(|child| child.is_red) else {
        return;
    };
    let (outer, inner) = (
        is_red(&child.children[side]),
        is_red(&child.children[1 - side]),
    );
    if !outer && !inner {
        return;
    }
    if is_red(&node.children[1 - side]) {
        node.is_red = true;
        node.children
            .iter_mut()
            .for_each(|child| paint(child, false));
        return;
    }
    if inner {
        lift(&mut node.children[side], 1 - side);
    }
    lift(link, side);
}

/// Returns whether the paths through the link have lost a black node.
fn remove(link: &mut Link, mut key: i32) -> bool {
    let Some(node) = link else { return false };
    if node.key == key {
        let [Some(_), Some(greater)] = &node.children else {
            let child = node.children.iter_mut().find_map(Option::take);
            let is_shorter = !node.is_red && child.is_none();
            *link = child;
            paint(link, false);
            return is_shorter;
        };
        key = least(greater);
        node.key = key;
    }
    let side = usize::from(key >= node.key);
    remove(&mut node.children[side], key) && restore(link, side)
}

/// Makes up for a black node that this side has lost. Returns whether the whole link lacks one now.
fn restore(link: &mut Link, side: usize) -> bool {
    let (Some(node), other) = (link.as_mut(), 1 - side) else {
        return false;
    };
    let was_red = node.is_red;
    let Some(sibling) = &mut node.children[other] else {
        return false;
    };
    if sibling.is_red {
        lift(link, other);
        return link
            .as_mut()
            .is_some_and(|top| restore(&mut top.children[side], side));
    }
    if !sibling.children.iter().any(is_red) {
        (sibling.is_red, node.is_red) = (true, false);
        return !was_red;
    }
    if !is_red(&sibling.children[other]) {
        lift(&mut node.children[other], side);
    }
    lift(link, other);
    link.iter_mut()
        .flat_map(|top| &mut top.children)
        .for_each(|child| paint(child, false));
    false
}

fn least(node: &Node) -> i32 {
    node.children[0].as_deref().map_or(node.key, least)
}

fn count(link: &Link) -> usize {
    link.as_ref()
        .map_or(0, |node| 1 + node.children.iter().map(count).sum::<usize>())
}

fn sum(link: &Link) -> i64 {
    link.as_ref().map_or(0, |node| {
        i64::from(node.key) + node.children.iter().map(sum).sum::<i64>()
    })
}

fn height(link: &Link) -> u32 {
    link.as_ref().map_or(0, |node| {
        1 + height(&node.children[0]).max(height(&node.children[1]))
    })
}

/// `None` if a key is out of order, a red node has a red child, or two paths differ in their black nodes.
fn black_height(link: &Link, above: i64, below: i64) -> Option<u32> {
    let Some(node) = link else { return Some(0) };
    let key = i64::from(node.key);
    if key <= above || key >= below || (node.is_red && node.children.iter().any(is_red)) {
        return None;
    }
    let smaller = black_height(&node.children[0], above, key)?;
    let greater = black_height(&node.children[1], key, below)?;
    (smaller == greater).then_some(smaller + u32::from(!node.is_red))
}
