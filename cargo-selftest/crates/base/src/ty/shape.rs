//! The standard types that the generator knows by name.

use super::Ty;

pub const STRING: &str = "std::string::String";
pub const VEC: &str = "std::vec::Vec";
pub const OPTION: &str = "std::option::Option";
pub const RESULT: &str = "std::result::Result";
pub const BOX: &str = "std::boxed::Box";
pub const RC: &str = "std::rc::Rc";
pub const ARC: &str = "std::sync::Arc";
pub const PIN: &str = "std::pin::Pin";
pub const COW: &str = "std::borrow::Cow";

const INTEGERS: [&str; 12] = [
    "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize",
];

impl Ty {
    /// A type that only the compiler knows.
    pub fn unknown() -> Ty {
        Ty::Other("_".to_owned())
    }

    pub fn text() -> Ty {
        Ty::plain("str").borrowed(false)
    }

    pub fn is(&self, path: &str) -> bool {
        self.path() == Some(path)
    }

    pub fn is_integer(&self) -> bool {
        self.path().is_some_and(|path| INTEGERS.contains(&path))
    }

    pub fn is_float(&self) -> bool {
        self.is("f32") || self.is("f64")
    }

    pub fn is_scalar(&self) -> bool {
        self.is_integer() || self.is_float() || self.is("bool") || self.is("char")
    }

    pub fn is_ref(&self) -> bool {
        matches!(self, Ty::Ref { .. })
    }

    /// The generic arguments that are not lifetimes.
    pub fn type_args(&self) -> Vec<&Ty> {
        match self {
            Ty::Path { args, .. } => args.iter().filter(|arg| **arg != Ty::Lifetime).collect(),
            _ => Vec::new(),
        }
    }

    /// The first type argument, if this is one of `paths`.
    pub fn inside(&self, paths: &[&str]) -> Option<&Ty> {
        self.path().filter(|path| paths.contains(path))?;
        self.type_args().first().copied()
    }

    /// The element of a slice, array or vector.
    pub fn element(&self) -> Option<&Ty> {
        match self {
            Ty::Slice(element) | Ty::Array(element, _) => Some(element),
            _ => self.inside(&[VEC]),
        }
    }

    /// The type behind references and owning pointers.
    pub fn pointee(&self) -> &Ty {
        let peeled = self.peeled();
        peeled
            .inside(&[BOX, RC, ARC, PIN])
            .map_or(peeled, Ty::pointee)
    }

    pub fn may_borrow(&self) -> bool {
        self.any(&|part| matches!(part, Ty::Ref { .. } | Ty::Lifetime | Ty::Dyn(_)))
    }

    /// Whether values of it can be fed to the probe at run time.
    pub fn is_data(&self) -> bool {
        match self {
            Ty::Ref {
                mutable: false,
                target,
            } => match &**target {
                Ty::Slice(element) => element.is_data(),
                // Anything that allocates would be a temporary in the test, and not live as long.
                target => {
                    target.is("str")
                        || (target.is_data() && !target.any(&|ty| ty.is(STRING) || ty.is(VEC)))
                }
            },
            Ty::Array(element, length) => element.is_data() && matches!(**length, Ty::Const(_)),
            Ty::Tuple(parts) => parts.len() <= 4 && parts.iter().all(Ty::is_data),
            _ => {
                self.is_scalar()
                    || self.is(STRING)
                    || self.inside(&[VEC, OPTION]).is_some_and(Ty::is_data)
            }
        }
    }
}
