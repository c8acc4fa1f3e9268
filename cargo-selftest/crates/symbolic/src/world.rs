//! The types and functions that the interpreter knows: the crate's, and the standard data types.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use selftest_base::ty::{Ty, last_segment};
use selftest_cases::emit::instance::Instance;
use selftest_cases::subject::Subject;
use selftest_source::axum;
use selftest_source::erased::{TUPLE, Type};
use selftest_source::index::body::Program;
use selftest_source::index::{Function, Style};
use selftest_source::term::Sort;

/// The standard types that are modelled, as `Variant field:type …|Variant …`. `T` and `E` are their
/// parameters.
const STANDARD: &[(&str, &str)] = &[
    (TUPLE, "()"),
    ("Option", "None|Some 0:T"),
    ("Result", "Ok 0:T|Err 0:E"),
    ("Ordering", "Less|Equal|Greater"),
    ("MemoryOrder", "Relaxed|Release|Acquire|AcqRel|SeqCst"),
    ("Alignment", "Left|Right|Center"),
    ("Bound", "Included 0:T|Excluded 0:T|Unbounded"),
    ("Range", "Range start:T end:T"),
    ("RangeInclusive", "RangeInclusive start:T end:T"),
    ("RangeFrom", "RangeFrom start:T"),
    ("RangeTo", "RangeTo end:T"),
    ("RangeToInclusive", "RangeToInclusive end:T"),
    ("RangeFull", "RangeFull"),
    ("Reverse", "Reverse 0:T"),
    ("PhantomData", "PhantomData"),
    ("Error", "Error"),
    (
        "IntErrorKind",
        "Empty|InvalidDigit|PosOverflow|NegOverflow|Zero",
    ),
    ("ParseIntError", "ParseIntError kind:_"),
    ("TryFromIntError", "TryFromIntError 0:_"),
    // A standard error of which only its presence is modelled.
    ("OtherError", "OtherError"),
    // `Cell`, `RefCell`, `Mutex`, `RwLock` and the atomics, or else one of tokio's locks.
    ("Interior", "Interior 0:T|Interior 0:T"),
    ("Entry", "Entry map:_ key:_"),
    ("Formatter", "Formatter text:_ style:_"),
    ("DebugBuilder", "DebugBuilder formatter:_ closing:_"),
    ("StatusCode", "StatusCode 0:_"),
    ("Encoded", "Encoded 0:_"),
];

thread_local! {
    /// The shapes of those and of axum's extractors, which are the same for every crate.
    static STANDARD_SHAPES: BTreeMap<Arc<str>, Rc<Shape>> = {
        let extractors =
            axum::EXTRACTORS.map(|path| standard(path, &format!("{} 0:T", last_segment(path))));
        let shapes = STANDARD.iter().map(|(name, text)| standard(name, text));
        shapes.chain(extractors).map(Shape::keyed).collect()
    };
}

pub fn standard_shape(name: &str) -> Rc<Shape> {
    STANDARD_SHAPES.with(|shapes| shapes[name].clone())
}

/// A place in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// A position in the index.
    pub function: usize,
    pub line: u32,
    pub site: u32,
}

pub struct Shape {
    pub name: Arc<str>,
    pub generics: Vec<Arc<str>>,
    pub is_enum: bool,
    pub is_standard: bool,
    pub may_be_copy: bool,
    pub variants: Vec<Variant>,
}

pub struct Variant {
    pub name: String,
    pub is_unit: bool,
    pub fields: Vec<(String, Type)>,
}

pub struct Signature {
    pub self_ty: Option<Type>,
    pub params: Vec<Type>,
    pub result: Type,
    /// Every generic parameter that it may mention.
    pub generics: Vec<Arc<str>>,
}

pub struct World<'s> {
    pub subject: &'s Subject,
    pub program: &'s Program,
    pub shapes: BTreeMap<Arc<str>, Rc<Shape>>,
    /// One for each function of the index, made when it is first called.
    signatures: Vec<OnceCell<Signature>>,
    /// The calls that make an object of a type or change one, as far as they were looked for.
    pub(crate) calls: RefCell<HashMap<crate::setup::Wanted, Vec<Rc<Instance>>>>,
    /// The positions of the methods with each name, inherent ones first, and of the free function with each path.
    by_name: HashMap<&'s str, Vec<usize>>,
}

impl<'s> World<'s> {
    pub fn new(subject: &'s Subject) -> World<'s> {
        let functions = &subject.index.functions;
        let generality = |&position: &usize| {
            (
                matches!(functions[position].self_ty, Some(Ty::Param(_))),
                functions[position].trait_ref.is_some(),
            )
        };
        let name = |&at: &usize| functions[at].path.as_deref().unwrap_or(&functions[at].name);
        let positions = (0..functions.len()).sorted_by_key(generality);
        let own = subject
            .index
            .types
            .iter()
            .filter(|(_, found)| !found.variants.is_empty())
            .map(|(path, found)| Shape {
                name: path.as_str().into(),
                generics: found
                    .generics
                    .iter()
                    .filter(|param| **param != Ty::Lifetime)
                    .map(|param| param.to_string().into())
                    .collect(),
                is_enum: found.is_enum,
                is_standard: false,
                may_be_copy: subject.implements(&Ty::plain(path), "Copy"),
                variants: (found.variants.iter())
                    .map(|variant| Variant {
                        name: variant.name.clone(),
                        is_unit: variant.style == Style::Unit,
                        fields: variant
                            .fields
                            .iter()
                            .map(|field| (field.name.clone(), Type::of(&field.ty)))
                            .collect(),
                    })
                    .collect(),
            });
        let standard = STANDARD_SHAPES.with(BTreeMap::clone);
        World {
            subject,
            program: &subject.index.program,
            shapes: own.map(Shape::keyed).chain(standard).collect(),
            signatures: functions.iter().map(|_| OnceCell::new()).collect(),
            calls: RefCell::default(),
            by_name: positions.into_group_map_by(name),
        }
    }

    pub fn signature(&self, position: usize) -> &Signature {
        self.signatures[position].get_or_init(|| signature(self.function(position)))
    }

    pub fn function(&self, position: usize) -> &'s Function {
        &self.subject.index.functions[position]
    }

    /// Where the function's name is.
    pub fn place_of(&self, function: usize) -> Place {
        Place {
            function,
            line: self.function(function).line as u32,
            site: 0,
        }
    }

    pub fn called(&self, name: &str) -> &[usize] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The methods of this name in the crate's impls for the type.
    pub fn methods_of(&self, type_name: &str, name: &str) -> impl Iterator<Item = usize> {
        let is_own = move |&at: &usize| self.function(at).self_ty.iter().any(|ty| ty.is(type_name));
        self.called(name).iter().copied().filter(is_own)
    }

    /// Whether the crate writes out this trait's impl for the type.
    pub fn has_own_impl(&self, type_name: &str, trait_name: &str) -> bool {
        let mut impls = self.subject.index.impls.iter();
        impls.any(|found| {
            !found.derived && found.self_ty.is(type_name) && found.trait_ref.name() == trait_name
        })
    }
}

impl Shape {
    fn keyed(self) -> (Arc<str>, Rc<Shape>) {
        (self.name.clone(), Rc::new(self))
    }

    pub fn position(&self, variant: &str) -> Option<usize> {
        match self.is_enum {
            true => self.variants.iter().position(|known| known.name == variant),
            false => variant.is_empty().then_some(0),
        }
    }

    /// The declared types of a variant's fields, for these arguments.
    pub fn field_types(&self, variant: usize, args: &[Type]) -> Vec<Type> {
        let bindings: Vec<_> = self
            .generics
            .iter()
            .cloned()
            .zip(args.iter().cloned())
            .collect();
        self.variants[variant]
            .fields
            .iter()
            .map(|(_, ty)| ty.substitute(&bindings))
            .collect()
    }
}

/// What a standard type that can change behind `&self` holds.
pub fn interior(ty: &Type) -> Option<Type> {
    match ty.name() {
        "Cell" | "RefCell" | "Mutex" | "RwLock" | "AsyncLock" | "Interior" => Some(ty.arg(0)),
        name => Sort::named(&name.strip_prefix("Atomic")?.to_lowercase()).map(Type::Scalar),
    }
}

/// The type of an item of a collection. That of a map is a pair.
pub fn item_type(collection: &Type) -> Type {
    if collection.name().ends_with("Map") {
        Type::named(TUPLE, [collection.arg(0), collection.arg(1)])
    } else {
        collection.arg(0)
    }
}

pub fn is_collection(name: &str) -> bool {
    matches!(
        name,
        "Vec"
            | "Slice"
            | "Array"
            | "VecDeque"
            | "BinaryHeap"
            | "HashMap"
            | "BTreeMap"
            | "HashSet"
            | "BTreeSet"
    )
}

fn standard(name: &str, variants: &str) -> Shape {
    let variant = |text: &str| {
        let (name, fields) = text.split_once(' ').unwrap_or((text, ""));
        let fields = fields.split(' ').filter_map(|field| field.split_once(':'));
        let fields: Vec<_> = fields
            .map(|(name, ty)| (name.to_owned(), Type::Param(ty.into())))
            .collect();
        Variant {
            name: name.to_owned(),
            is_unit: fields.is_empty(),
            fields,
        }
    };
    Shape {
        name: name.into(),
        generics: ["T", "E"]
            .into_iter()
            .filter(|param| variants.contains(&format!(":{param}")))
            .map(Arc::from)
            .collect(),
        is_enum: variants.contains('|'),
        is_standard: true,
        may_be_copy: !matches!(name, "Interior" | "Formatter"),
        variants: variants.split('|').map(variant).collect(),
    }
}

fn signature(function: &Function) -> Signature {
    let self_ty = function.self_ty.as_ref().map(Type::of);
    let params: Vec<Type> = function.param_types().map(Type::of).collect();
    let result = Type::of(&function.result);
    let mut generics: Vec<Arc<str>> = function
        .generics
        .iter()
        .map(|name| name.as_str().into())
        .collect();
    params
        .iter()
        .chain(&self_ty)
        .chain([&result])
        .for_each(|ty| ty.collect_params(&mut generics));
    Signature {
        self_ty,
        params,
        result,
        generics,
    }
}
