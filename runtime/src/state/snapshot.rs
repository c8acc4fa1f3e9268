//! Gives a case a saved state, and puts back the one that was there.

use std::any::type_name;
use std::fmt::Display;

use super::report;
use crate::hooks::{Scope, stop};
use crate::verdict::{Kind, Mode};

/// A handle on a state that can be saved and put back, such as a database.
pub trait Restore {
    type Snapshot;
    type Error: Display;

    fn save(&self) -> Result<Self::Snapshot, Self::Error>;

    fn restore(&self, snapshot: &Self::Snapshot) -> Result<(), Self::Error>;
}

/// Restores the earlier state when it is dropped, also by a panic.
#[must_use = "the earlier state is restored when this is dropped"]
pub struct Installed<'a, S: Restore + ?Sized> {
    store: &'a S,
    saved: S::Snapshot,
}

/// Saves the state of `store`, and replaces it with `snapshot`.
///
/// That would erase other people's writes. So in a deployment or a live run the case ends here,
/// held back, unless the run is `--exclusive`.
#[track_caller]
pub fn install<'a, S: Restore + ?Sized>(store: &'a S, snapshot: &S::Snapshot) -> Installed<'a, S> {
    assert!(
        Scope::current().is_some(),
        "`selftest::state::install` was called outside a case; call it in the body of a `#[selftest::case]`"
    );
    if is_shared() {
        let why = "installing a snapshot would erase what others write; pass `--exclusive` if nobody does";
        report(Kind::NeedsExclusive, type_name::<S>(), why.to_owned());
        stop();
    }
    let saved = store.save().unwrap_or_else(|error| {
        failed::<S>("save the state", &error);
        stop()
    });
    // From here on the state is put back, even if the snapshot went in only by half.
    let installed = Installed { store, saved };
    if let Err(error) = store.restore(snapshot) {
        failed::<S>("install the snapshot", &error);
        stop();
    }
    installed
}

fn is_shared() -> bool {
    let Mode {
        live, exclusive, ..
    } = Mode::get();
    #[cfg(feature = "embed")]
    let live = live || crate::deploy::is_worker();
    live && !exclusive
}

fn failed<S: ?Sized>(action: &str, error: &dyn Display) {
    let message = format!("could not {action}: {error}");
    report(Kind::SnapshotFailed, type_name::<S>(), message);
}

impl<S: Restore + ?Sized> Drop for Installed<'_, S> {
    fn drop(&mut self) {
        if let Err(error) = self.store.restore(&self.saved) {
            failed::<S>("restore the earlier state", &error);
        }
    }
}
