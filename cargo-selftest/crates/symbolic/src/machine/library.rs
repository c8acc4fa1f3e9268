//! What the machine asks of a model of the standard library.

use selftest_source::erased::Type;
use selftest_source::index::body::{Piece, Style};
use selftest_source::term::Term;

use super::{Flow, Machine};
use crate::value::{Cell, Text, Val};

pub trait Library {
    /// Calls a method. This and `member` give `None` for a name that is not modelled.
    fn method(&self, machine: &mut Machine, call: &Call) -> Flow<Option<Val>>;

    fn function(
        &self,
        machine: &mut Machine,
        path: &str,
        generics: &[Type],
        args: Vec<Val>,
    ) -> Flow<Val>;

    fn member(
        &self,
        machine: &mut Machine,
        owner: &Type,
        name: &str,
        args: &[Val],
    ) -> Flow<Option<Val>>;

    fn status_named(&self, machine: &Machine, owner: &Type, name: &str) -> Option<Val>;

    /// What `+` gives for two texts.
    fn concatenated(&self, machine: &mut Machine, start: &Text, end: &Text) -> Flow<Text>;

    /// What `into_iter` gives.
    fn iterate(&self, machine: &mut Machine, value: Val) -> Flow<Val>;

    fn next(&self, machine: &mut Machine, iterator: &Cell) -> Flow<Option<Val>>;

    /// All the items of anything that can be iterated.
    fn drain(&self, machine: &mut Machine, value: Val) -> Flow<Vec<Val>>;

    /// What `format!` gives.
    fn format(&self, machine: &mut Machine, args: &[Val], pieces: &[Piece]) -> Flow<Text>;

    fn formatter(&self, machine: &mut Machine, style: &Style) -> Val;

    fn index(&self, machine: &mut Machine, base: &Cell, index: Val) -> Flow<Cell>;

    /// The UTF-8 of a character.
    fn encoded(&self, machine: &mut Machine, character: &Term) -> Flow<Text>;

    /// An associated constant, such as `u8::MAX`.
    fn constant(&self, owner: &Type, name: &str) -> Option<Term>;
}

/// One call of a method.
pub struct Call<'c> {
    pub name: &'c str,
    pub generics: &'c [Type],
    /// The receiver behind its references, and what is in it.
    pub place: Cell,
    pub value: Val,
    /// The receiver was written as a reference.
    pub is_borrowed: bool,
    pub args: Vec<Val>,
}

impl Call<'_> {
    /// The receiver as it was written.
    pub fn receiver(&self) -> Val {
        if self.is_borrowed {
            self.place.reference()
        } else {
            self.place.take()
        }
    }
}
