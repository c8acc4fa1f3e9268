//! Maps and sets, as lists of entries. A lookup branches on each key.

use std::cell::RefCell;

use selftest_source::program::types::{TUPLE, Type};

use super::Call;
use crate::machine::{Flow, Machine, misfit};
use crate::value::{Cell, List, Record, Val};

/// The key of an entry, and its value. In a set they are the same.
fn halves(list: &List, entry: &Cell) -> (Cell, Cell) {
    match entry.get() {
        Val::Record(pair) if list.is_map() => (pair.fields[0].clone(), pair.fields[1].clone()),
        _ => (entry.clone(), entry.clone()),
    }
}

impl Machine<'_> {
    /// Where the key is, or else where it belongs.
    fn look_up(&mut self, list: &RefCell<List>, key: &Val) -> Flow<Result<usize, usize>> {
        let list = list.borrow().clone();
        if let (Some(declared), Val::Open(..)) = (list.args.first(), key.peeled()) {
            self.ascribe(key, declared)?;
        }
        for (at, entry) in list.items.iter().enumerate() {
            let known = halves(&list, entry).0.get();
            if self.is_equal(key, &known)? {
                return Ok(Ok(at));
            }
            if list.kind.starts_with("BTree") && self.total_order(key, &known)?.is_lt() {
                return Ok(Err(at));
            }
        }
        Ok(Err(list.items.len()))
    }

    fn value_at(list: &RefCell<List>, at: usize) -> Cell {
        let list = list.borrow();
        halves(&list, &list.items[at]).1
    }

    /// `entry` is a pair for a map. Gives the value that it replaced.
    pub fn put(&mut self, list: &RefCell<List>, entry: Val) -> Flow<Option<Val>> {
        let model = List {
            items: list.borrow().items.first().cloned().into_iter().collect(),
            ..list.borrow().clone()
        };
        if model.is_map() && !matches!(entry, Val::Record(_)) {
            return misfit(&entry);
        }
        let declared = if model.is_map() {
            Type::named(TUPLE, model.args.iter().cloned())
        } else {
            model.args.first().cloned().unwrap_or(Type::Any)
        };
        self.ascribe(&entry, &declared)?;
        model
            .items
            .iter()
            .try_for_each(|first| self.agree(&first.get(), &entry))?;
        let entry = entry.cell();
        let (key, value) = halves(&model, &entry);
        Ok(match self.look_up(list, &key.get())? {
            Ok(at) => Some(Self::value_at(list, at).set(value.get())),
            Err(at) => {
                list.borrow_mut().items.insert(at, entry);
                None
            }
        })
    }

    /// Its entries, for what sees their order.
    pub(super) fn entries(&mut self, list: &RefCell<List>) -> Flow<Vec<(Cell, Cell)>> {
        let list = list.borrow().clone();
        if list.kind.starts_with("Hash") && list.items.len() > 1 {
            self.log.is_unordered = true;
            self.approximate("a hash table may have another order");
        }
        self.charge(list.items.len())?;
        Ok(list
            .items
            .iter()
            .map(|entry| halves(&list, entry))
            .collect())
    }

    pub(super) fn map_method(&mut self, call: &Call, list: &RefCell<List>) -> Flow<Option<Val>> {
        let (count, is_map) = (list.borrow().items.len(), list.borrow().is_map());
        let both = |this: &Self, (key, value): &(Cell, Cell)| {
            if is_map {
                this.tuple([key.reference(), value.reference()])
            } else {
                key.reference()
            }
        };
        Ok(Some(
            match (call.name.trim_end_matches("_mut"), &call.args[..]) {
                ("len", []) => Val::size(count),
                ("is_empty", []) => Val::bool(count == 0),
                ("reserve", [more]) => self.reserve(more)?,
                ("clear", []) => {
                    list.borrow_mut().items.clear();
                    self.unit()
                }
                ("insert", [item]) => Val::bool(self.put(list, item.clone())?.is_none()),
                ("insert", [_, _]) => self
                    .put(list, self.tuple(call.args.clone()))
                    .map(|old| self.option(old))?,
                ("extend", [more]) => self
                    .drain(more.clone())?
                    .into_iter()
                    .try_for_each(|entry| self.put(list, entry).map(drop))
                    .map(|()| self.unit())?,
                ("contains" | "contains_key", [key]) => Val::bool(self.look_up(list, key)?.is_ok()),
                ("get", [key]) => self.look_up(list, key).map(|at| {
                    self.option(at.ok().map(|at| Self::value_at(list, at).reference()))
                })?,
                ("remove", [key]) => {
                    let at = self.look_up(list, key)?.ok();
                    let old = at.map(|at| {
                        (
                            Self::value_at(list, at).get(),
                            list.borrow_mut().items.remove(at),
                        )
                            .0
                    });
                    if is_map {
                        self.option(old)
                    } else {
                        Val::bool(old.is_some())
                    }
                }
                ("entry", [key]) => {
                    self.standard("Entry", 0, [call.place.reference(), key.clone()])
                }
                ("first" | "first_key_value", []) => self
                    .entries(list)
                    .map(|entries| self.option(entries.first().map(|entry| both(self, entry))))?,
                ("last" | "last_key_value", []) => self
                    .entries(list)
                    .map(|entries| self.option(entries.last().map(|entry| both(self, entry))))?,
                ("pop_first", []) => {
                    self.option((count > 0).then(|| list.borrow_mut().items.remove(0).get()))
                }
                ("pop_last", []) => {
                    self.option(list.borrow_mut().items.pop().map(|entry| entry.get()))
                }
                ("retain", [keeps]) => self.retain_entries(list, keeps)?,
                (name @ ("iter" | "keys" | "values" | "into_keys" | "into_values"), []) => {
                    let entries = self.entries(list)?;
                    let items = entries.iter().map(|entry| match name {
                        "iter" => both(self, entry),
                        "keys" => entry.0.reference(),
                        "values" => entry.1.reference(),
                        "into_keys" => entry.0.get(),
                        _ => entry.1.get(),
                    });
                    self.iterate(Val::list("Vec", items.map(Val::cell).collect()))?
                }
                (name @ ("intersection" | "difference" | "is_subset" | "is_disjoint"), [other]) => {
                    self.compare_sets(name, list, other)?
                }
                _ => return Ok(None),
            },
        ))
    }

    fn retain_entries(&mut self, list: &RefCell<List>, keeps: &Val) -> Flow<Val> {
        let is_map = list.borrow().is_map();
        for (at, (key, value)) in self.entries(list)?.into_iter().enumerate().rev() {
            let args = [key.reference()]
                .into_iter()
                .chain(is_map.then(|| value.reference()))
                .collect();
            if !self
                .call(keeps, args)
                .and_then(|result| self.truth(&result))?
            {
                list.borrow_mut().items.remove(at);
            }
        }
        Ok(self.unit())
    }

    /// Models `intersection`, `difference`, `is_subset` and `is_disjoint`.
    fn compare_sets(&mut self, name: &str, list: &RefCell<List>, other: &Val) -> Flow<Val> {
        let mut kept = Vec::new();
        for (key, _) in self.entries(list)? {
            let is_shared = self.call_method("contains", other.clone(), [key.reference()])?;
            if self.truth(&is_shared)? == matches!(name, "intersection" | "is_disjoint") {
                kept.push(key.reference().cell());
            }
        }
        if name.starts_with("is_") {
            Ok(Val::bool(kept.is_empty()))
        } else {
            self.iterate(Val::list("Vec", kept))
        }
    }

    pub(super) fn entry_method(&mut self, call: &Call, entry: &Record) -> Flow<Option<Val>> {
        let (map, key) = (entry.fields[0].get().peeled(), entry.fields[1].get());
        let Val::List(list) = &map else {
            return Ok(None);
        };
        let value = match (call.name, &call.args[..], self.look_up(list, &key)?) {
            ("and_modify", [change], found) => {
                found
                    .ok()
                    .map(|at| self.call(change, vec![Self::value_at(list, at).reference()]))
                    .transpose()?;
                return Ok(Some(call.value.clone()));
            }
            ("or_insert", [value], Ok(at)) => {
                return self
                    .agree(value, &Self::value_at(list, at).get())
                    .map(|()| Some(Self::value_at(list, at).reference()));
            }
            ("or_insert_with" | "or_default", _, Ok(at)) => {
                return Ok(Some(Self::value_at(list, at).reference()));
            }
            ("or_insert", [value], _) => value.clone(),
            ("or_insert_with", [make], _) => self.call(make, Vec::new())?,
            ("or_default", [], _) => {
                let ty = self.wanted(Some(&self.type_of(&map).arg(1)));
                self.default_of(&ty)?
            }
            _ => return Ok(None),
        };
        let pair = self.tuple([key, value]);
        self.put(list, pair.clone())?;
        Ok(Some(halves(&list.borrow(), &pair.cell()).1.reference()))
    }
}
