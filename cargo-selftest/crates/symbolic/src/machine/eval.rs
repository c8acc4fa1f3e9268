//! Expressions that give a value or name a place.

use std::rc::Rc;
use std::sync::Arc;

use selftest_source::erased::Type;
use selftest_source::index::body::{Code, Expr, Item, Kind};
use selftest_source::term::{Op, Sort, mix};

use super::library::{format, slices};
use super::{Flow, Machine, Place, Stop, compare, listener, misfit, operators, unmodelled};
use crate::value::{Callable, Cell, Text, Val};

impl Machine<'_> {
    pub fn move_to(&mut self, expr: &Expr) {
        self.log.at = Place {
            function: self.frame.function,
            line: expr.line,
            site: expr.site,
        };
    }

    fn enter(&mut self, expr: &Expr) -> Flow<()> {
        self.move_to(expr);
        if let Some(trace) = self.log.trace.as_mut().filter(|_| self.target.is_some()) {
            let is_filler = match &expr.kind {
                Kind::Tuple(parts) => parts.is_empty(),
                other => matches!(other, Kind::Block(..) | Kind::Optional(..)),
            };
            if !is_filler {
                *trace
                    .counts
                    .entry((self.log.at.function, expr.line, expr.site))
                    .or_default() += 1;
            }
        }
        self.log.charge(1)
    }

    pub fn eval(&mut self, expr: &Expr) -> Flow<Val> {
        self.enter(expr)?;
        let value = stacker::maybe_grow(512 << 10, 8 << 20, || self.value_of(expr));
        self.absorb(value)
    }

    /// Evaluates the operands, and comes back to the expression that they are of.
    pub fn operands(&mut self, of: &Expr, exprs: &[Expr]) -> Flow<Vec<Val>> {
        let values = exprs
            .iter()
            .map(|expr| self.eval(expr))
            .collect::<Flow<_>>()?;
        self.move_to(of);
        Ok(values)
    }

    pub fn operand(&mut self, of: &Expr, expr: &Expr) -> Flow<Val> {
        let value = self.eval(expr)?;
        self.move_to(of);
        Ok(value)
    }

    fn value_of(&mut self, expr: &Expr) -> Flow<Val> {
        Ok(match &expr.kind {
            Kind::Scalar(term, _) => term.clone().into(),
            Kind::Number(term) => self.number(term),
            Kind::Text(text) => {
                self.log.charge(text.len() / 4)?;
                Val::from(Text::of(text)).borrowed()
            }
            Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_) => {
                let value = self.locate(expr)?.take();
                if let Val::List(list) = &value
                    && &*list.borrow().kind == "Array"
                {
                    self.log.charge(list.borrow().items.len())?;
                }
                value
            }
            Kind::Item(item) => match self.constant(item)? {
                Some(constant) => compare::duplicate(self, &constant.get())?,
                None => self.item(item)?,
            },
            Kind::Borrow(inner, _) => Val::Ref(self.place(inner)?),
            Kind::Call(callee, args, _) => {
                let (callee, args) = (self.eval(callee)?, self.operands(expr, args)?);
                self.call(&callee, args)?
            }
            Kind::Method(call) => {
                let receiver = self.place(&call.receiver)?;
                let args = self.operands(expr, &call.args)?;
                let generics =
                    Vec::from_iter(call.generics.iter().map(|ty| self.resolve(&ty.erased)));
                self.method(&call.name, &generics, receiver, args)?
            }
            Kind::Write(sink, text) => {
                let (sink, text) = (self.place(sink)?, self.operand(expr, text)?);
                self.method("write_str", &[], sink, vec![text])?
            }
            Kind::Unary(op, inner) => {
                let value = self.operand(expr, inner)?;
                operators::unary(self, *op, value)?
            }
            Kind::Binary(operator, left, right) => {
                let (left, right) = (self.eval(left)?, self.operand(expr, right)?);
                operators::binary(self, *operator, left, right)?
            }
            Kind::Assign(op, target, value, written) => {
                let value = self.eval(value)?;
                self.assign(expr, *op, target, value, written)?;
                Val::unit()
            }
            Kind::Cast(inner, ty) => {
                let value = self.operand(expr, inner)?;
                self.cast(value, &self.resolve(&ty.erased))?
            }
            Kind::Tuple(parts) => Val::tuple(self.operands(expr, parts)?),
            Kind::List(items, is_vector) => {
                let items = self.operands(expr, items)?;
                items
                    .windows(2)
                    .try_for_each(|pair| self.types.agree(&pair[0], &pair[1]))?;
                Val::list(
                    if *is_vector { "Vec" } else { "Array" },
                    items.into_iter().map(Val::cell).collect(),
                )
            }
            Kind::Repeat(item, count, is_vector) => {
                let (item, count) = (self.eval(item)?, self.operand(expr, count)?);
                Val::list(
                    if *is_vector { "Vec" } else { "Array" },
                    self.repeated(&item, &count)?,
                )
            }
            Kind::Struct(item, fields, base) => {
                self.structure(expr, item, fields, base.as_deref())?
            }
            Kind::Closure {
                code,
                moves,
                is_future,
            } => self.capture(code, *moves, *is_future)?,
            Kind::Await(future) => {
                let future = self.operand(expr, future)?;
                self.finish(future)?
            }
            Kind::Format(args, pieces, _) => {
                let args = self.operands(expr, args)?;
                format::format(self, &args, pieces)?.into()
            }
            Kind::Undecided => self.undecided()?,
            Kind::Unmodelled(reason, _) if listener::overlook(self, reason) => {
                Val::Unknown(Some(reason.as_str().into()))
            }
            Kind::Unmodelled(reason, _) => return Err(Stop::Unknown(Some(reason.clone()))),
            _ => return self.control(expr),
        })
    }

    pub(super) fn undecided(&mut self) -> Flow<Val> {
        let locals = self.frame.locals();
        self.foreign("a `cfg` that the build script may set", &locals)
    }

    /// Makes a closure over the current frame. One that moves gets cells of its own.
    fn capture(&mut self, code: &Arc<Code>, moves: bool, is_future: bool) -> Flow<Val> {
        let mut frame = self.frame.clone();
        self.log.charge(frame.slots.len() / 4)?;
        if moves {
            frame
                .slots
                .iter_mut()
                .flatten()
                .for_each(|cell| *cell = cell.take().cell());
        }
        Ok(Val::Callable(Rc::new(Callable::Closure {
            code: code.clone(),
            frame,
            is_future,
        })))
    }

    pub fn repeated(&mut self, item: &Val, count: &Val) -> Flow<Vec<Cell>> {
        let count = self.count(count)?;
        self.log.charge(count)?;
        (0..count)
            .map(|_| Ok(compare::duplicate(self, item)?.cell()))
            .collect()
    }

    /// What is not a place gets a temporary one.
    pub fn place(&mut self, expr: &Expr) -> Flow<Cell> {
        if !matches!(
            expr.kind,
            Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_) | Kind::Item(_)
        ) {
            return Ok(self.eval(expr)?.cell());
        }
        self.enter(expr)?;
        self.locate(expr)
            .or_else(|stop| Ok(self.absorb(Err(stop))?.cell()))
    }

    fn locate(&mut self, expr: &Expr) -> Flow<Cell> {
        match &expr.kind {
            Kind::Local(slot) => {
                if self.is_in_target()
                    && let Some(&definition) = self.log.definitions.get(slot)
                {
                    self.log
                        .features
                        .insert(mix(mix(definition.into(), expr.site.into()), 3));
                }
                self.frame
                    .slots
                    .get(*slot)
                    .cloned()
                    .flatten()
                    .ok_or(Stop::Unknown(None))
            }
            Kind::Field(base, name) => {
                let base = self.place(base)?;
                self.move_to(expr);
                self.field(&base, name)
            }
            Kind::Index(base, index) => {
                let (base, index) = (self.place(base)?, self.operand(expr, index)?);
                slices::index(self, &base, index)
            }
            Kind::Deref(inner) => {
                let pointer = self.place(inner)?;
                self.move_to(expr);
                match pointer.get() {
                    Val::Ref(target) | Val::Shared(target) => Ok(target),
                    _ => Ok(self.own_deref(&pointer)?.unwrap_or(pointer)),
                }
            }
            Kind::Item(item) => self
                .constant(item)?
                .map_or_else(|| Ok(self.item(item)?.cell()), Ok),
            _ => Ok(self.value_of(expr)?.cell()),
        }
    }

    fn field(&mut self, base: &Cell, name: &str) -> Flow<Cell> {
        let base = base.innermost();
        if let Val::Record(record) = base.get()
            && let Some(field) = record.field(name)
        {
            return Ok(field.clone());
        }
        match self.own_deref(&base)? {
            Some(target) => self.field(&target, name),
            None => misfit(&base.get()),
        }
    }

    fn assign(
        &mut self,
        of: &Expr,
        op: Option<Op>,
        target: &Expr,
        value: Val,
        written: &str,
    ) -> Flow<()> {
        if let Kind::Tuple(targets) = &target.kind {
            let Val::Record(record) = &value else {
                return misfit(&value);
            };
            let mut parts = targets.iter().zip(&record.fields);
            return parts
                .try_for_each(|(target, part)| self.assign(of, None, target, part.take(), "_"));
        }
        if matches!(target.kind, Kind::List(..) | Kind::Struct(..)) {
            return unmodelled("this destructuring assignment");
        }
        let place = self.place(target)?;
        self.move_to(of);
        let value = match op {
            Some(op) => operators::compound(self, op, &place, value),
            None => self.types.agree(&value, &place.get()).map(|()| value),
        };
        let value = self.absorb(value)?;
        if let (Kind::Local(slot), true) = (&target.kind, self.is_in_target()) {
            self.log.definitions.insert(*slot, of.site);
        }
        self.witness(written, &value);
        place.set(value);
        Ok(())
    }

    fn structure(
        &mut self,
        of: &Expr,
        item: &Item,
        fields: &[(String, Expr)],
        base: Option<&Expr>,
    ) -> Flow<Val> {
        let values = fields
            .iter()
            .map(|(_, value)| self.eval(value))
            .collect::<Flow<Vec<_>>>()?;
        let base = base.map(|base| self.eval(base)).transpose()?;
        self.move_to(of);
        let Item::Member { owner, name, .. } = item else {
            return unmodelled("this struct");
        };
        let owner = self.resolve(&owner.erased);
        let Some((shape, variant)) = self.variant_named(&owner, name) else {
            return unmodelled(format_args!("`{}`", owner.name()));
        };
        let base = match base {
            Some(base) => {
                self.types.ascribe(&base, &owner)?;
                base.cell()
            }
            None => Val::UNKNOWN.cell(),
        };
        let ordered = shape.variants[variant].fields.iter().map(|(name, _)| {
            match fields.iter().position(|(given, _)| given == name) {
                Some(at) => Ok(values[at].clone()),
                None => Ok(self.field(&base, name)?.take()),
            }
        });
        let ordered = ordered.collect::<Flow<_>>()?;
        self.construct(&owner, &shape, variant, ordered)
    }

    fn cast(&mut self, value: Val, ty: &Type) -> Flow<Val> {
        let Type::Scalar(sort) = *ty else {
            return self.types.ascribe(&value, ty).map(|()| value);
        };
        Ok(match &value {
            Val::Record(record) => compare::discriminant(self, record)?.cast(sort).into(),
            // Only a `u8` can become a `char`.
            Val::Open(..) if sort == Sort::Char => {
                self.types.scalar_of(&value, Sort::U8)?.cast(sort).into()
            }
            _ => self.types.scalar(&value)?.cast(sort).into(),
        })
    }
}
