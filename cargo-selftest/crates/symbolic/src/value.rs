//! The interpreter's values. Every place is a cell, and a reference is the cell that it points to.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use selftest_source::erased::{Hole, Type};
use selftest_source::index::body::{Code, Item};
use selftest_source::term::{Domain, Op, Sort, Term};

use super::world::Shape;

#[derive(Clone)]
pub enum Val {
    Scalar(Term),
    /// A number whose type is not known yet.
    Open(Hole, Term),
    /// The result of a conversion whose target is not known yet.
    Pending(Hole),
    Text(Rc<Text>),
    List(Rc<RefCell<List>>),
    /// A tuple, a struct or a variant.
    Record(Rc<Record>),
    Ref(Cell),
    /// `Rc` or `Arc`.
    Shared(Cell),
    Iter(Adapter, Rc<[Cell]>),
    Callable(Rc<Callable>),
    /// A value that is not modelled, with the reason if that has not been reported yet.
    Unknown(Option<Arc<str>>),
}

#[derive(Clone)]
pub struct Cell(Rc<RefCell<Val>>);

/// UTF-8. There are as many bytes as the length is in this run.
#[derive(Clone)]
pub struct Text {
    pub bytes: Vec<Term>,
    pub length: Term,
    /// What a condition calls it, if it is a whole input.
    pub name: Option<Arc<str>>,
}

/// Any collection. A map holds pairs.
#[derive(Clone)]
pub struct List {
    /// The name of its type.
    pub kind: Arc<str>,
    pub items: Vec<Cell>,
    /// The number of items as a term, if it depends on the inputs.
    pub length: Option<Term>,
    /// The arguments of its type, as far as they were declared.
    pub args: Arc<[Type]>,
}

pub struct Record {
    pub shape: Rc<Shape>,
    pub variant: usize,
    /// The variant as a term, where it is an input.
    pub tag: Option<Term>,
    pub fields: Vec<Cell>,
    pub args: RefCell<Arc<[Type]>>,
}

/// What an iterator does with its cells. `library::iterators` says which cells each has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Adapter {
    Items,
    References,
    Chars,
    CharIndices,
    Map,
    Filter,
    FilterMap,
    Flatten,
    TakeWhile,
    MapWhile,
    SkipWhile,
    Scan,
    Copied,
    Enumerate,
    Take,
    Skip,
    StepBy,
    Rev,
    Zip,
    Chain,
    Peekable,
    Repeat,
    FromFn,
    Successors,
    Cycle,
}

pub enum Callable {
    Closure {
        code: Arc<Code>,
        frame: Frame,
        is_future: bool,
    },
    /// With the frame that gives the types in its path their meaning.
    Item(Arc<Item>, Frame),
}

#[derive(Clone)]
pub struct Frame {
    pub slots: Vec<Option<Cell>>,
    pub bindings: Rc<[(Arc<str>, Type)]>,
    /// Tells one use of a generic function from another.
    pub context: u64,
    /// A position in the index.
    pub function: usize,
    pub result: Type,
}

impl Frame {
    /// A frame that has no variables yet.
    pub fn new(function: usize, bindings: Rc<[(Arc<str>, Type)]>, context: u64) -> Frame {
        Frame {
            slots: Vec::new(),
            bindings,
            context,
            function,
            result: Type::Any,
        }
    }

    pub fn locals(&self) -> Vec<Val> {
        self.slots.iter().flatten().map(Cell::get).collect()
    }
}

impl Cell {
    pub fn get(&self) -> Val {
        self.0.borrow().clone()
    }

    pub fn set(&self, value: Val) -> Val {
        self.0.replace(value)
    }

    /// Moves or copies the value out.
    pub fn take(&self) -> Val {
        self.0.borrow().copied()
    }

    pub fn reference(&self) -> Val {
        Val::Ref(self.clone())
    }

    /// A reference to the value, or else the value itself.
    pub fn passed(&self, is_borrowed: bool) -> Val {
        if is_borrowed {
            self.reference()
        } else {
            self.take()
        }
    }

    /// The cell behind every reference and shared pointer.
    pub fn innermost(&self) -> Cell {
        match &*self.0.borrow() {
            Val::Ref(target) | Val::Shared(target) => target.innermost(),
            _ => self.clone(),
        }
    }
}

impl Val {
    pub const UNKNOWN: Val = Val::Unknown(None);

    /// An unknown value that stands for something which is not modelled.
    pub fn unmodelled(what: impl std::fmt::Display) -> Val {
        Val::Unknown(Some(format!("{what} is not modelled").into()))
    }

    /// A `Vec` in which each item has a new cell.
    pub fn vec(items: impl IntoIterator<Item = Val>) -> Val {
        Val::list("Vec", items.into_iter().map(Val::cell).collect())
    }

    /// The cell that a reference points to. Any other value gets a new one.
    pub fn pointee(self) -> Cell {
        match self {
            Val::Ref(target) => target,
            other => other.cell(),
        }
    }

    pub fn cell(self) -> Cell {
        Cell(Rc::new(RefCell::new(self)))
    }

    pub fn borrowed(self) -> Val {
        Val::Ref(self.cell())
    }

    pub fn bool(value: bool) -> Val {
        Val::Scalar(Term::bool(value))
    }

    pub fn size(value: usize) -> Val {
        Val::Scalar(Term::size(value))
    }

    pub fn list(kind: &str, items: Vec<Cell>) -> Val {
        List::new(kind, &[], items, None).into()
    }

    pub fn iter(adapter: Adapter, state: impl IntoIterator<Item = Val>) -> Val {
        Val::Iter(adapter, state.into_iter().map(Val::cell).collect())
    }

    /// What is behind every reference and shared pointer.
    pub fn peeled(&self) -> Val {
        match self {
            Val::Ref(target) | Val::Shared(target) => target.innermost().get(),
            other => other.clone(),
        }
    }

    /// What cannot be `Copy` is moved, and so keeps its cells.
    fn copied(&self) -> Val {
        let copy = |cells: &[Cell]| cells.iter().map(|cell| cell.take().cell()).collect();
        match self {
            Val::Record(record) if record.shape.may_be_copy && !record.fields.is_empty() => {
                record.with_fields(copy(&record.fields))
            }
            Val::List(list) if &*list.borrow().kind == "Array" => {
                let list = list.borrow();
                List {
                    items: copy(&list.items),
                    ..list.clone()
                }
                .into()
            }
            other => other.clone(),
        }
    }
}

impl Record {
    /// The position of its variant, which is a constant unless an input decides it.
    pub fn tag_term(&self) -> Term {
        let constant = || Term::constant(Sort::U32, self.variant as u128);
        self.tag.clone().unwrap_or_else(constant)
    }

    /// The condition that it is the variant at this position.
    pub fn is_variant(&self, variant: usize) -> Term {
        match &self.tag {
            Some(tag) => tag.with(Op::Eq, variant as i128),
            None => Term::bool(self.variant == variant),
        }
    }

    pub fn name(&self) -> &str {
        &self.shape.variants[self.variant].name
    }

    pub fn is(&self, type_name: &str) -> bool {
        &*self.shape.name == type_name
    }

    pub fn field(&self, name: &str) -> Option<&Cell> {
        let position = self.shape.variants[self.variant]
            .fields
            .iter()
            .position(|(known, _)| known == name);
        self.fields.get(position.or_else(|| name.parse().ok())?)
    }

    pub fn with_fields(&self, fields: Vec<Cell>) -> Val {
        let (shape, tag, args) = (self.shape.clone(), self.tag.clone(), self.args.clone());
        Val::Record(Rc::new(Record {
            shape,
            variant: self.variant,
            tag,
            fields,
            args,
        }))
    }
}

impl Text {
    /// The same text, with its length and each byte marked with the name.
    pub fn marked(&self, mark: &str) -> Text {
        Text {
            bytes: self.bytes.iter().map(|byte| byte.marked(mark)).collect(),
            length: self.length.marked(mark),
            name: self.name.clone(),
        }
    }

    /// Its bytes, as a collection of this kind.
    pub fn as_list(&self, kind: &str) -> List {
        let cells = self.bytes.iter().map(|byte| Val::from(byte.clone()).cell());
        List::new(kind, &[], cells.collect(), Some(self.length.clone()))
    }

    /// How many characters it has, as one variable, if it is a whole input. A loop could count only up to its bound.
    pub fn characters(&self) -> Option<Term> {
        let name = self.name.as_ref()?;
        let is_input = |term: &Term, input: Term| term.id == input.id;
        let mut bytes = self.bytes.iter().enumerate();
        (is_input(&self.length, Term::length_of(name, 0))
            && bytes.all(|(at, byte)| is_input(byte, Term::byte_of(name, at, 0))))
        .then(|| Term::characters_of(name, self.now().chars().count()))
    }

    pub fn of(text: &str) -> Text {
        let constant = |byte: u8| Term::constant(Sort::U8, byte.into());
        Text::from_bytes(text.bytes().map(constant).collect())
    }

    /// A text that is no whole input.
    pub fn new(bytes: Vec<Term>, length: Term) -> Text {
        Text {
            bytes,
            length,
            name: None,
        }
    }

    pub fn from_bytes(bytes: Vec<Term>) -> Text {
        let length = Term::size(bytes.len());
        Text::new(bytes, length)
    }

    /// What is worked out from the values of this run, and is exact only if those are constants.
    pub fn derived(text: &str, is_exact: bool) -> Text {
        if is_exact {
            return Text::of(text);
        }
        let bytes = text
            .bytes()
            .map(|byte| Term::sampled(Sort::U8, byte.into()))
            .collect();
        Text::new(bytes, Term::sampled(Sort::USIZE, text.len() as u128))
    }

    pub fn is_constant(&self) -> bool {
        let is_fixed = |term: &Term| term.is_constant() || term.domain == Domain::Mark;
        is_fixed(&self.length) && self.bytes.iter().all(is_fixed)
    }

    /// The text as it is in this run.
    pub fn now(&self) -> String {
        let bytes = Vec::from_iter(self.bytes.iter().map(|byte| byte.bits as u8));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The part between two offsets that are the same on the whole path.
    pub fn between(&self, start: usize, end: usize) -> Text {
        Text::from_bytes(self.bytes[start..end].to_vec())
    }

    pub fn after(&self, start: usize) -> Text {
        let length = self.length.with(Op::Sub, start as i128);
        Text::new(self.bytes[start..].to_vec(), length)
    }
}

impl List {
    pub fn new(kind: &str, args: &[Type], items: Vec<Cell>, length: Option<Term>) -> List {
        List {
            kind: kind.into(),
            items,
            length,
            args: args.into(),
        }
    }

    pub fn len(&self) -> Term {
        self.length
            .clone()
            .unwrap_or_else(|| Term::size(self.items.len()))
    }

    pub fn is_map(&self) -> bool {
        self.kind.ends_with("Map")
    }

    pub fn is_keyed(&self) -> bool {
        self.is_map() || self.kind.ends_with("Set")
    }
}

impl From<Term> for Val {
    fn from(term: Term) -> Val {
        Val::Scalar(term)
    }
}

impl From<Text> for Val {
    fn from(text: Text) -> Val {
        Val::Text(Rc::new(text))
    }
}

impl From<List> for Val {
    fn from(list: List) -> Val {
        Val::List(Rc::new(RefCell::new(list)))
    }
}
