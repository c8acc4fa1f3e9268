//! Calls that no recording made.

use std::rc::Rc;

use selftest::value::Value;

use super::draft::{Draft, Recipe};
use super::instance::Instance;
use super::link::{Linker, Played};
use crate::case::Case;
use crate::subject::{Reject, Subject};

/// A case that calls the service with these values. Each [`Value::Opaque`] in them is made up, in a way that `variant` chooses.
pub fn invented(
    subject: &Subject,
    instance: Rc<Instance>,
    args: Vec<Value>,
    variant: usize,
) -> Result<Case, Reject> {
    let (linker, played) = (
        Linker::new(subject),
        Played {
            args,
            ..Played::bare(instance)
        },
    );
    let recipe = Recipe {
        variant,
        ..Recipe::default()
    };
    Ok(Draft::new(subject, &linker, &played, recipe).finish()?.0)
}
