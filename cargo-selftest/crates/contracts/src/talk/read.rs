//! Takes a value off the wire, as serde would.

use std::collections::BTreeMap;

use selftest_base::hash::hash;
use selftest_source::erased::{REFERENCE, TUPLE, Type};
use selftest_source::term::{Op, Sort, Term};
use selftest_symbolic::machine::inputs::field_name_in;
use selftest_symbolic::machine::{Machine, Stop, compare, convert, is_representable};
use selftest_symbolic::value::{List, Text, Val};
use selftest_symbolic::world::{interior, item_type, standard_shape};

use super::datum::{Data, Datum, Hop, unquoted};
use crate::contract::form::{self, Absence, Choice, Form, Layout, Limit, Member, Tagging};

pub enum Misread {
    /// Completes "it cannot read …".
    Misfit(String),
    Stopped(Stop),
}

impl From<Stop> for Misread {
    fn from(stop: Stop) -> Misread {
        Misread::Stopped(stop)
    }
}

pub type Reading<T> = Result<T, Misread>;

/// Each part that was read, by the name that conditions have for it, and where the writer has it.
pub type Heard = BTreeMap<String, (Val, Vec<Hop>)>;

/// One part to read. The type is the provider's own, or `Any` for a consumer, whose types are not at hand.
#[derive(Clone, Copy)]
pub struct Wanted<'w> {
    pub form: &'w Form,
    pub ty: &'w Type,
    pub name: &'w str,
}

impl<'w> Wanted<'w> {
    fn with_form(self, form: &'w Form) -> Wanted<'w> {
        Wanted { form, ..self }
    }
}

fn misfit<T>(datum: &Datum, wanted: Wanted) -> Reading<T> {
    let shown = datum
        .json()
        .map_or("such a value".to_owned(), |json| json.to_string());
    Err(Misread::Misfit(format!("{shown} as `{}`", wanted.form)))
}

fn unknown(name: &str) -> Val {
    Val::unmodelled(format_args!("the value of `{name}`"))
}

/// A struct or a variant of the type. Without a type, it is good only for its position and its fields.
pub(super) fn tagged(
    machine: &Machine,
    ty: &Type,
    variant: usize,
    tag: Option<Term>,
    fields: Vec<Val>,
) -> Val {
    let shapes = &machine.world.shapes;
    let shape = shapes.get(ty.name()).unwrap_or(&shapes[TUPLE]);
    Val::tagged(shape, ty.args().into(), variant, tag, fields)
}

pub(super) fn option(args: &[Type], tag: Option<Term>, held: Option<Val>) -> Val {
    let shape = standard_shape("Option");
    Val::tagged(&shape, args.into(), held.is_some().into(), tag, held)
}

pub struct Reader<'r, 'm> {
    pub machine: &'r mut Machine<'m>,
    pub heard: &'r mut Heard,
}

impl Reader<'_, '_> {
    pub fn read(&mut self, wanted: Wanted, datum: &Datum) -> Reading<Val> {
        self.machine.log.charge(1)?;
        let (ty, held) = (wanted.ty, interior(wanted.ty));
        if let Some(inner) = held
            .clone()
            .or_else(|| matches!(ty.name(), REFERENCE | "Rc").then(|| ty.arg(0)))
        {
            let inner = Wanted {
                ty: &inner,
                ..wanted
            };
            let value = self.read(inner, datum)?;
            return Ok(match ty.name() {
                REFERENCE => value.borrowed(),
                "Rc" => Val::Shared(value.cell()),
                _ => Val::guarded(ty, value),
            });
        }
        let value = self.bare(wanted, datum)?;
        self.heard
            .insert(wanted.name.to_owned(), (value.clone(), datum.spot.clone()));
        Ok(value)
    }

    fn bare(&mut self, wanted: Wanted, datum: &Datum) -> Reading<Val> {
        let Wanted { form, ty, name } = wanted;
        self.machine.log.at.site = hash(name.replace(|c: char| c.is_ascii_digit(), "")) as u32;
        Ok(match (form, &datum.data) {
            (Form::Unit, _) => Val::unit(),
            (Form::Opaque(_), _) | (_, Data::Unknown) => unknown(name),
            (Form::Limited(form, limit), _) => self.limited(wanted, form, limit, datum)?,
            (Form::Option(form), _) => self.option(wanted.with_form(form), datum)?,
            (_, Data::Maybe(tag, held)) => {
                self.machine.log.test(&tag.with(Op::Eq, 0))?;
                return self.bare(wanted, held.as_deref().unwrap_or(&Data::Null.into()));
            }
            (Form::Scalar(sort), Data::Scalar(term)) => {
                match (sort.is_integer() && term.sort.is_integer(), *sort) {
                    (true, _) if self.machine.log.test(&is_representable(term, *sort))? => {
                        term.cast(*sort).into()
                    }
                    (false, Sort::Float(_)) if term.sort.is_integer() || term.sort.is_float() => {
                        term.cast(*sort).into()
                    }
                    _ if term.sort == *sort => term.clone().into(),
                    _ => return misfit(datum, wanted),
                }
            }
            (Form::Text, Data::Text(text)) => Val::Text(text.clone()),
            // Any scalar travels as a text in a URL's path, and a `char` does so everywhere.
            (Form::Text, Data::Scalar(term)) if term.sort == Sort::Char || name.contains('{') => {
                let text = datum.json().map(|json| unquoted(&json));
                Text::derived(&text.unwrap_or_default(), term.is_constant()).into()
            }
            (Form::Scalar(sort), Data::Text(_)) if *sort == Sort::Char || name.contains('{') => {
                unknown(name)
            }
            (Form::List(item), Data::List(items, length)) => {
                // The items must be there, for a misfit among them to be found.
                if !matches!(item.bare(), Form::Text) {
                    self.machine.log.has(length, 0)?;
                }
                self.items(wanted.with_form(item), items, length)?
            }
            (Form::Map(entry), Data::Map(entries)) => {
                let length = Term::size(entries.len());
                self.items(wanted.with_form(entry), entries, &length)?
            }
            (Form::Map(_), Data::Object(_)) => unknown(name),
            (Form::Struct(record), _) => {
                let fields = self.fields(wanted, record, None, datum)?;
                tagged(self.machine, ty, 0, None, fields)
            }
            (Form::Enum(choice), _) => self.variant(wanted, choice, datum)?,
            _ => return misfit(datum, wanted),
        })
    }

    /// Reads a value of `form`, which is a misfit unless it is within the limit.
    fn limited(
        &mut self,
        wanted: Wanted,
        form: &Form,
        limit: &Limit,
        datum: &Datum,
    ) -> Reading<Val> {
        let Wanted { ty, name, .. } = wanted;
        let number = ty.arg(0);
        let ty = if *limit == Limit::NonZero {
            &number
        } else {
            ty
        };
        let value = self.bare(Wanted { form, ty, name }, datum)?;
        let is_within = match (limit, &value) {
            (Limit::NonZero, Val::Scalar(term)) => term.is_nonzero(),
            (Limit::Length(length), Val::List(list)) => {
                list.borrow().len().eq(&Term::size(*length))
            }
            _ => Term::bool(true),
        };
        match self.machine.log.test(&is_within)? {
            true => Ok(value),
            false => misfit(datum, wanted),
        }
    }

    /// The form in `wanted` is that of what the option holds.
    fn option(&mut self, wanted: Wanted, datum: &Datum) -> Reading<Val> {
        let Wanted { form, ty, name } = wanted;
        let (tag, held) = match &datum.data {
            Data::Maybe(tag, held) => (Some(tag.clone()), held.as_deref()),
            Data::Null => (None, None),
            _ => (None, Some(datum)),
        };
        let inner = Wanted {
            form,
            ty: &ty.arg(0),
            name: &field_name_in(name, Some("Some"), "0"),
        };
        let held = held.map(|held| self.read(inner, held)).transpose()?;
        Ok(option(&[ty.arg(0)], tag, held))
    }

    /// The form is that of one item, and the type that of the collection.
    fn items(
        &mut self,
        Wanted { form, ty, name }: Wanted,
        items: &[Datum],
        length: &Term,
    ) -> Reading<Val> {
        let item = item_type(ty);
        let read = |(at, datum)| {
            let (ty, name) = (&item, &format!("{name}[{at}]"));
            self.read(Wanted { form, ty, name }, datum).map(Val::cell)
        };
        let items = items.iter().enumerate().map(read).collect::<Reading<_>>()?;
        let mut list = List::new(ty.name(), ty.args(), items, Some(length.clone()));
        if ty.name() == "Array"
            && !convert::length_of(self.machine, &ty.arg(1))
                .and_then(|wanted| self.machine.log.test(&length.eq(&Term::size(wanted))))?
        {
            return Err(Misread::Misfit(format!(
                "{} items as an array of another length",
                length.bits
            )));
        }
        if !list.is_keyed() && ty.name() != "BinaryHeap" {
            return Ok(list.into());
        }
        list.kind = "Vec".into();
        Ok(convert::collect(self.machine, list.into(), ty)?)
    }

    fn fields(
        &mut self,
        wanted: Wanted,
        record: &form::Record,
        variant: Option<usize>,
        datum: &Datum,
    ) -> Reading<Vec<Val>> {
        let types = match self.machine.world.shapes.get(wanted.ty.name()) {
            Some(shape) if wanted.ty.name() != TUPLE => {
                shape.field_types(variant.unwrap_or(0), wanted.ty.args())
            }
            _ => wanted.ty.args().to_vec(),
        };
        let is_unknown = |(key, _): &(String, Datum)| {
            !key.starts_with('{')
                && record
                    .members()
                    .iter()
                    .all(|member| !member.keys.contains(key))
        };
        match (record.layout, &datum.data) {
            (Layout::Named, Data::Object(entries))
                if record.is_strict && variant.is_none() && entries.iter().any(is_unknown) =>
            {
                return misfit(datum, wanted);
            }
            (Layout::Named, Data::Object(_))
            | (Layout::Newtype | Layout::Unit, _)
            | (_, Data::Unknown) => {}
            (Layout::Tuple, Data::List(_, length))
                if self
                    .machine
                    .log
                    .test(&length.eq(&Term::size(record.members().len())))? => {}
            _ => return misfit(datum, wanted),
        }
        let (mut fields, mut position) = (Vec::new(), 0);
        for (at, member) in record.fields.iter().enumerate() {
            let in_path = member
                .keys
                .first()
                .filter(|key| key.starts_with('{'))
                .unwrap_or(&member.name);
            let name = &field_name_in(wanted.name, variant.map(|_| record.name.as_str()), in_path);
            let inner = Wanted {
                form: &member.form,
                ty: types.get(at).unwrap_or(&Type::Any),
                name,
            };
            let given = match &datum.data {
                _ if member.keys.is_empty() => None,
                _ if member.is_flat || record.layout == Layout::Newtype => Some(datum),
                Data::Unknown => Some(datum),
                Data::List(items, _) => items.get(position),
                _ => member.keys.iter().find_map(|key| datum.get(key)),
            };
            position += usize::from(!member.keys.is_empty());
            fields.push(match given {
                Some(given) => self.read(inner, given)?,
                None => match self.absent(member, inner, (wanted.ty, at), datum)? {
                    Some(value) => value,
                    None => return misfit(datum, wanted),
                },
            });
        }
        Ok(fields)
    }

    /// What the reader takes for a field that is not there, if it can do without.
    fn absent(
        &mut self,
        member: &Member,
        wanted: Wanted,
        (owner, at): (&Type, usize),
        around: &Datum,
    ) -> Reading<Option<Val>> {
        let blank = match (&member.absence, wanted.form.bare()) {
            (Some(Absence::Computed(function)), _) => {
                let mut functions = self.machine.world.subject.index.functions.iter();
                let own =
                    functions.position(|found| found.name == *function && found.params.is_empty());
                return Ok(Some(match own {
                    _ if *owner == Type::Any => unknown(wanted.name),
                    Some(own) => self
                        .machine
                        .call_function(own, &Type::Any, &[], Vec::new())?,
                    None => match convert::default_of(self.machine, owner)? {
                        Val::Record(whole) if function.is_empty() => whole.fields[at].get(),
                        _ => unknown(wanted.name),
                    },
                }));
            }
            (_, Form::Option(_)) => Data::Null,
            (None, _) if !member.keys.is_empty() => return Ok(None),
            _ if *owner != Type::Any => {
                return Ok(Some(convert::default_of(self.machine, wanted.ty)?));
            }
            (_, Form::Scalar(sort)) => Data::Scalar(Term::constant(*sort, 0)),
            (_, Form::Text) => Data::text(""),
            (_, Form::List(_)) => Data::list(Vec::new()),
            _ => Data::Unknown,
        };
        let spot = [
            &around.spot[..],
            &[Hop::Key(member.keys.first().cloned().unwrap_or_default())],
        ]
        .concat();
        self.read(wanted, &Datum::at(&spot, blank)).map(Some)
    }

    fn variant(&mut self, wanted: Wanted, choice: &Choice, datum: &Datum) -> Reading<Val> {
        let nothing = Datum::from(Data::Null);
        let (label, payload) = match (&choice.tagging, &datum.data) {
            (Tagging::Untagged, _) => (None, datum),
            (Tagging::Number, Data::Scalar(term)) if term.sort.is_integer() => {
                let number = term.cast(Sort::I128);
                for key in choice.variants.iter().flat_map(|variant| &variant.keys) {
                    self.machine.log.at.site = hash(key) as u32;
                    if self
                        .machine
                        .log
                        .test(&number.with(Op::Eq, key.parse().unwrap_or_default()))?
                    {
                        break;
                    }
                }
                let key = Sort::I128.extended(number.bits).to_string();
                (Some(Data::text(&key).into()), &nothing)
            }
            (Tagging::External, Data::Text(_)) => (Some(datum.clone()), &nothing),
            (Tagging::External, Data::Object(entries)) if entries.len() == 1 => {
                (Some(Data::text(&entries[0].0).into()), &entries[0].1)
            }
            (Tagging::Internal(field), _) if datum.get(field).is_some() => {
                (datum.get(field).cloned(), datum)
            }
            (Tagging::Adjacent(field, content), _) if datum.get(field).is_some() => (
                datum.get(field).cloned(),
                datum.get(content).unwrap_or(&nothing),
            ),
            _ => return misfit(datum, wanted),
        };
        let mut candidates = Vec::from_iter(0..choice.variants.len());
        if let Some(label) = &label {
            let Data::Text(text) = &label.data else {
                return misfit(datum, wanted);
            };
            let keys = choice.variants.iter().flat_map(|variant| &variant.keys);
            for key in keys {
                self.machine.log.at.site = hash(key) as u32;
                if compare::is_equal(
                    self.machine,
                    &Val::Text(text.clone()),
                    &Text::of(key).into(),
                )? {
                    break;
                }
            }
            candidates = Vec::from_iter(choice.reader_of(&text.now()));
        }
        for at in candidates {
            let variant = &choice.variants[at];
            if variant.layout == Layout::Unit
                && label.is_none()
                && !matches!(payload.data, Data::Null)
            {
                continue;
            }
            match self.fields(wanted, variant, Some(at), payload) {
                Err(Misread::Misfit(_)) if label.is_none() => {}
                fields => {
                    // The variant is settled, but a branch on it is still to tell where it came from.
                    let origin = datum
                        .tag
                        .iter()
                        .flat_map(Term::leaves)
                        .find_map(|leaf| leaf.name.clone());
                    let tag =
                        origin.map(|origin| Term::constant(Sort::U32, at as u128).marked(&origin));
                    return Ok(tagged(self.machine, wanted.ty, at, tag, fields?));
                }
            }
        }
        misfit(datum, wanted)
    }
}
