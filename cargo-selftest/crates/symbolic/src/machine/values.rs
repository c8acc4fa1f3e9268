//! Makes records and the values of the standard types.

use std::collections::BTreeMap;
use std::rc::Rc;

use selftest_source::erased::{TUPLE, Type};

use crate::value::{Record, Val};
use crate::world::{Shape, World};

pub struct Values<'w> {
    shapes: &'w BTreeMap<Rc<str>, Rc<Shape>>,
    /// These two are needed at almost every step.
    tuple: Rc<Shape>,
    no_args: Rc<[Type]>,
}

impl<'w> Values<'w> {
    pub fn new(world: &'w World) -> Values<'w> {
        Values {
            shapes: &world.shapes,
            tuple: world.shapes[TUPLE].clone(),
            no_args: Rc::new([]),
        }
    }

    pub fn record(
        &self,
        shape: &Rc<Shape>,
        variant: usize,
        fields: impl IntoIterator<Item = Val>,
    ) -> Val {
        let (shape, fields) = (shape.clone(), fields.into_iter().map(Val::cell).collect());
        Val::Record(Rc::new(Record {
            shape,
            variant,
            tag: None,
            fields,
            args: self.no_args.clone().into(),
        }))
    }

    /// A value of one of the standard types.
    pub fn standard(
        &self,
        name: &str,
        variant: usize,
        fields: impl IntoIterator<Item = Val>,
    ) -> Val {
        self.record(&self.shapes[name], variant, fields)
    }

    /// The value in a cell or a lock of this type.
    pub fn guarded(&self, ty: &Type, value: Val) -> Val {
        self.standard("Interior", (ty.name() == "AsyncLock").into(), [value])
    }

    pub fn tuple(&self, parts: impl IntoIterator<Item = Val>) -> Val {
        self.record(&self.tuple, 0, parts)
    }

    pub fn unit(&self) -> Val {
        self.tuple([])
    }

    pub fn option(&self, value: Option<Val>) -> Val {
        self.standard("Option", value.is_some().into(), value)
    }

    pub fn result(&self, value: Result<Val, Val>) -> Val {
        self.standard(
            "Result",
            value.is_err().into(),
            [value.unwrap_or_else(|error| error)],
        )
    }

    pub fn ordering(&self, order: std::cmp::Ordering) -> Val {
        self.standard("Ordering", (order as isize + 1) as usize, [])
    }
}
