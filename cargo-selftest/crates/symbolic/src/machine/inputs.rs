//! Makes a symbolic value of a type. Each variable is named as the expression that reads it.

use std::rc::Rc;
use std::sync::Arc;

use selftest::value::Value;
use selftest_base::hash::hash;
use selftest_base::ty::last_segment;
use selftest_cases::case::print::items;
use selftest_cases::emit::literal::field;
use selftest_source::erased::{REFERENCE, TUPLE, Type};
use selftest_source::term::{Assignment, Domain, Sort, Term};

use super::library::{format, iterators};
use super::{Flow, Machine, convert};
use crate::value::{List, Text, Val};
use crate::world::{Shape, interior, is_collection, item_type};

/// A recursive type is followed until its variables' names are this long.
const LONGEST_NAME: usize = 300;

/// Where the variables get their values. One that the solver has not set has its seed's, or the plainest.
#[derive(Clone, Default)]
pub struct Source {
    pub assignment: Assignment,
    /// One for each parameter, or none.
    pub seeds: Rc<[Value]>,
}

impl Source {
    /// Starts from these arguments, with nothing set by the solver.
    pub fn seeded(seeds: Rc<[Value]>) -> Source {
        Source {
            seeds,
            ..Source::default()
        }
    }

    fn value(&self, name: &str, default: u128) -> u128 {
        self.assignment.get(name).copied().unwrap_or(default)
    }

    pub fn variable(&self, name: Arc<str>, sort: Sort, domain: Domain, default: u128) -> Term {
        let bits = self.value(&name, default);
        Term::variable(name, sort, domain, bits)
    }

    /// The length of the text or the collection with this name.
    fn length(&self, name: &str, default: usize) -> usize {
        self.value(&format!("{name}.len()"), default as u128) as usize
    }

    /// The bytes of the text with this name.
    fn bytes(&self, name: &str, seed: &[u8]) -> Vec<u8> {
        let length = self.length(name, seed.len());
        let byte = |at: usize| {
            self.value(
                &format!("{name}.as_bytes()[{at}]"),
                seed.get(at).copied().unwrap_or(b'a').into(),
            ) as u8
        };
        (0..length).map(byte).collect()
    }

    pub fn characters(&self, text: &Arc<str>) -> Term {
        let mut bytes = self.bytes(text, &[]);
        repair(&mut bytes);
        Term::characters_of(text, String::from_utf8_lossy(&bytes).chars().count())
    }
}

/// The solver keeps only the bytes that matter valid. Returns the positions that were changed.
fn repair(bytes: &mut [u8]) -> Vec<usize> {
    let mut changed = Vec::new();
    while let Err(error) = str::from_utf8(bytes) {
        bytes[error.valid_up_to()] = b'a';
        changed.push(error.valid_up_to());
    }
    changed
}

/// What conditions call the answer to an `external` function's call with this number.
pub fn answer_name(function: &str, number: usize) -> String {
    if number == 1 {
        format!("{function}()")
    } else {
        format!("{function}#{number}()")
    }
}

/// What conditions call a field of the value with this name.
pub fn field_name_in(name: &str, variant: Option<&str>, field: &str) -> String {
    match (variant, field) {
        (Some("Some" | "Ok"), "0") => format!("{name}.unwrap()"),
        (Some("Err"), "0") => format!("{name}.unwrap_err()"),
        (Some(variant), _) => format!("{name}.{variant}.{field}"),
        (None, _) => format!("{name}.{field}"),
    }
}

impl Machine<'_> {
    /// Makes an input that has no seed.
    pub fn input(&mut self, name: &str, ty: &Type) -> Flow<Val> {
        input(self, name, ty, None, false)
    }
}

/// Makes the input with this name. With `is_fixed` it is the value of `seed`, and has no variables.
pub fn input(
    machine: &mut Machine,
    name: &str,
    ty: &Type,
    seed: Option<&Value>,
    is_fixed: bool,
) -> Flow<Val> {
    machine.log.charge(1)?;
    let (ty, seed) = (machine.types.known(ty), seed.map(Value::content));

    let made = match (&ty, ty.name()) {
        _ if name.len() > LONGEST_NAME && !is_fixed => {
            return Ok(Val::unmodelled("so deep an input"));
        }
        (Type::Scalar(sort), _) => match (seed.and_then(|seed| sort.bits_of(seed)), is_fixed) {
            (bits, true) => bits.map(|bits| Term::constant(*sort, bits).into()),
            (bits, false) => {
                let bits = bits.unwrap_or(if *sort == Sort::Char { b'a'.into() } else { 0 });
                let variable = machine
                    .source
                    .variable(name.into(), *sort, Domain::Any, bits);
                Some(variable.into())
            }
        },
        (Type::Text, _) => text_input(machine, name, seed, is_fixed)?,
        (_, REFERENCE) => Some(input(machine, name, &ty.arg(0), seed, is_fixed)?.borrowed()),
        (_, "NonZero") => {
            let seed = seed.filter(|seed| matches!(seed, Value::Int(_)));
            let seed = seed.or((!is_fixed).then_some(&Value::Int(1)));
            let number = input(machine, name, &ty.arg(0), seed, is_fixed)?;
            if let Val::Scalar(term) = &number {
                machine.log.check(&term.is_nonzero(), "it cannot be zero")?;
            }
            Some(number)
        }
        (_, "Rc") => Some(Val::Shared(
            input(machine, name, &ty.arg(0), seed, is_fixed)?.cell(),
        )),
        (_, "Formatter") if !is_fixed => Some(format::formatter(machine, &Default::default())),
        (_, TUPLE) => {
            let parts = ty.args().iter().enumerate().map(|(at, ty)| {
                let seed = seed.and_then(|seed| seed.children().nth(at));
                input(machine, &format!("{name}.{at}"), ty, seed, is_fixed)
            });
            Some(Val::tuple(parts.collect::<Flow<Vec<_>>>()?))
        }
        (_, kind) if is_collection(kind) => list_input(machine, name, seed, is_fixed, &ty)?,
        (_, "IntoIter") => {
            let vec = Type::named("Vec", [ty.arg(0)]);
            match input(machine, name, &vec, seed, is_fixed)? {
                list @ Val::List(_) => Some(iterators::iterate(machine, list)?),
                _ => None,
            }
        }
        (_, type_name) => match (interior(&ty), machine.world.shapes.get(type_name)) {
            (Some(inner), _) => {
                let seed =
                    seed.map(|seed| field(seed, "data").or(field(seed, "value")).unwrap_or(seed));
                let inner = input(machine, name, &inner, seed, is_fixed)?;
                Some(Val::guarded(&ty, inner))
            }
            (_, Some(shape)) => record_input(machine, name, seed, is_fixed, &ty, shape)?,
            _ if type_name.is_empty() => {
                return Ok(Val::unmodelled(format_args!("the type of `{name}`")));
            }
            _ => {
                return Ok(Val::unmodelled(format_args!(
                    "`{}`",
                    last_segment(type_name)
                )));
            }
        },
    };
    Ok(made.unwrap_or_else(|| {
        Val::Unknown(Some(format!("the recording does not show `{name}`").into()))
    }))
}

fn text_input(
    machine: &mut Machine,
    name: &str,
    seed: Option<&Value>,
    is_fixed: bool,
) -> Flow<Option<Val>> {
    let seed = match seed {
        Some(Value::Str(text)) => Some(text.as_str()),
        _ => None,
    };
    if is_fixed {
        return Ok(seed.map(|text| Text::of(text).into()));
    }
    let (name, seed): (Arc<str>, _) = (name.into(), seed.unwrap_or_default().as_bytes());
    let length = machine.source.length(&name, seed.len());
    machine.log.charge(length)?;
    let mut bytes = machine.source.bytes(&name, seed);
    let repaired = repair(&mut bytes).into_iter();
    machine
        .source
        .assignment
        .extend(repaired.map(|at| (format!("{name}.as_bytes()[{at}]").into(), b'a'.into())));
    let bytes = bytes
        .into_iter()
        .enumerate()
        .map(|(at, byte)| Term::byte_of(&name, at, byte))
        .collect();
    Ok(Some(
        Text {
            bytes,
            length: Term::length_of(&name, length),
            name: Some(name),
        }
        .into(),
    ))
}

fn list_input(
    machine: &mut Machine,
    name: &str,
    seed: Option<&Value>,
    is_fixed: bool,
    ty: &Type,
) -> Flow<Option<Val>> {
    let seeds = match seed {
        Some(Value::Map(entries)) => Some(
            entries
                .iter()
                .map(|(key, value)| Value::Tuple(vec![key.clone(), value.clone()]))
                .collect(),
        ),
        other => other.and_then(items),
    };
    let seeds: Vec<Value> = match seeds.filter(|seeds: &Vec<Value>| {
        !seeds.iter().any(|seed| {
            *seed == Value::Capped || seed.children().any(|part| *part == Value::Capped)
        })
    }) {
        None if is_fixed => return Ok(None),
        seeds => seeds.unwrap_or_default(),
    };
    let length = match ty.name() {
        _ if is_fixed => Term::size(seeds.len()),
        "Array" => match convert::length_of(machine, &ty.arg(1)) {
            Ok(length) => Term::size(length),
            Err(_) => return Ok(Some(Val::unmodelled("the length of this array"))),
        },
        _ => Term::length_of(name, machine.source.length(name, seeds.len())),
    };
    let mut list = List::new(ty.name(), ty.args(), Vec::new(), None);
    let item = item_type(ty);
    for at in 0..length.bits as usize {
        let name = &format!("{name}[{at}]");
        let value = input(machine, name, &item, seeds.get(at), is_fixed)?;
        list.items.push(value.cell());
    }
    if !list.is_keyed() && ty.name() != "BinaryHeap" {
        list.length = Some(length);
        return Ok(Some(list.into()));
    }
    // Keys that are equal become one, so the length is not that of the result.
    machine.log.at.site = hash(name) as u32;
    machine.log.pin(&length)?;
    let collected = convert::collect(machine, Val::list("Vec", list.items), ty);
    machine.absorb(collected).map(Some)
}

fn record_input(
    machine: &mut Machine,
    name: &str,
    seed: Option<&Value>,
    is_fixed: bool,
    ty: &Type,
    shape: &Rc<Shape>,
) -> Flow<Option<Val>> {
    let seen = match seed {
        Some(Value::Record { name, .. }) => shape
            .variants
            .iter()
            .position(|variant| variant.name == last_segment(name)),
        _ => None,
    };
    if is_fixed && (seen.is_none() || machine.world.has_own_impl(&shape.name, "Debug")) {
        return Ok(None);
    }
    let is_recursive = |variant: usize| {
        shape
            .field_types(variant, ty.args())
            .iter()
            .any(|field| field.name() == ty.name())
    };
    let plainest = (0..shape.variants.len())
        .find(|&variant| !is_recursive(variant))
        .unwrap_or(0);
    let tag = (shape.variants.len() > 1 && !is_fixed).then(|| {
        let names = shape.variants.iter().map(|variant| variant.name.clone());
        let (domain, first) = (Domain::Variant(names.collect()), seen.unwrap_or(plainest));
        machine
            .source
            .variable(name.into(), Sort::U32, domain, first as u128)
    });
    let variant = tag
        .as_ref()
        .map_or(seen.unwrap_or(0), |tag| tag.bits as usize);
    let (declared, mut fields) = (&shape.variants[variant], Vec::new());
    for ((field_name, _), field_ty) in declared
        .fields
        .iter()
        .zip(shape.field_types(variant, ty.args()))
    {
        let path = field_name_in(name, shape.is_enum.then_some(&declared.name), field_name);
        let seed = seed
            .filter(|_| seen == Some(variant))
            .and_then(|seed| field(seed, field_name));
        let make = || input(machine, &path, &field_ty, seed, is_fixed);
        fields.push(stacker::maybe_grow(256 << 10, 4 << 20, make)?);
    }
    let record = Val::tagged(shape, ty.args().into(), variant, tag, fields);
    Ok(Some(record))
}
