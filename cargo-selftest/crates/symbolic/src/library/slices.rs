//! Indexing, and the methods that only read a slice.

use selftest_source::program::term::{Op, Sort, Term};

use super::Call;
use crate::machine::{Flow, Machine, Stop, misfit};
use crate::value::{Adapter, Cell, List, Text, Val};

const OUT_OF_BOUNDS: &str = "index out of bounds";

fn slice(items: &[Cell]) -> Val {
    Val::list("Slice", items.to_vec()).borrowed()
}

impl List {
    /// From an offset that is the same on the whole path, to one that need not be.
    fn between(&self, start: usize, end: &Term) -> Val {
        let (items, length) = (
            self.items[start..end.bits as usize].to_vec(),
            end.with(Op::Sub, start as i128),
        );
        List {
            kind: "Slice".into(),
            items,
            length: Some(length),
            args: self.args.clone(),
        }
        .into()
    }
}

impl Machine<'_> {
    pub fn index(&mut self, base: &Cell, index: Val) -> Flow<Cell> {
        let place = base.innermost();
        match (place.get(), index.peeled()) {
            (Val::Text(text), _) => Ok(Val::from(self.substring(&text, &index)?).cell()),
            (Val::List(list), _) if list.borrow().is_map() => {
                let found = self.call_method("get", place.reference(), [index])?;
                self.payload(&found)?
                    .map(pointee)
                    .ok_or(Stop::Panic("no entry found for key".to_owned()))
            }
            (Val::List(list), Val::Record(_)) => {
                let list = list.borrow().clone();
                let (start, end) = self.bounds(&index, &list.len())?;
                self.charge(list.items.len() / 8)?;
                Ok(list.between(self.pin(&start)?, &end).cell())
            }
            (Val::List(list), _) => {
                let (at, length) = (self.scalar_of(&index, Sort::USIZE)?, list.borrow().len());
                self.check(&at.lt(&length), OUT_OF_BOUNDS)?;
                let at = self.pin(&at)?;
                Ok(list.borrow().items[at].clone())
            }
            (Val::Record(_), _)
                if self
                    .own_method("index", &place, std::slice::from_ref(&index))
                    .is_some() =>
            {
                self.call_method("index", place.reference(), [index])
                    .map(pointee)
            }
            (other, _) => match self.own_deref(&place)? {
                Some(target) => self.index(&target, index),
                None => misfit(&other),
            },
        }
    }

    /// The start and the end of a range, checked against a length.
    pub(super) fn bounds(&mut self, range: &Val, length: &Term) -> Flow<(Term, Term)> {
        let Val::Record(record) = range.peeled() else {
            return misfit(range);
        };
        let mut bound = |name: &str| {
            record
                .field(name)
                .map(|end| self.scalar_of(&end.get(), Sort::USIZE))
                .transpose()
        };
        let (start, end) = (bound("start")?.unwrap_or(Term::size(0)), bound("end")?);
        let end = match end {
            Some(last) if record.name().ends_with("Inclusive") => self
                .check(&last.lt(length), "range end index is out of range")
                .map(|()| last.with(Op::Add, 1))?,
            Some(end) => self
                .check(&end.le(length), "range end index is out of range")
                .map(|()| end)?,
            None => length.clone(),
        };
        self.check(&start.le(&end), "range starts after its end")?;
        Ok((start, end))
    }

    pub(super) fn slice_method(
        &mut self,
        call: &Call,
        shared: &std::cell::RefCell<List>,
    ) -> Flow<Option<Val>> {
        let length = shared.borrow().len();
        let name = call.name.trim_end_matches("_mut");
        Ok(Some(match (name, &call.args[..]) {
            ("len", []) => length.into(),
            ("is_empty", []) => length.with(Op::Eq, 0).into(),
            ("as_slice" | "as_mut_slice" | "make_contiguous", []) => call.place.reference(),
            ("iter", []) => Val::iter(
                Adapter::References,
                [call.place.reference(), Val::size(0), Val::size(0)],
            ),
            ("get", [index]) => match self.index(&call.place, index.clone()) {
                Err(Stop::Panic(_)) => self.option(None),
                found => self.option(Some(found?.reference())),
            },
            ("get_unchecked", [index]) => self.index(&call.place, index.clone())?.reference(),
            ("first" | "front", []) => self
                .has(&length, 0)
                .map(|_| self.option(shared.borrow().items.first().map(Cell::reference)))?,
            ("last" | "back" | "peek", []) => self
                .pin(&length)
                .map(|_| self.option(shared.borrow().items.last().map(Cell::reference)))?,
            _ => {
                let list = shared.borrow().clone();
                self.charge(list.items.len() / 8)?;
                return self.whole_slice_method(call, name, &list);
            }
        }))
    }

    fn whole_slice_method(&mut self, call: &Call, name: &str, list: &List) -> Flow<Option<Val>> {
        let (length, items) = (list.len(), &list.items[..]);
        Ok(Some(match (name, &call.args[..]) {
            ("to_vec" | "to_owned" | "into_vec" | "into_boxed_slice", []) => self.duplicate(
                &List {
                    kind: "Vec".into(),
                    ..list.clone()
                }
                .into(),
            )?,
            ("split_first", []) => {
                let parts = self.has(&length, 0)?.then(|| {
                    self.tuple([items[0].reference(), list.between(1, &length).borrowed()])
                });
                self.option(parts)
            }
            ("split_last", []) => {
                self.pin(&length)?;
                self.option(
                    items
                        .split_last()
                        .map(|(last, rest)| self.tuple([last.reference(), slice(rest)])),
                )
            }
            ("split_at", [at]) => {
                let at = self.scalar_of(at, Sort::USIZE)?;
                self.check(&at.le(&length), "mid > len")?;
                let at = self.pin(&at)?;
                self.tuple([slice(&items[..at]), list.between(at, &length).borrowed()])
            }
            ("contains", [wanted]) => {
                self.pin(&length)?;
                items
                    .iter()
                    .try_fold(Term::bool(false), |any, item| {
                        Ok(any.or(&self.equal(&item.get(), wanted)?))
                    })?
                    .into()
            }
            ("starts_with" | "ends_with" | "strip_prefix", [other]) => {
                self.match_affix(name, list, other)?
            }
            ("windows" | "chunks" | "chunks_exact", [size]) => self.subslices(name, list, size)?,
            ("join" | "concat", [] | [_])
                if !items
                    .iter()
                    .any(|item| matches!(item.get().peeled(), Val::List(_))) =>
            {
                self.pin(&length)?;
                let glue = call
                    .args
                    .first()
                    .map_or(Ok(Text::of("").into()), |glue| self.text(glue))?;
                let pieces = items
                    .iter()
                    .map(|item| Ok(Text::clone(&*self.text(&item.get())?)))
                    .collect::<Flow<Vec<_>>>()?;
                self.joined(&pieces, &glue)?.into()
            }
            ("map", [change]) => Val::list(
                "Array",
                items
                    .iter()
                    .map(|item| Ok(self.call(change, vec![item.take()])?.cell()))
                    .collect::<Flow<_>>()?,
            ),
            ("binary_search", [wanted]) => self.binary_search(list, wanted)?,
            _ => return Ok(None),
        }))
    }

    /// Models `starts_with`, `ends_with` and `strip_prefix`.
    fn match_affix(&mut self, name: &str, list: &List, other: &Val) -> Flow<Val> {
        let (length, items) = (list.len(), &list.items[..]);
        let other: Vec<Cell> = self
            .drain(other.clone())?
            .into_iter()
            .map(Val::cell)
            .collect();
        let fits = self.test(&Term::size(other.len()).le(&length))?;
        let from = if fits && name == "ends_with" {
            self.pin(&length)? - other.len()
        } else {
            0
        };
        let same = if fits {
            self.all_equal(&items[from..], &other)?
        } else {
            Term::bool(false)
        };
        if name != "strip_prefix" {
            return Ok(same.into());
        }
        let rest = self
            .test(&same)?
            .then(|| list.between(other.len(), &length).borrowed());
        Ok(self.option(rest))
    }

    /// Models `windows`, `chunks` and `chunks_exact`.
    fn subslices(&mut self, name: &str, list: &List, size: &Val) -> Flow<Val> {
        let (length, items) = (list.len(), &list.items[..]);
        let size = self.scalar_of(size, Sort::USIZE)?;
        self.check(
            &size.with(Op::Eq, 0).not(),
            if name == "windows" {
                "window size must be non-zero"
            } else {
                "chunk size must be non-zero"
            },
        )?;
        let (count, size) = (self.pin(&length)?, self.pin(&size)?);
        self.charge(count.saturating_mul(size.min(count)) / 8)?;
        let parts: Vec<&[Cell]> = match name {
            "windows" => items.windows(size).collect(),
            "chunks" => items.chunks(size).collect(),
            _ => items.chunks_exact(size).collect(),
        };
        self.iterate(Val::list(
            "Vec",
            parts.into_iter().map(|part| slice(part).cell()).collect(),
        ))
    }

    /// Takes the same steps as the standard library, since they decide the result on an unsorted
    /// slice.
    fn binary_search(&mut self, list: &List, wanted: &Val) -> Flow<Val> {
        let (length, items) = (list.len(), &list.items[..]);
        let (mut size, mut base) = (self.pin(&length)?, 0);
        while size > 1 {
            let middle = base + size / 2;
            base = if self.total_order(&items[middle].get(), wanted)?.is_gt() {
                base
            } else {
                middle
            };
            size -= size / 2;
        }
        let order = items
            .get(base)
            .map(|item| self.total_order(&item.get(), wanted))
            .transpose()?;
        let at = Val::size(base + usize::from(order.is_some_and(|order| order.is_lt())));
        Ok(self.result(if order.is_some_and(|order| order.is_eq()) {
            Ok(at)
        } else {
            Err(at)
        }))
    }
}

fn pointee(reference: Val) -> Cell {
    match reference {
        Val::Ref(target) => target,
        other => other.cell(),
    }
}
