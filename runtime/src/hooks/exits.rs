//! What lets an expansion hold on to a function's result: its type, and a `?` that can `break`.

use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::task::Poll;

/// Stands for the result's type, which may have no name that could be written.
pub struct Slot<R>(PhantomData<fn(R) -> R>);

impl<R> Slot<R> {
    pub const NEW: Self = Slot(PhantomData);

    #[inline(always)]
    pub fn never(self) -> Option<R> {
        None
    }

    /// Gives an expression the expectations and coercions that a `return` would.
    #[inline(always)]
    pub fn pass(self, result: R) -> R {
        result
    }

    /// Gives a closure the function's result type, and lets it consume what it captures.
    #[inline(always)]
    pub fn enclose(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

impl<R> Clone for Slot<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Slot<R> {}

/// Makes an `async move` block take the whole of a variable.
#[inline(always)]
pub fn capture<T>(_: &T) {}

/// The standard library's `Try`, which cannot be named on stable Rust.
#[diagnostic::on_unimplemented(message = "the `?` operator cannot be applied to type `{Self}`")]
pub trait Try {
    type Output;
    type Residual;

    fn branch(self) -> Flow<Self::Output, Self::Residual>;
}

pub enum Flow<T, R> {
    Continue(T),
    Break(Residual<R>),
}

pub struct Residual<R>(R);

impl<R> Residual<R> {
    #[track_caller]
    #[inline(always)]
    pub fn selftest_convert<T: FromResidual<R>>(self) -> T {
        T::from_residual(self.0)
    }
}

#[diagnostic::on_unimplemented(
    message = "this `?` cannot be used in a function that returns `{Self}`"
)]
pub trait FromResidual<R> {
    #[track_caller]
    fn from_residual(residual: R) -> Self;
}

pub struct Absent;
pub struct Failed<E>(E);
pub struct Broke<B>(B);

/// Each entry is `[generics] Type => Output, Residual { arms }`.
macro_rules! carriers {
    ($([$($generics:tt)*] $ty:ty => $output:ty, $residual:ty {
        $(continue $going:pat => $on:expr,)+ break $stopped:pat => $off:expr,
    })*) => {$(
        impl<$($generics)*> Try for $ty {
            type Output = $output;
            type Residual = $residual;

            #[inline(always)]
            fn branch(self) -> Flow<$output, $residual> {
                match self {
                    $($going => Flow::Continue($on),)+
                    $stopped => Flow::Break(Residual($off)),
                }
            }
        }
    )*};
}

carriers! {
    [T] Option<T> => T, Absent {
        continue Some(value) => value,
        break None => Absent,
    }
    [T, E] Result<T, E> => T, Failed<E> {
        continue Ok(value) => value,
        break Err(error) => Failed(error),
    }
    [B, C] ControlFlow<B, C> => C, Broke<B> {
        continue ControlFlow::Continue(value) => value,
        break ControlFlow::Break(value) => Broke(value),
    }
    [T, E] Poll<Result<T, E>> => Poll<T>, Failed<E> {
        continue Poll::Ready(Ok(value)) => Poll::Ready(value),
        continue Poll::Pending => Poll::Pending,
        break Poll::Ready(Err(error)) => Failed(error),
    }
    [T, E] Poll<Option<Result<T, E>>> => Poll<Option<T>>, Failed<E> {
        continue Poll::Ready(Some(Ok(value))) => Poll::Ready(Some(value)),
        continue Poll::Ready(None) => Poll::Ready(None),
        continue Poll::Pending => Poll::Pending,
        break Poll::Ready(Some(Err(error))) => Failed(error),
    }
}

/// Each entry is `[generics] Type: Residual = |pattern| value;`.
macro_rules! conversions {
    ($([$($generics:tt)*] $ty:ty: $residual:ty = |$pattern:pat_param| $value:expr;)*) => {$(
        impl<$($generics)*> FromResidual<$residual> for $ty {
            #[inline(always)]
            fn from_residual($pattern: $residual) -> Self {
                $value
            }
        }
    )*};
}

conversions! {
    [T] Option<T>: Absent = |_| None;
    [B, C] ControlFlow<B, C>: Broke<B> = |Broke(value)| ControlFlow::Break(value);
    [T, E, F: From<E>] Result<T, F>: Failed<E> = |Failed(error)| Err(F::from(error));
    [T, E, F: From<E>] Poll<Result<T, F>>: Failed<E> = |Failed(error)| Poll::Ready(Err(F::from(error)));
    [T, E, F: From<E>] Poll<Option<Result<T, F>>>: Failed<E>
        = |Failed(error)| Poll::Ready(Some(Err(F::from(error))));
}
