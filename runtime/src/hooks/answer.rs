//! A recorded answer, whose type is checked when it is given.

use std::any::{Any, TypeId, type_name};
use std::sync::Mutex;

type Build = Box<dyn FnOnce() -> Box<dyn Any> + Send>;

/// It is built on the thread that asks for it, so the value itself need not be `Send`.
pub(crate) struct Answer {
    /// The lock is never taken. It keeps an annotated future `Sync`, since that holds an answer.
    build: Mutex<Build>,
    id: TypeId,
    pub type_name: &'static str,
    /// No provider gave it.
    pub is_made_up: bool,
}

struct Never;

impl Answer {
    pub fn new<T: 'static>(build: impl FnOnce() -> T + Send + 'static) -> Answer {
        Answer {
            build: Mutex::new(Box::new(move || Box::new(build()))),
            id: TypeId::of::<T>(),
            type_name: type_name::<T>(),
            is_made_up: false,
        }
    }

    /// The answer to a call that was cancelled, which never comes.
    pub fn never() -> Answer {
        Answer::new(|| Never)
    }

    pub fn never_comes(&self) -> bool {
        self.id == TypeId::of::<Never>()
    }

    /// `None` if it is of another type.
    pub fn take<R>(self) -> Option<R> {
        (self.id == typeid::of::<R>() && outlives_safely(self.type_name)).then_some(())?;
        let value = Box::into_raw(self.build.into_inner().ok()?());
        // SAFETY: the types are the same but for lifetimes, and those of `R` can only be shorter. The
        // box came from a value of that type, so it has the layout of one.
        Some(unsafe { *Box::from_raw(value.cast::<R>()) })
    }
}

/// Whether a `'static` value of the type can stand for one with shorter lifetimes. That is known only
/// for shared references directly in an `Option`, a `Result` or a `Vec`.
fn outlives_safely(type_name: &str) -> bool {
    let mut is_covariant = vec![true];
    for piece in type_name.replace("->", "").split_inclusive(['<', '>']) {
        let has_lifetime = piece.contains('&') || piece.contains('\'');
        if piece.contains("&mut")
            || piece.contains("fn(")
            || piece.contains("dyn core::ops::function")
            || (has_lifetime && is_covariant.contains(&false))
        {
            return false;
        }
        if piece.ends_with('<') {
            let wrappers = [
                "core::option::Option<",
                "core::result::Result<",
                "alloc::vec::Vec<",
            ];
            is_covariant.push(wrappers.iter().any(|wrapper| piece.ends_with(wrapper)));
        } else if piece.ends_with('>') {
            is_covariant.pop();
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::Answer;

    #[test]
    fn an_answer_is_given_only_as_its_own_type_and_never_where_a_lifetime_could_be_written() {
        assert_eq!(
            Answer::new(|| Some("a")).take::<Option<&str>>(),
            Some(Some("a"))
        );
        assert_eq!(Answer::new(|| 1_u32).take::<u64>(), None);
        assert_eq!(Answer::new(|| Cell::new("a")).take::<Cell<&str>>(), None);
    }
}
