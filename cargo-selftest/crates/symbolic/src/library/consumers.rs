//! The methods of `Iterator`: those that make an adapter, and those that consume one.

use selftest_source::program::term::{Op, Sort, Term};
use selftest_source::program::types::Type;

use super::Call;
use crate::machine::{Flow, Machine};
use crate::value::{Adapter, Cell, Val};

impl Machine<'_> {
    pub(super) fn iterator_method(&mut self, call: &Call) -> Flow<Option<Val>> {
        let nothing = |this: &mut Self| this.iterate(Val::list("Vec", Vec::new()));
        let adapter = match (call.name, &call.args[..]) {
            ("by_ref", []) => return Ok(Some(call.place.reference())),
            ("fuse", []) => return Ok(Some(call.receiver())),
            ("zip", [other]) => {
                return Ok(Some(Val::iter(
                    Adapter::Zip,
                    [call.receiver(), self.iterate(other.clone())?],
                )));
            }
            ("chain", [other]) => {
                return Ok(Some(Val::iter(
                    Adapter::Chain,
                    [call.receiver(), self.iterate(other.clone())?],
                )));
            }
            ("peekable", []) => {
                return Ok(Some(Val::iter(
                    Adapter::Peekable,
                    [call.receiver(), self.option(None)],
                )));
            }
            ("cycle", []) => {
                return Ok(Some(Val::iter(
                    Adapter::Cycle,
                    [call.receiver(), nothing(self)?],
                )));
            }
            ("flatten", []) => {
                return Ok(Some(Val::iter(
                    Adapter::Flatten,
                    [call.receiver(), nothing(self)?],
                )));
            }
            ("flat_map", [change]) => {
                return Ok(Some(Val::iter(
                    Adapter::Flatten,
                    [
                        Val::iter(Adapter::Map, [call.receiver(), change.clone()]),
                        nothing(self)?,
                    ],
                )));
            }
            ("step_by", [step]) => {
                let step = self.scalar_of(step, Sort::USIZE)?;
                self.check(&step.with(Op::Eq, 0).not(), "assertion failed: step != 0")
                    .map(|()| Adapter::StepBy)?
            }
            ("map", [_]) => Adapter::Map,
            ("filter", [_]) => Adapter::Filter,
            ("filter_map", [_]) => Adapter::FilterMap,
            ("take_while", [_]) => Adapter::TakeWhile,
            ("map_while", [_]) => Adapter::MapWhile,
            ("skip_while", [_]) => Adapter::SkipWhile,
            ("scan", [_, _]) => Adapter::Scan,
            ("take", [_]) => Adapter::Take,
            ("skip", [_]) => Adapter::Skip,
            ("copied" | "cloned", []) => Adapter::Copied,
            ("enumerate", []) => Adapter::Enumerate,
            ("rev", []) => Adapter::Rev,
            _ => return self.consume(call),
        };
        let state = [call.receiver()]
            .into_iter()
            .chain(call.args.iter().cloned())
            .chain([Val::size(0)]);
        Ok(Some(Val::iter(adapter, state)))
    }

    fn consume(&mut self, call: &Call) -> Flow<Option<Val>> {
        let place = &call.place;
        let item = match (call.name, &call.args[..], &call.value) {
            ("next" | "next_back", [], _) => self.advance(place, call.name == "next_back")?,
            ("nth", [at], _) => self.count(at).and_then(|at| self.nth(place, at))?,
            ("last", [], _) => self.drain(place.reference())?.pop(),
            ("peek" | "next_if" | "next_if_eq", _, Val::Iter(Adapter::Peekable, state)) => {
                let item = self.next(place)?;
                let is_taken = match (&item, call.args.first()) {
                    (Some(item), Some(test)) if call.name == "next_if" => {
                        self.satisfies(test, item.clone().borrowed())?
                    }
                    (Some(item), Some(wanted)) => self.is_equal(item, wanted)?,
                    _ => false,
                };
                if !is_taken {
                    state[1].set(self.option(Some(self.option(item.clone()))));
                }
                if call.name == "peek" {
                    item.map(Val::borrowed)
                } else {
                    item.filter(|_| is_taken)
                }
            }
            ("as_str", [], Val::Iter(Adapter::Chars, state)) => {
                let rest = self.standard("RangeFrom", 0, [state[1].get()]);
                return if self.count(&state[2].get())? == 0 {
                    Ok(Some(self.index(&state[0], rest)?.reference()))
                } else {
                    Ok(None)
                };
            }
            ("len" | "size_hint", [], _) => {
                let left = self.remaining(place)?.map(Val::from);
                return Ok(left.map(|left| {
                    if call.name == "len" {
                        left
                    } else {
                        self.tuple([left.clone(), self.option(Some(left))])
                    }
                }));
            }
            ("find" | "rfind" | "find_map" | "position" | "any" | "all", [closure], _) => {
                return self.seek(call.name, place, closure).map(Some);
            }
            ("reduce", [combine], _) => self
                .next(place)?
                .map(|first| self.fold(place, first, combine))
                .transpose()?,
            ("min" | "max", [], _)
            | ("min_by" | "max_by" | "min_by_key" | "max_by_key", [_], _) => {
                let mut best = self.next(place)?;
                while let Some(item) = self.next(place)? {
                    let is_less = best.as_ref().map_or(Ok(false), |best| {
                        Ok(self
                            .order_by(call.name, call.args.first(), best, &item)?
                            .is_gt())
                    })?;
                    if is_less == call.name.starts_with("min") {
                        best = Some(item);
                    }
                }
                best
            }
            _ => return self.gather(call),
        };
        Ok(Some(self.option(item)))
    }

    fn seek(&mut self, name: &str, iterator: &Cell, closure: &Val) -> Flow<Val> {
        let mut at = 0;
        while let Some(item) = self.advance(iterator, name == "rfind")? {
            let found = match name {
                "find" | "rfind" => self
                    .satisfies(closure, item.clone().borrowed())?
                    .then(|| self.option(Some(item))),
                "find_map" => self
                    .call(closure, vec![item])
                    .and_then(|result| Ok(self.payload(&result)?.map(|_| result)))?,
                "position" => self
                    .satisfies(closure, item)?
                    .then(|| self.option(Some(Val::size(at)))),
                _ => (self.satisfies(closure, item)? == (name == "any"))
                    .then(|| Val::bool(name == "any")),
            };
            if let Some(found) = found {
                return Ok(found);
            }
            at += 1;
        }
        Ok(if matches!(name, "any" | "all") {
            Val::bool(name == "all")
        } else {
            self.option(None)
        })
    }

    fn fold(&mut self, iterator: &Cell, mut sum: Val, combine: &Val) -> Flow<Val> {
        while let Some(item) = self.next(iterator)? {
            let next = self.call(combine, vec![sum.clone(), item])?;
            self.agree(&sum, &next)?;
            sum = next;
        }
        Ok(sum)
    }

    fn gather(&mut self, call: &Call) -> Flow<Option<Val>> {
        let place = &call.place;
        Ok(Some(match (call.name, &call.args[..]) {
            ("count", []) => self.count_items(place)?,
            ("fold", [first, combine]) => self.fold(place, first.clone(), combine)?,
            ("collect", []) => {
                let ty = self.wanted(call.generics.first());
                self.collect(call.receiver(), &ty)?
            }
            ("sum" | "product", []) => return self.sum_or_product(call),
            ("for_each", [action]) => {
                while let Some(item) = self.next(place)? {
                    self.call(action, vec![item])?;
                }
                self.unit()
            }
            ("try_fold", [first, step]) => self.try_fold(place, Some(first.clone()), step)?,
            ("try_for_each", [step]) => self.try_fold(place, None, step)?,
            ("partition", [_]) | ("unzip", []) => return self.collect_halves(call),
            ("eq", [other]) if !matches!(call.value, Val::Record(_)) => {
                let (one, other) = (self.drain(place.reference())?, self.drain(other.clone())?);
                let [one, other] = [one, other]
                    .map(|items| Val::list("Vec", items.into_iter().map(Val::cell).collect()));
                self.equal(&one, &other)?.into()
            }
            _ => return Ok(None),
        }))
    }

    fn sum_or_product(&mut self, call: &Call) -> Flow<Option<Val>> {
        let (op, start) = if call.name == "sum" {
            (Op::Add, 0)
        } else {
            (Op::Mul, 1)
        };
        let ty = self.wanted(call.generics.first());
        let mut sum = match ty {
            // The sum of no floats is negative zero.
            Type::Scalar(sort @ Sort::Float(_)) if start == 0 => {
                Term::constant(sort, sort.float_bits(-0.0)).into()
            }
            Type::Scalar(sort) => Term::constant(sort, 0).like(start).into(),
            Type::Hole(hole) => self.postpone(hole),
            _ => {
                let own = self.own_function(&ty, None, call.name, &[call.receiver()]);
                return own
                    .map(|function| self.call_function(function, &ty, &[], vec![call.receiver()]))
                    .transpose();
            }
        };
        while let Some(item) = self.next(&call.place)? {
            self.agree(&sum, &item)?;
            if let (Val::Pending(hole), Val::Open(_, term)) = (&sum, item.peeled()) {
                self.pending.pop();
                sum = Val::Open(*hole, term.like(start));
            }
            sum = self.arithmetic(op, sum, item)?;
        }
        Ok(Some(sum))
    }

    /// Without a `sum` to start from, this is `try_for_each`.
    fn try_fold(&mut self, place: &Cell, mut sum: Option<Val>, step: &Val) -> Flow<Val> {
        let ty = self.wanted(None);
        let mut last = None;
        while let Some(item) = self.next(place)? {
            let result = self.call(step, sum.iter().cloned().chain([item]).collect())?;
            self.ascribe(&result, &ty)?;
            let Some(next) = self.payload(&result)? else {
                return Ok(result);
            };
            sum.iter().try_for_each(|sum| self.agree(sum, &next))?;
            (sum, last) = (sum.map(|_| next), Some(result));
        }
        let sum = sum.unwrap_or_else(|| self.unit());
        Ok(match (last, &ty, ty.name()) {
            (Some(last), ..) => last,
            (_, Type::Hole(hole), _) => self.postpone(*hole),
            (_, _, "Option") => self.option(Some(sum)),
            _ => self.result(Ok(sum)),
        })
    }

    /// Models `partition` and `unzip`.
    fn collect_halves(&mut self, call: &Call) -> Flow<Option<Val>> {
        let (ty, mut halves) = (self.wanted(None), [Vec::new(), Vec::new()]);
        if let Type::Hole(_) = ty {
            let pair = [self.hole(2), self.hole(3)].map(Type::Hole);
            self.holes.unify(
                &ty,
                &Type::named(selftest_source::program::types::TUPLE, pair),
            );
        }
        let ty = self.holes.known(&ty);
        while let Some(item) = self.next(&call.place)? {
            match (call.args.first(), &item) {
                (Some(test), _) => halves
                    [usize::from(!self.satisfies(test, item.clone().borrowed())?)]
                .push(item.cell()),
                (None, Val::Record(pair)) => halves
                    .iter_mut()
                    .zip(&pair.fields)
                    .for_each(|(half, part)| half.push(part.clone())),
                _ => return Ok(None),
            }
        }
        let [first, second] = halves.map(|half| Val::list("Vec", half));
        let halves = [
            self.collect(first, &ty.arg(0))?,
            self.collect(second, &ty.arg(1))?,
        ];
        Ok(Some(self.tuple(halves)))
    }
}
