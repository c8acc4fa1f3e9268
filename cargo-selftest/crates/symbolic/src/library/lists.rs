//! The methods that change a slice, a `Vec`, a `VecDeque` or a `BinaryHeap`.

use std::cell::RefCell;
use std::cmp::Ordering;

use selftest_source::index::listed;
use selftest_source::program::term::{Sort, Term};
use selftest_source::program::types::Type;

use super::Call;
use crate::machine::{Flow, Machine, misfit};
use crate::value::{Cell, List, Val};

const CHANGES: &str = "push push_back push_front pop pop_back pop_front insert remove swap_remove clear truncate resize extend \
    extend_from_slice append drain split_off retain retain_mut dedup swap reverse fill copy_from_slice clone_from_slice rotate_left \
    rotate_right sort sort_unstable sort_by sort_unstable_by sort_by_key sort_unstable_by_key into_sorted_vec";

impl Machine<'_> {
    pub(super) fn list_method(&mut self, call: &Call, list: &RefCell<List>) -> Flow<Option<Val>> {
        match (call.name, &call.args[..]) {
            ("reserve" | "reserve_exact", [more]) => return self.reserve(more).map(Some),
            ("shrink_to_fit", []) => return Ok(Some(self.unit())),
            (name, _) if !listed(CHANGES, name) => return self.slice_method(call, list),
            _ => {}
        }
        let (length, item_type, is_heap) = (
            list.borrow().len(),
            self.type_of(&call.value).arg(0),
            &*list.borrow().kind == "BinaryHeap",
        );
        self.pin(&length)?;
        list.borrow_mut().length = None;
        let mut items = std::mem::take(&mut list.borrow_mut().items);
        let result = self
            .change(call, &mut items, &item_type)
            .and_then(|result| {
                // A heap is kept sorted, so that its greatest item is its last.
                if is_heap {
                    self.sort(&items, &mut |this, one, other| this.total_order(one, other))?;
                }
                Ok(result)
            });
        list.borrow_mut().items = items;
        result
    }

    fn admit(&mut self, item: Val, ty: &Type) -> Flow<Cell> {
        self.ascribe(&item, ty)?;
        Ok(item.cell())
    }

    fn position(&mut self, at: &Val, limit: usize, message: &str) -> Flow<usize> {
        let at = self.scalar_of(at, Sort::USIZE)?;
        self.check(&at.lt(&Term::size(limit)), message)?;
        self.pin(&at)
    }

    fn change(&mut self, call: &Call, items: &mut Vec<Cell>, ty: &Type) -> Flow<Option<Val>> {
        let count = items.len();
        let is_deque = self.type_of(&call.value).name() == "VecDeque";
        if !matches!(
            call.name,
            "push" | "push_back" | "pop" | "pop_back" | "swap"
        ) {
            self.charge(count / 8)?;
        }
        match (call.name, &call.args[..]) {
            ("push" | "push_back", [item]) => items.push(self.admit(item.clone(), ty)?),
            ("push_front", [item]) => items.insert(0, self.admit(item.clone(), ty)?),
            ("insert", [at, item]) => items.insert(
                self.position(at, count + 1, "insertion index should be <= len")?,
                self.admit(item.clone(), ty)?,
            ),
            ("remove", [at]) if is_deque => {
                let at = self.count(at)?;
                return Ok(Some(
                    self.option((at < count).then(|| items.remove(at).get())),
                ));
            }
            ("clear", []) => items.clear(),
            ("truncate", [length]) => {
                let length = self.scalar_of(length, Sort::USIZE)?;
                if self.test(&length.lt(&Term::size(count)))? {
                    items.truncate(self.pin(&length)?);
                }
            }
            ("resize", [length, item]) => {
                let length = self.count(length)?;
                self.ascribe(item, ty)?;
                items.truncate(length);
                items.extend(self.repeated(item, &Val::size(length.saturating_sub(count)))?);
            }
            ("extend" | "extend_from_slice" | "append", [more]) => {
                self.extend_items(call, items, more, ty)?
            }
            ("retain" | "retain_mut", [keeps]) => {
                for item in std::mem::take(items) {
                    if self.satisfies(keeps, item.reference())? {
                        items.push(item);
                    }
                }
            }
            ("dedup", []) => {
                for item in std::mem::take(items) {
                    if !items
                        .last()
                        .map_or(Ok(false), |last| self.is_equal(&item.get(), &last.get()))?
                    {
                        items.push(item);
                    }
                }
            }
            ("into_sorted_vec", []) => return Ok(Some(Val::list("Vec", items.clone()))),
            _ => return self.take_out(call, items),
        }
        Ok(Some(self.unit()))
    }

    /// Models the methods that remove items and return them.
    fn take_out(&mut self, call: &Call, items: &mut Vec<Cell>) -> Flow<Option<Val>> {
        let count = items.len();
        Ok(Some(match (call.name, &call.args[..]) {
            ("pop" | "pop_back", []) => self.option(items.pop().map(|item| item.get())),
            ("pop_front", []) => self.option((count > 0).then(|| items.remove(0).get())),
            ("remove", [at]) => {
                let at = self.position(at, count, "removal index should be < len")?;
                items.remove(at).get()
            }
            ("swap_remove", [at]) => {
                let at = self.position(at, count, "swap_remove index should be < len")?;
                items.swap_remove(at).get()
            }
            ("drain", [range]) => {
                let (start, end) = self.bounds(range, &Term::size(count))?;
                let taken = items.drain(self.pin(&start)?..self.pin(&end)?).collect();
                self.iterate(Val::list("Vec", taken))?
            }
            ("split_off", [at]) => {
                let at = self.position(at, count + 1, "`at` split index should be <= len")?;
                Val::list("Vec", items.split_off(at))
            }
            _ => return self.rearrange(call, items),
        }))
    }

    fn extend_items(
        &mut self,
        call: &Call,
        items: &mut Vec<Cell>,
        more: &Val,
        ty: &Type,
    ) -> Flow<()> {
        // `Vec<T>` is also extended by `&T`, which copies.
        let copies = call.name != "extend"
            || !matches!(ty.name(), "&") && *ty != Type::Any && !matches!(ty, Type::Hole(_));
        for item in self.drain(more.clone())? {
            let item = match item {
                Val::Ref(target) if copies && *ty != Type::Text || call.name != "extend" => {
                    self.duplicate(&target.get())?
                }
                other => other,
            };
            items.push(self.admit(item, ty)?);
        }
        if call.name == "append" {
            self.call_method("clear", more.clone(), [])?;
        }
        Ok(())
    }

    /// These move values between the cells, which a slice shares with what it is a part of.
    fn rearrange(&mut self, call: &Call, items: &[Cell]) -> Flow<Option<Val>> {
        let count = items.len();
        if let ("swap", [one, other]) = (call.name, &call.args[..]) {
            let (one, other) = (
                self.position(one, count, "index out of bounds")?,
                self.position(other, count, "index out of bounds")?,
            );
            items[one].set(items[other].set(items[one].get()));
            return Ok(Some(self.unit()));
        }
        let mut values: Vec<Val> = items.iter().map(Cell::get).collect();
        match (call.name.replace("_unstable", "").as_str(), &call.args[..]) {
            ("reverse", []) => values.reverse(),
            ("rotate_left", [by]) => values.rotate_left(self.position(
                by,
                count + 1,
                "assertion failed: mid <= self.len()",
            )?),
            ("rotate_right", [by]) => values.rotate_right(self.position(
                by,
                count + 1,
                "assertion failed: k <= self.len()",
            )?),
            ("fill", [item]) => {
                values
                    .first()
                    .map_or(Ok(()), |first| self.agree(first, item))?;
                values = self
                    .repeated(item, &Val::size(count))?
                    .iter()
                    .map(Cell::get)
                    .collect();
            }
            ("copy_from_slice" | "clone_from_slice", [source]) => {
                let Val::List(list) = source.peeled() else {
                    return misfit(source);
                };
                let list = list.borrow().clone();
                self.agree(&Val::list("Slice", items.to_vec()), source)?;
                self.check(
                    &list.len().eq(&Term::size(count)),
                    "source slice length does not match destination slice length",
                )?;
                values = list
                    .items
                    .iter()
                    .map(|item| self.duplicate(&item.get()))
                    .collect::<Flow<_>>()?;
            }
            (name, args) => {
                let name = name.to_owned();
                self.sort(items, &mut |this, one, other| {
                    this.order_by(&name, args.first(), one, other)
                })?;
                return Ok(Some(self.unit()));
            }
        }
        items
            .iter()
            .zip(values)
            .for_each(|(item, value)| _ = item.set(value));
        Ok(Some(self.unit()))
    }

    /// The order that a method of this name means: by a key, by a comparison, or the items' own.
    pub(super) fn order_by(
        &mut self,
        name: &str,
        closure: Option<&Val>,
        one: &Val,
        other: &Val,
    ) -> Flow<Ordering> {
        let (one, other) = (one.clone().borrowed(), other.clone().borrowed());
        match closure {
            Some(key) if name.ends_with("_key") => {
                let (one, other) = (self.call(key, vec![one])?, self.call(key, vec![other])?);
                self.total_order(&one, &other)
            }
            Some(compare) => self
                .call(compare, vec![one, other])
                .and_then(|order| self.as_ordering(&order)),
            None => self.total_order(&one, &other),
        }
    }

    fn sort(
        &mut self,
        items: &[Cell],
        order: &mut dyn FnMut(&mut Self, &Val, &Val) -> Flow<Ordering>,
    ) -> Flow<()> {
        for mut at in 1..items.len() {
            while at > 0 && order(self, &items[at].get(), &items[at - 1].get())?.is_lt() {
                items[at].set(items[at - 1].set(items[at].get()));
                at -= 1;
            }
        }
        Ok(())
    }
}
