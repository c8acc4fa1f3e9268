//! What the analysis of effects knows of a value.

use selftest_base::ty::{Ty, last_segment};

use super::catalogue::{self, Resource};
use crate::index::{Function, Index, listed};

const COLLECTIONS: &str =
    "BTreeMap BTreeSet BinaryHeap HashMap HashSet IndexMap IndexSet LinkedList Vec VecDeque";
/// Containers whose capacity is just what they were made with.
const BOUNDED: &str = "ArrayQueue ArrayString ArrayVec Receiver Sender";

/// What a value is, or holds behind any pointers and locks.
#[derive(Clone, Copy, Default)]
pub enum Held<'a> {
    #[default]
    Unknown,
    /// It holds none of the crate's types, and no resource.
    Plain,
    /// A trait object or a type parameter.
    Opaque,
    /// A type that the index has, and the resource among its generic arguments.
    Own(&'a str, Option<&'static Resource>),
    /// A standard collection, with the path of its items if the index has it.
    Collection(Option<&'a str>),
    /// A container that cannot grow.
    Bounded,
    Resource(&'static Resource),
    Path,
    /// A `SystemTime` or an `Instant`.
    Time,
}

impl<'a> Held<'a> {
    /// A value of this type, as `function` writes it.
    pub fn of(index: &Index, function: &Function, ty: &'a Ty) -> Held<'a> {
        if let Some(resource) = catalogue::resource_of(ty) {
            return Held::Resource(resource);
        }
        let name = ty.path().map(last_segment).unwrap_or_default();
        let mut parts = ty.parts();
        match name {
            "Result" => parts.truncate(1),
            // A map gives its values.
            _ => parts.reverse(),
        }
        let inside = Held::any(
            parts
                .into_iter()
                .map(|part| Held::of(index, function, part)),
        );
        match (ty, inside) {
            (Ty::Path { path, .. }, _) if index.types.contains_key(path) => {
                Held::Own(path, inside.resource())
            }
            (Ty::Param(_), _) => {
                let mut bounds = function.bounds.iter().filter(|(of, _)| of == ty);
                let resource = bounds.find_map(|(_, bound)| catalogue::resource(&bound.path));
                resource.map_or(Held::Opaque, Held::Resource)
            }
            (Ty::Dyn(_) | Ty::Impl(_), _) => Held::Opaque,
            (Ty::Other(_), _) => Held::Unknown,
            _ if ty.is("std::path::Path") || ty.is("std::path::PathBuf") => Held::Path,
            _ if ty.is("std::time::SystemTime") || ty.is("std::time::Instant") => Held::Time,
            _ if listed(BOUNDED, name) => Held::Bounded,
            (_, Held::Own(path, None)) if listed(COLLECTIONS, name) => Held::Collection(Some(path)),
            _ => inside,
        }
    }

    /// The same for the owner in `Vec::new()`, whose arguments are inferred from later code.
    pub fn of_constructor(self, owner: &Ty) -> Held<'a> {
        match self {
            Held::Plain
                if owner
                    .path()
                    .is_some_and(|path| listed(COLLECTIONS, last_segment(path))) =>
            {
                Held::Collection(None)
            }
            Held::Plain if owner.is(selftest_base::ty::shape::STRING) => Held::Plain,
            other => other.unless_plain(),
        }
    }

    /// The one that tells more.
    pub fn or(self, other: Held<'a>) -> Held<'a> {
        let rank = |held: Held| match held {
            Held::Plain => 0,
            Held::Unknown => 1,
            Held::Opaque => 2,
            _ => 3,
        };
        if rank(other) > rank(self) {
            other
        } else {
            self
        }
    }

    pub fn any(all: impl IntoIterator<Item = Held<'a>>) -> Held<'a> {
        all.into_iter().fold(Held::Plain, Held::or)
    }

    /// What a collection holds. Any other value stands for its own contents.
    pub fn item(self) -> Held<'a> {
        match self {
            Held::Collection(path) => path.map_or(Held::Unknown, |path| Held::Own(path, None)),
            Held::Bounded => Held::Unknown,
            other => other,
        }
    }

    pub fn unless_plain(self) -> Held<'a> {
        self.or(Held::Unknown)
    }

    pub fn plain_or_unknown(self) -> Held<'a> {
        match self {
            Held::Plain => Held::Plain,
            _ => Held::Unknown,
        }
    }

    pub fn resource(self) -> Option<&'static Resource> {
        match self {
            Held::Resource(resource) => Some(resource),
            _ => None,
        }
    }
}
