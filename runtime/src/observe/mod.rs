//! Turns a live value into a [`Value`], by the best means that its type has.

mod builtin;
mod format;
mod gaps;
mod iterators;
mod known;
mod mirror;
mod pack;
mod print;
mod probe;
mod serialize;
mod shapes;
mod types;

use std::any::type_name;
use std::fmt::{Debug, Display};
use std::mem::ManuallyDrop;

pub use self::probe::Probe;
use self::serialize::ToValue;
use self::types::Facts;
pub(crate) use self::types::Types;
use crate::secrets::Secrets;
use crate::value::{Object, Value};

const MAX_TEXT_BYTES: usize = 4096;
const MAX_NODES: usize = 512;
const MAX_DEPTH: usize = 40;
/// Long texts count as several nodes, so that the nodes bound the bytes too.
const BYTES_PER_NODE: usize = 128;

/// Observes one part of a value. The attributes write these where the part's type is known.
pub type Show<T> = fn(&mut Observer, &T) -> Value;

/// A type that has a built-in shape, or that derives `Observe`.
pub trait Observe {
    fn selftest_view(&self, observer: &mut Observer) -> Value;

    /// Whether the view stands alone, with no [`Object`] around it.
    fn selftest_is_built_in(&self) -> bool {
        false
    }
}

/// A live value whose type is known only by name.
#[derive(Clone, Copy)]
pub struct Subject {
    type_name: &'static str,
    address: *const u8,
    size: usize,
}

impl Subject {
    fn of<T: ?Sized>(value: &T) -> Subject {
        Subject {
            type_name: type_name::<T>(),
            address: value as *const T as *const u8,
            size: size_of_val(value),
        }
    }
}

/// Observes a value about whose traits nothing is known.
pub fn unknown<T: ?Sized>(observer: &mut Observer, value: &T) -> Value {
    observer.leaf(Subject::of(value), None, None, None, None)
}

fn observed<T: Observe + ?Sized>(observer: &mut Observer, value: &T) -> Value {
    observer.leaf(Subject::of(value), Some(&Probe(value)), None, None, None)
}

/// How much more of one value may be kept.
struct Budget {
    nodes: usize,
    depth: usize,
}

impl Budget {
    const FULL: Budget = Budget {
        nodes: MAX_NODES,
        depth: MAX_DEPTH,
    };

    /// Takes a node with this many bytes of text, if there is room.
    fn spend(&mut self, bytes: usize) -> bool {
        let fits = self.nodes > 0 && self.depth > 0 && bytes <= MAX_TEXT_BYTES;
        if fits {
            self.nodes = self.nodes.saturating_sub(1 + bytes / BYTES_PER_NODE);
        }
        fits
    }
}

/// Observes values one at a time, each within a budget.
pub struct Observer {
    types: &'static Types,
    secrets: &'static Secrets,
    budget: Budget,
    /// Serialized forms have their own, so that they do not crowd out the views.
    serialized_budget: Budget,
    /// Objects get no view, which is the costly part.
    identity_only: bool,
    /// Inside an object's view nothing has an identity of its own.
    in_view: bool,
    /// The view that is being made has parts that [`gaps::close`] must see to.
    has_withheld: bool,
    /// How many nodes the views of objects have taken so far.
    pub(crate) viewed_nodes: usize,
    /// Objects that hold no secret may be [`Value::Packed`].
    pub(crate) packs: bool,
    pub(crate) has_redacted: bool,
}

impl Observer {
    pub(crate) fn new(
        types: &'static Types,
        secrets: &'static Secrets,
        identity_only: bool,
    ) -> Self {
        Observer {
            types,
            secrets,
            budget: Budget::FULL,
            serialized_budget: Budget::FULL,
            identity_only,
            in_view: false,
            has_withheld: false,
            viewed_nodes: 0,
            packs: false,
            has_redacted: false,
        }
    }

    fn packs(&self) -> bool {
        cfg!(feature = "hooks") && self.packs && !self.identity_only
    }

    /// Observes a whole argument or result.
    pub(crate) fn whole<T: ?Sized>(&mut self, value: &T, show: Show<T>) -> Value {
        (self.budget, self.serialized_budget) = (Budget::FULL, Budget::FULL);
        show(self, value)
    }

    /// Like `whole`, for a value that is a reference to `target`.
    pub(crate) fn whole_reference<T: ?Sized>(&mut self, target: &T, show: Show<T>) -> Value {
        let mut value = self.whole(target, show);
        self.refer(target as *const T as *const u8, &mut value);
        value
    }

    /// Gives the closure of a derived view its types.
    pub fn show<T: ?Sized>(&mut self, value: &T, show: Show<T>) -> Value {
        show(self, value)
    }

    /// Observes a field of a packed struct, which `field` must point to.
    #[expect(
        clippy::not_unsafe_ptr_arg_deref,
        reason = "expansions must compile under `forbid(unsafe_code)`"
    )]
    pub fn unaligned<T>(&mut self, field: *const T, show: Show<T>) -> Value {
        // SAFETY: the derive passes a field of `&self`, and the copy is never dropped.
        let copy = ManuallyDrop::new(unsafe { field.read_unaligned() });
        show(self, &copy)
    }

    pub fn redact(&mut self, mut value: Value) -> Value {
        self.has_redacted = true;
        self.secrets.redact(&mut value);
        gaps::withhold_gaps(&mut value);
        self.has_withheld = true;
        value
    }

    pub fn skip(&mut self) -> Value {
        self.has_withheld = true;
        gaps::withheld()
    }

    /// Observes a value without looking into its type's parameters.
    pub fn leaf(
        &mut self,
        subject: Subject,
        observe: Option<&dyn Observe>,
        debug: Option<&dyn Debug>,
        serialize: Option<&dyn ToValue>,
        display: Option<&dyn Display>,
    ) -> Value {
        if let Some(built_in) = observe
            && built_in.selftest_is_built_in()
        {
            return self.node(&mut |this| built_in.selftest_view(this));
        }
        let facts = self.types.facts(subject.type_name);
        if let Some(known) = &facts.known {
            // SAFETY: the subject is live, and `known` was derived from its type's name.
            return unsafe { known.show(self, subject.address, subject.size) };
        }
        if let (None, Some(_), Some(value)) = (observe, debug, serialize)
            && self.packs()
            && !self.in_view
            && facts.mirror.is_proven()
            && self.budget.spend(0)
            && let Some(packed) = self.pack_mirror(subject, value)
        {
            return Value::Packed(packed);
        }
        self.by_traits(subject, facts, observe, debug, serialize, display)
    }

    #[inline(never)]
    fn by_traits(
        &mut self,
        subject: Subject,
        facts: &'static Facts,
        observe: Option<&dyn Observe>,
        debug: Option<&dyn Debug>,
        serialize: Option<&dyn ToValue>,
        display: Option<&dyn Display>,
    ) -> Value {
        if !self.budget.spend(0) {
            return Value::Capped;
        }
        let nested = std::mem::replace(&mut self.in_view, true);
        let detailed = !self.identity_only;
        let serialize = if detailed && facts.may_serialize {
            serialize
        } else {
            None
        };
        let (debug, display) = if facts.may_format {
            (
                debug.filter(|_| !facts.is_plain_error || display.is_none()),
                display,
            )
        } else {
            (None, None)
        };
        let may_pack = self.packs() && !nested && observe.is_none() && !facts.is_secret;
        let untried = match (debug, serialize) {
            (Some(_), Some(value)) if may_pack && facts.mirror.is_untried() => {
                let room = self.budget.nodes;
                let packed = self.pack_mirror(subject, value);
                self.budget.nodes = room;
                packed
            }
            (Some(debug), None) if may_pack => {
                let packed = self.pack_debug(subject, debug);
                self.in_view = nested;
                return packed;
            }
            _ => None,
        };
        let mut serialized = None;
        if let Some(serialize) = serialize
            && (!nested || observe.is_none() && debug.is_none())
        {
            serialized = serialize::observe(serialize, &mut self.serialized_budget);
        }
        let room = self.budget.nodes;
        let mut view = match (observe, debug, &serialized, display) {
            _ if !detailed => Value::Opaque,
            (Some(derived), ..) => self.node(&mut |this| derived.selftest_view(this)),
            (_, Some(debug), ..) => format::debug(debug, &mut self.budget),
            (_, _, Some(serialized), _) => serialized.clone(),
            (.., Some(display)) => format::display(display, &mut self.budget),
            _ => Value::Opaque,
        };
        if let (true, Some(_), Some(debug)) = (detailed, observe, debug)
            && gaps::has_gap(&view)
        {
            let mut budget = Budget {
                nodes: room,
                ..self.budget
            };
            gaps::fill(&mut view, format::debug(debug, &mut budget));
            self.budget.nodes = self.budget.nodes.min(budget.nodes);
        }
        self.in_view = nested;
        if nested {
            return view;
        } else if std::mem::take(&mut self.has_withheld) {
            gaps::close(&mut view);
        }
        self.viewed_nodes += match view {
            Value::Capped => MAX_NODES,
            _ => room - self.budget.nodes,
        };
        let object = self.object(subject, view, serialized);
        if let Some(packed) = untried {
            facts.mirror.judge(Value::Packed(packed), &object);
        }
        object
    }

    fn object(&self, subject: Subject, view: Value, serialized: Option<Value>) -> Value {
        Value::Object(Box::new(Object {
            type_name: subject.type_name.to_owned(),
            address: subject.address.addr() as u64,
            print: print::of(subject, self.types.print_key).collect(),
            view,
            serialized,
        }))
    }

    /// One node of the tree, and those below it.
    fn node(&mut self, build: &mut dyn FnMut(&mut Observer) -> Value) -> Value {
        if !self.budget.spend(0) {
            return Value::Capped;
        }
        self.budget.depth -= 1;
        let value = build(self);
        self.budget.depth += 1;
        value
    }

    fn reference(&self, address: *const u8, mut target: Value) -> Value {
        self.refer(address, &mut target);
        target
    }

    fn refer(&self, address: *const u8, value: &mut Value) {
        let address = address.addr() as u64;
        match value {
            _ if self.in_view => {}
            Value::Packed(packed) if packed.address == address && !packed.is_referred_to => {
                packed.is_referred_to = true
            }
            _ => {
                let target = Box::new(std::mem::replace(value, Value::Opaque));
                *value = Value::Ref { address, target };
            }
        }
    }

    /// Whether there is room for the text of the current node.
    fn fits(&mut self, bytes: usize) -> bool {
        bytes < BYTES_PER_NODE || self.budget.spend(bytes)
    }

    fn text(&mut self, text: &str) -> Value {
        if self.fits(text.len()) {
            Value::Str(text.to_owned())
        } else {
            Value::Capped
        }
    }

    fn bytes(&mut self, bytes: &[u8]) -> Value {
        match bytes {
            [] => Value::Seq(Vec::new()),
            _ if self.fits(bytes.len()) => Value::Bytes(bytes.to_vec()),
            _ => Value::Capped,
        }
    }

    fn text_or_bytes(&mut self, bytes: &[u8]) -> Value {
        match str::from_utf8(bytes) {
            Ok(text) => self.text(text),
            Err(_) => self.bytes(bytes),
        }
    }

    /// Takes items until there are no more, or the budget is spent.
    fn items(&mut self, next: &mut dyn FnMut(&mut Observer) -> Option<Value>) -> Vec<Value> {
        let mut items = Vec::new();
        loop {
            let spent = self.budget.nodes == 0 || self.budget.depth == 0;
            match next(self) {
                Some(_) if spent => items.push(Value::Capped),
                Some(item) => items.push(item),
                None => return items,
            }
            if spent {
                return items;
            }
        }
    }

    fn each<'i, T: 'i>(
        &mut self,
        mut items: impl Iterator<Item = &'i T>,
        show: Show<T>,
    ) -> Vec<Value> {
        self.items(&mut |this| Some(show(this, items.next()?)))
    }

    fn slice<T>(&mut self, items: &[T], show: Show<T>) -> Value {
        if size_of::<T>() == 1 && type_name::<T>() == "u8" {
            // SAFETY: `T` is `u8`.
            return self.bytes(unsafe { &*(items as *const [T] as *const [u8]) });
        }
        Value::Seq(self.each(items.iter(), show))
    }
}
