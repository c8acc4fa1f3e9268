use crate::{IntList, IntSet};

#[derive(Debug)]
pub struct SortedList(Vec<i32>);

#[selftest::component]
impl SortedList {
    pub fn new(keys: &IntList) -> SortedList {
        let mut list = SortedList(Vec::new());
        for &key in &keys.0 {
            list.add(key);
        }
        list
    }
}

#[selftest::component]
impl IntSet for SortedList {
    fn add(&mut self, key: i32) -> bool {
        let Err(place) = self.0.binary_search(&key) else {
            return false;
        };
        self.0.insert(place, key);
        true
    }

    fn delete(&mut self, key: i32) -> bool {
        let place = self.0.binary_search(&key);
        place.map(|place| self.0.remove(place)).is_ok()
    }

    fn find_key(&self, key: i32) -> bool {
        self.0.binary_search(&key).is_ok()
    }

    fn count(&self) -> usize {
        self.0.len()
    }

    fn integrity(&self) -> bool {
        self.0.is_sorted_by(|one, next| one < next)
    }
}
