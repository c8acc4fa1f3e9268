//! Reads a type's form from its declaration and serde's options.

use selftest_base::ty::{Ty, last_segment};
use selftest_cases::subject::Subject;
use selftest_source::erased::{REFERENCE, TUPLE, Type};
use selftest_source::index::body::Kind;
use selftest_source::index::serde_names::{Serde, in_case};
use selftest_source::index::{self, Index, Style, listed};
use selftest_symbolic::world::{interior, is_collection, item_type};

use super::form::{Absence, Choice, Form, Layout, Limit, Member, OWN, Record, Tagging, Way};

/// What lies deeper in a type is opaque. So is the rest of one that has more parts.
const DEEPEST: usize = 12;
const MOST_PARTS: usize = 2000;

/// Derives that cannot be what writes or reads a type.
const PLAIN_DERIVES: &str = "Clone Copy Debug Default Deserialize Display Eq Error Hash Observe Ord \
    PartialEq PartialOrd Serialize";

impl Form {
    pub fn of(subject: &Subject, ty: &Type, way: Way) -> Form {
        Reader {
            index: &subject.index,
            way,
            open: Vec::new(),
            room: MOST_PARTS,
        }
        .form(ty, 0)
    }
}

fn choice(name: &str, tagging: Tagging, variants: Vec<Record>) -> Form {
    let name = name.to_owned();
    Form::Enum(Choice {
        name,
        tagging,
        variants,
    })
}

struct Reader<'r> {
    index: &'r Index,
    way: Way,
    /// The types that are being read, so that a recursive one ends.
    open: Vec<Type>,
    room: usize,
}

impl Reader<'_> {
    fn form(&mut self, ty: &Type, depth: usize) -> Form {
        let opaque = || match ty.name() {
            "" => Form::Opaque("_".to_owned()),
            name => Form::Opaque(last_segment(name).to_owned()),
        };
        if depth > DEEPEST || self.room == 0 || self.open.contains(ty) {
            return opaque();
        }
        self.room -= 1;
        let is_read = self.way == Way::Read;
        let mut inner = |ty: &Type| self.form(ty, depth + 1);
        match (ty, ty.name()) {
            (Type::Scalar(sort), _) => Form::Scalar(*sort),
            (Type::Text, _) => Form::Text,
            (_, REFERENCE | "Rc") => self.form(&ty.arg(0), depth),
            (_, TUPLE) if ty.args().is_empty() => Form::Unit,
            (_, TUPLE) => {
                let fields = ty
                    .args()
                    .iter()
                    .enumerate()
                    .map(|(at, part)| Member::new(at.to_string(), inner(part)));
                Form::Struct(Record {
                    layout: Layout::Tuple,
                    fields: fields.collect(),
                    ..Record::default()
                })
            }
            (_, "Option") => Form::Option(inner(&ty.arg(0)).into()),
            (_, "Result") => {
                let variant = |(at, name): (usize, &str)| Record {
                    name: name.to_owned(),
                    keys: vec![name.to_owned()],
                    layout: Layout::Newtype,
                    fields: vec![Member::new("0", inner(&ty.arg(at)))],
                    ..Record::default()
                };
                let variants = ["Ok", "Err"].into_iter().enumerate().map(variant).collect();
                choice("Result", Tagging::External, variants)
            }
            (_, "HashMap" | "BTreeMap") => Form::Map(inner(&item_type(ty)).into()),
            (_, "NonZero") if is_read => Form::Limited(inner(&ty.arg(0)).into(), Limit::NonZero),
            (_, "NonZero") => inner(&ty.arg(0)),
            (_, "Array") if is_read => {
                let list = Form::List(inner(&ty.arg(0)).into());
                match ty.arg(1) {
                    Type::Length(length) => Form::Limited(list.into(), Limit::Length(length)),
                    _ => list,
                }
            }
            (_, name) if is_collection(name) => Form::List(inner(&ty.arg(0)).into()),
            _ => match interior(ty) {
                Some(held) => inner(&held),
                None => {
                    self.open.push(ty.clone());
                    let form = self.own(ty, depth);
                    self.open.pop();
                    // Two crates' own types may have one name, and yet be written differently.
                    form.unwrap_or_else(|| match ty.name().strip_prefix("crate::") {
                        Some(own) => Form::Opaque(format!("{OWN}{}", last_segment(own))),
                        None => opaque(),
                    })
                }
            },
        }
    }

    /// The one of two words that is for this way.
    fn for_way(&self, written: &'static str, read: &'static str) -> &'static str {
        if self.way == Way::Written {
            written
        } else {
            read
        }
    }

    fn option<'s>(&self, serde: &'s Serde, name: &str) -> Option<&'s str> {
        serde.text(name).or_else(|| {
            serde.text(&format!(
                "{name}.{}",
                self.for_way("serialize", "deserialize")
            ))
        })
    }

    fn own(&mut self, ty: &Type, depth: usize) -> Option<Form> {
        let found = self.index.types.get(ty.name())?;
        let written = self.index.trait_impl(
            &Ty::plain(ty.name()),
            self.for_way("Serialize", "Deserialize"),
        );
        let is_converted = self
            .for_way("into remote", "from try_from remote")
            .split(' ')
            .any(|name| found.serde.has(name));
        let derives = self.index.impls.iter().filter(|found| found.derived);
        let derives = derives.filter(|found| found.self_ty.path() == Some(ty.name()));
        let derives = Vec::from_iter(derives.map(|found| found.trait_ref.name()));
        if derives.contains(&self.for_way("Serialize_repr", "Deserialize_repr")) {
            return self.numbered(ty.name(), found);
        }
        let is_plain = derives.iter().all(|name| listed(PLAIN_DERIVES, name));
        if written.map_or(!is_plain, |found| !found.derived)
            || is_converted
            || found
                .variants
                .iter()
                .any(|variant| found.is_enum && variant.serde.has("untagged"))
        {
            return None;
        }
        let params = found
            .generics
            .iter()
            .filter(|param| **param != Ty::Lifetime);
        let bindings: Vec<_> = params
            .map(|param| param.to_string().into())
            .zip(ty.args().iter().cloned())
            .collect();
        let mut variants = Vec::new();
        for variant in &found.variants {
            let mut record = self.record(variant, &found.serde, &bindings, depth);
            // A struct writes its name as a tag, like the one variant of an enum. Reading passes over it.
            if !found.is_enum && (self.way == Way::Read || !found.serde.has("tag")) {
                return Some(Form::Struct(record));
            }
            record.keys = self.keys(
                &variant.name,
                &variant.serde,
                self.option(&found.serde, "rename_all")
                    .filter(|_| found.is_enum),
            );
            variants.push(record);
        }
        let tagging = match (found.serde.text("tag"), found.serde.text("content")) {
            _ if found.serde.has("untagged") => Tagging::Untagged,
            (Some(tag), Some(content)) => Tagging::Adjacent(tag.to_owned(), content.to_owned()),
            (Some(tag), None) => Tagging::Internal(tag.to_owned()),
            (None, _) => Tagging::External,
        };
        let name = if last_segment(ty.name()) == "Result" {
            ty.name()
        } else {
            last_segment(ty.name())
        };
        (!variants.is_empty()).then(|| choice(name, tagging, variants))
    }

    /// An enum that `serde_repr` writes. `None` unless each discriminant is a literal.
    fn numbered(&self, path: &str, found: &index::TypeDef) -> Option<Form> {
        let (mut variants, mut next) = (Vec::new(), 0);
        for variant in &found.variants {
            let key = (path.to_owned(), variant.name.clone());
            let written = self.index.program.discriminants.get(&key);
            let number = match written.map(|code| &code.body.kind) {
                None => next,
                Some(Kind::Number(term) | Kind::Scalar(term, _)) if term.sort.is_signed() => {
                    term.sort.extended(term.bits)
                }
                Some(Kind::Scalar(term, _)) => term.bits.try_into().ok()?,
                Some(_) => return None,
            };
            next = number.saturating_add(1);
            variants.push(Record {
                name: variant.name.clone(),
                keys: vec![number.to_string()],
                layout: Layout::Unit,
                is_other: variant.serde.has("other"),
                ..Record::default()
            });
        }
        (!variants.is_empty()).then(|| choice(last_segment(path), Tagging::Number, variants))
    }

    fn keys(&self, name: &str, serde: &Serde, rule: Option<&str>) -> Vec<String> {
        if serde.has("skip") || serde.has(self.for_way("skip_serializing", "skip_deserializing")) {
            return Vec::new();
        }
        let renamed = self.option(serde, "rename").map(str::to_owned);
        let key = renamed
            .or_else(|| in_case(name, rule?))
            .unwrap_or_else(|| name.to_owned());
        let aliases = serde.all("alias").filter(|_| self.way == Way::Read);
        [key]
            .into_iter()
            .chain(aliases.map(str::to_owned))
            .collect()
    }

    fn record(
        &mut self,
        variant: &index::Variant,
        container: &Serde,
        bindings: &[(std::sync::Arc<str>, Type)],
        depth: usize,
    ) -> Record {
        let rule = self
            .option(&variant.serde, "rename_all")
            .or(self.option(container, "rename_all_fields"));
        let (mut fields, is_transparent) = (Vec::new(), container.has("transparent"));
        for field in &variant.fields {
            let (serde, ty) = (&field.serde, Type::of(&field.ty).substitute(bindings));
            let mut keys = self.keys(&field.name, serde, rule);
            let is_filled_in = self.way == Way::Read && serde.has("default");
            if is_transparent
                && variant.fields.len() > 1
                && (is_filled_in || ty.name() == "PhantomData")
            {
                keys.clear();
            }
            let is_custom =
                serde.has("with") || serde.has(self.for_way("serialize_with", "deserialize_with"));
            fields.push(Member {
                name: field.name.clone(),
                form: if is_custom || keys.is_empty() {
                    Form::Opaque("_".to_owned())
                } else {
                    self.form(&ty, depth + 1)
                },
                keys,
                absence: match (self.way, serde.text("default"), container.text("default")) {
                    (Way::Written, ..) => (serde.has("skip_serializing_if")
                        || container.has("skip_serializing_none") && ty.name() == "Option")
                        .then_some(Absence::Omitted),
                    (_, Some(""), _) => Some(Absence::Default),
                    (_, Some(path), _) => Some(Absence::Computed(last_segment(path).to_owned())),
                    (_, None, whole) => whole.map(|_| Absence::Computed(String::new())),
                },
                is_flat: serde.has("flatten"),
            });
        }
        Record {
            name: variant.name.clone(),
            keys: Vec::new(),
            layout: match variant.style {
                Style::Unit => Layout::Unit,
                _ if is_transparent => Layout::Newtype,
                Style::Tuple if fields.len() == 1 => Layout::Newtype,
                Style::Tuple => Layout::Tuple,
                Style::Named => Layout::Named,
            },
            fields,
            is_strict: self.way == Way::Read && container.has("deny_unknown_fields"),
            is_other: variant.serde.has("other"),
        }
    }
}
