//! Steps an iterator. Adapters are lazy, so closures run in the order in which they really do.

use selftest_source::program::term::{Op, Sort, Term};

use crate::machine::{Flow, Machine, misfit, unmodelled};
use crate::value::{Adapter, Cell, Record, Val};

/// A counter that an iterator keeps.
fn number(cell: &Cell) -> usize {
    match cell.get() {
        Val::Scalar(term) => term.bits as usize,
        _ => 0,
    }
}

fn bump(cell: &Cell, by: usize) -> usize {
    let old = number(cell);
    cell.set(Val::size(old + by));
    old
}

impl Machine<'_> {
    pub fn is_iterator(&self, place: &Cell) -> bool {
        match place.get().peeled() {
            Val::Iter(..) => true,
            Val::Record(record) if record.shape.is_standard => record.field("start").is_some(),
            Val::Record(_) => self.own_method("next", place, &[]).is_some(),
            _ => false,
        }
    }

    /// `into_iter`.
    pub fn iterate(&mut self, value: Val) -> Flow<Val> {
        let (place, is_borrowed) = (value.clone().cell(), matches!(value, Val::Ref(_)));
        if self.is_iterator(&place) {
            return Ok(value);
        }
        if let Some(function) = self.own_method("into_iter", &place, &[]) {
            return self.call_on(function, &[], &place, Vec::new());
        }
        let items = match value.peeled() {
            Val::List(list) if list.borrow().is_keyed() && is_borrowed => {
                return self.call_method("iter", value, []);
            }
            Val::List(list) if list.borrow().is_keyed() => self.entries(&list).map(|_| value)?,
            Val::List(_) => value,
            Val::Record(record) if record.is("Option") || record.is("Result") => {
                let count = usize::from(self.payload(&value)?.is_some());
                Val::list("Vec", record.fields[..count].to_vec())
            }
            other => {
                return match self.own_deref(&other.cell())? {
                    Some(target) => self.iterate(target.reference()),
                    None => misfit(&value),
                };
            }
        };
        Ok(Val::iter(
            if is_borrowed {
                Adapter::References
            } else {
                Adapter::Items
            },
            [items, Val::size(0), Val::size(0)],
        ))
    }

    /// Every item of what can be iterated.
    pub fn drain(&mut self, value: Val) -> Flow<Vec<Val>> {
        let (iterator, mut items) = (self.iterate(value)?.cell(), Vec::new());
        while let Some(item) = self.next(&iterator)? {
            items.push(item);
        }
        Ok(items)
    }

    pub fn next(&mut self, iterator: &Cell) -> Flow<Option<Val>> {
        self.advance(iterator, false)
    }

    pub(super) fn advance(&mut self, iterator: &Cell, from_back: bool) -> Flow<Option<Val>> {
        self.charge(1)?;
        let place = iterator.innermost();
        match place.get() {
            Val::Iter(adapter, state) => self.adapt(adapter, &state, from_back),
            Val::Record(range) if range.shape.is_standard && range.field("start").is_some() => {
                self.step_range(&range, from_back)
            }
            Val::Record(_) => {
                match self.own_method(if from_back { "next_back" } else { "next" }, &place, &[]) {
                    Some(function) => self
                        .call_on(function, &[], &place, Vec::new())
                        .and_then(|item| self.payload(&item)),
                    None => unmodelled("this iterator"),
                }
            }
            other => misfit(&other),
        }
    }

    fn step_range(&mut self, range: &Record, from_back: bool) -> Flow<Option<Val>> {
        let first = range.fields[0].get();
        let Some(end) = range.fields.get(1) else {
            let start = self.scalar(&first)?;
            let next = self.checked(Op::Add, &start, &start.like(1))?;
            return Ok(Some(range.fields[0].set(self.typed_like(&first, next))));
        };
        let (start, last) = self.scalars(&first, &end.get())?;
        let is_inclusive = range.is("RangeInclusive");
        if !self.test(&if is_inclusive {
            start.le(&last)
        } else {
            start.lt(&last)
        })? {
            return Ok(None);
        }
        let (item, rest) = match (from_back, is_inclusive) {
            // Stepping past the last item could wrap.
            (_, true) if self.test(&start.eq(&last))? => {
                (start.clone(), (start.like(1), start.like(0)))
            }
            (true, true) => (last.clone(), (start, last.with(Op::Sub, 1))),
            (true, false) => (last.with(Op::Sub, 1), (start, last.with(Op::Sub, 1))),
            (false, _) => (start.clone(), (start.with(Op::Add, 1), last)),
        };
        range.fields[0].set(self.typed_like(&first, rest.0));
        end.set(self.typed_like(&first, rest.1));
        Ok(Some(self.typed_like(&first, item)))
    }

    /// `count`.
    pub(super) fn count_items(&mut self, iterator: &Cell) -> Flow<Val> {
        if let Val::Iter(Adapter::Chars | Adapter::CharIndices, state) = iterator.get()
            && number(&state[1]) + number(&state[2]) == 0
            && let Val::Text(text) = state[0].get().peeled()
            && let Some(count) = text.characters()
        {
            return Ok(count.into());
        }
        Ok(Val::size(self.drain(iterator.reference())?.len()))
    }

    /// How many items are left, if that is known without running a closure.
    pub(super) fn remaining(&mut self, iterator: &Cell) -> Flow<Option<Term>> {
        let least = |one: Term, other: Term| one.lt(&other).choose(&one, &other);
        Ok(match iterator.get().peeled() {
            Val::Iter(adapter, state) => match (adapter, state[0].get().peeled()) {
                (Adapter::Items | Adapter::References, Val::List(list)) => Some(
                    list.borrow()
                        .len()
                        .with(Op::Sub, (number(&state[1]) + number(&state[2])) as i128),
                ),
                (Adapter::Map | Adapter::Copied | Adapter::Enumerate | Adapter::Rev, _) => {
                    self.remaining(&state[0])?
                }
                (Adapter::Zip, _) => self
                    .remaining(&state[0])?
                    .zip(self.remaining(&state[1])?)
                    .map(|(one, other)| least(one, other)),
                (Adapter::Take | Adapter::Skip, _) => {
                    let count = self
                        .scalar_of(&state[1].get(), Sort::USIZE)?
                        .with(Op::Sub, number(&state[2]) as i128);
                    self.remaining(&state[0])?.map(|left| {
                        if adapter == Adapter::Take {
                            least(left, count)
                        } else {
                            left.binary(Op::Sub, &least(left.clone(), count))
                        }
                    })
                }
                _ => None,
            },
            Val::Record(range) if range.is("Range") || range.is("RangeInclusive") => {
                let (start, end) = self.scalars(&range.fields[0].get(), &range.fields[1].get())?;
                let distance = end
                    .binary(Op::Sub, &start)
                    .cast(Sort::Unsigned(start.sort.width()))
                    .cast(Sort::USIZE);
                Some(start.le(&end).choose(
                    &distance.with(Op::Add, range.is("RangeInclusive").into()),
                    &Term::size(0),
                ))
            }
            _ => None,
        })
    }

    fn adapt(&mut self, adapter: Adapter, state: &[Cell], from_back: bool) -> Flow<Option<Val>> {
        use Adapter::*;
        let (source, second) = (&state[0], state.get(1).map_or(Val::UNKNOWN, Cell::get));
        match adapter {
            Items | References | Chars | CharIndices => self.step_source(adapter, state, from_back),
            Rev => self.advance(source, !from_back),
            Map => self
                .advance(source, from_back)?
                .map(|item| self.call(&second, vec![item]))
                .transpose(),
            Copied => self
                .advance(source, from_back)?
                .map(|item| self.behind(&item))
                .transpose(),
            Filter | FilterMap => {
                while let Some(item) = self.advance(source, from_back)? {
                    let kept = match adapter {
                        Filter => self
                            .satisfies(&second, item.clone().borrowed())?
                            .then_some(item),
                        _ => self
                            .call(&second, vec![item])
                            .and_then(|result| self.payload(&result))?,
                    };
                    if kept.is_some() {
                        return Ok(kept);
                    }
                }
                Ok(None)
            }
            Chain => self
                .advance(&state[usize::from(from_back)], from_back)?
                .map_or_else(
                    || self.advance(&state[usize::from(!from_back)], from_back),
                    |item| Ok(Some(item)),
                ),
            Enumerate => {
                let Some(item) = self.advance(source, from_back)? else {
                    return Ok(None);
                };
                let at = match from_back {
                    true => self
                        .remaining(source)?
                        .map_or_else(|| unmodelled("this `enumerate` from its back"), Ok)?
                        .with(Op::Add, number(&state[1]) as i128),
                    false => Term::size(bump(&state[1], 1)),
                };
                Ok(Some(self.tuple([at.into(), item])))
            }
            _ if from_back => {
                // What is left is worked out in order, and then read from its back.
                let rest = self.drain(Val::Iter(adapter, state.into()))?;
                let mut rest: Vec<Cell> = rest.into_iter().map(Val::cell).collect();
                let last = rest.pop().map(|item| item.get());
                self.refill(adapter, state, rest).map(|()| last)
            }
            _ => self.adapt_forwards(adapter, state),
        }
    }

    /// Makes a spent adapter give these items.
    fn refill(&mut self, adapter: Adapter, state: &[Cell], items: Vec<Cell>) -> Flow<()> {
        let count = items.len();
        let (first, second) = match adapter {
            Adapter::Take => (items, Val::size(count)),
            Adapter::Skip => (items, Val::size(0)),
            Adapter::StepBy => (items, Val::size(1)),
            Adapter::Zip => {
                let half = |at: usize| {
                    items
                        .iter()
                        .filter_map(|pair| {
                            if let Val::Record(pair) = pair.get() {
                                pair.fields.get(at).cloned()
                            } else {
                                None
                            }
                        })
                        .collect()
                };
                (half(0), self.iterate(Val::list("Vec", half(1)))?)
            }
            _ => return unmodelled("reading this iterator from its back"),
        };
        state[0].set(self.iterate(Val::list("Vec", first))?);
        state[1].set(second);
        state.get(2).map(|counter| counter.set(Val::size(0)));
        Ok(())
    }

    /// The cells are the list or the text, and how much was taken from its front and from its back.
    fn step_source(
        &mut self,
        adapter: Adapter,
        state: &[Cell],
        from_back: bool,
    ) -> Flow<Option<Val>> {
        let (front, back, source) = (
            number(&state[1]),
            number(&state[2]),
            state[0].get().peeled(),
        );
        let length = match &source {
            Val::List(list) => list.borrow().len(),
            Val::Text(text) => text.length.clone(),
            other => return misfit(other),
        };
        if !self.has(&length, front + back)? {
            return Ok(None);
        }
        let end = if from_back {
            self.pin(&length)? - back
        } else {
            0
        };
        let (item, width) = match &source {
            Val::Text(text) => {
                let (character, width) = if from_back {
                    self.character_before(text, end)?
                } else {
                    self.character_at(text, front)?
                };
                let at = Val::size(if from_back { end - width } else { front });
                (
                    if adapter == Adapter::Chars {
                        character.into()
                    } else {
                        self.tuple([at, character.into()])
                    },
                    width,
                )
            }
            Val::List(list) => {
                let item = &list.borrow().items[if from_back { end - 1 } else { front }];
                (
                    if adapter == Adapter::Items {
                        item.take()
                    } else {
                        item.reference()
                    },
                    1,
                )
            }
            other => return misfit(other),
        };
        bump(&state[1 + usize::from(from_back)], width);
        Ok(Some(item))
    }

    /// After the source come the adapter's arguments, and then a counter.
    fn adapt_forwards(&mut self, adapter: Adapter, state: &[Cell]) -> Flow<Option<Val>> {
        use Adapter::*;
        let (source, second, counter) = (
            &state[0],
            state.get(1).map_or(Val::UNKNOWN, Cell::get),
            &state[state.len() - 1],
        );
        let has_more = |this: &mut Self| {
            this.scalar_of(&second, Sort::USIZE)
                .and_then(|count| this.has(&count, number(counter)))
        };
        match adapter {
            Repeat => self.duplicate(&source.get()).map(Some),
            FromFn => self
                .call(&source.get(), Vec::new())
                .and_then(|item| self.payload(&item)),
            Successors => {
                let Some(item) = self.payload(&source.get())? else {
                    return Ok(None);
                };
                source.set(self.call(&second, vec![item.clone().borrowed()])?);
                Ok(Some(item))
            }
            Zip => {
                let Some(one) = self.next(source)? else {
                    return Ok(None);
                };
                Ok(self.next(&state[1])?.map(|other| self.tuple([one, other])))
            }
            Take if has_more(self)? => {
                bump(counter, 1);
                self.next(source)
            }
            Skip => {
                while has_more(self)? && self.next(source)?.is_some() {
                    bump(counter, 1);
                }
                self.next(source)
            }
            StepBy => {
                let skipped = if bump(counter, 1) == 0 {
                    0
                } else {
                    self.count(&second)? - 1
                };
                self.nth(source, skipped)
            }
            TakeWhile | MapWhile | Scan if number(counter) == 0 => {
                let kept = match (self.next(source)?, adapter) {
                    (None, _) => None,
                    (Some(item), TakeWhile) => self
                        .satisfies(&second, item.clone().borrowed())?
                        .then_some(item),
                    (Some(item), MapWhile) => self
                        .call(&second, vec![item])
                        .and_then(|result| self.payload(&result))?,
                    (Some(item), _) => self
                        .call(&state[2].get(), vec![state[1].reference(), item])
                        .and_then(|result| self.payload(&result))?,
                };
                bump(counter, kept.is_none().into());
                Ok(kept)
            }
            SkipWhile => {
                while let Some(item) = self.next(source)? {
                    if number(counter) > 0 || !self.satisfies(&second, item.clone().borrowed())? {
                        bump(counter, 1);
                        return Ok(Some(item));
                    }
                }
                Ok(None)
            }
            Peekable => match self.payload(&state[1].set(self.option(None)))? {
                Some(peeked) => self.payload(&peeked),
                None => self.next(source),
            },
            Flatten => loop {
                if let Some(item) = self.next(&state[1])? {
                    return Ok(Some(item));
                }
                let Some(inner) = self.next(source)? else {
                    return Ok(None);
                };
                state[1].set(self.iterate(inner)?);
            },
            Cycle => self.next(&state[1])?.map_or_else(
                || {
                    state[1].set(self.duplicate(&source.get())?);
                    self.next(&state[1])
                },
                |item| Ok(Some(item)),
            ),
            _ => Ok(None),
        }
    }

    pub(super) fn nth(&mut self, iterator: &Cell, skipped: usize) -> Flow<Option<Val>> {
        for _ in 0..skipped {
            if self.next(iterator)?.is_none() {
                return Ok(None);
            }
        }
        self.next(iterator)
    }
}
