//! Makes records and the values of the standard types.

use std::rc::Rc;
use std::sync::Arc;

use selftest_source::erased::{TUPLE, Type};
use selftest_source::term::Term;

use crate::value::{Record, Val};
use crate::world::{Shape, standard_shape};

thread_local! {
    /// These two are needed at almost every step.
    static TUPLE_SHAPE: Rc<Shape> = standard_shape(TUPLE);
    static NO_ARGS: Arc<[Type]> = Arc::new([]);
}

impl Val {
    /// A record whose type has these arguments. With a `tag`, an input decides its variant.
    pub fn tagged(
        shape: &Rc<Shape>,
        args: Arc<[Type]>,
        variant: usize,
        tag: Option<Term>,
        fields: impl IntoIterator<Item = Val>,
    ) -> Val {
        Val::Record(Rc::new(Record {
            shape: shape.clone(),
            variant,
            tag,
            fields: fields.into_iter().map(Val::cell).collect(),
            args: args.into(),
        }))
    }

    pub fn record(shape: &Rc<Shape>, variant: usize, fields: impl IntoIterator<Item = Val>) -> Val {
        Val::tagged(shape, NO_ARGS.with(Arc::clone), variant, None, fields)
    }

    /// A value of one of the standard types.
    pub fn standard(name: &str, variant: usize, fields: impl IntoIterator<Item = Val>) -> Val {
        Val::record(&standard_shape(name), variant, fields)
    }

    /// The value in a cell or a lock of this type.
    pub fn guarded(ty: &Type, value: Val) -> Val {
        Val::standard("Interior", (ty.name() == "AsyncLock").into(), [value])
    }

    pub fn tuple(parts: impl IntoIterator<Item = Val>) -> Val {
        TUPLE_SHAPE.with(|shape| Val::record(shape, 0, parts))
    }

    pub fn unit() -> Val {
        Val::tuple([])
    }

    pub fn option(value: Option<Val>) -> Val {
        Val::standard("Option", value.is_some().into(), value)
    }

    pub fn ok(value: Val) -> Val {
        Val::standard("Result", 0, [value])
    }

    pub fn err(error: Val) -> Val {
        Val::standard("Result", 1, [error])
    }

    /// An `Err` of which only its presence is modelled.
    pub fn failure() -> Val {
        Val::err(Val::standard("OtherError", 0, []))
    }

    pub fn ordering(order: std::cmp::Ordering) -> Val {
        Val::standard("Ordering", (order as isize + 1) as usize, [])
    }
}
